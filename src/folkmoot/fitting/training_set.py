"""The questions to fit on, and the goal, checked before anything is spent."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from folkmoot.answers import is_long
from folkmoot.core import Form, InputError, Item
from folkmoot.datasets import Dataset
from folkmoot.engine import digest
from folkmoot.fitting import Goal
from folkmoot.fitting.conditions import Conditions, of_table
from folkmoot.fitting.features import parts_of, piece_of
from folkmoot.fitting.gathering import FEWEST_QUESTIONS
from folkmoot.fitting.policy import Part
from folkmoot.fitting.review import describe_uncorrected, is_fair

_MOST_QUESTIONS = 50_000


class TrainingSet(NamedTuple):
    name: str
    paths: list[Path]
    digest: list[str]
    form: Form
    parts: list[Part]
    items: list[Item]
    fair: list[bool]
    scored: bool
    notes: list[str]
    table: Conditions


def read_goal(goal: Goal | str, priced: bool) -> Goal:
    word = str(goal).strip().lower()
    if word in ("cheap", "best"):
        return "cheap" if word == "cheap" else "best"
    try:
        dollars = float(word.lstrip("$"))
    except ValueError:
        dollars = math.nan
    if not 0 < dollars < math.inf:
        raise InputError(f"The goal is {goal!r}. Give cheap, best, or the dollars that a question may cost, as 0.002.")
    if not priced:
        raise InputError("A goal in dollars needs every candidate's price, and one above zero. Give their prices.")
    return dollars


def training_set(datasets: Sequence[Dataset]) -> TrainingSet:
    name, form, count = " and ".join(d.name for d in datasets), datasets[0].form, sum(map(len, datasets))
    _check(datasets, name, count)
    # A question that came twice could be learned from and then scored on. Its last reference stands.
    distinct: dict[bytes, Item] = {}
    # A fair question stays fair when it returns as unsure, or the forecast would lose just the hard ones.
    drawn_fairly: set[bytes] = set()
    scored = any(dataset.scored for dataset in datasets)
    for dataset in datasets:
        for item in dataset:
            key = digest(replace(item.question, id="") if item.question.text else item.question)
            if item.reference is not None or key not in distinct:
                distinct[key] = item
            if is_fair(item) and (item.reference is not None or not scored):
                drawn_fairly.add(key)
    notes = [f"{count - len(distinct):,} repeated questions count once."] if len(distinct) < count else []
    parts = parts_of(form)
    asked = {key: item for key, item in distinct.items() if item.reference is not None or not scored}
    if len(asked) < len(distinct):
        notes.append(f"{len(distinct) - len(asked):,} questions have no reference, and were not asked.")
    items, fair = list(asked.values()), [key in drawn_fairly for key in asked]
    if sum(fair) < FEWEST_QUESTIONS:
        which = (
            "distinct questions" + " with a reference" * scored + ", besides those picked as unsure" * (not all(fair))
        )
        raise InputError(
            f"{name} has {sum(fair):,} {which}. Fitting needs {FEWEST_QUESTIONS}, and does well from 300: "
            f"add {FEWEST_QUESTIONS - sum(fair)} or more."
        )
    if scored:
        parts = _with_references(parts, items, notes)
        if sum(is_long(item.question, item.reference) for item in items) > len(items) / 2:
            raise InputError(f"The references of {name} are long texts, which no answer will equal. Fit on short ones.")
    paths = [dataset.path for dataset in datasets if dataset.path]
    digests, asked_by = [dataset.digest for dataset in datasets], datasets[0].layout
    table = of_table(asked_by.question, asked_by.context)
    return TrainingSet(name, paths, digests, form, parts, items, fair, scored, notes, table)


def _check(datasets: Sequence[Dataset], name: str, count: int) -> None:
    for dataset in datasets:
        if dataset.layout.swap:
            raise InputError("A panel is fitted on one order of a pair. Do not swap.")
        if problem := describe_uncorrected(dataset):
            raise InputError(problem)
    if len({(dataset.form.answer_type, *parts_of(dataset.form)) for dataset in datasets}) > 1:
        raise InputError(f"{name} hold different kinds of answer. Name the answer type.")
    if count > _MOST_QUESTIONS:
        raise InputError(f"Fitting takes up to {_MOST_QUESTIONS:,} questions, not {count:,}. Take a sample of 3000.")


def _with_references(parts: list[Part], items: list[Item], notes: list[str]) -> list[Part]:
    kept = [p for p in parts if sum(piece_of(item.reference, p) is not None for item in items) >= FEWEST_QUESTIONS]
    if not kept:
        raise InputError(f"No field has the {FEWEST_QUESTIONS} references that fitting needs. Add more.")
    for field in dict.fromkeys(part.field for part in parts if part not in kept):
        notes.append(
            f"The field {field} has under {FEWEST_QUESTIONS} references. It goes by vote, with no calibration."
        )
    return kept
