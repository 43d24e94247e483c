"""Following what `folkmoot fit` learned."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from folkmoot.core import FieldVerdict, InputError, Question, Reply, Verdict
from folkmoot.engine import Discussion, Method, Seat, Talk, method
from folkmoot.fitting import Policy, conditions
from folkmoot.fitting.features import join, observe, parts_of
from folkmoot.fitting.guarantee import bar_for
from folkmoot.fitting.policy import Talks
from folkmoot.methods import METHODS, find_method

Learned = Annotated[Policy | None, Meta(description="What `folkmoot fit` wrote. --panel FILE gives it.")]
MaxError = Annotated[
    Annotated[float, Meta(gt=0, lt=1)] | None, Meta(description="Answer only where this error rate holds.")
]
Talker = Annotated[Method | None, METHODS, Meta(description="The last step, if it is your own code.")]


class _Standing(NamedTuple):
    """By field, with "" for the whole answer. The chances are not yet calibrated, and nor are the steps' bars."""

    answers: dict[str, Any]
    chances: dict[str, float]
    margin: float  # of the whole answer over the next likeliest
    agreed: bool


@method
async def fitted(d: Discussion, *, policy: Learned = None, max_error: MaxError = None, talk: Talker = None) -> Verdict:
    """Members are asked in a learned order until another call is not worth its price. `folkmoot fit` makes one."""
    if policy is None or not policy.steps:
        raise InputError("This method follows a fitted panel. Make one with `folkmoot fit`, and give it as --panel.")
    seats, bar = seats_of(d.seats, policy), lowest_confidence(d, policy, max_error)
    _check_parts(d.question, policy)
    heard: dict[int, Reply] = {}
    stop = "no member left to ask"
    for step in policy.steps:
        await _hear(d, seats, step.ask, heard)
        standing = _weigh(d, policy, heard)
        if step.stop_at and standing.margin >= step.stop_at:
            stop = "another call is not worth its price"
            break
    else:
        for spare in policy.spares:
            if sum(not reply.error for reply in heard.values()) < len(seats) - len(policy.spares):
                await _hear(d, seats, [spare], heard)
                standing = _weigh(d, policy, heard)
    verdict = _verdict(d, policy, Talk(d.question, heard.values()), standing, stop)
    if policy.talks and not standing.agreed and standing.chances[""] < policy.talks.below:
        speakers = [seats[member] for step in policy.steps for member in step.ask]
        verdict = await _talk_over(d.among(speakers), policy.talks, talk, verdict)
    return close(d, policy, seats, verdict, bar)


def following(policy: Policy, talk: Method | None = None) -> Method:
    """A user's own discussion becomes an option, so that an edit to it makes another run."""
    if talks := policy.talks:
        talk = talk or find_method(talks.method)(**talks.options)
        if talk.sources():
            return fitted(policy=policy, talk=talk)
    return fitted(policy=policy)


def policy_of(method: Method) -> Policy | None:
    policy = method.chosen.get("policy")
    return policy if isinstance(policy, Policy) else None


def with_max_error(method: Method, max_error: float | None) -> Method:
    if max_error is None:
        return method
    if policy_of(method) is None:
        raise InputError("--max-error (`max_error=`) needs a fitted panel. Make one with `folkmoot fit` or `fit()`.")
    if not 0 < max_error < 1:
        raise InputError(f"The error rate is {max_error:g}. Give a share between 0 and 1, such as 0.05 for 5%.")
    return method(max_error=max_error)


def seats_of(present: Sequence[Seat], policy: Policy) -> list[Seat]:
    """Return the seat of each of the policy's members."""
    free, seats = list(present), []
    for name in policy.members:
        seat = next((seat for seat in free if seat.model.name == name), None)
        if seat is None:
            raise InputError(f"The panel was fitted with {name!r}, which has no seat. Use its members, or fit again.")
        free.remove(seat)
        seats.append(seat)
    return seats


def lowest_confidence(d: Discussion, policy: Policy, max_error: float | None) -> float:
    if max_error is None:
        return 0.0
    if d.question.answer_type != policy.answer_type:
        raise InputError(
            f"The error rate is known for answers of type {policy.answer_type}, not {d.question.answer_type}. "
            "Ask as in fitting, or set no error rate."
        )
    return bar_for(policy, max_error).confidence


def close(d: Discussion, policy: Policy, seats: Sequence[Seat], verdict: Verdict, bar: float) -> Verdict:
    """Say what the confidence is, and withhold an answer that falls short of the bar."""
    change = conditions.describe_change(policy, conditions.of_question(d.question) | conditions.of_members(seats))
    if d.question.answer_type != policy.answer_type:
        change = f"The panel was fitted on answers of type {policy.answer_type}."
    if change:
        d.note(describe_doubt(change, declines=bar > 0))
    if d.failed and verdict.answer is not None:
        d.note("A member that failed counts against the answer, so the confidence may be too low.")
    verdict.confidence_kind = "calibrated" if policy.calibrated and not (change or d.failed) else "estimated"
    if verdict.status != "answered" or (verdict.confidence or 0) >= bar:
        return verdict
    fields = {name: replace(field, answer=None) for name, field in verdict.fields.items()}
    details = verdict.details | {"withheld": verdict.answer}
    return replace(verdict, status="abstained", answer=None, choice=None, reply="", fields=fields, details=details)


def describe_doubt(change: str, *, declines: bool) -> str:
    return f"{change} So its confidence is not calibrated{', and no error rate is assured' if declines else ''}."


def _check_parts(question: Question, policy: Policy) -> None:
    learned = [belief.part for belief in policy.beliefs]
    fields = {part.field for part in learned}
    if learned != [part for part in parts_of(question) if part.field in fields]:
        names = ", ".join(dict.fromkeys(part.field or part.label or "one plain answer" for part in learned))
        raise InputError(f"The panel was fitted on other fields or labels: {names}. Ask as in fitting, or fit again.")


async def _hear(d: Discussion, seats: Sequence[Seat], members: Sequence[int], heard: dict[int, Reply]) -> None:
    async def speak(seat: Seat) -> Reply:
        reply = heard[seats.index(seat)] = await d.opening(seat)
        return reply

    await d.together(speak, d.among(seats[member] for member in members).seats, more_to_ask=True)


def _weigh(d: Discussion, policy: Policy, heard: dict[int, Reply]) -> _Standing:
    from folkmoot.fitting.posterior import weigh

    members = sorted(heard)
    replies, parts = [heard[member] for member in members], [belief.part for belief in policy.beliefs]
    seen = observe(d.question, parts, replies)
    leaders = weigh([belief.among(members) for belief in policy.beliefs], seen)
    chances = dict.fromkeys(["", *(part.field for part in parts)], 1.0)
    for part, (_, chance, _) in zip(parts, leaders, strict=True):
        for field in {"", part.field}:
            chances[field] *= chance
    agreed = all(set(split.camps) == {0} for split in seen.splits)
    answers, _, margins = zip(*leaders, strict=True)
    return _Standing(join(parts, answers), chances, math.prod(margins), agreed)


def _verdict(d: Discussion, policy: Policy, talk: Talk, standing: _Standing, stop: str) -> Verdict:
    decided, chances, _, agreed = standing
    plurality = talk.lead.answer if d.question.fields else None  # decides the fields that had no references
    verdict = d.verdict(talk, plurality | decided if isinstance(plurality, dict) else decided.get(""))
    if verdict.answer is not None:
        verdict.confidence = policy.confidence(chances[""])
        for name in decided.keys() & verdict.fields.keys():
            if decided[name] is not None:
                verdict.fields[name] = FieldVerdict(decided[name], policy.confidence(chances[name], name))
    return replace(verdict, stop=stop, details={"agreed": agreed})


async def _talk_over(d: Discussion, talks: Talks, talk: Method | None, before: Verdict) -> Verdict:
    verdict = await (talk or find_method(talks.method)(**talks.options))(d)
    if verdict.answer is None:
        return before
    # That accuracy was measured with everyone there.
    confidence = min(talks.accuracy, before.confidence or 0) if d.failed else talks.accuracy
    # A field that the talk left alone keeps its confidence. One that it changed has that of the talk.
    for name, field in verdict.fields.items():
        kept = before.fields.get(name)
        verdict.fields[name] = kept if kept and kept.answer == field.answer else replace(field, confidence=confidence)
    return replace(verdict, confidence=confidence, details=verdict.details | before.details)
