"""An open store, and the thread that does its reading and writing."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

from msgspec import json

from folkmoot.core import FolkmootError
from folkmoot.store.database import LockedError, Patience, connect, failure, log, marks, transaction
from folkmoot.store.ledger import Entry, post
from folkmoot.store.questions import QuestionRows, add_blobs

Row = Sequence[object]

_MOST_VALUES = 999  # in one statement of an old SQLite
_MOMENT_SECONDS = 0.005
_LAST_CHANCE_SECONDS = 2.0  # for a lock to go, once we are told to stop


@dataclass
class Batch:
    """All that was asked of the disk while it was busy with the batch before."""

    # Each call and result brings its question, which another process may have forgotten since the last batch.
    questions: dict[bytes, QuestionRows] = field(default_factory=dict)
    inserts: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))  # by statement
    updates: list[tuple[str, Row]] = field(default_factory=list)  # run in order, after the inserts
    ledger: dict[str, Entry] = field(default_factory=dict)  # by holder
    wanted: list[bytes] = field(default_factory=list)  # keys of calls
    found: dict[bytes, tuple[str, bytes]] = field(default_factory=dict)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    is_written: bool = False
    error: FolkmootError | None = None

    @property
    def writes(self) -> bool:
        return not self.is_written and bool(self.inserts or self.updates or self.ledger)

    def take_over(self, earlier: "Batch") -> None:
        """Write first what an earlier batch could not."""
        for statement, rows in earlier.inserts.items():
            self.inserts[statement][:0] = rows
        self.updates[:0] = earlier.updates
        self.questions |= earlier.questions
        self.ledger = earlier.ledger | self.ledger


class Disk:
    """An async context manager that any number of runs may share.

    A thread does the disk's work, so a slow disk or another process's lock never stalls calls in flight.
    Calls that return together share one commit, which is what makes a durable write for each of them cheap.
    On a full disk, or after `patience` seconds of a lock, those who wait get an error. Their rows are not dropped,
    but go with the next commit.
    """

    def __init__(self, path: Path, patience: float | None = None) -> None:
        self.path = path
        self.batch = Batch()
        self.broken: FolkmootError | None = None  # while it is set, nothing new should be paid for
        self._thread = ThreadPoolExecutor(1, "folkmoot-store")
        self._patience = Patience(path, patience)
        self._opened = ExitStack()
        self._due = self._is_closed = self._is_flushing = False
        self._timer: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> Self:
        try:
            await asyncio.wrap_future(self._thread.submit(self._open))
        except BaseException:
            self._close()
            raise
        return self

    async def __aexit__(self, kind: type[BaseException] | None = None, *_: object) -> None:
        is_interrupted = kind is not None and not issubclass(kind, Exception)
        if is_interrupted:
            self._patience.seconds = min(self._patience.seconds, _LAST_CHANCE_SECONDS)
        try:
            await self.commit()
        except LockedError:
            if not is_interrupted:
                raise
            log.warning("The store is still locked, so the newest replies were not kept.")
        finally:
            self._close()

    async def read(self, query: str, *values: object) -> list[Any]:
        """Return rows that are committed."""
        rows = self._thread.submit(self._patience.attempt, lambda: self._db.execute(query, values).fetchall())
        try:
            return await asyncio.wrap_future(rows)
        except sqlite3.Error as error:
            raise failure(self.path, error) from error

    def commit_soon(self) -> None:
        """Have the present batch written in a moment, once whatever is being sent has gone out."""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_MOMENT_SECONDS, self._start_commit)

    async def commit(self) -> Batch:
        batch = self.batch
        self._start_commit()
        await batch.done.wait()
        if batch.error:
            raise batch.error
        return batch

    def _start_commit(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._due = None, True
        if not self._is_flushing:
            self._flush()

    def _flush(self) -> None:
        # Callbacks and not a task, which a loop that is shutting down would cancel under those who wait for it.
        self._is_flushing = True
        asyncio.get_running_loop().call_soon(self._submit)

    def _submit(self) -> None:
        batch, self.batch, self._due = self.batch, Batch(), False
        if self._is_closed:
            self._finish(batch, RuntimeError("it is closed"))
            return
        applied = asyncio.wrap_future(self._thread.submit(self._apply, batch))
        applied.add_done_callback(lambda _: self._finish(batch, applied.exception()))

    def _finish(self, batch: Batch, error: BaseException | None) -> None:
        if error:
            batch.error = error if isinstance(error, FolkmootError) else failure(self.path, error)
        if batch.writes:
            self.batch.take_over(batch)
        if isinstance(error, LockedError):
            self._due |= batch.writes
        elif error or batch.is_written:
            self.broken = batch.error
        batch.done.set()
        self._is_flushing = False
        if self._due:
            self._flush()

    def _close(self) -> None:
        self._is_closed, self._patience.seconds = True, 0  # or the thread would keep the process from ending
        if self.batch.writes:  # the last commit was interrupted
            (last := Batch()).take_over(self.batch)
            self._thread.submit(self._apply, last)
        self._thread.submit(self._opened.close)
        self._thread.shutdown(wait=False)

    # The rest runs on the thread.

    def _open(self) -> None:
        self._db = self._opened.enter_context(closing(connect(self.path, self._patience)))
        self._db.create_function("is_json", 1, _is_json)
        try:
            self._patience.attempt(self._try_writing)
        except sqlite3.Error as error:
            raise failure(self.path, error) from error

    def _try_writing(self) -> None:
        """Make sure of it before anything is paid for, which is quicker than a commit."""
        with transaction(self._db, self.path):
            self._db.execute("INSERT OR IGNORE INTO ledger VALUES ('', '', 0, 0, 0)")
            self._db.rollback()

    def _apply(self, batch: Batch) -> None:
        if batch.writes:
            self._patience.attempt(partial(self._write, batch))
            batch.is_written = True
        if batch.wanted:
            self._patience.attempt(partial(self._read, batch))

    def _read(self, batch: Batch) -> None:
        for start in range(0, len(batch.wanted), _MOST_VALUES):
            keys = batch.wanted[start : start + _MOST_VALUES]
            query = f"SELECT key, run, CAST(completion AS BLOB) FROM calls WHERE key IN {marks(len(keys))}"
            batch.found.update((key, (run, completion)) for key, run, completion in self._db.execute(query, keys))

    def _write(self, batch: Batch) -> None:
        questions = batch.questions.values()
        with transaction(self._db, self.path):
            self._insert("INSERT OR REPLACE INTO questions", [rows[:4] for rows in questions])
            self._insert("INSERT OR IGNORE INTO attachments", [row for rows in questions for row in rows.attachments])
            add_blobs(self._db, {hash: content for rows in questions for hash, content in rows.blobs.items()})
            for statement, rows in batch.inserts.items():
                self._insert(statement, rows)
            for statement, values in batch.updates:
                self._db.execute(statement, values)
            post(self._db, batch.ledger.values())

    def _insert(self, statement: str, rows: Sequence[Row]) -> None:
        # Many rows to a statement, because each statement must win the interpreter's lock back from the loop.
        width = len(rows[0]) if rows else 1
        for start in range(0, len(rows), _MOST_VALUES // width):
            some = rows[start : start + _MOST_VALUES // width]
            self._db.execute(f"{statement} VALUES {','.join([marks(width)] * len(some))}", list(chain(*some)))


def _is_json(data: bytes | None) -> bool:
    try:
        json.decode(data or b"", type=dict[str, object])
    except ValueError:
        return False
    return True
