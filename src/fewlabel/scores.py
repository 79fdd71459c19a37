"""Uncertainty scores. Rows of class probabilities go in; a higher score means "ask sooner"."""

import numpy as np
from numpy.typing import ArrayLike

from fewlabel.arrays import Floats
from fewlabel.errors import FewlabelError

__all__ = ["entropy", "least_confidence", "margin"]


def entropy(probabilities: ArrayLike) -> Floats:
    """Shannon entropy in bits, −Σ p log₂ p.

    >>> entropy([[0.5, 0.5], [1.0, 0.0]]).tolist()
    [1.0, 0.0]
    """
    p = _rows(probabilities)
    return np.asarray(0 - (p * np.log2(np.maximum(p, np.finfo(p.dtype).tiny))).sum(axis=-1))


def least_confidence(probabilities: ArrayLike) -> Floats:
    """1 − p₁, where p₁ is the largest probability.

    >>> least_confidence([[0.75, 0.25]]).tolist()
    [0.25]
    """
    return np.asarray(1 - _rows(probabilities).max(axis=-1))


def margin(probabilities: ArrayLike) -> Floats:
    """1 − (p₁ − p₂), where p₁ ≥ p₂ are the two largest probabilities.

    >>> margin([[0.75, 0.25], [0.5, 0.5]]).tolist()
    [0.5, 1.0]
    """
    return 1 - lead(_rows(probabilities))


def lead(values: Floats) -> Floats:
    """How far each row's largest value is ahead of its second. With one column, the value itself."""
    first = values.max(axis=-1)
    if values.shape[-1] == 1:
        return np.asarray(first)
    below = values < first[..., None]
    second = np.where(below, values, -np.inf).max(axis=-1)
    tied = below.sum(axis=-1, dtype=np.int32) < values.shape[-1] - 1
    return np.where(tied, 0, first - second)


def _rows(probabilities: ArrayLike) -> Floats:
    p = np.asarray(probabilities)
    if p.ndim == 0 or p.shape[-1] == 0 or (p.size and not (p.min() >= 0 and p.max() <= 1.001)):
        raise FewlabelError("Scores need rows of probabilities, each between 0 and 1.")
    return p if p.dtype.kind == "f" else p.astype(float)
