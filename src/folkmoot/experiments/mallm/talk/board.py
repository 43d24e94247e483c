"""The messages of a discussion, who has received each, and where that leaves the panelists."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from msgspec import structs

from folkmoot.answers import same_answer
from folkmoot.core import Answer, Form, Reply
from folkmoot.engine import Seat, Talk
from folkmoot.experiments.mallm.talk.stances import untagged

Act: TypeAlias = Literal["draft", "improve", "judge"]

_YES_OR_NO = Form(answer_type="boolean")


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
        words = {"text": untagged(source.text), "tokens": source.tokens, "tool_calls": source.tool_calls}
        return structs.replace(self.replies[-1], answer=self.solution, **words)


@dataclass
class Board:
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
        self.ready = Talk(_YES_OR_NO, silent)  # where members give no solutions: who thinks that enough is known

    @property
    def turn(self) -> int:
        return self.talk.round

    def begin_turn(self, live: Sequence[Seat]) -> None:
        self.talk.begin_round()
        self.ready.begin_round()
        self.keep_only(live)

    def keep_only(self, live: Sequence[Seat]) -> None:
        """Take out whoever has failed, if only at another task, such as voting."""
        gone = self.numbers.keys() - {seat.index for seat in live}
        for talk in (self.talk, self.ready):
            talk.add(Reply(seat=index, member="", step="", round=talk.round, error="failed") for index in gone)

    def erase_turn(self) -> None:
        """Take back the present turn. Its calls stay in the transcript, but are nobody's position."""
        while self.posts and self.posts[-1].turn == self.turn:
            for reply in self.posts.pop().replies:
                if reply.states_answer and reply.round == self.turn:
                    reply.states_answer, reply.value, reply.answer = False, reply.answer, None
        self.talk.rounds.pop()
        self.ready.rounds.pop()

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
