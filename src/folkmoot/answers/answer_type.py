"""What an answer type is, and finding one by its name."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache

from folkmoot.answers.markers import MARKER
from folkmoot.answers.numbers import canonical
from folkmoot.answers.phrases import QUALIFIES, Unclear, bare, first_sentence, pattern, without_asides
from folkmoot.answers.quotes import labelled_last_line
from folkmoot.answers.reading import Reader, Value
from folkmoot.core import Answer, Catalog, Form, InputError, unknown

UNKNOWN = "?"

_WORKED_SOLUTION = pattern(r"(?:\A|\s)#### *([^\n]{1,200})\Z")
_DOUBTFUL_GLOSS = pattern(rf"(?i)(?:\(|\. ){QUALIFIES}")
_TYPES: dict[str, "AnswerType"] = {}


class AnswerType(Reader):
    """How to ask for, read, compare and aggregate one kind of answer. Defining a subclass makes its `name` known.

    It needs a `description`, `examples` and `parse`. Answers are kept as text.
    """

    name = ""  # by default the class's own, in small letters
    description = ""  # what members are to write, such as "a date, as YYYY-MM-DD"
    examples: Sequence[str] = ()  # answers that differ, on which a forecast rehearses. No member sees them.

    shape: type = str  # a list or a dict is decided part by part
    built_in = takes_choices = False
    free_text = False  # any words may be the answer, at any length
    numeric = False
    latex = False  # shown as a formula
    slow_to_compare = False  # `same` may take seconds, so it is first called on a thread and must remember its results
    _asked_for = ""  # described, never shown as a pattern to fill in: small models copy a placeholder word for word
    _rule = r"[^\n;]{1,200}"

    def __init_subclass__(cls) -> None:
        cls.name = (vars(cls).get("name") or cls.__name__).lower()
        cls.built_in = cls.__module__.startswith("folkmoot.")
        if cls.name in _TYPES and _TYPES[cls.name].built_in:
            raise InputError(f"The answer type {cls.name!r} is built in. Give yours another `name`.")
        if not cls.name.startswith("_"):
            _TYPES[cls.name] = cls()

    def parse(self, form: Form, text: str) -> object:
        """Return the value in a short text, which is kept as its `str`. If there is none, None or ValueError."""
        return None

    def same(self, form: Form, a: str, b: str) -> bool:
        """Say whether two answers that are written differently agree."""
        return False

    def accepts(self, form: Form, answer: str, reference: str) -> bool:
        """Say whether an answer that is written differently from the reference is right."""
        return self.same(form, answer, reference)

    def aggregate(self, form: Form, answers: Sequence[str]) -> object:
        """Return the panel's answer from the members' readable ones, or None to take the most common."""
        return None

    def options(self, form: Form) -> Sequence[str]:
        """Return every answer that can be given, if exactly one of a few is to be."""
        return ()

    def example(self, form: Form, number: int) -> Answer:
        """Return a valid answer, and for the next number another."""
        examples = self.options(form) or self.examples
        return examples[number % len(examples)] if examples else str(number)

    def rivals(self, form: Form, answer: Answer | None) -> list[Answer]:
        """Return answers that could be argued against this one. With none, a model has to think of one."""
        return list(self.options(form))

    def describe(self, form: Form) -> str:
        return self.description

    def instruction(self, form: Form) -> str:
        return self._asked_for or f"only {self.describe(form)}."

    def grammar(self, form: Form) -> str:
        """Return the answer as a GBNF rule, for models whose output can be constrained."""
        return self._rule

    def read(self, form: Form, reply: str) -> Answer | None:
        """Return the answer that a whole reply gives as its own, or None if it gives no single readable one."""
        try:
            return self._clean(form, labelled_last_line(reply, f"{MARKER}: ") or "") or self._read(form, reply)
        except Unclear:
            return None

    def read_value(self, form: Form, text: str) -> Value | None:
        """Read a text that is meant as the answer and nothing else."""
        if text.strip() not in ("", UNKNOWN, "null"):
            with suppress(Unclear):
                return self._given(form, text, depth=1)
        return None

    def read_reference(self, form: Form, cell: object) -> Answer | None:
        """Return a data file's reference as an answer. A blank is None; one that does not fit raises InputError."""
        if not (text := cell_text(cell)):
            return None
        if (answer := self._reference(form, cell, text)) is None:
            raise self._misfit(form, text)
        return answer

    def _reference(self, form: Form, cell: object, text: str) -> Value | None:
        # Spreadsheets and data frames hold a day as its midnight.
        return self.read_value(form, after_working(text)) or self.read_value(form, text.removesuffix(" 00:00:00"))

    def _misfit(self, form: Form, text: str) -> InputError:
        cure = "Correct it, or choose another answer type."
        return InputError(f"The reference {quoted(text[:60])} is not {self.describe(form)}. {cure}")

    def _value(self, form: Form, line: str) -> Value | None:
        unglossed = "" if _DOUBTFUL_GLOSS.search(line) else without_asides(first_sentence(line))
        for text in filter(None, dict.fromkeys((bare(line), bare(unglossed)))):
            with suppress(ValueError, ArithmeticError, LookupError):
                if (value := self.parse(form, text)) is not None:
                    return str(value)
        return None


class _NotInstalled(AnswerType):
    """Stored answers of this type are shown and compared as they were written, but none can be asked for."""

    def describe(self, form: Form) -> str:
        return f"of the unknown answer type {form.answer_type!r}"

    def grammar(self, form: Form) -> str:
        raise unknown("answer type", form.answer_type, type_names())


def type_of(form: Form) -> AnswerType:
    """Return a form's answer type. The name may come from a store or a request, so it is never taken for a path."""
    return _TYPES.get(form.answer_type) or _with_installed().get(form.answer_type) or _NotInstalled()


def type_names() -> list[str]:
    """Return the types that are built in, installed, or defined so far."""
    return list(_with_installed())


@cache
def _with_installed() -> dict[str, AnswerType]:
    catalog = Catalog[object]("answer type", "answer_types")
    for name in catalog.names():
        try:
            catalog.find(name)
        except Exception as error:  # one broken package must not hide the others, or what is stored
            logging.getLogger("folkmoot").warning("The answer type %r cannot be loaded: %s", name, error)
    return _TYPES


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # GBNF quotes and escapes as JSON does


def cell_text(value: object) -> str:
    if value is None or value != value:  # NaN is how data frames leave a cell blank
        return ""
    if isinstance(value, float | Decimal):
        return canonical(Decimal(str(value)))
    if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str):
        return value[0].strip()
    return str(value).strip()


def after_working(text: str) -> str:
    solution = _WORKED_SOLUTION.search(text[-300:]) if "####" in text else None
    return solution[1].strip() if solution else text
