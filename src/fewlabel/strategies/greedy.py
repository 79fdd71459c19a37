"""What the covering strategies share: distances to the items already taken, and a lazy greedy search."""

from collections.abc import Callable

import numpy as np

from fewlabel.arrays import Floats, Ints, largest

TAKEN_AT_ONCE = 512


class Gaps:
    """Each item's squared distance to the nearest taken item, kept from round to round."""

    def __init__(self) -> None:
        self._space: object = None
        self._taken: Ints = np.empty(0, int)
        self._gaps: Floats = np.empty(0, np.float32)

    def update(self, space: object, size: int, taken: Ints, gaps_to: Callable[[Ints], Floats]) -> Floats:
        """`gaps_to(ids)` gives the distance of each of `size` items to the nearest of `ids`, within `space`."""
        if space is not self._space or not np.isin(self._taken, taken).all():
            self._space, self._taken, self._gaps = space, taken[:0], np.full(size, np.inf, np.float32)
        new = np.setdiff1d(taken, self._taken)
        for start in range(0, len(new), TAKEN_AT_ONCE):
            self._gaps = np.minimum(self._gaps, gaps_to(new[start : start + TAKEN_AT_ONCE]))
        self._taken = taken
        return self._gaps


def lazy_greedy(bounds: Floats, count: int, gains: Callable[[Ints], Floats], take: Callable[[int], None]) -> Ints:
    """Take the item with the largest gain, `count` times, when taking one never raises the gain of another.

    `bounds` holds an upper bound on each gain, and is tightened in place. Only the leaders' gains are computed.
    """
    picks: list[int] = []
    for _ in range(count):
        stale, block = np.ones(len(bounds), bool), 16
        stale[picks] = False
        while stale[best := int(bounds.argmax())]:
            leaders = np.flatnonzero(stale)[largest(bounds[stale], block)]
            bounds[leaders], stale[leaders] = gains(leaders), False
            block = min(2 * block, 512)
        picks.append(best)
        bounds[best] = -np.inf
        take(best)
    return np.array(picks)
