"""A thread: a question, its follow-ups, and those of them that were asked again.

The store keeps no link from a follow-up to what it follows, only the messages that members were told of. So a thread
is found by matching those messages with earlier questions and their replies.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from folkmoot.core import Message, Question
from folkmoot.engine import assistant, digest
from folkmoot.panel.questions import as_message
from folkmoot.store import Result

UNANSWERED = assistant("(This question got no answer.)")

Exchange = tuple[Message, ...]
"""The messages up to and including one reply."""


class Said(NamedTuple):
    question: Question
    reply: str = ""

    @property
    def exchange(self) -> Exchange:
        return as_message(self.question), assistant(self.reply) if self.reply else UNANSWERED


class Lineage(NamedTuple):
    started_at: float
    ids: Sequence[str]  # what a question follows, oldest first, and then its own


class _Stored(NamedTuple):
    id: str
    started_at: float
    own: bytes  # exchanges by their digests, since each may be megabytes
    earlier: list[bytes]


def exchanges(messages: Iterable[Message]) -> Iterator[Exchange]:
    pending: list[Message] = []
    for message in messages:
        pending.append(message)
        if message.role == "assistant":
            yield tuple(pending)
            pending = []
    if pending:
        yield tuple(pending)


def carried(thread: Iterable[Said]) -> tuple[Message, ...]:
    """Return the messages for a follow-up: each question and its reply, and whatever came before them, once."""
    told: list[Exchange] = []
    for said in thread:
        unmatched = list(told)
        for exchange in exchanges(said.question.turns):
            if exchange in unmatched:
                unmatched.remove(exchange)
            else:
                told.append(exchange)
        told.append(said.exchange)
    # Of a question that was stopped and at once asked again, the second try says it all.
    kept = (now for now, then in zip_longest(told, told[1:]) if not (then and now == (then[0], UNANSWERED)))
    return tuple(chain.from_iterable(kept))


def lineages(results: Iterable[tuple[str, float, Result]]) -> dict[str, Lineage]:
    """Work out which of these stored questions each of them follows."""
    stored = [
        _Stored(
            id,
            started_at,
            digest(Said(result.question, result.verdict.reply).exchange),
            [digest(exchange) for exchange in exchanges(result.question.turns)],
        )
        for id, started_at, result in results
    ]
    found: dict[str, Lineage] = {}
    by_exchange: defaultdict[bytes, list[_Stored]] = defaultdict(list)
    for question in sorted(stored, key=lambda question: len(question.earlier)):
        found[question.id] = Lineage(question.started_at, [*_followed(question, by_exchange, found), question.id])
        by_exchange[question.own].append(question)
    return found


def thread_of(id: str, known: Mapping[str, Lineage]) -> list[str]:
    """Return the ids in a question's thread, in the order of asking."""
    members, size = {id}, 0
    while size < len(members):
        size = len(members)
        linked = [lineage for lineage in known.values() if not members.isdisjoint(lineage.ids)]
        members.update(*(lineage.ids for lineage in linked))
    return list(dict.fromkeys(chain(*(lineage.ids for lineage in sorted(linked)), [id])))


def _followed(question: _Stored, by_exchange: Mapping[bytes, list[_Stored]], found: Mapping[str, Lineage]) -> list[str]:
    """Where the same words were exchanged several times, prefer this thread's own, and then the latest before."""
    ids: list[str] = []
    of_this_thread: set[str] = set()
    told = set(question.earlier)
    for exchange in reversed(question.earlier):
        fitting = [
            other for other in by_exchange.get(exchange, ()) if other.id not in ids and told.issuperset(other.earlier)
        ]
        if fitting:
            best = max(
                fitting, key=lambda o: (o.id in of_this_thread, o.started_at < question.started_at, o.started_at)
            )
            ids.append(best.id)
            of_this_thread.update(found[best.id].ids)
    return ids[::-1]
