"""The coordinates of items, looked up in the working set where possible and computed otherwise."""

from collections import ChainMap
from collections.abc import MutableMapping

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.pool.geometry import Coordinates, geometry_of
from fewlabel.pool.pool import Pool, chunks, row_hashes


def locate_examples(pool: Pool, ids: Ints, features: Floats) -> Coordinates:
    """Examples come back every round, and may not be in the pool at all, so each is embedded only once."""
    return _locate(pool, ids, features, geometry_of(pool).remembered)


def locate_items(pool: Pool, ids: Ints, features: Floats) -> Coordinates:
    return _locate(pool, ids, features, ChainMap({}, geometry_of(pool).remembered))


def _locate(pool: Pool, ids: Ints, features: Floats, known: MutableMapping[int, tuple[Floats, Floats]]) -> Coordinates:
    """Add to `known` the items that have to be embedded."""
    geometry = geometry_of(pool)
    slots = geometry.slots(pool, ids)
    coordinates, outside = Coordinates(geometry.plain[slots], geometry.joint[slots]), np.flatnonzero(slots < 0)
    keys = row_hashes(features[outside])
    if len(unseen := np.flatnonzero([key not in known for key in keys.tolist()])):
        for chunk in chunks(unseen):
            embedded = zip(*geometry.embedding(features[outside[chunk]]), strict=True)
            known.update(zip(keys[chunk].tolist(), embedded, strict=True))
    for row, key in zip(outside, keys.tolist(), strict=True):
        coordinates.plain[row], coordinates.joint[row] = known[key]
    return coordinates
