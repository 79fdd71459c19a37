"""Array types, and the few array operations that every layer uses."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
BLOCK_ROWS = 512


def library(array: Any) -> Any:
    """Return PyTorch for a tensor, and otherwise NumPy. Code that may run on a GPU uses only what both provide."""
    return sys.modules["torch"] if hasattr(array, "is_cuda") else np


def as_list(values: Any) -> list[Any]:
    """Turn an array, a column, any other iterable or a single value into a list."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def squared_lengths(rows: Floats) -> Floats:
    lengths: Floats = library(rows).einsum("ij,ij->i", rows, rows)
    return lengths


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1. A zero row stays zero."""
    lengths: Floats = library(rows).sqrt(squared_lengths(rows).clip(min=1e-24))
    return rows / lengths[:, None]


def squared_distances(left: Floats, right: Floats) -> Floats:
    distances: Floats = left @ (-2 * right).T
    distances += squared_lengths(left)[:, None]
    distances += squared_lengths(right)
    library(distances).clip(distances, 0, None, out=distances)
    return distances


def softmax(values: Floats) -> Floats:
    xp = library(values)
    shifted: Floats = values - xp.amax(values, axis=-1, keepdims=True)
    xp.clip(shifted, -60, None, out=shifted)  # Subnormal floats would slow every later product.
    xp.exp(shifted, out=shifted)
    shifted /= shifted.sum(axis=-1, keepdims=True)
    return shifted


def sigmoid(values: Floats) -> Floats:
    result: Floats = library(values).exp(-values.clip(-60, 60))
    result += 1
    return 1 / result


def side_by_side(*blocks: Floats) -> Floats:
    joined: Floats = library(blocks[0]).hstack(blocks)
    return joined


def in_blocks(function: Callable[..., Sequence[Array]], *arrays: Array) -> Sequence[Array]:
    """Apply a row-wise function to a few rows at a time, so that its intermediate results stay in a core's cache."""
    count = len(arrays[0])
    if library(arrays[0]) is not np or count <= BLOCK_ROWS:
        return function(*arrays)
    results: list[Array] = []
    for start in range(0, count, BLOCK_ROWS):
        parts = function(*(array[start : start + BLOCK_ROWS] for array in arrays))
        results = results or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for result, part in zip(results, parts, strict=True):
            result[start : start + BLOCK_ROWS] = part
    return results


def one_hot(codes: Ints, width: int) -> Floats:
    rows = np.zeros((len(codes), width), np.float32)
    rows[np.arange(len(codes)), codes] = 1
    return rows


def largest(values: Array, count: int) -> Ints:
    """Return the positions of the `count` largest values, largest first. Ties go to the earlier position."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


def scramble(numbers: Array) -> NDArray[np.uint64]:
    """Apply a fixed one-to-one hash to whole numbers. It gives an order that looks random and needs no state."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray(mixed ^ (mixed >> np.uint64(29)))
