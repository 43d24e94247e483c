"""Keeping a run's calls and verdicts while it runs."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any, Self

from msgspec import json, to_builtins
from msgspec.structs import replace

from folkmoot.core import Completion, Question, Usage, Verdict
from folkmoot.core.text import well_formed
from folkmoot.store.database import log
from folkmoot.store.disk import Disk
from folkmoot.store.questions import Packer, QuestionRows
from folkmoot.store.records import (
    HEARTBEAT_SECONDS,
    SETTLED,
    Result,
    Run,
    RunState,
    StoredCall,
    is_hard_pick,
    this_process,
)

_RESULTS_PER_COMMIT = 256
_CALLS, _RESULTS = "INSERT OR IGNORE INTO calls", "INSERT OR REPLACE INTO results"
_decode_completion = json.Decoder(Completion).decode
_asking: ContextVar[tuple[QuestionRows, bytes | None] | None] = ContextVar("asking", default=None)


class Store:
    """One run's use of the store, as an async context manager. Leaving it records how the run ended.

    durable: False for a run whose seed was just drawn. None of its calls can be in the store and nobody will resume
        it, so none waits for the disk.
    private: True to write nothing of the run. Its spending still goes into the ledger.
    """

    def __init__(self, disk: Disk, run: Run, *, durable: bool = True, private: bool = False) -> None:
        self.disk, self.run = disk, run
        self.durable, self._private = durable and not private, private
        self.paid = Usage()  # the calls made since this start
        self._own: dict[bytes, StoredCall] = {}  # unless durable
        self._statuses: set[str] = set()
        self._packer = Packer()

    async def __aenter__(self) -> Self:
        try:
            await self._begin()
        except BaseException as error:
            await self.__aexit__(type(error))
            raise
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._heartbeat.cancel()
        if kind:
            self._report("failed" if issubclass(kind, Exception) else "stopped")
        elif "over_budget" in self._statuses:
            self._report("stopped")
        else:
            self._report("failed" if self._statuses == {"failed"} else "finished")

    @contextmanager
    def asking(self, question: Question, about: Question | None = None) -> Iterator[None]:
        """File the calls made in this block under a question, which is forgotten with the one that it is `about`."""
        token = _asking.set((self._pack(question), self._pack(about).key if about else None))
        try:
            yield
        finally:
            _asking.reset(token)

    async def get(self, key: bytes) -> StoredCall | None:
        if not self.durable:
            return self._own.get(key)
        self.disk.batch.wanted.append(key)
        row = (await self.disk.commit()).found.get(key)
        try:
            return StoredCall(_decode_completion(row[1]), row[0]) if row else None
        except ValueError:
            log.warning("A reply in the store %s is damaged, and is asked anew if need be.", self.disk.path)
        self.disk.batch.updates.append(("DELETE FROM calls WHERE key = ?", (key,)))
        await self.disk.commit()
        return None

    async def put(self, key: bytes, model: str, completion: Completion) -> None:
        """If durable, return once the call is on disk. It gets there even if the caller is cancelled meanwhile."""
        self.paid.add_call(completion)
        if not self._private:
            asking, encoded = _asking.get(), json.encode(completion).decode()
            row = key, self.run.id, model, time.time(), completion.cost_usd, encoded, asking and self._add(*asking)
            self.disk.batch.inserts[_CALLS].append(row)
        if self.durable:
            await self.disk.commit()
        else:
            self._own[key] = StoredCall(completion, self.run.id)
            self.disk.commit_soon()

    async def keep(self, position: int, result: Result) -> None:
        """Add a verdict, without scores, to the next commit. Its calls can make it again, so it need not wait."""
        if self._private:
            return
        question, verdict, inserts = result.question, result.verdict, self.disk.batch.inserts
        bare = replace(verdict, question="") if verdict.question == question.text else verdict
        details = replace(result, question=Question("", id=question.id), verdict=bare, scores={})
        answer = verdict.answer if isinstance(verdict.answer, str | None) else _as_json(verdict.answer)
        correct = None if is_hard_pick(verdict) else result.correct  # the column that a run's accuracy is read from
        where = self.run.id, position, verdict.id, self._add(self._pack(question)), result.arm, result.repeat
        how = verdict.status, len(verdict.failures), verdict.confidence, correct, verdict.cost_usd
        gold = json.encode({"reference": result.reference, **to_builtins(result.gold)}, order="sorted").decode()
        inserts[_RESULTS].append((*where, *how, answer, verdict.choice, verdict.reply, gold, _as_json(details)))
        self._statuses.add(verdict.status)
        if len(inserts[_RESULTS]) >= _RESULTS_PER_COMMIT:
            await self.disk.commit()

    async def settled(self) -> set[int]:
        """Return the positions whose stored verdicts need no further call."""
        query = f"SELECT position FROM results WHERE run = ? AND {SETTLED}"
        return {position for (position,) in await self.disk.read(query, self.run.id)} if self.durable else set()

    async def verdict(self, position: int) -> Verdict | None:
        """Return a stored verdict, perhaps without its `question`, or None if it is damaged."""
        query = "SELECT CAST(details AS BLOB) FROM results WHERE run = ? AND position = ?"
        try:
            return json.decode((await self.disk.read(query, self.run.id, position))[0][0], type=Result).verdict
        except (ValueError, IndexError):
            return None

    async def revise(self, setup: dict[str, Any]) -> None:
        """Record a setup that the run has settled only on its way."""
        self._update("setup = ?", _as_json(setup))
        await self.disk.commit()

    async def _begin(self) -> None:
        run, setup = self.run, _as_json(self.run.setup)
        if not self._private:
            row = run.id, run.kind, well_formed(run.title), setup, run.questions, 0, "running", "", "", 0
            self.disk.batch.inserts["INSERT OR IGNORE INTO runs"].append(row)
        # A revised setup stays, and a damaged one is mended.
        mended = "setup = CASE WHEN is_json(CAST(setup AS BLOB)) THEN setup ELSE ? END"
        self._update(
            f"started_at = ?, version = ?, {mended}", time.time(), import_module("folkmoot").__version__, setup
        )
        self._beat()
        if self.durable or self.disk.broken:  # which may have been put right
            await self.disk.commit()

    def _beat(self) -> None:
        self._heartbeat = asyncio.get_running_loop().call_later(HEARTBEAT_SECONDS, self._beat)
        self._report("running")

    def _report(self, state: RunState) -> None:
        self._update("state = ?, process = ?, seen_at = ?", state, this_process(), time.time())
        self.disk.commit_soon()

    def _update(self, columns: str, *values: object) -> None:
        if not self._private:
            self.disk.batch.updates.append((f"UPDATE runs SET {columns} WHERE id = ?", (*values, self.run.id)))

    def _pack(self, question: Question) -> QuestionRows:
        return self._packer.pack(to_builtins(question))

    def _add(self, question: QuestionRows, about: bytes | None = None) -> bytes:
        self.disk.batch.questions[question.key] = question
        if about:
            self.disk.batch.inserts["INSERT OR IGNORE INTO quotes"].append((question.key, about))
        return question.key


def _as_json(value: object) -> str:
    return json.encode(value).decode()
