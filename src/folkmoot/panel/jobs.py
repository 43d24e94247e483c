"""What every job of a panel begins with: a name in the store, the checks, and a ceiling on spending."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from folkmoot.core import Question
from folkmoot.engine import Forecast, Job, Seat, digest, open_job
from folkmoot.fitting.forecast import foresee
from folkmoot.models import connections
from folkmoot.runs.consent import agree_limit, check_context, still_to_do
from folkmoot.store import Run, Store

if TYPE_CHECKING:
    from folkmoot.panel.panel import Panel


def name_run(kind: str, title: str, content: object, count: int, setup: dict[str, object]) -> Run:
    """The same content under the same setup is the same run, which is what lets it resume."""
    return Run(digest(kind, content, setup).hex()[:12], kind, title, setup, count)


async def forecast_job(panel: "Panel", questions: Iterable[Question]) -> Forecast:
    return await foresee(await panel.seats(identify=False), panel.method, questions)


@asynccontextmanager
async def checked_job(
    panel: "Panel", run: Run, seats: Sequence[Seat], questions: Callable[[], Iterable[Question]], *, fresh: bool = False
) -> AsyncIterator[tuple[Job, Store]]:
    async def foresee_rest() -> Forecast:
        return still_to_do(await foresee(seats, panel.method, questions()), panel.store, run)

    async with connections():
        await check_context(seats, questions())
        ceiling = await agree_limit(seats, panel.budget, foresee_rest, panel.confirm)
        async with open_job(
            panel.store,
            run,
            budget=ceiling,
            seed=run.setup["seed"],
            quorum=panel.quorum,
            hosting=panel.hosting,
            fresh=fresh,
        ) as job:
            yield job
