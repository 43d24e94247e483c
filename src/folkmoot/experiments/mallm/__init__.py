"""MALLM (arXiv 2509.11656): the method `mallm`, and its config, input, output and score files."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Record"]

if TYPE_CHECKING:
    from folkmoot.experiments.mallm.record import Record
else:

    def __getattr__(name: str) -> object:
        """The command reads `keys` for its help, which must load nothing more."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.record").Record
