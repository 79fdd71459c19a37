"""Items that are rows of numbers and categories."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.compute import on_all_cores
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.plain import TableEncoder, columns_in
from fewlabel.errors import listing
from fewlabel.media.base import Medium
from fewlabel.tables import ColumnChoice, Source, encoding
from fewlabel.tables.batches import Batches, frame_of
from fewlabel.tables.encoding import category
from fewlabel.tables.polars import pl
from fewlabel.tables.schema.numbers import tidy
from fewlabel.tables.schema.parsing import Parser
from fewlabel.tables.schema.styles import settle, surveys_of
from fewlabel.tables.values import texts_of


class Columns(Medium):
    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        text, table, image = choice.parts
        return {"columns": table, **choice.schema} if table and not text and not image else None

    def __str__(self) -> str:
        numeric = self.layout.numeric
        groups = {"numeric": numeric, "categorical": [name for name in self.layout.columns if name not in numeric]}
        parts = [f"{len(names)} {sort} ({listing(names, 5)})" for sort, names in groups.items() if names]
        return f"table columns: {' and '.join(parts)}"

    def _contents(self, source: Source) -> Sequence[Any]:
        return Batches((frame for part in source.parts() for frame in self._read(part)), len(self.layout.columns))

    def _read(self, source: Source) -> Iterator[pl.DataFrame]:
        names, surveys = self.layout.columns, surveys_of(source, self.layout.numeric)
        settled = self.layout.settled
        parsers = {name: Parser.converting(settle(source, name, surveys, settled), surveys[name]) for name in surveys}

        def values(named: tuple[str, pl.Series]) -> pl.Series:
            name, column = named
            if name not in parsers:
                return _categories(column)
            numbers = parsers[name](column)
            return pl.Series(np.where(np.isfinite(numbers), numbers, np.nan), nan_to_null=True)

        for frame in source.batches.frames(list(map(source.index, names))):
            yield frame_of(on_all_cores(values, list(zip(names, frame, strict=True))))
        for name, parser in parsers.items():
            source.notes += parser.remarks(source, name, surveys[name], settled.get(name))

    @property
    def has_table(self) -> bool:
        return True

    def table(self, contents: Sequence[Any]) -> encoding.Columns:
        return columns_in(self.layout, contents)

    def load_encoder(self, spec: Spec) -> Encoder:
        return TableEncoder(spec, self.layout)

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        self.refuse_options(options)
        return TableEncoder.fit(self.layout, contents)


def _categories(column: pl.Series) -> pl.Series:
    texts = texts_of(column)
    return texts.replace_strict({text: category(tidy(text)) for text in texts.unique()}, return_dtype=pl.String)
