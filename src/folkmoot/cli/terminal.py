"""Writing to the terminal. Whatever a model or a file says stays text."""

import io
import json
import logging
import os
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from folkmoot.core.text import escape_controls, one_line, without_controls

if TYPE_CHECKING:
    from rich.console import Console

    from folkmoot.engine import Forecast

log = logging.getLogger("folkmoot")


def say(text: object = "", style: str = "", *, err: bool = False) -> None:
    """Print a result, or with `err` a remark. Styles apply only on a terminal, and not under NO_COLOR."""
    text, stream = without_controls(str(text)), sys.stderr if err else sys.stdout
    if style and stream.isatty() and not os.environ.get("NO_COLOR"):
        console(err).print(text, style=style, soft_wrap=True)
    else:
        print(text, file=stream, flush=True)


def say_json(value: object) -> None:
    print(escape_controls(json.dumps(value, ensure_ascii=False)))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


@cache
def console(err: bool = True) -> "Console":
    from rich.console import Console

    return Console(stderr=err, markup=False, highlight=False, emoji=False)


def confirm_spending(forecast: "Forecast") -> bool:
    from folkmoot.runs.consent import describe_stake

    return confirm(f"{describe_stake(forecast)} Go on?")


def can_confirm() -> bool:
    return sys.stderr.isatty()


def confirm(question: str) -> bool:
    print(f"{one_line(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        # Standard input may hold the question or its context.
        with Path("CON" if sys.platform == "win32" else os.ttyname(sys.stderr.fileno())).open() as keyboard:
            return keyboard.readline().strip().lower() in ("y", "yes")
    except OSError:
        return False


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(one_line(record.getMessage()), "yellow" if record.levelno >= logging.WARNING else "dim", err=True)


def write_any_character() -> None:
    """Files and pipes get UTF-8, where Windows would pick a code page. A terminal keeps its own encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def show_log() -> None:
    log.handlers = [_Remarks()]
    log.setLevel(logging.INFO)
