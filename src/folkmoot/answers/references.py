"""Read the reference answers of a data file."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from folkmoot.answers.booleans import WORDS
from folkmoot.answers.expressions import first_word, tidy
from folkmoot.answers.fields import field_texts
from folkmoot.answers.numbers import canonical, exact_number
from folkmoot.answers.options import answer_for, by_name, letter, names
from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import bare, same_width
from folkmoot.answers.reading import Value, read_value
from folkmoot.core import Answer, AnswerType, Form, InputError

_WORKED_SOLUTION = pattern(r"(?:\A|\s)#### *([^\n]{1,200})\Z")
_LETTERED = pattern(r"(?:(?:option|choice|answer):? ?)?[(\[]?([a-z])(?:[)\].:]{1,2}(?: ?(.+))?| - (.+))?", re.I | re.S)
_SURELY_MATH = pattern(
    r"\\(?:[dt]?frac|sqrt|pi|boxed|text|left|begin|infty|circ|cdot|times|pm|cup|le|ge|sin|cos|log|ln)(?![a-z])"
    r"|[\w)]\^[-\w{(\\]|[√π]|^-?\d+_\{?\d+\}?$|^\$[^$]+\$$|sqrt\(|^-?\d*[a-z] ?[-+] ?\d+[a-z]?$"
)
_FLAGS = {"1": "yes", "t": "yes", "y": "yes", "0": "no", "f": "no", "n": "no"}
_EXPECTED = {"number": "a number", "math": "an expression", "boolean": "yes or no", "fields": "a value for each field"}


def read_reference(form: Form, value: object) -> Answer | None:
    """Return a data file's reference as an answer. A blank is None; one that does not fit raises InputError."""
    if form.answer_type != "fields":
        return _reference(form, value)
    if not _cell_text(value):
        return None
    cells = value if isinstance(value, dict) else field_texts(tuple(f.name for f in form.fields), _cell_text(value))
    if not any(field.name in cells for field in form.fields):
        raise _misfit(form, value)
    answers = {field.name: _reference(field, cells.get(field.name)) for field in form.fields}
    return answers if any(answer is not None for answer in answers.values()) else None


def suggest_type(references: Iterable[object]) -> AnswerType:
    """Return the answer type that fits a column of references, in one pass and constant memory."""
    kinds = Counter(_kind(text) for text in map(_cell_text, references) if text)
    if kinds["boolean"] and kinds.keys() <= {"boolean", "flag"}:
        return "boolean"
    if kinds and kinds.keys() <= {"number", "flag"}:
        return "number"
    # Mathematics has the odd answer in words, but is not a column of words with the odd formula.
    if kinds["math"] and 4 * (kinds["words"] + kinds["boolean"]) <= kinds.total() and kinds["math"] > kinds["literal"]:
        return "math"
    return "text"


def _kind(text: str) -> str:
    text = _after_working(text)
    if text in ("0", "1"):
        return "flag"
    if bare(text).lower() in WORDS and text[0] not in "'\"":
        return "boolean"
    if exact_number(text.removesuffix("%")) is not None:
        return "number"
    if text.startswith(("'", '"', "['", "{'", '["', '{"')):
        return "literal"
    if "\\boxed" in text:
        return "math"
    if len(text) > 400 or first_word(text):
        return "words"
    return "math" if _SURELY_MATH.search(text) else "symbols"


def _cell_text(value: object) -> str:
    if value is None or value != value:  # NaN is how data frames leave a cell blank
        return ""
    if isinstance(value, float | Decimal):
        return canonical(Decimal(str(value)))
    if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str):
        return value[0].strip()
    return str(value).strip()


def _after_working(text: str) -> str:
    solution = _WORKED_SOLUTION.search(text[-300:]) if "####" in text else None
    return solution[1].strip() if solution else text


def _reference(form: Form, value: object) -> Value | None:
    text = _cell_text(value)
    if not text:
        return None
    answer: Value | None
    worked = _after_working(text)
    match form.answer_type:
        case "choice":
            option = _option(form, text)
            answer = None if option is None else answer_for(form, option)
        case "labels":
            answer = _labels(form, value, text)
        case "boolean":
            word = bare(worked).lower()
            answer = WORDS.get(word) or _FLAGS.get(exact_number(word) or word)
        case "number":
            answer = read_value(form, worked)
        case "math":
            answer = read_value(form, worked) or (tidy(worked) if len(worked.split()) <= 3 else None)
        case _:
            answer = worked if exact_number(worked) else text
    if answer is None:
        raise _misfit(form, value)
    return answer


def _option(form: Form, text: str) -> int | None:
    """Find an option by its letter, its text or its position, in that order; by its text first if it has no letter."""
    options = names(form.choices)
    by_text = options.find(text)
    lettered = _LETTERED.fullmatch(same_width(text))
    if lettered and (by_text is None or not (by_name(form) or lettered[2] or lettered[3])):
        index = ord(lettered[1].upper()) - ord("A")
        written = lettered[2] or lettered[3]
        if 0 <= index < len(form.choices) and (not written or options.find(written) == index):
            return index
    if by_text is not None:
        return by_text
    number = exact_number(text)
    values = [exact_number(choice) for choice in form.choices] if number else []
    if number in values:
        return values.index(number)
    meanings = [WORDS.get(choice.lower()) for choice in form.choices]
    if set(meanings) == {"yes", "no"} and (meaning := WORDS.get(text.lower()) or _FLAGS.get(number or "")):
        if number is None or meanings.index(meaning) == int(number):
            return meanings.index(meaning)
        return None  # 1 could be "yes", or the second option
    return int(number) if number and number.isdigit() and int(number[:9]) < len(form.choices) else None


def _labels(form: Form, value: object, text: str) -> list[str] | None:
    if isinstance(value, list | tuple | set):
        parts = [_cell_text(part) for part in value]
    elif text.lower() in ("none", "[]", "-") and names(form.choices).find(text) is None:
        return []
    else:
        parts = [part.strip(" '\"[]") for part in names(form.choices).split(text)]
    options = {_option(form, part) for part in parts if part}
    return None if None in options else [name for index, name in enumerate(form.choices) if index in options]


def _misfit(form: Form, value: object) -> InputError:
    shown = json.dumps(_cell_text(value)[:60], ensure_ascii=False)
    if form.answer_type not in ("choice", "labels"):
        expected = _EXPECTED[form.answer_type]
        return InputError(f"The reference {shown} is not {expected}. Correct it, or choose another answer type.")
    letters = "" if by_name(form) or not form.choices else f"a letter from A to {letter(len(form.choices) - 1)}, or "
    examples = ", ".join(json.dumps(choice[:30], ensure_ascii=False) for choice in form.choices[:4])
    return InputError(f"The reference {shown} is not among the choices. Write {letters}a choice such as {examples}.")
