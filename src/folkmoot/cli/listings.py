"""`folkmoot methods` and `folkmoot models`."""

import inspect
from typing import Annotated

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import KeyVariables, Many, Models, PanelFlags

_MODELS_SHOWN = 4


def methods(
    name: Annotated[str | None, argument(metavar="[NAME]", help="A method to describe.")] = None,
    settings: Annotated[Many, option("--set", metavar="KEY=VALUE", help="Count calls with this option.")] = None,
    members: Annotated[int, option(metavar="N", min=1, help="Count calls for N members; 3 by default.")] = 3,
) -> None:
    """List the methods, or describe one: its options, source and calls."""
    from folkmoot.cli.arguments import with_settings
    from folkmoot.cli.terminal import say
    from folkmoot.core.text import columns
    from folkmoot.methods import METHODS, find_method
    from folkmoot.panel.describing import describe_options, worst_calls

    if name is None:
        say(columns((each, (inspect.getdoc(find_method(each)) or "").partition("\n")[0]) for each in METHODS.names()))
        return
    method = with_settings(find_method(name), settings)
    say(method.name, "bold")
    say(f"{inspect.getdoc(method) or ''}\n")
    options = describe_options(method)
    say(columns([("option", "default", ""), *options]) if options else "It has no options.")
    say(f"\n{worst_calls(method, members)}")


def models(specs: Models = None, key_variables: KeyVariables = None) -> None:
    """Show which providers or models answer right now. It spends nothing."""
    import asyncio

    from folkmoot.cli.arguments import adjusted
    from folkmoot.cli.terminal import say
    from folkmoot.core import count
    from folkmoot.core.text import columns
    from folkmoot.models import probe
    from folkmoot.models.local import DEFAULT_MODEL

    members = adjusted(specs or (), PanelFlags(key_variables=key_variables))
    rows = [] if members else [("local", "ready", f"Needs no key or server. The default is {DEFAULT_MODEL}.")]
    for status in asyncio.run(probe(members)):
        state = {True: "answers", False: "no answer", None: "not asked"}[status.answers]
        more = ", …" if len(status.models) > _MODELS_SHOWN else ""
        served = f"{count(len(status.models), 'model')}: {', '.join(status.models[:_MODELS_SHOWN])}{more}"
        rows.append((status.name, state, status.reason or served))
    say(columns(rows))
