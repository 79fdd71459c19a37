"""The base class of encoders. An encoder turns the contents of items into features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.pool.blocks import Block

# A spec is all that is needed to load the very same encoder again, as plain values. It includes `name` and `width`.
Spec = dict[str, Any]
MEAN_SAMPLE = 24


class Encoder(ABC):
    """An item's features depend on that item alone, so copies get equal features and work can stop anywhere."""

    spec: Spec
    batch_size: int  # A batch should take about a second.
    can_use_gpu = False  # Whether it would use one if this machine had one.

    @abstractmethod
    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        """Return one row per item, filled with NaN where there is nothing to read. `origin` is the source's path."""

    @property
    def title(self) -> str:
        return Path(self.spec["name"]).name

    def blocks(self, share: float) -> list[Block]:
        count = len(self.spec.get("layers", ())) or 1
        return [Block(self.title, self.spec["width"] // count, share)] * count

    def stand_in(self) -> Floats:
        """Return the features for an item that lacks the part which this encoder reads."""
        return np.array(self.spec.get("mean") or [0] * self.spec["width"], np.float32)

    def note_mean(self, contents: Sequence[Any], origin: Path | None) -> None:
        """Let the mean of some items be the stand-in, since that speaks for no class."""
        contents = list(filter(None, contents))
        features = self.encode(contents[:: len(contents) // MEAN_SAMPLE + 1], origin)
        if len(features := features[~np.isnan(features[:, 0])]):
            self.spec["mean"] = features.mean(axis=0, dtype=float).round(4).tolist()

    def rows(self, vectors: Sequence[Floats | None]) -> Floats:
        features = np.full((len(vectors), self.spec["width"]), np.nan, np.float32)
        for row, vector in enumerate(vectors):
            if vector is not None:
                features[row] = vector
        return features


def blocks_of(spec: Spec) -> list[Block]:
    """Return the views that an encoder's features consist of. There are none if they are all one."""
    return [Block(*block) for block in spec.get("blocks", ())]
