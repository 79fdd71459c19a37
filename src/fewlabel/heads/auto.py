"""The default head: two dense layers and a mixture that learn from the unlabelled items too, and a part for tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fewlabel import recipe, scores
from fewlabel.arrays import Array, Floats, Ints, library, softmax
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.heads.columns import Columnwise, curves_of, fit_columnwise
from fewlabel.heads.located import Located
from fewlabel.heads.mixture import commonness, fit_mixture, precision_of
from fewlabel.heads.shortcut import Apprentice, with_shortcut
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.heads.stacking import stack_weights
from fewlabel.heads.views import ViewLayers, fit_view_layers
from fewlabel.pool import Pool, digest
from fewlabel.pool.geometry import Coordinates, Embedding, geometry_of
from fewlabel.pool.locator import locate_examples
from fewlabel.records import flatten, rebuild

TOLERANCE = 3e-4
NEGLIGIBLE_WEIGHT = 0.03
MOST_FORECASTS = 1000  # Each checkpoint forecasts at most this many answers.


@dataclass(frozen=True)
class Parts:
    plain: Dense
    joint: Dense
    mixture: Dense
    columns: Columnwise | None = None
    views: ViewLayers | None = None

    def logits(self, features: Floats, coordinates: Coordinates) -> Floats:
        """Return every part's logits, in the shape (parts, classes, items)."""
        plain, joint = coordinates
        each = [self.plain.logits(plain), self.joint.logits(joint), self.mixture.logits(plain)]
        if self.views:
            each += self.views.logits(features)
        if self.columns:
            each.append(self.columns.logits(features, plain))
        stacked: Floats = library(plain).stack([part.T for part in each])
        return stacked


@dataclass(frozen=True)
class Stack(Located):
    embedding: Embedding
    parts: Parts
    weights: Floats
    weights_without_columns: Floats | None = None  # For an item that comes with its text alone.
    # These are the supervised parts' logits on the working set. Unlike the mixture's, they stay unsure far from any
    # label, which makes them the better guide to what to ask.
    beliefs: Floats | None = field(default=None, metadata={"stored": False})

    @property
    def work(self) -> int:
        views = self.parts.views.weights.size if self.parts.views else 0
        return self.embedding.work + 2 * self.parts.plain.work + self.parts.joint.work + views

    def predict(self, features: Floats) -> Floats:
        return self.predict_at(features, self.embedding(features))

    def predict_at(self, features: Floats, coordinates: Coordinates) -> Floats:
        xp, each = library(self.weights), self.parts.logits(features, coordinates)
        logits = xp.tensordot(self.weights, each, 1)
        if self.weights_without_columns is not None:
            logits = xp.where(features[:, -1] > 0, logits, xp.tensordot(self.weights_without_columns, each[:-1], 1))
        return softmax(logits.T)

    def for_whole(self, pool: Pool, needs_doubt: bool = True) -> Model:
        views, columns = self.parts.views, self.parts.columns if self.weights[-1] > NEGLIGIBLE_WEIGHT else None
        dense = views.blended(self.weights[3:][: len(views.biases)]) if views else None
        if columns:
            columns = replace(columns, layer=columns.layer.scaled(float(self.weights[-1])))
        return with_shortcut(self, Apprentice(self.embedding.basis, None, dense, columns), pool, geometry_of(pool).ids)

    def doubt(self, pool: Pool, ids: Ints) -> Floats:
        if self.beliefs is None or ids is not geometry_of(pool).ids:
            return super().doubt(pool, ids)
        return scores.margin(softmax(recipe.DOUBT_SHARPNESS * self.beliefs))


class AutoHead(Head):
    def __init__(self) -> None:
        self._last: Parts | None = None
        self._last_weights: Floats = np.empty(0)

    def fit(self, pool: Pool, examples: Examples) -> Stack:
        coordinates = locate_examples(pool, examples.ids, examples.features)
        prior = np.array(_prior_weights(pool), np.float32)
        forecasts, answers, latest = _replay(pool, examples, coordinates, prior)
        self._last_weights = stack_weights(forecasts, answers, prior)
        stack = _fit_stack(pool, examples, coordinates, self._last_weights, self._last or latest)
        self._last = stack.parts
        if not any(block.is_table for block in pool.blocks):
            return stack
        fallback = stack_weights([forecast[:-1] for forecast in forecasts], answers, prior[:-1])
        return replace(stack, weights_without_columns=fallback)

    def refit(self, pool: Pool, examples: Examples) -> Stack:
        coordinates = locate_examples(pool, examples.ids, examples.features)
        return _fit_stack(pool, examples, coordinates, self._last_weights, self._last)


def _replay(
    pool: Pool, examples: Examples, coordinates: Coordinates, prior: Floats
) -> tuple[list[Floats], list[Ints], Parts | None]:
    """Replay the answers: a fit at each checkpoint forecasts the answers up to the next one.

    The weights thus depend on the answers and their order alone, and the fits can be cached. Each fit starts from
    the one before, so it is the same whether or not that was cached. The latest is returned too.
    """
    forecasts: list[Floats] = []
    answers: list[Ints] = []
    latest: Parts | None = None

    def fit_at(count: int, start: Parts | None) -> dict[str, Array]:
        weights = stack_weights(forecasts, answers, prior)
        return flatten(_fit_stack(pool, examples[:count], coordinates, weights, start).parts)

    for start, stop in _checkpoints(len(examples)):
        known = examples[:start].class_count
        later = start + np.flatnonzero(examples.targets[start:stop] < known)[:MOST_FORECASTS]
        # Once doubted labels are left out, a class may first turn up after one with a higher number.
        has_gaps = len(np.unique(examples.targets[:start])) < known
        if known < 2 or has_gaps or not len(later):
            continue
        key = digest(examples.ids[:start], examples.targets[:start], examples.features[:start, 0])
        latest = rebuild(Parts, pool.cache.get(f"checkpoint-{start}", partial(fit_at, start, latest), key))
        places = Coordinates(coordinates.plain[later], coordinates.joint[later])
        forecasts.append(latest.logits(examples.features[later], places))
        answers.append(examples.targets[later])
    return forecasts, answers, latest


def _fit_stack(pool: Pool, examples: Examples, coordinates: Coordinates, weights: Floats, last: Parts | None) -> Stack:
    geometry, targets = geometry_of(pool), examples.targets
    labelled = Coordinates(coordinates.plain[: len(examples)], coordinates.joint[: len(examples)])
    balance = (commonness(targets) / np.bincount(targets))[targets]
    fit = partial(fit_dense, targets=targets, tolerance=TOLERANCE)
    start = last.plain if last else None
    plain = fit(labelled.plain, penalty=recipe.PLAIN_PENALTY, bias_feature=recipe.PLAIN_BIAS, start=start)
    fit = partial(fit, penalty=recipe.JOINT_PENALTY, importance=balance / balance.mean())
    joint = fit(labelled.joint, bias_feature=recipe.JOINT_BIAS, start=last.joint if last else None)
    columns = views = None
    shares = weights / (weights.sum() - weights[2])
    beliefs = plain.scaled(float(shares[0])).logits(geometry.plain)
    beliefs += joint.scaled(float(shares[1])).logits(geometry.joint)
    if pool.blocks:
        views = fit_view_layers(
            pool, examples.features, targets, balance / balance.mean(), last.views if last else None
        )
        beliefs += pool.map(views.blended(shares[3:][: len(views.biases)]).logits, geometry.ids)
    if curves := curves_of(pool):
        columns = fit_columnwise(curves, examples.features, targets, labelled.plain if pool.blocks else None)
        table = pool.features[:, -len(columns.metric) :][geometry.ids].astype(np.float32)
        beliefs += float(shares[-1]) * columns.logits(table, geometry.plain)
    slots = geometry.slots(pool, examples.ids)
    mixture = fit_mixture(geometry.plain, precision_of(pool), beliefs, labelled.plain, targets, slots)
    return Stack(geometry.embedding, Parts(plain, joint, mixture, columns, views), weights, beliefs=beliefs)


def _prior_weights(pool: Pool) -> Sequence[float]:
    if not pool.blocks:
        return recipe.TABLE_WEIGHTS if curves_of(pool) else recipe.PRIOR_WEIGHTS
    own = [recipe.COLUMNS_WEIGHT if block.is_table else recipe.VIEW_WEIGHT for block in pool.blocks]
    return [*recipe.JOINED_WEIGHTS, *own]


def _checkpoints(count: int) -> Iterator[tuple[int, int]]:
    start = 6
    while start < count:
        stop = start + (start // 5 + 2 if start < 2000 else start)
        yield start, stop
        start = stop
