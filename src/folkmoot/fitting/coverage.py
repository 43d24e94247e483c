"""The labels that a bar on confidence keeps a panel from giving, which its overall error rate does not show."""

from collections import Counter
from typing import Any

from folkmoot.answers import choice_text, type_of
from folkmoot.core import Form
from folkmoot.fitting.features import form_of, parts_of, piece_of

_SELDOM = 0.25
_MOST_NAMED = 12


class Coverage:
    """Counts only labels that all rows share."""

    def __init__(self, form: Form) -> None:
        forms = {part: form_of(form, part) for part in parts_of(form)}
        self._forms = {part: own for part, own in forms.items() if own.choices or type_of(own).options(own)}
        self._due, self._given = Counter[str](), Counter[str]()

    def add(self, reference: Any, leading: Any, *, given: bool) -> None:
        """A label is due where it is the reference or, with none, the leading answer."""
        self._due.update(self._labels(leading if reference is None else reference))
        if given:
            self._given.update(self._labels(leading))

    def seldom_given(self) -> str:
        """Name the labels that were given under a quarter as often as they were due, the worst first."""
        seldom = [label for label, due in self._due.most_common() if self._given[label] < _SELDOM * due]
        seldom.sort(key=lambda label: self._given[label] / self._due[label])
        named = [
            f"{label} ({f'{self._given[label]:,} given' if self._given[label] else 'never'}, {self._due[label]:,} due)"
            for label in seldom[:_MOST_NAMED]
        ]
        return ", ".join(named) + (f" and {len(seldom) - len(named):,} more" if len(seldom) > len(named) else "")

    def _labels(self, answer: Any) -> list[str]:
        labels = []
        for part, form in self._forms.items():
            piece = piece_of(answer, part)
            if piece is not None and not (part.label and piece == "no"):
                label = part.label or choice_text(form, piece) or str(piece)
                labels.append(f"{part.field}: {label}" if part.field else label)
        return labels
