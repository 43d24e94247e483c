"""Making a model's text fit to keep and to show."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import islice
from typing import Any

THINKING_OPENS = (
    r"<(?:(?:seed:)?think|thinking|thought|reasoning)>|\[THINK\]|◁think▷"
    r"|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
)
THINKING_CLOSES = (
    r"</(?:(?:seed:)?think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷"
    r"|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
)
# Harmony's channels, with their tokens or as a server leaves them when it drops special tokens.
_ANALYSIS = r"(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary)|(?-i:analysis(?=[A-Z][a-z]* [a-z]))"
_FINAL_CHANNEL = r"(?:<\|end\|>\s?)?(?:<\|start\|>assistant)?<\|channel\|>final[^\n]{0,30}?<\|message\|>|assistantfinal"
# "<think> tags hold the reasoning" is a sentence about the tag.
_OPENING = re.compile(rf"(?:{THINKING_OPENS})(?!(?-i: (?:is|and|tags?|blocks?|tokens?|\w+s the)\b))|{_ANALYSIS}", re.I)
_CLOSING = re.compile(rf"(?=[<\[◁a])(?:{THINKING_CLOSES}|{_FINAL_CHANNEL})", re.IGNORECASE)
_ANY_OPENING = re.compile(THINKING_OPENS, re.IGNORECASE)
_QUOTED_OR_IN_A_SENTENCE = re.compile(r"""(?:`|(?<![^\s(])["'“(]|[^\s.!?。] )\Z""")
_MOST_TAGS = 20
_SURROGATE = re.compile("[\ud800-\udfff]")
# Escape sequences start with one of these, the next two ranges reorder the text around them, and XML bars the rest.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no file or request can carry."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def all_well_formed(value: Any) -> Any:
    """Do so at any depth."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {all_well_formed(str(key)): all_well_formed(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [all_well_formed(inner) for inner in value]
    return value


def without_controls(text: str) -> str:
    return _CONTROL.sub("", text)


def one_line(text: object, width: int | None = None) -> str:
    """Return one line with no character that a terminal, XML or TeX would act on."""
    line = " ".join(without_controls(str(text)).split())
    return f"{line[: width - 1]}…" if width and len(line) > width else line


def columns(rows: Iterable[Sequence[object]], right: Container[int] = ()) -> str:
    """Align rows of cells, to the right in the columns at these places."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [(str.rjust if place in right else str.ljust, width) for place, width in enumerate(widths)]
    lines = ("  ".join(pad(cell, width) for (pad, width), cell in zip(pads, row, strict=True)) for row in cells)
    return "\n".join(line.rstrip() for line in lines)


def escape_controls(json_text: str) -> str:
    """Return equal JSON that is safe to print on a terminal."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def is_mention(text: str, token: re.Match[str]) -> bool:
    """Say whether a text only talks about a special token: in quotes, within a sentence or in a code block."""
    before = _QUOTED_OR_IN_A_SENTENCE.search(text, max(0, token.start() - 2), token.start())
    return bool(before or (text.count("```", 0, token.start()) % 2 and "```" in text[token.end() :]))


def strip_thinking(text: str) -> str:
    """Return a reply without the thinking that leads it. A tag further on is part of what the model said.

    A block that is never closed runs to the end. A closing tag with no opening one ends a block that the chat
    template opened.
    """
    if not ("<" in text or "THINK]" in text or "◁" in text or "assistantfinal" in text or text.startswith("analysis")):
        return text
    said = text
    for block in range(_MOST_TAGS):
        end = _end_of_thinking(said.lstrip(), is_first=block == 0)
        if end is None:
            break
        said = said.lstrip()[end:].removesuffix("<|return|>").strip()
    return said


def _end_of_thinking(text: str, is_first: bool) -> int | None:
    opened = _OPENING.match(text)
    closings = list(islice(_CLOSING.finditer(text), _MOST_TAGS))
    real = next((tag for tag in closings if not is_mention(text, tag)), None)
    if opened:
        closing = real or next((tag for tag in closings if text[tag.start() - 1] != "`"), None)
        return closing.end() if closing else len(text)
    return real.end() if real and is_first and not _ANY_OPENING.search(text, 0, real.start()) else None
