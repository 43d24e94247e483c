"""Finding the outcomes of a run, and scoring them again."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from folkmoot.core import InputError
from folkmoot.core.sync import wait_for
from folkmoot.experiments.mallm.logs import read_logs
from folkmoot.metrics import Metric, Rubric, Scores, find_metrics, score
from folkmoot.panel import Panel
from folkmoot.runs import Job
from folkmoot.runs.consent import Confirm
from folkmoot.runs.members import MemberLike
from folkmoot.runs.outcomes import ACCURACY, Arm, Outcomes, Record
from folkmoot.store import History, Result, Run

__all__ = ["ACCURACY", "Arm", "Outcomes", "Record", "load_outcomes", "rescore"]


def load_outcomes(source: str | Path | None = None, store: str | Path | None = None) -> Outcomes:
    """Return the outcomes of a run (by default the newest), or of a MALLM output file or a folder of them."""
    if source and (isinstance(source, Path) or not source.isalnum() or Path(source).exists()):
        return read_logs(Path(source).expanduser())
    with History(store) as history:
        run = history.run(str(source)) if source else _newest(history)
    return Outcomes.of(run, store)


def rescore(
    source: str | Path | None,
    metrics: str | Sequence[str | Callable[..., object]],
    *,
    store: str | Path | None = None,
    judge: Panel | MemberLike | Sequence[MemberLike] | None = None,
    rubrics: Mapping[str, str | Rubric | Mapping[str, object]] | None = None,
    budget: float | None = None,
    confirm: Confirm | None = None,
) -> Outcomes:
    """Score the answers again, without asking the panel. A run keeps the scores; MALLM's files are left alone.

    `budget` and `confirm` are for a judge that is not a `Panel` already.
    """
    outcomes = load_outcomes(source, store)
    if judge is not None and not isinstance(judge, Panel):
        judge = Panel(judge, "vote", store=store, budget=budget, confirm=confirm)
    found = find_metrics(metrics, judge=judge, rubrics=rubrics, data=outcomes.results())
    if outcomes.run:
        wait_for(score_stored(store, outcomes.run, found))
        return outcomes
    scores = wait_for(score(found, outcomes.results()))
    return replace(outcomes, results=lambda: map(_with_scores, outcomes.results(), scores))


async def score_as_usual(store: str | Path | None, run: str, arms: Mapping[int, Arm]) -> list[str]:
    """Score each of these arms by its data set's usual metrics, and return the names of the scores."""
    names = []
    for usual in dict.fromkeys(arm.usual_metrics for arm in arms.values()):
        places = {place for place, arm in arms.items() if arm.usual_metrics == usual}
        names += await score_stored(store, run, find_metrics(usual), arms=places)
    return list(dict.fromkeys(names))


def fill_usual_scores(outcomes: Outcomes, store: str | Path | None = None) -> None:
    """Score by a named data set's usual metrics what has no scores yet: a plain run, or a stopped experiment."""
    usual = {place: arm for place, arm in enumerate(outcomes.arms) if arm.usual_metrics}
    if outcomes.run and usual:
        bare = {result.arm for result in outcomes.results() if not result.scores}
        wait_for(score_as_usual(store, outcomes.run, {place: usual[place] for place in usual.keys() & bare}))


async def score_stored(
    store: str | Path | None,
    run: str,
    metrics: Sequence[Metric],
    job: Job | None = None,
    arms: Container[int] | None = None,
) -> list[str]:
    """Score a run's results in place, or those of some arms, and return the names of the scores."""
    if not metrics:
        return []
    with History(store) as history:
        positions: list[int] = []

        def results() -> Iterator[Result]:
            for page in history.pages(run):
                due = {at: result for at, result in page.items() if arms is None or result.arm in arms}
                positions.extend(due)
                yield from due.values()

        found = await score(metrics, results(), job=job)
        # By position, since a run that is still going may have gained results meanwhile.
        history.add_scores(run, dict(zip(positions, found, strict=True)))
    return list(dict.fromkeys(name for row in found for name in row))


def _with_scores(result: Result, scores: Scores) -> Result:
    return structs.replace(result, scores=result.scores | scores)


def _newest(history: History) -> Run:
    runs = [*history.runs(1, "run"), *history.runs(1, "experiment")]
    if not runs:
        raise InputError(f"There is no run in {history.path} yet. Make one with `folkmoot run`.")
    return max(runs, key=lambda run: run.started_at)
