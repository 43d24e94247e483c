"""Decisions: from where the members stand to a verdict. Each declares its `kind`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from numbers import Number
from typing import TypeAlias

from msgspec import structs

from folkmoot import voting
from folkmoot.answers import read_answer, type_of
from folkmoot.core import Answer, Catalog, InputError, Reply, Verdict
from folkmoot.engine import Discussion, Talk, an_answer, declare, declared, headed
from folkmoot.parts import critiques
from folkmoot.parts.awaiting import maybe_await
from folkmoot.parts.ballots import at_ballot, ballot, ballot_among
from folkmoot.parts.moderators import presiding
from folkmoot.parts.stops import unanimous
from folkmoot.parts.styles import synthesize

DECISIONS = Catalog["Decision"]("decision", "decisions", takes=("d", "talk"), awaited=True)

Outcome: TypeAlias = Verdict | Reply | Answer | None
Decision: TypeAlias = Callable[[Discussion, Talk], Outcome | Awaitable[Outcome]]

_MERGE = (
    "You are the judge of the solutions above. Check each for mistakes, and merge what is right in them into one "
    "answer. If none is right, give your own."
)
_SETTLE = (
    "You chair this panel, whose members do not agree. Settle the question on the strength of the arguments above, "
    "not on how many hold each answer. Give your reasoning briefly."
)


async def decide(d: Discussion, talk: Talk, decision: Decision | str) -> Verdict:
    """Run a plain or async decision. It returns a verdict, the winning reply, an answer, or None for the plurality."""
    decision = DECISIONS.get(decision)
    for hook in d.hooks:
        d = hook.before_decision(d)
    outcome: object = await maybe_await(decision(d.with_hooks(), talk))
    if isinstance(outcome, Verdict):
        verdict = outcome
    elif outcome is None or isinstance(outcome, Reply):
        verdict = d.verdict(talk, outcome)
    else:
        verdict = d.verdict(talk, _as_answer(d, outcome, decision))
    for hook in d.hooks:
        hook.after_decision(talk, verdict)
    return verdict


@DECISIONS.add
@declare(kind="plurality")
async def plurality(d: Discussion, talk: Talk) -> Verdict:
    """The answer with most backers. Long texts seldom match, so without a majority they go to a ballot."""
    if talk.is_long and talk.lead.share <= 0.5 and len(camps := voting.contenders(talk.form, talk.camps)) > 2:
        return await ballot_among(d, talk, camps, "simple", own=False)
    return d.verdict(talk)


def is_carried(decision: Decision | str, talk: Talk) -> bool:
    """Whether the leader wins this decision, whatever those who back nothing may yet say."""
    readable = sum(reply.answer is not None for reply in talk.latest.values())
    if declared(decision, "kind") != "plurality" or 2 * readable <= len(talk.latest):
        return False
    return Talk.of(talk.form, [talk.latest]).lead.share > 0.5  # earlier rounds only break ties


@DECISIONS.add
@declare(kind="ballot")
async def simple_voting(d: Discussion, talk: Talk) -> Verdict:
    """Each member votes for one answer."""
    return await ballot(d, talk, "simple")


@DECISIONS.add
@declare(kind="ballot")
async def approval_voting(d: Discussion, talk: Talk) -> Verdict:
    """Each member approves any number of answers."""
    return await ballot(d, talk, "approval")


@DECISIONS.add
@declare(kind="ballot")
async def cumulative_voting(d: Discussion, talk: Talk) -> Verdict:
    """Each member shares ten points among the answers."""
    return await ballot(d, talk, "cumulative")


@DECISIONS.add
@declare(kind="ballot")
async def ranked_voting(d: Discussion, talk: Talk) -> Verdict:
    """Each member ranks up to five answers, for a Borda count."""
    return await ballot(d, talk, "ranked")


@DECISIONS.add
@declare(kind="lot")
async def consensus_voting(d: Discussion, talk: Talk) -> Verdict:
    """Each member votes for one answer, and a tie is drawn by lot."""
    verdict = await ballot(d, talk, "simple")
    if not (verdict.tie and verdict.confidence_kind == "votes"):
        return verdict
    drawn = talk.camps[at_ballot(d, talk).dice("lot").choice(verdict.details["ballot"]["leaders"])]
    winner, share = talk.latest[drawn.seats[0]], verdict.confidence
    return d.verdict(talk, winner, confidence=share, confidence_kind="votes", tie=True, details=verdict.details)


@DECISIONS.add
@declare(kind="judge")
async def judge(d: Discussion, talk: Talk) -> Verdict:
    """Where answers differ, the chair reads them all and merges them into one, which may be new."""
    if len(talk.camps) < 2:
        return d.verdict(talk)
    return await _ruling(d, talk, "judge", _MERGE, [r for r in talk.latest.values() if r.answer is not None])


@DECISIONS.add
@declare(kind="ruling")
async def aggregate(d: Discussion, talk: Talk) -> Verdict:
    """Unless all agree, the chair reads the solutions and the last critiques, and rules on the arguments."""
    if unanimous(talk):
        return d.verdict(talk)
    last = critiques.last_critiques(d)
    split = [critiques.parts(critique) for critique in last]
    captions = {
        seat: "Critics said of an earlier version: " + " | ".join(about)
        for seat in talk.latest
        if (about := [parts[seat] for parts in split if seat in parts])
    }
    general = [headed("A critic's remarks", c.text) for c, parts in zip(last, split, strict=True) if not parts]
    d.dice("remarks").shuffle(general)
    return await _ruling(d, talk, "chair", "\n\n".join([*general, _SETTLE]), list(talk.latest.values()), captions)


@DECISIONS.add
@declare(kind="ruling")
async def synthesis(d: Discussion, talk: Talk) -> Verdict:
    """The chair writes one better reply out of all the latest, even when they agree."""
    return await _ruling(d, talk, "chair", synthesize(d, presiding(d)), list(talk.latest.values()))


async def _ruling(
    d: Discussion, talk: Talk, role: str, task: str, shown: list[Reply], captions: dict[int, str] | None = None
) -> Verdict:
    """Have one model, without its persona, give the panel's answer."""
    if not d.live:
        return d.verdict(talk)
    chair = replace(presiding(d), persona="")
    # The ruling is the panel's, so it does not become the chair's own position.
    expect = replace(an_answer(d.question), states_answer=False)
    at_the_end = d.later(role, round=max(d.round, talk.round))
    ruling = await at_the_end.ask(chair, task, peers=shown, captions=captions, expect=expect)
    if ruling.error:
        talk.add([ruling])
    if ruling.value is None:
        d.note(f"The {role} gave no readable answer, so the one with most backers stood.")
        return await plurality(d, talk)
    verdict = d.verdict(talk, structs.replace(ruling, answer=ruling.value))
    if talk.is_long and not verdict.confidence:
        verdict.confidence = None  # a new text matches nobody's, which says nothing of its worth
    return verdict


def _as_answer(d: Discussion, outcome: object, decision: Decision) -> Answer:
    """Put what a user's decision returned in the form of any other answer, so that it can be compared and scored."""
    if isinstance(outcome, list | dict) or (isinstance(outcome, str) and type_of(d.question).free_text):
        return outcome
    answer = read_answer(d.question, f"Final answer: {outcome}") if isinstance(outcome, str | Number) else None
    if answer is None:
        name = DECISIONS.name_of(decision)
        raise InputError(f"The decision {name} returned {outcome!r}. Return a verdict, a reply or an answer.")
    return answer
