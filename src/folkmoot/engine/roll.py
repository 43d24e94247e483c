"""Who counts in a verdict."""

from dataclasses import dataclass, field

from folkmoot.core import Reply


@dataclass
class Roll:
    """All views of a discussion share one."""

    guests: set[int] = field(default_factory=set)  # seats that speak, but never count
    samples: set[int] = field(default_factory=set)  # seats that are draws from one member
    excused: set[int] = field(default_factory=set)  # seats that the method will never ask
    cut_short: list[Reply] = field(default_factory=list)  # asked for, but stopped by the budget or the deadline
