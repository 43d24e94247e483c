"""Reading past runs. A damaged row is passed over with a word, and costs no other."""

import logging
import math
import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

from msgspec import Struct, json

from folkmoot.core import InputError, Message, StorageError, Verdict
from folkmoot.core.messages import Turns
from folkmoot.core.text import well_formed
from folkmoot.store.database import IN_MEMORY, connect, default_store, failure, marks, transaction
from folkmoot.store.locks import Patience
from folkmoot.store.records import Result, Run

Shape = TypeVar("Shape")

_PAGE = 200
# As bytes, so that one that is not UTF-8 counts as damaged.
_RESULT = "CAST(result AS BLOB)"
_RUNS = "SELECT id, kind, title, CAST(setup AS BLOB), questions, started_at FROM runs"
_FINISHED = "status NOT IN ('failed', 'over_budget')"


class Progress(NamedTuple):
    finished: int  # questions that neither failed nor ran out of budget
    scored: int  # of those
    correct: int
    cost_usd: float | None


class Asked(NamedTuple):
    """A question that was asked by itself, and its verdict."""

    id: str
    started_at: float
    text: str
    verdict: Verdict


class _QuestionGist(Struct):
    text: str
    turns: Turns = ()

    @property
    def opening(self) -> str:
        """The first message of its conversation, without any images."""
        return Message.of(self.turns[0]).text if self.turns else self.text


class _VerdictGist(Struct):
    choice: str | None = None
    reply: str = ""
    failures: dict[str, str] = {}


class _Gist(Struct):
    """The part of a result that results are picked by, which is far quicker to decode than the whole."""

    question: _QuestionGist
    verdict: _VerdictGist


class History:
    """The runs in a store, as a context manager. It never makes a store where there is none.

    patience: the seconds for which it waits for another process's lock.
    """

    def __init__(self, path: str | Path | None = None, patience: float | None = None) -> None:
        self.path = Path(path or default_store()).expanduser()
        self._patience = Patience(self.path, patience)
        self._db = connect(self.path if self.path.exists() else Path(IN_MEMORY), self._patience)
        self._db.text_factory = lambda text: text.decode(errors="replace")  # or one damaged title would hide every run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def runs(self, limit: int = 20, kind: str | None = None) -> list[Run]:
        """Return the newest runs first."""
        query = f"{_RUNS} WHERE kind = coalesce(?, kind) ORDER BY started_at DESC LIMIT ?"
        return [run for row in self._rows(query, kind, limit) if (run := self._run(*row))]

    def run(self, id: str) -> Run:
        """Return the run whose id starts with `id`."""
        rows = self._rows(f"{_RUNS} WHERE id BETWEEN ? AND ? LIMIT 2", id, id + chr(sys.maxunicode))
        if len(rows) != 1:
            problem = "Several runs have" if rows else "No run has"
            raise InputError(f"{problem} an id that starts with {id!r} in {self.path}. `folkmoot show` lists them.")
        return self._run(*rows[0]) or _unreadable(id)

    def progress(self, run_id: str) -> Progress:
        query = f"""SELECT total({_FINISHED}), total({_FINISHED} AND correct IS NOT NULL),
            total({_FINISHED} AND correct), count(*) - count(cost_usd), total(cost_usd) FROM results WHERE run = ?"""
        finished, scored, correct, unpriced, cost = self._rows(query, run_id)[0]
        return Progress(int(finished), int(scored), int(correct), None if unpriced else cost)

    def settled(self, run_id: str) -> int:
        """Count the questions on which starting the run again would make no call."""
        pages = self._pages(run_id, _Gist, _FINISHED)
        return sum(not gist.verdict.failures for page in pages for gist in page.values())

    def results(self, run_id: str) -> Iterator[Result]:
        """Yield a run's results in the order of its questions."""
        for page in self.pages(run_id):
            yield from page.values()

    def pages(self, run_id: str) -> Iterator[dict[int, Result]]:
        """Yield the same a few at a time, each by its position in the run."""
        return self._pages(run_id, Result)

    def amend(self, run_id: str, results: Mapping[int, Result]) -> None:
        """Put results with new scores in the place of those at their positions."""
        rows = [(json.encode(result).decode(), run_id, position) for position, result in results.items()]

        def write() -> None:
            with transaction(self._db):
                self._db.executemany("UPDATE results SET result = ? WHERE run = ? AND position = ?", rows)

        try:
            self._patience.attempt(write)
        except sqlite3.Error as error:
            raise failure(self.path, error) from error

    def search(self, words: str, kinds: Sequence[str]) -> Iterator[Asked]:
        """Yield, newest first, the first verdicts of runs whose question or reply has every word, in any case."""
        wanted = words.casefold().split()
        for id, started_at, gist, data in self._firsts(kinds):
            # Not in SQL, which knows letter case only in ASCII.
            said = f"{gist.question.text}\n{gist.verdict.choice or ''}\n{gist.verdict.reply}".casefold()
            if all(word in said for word in wanted) and (result := self._decode(data, Result, id)):
                yield Asked(id, started_at, result.question.text, result.verdict)

    def with_same_opening(self, run_id: str, kinds: Sequence[str]) -> Iterator[tuple[str, float, Result]]:
        """Yield the id, start and result of each question whose conversation may begin as this one's does."""
        if not (own := next(self._pages(run_id, _Gist, "position = 0"), None)):
            return
        opening = own[0].question.opening
        for id, started_at, gist, data in self._firsts(kinds):
            # A follow-up's first message holds the first question's text, among its context and choices.
            other = gist.question.opening
            if (opening in other or other in opening) and (result := self._decode(data, Result, id)):
                yield id, started_at, result

    def result(self, id: str) -> Result:
        """Return one result, named `RUN/QUESTION`, or `RUN` for the run's first question."""
        prefix, _, question = id.partition("/")
        run = self.run(prefix)
        query = f"SELECT {_RESULT} FROM results WHERE run = ? AND ? IN ('', question_id) ORDER BY position LIMIT 1"
        if rows := self._rows(query, run.id, question):
            return self._decode(rows[0][0], Result, id) or _unreadable(id)
        raise InputError(f"There is no verdict {id!r}. `folkmoot show {run.id}` lists those of its run.")

    def _pages(self, run_id: str, shape: type[Shape], condition: str = "1") -> Iterator[dict[int, Shape]]:
        # Page by page: an open cursor would keep every writer waiting.
        query = f"""SELECT position, question_id, {_RESULT} FROM results
            WHERE run = ? AND position > ? AND {condition} ORDER BY position LIMIT ?"""
        position = -1
        while page := self._rows(query, run_id, position, _PAGE):
            position = page[-1][0]
            yield {at: found for at, id, data in page if (found := self._decode(data, shape, f"{run_id}/{id}"))}

    def _firsts(self, kinds: Sequence[str]) -> Iterator[tuple[str, float, _Gist, bytes]]:
        """Yield the id, start and first result of each run, newest first."""
        for starts in self._newest(kinds):
            query = f"SELECT run, {_RESULT} FROM results WHERE position = 0 AND run IN {marks(len(starts))}"
            found = dict(self._rows(query, *(id for id, _ in starts)))
            for id, started_at in starts:
                if id in found and (gist := self._decode(found[id], _Gist, id)):
                    yield id, started_at, gist, found[id]

    def _newest(self, kinds: Sequence[str]) -> Iterator[list[tuple[str, float]]]:
        """Yield pages of run ids, newest first. The first is often enough, so it does not wait for the rest."""
        query = f"""SELECT id, started_at FROM runs WHERE (started_at < ? OR (started_at = ? AND id < ?))
            AND kind IN {marks(len(kinds))} ORDER BY started_at DESC, id DESC LIMIT ?"""
        if first := self._rows(query, math.inf, math.inf, "", *kinds, _PAGE):
            yield first
            id, started_at = first[-1]
            rest = self._rows(query, started_at, started_at, id, *kinds, -1)
            yield from (rest[start : start + _PAGE] for start in range(0, len(rest), _PAGE))

    def _rows(self, query: str, *values: object) -> list[Any]:
        bound = [well_formed(value) if isinstance(value, str) else value for value in values]
        try:
            return self._patience.attempt(lambda: self._db.execute(query, bound).fetchall())
        except sqlite3.Error as error:
            raise failure(self.path, error) from error

    def _run(self, id: str, kind: str, title: str, setup: bytes, questions: int, started_at: float) -> Run | None:
        settings = self._decode(setup, dict[str, Any], id)
        return None if settings is None else Run(id, kind, title, settings, questions, started_at)

    def _decode(self, data: bytes, shape: type[Shape], id: str) -> Shape | None:
        try:
            return json.decode(data, type=shape)
        except ValueError:
            _warn_of_damage(self.path, id)
            return None


@cache  # a report reads a run several times
def _warn_of_damage(path: Path, id: str) -> None:
    logging.getLogger("folkmoot").warning("%s is damaged in the store %s, and is left out.", id, path)


def _unreadable(id: str) -> NoReturn:
    raise StorageError(f"{id} cannot be read. The command that made it writes it anew.")
