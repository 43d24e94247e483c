"""A panel: members, a method, a budget and a store."""

import logging
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from folkmoot.core import Event, InputError, Question, Verdict
from folkmoot.core.sync import wait_for
from folkmoot.datasets import Dataset, Layout, like, load
from folkmoot.engine import Forecast, Hosting, Method, Seat
from folkmoot.engine import method as as_method
from folkmoot.fitting.fitted import with_max_error
from folkmoot.fitting.review import Review
from folkmoot.methods import find_method
from folkmoot.models import open_models
from folkmoot.models.local import DEFAULT_MODEL
from folkmoot.panel import saved
from folkmoot.panel.jobs import checked_job, forecast_job, name_run
from folkmoot.panel.questions import AskOptions, make_question
from folkmoot.panel.running import Running
from folkmoot.runs.consent import Confirm, check_budget
from folkmoot.runs.members import MemberLike, as_members, seat
from folkmoot.runs.summary import Summary
from folkmoot.runs.swap import mirror_of
from folkmoot.store import Result, default_store

if TYPE_CHECKING:
    from folkmoot.panel.fit import FittedPanel

log = logging.getLogger("folkmoot")


class Panel:
    """Several models that answer as one.

    members: model specs, `Member`s or `Model`s. With none, the panel saved as `default`, or else a local one.
    method: a name, a method such as `fm.debate(rounds=3)`, or a plain async function.
    budget: the most dollars that each `ask` or `run` may spend. With none, a job that may cost over $1 is put
        to `confirm`, or else refused; `math.inf` lifts that.
    store: the SQLite file that keeps every call, or ":memory:".
    seed: with none, `ask` asks afresh each time and `run` uses 0.
    quorum: how many members must be left to decide; by default more than half.
    wait_for_all: if false, `ask` leaves behind slow members who cannot change the answer. They then back nothing,
        so the confidence depends on timing. Runs always wait.
    max_error: a fitted panel answers only where this error rate holds, and abstains elsewhere.
    ray: the address of a Ray cluster, on which the `local/` members then run.
    """

    def __init__(
        self,
        members: MemberLike | Sequence[MemberLike] | None = None,
        method: str | Method | Callable[..., Any] | None = None,
        *,
        budget: float | None = None,
        store: str | Path | None = None,
        seed: int | None = None,
        concurrency: int | None = None,
        quorum: int | None = None,
        wait_for_all: bool = True,
        confirm: Confirm | None = None,
        max_error: float | None = None,
        ray: str | None = None,
    ) -> None:
        fallback: dict[str, Any] = default_panel() if members is None else {"members": members}
        named = method or fallback.get("method", "debate")
        self.members = as_members(fallback["members"])
        self.method = find_method(named) if isinstance(named, str) else as_method(named)
        self.method = with_max_error(self.method, max_error)
        self.budget = fallback.get("budget") if budget is None else budget
        self.quorum = fallback.get("quorum") if quorum is None else quorum
        self.store = Path(store or default_store()).expanduser()
        self.seed, self.wait_for_all, self.confirm, self.ray = seed, wait_for_all, confirm, ray
        self.hosting: Hosting | None = None  # set on the copy that a server makes for one request
        self.opened = open_models(self.members, concurrency=concurrency, ray=ray)
        check_budget(self.budget)
        if self.quorum is not None and not 1 <= self.quorum <= len(self.opened):
            raise InputError(f"The quorum is {self.quorum}. Give 1 to {len(self.opened)}, the number of members.")

    def __repr__(self) -> str:
        return f"Panel({[model.name for _, model in self.opened]}, method={self.method})"

    @classmethod
    def load(cls, name: str | Path, **settings: Any) -> "Panel":
        """Return a saved panel, by name or path. `settings` are as for `Panel`, and win over the file's."""
        return cls(**saved.read_panel(name) | settings)

    def save(self, name: str | Path) -> Path:
        """Write the members, method and budget to a TOML file, which holds no key. Return its path."""
        return saved.write_panel(name, self.members, self.method, budget=self.budget, quorum=self.quorum)

    def ask(
        self,
        question: str | Question,
        *,
        on_event: Callable[[Event], None] | None = None,
        **options: Unpack[AskOptions],
    ) -> Verdict:
        """Put one question to the panel. `on_event` hears the members' replies as they stream in."""
        return wait_for(self.ask_async(question, on_event=on_event, **options))

    async def ask_async(
        self,
        question: str | Question,
        *,
        on_event: Callable[[Event], None] | None = None,
        **options: Unpack[AskOptions],
    ) -> Verdict:
        asked = make_question(question, self.store, **options)
        seed = secrets.randbits(48) if self.seed is None else self.seed
        seats = await self.seats()
        kind = self.hosting.kind if self.hosting else "ask"
        run = name_run(kind, asked.text[:200], asked, 1, self.setup(seats, seed))
        if self.hosting and self.hosting.on_named:
            self.hosting.on_named(run.id)
        async with checked_job(self, run, seats, lambda: [asked], fresh=self.seed is None) as (job, store):
            named = replace(asked, id=asked.id or run.id)
            shared = self.hosting and self.hosting.shared_budget
            in_haste = not self.wait_for_all and (not shared or shared.lost < shared.limit / 8)
            verdict = await job.discuss(seats, self.method, named, on_event=on_event, in_haste=in_haste)
            await store.keep(0, Result(asked, verdict))
        return verdict

    def run(self, data: Any, **options: Any) -> Any:
        """Answer a file, data frame or iterable of questions. See `run_async`."""
        return wait_for(self.run_async(data, **options))

    async def run_async(
        self,
        data: Any,
        *,
        out: str | Path | None = None,
        keep_rows: bool = True,
        review: Review | str | Path | None = None,
        on_progress: Callable[[Summary], None] | None = None,
        **layout: Any,
    ) -> Any:
        """Return a `Table` with a row for each question; for a data frame, a frame of the same kind.

        `layout` says how rows become questions (see `Layout`). Rows are also written to `out`, and with
        `keep_rows=False` only there, so that memory stays flat. The same call again resumes from the store.
        `review` is a file for the rows that a person should check.
        """
        table = await Running(self, data, out, layout).run(keep_rows, review, on_progress or (lambda _: None))
        frame = like(data, table) if keep_rows else None
        return table if frame is None else frame

    def fit(self, data: Any, **options: Any) -> "FittedPanel":
        """Learn from these questions whom to ask and when to stop, and return that panel. See `fit_async`."""
        return wait_for(self.fit_async(data, **options))

    async def fit_async(
        self, data: Any, *, on_progress: Callable[[Summary], None] | None = None, **options: Any
    ) -> "FittedPanel":
        """Ask each member each question once, through the store and under the budget.

        goal: "cheap" (the best member's accuracy at least cost), "best", or the dollars that a question may cost.
        method: "router", or a discussion to try on what stays in dispute.
        also: further sources of questions, such as corrected review files.
        samples: with one member, the most samples to draw.
        out: the JSON file to write. The rest is the layout, as for `run`.
        """
        from folkmoot.panel.fit import Fitting

        return await Fitting(self, data, **options).run(on_progress)

    def forecast_ask(self, question: str | Question, **options: Unpack[AskOptions]) -> Forecast:
        """Return the likely and worst-case calls and cost of `ask`. It calls no model."""
        return wait_for(forecast_job(self, [make_question(question, self.store, **options)]))

    def forecast_run(self, data: Any, *, out: str | Path | None = None, **layout: Any) -> Forecast:
        """Return the same for `run`, as if the store were empty."""
        return wait_for(forecast_job(self, Running(self, data, out, layout).questions()))

    async def seats(self, *, identify: bool = True) -> list[Seat]:
        """Seat the members, fetching local models if need be. Without `identify` they do only for a forecast."""
        return list(self.hosting.seats) if self.hosting else await seat(self.opened, identify=identify)

    def dataset(self, data: Any, **layout: Any) -> Dataset:
        """Read and check questions as `run` does."""
        replayed = all(model.recorded for _, model in self.opened)
        dataset = load(data, Layout(seed=self.seed or 0, ids_only=replayed, **layout))
        if layout.get("swap"):
            mirror_of(dataset.form)
        return dataset

    def setup(self, seats: Sequence[Seat], seed: int) -> dict[str, Any]:
        """Return all about the panel that decides its verdicts, as the store keeps it."""
        members = [
            {"name": s.name, "model": s.identity, "persona": s.persona, "params": s.params, "max_tokens": s.max_tokens}
            for s in seats
        ]
        method = {"method": self.method.name, "options": self.method.settings(), "sources": self.method.sources()}
        return {"members": members, **method, "seed": seed, "quorum": self.quorum}


def default_panel() -> dict[str, Any]:
    """Return the arguments of the panel that is used when no member is named."""
    if saved.panel_path(saved.DEFAULT_NAME).exists():
        log.info("Using the panel saved as %s.", saved.DEFAULT_NAME)
        return saved.read_panel(saved.DEFAULT_NAME)
    log.warning(
        "No models were named, so the panel is local and free: three seats of %s. That is a small model, and "
        "often wrong. Name better ones with -m, such as -m ollama/qwen3 -m openai/gpt-5-mini.",
        DEFAULT_MODEL.rpartition("/")[2],
    )
    return {"members": [DEFAULT_MODEL] * 3}
