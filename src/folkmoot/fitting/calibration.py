"""What held-out questions say about the probabilities that a belief gives."""

from collections.abc import Sequence

import numpy as np

from folkmoot.fitting.evidence import Array, all_right
from folkmoot.fitting.frontier import Outcome
from folkmoot.fitting.policy import Cut, Part, Scale
from folkmoot.fitting.regression import logistic

_TOWARD_NO_CHANGE = np.array([25.0, 10.0])
_CUTS = 40


def scales_of(parts: Sequence[Part], held: Outcome) -> dict[str, Scale]:
    """Calibrate the whole answer and each field. Parts are not independent, and this corrects for that too."""
    scales = {"": _scale(held.chance, held.right)}
    if len(held.right_by_part) < len(parts):  # a router judges only the whole answer
        return scales
    for field in dict.fromkeys(part.field for part in parts if part.field):
        own = np.array([part.field == field for part in parts])
        known = ~np.isnan(held.right_by_part[own][0])
        scales[field] = _scale(held.chance_by_part[own].prod(axis=0)[known], all_right(held.right_by_part[own])[known])
    return scales


def cuts_of(scale: Scale, chance: Array, right: Array, *, as_they_are: Array) -> list[Cut]:
    """Count the answers and errors above each of a series of bars, the highest first."""
    confidence = np.where(as_they_are, chance, [scale(float(value)) for value in chance])
    answered = chance > 0
    if not answered.any():
        return []
    bars = np.unique(np.quantile(confidence[answered], np.arange(_CUTS) / _CUTS, method="lower"))[::-1]
    above = [answered & (confidence >= bar) for bar in bars]
    return [
        Cut(float(bar), int(rows.sum()), int((right[rows] < 1).sum()), round(float((1 - chance[rows]).sum()), 1))
        for bar, rows in zip(bars, above, strict=True)
    ]


def _scale(chance: Array, right: Array) -> Scale:
    bounded = np.clip(chance[chance > 0], 1e-4, 1 - 1e-4)
    odds = np.log(bounded / (1 - bounded))
    slope, shift = logistic(np.column_stack([odds, np.ones_like(odds)]), right[chance > 0], _TOWARD_NO_CHANGE, odds)
    return Scale(round(max(1 + float(slope), 0.1), 3), round(float(shift), 3))
