"""What a run does for a fitted panel: state the guarantee, pick rows for review, and notice drift."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from folkmoot.core import InputError, Item, Verdict
from folkmoot.datasets import Dataset
from folkmoot.engine import Method, Seat
from folkmoot.fitting import conditions
from folkmoot.fitting.coverage import Coverage
from folkmoot.fitting.fitted import describe_doubt, policy_of, seats_of
from folkmoot.fitting.guarantee import bar_for, describe_guarantee
from folkmoot.fitting.policy import Outlook
from folkmoot.fitting.review import Picker, Review, describe_uncorrected, mark_pick, open_review
from folkmoot.runs.scoring import is_finished, is_hard_pick
from folkmoot.runs.summary import Share, Summary

log = logging.getLogger("folkmoot")

# Drift is a change that is both beyond chance and large.
_DRIFT_ERRORS, _DRIFT_POINTS, _FEWEST_TO_TELL = 3.0, 0.08, 20


class Watch:
    def __init__(self, method: Method, dataset: Dataset, picker: Picker | None) -> None:
        self._policy, self._dataset, self._picker = policy_of(method), dataset, picker
        self._max_error = method.chosen.get("max_error") if self._policy else None
        self._table = conditions.of_table(dataset.layout.question, dataset.layout.context)
        self._change = ""
        self._agreed, self._right, self._declined, self._coverage = Share(), Share(), Share(), Coverage(dataset.form)

    def announce(self, seats: Sequence[Seat]) -> None:
        """Say, before any call, whether what was measured in fitting holds here."""
        if self._policy is None:
            return
        now = self._table | conditions.of_question(next(iter(self._dataset)).question)
        now |= conditions.of_members(seats_of(seats, self._policy))
        self._change = conditions.describe_change(self._policy, now)
        if self._max_error is not None:
            level = logging.WARNING if self._change else logging.INFO
            log.log(level, "%s", describe_guarantee(self._policy, self._max_error, self._change))

    def add(self, position: int, item: Item, verdict: Verdict, correct: bool | None) -> None:
        """Take note of a verdict, and add to it what only its table shows."""
        if self._picker:
            self._picker.add(position, item, verdict)
        mark_pick(item, verdict)
        if self._change and verdict.confidence_kind == "calibrated":
            verdict.confidence_kind = "estimated"
            verdict.notes.append(describe_doubt(self._change, declines=self._max_error is not None))
        if not is_finished(verdict) or is_hard_pick(verdict):
            return
        if "agreed" in verdict.details and not verdict.failures:
            self._agreed.add(verdict.details["agreed"])
        if self._max_error is not None:
            answered = verdict.status == "answered"
            self._declined.add(verdict.status == "abstained")
            self._coverage.add(item.reference, verdict.details.get("withheld", verdict.answer), given=answered)
            if answered and correct is not None:
                self._right.add(correct)

    def finish(self, summary: Summary) -> None:
        if self._max_error is not None:
            summary.declined, summary.accuracy_of_answers = self._declined, self._right
            summary.seldom_given, summary.unassured = self._coverage.seldom_given(), self._change
        if self._policy and (drift := _drift(self._policy.outlook, self._agreed)):
            summary.drift = drift
            log.warning("%s", drift)


@contextmanager
def watch(
    method: Method, dataset: Dataset, review: Review | str | Path | None, *, seed: int, swaps: bool
) -> Iterator[Watch]:
    policy, max_error = policy_of(method), method.chosen.get("max_error")
    if policy and max_error is not None:
        if swaps:
            raise InputError("The error rate is known for one order of a pair. Set no error rate, or do not swap.")
        bar_for(policy, max_error)  # refuses a rate that fitting does not support
    if problem := describe_uncorrected(dataset):
        log.warning("%s", problem)
    review = Review(review) if isinstance(review, str | Path) else review
    with open_review(review, dataset, seed) if review else nullcontext() as picker:
        yield Watch(method, dataset, picker)


def _drift(outlook: Outlook, agreed: Share) -> str:
    if agreed.value is None or agreed.of < _FEWEST_TO_TELL:
        return ""
    pooled = (outlook.agreed * outlook.questions + agreed.count) / (outlook.questions + agreed.of)
    error = math.sqrt(pooled * (1 - pooled) * (1 / outlook.questions + 1 / agreed.of))
    if abs(agreed.value - outlook.agreed) <= max(_DRIFT_ERRORS * error, _DRIFT_POINTS):
        return ""
    return (
        f"Members agreed on {agreed.value:.0%} of these questions, against {outlook.agreed:.0%} in fitting. The "
        "questions or the models have changed, so the confidence, cost and error rate may not hold. Fit again."
    )
