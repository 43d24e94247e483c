"""The one runner: arms answer questions under one run, store and budget."""

import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias, TypedDict, Unpack

from msgspec import structs, to_builtins

from folkmoot.core import Event, Item, Question, Usage, Verdict
from folkmoot.engine import Forecast, Method, Seat, digest, discuss, forecast
from folkmoot.engine.caller import Caller, LiveCaller
from folkmoot.runs.consent import Confirm, agree_limit, check_context, still_to_do
from folkmoot.runs.ordering import in_order
from folkmoot.runs.reuse import reread
from folkmoot.runs.rows import score
from folkmoot.runs.runtime import Runtime
from folkmoot.runs.scoring import compare_members
from folkmoot.runs.summary import Summary
from folkmoot.runs.swap import join_orders
from folkmoot.store import Result, Run, Store

OnEvent: TypeAlias = Callable[[Event], None]
OnResult: TypeAlias = Callable[[Item, Result], None]
OnProgress: TypeAlias = Callable[[Summary], None]

# Arms spend much of their time waiting for calls that they share, so more are under way than one panel would have.
_ARMS_ABREAST = 4


@dataclass(frozen=True, eq=False)
class SeatedArm:
    """A panel as it is about to run."""

    seats: Sequence[Seat]
    method: Method
    quorum: int | None = None
    seed: int | None = 0  # with None, `ask` draws one
    index: int = 0  # its place among a grid's arms

    @property
    def parallel(self) -> int:
        """How many questions are worth having under way at once."""
        return min(seat.model.parallel for seat in self.seats)

    def setup(self) -> dict[str, object]:
        """Return all about the arm that decides its verdicts. Run ids rest on it, those of earlier releases too."""
        members = [
            {"name": s.name, "model": s.identity, "persona": s.persona, "params": s.params, "max_tokens": s.max_tokens}
            for s in self.seats
        ]
        method = {"method": self.method.name, "options": self.method.settings(), "sources": self.method.sources()}
        return {"members": members, **method, "seed": self.seed, "quorum": self.quorum}

    def defaults(self) -> object:
        """Return the values of the method's options that were not chosen."""
        left = {name: value for name, value in self.method.resolved().items() if name not in self.method.chosen}
        return to_builtins(left, enc_hook=repr)


Group: TypeAlias = tuple[Sequence[SeatedArm], Iterable[Item]]
Plan: TypeAlias = Sequence[tuple[SeatedArm, Callable[[], Iterable[Question]]]]
"""What each arm is going to be asked."""


class _Turn(NamedTuple):
    arm: SeatedArm
    item: Item
    repeat: int
    priority: int


def name_run(kind: str, title: str, content: object, count: int, setup: dict[str, object]) -> Run:
    """The same content under the same setup is the same run, which is what lets it resume."""
    return Run(digest(kind, content, setup).hex()[:12], kind, title, setup, count)


class Job:
    """One start of a run. `open_job` makes it."""

    def __init__(
        self, store: Store, caller: LiveCaller, settled: set[int], on_event: OnEvent | None, deadline: float | None
    ) -> None:
        self.id, self.store, self.caller = store.run.id, store, caller
        self._settled, self._on_event, self._deadline = settled, on_event, deadline
        self._began, self._position = time.perf_counter(), 0

    @property
    def paid(self) -> Usage:
        """The calls really made, as against those read from the store."""
        return self.store.paid

    async def discuss(
        self,
        arm: SeatedArm,
        question: Question,
        *,
        repeat: int = 0,
        priority: int = 0,
        wait_for_all: bool = True,
        caller: Caller | None = None,
        about: Question | None = None,
    ) -> Verdict:
        """Put a question to any arm, with its own seed and quorum. The calls are kept, but not the verdict.

        about: a question that this one quotes, and is forgotten with.
        """
        with self.store.asking(question, about):
            return await discuss(
                caller or self.caller,
                arm.seats,
                arm.method,
                question,
                seed=arm.seed or 0,
                quorum=arm.quorum,
                deadline=self._deadline,
                repeat=repeat,
                priority=priority,
                wait_for_all=wait_for_all or not self.caller.may_leave_behind,
                on_event=partial(self._tell, arm, question) if self._on_event and not caller else None,
            )

    async def decide(
        self, position: int, arm: SeatedArm, question: Question, talk: Callable[..., Awaitable[Verdict]]
    ) -> Verdict:
        """Return the verdict of `talk(caller=...)`, which makes no call where an earlier start settled the question.

        Stored replies are read anew where they still serve. If a prompt has changed since, the old verdict stands;
        but not for a user's code, whose changed prompt is meant to be tried.
        """
        if position not in self._settled:
            return await talk()
        verdict = await reread(talk, self.caller)
        if verdict is None and arm.method.sources():
            verdict = await reread(talk, self.caller, one_order=True)
        elif verdict is None:
            verdict = await self.store.verdict(position)
        if verdict is None or verdict.stop == "deadline":
            return await talk()
        verdict.question = question.text
        for reply in verdict.transcript:
            self._tell(arm, question, Event("reply", reply))
        return verdict

    async def consult(
        self, arm: SeatedArm, question: Question, priority: int, about: Question | None = None
    ) -> Verdict:
        """Discuss what is no row of the run, such as a judge's question. Only stored calls can spare new ones."""
        talk = partial(self.discuss, arm, question, priority=priority, about=about)
        return (await reread(talk, self.caller, one_order=True) if self._settled else None) or await talk()

    def unsettle(self) -> None:
        """Let no stored verdict stand from here on. Stored calls still serve."""
        self._settled = {position for position in self._settled if position < self._position}

    async def keep(self, position: int, result: Result) -> None:
        await self.store.keep(position, result)

    async def run(
        self,
        arms: Sequence[SeatedArm],
        items: Iterable[Item],
        on_result: OnResult,
        *,
        also: Sequence[Group] = (),
        summary: Summary | None = None,
        on_progress: OnProgress | None = None,
        repeats: int = 1,
        swapped: Callable[[Item], Question] | None = None,
        amend: Callable[[int, Item, Verdict, bool | None], None] | None = None,
    ) -> None:
        """Take all arms through one question before the next, so that they stand level wherever the job stops.

        Each result is scored, kept after those of the last call, and counted; `on_result` hears them in order.
        also: further arms with items of their own. swapped: gives a question's other order, which is asked too.
        amend: may add to a verdict before it is kept.
        """
        first = self._position

        def report() -> None:
            if summary:
                summary.seconds, summary.paid = time.perf_counter() - self._began, self.paid
                if on_progress:
                    on_progress(summary)

        async def answer(number: int, turn: _Turn) -> tuple[Item, Result]:
            arm, item, repeat, priority = turn
            position = first + number

            async def talk(caller: Caller | None = None) -> Verdict:
                put = partial(self.discuss, arm, repeat=repeat, priority=priority, caller=caller)
                verdict = await put(item.question)
                if swapped:
                    return join_orders(item.question, verdict, await put(swapped(item), about=item.question))
                return verdict

            verdict = await self.decide(position, arm, item.question, talk)
            if self.store.run.kind == "experiment":  # `folkmoot show` finds a verdict by this
                verdict.id = f"{item.question.id}/arm{arm.index + 1}/{repeat + 1}"
            compared, correct = await compare_members(item, verdict), score(item, verdict)
            if amend:
                amend(position, item, verdict, correct)
            result = Result(item.question, verdict, item.reference, correct, arm.index, repeat, {}, item.gold, compared)
            await self.store.keep(position, result)
            self._position += 1
            if summary:
                summary.add(item, verdict, correct)
            report()
            return item, result

        report()
        groups = [(arms, items), *also]
        everyone = [arm for some, _ in groups for arm in some]
        at_once = min(arm.parallel for arm in everyone) * min(len(everyone), _ARMS_ABREAST)
        await in_order(_turns(groups, repeats), answer, lambda answered: on_result(*answered), at_once, _size)

    def _tell(self, arm: SeatedArm, question: Question, event: Event) -> None:
        if self._on_event:
            self._on_event(structs.replace(event, run=self.id, question=question.id, arm=arm.index))


class Terms(TypedDict, total=False):
    """On what a job may start."""

    budget: float | None
    confirm: Confirm | None
    foresee: Callable[[], Awaitable[Forecast]]  # the whole job's forecast, where a rehearsal of its plan is not it
    on_event: OnEvent | None
    deadline: float | None  # seconds for each question
    keep: bool  # if false, no text is stored


@asynccontextmanager
async def open_job(
    runtime: Runtime, run: Run, plan: Plan, *, fresh: bool = False, **terms: Unpack[Terms]
) -> AsyncIterator[Job]:
    """Refuse what cannot work, agree on a limit to the spending, and start the run. `fresh`: its seed is new."""

    async def rehearse() -> Forecast:
        total = Forecast()
        for arm, questions in plan:
            total.add(await forecast(arm.seats, arm.method, questions()))
        return total

    async def foresee_rest() -> Forecast:
        return still_to_do(await terms.get("foresee", rehearse)(), runtime.store, run)

    # Beside the setup that the id rests on, so that a new option or default makes no new run.
    run = structs.replace(run, setup=run.setup | {"defaults": [arm.defaults() for arm, _ in plan]})
    session = await runtime.session()
    with session.connections.in_use():
        readers: dict[Callable[[], Iterable[Question]], list[Seat]] = {}
        for arm, questions in plan:
            readers.setdefault(questions, []).extend(arm.seats)
        for questions, seats in readers.items():
            await check_context(seats, questions())
        distinct = {(seat.settings, seat.sample): seat for arm, _ in plan for seat in arm.seats}
        limit = await agree_limit(list(distinct.values()), terms.get("budget"), foresee_rest, terms.get("confirm"))
        async with (
            runtime.open_store() as disk,
            Store(disk, run, durable=not fresh, private=not terms.get("keep", True)) as store,
        ):
            caller = LiveCaller(store, limit, session.outages, runtime.daily_budget)
            try:
                yield Job(store, caller, await store.settled(), terms.get("on_event"), terms.get("deadline"))
            finally:
                caller.warn_of_waste()


async def ask(
    runtime: Runtime,
    arm: SeatedArm,
    question: Question,
    *,
    kind: str = "ask",
    wait_for_all: bool = True,
    on_named: Callable[[str], None] | None = None,
    **terms: Unpack[Terms],
) -> Verdict:
    """Run one arm on one question. `on_named` hears, at the start, the id that the verdict will be kept under."""
    if fresh := arm.seed is None:
        arm = replace(arm, seed=secrets.randbits(48))
    run = name_run(kind, question.text[:200], question, 1, arm.setup())
    if on_named:
        on_named(run.id)
    async with open_job(runtime, run, [(arm, lambda: [question])], fresh=fresh, **terms) as job:
        named = structs.replace(question, id=question.id or run.id)
        verdict = await job.decide(0, arm, named, partial(job.discuss, arm, named, wait_for_all=wait_for_all))
        await job.keep(0, Result(question, verdict))
    return verdict


def _turns(groups: Sequence[Group], repeats: int) -> Iterator[_Turn]:
    for priority, (arms, item) in enumerate((arms, item) for arms, items in groups for item in items):
        yield from (_Turn(arm, item, repeat, priority) for repeat in range(repeats) for arm in arms)


def _size(turn: _Turn) -> int:
    """Each seat's request holds the question."""
    return (len(turn.item.question.context) + len(turn.item.question.text)) * len(turn.arm.seats)
