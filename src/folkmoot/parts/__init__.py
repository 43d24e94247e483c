"""The pieces that methods are made of: who hears whom, what members are told, when to stop and how to decide."""

from folkmoot.answers import by_name, letter, type_of
from folkmoot.answers.findings import Check, read_checks, read_findings
from folkmoot.engine import STOP_RULES
from folkmoot.parts.adversary import Adversary, Plant, wanted_answer
from folkmoot.parts.awaiting import maybe_await
from folkmoot.parts.ballots import at_ballot, ballot, candidates, describe
from folkmoot.parts.blending import blended
from folkmoot.parts.critiques import criticise, critiques_of
from folkmoot.parts.decisions import (
    DECISIONS,
    Decision,
    aggregate,
    approval_voting,
    consensus_voting,
    cumulative_voting,
    decide,
    judge,
    plurality,
    ranked_voting,
    simple_voting,
    synthesis,
)
from folkmoot.parts.moderators import MODERATORS, Moderator, a_signal, call_on, chair, dissenter
from folkmoot.parts.options import (
    MOST_ROUNDS,
    ChairOption,
    Count,
    DecisionOption,
    FanoutOption,
    ModeratorOption,
    PersonaOption,
    PlantedOption,
    RoundsOption,
    StopOption,
    StyleOption,
    TopologyOption,
    WeightsOption,
    arrange,
    weights_of,
)
from folkmoot.parts.personas import PERSONAS, Persona, cast, expert, ipip, pupils, split_persona, write_persona
from folkmoot.parts.polls import own_orders, poll
from folkmoot.parts.stops import (
    consistent,
    hybrid,
    majority,
    never,
    oscillating,
    stalled,
    stuck,
    supermajority,
    unanimous,
)
from folkmoot.parts.styles import (
    STYLES,
    Style,
    answer_again,
    instruct,
    justify,
    rebut,
    reconsider,
    rework,
    synthesize,
    weigh,
)
from folkmoot.parts.topologies import TOPOLOGIES, Topology, debate, memory, peers_of, read_by, relay, report
from folkmoot.voting import answer_probability, pooling
from folkmoot.voting.findings import Finding
from folkmoot.voting.findings import merge as merge_findings
from folkmoot.voting.findings import pool as pool_findings

__all__ = [
    "DECISIONS", "MODERATORS", "MOST_ROUNDS", "PERSONAS", "STOP_RULES", "STYLES", "TOPOLOGIES", "Adversary",
    "ChairOption", "Check", "Count", "Decision", "DecisionOption", "FanoutOption", "Finding", "Moderator",
    "ModeratorOption", "Persona", "PersonaOption", "Plant", "PlantedOption", "RoundsOption", "StopOption", "Style",
    "StyleOption", "Topology", "TopologyOption", "WeightsOption", "a_signal", "aggregate", "answer_again",
    "answer_probability", "approval_voting", "arrange", "at_ballot", "ballot", "blended", "by_name", "call_on",
    "candidates", "cast", "chair", "consensus_voting", "consistent", "criticise", "critiques_of", "cumulative_voting",
    "debate", "decide", "describe", "dissenter", "expert", "hybrid", "instruct", "ipip", "judge", "justify", "letter",
    "majority", "maybe_await", "memory", "merge_findings", "never", "oscillating", "own_orders", "peers_of",
    "plurality", "poll", "pool_findings", "pooling", "pupils", "ranked_voting", "read_by", "read_checks",
    "read_findings", "rebut", "reconsider", "relay", "report", "rework", "simple_voting", "split_persona", "stalled",
    "stuck", "supermajority", "synthesis", "synthesize", "type_of", "unanimous", "wanted_answer", "weigh", "weights_of",
    "write_persona",
]  # fmt: skip
