"""What a table of answers began as, and so which of its labels a person typed."""

from dataclasses import dataclass, field

import numpy as np

from fewlabel.answers.rows import Rows
from fewlabel.arrays import Mask
from fewlabel.errors import counted
from fewlabel.store import ProjectFile
from fewlabel.store.sheets import BATCH, EXPORT, LIST, Batch, Export
from fewlabel.tables import could_become
from fewlabel.tables.added import DISAGREEMENT


@dataclass
class Origin:
    """What a table began as: an export, a batch of questions, or a person's own list."""

    kind: str
    number: int | None
    typed: set[int]  # The rows whose label is a person's doing.
    is_certain: bool  # If the origin is uncertain, a label that the item has had before may be an old one.
    revision: int | None = None
    suggestions: dict[int, str] | None = None  # What the batch suggested for each item.
    notes: list[str] = field(default_factory=list)  # What the person should know.
    leftovers: list[str] = field(default_factory=list)  # Notes on the work in the table that is not stored.


def export_origin(rows: Rows, export: Export | None, typed: Mask, unclear: Mask, is_certain: bool) -> Origin:
    """`export` is None if the project has no record of it. The `unclear` labels may be a person's, or the model's."""
    origin = Origin(EXPORT, None, set(np.flatnonzero(typed).tolist()), is_certain)
    if export:
        origin.number, origin.revision = export.id, export.revision
    if left_out := np.flatnonzero(unclear).tolist():
        origin.leftovers.append(
            f"Left out {counted(len(left_out), 'row')} whose label_source is not a person ({rows.ids(left_out)}): the "
            "project cannot tell what it exported there. To confirm or correct such a row, set its label_source to "
            "person."
        )
    return origin


def batch_origin(file: ProjectFile, rows: Rows, saved: list[str], hint: int | None) -> Origin:
    """Find the batch that the table began as, if any. `hint` is the batch that was last at the table's path."""
    typed, items = {row for row, label in enumerate(saved) if label}, set(rows.positions)
    is_ours = bool(rows.column("suggestion") or rows.column(DISAGREEMENT))
    batches = [batch for batch in file.sheets.batches() if items <= batch.suggestions.keys()]
    whole = [batch for batch in batches if len(batch.suggestions) == len(items)]
    if not whole and not (is_ours and batches):
        return Origin(BATCH if is_ours else LIST, None, typed, is_certain=not is_ours)
    suggestions = rows.texts("suggestion")

    def changed_suggestions(batch: Batch) -> list[int]:
        shown = enumerate(batch.suggestions[item] for item in rows.positions)
        return [row for row, original in shown if suggestions[row] and not could_become(original, suggestions[row])]

    # Items can be asked more than once, so several batches may have them all.
    batch = max(batches, key=lambda one: (one.id == hint, -len(changed_suggestions(one)), one in whole, one.id))
    origin = Origin(BATCH, batch.id, typed, True, batch.revision, batch.suggestions)
    if corrected := [row for row in changed_suggestions(batch) if row not in typed]:
        problem = f"The suggestion was changed for {rows.ids(corrected)}, and the label is empty."
        origin.leftovers.append(f"{problem} Answers belong in the column 'label'.")
    return origin
