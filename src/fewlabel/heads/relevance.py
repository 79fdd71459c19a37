"""Ranking items by how like the relevant ones they are, quickly enough to follow every answer.

It is ridge regression on features that are centred on the whole pool, so the unread items count as a background. The
rejected items together weigh less than the found ones: they were picked for being alike, and so say little against.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, squared_distances

MOST_EXAMPLES = 2000  # Of each kind. Beyond that, evenly spaced ones stand for all.
MOST_STEPS, TOLERANCE = 12, 0.03
SCOUTED = 300  # A scout is chosen among this many random items, so that it is seldom a mere oddity.
REMEMBERED = 1000


@dataclass(frozen=True)
class Vectors:
    """Each item's features, in a sparse part and a dense one. Either may have no columns."""

    sparse: Any
    dense: Floats

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, items: Ints) -> Vectors:
        return Vectors(self.sparse[items], self.dense[items])

    def times(self, weights: Floats) -> Floats:
        width = self.sparse.shape[1]
        return np.asarray(self.sparse @ weights[:width] + self.dense @ weights[width:])

    def summed(self, amounts: Floats) -> Floats:
        return np.concatenate([self._transposed @ amounts, amounts @ self.dense])

    @cached_property
    def mean(self) -> Floats:
        return self.summed(np.full(len(self), 1 / len(self), np.float32))

    @cached_property
    def variance(self) -> float:
        squares = float(self.sparse.data @ self.sparse.data) + float(self.dense.ravel() @ self.dense.ravel())
        return max(squares / len(self) - float(self.mean @ self.mean), 1e-6)

    @cached_property
    def _transposed(self) -> Any:
        return self.sparse.T


def relevance(pool: Vectors, found: Ints, rejected: Ints, prior: Floats) -> Floats:
    """Score every item, near 1 if it is like the found ones. `prior` has the scores before any answer."""
    from scipy.sparse.linalg import LinearOperator, cg

    found, rejected = (some[:: len(some) // MOST_EXAMPLES + 1] for some in (found, rejected))
    if not len(items := np.concatenate([found, rejected])):
        return prior
    rejection = recipe.REJECTED_WEIGHT * min(max(len(found), 1) / max(len(rejected), 1), 1)
    counts, examples = [len(found), len(rejected)], pool[items]
    roots = np.sqrt(np.repeat([recipe.FOUND_WEIGHT, rejection], counts), dtype=np.float32)
    targets = np.repeat(np.array([1, recipe.REJECTED_SCORE if len(found) else 0], np.float32), counts)

    def weights(dual: Floats) -> Floats:
        amounts = roots * dual / np.float32(pool.variance)
        return np.asarray(examples.summed(amounts) - amounts.sum() * pool.mean)

    def product(dual: Floats) -> Floats:
        direction = weights(dual)
        return np.asarray(dual + roots * (examples.times(direction) - pool.mean @ direction))

    system = LinearOperator((len(items), len(items)), product, dtype=np.float32)
    dual, _ = cg(system, roots * (targets - prior[items]), rtol=TOLERANCE, maxiter=MOST_STEPS)
    direction = weights(dual)
    return np.asarray(prior + pool.times(direction) - pool.mean @ direction)


def scouts(places: Floats, unread: Ints, read: Ints, count: int) -> list[int]:
    """Choose unread items that are unlike each other and unlike those that were read."""
    candidates = np.random.default_rng(len(read)).choice(unread, min(SCOUTED + count, len(unread)), replace=False)
    rows, chosen = places[candidates], list[int]()
    gaps = squared_distances(rows, places[read[:: len(read) // REMEMBERED + 1]]).min(axis=1, initial=np.inf)
    for _ in range(min(count, len(candidates), SCOUTED)):
        best = int(gaps.argmax())
        chosen.append(int(candidates[best]))
        gaps = np.minimum(gaps, squared_distances(rows, rows[best : best + 1])[:, 0])
        gaps[best] = -1
    return chosen
