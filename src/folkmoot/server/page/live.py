"""Discussions that the page started. They outlive a connection, but not the last listener by more than a moment."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import json

from folkmoot.core import Event, Question, Verdict
from folkmoot.report.transcript import LiveTranscript
from folkmoot.server.page.threads import Lineage, Said
from folkmoot.server.responses import Refusal, summary
from folkmoot.server.service import BusyError
from folkmoot.store import Result

GRACE_SECONDS = 5.0  # long enough for a reload
_PULSE_SECONDS = 10.0  # proxies drop a silent connection, and only a write finds a dead one
_GATHER_SECONDS = 0.04  # the page draws no more often than this
_SHUT_DOWN = "the server shut down"

Discuss = Callable[..., Awaitable[Verdict]]


def line(kind: str, **fields: Any) -> bytes:
    """Return one event of the stream that the page reads: `asked`, then any of `view` and `text`, then `end`."""
    return json.encode({"kind": kind, **fields}) + b"\n"


class Live:
    """One discussion, which any number of listeners can join at any time.

    asked: what the page is told of the question.
    follows: the ids of the questions that were on screen above it.
    """

    def __init__(
        self,
        question: Question,
        members: Sequence[str],
        asked: dict[str, Any],
        follows: Sequence[str],
        discuss: Discuss,
    ) -> None:
        self.id = ""  # the one that its verdict will have in the store; known before any member is asked
        self.question, self.members, self.started_at = question, members, time.time()
        self.transcript = LiveTranscript(question, members)
        self.refusal: Refusal | None = None  # set if it failed before any member was asked
        self.result: Result | None = None
        self.has_begun = asyncio.Event()
        self._asked, self._follows = asked, follows
        self._ending = b""
        self._texts: dict[str, str] = {}  # by card
        self._changes = 0  # of anything but text
        self._grew = asyncio.Event()
        self._listeners = 0
        self._why_stopped = _SHUT_DOWN
        self._task = asyncio.ensure_future(discuss(on_event=self._hear, on_named=self._name))
        self._task.add_done_callback(self._end)
        self._timer = self._stop_unless_heard()

    @property
    def has_ended(self) -> bool:
        return bool(self._ending)

    @property
    def said(self) -> Said:
        return Said(self.question, self.result.verdict.reply if self.result else "")

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.started_at, [*self._follows, self.id])

    def stop(self, why: str) -> None:
        if not self._task.done() and not self._task.cancelling():
            self._why_stopped = why
            self._task.cancel()

    async def listen(self) -> AsyncGenerator[bytes, None]:
        self._listeners += 1
        self._timer.cancel()
        heard: dict[str, str] = {}
        changes = 0
        try:
            yield line("asked", live=not self.has_ended, **self._asked)
            while not self.has_ended:
                grew, news = self._grew, list(self._new_text(heard))
                if changes != self._changes:
                    changes = self._changes
                    news.append(line("view", view=self.transcript.view() | {"texts": None}))
                yield b"".join(news) or b"\n"
                await asyncio.sleep(_GATHER_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PULSE_SECONDS):
                        await grew.wait()
            yield self._ending
        finally:
            self._listeners -= 1
            if not self._listeners and not self.has_ended:
                self._timer = self._stop_unless_heard()

    def _new_text(self, heard: dict[str, str]) -> Iterator[bytes]:
        for key, text in self._texts.items():
            if text != (before := heard.get(key)):
                heard[key] = text
                if before and text.startswith(before):
                    yield line("text", key=key, text=text[len(before) :], goes_on=True)
                else:
                    yield line("text", key=key, text=text)

    def _stop_unless_heard(self) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(GRACE_SECONDS, self.stop, "no page was listening")

    def _name(self, id: str) -> None:
        self.id = id

    def _hear(self, event: Event) -> None:
        self._changes += event.kind != "text" or self.transcript.is_waiting(self.transcript.key(event))
        key = self.transcript.hear(event)
        self._texts[key] = self.transcript.text(key)
        self._wake()

    def _end(self, task: "asyncio.Future[Verdict]") -> None:
        self._timer.cancel()
        if task.cancelled():
            self._ending = line("end", view=self.transcript.stopped(self._why_stopped))
        elif (error := task.exception()) is None:
            verdict = task.result()
            self.result = Result(self.question, verdict)
            self._ending = line("end", view=self.transcript.ended(verdict), verdict=summary(verdict))
        else:
            refusal = Refusal.of(error)
            self.refusal = None if self._texts else refusal
            why = _SHUT_DOWN if isinstance(error, BusyError) else "an error"
            self._ending = line("end", view=self.transcript.stopped(why), message=str(refusal))
        self._wake()

    def _wake(self) -> None:
        self._grew.set()
        self._grew = asyncio.Event()
        self.has_begun.set()
