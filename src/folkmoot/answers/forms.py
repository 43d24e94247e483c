"""Ask for, read, show and compare the answers to a form, whatever its type."""

import json
from functools import lru_cache
from itertools import zip_longest

from folkmoot.answers.answer_type import UNKNOWN, type_of
from folkmoot.answers.markers import MARKER
from folkmoot.answers.options import by_name, letter, no_labels
from folkmoot.answers.parts import parts_of
from folkmoot.answers.quotes import own_turn
from folkmoot.answers.texts import is_long_text
from folkmoot.core import Answer, Ending, Field, Form


def how_to_end(form: Form) -> str:
    """Return the part of a prompt that tells a member how to write its last line."""
    return f'End with a line that starts with "{MARKER}:" and then gives {type_of(form).instruction(form)}'


def ending(form: Form) -> Ending:
    """Return the last line as a grammar, for models whose output can be constrained."""
    return Ending(MARKER, "" if type_of(form).free_text else type_of(form).grammar(form))


def list_choices(form: Form) -> str:
    """Return the options as a prompt shows them, one to a line."""
    if form.fields:
        return "\n".join(map(_field_lines, form.fields))
    return _choice_lines(form.choices, form.descriptions, by_name(form))


@lru_cache(maxsize=64)  # when a table is labelled, every row has the same options
def _choice_lines(choices: tuple[str, ...], descriptions: tuple[str, ...], named: bool) -> str:
    rows = enumerate(zip_longest(choices, descriptions[: len(choices)]))
    return "\n".join(f"{'-' if named else letter(i) + ')'} {': '.join(filter(None, row))}" for i, row in rows)


def _field_lines(field: Field) -> str:
    return "\n  ".join([f"{field.name} ({type_of(field).describe(field)})", *list_choices(field).splitlines()])


def read_answer(form: Form, text: str) -> Answer | None:
    """Return the answer that a reply gives as its own, or None if it gives no single readable one."""
    return type_of(form).read(form, own_turn(text))


def read_reference(form: Form, value: object) -> Answer | None:
    return type_of(form).read_reference(form, value)


def show_answer(form: Form, answer: Answer | None) -> str:
    """Write an answer as it would stand after `Final answer: `."""
    if answer is None:
        return UNKNOWN
    if isinstance(answer, list):
        return ", ".join(answer) or no_labels(form)
    if isinstance(answer, str):
        return f"${answer}$" if type_of(form).latex and not answer.lstrip("-").isdigit() else answer
    shown = {field.name: show_answer(field, answer.get(field.name)) for field in form.fields}
    if any(mark in value for value in shown.values() for mark in ";:=|\n"):
        return json.dumps(shown, ensure_ascii=False)
    return "; ".join(f"{name} = {value}" for name, value in shown.items())


def same_answer(form: Form, a: Answer, b: Answer) -> bool:
    """Say whether two answers back the same thing. The order of the two does not matter."""
    if a == b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        pairs = ((field, a.get(field.name), b.get(field.name)) for field in form.fields)
        return all(x == y or (x is not None and y is not None and same_answer(field, x, y)) for field, x, y in pairs)
    if not (isinstance(a, str) and isinstance(b, str)):
        return isinstance(a, list) and isinstance(b, list) and set(a) == set(b)
    return type_of(form).same(form, a, b)


def is_correct(form: Form, answer: Answer | None, reference: Answer) -> bool:
    """Score an answer. Fields with no reference are not scored."""
    if answer is None:
        return False
    if isinstance(answer, dict) and isinstance(reference, dict):
        wanted = ((field, reference.get(field.name)) for field in form.fields)
        return all(value is None or is_correct(field, answer.get(field.name), value) for field, value in wanted)
    if isinstance(answer, str) and isinstance(reference, str):
        return answer == reference or type_of(form).accepts(form, answer, reference)
    return same_answer(form, answer, reference)


def is_long(form: Form, answer: Answer | None) -> bool:
    """Say whether an answer is free text of 15 words or more, which two members will not write alike."""
    text = max((part.value for part in parts_of(form, answer)), key=len, default=answer)  # reasons do not count
    return type_of(form).free_text and isinstance(text, str) and is_long_text(text)
