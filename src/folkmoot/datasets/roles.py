"""Which column is the question, which the reference, and so on."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from string import ascii_lowercase

from folkmoot.answers import type_of
from folkmoot.core import Form, InputError, unknown
from folkmoot.datasets.cells import brief, find_name, name_key, require_name
from folkmoot.datasets.columns import Paths, Template, first_step, gap_names
from folkmoot.datasets.header import Recogniser
from folkmoot.datasets.layout import Layout

log = logging.getLogger("folkmoot")

# As name keys, the likeliest first.
_USUAL = {
    "id": ("id", "questionid", "qid", "uid", "uniqueid", "exampleid", "taskid"),
    "question": (
        *("question", "questions", "questiontext", "prompt", "problem", "query", "instruction", "input", "text"),
    ),
    "choices": ("choices", "options", "answerchoices", "answeroptions", "alternatives", "endings"),
    "answer": (
        *("answer", "reference", "correctanswer", "referenceanswer", "expectedanswer", "finalanswer", "goldanswer"),
        *("answerkey", "groundtruth", "gold", "expected", "correct", "target", "label", "labels", "answers"),
        "references",
    ),
    "context": ("context", "passage", "paragraph", "article", "document", "story", "body", "input", "text"),
}
_ALL_USUAL = {key for keys in _USUAL.values() for key in keys}
_CHOICE_PREFIXES = ("", "option", "choice", "answer", "op", "opt", "ans", "alt", "alternative", "ending")
_NONE = ("", "none", "-")


@dataclass(frozen=True)
class Roles:
    question: Template | str | None  # None only where every item came ready-made
    id: str | None
    context: str | None
    choices: Sequence[str]
    answer: str | None
    fields: dict[str, str]  # the column that holds a field's reference
    swap: Sequence[str]
    named: frozenset[str]  # the roles that the user assigned
    paths: Paths  # those of these columns that lie inside another

    def shown(self) -> list[str]:
        """Return the columns that members see."""
        asked = self.question.columns if isinstance(self.question, Template) else [self.question]
        return [column for column in (*asked, self.context, *self.choices) if column]

    def used(self) -> list[str]:
        return [*self.shown(), *filter(None, (self.id, self.answer)), *self.fields.values()]


def header_recogniser(layout: Layout) -> Recogniser:
    """Recognise a header by the columns that the question is made of, and rank it by all those expected."""
    mapped = {role: name for role, name in layout.columns.items() if isinstance(name, str) and name}
    if layout.question is not None:
        asked = gap_names(layout.question) or [mapped.get("context", "context")]
    else:
        asked = [mapped["question"]] if "question" in mapped else list(_USUAL["question"])
    essential = {name_key(part) for name in asked for part in (name, first_step(name))}
    expected = essential | _ALL_USUAL | set(map(name_key, mapped.values()))
    return lambda keys: 0 if essential.isdisjoint(keys) else len(expected & keys)


def typed_names(layout: Layout) -> list[str]:
    """Return all that the user may mean as a column's name."""
    names = gap_names(layout.question or "")
    for role, value in layout.columns.items():
        names += (
            (value.split(",") if name_key(role) == "choices" else [value]) if isinstance(value, str) else value or ()
        )
    return names


def assign_roles(
    source: str, columns: Sequence[str], paths: Paths, layout: Layout, form: Form, needs_question: bool
) -> Roles:
    columns = [*columns, *paths]
    field_names = [field.name for field in form.fields]
    given = _given(layout, columns, field_names)
    template = Template(layout.question, columns) if layout.question is not None else None
    if template and given.get("question"):
        raise InputError("--question and --column question= both say what to ask. Give one of them.")
    shown = [*(template.columns if template else ()), *(name for role in given for name in given[role])]
    shown += [column for column, _ in paths.values()]  # of these, the user has picked the parts
    free = [column for column in columns if column not in shown]

    def pick(role: str, usual: Sequence[str], among: Sequence[str] = free) -> str | None:
        if role in given:
            return given[role][0] if given[role] else None
        found = next((column for key in usual if (column := find_name(key, among))), None)
        if found in free:
            free.remove(found)
        return found

    # A template may show the id, and it is the id all the same.
    id_column = pick("id", _USUAL["id"], columns)
    question = template or pick("question", _USUAL["question"]) or _only_column(columns, free)
    if question is None and needs_question:
        raise InputError(
            f"{source} has no question column. Name it with --column question=NAME, or give a template such as "
            f'--question "Is this spam? {{NAME}}". Its first row names: {", ".join(map(brief, columns[:30]))}.'
        )
    fields = {name: column for name in field_names if (column := pick(name, [name]))}
    answer = pick("answer", () if form.fields else _reference_names(free))
    takes_one = type_of(form).takes_choices and type_of(form).shape is str
    takes_choices = not (form.choices or form.fields) and (not layout.answer_type or takes_one)
    if given.get("choices") and not takes_choices:
        raise InputError("--column choices= does not go with shared choices, fields or this answer type. Give one.")
    choices = given.get("choices", _choice_columns(free) if takes_choices else [])
    # A template says what members see, so only a column that is called context is added to it.
    context = pick("context", ["context"] if template else _USUAL["context"])
    if template and not template.columns and context is None:
        raise InputError(
            f"--question names no column, so all rows would ask the same. Add one, such as {{{brief(columns[-1])}}}."
        )
    swap = _swap(layout, template, columns)
    roles = Roles(question, id_column, context, choices, answer, fields, swap, frozenset(given), paths)
    _keep_references_hidden(roles)
    if takes_choices and needs_question and not (choices or template or "choices" in given):
        _mention_series(free)
    return roles


def _given(layout: Layout, columns: Sequence[str], field_names: list[str]) -> dict[str, list[str]]:
    """Return the columns that the user named for each role. An empty list says that there is none."""
    given: dict[str, list[str]] = {}
    known = [*_USUAL, *field_names]
    for typed, value in layout.columns.items():
        role = find_name("answer" if typed == "reference" else typed, known)
        if role is None:
            raise unknown("role in --column", typed, known)
        names = list(value or ())
        if isinstance(value, str):
            if value in columns:
                names = [value]
            else:
                names = [] if value.strip().lower() in _NONE else value.split(",") if role == "choices" else [value]
        if len(names) > 1 and role != "choices":
            raise InputError(f"The role {role} takes one column. Join several with a --question template.")
        given[role] = [require_name("column", name, columns) for name in names]
    if field_names and given.get("answer"):
        raise InputError(f"Each field has its own reference. Name its column with --column {field_names[0]}=NAME.")
    return given


def _only_column(columns: Sequence[str], free: Sequence[str]) -> str | None:
    """A lone column is the question, unless its name may be the first question of a file with no header."""
    return free[0] if len(columns) == len(free) == 1 and free[0].isidentifier() else None


def _reference_names(columns: Sequence[str]) -> Sequence[str]:
    """In an earlier run's output, `answer` is what that panel said."""
    return ["reference"] if {"answer", "confidence", "status", "calls"} <= set(columns) else _USUAL["answer"]


def _choice_columns(columns: Sequence[str]) -> list[str]:
    """Return the column that lists the choices, or a series such as A, B, C or option_1, option_2."""
    by_key = {name_key(column): column for column in columns}
    for key in _USUAL["choices"]:
        if key in by_key:
            return [by_key[key]]
    return next((series for prefix in _CHOICE_PREFIXES if (series := _series(prefix, by_key))), [])


def _series(prefix: str, by_key: dict[str, str]) -> list[str]:
    for marks in (ascii_lowercase, range(27), range(1, 27)) if prefix else (ascii_lowercase,):
        series = [by_key[key] for key in takewhile(by_key.__contains__, (f"{prefix}{mark}" for mark in marks))]
        if len(series) > 1:
            return series
    return []


def _mention_series(unused: Sequence[str]) -> None:
    """Columns such as pick1, pick2 may be choices, but so may rater1, rater2 be references."""
    by_key = {name_key(column): column for column in unused}
    if series := next((found for key in by_key if key[:-1] != "column" and (found := _series(key[:-1], by_key))), None):
        names = ",".join(map(brief, series))
        log.warning("Members do not see %s. If these are the choices, give --column choices=%s.", names, names)


def _swap(layout: Layout, template: Template | None, columns: Sequence[str]) -> list[str]:
    if not layout.swap:
        return []
    typed = layout.swap.split(",") if isinstance(layout.swap, str) else layout.swap
    names = [require_name("column", name, columns) for name in typed] if isinstance(typed, Iterable) else []
    if len(names) != 2 or names[0] == names[1]:
        raise InputError("--swap exchanges two different columns. Write --swap A,B.")
    if template is None or not set(names) <= set(template.columns):
        raise InputError(f"--swap needs a template with both columns. Put {{{'} and {'.join(names)}}} in --question.")
    return names


def _keep_references_hidden(roles: Roles) -> None:
    def steps(name: str) -> list[str]:
        column, inner = roles.paths.get(name, (name, []))
        return [column, *inner]

    seen = list(map(steps, roles.shown()))
    for role, column in {"answer": roles.answer, **roles.fields}.items():
        if column is not None and any(steps(column)[: len(path)] == path for path in seen):
            raise InputError(
                f"The column {column!r} is a reference, so members must not see it. "
                f"Take it out of the question, or say that there is no reference with --column {role}=none."
            )
