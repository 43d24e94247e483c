"""Ask for, read and compare answers and ballots. No function here calls a model."""

from folkmoot.answers import choices, fields, numeric, texts  # noqa: F401  (each defines answer types)
from folkmoot.answers.answer_type import AnswerType, type_names, type_of
from folkmoot.answers.ballots import read_approval, read_pick, read_points, read_ranking, read_stance
from folkmoot.answers.forms import (
    ending,
    how_to_end,
    is_correct,
    is_long,
    list_choices,
    read_answer,
    read_reference,
    same_answer,
    show_answer,
)
from folkmoot.answers.markers import MARKER
from folkmoot.answers.options import answer_for, by_name, choice_text, letter
from folkmoot.answers.parts import in_asked_form, parts_of
from folkmoot.answers.suggesting import suggest_type

__all__ = [
    "MARKER",
    "AnswerType",
    "answer_for",
    "by_name",
    "choice_text",
    "ending",
    "how_to_end",
    "in_asked_form",
    "is_correct",
    "is_long",
    "letter",
    "list_choices",
    "parts_of",
    "read_answer",
    "read_approval",
    "read_pick",
    "read_points",
    "read_ranking",
    "read_reference",
    "read_stance",
    "same_answer",
    "show_answer",
    "suggest_type",
    "type_names",
    "type_of",
]
