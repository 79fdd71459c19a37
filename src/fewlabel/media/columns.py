"""Items that are rows of numbers and categories."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.plain import TableEncoder
from fewlabel.errors import listing
from fewlabel.media.base import Medium
from fewlabel.tables import ColumnChoice, Source
from fewlabel.tables.encoding import category
from fewlabel.tables.numbers import read_numbers, tidy


class Columns(Medium):
    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        text, table, image = choice.parts
        return {"columns": table, "numeric": choice.numeric(table)} if table and not text and not image else None

    def __str__(self) -> str:
        numeric = self.layout.numeric
        groups = {"numeric": numeric, "categorical": [name for name in self.layout.columns if name not in numeric]}
        parts = [f"{len(names)} {sort} ({listing(names, 5)})" for sort, names in groups.items() if names]
        return f"table columns: {' and '.join(parts)}"

    def _contents(self, source: Source) -> Sequence[Any]:
        spell = cache(lambda text: category(tidy(text)))
        columns = [
            read_numbers(source, name) if name in self.layout.numeric else list(map(spell, source.texts(name)))
            for name in self.layout.columns
        ]
        return list(zip(*columns, strict=True))

    def load_encoder(self, spec: Spec) -> Encoder:
        return TableEncoder(spec, self.layout)

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        self.refuse_options(options)
        return TableEncoder.fit(self.layout, contents)
