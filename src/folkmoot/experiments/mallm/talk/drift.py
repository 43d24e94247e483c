"""The judge that guards against drift ("Stay Focused: Problem Drift in Multi-Agent Debate", arXiv 2502.19559)."""

from dataclasses import dataclass, field, replace

from folkmoot.answers import same_answer
from folkmoot.core import unknown
from folkmoot.engine import PROSE, Discussion, Seat
from folkmoot.experiments.mallm.record import Judgement
from folkmoot.experiments.mallm.talk.memory import Memory, Post
from folkmoot.parts import poll

_COMPARE = "You judge two drafts. Their order and their length say nothing about which is better."
_ADVISE = (
    "You are the judge of this discussion, which may be drifting from the question. Tell the members in two or "
    "three sentences how to discuss it better. Do not answer the question yourself."
)


def find_judge(d: Discussion, member: str | int | None) -> Seat | None:
    """Return the member with this name, or in this seat, counted from 0."""
    if member is None:
        return None
    for place, seat in enumerate(d.seats):
        if str(member) in (seat.name, seat.model.name, str(place)):
            return seat
    raise unknown("judge_model_name, which must be a member or its seat:", str(member), (s.name for s in d.seats))


@dataclass
class DriftJudge:
    memory: Memory
    seat: Seat | None  # with none, the first panelist that has not failed
    intervention: str | None
    always: bool
    judgements: list[Judgement] = field(default_factory=list)

    async def review(self, d: Discussion) -> str | None:
        """Compare the draft of the turn before with this turn's, and return the intervention that is due."""
        if not self.intervention or self.memory.turn < 2:
            return None
        older, newer = self._standing(self.memory.turn - 1), self._standing(self.memory.turn)
        drifted = await self._prefers(d, older, newer) if older and newer else None
        intervention = self.intervention if drifted or self.always else None
        before, after = (post.proposal if post else None for post in (older, newer))
        self.judgements.append(Judgement(self.memory.turn, before, after, drifted, intervention))
        return intervention

    async def advise(self, d: Discussion) -> None:
        memory = self.memory
        this_turn = [post for post in memory.posts if post.turn == memory.turn]
        for judge in self._alone(d).seats:
            history = memory.dialogue(None, this_turn)
            reply = await d.ask(judge, _ADVISE, step="policy", history=history, expect=PROSE, bare=True)
            memory.add(Post(memory.turn, judge, "judge", [reply], frozenset(memory.numbers), this_turn))

    async def _prefers(self, d: Discussion, older: Post, newer: Post) -> bool | None:
        if self._is_same(older, newer):
            return False
        drafts = [self.memory.quote(post) for post in (older, newer)]
        result = await poll(self._alone(d), drafts, step="drift", preface=_COMPARE, dearest=0)
        return None if result.is_void else result.counted.leaders == [0]

    def _alone(self, d: Discussion) -> Discussion:
        seats = [self.seat] if self.seat else d.among(self.memory.panelists).seats[:1]
        return d.among(replace(seat, persona="") for seat in seats)

    def _standing(self, turn: int) -> Post | None:
        """The newest draft at the end of a turn, or the newest message where nobody has proposed one."""
        said = [post for post in reversed(self.memory.own_posts()) if post.turn <= turn]
        return next((post for post in said if post.proposal is not None), said[0] if said else None)

    def _is_same(self, a: Post, b: Post) -> bool:
        if a.proposal is None or b.proposal is None:
            return a.text == b.text
        return same_answer(self.memory.form, a.proposal, b.proposal)
