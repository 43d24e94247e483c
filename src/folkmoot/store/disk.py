"""An open store, and the thread that does its reading and writing."""

import asyncio
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from folkmoot.core import StorageError
from folkmoot.store.database import IN_MEMORY, connect, failure, marks, transaction
from folkmoot.store.ledger import Entry, post
from folkmoot.store.locks import LockedError, Patience

Found = TypeVar("Found")

_SPARE_BYTES = 4 << 20
_ROWS_PER_STATEMENT = 128
_MOMENT_SECONDS = 0.005
_LAST_CHANCE_SECONDS = 2.0  # for a lock to go, once we are told to stop


@dataclass
class Batch:
    """All that was asked of the disk while it was busy with the batch before."""

    wanted: list[bytes] = field(default_factory=list)
    inserts: dict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))  # by statement
    unrecorded: dict[str, float] = field(default_factory=dict)  # by run
    ledger: dict[str, Entry] = field(default_factory=dict)  # by holder
    found: dict[bytes, tuple[str, bytes]] = field(default_factory=dict)
    done: asyncio.Event = field(default_factory=asyncio.Event)
    error: StorageError | None = None

    @property
    def writes(self) -> bool:
        return bool(self.inserts or self.unrecorded or self.ledger)

    def take_over(self, earlier: "Batch") -> None:
        """Write first what an earlier batch could not."""
        for statement, rows in earlier.inserts.items():
            self.inserts[statement][:0] = rows
        self.unrecorded = earlier.unrecorded | self.unrecorded
        self.ledger = earlier.ledger | self.ledger


class Disk:
    """An async context manager that any number of runs may share.

    A thread does the disk's work, so a slow disk or another process's lock never stalls calls in flight.
    Calls that return together share one commit, which is what makes a durable write for each of them cheap.
    After `patience` seconds of a lock, those who wait get a LockedError, and their rows are written once it goes.
    """

    def __init__(self, path: Path, patience: float | None = None) -> None:
        self.path = path
        self.batch = Batch()
        self.broken: StorageError | None = None  # once set, nothing new should be paid for
        self._spare = path.with_name(f"{path.name}-spare")
        self._thread = ThreadPoolExecutor(1, "folkmoot-store")
        self._patience = Patience(path, patience)
        self._opened = ExitStack()
        self._due = self._is_closed = False
        self._timer: asyncio.TimerHandle | None = None
        self._is_flushing = False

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
            if self.batch.writes:
                logging.getLogger("folkmoot").warning("The store is still locked, so the newest replies were not kept.")
        finally:
            self._close()

    async def use(self, work: Callable[[sqlite3.Connection], Found]) -> Found:
        """Run `work` on the thread. It is run again if it meets a lock."""
        try:
            return await asyncio.wrap_future(self._thread.submit(self._patience.attempt, partial(work, self._db)))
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
            self._finish(batch, failure(self.path, RuntimeError("it is closed")))
            return
        applied = asyncio.wrap_future(self._thread.submit(self._apply, batch))
        applied.add_done_callback(lambda _: self._finish(batch, applied.exception()))

    def _finish(self, batch: Batch, error: BaseException | None) -> None:
        if isinstance(error, LockedError):
            batch.error = error
            self.batch.take_over(batch)
            self._due |= batch.writes
        elif error:
            batch.error = self.broken = error if isinstance(error, StorageError) else failure(self.path, error)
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
        try:
            self._set_space_aside()
        except OSError as error:
            raise failure(self.path, error) from error

    def _set_space_aside(self) -> None:
        """Hold some of the disk, so that the calls in flight when it fills up can still be kept."""
        if str(self.path) != IN_MEMORY and not (self._spare.exists() and self._spare.stat().st_size == _SPARE_BYTES):
            self._spare.write_bytes(bytes(_SPARE_BYTES))

    def _apply(self, batch: Batch) -> None:
        if batch.writes:
            write = partial(self._write, batch)
            try:
                self._patience.attempt(write)
            except sqlite3.OperationalError as error:
                self.broken = failure(self.path, error)
                self._spare.unlink(missing_ok=True)
                self._patience.attempt(write)
            batch.inserts.clear()
            batch.unrecorded.clear()
            batch.ledger.clear()
        if batch.wanted:
            self._patience.attempt(partial(self._read, batch))

    def _read(self, batch: Batch) -> None:
        for start in range(0, len(batch.wanted), _ROWS_PER_STATEMENT):
            keys = batch.wanted[start : start + _ROWS_PER_STATEMENT]
            query = f"SELECT key, run, CAST(completion AS BLOB) FROM calls WHERE key IN {marks(len(keys))}"
            batch.found.update((key, (run, completion)) for key, run, completion in self._db.execute(query, keys))

    def _write(self, batch: Batch) -> None:
        with transaction(self._db):
            for statement, rows in batch.inserts.items():
                self._insert(statement, rows)
            post(self._db, batch.ledger.values())
            for run, amount in batch.unrecorded.items():
                self._db.execute("UPDATE runs SET unrecorded_usd = ? WHERE id = ?", (amount, run))

    def _insert(self, statement: str, rows: list[tuple[Any, ...]]) -> None:
        # Many rows to a statement, because each statement must win the interpreter's lock back from the loop.
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[start : start + _ROWS_PER_STATEMENT]
            values = ",".join([marks(len(some[0]))] * len(some))
            self._db.execute(f"{statement} VALUES {values}", list(chain.from_iterable(some)))
