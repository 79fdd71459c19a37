"""What an encoder is: something that turns the contents of items into features."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats

# All that is needed to load the very same encoder again, as plain values. It holds at least `width`.
Spec = dict[str, Any]


class Encoder(ABC):
    """An item's features depend on that item alone, so copies get equal features and work can stop anywhere."""

    spec: Spec
    batch_size: int  # about a second's work

    @abstractmethod
    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        """One row an item, filled with NaN where there is nothing to read. `origin` is the source's path."""

    def each(self, encode_one: Callable[[Any], Floats | None], contents: Sequence[Any]) -> Floats:
        """One item a core at a time: that needs no padding, and is as fast on a CPU as batches are."""
        features = np.full((len(contents), self.spec["width"]), np.nan, np.float32)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with ThreadPoolExecutor(cores) as threads:
            for row, vector in enumerate(threads.map(encode_one, contents)):
                if vector is not None:
                    features[row] = vector
        return features
