"""Exact nearest neighbours by blocked matrix products. Memory is a block of rows, never items × items."""

import numpy as np

from fewlabel.arrays import Floats, Ints

BLOCK_CELLS = 4_000_000


def nearest(queries: Floats, items: Floats, count: int) -> tuple[Ints, Floats]:
    """For each query, the `count` items with the largest dot product, and those products, best first."""
    count = min(count, len(items))
    # The best `count` items lie in the `count` groups with the best maxima, so only those groups need sorting.
    depth = max(1, int(np.sqrt(len(items) / count)))
    groups = -(-len(items) // depth)
    step = max(1, min(BLOCK_CELLS // len(items), len(queries)))
    products = np.full((step, depth * groups), -np.inf, np.float32)
    ids, values = np.empty((len(queries), count), np.int32), np.empty((len(queries), count), np.float32)
    for start in range(0, len(queries), step):
        block = queries[start : start + step]
        scores = products[: len(block)]
        np.matmul(block, items.T, out=scores[:, : len(items)])
        best_groups = _top(scores.reshape(len(block), depth, groups).max(axis=1), count)
        members = (best_groups[:, None, :] + groups * np.arange(depth)[:, None]).reshape(len(block), -1)
        member_scores = scores.ravel()[members + scores.shape[1] * np.arange(len(block))[:, None]]
        best = _top(member_scores, count)
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(member_scores, best, 1), axis=1), 1)
        ids[start : start + step] = np.take_along_axis(members, best, 1)
        values[start : start + step] = np.take_along_axis(member_scores, best, 1)
    return ids, values


def _top(scores: Floats, count: int) -> Ints:
    return np.argpartition(scores, -count, axis=1)[:, -count:]
