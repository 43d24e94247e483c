"""A ballot on the members' answers."""

from collections.abc import Iterable, Sequence

from folkmoot.answers import show_answer
from folkmoot.core import Form, Reply, Verdict
from folkmoot.engine import Discussion, Talk
from folkmoot.parts.polls import Poll, poll
from folkmoot.voting import Camp


async def ballot(d: Discussion, talk: Talk | Iterable[Reply], kind: str = "simple", *, own: bool = True) -> Verdict:
    """Have the members vote on their distinct answers, and return the verdict.

    `kind` is simple, approval, cumulative or ranked. Without `own`, nobody may pick their own answer.
    A lone answer wins with no call, and a tie goes to the tie rule. `verdict.details["ballot"]` has the count.
    """
    talk = talk if isinstance(talk, Talk) else Talk(d.question, talk)
    return await ballot_among(d, talk, talk.camps, kind, own=own)


async def ballot_among(d: Discussion, talk: Talk, camps: Sequence[Camp], kind: str, *, own: bool) -> Verdict:
    if len(camps) < 2:
        return d.verdict(talk)
    barred = None if own else {seat: index for index, camp in enumerate(camps) for seat in camp.seats}
    result = await poll(at_ballot(d, talk), candidates(d.question, camps), kind, barred=barred, to_decide=True)
    details = {"ballot": {"kind": kind, "candidates": [camp.answer for camp in camps], **describe(result)}}
    if result.is_void:
        d.note("A ballot got no readable vote, so the answer with most backers stood.")
        return d.verdict(talk, tie=True, details=details)
    winner = talk.latest[camps[result.counted.leaders[0]].seats[0]]
    tie = result.counted.tie
    return d.verdict(talk, winner, confidence=result.share, confidence_kind="votes", tie=tie, details=details)


def at_ballot(d: Discussion, talk: Talk) -> Discussion:
    return d.within("ballot", round=max(d.round, talk.round))


def candidates(form: Form, camps: Sequence[Camp]) -> list[str]:
    return [f"Final answer: {show_answer(form, camp.answer)}" for camp in camps]


def describe(result: Poll) -> dict[str, object]:
    """Return a poll as plain values. Lists of points follow the order of the candidates."""
    places = range(len(result.counted.scores))
    votes = [
        {
            "seat": seat,
            "order": result.orders[seat],
            "points": None if vote is None else [vote.get(place, 0) for place in places],
        }
        for seat, vote in result.votes.items()
    ]
    return {"votes": votes, "scores": result.counted.scores, "leaders": result.counted.leaders}
