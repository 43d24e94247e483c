"""The object that users hold."""

from folkmoot.panel.options import (
    AskOptions,
    Data,
    FitOptions,
    JobOptions,
    LayoutOptions,
    MethodLike,
    PanelOptions,
    QuestionOptions,
    RunOptions,
    TableOptions,
    check_names,
)
from folkmoot.panel.panel import FittedPanel, Panel, default_panel
from folkmoot.runs import Summary, Table

__all__ = [
    "AskOptions",
    "Data",
    "FitOptions",
    "FittedPanel",
    "JobOptions",
    "LayoutOptions",
    "MethodLike",
    "Panel",
    "PanelOptions",
    "QuestionOptions",
    "RunOptions",
    "Summary",
    "Table",
    "TableOptions",
    "check_names",
    "default_panel",
]
