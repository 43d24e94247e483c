"""What a listener hears while members talk."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from folkmoot.core.verdict_data import Reply


class Event(Struct, frozen=True):
    """Progress of one reply. A second `start` for the same seat and step means that its text begins again.

    `waiting` comes every few seconds while a member is silent, and at once when its call is tried again. It holds
    until the reply's next event.
    """

    kind: Literal["start", "text", "waiting", "reply"]
    reply: Reply  # complete only in a `reply` event
    text: str = ""  # the new piece in a `text` event; in a `waiting` event, why the member is silent
    leave_out: Callable[[], None] | None = None  # in a `waiting` event: decide without this member, from any thread
    run: str = ""  # the ids of its run and question
    question: str = ""
    arm: int = 0  # its place among a grid's arms
