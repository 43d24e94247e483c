"""Split a reply into the texts of its fields."""

import re
from functools import lru_cache

from folkmoot.answers.markers import TEXT_MARKERS, json_key, json_value, statements
from folkmoot.answers.patterns import pattern
from folkmoot.answers.quotes import own_words, set_off

UNKNOWN = "?"

_VALUE = pattern(r"[ \t]*(?:[^\s][^\n]*|(?:\s{1,9}[-*•] [^\n]*)+)")


def field_texts(names: tuple[str, ...], reply: str, last_line: str = "") -> dict[str, str]:
    """Return the value given for each name after the last marker, as `name = value`, `name: value` or JSON."""
    texts = {name: value for name, _, value in (part.partition(" = ") for part in last_line.split("; "))}
    if texts.keys() == set(names):
        return texts
    own = own_words(reply)
    start = max((statement.end for statement in statements(reply, own, TEXT_MARKERS)), default=0)
    text, own, texts = reply[start:], own[start:], {}
    if not _label(names).search(own):
        text = own = set_off(reply) or ""
    labels = [] if text.lstrip().startswith("{") else list(_label(names).finditer(own))
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(text)], strict=False):
        name, value = names[(label.lastindex or 1) - 1], _VALUE.match(text, label.end(), end)
        if value and not (start and name in texts):  # below the marked line, a name only explains
            texts[name] = value[0].strip().rstrip(";,|").strip()
    in_json = {name: json_value(reply[start:], json_key(_spellings(name))) for name in names if name not in texts}
    return texts | {name: value.after for name, value in in_json.items() if value}


def _spellings(name: str) -> str:
    return "[ _-]".join(map(re.escape, re.split("[ _-]", name)))


@lru_cache(maxsize=64)
def _label(names: tuple[str, ...]) -> re.Pattern[str]:
    either = "|".join(f"({_spellings(name)})" for name in names)
    return re.compile(
        rf"(?:^|(?<=[;,|.]))[-*#•` \t]{{0,8}}(?:\d\. \*{{0,2}})?(?:{either})[*` ]{{0,4}}[:=|](?:\*\*(?= ))?",
        re.IGNORECASE | re.MULTILINE,
    )
