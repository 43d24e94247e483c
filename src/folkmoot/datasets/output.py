"""An output file that is either whole or not there."""

import gzip
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from folkmoot.core import InputError, Item
from folkmoot.core.extras import require
from folkmoot.core.files import check_replaceable, staged, storing, write_failure
from folkmoot.datasets.cells import with_values
from folkmoot.datasets.dataset import Dataset
from folkmoot.datasets.files import extension, is_gzipped
from folkmoot.datasets.layout import with_python_names
from folkmoot.datasets.merging import input_names, merge
from folkmoot.datasets.writers import Delimited, JsonArray, JsonLines, OutputSpec, Writer, print_row
from folkmoot.datasets.writers_binary import SHEET_ROWS, Parquet, Xlsx

_WRITERS: dict[str, type[Writer]] = {
    ".jsonl": JsonLines,
    ".json": JsonArray,
    ".csv": Delimited,
    ".tsv": Delimited,
    ".parquet": Parquet,
    ".xlsx": Xlsx,
}


class Output:
    """Takes one result for each item, in the order in which they are to stand."""

    def __init__(self, spec: OutputSpec, put: Callable[[dict[str, Any]], None], *, for_people: bool = False) -> None:
        self._spec, self._put = spec, put
        self._by_value = not for_people and extension(spec.source) == ".xlsx"
        self.answers = 0  # rows on which the panel came to an answer, or chose to give none
        self.finished = True  # whether no question failed or ran out of budget

    def write(self, item: Item, result: Mapping[str, Any]) -> None:
        status = result.get("status", "answered")
        self.answers += status in ("answered", "abstained")
        self.finished &= status not in ("failed", "over_budget")
        results = {name: result.get(name) for name in self._spec.results}
        try:
            self._put(merge(with_values(item.row) if self._by_value else item.row, self._spec.inputs, results))
        except BrokenPipeError:
            raise
        except OSError as error:
            raise write_failure(self._spec.path, error) from None


@contextmanager
def open_output(
    path: str | os.PathLike[str] | None, dataset: Dataset, result_columns: Mapping[str, type]
) -> Iterator[Output]:
    """Check that the rows can be written, then stream them. The file appears only if the block ends without error."""
    names = input_names(dataset.columns, result_columns, own_id=dataset.id_column == "id")
    columns = list(merge(dict.fromkeys(dataset.columns), names, result_columns))
    target = None if path is None or str(path) == "-" else Path(path).expanduser()
    spec = OutputSpec(target, columns, result_columns, names, dataset.path)
    if target is None:
        yield Output(spec, print_row)
        return
    check_output(target, dataset)
    with staged(target) as draft:
        with storing(target):
            file: Any = gzip.GzipFile("", "wb", 6, draft.file, mtime=0) if is_gzipped(target) else draft.file
            writer = _WRITERS[extension(target)](spec, file, draft.scratch)
        try:
            yield (output := Output(spec, writer.write, for_people=writer.for_people))
            with storing(target):
                writer.finish()
                if file is not draft.file:
                    file.close()
        except BaseException:
            if file is not draft.file:
                with suppress(OSError):
                    file.close()
            raise
        draft.answers, draft.finished = output.answers, output.finished


@with_python_names()
def check_output(path: Path, dataset: Dataset) -> None:
    kind = extension(path)
    if kind not in _WRITERS or (is_gzipped(path) and kind in (".parquet", ".xlsx")):
        raise InputError(f"Cannot tell what to write to {path.name!r}. End --out with one of {', '.join(_WRITERS)}.")
    if kind == ".parquet":
        require("pyarrow", extra="parquet", purpose="Writing Parquet")
    if kind == ".xlsx" and len(dataset) >= SHEET_ROWS:
        raise InputError(f"A sheet holds {SHEET_ROWS - 1:,} rows, not {len(dataset):,}. Give --out a .csv or .parquet.")
    try:
        if not path.resolve().parent.is_dir():
            raise InputError(f"There is no folder {str(path.parent)!r}. Make it, or give --out another place.")
        if not path.exists():
            return
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot write {str(path)!r}: {error}. Give --out another name.") from None
    check_replaceable(path)
