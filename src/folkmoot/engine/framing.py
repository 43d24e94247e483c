"""Text from rows, files and peers goes into a prompt whole, and cannot pass for the prompt's own frame."""

import re
from itertools import count

from folkmoot.answers.phrases import pattern

# The lines with which a prompt sets one text off from the next, and whatever a reader would take for them.
_FRAME = pattern(
    r"(?:^|[\r\v\f\x85\u2028\u2029])[^\w\n]{0,24}"
    r"(?:(?:member|candidate|finding)[^\w\n]{1,8}\d+(?: \([^\n]{0,80}\))?[*_ ]{0,4}[:：]"
    r"|you are member \d|the current draft, by |the judge's advice:|a critic's remarks:)"
    r"|< ?/ ?(?:context|background|question)[\w -]{0,12}>",
    re.IGNORECASE | re.MULTILINE,
)


def looks_like_frame(text: str) -> bool:
    return bool(_FRAME.search(text))


def as_data(text: str) -> str:
    """Return a peer's words as they are, or as a block quote if a line of theirs looks like one of the prompt's."""
    return "".join(f"> {line}" for line in text.splitlines(keepends=True)) if looks_like_frame(text) else text


def headed(heading: str, text: str) -> str:
    return f"{heading}:\n{as_data(text)}"


def tagged(name: str, text: str) -> str:
    """Put a text, unchanged, between tags that it does not hold itself: `<context>`, or else `<context-2>`."""
    taken = set(re.findall(rf"<[/\s]{{0,4}}{name}(-\d+)?(?=[\s>])", text, re.IGNORECASE))
    suffix = next(f"-{number}" for number in count(2) if f"-{number}" not in taken) if taken else ""
    return f"<{name}{suffix}>\n{text}\n</{name}{suffix}>"
