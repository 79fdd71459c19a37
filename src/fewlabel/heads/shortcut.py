"""For a large pool, one dense layer learns from the full model, and settles the items that it is sure of."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from fewlabel.arrays import BLOCK_ROWS, Array, Floats, Ints, softmax
from fewlabel.heads.base import Model, Score
from fewlabel.heads.columns import Columnwise
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.pool import Pool
from fewlabel.pool.basis import Basis

LEAST_ITEMS = 100_000  # Teaching and testing the layer cost about as much as scoring half this many.
# If the layer changed 1 label in 1,000, this test would pass less than once in 100 times.
TESTED, MOST_CHANGED = 20_000, 9
MOST_LOST = 0.01  # A class may lose this share of its items to the others.
FEW_ITEMS, RARE_ODDS = 100, 1000  # A class with so few items in sight must be ruled out at these odds.
PENALTY, STEPS = 1 / 1000, 10


@dataclass(frozen=True)
class Apprentice(Model):
    """It sums the logits of those parts that it has. None of them needs an item's neighbours."""

    basis: Basis
    on_plain: Dense | None = None
    on_features: Dense | None = None
    columns: Columnwise | None = None

    def logits(self, features: Floats) -> list[Floats]:
        each = [self.on_plain.logits(self.basis(features)[1])] if self.on_plain else []
        return each + [part.logits(features) for part in (self.on_features, self.columns) if part]

    def predict(self, features: Floats) -> Floats:
        return softmax(reduce(np.add, self.logits(features)))


@dataclass(frozen=True)
class Shortcut(Model):
    """It predicts as its teacher does, except when it scores items of the pool that it was tested on."""

    teacher: Model
    apprentice: Apprentice
    odds: Floats  # For each class, how many times likelier an item's label must be to rule that class out.
    known: Ints  # The teacher has the coordinates of these and their copies, and they include the pool's least usual.

    def predict(self, features: Floats) -> Floats:
        return self.teacher.predict(features)

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        first = pool.map(partial(_first_look, self.apprentice, self.odds, score), ids, threads=True, size=BLOCK_ROWS)
        results, is_left = first["result"], ~first["is_sure"] | np.isin(pool.original[ids], self.known, kind="table")
        results[is_left] = self.teacher.score_pool(pool, ids[is_left], score)
        return np.ascontiguousarray(results)


def with_shortcut(teacher: Model, quick_parts: Apprentice, pool: Pool, known: Ints) -> Model:
    """Add a layer to the teacher's `quick_parts`. Teach it on the `known` items, and test it on a sample of others."""
    others = np.flatnonzero(pool.present & ~np.isin(pool.original, known, kind="table"))
    if len(others) < LEAST_ITEMS:
        return teacher
    tested = np.sort(np.random.default_rng(0).choice(others, TESTED, replace=False))
    lessons = teacher.score_pool(pool, known, np.asarray)
    apprentice = _taught(quick_parts, pool.rows(known), lessons)
    labels = np.r_[teacher.score_pool(pool, tested, np.asarray), lessons].argmax(axis=1)
    guesses = pool.map(apprentice.predict, np.r_[tested, known], threads=True, size=BLOCK_ROWS)
    return Shortcut(teacher, apprentice, _odds_needed(guesses, labels), known)


def _taught(parts: Apprentice, features: Floats, lessons: Floats) -> Apprentice:
    basis, given = parts.basis, sum(parts.logits(features), np.zeros_like(lessons))
    if basis.projection is None:
        return replace(parts, on_plain=_imitation(basis(features)[1], lessons, given))
    # The projection of wide features is most of the work, so it is folded into the layer.
    layer = _imitation(basis.scaling(features) @ basis.projection, lessons, given)
    layer = Dense(basis.projection @ layer.weights, layer.bias).after(basis.scaling)
    if views := parts.on_features:
        layer = Dense(layer.weights + views.weights, layer.bias + views.bias)
    return replace(parts, on_features=layer)


def _imitation(inputs: Floats, lessons: Floats, given: Floats) -> Dense:
    """Least squares on the logits gives a start, from which a few steps on the cross-entropy are enough."""
    logits = np.log(np.maximum(lessons, 1e-26)) - given
    logits -= logits.mean(axis=1, keepdims=True)
    centred = inputs - inputs.mean(axis=0)
    moments = centred.T @ centred + 10 * PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    weights = np.linalg.solve(moments, centred.T @ logits)
    start = Dense(weights, logits.mean(axis=0) - inputs.mean(axis=0) @ weights)
    return fit_dense(inputs, lessons, PENALTY, start=start, most_steps=STEPS, offset=given)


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
