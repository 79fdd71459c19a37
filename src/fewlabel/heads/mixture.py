"""A Gaussian mixture over the whole pool, with one component a class and one shared covariance."""

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot, softmax
from fewlabel.heads.softmax import Dense

STEPS = 3
SHRINKAGE = 0.12
LABEL_WEIGHT = 3.5
SCALE = 0.6  # features are not Gaussian, so the exact likelihood is too sure
ANCHORING = 1.35
RARE_SHARE = 0.2  # of the mean number of labels a class
EVENNESS = 0.3  # how far the classes' sizes are pulled towards each other, from 0 to 1


def commonness(targets: Ints) -> Floats:
    """1 for each class, unless it has far fewer labels than the others. Only then is it presumed to be rare."""
    counts = np.bincount(targets)
    return np.asarray(np.minimum(counts / (RARE_SHARE * counts.mean()), 1), np.float32)


def pool_precision(items: Floats) -> Floats:
    """The inverse of the items' second moment, shrunk towards a multiple of the identity."""
    moment = items.T @ items / len(items)
    moment[np.diag_indices_from(moment)] += SHRINKAGE * max(moment.diagonal().mean(), 1e-12)
    return np.asarray(np.linalg.inv(moment), np.float32)


def fit_mixture(
    items: Floats, precision: Floats, beliefs: Floats, labelled: Floats, targets: Ints, slots: Ints
) -> Dense:
    """Run expectation–maximisation, anchored to the supervised logits `beliefs`, and return the mixture's logits.

    `slots` says which of the `items` each `labelled` row is, or −1.
    """
    labels = one_hot(targets, beliefs.shape[1])
    extra_sums, extra_counts = (LABEL_WEIGHT - 1) * labels.T @ labelled, (LABEL_WEIGHT - 1) * labels.sum(axis=0)
    anchor, prior = ANCHORING * beliefs, commonness(targets)
    shares = softmax(2 * anchor)
    for _ in range(STEPS):
        shares[slots[slots >= 0]] = labels[slots >= 0]
        sums, counts = shares.T @ items, shares.sum(axis=0) + 1e-6
        means = (sums + extra_sums) / (counts + extra_counts)[:, None]
        # Within-class covariance is the total less a between-class part of low rank, so Woodbury's identity applies.
        between = sums / np.sqrt(counts * len(items))[:, None]
        reach = precision @ between.T
        correction = np.linalg.solve(np.eye(len(means), dtype=np.float32) - between @ reach, (means @ reach).T)
        weights = precision @ means.T + reach @ correction
        mixture = Dense(SCALE * weights, np.log(prior) - SCALE / 2 * (means.T * weights).sum(axis=0))
        shares = softmax(anchor + mixture.logits(items))
        boost = _evening(shares, len(items) * prior / prior.sum())
        shares *= boost
        shares /= shares.sum(axis=1, keepdims=True)
    return Dense(mixture.weights, mixture.bias + np.log(boost))


def _evening(shares: Floats, sizes: Floats) -> Floats:
    """Factors that favour the classes with few items (damped Sinkhorn steps), so that none is swallowed by another."""
    boost: Floats = np.ones(shares.shape[1], np.float32)
    for _ in range(3):
        boost = (sizes / np.maximum((1 / (shares @ boost)) @ shares, 1.0)) ** EVENNESS
    return boost
