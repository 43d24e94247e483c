"""Tell members how to write an answer, and write one the same way."""

import json
from functools import lru_cache, partial
from itertools import zip_longest
from string import ascii_uppercase

from folkmoot.answers.fields import UNKNOWN
from folkmoot.answers.markers import MARKER
from folkmoot.answers.options import by_name, letter, names
from folkmoot.core import Answer, Ending, Field, Form

# Described, never shown as a pattern to fill in: small models copy a placeholder word for word.
_VALUE = {
    "number": "only the number, in digits and without units",
    "math": "only the result, in simplest form, using LaTeX where needed",
    "boolean": "only the word yes or the word no",
    "labels": "the exact names of all the options that apply, separated by commas, or the word none if none applies",
}
_FIELD_KIND = {
    "number": "a number",
    "math": "a mathematical expression",
    "boolean": "yes or no",
    "text": "a few words",
    "labels": "all of these that apply, separated by commas, or none",
}
_GRAMMAR = {
    "number": '"-"? [0-9]{1,20} ([./] [0-9]{1,12})?',
    "math": r"[^\n;]{1,200}",
    "boolean": '("yes" | "no")',
    "text": r"[^\n;]{1,200}",
}
_MOST_LABELS = 30
_literal = partial(json.dumps, ensure_ascii=False)  # GBNF quotes and escapes as JSON does


def choice_text(form: Form, answer: Answer | None) -> str | None:
    """Return the text of the option that a `choice` answer stands for."""
    if form.answer_type != "choice" or not isinstance(answer, str):
        return None
    if by_name(form):
        return answer if answer in form.choices else None
    index = ord(answer) - ord("A") if len(answer) == 1 else -1
    return form.choices[index] if 0 <= index < len(form.choices) else None


def show_answer(form: Form, answer: Answer | None) -> str:
    """Write an answer as it would stand after `Final answer: `."""
    if answer is None:
        return UNKNOWN
    if isinstance(answer, list):
        return ", ".join(answer) or _no_labels(form)
    if isinstance(answer, str):
        return f"${answer}$" if form.answer_type == "math" and not answer.lstrip("-").isdigit() else answer
    shown = {field.name: show_answer(field, answer.get(field.name)) for field in form.fields}
    if any(mark in value for value in shown.values() for mark in ";:=|\n"):
        return json.dumps(shown, ensure_ascii=False)
    return "; ".join(f"{name} = {value}" for name, value in shown.items())


def list_choices(form: Form) -> str:
    """Return the options as a prompt shows them, one to a line."""
    if form.answer_type == "fields":
        return "\n".join(map(_field_lines, form.fields))
    return _choice_lines(form.choices, form.descriptions, by_name(form))


@lru_cache(maxsize=64)  # when a table is labelled, every row has the same options
def _choice_lines(choices: tuple[str, ...], descriptions: tuple[str, ...], named: bool) -> str:
    rows = enumerate(zip_longest(choices, descriptions[: len(choices)]))
    return "\n".join(f"{'-' if named else letter(i) + ')'} {': '.join(filter(None, row))}" for i, row in rows)


def how_to_end(form: Form) -> str:
    """Return the part of a prompt that tells a member how to write its last line."""
    opening = f'End with a line that starts with "{MARKER}:" and then gives'
    match form.answer_type:
        case "text":
            return (
                f"{opening} your answer, complete in itself. Where a name, a number or a few words answer the"
                " question, write only those there; otherwise write the whole answer there, at any length."
            )
        case "fields":
            order = ", ".join(field.name for field in form.fields)
            return (
                f"{opening} each field's name, an equals sign and its value, with semicolons between the fields."
                f" The fields are: {order}."
            )
        case "choice":
            return f"{opening} only the {'exact name' if by_name(form) else 'letter'} of the one option you choose."
    return f"{opening} {_VALUE[form.answer_type]}."


def ending(form: Form) -> Ending:
    """Return the last line as a grammar, for models whose output can be constrained."""
    return Ending(MARKER, "" if form.answer_type == "text" else _grammar(form))


def _grammar(form: Form) -> str:
    if form.answer_type == "fields":
        return ' "; " '.join(f"{_literal(field.name + ' = ')} {_grammar(field)}" for field in form.fields)
    if form.answer_type not in ("choice", "labels"):
        return _GRAMMAR[form.answer_type]
    one = _one_of(form.choices if by_name(form) else ascii_uppercase[: len(form.choices)])
    if form.answer_type == "choice":
        return one
    more = min(len(form.choices), _MOST_LABELS) - 1
    return f"({_literal(_no_labels(form))} | {one}" + (f' (", " {one}){{0,{more}}})' if more else ")")


@lru_cache(maxsize=64)
def _one_of(values: tuple[str, ...] | str) -> str:
    return f"({' | '.join(map(_literal, values))})"


def _no_labels(form: Form) -> str:
    return "none" if names(form.choices).find("none") is None else "[]"


def _field_lines(field: Field) -> str:
    kind = _FIELD_KIND.get(field.answer_type) or ("one of these" if by_name(field) else "the letter of one of these")
    return "\n  ".join([f"{field.name} ({kind})", *list_choices(field).splitlines()])
