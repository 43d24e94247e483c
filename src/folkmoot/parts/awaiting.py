"""Users' functions may be plain or async."""

import inspect
from collections.abc import Awaitable
from typing import TypeVar

Value = TypeVar("Value")


async def maybe_await(result: Value | Awaitable[Value]) -> Value:
    return await result if inspect.isawaitable(result) else result
