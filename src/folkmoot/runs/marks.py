"""Which of the answers to one question are right, and which are the same, each worked out at most once."""

from collections.abc import Sequence

from folkmoot import voting
from folkmoot.core import Answer, Form
from folkmoot.runs.scoring import is_right
from folkmoot.store import Result

_AS_WRITTEN = Form(answer_type="choice")


class Marks:
    """What the run has judged already is taken from its result, since algebra is slow."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._form = _AS_WRITTEN if result.compared else result.question
        self._first = {each.answer: each.same_as or each.answer for each in result.compared}
        self._right = {repr(each.answer): each.right for each in result.compared}
        self._right[repr(result.verdict.answer)] = bool(result.correct)

    def is_right(self, answer: Answer | None) -> bool:
        if (key := repr(answer)) not in self._right:
            self._right[key] = is_right(self._result, answer)
        return self._right[key]

    def lead(self, history: Sequence[voting.Positions]) -> Answer | None:
        return voting.plurality(self._form, self._merged(history)).answer

    def camps(self, positions: voting.Positions) -> list[voting.Camp]:
        return voting.camps(self._form, self._merged([positions]))

    def _merged(self, history: Sequence[voting.Positions]) -> Sequence[voting.Positions]:
        if not self._first:
            return history
        return [
            {seat: self._first.get(said, said) if isinstance(said, str) else said for seat, said in positions.items()}
            for positions in history
        ]
