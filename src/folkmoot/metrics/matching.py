"""Metrics that compare an answer with the references by code alone."""

import re
import string
from collections import Counter

from folkmoot.answers import choice_text, is_correct, read_answer, type_of
from folkmoot.core import Answer, Form
from folkmoot.datasets.gold import UNANSWERABLE
from folkmoot.metrics.case import REFERENCE, Case, Metric, Need, computed

_LETTERED = re.compile(r"\(?([A-Z])(?:\).*)?", re.DOTALL)
_ANY_LETTER = Form(answer_type="choice", choices=tuple(string.ascii_uppercase))
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_REFERENCE_OR_NONE = Need(lambda case: case.unanswerable or bool(case.accepted), REFERENCE.words)


def accuracy() -> Metric:
    """The answer equals some reference, as its answer type compares them."""
    return computed("accuracy", ("accuracy",), REFERENCE, lambda c: [any(_is_right(c, r) for r in c.accepted)])


def multichoice() -> Metric:
    """The letter chosen is the first reference's. A question with no letters is compared by its answer type."""

    def measure(case: Case) -> list[bool]:
        lettered = _LETTERED.fullmatch(case.references[0])
        if lettered and type_of(case.question).free_text:
            return [read_answer(_ANY_LETTER, case.text) == lettered[1]]
        return [_is_right(case, case.accepted[0])]

    return computed("multichoice", ("correct",), REFERENCE, measure)


def includes_answer() -> Metric:
    """Some reference is part of the answer, in any letter case."""

    def measure(case: Case) -> list[bool]:
        return [any(reference.casefold() in case.text.casefold() for reference in case.references)]

    return computed("includes_answer", ("includes_answer",), REFERENCE, measure)


def answerability() -> Metric:
    """The answer says "unknown" exactly when the question has no answer."""
    keys = ("answerability_correct",)
    return computed("answerability", keys, _REFERENCE_OR_NONE, lambda c: [_says_unknown(c) == c.unanswerable])


def squad() -> Metric:
    """SQuAD 2's token F1 and exact match, the best over the references."""

    def measure(case: Case) -> list[float]:
        said = [] if _says_unknown(case) else _words(case.text)
        wanted = [words for text in ([] if case.unanswerable else case.references) if (words := _words(text))] or [[]]
        return [max(_f1(said, words) for words in wanted), said in wanted]

    return computed("squad", ("f1", "exact"), _REFERENCE_OR_NONE, measure)


def _is_right(case: Case, reference: Answer) -> bool:
    form, answer = case.question, case.answer
    # In another tool's log, the answer to a choice is still prose.
    if form.choices and type_of(form).shape is str and choice_text(form, answer) is None:
        answer = read_answer(form, case.text)
    return is_correct(form, answer, reference)


def _says_unknown(case: Case) -> bool:
    """The word is no refusal where it is part of a right answer, as in "the Unknown Soldier"."""
    in_reference = not case.unanswerable and any(UNANSWERABLE in _words(text) for text in case.references)
    return UNANSWERABLE in _words(case.text) and not in_reference


def _words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(said: list[str], wanted: list[str]) -> float:
    if not said or not wanted:
        return said == wanted
    return 2 * (Counter(said) & Counter(wanted)).total() / (len(said) + len(wanted))
