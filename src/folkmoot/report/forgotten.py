"""What forgetting takes, in the words of the command and the page."""

from collections.abc import Iterator, Sequence

from folkmoot.core import count
from folkmoot.core.text import one_line
from folkmoot.store import Forgotten, Run

_MOST_LISTED = 10


def describe_forgotten(gone: Forgotten) -> Iterator[tuple[str, str]]:
    """Yield rows of a label and a text."""
    amounts = {"question": gone.questions, "verdict": gone.results, "call": gone.calls}
    held = ", ".join(count(n, noun) for noun, n in amounts.items() if n)
    yield from _listed("Goes", gone.runs)
    yield from _listed("Loses rows", gone.trimmed)
    if held:
        yield "In all", held + ", and their files and long texts" * bool(gone.files)
    yield from _listed("Keeps a copy", gone.sharing)
    if gone.sharing:
        yield "Note", "The questions or files that those runs share stay in the store, until you forget them too."


def _listed(label: str, runs: Sequence[Run]) -> Iterator[tuple[str, str]]:
    for run in runs[:_MOST_LISTED]:
        yield label, f"{one_line(run.title, 70)} ({run.kind} {run.id})"
    if runs[_MOST_LISTED:]:
        yield label, f"and {len(runs) - _MOST_LISTED:,} more"
