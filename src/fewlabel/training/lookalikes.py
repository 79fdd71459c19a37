"""Finding the texts that have nearly the features of labelled ones, though they may say something else."""

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, squared_distances
from fewlabel.pool import Pool
from fewlabel.pool.blocks import slices
from fewlabel.pool.neighbours import BLOCK_CELLS
from fewlabel.pool.pool import CHUNK_ROWS, row_hashes

HASHED_FEATURES = 16  # A model's vectors that agree in this many features agree in all.


def count_close(pool: Pool, items: Ints, labelled: Ints) -> Ints:
    """Count the `labelled` items around each item that is close to one. A random projection gives the distances."""
    if not len(labelled):
        return np.zeros(len(items), int)
    directions = np.random.default_rng(0).standard_normal((pool.width, recipe.LOOKALIKE_DIRECTIONS), np.float32)
    projection = directions * pool.scaling.factor[:, None] / recipe.LOOKALIKE_DIRECTIONS**0.5
    centre = pool.scaling.mean @ projection
    known = pool.map(lambda rows: rows @ projection - centre, labelled)

    def count(rows: Floats) -> Ints:
        distances = squared_distances(rows @ projection - centre, known)
        is_close = distances.min(axis=1) < recipe.LOOKALIKE_DISTANCE
        return np.where(is_close, (distances < recipe.LOOKALIKE_REACH).sum(axis=1), 0)

    return pool.map(count, items, size=min(CHUNK_ROWS, BLOCK_CELLS // len(labelled) + 1))


def count_equal_in_a_view(pool: Pool, items: Ints, labelled: Ints) -> Ints:
    """Count the `labelled` items that a model gives each item's very features, in the view where they are most."""
    counts = np.zeros(len(items), int)
    for block, part in zip(pool.blocks, slices(pool.blocks), strict=True):
        if not block.is_table and not block.is_sparse:  # Equal columns or words are no surprise.
            features = pool.features[:, part][:, :HASHED_FEATURES]
            known, hashes = np.sort(row_hashes(features[labelled])), row_hashes(features[items])
            counts = np.maximum(counts, np.searchsorted(known, hashes, "right") - np.searchsorted(known, hashes))
    return counts
