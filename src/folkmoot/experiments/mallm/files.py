"""Writing JSON arrays so that each file is either whole or as it was, and nobody's results are lost."""

import json
import logging
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from folkmoot.core import InputError
from folkmoot.core.files import check_replaceable, storing, written_whole
from folkmoot.datasets import read_values

log = logging.getLogger("folkmoot")

OWN_FIELD = "folkmoot"  # what a record holds beyond MALLM's fields


def sibling(path: Path, ending: str) -> Path:
    return path.with_name(f"{path.stem}-{ending}.json")


def check_writable(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write in {str(path.parent)!r}: {error.strerror}. Name another output.") from None
    check_replaceable(path)


def first_value(path: Path) -> Any:
    return next(read_values(path), (0, None))[1]


def make_way(path: Path, records: Iterable[dict[str, Any]], *, finished: bool) -> bool:
    """Return whether the records may replace an output.

    If they do not hold all of its results, an unfinished run leaves it alone, and any other sets it aside.
    """
    with suppress(ValueError, LookupError, TypeError):
        if all(_survives(old, new) for (_, old), new in zip(read_values(path), records, strict=True)):
            return True
    if path.exists() and not finished:
        log.warning("%s holds other results, so this unfinished run leaves it as it was.", path)
        return False
    for old in (path, sibling(path, "eval"), sibling(path, "stats")):
        set_aside(old)
    return True


def is_unfinished(record: Any) -> bool:
    return record[OWN_FIELD]["status"] in ("failed", "over_budget")


def _survives(old: Any, new: dict[str, Any]) -> bool:
    return is_unfinished(old) or bool(old | {"clockSeconds": new["clockSeconds"]} == new)


def set_aside(path: Path) -> None:
    """The name loses its ending, or a report on the folder would take the file for another run."""
    if path.exists():
        kept = next(name for n in count(1) if not (name := path.with_name(f"{path.name}.{n}.bak")).exists())
        with storing(path):
            path.rename(kept)
        log.warning("%s was there already, and is kept as %s.", path, kept.name)


def write_array(path: Path, values: Iterable[Any]) -> None:
    """On one line, which is how MALLM writes and reads its files."""
    with written_whole(path) as file:
        file.write(b"[")
        file.writelines(((", " if place else "") + json.dumps(value)).encode() for place, value in enumerate(values))
        file.write(b"]")
