"""What was said in a discussion, and what came of it."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from folkmoot.core.messages import ToolCall
from folkmoot.core.model import Completion, Token
from folkmoot.core.question import Answer

Status = Literal["answered", "abstained", "no_answer", "over_budget", "failed"]


class Usage(Struct, kw_only=True):
    """Calls, tokens and dollars. A total with an unknown part is None."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0

    def add(self, other: "Usage") -> None:
        self._add(other.calls, other)

    def add_call(self, completion: Completion) -> None:
        self._add(1, completion)

    def add_all(self, others: Iterable["Usage"]) -> None:
        for other in others:
            self._add(other.calls, other)

    def _add(self, calls: int, other: "Usage | Completion") -> None:
        self.calls += calls
        self.input_tokens = _plus(self.input_tokens, other.input_tokens)
        self.output_tokens = _plus(self.output_tokens, other.output_tokens)
        cost = _plus(self.cost_usd, other.cost_usd)
        # Rounding keeps a total the same in whatever order its parts arrive.
        self.cost_usd = cost and round(cost, 12)


def _plus(a: Any, b: Any) -> Any:
    return None if a is None or b is None else a + b


class Reply(Usage, kw_only=True, omit_defaults=True):
    """What one member said at one step, with its repair request if it needed one."""

    seat: int
    member: str
    step: str
    round: int
    turn: int = 0  # its place in the round, where members speak one by one
    text: str = ""
    answer: Answer | None = None
    states_answer: bool = True  # False for a ballot, a critique and the like
    value: Any = None  # what was read from a reply that states no answer
    heard: tuple[int, ...] = ()  # the seats that it was shown, in the order shown
    error: str | None = None
    cut_off: bool = False  # it ran into the output cap
    tokens: tuple[Token, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    seconds: float | None = 0.0  # what its calls took when they were made, past any queue; None if not timed


class Dissent(Struct, frozen=True):
    """An answer that lost, and who held it at the end."""

    answer: Answer
    members: list[str]
    reply: str
    choice: str | None = None  # the option's text


class Change(Struct, frozen=True):
    """A member changed its answer."""

    member: str
    round: int
    before: Answer | None
    after: Answer | None
    toward: list[str]  # who held the new answer already


class FieldVerdict(Struct, frozen=True):
    answer: Answer | None
    confidence: float | None


class VerdictData(Usage, kw_only=True):
    """The fields of a `Verdict`, apart from how it shows itself."""

    id: str = ""
    question: str = ""
    status: Status = "answered"
    answer: Answer | None = None
    choice: str | None = None  # the chosen option's text
    reply: str = ""  # a full reply that gives the answer
    confidence: float | None = None
    confidence_kind: str = "agreement"  # what the share is a share of, or "calibrated"
    tie: bool = False  # the tie rule decided
    fields: dict[str, FieldVerdict] = {}
    dissent: list[Dissent] = []
    stop: str = ""  # why the talk ended
    rounds: int = 0  # rounds of talk after round 0
    answers: list[dict[str, Answer | None]] = []  # for each round from 0, each speaker's answer
    changes: list[Change] = []
    failures: dict[str, str] = {}  # members that were left out, with the reason
    notes: list[str] = []
    details: dict[str, Any] = {}  # whatever else the method found
    transcript: list[Reply] = []
    seconds: float = 0.0  # on the clock, queues included
    model_seconds: float | None = None  # along the longest chain of calls, stored ones too, with no queue
