"""`folkmoot serve`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from folkmoot.cli.declaring import option
from folkmoot.cli.options import Many, NoWait, PanelFlags

if TYPE_CHECKING:
    from folkmoot.server import Service


@dataclass
class ServiceFlags:
    offer: Annotated[
        Many, option(metavar="NAME|FILE", help="Another saved or fitted panel that requests may name. Repeat it.")
    ] = None
    daily_budget: Annotated[
        float | None, option(metavar="USD", help="The most to spend in a day (UTC); 10 by default.")
    ] = None
    deadline: Annotated[
        float | None, option(metavar="SECONDS", min=0.001, help="Give the best verdict so far after this long.")
    ] = None
    answer_type: Annotated[Many, option(metavar="FILE.py:CLASS", help="Also offer this answer type. Repeat it.")] = None
    no_wait: NoWait = False


def serve(
    members: PanelFlags,
    allowed: ServiceFlags,
    host: Annotated[
        str, option(metavar="ADDRESS", help="127.0.0.1 by default. Any other needs FOLKMOOT_ACCESS_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, option(metavar="N", min=0, max=65535, help="8400 by default; 0 picks a free one.")] = 8400,
    allow_method: Annotated[
        Many, option(metavar="NAME", help="A method that requests may name; by default any built-in one. Repeat it.")
    ] = None,
    queue: Annotated[int, option(metavar="N", min=1, help="The most requests under way; 1000 by default.")] = 1000,
    show_discussion: Annotated[
        bool, option("--show-discussion", help="Send the members' talk as reasoning text.")
    ] = False,
) -> None:
    """Serve a panel as an OpenAI-compatible endpoint and a web page. --budget is for each request; 1 by default."""
    import asyncio

    from folkmoot.server import app, guards

    key = os.environ.get(guards.KEY_VARIABLE, "").strip() or None
    guards.check_address(host, key)
    asyncio.run(
        app.serve(make_service(members, allowed, methods=allow_method, queue=queue), host, port, key, show_discussion)
    )


def make_service(members: PanelFlags, allowed: ServiceFlags, **settings: Any) -> "Service":
    from folkmoot.cli.arguments import make_panel
    from folkmoot.core import InputError
    from folkmoot.datasets import find_type
    from folkmoot.panel import Panel
    from folkmoot.server import Service
    from folkmoot.server.service import DEFAULT_PANEL

    for spec in allowed.answer_type or ():
        find_type(spec, trusted=True)
    default = make_panel(members, no_wait=allowed.no_wait)
    others = {_name(members.panel): default} if members.panel else {}
    for given in allowed.offer or ():
        if _name(given) in (*others, DEFAULT_PANEL):
            raise InputError(f"Two panels would be served as {_name(given)!r}. Rename one of them.")
        others[_name(given)] = Panel.load(given, wait_for_all=not allowed.no_wait)
    return Service(default, others, daily_budget=allowed.daily_budget, deadline=allowed.deadline, **settings)


def _name(panel: str) -> str:
    return Path(panel).name.removesuffix(".toml").removesuffix(".json")
