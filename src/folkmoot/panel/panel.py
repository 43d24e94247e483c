"""A panel: members, a method, a budget and a store."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar, Unpack, cast, overload

from msgspec import structs

from folkmoot.core import InputError, Item, Member, Question, Verdict
from folkmoot.datasets import Dataset, Layout, like, load, open_output, output_row
from folkmoot.datasets.output import check_output
from folkmoot.engine import Forecast, Method
from folkmoot.engine import method as as_method
from folkmoot.fitting import Policy
from folkmoot.fitting.fitted import with_max_error
from folkmoot.fitting.forecast import foresee
from folkmoot.fitting.review import Review
from folkmoot.fitting.watch import watch
from folkmoot.methods import find_method
from folkmoot.models.local import DEFAULT_MODEL
from folkmoot.panel import saved
from folkmoot.panel.options import (
    AskOptions,
    Data,
    FitOptions,
    MethodLike,
    PanelOptions,
    TableOptions,
    TableRunOptions,
    check_names,
    joined_context,
)
from folkmoot.panel.questions import make_question
from folkmoot.runs import (
    Confirm,
    MemberLike,
    OnEvent,
    Runtime,
    SeatedArm,
    Summary,
    Table,
    as_members,
    ask,
    check_outputs,
    name_run,
    open_job,
)
from folkmoot.runs.consent import check_budget
from folkmoot.runs.rows import result_columns, result_row
from folkmoot.runs.swap import mirror_of
from folkmoot.store import Result

if TYPE_CHECKING:
    from folkmoot.fitting.fit import Fit, Fitting

log = logging.getLogger("folkmoot")


class _Frame(Protocol):
    @property
    def dtypes(self) -> object: ...
    def __iter__(self) -> Iterator[object]: ...


Frame = TypeVar("Frame", bound=_Frame)


class Panel:
    """Several models that answer as one. It never changes: `replace` gives a changed one.

    members: model specs, `Member`s or `Model`s. With none, the panel saved as `default`, or else a local one.
    method: a name, a method such as `fm.debate(rounds=3)`, or a plain async function.
    runtime: one to share with other panels, in place of `store`, `concurrency` and `ray`.
    """

    members: Sequence[Member]
    method: Method
    runtime: Runtime
    budget: float | None
    quorum: int | None
    seed: int | None
    confirm: Confirm | None
    wait_for_all: bool
    is_recorded: bool  # every member replays recorded replies

    def __init__(
        self,
        members: MemberLike | Sequence[MemberLike] | None = None,
        method: MethodLike | None = None,
        *,
        runtime: Runtime | None = None,
        **options: Unpack[PanelOptions],
    ) -> None:
        check_names(options, PanelOptions.__annotations__)
        given: dict[str, Any] = default_panel() if members is None else {"members": members}
        given |= {name: value for name, value in {"method": method, **options}.items() if value is not None}
        if runtime and given.keys() & {"store", "concurrency", "ray"}:
            raise InputError("A runtime has its own store, concurrency and ray. Give those, or the runtime.")
        runtime = runtime or Runtime(given.get("store"), concurrency=given.get("concurrency"), ray=given.get("ray"))
        vars(self).update(
            {name: given.get(name) for name in ("budget", "quorum", "seed", "confirm")},
            members=tuple(as_members(given["members"])),
            method=with_max_error(_as_method(given.get("method", "debate")), given.get("max_error")),
            runtime=runtime,
            wait_for_all=given.get("wait_for_all", True),
        )
        opened = runtime.open(self.members)
        self._opened = [structs.replace(member, model=model) for member, model in opened]
        vars(self).update(is_recorded=all(model.recorded for _, model in opened))
        check_budget(self.budget)
        if self.quorum is not None and not 1 <= self.quorum <= len(opened):
            raise InputError(f"The quorum is {self.quorum}. Give 1 to {len(opened)}, the number of members.")

    def __setattr__(self, name: str, value: object) -> None:
        if name in Panel.__annotations__ or name in PanelOptions.__annotations__:
            raise AttributeError(f"A panel does not change. Make another with panel.replace({name}=...).")
        super().__setattr__(name, value)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Panel({[model.name for _, model in self.runtime.open(self._opened)]}, method={self.method})"

    @property
    def store(self) -> Path:
        return self.runtime.store

    def replace(
        self,
        members: MemberLike | Sequence[MemberLike] | None = None,
        method: MethodLike | None = None,
        **options: Unpack[PanelOptions],
    ) -> "Panel":
        """Return this panel with some things changed. It shares the runtime, unless that is among them."""
        runtime = self.runtime
        own = {"store": runtime.store, "concurrency": runtime.concurrency, "ray": runtime.ray}
        kept: dict[str, Any] = own if own.keys() & options.keys() else {"runtime": runtime}
        kept |= {name: getattr(self, name) for name in ("budget", "quorum", "seed", "confirm", "wait_for_all")}
        kept |= options
        return Panel(self.members if members is None else members, method or self.method, **kept)

    @classmethod
    def load(
        cls,
        name: str | Path,
        *,
        members: MemberLike | Sequence[MemberLike] | None = None,
        method: MethodLike | None = None,
        **options: Unpack[PanelOptions],
    ) -> "Panel":
        """Return a saved panel, by name or path. What is given here wins over the file."""
        kept: dict[str, Any] = {**saved.read_panel(name), **options}
        kept |= {"members": members or kept["members"], "method": method or kept["method"]}
        return cls(**kept)

    def save(self, name: str | Path) -> Path:
        """Write the members, method and budget to a file, which holds no key. Return its path."""
        return saved.write_panel(name, self.members, self.method, budget=self.budget, quorum=self.quorum)

    def ask(
        self, question: str | Question, *, on_event: OnEvent | None = None, **options: Unpack[AskOptions]
    ) -> Verdict:
        """Put one question to the panel. `on_event` hears the members' replies as they stream in."""
        return self.runtime.wait(self.ask_async(question, on_event=on_event, **options))

    async def ask_async(
        self, question: str | Question, *, on_event: OnEvent | None = None, **options: Unpack[AskOptions]
    ) -> Verdict:
        """Like `ask`, for async code."""
        asked, arm = make_question(question, self.store, **options), await self.arm()
        return await ask(
            self.runtime,
            replace(arm, seed=self.seed),
            asked,
            budget=self.budget,
            confirm=self.confirm,
            foresee=lambda: foresee(arm.seats, arm.method, [asked]),
            wait_for_all=self.wait_for_all,
            on_event=on_event,
        )

    @overload
    def run(self, data: Frame, **options: Unpack[TableRunOptions]) -> Frame: ...  # type: ignore[overload-overlap]
    @overload
    def run(self, data: Data, **options: Unpack[TableRunOptions]) -> Table: ...
    def run(self, data: Data, **options: Unpack[TableRunOptions]) -> object:
        """Return a `Table` with a row for each question; for a data frame, a frame of the same kind.

        The same call again resumes from the store.
        """
        return self.runtime.wait(self.run_async(data, **options))

    @overload
    async def run_async(self, data: Frame, **options: Unpack[TableRunOptions]) -> Frame: ...  # type: ignore[overload-overlap]
    @overload
    async def run_async(self, data: Data, **options: Unpack[TableRunOptions]) -> Table: ...
    async def run_async(self, data: Data, **options: Unpack[TableRunOptions]) -> object:
        """Like `run`, for async code."""
        dataset, out, keep_rows = self._to_run(data, options), options.get("out"), options.get("keep_rows", True)
        swaps = bool(dataset.layout.swap)
        columns = result_columns(dataset.form, scored=dataset.scored, swapped=swaps)

        def write(item: Item, result: Result) -> None:
            row = result_row(item, result.verdict, result.correct, columns)
            if output:
                output.write(item, row)
            if keep_rows:
                table.append(output_row(item, row))
            if on_result := options.get("on_result"):
                on_result(item, result)

        with (
            watch(self.method, dataset, options.get("review"), seed=self.seed or 0, swaps=swaps) as watching,
            open_output(out, dataset, columns) if out else nullcontext() as output,
        ):
            arm = await self.arm()
            watching.announce(arm.seats)
            run = name_run("run", dataset.name, (dataset.digest, dataset.layout.swap), len(dataset), arm.setup())
            table = Table(Summary(run.id, dataset.form, len(dataset), [seat.name for seat in arm.seats]), self.store)
            async with open_job(
                self.runtime,
                run,
                [(arm, lambda: _questions(dataset))],
                budget=self.budget,
                confirm=self.confirm,
                foresee=lambda: foresee(arm.seats, arm.method, _questions(dataset)),
                on_event=options.get("on_event"),
            ) as job:
                await job.run(
                    [arm],
                    dataset,
                    write,
                    summary=table.summary,
                    on_progress=options.get("on_progress"),
                    swapped=dataset.swapped if swaps else None,
                    amend=watching.add,
                )
            watching.finish(table.summary)
        frame = like(data, table) if keep_rows else None
        return table if frame is None else frame

    def fit(self, data: Data, **options: Unpack[FitOptions]) -> "FittedPanel":
        """Ask each member each question once, learn whom to ask and when to stop, and return that panel."""
        return self.runtime.wait(self.fit_async(data, **options))

    async def fit_async(self, data: Data, **options: Unpack[FitOptions]) -> "FittedPanel":
        """Like `fit`, for async code."""
        fitted = FittedPanel(self, await self.fitting(data, **options).run(options.get("on_progress")))
        if out := options.get("out"):
            fitted.save(Path(out))
        return fitted

    def fitting(self, data: Data, **options: Unpack[FitOptions]) -> "Fitting":
        """Check all that `fit` is given, and call no model."""
        from folkmoot.fitting.fit import Fitting  # it loads numpy

        check_names(options, FitOptions.__annotations__)
        datasets = [self._read(source, options) for source in (data, *options.get("also", ()))]
        out, method = options.get("out"), options.get("method")
        fitting = Fitting(
            self.runtime,
            self.members,
            datasets,
            goal=options.get("goal", "cheap"),
            method=_as_method(method) if method else None,
            samples=options.get("samples"),
            to_save=bool(out),
            budget=self.budget,
            confirm=self.confirm,
            seed=self.seed,
        )
        if out:
            check_outputs([out], self._inputs(datasets))
            saved.check_fitted_path(out, self.members)
        return fitting

    def forecast_ask(self, question: str | Question, **options: Unpack[AskOptions]) -> Forecast:
        """Return the likely and worst-case calls and cost of `ask`. It calls no model."""
        return self._forecast(iter([make_question(question, self.store, **options)]))

    def forecast_run(self, data: Data, **options: Unpack[TableRunOptions]) -> Forecast:
        """Return the same for `run`, as if the store were empty."""
        return self._forecast(_questions(self._to_run(data, options)))

    async def arm(self, *, identify: bool = True) -> SeatedArm:
        """Seat the members, fetching local models if need be. Without `identify` they do only for a forecast."""
        seats = await self.runtime.seats(self._opened, identify=identify)
        return SeatedArm(seats, self.method, self.quorum, self.seed or 0)

    def dataset(self, data: Data, **options: Unpack[TableOptions]) -> Dataset:
        """Read and check questions as `run` does."""
        check_names(options, TableOptions.__annotations__)
        return self._read(data, options)

    def _read(self, data: Data, options: TableOptions) -> Dataset:
        layout = cast("dict[str, Any]", {k: v for k, v in options.items() if k in TableOptions.__annotations__})
        layout["context"] = joined_context(options.get("context", ""))
        dataset = load(data, Layout(seed=self.seed or 0, ids_only=self.is_recorded, **layout))
        if dataset.layout.swap:
            mirror_of(dataset.form)
        return dataset

    def _to_run(self, data: Data, options: TableRunOptions) -> Dataset:
        check_names(options, TableRunOptions.__annotations__)
        dataset, out, review = self._read(data, options), options.get("out"), options.get("review")
        check_outputs([out, review.file if isinstance(review, Review) else review], self._inputs([dataset]))
        if out and out != "-":
            check_output(Path(out).expanduser(), dataset)
        return dataset

    def _inputs(self, datasets: Sequence[Dataset]) -> list[str | Path | None]:
        choices = datasets[0].layout.choices
        return [self.store, choices if isinstance(choices, str | Path) else None, *(each.path for each in datasets)]

    def _forecast(self, questions: Iterator[Question]) -> Forecast:
        async def forecast() -> Forecast:
            return await foresee((await self.arm(identify=False)).seats, self.method, questions)

        return self.runtime.wait(forecast())


class FittedPanel(Panel):
    """A panel fresh from `fit`, which still knows how every candidate did."""

    policy: Policy
    _fit: "Fit"

    def __init__(self, candidates: Panel, fit: "Fit") -> None:
        kept = {name: getattr(candidates, name) for name in ("runtime", "budget", "seed", "confirm", "wait_for_all")}
        super().__init__(fit.members, fit.method, quorum=1, **kept)
        vars(self).update(policy=fit.policy, _fit=fit)

    def for_goal(self, goal: str | float, *, routed: bool = False) -> "FittedPanel":
        """Return the panel for another goal, or a router. It calls no model, and so tries no discussion."""
        return FittedPanel(self, self._fit.for_goal(goal, routed=routed))

    def seldom_given(self, max_error: float) -> str:
        """Name the labels that this error rate kept the panel from giving, on the held-out questions."""
        return self._fit.seldom_given(max_error)


def default_panel() -> dict[str, Any]:
    """Return the arguments of the panel that is used when no member is named."""
    if saved.panel_path(saved.DEFAULT_NAME).exists():
        log.info("Using the panel saved as %s.", saved.DEFAULT_NAME)
        return saved.read_panel(saved.DEFAULT_NAME)
    log.warning(
        "No models were named, so the panel is local and free: three seats of %s. That is a small model, and "
        "often wrong. Name better ones (with -m on the command), such as ollama/qwen3 and openai/gpt-5-mini.",
        DEFAULT_MODEL.rpartition("/")[2],
    )
    return {"members": [DEFAULT_MODEL] * 3}


def _as_method(given: MethodLike) -> Method:
    return find_method(given) if isinstance(given, str) else as_method(given)


def _questions(dataset: Dataset) -> Iterator[Question]:
    for item in dataset:
        yield item.question
        if dataset.layout.swap:
            yield dataset.swapped(item)
