"""The neighbour graph of a pool, and its slowest-varying directions."""

from functools import partial
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.compute import on_all_cores

FILTER_ROUNDS = 3
FILTER_DEGREE = 8
SPARE_VECTORS = 32
FILTERED_TOGETHER = 48  # So many vectors nearly fit in a core's cache.


def links(neighbours: Ints, weights: Floats, item_count: int) -> Any:
    """A sparse matrix with one row of weights for each row of neighbours."""
    from scipy.sparse import csr_array

    starts = np.arange(len(neighbours) + 1, dtype=np.int32) * neighbours.shape[1]
    return csr_array((weights.ravel(), neighbours.ravel(), starts), shape=(len(neighbours), item_count))


def spectrum(directed: Any, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of D^−½ A D^−½, ascending, and their vectors. A is `directed` made symmetric.

    Chebyshev-filtered subspace iteration is a few times faster here than Lanczos, and cannot miss a repeated
    eigenvalue: every component of the graph has the eigenvalue 1.
    """
    from scipy.sparse import diags_array, eye_array

    both_ways = directed + directed.T
    scale = diags_array(np.maximum(both_ways.sum(axis=1), 1e-12) ** -0.5)
    matrix = (scale @ both_ways @ scale).tocsr().astype(np.float32)
    size = matrix.shape[0]
    if size <= 6 * count:
        values, vectors = np.linalg.eigh(matrix.toarray())
        return np.minimum(values[-count:], 1), vectors[:, -count:]
    vectors = np.random.default_rng(0).standard_normal((size, count + SPARE_VECTORS), np.float32)
    cut = 0.3
    for turn in range(FILTER_ROUNDS):
        # The polynomial stays within ±1 for eigenvalues under `cut`, and grows quickly above it.
        twice = ((matrix - (cut - 1) / 2 * eye_array(size)) * (4 / (cut + 1))).astype(np.float32)
        parts = np.hsplit(vectors, range(FILTERED_TOGETHER, vectors.shape[1], FILTERED_TOGETHER))
        filtered = np.hstack(on_all_cores(partial(_filtered, twice), parts))
        # Random vectors are nearly parallel after the filter. Those of later rounds stay far enough apart for float32.
        filtered = filtered if turn else filtered.astype(np.float64)
        values, vectors = _ritz_pairs(matrix, filtered)
        cut = max(float(values[0]), 0.3)
    return np.minimum(values[-count:], 1), vectors[:, -count:]


def _filtered(twice: Any, vectors: Floats) -> Floats:
    """Apply the Chebyshev polynomial of a matrix, which is given doubled."""
    previous, current = vectors, twice @ vectors / 2
    for _ in range(FILTER_DEGREE - 1):
        previous, current = current, twice @ current - previous
    return np.asarray(current)


def _ritz_pairs(matrix: Any, vectors: Floats) -> tuple[Floats, Floats]:
    """Find the best eigenvalues and eigenvectors that combinations of these vectors can give."""
    gram = (vectors.T @ vectors).astype(np.float64)
    scale = gram.diagonal() ** -0.5
    sizes, axes = np.linalg.eigh(gram * scale * scale[:, None])
    whitening = scale[:, None] * axes / np.sqrt(np.maximum(sizes, 10 * np.finfo(vectors.dtype).eps * sizes[-1]))
    values, rotation = np.linalg.eigh(whitening.T @ (vectors.T @ (matrix @ vectors)) @ whitening)
    return values.astype(np.float32), np.asarray(vectors @ (whitening @ rotation).astype(vectors.dtype), np.float32)
