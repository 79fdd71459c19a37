"""The default head: two dense layers and a mixture that learn from the unlabelled items too, and a part for tables."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fewlabel import scores
from fewlabel.arrays import Array, Floats, Ints, library, softmax
from fewlabel.heads.base import Examples, Head, Model, Score
from fewlabel.heads.columns import Columnwise, curves_of, fit_columnwise
from fewlabel.heads.mixture import commonness, fit_mixture, pool_precision
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.heads.stacking import stack_weights
from fewlabel.pool import Pool
from fewlabel.pool.cache import digest
from fewlabel.pool.geometry import Coordinates, Embedding, geometry_of
from fewlabel.pool.locator import Locator
from fewlabel.pool.pool import chunks
from fewlabel.records import flatten, rebuild

PRIOR_WEIGHTS = np.array([0.09, 0.63, 0.33], np.float32)  # plain, joint, mixture
TABLE_WEIGHTS = np.array([0.05, 0.3, 0.1, 0.55], np.float32)  # and the columns
PLAIN_PENALTY, JOINT_PENALTY = 1 / 35, 1 / 50
TOLERANCE = 3e-4
MOST_FORECASTS = 1000  # for one checkpoint


@dataclass(frozen=True)
class Parts:
    plain: Dense
    joint: Dense
    mixture: Dense
    columns: Columnwise | None = None

    def logits(self, features: Floats, views: Coordinates) -> Floats:
        """Shaped (parts, classes, items)."""
        each = [self.plain.logits(views.plain), self.joint.logits(views.joint), self.mixture.logits(views.plain)]
        each += [self.columns.logits(features)] if self.columns else []
        stacked: Floats = library(views.plain).stack([part.T for part in each])
        return stacked


@dataclass(frozen=True)
class Stack(Model):
    embedding: Embedding
    parts: Parts
    weights: Floats
    # These are the supervised parts' logits on the working set. Unlike the mixture's, they stay unsure far from any
    # label, which makes them the better guide to what to ask.
    beliefs: Floats | None = field(default=None, metadata={"stored": False})

    @property
    def work(self) -> int:
        return self.embedding.work + 2 * self.parts.plain.work + self.parts.joint.work

    def predict(self, features: Floats) -> Floats:
        return self._predict(features, self.embedding(features))

    def _predict(self, features: Floats, views: Coordinates) -> Floats:
        return softmax(library(self.weights).tensordot(self.weights, self.parts.logits(features, views), 1).T)

    def doubt(self, pool: Pool, working_set: Ints) -> Floats:
        if self.beliefs is None:
            return super().doubt(pool, working_set)
        return scores.margin(softmax(0.86 * self.beliefs))

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        """The working set's views are known already."""
        finder, inside = Locator(pool), geometry_of(pool).slots(pool, ids) >= 0
        if not inside.any():
            return self.score_features(pool, ids, score)
        predictions = (self._predict(pool.rows(chunk), finder.of_items(chunk)) for chunk in chunks(ids[inside]))
        known = np.concatenate(list(map(score, predictions)))
        result = np.empty((len(ids), *known.shape[1:]), known.dtype)
        result[inside] = known
        if not inside.all():
            result[~inside] = self.score_features(pool, ids[~inside], score)
        return result


class AutoHead(Head):
    def __init__(self) -> None:
        self._last: Parts | None = None
        self._last_weights = PRIOR_WEIGHTS
        self._finder: Locator | None = None

    def fit(self, pool: Pool, examples: Examples) -> Stack:
        views = self._views(pool, examples)
        self._last_weights = self._weights(pool, examples, views)
        return self._fit_stack(pool, examples, views, self._last_weights)

    def refit(self, pool: Pool, examples: Examples) -> Stack:
        return copy(self)._fit_stack(pool, examples, self._views(pool, examples), self._last_weights)

    def _views(self, pool: Pool, examples: Examples) -> Coordinates:
        if self._finder is None or self._finder.pool is not pool:
            self._finder = Locator(pool)
        return self._finder.of_examples(examples.ids, examples.features)

    def _weights(self, pool: Pool, examples: Examples, views: Coordinates) -> Floats:
        """Replay the answers: a fit at each checkpoint forecasts the answers up to the next one.

        The weights thus depend on the answers and their order alone, and the fits can be cached.
        """
        forecasts: list[Floats] = []
        answers: list[Ints] = []
        prior = TABLE_WEIGHTS if curves_of(pool) else PRIOR_WEIGHTS

        def fit_at(count: int) -> dict[str, Array]:
            weights = stack_weights(forecasts, answers, prior)
            return flatten(self._fit_stack(pool, examples[:count], views, weights).parts)

        for start, stop in _checkpoints(len(examples)):
            known = examples[:start].class_count
            later = start + np.flatnonzero(examples.targets[start:stop] < known)[:MOST_FORECASTS]
            if known < 2 or not len(later):
                continue
            key = digest(examples.ids[:start], examples.targets[:start], examples.features[:start, 0])
            parts = rebuild(Parts, pool.cache.get(f"checkpoint-{start}", partial(fit_at, start), key))
            forecasts.append(
                parts.logits(examples.features[later], Coordinates(views.plain[later], views.joint[later]))
            )
            answers.append(examples.targets[later])
        return stack_weights(forecasts, answers, prior)

    def _fit_stack(self, pool: Pool, examples: Examples, views: Coordinates, weights: Floats) -> Stack:
        geometry, targets, last = geometry_of(pool), examples.targets, self._last
        labelled = Coordinates(views.plain[: len(examples)], views.joint[: len(examples)])
        balance = (commonness(targets) / np.bincount(targets))[targets]
        fit = partial(fit_dense, targets=targets, tolerance=TOLERANCE)
        plain = fit(labelled.plain, penalty=PLAIN_PENALTY, bias_feature=0.4, start=last.plain if last else None)
        fit = partial(fit, penalty=JOINT_PENALTY, importance=balance / balance.mean())
        joint = fit(labelled.joint, bias_feature=0.07, start=last.joint if last else None)
        columns = fit_columnwise(curves, examples.features, targets) if (curves := curves_of(pool)) else None
        shares = (weights / (weights.sum() - weights[2])).tolist()
        beliefs = plain.scaled(shares[0]).logits(geometry.plain)
        beliefs += joint.scaled(shares[1]).logits(geometry.joint)
        if columns:
            beliefs += shares[3] * columns.logits(pool.rows(geometry.ids))
        precision = pool.cache.get("precision", lambda: {"matrix": pool_precision(geometry.plain)})["matrix"]
        slots = geometry.slots(pool, examples.ids)
        mixture = fit_mixture(geometry.plain, precision, beliefs, labelled.plain, targets, slots)
        self._last = Parts(plain, joint, mixture, columns)
        return Stack(geometry.embedding, self._last, weights, beliefs)


def _checkpoints(count: int) -> Iterator[tuple[int, int]]:
    start = 6
    while start < count:
        stop = start + (start // 5 + 2 if start < 2000 else start)
        yield start, stop
        start = stop
