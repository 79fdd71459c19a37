"""The encoders that need no model: table columns, raw pixels, and features that are ready-made."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.compute import on_all_cores
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.errors import FewlabelError
from fewlabel.pool.blocks import Block
from fewlabel.tables import Layout
from fewlabel.tables.batches import Batches
from fewlabel.tables.encoding import Categories, Columns, TableTransform
from fewlabel.tables.features import NO_ROW, open_features
from fewlabel.tables.images import open_image
from fewlabel.tables.polars import pl

FITTED_ROWS = 200_000


class TableEncoder(Encoder):
    batch_size = 20_000

    def __init__(self, spec: Spec, layout: Layout) -> None:
        self._layout, self._transform = layout, TableTransform(**spec["transform"])
        self.spec = spec | {"name": "standardised columns", "width": self._transform.width}

    @classmethod
    def fit(cls, layout: Layout, contents: Sequence[Any]) -> TableEncoder:
        sample = Batches.of(contents, len(layout.columns)).sample(FITTED_ROWS)
        return cls({"transform": asdict(TableTransform.fit(columns_in(layout, sample)))}, layout)

    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        return self._transform(columns_in(self._layout, contents))


class ColumnsBeside(TableEncoder):
    """Columns beside a text or a picture. The last feature is 1, and so tells an item with columns from `stand_in`."""

    def __init__(self, spec: Spec, layout: Layout) -> None:
        super().__init__(spec, layout)
        self.spec |= {"name": "columns", "width": self.spec["width"] + 1}

    def blocks(self, share: float) -> list[Block]:
        return [Block(self.title, self.spec["width"], share, is_table=True)]

    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        return np.hstack([super().encode(contents, origin), np.ones((len(contents), 1), np.float32)])


def columns_in(layout: Layout, contents: Sequence[Any]) -> Columns:
    columns: dict[str, Floats | Categories] = {}
    for name, column in zip(layout.columns, Batches.of(contents, len(layout.columns)).whole(), strict=True):
        if name in layout.numeric:
            columns[name] = column.cast(pl.Float64).to_numpy()
        else:
            names = column.unique(maintain_order=True).to_list()
            columns[name] = Categories(names, column.cast(pl.Enum(names)).to_physical().to_numpy())
    return columns


class PixelEncoder(Encoder):
    """The features are a thumbnail's pixels, which is enough for simple, aligned pictures such as digits."""

    batch_size = 512
    side = 12

    def __init__(self, spec: Spec) -> None:
        self.spec = spec | {"name": "pixels", "width": 3 * self.side**2}

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        def pixels(name: str) -> Floats | None:
            image = open_image(Path(origin or "", name), self.side)
            return None if image is None else np.asarray(image.resize((self.side, self.side)), np.float32).ravel() / 255

        return self.rows(on_all_cores(pixels, contents))


class NoFeatures(Encoder):
    batch_size = 100_000

    def __init__(self) -> None:
        self.spec = {"name": "none", "width": 1}

    def encode(self, contents: Sequence[Any], origin: Path | None) -> Floats:
        return np.zeros((len(contents), 1), np.float32)


class ReadyMade(Encoder):
    batch_size = 20_000

    def __init__(self, spec: Spec) -> None:
        self.spec = spec | {"name": "none"}

    def encode(self, contents: Sequence[int], origin: Path | None) -> Floats:
        assert origin is not None
        features = open_features(origin)
        if features.shape[1] != self.spec["width"]:
            raise FewlabelError(f"{origin.name} has {features.shape[1]} features per item, not {self.spec['width']}.")
        positions = np.asarray(contents)
        rows = np.asarray(features[positions], np.float32)
        rows[positions == NO_ROW] = np.nan
        return rows
