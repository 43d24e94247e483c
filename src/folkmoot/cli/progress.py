"""What shows on standard error while members work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from folkmoot.cli.keyboard import enter_was_pressed
from folkmoot.cli.terminal import console, say
from folkmoot.cli.verdicts import gist
from folkmoot.core import Event, dollars, short_name
from folkmoot.core.text import one_line
from folkmoot.engine.watch import Silence, on_silences
from folkmoot.panel import Summary

_SECONDS_BETWEEN_LINES = 10
_TAIL = 400


@contextmanager
def watch_members() -> Iterator[Callable[[Event], None]]:
    """Print a line for each finished reply and, on a terminal, the newest words of those being written."""
    writing: dict[tuple[str, str], str] = {}
    waiting: dict[tuple[str, str], str] = {}

    def draw() -> Any:
        from rich.text import Text

        lines = []
        for (step, member), text in list(writing.items())[: console().height // 2]:
            label = one_line(f"{step}  {member}  ")
            newest = one_line(text)[-max(console().width - len(label) - 4, 10) :] or "…"
            lines.append(f"{label}  {one_line(waiting.get((step, member), newest))}")
        return Text("\n".join(lines), "dim", no_wrap=True, overflow="crop")

    with _live(draw, names_silent=False) as start:

        def hear(event: Event) -> None:
            reply = event.reply
            who = (
                "round 0" if reply.step == "opening" else reply.step.removesuffix("/answer"),
                short_name(reply.member),
            )
            waiting.pop(who, None)
            if event.kind == "waiting":
                writing.setdefault(who, "")
                waiting[who] = event.text
                start()
            elif event.kind == "reply":
                writing.pop(who, None)
                say(f"{who[0]}  {one_line(who[1])}: {gist(reply)}", "dim", err=True)
            else:
                writing[who] = "" if event.kind == "start" else (writing.get(who, "") + event.text)[-_TAIL:]
                if event.text:  # not before, so that a download's own bar is not disturbed
                    start()

        yield hear


@contextmanager
def watch_run() -> Iterator[Callable[[Summary], None]]:
    """Show a bar with the spend and the time left; away from a terminal, a line now and then."""
    latest: list[Summary] = []
    printed_at = time.monotonic()
    pace = _Pace()

    def line() -> str:
        summary = latest[0]
        trouble = f", {summary.unfinished:,} unfinished" if summary.unfinished else ""
        return f"{summary.done:,}/{summary.questions:,}, {dollars(summary.usage.cost_usd)}{trouble}{pace.left(summary)}"

    def draw() -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        grid = Table.grid(padding=(0, 1))
        if latest:
            grid.add_row(ProgressBar(latest[0].questions, latest[0].done, width=30), line())
        return grid

    with _live(draw, names_silent=True) as start:

        def update(summary: Summary) -> None:
            nonlocal printed_at
            latest[:] = [summary]
            pace.note(summary)
            if not start() and time.monotonic() - printed_at >= _SECONDS_BETWEEN_LINES:
                printed_at = time.monotonic()
                say(line(), err=True)

        yield update


class _Pace:
    """Judges by the later half of the time so far, since a resumed run races through its stored part."""

    def __init__(self) -> None:
        self._marks = [(0.0, 0), (0.0, 0)]

    def note(self, summary: Summary) -> None:
        if summary.seconds > 1.5 * self._marks[1][0]:
            self._marks = [self._marks[1], (summary.seconds, summary.done)]

    def left(self, summary: Summary) -> str:
        seconds, done = self._marks[0]
        if summary.done == done:
            return ""
        rest = (summary.questions - summary.done) * (summary.seconds - seconds) / (summary.done - done)
        return f", {timedelta(seconds=round(rest))} left"


class _Offer:
    """Names the models that are silent, and goes on without them if Enter is pressed."""

    def __init__(self, says_why: bool) -> None:
        self.lines: list[str] = []
        self._says_why = says_why
        self._offered: set[str] = set()

    def update(self, silences: list[Silence]) -> None:
        offers = {short_name(silence.model): silence.leave_out for silence in silences if silence.leave_out}
        is_pressed = enter_was_pressed() if offers else None
        # Only those on screen: what was typed before the offer is no answer to it.
        for name in sorted(self._offered & offers.keys()) if is_pressed else ():
            offers[name]()
            say(f"Going on without {one_line(name)}.", "yellow", err=True)
        self._offered = set(offers)
        lines = [one_line(f"{short_name(s.model)}: {s.text}") for s in silences if self._says_why]
        if is_pressed is not None:
            lines.append(one_line(f"Press Enter to decide without {', '.join(offers)}."))
        self.lines = lines


@contextmanager
def _live(draw: Callable[[], Any], *, names_silent: bool) -> Iterator[Callable[[], bool]]:
    """Yield a function that starts a display, which is redrawn until the block ends, and says if there is one."""
    if not sys.stderr.isatty() or console().is_dumb_terminal:
        yield lambda: False
        return
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    live, offer = None, _Offer(names_silent)

    def draw_all() -> Group:
        return Group(draw(), *(Text(line, "yellow", no_wrap=True, overflow="ellipsis") for line in offer.lines))

    def start() -> bool:
        nonlocal live
        if live is None:
            live = Live(console=console(), get_renderable=draw_all, transient=True, redirect_stdout=False)
            live.start()
        return True

    def show(silences: list[Silence]) -> None:
        offer.update(silences)
        if silences:
            start()

    token = on_silences.set(show)
    try:
        yield start
    finally:
        on_silences.reset(token)
        if live:
            live.stop()
