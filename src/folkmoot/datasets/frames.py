"""pandas and polars frames, in and out. Neither library is imported unless the user has done so."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from folkmoot.core.text import all_well_formed
from folkmoot.datasets.cells import cell_text, id_text
from folkmoot.datasets.files import BATCH_ROWS
from folkmoot.datasets.merging import split_names


def frame_kind(source: object) -> str | None:
    for kind in ("pandas", "polars"):
        if kind in sys.modules and isinstance(source, sys.modules[kind].DataFrame):
            return kind
    return None


def frame_rows(frame: Any) -> Iterator[Sequence[Any]]:
    """Yield each row's values, with None for every kind of missing one."""
    if frame_kind(frame) == "polars":
        yield from frame.iter_rows()
        return
    for start in range(0, len(frame), BATCH_ROWS):
        chunk = frame.iloc[start : start + BATCH_ROWS]
        yield from chunk.astype(object).where(chunk.notna(), None).itertuples(index=False, name=None)


def like(source: Any, rows: Iterable[Mapping[str, Any]]) -> Any:
    """Return rows from `output_row` as a frame of the source's kind, or None if the source is not a frame."""
    kind = frame_kind(source)
    if kind is None:
        return None
    rows = list(rows)
    if not rows:
        return source.head(0)
    names = list(dict.fromkeys(name for row in rows for name in row))
    inputs, added = split_names([str(column) for column in source.columns], names)
    renames = {old: new for old, new in zip(source.columns, inputs, strict=True) if str(old) != new}
    positions = _positions(source, inputs, rows)
    results = {name: [row.get(name) for row in rows] for name in added}
    if kind == "polars":
        series = [_polars_series(name, values) for name, values in results.items()]
        return source[positions].rename(renames).with_columns(series).select(names)
    frame = source.iloc[positions].rename(columns=renames)
    for name, values in results.items():
        frame.insert(names.index(name), name, [all_well_formed(value) for value in values])
    return frame


def _positions(source: Any, inputs: list[str], rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Find the rows in the source: by the column that gave their ids, else by their ids as row numbers."""
    if len(rows) == len(source):
        return list(range(len(rows)))
    ids = [id_text(row["id"]) for row in rows]
    for column, name in zip(source.columns, inputs, strict=True):
        if all(id_text(row[name]) == row_id for row, row_id in zip(rows, ids, strict=True)):
            # Read backwards, so that of two rows with one id, the one within a limit wins.
            places = {id_text(value): index for index, value in reversed(list(enumerate(source[column].to_list())))}
            return [places[row_id] for row_id in ids]
    return [int(row_id) - 1 for row_id in ids]


def _polars_series(name: str, values: list[Any]) -> Any:
    polars = sys.modules["polars"]
    # A struct column would keep only the keys of its first row.
    cells = [cell_text(value) if isinstance(value, dict) else all_well_formed(value) for value in values]
    return polars.Series(name, cells, strict=False)
