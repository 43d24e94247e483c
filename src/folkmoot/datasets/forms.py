"""The form of the answer, from what the user typed."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from string import ascii_uppercase

from msgspec.structs import asdict

from folkmoot.answers import AnswerType, type_names, type_of
from folkmoot.core import Catalog, Field, Form, InputError, unknown
from folkmoot.datasets.cells import brief, cell_text
from folkmoot.datasets.choicefiles import read_choice_file
from folkmoot.datasets.files import check_choice_count
from folkmoot.datasets.layout import Choices, Fields, TypeName, with_python_names

FIXED_COLUMNS = (
    *("id", "answer", "confidence", "status", "calls", "input_tokens", "output_tokens", "cost_usd"),
    *("choice", "reference", "correct", "dissent", "left_out", "order_changed"),
)
LETTERS = len(ascii_uppercase)


@with_python_names()
def make_form(
    *, answer_type: TypeName | None = None, choices: Choices = (), fields: Fields = (), trusted: bool = False
) -> Form:
    """Return the form that these options describe. With no type, fields mean `fields`, and choices `choice`.

    Only `trusted` options, which are the user's own and not a request's, may name a type as `./file.py:Class`.
    """
    shared = _choice_form(choices)
    if not answer_type and not fields:
        return shared
    found = find_type(answer_type or "fields", trusted=trusted)
    kind = found.name
    if found.shape is dict:
        return Form(answer_type=kind, fields=_fields(fields, shared, trusted))
    if fields:
        raise InputError(f"Fields have their own types, so --answer-type {kind} does not apply. Leave it out.")
    if not found.takes_choices:
        if shared.choices:
            raise InputError(f"A {kind} answer has no choices. Leave out the choices, or --answer-type.")
        return Form(answer_type=kind)
    if not shared.choices:
        raise InputError(f"The answer type {kind} needs choices. Give --choice TEXT for each, or --choices FILE.")
    named = shared.named or found.shape is list
    return Form(answer_type=kind, choices=shared.choices, descriptions=shared.descriptions, named=named)


def check_choices(form: Form) -> None:
    """Hold a form that came ready-made to the limit."""
    for each in (form, *form.fields):
        check_choice_count(len(each.choices), "The question")


def find_type(given: TypeName, *, trusted: bool = False) -> AnswerType:
    """Return the answer type that is given as a class or by name. A user's own is tried before money is spent."""
    if trusted and isinstance(given, str) and ":" in given:
        given = Catalog[type[AnswerType]]("answer type", "answer_types").find(given.strip())
    if callable(given) and not (isinstance(given, type) and issubclass(given, AnswerType)):
        raise InputError(f"{given.__name__} is no answer type. Write it as a subclass of fm.AnswerType.")
    form = Form(answer_type=str(getattr(given, "name", given)).strip().lower())
    if (found := type_of(form)).name != form.answer_type:
        raise unknown("answer type", str(given), sorted(type_names()))
    if not found.built_in:
        _try_out(found, form)
    return found


def _try_out(own: AnswerType, form: Form) -> None:
    examples = own.options(form) or own.examples
    if not own.describe(form) or isinstance(examples, str) or len(set(examples)) < 2:
        raise InputError(f"The answer type {own.name} needs a `description`, and a list of two or more `examples`.")
    answers = []
    for example in examples:
        answer = own.read_value(form, str(example))
        if not isinstance(answer, str) or own.read_value(form, answer) != answer:
            cure = "Make `parse` read it, and read what it returns."
            raise InputError(f"The answer type {own.name} cannot read its example {example!r}. {cure}")
        answers.append(answer)
    own.same(form, *answers[:2])
    own.aggregate(form, answers)


def _choice_form(choices: Choices) -> Form:
    if isinstance(choices, str | os.PathLike):
        path = Path(choices).expanduser()
        return _checked(read_choice_file(path), f"The choice file {path.name}", named=True)
    if len(choices) == 0:
        return Form()
    if isinstance(choices, Mapping):
        return _checked(choices.items(), "The list of choices", named=True)
    return _checked(((text, "") for text in choices), "The list of choices", named=len(choices) > LETTERS)


def _checked(choices: Iterable[tuple[str, str]], source: str, *, named: bool) -> Form:
    names: list[str] = []
    descriptions, seen = [], set()
    for given, description in choices:
        name = cell_text(given).strip()
        if not name:
            raise InputError(f"{source} has no name for choice {len(names) + 1}. Name it, or remove it.")
        if named:
            name = " ".join(unicodedata.normalize("NFC", name).split())
        # Members write names in any letter case, while a letter tells "Co" from "CO".
        key = name.casefold() if named else name
        if key in seen:
            raise InputError(f"{source} has {brief(name)!r} twice. Give each choice once.")
        seen.add(key)
        names.append(name)
        descriptions.append(" ".join(cell_text(description).split()))
    if len(names) < 2:
        found = f"only one choice, {brief(names[0])!r}" if names else "no choices"
        raise InputError(f"{source} has {found}. Give two or more: repeat --choice, or put one on each line of a file.")
    check_choice_count(len(names), source)
    described = tuple(descriptions) if any(descriptions) else ()
    return Form(answer_type="choice", choices=tuple(names), descriptions=described, named=named)


def _fields(specs: Fields, shared: Form, trusted: bool) -> tuple[Field, ...]:
    if isinstance(specs, Mapping):
        parts: list[tuple[str, TypeName | Field]] = list(specs.items())
    else:
        parts = [_split(spec) for spec in ([specs] if isinstance(specs, str) else specs)]
    if not parts:
        raise InputError("The answer type fields needs fields. Give --field NAME:TYPE for each.")
    fields: dict[str, Field] = {}
    for name, spec in parts:
        field = _field(name.strip(), spec, shared, trusted)
        if field.name.casefold() in fields:
            raise InputError(f"Two fields are named {field.name!r}. Give each its own name.")
        fields[field.name.casefold()] = field
    if shared.choices and not any(field.choices == shared.choices for field in fields.values()):
        raise InputError("No field takes the choices. Add --field NAME:choice, or leave them out.")
    return tuple(fields.values())


def _split(spec: str | Field) -> tuple[str, str | Field]:
    if isinstance(spec, Field):
        return spec.name, spec
    name, _, kind = spec.partition(":")
    return name, kind


def _field(name: str, spec: TypeName | Field, shared: Form, trusted: bool) -> Field:
    if not name or not name.isprintable() or ":" in name or not spec:
        raise InputError(f"The field {brief(name)!r} needs a plain name and a type. Write --field NAME:TYPE.")
    if name.casefold() in FIXED_COLUMNS:
        raise InputError(f"The output already has a column {name!r}. Give the field another name.")
    try:
        kind, own = _type_and_choices(spec)
        found = find_type(kind, trusted=trusted)
        if found.shape is dict:
            raise unknown("answer type", found.name, sorted(set(type_names()) - {found.name}))
        if own is None and found.takes_choices:
            if not shared.choices:
                raise InputError(f"It has no choices. Write --field {name}:{found.name}=a,b,c, or add --choices FILE.")
            own = _named(shared)
        form = make_form(answer_type=found.name, choices=own or ())
    except InputError as error:
        raise InputError(f"Field {name!r}: {error}") from None
    return Field(name=name, **asdict(form))


def _type_and_choices(spec: TypeName | Field) -> tuple[TypeName, Choices | None]:
    if isinstance(spec, type):
        return spec, None
    if isinstance(spec, Field):
        return spec.answer_type, _named(spec) if spec.choices else None
    kind, _, own = str(spec).partition("=")
    own = own.strip()
    if not own:
        return kind, None
    if own.startswith("@"):
        return kind, Path(own[1:])
    return kind, _named(Form(choices=tuple(own.rstrip(",").split(","))))


def _named(form: Form) -> dict[str, str]:
    descriptions = form.descriptions or ("",) * len(form.choices)
    if len(descriptions) != len(form.choices):
        raise InputError("Its choices and descriptions differ in number. Describe every choice, or none.")
    checked = _checked(zip(form.choices, descriptions, strict=True), "Its list of choices", named=True)
    return dict(zip(checked.choices, descriptions, strict=True))
