"""What metrics need beyond one reference: every accepted answer, and the rules that an answer must obey."""

from collections.abc import Mapping, Sequence
from typing import Any

from folkmoot.answers import read_reference
from folkmoot.core import Gold, InputError, Item, Question

UNANSWERABLE = "unknown"

Rules = tuple[tuple[str, dict[str, Any]], ...]


def listed_answers(cell: Any) -> list[Any] | None:
    """Return the answers of a list, or of SQuAD's {"text": [...]}. Any other cell lists none."""
    answers: Any = cell.get("text") if isinstance(cell, dict) else cell
    answers = answers.tolist() if hasattr(answers, "tolist") else answers
    return list(answers) if isinstance(answers, list | tuple) else None


def listed_or_one(cell: Any) -> list[Any]:
    listed = listed_answers(cell)
    return [each for each in ([cell] if listed is None else listed) if each is not None]


def rules_in(row: Mapping[str, Any]) -> Rules:
    """Read IFEval's two columns. Tables fill the arguments that a rule does not take with nulls."""
    if "instruction_id_list" not in row:
        return ()
    names, arguments = listed_answers(row.get("instruction_id_list")), listed_answers(row.get("kwargs"))
    if names is None or arguments is None:
        return ()
    if len(names) != len(arguments) or not all(isinstance(given, dict) for given in arguments):
        raise InputError("instruction_id_list and kwargs do not match. Give one object of arguments for each rule.")
    return tuple(
        (str(name), {key: listed_answers(value) or value for key, value in given.items() if value is not None})
        for name, given in zip(names, arguments, strict=True)
    )


def gold_item(
    question: Question, cells: Sequence[Any] | None, row: dict[str, Any], rules: Rules, if_none: str | None = None
) -> Item:
    """The first accepted answer is the reference. `if_none` is the reference of a question that lists none."""
    if cells is None:
        return Item(question, None, row, Gold(rules=rules))
    answers = (read_reference(question, cell) for cell in cells)
    references = tuple(dict.fromkeys(answer for answer in answers if isinstance(answer, str)))
    reference = cells[0] if cells else if_none
    return Item(question, reference, row, Gold(references=references, rules=rules))
