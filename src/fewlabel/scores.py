"""Uncertainty scores. Rows of class probabilities go in; a higher score means "ask sooner"."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fewlabel.arrays import Floats, library
from fewlabel.errors import FewlabelError

__all__ = ["entropy", "least_confidence", "margin"]


def entropy(probabilities: ArrayLike) -> Floats:
    """Shannon entropy in bits, −Σ p log₂ p.

    >>> entropy([[0.5, 0.5], [1.0, 0.0]]).tolist()
    [1.0, 0.0]
    """
    return _entropy(_rows(probabilities))


def least_confidence(probabilities: ArrayLike) -> Floats:
    """1 − p₁, where p₁ is the largest probability.

    >>> least_confidence([[0.75, 0.25]]).tolist()
    [0.25]
    """
    return _least_confidence(_rows(probabilities))


def margin(probabilities: ArrayLike) -> Floats:
    """1 − (p₁ − p₂), where p₁ ≥ p₂ are the two largest probabilities.

    >>> margin([[0.75, 0.25], [0.5, 0.5]]).tolist()
    [0.5, 1.0]
    """
    return _margin(_rows(probabilities))


def lead(values: Floats) -> Floats:
    """How far each row's largest value is ahead of its second. With one column, it is the value itself."""
    xp = library(values)
    first: Floats = xp.amax(values, axis=-1)
    if values.shape[-1] == 1:
        return first
    is_first = xp.empty_like(values)  # Arithmetic on a mask of floats is several times faster than masking.
    is_first[...] = values == first[..., None]
    alone = is_first.sum(axis=-1) == 1
    is_first *= -xp.finfo(values.dtype).max / 2
    is_first += values
    ahead: Floats = xp.where(alone, first - xp.amax(is_first, axis=-1), 0)
    return ahead


def _entropy(p: Floats) -> Floats:
    xp = library(p)
    terms = xp.log2(p.clip(min=xp.finfo(p.dtype).tiny))
    terms *= p
    bits: Floats = 0 - terms.sum(axis=-1)
    return bits


def _least_confidence(p: Floats) -> Floats:
    first: Floats = library(p).amax(p, axis=-1)
    return 1 - first


def _margin(p: Floats) -> Floats:
    return 1 - lead(p)


# Each score without its check, which lets it run on tensors too.
UNCHECKED: dict[object, Callable[[Floats], Floats]] = {
    entropy: _entropy,
    least_confidence: _least_confidence,
    margin: _margin,
}


def _rows(probabilities: ArrayLike) -> Floats:
    p = np.asarray(probabilities)
    if p.ndim == 0 or p.shape[-1] == 0 or (p.size and not (p.min() >= 0 and p.max() <= 1.001)):
        raise FewlabelError("Scores need rows of probabilities, each between 0 and 1.")
    return p if p.dtype.kind == "f" else p.astype(float)
