"""Ask for, read and compare answers and ballots. No function here calls a model."""

from folkmoot.answers.asking import choice_text, ending, how_to_end, list_choices, show_answer
from folkmoot.answers.ballots import read_approval, read_pick, read_points, read_ranking, read_stance
from folkmoot.answers.comparing import is_correct, is_long, same_answer
from folkmoot.answers.options import letter
from folkmoot.answers.reading import read_answer
from folkmoot.answers.references import read_reference, suggest_type

__all__ = [
    "choice_text",
    "ending",
    "how_to_end",
    "is_correct",
    "is_long",
    "letter",
    "list_choices",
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
]
