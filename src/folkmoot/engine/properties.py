"""Parts declare what they are like, so that nothing needs to recognise them."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

Part = TypeVar("Part")


def declare(**properties: object) -> Callable[[Part], Part]:
    """Give a part properties, which `functools.wraps` and `functools.partial` keep."""

    def mark(part: Part) -> Part:
        vars(part).update(properties)
        return part

    return mark


def declared(part: object, name: str) -> object:
    """Return a part's property, or None if it has not declared that one."""
    while isinstance(part, partial) and not hasattr(part, name):
        part = part.func
    return getattr(part, name, None)
