"""What a speaker is shown and asked, and the message that comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from folkmoot.answers import read_stance, show_answer
from folkmoot.core import Ending, Message, Reply, system
from folkmoot.engine import Discussion, Expect, Seat, Talk, an_answer, assistant, headed, quote, user
from folkmoot.experiments.mallm.talk import generators
from folkmoot.experiments.mallm.talk.board import Board, Post
from folkmoot.experiments.mallm.talk.paradigms import Slot
from folkmoot.experiments.mallm.talk.stances import read_stand
from folkmoot.parts.personas import split_persona
from folkmoot.parts.styles import Style

_GENERIC = "You take part in a discussion whose aim is to solve a task."
_FIRST = "Propose a solution."
_REWORK = "Write a new draft that keeps what the members got right and mends what they found wrong."
_REFINE = "Compare your last solution with the others'. Look hard for mistakes in each, and improve your own."
_MEND = "Now write the solution as well as it can be written."
_CLOSE = "The discussion is over. Give your own answer to the question."
_TAGS = "Write [AGREE] if you accept the current draft, or [DISAGREE] if you do not."

STANCE = Expect(
    read_stance,
    "End with a line that has `Stance:` and then either [AGREE] or [DISAGREE].",
    Ending("Stance", '("[AGREE]" | "[DISAGREE]")'),
)


def name(board: Board, seat: Seat) -> str:
    role, _ = split_persona(seat.persona)
    number = board.numbers.get(seat.index, len(board.seats) + 1)  # a planted member passes for one more
    return f"Member {number}" + (f" ({role})" if role else "")


def dialogue(board: Board, seat: Seat | None, posts: Sequence[Post]) -> list[Message]:
    """Return messages as this member reads them: its own as its own, and the others' under their names."""

    def shown(post: Post) -> Message:
        if post.act == "judge":
            return user(headed("The judge's advice", post.text))
        if seat and post.seat.index == seat.index:
            return assistant(post.text)
        return user(headed(name(board, post.seat), quote_post(board, post)))

    return [shown(post) for post in posts]


def quote_post(board: Board, post: Post) -> str:
    # A long draft is not written out again under everyone who agrees with it.
    return quote(board.form, structs.replace(post.replies[-1], text=post.text, answer=post.proposal))


@dataclass(frozen=True)
class Voice:
    """How the members of one discussion are asked to speak."""

    board: Board
    generator: Style
    stepwise: bool
    logprobs: bool

    @property
    def withholds_solutions(self) -> bool:
        return self.generator is generators.reasoning

    @property
    def support(self) -> Talk:
        """What consensus is measured on."""
        return self.board.ready if self.withholds_solutions else self.board.talk

    async def speak(self, d: Discussion, seat: Seat, slot: Slot, audience: frozenset[int]) -> Post:
        board = self.board
        post = Post(board.turn, seat, "draft" if slot.act == "draft" else "improve", [], audience)
        if not slot.alone:
            post.seen = board.visible(seat)
            if slot.at_once:
                post.seen = [seen for seen in board.received(seat) if seen.turn == board.turn - 1]
            elif not self.withholds_solutions:
                post.shown = board.current_draft(seat)
        if slot.act == "improve" and self.withholds_solutions:
            post.agreement = (await self._ask(d, post, self.generator(d, seat), STANCE)).value
        elif slot.act == "improve" and post.shown:
            await self._improve(d, post)
        else:
            task = _REFINE if slot.act == "refine" else _REWORK
            await self._propose(d, post, task if post.seen or post.shown else _FIRST)
        return post

    async def close(self, d: Discussion) -> None:
        """Where the members have given no solutions, ask each for its answer."""

        async def answer(seat: Seat) -> Reply:
            unposted = Post(self.board.turn, seat, "improve", [], frozenset(), self.board.visible(seat))
            return await self._ask(d, unposted, _CLOSE, an_answer(d.question), "closing")

        if self.withholds_solutions:
            self.board.talk.add(await d.among(self.board.panelists).together(answer))

    async def _propose(self, d: Discussion, post: Post, task: str) -> None:
        counts = post.seat.index in self.board.talk.latest and not self.withholds_solutions
        expect = replace(
            an_answer(d.question), read=lambda text: read_stand(d.question, None, text).answer, states_answer=counts
        )
        reply = await self._ask(d, post, task, expect)
        post.proposal = reply.answer if reply.states_answer else reply.value

    async def _improve(self, d: Discussion, post: Post) -> None:
        draft, expect = post.shown.proposal if post.shown else None, an_answer(d.question)
        task, stance = self.generator(d, post.seat), None
        if self.generator is generators.splitfreetext:
            first = await self._ask(d, post, task, STANCE, "stance")
            if first.error:
                return
            stance = first.value
            task = _MEND if stance is None else f"You {'agreed' if stance else 'disagreed'} with the draft. {_MEND}"
        else:
            task = f"{task} {_TAGS}"
        expect = replace(expect, read=lambda text: read_stand(d.question, draft, text, stance).answer)
        reply = await self._ask(d, post, task, expect)
        post.agreement = read_stand(d.question, draft, reply.text, stance).agreement
        if reply.answer is not None:
            # A repair request may have changed the answer since the stance was given.
            post.agreement = reply.answer == draft and post.agreement is not False
        if not post.agreement:
            post.proposal = reply.answer

    async def _ask(self, d: Discussion, post: Post, task: str, expect: Expect, step: str = "") -> Reply:
        seat, question = post.seat, d.question
        if self.generator in (generators.freetext, generators.splitfreetext):
            task, seat = f"{seat.persona}\n\n{task}".strip(), replace(seat, persona=_GENERIC)
        elif question.instruction:
            d = d.about(
                structs.replace(question, instruction="", turns=(*question.turns, system(question.instruction)))
            )
        draft = ""
        if post.shown:
            solution = show_answer(question, post.shown.proposal)
            draft = (
                headed(f"The current draft, by {name(self.board, post.shown.seat)}", f"Final answer: {solution}")
                + "\n\n"
            )
        manner = " Give no reasoning." if question.brief else " Think it through step by step." * self.stepwise
        reply = await d.ask(
            seat,
            f"{draft}You are Member {self.board.numbers[seat.index]} of a panel. {task}{manner}",
            step=step or post.act,
            history=dialogue(self.board, seat, post.seen),
            expect=expect,
            logprobs=self.logprobs,
            bare=True,
        )
        if reply.round:  # a replayed member gives its round 0 reply, which heard nobody
            reply.heard = tuple(dict.fromkeys(seen.seat.index for seen in post.seen if seen.seat.index != seat.index))
        post.replies.append(reply)
        return reply
