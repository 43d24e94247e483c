"""Keeping calls and verdicts while a job runs."""

import logging
import sqlite3
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self

from msgspec import json

from folkmoot.core import Completion, StorageError, Usage
from folkmoot.core.text import well_formed
from folkmoot.store.database import transaction
from folkmoot.store.disk import Disk
from folkmoot.store.records import Result, Run, StoredCall, is_hard_pick

_RESULTS_PER_COMMIT = 256
_RUNS, _CALLS, _RESULTS = "INSERT OR IGNORE INTO runs", "INSERT OR IGNORE INTO calls", "INSERT OR REPLACE INTO results"
_REVISE = "UPDATE runs SET setup = ? WHERE id = ?"
_decode_completion = json.Decoder(Completion).decode


class Store:
    """One run's use of the store, as an async context manager. It opens the file, unless lent an open `Disk`."""

    def __init__(self, place: Path | Disk, run: Run) -> None:
        self._lent = isinstance(place, Disk)
        self.disk = place if isinstance(place, Disk) else Disk(place)
        self.path, self.run = self.disk.path, run
        self.spent_before = 0.0  # by earlier starts of this run
        self.paid = Usage()  # the calls made since this start
        self._unrecorded_usd = 0.0

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            if not self._lent:
                await stack.enter_async_context(self.disk)
            await self.disk.use(self._begin)
            stack.pop_all()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._lent:
            self.disk.commit_soon()
        else:
            await self.disk.__aexit__(kind)

    @property
    def broken(self) -> StorageError | None:
        """Once this is set, nothing new should be paid for."""
        return self.disk.broken

    @property
    def unrecorded_usd(self) -> float:
        """What calls that left no reply may have cost."""
        return self._unrecorded_usd

    @unrecorded_usd.setter
    def unrecorded_usd(self, amount: float) -> None:
        if amount != self._unrecorded_usd:
            self._unrecorded_usd = self.disk.batch.unrecorded[self.run.id] = amount

    async def get(self, key: bytes) -> StoredCall | None:
        self.disk.batch.wanted.append(key)
        row = (await self.disk.commit()).found.get(key)
        try:
            return StoredCall(_decode_completion(row[1]), row[0]) if row else None
        except ValueError:
            logging.getLogger("folkmoot").warning("A reply in the store %s is damaged, and is asked anew.", self.path)
        # Under a key that no call has, it makes way for the new reply and still counts as spent.
        statement = "UPDATE calls SET key = randomblob(16) WHERE key = ?"
        await self.disk.use(lambda db: db.execute(statement, (key,)).close())
        return None

    async def put(self, key: bytes, model: str, completion: Completion) -> None:
        """Return once the call is on disk. It gets there even if the caller is cancelled meanwhile."""
        self._add_call(key, model, completion)
        await self.disk.commit()

    async def keep(self, position: int, result: Result) -> None:
        """Add a verdict to the next commit. It can be made again from its calls, so it need not wait for one."""
        verdict, encoded = result.verdict, json.encode(result).decode()
        correct = None if is_hard_pick(verdict) else result.correct  # the column that a run's accuracy is read from
        rows = self.disk.batch.inserts[_RESULTS]
        rows.append((self.run.id, position, verdict.id, verdict.status, correct, verdict.cost_usd, encoded))
        if len(rows) >= _RESULTS_PER_COMMIT:
            await self.disk.commit()

    async def flush(self) -> None:
        """Return once every verdict kept so far is on disk."""
        await self.disk.commit()

    async def flush_spending(self) -> None:
        """Return once `unrecorded_usd` is on disk, where a later start of this run finds it."""
        await self.disk.commit()

    async def revise(self, setup: dict[str, Any]) -> None:
        """Record a setup that the run has settled only on its way."""
        values = (json.encode(setup).decode(), self.run.id)
        await self.disk.use(lambda db: db.execute(_REVISE, values).close())

    def _add_call(self, key: bytes, model: str, completion: Completion) -> None:
        encoded = json.encode(completion).decode()
        self.disk.batch.inserts[_CALLS].append((key, self.run.id, model, time.time(), completion.cost_usd, encoded))
        self.paid.add_call(completion)

    def _run_row(self) -> tuple[Any, ...]:
        run = self.run
        return run.id, run.kind, well_formed(run.title), json.encode(run.setup).decode(), run.questions, time.time(), 0

    def _begin(self, db: sqlite3.Connection) -> None:
        with transaction(db):
            db.execute(f"{_RUNS} VALUES (?, ?, ?, ?, ?, ?, ?)", self._run_row())
            db.execute("UPDATE runs SET started_at = ? WHERE id = ?", (time.time(), self.run.id))
            (setup,) = db.execute("SELECT CAST(setup AS BLOB) FROM runs WHERE id = ?", (self.run.id,)).fetchone()
            try:
                json.decode(setup)
            except ValueError:  # it is damaged
                db.execute(_REVISE, (json.encode(self.run.setup).decode(), self.run.id))
        paid = db.execute("SELECT total(cost_usd) FROM calls WHERE run = ?", (self.run.id,)).fetchone()[0]
        self._unrecorded_usd = db.execute("SELECT unrecorded_usd FROM runs WHERE id = ?", (self.run.id,)).fetchone()[0]
        self.spent_before = paid + self._unrecorded_usd


class FreshStore(Store):
    """For a run whose seed was just drawn.

    None of its calls can be in the store and nobody will resume it, so no call waits for the disk.
    """

    def __init__(self, place: Path | Disk, run: Run) -> None:
        super().__init__(place, run)
        self._own: dict[bytes, StoredCall] = {}

    async def __aenter__(self) -> Self:
        if not self._lent:
            await super().__aenter__()
        self.disk.batch.inserts[_RUNS].append(self._run_row())
        return self

    def _begin(self, db: sqlite3.Connection) -> None:
        """Only make sure that the store can be written, which is quicker than a commit."""
        db.execute("BEGIN IMMEDIATE")
        try:
            db.execute(f"{_RUNS} VALUES (?, ?, ?, ?, ?, ?, ?)", self._run_row())
        finally:
            db.rollback()

    async def get(self, key: bytes) -> StoredCall | None:
        return self._own.get(key)

    async def flush_spending(self) -> None:
        pass

    async def put(self, key: bytes, model: str, completion: Completion) -> None:
        self._own[key] = StoredCall(completion, self.run.id)
        self._add_call(key, model, completion)
        self.disk.commit_soon()
