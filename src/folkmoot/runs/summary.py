"""Running totals of a run."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from folkmoot.answers import choice_text, is_correct, type_of
from folkmoot.core import Form, Item, Usage, Verdict
from folkmoot.runs.marks import Marks
from folkmoot.runs.openings import Said, failed_members, openings
from folkmoot.runs.scoring import UNFINISHED, is_comparable, is_finished, is_hard_pick
from folkmoot.runs.swap import had_same_members
from folkmoot.stats.confusion import Confusion
from folkmoot.stats.pairing import Scoreboard, Share, comparable
from folkmoot.store import Result

__all__ = ["Beside", "Share", "Summary"]

_MOST_NOTES = 20
_PANEL = ""  # among the members' names


class Beside(NamedTuple):
    """A member's accuracy alone, and the panel's on the same questions."""

    member: Share
    panel: Share
    apart: bool  # it answered too few of the others' questions, so these are its own


def _shares() -> dict[str, Share]:
    return defaultdict(Share)


@dataclass
class Summary:
    """A run's totals and scores.

    Questions that failed, or that the budget stopped, are in `statuses` and `usage` but in no score.
    """

    run: str
    form: Form
    questions: int
    members: list[str] = field(default_factory=list)  # the panel's seats, by name; only one panel's run has scores
    seconds: float = 0.0
    statuses: Counter[str] = field(default_factory=Counter)
    usage: Usage = field(default_factory=Usage)  # what the verdicts took, each as if alone
    paid: Usage | None = None  # the calls really made, as against those read from the store
    accuracy: Share = field(default_factory=Share)  # one that was declined, or could not be read, is not right
    field_accuracy: dict[str, Share] = field(default_factory=_shares)
    # By field ("" for a plain answer) and, where any number of labels may apply, by label ("" otherwise).
    confusions: dict[tuple[str, str], Confusion] = field(default_factory=lambda: defaultdict(Confusion))
    order_changed: Share = field(default_factory=Share)
    member_order_changed: dict[str, Share] = field(default_factory=_shares)
    left_out: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)  # why each member was first left out
    notes: Counter[str] = field(default_factory=Counter)
    declined: Share = field(default_factory=Share)  # this and the next only under `max_error`
    accuracy_of_answers: Share = field(default_factory=Share)
    seldom_given: str = ""  # under `max_error`: the labels that it never or seldom gave, in words
    unassured: str = ""  # under `max_error`: why the error rate is not assured on this run
    unsure_accuracy: Share = field(default_factory=Share)  # on a review file's unsure rows, which no other score counts
    drift: str = ""  # how the run differs from what a fitted panel was fitted on
    _right: Scoreboard = field(default_factory=Scoreboard, repr=False)
    _agreement: Scoreboard = field(default_factory=Scoreboard, repr=False)
    _skipped: set[str] = field(default_factory=set, repr=False)  # members that the method did not always ask alone

    @property
    def done(self) -> int:
        return self.statuses.total()

    @property
    def unfinished(self) -> int:
        """How many questions running the job again would take up."""
        return sum(self.statuses[status] for status in UNFINISHED)

    @property
    def beside(self) -> dict[str, Beside]:
        """Each member that answered alone in round 0, set beside the panel."""
        together = comparable(self._right.answered, [_PANEL], self._always_asked())
        found = {}
        for member in self.members:
            sides = together if member in together else {_PANEL, member}
            if (alone := self._right.share(member, sides)).of:
                found[member] = Beside(alone, self._right.share(_PANEL, sides), member not in together)
        return found

    @property
    def member_accuracy(self) -> dict[str, Share]:
        """Alone, in round 0. `beside` has the panel's on the same questions."""
        return {member: pair.member for member, pair in self.beside.items()}

    @property
    def unanimous(self) -> Share:
        """In round 0."""
        return self._agreed("all")

    @property
    def pair_agreement(self) -> Share:
        """The chance that two members agree in round 0."""
        return self._agreed("pairs")

    def add(self, item: Item, verdict: Verdict, correct: bool | None) -> None:
        self.statuses[verdict.status] += 1
        self.usage.add(verdict)
        self.add_remarks(verdict)
        if not (self.members and is_finished(verdict)):
            return
        if is_hard_pick(verdict):
            if item.reference is not None:
                self.unsure_accuracy.add(bool(correct))
            return
        result = Result(item.question, verdict, item.reference, correct, gold=item.gold)
        asked, marks = openings(result, self.members), Marks(result)
        if len(asked) < len(self.members):
            self._skipped |= set(self.members) - {said.member for said in asked}
        alone = [said for said in asked if said.counts]
        if len(alone) > 1:
            self._add_agreement(alone, marks)
        if verdict.details.get("order_changed") is not None:
            if had_same_members(item.question, verdict):
                self.order_changed.add(verdict.details["order_changed"])
            for member, changed in verdict.details["order_changed_members"].items():
                self.member_order_changed[member].add(changed)
        if item.reference is not None:
            self.accuracy.add(bool(correct))
            self._add_labels("", self.form, item.reference, verdict.answer)
            if is_comparable(verdict):
                right = {_PANEL: bool(correct)} | {said.member: marks.is_right(said.answer) for said in alone}
                self._right.add(right, right)

    def add_remarks(self, verdict: Verdict) -> None:
        for member, reason in failed_members(verdict, self.members).items():
            self.left_out[member] += 1
            self.reasons.setdefault(member, reason)
        for note in verdict.notes:
            if note in self.notes or len(self.notes) < _MOST_NOTES:
                self.notes[note] += 1

    def _always_asked(self) -> list[str]:
        return [member for member in self.members if member not in self._skipped]

    def _add_agreement(self, alone: list[Said], marks: Marks) -> None:
        sizes = [len(camp.seats) for camp in marks.camps({seat: said.answer for seat, said in enumerate(alone)})]
        pairs = sum(size * (size - 1) for size in sizes) / (len(alone) * (len(alone) - 1))
        self._agreement.add((said.member for said in alone), {"all": sizes == [len(alone)], "pairs": pairs})

    def _agreed(self, figure: str) -> Share:
        """Fewer members agree more easily, so questions on which one failed are left out here too."""
        return self._agreement.share(figure, comparable(self._agreement.answered, self._always_asked()))

    def _add_labels(self, name: str, form: Form, reference: Any, answer: Any) -> None:
        for part in form.fields:
            wanted, given = reference.get(part.name), (answer or {}).get(part.name)
            if wanted is not None:
                self.field_accuracy[part.name].add(is_correct(part, given, wanted))
                self._add_labels(part.name, part, wanted, given)
        if type_of(form).shape is list:
            for label in form.choices:
                self.confusions[name, label].add(_yes_or_no(label in reference), _yes_or_no(label in (answer or ())))
        elif not form.choices and type_of(form).options(form):
            self.confusions[name, ""].add(reference, answer)
        elif form.choices:  # only where all rows share them
            self.confusions[name, ""].add(choice_text(form, reference) or reference, choice_text(form, answer))


def _yes_or_no(truth: bool) -> str:
    return "yes" if truth else "no"
