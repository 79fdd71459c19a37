"""The base class of encoders. An encoder turns the contents of items into features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats

# A spec is all that is needed to load the very same encoder again, as plain values. It includes `name` and `width`.
Spec = dict[str, Any]


class Encoder(ABC):
    """An item's features depend on that item alone, so copies get equal features and work can stop anywhere."""

    spec: Spec
    batch_size: int  # A batch should take about a second.

    @abstractmethod
    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        """Return one row per item, filled with NaN where there is nothing to read. `origin` is the source's path."""

    def rows(self, vectors: Sequence[Floats | None]) -> Floats:
        features = np.full((len(vectors), self.spec["width"]), np.nan, np.float32)
        for row, vector in enumerate(vectors):
            if vector is not None:
                features[row] = vector
        return features
