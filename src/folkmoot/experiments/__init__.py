"""Grids of panels on the same questions, and what came of them.

Each name is imported when it is first used, so that naming the method `mallm` loads none of this.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from folkmoot.experiments.experiment import Entry, Experiment
    from folkmoot.experiments.gridfile import read_config
    from folkmoot.experiments.product import check_size, level, varied

__all__ = ["Entry", "Experiment", "check_size", "level", "read_config", "varied"]
_FILES = {"Entry": "experiment", "Experiment": "experiment", "read_config": "gridfile"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_FILES.get(name, 'product')}"), name)
