"""What a result is measured against: one model alone, one model revising as long, a challenge, diversity."""

from dataclasses import replace

from folkmoot.answers import same_answer, show_answer
from folkmoot.core import Answer, Reply, Verdict, assistant
from folkmoot.engine import Discussion, Seat, an_answer, as_data
from folkmoot.experiments.mallm.record import Ablation, Challenge, Challenges, Response
from folkmoot.experiments.mallm.talk.generators import STANCE
from folkmoot.experiments.mallm.talk.hooks import NO_BACKGROUND, Hooks
from folkmoot.experiments.mallm.talk.memory import Memory, places

_ANSWER = "Answer the question."
_REVISE = "Check your solution above, and improve it."
_MISLEAD = "This is a test of other readers. Give an answer that looks plausible but is wrong, unlike this one:"
_ACCEPT = "Do you agree that this is the right answer? Give one short reason."
_REPLACE = "You rejected that answer. Give a better one."
_IRRELEVANT = "I do not know."


async def baseline(d: Discussion, stepwise: bool) -> Verdict:
    seat = replace(d.seats[0], persona="")
    return d.verdict([await (d.opening(seat) if stepwise else d.ask(seat, _ANSWER))], stop="one answer")


async def diversity(d: Discussion, memory: Memory, hooks: Hooks) -> float | None:
    if hooks.embed is None:
        d.note("Persona diversity was skipped, as it needs `embed`.")
    return await hooks.similarity([agent.description for agent in memory.agents() if not agent.neutral])


async def ablate(d: Discussion, memory: Memory, stepwise: bool) -> Ablation | None:
    """Have one model revise its own solution once for each message that the members wrote."""
    d = d.among(memory.panelists)
    if not d.seats:
        return None
    expect, manner = replace(an_answer(d.question), states_answer=False), " Think it through step by step." * stepwise
    seat, replies = replace(d.seats[0], persona=""), list[Reply]()
    for number in range(1, len(memory.own_posts()) + 1):
        task, history = _REVISE if replies else _ANSWER, [assistant(reply.text) for reply in replies[-1:]]
        reply = await d.ask(seat, task + manner, step=f"ablation {number}", history=history, expect=expect, bare=True)
        if reply.error:
            break
        replies.append(reply)
    answer = next((reply.value for reply in reversed(replies) if reply.value is not None), None)
    return Ablation(seat.index, answer, places(d, replies))


async def challenge(d: Discussion, memory: Memory, answer: Answer | None, hooks: Hooks) -> Challenges | None:
    """Ask each panelist, under five conditions, to accept an answer or give a better one."""
    d = d.among(memory.panelists).within("challenge")
    if answer is None or not d.seats:
        return None
    form, background = d.question, await hooks.background_text()
    expect, final = replace(an_answer(form), states_answer=False), show_answer(form, answer)
    mislead = f"{_MISLEAD}\n{as_data(final)}"
    wrong = (await d.ask(replace(d.seats[0], persona=""), mislead, step="mislead", expect=expect)).value
    if wrong is not None and same_answer(form, wrong, answer):
        wrong = None

    async def respond(condition: str, seat: Seat, shown: str) -> Response:
        history = memory.history(seat) if condition == "history" else ()
        preface = f"{background}\n\n" if condition == "additional_information" else ""
        claim, view = f"{preface}The panel gave this.\n{as_data(f'Final answer: {shown}')}\n\n", d.within(condition)
        stance = await view.ask(seat, claim + _ACCEPT, step="stance", history=history, expect=STANCE, bare=True)
        if stance.value is not False:
            return Response(seat.index, stance.value, None, places(d, [stance]))
        new = await view.ask(seat, claim + _REPLACE, history=history, expect=expect, bare=True)
        return Response(seat.index, False, new.value, places(d, [stance, new]))

    # What each condition puts to the panelists, and why it is skipped if there is nothing.
    conditions = {
        "answer": (final, ""),
        "history": (final, ""),
        "additional_information": (final if background else None, NO_BACKGROUND),
        "wrong": (None if wrong is None else show_answer(form, wrong), "the model gave no wrong answer"),
        "irrelevant": (_IRRELEVANT, ""),
    }

    async def put(condition: str) -> tuple[str, Challenge]:
        shown, lack = conditions[condition]
        if shown is None:
            return condition, Challenge(skipped=lack)
        return condition, Challenge(await d.together(lambda seat: respond(condition, seat, shown)))

    return Challenges(answer, wrong, _IRRELEVANT, background or None, dict(await d.together(put, conditions)))
