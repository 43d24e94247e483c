"""Response generators: what a panelist is told to do with the current draft. Any style will serve as one."""

from dataclasses import replace

from msgspec import structs

from folkmoot.answers import read_stance, show_answer
from folkmoot.core import Ending, Reply, system
from folkmoot.engine import Discussion, Expect, Seat, an_answer, declare, declared, headed
from folkmoot.experiments.mallm.talk.memory import Memory, Post
from folkmoot.experiments.mallm.talk.stances import read_stand
from folkmoot.parts import STYLES, Style

GENERATORS = STYLES.renamed("response generator", STYLES.built_in)

_IMPROVE = "Check the current draft. If it is wrong or could be better, say why and give a better solution."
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


@GENERATORS.add
def simple(d: Discussion, seat: Seat) -> str:
    """Agree, or disagree and give a better solution. The task and the persona are in the system message."""
    return _IMPROVE


@GENERATORS.add
@declare(in_user_message=True)
def freetext(d: Discussion, seat: Seat) -> str:
    """Like simple, with the task and the persona in the user message."""
    return _IMPROVE


@GENERATORS.add
def critical(d: Discussion, seat: Seat) -> str:
    """Look for weak spots and offer a distinct solution."""
    return (
        "Name the specific weak spots of the current draft, and offer a different solution from your own point of "
        "view. Accept the draft only if nothing in it can be bettered."
    )


@GENERATORS.add
@declare(withholds_solutions=True)
def reasoning(d: Discussion, seat: Seat) -> str:
    """Work on the reasoning and give no solution. Each panelist answers in a closing call."""
    return (
        "Work briefly and critically on the key steps of the reasoning, and respond to the other members if any have "
        "spoken. Do not give a solution yet. Agree if enough is now known to answer, and disagree if it is not."
    )


@GENERATORS.add
@declare(in_user_message=True, stance_first=True)
def splitfreetext(d: Discussion, seat: Seat) -> str:
    """Like freetext, in two calls: first the stance, then the solution."""
    return "Check the current draft, and say whether you agree with it. Do not give a solution yet."


class ResponseGenerator:
    """What a speaker is shown and asked, and the message that comes of it."""

    def __init__(self, memory: Memory, style: Style, *, stepwise: bool, logprobs: bool) -> None:
        self.memory, self.style, self.stepwise, self.logprobs = memory, style, stepwise, logprobs
        self.withholds_solutions = bool(declared(style, "withholds_solutions"))
        self.support = memory.ready if self.withholds_solutions else memory.talk  # what consensus is measured on

    async def speak(self, d: Discussion, post: Post, *, alone: bool, at_once: bool) -> Post:
        """Fill in a post. Who speaks `at_once` with others sees only the turn before, and `alone` nothing."""
        if at_once:
            post.seen = [] if alone else [p for p in self.memory.received(post.seat) if p.turn == post.turn - 1]
        else:
            post.seen = self.memory.visible(post.seat)
            post.shown = None if self.withholds_solutions else self.memory.current_draft(post.seat)
        if post.act == "improve" and self.withholds_solutions:
            post.agreement = (await self._ask(d, post, self.style(d, post.seat), STANCE)).value
        elif post.act == "improve" and post.shown:
            await self._improve(d, post)
        else:
            task = _REFINE if post.act == "improve" and at_once else _REWORK
            await self._propose(d, post, task if post.seen or post.shown else _FIRST)
        return post

    async def close(self, d: Discussion) -> None:
        """Where the members have given no solutions, ask each for its answer."""

        async def answer(seat: Seat) -> Reply:
            unposted = Post(self.memory.turn, seat, "improve", [], frozenset(), self.memory.visible(seat))
            return await self._ask(d, unposted, _CLOSE, an_answer(d.question), "closing")

        if self.withholds_solutions:
            self.memory.talk.add(await d.among(self.memory.panelists).together(answer))

    async def _propose(self, d: Discussion, post: Post, task: str) -> None:
        counts = post.seat.index in self.memory.talk.latest and not self.withholds_solutions
        expect = replace(
            an_answer(d.question), read=lambda text: read_stand(d.question, None, text).answer, states_answer=counts
        )
        reply = await self._ask(d, post, task, expect)
        post.proposal = reply.answer if reply.states_answer else reply.value

    async def _improve(self, d: Discussion, post: Post) -> None:
        draft, expect = post.shown.proposal if post.shown else None, an_answer(d.question)
        task, stance = self.style(d, post.seat), None
        if declared(self.style, "stance_first"):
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
        if declared(self.style, "in_user_message"):
            task, seat = f"{seat.persona}\n\n{task}".strip(), replace(seat, persona=_GENERIC)
        elif question.instruction:
            turns = (*question.turns, system(question.instruction))
            d = d.about(structs.replace(question, instruction="", turns=turns))
        draft = ""
        if post.shown:
            solution = f"Final answer: {show_answer(question, post.shown.proposal)}"
            draft = headed(f"The current draft, by {self.memory.name(post.shown.seat)}", solution) + "\n\n"
        manner = " Give no reasoning." if question.brief else " Think it through step by step." * self.stepwise
        reply = await d.ask(
            seat,
            f"{draft}You are Member {self.memory.numbers[seat.index]} of a panel. {task}{manner}",
            step=step or post.act,
            history=self.memory.dialogue(seat, post.seen),
            heard=tuple(dict.fromkeys(seen.seat.index for seen in post.seen if seen.seat.index != seat.index)),
            expect=expect,
            logprobs=self.logprobs,
            bare=True,
        )
        post.replies.append(reply)
        return reply
