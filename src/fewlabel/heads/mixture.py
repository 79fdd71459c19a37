"""A Gaussian mixture over the whole pool, with one component per class and one shared covariance."""

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, one_hot, softmax
from fewlabel.heads.softmax import Dense
from fewlabel.pool import Pool
from fewlabel.pool.geometry import geometry_of


def commonness(targets: Ints) -> Floats:
    """Return 1 for each class, or less for one with far fewer labels than the others, which is presumed to be rare."""
    counts = np.bincount(targets)
    return np.asarray(np.minimum(counts / (recipe.RARE_SHARE * counts.mean()), 1), np.float32)


def precision_of(pool: Pool) -> Floats:
    return pool.cache.get("precision", lambda: {"matrix": pool_precision(geometry_of(pool).plain)})["matrix"]


def pool_precision(items: Floats) -> Floats:
    """The inverse of the items' second moment, shrunk towards a multiple of the identity."""
    moment = items.T @ items / len(items)
    moment[np.diag_indices_from(moment)] += recipe.MIXTURE_SHRINKAGE * max(moment.diagonal().mean(), 1e-12)
    return np.asarray(np.linalg.inv(moment), np.float32)


def fit_mixture(
    items: Floats, precision: Floats, beliefs: Floats, labelled: Floats, targets: Ints, slots: Ints
) -> Dense:
    """Run expectation–maximisation, anchored to the supervised logits `beliefs`, and return the mixture's logits.

    `slots` says which of the `items` each `labelled` row is, or has −1 for a row that is not among them.
    """
    labels = one_hot(targets, beliefs.shape[1])
    extra_sums = (recipe.LABEL_WEIGHT - 1) * labels.T @ labelled
    extra_counts = (recipe.LABEL_WEIGHT - 1) * labels.sum(axis=0)
    anchor, prior = recipe.ANCHORING * beliefs, commonness(targets)

    def improved(logits: Floats) -> Dense:
        shares = softmax(logits)
        shares[slots[slots >= 0]] = labels[slots >= 0]
        sums, counts = shares.T @ items, shares.sum(axis=0) + 1e-6
        means = (sums + extra_sums) / (counts + extra_counts)[:, None]
        # Within-class covariance is the total less a between-class part of low rank, so Woodbury's identity applies.
        between = sums / np.sqrt(counts * len(items))[:, None]
        reach = precision @ between.T
        correction = np.linalg.solve(np.eye(len(means), dtype=np.float32) - between @ reach, (means @ reach).T)
        weights = precision @ means.T + reach @ correction
        bias = np.log(prior) - recipe.MIXTURE_SCALE / 2 * (means.T * weights).sum(axis=0)
        return Dense(recipe.MIXTURE_SCALE * weights, bias)

    mixture = improved(2 * anchor)
    for _ in range(recipe.MIXTURE_STEPS - 1):
        mixture = improved(anchor + mixture.logits(items))
    return mixture
