"""Brainstorming among equals, each with a running dialogue."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from msgspec import Meta

from folkmoot import parts
from folkmoot.core import Reply, Verdict
from folkmoot.engine import PROSE, Discussion, Expect, Message, Seat, addressed, an_answer, assistant, method, quote

Window = Annotated[int, Meta(ge=1, description="How many of the latest rounds stay in each member's dialogue.")]
Elaborate = Annotated[
    bool, Meta(description="Members first expand on each other's reasoning. It doubles a round's calls.")
]

_EXPAND = "Build on the reasoning above: add the facts and steps that it leaves out. Do not give an answer yet."


@method
async def brainstorm(
    d: Discussion,
    *,
    rounds: parts.RoundsOption = 5,
    topology: parts.TopologyOption = parts.memory,
    fanout: parts.FanoutOption = None,
    style: parts.StyleOption = parts.weigh,
    stop: parts.StopOption = parts.unanimous,
    decision: parts.DecisionOption = parts.plurality,
    persona: parts.PersonaOption = None,
    moderator: parts.ModeratorOption = None,
    chair: parts.ChairOption = 0,
    planted: parts.PlantedOption = False,
    window: Window = 2,
    elaborate: Elaborate = False,
) -> Verdict:
    """Different models read each other's reasoning and reason again, each in a running dialogue.

    Source: "Brainstorming Brings Power to Large Language Models of Knowledge Reasoning", arXiv 2406.06561.
    The window, the elaboration step and the decision at the round limit are folkmoot's.
    """
    d = parts.arrange(d, rounds, stop, decision, persona, moderator, chair, planted)
    dialogues: dict[int, _Dialogue] = defaultdict(lambda: _Dialogue(window))

    async def expand(r: Discussion, seat: Seat) -> Reply:
        own, peers = talk.latest[seat.index], parts.peers_of(r, seat, topology, fanout)
        return await dialogues[seat.index].ask(r, seat, own, peers, _EXPAND, "elaborate", PROSE)

    async def reason(r: Discussion, seat: Seat) -> Reply:
        own = expanded.get(seat.index, talk.latest[seat.index])
        peers = [expanded.get(peer.seat, peer) for peer in parts.peers_of(r, seat, topology, fanout)]
        return await dialogues[seat.index].ask(r, seat, own, peers, parts.instruct(style, r, seat, peers))

    talk = await d.open()
    async for r in d.rounds(talk, rounds, stop=stop):
        remarks = await r.together(partial(expand, r)) if elaborate else []
        expanded = {remark.seat: remark for remark in remarks if remark.value}
        await r.respond(reason)
    return await parts.decide(d, talk, decision)


@dataclass
class _Dialogue:
    """One member's replies as the assistant's, and its peers' as the user's, in the last `window` rounds."""

    window: int
    _rounds: dict[int, list[Message]] = field(default_factory=dict)

    async def ask(
        self,
        r: Discussion,
        seat: Seat,
        own: Reply,
        peers: Sequence[Reply],
        task: str,
        step: str = "answer",
        expect: Expect | None = None,
    ) -> Reply:
        now = self._rounds.setdefault(r.round, [])
        now.append(assistant(own.text))
        history = [message for messages in list(self._rounds.values())[-self.window :] for message in messages]
        reply = await r.ask(seat, task, step=step, peers=peers, history=history, expect=expect)
        # Kept as it was sent, so that the next prompt extends this one.
        quotes = {peer.seat: quote(r.question, peer) for peer in peers}
        close = (expect or an_answer(r.question)).instruction
        now.append(addressed([quotes[heard] for heard in reply.heard], task, close))
        return reply
