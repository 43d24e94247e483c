"""How members were asked in fitting. What was measured there holds only while they are asked in the same way.

Each condition is kept as a short hash, so that a panel's file holds no instruction or document. Together they make
one of the policy's notes. A panel without that note is taken at its word.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from msgspec import json

from folkmoot.core import Model, Question
from folkmoot.fitting.policy import Policy

Conditions = dict[str, str]

_NOTE = "Conditions of fitting: "
# Those that shape the answers, as the user knows them. The prices and the questions' size bear only on the cost.
_IN_WORDS = {
    "instruction": "the instruction",
    "brief": "--brief",
    "choices": "the choices or fields",
    "turns": "the earlier turns",
    "template": "the --question template",
    "context": "the shared --context",
    "members": "a member's persona or request fields",
}


class Seated(Protocol):
    @property
    def model(self) -> Model: ...
    @property
    def persona(self) -> str: ...
    @property
    def params(self) -> Mapping[str, Any]: ...
    @property
    def max_tokens(self) -> int: ...


def of_question(question: Question) -> Conditions:
    choices = question.choices, question.descriptions, question.named, question.fields
    return _hashed(instruction=question.instruction, brief=question.brief, choices=choices, turns=question.turns)


def of_table(template: str | None, context: str) -> Conditions:
    return _hashed(template=template or "", context=context)


def of_members(seats: Sequence[Seated]) -> Conditions:
    # A model's own cap is no choice of the user's, and may change with the release.
    return _hashed(members=[(s.persona, s.params, s.max_tokens != s.model.max_tokens and s.max_tokens) for s in seats])


def of_prices(seats: Sequence[Seated]) -> Conditions:
    return _hashed(prices=[seat.model.price for seat in seats])


def common(each: Iterable[Conditions]) -> Conditions:
    """Return the conditions that are the same in all. One that varied in fitting may vary later."""
    first, *others = each
    return {name: value for name, value in first.items() if all(other[name] == value for other in others)}


def as_note(conditions: Conditions) -> str:
    return _NOTE + " ".join(f"{name}={value}" for name, value in conditions.items())


def recorded(policy: Policy) -> Conditions:
    pairs = next((note.removeprefix(_NOTE).split() for note in policy.notes if note.startswith(_NOTE)), [])
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs)}


def remarks(policy: Policy) -> list[str]:
    """Return the notes that are meant for people."""
    return [note for note in policy.notes if not note.startswith(_NOTE)]


def changed(policy: Policy, now: Conditions) -> list[str]:
    """Return the names of the conditions that are known to differ from those of fitting."""
    return [name for name, value in recorded(policy).items() if now.get(name, value) != value]


def describe_change(policy: Policy, now: Conditions) -> str:
    """Say what makes the answers unlike those of fitting, if anything does."""
    words = [_IN_WORDS[name] for name in changed(policy, now) if name in _IN_WORDS]
    return f"Not as in fitting: {', '.join(words)}." if words else ""


def _hashed(**values: object) -> Conditions:
    return {name: f"{zlib.crc32(json.encode(value, order='sorted')):08x}" for name, value in values.items()}
