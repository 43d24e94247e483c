"""The commands, and how they end. Each imports the library only when it runs, so that help is quick."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from types import FrameType

import click

import folkmoot
from folkmoot.cli import ask, fit, forget, listings, mcp, report, run, serve, show
from folkmoot.cli.declaring import as_command

_COMMANDS: tuple[Callable[..., None], ...] = (
    ask.ask,
    run.run,
    fit.fit,
    report.report,
    show.show,
    forget.forget,
    serve.serve,
    mcp.mcp,
    listings.methods,
    listings.models,
)


@click.group(
    commands=[*map(as_command, _COMMANDS)],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(folkmoot.__version__, message="folkmoot %(version)s", help="Show the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Several language models discuss a question and return one answer, with how far to trust it and what it cost."""
    if context.invoked_subcommand is None:
        print(context.get_help())
        return
    from folkmoot.cli.terminal import show_log, write_any_character

    gc.set_threshold(20_000)  # by default, collecting takes a tenth of a large run's CPU
    write_any_character()
    show_log()
    signal.signal(signal.SIGTERM, _interrupt)


def main() -> None:
    """Exit 0: done. 1: some questions failed, and the same command resumes. 2: bad input, nothing spent."""
    # A second Ctrl-C may land in a finalizer, where Python would print it and go on.
    sys.unraisablehook = lambda lost: (
        os._exit(130) if lost.exc_type is KeyboardInterrupt else sys.__unraisablehook__(lost)
    )
    try:
        status = app(prog_name="folkmoot", standalone_mode=False)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except KeyboardInterrupt:  # a second one, which came while the first was being dealt with
        status = 130
    except Exception as error:
        status = _explain(error)
    if status == 130:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # all is tidied up, so another need not wait
        print("Stopped. Finished calls are in the store, so `run` resumes from there.", file=sys.stderr)
    sys.exit(status)


def _explain(error: Exception) -> int:
    from folkmoot.core import FolkmootError, InputError
    from folkmoot.core.text import one_line

    if isinstance(error, FolkmootError):
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    elif isinstance(error, click.ClickException):
        message, status = f"{error.format_message().rstrip('.')} (--help lists the options)", 2
    elif isinstance(error, click.Abort):
        return 130
    else:
        raise error
    print(f"folkmoot: {one_line(message)}", file=sys.stderr)
    return status


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Treat SIGTERM as Ctrl-C, which the event loop turns into an orderly stop."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)
