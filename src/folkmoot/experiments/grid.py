"""A grid: every panel with every method, on every data set."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from folkmoot.core import InputError, unknown
from folkmoot.datasets import Dataset, Layout
from folkmoot.experiments.entries import Entry, Roster
from folkmoot.experiments.experiment import Experiment
from folkmoot.experiments.gridfile import read_grid
from folkmoot.experiments.product import Cell, Lineup, MethodLike, cross, expand_methods
from folkmoot.methods import find_method
from folkmoot.metrics import find_metrics
from folkmoot.panel import Panel
from folkmoot.panel.panel import default_panel
from folkmoot.runs.consent import Confirm
from folkmoot.runs.members import MemberLike, as_members

PanelLike: TypeAlias = Sequence[MemberLike] | Panel | str | Path

LAYOUT_KEYS = tuple(name for name in Layout.__struct_fields__ if name not in ("seed", "swap", "ids_only"))
_BASELINES = ("single", "vote", "self-consistency")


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
    layout: how rows become questions, for all data sets (see `Layout`).
    """

    def __init__(
        self,
        data: Any = None,
        models: Sequence[MemberLike] | None = None,
        methods: Sequence[MethodLike] = ("vote", "debate"),
        *,
        datasets: Mapping[str, Any] | None = None,
        panels: Mapping[str, PanelLike] | None = None,
        params: Mapping[str, Any] | None = None,
        repeats: int = 1,
        metrics: Sequence[str | Callable[..., Any]] = (),
        judge: Panel | MemberLike | Sequence[MemberLike] | None = None,
        rubrics: Mapping[str, Any] | None = None,
        same_spend: bool | Sequence[str] = False,
        title: str | None = None,
        budget: float | None = None,
        store: str | Path | None = None,
        seed: int = 0,
        concurrency: int | None = None,
        ray: str | None = None,
        quorum: int | None = None,
        confirm: Confirm | None = None,
        **layout: Any,
    ) -> None:
        _check_layout(layout)
        lineups, crossed = _lineups(models, panels or {}, quorum), expand_methods(methods)
        if same_spend and not any(method.name == "vote" for method in crossed):
            crossed.append(find_method("vote"))  # its round 0 shows who is best, and what one answer costs
        cells = cross(lineups, crossed, params or {})
        if not cells:
            raise InputError('The grid has no methods. Name some, such as methods = ["vote", "debate"].')
        matched = _matched(cells, same_spend)
        if any(isinstance(panel, Panel) and panel.ray not in (None, ray) for panel in (panels or {}).values()):
            raise InputError("A grid opens its panels' models itself. Give ray= to the grid, and not to a panel.")
        roster = Roster(concurrency, ray)
        built = [Panel(roster.shared(c.members), c.method, seed=seed, quorum=c.lineup.quorum) for c in cells]
        entries = [
            Entry(cell.name, panel, dataset, cell.factors, cell.name in matched)
            for dataset in _datasets(data, datasets or {}, built, layout)
            for cell, panel in zip(cells, built, strict=True)
        ]
        if judge is not None and not isinstance(judge, Panel):
            judge = Panel(roster.shared(as_members(judge)), "vote")
        super().__init__(
            entries=entries,
            title=title or ", ".join(dict.fromkeys(entry.dataset.name for entry in entries)),
            repeats=repeats,
            metrics=find_metrics(metrics, judge=judge, rubrics=rubrics),
            budget=budget,
            store=store,
            seed=seed,
            confirm=confirm,
        )

    @classmethod
    def load(cls, path: str | Path, **settings: Any) -> "Grid":
        """Return the grid of a TOML file. `settings` are as for `Grid`, and win over the file's."""
        return cls(**read_grid(path) | settings)


def _lineups(models: Sequence[MemberLike] | None, panels: Mapping[str, PanelLike], quorum: int | None) -> list[Lineup]:
    if models is None and not panels:
        models = default_panel()["members"]
    lineups = [] if models is None else [Lineup("models", as_members(models), quorum=quorum)]
    for name, given in panels.items():
        panel = Panel.load(given) if isinstance(given, str | Path) else given
        if isinstance(panel, Panel):
            lineups.append(Lineup(name, panel.members, panel.method, panel.quorum))
        else:
            lineups.append(Lineup(name, as_members(panel), quorum=quorum))
    return lineups


def _matched(cells: Sequence[Cell], wanted: bool | Sequence[str]) -> set[str]:
    """An arm is asked for by its name, or with its fellows by their method's."""
    crossed = [cell for cell in cells if cell.lineup.method is None]
    if isinstance(wanted, bool):
        return {cell.name for cell in crossed if wanted and cell.method.name not in _BASELINES}
    matched = set()
    for name in [wanted] if isinstance(wanted, str) else wanted:
        found = {cell.name for cell in crossed if name in (cell.name, cell.method.name)}
        if not found:
            raise unknown("arm in same_spend:", name, (cell.name for cell in crossed))
        matched |= found
    return matched


def _datasets(data: Any, named: Mapping[str, Any], panels: Sequence[Panel], layout: Mapping[str, Any]) -> list[Dataset]:
    if data is None and not named:
        raise InputError("The grid names no data. Set `data` in it, or run `folkmoot run DATA --config FILE`.")
    if data is not None and named:
        raise InputError("`data` and `datasets` both give the questions. Put all of them in `datasets`.")
    # Recorded replies are found by id alone. Any live member needs the questions' text.
    reader = next((p for p in panels if not all(getattr(m.model, "recorded", False) for m in p.members)), panels[0])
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
