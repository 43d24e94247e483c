"""The answer type `fields`: several named answers, each of its own type, from one reply."""

import re
from functools import lru_cache
from typing import Any

from folkmoot.answers.answer_type import AnswerType, cell_text, quoted, type_of
from folkmoot.answers.markers import MARKER, TEXT_MARKERS, json_key, json_value, statements
from folkmoot.answers.phrases import pattern
from folkmoot.answers.quotes import labelled_last_line, own_words, set_off
from folkmoot.core import Answer, Form

_VALUE = pattern(r"[ \t]*(?:[^\s][^\n]*|(?:\s{1,9}[-*•] [^\n]*)+)")


class Fields(AnswerType):
    description = "a value for each field"
    shape = dict

    def example(self, form: Form, number: int) -> Answer:
        return _answer({field.name: type_of(field).example(field, number) for field in form.fields}) or {}

    def instruction(self, form: Form) -> str:
        return (
            "each field's name, an equals sign and its value, with semicolons between the fields."
            f" The fields are: {', '.join(field.name for field in form.fields)}."
        )

    def grammar(self, form: Form) -> str:
        return ' "; " '.join(f"{quoted(field.name + ' = ')} {type_of(field).grammar(field)}" for field in form.fields)

    def read(self, form: Form, reply: str) -> Answer | None:
        texts = _field_texts(form, reply, labelled_last_line(reply, f"{MARKER}: ") or "")
        return _answer({f.name: type_of(f).read_value(f, texts.get(f.name, "")) for f in form.fields})

    def read_reference(self, form: Form, cell: object) -> Answer | None:
        if not (text := cell_text(cell)):
            return None
        cells = cell if isinstance(cell, dict) else _field_texts(form, text)
        if not any(field.name in cells for field in form.fields):
            raise self._misfit(form, text)
        return _answer({f.name: type_of(f).read_reference(f, cells.get(f.name)) for f in form.fields})


def _answer(values: dict[str, Any]) -> Answer | None:
    return values if any(value is not None for value in values.values()) else None


def _field_texts(form: Form, reply: str, last_line: str = "") -> dict[str, str]:
    """Return the value given for each name after the last marker, as `name = value`, `name: value` or JSON."""
    names = tuple(field.name for field in form.fields)
    texts = {name: value for name, _, value in (part.partition(" = ") for part in last_line.split("; "))}
    if texts.keys() == set(names):
        return texts
    own = own_words(reply)
    start = max((statement.end for statement in statements(reply, own, TEXT_MARKERS)), default=0)
    text, own, texts = reply[start:], own[start:], {}
    if not _label(names).search(own):
        text = own = set_off(reply) or ""
    labels = [] if text.lstrip().startswith("{") else list(_label(names).finditer(own))
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(text)], strict=False):
        name, value = names[(label.lastindex or 1) - 1], _VALUE.match(text, label.end(), end)
        if value and not (start and name in texts):  # below the marked line, a name only explains
            texts[name] = value[0].strip().rstrip(";,|").strip()
    in_json = {name: json_value(reply[start:], json_key(_spellings(name))) for name in names if name not in texts}
    return texts | {name: value.after for name, value in in_json.items() if value}


def _spellings(name: str) -> str:
    return "[ _-]".join(map(re.escape, re.split("[ _-]", name)))


@lru_cache(maxsize=64)
def _label(names: tuple[str, ...]) -> re.Pattern[str]:
    either = "|".join(f"({_spellings(name)})" for name in names)
    return re.compile(
        rf"(?:^|(?<=[;,|.]))[-*#•` \t]{{0,8}}(?:\d\. \*{{0,2}})?(?:{either})[*` ]{{0,4}}[:=|](?:\*\*(?= ))?",
        re.IGNORECASE | re.MULTILINE,
    )
