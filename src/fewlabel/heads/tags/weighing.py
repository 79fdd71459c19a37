"""Turning scores into chances: logistic regression with weights that all labels share, and each label's own line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, sigmoid

NEWTON_STEPS = 8
LARGEST_STEP, SMALLEST_STEP = 3.0, 0.03


class Weights(NamedTuple):
    shared: Floats  # One for each kind of score.
    own: Floats  # For each label, what it adds to the weights of the first kinds.


def says_of(targets: Floats) -> Floats:
    """A fit that leaves out a label's only example knows nothing of it, so its miss says nothing about the scores."""
    return np.asarray((1 - 1 / np.maximum((targets == 1).sum(axis=0), 1)) ** 2)


def weigh_scores(
    each: Sequence[Floats],
    targets: Floats,
    prior: Sequence[float],
    spreads: Sequence[float],
    own_spreads: Sequence[float],
    says: Floats | None = None,
) -> Weights:
    """Find the most probable weights for some kinds of scores, `each` with a row per example and a column per label.

    The shared weights lie about the `prior`, within their `spreads`, and a label's own additions about 0.
    `says` has how much each label counts for the shared weights.
    """
    scores = np.stack(
        [one.T for one in each], axis=1, out=np.empty((targets.shape[1], len(each), len(targets)), np.float32)
    )
    count, kinds, own_kinds = len(scores), len(prior), len(own_spreads)
    spread, own_spread = np.array(spreads), np.array(own_spreads)
    is_known, wanted = (np.ascontiguousarray(one.T, np.float32) for one in (~np.isnan(targets), targets == 1))
    shared, own = np.array(prior, float), np.zeros((count, own_kinds))
    says = np.ones(count) if says is None else says
    for _ in range(NEWTON_STEPS):
        weights = (shared + np.pad(own, ((0, 0), (0, kinds - own_kinds)))).astype(np.float32)
        chances = sigmoid((weights[:, None] @ scores)[:, 0])
        slopes = (scores @ ((chances - wanted) * is_known)[:, :, None])[:, :, 0].astype(float)
        curves = ((scores * (chances * (1 - chances) * is_known)[:, None]) @ scores.transpose(0, 2, 1)).astype(float)
        # No label's own weights touch another's, so they are solved for first (the Schur complement).
        inverse = np.linalg.inv(curves[:, :own_kinds, :own_kinds] + np.diag(own_spread**-2.0))
        follows = inverse @ curves[:, :own_kinds]
        own_step = np.einsum("cij,cj->ci", inverse, slopes[:, :own_kinds] + own / own_spread**2)
        curve = np.tensordot(says, curves - curves[:, :, :own_kinds] @ follows, 1) + np.diag(spread**-2.0)
        slope = says @ (slopes - np.einsum("cki,ci->ck", curves[:, :, :own_kinds], own_step))
        slope += (shared - prior) / spread**2
        step = np.linalg.solve(curve, slope)
        own_step -= follows @ step
        size = max(np.abs(step).max(), np.abs(own_step).max())
        shared, own = shared - step / max(1, size / LARGEST_STEP), own - own_step / max(1, size / LARGEST_STEP)
        if size < SMALLEST_STEP:
            break
    return Weights(shared.astype(np.float32), own.astype(np.float32))
