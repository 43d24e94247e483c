"""Personas: who each member is told that it is."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from typing import TypeAlias

from folkmoot.answers import type_of
from folkmoot.core import Catalog, Ending, InputError
from folkmoot.engine import Discussion, Expect, Hook, Seat
from folkmoot.parts.awaiting import maybe_await
from folkmoot.parts.traits import TRAITS, portray

PERSONAS = Catalog["Persona"]("persona", "personas", takes=("d", "seat"), awaited=True)

Persona: TypeAlias = Callable[[Discussion, Seat], str | Awaitable[str]]

_ROLE = "Your role: "
_PAIR = re.compile(r'"(\w{1,40})"\s{0,9}:\s{0,9}("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){1,2000}")')
# Left free, a small model's description wanders off, or answers the question.
_TEXT_GRAMMAR = {"role": "[A-Z] [A-Za-z -]{2,40}", "description": r'"Knows about " [^"\\\n.]{3,160} "."'}
_CHARACTERS = (  # on mathematics, and on anything else
    ("a school pupil who notices the details that others miss", "someone who notices the details that others miss"),
    ("a school pupil who is strong in mathematics and explains it clearly", "well informed, and you explain clearly"),
    ("a school pupil who finds unusual routes to a solution", "someone who finds unusual routes to an answer"),
)


@dataclass
class Personas(Hook):
    """Gives the members personas once talk begins: not sooner, as making one may cost a call."""

    persona: Persona | str
    _seats: dict[int, Seat] = field(default_factory=dict)

    async def before_round(self, d: Discussion, r: Discussion) -> Discussion:
        if not self._seats:
            self._seats = {seat.index: seat for seat in (await cast(d, PERSONAS.get(self.persona))).seats}
        return self.before_decision(r)

    def before_decision(self, d: Discussion) -> Discussion:
        return d.among(self._seats.get(seat.index, seat) for seat in d.seats)


async def cast(d: Discussion, persona: Persona | Sequence[Persona]) -> Discussion:
    """Return the view whose seats carry personas. A member that has its own keeps it.

    They are made one after another, each in sight of those so far. Several functions are taken in turn.
    """
    seats = d.seats
    makers = cycle([persona] if callable(persona) else persona)
    for (place, seat), make in zip(enumerate(seats), makers, strict=False):
        if seat.persona:
            continue
        made: object = await maybe_await(make(d.among(seats), seat))
        if not isinstance(made, str):
            raise InputError(f"The persona {PERSONAS.name_of(make)} returned {made!r}. Return a string.")
        seats[place] = replace(seat, persona=made)
    return d.among(seats)


def write_persona(role: str, description: str) -> str:
    return f"{_ROLE}{role}\n{description}"


def split_persona(persona: str) -> tuple[str, str]:
    """Return the role and the description. A persona that a user wrote is all description."""
    if not persona.startswith(_ROLE):
        return "", persona
    role, _, description = persona.removeprefix(_ROLE).partition("\n")
    return role, description


@PERSONAS.add
def none(d: Discussion, seat: Seat) -> str:
    """No persona."""
    return ""


@PERSONAS.add
def pupils(d: Discussion, seat: Seat) -> str:
    """Three fixed characters in turn: the careful one, the clear one and the inventive one."""
    at_school, elsewhere = _CHARACTERS[seat.index % len(_CHARACTERS)]
    return f"You are {at_school if type_of(d.question).numeric else elsewhere}."


@PERSONAS.add
async def expert(d: Discussion, seat: Seat) -> str:
    """Someone useful for this question, who complements the others. One call for each member."""
    form = 'two keys: "role", the name of a profession, and "description", one sentence on what this person knows'
    found = await _invent(d, seat, "someone whose profession suits its subject", form, {"role": (), "description": ()})
    return write_persona(found["role"], found["description"]) if found else ""


@PERSONAS.add
async def ipip(d: Discussion, seat: Seat) -> str:
    """A role with Big Five personality traits, experience and gender. One call for each member."""
    keys = "; ".join(f'"{name}", {" or ".join(levels)}' for name, levels in TRAITS.items())
    form = f'these keys: "role", the name of a profession; {keys}'
    found = await _invent(d, seat, "a person whose character would enrich the talk", form, {"role": (), **TRAITS})
    return write_persona(found["role"], portray(found)) if found else ""


PERSONAS.built_in.update(nopersona=none, mock=none)  # MALLM's names


async def _invent(
    d: Discussion, seat: Seat, whom: str, form: str, keys: Mapping[str, Sequence[str]]
) -> dict[str, str] | None:
    """Ask for a JSON object with these keys, each with one of its listed values, or any text if none is listed."""
    task = f"Do not answer the question. A panel will discuss it, and needs one more member: {whom}."
    if so_far := [": ".join(filter(None, split_persona(other.persona))) for other in d.seats if other.persona]:
        task += " It has these already, so choose someone different:\n" + "\n".join(f"* {one}" for one in so_far)
    expect = Expect(
        partial(_read_object, keys),
        f"Reply with the new member's persona as one JSON object with {form}.",
        Ending("Persona", _object_grammar(keys), alone=True),
    )
    reply = await d.ask(seat, task, step="persona", expect=expect)
    if reply.calls and reply.value is None and not reply.error:
        d.note(f"{seat.name} gave no readable persona, and spoke without one.")
    found: dict[str, str] | None = reply.value
    return found


def _read_object(keys: Mapping[str, Sequence[str]], text: str) -> dict[str, str] | None:
    pairs = {key.lower(): " ".join(json.loads(value, strict=False).split()) for key, value in _PAIR.findall(text)}
    found = {}
    for key, allowed in keys.items():
        value = pairs.get(key, "").encode(errors="replace").decode()
        found[key] = value.lower() if allowed else value
        if not value or (allowed and found[key] not in allowed):
            return None
    return found


def _object_grammar(keys: Mapping[str, Sequence[str]]) -> str:
    def value(key: str) -> str:
        listed = " | ".join(map(json.dumps, keys[key]))
        return f"({listed})" if listed else _TEXT_GRAMMAR[key]

    pairs = (rf'"\"{key}\": \"" {value(key)} "\""' for key in keys)
    return '"{" ' + ' ", " '.join(pairs) + ' "}"'
