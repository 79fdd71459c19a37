"""The part that learns from the unlabelled items: each label points at the mean of those that most likely have it."""

from functools import partial

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array, Floats, scramble, sigmoid
from fewlabel.heads.base import Examples
from fewlabel.heads.mixture import precision_of
from fewlabel.heads.softmax import Dense
from fewlabel.heads.tags.ridge import Fitted, fit_ridge
from fewlabel.pool import Pool, digest
from fewlabel.pool.geometry import geometry_of

FOLDS = 3
UNUSED_SHARE = 1 / 12  # This part is slow and changes little, so it may leave out this share of the latest examples.


def fit_spread(pool: Pool, examples: Examples, plain: Floats) -> Fitted:
    """`plain` has the examples' coordinates."""
    step = 2 ** int(np.log2(max(len(examples) * UNUSED_SHARE, 1)))
    first_uses = (examples.targets == 1).argmax(axis=0)
    count = max(len(examples) // step * step, int(first_uses.max()) + 1)
    used = examples[:count]
    key = digest(used.ids, used.targets, used.features[:, 0])
    fitted = pool.cache.get("spread", partial(_spread, pool, used, plain[:count]), key)
    layer = Dense(fitted["weights"], np.zeros(examples.class_count, np.float32))
    return Fitted(layer, np.vstack([fitted["unseen"], layer.logits(plain[count:])]))


def _spread(pool: Pool, examples: Examples, plain: Floats) -> dict[str, Array]:
    """Start from least squares, and move each label a few times to the discriminant of its likeliest items.

    The same is done without each fold of the examples, since an answer would otherwise come back as its own forecast.
    """
    from scipy.special import ndtri

    items, targets, folds = _unlabelled(pool, examples), examples.targets, np.arange(len(examples)) % FOLDS
    starts = [
        fit_ridge(plain[folds != fold], targets[folds != fold], recipe.PLAIN_RIDGE).layer
        for fold in (-1, *range(FOLDS))
    ]
    weights = np.hstack([layer.weights for layer in starts])
    shares = np.clip(recipe.SPREAD_SHARE * starts[0].logits(items.mean(axis=0, keepdims=True))[0], 0.002, 0.9)
    cuts = np.tile(-ndtri(shares), FOLDS + 1).astype(np.float32)
    for _ in range(recipe.SPREAD_STEPS):
        scores = items @ weights
        scores -= scores.mean(axis=0)
        scores *= recipe.SPREAD_SHARPNESS / (np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(items)) + 1e-9)
        scores -= recipe.SPREAD_SHARPNESS * cuts
        weights = precision_of(pool) @ (items.T @ sigmoid(scores))
    weights *= recipe.SPREAD_SCALE / ((items @ weights).std(axis=0) + 1e-9)
    own, *others = np.split(weights, FOLDS + 1, axis=1)
    unseen = np.empty_like(targets)
    for fold, without in enumerate(others):
        unseen[folds == fold] = plain[folds == fold] @ without
    return {"weights": np.ascontiguousarray(own), "unseen": unseen}


def _unlabelled(pool: Pool, examples: Examples) -> Floats:
    """If few items are unlabelled, the others serve too."""
    geometry = geometry_of(pool)
    slots = np.flatnonzero(~np.isin(geometry.ids, examples.ids) | (2 * len(examples) > len(geometry.ids)))
    return geometry.plain[np.sort(slots[np.argsort(scramble(slots))[: recipe.SPREAD_ITEMS]])]
