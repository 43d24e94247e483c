"""Questions in, rows out: files, frames and iterables become items, and results are written beside their columns."""

from folkmoot.datasets.benchmarks import NAMED
from folkmoot.datasets.cells import cell_text
from folkmoot.datasets.dataset import Dataset, load
from folkmoot.datasets.files import check_plain_text, open_text
from folkmoot.datasets.forms import check_choices, find_type, make_form
from folkmoot.datasets.frames import like
from folkmoot.datasets.gold import UNANSWERABLE, listed_or_one
from folkmoot.datasets.hub import open_split, rows_of
from folkmoot.datasets.jsonfiles import read_values
from folkmoot.datasets.layout import Choices, Fields, Layout
from folkmoot.datasets.merging import output_row
from folkmoot.datasets.named import find_named, instruction_template
from folkmoot.datasets.output import Output, check_output, open_output
from folkmoot.datasets.spool import Spool
from folkmoot.datasets.writers import write_csv

__all__ = [
    "NAMED",
    "UNANSWERABLE",
    "Choices",
    "Dataset",
    "Fields",
    "Layout",
    "Output",
    "Spool",
    "cell_text",
    "check_choices",
    "check_output",
    "check_plain_text",
    "find_named",
    "find_type",
    "instruction_template",
    "like",
    "listed_or_one",
    "load",
    "make_form",
    "open_output",
    "open_split",
    "open_text",
    "output_row",
    "read_values",
    "rows_of",
    "write_csv",
]
