"""Reading past runs, and forgetting them. A damaged row is passed over with a word, and costs no other."""

import math
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

from msgspec import convert, json
from msgspec.structs import replace

from folkmoot.core import InputError, Question, StorageError, Verdict
from folkmoot.core.text import well_formed
from folkmoot.store.database import IN_MEMORY, Patience, connect, default_store, failure, log, marks, transaction
from folkmoot.store.forgetting import Forgetting, Forgotten
from folkmoot.store.questions import Unpacker
from folkmoot.store.records import FINISHED, SETTLED, Result, Run, present_state

Found = TypeVar("Found")

_PAGE = 200
# JSON is read as bytes, so that what is not UTF-8 counts as damaged.
_RUNS = "SELECT id, kind, title, CAST(setup AS BLOB), questions, started_at, version, state, process, seen_at FROM runs"
_RESULTS = """SELECT position, id, CAST(results.details AS BLOB), key, text, CAST(questions.details AS BLOB)
    FROM results LEFT JOIN questions ON key = question"""
_TABLES = "('run', 'experiment', 'fit', 'score')"  # kinds of run
_DAMAGE = ValueError, LookupError, TypeError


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


class History:
    """The runs in a store, as a context manager. It never makes a store where there is none.

    patience: the seconds for which it waits for another process's lock.
    """

    def __init__(self, path: str | Path | None = None, patience: float | None = None) -> None:
        self.path = Path(path or default_store()).expanduser()
        self._patience = Patience(self.path, patience)
        self._db = connect(self.path if self.path.exists() else Path(IN_MEMORY), self._patience)
        self._unpacker = Unpacker(self._rows)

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
        return self._run(*self._rows(f"{_RUNS} WHERE id = ?", self._whole_id(id))[0]) or _unreadable(id)

    def progress(self, run_id: str) -> Progress:
        query = f"""SELECT total({FINISHED}), total({FINISHED} AND correct IS NOT NULL),
            total({FINISHED} AND correct), count(*) - count(cost_usd), total(cost_usd) FROM results WHERE run = ?"""
        finished, scored, correct, unpriced, cost = self._rows(query, run_id)[0]
        return Progress(int(finished), int(scored), int(correct), None if unpriced else cost)

    def settled(self, run_id: str) -> int:
        """Count the questions on which starting the run again would make no call."""
        query = f"SELECT count(*) FROM results WHERE run = ? AND {SETTLED}"
        return int(self._rows(query, run_id)[0][0])

    def results(self, run_id: str) -> Iterator[Result]:
        """Yield a run's results in the order of its questions."""
        for page in self.pages(run_id):
            yield from page.values()

    def pages(self, run_id: str) -> Iterator[dict[int, Result]]:
        """Yield the same a few at a time, each by its position in the run."""
        after = -1
        # Page by page: an open cursor would keep every writer waiting.
        while page := self._rows(f"{_RESULTS} WHERE run = ? AND position > ? ORDER BY 1 LIMIT ?", run_id, after, _PAGE):
            after = page[-1][0]
            yield self._results(run_id, page)

    def result(self, id: str) -> Result:
        """Return one result, named `RUN/QUESTION`, or `RUN` for the run's first question."""
        run, position = self._find(id)
        return self._result(run, position) or _unreadable(id)

    def add_scores(self, run_id: str, scores: Mapping[int, Mapping[str, float]]) -> None:
        """Give the results at these positions more scores, by metric."""
        statement = (
            "INSERT OR REPLACE INTO scores SELECT run, position, ?, ? FROM results WHERE run = ? AND position = ?"
        )

        def write() -> None:
            with transaction(self._db, self.path):
                self._db.executemany(statement, ((*s, run_id, at) for at in scores for s in scores[at].items()))

        self._attempt(write)

    def search(self, words: str, kinds: Sequence[str]) -> Iterator[Asked]:
        """Yield, newest first, the first verdicts of runs whose question or reply has every word, in any case."""
        wanted = words.casefold().split()
        for id, started_at, text, _, choice, reply in self._firsts(kinds):
            said = f"{text}\n{choice or ''}\n{reply}".casefold()  # not in SQL, which knows letter case only in ASCII
            if all(word in said for word in wanted) and (result := self._result(id, 0)):
                yield Asked(id, started_at, text, result.verdict)

    def with_same_opening(self, run_id: str, kinds: Sequence[str]) -> Iterator[tuple[str, float, Result]]:
        """Yield the id, start and result of each question whose conversation may begin as this one's does."""
        if not (own := self._result(run_id, 0)):
            return
        opening = _opening(own.question)
        for id, started_at, text, turns, *_ in self._firsts(kinds):
            # A follow-up's first message holds the first question's text, among its context and choices.
            if (turns or opening in text or text in opening) and (result := self._result(id, 0)):
                other = _opening(result.question)
                if opening in other or other in opening:
                    yield id, started_at, result

    def forget(
        self,
        ids: str | Sequence[str] = (),
        *,
        before: date | None = None,
        threads: bool = False,
        preview: bool = False,
    ) -> Forgotten:
        """Remove runs (`RUN`), questions (`RUN/QUESTION`) or all runs before a date, so that no byte of them stays.

        A question goes from every run that has it, with its follow-ups, and with `threads` what came before it too.
        With `preview`, only say what would go.
        """

        def work() -> Forgotten:
            with transaction(self._db, self.path):
                plan = Forgetting(self._db, self._question)
                plan.choose(*self._named([ids] if isinstance(ids, str) else ids, before), threads)
                groups = plan.whole, plan.touched - plan.whole, plan.sharing()
                whole, trimmed, sharing = (self._listed(group) for group in groups)
                for run in (*whole, *trimmed):
                    if run.state == "running":
                        raise InputError(f"Run {run.id} is still running, and would write more. Stop it first.")
                forgotten = Forgotten(whole, trimmed, sharing, *plan.counts())
                if not preview:
                    self._db.execute("PRAGMA secure_delete = ON")
                    plan.delete()
                return forgotten

        forgotten = self._attempt(work)
        if not preview:
            self._scrub()
        return forgotten

    def _scrub(self) -> None:
        """Write the file anew, since rows that were once moved or replaced leave copies in its free space."""
        try:
            self._rows("VACUUM")
        except StorageError as error:
            raise StorageError(
                f"It is deleted, but traces may stay in {self.path}, which could not be rewritten "
                f"({error.__cause__ or 'it is locked'}). Put that right; the next forget removes them."
            ) from error

    def _named(self, ids: Sequence[str], before: date | None) -> tuple[set[str], set[bytes]]:
        """Return the runs and the questions that are meant."""
        runs, questions = set[str](), set[bytes]()
        for id in ids:
            prefix, slash, name = id.partition("/")
            if not prefix or (slash and not name):
                raise InputError(f"{id!r} names no run or question. Give an id that `folkmoot show` lists.")
            if name:
                rows = self._rows("SELECT question FROM results WHERE run = ? AND position = ?", *self._find(id))
                questions.add(rows[0][0] or _unreadable(id))
                continue
            runs.add(run := self._whole_id(prefix))
            # A table of one row is still a table, whose id must not reach into other runs.
            if self._rows(f"SELECT 1 FROM runs WHERE id = ? AND questions = 1 AND kind NOT IN {_TABLES}", run):
                query = "SELECT question FROM results WHERE run = ?1 UNION SELECT question FROM calls WHERE run = ?1"
                questions.update(key for (key,) in self._rows(query, run) if key)
        if before:
            moment = before if isinstance(before, datetime) else datetime.combine(before, time())
            runs.update(id for (id,) in self._rows("SELECT id FROM runs WHERE started_at < ?", moment.timestamp()))
        return runs, questions

    def _listed(self, ids: set[str]) -> list[Run]:
        """A run whose setup is damaged must be forgotten like any other."""
        rows = (row for id in ids for row in self._rows(f"{_RUNS} WHERE id = ?", id))
        runs = (self._run(*row) or self._run(*row[:3], b"{}", *row[4:]) for row in rows)
        return sorted(filter(None, runs), key=lambda run: run.started_at)

    def _whole_id(self, id: str) -> str:
        rows = self._rows("SELECT id FROM runs WHERE id BETWEEN ? AND ? LIMIT 2", id, id + chr(sys.maxunicode))
        if len(rows) != 1:
            problem = "Several runs have" if rows else "No run has"
            raise InputError(f"{problem} an id that starts with {id!r} in {self.path}. `folkmoot show` lists them.")
        return str(rows[0][0])

    def _find(self, id: str) -> tuple[str, int]:
        prefix, _, question = id.partition("/")
        run = self._whole_id(prefix)
        query = "SELECT position FROM results WHERE run = ? AND ? IN ('', id) ORDER BY position LIMIT 1"
        if rows := self._rows(query, run, question):
            return run, rows[0][0]
        raise InputError(f"There is no verdict {id!r}. `folkmoot show {run}` lists those of its run.")

    def _firsts(self, kinds: Sequence[str]) -> Iterator[Any]:
        """Yield the id and start of each run, newest first, with the gist of its first result."""
        query = f"""SELECT runs.id, started_at, text, turns, choice, reply FROM runs
            CROSS JOIN results ON run = runs.id AND position = 0 CROSS JOIN questions ON key = question
            WHERE started_at <= ? AND (started_at < ? OR runs.id < ?) AND kind IN {marks(len(kinds))}
            ORDER BY started_at DESC, runs.id DESC LIMIT {_PAGE}"""
        id, started_at = "", math.inf
        while page := self._rows(query, started_at, started_at, id, *kinds):
            id, started_at = page[-1][:2]
            yield from page

    def _result(self, run_id: str, position: int) -> Result | None:
        rows = self._rows(f"{_RESULTS} WHERE run = ? AND position = ?", run_id, position)
        return self._results(run_id, rows).get(position) if rows else None

    def _results(self, run_id: str, rows: Sequence[Any]) -> dict[int, Result]:
        scores: dict[int, dict[str, float]] = defaultdict(dict)
        query = "SELECT position, metric, value FROM scores WHERE run = ? AND position BETWEEN ? AND ? ORDER BY rowid"
        for position, metric, value in self._rows(query, run_id, rows[0][0], rows[-1][0]):
            scores[position][metric] = math.nan if value is None else value
        results = {}
        for position, id, details, *stored in rows:
            try:
                result = json.decode(details, type=Result)
                question = convert(self._unpacker.unpack(*stored) | {"id": result.question.id}, Question)
            except _DAMAGE:
                _warn_of_damage(self.path, f"{run_id}/{id}")
                continue
            verdict = replace(result.verdict, question=result.verdict.question or question.text)
            results[position] = replace(result, question=question, verdict=verdict, scores=scores[position])
        return results

    def _question(self, key: bytes) -> Question | None:
        try:
            stored = self._rows("SELECT key, text, CAST(details AS BLOB) FROM questions WHERE key = ?", key)[0]
            return convert(self._unpacker.unpack(*stored), Question)
        except _DAMAGE:
            return None

    def _run(self, id: str, kind: str, title: str, setup: bytes, *rest: Any) -> Run | None:
        questions, started_at, version, *life = rest
        try:
            settings = json.decode(setup, type=dict[str, Any])
        except _DAMAGE:
            _warn_of_damage(self.path, id)
            return None
        return Run(id, kind, title, settings, questions, started_at, present_state(*life), version)

    def _rows(self, query: str, *values: object) -> list[Any]:
        bound = [well_formed(value) if isinstance(value, str) else value for value in values]
        return self._attempt(lambda: self._db.execute(query, bound).fetchall())

    def _attempt(self, work: Callable[[], Found]) -> Found:
        try:
            return self._patience.attempt(work)
        except sqlite3.Error as error:
            raise failure(self.path, error) from error


def _opening(question: Question) -> str:
    """Return the first message of its conversation."""
    return question.turns[0].text if question.turns else question.text


@cache  # a report reads a run several times
def _warn_of_damage(path: Path, id: str) -> None:
    log.warning("%s is damaged in the store %s, and is left out.", id, path)


def _unreadable(id: str) -> NoReturn:
    raise StorageError(f"{id} cannot be read. The command that made it writes it anew.")
