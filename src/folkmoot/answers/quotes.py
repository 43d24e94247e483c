"""Find the part of a reply in which the member speaks for itself."""

import re
from collections import deque
from itertools import islice

from folkmoot.answers.phrases import STRUCK_OUT, pattern, same_width
from folkmoot.core.text import THINKING_CLOSES, THINKING_OPENS, is_mention, strip_thinking

_END_OF_TURN = pattern(r"<(?:\|(?:im_end|im_start|endoftext|eot_id|end|user)\||/s|end_of_turn|eos|EOS_TOKEN)>")

_VERBATIM = pattern(
    r"(?:^|(?=[`\"'~]))(?:^[ \t]*(?P<fence>```|~~~|\"\"\")[^\n`\"]{0,20}\n(?P<inside>[\s\S]*?)(?:(?P=fence)|\Z)"
    r"|(?<!\w)\"[^\"\n]{0,400}\"|(?<![\w)\]])'[^'\n]{0,400}'(?!\w)|`[^`\n]{1,400}`|^[ \t]{0,3}>(?!=)[^\n]*"
    rf"|(?<=\n\n)(?: {{4}}|\t)[^\n]*|{STRUCK_OUT}"
    rf"|(?:^|(?<=: ))\"[^\"]{{0,2000}}\"(?=\.?$)|^(?i:(?:{THINKING_OPENS})[\s\S]*?(?:{THINKING_CLOSES}|\Z)))",
    re.MULTILINE,
)

_MEMBER = "member|agent|panell?ist|participant|mitglied|miembro|membre|membro|участник|成员"
_OTHERS = "the others|some(?:one| people)?|my (?:peer|colleague)s?"
_JUDGED = "student|response|submission|text|message|essay|model|assistant|author|user|reference|key|row|log|e?mail"
_PEER = (
    r"(?=[abmopstу成])"  # the first letters of the words below, to fail quickly
    rf"(?:(?:{_MEMBER})s? ?#?\d{{1,3}}(?:(?:,| and|, and| &) (?:member )?\d{{1,3}}){{0,5}}"
    rf"|(?:another|one|the other|other|both|some|most) (?:member|agent|panell?ist)s?|{_OTHERS})"
)
_WROTE = r"(?:sa(?:ys?|id)|wr(?:ites?|ote)|(?:claim|answer|end|insist)(?:s|ed)?|(?:argue|conclude|state)[sd]?|reads)\b"
_REPORTS = (
    rf"(?:{_WROTE}|g[eo]ts?|g[ia]ves?|cho(?:se|oses?)|thinks?|thought|found"
    r"|(?:pick|suggest|select|report|reach|obtain|maintain|prefer|rank|opt)(?:s|ed)?"
    r"|(?:believe|propose|arrive|vote|calculate|compute|close|(?:dis)?agree|approve)[sd]?"
    r"|ha[sd]|puts?|went|came|replied|sag\w+|schr\w+|meint\w*|di(?:ce|jo|t|z|sse)|escribi\w+|a (?:dit|écrit|répondu))\b"
)
_OWN_VOICE = r"\b(?:but|however|yet|whereas|while|so|(?<!: )I(?=[ '])|my|aber|ich|pero|yo|mais|je)\b|但|我"
_REST_OF_CLAUSE = rf",?+(?:(?!{_OWN_VOICE}|[.!?;]\s|。|, \**(?-i:Final answer))[^\n]){{0,400}}+"
_WHAT_IS_SAID = rf"(?:[^\n:,.]{{0,30}}:\*{{0,2}} ?\r?\n\s{{0,8}}[^\n]*|{_REST_OF_CLAUSE})"
_OWNS = r"(?:'s?|,? whose)(?= (?:\w+ )?(?:answer|choice|vote|result|line|ranking|reply|conclusion|\W{1,3}boxed))"
_ADVERB = r"(?:\w+ly |also |both |still |all |might |may |itself )?"
_REPORTED = pattern(
    r"(?<![a-z])(?:^|(?=\w))(?:"  # most positions fail here, which saves trying every branch
    rf"^[-*# ]{{0,6}}{_PEER}(?: \([^)\n]{{0,40}}\))?\*{{0,2}}(?::| -)\*{{0,2}}"
    r"(?:\s{1,4}(?=[*\[]{0,2}(?:final|answer|vote|rank|approve|points|(?:dis)?agree\]))[^\n]*"
    r"|[^\n]{0,2000}?final answer[^\n]*|[^\n]{0,24}$)"
    rf"|(?<!\bas )(?<!\bwith )(?<!\blike )(?:{_PEER}\*{{0,2}}(?:{_OWNS}|(?:,? who)? {_ADVERB}{_REPORTS}|说|认为|的|选)"
    rf"|(?:the|this) (?:\w+ )?(?:{_JUDGED})(?:{_OWNS}| {_ADVERB}{_WROTE})){_WHAT_IS_SAID}"
    rf"|(?:according to|laut|según|selon) {_PEER}{_REST_OF_CLAUSE}"
    rf"|(?:they|he|she|it|their|his|her|its) (?:{_REPORTS} (?:that )?(?:the )?|(?<!it ))(?:final )?answer\b"
    rf"{_REST_OF_CLAUSE})",
    re.IGNORECASE | re.MULTILINE,
)
# Every branch of _REPORTED needs one of these, and most replies hold none.
_REPORT_CUE = pattern(
    rf"{_MEMBER}|{_OTHERS}|(?:{_JUDGED})(?:'s| {_ADVERB}{_WROTE})|(?:he[yir]*|his|its?) (?:\S+ ){{0,4}}answer"
)
_CITES = rf"{_PEER}|the (?:\w+ )?(?:{_JUDGED})(?:'s| was| {_WROTE}|(?<!response)(?=:))|wrote|said|says|reads"
_CITATION = pattern(rf"\b(?:{_CITES})[^\n.]{{0,40}}?(?::\W*(?:json\s*)?| `?)\Z", re.IGNORECASE)


def own_turn(text: str) -> str:
    """Return a reply without its thinking, and without whatever follows the end of the member's turn."""
    text = strip_thinking(text).strip()
    for end in islice(_END_OF_TURN.finditer(text, 1), 20) if "<" in text else ():
        if not is_mention(text, end) and not (end[0] == "</s>" and "<s>" in text[1 : end.start()]):
            return text[: end.start()].rstrip()
    return text


def labelled_last_line(reply: str, label: str) -> str | None:
    """Return what follows `label` on the last line, where nothing above can make it a quotation or a second answer."""
    above, _, line = reply.rpartition("\n")
    if line.startswith("**"):
        line = line[2:].replace(":** ", ": ", 1) if ":** " in line else line[2:].removesuffix("**")
    is_alone = label.strip().lower() not in above.lower() and not above.rstrip("\r\n* ").endswith(":")
    return line[len(label) :] if line[: len(label)].capitalize() == label and is_alone else None


def own_words(reply: str) -> str:
    """Blank out code, quotations and what others are reported to have said. Positions still match the original."""
    text = same_width(reply)
    own = _VERBATIM.sub(_blank, text)
    return _REPORTED.sub(_blank, own) if _REPORT_CUE.search(own.casefold()) else own


def _blank(match: re.Match[str]) -> str:
    # Not with spaces, or what stands on either side would seem to be one phrase.
    blank = "\n".join("…" * len(line) for line in match[0].split("\n"))
    return blank[:-1] + "." if match[0].endswith('."') else blank


def set_off(reply: str) -> str | None:
    """Return what a closing code block or quotation holds, unless it is introduced as another's words."""
    for last in deque(_VERBATIM.finditer(reply), 1):
        stands_apart = not reply[: last.start()].rpartition("\n")[2] and reply[last.end() :] in ("", ".")
        if stands_apart and last[0][0] not in "<[" and not is_cited(reply, last.start()):
            return (last["inside"] or last[0].strip("\"'`>")).strip()
    return None


def is_cited(reply: str, position: int) -> bool:
    """Say whether what starts here is introduced as another's words."""
    return position > 0 and bool(_CITATION.search(reply, max(0, position - 100), position))
