"""Find the places where a reply states its answer."""

import json
import re
from collections import deque
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from folkmoot.answers.phrases import WINDOW, first_sentence, pattern, same_width
from folkmoot.core.text import well_formed

MARKER = "Final answer"
# Only the last few statements are tried, so a reply that repeats itself for ever costs no more than its length.
_MOST_STATEMENTS = 40

ANSWER = (
    r"(?:answer|antwort|respuesta|réponse|resposta|risposta|antwoord|svar|jawaban|odpowiedź|cevap|ответ|відповідь"
    r"|الإجابة|उत्तर|答案|答え|回答|正解|정답|답)"
)
FINAL = (
    r"(?:final[ _]?answer|(?:endgültige|finale) antwort|(?:respuesta|resposta) final|réponse finale|risposta finale"
    r"|(?:окончательный|итоговый) ответ|最终答案|最終回答|최종 답변?)"
)
GRADE = r"(?:score|rating|grade|bewertung|puntuación|评分)"
HEADING = rf"(?:{GRADE}|labels?|verdict|category|class(?:ification)?|sentiment|decision|judge?ment|prediction)"
COLON = r"[*_ ]{0,4}(?:\([^()\n]{0,30}\)[* ]{0,3})?:(?:\*\*|__)?"
OPENS = r"(?:^|(?<=[.!?。]))(?:[^\w\n…]|_){0,8}?"  # a line or a sentence, past any bullet, emoji or emphasis
ENDS_LABEL = rf"(?:{COLON}|[*_ ]{{0,4}}\r?$)"

_ASKED = rf"(?:{OPENS}(?:(?:so|thus|therefore),? )?(?:the )?|my ){FINAL}(?:(?: is)?{ENDS_LABEL}|[* ]+[-=—]>?(?= ))"
_SUMMARY = rf"{FINAL}(?: is)?{COLON}|<final_answer>|{OPENS}(?:final|overall|total) {HEADING}{ENDS_LABEL}"
_LABELLED = (
    rf"(?:{OPENS}|(?<=[,;]) )(?:(?:so|the|my|our|correct|corrected|revised|updated|new|best|short|richtige|bonne"
    rf"|правильный) ){{0,3}}(?:(?:正确)?{ANSWER}(?: correct[ae])?|(?<= )(?:option|choice)|{HEADING}){ENDS_LABEL}"
    rf"|<(?:answer|{HEADING})>|^####(?= ?[-$]{{0,2}}[\d.,]+ *$)|\[result\]"
    r"|i(?:'d| would)? (?:rate|score|give) (?:it|this(?: \w+)?|the \w+)(?: an?| as)?(?: score of)?(?= \W{0,2}\d)"
)
_IS = r"(?:is|was|are|be|remains|stays|becomes|equals|ist|lautet|wäre|es|sería|est|é|è|er|adalah|to(?= [A-Z\d]\b))\b"
_PHRASE = (
    rf"(?:{ANSWER}|(?:the|my|overall) {HEADING}|(?:(?<=[.,;] )|(?<=but ))mine"
    r"|(?:correct|right|best|closest|my|final) (?:option|choice|match|result|label|category))[*_]{0,2}"
    r"(?: (?:to|for) (?:the|this|your|that) \w{1,12})?"
    r"(?:(?: (?:here|then|therefore|correcta|correcte|correta|corretta|final|finale|seems to|appears to|has to|must"
    rf"|should|would|will|still|now)){{0,2}} {_IS}| ?=| -(?= )|应该是|应为|[是为は은는]):?"
    r"|i(?:'d|'ll| would| will| still| now| must)? (?:choose|pick|select|go with|stick with|stay with|switch to"
    r"|settle on|answer|say|meant|(?:classify|label) (?:it|this|th\w+ \w+) as)\b:?|make that\b|故选|应选|我选择?"
    r"|(?:i(?:'m| am) (?:going with|(?:switching|changing) to|sticking with)|and (?:pick|choose))\b"
    r"|\\(?:boxed|fbox) ?(?=\{)|\[\[(?=[^\[\],\n]{1,40}\]\])"
)
_HEADING_WORD = pattern(rf"{HEADING}|\b(?:rate|give)\b|\[result", re.IGNORECASE)
_SUPPOSING = pattern(r"\b(?:if|unless|whether|suppose|otherwise|had (?:it|we|the))\b[^.!?\n]*$", re.IGNORECASE)
_DISOWNED = pattern(
    r"(?i)\b(?:not|rather than|instead of|wrong|incorrect|previous|earlier|first|original|initial|expected|reference"
    r"|of the|(?<![ei]t)(?<!that)'s|(?<!\bi )(?<!'d )(?<!i would )(?<!can )(?:says?|said|thinks?|thought|claims?"
    r"|argues?|assumes?|believes?)(?: that)? the) (?:\$|\\\()? ?\Z"
)

_JSON_STRING = pattern(
    r'"((?:[^\\]|\\.)*?)"(?=\s{0,40}(?:\}\s{0,40}(?:$|`)|,\s{0,40}["}]|\Z))', re.DOTALL | re.MULTILINE
)
_ONE_LINE_STRING = pattern(r"""(["'])((?:[^\\\n]|\\.)*?)\1(?=[ \t]{0,9}(?:[,}]|$))""", re.MULTILINE)
_JSON_ESCAPE = pattern(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/]|\\[nt](?!imes|ext|heta|an\b|frac|eq?\b)')
_OTHER_VALUE = pattern(r"(.*?)\s{0,40}(?:,\s{0,40}[\"']\w{1,40}[\"'] ?:|\}\s{0,40}(?:\Z|`)|\}?\s{0,40}\n)", re.DOTALL)


class Rank(IntEnum):
    """The order of trust."""

    ASKED = 1  # a line in the form that was asked for
    SUMMARY = 2  # the same within a sentence, or "Overall score:"
    LABELLED = 3  # "Answer:", "Verdict:"
    PHRASE = 4  # "the answer is", or a box


class Statement(NamedTuple):
    """A marker in a reply's own words. Its value opens `after`."""

    start: int
    end: int
    rank: Rank
    marker: str
    before: str
    after: str

    @property
    def heading(self) -> str:
        """What is stated: a score, a verdict and so on, or "" for the answer."""
        return word[0].lower() if (word := _HEADING_WORD.search(self.marker)) else ""


def markers(*ranks: str) -> re.Pattern[str]:
    """Return one pattern for the statements of all ranks, given from the highest down."""
    return pattern(f"(?<![a-z])(?:({')|('.join(ranks)}))", re.IGNORECASE | re.MULTILINE)


ANSWER_MARKERS = markers(_ASKED, _SUMMARY, _LABELLED, _PHRASE)
TEXT_MARKERS = markers(_ASKED, rf"{FINAL}(?: is)?{COLON}|<(?:final_)?answer>")


def statements(reply: str, own: str, marks: re.Pattern[str]) -> list[Statement]:
    """Return the statements in a reply's own words, leaving out what it only supposes, asks or disowns."""
    said = []
    for match in deque(marks.finditer(own), _MOST_STATEMENTS):
        start, end = match.span()
        before, after = own[max(0, start - 200) : start], same_width(reply[end : end + WINDOW])
        statement = Statement(start, end, Rank(match.lastindex or 0), match[0], before, after)
        if statement.rank != Rank.PHRASE or _is_meant(statement):
            said.append(statement)
    return said


def _is_meant(phrase: Statement) -> bool:
    rest = first_sentence(phrase.after[:200])
    is_supposed = _SUPPOSING.search(phrase.before) or ("would" in phrase.marker and _SUPPOSING.search(rest.rstrip(".")))
    is_firm = phrase.marker.startswith("\\") or not (is_supposed or rest.endswith("?"))
    return is_firm and not _DISOWNED.search(phrase.before[-40:])


def json_key(names: str) -> re.Pattern[str]:
    """Return the pattern for a JSON key with one of these names."""
    return pattern(rf"""["'](?<![\\`].)(?:{names})["'] ?:\s{{0,40}}""", re.IGNORECASE)


def json_value(text: str, key: re.Pattern[str]) -> Statement | None:
    """Return the last value under a key. Models' JSON is often invalid, so only that value has to be whole."""
    for last in deque(key.finditer(text), 1) if "{" in text else ():
        start = last.end()
        if string := _JSON_STRING.match(text, start) or _ONE_LINE_STRING.match(text, start):
            # The lone backslashes of LaTeX only look like escapes, and half a surrogate pair could not be stored.
            value = well_formed(_JSON_ESCAPE.sub(lambda e: json.loads(f'"{e[0]}"'), string[string.lastindex or 0]))
            return Statement(start, string.end(), Rank.ASKED, last[0], "", value)
        with suppress(ValueError, RecursionError):
            _, end = json.JSONDecoder().raw_decode(text[: start + WINDOW], start)
            if text[end : end + 40].lstrip()[:1] in ("}", "") or text.startswith((', "', ",\n", ',"'), end):
                return Statement(start, end, Rank.ASKED, last[0], "", text[start:end])
        if other := _OTHER_VALUE.match(text, start, start + WINDOW):
            return Statement(start, other.end(1), Rank.ASKED, last[0], "", other[1])
    return None
