"""The default head for several labels an item.

Several parts score each label. They are weighed by how well they foretell answers that they have not seen, and the
labels then inform each other.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, sigmoid
from fewlabel.heads.base import Examples, Head
from fewlabel.heads.columns import Curves, curves_of
from fewlabel.heads.located import Located, locator_for
from fewlabel.heads.mixture import precision_of
from fewlabel.heads.softmax import Dense
from fewlabel.heads.tags.base import TagModel, best_thresholds, doubts_about
from fewlabel.heads.tags.keywords import Keywords, fit_keywords
from fewlabel.heads.tags.ridge import fit_ridge
from fewlabel.heads.tags.spreading import fit_spread
from fewlabel.heads.tags.weighing import weigh_scores
from fewlabel.pool import Pool, Scaling
from fewlabel.pool.blocks import slices
from fewlabel.pool.geometry import Coordinates, Embedding, geometry_of
from fewlabel.pool.locator import Locator


@dataclass(frozen=True)
class Scores:
    """The parts, each with its weight multiplied in. Their sum is each label's logit by itself."""

    plain: Dense
    joint: Dense
    views: Dense | None = None
    keywords: Keywords | None = None
    keyword_weights: Floats | None = None
    curves: Curves | None = None
    on_curves: Dense | None = None

    @property
    def needs_features(self) -> bool:
        return bool(self.views or self.curves)

    def __call__(self, features: Floats, coordinates: Coordinates) -> Floats:
        logits = self.plain.logits(coordinates.plain) + self.joint.logits(coordinates.joint)
        if self.views:
            logits += self.views.logits(features)
        if self.keywords and self.keyword_weights is not None:
            logits += self.keywords.scores(features) * self.keyword_weights
        if self.curves and self.on_curves:
            logits += self.on_curves.logits(self.curves(features[:, -len(self.curves.scaling.mean) :]))
        return logits


@dataclass(frozen=True)
class Company:
    """How each label's logit changes with the chances of the others."""

    slopes: Floats
    biases: Floats
    pulls: Floats

    def __call__(self, logits: Floats) -> Floats:
        return sigmoid(self.slopes * logits + self.biases + sigmoid(logits) @ self.pulls)


@dataclass(frozen=True)
class TagStack(TagModel, Located):
    embedding: Embedding
    scores: Scores
    company: Company
    beliefs: Floats | None = field(default=None, metadata={"stored": False})  # The chances on the working set.

    @property
    def work(self) -> int:
        layers = self.scores.plain, self.scores.joint, self.scores.views
        return self.embedding.work + sum(layer.work for layer in layers if layer)

    def predict(self, features: Floats) -> Floats:
        return self.predict_at(features, self.embedding(features))

    def predict_at(self, features: Floats, coordinates: Coordinates) -> Floats:
        return self.outputs(self.company(self.scores(features, coordinates)))

    def doubt(self, pool: Pool, ids: Ints) -> Floats:
        if self.beliefs is None or ids is not geometry_of(pool).ids:
            return super().doubt(pool, ids)
        return doubts_about(self.beliefs, self.thresholds)


class TagHead(Head):
    task = "multilabel"

    def __init__(self) -> None:
        self._locator: Locator | None = None
        self._last: tuple[Examples, Floats] | None = None

    def fit(self, pool: Pool, examples: Examples) -> TagStack:
        self._locator = locator_for(pool, self._locator)
        geometry, coordinates = geometry_of(pool), self._locator.of_examples(examples.ids, examples.features)
        scores, logits = _fit_scores(pool, examples, coordinates)
        company = _fit_company(logits, examples.targets)
        features = pool.rows(geometry.ids if scores.needs_features else geometry.ids[:0])
        beliefs = company(scores(features, Coordinates(geometry.plain, geometry.joint)))
        model = TagStack(best_thresholds(beliefs), geometry.embedding, scores, company, beliefs)
        self._last = examples, model.outputs(company(logits))
        return model

    def unseen(self, pool: Pool, examples: Examples) -> Floats:
        if self._last is None or self._last[0] is not examples:
            twin = TagHead()
            twin.fit(pool, examples)
            return twin.unseen(pool, examples)
        return self._last[1]


def _fit_scores(pool: Pool, examples: Examples, coordinates: Coordinates) -> tuple[Scores, Floats]:
    """Also return the examples' logits, as if each had not been told."""
    features, targets, geometry = examples.features, examples.targets, geometry_of(pool)
    plain, joint = fit_ridge(coordinates.plain, targets), fit_ridge(coordinates.joint, targets)
    is_unlabelled = ~np.isin(geometry.ids, examples.ids) | (2 * len(examples) > len(geometry.ids))
    others = np.flatnonzero(is_unlabelled)
    items = geometry.plain[others[:: len(others) // recipe.SPREAD_ITEMS + 1]]
    spread = fit_spread(items, precision_of(pool), coordinates.plain, targets, plain.layer)
    views = {part.start: fit_ridge(scaling(features[:, part]), targets) for part, scaling in _views(pool)}
    curves = curves_of(pool)
    on_curves = curves and fit_ridge(curves(features[:, -len(curves.scaling.mean) :]), targets)
    words = next((part for block, part in zip(pool.blocks, slices(pool.blocks), strict=True) if block.is_sparse), None)
    keywords = words and fit_keywords(features, words, targets)

    # Least squares gives a label with few examples small scores, so those are stretched.
    counts = (targets == 1).sum(axis=0) / np.maximum((~np.isnan(targets)).mean(axis=0), recipe.LEAST_KNOWN)
    stretch = ((counts / counts.mean() + 0.1) ** -recipe.STRETCH_POWER).astype(np.float32)
    ridges = [plain, joint, *views.values(), *([on_curves] if on_curves else [])]
    priors = np.array([recipe.TAG_PLAIN_WEIGHT, recipe.TAG_JOINT_WEIGHT, *[recipe.TAG_VIEW_WEIGHT] * (len(ridges) - 2)])
    priors *= recipe.TAG_RIDGE_WEIGHT / priors.sum()
    kinds = [np.ones_like(targets), *(one.unseen * stretch for one in ridges), spread.unseen]
    kinds += [keywords[1]] if keywords else []
    prior = np.r_[recipe.TAG_BIAS, priors, recipe.TAG_SPREAD_WEIGHT, recipe.TAG_KEYWORD_WEIGHT][: len(kinds)]
    stacked = np.ascontiguousarray(np.transpose(kinds, (2, 0, 1)))
    shared, own = weigh_scores(
        stacked, targets, prior, np.full(len(prior), recipe.TAG_WEIGHT_SPREAD), np.array([recipe.OWN_BIAS])
    )

    bias, (on_plain, on_joint, *rest) = (
        shared[0] + own[:, 0],
        (one.layer.scaled(weight * stretch) for one, weight in zip(ridges, shared[1:], strict=False)),
    )
    on_plain = Dense(on_plain.weights + shared[len(ridges) + 1] * spread.layer.weights, on_plain.bias + bias)
    scores = Scores(on_plain, on_joint)
    if on_curves:
        scores = replace(scores, curves=curves, on_curves=rest.pop())
    if views:
        layers = [layer.after(scaling) for layer, (_, scaling) in zip(rest, _views(pool), strict=True)]
        scores = replace(
            scores,
            views=Dense(np.vstack([one.weights for one in layers]), np.sum([one.bias for one in layers], axis=0)),
        )
    if keywords:
        scores = replace(scores, keywords=keywords[0], keyword_weights=shared[-1:])
    return scores, np.tensordot(shared, kinds, 1) + own[:, 0]


def _views(pool: Pool) -> list[tuple[slice, Scaling]]:
    total, whole = sum(block.share for block in pool.blocks), pool.scaling
    parts = zip(pool.blocks, slices(pool.blocks), strict=True)
    return [(part, Scaling(whole.mean[part], whole.factor[part] * (total / one.share) ** 0.5)) for one, part in parts]


def _fit_company(logits: Floats, targets: Floats) -> Company:
    """A label gains from those that it is often given with, and may lose from any other that is likely."""
    is_given, is_known = (targets == 1).astype(np.float32), (~np.isnan(targets)).astype(np.float32)
    rates, others = (
        is_given.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1),
        1 - np.eye(targets.shape[1], dtype=np.float32),
    )
    chances_to_meet = is_given.T @ is_known
    together = others * (is_given.T @ is_given - chances_to_meet * rates) / (chances_to_meet + 2)
    chances, centred = sigmoid(logits), logits - recipe.COMPANY_CENTRE
    kinds = [np.ones_like(logits), centred, chances @ together, chances @ others]
    prior, spread = np.array([recipe.COMPANY_CENTRE, 1, 0, 0]), np.array(recipe.COMPANY_SPREAD)
    stacked = np.ascontiguousarray(np.transpose(kinds, (2, 0, 1)))
    shared, own = weigh_scores(stacked, targets, prior, spread, np.array(recipe.OWN_LINE))
    biases, slopes = (shared[:2] + own).T
    # No item gets a label that nobody has given.
    biases = np.where(is_given.any(axis=0), biases - slopes * recipe.COMPANY_CENTRE, np.float32(-30))
    return Company(slopes, biases, shared[2] * together + shared[3] * others)
