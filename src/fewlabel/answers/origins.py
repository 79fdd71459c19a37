"""What a table of answers began as, and so which of its labels a person typed."""

from dataclasses import dataclass, field

import numpy as np

from fewlabel.answers.exports import Edits
from fewlabel.answers.rows import Rows
from fewlabel.errors import counted
from fewlabel.store import ProjectFile
from fewlabel.store.sheets import BATCH, EXPORT, LIST, Batch
from fewlabel.tables import could_become
from fewlabel.tables.added import DISAGREEMENT


@dataclass
class Origin:
    """What a table began as: an export, a batch of questions, or a person's own list."""

    kind: str
    number: int | None
    typed: set[int]  # The rows whose label is a person's doing.
    is_certain: bool  # If it is not, a label that the item has had before may be an old one.
    revision: int | None = None
    notes: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)


def export_origin(rows: Rows, edits: Edits) -> Origin:
    origin = Origin(EXPORT, None, set(np.flatnonzero(edits.typed).tolist()), edits.is_certain)
    if edits.export:
        origin.number, origin.revision = edits.export.id, edits.export.revision
    if unclear := np.flatnonzero(edits.unclear).tolist():
        origin.leftovers.append(
            f"Left out {counted(len(unclear), 'row')} whose label_source is not a person ({rows.ids(unclear)}): the "
            "project cannot tell what it exported there. To confirm or correct such a row, set its label_source to "
            "person."
        )
    if emptied := np.flatnonzero(edits.emptied).tolist():
        origin.notes.append(f"An empty label is no answer, so emptying those of {rows.ids(emptied)} changes nothing.")
    return origin


def batch_origin(file: ProjectFile, rows: Rows, saved: list[str], hint: int | None) -> Origin:
    """`hint` is the batch that was last at the table's path."""
    typed, items = {row for row, label in enumerate(saved) if label}, set(rows.positions)
    is_ours = bool(rows.column("suggestion") or rows.column(DISAGREEMENT))
    batches = [batch for batch in file.sheets.batches() if items <= batch.suggestions.keys()]
    whole = [batch for batch in batches if len(batch.suggestions) == len(items)]
    if not whole and not (is_ours and batches):
        return Origin(BATCH if is_ours else LIST, None, typed, is_certain=not is_ours)
    suggestions = rows.texts("suggestion")

    def changed_suggestions(batch: Batch) -> list[int]:
        shown = (batch.suggestions[item] for item in rows.positions)
        return [
            row for row, pair in enumerate(zip(shown, suggestions, strict=True)) if pair[1] and not could_become(*pair)
        ]

    # Items can be asked more than once, so several batches may have them all.
    batch = max(batches, key=lambda one: (one.id == hint, -len(changed_suggestions(one)), one in whole, one.id))
    origin = Origin(BATCH, batch.id, typed, True, batch.revision)
    corrected = [row for row in changed_suggestions(batch) if row not in typed]
    if corrected:
        origin.leftovers.append(
            f"The suggestion was changed for {rows.ids(corrected)}, and the label is empty. "
            "Answers belong in the column 'label'."
        )
    return origin
