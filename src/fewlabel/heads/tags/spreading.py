"""The part that learns from the unlabelled items: each label points at the mean of those that most likely have it."""

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, sigmoid
from fewlabel.heads.softmax import Dense
from fewlabel.heads.tags.ridge import Fitted, fit_ridge

FOLDS = 3


def fit_spread(items: Floats, precision: Floats, labelled: Floats, targets: Floats, whole: Dense) -> Fitted:
    """Start from the `whole` fit, and move each label to the discriminant of its likeliest unlabelled `items`.

    The same is done without each fold of the examples, since an answer would otherwise come back as its own forecast.
    """
    from scipy.special import ndtri

    folds = np.arange(len(targets)) % FOLDS
    starts = [fit_ridge(labelled[folds != fold], targets[folds != fold]).layer for fold in range(FOLDS)]
    weights = np.hstack([layer.weights for layer in (whole, *starts)])
    shares = np.clip(recipe.SPREAD_SHARE * whole.logits(items.mean(axis=0, keepdims=True))[0], 0.002, 0.9)
    cuts = np.tile(-ndtri(shares), FOLDS + 1).astype(np.float32)
    for _ in range(recipe.SPREAD_STEPS):
        scores = items @ weights
        scores -= scores.mean(axis=0)
        scores *= recipe.SPREAD_SHARPNESS / (np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(items)) + 1e-9)
        scores -= recipe.SPREAD_SHARPNESS * cuts
        weights = precision @ (items.T @ sigmoid(scores))
    weights *= recipe.SPREAD_SCALE / ((items @ weights).std(axis=0) + 1e-9)
    own, *others = np.split(weights, FOLDS + 1, axis=1)
    unseen = np.empty_like(targets)
    for fold, without in enumerate(others):
        unseen[folds == fold] = labelled[folds == fold] @ without
    return Fitted(Dense(np.ascontiguousarray(own), np.zeros(targets.shape[1], np.float32)), unseen)
