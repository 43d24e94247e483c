"""When further samples of one model are no longer worth drawing."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_PRIOR = 0.5  # Jeffreys's: most questions get one answer nearly every time


@lru_cache(maxsize=8)
def stopping_table(samples: int, price: float) -> NDArray[np.bool_]:
    """Return whether to stop, by the samples drawn and the votes of the leader and of the runner-up.

    The rule makes the chance of differing from the full vote, plus `price` for each sample, as small as it can be.
    It is found by induction from the last sample back, with votes drawn from Pólya's urn.
    """
    leader, rival = np.ogrid[: samples + 1, : samples + 1]
    wins = (1 + np.sign(leader - rival)) / 2
    loss = np.minimum(wins, 1 - wins)
    stops = np.ones((samples + 1,) * 3, bool)
    for drawn in reversed(range(samples)):
        weights = leader + _PRIOR, rival + _PRIOR, np.maximum(drawn - leader - rival, 0)
        wins, go_on = _after_one_more(wins, weights), _after_one_more(loss, weights) + price
        stop = np.minimum(wins, 1 - wins)
        stops[drawn], loss = (stop <= go_on) & (leader > 0), np.minimum(stop, go_on)
    return stops


def _after_one_more(values: Array, weights: tuple[Array, Array, Array]) -> Array:
    to_leader, to_rival, to_others = weights
    total = to_leader * np.roll(values, -1, axis=0) + to_rival * np.roll(values, -1, axis=1) + to_others * values
    return np.asarray(total / sum(weights))
