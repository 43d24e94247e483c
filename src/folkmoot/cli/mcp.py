"""`folkmoot mcp`."""

from pathlib import Path
from typing import Annotated

from folkmoot.cli.declaring import option
from folkmoot.cli.options import PanelFlags
from folkmoot.cli.serve import ServiceFlags, make_service

DEADLINE_SECONDS = 50.0  # many clients give up after 60


def mcp(
    members: PanelFlags,
    allowed: ServiceFlags,
    root: Annotated[
        Path | None, option(metavar="FOLDER", help="The tools read files only under it; without it, none.")
    ] = None,
) -> None:
    """Offer a panel as MCP tools on standard input and output. --deadline is 50 by default."""
    import asyncio

    from folkmoot.core import InputError
    from folkmoot.core.extras import require

    require("mcp", extra="mcp", purpose="The MCP server")
    from folkmoot.server.mcp import serve

    if root and not (root := root.expanduser().resolve()).is_dir():
        raise InputError(f"{root} is not a folder. Give --root the folder that holds the files to read.")
    allowed.deadline = allowed.deadline or DEADLINE_SECONDS
    asyncio.run(serve(make_service(members, allowed, methods=["review"], kind="mcp"), root))
