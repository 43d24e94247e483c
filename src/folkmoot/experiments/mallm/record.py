"""The shape of `verdict.details` for `mallm`. `msgspec.convert(verdict.details, Record)` reads it back.

Members are known by `seat`, as in the transcript, and `replies` are places in `verdict.transcript`.
"""

from typing import Any

from msgspec import Struct

from folkmoot.core import Answer


class Agent(Struct):
    seat: int
    member: str
    model: str
    persona: str
    description: str
    neutral: bool


class Message(Struct):
    """Its text is that of its replies, joined by a line break."""

    id: int
    turn: int
    seat: int
    contribution: str  # draft, improve or judge
    replies: list[int]
    agreement: bool | None
    solution: int | None  # a place in `Record.solutions`
    draft_shown: int | None  # the id of the message whose solution was put to the speaker
    received_by: list[int]  # seats
    saw: list[int]  # ids


class Held(Struct):
    """A decision at the end of a turn. With no `kind` there was no ballot: a judge ruled, or one answer stood alone.

    Each variant has `votes` (each a `seat`, the candidates in the `order` that it saw, and its `points` by candidate,
    or null if spoilt), `scores` and `leaders`, with the `confidences` shown, if any; or else only `skipped`, the
    reason. `anonymous` is the one that decides.
    """

    turn: int
    kind: str | None
    candidates: list[Answer]
    answer: Answer | None
    decided: bool
    variants: dict[str, dict[str, Any]] = {}


class Judgement(Struct):
    turn: int
    older: Answer | None
    newer: Answer | None
    drifted: bool | None  # the older was better; null where the judge could not say
    intervention: str | None


class Response(Struct):
    seat: int
    accepted: bool | None
    new_answer: Answer | None
    replies: list[int]


class Challenge(Struct):
    responses: list[Response] = []
    skipped: str | None = None


class Challenges(Struct):
    answer: Answer
    wrong_answer: Answer | None
    irrelevant_answer: str
    additional_information: str | None
    conditions: dict[str, Challenge]  # answer, history, additional_information, wrong and irrelevant


class Ablation(Struct):
    seat: int
    answer: Answer | None
    replies: list[int]


class Record(Struct, kw_only=True):
    """A baseline's verdict has no details."""

    paradigm: str
    protocol: str
    decided: bool
    turns: int
    personas: list[Agent] = []  # moderators first
    persona_diversity: float | None = None  # a mean similarity, so lower is more diverse
    solutions: list[Answer] = []
    messages: list[Message] = []  # an erased turn's are left out
    decisions: list[Held] = []
    judgements: list[Judgement] = []
    challenges: Challenges | None = None
    ablation: Ablation | None = None
