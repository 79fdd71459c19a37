"""The default head's parts for several views: a dense layer on each view by itself."""

from dataclasses import dataclass

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array, Floats, Ints
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.pool import Pool, Scaling
from fewlabel.pool.blocks import Block, slices

TOLERANCE = 1e-3


@dataclass(frozen=True)
class ViewLayers:
    """The layers' weights are stacked in one matrix, with a row for each feature."""

    bounds: Ints  # Each view's first feature, and the one after its last.
    weights: Floats
    biases: Floats

    def layers(self) -> list[tuple[slice, Dense]]:
        parts = [slice(*bound) for bound in self.bounds.tolist()]
        return [(part, Dense(self.weights[part], bias)) for part, bias in zip(parts, self.biases, strict=True)]

    def logits(self, features: Floats) -> list[Floats]:
        return [layer.logits(features[:, part]) for part, layer in self.layers()]

    def blended(self, shares: Floats) -> Dense:
        """Return the one layer whose logits are the views' own, weighted by `shares`."""
        weights = np.zeros_like(self.weights)
        for share, (part, layer) in zip(shares, self.layers(), strict=True):
            weights[part] = share * layer.weights
        return Dense(weights, shares @ self.biases)


def view_scalings(pool: Pool) -> list[tuple[Block, slice, Scaling]]:
    """Give each view's features, with the scaling that they would have by themselves."""
    total, whole = sum(block.share for block in pool.blocks), pool.scaling
    return [
        (block, part, Scaling(whole.mean[part], whole.factor[part] * (total / block.share) ** 0.5))
        for block, part in zip(pool.blocks, slices(pool.blocks), strict=True)
    ]


def fit_view_layers(
    pool: Pool, features: Floats, targets: Ints, importance: Floats, last: ViewLayers | None
) -> ViewLayers:
    views = [view for view in view_scalings(pool) if not view[0].is_table]
    starts = [layer for _, layer in last.layers()] if last else [None] * len(views)
    weights, biases = np.zeros((pool.width, targets.max() + 1), np.float32), []
    for (block, part, scaling), start in zip(views, starts, strict=True):
        if block.is_sparse:
            stretch = recipe.KEYWORD_STRETCH * _telling(features[:, part], targets)
            scaling = Scaling(scaling.mean, scaling.factor + stretch)
        layer = fit_dense(
            scaling(features[:, part]),
            targets,
            recipe.VIEW_PENALTY,
            importance=importance,
            bias_feature=recipe.VIEW_BIAS,
            start=start.before(scaling) if start else None,
            tolerance=TOLERANCE,
        ).after(scaling)
        weights[part] = layer.weights
        biases.append(layer.bias)
    return ViewLayers(np.array([(part.start, part.stop) for _, part, _ in views]), weights, np.array(biases))


def _telling(words: Floats, targets: Ints) -> Floats:
    """Return the chance that a word goes with one class, over the word's usual value where it occurs.

    In a long text a few such words may be all that counts, and the thousands of others would drown them.
    """
    from scipy.special import betaln, expit

    has_word = (words > 0).astype(np.float32)
    sizes = np.bincount(targets)[:, None]
    inside = np.eye(len(sizes), dtype=np.float32)[targets].T @ has_word
    total = inside.sum(axis=0)
    seen = np.flatnonzero(total > 2)
    inside, total = inside[:, seen], total[seen]

    def evidence(hits: Floats, trials: Array | int) -> Array:
        return np.asarray(betaln(hits + 0.5, trials - hits + 0.5) - betaln(0.5, 0.5))

    apart = evidence(inside, sizes) + evidence(total - inside, len(targets) - sizes)
    odds = (apart - evidence(total, len(targets))).max(axis=0) + np.log(recipe.KEYWORDS_PER_CLASS / words.shape[1])
    result = np.zeros(words.shape[1], np.float32)
    result[seen] = expit(odds) * total / words.sum(axis=0)[seen]
    return result
