"""Questions in, rows out: files, frames and iterables become items, and results are written beside their columns."""

from folkmoot.datasets.benchmarks import NAMED
from folkmoot.datasets.dataset import Dataset, load
from folkmoot.datasets.files import check_plain_text
from folkmoot.datasets.forms import make_form
from folkmoot.datasets.frames import like
from folkmoot.datasets.layout import Layout
from folkmoot.datasets.merging import output_row
from folkmoot.datasets.named import find_named, instruction_template
from folkmoot.datasets.output import Output, open_output

__all__ = [
    "NAMED",
    "Dataset",
    "Layout",
    "Output",
    "check_plain_text",
    "find_named",
    "instruction_template",
    "like",
    "load",
    "make_form",
    "open_output",
    "output_row",
]
