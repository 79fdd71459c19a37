"""The parts that score each label by itself. They are weighed by how well they foretell answers they have not seen."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats
from fewlabel.heads.base import Examples
from fewlabel.heads.columns import Curves, curves_of
from fewlabel.heads.softmax import Dense
from fewlabel.heads.tags.keywords import Keywords, fit_keywords
from fewlabel.heads.tags.ridge import fit_ridge
from fewlabel.heads.tags.spreading import fit_spread
from fewlabel.heads.tags.weighing import says_of, weigh_scores
from fewlabel.heads.views import view_scalings
from fewlabel.pool import Pool
from fewlabel.pool.geometry import Coordinates


@dataclass(frozen=True)
class Scores:
    """The parts, each with its weight multiplied in. Their sum is each label's logit."""

    plain: Dense
    joint: Dense
    views: Dense | None = None
    columns: Dense | None = None
    curves: Curves | None = None
    keywords: Keywords | None = None

    @property
    def needs_features(self) -> bool:
        return bool(self.views or self.curves)

    def __call__(self, features: Floats, coordinates: Coordinates) -> Floats:
        logits = self.plain.logits(coordinates.plain) + self.joint.logits(coordinates.joint)
        if self.views:
            logits += self.views.logits(features)
        if self.columns and self.curves:
            logits += self.columns.logits(self.curves(features[:, -len(self.curves.scaling.mean) :]))
        if self.keywords:
            logits += self.keywords.scores(features)
        return logits


class Part(NamedTuple):
    place: Literal["plain", "joint", "views", "columns"]  # The layer of `Scores` that it is added to.
    layer: Dense
    unseen: Floats  # Its scores for the examples, as if each had not been told.
    prior: float


def fit_scores(pool: Pool, examples: Examples, coordinates: Coordinates) -> tuple[Scores, Floats]:
    """Also return the examples' logits, as if each had not been told."""
    targets, parts = examples.targets, _least_squares_parts(pool, examples, coordinates)
    parts.append(Part("plain", *fit_spread(pool, examples, coordinates.plain), recipe.TAG_SPREAD_WEIGHT))
    kinds = [np.ones_like(targets), *(part.unseen for part in parts)]
    prior, keywords = [recipe.TAG_BIAS, *(part.prior for part in parts)], None
    for block, words, _ in view_scalings(pool):
        if block.is_sparse:
            keywords, unseen = fit_keywords(examples.features, words, targets)
            kinds, prior = [*kinds, unseen], [*prior, recipe.TAG_KEYWORD_WEIGHT]
            break
    shared, own = weigh_scores(
        kinds, targets, prior, [recipe.TAG_WEIGHT_SPREAD] * len(prior), [recipe.OWN_BIAS], says_of(targets)
    )

    layers: dict[str, Dense] = {}
    for part, weight in zip(parts, shared[1:], strict=False):
        layer = part.layer.scaled(weight)
        before = layers.get(part.place, layer.scaled(0))
        layers[part.place] = Dense(before.weights + layer.weights, before.bias + layer.bias)
    layers["plain"] = replace(layers["plain"], bias=layers["plain"].bias + shared[0] + own[:, 0])
    keywords = keywords and replace(keywords, weight=float(shared[-1]))
    return Scores(**layers, curves=curves_of(pool), keywords=keywords), np.tensordot(shared, kinds, 1) + own[:, 0]


def _least_squares_parts(pool: Pool, examples: Examples, coordinates: Coordinates) -> list[Part]:
    features, targets = examples.features, examples.targets
    parts = [
        Part("plain", *fit_ridge(coordinates.plain, targets, recipe.PLAIN_RIDGE), recipe.TAG_PLAIN_SHARE),
        Part("joint", *fit_ridge(coordinates.joint, targets, recipe.JOINT_RIDGE), recipe.TAG_JOINT_SHARE),
    ]
    for _, view, scaling in view_scalings(pool):
        layer, unseen = fit_ridge(scaling(features[:, view]), targets, recipe.VIEW_RIDGE)
        layer, weights = layer.after(scaling), np.zeros((pool.width, targets.shape[1]), np.float32)
        weights[view] = layer.weights
        parts.append(Part("views", Dense(weights, layer.bias), unseen, recipe.TAG_VIEW_SHARE))
    if curves := curves_of(pool):
        inputs = curves(features[:, -len(curves.scaling.mean) :])
        parts.append(Part("columns", *fit_ridge(inputs, targets, recipe.VIEW_RIDGE), recipe.TAG_VIEW_SHARE))
    # Least squares gives a label with few examples small scores, so those are stretched.
    counts = (targets == 1).sum(axis=0) / np.maximum((~np.isnan(targets)).mean(axis=0), recipe.LEAST_KNOWN)
    stretch = ((counts / counts.mean() + 0.1) ** -recipe.STRETCH_POWER).astype(np.float32)
    weight = recipe.TAG_RIDGE_WEIGHT / sum(part.prior for part in parts)
    return [
        Part(place, layer.scaled(stretch), unseen * stretch, weight * share) for place, layer, unseen, share in parts
    ]
