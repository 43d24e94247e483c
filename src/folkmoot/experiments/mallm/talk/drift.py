"""The judge that guards against drift ("Stay Focused: Problem Drift in Multi-Agent Debate", arXiv 2502.19559)."""

from dataclasses import dataclass, field, replace

from folkmoot.answers import same_answer
from folkmoot.core import unknown
from folkmoot.engine import PROSE, Discussion, Seat
from folkmoot.experiments.mallm.talk.board import Board, Post
from folkmoot.experiments.mallm.talk.record import Judgement
from folkmoot.experiments.mallm.talk.speaking import dialogue, quote_post
from folkmoot.parts.polls import poll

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
    board: Board
    seat: Seat | None  # with none, the first panelist that has not failed
    intervention: str | None
    always: bool
    judgements: list[Judgement] = field(default_factory=list)

    async def review(self, d: Discussion) -> str | None:
        """Compare the draft of the turn before with this turn's, and return the intervention that is due."""
        if not self.intervention or self.board.turn < 2:
            return None
        older, newer = self._standing(self.board.turn - 1), self._standing(self.board.turn)
        drifted = await self._prefers(d, older, newer) if older and newer else None
        intervention = self.intervention if drifted or self.always else None
        before, after = (post.proposal if post else None for post in (older, newer))
        self.judgements.append(Judgement(self.board.turn, before, after, drifted, intervention))
        return intervention

    async def advise(self, d: Discussion) -> None:
        board = self.board
        this_turn = [post for post in board.posts if post.turn == board.turn]
        for judge in self._alone(d).seats:
            history = dialogue(board, None, this_turn)
            reply = await d.ask(judge, _ADVISE, step="policy", history=history, expect=PROSE, bare=True)
            board.add(Post(board.turn, judge, "judge", [reply], frozenset(board.numbers), this_turn))

    async def _prefers(self, d: Discussion, older: Post, newer: Post) -> bool | None:
        if self._is_same(older, newer):
            return False
        drafts = [quote_post(self.board, post) for post in (older, newer)]
        result = await poll(self._alone(d), drafts, step="drift", preface=_COMPARE, dearest=0)
        return None if result.is_void else result.counted.leaders == [0]

    def _alone(self, d: Discussion) -> Discussion:
        seats = [self.seat] if self.seat else d.among(self.board.panelists).seats[:1]
        return d.among(replace(seat, persona="") for seat in seats)

    def _standing(self, turn: int) -> Post | None:
        """The newest draft at the end of a turn, or the newest message where nobody has proposed one."""
        said = [post for post in reversed(self.board.own_posts()) if post.turn <= turn]
        return next((post for post in said if post.proposal is not None), said[0] if said else None)

    def _is_same(self, a: Post, b: Post) -> bool:
        if a.proposal is None or b.proposal is None:
            return a.text == b.text
        return same_answer(self.board.form, a.proposal, b.proposal)
