"""A column of references. Some cells can only be read in the light of the others."""

import re
from string import ascii_uppercase
from typing import Any

from folkmoot.answers import letter, read_reference, type_of
from folkmoot.answers.numbers import exact_number
from folkmoot.core import Answer, Form, InputError
from folkmoot.datasets.cells import Shown, brief, id_text, is_blank
from folkmoot.datasets.files import MAX_CHOICES
from folkmoot.datasets.numberformats import general

_LABEL_CHARS = 200
_LETTER = re.compile(r"\s*(?:([A-Z])|\(([A-Z])\))\s*")
_POSITION = re.compile(r"[0-9]{1,4}")
_MISSING = re.compile(r"nan|n/?a|null|#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|\d{1,3}(?:\.\d{3})+),(?:\d{1,2}|\d{4,})")
_WITH_DECIMAL_COMMA = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")
_SPACED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:\s\d{3})+(?:[.,]\d+)?")
_SIGNED = re.compile(r"-?[$€£¥]?[\d,.]+%?")
_LEDGER_NEGATIVE = re.compile(r"\(\d+(?:,\d{3})*(?:\.\d+)?\)|\d[\d,.]*-")


def letter_in(reference: Any) -> str:
    """Return the letter of a reference such as `B` or `(B)`, else ""."""
    found = _LETTER.fullmatch(reference) if isinstance(reference, str) else None
    return found[1] or found[2] if found else ""


def is_plain_number(form: Form) -> bool:
    return type_of(form).numeric and not type_of(form).latex


def _is_a_letter(text: str, choices: tuple[str, ...]) -> bool:
    given = letter_in(text.upper()) if len(text) <= 3 else ""
    return bool(given) and given in ascii_uppercase[: len(choices)]


def _place(text: str, choices: tuple[str, ...]) -> int | None:
    if text in choices:
        return choices.index(text)
    folded = text.casefold()
    return next(
        (n for n, choice in enumerate(choices) if len(choice) == len(text) and choice.casefold() == folded), None
    )


def _is_a_choice(number: str, choices: tuple[str, ...]) -> bool:
    return number in choices or number in map(exact_number, choices)


def amounts(cell: Any) -> list[Any] | None:
    """Return the numbers that a sheet's cell may stand for: its value, as a percentage too, and as it is rounded."""
    if not isinstance(cell, Shown) or type(cell.value) not in (int, float):
        return None
    exact = [f"{general(cell.value * 100)}%", cell.value] if "%" in cell else [cell.value]
    return [*exact, str(cell)] if _SIGNED.fullmatch(cell) and cell.startswith("-") == (cell.value < 0) else exact


class ReferenceColumn:
    """Takes note of every cell, and then reads each."""

    def __init__(self, column: str, role: str, *, named: bool) -> None:
        self.column, self._role, self._named = column, role, named
        self._letters: set[str] = set()  # holds "" once a reference was something else
        self._readings = {"text", "from 0", "from 1"}  # what a number can mean, on every row with choices so far
        self._spellings: set[str] = set()  # "letter" and "text", once a reference could only be that
        self._decimal_comma = False
        self._known: dict[str, Answer | None] = {}  # labels repeat, so the first spellings are read once

    def note(self, value: Any, choices: tuple[str, ...] = ()) -> None:
        if is_blank(value):
            return
        if not choices:
            self._letters.add(letter_in(value))
            self._decimal_comma |= type(value) is str and bool(_DECIMAL_COMMA.fullmatch(value.strip()))
        elif _POSITION.fullmatch(text := id_text(value)):
            count, number = len(choices), int(text)
            fits = {"from 0": number < count, "from 1": 0 < number <= count}
            fits["text"] = "text" in self._readings and _is_a_choice(text, choices)
            self._readings = {reading for reading in self._readings if fits[reading]}
        elif _is_a_letter(text, choices):
            if text not in choices:
                self._spellings.add("letter")
        elif _place(text, choices) is not None:
            self._spellings.add("text")
            self._readings &= {"text"}

    def letters(self) -> tuple[str, ...]:
        """Return the letters up to the last one seen, if the column holds nothing else."""
        if not self._letters or "" in self._letters:
            return ()
        return tuple(ascii_uppercase[: ascii_uppercase.index(max(*self._letters, "B")) + 1])

    def evidence(self, value: Any) -> Any:
        """Return the value as it should count towards the answer type: one odd cell does not make numbers text."""
        if not isinstance(value, str):
            return value
        if numbers := amounts(value):
            return numbers[0]
        text = value.strip()
        return None if _MISSING.fullmatch(text) or _LEDGER_NEGATIVE.fullmatch(text) else self._plain_number(text)

    def read(self, form: Form, value: Any, *, own_choices: bool = False) -> Answer | None:
        if own_choices or type(value) is not str or len(value) > _LABEL_CHARS:
            return self._read(form, value, own_choices)
        if value in self._known:
            return self._known[value]
        answer = self._read(form, value, own_choices)
        if isinstance(answer, str) and len(self._known) < MAX_CHOICES:
            self._known[value] = answer
        return answer

    def _read(self, form: Form, value: Any, own_choices: bool) -> Answer | None:
        if is_blank(value):
            return None
        try:
            if form.choices:
                return self._choice(form, value) if own_choices else self._shared_choice(form, value)
            if not type_of(form).free_text and (numbers := amounts(value)):
                return read_reference(form, numbers[0])
            if isinstance(value, str) and not type_of(form).free_text and _MISSING.fullmatch(value.strip()):
                return None
            if isinstance(value, str) and is_plain_number(form):
                if _LEDGER_NEGATIVE.fullmatch(value.strip()):
                    raise InputError(f"The reference {brief(value)!r} may be negative. Write it as a plain number.")
                value = self._plain_number(value.strip())
            return read_reference(form, value)
        except InputError as error:
            cure = f"If column {self.column!r} is no reference, give --column {self._role}=none."
            raise InputError(f"{error} {cure}") from None

    def read_all(self, form: Form, values: list[Any], *, own_choices: bool) -> tuple[str, ...]:
        """Read accepted answers. One that no member could give in this form, as "two" beside 2, is passed by."""
        answers, errors = [], []
        for value in values:
            try:
                answers.append(self.read(form, value, own_choices=own_choices))
            except InputError as error:
                errors.append(error)
        if errors and (form.choices or not answers):
            raise errors[0]
        return tuple(dict.fromkeys(answer for answer in answers if isinstance(answer, str)))

    def _plain_number(self, text: str) -> str:
        text = text.replace("−", "-")
        if _SPACED_THOUSANDS.fullmatch(text):
            text = "".join(text.split())
        if self._decimal_comma and _WITH_DECIMAL_COMMA.fullmatch(text):
            return text.replace(".", "").replace(",", ".")
        return text

    def _choice(self, form: Form, value: Any) -> Answer | None:
        if given := self._letter(form, value):
            return given
        if not _POSITION.fullmatch(text := id_text(value)) or type_of(form).shape is list:
            return read_reference(form, value)
        if "text" in self._readings or not self._readings:
            if _is_a_choice(text, form.choices):
                return read_reference(form, value)
            raise InputError(f"The reference {text} is no choice, nor do all the numbers count them. Write its letter.")
        if len(self._readings) > 1:
            raise InputError("The references may count the choices from 0 or from 1. Write them as letters.")
        position = int(text) - ("from 1" in self._readings)
        return form.choices[position] if form.named else letter(position)

    def _letter(self, form: Form, value: Any) -> str:
        """Read a lone letter. It may be the text of another choice, as in "Which vitamin? D, C, A"."""
        if form.named or not isinstance(value, str) or not _is_a_letter(text := value.strip(), form.choices):
            return ""
        given, place = text.strip("()").upper(), _place(text, form.choices)
        if place is None or letter(place) == given or self._spellings == {"letter"}:
            return given
        if self._spellings == {"text"}:
            return letter(place)
        if text in form.choices:
            raise InputError(
                f"The reference {text} may be a choice's letter or another's text. "
                f"Write ({given}) for the one, or ({letter(place)}) for the other."
            )
        return given

    def _shared_choice(self, form: Form, value: Any) -> Answer | None:
        # Under --choice spam --choice ham, a label of 1 more likely means spam than the second choice.
        if not self._named and _POSITION.fullmatch(number := id_text(value)) and number not in form.choices:
            raise InputError(
                f"The reference {number} is not among the choices. "
                f"If it counts them from 0 in the order given, say so with --column {self._role}={self.column}."
            )
        return self._letter(form, value) or read_reference(form, value)
