"""Comparing mathematics can take seconds, which must not hold up every other discussion on the event loop."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from folkmoot.answers import same_answer, type_of
from folkmoot.core import Form, Reply

# Its own thread, as those that wait for the algebra would otherwise fill the pool that looks up host names.
_THREAD = ThreadPoolExecutor(1, "folkmoot-algebra")

Outcome = TypeVar("Outcome")


async def on_algebra_thread(work: Callable[[], Outcome]) -> Outcome:
    return await asyncio.wrap_future(_THREAD.submit(work))


def is_slow_to_compare(form: Form) -> bool:
    return any(map(is_slow_to_compare, form.fields)) if form.fields else type_of(form).slow_to_compare


async def compare_ahead(form: Form, reply: Reply, others: Sequence[Reply]) -> None:
    """Compare a new answer with the others on a thread. The results are cached, so tallies then find them at once."""
    pairs = [pair for other in others for pair in _pairs(form, reply.answer, other.answer)]
    if pairs:
        await on_algebra_thread(lambda: [same_answer(*pair) for pair in pairs])


def _pairs(form: Form, a: object, b: object) -> Iterator[tuple[Form, str, str]]:
    if isinstance(a, dict) and isinstance(b, dict):
        for field in form.fields:
            yield from _pairs(field, a.get(field.name), b.get(field.name))
    elif type_of(form).slow_to_compare and isinstance(a, str) and isinstance(b, str) and a != b:
        yield from ((form, a, b), (form, b, a))
