"""What a long-lived server lends to the job of one request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from folkmoot.engine.budget import Budget
from folkmoot.engine.retries import Outage
from folkmoot.engine.seat import Seat
from folkmoot.store import Disk


@dataclass(frozen=True)
class Hosting:
    """The job still has a budget and a view of its members' health that are its own."""

    disk: Disk
    kind: str  # what its run is listed as
    seats: Sequence[Seat]
    shared_budget: Budget | None = None
    deadline: float | None = None
    outages: dict[int, Outage] | None = None  # by the id of the model
    on_named: Callable[[str], None] | None = None  # hears the id that the verdict will be kept under
