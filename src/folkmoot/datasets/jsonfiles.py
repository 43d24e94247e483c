"""JSON and JSON Lines, whichever of the two the file's name promises."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from folkmoot.core import InputError
from folkmoot.core.text import all_well_formed
from folkmoot.datasets.files import MAX_DEPTH, MAX_ROW_CHARS, MAX_WHOLE_MB, open_text

_NEXT = re.compile(r"\S|\Z")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder()


def read_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the elements of the file's array, or else its values one after another, each with its line.

    JSON Lines are read one at a time. From the first line that is not one, the file is read whole.
    """
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS), ""), 1):
            try:
                values = list(_values(line, path.name, number)) if line[-1] == "\n" and line[0] != "[" else None
            except InputError:
                values = None
            if values is None:
                text = "".join([line, *islice(iter(lambda: file.read(1_000_000), ""), MAX_WHOLE_MB)])
                if file.read(1):
                    raise InputError(f"{path.name} is over the limit of {MAX_WHOLE_MB:,} MB. Save it as JSON Lines.")
            yield from _values(text, path.name, number) if values is None else values


def _values(text: str, name: str, line: int) -> Iterator[tuple[int, Any]]:
    at = counted = 0
    in_array = needs_comma = False
    while (found := _NEXT.search(text, at)) and (found[0] or in_array):
        mark, at = found[0], found.start()
        line, counted = line + text.count("\n", counted, at), at
        if mark == ("]" if in_array else "["):
            in_array, needs_comma, at = not in_array, False, at + 1
        elif needs_comma and mark == ",":
            needs_comma, at = False, at + 1
        else:
            try:
                if needs_comma:
                    raise json.JSONDecodeError("a comma or the closing bracket is missing", text, at)
                value, at = _DECODER.raw_decode(text, at)
                value = all_well_formed(value) if _SURROGATE.search(text, counted, at) else value
            except (ValueError, RecursionError) as error:
                raise InputError(f"{name}, line {line}: {_cause(error, line, at)}") from None
            needs_comma = in_array
            yield line, value


def _cause(error: Exception, line: int, start: int) -> str:
    if isinstance(error, RecursionError):
        return f"nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
    if not isinstance(error, json.JSONDecodeError):
        return "a number has too many digits. Put it in quotes."
    below = error.doc.count("\n", start, error.pos)
    where = f", seen on line {line + below}" if below else ""
    return f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting')}{where}). Correct or remove it."
