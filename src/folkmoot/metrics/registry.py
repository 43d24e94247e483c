"""From names to metrics, with all that can be checked before anything is spent."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from folkmoot.core import Catalog, InputError, Item, unknown
from folkmoot.metrics import matching, overlap
from folkmoot.metrics.case import NOTHING, Case, Computed, Metric, Scores
from folkmoot.metrics.ifeval import ifeval
from folkmoot.metrics.judged import RUBRICS, Rubric, by_rubric, factual_precision
from folkmoot.panel import Panel
from folkmoot.runs.members import MemberLike
from folkmoot.store import Result

COMPUTED = {
    make.__name__: make
    for make in (
        *(matching.accuracy, matching.multichoice, matching.includes_answer, matching.squad, matching.answerability),
        *(overlap.bleu, overlap.rouge, overlap.meteor, overlap.bertscore, ifeval),
    )
}
_FACTS = "factual_precision"
_OWN = Catalog[Callable[..., Any]]("metric", "metrics")

METRICS = (*COMPUTED, *RUBRICS, _FACTS)


def find_metrics(
    names: str | Iterable[str | Callable[[Case], Any]],
    *,
    judge: Panel | MemberLike | Sequence[MemberLike] | None = None,
    rubrics: Mapping[str, str | Rubric | Mapping[str, Any]] | None = None,
    data: Iterable[Item | Result] | None = None,
) -> list[Metric]:
    """Return the metrics of these names, or raise an InputError if one could not run.

    A name is one of `METRICS` or of `rubrics`, `./mine.py:function`, or the function itself. `judge` is a model,
    several that vote, or a `Panel` with its own method, budget and store. `data` is checked as by `check_data`.
    """
    known = RUBRICS | {name: _rubric(name, given) for name, given in (rubrics or {}).items()}
    panel = judge if judge is None or isinstance(judge, Panel) else Panel(judge, "vote")
    wanted = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    metrics = [_find(name, panel, known) for name in dict.fromkeys(wanted)]
    if data is not None:
        check_data(metrics, data)
    return metrics


def check_data(metrics: Sequence[Metric], data: Iterable[Item | Result]) -> None:
    """Refuse a metric that could score none of these questions."""
    unmet = dict(enumerate(metrics))
    for case in map(Case.of, data):
        for index, metric in enumerate(metrics):
            if metric.need.met(case):
                unmet.pop(index, None)
    for metric in unmet.values():
        raise InputError(f"The metric {metric.name} needs {metric.need.words}.")


def _find(name: str | Callable[[Case], Any], judge: Panel | None, rubrics: Mapping[str, Rubric]) -> Metric:
    if not isinstance(name, str):
        return _own(name)
    if name in COMPUTED:
        return COMPUTED[name]()
    if name in rubrics or name == _FACTS:
        if judge is None:
            raise InputError(f'The metric {name} needs a judge. Name a model for it, such as judge = "ollama/qwen3".')
        return by_rubric(name, rubrics[name], judge) if name in rubrics else factual_precision(judge)
    if ":" in name or name in _OWN.names():
        return _own(_OWN.find(name))
    raise unknown("metric", name, dict.fromkeys([*METRICS, *rubrics, *_OWN.names()]))


def _rubric(name: str, given: str | Rubric | Mapping[str, Any]) -> Rubric:
    if name in COMPUTED:
        raise InputError(f"There is already a metric {name!r}. Give the rubric another name.")
    try:
        return msgspec.convert({"text": given} if isinstance(given, str) else msgspec.to_builtins(given), Rubric)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"The rubric {name!r} will not do: {error}. Give a text, and a scale if you like.") from None


def _own(function: Callable[[Case], Any]) -> Metric:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise InputError(f"{name} is not a metric. Write it as `def {name}(case)`, returning a number.") from None

    def measure(case: Case) -> Scores:
        try:
            value = function(case)
            named = value if isinstance(value, Mapping) else {name: value}
            scores = {str(key): float(number) for key, number in named.items() if number is not None}
            if not all(map(math.isfinite, scores.values())):
                raise ValueError(f"{value} is not finite")
        except Exception as error:
            problem = f"The metric {name} failed on question {case.question.id}: {type(error).__name__}: {error}."
            raise InputError(f"{problem} Have it return a number, or a dict of numbers, and score again.") from error
        return scores

    return Computed(name, (), NOTHING, lambda cases: [measure(case) for case in cases])
