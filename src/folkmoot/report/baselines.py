"""Scoring the baselines that come free with an arm by a metric of the reader's choice."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from folkmoot.core import InputError
from folkmoot.core.sync import wait_for
from folkmoot.experiments.outcomes import ACCURACY, Outcomes
from folkmoot.metrics import METRICS, Metric, Scores, find_metrics, score, with_answer
from folkmoot.runs.marks import Marks
from folkmoot.runs.openings import Said, openings, plain_vote
from folkmoot.store import Result

_OWNERS = {"f1": "squad", "exact": "squad", "correct": "multichoice"}  # other scores start with their metric's name


def baselines(result: Result, members: Sequence[str], marks: Marks) -> list[Said]:
    """Return what those members said that were asked alone, and then their vote."""
    said = openings(result, members)
    return [*said, plain_vote(result, said, marks)] if said else []


def metric_behind(name: str) -> str:
    """Return the name of the metric that gives this score, such as `rouge` for `rougeL`."""
    owners = (metric for metric in METRICS if name.startswith(metric) and ":" not in name)
    return _OWNERS.get(name) or next(owners, name)


def free_metric(name: str | None) -> Metric | None:
    """Return the metric of this name or score, unless it needs a judge or is known only by its stored scores."""
    if name is not None and name != ACCURACY:
        source = metric_behind(name)
        with suppress(InputError):
            [metric] = find_metrics([source])
            return metric if name == source or name in metric.keys else None
    return None


def score_openings(outcomes: Outcomes, dataset: str, metric: Metric) -> list[Scores]:
    """Score all that `baselines` gives for each record of the data set, in that order."""

    def results() -> Iterator[Result]:
        for result in outcomes.results():
            arm = outcomes.arms[result.arm]
            for said in baselines(result, arm.members, Marks(result)) if arm.dataset == dataset else ():
                yield with_answer(result, said.answer, said.text)

    return wait_for(score([metric], results()))
