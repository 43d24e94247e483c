"""Say whether two answers are the same."""

from folkmoot.answers.expressions import skeleton
from folkmoot.answers.numbers import exact_number, same_number
from folkmoot.answers.parts import parts_of, same_parts
from folkmoot.answers.patterns import pattern
from folkmoot.answers.texts import is_long_text, same_text
from folkmoot.core import Answer, Form

_IN_A_BASE = pattern(r"(-?\d+)(?:_\{?(\d+)\}?)?")
_LIST_OF_NUMBERS = pattern(r"-?\d+,(?:\d{1,2}|\d{4,})")


def same_answer(form: Form, a: Answer, b: Answer) -> bool:
    """Say whether two answers back the same thing. The order of the two does not matter."""
    if a == b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        pairs = ((field, a.get(field.name), b.get(field.name)) for field in form.fields)
        return all(x == y or (x is not None and y is not None and same_answer(field, x, y)) for field, x, y in pairs)
    if not (isinstance(a, str) and isinstance(b, str)):
        return isinstance(a, list) and isinstance(b, list) and set(a) == set(b)
    match form.answer_type:
        case "number":
            return bool(_same_value(a, b))
        case "math":
            return _accepts(a, b) and _accepts(b, a)
        case "text":
            return same_text(a, b) or same_parts(form, a, b)
    return False


def is_correct(form: Form, answer: Answer | None, reference: Answer) -> bool:
    """Score an answer. Fields with no reference are not scored, and `2x = 6` is right where the reference is 6."""
    if answer is None:
        return False
    if isinstance(answer, dict) and isinstance(reference, dict):
        wanted = ((field, reference.get(field.name)) for field in form.fields)
        return all(value is None or is_correct(field, answer.get(field.name), value) for field, value in wanted)
    if form.answer_type == "math" and isinstance(answer, str) and isinstance(reference, str):
        return _accepts(reference, answer)
    return same_answer(form, answer, reference)


def is_long(form: Form, answer: Answer | None) -> bool:
    """Say whether an answer is free text of 15 words or more, which two members will not write alike."""
    text = max((part.value for part in parts_of(form, answer)), key=len, default=answer)  # reasons do not count
    return form.answer_type == "text" and isinstance(text, str) and is_long_text(text)


def _same_value(a: str, b: str) -> bool | None:
    """Compare two plain numbers, or return None if either is something else."""
    x, y = exact_number(a), exact_number(b)
    return None if x is None or y is None else same_number(x, y)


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
    if skeleton(reference) == skeleton(answer):
        return True
    from folkmoot.answers.algebra import equivalent

    return equivalent(reference, answer)
