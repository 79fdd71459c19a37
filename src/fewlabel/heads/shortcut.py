"""For a large pool, one dense layer learns from the full model, and settles the items that it is sure of."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, one_hot
from fewlabel.heads.base import Model, Score
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.pool import Pool, Scaling
from fewlabel.pool.basis import Basis

LEAST_ITEMS = 100_000  # Teaching and testing the layer cost about as much as scoring half this many.
# If the layer changed 1 label in 1,000, this test would pass less than once in 100 times.
TESTED, MOST_CHANGED = 20_000, 9
MOST_LOST = 0.01  # A class may lose this share of its items to the others.
FEW_ITEMS, RARE_ODDS = 100, 1000  # A class with so few items in sight must be ruled out at these odds.
PENALTY, STEPS = 1 / 1000, 10
CACHED_CELLS = 400_000  # So many features fit in a core's cache.


@dataclass(frozen=True)
class Apprentice(Model):
    """A dense layer on the features, and on the kernel features of a narrow table."""

    basis: Basis
    layer: Dense

    @property
    def work(self) -> int:
        return self.layer.work

    def predict(self, features: Floats) -> Floats:
        return self.layer.predict(self.basis.lifted(features))


@dataclass(frozen=True)
class Shortcut(Model):
    """It predicts as its teacher does, except when it scores items of the pool that it was tested on."""

    teacher: Model
    apprentice: Apprentice
    odds: Floats  # For each class, how many times likelier an item's label must be to rule that class out.
    known: Ints  # The teacher has these items' coordinates at hand, and they include the pool's least usual.

    def predict(self, features: Floats) -> Floats:
        return self.teacher.predict(features)

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        size = max(CACHED_CELLS // len(self.apprentice.layer.weights), 256)
        first = pool.map(partial(_first_look, self.apprentice, self.odds, score), ids, threads=True, size=size)
        results, is_left = first["result"], ~first["is_sure"] | np.isin(ids, self.known, kind="table")
        results[is_left] = self.teacher.score_pool(pool, ids[is_left], score)
        return np.ascontiguousarray(results)


def with_shortcut(teacher: Model, pool: Pool, basis: Basis, known: Ints, exact: Dense | None) -> Model:
    """Teach on the `known` items, and test on a random sample of the others.

    `exact` is a part of the teacher's logits that is a dense layer on the features already.
    """
    others = np.flatnonzero(pool.present & ~np.isin(np.arange(len(pool)), known, kind="table"))
    if len(others) < LEAST_ITEMS:
        return teacher
    tested = np.sort(np.random.default_rng(0).choice(others, TESTED, replace=False))
    lessons = teacher.score_pool(pool, known, np.asarray)
    apprentice = _taught(basis, pool.scaling, pool.rows(known), lessons, exact)
    labels = np.r_[teacher.score_pool(pool, tested, np.asarray), lessons].argmax(axis=1)
    guesses = apprentice.score_pool(pool, np.r_[tested, known], np.asarray)
    return Shortcut(teacher, apprentice, _odds_needed(guesses, labels), known)


def _taught(basis: Basis, scaling: Scaling, features: Floats, lessons: Floats, exact: Dense | None) -> Apprentice:
    """Least squares on the logits gives a start, from which a few steps on the cross-entropy are enough."""
    matrix, shift = basis.linear_map()
    # The basis leaves out a table's columns if there are other views, but the teacher reads them.
    columns = np.flatnonzero(scaling.factor * (basis.scaling.factor == 0))
    stretch = (one_hot(len(matrix) - len(scaling.mean) + columns, len(matrix)) * scaling.factor[columns, None]).T
    matrix, shift = np.hstack([matrix, stretch]), np.r_[shift, -(scaling.mean * scaling.factor)[columns]]
    inputs = basis.lifted(features) @ matrix + shift
    given = exact.logits(features) if exact else None
    logits = np.log(np.maximum(lessons, 1e-26)) - (0 if given is None else given)
    logits -= logits.mean(axis=1, keepdims=True)
    moments = inputs.T @ inputs + 10 * PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    start = Dense(np.linalg.solve(moments, inputs.T @ logits), logits.mean(axis=0))
    layer = fit_dense(inputs, lessons, PENALTY, start=start, most_steps=STEPS, offset=given)
    weights, bias = matrix @ layer.weights, shift @ layer.weights + layer.bias
    if exact:
        weights[-len(exact.weights) :] += exact.weights
        bias += exact.bias
    return Apprentice(basis, Dense(weights, bias))


def _odds_needed(guesses: Floats, labels: Ints) -> Floats:
    """The first `TESTED` items limit the changes in all. Each class also limits its own, or a rare one could vanish."""
    wrong_by = guesses.max(axis=1) / guesses[np.arange(len(labels)), labels]
    odds = np.full(guesses.shape[1], np.sort(wrong_by[:TESTED])[-1 - MOST_CHANGED])
    for code in range(len(odds)):
        own = wrong_by[labels == code]
        floor = RARE_ODDS if len(own) < FEW_ITEMS else 1
        odds[code] = max(odds[code], floor, np.quantile(own, 1 - MOST_LOST, method="higher") if len(own) else 1)
    return odds


def _first_look(apprentice: Apprentice, odds: Floats, score: Score, features: Floats) -> Array:
    guesses = apprentice.predict(features)
    results = score(guesses)
    both = np.empty(len(results), [("result", results.dtype, results.shape[1:]), ("is_sure", bool)])
    both["result"], both["is_sure"] = results, (guesses * odds >= guesses.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return both
