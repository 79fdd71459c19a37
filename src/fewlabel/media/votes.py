"""Items that have nothing to learn from, but come with labels that a model or a rule gave."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.plain import NoFeatures
from fewlabel.errors import FewlabelError, listing
from fewlabel.media.base import LONGEST_SHOWN, Medium
from fewlabel.store import Item
from fewlabel.tables import ColumnChoice, Source, as_text
from fewlabel.tables.names import is_about_labels


class Votes(Medium):
    has_features = False

    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        return {} if choice.predicted else None

    def __str__(self) -> str:
        return f"the labels in the column {listing(self.layout.predicted)} alone"

    def _contents(self, source: Source) -> Sequence[str]:
        """With no id, a row is known again by its labels and confidences, and by what else tells rows apart."""
        layout = self.layout
        names = [layout.id] if layout.id else [*layout.predicted, *layout.predicted_confidence]
        has_only_labels = len(source.columns) == len(names) and not layout.id
        if has_only_labels and len(gaps := np.flatnonzero(np.diff(source.lines) > 1)):
            problem = (
                f"{source.place(int(gaps[0]))}: the next row is empty, and only its place says what a row is about."
            )
            raise FewlabelError(f"{problem} Add a column of ids, and name it with --id.")
        return ["\n".join(cells) for cells in zip(*map(source.texts, names), strict=True)]

    def load_encoder(self, spec: Spec) -> Encoder:
        return NoFeatures()

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        self.refuse_options(options)
        return NoFeatures()

    def card(self, item: Item) -> dict[str, Any]:
        hidden = self.layout.label, *self.layout.predicted, *self.layout.predicted_confidence
        shown = [name for name in item.cells if name not in hidden and not is_about_labels(name)]
        return {"fields": [[name, as_text(item.cells[name])[:LONGEST_SHOWN]] for name in shown]}
