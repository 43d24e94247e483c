"""Read a list of findings, and a member's checks of such a list."""

import re
from typing import Literal, NamedTuple

from folkmoot.answers.phrases import pattern
from folkmoot.core.text import strip_thinking

_ITEM = pattern(r"( *)(?:#+ *)?\**(?:[-*•+] |(?:(?:finding|issue|problem) *#?)?\d{1,3}\**[.):](?!\d))\** *", re.I)
_ALL_CLEAR = pattern(
    r"\W*(?:final answer\W+)?(?:findings?\W+)?(?:(?:i|there) (?:found|find|see|have|are|is) )?"
    r"(?:none|nothing(?: \w+){0,2}|no (?:\w+ )?(?:findings?|issues?|problems?|bugs?|concerns?)(?: \w+){0,4}"
    r"|(?:(?:it|this|the \w+) )?looks (?:good|fine|correct|safe)(?: to me)?|lgtm)\W*(?:[.;!]|$)",
    re.I,
)
_MORE_TO_IT = pattern(r"\b(?:but|however|although|though|except|other|further|else|besides|apart)\b", re.I)
_CHECKED = pattern(r"\b(?:checked|verified|looked at|reviewed)\b[^\n]{0,40}:", re.I)
_CHECK = pattern(r"^[-*•#> \t]*(?:finding *#?)?(\d{1,4})\** ?[.):–—-][^\w\n]*(.*)$", re.I | re.M)
_REPEAT = pattern(
    r"(?:(?!not\b)\w+\W+){0,2}?(?:same(?: \w+)? as|repeats|duplicates?(?: of)?) (?:finding )?#?(\d{1,4})", re.I
)
# "Correct behaviour" speaks of the material, not of the finding.
_AGREE = pattern(r"(?<!\w)(?<!not )agreed?\b|^(?:right|correct|valid|yes|confirmed)(?=\W\W|\W?$)", re.I)
_OBJECT = pattern(
    r"\b(?:disagreed?|do not agree|don.t agree|not an? (?:bug|issue|problem)|false positive)\b"
    r"|^(?:wrong|incorrect|invalid|not valid|no)(?=\W\W|\W?$)",
    re.I,
)


class Check(NamedTuple):
    stance: Literal["agree", "disagree", "repeat"]
    reason: str = ""
    repeats: int = 0  # the number of the finding that this one says again


def read_findings(text: str) -> list[str] | None:
    """Return a reply's outermost list items, or its paragraphs if it has no list. `[]` means that it found none."""
    if not (text := strip_thinking(text).expandtabs(4).strip()):
        return None
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]
    items = _items(text)
    if items:  # a list under "No findings" may only say what was looked at
        is_clear = _is_all_clear(first) and bool(_CHECKED.search(text))
    else:
        is_clear = (_is_all_clear(first) and not _MORE_TO_IT.search(text)) or _is_all_clear(last)
    if is_clear:
        return []
    findings = (finding.strip() for finding in items or re.split(r"\n\s*\n", text))
    return list(dict.fromkeys(finding for finding in findings if finding and not _ALL_CLEAR.fullmatch(finding[:200])))


def read_checks(text: str, findings: int) -> dict[int, Check] | None:
    """Return the checks by finding number, from 1. A finding with no readable check is left out."""
    checks = {}
    for digits, said in _CHECK.findall(strip_thinking(text)):
        number = int(digits)
        if not 1 <= number <= findings:
            continue
        if (repeat := _REPEAT.match(said[:200])) and 1 <= int(repeat[1]) <= findings and int(repeat[1]) != number:
            checks[number] = Check("repeat", repeats=int(repeat[1]))
        elif word := _OBJECT.search(said):
            reason = said[word.end() :] if word.start() <= len("I ") else said
            checks[number] = Check("disagree", reason.strip(" *,.:;–—-"))
        elif _AGREE.search(said):
            checks[number] = Check("agree")
    return checks or None


def _is_all_clear(line: str) -> bool:
    """A line such as "No other issues" or "No bugs, but" says that there are findings."""
    return len(line) < 200 and bool(_ALL_CLEAR.match(line)) and not _MORE_TO_IT.search(line)


def _items(text: str) -> list[str]:
    items: list[list[str]] = []
    outermost, in_code, is_open = None, False, False
    for line in text.splitlines():
        item = None if in_code else _ITEM.match(line)
        # A bullet is part of the numbered item above it, however it is indented.
        level = item and (len(item[1]), not any(map(str.isdigit, item[0])))
        if item and level and (outermost is None or level <= outermost):
            rest = line[item.end() :]
            outermost, is_open = level, True
            items.append([rest.replace("**", "", rest.count("**") % 2)])
        elif items:
            # After a blank line, only what is indented, fenced or listed still belongs to the item.
            goes_on = is_open and (not line or bool(items[-1][-1]))
            is_open = in_code or goes_on or bool(item) or line.startswith((" ", "```"))
            if is_open:
                items[-1].append(line)
        in_code ^= line.lstrip().startswith("```")
    return ["\n".join(lines) for lines in items]
