"""The features of the items, and everything that can be computed from them without labels."""

from fewlabel.pool.cache import Cache, digest
from fewlabel.pool.pool import Pool, chunks
from fewlabel.pool.scaling import Scaling

__all__ = ["Cache", "Pool", "Scaling", "chunks", "digest"]
