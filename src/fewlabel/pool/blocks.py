"""Features that come from several views stand side by side in one matrix. Each view's part of it is a block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.pool.scaling import Scaling


class Block(NamedTuple):
    name: str
    width: int
    share: float  # How much it counts before any answer has been given, relative to the others.
    is_table: bool = False  # A table's block ends with a feature that is 1, or 0 if the item came without its columns.
    is_sparse: bool = False  # Whether each feature is a word, which most items lack.


def slices(blocks: Sequence[Block]) -> list[slice]:
    ends = np.cumsum([block.width for block in blocks]).tolist()
    return [slice(end - block.width, end) for block, end in zip(blocks, ends, strict=True)]


def joined_scaling(blocks: Sequence[Block], sample: Floats) -> Scaling:
    """Give each block its share of the items' variance."""
    total, parts = sum(block.share for block in blocks), []
    for block, part in zip(blocks, slices(blocks), strict=True):
        scaling = Scaling.fit(sample[:, part], may_standardise=block.is_table)
        parts.append((scaling.mean, scaling.factor * (block.share / total) ** 0.5))
    return Scaling(*map(np.concatenate, zip(*parts, strict=True)))
