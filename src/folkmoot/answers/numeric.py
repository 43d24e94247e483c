"""The answer types `number` and `math`."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from folkmoot.answers import expressions, numbers
from folkmoot.answers.answer_type import AnswerType, after_working
from folkmoot.answers.markers import GRADE, Rank, Statement
from folkmoot.answers.phrases import CONCLUDES, WINDOW, Unclear, first_sentence, pattern, plain
from folkmoot.answers.reading import Value
from folkmoot.core import Answer, Form

_GRADES = pattern(rf"{GRADE}|rate|give|\[\[", re.IGNORECASE)
_IN_A_BASE = pattern(r"(-?\d+)(?:_\{?(\d+)\}?)?")
_LIST_OF_NUMBERS = pattern(r"-?\d+,(?:\d{1,2}|\d{4,})")


class _Numeric(AnswerType):
    numeric = True

    def rivals(self, form: Form, answer: Answer | None) -> list[Answer]:
        with suppress(InvalidOperation):
            if (value := Decimal(str(answer))).is_finite():
                return [f"{other:f}" for other in (value + 1, value + 2, value + 10, value * 2)]
        return []

    def _clean(self, form: Form, value: str) -> Value | None:
        return value if numbers.CANONICAL.fullmatch(value) else None

    def _in_passage(self, form: Form, passage: str, depth: int) -> Value | None:
        value = super()._in_passage(form, passage, depth)
        return self._concluded(form, first_sentence(plain(passage[:WINDOW]))) if value is None else value

    def _bare(self, form: Form, line: str) -> Value | None:
        return None if expressions.first_word(line) else self._stated(form, line)


class Number(_Numeric):
    description = "a number"
    _asked_for = "only the number, in digits and without units."
    _rule = '"-"? [0-9]{1,20} ([./] [0-9]{1,12})?'

    def same(self, form: Form, a: str, b: str) -> bool:
        return bool(_same_value(a, b))

    def _value(self, form: Form, line: str) -> Value | None:
        return numbers.stated_number(line)

    def _boxed(self, form: Form, parts: list[str]) -> Value | None:
        if (value := super()._boxed(form, parts)) is None and parts[0].strip():
            raise Unclear
        return value

    def _marked(self, form: Form, depth: int, said: Statement, after: str) -> Value | None:
        if _GRADES.search(said.marker):
            after = numbers.without_denominator(plain(after).lstrip(" \n["))
        return super()._marked(form, depth, said, after)

    def _edges(self, lines: list[str], sentences: list[str]) -> list[str] | None:
        """Above a critique, "8/10" is no fraction."""
        return None if sentences[1:] and numbers.without_denominator(lines[0]) != lines[0] else [lines[0], lines[-1]]

    def _bare(self, form: Form, line: str) -> Value | None:
        return None if "=" in line else super()._bare(form, line)

    def _concluded(self, form: Form, sentence: str, earlier: str = "") -> Value | None:
        """After other sentences, one that draws no conclusion may hold any number."""
        return numbers.stated_number(sentence, in_prose=True) if not earlier or CONCLUDES.search(sentence) else None


class Math(_Numeric):
    description = "a mathematical expression"
    latex = slow_to_compare = True
    _asked_for = "only the result, in simplest form, using LaTeX where needed."

    def same(self, form: Form, a: str, b: str) -> bool:
        return _accepts(a, b) and _accepts(b, a)

    def accepts(self, form: Form, answer: str, reference: str) -> bool:
        """`2x = 6` is right where the reference is 6."""
        return _accepts(reference, answer)

    def _reference(self, form: Form, cell: object, text: str) -> Value | None:
        text = after_working(text)
        return self.read_value(form, text) or (expressions.tidy(text) if len(text.split()) <= 3 else None)

    def _value(self, form: Form, line: str) -> Value | None:
        return expressions.stated_expression(line)

    def _boxed(self, form: Form, parts: list[str]) -> Value | None:
        return expressions.tidy(", ".join(parts))

    def _marked(self, form: Form, depth: int, said: Statement, after: str) -> Value | None:
        value = super()._marked(form, depth, said, after)
        return expressions.in_words(after) if not value and said.rank <= Rank.SUMMARY else value

    def _edges(self, lines: list[str], sentences: list[str]) -> list[str]:
        last = lines[-1]
        return [last] if (len(lines) == 1 and "…" not in last) or last[:1] + last[-1:] in ("$$", "\\]") else []

    def _concluded(self, form: Form, sentence: str, earlier: str = "") -> Value | None:
        return expressions.concluded_expression(sentence) if not earlier or CONCLUDES.search(sentence) else None


def _same_value(a: str, b: str) -> bool | None:
    """Compare two plain numbers, or return None if either is something else."""
    x, y = numbers.exact_number(a), numbers.exact_number(b)
    return None if x is None or y is None else numbers.same_number(x, y)


def _accepts(reference: str, answer: str) -> bool:
    if reference == answer:
        return True
    if reference.endswith("%") or answer.endswith("%"):
        # A percent sign may be left off, or worked out: 25% is 25, and 0.25.
        bare = {side: side.rstrip("\\% ") for side in (reference, answer)}
        shares = (side if side == number else f"\\frac{{{number}}}{{100}}" for side, number in bare.items())
        return _accepts(*bare.values()) or _accepts(*shares)
    x, y = _IN_A_BASE.fullmatch(reference), _IN_A_BASE.fullmatch(answer)
    if x and y and (x[2] or y[2]):
        # The question names the base, so an answer may leave it off.
        return x[1] == y[1] and (x[2] == y[2] or not x[2] or not y[2])
    same = _same_value(reference, answer)
    if same or (same is False and not any(map(_LIST_OF_NUMBERS.fullmatch, (reference, answer)))):
        return same
    if expressions.skeleton(reference) == expressions.skeleton(answer):
        return True
    from folkmoot.answers.algebra import equivalent

    return equivalent(reference, answer)
