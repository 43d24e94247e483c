"""The options that methods share, each described once, and how they are put into effect."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from folkmoot.core import InputError
from folkmoot.engine import STOP_RULES, Discussion, Hook, StopRule, Talk, declared
from folkmoot.parts.adversary import Adversary, wanted_answer
from folkmoot.parts.decisions import DECISIONS, Decision, is_carried
from folkmoot.parts.moderators import MODERATORS, Chair, Moderator
from folkmoot.parts.personas import PERSONAS, Persona, Personas
from folkmoot.parts.stops import unanimous
from folkmoot.parts.styles import STYLES, Style
from folkmoot.parts.topologies import TOPOLOGIES, Topology

MOST_ROUNDS = 1000

Count = Annotated[int, Meta(ge=0, le=MOST_ROUNDS)]

RoundsOption = Annotated[Count | None, Meta(description="Most rounds of talk. With none: 2, or 1 on long text.")]
TopologyOption = Annotated[Topology | str, TOPOLOGIES, Meta(description="Whom each member reads.")]
FanoutOption = Annotated[
    Annotated[int, Meta(ge=1)] | None, Meta(description="Each member reads only this many, drawn anew every round.")
]
StyleOption = Annotated[Style | str, STYLES, Meta(description="What a member is told to do when it answers again.")]
StopOption = Annotated[StopRule | str, STOP_RULES, Meta(description="When the talk ends early.")]
DecisionOption = Annotated[Decision | str, DECISIONS, Meta(description="How the answer is chosen at the end.")]
PersonaOption = Annotated[
    Persona | str | None, PERSONAS, Meta(description="Who the members are told they are, once talk begins.")
]
ModeratorOption = Annotated[
    Moderator | str | None, MODERATORS, Meta(description="Calls on members one at a time, and may end the talk.")
]
ChairOption = Annotated[
    int, Meta(ge=0, description="The seat, from 0, that moderates or decides where one model does.")
]
PlantedOption = Annotated[
    bool | int | float | str,
    Meta(description="Add a member that argues for this answer; with true, for one that nobody gave."),
]
WeightsOption = Annotated[
    tuple[Annotated[float, Meta(gt=0, le=1e9)], ...],
    Meta(description="One weight for each member. With none, all are equal."),
]


def arrange(
    d: Discussion,
    rounds: int | None,
    stop: StopRule | str,
    decision: Decision | str | None,
    persona: Persona | str | None = None,
    moderator: Moderator | str | None = None,
    chair: int = 0,
    planted: bool | float | str = False,
) -> Discussion:
    """Check the shared options against the panel, and return a view with the hooks that they call for.

    Given the `decision`, a panel that need not wait for all may leave slow members behind. Each round must then end
    on its one `respond`.
    """
    if chair >= len(d.seats):
        raise InputError(f"The chair is seat {chair}. Give 0 to {len(d.seats) - 1}: seats count from 0.")
    # Other stop rules compare whole rounds, so under a moderator they wait for the round to end.
    in_mid_round = None if declared(stop := STOP_RULES.get(stop), "every_round") else unanimous
    hooks: list[Hook] = [Personas(persona)] if persona else []
    if (wanted := wanted_answer(d, planted, has_talk=rounds != 0)) is not False:
        hooks.append(Adversary(wanted))
    elif decision:
        hooks.append(_Foregone(rounds, stop, DECISIONS.get(decision)))
    return d.with_hooks(*hooks, Chair(d.seats[chair].index, moderator, in_mid_round))


@dataclass
class _Foregone(Hook):
    """Sees when the talk ends with this round and its leader wins."""

    rounds: int | None
    stop: StopRule
    decision: Decision

    def is_settled(self, d: Discussion, talk: Talk) -> bool:
        is_last = d.is_last or self.rounds == 0
        return is_carried(self.decision, talk) and bool(
            is_last or (declared(self.stop, "by_share") and self.stop(talk))
        )


def weights_of(d: Discussion, weights: tuple[float, ...]) -> list[float]:
    if weights and len(weights) != len(d.seats):
        raise InputError(f"There are {len(weights)} weights for {len(d.seats)} members. Give one for each.")
    return list(weights or [1.0] * len(d.seats))
