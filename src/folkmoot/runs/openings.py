"""The baselines that come free with a verdict: each member's answer alone, and their plain vote."""

from collections.abc import Sequence
from typing import NamedTuple

from folkmoot.core import Answer, Reply, Verdict
from folkmoot.engine import OPENING
from folkmoot.runs.marks import Marks
from folkmoot.runs.scoring import is_finished
from folkmoot.runs.swap import across_orders, orders
from folkmoot.store import Result


class Said(NamedTuple):
    member: str  # empty for the vote
    answer: Answer | None
    text: str
    replies: list[Reply]  # what it cost
    counts: bool  # False where a failure or the budget kept it from answering


def openings(result: Result, members: Sequence[str]) -> list[Said]:
    """Return what those members said that were asked alone. A pair's two orders are joined as the panel's are."""
    in_each = [_alone(replies, members) for replies in orders(result.question, result.verdict)]
    had_budget = result.verdict.status != "over_budget"
    said = []
    for member in members:
        replies = [alone[member] for alone in in_each if member in alone]
        if len(replies) == len(in_each):
            answers = [reply.answer for reply in replies]
            counts = had_budget and not any(reply.error for reply in replies)
            said.append(Said(member, across_orders(answers, answers), replies[0].text, replies, counts))
    return said


def plain_vote(result: Result, said: Sequence[Said], marks: Marks) -> Said:
    by_order = zip(*(one.replies for one in said), strict=True)
    cast = [{reply.seat: reply.answer for reply in replies if not reply.error} for replies in by_order]
    winner = across_orders([marks.lead([votes]) for votes in cast], [a for votes in cast for a in votes.values()])
    text = next((one.text for one in said if one.answer == winner), "")
    return Said("", winner, text, [reply for one in said for reply in one.replies], is_finished(result.verdict))


def _member_behind(seat: str, members: Sequence[str]) -> str:
    """A method that gives a member other settings, or samples it again, seats it as NAME#1, NAME#2 and so on."""
    name = seat.rpartition("#")[0]
    return name if name in members and seat not in members else seat


def _alone(replies: Sequence[Reply], members: Sequence[str]) -> dict[str, Reply]:
    alone = [reply for reply in reversed(replies) if reply.step == OPENING]
    return {_member_behind(reply.member, members): reply for reply in alone} | {reply.member: reply for reply in alone}


def failed_members(verdict: Verdict, members: Sequence[str]) -> dict[str, str]:
    """Return who failed and why, with a member's further samples counted as that member."""
    return {_member_behind(seat, members): reason for seat, reason in verdict.failures.items()}
