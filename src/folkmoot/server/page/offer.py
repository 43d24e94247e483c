"""What the page may offer: the panels, members and methods that the operator allowed, and that can run."""

import inspect
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from folkmoot.answers import AnswerType, type_names, type_of
from folkmoot.core import Completion, Form, InputError, Question
from folkmoot.datasets import make_form
from folkmoot.engine import Method, Seat, discuss
from folkmoot.engine.caller import Call
from folkmoot.models.local import DEFAULT_MODEL
from folkmoot.server.page.questions import MOST_FILES, with_form
from folkmoot.server.service import DEFAULT_PANEL, MOST_MEMBERS, Service


class Seating(Struct, forbid_unknown_fields=True):
    panel: str = DEFAULT_PANEL
    members: list[str] | None = None


def offer(service: Service) -> dict[str, Any]:
    """Return names only. A member's address, key and settings stay on the server."""
    names = {seat.settings: name for name, seat in service.members.items()}
    panels = [
        {
            "name": name,
            "members": [names[seat.settings] for seat in service.seats[name]],
            "method": panel.method.name,
            "answer_type": service.usual_answer_type(name),
        }
        for name, panel in service.panels.items()
    ]
    members = [
        {"name": name, "paid": seat.model.paid, "small": seat.model.name == DEFAULT_MODEL}
        for name, seat in service.members.items()
    ]
    kinds = {kind.name: {"takes_choices": kind.takes_choices} for kind in _answer_types()}
    most = {"members": MOST_MEMBERS, "files": MOST_FILES}
    return {"panels": panels, "members": members, "answer_types": kinds, "most": most}


async def methods_for(service: Service, seating: Seating) -> list[dict[str, Any]]:
    """Return the panel's own method and then the others, each with the answer types that it takes on these members."""
    seats, usual = service.seats_of(seating.panel, seating.members), service.panel(seating.panel).method
    return [
        {
            "name": method.name,
            "about": (inspect.getdoc(method) or "").partition("\n")[0],
            "answer_types": [kind.name for kind in _answer_types() if await _can_run(method, seats, kind)],
        }
        for method in (usual, *(method for name, method in service.methods.items() if name != usual.name))
    ]


def _answer_types() -> list[AnswerType]:
    kinds = (type_of(Form(answer_type=name)) for name in type_names())
    return sorted((kind for kind in kinds if kind.shape is str), key=lambda kind: not kind.takes_choices)


class _FirstCallError(Exception):
    pass


class _NoCalls:
    def working(self, seats: Sequence[Seat]) -> int:
        return len(seats)

    async def call(self, call: Call) -> Completion:
        raise _FirstCallError


async def _can_run(method: Method, seats: Sequence[Seat], kind: AnswerType) -> bool:
    """A method refuses members or a kind of answer before its first call, so it is run only as far as that."""
    try:
        form = make_form(answer_type=kind.name, choices=("one", "two") if kind.takes_choices else ())
        await discuss(_NoCalls(), seats, method, with_form(Question("Which?"), form))
    except Exception as error:  # a fault in a user's method is reported when it is really asked
        return not isinstance(error, InputError)
    return True
