"""Decision protocols: consensus is a stop rule over support, and the rest are decisions."""

from dataclasses import dataclass, field
from typing import Any

from folkmoot.core import Verdict
from folkmoot.engine import Discussion, StopRule
from folkmoot.experiments.mallm.talk.board import Board
from folkmoot.experiments.mallm.talk.record import Held
from folkmoot.experiments.mallm.talk.speaking import Voice
from folkmoot.experiments.mallm.talk.variants import Variants
from folkmoot.parts import decisions, stops
from folkmoot.parts.decisions import DECISIONS, decide, plurality

_CONSENSUS = {
    "majority_consensus": stops.majority,
    "supermajority_consensus": stops.supermajority,
    "unanimity_consensus": stops.unanimous,
    "hybrid_consensus": stops.hybrid,
}
_BUILT_IN: dict[str, Any] = _CONSENSUS | DECISIONS.built_in
PROTOCOLS = DECISIONS.renamed("decision protocol", _BUILT_IN)


def consensus_of(protocol: Any) -> StopRule | None:
    return protocol if protocol in _CONSENSUS.values() else None


@dataclass
class Teller:
    """Applies a protocol at the end of each turn."""

    board: Board
    voice: Voice
    protocol: Any
    vote_turn: int
    last_turn: int
    may_end_early: bool
    variants: Variants | None
    decided: bool = False
    held: list[Held] = field(default_factory=list)

    async def after_turn(self, d: Discussion, ending: str) -> Verdict | None:
        """Return the verdict if the discussion ends here. It does after the last turn, or if `ending` says why."""
        d, turn = d.among(self.board.panelists), self.board.turn
        ending = ending or ("turn limit" if turn == self.last_turn else "")
        if rule := consensus_of(self.protocol):
            self.decided = bool(rule(self.voice.support))
            ends = ending or (self.may_end_early and self.decided)
            return self._stamp(await self._close_consensus(d), "consensus", ending) if ends else None
        if turn < (1 if self.protocol is decisions.consensus_voting else self.vote_turn) and not ending:
            return None
        verdict, is_judge = await self._vote(d), self.protocol is decisions.judge
        if not (ending or (self.may_end_early and (self.decided or is_judge))):
            return None
        reason = "judge" if is_judge else "vote" if "ballot" in verdict.details else "decided"
        return self._stamp(verdict, reason, ending)

    def _stamp(self, verdict: Verdict, reason: str, ending: str) -> Verdict:
        self.decided &= verdict.answer is not None
        verdict.stop = ending if ending and not self.decided else reason
        return verdict

    async def _close_consensus(self, d: Discussion) -> Verdict:
        talk = self.board.talk
        await self.voice.close(d)
        if self.voice.withholds_solutions:
            return await plurality(d, talk)
        best = self.board.best_draft()
        if self.decided or best is None:
            return d.verdict(talk)
        return d.verdict(talk, best.as_position(), tie=talk.lead.tie)

    async def _vote(self, d: Discussion) -> Verdict:
        await self.voice.close(d)
        verdict = await decide(d, self.board.talk, self.protocol)
        self.decided = verdict.answer is not None and not verdict.tie
        ballot = dict(verdict.details.get("ballot", {}))
        kind, candidates = ballot.pop("kind", None), ballot.pop("candidates", [c.answer for c in self.board.talk.camps])
        held = Held(self.board.turn, kind, candidates, verdict.answer, self.decided)
        if kind:
            held.variants["anonymous"] = ballot
            if self.variants and self.protocol not in (decisions.consensus_voting, plurality):
                held.variants |= await self.variants.hold(d, kind)
        self.held.append(held)
        return verdict
