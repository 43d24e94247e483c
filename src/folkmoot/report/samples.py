"""A run's records, read into numbers with no text."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import nan
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from folkmoot.answers import is_long
from folkmoot.core import Usage, Verdict
from folkmoot.experiments.outcomes import ACCURACY, Arm, Outcomes, Record
from folkmoot.metrics import COMPUTED, JUDGE_FAILED
from folkmoot.report.baselines import baselines, metric_behind
from folkmoot.report.talk import Course, TalkCounts, course_of
from folkmoot.runs.marks import Marks
from folkmoot.runs.openings import Said, failed_members
from folkmoot.runs.scoring import UNFINISHED, is_comparable, is_finished, is_hard_pick
from folkmoot.stats.intervals import Scores, by_question
from folkmoot.stats.pairing import Share

Questions: TypeAlias = NDArray[np.bool_]
"""Some of a data set's questions: whether each is one of them."""

_MOST_LONG_ANSWERS = 0.25


class Series:
    """The scores and effort of one arm, or of a baseline that came free with it, question by question."""

    def __init__(self) -> None:
        self._answered = array("l")
        self._effort: dict[str, array[float]] = defaultdict(lambda: array("d"))  # in step with `_answered`
        self._questions: dict[str, array[int]] = defaultdict(lambda: array("l"))
        self._scores: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, question: int, scores: Mapping[str, float], effort: Mapping[str, float | None]) -> None:
        self._answered.append(question)
        for measure, amount in effort.items():
            self._effort[measure].append(nan if amount is None else amount)
        self._score(question, scores)

    def miss(self, question: int, metrics: Iterable[str]) -> None:
        """Note a question that these metrics would have scored, had it been answered."""
        self._score(question, dict.fromkeys(metrics, nan))

    def _score(self, question: int, scores: Mapping[str, float]) -> None:
        for metric, score in scores.items():
            self._questions[metric].append(question)
            self._scores[metric].append(score)

    @property
    def answers(self) -> int:
        return len(self._answered)

    @property
    def metrics(self) -> list[str]:
        return list(self._scores)

    def scores(self, metric: str, count: int) -> Scores:
        return by_question(self._questions.get(metric, ()), self._scores.get(metric, ()), count)

    def answered(self, metric: str, count: int) -> Questions:
        """Return the questions that it has a score for, or with no metric, an answer."""
        return ~np.isnan(self.scores(metric, count)) if metric else np.isin(np.arange(count), self._answered)

    def scorable(self, metric: str) -> set[int]:
        return set(self._questions.get(metric, ()))

    def is_pass_or_fail(self, metric: str) -> bool:
        return bool(np.isin(np.nan_to_num(self._scores.get(metric, ())), (0, 1)).all())

    def effort(self, measure: str, among: Questions) -> Scores:
        """Return its calls, tokens or the like for each answer to these questions, with NaN where unknown."""
        return np.array(self._effort[measure])[among[np.array(self._answered, dtype=np.intp)]]


class Sample:
    """All that the report needs of one arm."""

    def __init__(self, arm: Arm, questions: dict[str, int], fewest_failed: dict[int, int]) -> None:
        self.arm = arm
        self.questions = questions  # each id's place, shared by the arms of one data set
        self.own, self.vote = Series(), Series()
        self.panel = tuple((member, self.model(member)) for member in arm.members)
        self.members = {member: Series() for member in arm.members}
        self.not_alone: set[str] = set()  # members that were not always asked alone first
        self.statuses: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()  # by member, in whatever round
        self.reasons: dict[str, str] = {}  # why each first failed
        self.short_handed = 0  # verdicts in which some member failed
        self.passed_over = 0  # repeats in which more members failed than in another repeat of the question
        self.fewest_failed = fewest_failed  # members, by question, in any of its repeats so far
        self.counted_too_many = False  # a repeat was counted before a fuller one came
        self.unmarked = 0  # by the judge
        self.accuracy = Share()  # as in a run's summary: of all that it finished, declined or not
        self.hard_picks = Share()  # how many of a review file's unsure rows were right
        self._long_answers = 0
        self._courses: dict[Course, array[int]] = defaultdict(lambda: array("l"))  # and the questions that took each

    def model(self, member: str) -> str:
        return self.arm.models.get(member, member)

    @property
    def is_one_answer(self) -> bool:
        """Whether the arm is no more than one of its members answering alone."""
        arm = self.arm
        is_lone_vote = arm.method == "vote" and len(arm.members) == 1
        return arm.method == "single" or is_lone_vote or bool(arm.options.get("use_baseline"))

    @property
    def has_vote(self) -> bool:
        """Long answers seldom match, so where they are usual a count of them is no fair rival."""
        return self._long_answers < self.vote.answers * _MOST_LONG_ANSWERS

    @property
    def verdicts(self) -> int:
        return self.statuses.total()

    @property
    def unfinished(self) -> int:
        return sum(self.statuses[status] for status in UNFINISHED)

    def talk(self, among: Questions) -> TalkCounts:
        taken = {course: np.array(questions)[among[questions]] for course, questions in self._courses.items()}
        taken = {course: questions for course, questions in taken.items() if len(questions)}
        repeats = np.bincount(np.concatenate([np.empty(0, int), *taken.values()]))
        weights = {course: float((1 / repeats[questions]).sum()) for course, questions in taken.items()}
        return TalkCounts(self.arm.members, {course: len(questions) for course, questions in taken.items()}, weights)

    def add(self, record: Record, opening_scores: Iterator[dict[str, float]]) -> None:
        result, verdict = record.result, record.result.verdict
        question = self.questions.setdefault(record.question_id, len(self.questions))
        marks, has_reference = Marks(result), result.reference is not None
        self._count(verdict)
        openings = baselines(result, self.arm.members, marks)
        is_passed_over = is_comparable(verdict) and self._has_fuller_repeat(question, openings)
        self.passed_over += is_passed_over
        if is_comparable(verdict) and not is_passed_over:
            self.own.add(question, marked(record.scores), _effort(verdict))
            self.unmarked += bool(record.scores.get(JUDGE_FAILED))
            if has_reference:
                self._courses[course_of(result, marks)].append(question)
        else:
            self.own.miss(question, [*[ACCURACY] * has_reference, *result.scores])
        if is_finished(verdict) and has_reference:
            (self.hard_picks if is_hard_pick(verdict) else self.accuracy).add(bool(result.correct))
        heard = set()
        for said in openings:
            scores = {ACCURACY: float(marks.is_right(said.answer))} if has_reference else {}
            scores |= next(opening_scores, {})
            series = self.members[said.member] if said.member else self.vote
            if said.counts and not is_passed_over:
                series.add(question, scores, _spending(said.replies))
                self._long_answers += not said.member and is_long(result.question, said.answer)
            else:
                series.miss(question, scores)
            heard.add(said.member)
        if is_finished(verdict):
            self.not_alone |= self.members.keys() - heard

    def _has_fuller_repeat(self, question: int, openings: Iterable[Said]) -> bool:
        """A member is scored only on the repeats that it answered, so its panel must be too."""
        if self.arm.repeats == 1:
            return False
        failed = sum(not said.counts for said in openings)
        if failed < self.fewest_failed.setdefault(question, failed):
            self.fewest_failed[question], self.counted_too_many = failed, True
        return failed > self.fewest_failed[question]

    def _count(self, verdict: Verdict) -> None:
        self.statuses[verdict.status] += 1
        self.short_handed += bool(verdict.failures)
        for member, reason in failed_members(verdict, self.arm.members).items():
            self.failures[member] += 1
            self.reasons.setdefault(member, reason)


def gather(outcomes: Outcomes, opening_scores: Mapping[str, Iterable[dict[str, float]]]) -> list[Sample]:
    """`opening_scores` are further scores for each data set's free baselines, in the order in which they come."""
    questions: dict[str, dict[str, int]] = defaultdict(dict)

    def read(fewest_failed: Iterable[dict[int, int]]) -> list[Sample]:
        pairs = zip(outcomes.arms, fewest_failed, strict=True)
        samples = [Sample(arm, questions[arm.dataset], fewest) for arm, fewest in pairs]
        further = {dataset: iter(opening_scores.get(dataset, ())) for dataset in questions}
        for record in outcomes:
            sample = samples[record.arm]
            sample.add(record, further[sample.arm.dataset])
        return samples

    samples = read({} for _ in outcomes.arms)
    return read(s.fewest_failed for s in samples) if any(s.counted_too_many for s in samples) else samples


def marked(scores: dict[str, float]) -> dict[str, float]:
    """Where a judge was silent, the answer has no mark. It is not a bad one."""
    if not scores.get(JUDGE_FAILED):
        return scores
    return {name: score if metric_behind(name) in COMPUTED else nan for name, score in scores.items()}


def _spending(spent: Iterable[Usage]) -> dict[str, float | None]:
    (usage := Usage()).add_all(spent)
    sent, written = usage.input_tokens, usage.output_tokens
    tokens = None if sent is None or written is None else sent + written
    return {"calls": usage.calls, "tokens": tokens, "cost": usage.cost_usd}


def _effort(verdict: Verdict) -> dict[str, float | None]:
    decided = verdict.status == "answered" and bool(verdict.details.get("decided", not verdict.tie))
    return _spending([verdict]) | {"rounds": verdict.rounds, "seconds": verdict.model_seconds, "decided": decided}
