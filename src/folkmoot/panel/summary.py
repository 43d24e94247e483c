"""Running totals of a run."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from folkmoot import tally
from folkmoot.answers import choice_text, is_correct
from folkmoot.core import Answer, Form, Item, Usage, Verdict
from folkmoot.panel.scoring import is_right
from folkmoot.stats.confusion import Confusion

_MOST_NOTES = 20


@dataclass
class Share:
    count: float = 0
    of: int = 0

    def add(self, value: float) -> None:
        self.count, self.of = self.count + value, self.of + 1

    @property
    def value(self) -> float | None:
        return self.count / self.of if self.of else None


def _shares() -> dict[str, Share]:
    return defaultdict(Share)


@dataclass
class Summary:
    """Failures and missing answers count as wrong. `statuses` shows them apart."""

    run: str
    form: Form
    questions: int
    members: list[str] = field(default_factory=list)  # the panel's seats, by name
    seconds: float = 0.0
    statuses: Counter[str] = field(default_factory=Counter)
    usage: Usage = field(default_factory=Usage)
    paid: Usage | None = None  # at the end: the calls really made, as against those read from the store
    accuracy: Share = field(default_factory=Share)
    member_accuracy: dict[str, Share] = field(default_factory=_shares)  # alone, in round 0
    field_accuracy: dict[str, Share] = field(default_factory=_shares)
    # By field ("" for a plain answer) and, where any number of labels may apply, by label ("" otherwise).
    confusions: dict[tuple[str, str], Confusion] = field(default_factory=lambda: defaultdict(Confusion))
    unanimous: Share = field(default_factory=Share)  # in round 0
    pair_agreement: Share = field(default_factory=Share)  # the chance that two members agree in round 0
    order_changed: Share = field(default_factory=Share)
    member_order_changed: dict[str, Share] = field(default_factory=_shares)
    left_out: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)  # why each member was first left out
    notes: Counter[str] = field(default_factory=Counter)
    declined: Share = field(default_factory=Share)  # this and the next only under `max_error`
    accuracy_of_answers: Share = field(default_factory=Share)
    drift: str = ""  # how the run differs from what a fitted panel was fitted on

    @property
    def done(self) -> int:
        return self.statuses.total()

    @property
    def unfinished(self) -> int:
        """How many questions running the job again would take up."""
        return self.statuses["failed"] + self.statuses["over_budget"]

    def add(self, item: Item, verdict: Verdict, correct: bool | None) -> None:
        self.statuses[verdict.status] += 1
        self.usage.add(verdict)
        self.add_remarks(verdict)
        alone = verdict.answers[0] if verdict.answers else {}
        if len(alone) > 1:
            self._add_agreement(item.question, list(alone.values()))
        if verdict.details.get("order_changed") is not None:
            self.order_changed.add(verdict.details["order_changed"])
            for member, changed in verdict.details["order_changed_members"].items():
                self.member_order_changed[member].add(changed)
        if item.reference is not None:
            self.accuracy.add(bool(correct))
            for member in {**alone, **verdict.failures} if alone else ():
                self.member_accuracy[member].add(is_right(item, alone.get(member)))
            self._add_labels("", self.form, item.reference, verdict.answer)

    def add_remarks(self, verdict: Verdict) -> None:
        for member, reason in verdict.failures.items():
            self.left_out[member] += 1
            self.reasons.setdefault(member, reason)
        for note in verdict.notes:
            if note in self.notes or len(self.notes) < _MOST_NOTES:
                self.notes[note] += 1

    def _add_agreement(self, form: Form, answers: list[Answer | None]) -> None:
        sizes = [len(camp.seats) for camp in tally.camps(form, [dict(enumerate(answers))])]
        self.unanimous.add(sizes == [len(answers)])
        self.pair_agreement.add(sum(size * (size - 1) for size in sizes) / (len(answers) * (len(answers) - 1)))

    def _add_labels(self, name: str, form: Form, reference: Any, answer: Any) -> None:
        for part in form.fields:
            wanted, given = reference.get(part.name), (answer or {}).get(part.name)
            if wanted is not None:
                self.field_accuracy[part.name].add(is_correct(part, given, wanted))
                self._add_labels(part.name, part, wanted, given)
        if form.answer_type == "labels":
            for label in form.choices:
                self.confusions[name, label].add(_yes_or_no(label in reference), _yes_or_no(label in (answer or ())))
        elif form.answer_type == "boolean":
            self.confusions[name, ""].add(reference, answer)
        elif form.choices:  # only where all rows share them
            self.confusions[name, ""].add(choice_text(form, reference) or reference, choice_text(form, answer))


def _yes_or_no(truth: bool) -> str:
    return "yes" if truth else "no"
