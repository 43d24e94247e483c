"""A cascade: dearer members are asked only when cheaper ones leave doubt."""

import math
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta

from folkmoot.core import Reply, Verdict
from folkmoot.engine import LIKELY_REPLY_TOKENS, Discussion, Seat, Talk, method, size_in_tokens
from folkmoot.parts import answer_probability

Agree = Annotated[int, Meta(ge=1, description="Accept an answer once this many members give it.")]
Threshold = Annotated[
    Annotated[float, Meta(gt=0, le=1)] | None,
    Meta(description="Also accept one member's answer if its tokens are at least this probable."),
]
Order = Annotated[Literal["price", "given"], Meta(description="Cheapest first, with unknown prices last; or as named.")]


@method
async def cascade(d: Discussion, *, agree: Agree = 2, threshold: Threshold = None, order: Order = "price") -> Verdict:
    """Members answer alone, cheapest first, until two agree; if none do, the last one's answer stands.

    Source: "FrugalGPT: How to Use Large Language Models While Reducing Cost and Improving Performance",
    arXiv 2305.05176. The paper trains a scorer; the tests of agreement and probability are folkmoot's.
    """
    waiting = sorted(d.seats, key=lambda seat: _likely_cost(d, seat)) if order == "price" else d.seats
    talk, ask = Talk(d.question), partial(d.ask, logprobs=True) if threshold else d.opening
    while waiting:
        needed = 1 if threshold else max(1, agree - _backers(talk))
        asked, waiting = waiting[:needed], waiting[needed:]
        replies = await d.together(ask, asked, more_to_ask=bool(waiting))
        talk.add(replies)
        if not d.has_quorum:
            continue
        if _backers(talk) >= agree:
            return d.verdict(talk, talk.camps[0].answer, stop="enough members agree")
        if threshold and (sure := _sureness(d, replies[0])) >= threshold:
            sure *= len(talk.latest) / (len(talk.latest) + len(d.failed))
            return d.verdict(talk, replies[0], confidence=sure, confidence_kind="token probability", stop="sure enough")
    readable = [reply for reply in talk.latest.values() if reply.answer is not None]
    return d.verdict(talk, readable[-1] if readable else None, stop="last member")


def _backers(talk: Talk) -> int:
    return max((len(camp.seats) for camp in talk.camps), default=0)


def _sureness(d: Discussion, reply: Reply) -> float:
    if reply.answer is None:
        return 0.0
    if not reply.tokens:
        d.note(f"{reply.member} gives no log-probabilities, so it could not pass the threshold.")
    return answer_probability(reply.tokens) or 0.0


def _likely_cost(d: Discussion, seat: Seat) -> float:
    price = seat.model.price
    return math.inf if price is None else price.of(size_in_tokens(d.question), LIKELY_REPLY_TOKENS)
