"""A test of whether labelled data can be split by hyperplanes (Albert and Anderson, 1984)."""

from typing import Literal

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.errors import FewlabelError

Regime = Literal["separated", "quasi-separated", "overlapping"]
MOST_COEFFICIENTS = 5_000_000


def separates(logits: Floats, targets: Ints) -> bool:
    own = logits[np.arange(len(targets)), targets]
    return bool(((logits >= own[:, None]).sum(axis=1) == 1).all())


def regime(features: Floats, targets: Ints, most: int = MOST_COEFFICIENTS) -> Regime:
    """One linear programme finds weights that put no item on a wrong side, and as many strictly right as can be.

    If all can, the data is separated. If none can, it overlaps, and only then does an unpenalised optimum exist.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    centred = features - features.mean(axis=0, dtype=float)
    inputs = np.hstack([centred / np.maximum(centred.std(axis=0), 1e-30), np.ones((len(features), 1))])
    if len(inputs) <= inputs.shape[1] and np.linalg.matrix_rank(inputs) == len(inputs):
        return "separated"  # Independent rows can be given any logits at all.
    classes = int(targets.max()) + 1
    items, rivals = np.argwhere(np.arange(classes) != targets[:, None]).T
    if 2 * len(items) * inputs.shape[1] > most:
        raise FewlabelError(
            f"The linear programme would have over {most:,} coefficients "
            "(2 × items × classes × features). Use fewer labels, classes or dimensions."
        )
    signs = sparse.csr_array(np.eye(classes)[targets[items]] - np.eye(classes)[rivals])
    # Only differences between classes matter, so the weights of class 0 are fixed at 0.
    margins = sparse.hstack([signs[:, [k]].multiply(inputs[items]) for k in range(1, classes)])
    # Each margin must reach its own t in [0, 1]. Weights can be scaled up, so at the optimum each t is 0 or 1.
    result = linprog(
        np.r_[np.zeros(margins.shape[1]), -np.ones(len(items))],
        sparse.hstack([-margins, sparse.eye_array(len(items))]),
        np.zeros(len(items)),
        bounds=[(None, None)] * margins.shape[1] + [(0, 1)] * len(items),
    )
    if not result.success:
        raise FewlabelError(f"The linear programme could not be solved: {result.message}")
    strict = round(-result.fun)
    return "separated" if strict == len(items) else "quasi-separated" if strict else "overlapping"
