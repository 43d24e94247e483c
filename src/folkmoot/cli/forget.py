"""`folkmoot forget`."""

from datetime import datetime
from typing import Annotated

import click

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import StoreFile


def forget(
    ids: Annotated[list[str] | None, argument(metavar="ID...", help="A question, a run, or RUN/QUESTION.")] = None,
    before: Annotated[
        datetime | None, option(metavar="DATE", type=click.DateTime(), help="All that began before, as YYYY-MM-DD.")
    ] = None,
    thread: Annotated[bool, option("--thread", help="Also the questions that each one follows up.")] = False,
    yes: Annotated[bool, option("--yes", help="Do not ask first.")] = False,
    store: StoreFile = None,
) -> None:
    """Remove questions, threads or runs from the store for good, with their follow-ups, files and calls."""
    from folkmoot.cli.terminal import can_confirm, confirm, say
    from folkmoot.core import InputError
    from folkmoot.core.text import columns
    from folkmoot.report.forgotten import describe_forgotten
    from folkmoot.store import History

    if not (ids or before):
        raise InputError("Name what to forget: an id that `folkmoot show` lists, or --before DATE.")
    with History(store) as history:
        if going := history.forget(ids or (), before=before, threads=thread, preview=True):
            say(columns(describe_forgotten(going)), err=not yes)
            if not (yes or can_confirm()):
                raise InputError("Nothing was forgotten, as there is no terminal on which to ask. Add --yes.")
            if not (yes or confirm("Forget this for good?")):
                raise InputError("Nothing was forgotten.")
        history.forget(ids or (), before=before, threads=thread)
        done = "Forgotten, but for the copies that other runs keep." if going.sharing else "Forgotten."
        say(done if going else f"There is nothing to forget in {history.path}.")
