"""Least squares for all labels at once. One inverse serves them all, and also gives the left-out scores."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Mask
from fewlabel.heads.softmax import Dense

FILLING_STEPS, BANDS = 4, 3


class Fitted(NamedTuple):
    layer: Dense
    unseen: Floats  # Each example's scores, as if it had not been told.


def fit_ridge(features: Floats, targets: Floats, penalty: float) -> Fitted:
    """Fit to 1 and 0. A target that is NaN is filled in with the fit's own guess, so that it has next to no say."""
    inputs = np.hstack([features, np.ones((len(features), 1))], dtype=np.float32)
    weights, unseen = np.zeros((inputs.shape[1], targets.shape[1]), np.float32), np.zeros_like(targets)
    for rows, columns in _groups(~np.isnan(targets)):
        own = inputs if rows.all() else inputs[rows]
        weights[:, columns], unseen[np.ix_(rows, columns)] = _fit(own, targets[np.ix_(rows, columns)], penalty)
        unseen[np.ix_(~rows, columns)] = inputs[~rows] @ weights[:, columns]
    return Fitted(Dense(weights[:-1], weights[-1]), unseen)


def _groups(is_known: Mask) -> list[tuple[Mask, Mask]]:
    """Group the labels by how many answers speak of them, so that each group's rows lack under half of its targets."""
    halvings = np.log2(len(is_known) / np.maximum(is_known.sum(axis=0), 1)).astype(int)
    groups = (halvings == count for count in np.unique(halvings))
    return [(np.asarray(is_known[:, columns].any(axis=1)), columns) for columns in groups]


def _fit(inputs: Floats, targets: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The fitted values are H y. An example's left-out error is its error over 1 − Hᵢᵢ."""
    is_wide, is_known = len(inputs) <= inputs.shape[1], ~np.isnan(targets)
    gram = inputs @ inputs.T if is_wide else inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += penalty
    root = _inverse_cholesky(gram).T
    # With more features than examples, I − H is `half` times its transpose. Otherwise, H itself is.
    half = root * penalty**0.5 if is_wide else _times_triangle(inputs, root)
    squares = np.einsum("ij,ij->i", half, half)
    slack = np.maximum(squares if is_wide else 1 - squares, 1e-6)[:, None]

    def errors_of(values: Floats) -> Floats:
        projected = half @ (half.T @ values)
        return np.asarray(projected if is_wide else values - projected)

    filled = np.where(is_known, targets, np.nansum(targets, axis=0) / np.maximum(is_known.sum(axis=0), 1))
    filled = filled.astype(np.float32)
    for _ in range(0 if is_known.all() else FILLING_STEPS):
        filled -= errors_of(filled) * ~is_known
    errors = errors_of(filled)
    weights = inputs.T @ errors / penalty if is_wide else root @ (half.T @ filled)
    return weights, filled - errors / slack


def _times_triangle(rows: Floats, upper: Floats) -> Floats:
    """Multiply band by band, which passes over most of the zeros."""
    ends = np.linspace(0, len(upper), BANDS + 1).astype(int)
    return np.hstack([rows[:, :end] @ upper[:end, start:end] for start, end in pairwise(ends)])


def _inverse_cholesky(matrix: Array) -> Array:
    """Work by halves, so that nearly all of the work is matrix products. NumPy has no triangular inverse."""
    if len(matrix) <= 48:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    middle, result = len(matrix) // 2, np.zeros_like(matrix)
    first = result[:middle, :middle] = _inverse_cholesky(matrix[:middle, :middle])
    across = matrix[middle:, :middle] @ first.T
    second = result[middle:, middle:] = _inverse_cholesky(matrix[middle:, middle:] - across @ across.T)
    result[middle:, :middle] = -second @ (across @ first)
    return result
