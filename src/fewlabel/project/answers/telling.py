"""Reading a table of answers. Only what a person has typed since the project last saw that table is new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.progress import log
from fewlabel.project.answers.exports import Edits, check_not_an_export, find_edits
from fewlabel.project.answers.labels import Labels, labels_for
from fewlabel.project.answers.names import name_key
from fewlabel.project.answers.recording import as_handed_out, record
from fewlabel.project.answers.rows import Difference, Rows
from fewlabel.sources import Source
from fewlabel.sources.added import DISAGREEMENT, DOUBT_COLUMNS, bare_name
from fewlabel.sources.base import as_text, fold
from fewlabel.sources.cells import could_become
from fewlabel.sources.writing import unguard
from fewlabel.store.digests import file_digest
from fewlabel.store.events import PERSON, Event
from fewlabel.store.project_file import ProjectFile
from fewlabel.store.sheets import BATCH, EXPORT, LIST, Batch, Export, Sheet


@dataclass
class Told:
    """What a table holds for the project."""

    labels: Labels
    positions: list[int]
    drafts: list[Event]
    sheet: Sheet  # What to remember of the table.
    notes: list[str]  # What the person should know.
    leftovers: list[str]  # The work in the table that is not stored.
    misplaced: str | None  # A note on labels that stand in a column which is not read.


@dataclass
class _Origin:
    """What a table began as: an export, a batch of questions, or a person's own list."""

    kind: str
    number: int | None
    typed: set[int]  # The rows whose label is a person's doing.
    is_certain: bool  # If it is not, a label that the item has had before may be an old one.
    revision: int | None = None
    notes: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)


def sheet_at(path: Path, kind: str, origin: int | None, who: str) -> Sheet:
    return Sheet(str(path.resolve()), file_digest(path), path.stat().st_mtime_ns, kind, origin, {}, who)


def disagreement_text(opinions: dict[str, str | None]) -> str:
    return "; ".join(f"{who}: {label or 'not usable'}" for who, label in opinions.items())


def answers_ever(
    file: ProjectFile, labels: Labels, items: Sequence[int], since: float = 0
) -> set[tuple[int | None, str]]:
    """Each answer that these items have had and that was not undone, as the item and the label's key."""
    entries = (
        (entry for entry in file.log.votes_on(items) if not entry.undone and entry.action.at >= since) if items else ()
    )
    return {(entry.event.item, labels.key(entry.event.value or "")) for entry in entries}


def read_labels(labels: Labels, table: Source, column: str) -> list[str]:
    """Read a column that fewlabel may have written, with its guards against formulas."""
    cells = [[unguard(cell.strip()) if isinstance(cell, str) else cell] for cell in table.cells(column)]
    return labels.read(replace(table, columns=[column], rows=cells), column)


def tell_table(file: ProjectFile, table: Source, who: str, source: str, present: Callable[[], Export]) -> int:
    """Store the table's new answers, and return their number."""
    told = read_told(file, table, who, source, present)
    if told.misplaced and not told.drafts:
        raise FewlabelError(f"{told.misplaced} Nothing was stored.")
    with file.log.changing():
        name = table.name if table.path else None
        receipt = record(file, told.labels, told.drafts, who, note=name, in_their_time=True)
        file.sheets.save(told.sheet._replace(action=receipt.action))
        file.handouts.release_from(who, told.positions if told.sheet.kind != EXPORT else ())
    for note in filter(None, (told.misplaced, *told.leftovers, *told.notes)):
        log.warning(note)
    return receipt.stored


def read_told(file: ProjectFile, table: Source, who: str, source: str, present: Callable[[], Export]) -> Told:
    """This changes nothing. `present` makes the export that would be written now."""
    rows, labels = Rows(file, table), labels_for(file)
    saved = read_labels(labels, rows.source, rows.column("label") or table.require("label"))
    sheet = sheet_at(table.path, LIST, None, who) if table.path else Sheet(None, None, None, LIST, None, {}, who)
    last_seen = (file.sheets.at(sheet.path) or file.sheets.with_digest(sheet.digest))[-1:]
    hints = {known.kind: known.origin for known in last_seen}
    edits = find_edits(file, rows, labels, saved, hints.get(EXPORT), present)
    origin = _export_origin(rows, edits) if edits else _batch_origin(file, rows, saved, hints.get(BATCH))
    sheet = sheet._replace(kind=origin.kind, origin=origin.number, source=source)
    new, sheet = _new_rows(file, rows.positions, labels, saved, origin, sheet)

    differences = rows.check(new)
    misplaced = _misplaced_labels(rows, differences, saved)
    leftovers = list(origin.leftovers)
    if changed := list(dict.fromkeys(one.column for one in differences)):
        leftovers.append(f"Only labels are stored, and not the changes in the column {listing(changed)}.")
    if strange := rows.strange_columns():
        leftovers.append(f"The column {listing(strange)} is not stored.")
    notes = origin.notes + _stale_notes(file, rows, labels, saved, new, source)
    if origin.kind == LIST and source == PERSON and (note := check_not_an_export(file, rows, labels, saved, new)):
        notes.append(note)
    drafts = _drafts(file, rows, saved, sorted(new), origin, source)
    return Told(
        labels,
        rows.positions,
        drafts,
        sheet._replace(is_spent=not leftovers and not misplaced),
        notes,
        leftovers,
        misplaced,
    )


def _export_origin(rows: Rows, edits: Edits) -> _Origin:
    origin = _Origin(EXPORT, None, set(np.flatnonzero(edits.typed).tolist()), edits.is_certain)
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


def _batch_origin(file: ProjectFile, rows: Rows, saved: list[str], hint: int | None) -> _Origin:
    """`hint` is the batch that was last at the table's path."""
    typed, items = {row for row, label in enumerate(saved) if label}, set(rows.positions)
    is_ours = bool(rows.column("suggestion") or rows.column(DISAGREEMENT))
    batches = [batch for batch in file.sheets.batches() if items <= batch.suggestions.keys()]
    whole = [batch for batch in batches if len(batch.suggestions) == len(items)]
    if not whole and not (is_ours and batches):
        return _Origin(BATCH if is_ours else LIST, None, typed, is_certain=not is_ours)
    suggestions = rows.texts("suggestion")

    def changed_suggestions(batch: Batch) -> list[int]:
        shown = (batch.suggestions[item] for item in rows.positions)
        return [
            row for row, pair in enumerate(zip(shown, suggestions, strict=True)) if pair[1] and not could_become(*pair)
        ]

    # Items can be asked more than once, so several batches may have them all.
    batch = max(batches, key=lambda one: (one.id == hint, -len(changed_suggestions(one)), one in whole, one.id))
    origin = _Origin(BATCH, batch.id, typed, True, batch.revision)
    corrected = [row for row in changed_suggestions(batch) if row not in typed]
    if corrected:
        origin.leftovers.append(
            f"The suggestion was changed for {rows.ids(corrected)}, and the label is empty. "
            "Answers belong in the column 'label'."
        )
    return origin


def _new_rows(
    file: ProjectFile, positions: list[int], labels: Labels, saved: list[str], origin: _Origin, sheet: Sheet
) -> tuple[set[int], Sheet]:
    """The rows that are new answers, and the sheet with all the labels that have been typed into it."""
    undone = file.log.undone()
    typed = {positions[row]: saved[row] for row in sorted(origin.typed)}
    versions = [
        known
        for known in file.sheets.versions(sheet.kind, sheet.origin, sheet.path, sheet.digest)
        if known.source in (None, sheet.source) and known.action not in undone
    ]
    previous = _previous_version(versions, sheet, typed)
    before = previous.cells if previous else {}
    if previous and previous.who == sheet.who:  # A label that they put back to the exported one is an answer too.
        typed = {item: label for item, label in zip(positions, saved, strict=True) if label and item in before} | typed
    copies = [known for known in versions if known.who == sheet.who and sheet.origin is not None]
    repeats: set[tuple[int | None, str]]
    repeats = {(item, name_key(label)) for known in copies for item, label in known.cells.items()}
    old = set() if origin.is_certain else answers_ever(file, labels, list(typed))

    def is_new(item: int, label: str) -> bool:
        if item in before:
            return name_key(label) != name_key(before[item])
        return (item, name_key(label)) not in repeats and (item, labels.key(label)) not in old

    fresh = {item for item, label in typed.items() if is_new(item, label)}
    new = {
        row
        for row, item in enumerate(positions)
        if item in fresh and (row in origin.typed or saved[row] == typed[item])
    }
    return new, sheet._replace(cells=typed)


def _previous_version(versions: list[Sheet], sheet: Sheet, typed: dict[int, str]) -> Sheet | None:
    """This very file as it was last seen: at the same path or, if it has moved, with the same bytes."""
    here = [known for known in versions if sheet.path and known.path == sheet.path][-1:]
    same = [known for known in versions if sheet.digest and known.digest == sheet.digest]
    if sheet.origin is not None:
        return next(iter(here + same), None)
    # A name such as answers.csv gets used for many lists. It is the same list if it is untouched, or was continued.
    untouched = [known for known in same if known.modified == sheet.modified]
    continued = [known for known in here if known.cells.keys() <= typed.keys() and known.cells != typed]
    return next(iter(untouched + continued), None)


def _stale_notes(
    file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], new: set[int], source: str
) -> list[str]:
    state = file.log.state()
    standing = state.answers if source == PERSON else state.outside
    told = {rows.positions[row] for row in new}
    makers = rows.texts("label_source")
    stale = [
        row
        for row, item in enumerate(rows.positions)
        if saved[row] and item in standing and item not in told and fold(makers[row]) in ("", PERSON)
        if labels.key(saved[row]) != labels.key(standing[item].label or "")
        if not could_become(standing[item].label, saved[row])
    ]
    if not stale:
        return []
    return [
        f"The file has {counted(len(stale), 'label')} from before a later answer. The later answers stay: "
        f"{rows.ids(stale)}. To go back to such a label, tell it in a new file with just an id and a label."
    ]


def _misplaced_labels(rows: Rows, differences: list[Difference], saved: list[str]) -> str | None:
    misplaced = [
        one
        for one in differences
        if one.column == rows.layout.label or bare_name(one.column) == "label"
        if as_text(one.theirs).strip() and not could_become(saved[one.row], one.theirs)
    ]
    if not misplaced:
        return None
    return (
        f"{counted(len(misplaced), 'label')} in your own column {misplaced[0].column!r} changed "
        f"({rows.ids([one.row for one in misplaced])}), but answers are read from {rows.column('label')!r}. "
        "Make those changes there."
    )


def _drafts(
    file: ProjectFile, rows: Rows, saved: list[str], new: list[int], origin: _Origin, source: str
) -> list[Event]:
    drafts = [Event("label", rows.positions[row], saved[row], source=source, seen=origin.revision) for row in new]
    if origin.kind == EXPORT:
        return [draft._replace(how="export", suggested=True) for draft in drafts]
    if rows.column(DISAGREEMENT):
        listed, disputes = rows.texts(DISAGREEMENT), file.log.state().disagreements()
        in_view = (could_become(disagreement_text(disputes.get(rows.positions[row], {})), listed[row]) for row in new)
        return [draft._replace(how="review", settles=seen) for draft, seen in zip(drafts, in_view, strict=True)]
    if all(map(rows.column, DOUBT_COLUMNS)):
        return [draft._replace(how="mistakes", suggested=True) for draft in drafts]
    handouts = file.handouts.latest(rows.positions[row] for row in new)
    drafts = [as_handed_out(draft, handouts.get(rows.positions[row])) for draft, row in zip(drafts, new, strict=True)]
    # A person's own list may have been written at any time since the item was asked.
    return drafts if origin.kind == BATCH else [draft._replace(seen=None) for draft in drafts]
