"""Gossip: peers pass answers around until most agree."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from functools import partial
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta

from folkmoot import parts
from folkmoot.core import InputError, Reply, Verdict
from folkmoot.engine import Discussion, Seat, StopRule, Talk, declared, method

Variant = Annotated[Literal["vote", "judge", "hierarchy"], Meta(description="How answers spread.")]
GroupSize = Annotated[int, Meta(ge=2, description="The most members in a group of the hierarchy.")]

_RULE = "You are the judge of this round. Choose one of the answers above, and give your reasons for it."


@method
async def gossip(
    d: Discussion,
    *,
    variant: Variant = "vote",
    group_size: GroupSize = 3,
    rounds: parts.RoundsOption = 3,
    topology: parts.TopologyOption = parts.memory,
    fanout: parts.FanoutOption = None,
    style: parts.StyleOption = parts.justify,
    stop: parts.StopOption = parts.majority,
    decision: parts.DecisionOption = parts.plurality,
    persona: parts.PersonaOption = None,
    moderator: parts.ModeratorOption = None,
    chair: parts.ChairOption = 0,
    planted: parts.PlantedOption = False,
) -> Verdict:
    """Peers pass answers around until most agree: all together, under a rotating judge, or in layers of groups.

    Source: "Consensus Is All You Need: Gossip-Based Reasoning Among Large Language Models", arXiv 2508.18292.
    The three variants are reported to be the paper's; their mechanics and the fan-out are folkmoot's.
    """
    if variant == "judge" and len(d.seats) < 3:
        raise InputError(
            f"A rotating judge needs 3 members or more, not {len(d.seats)}. Add some, or use variant=vote."
        )
    d = parts.arrange(d, rounds, stop, decision if variant == "vote" else None, persona, moderator, chair, planted)
    peers_of = partial(parts.peers_of, topology=topology, fanout=fanout)

    async def pass_answers(d: Discussion, talk: Talk) -> None:
        async for r in d.rounds(talk, rounds, stop=stop):
            await r.respond(lambda r, seat: parts.answer_again(r, seat, style, peers_of(r, seat)))

    talk = await d.open()
    if variant == "hierarchy":
        return await _in_layers(d, talk, group_size, pass_answers, decision)
    if variant == "vote":
        await pass_answers(d, talk)
    elif (ruling := await _under_a_judge(d, talk, rounds, stop, style, peers_of)) and declared(
        decision, "kind"
    ) == "plurality":
        return await parts.decide(d, talk, lambda d, talk: ruling)
    return await parts.decide(d, talk, decision)


async def _under_a_judge(
    d: Discussion,
    talk: Talk,
    rounds: int | None,
    stop: StopRule | str,
    style: parts.Style | str,
    peers_of: Callable[[Discussion, Seat], list[Reply]],
) -> Reply | None:
    """Each round ends on another member's ruling, which the rest heed in the next. Return the last ruling."""
    first = d.dice("judge").randrange(len(d.seats))
    ruling: Reply | None = None
    judge: Seat | None = None

    async def heed(r: Discussion, seat: Seat) -> Reply:
        if ruling is None:
            return await parts.answer_again(r, seat, style, peers_of(r, seat))
        peers = [ruling, *(peer for peer in peers_of(r, seat) if peer.seat != ruling.seat)]
        return await parts.answer_again(r, seat, style, peers, captions={ruling.seat: "the judge's ruling"})

    def upheld(talk: Talk) -> bool | str:
        return (ruling is None or talk.alike(ruling.answer, talk.lead.answer)) and talk.reason_to_stop(stop)

    async for r in d.rounds(talk, rounds, stop=upheld):
        if judge:
            await r.among(seat for seat in r.seats if seat.index != judge.index).respond(heed)
        if r.live and not talk.ended:
            judge = r.live[(first + talk.round) % len(r.live)]
            shown = peers_of(r, judge)
            said = await r.later("ruling").ask(judge, _RULE, peers=shown)
            # It must pick an answer that it was shown, though nobody copies a long text word for word.
            is_pick = talk.is_long or any(talk.alike(peer.answer, said.answer) for peer in shown)
            ruling = said if is_pick and said.answer is not None else None
    return ruling


async def _in_layers(
    d: Discussion,
    talk: Talk,
    size: int,
    hold: Callable[[Discussion, Talk], Awaitable[None]],
    decision: parts.Decision | str,
) -> Verdict:
    """Groups settle their answer, and each sends up a member who holds it, until one group is left."""
    planted = [hook for hook in d.hooks if isinstance(hook, parts.Adversary)]
    delegates, layer, verdicts = d.seats, 0, [Verdict()]

    def form(seats: Sequence[Seat]) -> tuple[Discussion, Talk]:
        view = d.within(f"layer {layer}").among(seats).with_hooks(*(copy(h) for h in d.hooks if h not in planted))
        return view, Talk(talk.form, (talk.latest[seat.index] for seat in seats))

    async def confer(group: tuple[Discussion, Talk]) -> None:
        view, own = group
        guests = planted if layer == 1 and group is groups[-1] else []
        if len(view.seats) > 1 or guests:
            await hold(view.with_hooks(*view.hooks, *guests), own)

    async def settle(group: tuple[Discussion, Talk]) -> Verdict:
        view, own = group
        if layer > 1:  # the tie rule looks first at the round before, so the bottom layer stands in for that
            own = Talk.of(own.form, [*own.rounds[:-1], talk.rounds[1], own.latest])
            own.stop = group[1].stop
        return await parts.decide(view, own, decision) if own.latest else Verdict()

    while delegates:
        layer += 1
        groups = [form(seats) for seats in _split(delegates, size)]
        await d.together(confer, groups)
        talk.begin_round()
        talk.add(reply for _, own in groups for reply in own.latest.values())
        verdicts = await d.together(settle, groups)
        talk.add(reply for reply in d.transcript if reply.error)
        sent = [_delegate(*group, verdict) for group, verdict in zip(groups, verdicts, strict=True)]
        delegates = [seat for seat in sent if seat] if len(groups) > 1 else []
    top = verdicts[0]
    stop = "the top group agrees" if top.stop == "unanimous" and not parts.unanimous(talk) else top.stop
    verdict = d.verdict(talk, top.answer, stop=stop, tie=top.tie, details={**top.details, "layers": layer})
    if top.answer is not None:
        verdict.reply = top.reply
    if talk.is_long:  # few hold one long text, so the top group's ballot says more
        verdict.confidence, verdict.confidence_kind = top.confidence, top.confidence_kind
    return await parts.decide(d, talk, lambda d, talk: verdict)


def _split(seats: Sequence[Seat], size: int) -> list[Sequence[Seat]]:
    """Cut the seats, in order, into as few groups of near-equal size as can be."""
    count = -(-len(seats) // size)
    cuts = (-(-len(seats) * group // count) for group in range(count + 1))
    return [seats[start:end] for start, end in pairwise(cuts)]


def _delegate(d: Discussion, talk: Talk, verdict: Verdict) -> Seat | None:
    holders = talk.holders(verdict.answer)
    return max(d.seats, key=lambda seat: seat.index in holders, default=None)
