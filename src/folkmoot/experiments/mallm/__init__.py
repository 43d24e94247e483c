"""MALLM (arXiv 2509.11656): the method `mallm`, and its config, input, output and score files."""

from folkmoot.experiments.mallm.record import Record

__all__ = ["Record"]
