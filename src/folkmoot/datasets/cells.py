"""Single values and column names: as text, and made safe to encode."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from typing import Any

from msgspec import json

from folkmoot.core import InputError, unknown
from folkmoot.core.text import all_well_formed, well_formed

_NOT_A_LETTER = re.compile(r"[\W_]+")


class Shown(str):
    """A sheet's cell as the sheet shows it, such as 15%, with the value and the format behind that."""

    __slots__ = ("code", "value")
    value: Any
    code: str

    def __new__(cls, text: str, value: Any, code: str = "General") -> "Shown":
        cell = super().__new__(cls, text)
        cell.value, cell.code = value, code
        return cell

    def __reduce__(self) -> tuple[Any, ...]:
        return Shown, (str(self), self.value, self.code)


class Formula(str):
    """A sheet's formula whose result was not saved. A program may have saved a placeholder for it."""

    placeholder: Any

    def __new__(cls, text: str, placeholder: Any = None) -> "Formula":
        cell = super().__new__(cls, text)
        cell.placeholder = placeholder
        return cell

    def refusal(self, place: str) -> InputError:
        return InputError(
            f"{place} holds a formula with no saved result ({brief(self)}). "
            "Open the workbook in a spreadsheet, recalculate it and save it."
        )


def with_values(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row for programs to read: a sheet's cells by their values."""
    return {
        name: cell.value if type(cell) is Shown else str(cell) if type(cell) is Formula else cell
        for name, cell in row.items()
    }


def name_key(name: object) -> str:
    """Return what the spellings of a name share: `Question ID`, `question_id` and `questionId` are one."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return _NOT_A_LETTER.sub("", text) or text.strip()


def find_name(name: str, names: Sequence[str]) -> str | None:
    """Return the one of `names` that the user means."""
    if name in names:
        return name
    key = name_key(name)
    return next((other for other in names if name_key(other) == key), None)


def require_name(what: str, name: str, names: Sequence[str]) -> str:
    found = find_name(name, names)
    if found is None:
        raise unknown(what, name, map(brief, names))
    return found


def brief(value: object, length: int = 40) -> str:
    """Return a value fit for a one-line message."""
    text = str(value)
    shown = "".join(char if char.isprintable() else " " for char in text[:length])
    return shown + "…" if len(text) > length else shown


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and value != value)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return value.tolist()
    return value.isoformat() if isinstance(value, date) else well_formed(str(value))


_ENCODER = json.Encoder(enc_hook=_plain)


def to_json(value: Any) -> bytes:
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, TypeError):
        return _ENCODER.encode(all_well_formed(value))


def cell_text(value: Any) -> str:
    """Return a value as it would be typed into a cell."""
    if isinstance(value, str):
        return well_formed(value)
    if is_blank(value):
        return ""
    if isinstance(value, bool | dict | list | tuple | bytes):
        return to_json(value).decode()
    if isinstance(value, date | time | timedelta | int | float) or not hasattr(value, "tolist"):
        return str(value)
    return cell_text(value.tolist())


def id_text(value: Any) -> str:
    """Return an id as text. Frames turn whole numbers into floats."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return cell_text(value).strip()
