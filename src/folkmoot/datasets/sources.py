"""Where a named data set's rows come from. Each origin also reads a local folder of the same layout."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from folkmoot.core import InputError
from folkmoot.core.extras import require
from folkmoot.core.files import staged
from folkmoot.core.folders import data_folder
from folkmoot.datasets import hub
from folkmoot.datasets.files import open_text, reading
from folkmoot.datasets.tables import Row, read_table

# MALLM's, so that the first rows of a hub set are the ones that it asks.
_SHUFFLE_SEED = 42
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Split:
    """A split that the `datasets` library reads."""

    repo: str
    config: str
    split: str

    def shuffled(self, folder: Path | None, token: str | None) -> Iterator[tuple[int, Row]]:
        data = hub.open_split(str(folder or self.repo), self.config, self.split, None, token)
        order = _order(len(data))
        rows = hub.rows_of(data.select(order, keep_in_memory=True))
        return ((int(index) + 1, row) for index, row in zip(order, rows, strict=True))


@dataclass(frozen=True)
class HubFiles:
    """The data files of a repository whose loading script we do not run."""

    repo: str
    patterns: tuple[str, ...]
    read: Callable[..., Iterable[Row]]
    revision: str | None = None

    def shuffled(self, folder: Path | None, token: str | None) -> Iterator[tuple[int, Row]]:
        folder = folder or hub.fetch_files(self.repo, self.patterns, self.revision, token)
        return _shuffle(self.read(*(path for pattern in self.patterns for path in _matches(folder, pattern))))


@dataclass(frozen=True)
class WebFiles:
    """Files by their address, which are fetched once."""

    folder_name: str
    addresses: Mapping[str, str | Callable[[], str]]  # by file name
    read: Callable[..., Iterable[Row]]

    def shuffled(self, folder: Path | None, token: str | None) -> Iterator[tuple[int, Row]]:
        if folder is None:
            folder = data_folder() / "datasets" / self.folder_name
            for name, address in self.addresses.items():
                if not (folder / name).exists():
                    _download(address, folder / name)
        return _shuffle(self.read(*(folder / name for name in self.addresses)))


Origin: TypeAlias = Split | HubFiles | WebFiles
"""Its `shuffled` yields each row with its number in the source, in an order that is the same every time."""


@dataclass(frozen=True)
class Dataverse:
    """Finds the address of the Stata file that a Dataverse deposit holds."""

    doi: str
    version: str  # part of the file's name, since a deposit keeps its versions side by side
    server: str = "https://dataverse.harvard.edu"

    def __call__(self) -> str:
        with _open(f"{self.server}/api/datasets/:persistentId/versions/:latest/files?persistentId={self.doi}") as reply:
            files = [entry["dataFile"] for entry in json.load(reply)["data"]]
        for file in files:
            if self.version in file["filename"] and file["filename"].endswith((".dta", ".tab")):
                # A .tab is the server's own conversion, which loses umlauts.
                return f"{self.server}/api/access/datafile/{int(file['id'])}?format=original"
        raise ValueError(f"{self.doi} holds no {self.version} data file")


def table_rows(*paths: Path) -> Iterator[Any]:
    for path in paths:
        yield from (row for _, row in read_table(path, len, None).records)


def bigbench_examples(path: Path) -> Any:
    return _document(path)["examples"]


def json_strings(path: Path) -> Iterator[Row]:
    return map(json.loads, _document(path))


def paired_lines(documents: Path, summaries: Path) -> Iterator[Row]:
    with open_text(documents, newline="\n") as left, open_text(summaries, newline="\n") as right:
        for document, summary in zip(left, right, strict=True):
            yield {"document": document.strip().replace("NEWLINE_CHAR", "\n"), "summary": summary.strip()}


def roll_calls(behaviour: Path, votes: Path) -> Iterator[Row]:
    """Count how members of the Bundestag voted on each motion."""
    pandas = require("pandas", extra="hub", purpose="Reading a Stata file")
    with reading(behaviour):
        ballots = pandas.read_stata(behaviour, columns=["vote_id", "vote_beh"])
    with reading(votes):
        titles = pandas.read_stata(votes, columns=["vote_id", "vote_title"])
    counts = pandas.crosstab(ballots["vote_id"], ballots["vote_beh"]).to_dict("index")
    for vote_id, title in zip(titles["vote_id"], titles["vote_title"], strict=True):
        if vote_id in counts:
            yield {"vote_id": vote_id, "vote_title": title, "counts": counts[vote_id]}


def _document(path: Path) -> Any:
    with open_text(path) as file:
        return json.load(file)


def _matches(folder: Path, pattern: str) -> list[Path]:
    if paths := sorted(folder.glob(pattern)):
        return paths
    raise InputError(f"{folder} holds no {pattern}. Name a folder with the data set's own layout.")


def _order(count: int) -> Any:
    import numpy as np

    return np.random.default_rng(_SHUFFLE_SEED).permutation(count)


def _shuffle(rows: Iterable[Row]) -> Iterator[tuple[int, Row]]:
    held = list(rows)
    return ((int(index) + 1, held[index]) for index in _order(len(held)))


def _open(address: str) -> Any:
    from urllib.request import Request, urlopen

    return urlopen(Request(address, headers={"User-Agent": "folkmoot"}), timeout=_TIMEOUT_SECONDS)


def _download(address: str | Callable[[], str], target: Path) -> None:
    """The file appears only when it is whole."""
    from http.client import HTTPException

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with staged(target) as draft, _open(address if isinstance(address, str) else address()) as reply:
            shutil.copyfileobj(reply, draft.file)
            if reply.length:
                raise OSError("the connection broke off")
    except (OSError, HTTPException, ValueError, KeyError) as error:
        raise InputError(f"Cannot fetch {target.name}: {error}. Try again, or save it as {target}.") from None
