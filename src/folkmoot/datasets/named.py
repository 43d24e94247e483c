"""Finding a named data set, and turning its rows into items."""

from collections.abc import Iterator
from pathlib import Path

from folkmoot.core import InputError, Item, Question, unknown
from folkmoot.datasets.benchmarks import NAMED, Named
from folkmoot.datasets.cells import brief, cell_text, id_text, name_key
from folkmoot.datasets.gold import UNANSWERABLE, gold_item, rules_in
from folkmoot.datasets.hub import existing_folder
from folkmoot.datasets.layout import Layout
from folkmoot.datasets.tables import PlacedRow, Row, RowSource

_BY_KEY = {name_key(name): named for named in NAMED for name in (named.name, named.alias)}


def find_named(source: object) -> Named | None:
    """Return the data set that `NAME` or `NAME:FOLDER` stands for, if any."""
    if not isinstance(source, str) or not (name := source.partition(":")[0]).replace("-", "_").isidentifier():
        return None
    return _BY_KEY.get(name_key(name))


def instruction_template(name: str) -> str:
    """Return a named data set's instruction, which is what MALLM's `task_instruction_prompt_template` names."""
    if named := find_named(name):
        return named.instruction
    raise unknown("instruction template", name, (named.name for named in NAMED))


def read_named(named: Named, source: str, layout: Layout, token: str | None) -> RowSource:
    if layout.columns or layout.question or layout.choices or layout.fields or layout.answer_type:
        raise InputError(
            f"{named.name} brings its own columns and answer type. Leave out the options that set them, "
            "or read its rows as hf:REPO or from a file."
        )
    place = source.partition(":")[2]
    folder = existing_folder(place) if place else None
    return RowSource(named.name, _records(named, folder, layout.instruction or named.instruction, token))


def _records(named: Named, folder: Path | None, instruction: str, token: str | None) -> Iterator[PlacedRow]:
    place, taken = "", set[str]()
    try:
        for number, row in named.origin.shuffled(folder, token):
            place = f", row {number}"
            row_id = id_text(row[named.id_column] if named.id_column else number)
            if named.id_column:  # the user cannot mend a source that repeats an id
                row_id = f"{row_id}-row{number}" if row_id in taken else row_id
                taken.add(row_id)
            if item := _item(named, row_id, row, instruction):
                yield number, item
    except InputError as error:
        raise InputError(f"{named.name}{place}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else brief(error, 120)
        raise InputError(f"{named.name}{place}: not in the expected layout ({cause}). Check the source.") from None


def _item(named: Named, row_id: str, row: Row, instruction: str) -> Item | None:
    asked = named.ask(row)
    if asked is None or not asked.text.strip():  # the translation and news sets have a few empty rows
        return None
    question = Question(
        asked.text,
        id=row_id,
        context=asked.context,
        instruction=instruction,
        answer_type=named.answer_type,
        choices=tuple(cell_text(choice).strip() for choice in asked.choices),
    )
    return gold_item(question, asked.references, row, rules_in(row), if_none=UNANSWERABLE)
