"""Decision protocols: consensus is a stop rule over support, and the rest are decisions."""

from dataclasses import dataclass, field
from typing import Any

from folkmoot.core import Catalog, Verdict
from folkmoot.engine import STOP_RULES, Discussion, declared
from folkmoot.experiments.mallm.record import Held
from folkmoot.experiments.mallm.talk.alterations import Alterations
from folkmoot.experiments.mallm.talk.generators import ResponseGenerator
from folkmoot.experiments.mallm.talk.memory import Memory
from folkmoot.parts import DECISIONS, decide, hybrid, majority, plurality, supermajority, unanimous

_CONSENSUS: dict[str, Any] = {
    "majority_consensus": majority,
    "supermajority_consensus": supermajority,
    "unanimity_consensus": unanimous,
    "hybrid_consensus": hybrid,
}


class _Protocols(Catalog[Any]):
    def checked(self, function: Any) -> Any:
        return STOP_RULES.checked(function) if declared(function, "consensus") else super().checked(function)


PROTOCOLS = _Protocols(
    "decision protocol", DECISIONS.group, _CONSENSUS | DECISIONS.built_in, DECISIONS.takes, awaited=True
)


@dataclass
class DecisionProtocol:
    memory: Memory
    generator: ResponseGenerator
    rule: Any  # a stop rule that declares `consensus`, or a decision
    vote_turn: int
    may_end_early: bool
    alterations: Alterations | None
    decided: bool = False
    held: list[Held] = field(default_factory=list)

    async def after_turn(self, d: Discussion, ending: str) -> Verdict | None:
        """Return the verdict if the discussion ends here, as it must if `ending` says why."""
        d, kind = d.among(self.memory.panelists), declared(self.rule, "kind")
        if declared(self.rule, "consensus"):
            self.decided = bool(self.rule(self.generator.support))
            if not (ending or (self.may_end_early and self.decided)):
                return None
            verdict, reason = await self._close_consensus(d), "consensus"
        else:
            if d.round < self.vote_turn and kind != "lot" and not ending:
                return None
            verdict = await self._vote(d)
            if not (ending or (self.may_end_early and (self.decided or kind == "judge"))):
                return None
            reason = "judge" if kind == "judge" else "vote" if "ballot" in verdict.details else "decided"
        self.decided &= verdict.answer is not None
        verdict.stop = ending if ending and not self.decided else reason
        return verdict

    async def _close_consensus(self, d: Discussion) -> Verdict:
        talk = self.memory.talk
        await self.generator.close(d)
        if self.generator.withholds_solutions:
            return await plurality(d, talk)
        best = None if self.decided else self.memory.best_draft()
        return d.verdict(talk, best.as_position(), tie=talk.lead.tie) if best else d.verdict(talk)

    async def _vote(self, d: Discussion) -> Verdict:
        talk = self.memory.talk
        await self.generator.close(d)
        verdict = await decide(d, talk, self.rule)
        self.decided = verdict.answer is not None and not verdict.tie
        ballot = dict(verdict.details.get("ballot", {}))
        kind, candidates = ballot.pop("kind", None), ballot.pop("candidates", [camp.answer for camp in talk.camps])
        self.held.append(held := Held(d.round, kind, candidates, verdict.answer, self.decided))
        if kind:
            held.variants["anonymous"] = ballot
            if self.alterations and declared(self.rule, "kind") not in ("lot", "plurality"):
                held.variants |= await self.alterations.hold(d, kind)
        return verdict
