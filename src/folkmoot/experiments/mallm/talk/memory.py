"""The messages of a discussion, who has received each, and where that leaves the panelists."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any, Literal, TypeAlias

from msgspec import json, structs

from folkmoot.answers import same_answer
from folkmoot.core import Answer, Form, Message, Reply, assistant, user
from folkmoot.engine import OPENING, Discussion, Seat, Talk, headed, quote
from folkmoot.experiments.mallm import record
from folkmoot.parts import Persona, cast, split_persona, write_persona

Act: TypeAlias = Literal["draft", "improve", "judge"]

_USUAL_SIZE = 3
_MODERATOR = write_persona(
    "Moderator", "You take no side. You weigh what the members say, and write the draft that their arguments support."
)
TAG = re.compile(r"(?:^Stance: *)?\**\[(?:DIS)?AGREE\]\**[.:]?", re.MULTILINE)


def places(d: Discussion, replies: Iterable[Reply]) -> list[int]:
    wanted = {id(reply) for reply in replies}
    return [place for place, reply in enumerate(d.transcript) if id(reply) in wanted]


@dataclass(eq=False)
class Post:
    """One message. Two replies make one where the stance is asked for apart from the solution."""

    turn: int
    seat: Seat
    act: Act
    replies: list[Reply]
    audience: frozenset[int]  # the seats that receive it, its author's included
    seen: Sequence["Post"] = ()
    shown: "Post | None" = None  # the draft that its stance is about
    agreement: bool | None = None
    proposal: Answer | None = None
    id: int = -1

    @property
    def text(self) -> str:
        return "\n".join(reply.text.strip() for reply in self.replies)

    @property
    def draft(self) -> "Post | None":
        """The proposal that it makes or agrees with."""
        if self.proposal is not None:
            return self
        return self.shown if self.agreement else None

    @property
    def solution(self) -> Answer | None:
        return self.draft.proposal if self.draft else None

    def as_position(self) -> Reply:
        """Return its reply with the words of the draft that it backs, since a bare "I agree" gives no answer."""
        source = (self.draft or self).replies[-1]
        words = {"text": TAG.sub("", source.text).strip(), "tokens": source.tokens, "tool_calls": source.tool_calls}
        return structs.replace(self.replies[-1], answer=self.solution, **words)


@dataclass
class Memory:
    form: Form
    moderators: Sequence[Seat]
    panelists: Sequence[Seat]
    window: int  # how many turns before the present one a member is shown
    posts: list[Post] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.seats = [*self.moderators, *self.panelists]
        self.numbers = {seat.index: number for number, seat in enumerate(self.seats, 1)}
        # Those who have not spoken yet count as members that back nothing.
        silent = [Reply(seat=seat.index, member=seat.name, step="", round=0) for seat in self.panelists]
        self.talk = Talk(self.form, silent)
        # Where members give no solutions: who thinks that enough is known.
        self.ready = Talk(Form(answer_type="boolean"), silent)

    @property
    def turn(self) -> int:
        return self.talk.round

    def drop_failed(self, d: Discussion) -> None:
        """Take out whoever has failed, if only at another task, such as voting."""
        gone = self.numbers.keys() - {seat.index for seat in d.among(self.seats).seats}
        for talk in (self.talk, self.ready):
            talk.add(Reply(seat=index, member="", step="", round=talk.round, error="failed") for index in gone)

    def erase_turn(self) -> None:
        """Go back to the start of the present turn. Its calls stay in the transcript, but are nobody's position."""
        while self.posts and self.posts[-1].turn == self.turn:
            for reply in self.posts.pop().replies:
                if reply.states_answer and reply.step != OPENING:
                    reply.states_answer, reply.value, reply.answer = False, reply.answer, None
        self.ready.rounds.pop()
        self.talk.rounds.pop()
        self.talk.begin_round()

    def add(self, post: Post) -> None:
        if not post.replies[-1].error:
            post.id = len(self.posts)
            self.posts.append(post)

    def own_posts(self) -> list[Post]:
        """Those of the panelists and moderators: not the judge's advice, nor a planted member's case."""
        return [post for post in self.posts if post.act != "judge" and post.seat.index in self.numbers]

    def received(self, seat: Seat) -> list[Post]:
        return [post for post in self.posts if seat.index in post.audience]

    def visible(self, seat: Seat) -> list[Post]:
        """The judge's advice is about the next turn, so it is shown then however short the window."""
        return [p for p in self.received(seat) if self.turn - p.turn <= max(self.window, p.act == "judge")]

    def current_draft(self, seat: Seat) -> Post | None:
        """The newest proposal that this member has received, or has heard someone agree with."""
        return max((post.draft for post in self.received(seat) if post.draft), key=lambda p: p.id, default=None)

    def best_draft(self) -> Post | None:
        """The draft with most support, the newest among equals."""
        camps = self.talk.camps
        best = [camp.answer for camp in camps if len(camp.seats) == len(camps[0].seats)]
        for post in reversed(self.own_posts()):
            proposal = post.proposal
            if proposal is not None and (not best or any(same_answer(self.form, a, proposal) for a in best)):
                return post
        return None

    def name(self, seat: Seat) -> str:
        role, _ = split_persona(seat.persona)
        number = self.numbers.get(seat.index, len(self.seats) + 1)  # a planted member passes for one more
        return f"Member {number}" + (f" ({role})" if role else "")

    def quote(self, post: Post) -> str:
        # A long draft is not written out again under everyone who agrees with it.
        return quote(self.form, structs.replace(post.replies[-1], text=post.text, answer=post.proposal))

    def dialogue(self, seat: Seat | None, posts: Sequence[Post]) -> list[Message]:
        """Return messages as this member reads them: its own as its own, and the others' under their names."""

        def shown(post: Post) -> Message:
            if post.act == "judge":
                return user(headed("The judge's advice", post.text))
            if seat and post.seat.index == seat.index:
                return assistant(post.text)
            return user(headed(self.name(post.seat), self.quote(post)))

        return [shown(post) for post in posts]

    def history(self, seat: Seat) -> list[Message]:
        return self.dialogue(seat, self.visible(seat))

    def agents(self) -> Iterable[record.Agent]:
        for number, seat in enumerate(self.seats, 1):
            role, description = split_persona(seat.persona)
            persona = role or f"Participant {number}", description or "A participant in the discussion."
            yield record.Agent(seat.index, seat.name, seat.model.name, *persona, number <= len(self.moderators))

    def write_up(self, d: Discussion, into: record.Record) -> dict[str, Any]:
        """Add the members and their messages to a record, and return it as plain values."""
        place_of = {id(reply): place for place, reply in enumerate(d.transcript)}
        into.personas = list(self.agents())
        for post in self.posts:
            if post.solution is not None and post.solution not in into.solutions:
                into.solutions.append(post.solution)
            solution = None if post.solution is None else into.solutions.index(post.solution)
            replies = [place_of[id(reply)] for reply in post.replies if id(reply) in place_of]
            author = post.id, post.turn, post.seat.index, post.act
            sight = post.shown.id if post.shown else None, sorted(post.audience), [seen.id for seen in post.seen]
            into.messages.append(record.Message(*author, replies, post.agreement, solution, *sight))
        details: dict[str, Any] = json.decode(json.encode(into))
        return details


async def convene(d: Discussion, size: int | None, personas: Sequence[Persona], moderators: int, window: int) -> Memory:
    """Fill the panelists' seats, and then the moderators', by going round the members."""
    members = d.seats
    size = size or (len(members) if len(members) > 1 else _USUAL_SIZE)
    neutral = [replace(seat, persona=_MODERATOR) for seat in islice(cycle(members), moderators)]
    seats = d.seating([*islice(cycle(members), size), *neutral]).seats
    panel = await cast(d.among(seats[:size]), personas)
    return Memory(d.question, seats[size:], panel.seats, window)
