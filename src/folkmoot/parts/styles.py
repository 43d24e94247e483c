"""Styles: what a member is told to do in a round of talk. The words follow the replies that it is shown."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeAlias

from folkmoot.core import Catalog, InputError, Reply, assistant
from folkmoot.engine import Discussion, Seat

Style: TypeAlias = Callable[[Discussion, Seat], str]

STYLES = Catalog[Style]("style", "styles", takes=("d", "seat"))


_ALONE = "Check your reasoning for mistakes, and then answer the question again."


def instruct(style: Style | str, d: Discussion, seat: Seat, peers: Sequence[Reply]) -> str:
    """Return what the member is told after reading these peers, or what it is told when it has none."""
    task: object = (style := STYLES.get(style))(d, seat) if peers else _ALONE
    if not isinstance(task, str):
        name = STYLES.name_of(style)
        raise InputError(f"The style {name} returned {task!r}. Write a plain function that returns text.")
    return task


def answer_again(
    r: Discussion,
    seat: Seat,
    style: Style | str,
    peers: Sequence[Reply],
    *,
    preface: str = "",
    captions: Mapping[int, str] | None = None,
    step: str = "answer",
) -> Awaitable[Reply]:
    """Ask a member in the round `r`, in sight of its own latest reply and those of its peers."""
    task = f"{preface if peers else ''} {instruct(style, r, seat, peers)}".strip()
    own = assistant(r.talk.latest[seat.index].text)
    return r.ask(seat, task, peers=peers, history=[own], captions=captions, step=step)


@STYLES.add
def reconsider(d: Discussion, seat: Seat) -> str:
    """Look for mistakes on all sides, and change only for a reason."""
    return (
        "Other members answered the same question above. Check their reasoning and your own for mistakes. "
        "Keep your answer unless you find a good reason to change it, and give your reasoning again briefly."
    )


@STYLES.add
def rework(d: Discussion, seat: Seat) -> str:
    """Check against the peers, then write a fresh solution that does not discuss theirs."""
    return (
        "Compare your work with the solutions above. Then solve the question afresh, step by step. "
        "Write a solution that stands by itself and does not mention the other members."
    )


@STYLES.add
def weigh(d: Discussion, seat: Seat) -> str:
    """Weigh the peers' arguments and lay out one's own."""
    return (
        "Weigh the arguments above: which hold up, and which do not? "
        "Then lay out your own reasoning and answer the question again. You may keep your answer or change it."
    )


@STYLES.add
def justify(d: Discussion, seat: Seat) -> str:
    """Keep or change one's answer, and say why."""
    return "You have heard from other members. Keep your answer to the question or change it, and give the reason."


@STYLES.add
def rebut(d: Discussion, seat: Seat) -> str:
    """Accept or rebut each objection."""
    return (
        "Take each point made above: accept it if it is right, and rebut it if it is wrong. "
        "Then answer the question again, with your reasoning."
    )


@STYLES.add
def synthesize(d: Discussion, seat: Seat) -> str:
    """Write one better reply out of all those shown."""
    return (
        "The answers above may hold mistakes. Keep what is right in them and leave out what is wrong. "
        "Now answer the question yourself, better than they do and without mentioning them."
    )
