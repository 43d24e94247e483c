"""What sets each question apart in a list, where a template would make them all start alike."""

from os.path import commonprefix

from folkmoot.core import Question

_SAMPLE = 50  # questions from which the template is told
_LONGEST_SHARED_START = 60
_LETTERS = 1000


class Excerpts:
    """Give it the questions of one data set, then take their excerpts in the same order."""

    def __init__(self) -> None:
        self._sample: list[list[str]] = []
        self._shared_lines: set[str] = set()
        self._shared_start = ""
        self._done: list[str] = []

    def add(self, question: Question) -> None:
        lines = [*question.text.splitlines(), *question.context.splitlines()]
        if self._done:
            self._done.append(self._excerpt(lines))
        else:
            self._sample.append(lines)
            if len(self._sample) == _SAMPLE:
                self._learn()

    def all(self) -> list[str]:
        if not self._done:
            self._learn()
        return self._done

    def _learn(self) -> None:
        sample, self._sample = self._sample, []
        if len(sample) > 1:
            self._shared_lines = set.intersection(*map(set, sample))
            own = [self._own(lines) for lines in sample]
            start = commonprefix(own)  # noqa: RUF071 (these are no paths)
            if len(start) > _LONGEST_SHARED_START and start not in own:
                self._shared_start = start.rpartition(" ")[0] or start
        self._done = [self._excerpt(lines) for lines in sample]

    def _own(self, lines: list[str]) -> str:
        return " ".join([line for line in lines if line not in self._shared_lines] or lines).strip()

    def _excerpt(self, lines: list[str]) -> str:
        own = self._own(lines)
        rest = own.removeprefix(self._shared_start)
        return (own if len(rest) == len(own) else f"…{rest}")[:_LETTERS]
