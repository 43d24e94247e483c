"""From a row to the question that members see, and the reference that they do not."""

from collections.abc import Iterable, Iterator
from itertools import filterfalse
from string import ascii_uppercase
from typing import Any, TypeAlias

from msgspec.structs import asdict, replace

from folkmoot.answers import read_reference, suggest_type, type_of
from folkmoot.core import Answer, Form, Gold, InputError, Item, Question
from folkmoot.datasets import options
from folkmoot.datasets.cells import Formula, brief, cell_text, id_text, is_blank, name_key
from folkmoot.datasets.columns import Template, inner_names, question_text, with_paths
from folkmoot.datasets.forms import LETTERS, check_choices, find_type, make_form
from folkmoot.datasets.gold import listed_answers, rules_in
from folkmoot.datasets.layout import Layout
from folkmoot.datasets.references import ReferenceColumn, amounts, is_plain_number, letter_in
from folkmoot.datasets.roles import Roles
from folkmoot.datasets.tables import Row

_NO_GOLD = Gold()
# Whatever a list under one of these names holds, each is an accepted answer.
_PLURALS = ("answers", "references", "targets", "aliases")


Reading: TypeAlias = tuple[Answer | None, Gold | None, str, tuple[str, ...]]
"""A row's reference and gold; and where it has its own choices, its text and those."""


def declared_form(layout: Layout) -> Form:
    """Return the form as far as the layout says it. Choices may yet come from the rows."""
    found = find_type(layout.answer_type, trusted=True) if layout.answer_type else None
    if found and found.takes_choices and not layout.choices and not layout.fields:
        return Form(answer_type=found.name, named=found.shape is list)
    return make_form(answer_type=layout.answer_type, choices=layout.choices, fields=layout.fields, trusted=True)


def _is_written_list(cell: Any) -> bool:
    return isinstance(cell, str) and cell.startswith(('["', "['", "[]")) and cell.endswith("]")


class ItemMaker:
    """Studies all the rows once, then makes the item of each."""

    def __init__(self, layout: Layout, form: Form, roles: Roles) -> None:
        self.form = form
        self._layout, self._roles = layout, roles
        self._declared = bool(layout.answer_type or form.choices or form.fields)
        self._own_choices = not self._declared or (type_of(form).takes_choices and not form.choices)
        self._context = question_text(layout.context)
        self._answer = self._column("answer", roles.answer) if roles.answer else None
        self._fields = {name: self._column(name, column) for name, column in roles.fields.items()}
        self._plural = name_key(roles.answer).endswith(_PLURALS)
        self._writes_lists = self._plural  # whether a text such as ["a", "b"] is a list, and not an answer in itself
        self._only_single = False  # whether the column holds nothing but lists of one answer, such as [42]
        self._used = roles.used()
        self._rows_with_choices = 0
        self._unseen_choices: tuple[str, ...] = ()
        self._share()

    def _column(self, role: str, column: str) -> ReferenceColumn:
        return ReferenceColumn(column, role, named=role in self._roles.named)

    def _share(self) -> None:
        self._shared: dict[str, Any] = asdict(self.form)
        self._shared.update(instruction=cell_text(self._layout.instruction), brief=self._layout.brief)

    def study(self, rows: Iterable[Row], count: int) -> None:
        """Work out from the references and choices of `count` rows what the layout left open."""
        if self._answer and not self._plural:
            self._writes_lists = all(map(_is_written_list, self._filled(rows, self._answer.column)))
            lists = map(listed_answers, self._filled(rows, self._answer.column))
            self._only_single = all(listed is not None and len(listed) < 2 for listed in lists)
        # Only numbers, a row's own choices and choices that look like letters are read in the light of other rows.
        is_open = self.form.fields or is_plain_number(self.form) or any(len(text) == 1 for text in self.form.choices)
        if self._declared and not self._own_choices and not is_open:
            return
        references = self._plain_references(with_paths(row, self._roles.paths) for row in rows)
        suggested = "text" if self._declared else suggest_type(references)
        for _ in references:  # every row is noted, whether or not a type was needed
            pass
        if self._layout.ids_only and self._own_choices and self._answer:
            self._unseen_choices = self._answer.letters()
        if not self._declared:
            all_choices = self._unseen_choices or self._rows_with_choices == count
            self.form = Form(answer_type="choice" if all_choices else suggested)
            self._share()

    def _filled(self, rows: Iterable[Row], column: str) -> Iterator[Any]:
        return filterfalse(is_blank, (with_paths(row, self._roles.paths).get(column) for row in rows))

    def _plain_references(self, rows: Iterable[Row]) -> Iterator[Any]:
        """Take note of each row, and yield the references of those without choices."""
        for row in rows:
            try:
                cells = self._reference_cells(row)[0]
                choices = self._text_and_choices(row, cells)[1] if self._own_choices else ()
            except InputError:
                continue  # reported with its place when the row is read
            self._rows_with_choices += bool(choices)
            for field in self._fields.values():
                field.note(row.get(field.column))
            if self._answer:
                self._answer.note(reference := cells[0] if cells else None, choices or self.form.choices)
                if not choices and not self._declared:
                    yield self._answer.evidence(reference)

    def _reference_cells(self, row: Row) -> tuple[list[Any], bool]:
        """Return the row's accepted answers as they stand, and whether it lists them."""
        if not self._answer:
            return [], False
        cell = row.get(self._answer.column)
        listed = self._listed(cell)
        cells = [cell] if listed is None else listed
        if len(self._roles.choices) == 1 and (labels := options.own_labels(row.get(self._roles.choices[0]))):
            letters = {label: f"({own})" for label, own in zip(labels, ascii_uppercase, strict=False) if label != own}
            cells = [letters.get(id_text(each), each) for each in cells]
        return cells, listed is not None

    def _listed(self, cell: Any) -> list[Any] | None:
        """A list of numbers may be the answer itself, and a list of labels may all apply."""
        if type_of(self.form).shape is list or type(cell) in (int, float):
            return None
        if isinstance(cell, str):
            if not (self._writes_lists and _is_written_list(cell)):
                return None
            cell = options.parse_list(cell)
        listed = listed_answers(cell)
        if listed is None:
            return None
        listed = [each.get("text", each) if isinstance(each, dict) else each for each in listed]
        is_numeric = self._declared and type_of(self.form).numeric
        if self._plural or is_numeric or (len(listed) < 2 and self._only_single):
            return listed
        is_labels = len(listed) > 1 and name_key(self._roles.answer).startswith("label")
        return listed if not is_labels and any(isinstance(each, str) for each in listed) else None

    def _references(
        self, row: Row, cells: list[Any], listed: bool, choices: tuple[str, ...]
    ) -> tuple[Answer | None, Gold | None]:
        rules = rules_in(row)
        gold = Gold(rules=rules) if rules else None
        if not self._answer:
            return self._field_references(row), gold
        form = Form(**self._choice_form(choices)) if choices else self.form
        if not listed:
            if not type_of(form).numeric or not (numbers := amounts(cells[0])):
                return self._answer.read(form, cells[0], own_choices=bool(choices)), gold
            cells = numbers
        answers = self._answer.read_all(form, cells, own_choices=bool(choices))
        return next(iter(answers), None), Gold(references=answers, rules=rules) if listed or answers[1:] else gold

    def _text(self, row: Row) -> str:
        question = self._roles.question
        if isinstance(question, Template):
            if question.columns and all(is_blank(row.get(column)) for column in question.columns):
                return ""
            return question.fill(row)
        value = row.get(question or "")
        if type(value) is not str and isinstance(value, dict | list):
            inner = [name for name in inner_names(str(question), value) if not name[-1].isdigit()]
            cure = (
                f"Name a part, such as --column question={brief(inner[0])}." if inner else "Give each question a row."
            )
            raise InputError(f"The column {question!r} holds {brief(value)}, not a text. {cure}")
        return question_text(value)

    def _text_and_choices(self, row: Row, references: list[Any]) -> tuple[str, tuple[str, ...]]:
        text, columns = self._text(row), self._roles.choices
        if len(columns) > 1:
            return text, options.from_columns([row.get(column) for column in columns])
        if columns:
            return text, options.from_cell(row.get(columns[0]))
        if not self._own_choices or "choices" in self._roles.named:
            return text, ()
        return options.from_text(text, self._declared or any(map(letter_in, references[:1])))

    def read(self, number: int, given: Row | Item) -> tuple[str, object, Reading]:
        """Check a row. Return its id, what tells its question from the others, and what `item` needs beside the row."""
        if isinstance(given, Item):
            question = self._completed(number, given.question)
            return question.id, question, (read_reference(question, given.reference), None, "", ())
        roles = self._roles
        row = with_paths(given, roles.paths)
        for column in self._used:
            if type(row.get(column)) is Formula:
                raise row[column].refusal(f"Column {brief(column)!r}")
        row_id, context = self._id_and_context(number, row)
        if not row_id:
            raise InputError(f"The id in column {roles.id!r} is empty. Fill it in, or give --column id=none.")
        cells, listed = self._reference_cells(row)
        text, choices = self._text_and_choices(row, cells)
        if not text and not self._layout.ids_only:
            raise InputError("The question is empty. Fill it in, or remove the row.")
        choices = choices or self._unseen_choices
        if not choices and self._own_choices and type_of(self.form).takes_choices:
            raise InputError("It has no choices. Give --choice TEXT for each, --choices FILE or --column choices=NAME.")
        reference, gold = self._references(row, cells, listed, choices)
        return row_id, (row_id, text, context, choices), (reference, gold, text if choices else "", choices)

    def _id_and_context(self, number: int, row: Row) -> tuple[str, str]:
        roles = self._roles
        row_id = id_text(row.get(roles.id)) if roles.id else str(number)
        return row_id, question_text(row.get(roles.context)) if roles.context else ""

    def _field_references(self, row: Row) -> Answer | None:
        answers: dict[str, Any] = {}
        for field in self.form.fields:
            column = self._fields.get(field.name)
            answers[field.name] = column.read(field, row.get(column.column)) if column else None
        return answers if any(answer is not None for answer in answers.values()) else None

    def _choice_form(self, choices: tuple[str, ...]) -> dict[str, Any]:
        labels = type_of(self.form).shape is list
        named = labels or len(choices) > LETTERS
        return {"answer_type": "labels" if labels else "choice", "choices": choices, "named": named}

    def blank_question(self) -> Question:
        """Return what all the questions share."""
        return Question("", context=self._context, **self._shared)

    def item(self, number: int, given: Row | Item, reading: Reading) -> Item:
        reference, gold, text, choices = reading
        if isinstance(given, Item):
            return Item(self._completed(number, given.question), reference, given.row, given.gold)
        row = with_paths(given, self._roles.paths)
        row_id, context = self._id_and_context(number, row)
        shared = self._shared | self._choice_form(choices) if choices else self._shared
        question = Question(text or self._text(row), id=row_id, context=self._after_shared(context), **shared)
        return Item(question, reference, given, gold or _NO_GOLD)

    def _after_shared(self, context: str) -> str:
        return f"{self._context}\n\n{context}" if self._context and context else self._context or context

    def _completed(self, number: int, question: Question) -> Question:
        """Check a question that came ready-made, and give it what the layout says and it leaves open."""
        if not question.text.strip() and not self._layout.ids_only:
            raise InputError("The question is empty. Fill it in, or remove it.")
        if self._declared and type_of(question).free_text and not question.choices:
            question = replace(question, **asdict(self.form))
        if type_of(question).free_text and (question.choices or question.fields):
            question = replace(question, answer_type="fields" if question.fields else "choice")
        if type_of(question).takes_choices and len(question.choices) < 2:
            raise InputError(f"The answer type {question.answer_type} needs two or more choices. Add them.")
        check_choices(question)
        return replace(
            question,
            text=cell_text(question.text),
            id=id_text(question.id) or str(number),
            context=self._after_shared(cell_text(question.context)),
            instruction=question.instruction or self._shared["instruction"],
            brief=question.brief or self._layout.brief,
        )

    def swapped(self, item: Item) -> Question:
        template = self._roles.question
        if not self._roles.swap or not isinstance(template, Template):
            raise InputError("No columns were named to exchange. Give --swap A,B.")
        first, second = self._roles.swap
        row = with_paths(item.row, self._roles.paths)
        text = template.fill(row | {first: row.get(second), second: row.get(first)})
        if item.question.text != template.fill(row):  # its choices were taken from its end
            text, _ = options.from_text(text, expected=True)
        return replace(item.question, text=text)
