"""`folkmoot run --config`: a grid or a MALLM config, with what was typed laid over it."""

from pathlib import Path
from typing import Any

from folkmoot.cli.arguments import adjusted, check_ray, panel_options, refuse, with_settings
from folkmoot.cli.options import ExperimentFlags, PanelFlags
from folkmoot.cli.terminal import log, say
from folkmoot.cli.verdicts import print_forecast
from folkmoot.core import count, dollars
from folkmoot.core.text import columns
from folkmoot.experiments.experiment import Experiment
from folkmoot.experiments.grid import Grid
from folkmoot.experiments.gridfile import read_grid
from folkmoot.experiments.mallm.batch import Batch
from folkmoot.experiments.mallm.configs import read_flag
from folkmoot.experiments.mallm.method import mallm
from folkmoot.methods import find_method
from folkmoot.panel import Panel, default_panel
from folkmoot.panel.saved import read_panel

_MOST_ARMS_LISTED = 30


def make_experiment(
    data: str | None, members: PanelFlags, layout: dict[str, Any], chosen: ExperimentFlags, flags: dict[str, str]
) -> Experiment:
    settings = panel_options(members)
    refuse("an experiment", {"--save": members.save, "--swap": layout.get("swap")})
    layout = {key: value for key, value in layout.items() if value or key in ("limit", "sample")}
    if chosen.metric:
        settings["metrics"] = [name.strip() for names in chosen.metric for name in names.split(",")]
    if chosen.config is None or chosen.config.suffix.lower() == ".json":
        refuse("a MALLM config", {"--same-spend": chosen.same_spend})
        return _batch(data, members, layout, chosen, flags, settings)
    refuse("a grid", {"--extensive": chosen.extensive, **{f"--{key}": True for key in flags}})
    given = read_grid(chosen.config) | settings
    if data:
        given |= {"data": data, "datasets": None}
    if chosen.same_spend:
        given["same_spend"] = True
    _lay_over(given, layout)
    _name_members(given, members)
    _adjust_members(given, members)
    _choose_methods(given, members)
    grid = Grid(**given)
    if not any(entry.same_spend for entry in grid.entries):
        refuse("a grid of only saved panels, single, vote and self-consistency", {"--same-spend": chosen.same_spend})
    return grid


def print_plan(experiment: Experiment) -> None:
    arms, forecast, same_spend = experiment.plan()
    say(f"{count(len(arms), 'arm')}, {count(experiment.repeats, 'repeat')}:")
    say(columns([("", arm.dataset, arm.name) for arm in arms[:_MOST_ARMS_LISTED]]))
    if len(arms) > _MOST_ARMS_LISTED:
        say(f"  and {len(arms) - _MOST_ARMS_LISTED:,} more")
    say()
    print_forecast(forecast, experiment.budget)
    if same_spend.likely.calls:
        likely = same_spend.likely
        tokens = f"{likely.input_tokens + likely.output_tokens:,.0f} tokens"
        spend = tokens if forecast.unpriced else f"{dollars(likely.cost_usd)} for {tokens}"
        say(f"Sampling best members for the same spend is part of the likely figure: {spend}.")
    say("Round 0 is counted once. Arms often share later calls too, and then cost less.")


def _batch(
    data: str | None,
    members: PanelFlags,
    layout: dict[str, Any],
    chosen: ExperimentFlags,
    flags: dict[str, str],
    settings: dict[str, Any],
) -> Batch:
    refuse("a MALLM config", {"--method": members.method, "--panel": members.panel, "--ray": members.ray})
    options = with_settings(mallm, members.settings).chosen
    same_thing: dict[str, dict[str, Any]] = {
        "input_json_file_path": {"DATA": data},
        "model_name": {"-m": members.models},
        "num_samples": {"--limit": layout.get("limit"), "--sample": layout.get("sample")},
        "task_instruction_prompt": {"--instruction": layout.get("instruction")},
        "task_instruction_prompt_template": {"--instruction": layout.get("instruction")},
        "concurrent_api_requests": {"--concurrency": members.concurrency},
    }
    for key in flags:
        refuse(f"--{key}, which sets the same", same_thing.get(key, {}) | {f"--set {key}": key in options})
    values = {key: read_flag(key, text) for key, text in flags.items()}
    return Batch(
        chosen.config,
        values | ({"input_json_file_path": data} if data else {}),
        extensive=chosen.extensive,
        models=members.models or (),
        adjust=lambda named: adjusted(named, members),
        options=options,
        layout=layout,
        **settings,
    )


def _lay_over(given: dict[str, Any], layout: dict[str, Any]) -> None:
    """A data set's own settings would win over those for all, so they change too."""
    for table in (given, *(own for own in (given.get("datasets") or {}).values() if isinstance(own, dict))):
        columns = table.get("columns", given.get("columns", {})) | layout.get("columns", {})
        table.update(layout, columns=columns)


def _name_members(given: dict[str, Any], typed: PanelFlags) -> None:
    """Settle who sits. A saved panel becomes its arguments."""
    if typed.models:
        given |= {"models": list(typed.models), "panels": {}}
    elif typed.panel:
        given |= {"models": None, "panels": {Path(typed.panel).stem: typed.panel}}
    elif given.get("models") is None and not given.get("panels"):
        given["models"] = list(default_panel()["members"])
    panels = given.get("panels", {})
    given["panels"] = {name: read_panel(each) if isinstance(each, str) else each for name, each in panels.items()}


def _adjust_members(given: dict[str, Any], typed: PanelFlags) -> None:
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


def _choose_methods(given: dict[str, Any], typed: PanelFlags) -> None:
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
