"""`folkmoot run --config`: our grids, and MALLM's configs and flags."""

import sys
from dataclasses import asdict, dataclass, field, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from folkmoot.cli.declaring import option
from folkmoot.cli.options import Many, PanelOptions
from folkmoot.experiments.mallm.keys import KEYS

if TYPE_CHECKING:
    from folkmoot.experiments.experiment import Experiment
    from folkmoot.runs import Summary

_MOST_ARMS_LISTED = 30


@dataclass
class ExperimentOptions:
    config: Annotated[
        Path | None, option(metavar="FILE", help="An experiment: a TOML grid, or MALLM's JSON. Its keys are flags too.")
    ] = None
    metric: Annotated[Many, option(metavar="NAME", help="An experiment's score beside accuracy. Repeat it.")] = None
    same_spend: Annotated[
        bool, option("--same-spend", help="Add to a grid the best member, sampled for each arm's spend.")
    ] = False
    extensive: Annotated[bool, option("--extensive", help="MALLM's eval files also score every message.")] = False


def _flag(key: str) -> tuple[str, Any, Any]:
    names = (f"--{key}", f"--{key.replace('_', '-')}")
    return key, Annotated[str | None, option(*names, help="", hidden=True)], field(default=None, repr=False)


if TYPE_CHECKING:
    MallmFlags = Any
else:
    MallmFlags = make_dataclass("MallmFlags", map(_flag, KEYS))


def typed_flags(flags: MallmFlags) -> dict[str, str]:
    return {key: text for key, text in asdict(flags).items() if text is not None}


def make_experiment(
    data: str | None, members: PanelOptions, layout: dict[str, Any], chosen: ExperimentOptions, flags: dict[str, str]
) -> "Experiment":
    """What is typed wins over the file."""
    from folkmoot.cli.arguments import check_members, refuse
    from folkmoot.cli.grids import make_grid
    from folkmoot.cli.terminal import confirm_spending

    check_members(members)
    is_mallm = chosen.config is None or chosen.config.suffix.lower() == ".json"
    refuse("an experiment", {"--save": members.save, "--swap": layout.get("swap")})
    layout = {
        key: value for key, value in layout.items() if value or (key in ("limit", "sample") and value is not None)
    }
    typed = {name: getattr(members, name) for name in ("budget", "quorum", "seed", "store", "concurrency", "ray")}
    settings = {name: value for name, value in typed.items() if value is not None}
    settings["confirm"] = confirm_spending if sys.stderr.isatty() else None
    if chosen.metric:
        settings["metrics"] = [name.strip() for names in chosen.metric for name in names.split(",")]
    if is_mallm:
        return _batch(data, members, layout, chosen, flags, settings)
    refuse("a grid", {"--extensive": chosen.extensive, **{f"--{key}": True for key in flags}})
    assert chosen.config
    return make_grid(chosen.config, data, members, layout, settings, same_spend=chosen.same_spend)


def run_experiment(experiment: "Experiment", out: str | None) -> "Summary":
    from folkmoot.cli.progress import watch_run
    from folkmoot.cli.terminal import columns, say
    from folkmoot.report import text_report

    with watch_run() as update:
        results = experiment.run(out=out, keep_rows=False, on_progress=update)
    say(text_report(results.outcomes), err=out == "-")
    say(f"\n{columns(_facts(results.summary, getattr(experiment, 'outputs', [])))}", err=out == "-")
    return results.summary


def print_plan(experiment: "Experiment") -> None:
    from folkmoot.cli.terminal import columns, count, say
    from folkmoot.cli.verdicts import print_forecast
    from folkmoot.core import dollars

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
    members: PanelOptions,
    layout: dict[str, Any],
    chosen: ExperimentOptions,
    flags: dict[str, str],
    settings: dict[str, Any],
) -> "Experiment":
    from folkmoot.cli.arguments import adjusted, refuse, with_settings
    from folkmoot.experiments.mallm.batch import Batch
    from folkmoot.experiments.mallm.configs import read_flag
    from folkmoot.experiments.mallm.method import mallm

    refuse("a MALLM config", {"--method": members.method, "--panel": members.panel, "--same-spend": chosen.same_spend})
    refuse("a MALLM config", {"--ray": members.ray is not None})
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


def _facts(totals: "Summary", outputs: list[Path]) -> list[tuple[str, str]]:
    from folkmoot.cli.terminal import count
    from folkmoot.core import dollars, short_name
    from folkmoot.core.account import describe_usage

    alone = f"{dollars(totals.usage.cost_usd)}; {count(totals.usage.calls, 'call')}"
    facts = [
        ("Spent now", describe_usage(totals.paid or totals.usage, totals.seconds)),
        ("Unshared", f"{alone}, had each arm paid alone"),
    ]
    for member, times in totals.left_out.items():
        facts.append(("Left out", f"{short_name(member)}, from {count(times, 'verdict')}: {totals.reasons[member]}"))
    facts += [("Note", f"{note} ({count(times, 'verdict')})") for note, times in totals.notes.items()]
    if outputs:
        facts.append(("Wrote", f"{outputs[0]}" + (f" and {len(outputs) - 1:,} more" if outputs[1:] else "")))
    return [*facts, ("Run", f"folkmoot report {totals.run}")]
