"""A context that all rows share costs its size once."""

import tracemalloc

import pytest

from folkmoot.core import Question
from folkmoot.datasets import Layout, Spool, load

CONTEXT = "A long document. " * 120_000 + "End."


@pytest.mark.parametrize(
    ("rows", "layout"),
    [
        ([f"Q{n}?" for n in range(40)], Layout(context=CONTEXT)),
        ([Question(f"Q{n}?") for n in range(40)], Layout(context=CONTEXT)),
        ([Question(f"Q{n}?", context=CONTEXT) for n in range(40)], Layout()),
        ([{"question": f"Q{n}?", "context": CONTEXT} for n in range(40)], Layout()),
    ],
    ids=["option", "option and questions", "questions", "column"],
)
def test_all_rows_hold_the_one_text(rows, layout):
    tracemalloc.start()
    try:
        items = list(load(rows, layout))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(items) == 40
    assert all(item.question.context is CONTEXT for item in items)
    assert peak < 4 * len(CONTEXT)


def test_long_texts_that_differ_come_back_as_they_went_in():
    spool, values = Spool(), [{"text": letter * 70_000} for letter in "abacab"]
    for value in values:
        spool.append(value)
    assert list(spool) == values
