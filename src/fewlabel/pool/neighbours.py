"""Exact nearest neighbours by blocked matrix products. Each core holds one block of rows, never items × items."""

from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints, library
from fewlabel.compute import device_for, on_all_cores, to_device, to_host

BLOCK_CELLS = 4_000_000


def nearest(queries: Floats, items: Floats, count: int) -> tuple[Ints, Floats]:
    """For each query, find the `count` items with the largest dot product, and those products, best first."""
    count = min(count, len(items))
    if library(queries) is not np:
        return _nearest_tensors(queries, items, count)
    if name := device_for(len(queries) * items.size):
        places, best = _nearest_tensors(to_device(queries, name), to_device(items, name), count)
        return to_host(places).astype(np.int32), to_host(best)
    # The best `count` items lie in the `count` groups with the best maxima, so only those groups need sorting.
    depth = max(1, int(np.sqrt(len(items) / count)))
    groups = -(-len(items) // depth)
    step = max(1, BLOCK_CELLS // len(items))
    ids, values = np.empty((len(queries), count), np.int32), np.empty((len(queries), count), np.float32)

    def search(start: int) -> None:
        block = queries[start : start + step]
        scores = np.empty((len(block), depth * groups), np.float32)
        scores[:, len(items) :] = -np.inf
        np.matmul(block, items.T, out=scores[:, : len(items)])
        best_groups = _top(scores.reshape(len(block), depth, groups).max(axis=1), count)
        members = (best_groups[:, None, :] + groups * np.arange(depth)[:, None]).reshape(len(block), -1)
        member_scores = scores.ravel()[members + scores.shape[1] * np.arange(len(block))[:, None]]
        top = _top(member_scores, count)
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(member_scores, top, 1), axis=1), 1)
        ids[start : start + step] = np.take_along_axis(members, top, 1)
        values[start : start + step] = np.take_along_axis(member_scores, top, 1)

    on_all_cores(search, range(0, len(queries), step))
    return ids, values


def _nearest_tensors(queries: Any, items: Any, count: int) -> tuple[Any, Any]:
    blocks = [(block @ items.T).topk(count) for block in queries.split(max(1, 16 * BLOCK_CELLS // len(items)))]
    best, places = map(library(items).cat, zip(*blocks, strict=True))
    return places, best


def _top(scores: Floats, count: int) -> Ints:
    return np.argpartition(scores, -count, axis=1)[:, -count:]
