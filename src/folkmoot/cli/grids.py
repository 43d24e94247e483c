"""A grid's file, with what was typed laid over it."""

from pathlib import Path
from typing import Any

from folkmoot.cli.arguments import adjusted, check_ray, refuse, with_settings
from folkmoot.cli.options import PanelOptions
from folkmoot.cli.terminal import log
from folkmoot.core import Member
from folkmoot.experiments.grid import Grid
from folkmoot.experiments.gridfile import read_grid
from folkmoot.methods import find_method
from folkmoot.panel import Panel
from folkmoot.panel.panel import default_panel
from folkmoot.panel.saved import read_panel


def make_grid(
    config: Path,
    data: str | None,
    typed: PanelOptions,
    layout: dict[str, Any],
    settings: dict[str, Any],
    *,
    same_spend: bool,
) -> Grid:
    given = read_grid(config) | settings
    if data:
        given |= {"data": data, "datasets": None}
    if same_spend:
        given["same_spend"] = True
    _lay_over(given, layout)
    _name_members(given, typed)
    _adjust_members(given, typed)
    _choose_methods(given, typed)
    grid = Grid(**given)
    if not any(entry.same_spend for entry in grid.entries):
        refuse("a grid of only saved panels, single, vote and self-consistency", {"--same-spend": same_spend})
    return grid


def _lay_over(given: dict[str, Any], layout: dict[str, Any]) -> None:
    """A data set's own settings would win over those for all, so they change too."""
    for table in (given, *(own for own in (given.get("datasets") or {}).values() if isinstance(own, dict))):
        columns = table.get("columns", given.get("columns", {})) | layout.get("columns", {})
        table.update(layout, columns=columns)


def _name_members(given: dict[str, Any], typed: PanelOptions) -> None:
    """Settle who sits. A saved panel becomes its arguments."""
    if typed.models:
        given |= {"models": [Member(spec) for spec in typed.models], "panels": {}}
    elif typed.panel:
        given |= {"models": None, "panels": {Path(typed.panel).stem: typed.panel}}
    elif given.get("models") is None and not given.get("panels"):
        given["models"] = [each if isinstance(each, Member) else Member(each) for each in default_panel()["members"]]
    panels = given.get("panels", {})
    given["panels"] = {name: read_panel(each) if isinstance(each, str) else each for name, each in panels.items()}


def _adjust_members(given: dict[str, Any], typed: PanelOptions) -> None:
    panels = (each["members"] if isinstance(each, dict) else each for each in given["panels"].values())
    lists, judges = [given.get("models") or [], *panels], given.get("judge", [])
    # All at once, since a name need only be in one of the panels.
    changed = adjusted([member for each in lists for member in each], typed, judges)
    check_ray(typed, changed)
    for each in (*lists, judges):
        each[:], changed = changed[: len(each)], changed[len(each) :]
    # A field that is typed for everyone no longer tells arms apart.
    fixed = {param.partition("=")[0].strip() for param in typed.params or ()}
    given["params"] = {key: value for key, value in given.get("params", {}).items() if key not in fixed}


def _choose_methods(given: dict[str, Any], typed: PanelOptions) -> None:
    """A saved panel keeps its own method, unless one is typed."""
    panels = given["panels"]
    saved = {name: each for name, each in panels.items() if isinstance(each, dict)}
    if typed.method:
        given["methods"] = [with_settings(find_method(typed.method), typed.settings)]
        panels |= {name: each["members"] for name, each in saved.items()}
        if typed.panel:
            given.setdefault("quorum", next(iter(saved.values())).get("quorum"))
        return
    if not typed.panel:
        refuse("a grid unless --method or --panel is given", {"--set": typed.settings})
    elif "methods" in given:
        log.info("The panel keeps its own method, in place of the grid's. --method gives it another.")
    for name, each in saved.items():
        quorum = each.get("quorum") if typed.quorum is None else typed.quorum
        panels[name] = Panel(each["members"], with_settings(each["method"], typed.settings), quorum=quorum)
