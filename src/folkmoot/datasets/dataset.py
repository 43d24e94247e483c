"""A checked set of questions, which can be read any number of times."""

import hashlib
import heapq
import logging
import os
import sys
from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from folkmoot.answers import type_of
from folkmoot.core import Form, InputError, Item, Question, fingerprint
from folkmoot.datasets import hub
from folkmoot.datasets.cells import brief, id_text, is_blank, to_json
from folkmoot.datasets.columns import Template, find_paths
from folkmoot.datasets.files import MAX_COLUMNS, extension
from folkmoot.datasets.items import ItemMaker, Reading, declared_form
from folkmoot.datasets.layout import Layout, with_python_names
from folkmoot.datasets.mallm import with_mallm_rows
from folkmoot.datasets.named import find_named, read_named
from folkmoot.datasets.roles import assign_roles, header_recogniser, typed_names
from folkmoot.datasets.spool import Spool
from folkmoot.datasets.tables import PlacedRow, Row, RowSource, read_table

log = logging.getLogger("folkmoot")

# A trial on a file's first rows reads this far, so that it asks just as the full run will and its calls are reused.
_STUDIED_ROWS = 10_000
_PLAIN = Layout()


class Dataset:
    """The items of a source as they were when loaded, whatever becomes of the source."""

    def __init__(self, table: RowSource, layout: Layout, form: Form) -> None:
        self.name = table.name
        self.path = table.path
        self.layout = layout
        self.usual_metrics: tuple[str, ...] = ()
        self._records, self.columns, count, has_rows = _gather(table, layout)
        rows = _Rows(self._records)
        paths = find_paths(typed_names(layout), self.columns, rows)
        roles = assign_roles(table.name, self.columns, paths, layout, form, needs_question=has_rows)
        self.id_column = roles.id
        self._unit = table.unit
        self._maker = ItemMaker(layout, form, roles)
        self._maker.study(rows, count)
        self.form = self._maker.form
        self.scored = False
        self._readings: Spool[Reading] = Spool()  # what it takes time to work out of each chosen row
        self._chosen = _chosen(count, layout)
        self.digest = self._check_rows()
        if not has_rows:
            self._adopt_own_form()
        elif isinstance(roles.question, Template):
            for column in roles.question.columns:
                if column not in paths and all(is_blank(row.get(column)) for row in rows):
                    log.warning("Column %r is empty in every row, so members see nothing of it.", brief(column))
        # A user's answer type decides verdicts, so once it is edited they are worked out again.
        if own := [kind for kind in map(type_of, self.form.fields or [self.form]) if not kind.built_in]:
            code = [(kind.description, *map(fingerprint, (kind.parse, kind.same, kind.aggregate))) for kind in own]
            self.digest = hashlib.sha256(repr((self.digest, code)).encode()).hexdigest()

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Iterator[Item]:
        for reading, (number, _, row) in zip(self._readings, self._chosen_rows(), strict=False):
            yield self._maker.item(number, row, reading)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self):,} questions, {self.form.answer_type})"

    def swapped(self, item: Item) -> Question:
        """Return the item's question with the layout's two `swap` columns exchanged."""
        return self._maker.swapped(item)

    def _chosen_rows(self) -> Iterator[tuple[int, int, Row | Item]]:
        return ((number, place, row) for number, (place, row) in enumerate(self._records, 1) if number in self._chosen)

    def _check_rows(self) -> str:
        """Read the chosen rows, and return the digest of their questions. What they share enters it once."""
        digest = hashlib.sha256(to_json(self._maker.blank_question()))
        id_hashes = [array("q") for _ in range(64)]  # eight bytes a row, where a set of the ids takes over a hundred
        for number, place, row in self._chosen_rows():
            try:
                row_id, asked, reading = self._maker.read(number, row)
            except InputError as error:
                raise InputError(f"{self.name}, {self._unit} {place}: {error}") from None
            self.scored |= reading[0] is not None
            self._readings.append(reading)
            id_hashes[hash(row_id) % 64].append(hash(row_id))
            digest.update(to_json(asked))
        if repeated := {value for part in id_hashes for value, times in Counter(part).items() if times > 1}:
            self._refuse_duplicate(repeated)
        return digest.hexdigest()

    def _refuse_duplicate(self, hashes: set[int]) -> None:
        places: dict[str, int] = {}
        for (_, place, _), item in zip(self._chosen_rows(), self, strict=True):
            item_id = item.question.id
            if item_id in places:
                raise InputError(
                    f"{self.name}, {self._unit} {place}: the id {brief(item_id)!r} is also on {self._unit} "
                    f"{places[item_id]}. Make the ids distinct, or number the rows with --column id=none."
                )
            if hash(item_id) in hashes:
                places[item_id] = place

    def _adopt_own_form(self) -> None:
        """Ready-made questions bring their forms, and their own ids."""
        forms = {Form(**{name: getattr(item.question, name) for name in Form.__struct_fields__}) for item in self}
        kinds = {form.answer_type for form in forms}
        if len(forms) == 1:
            self.form = forms.pop()
        elif len(kinds) == 1:
            self.form = Form(answer_type=kinds.pop())
        if self.id_column and any(id_text(item.row.get(self.id_column)) != item.question.id for item in self):
            self.id_column = None


@with_python_names()
def load(source: Any, layout: Layout = _PLAIN, *, token: str | None = None) -> Dataset:
    """Read and check questions.

    The source is a file, `hf:REPO[:CONFIG[:SPLIT]]`, a named data set, a pandas or polars frame, or any iterable of
    texts, dicts, questions or items. `token` is for the Hugging Face hub, in place of HF_TOKEN.
    """
    form = declared_form(layout)
    if layout.sheet is not None and not (isinstance(source, str | os.PathLike) and extension(Path(source)) == ".xlsx"):
        raise InputError("Only an XLSX file has sheets. Leave out --sheet.")
    if named := find_named(source):
        dataset = Dataset(read_named(named, source, layout, token), layout, form)
        dataset.usual_metrics = named.metrics
        return dataset
    if isinstance(source, str) and source.startswith(hub.PREFIX):
        table = hub.read_hub(source, token)
    else:
        table = read_table(source, header_recogniser(layout), layout.sheet)
    return Dataset(with_mallm_rows(table, layout, form), layout, form)


def _gather(table: RowSource, layout: Layout) -> tuple[Spool[PlacedRow], tuple[str, ...], int, bool]:
    """Read the source once. Return its records, its columns, their number, and whether any is a plain row."""
    stop = max(layout.limit, _STUDIED_ROWS) if layout.limit and (table.path or table.studied) else layout.limit
    records: Spool[PlacedRow] = Spool()
    seen: dict[str, None] = {}
    count, has_rows = 0, False
    for record in islice(table.records, stop and min(stop, sys.maxsize)):
        row = record[1]
        if isinstance(row, Item):
            row = row.row
        else:
            has_rows = True
        if not row.keys() <= seen.keys():
            seen.update(dict.fromkeys(row))
            if len(seen) > MAX_COLUMNS:
                raise InputError(
                    f"{table.name} is over the limit of {MAX_COLUMNS:,} columns. Give each question a row."
                )
        records.append(record)
        count += 1
    if not count:
        below = f" below its header ({brief(', '.join(table.header))})" if table.header else ""
        raise InputError(f"{table.name} has no rows{below}. Add a row for each question.")
    columns = [name for name in table.header if name in seen] if table.header else seen
    return records, tuple(columns), count, has_rows


def _chosen(count: int, layout: Layout) -> Collection[int]:
    """Return the numbers of the rows to ask. Each row draws its own lot, so a larger sample contains a smaller."""
    numbers = range(1, min(count, layout.limit or count) + 1)
    if layout.sample is None or layout.sample >= len(numbers):
        return numbers

    def lot(number: int) -> bytes:
        return hashlib.blake2b(f"{layout.seed}:{number}".encode(), digest_size=8).digest()

    return set(heapq.nsmallest(layout.sample, numbers, key=lot))


class _Rows:
    """The plain rows among the records, to be read any number of times."""

    def __init__(self, records: Spool[PlacedRow]) -> None:
        self._records = records

    def __iter__(self) -> Iterator[Row]:
        return (value for _, value in self._records if isinstance(value, dict))
