"""A grid: every panel with every method, on every data set."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, Unpack, cast

from folkmoot.core import InputError, Member, unknown
from folkmoot.datasets import Dataset
from folkmoot.experiments.experiment import Entry, Experiment
from folkmoot.experiments.gridfile import read_grid
from folkmoot.experiments.product import Methods, cross, expand_methods
from folkmoot.methods import find_method
from folkmoot.metrics import Rubric, find_metrics
from folkmoot.panel import Data, JobOptions, LayoutOptions, Panel, default_panel
from folkmoot.runs import MemberLike, Runtime, as_members

PanelLike: TypeAlias = Sequence[MemberLike] | Panel | str | Path

LAYOUT_KEYS = tuple(LayoutOptions.__annotations__)
_BASELINES = ("single", "vote", "self-consistency")


class GridOptions(JobOptions, LayoutOptions, total=False):
    """They hold for all arms and data sets."""


class Grid(Experiment):
    """Crosses data sets, panels, methods and request fields. A list of values for an option tries each.

    data: what `Panel.run` takes.
    datasets: several by name, each as `data` or as `{"source": data}` with a layout of its own.
    models: the members of one panel.
    panels: several by name. Each is a list of members, or a `Panel` or a saved one, which keeps its own method.
    methods: names, methods, or `{"method": "debate", "rounds": [1, 2]}`.
    params: request fields for all members that do not set their own.
    metrics, judge, rubrics: scores beside accuracy (see `find_metrics`). A judge spends from the same budget.
    same_spend: the arms whose best member is also sampled for the same spend; True is all that are no baseline.
    """

    def __init__(
        self,
        data: Data | None = None,
        models: Sequence[MemberLike] | None = None,
        methods: Methods = ("vote", "debate"),
        *,
        datasets: Mapping[str, Data | Mapping[str, object]] | None = None,
        panels: Mapping[str, PanelLike] | None = None,
        params: Mapping[str, object] | None = None,
        repeats: int = 1,
        metrics: Sequence[str | Callable[..., object]] = (),
        judge: Panel | MemberLike | Sequence[MemberLike] | None = None,
        rubrics: Mapping[str, str | Rubric | Mapping[str, object]] | None = None,
        same_spend: bool | Sequence[str] = False,
        title: str | None = None,
        **options: Unpack[GridOptions],
    ) -> None:
        layout = {key: value for key, value in options.items() if key not in JobOptions.__annotations__}
        _check_layout(layout)
        ray, seed = options.get("ray"), options.get("seed") or 0
        runtime = Runtime(options.get("store"), concurrency=options.get("concurrency"), ray=ray)
        lineups, crossed = _lineups(models, panels or {}), expand_methods(methods)
        if any(isinstance(panel, Panel) and panel.runtime.ray not in (None, ray) for panel in lineups.values()):
            raise InputError("A grid opens its panels' models itself. Give ray= to the grid, and not to a panel.")
        if same_spend and not any(method.name == "vote" for method in crossed):
            crossed.append(find_method("vote"))  # its round 0 shows who is best, and what one answer costs
        arms = cross(lineups, crossed, params or {}, runtime, options.get("quorum"))
        if not arms:
            raise InputError('The grid has no methods. Name some, such as methods = ["vote", "debate"].')
        own = [panel for panel in lineups.values() if isinstance(panel, Panel)]
        matched = _matched(
            {name: panel.method.name for name, (panel, _) in arms.items() if panel not in own}, same_spend
        )
        # Recorded replies are found by id alone. Any live member needs the questions' text.
        reader = min((panel for panel, _ in arms.values()), key=lambda panel: panel.is_recorded).replace(seed=seed)
        entries = [
            Entry(name, panel, dataset, factors, name in matched)
            for dataset in _datasets(data, datasets or {}, reader, layout)
            for name, (panel, factors) in arms.items()
        ]
        if judge is not None and not isinstance(judge, Panel):
            judge = Panel(judge, "vote", runtime=runtime)
        super().__init__(
            entries=entries,
            title=title or ", ".join(dict.fromkeys(entry.dataset.name for entry in entries)),
            repeats=repeats,
            metrics=find_metrics(metrics, judge=judge, rubrics=rubrics),
            runtime=runtime,
            budget=options.get("budget"),
            seed=seed,
            confirm=options.get("confirm"),
        )

    @classmethod
    def load(cls, path: str | Path, **settings: object) -> "Grid":
        """Return the grid of a TOML file. `settings` are as for `Grid`, and win over the file's."""
        return cls(**{**read_grid(path), **cast("dict[str, Any]", settings)})


def _lineups(models: Sequence[MemberLike] | None, panels: Mapping[str, PanelLike]) -> dict[str, Panel | list[Member]]:
    if models is None and not panels:
        models = default_panel()["members"]
    lineups: dict[str, Panel | list[Member]] = {} if models is None else {"models": as_members(models)}
    for name, given in panels.items():
        if name in lineups:
            raise InputError(f"The panel that `models` gives is called {name!r}. Give the other another name.")
        panel = Panel.load(given) if isinstance(given, str | Path) else given
        lineups[name] = panel if isinstance(panel, Panel) else as_members(panel)
    return lineups


def _matched(methods: Mapping[str, str], wanted: bool | Sequence[str]) -> set[str]:
    """An arm is asked for by its name, or with its fellows by their method's."""
    if isinstance(wanted, bool):
        return {arm for arm, method in methods.items() if wanted and method not in _BASELINES}
    matched = set()
    for name in [wanted] if isinstance(wanted, str) else wanted:
        found = {arm for arm, method in methods.items() if name in (arm, method)}
        if not found:
            raise unknown("arm in same_spend:", name, methods)
        matched |= found
    return matched


def _datasets(data: Any, named: Mapping[str, Any], reader: Panel, layout: Mapping[str, Any]) -> list[Dataset]:
    if data is None and not named:
        raise InputError("The grid names no data. Set `data` in it, or run `folkmoot run DATA --config FILE`.")
    if data is not None and named:
        raise InputError("`data` and `datasets` both give the questions. Put all of them in `datasets`.")
    if data is not None:
        return [reader.dataset(data, **layout)]
    datasets = []
    for name, given in named.items():
        own = dict(given) if isinstance(given, Mapping) else {"source": given}
        if (source := own.pop("source", None)) is None:
            raise InputError(f'The data set {name} has no source. Add source = "FILE".')
        _check_layout(own)
        datasets.append(reader.dataset(source, **{**layout, **own}))
        datasets[-1].name = name
    return datasets


def _check_layout(layout: Mapping[str, Any]) -> None:
    if strange := [key for key in layout if key not in LAYOUT_KEYS]:
        raise unknown("setting", strange[0], LAYOUT_KEYS)
