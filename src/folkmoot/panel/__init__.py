"""The object that users hold."""

from folkmoot.panel.panel import Panel
from folkmoot.runs.rows import Table
from folkmoot.runs.summary import Summary

__all__ = ["Panel", "Summary", "Table"]
