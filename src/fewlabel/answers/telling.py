"""Reading a table of answers. Only what a person has typed since the project last saw that table is new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewlabel.answers.exports import check_not_an_export, find_edits
from fewlabel.answers.labels import Labels
from fewlabel.answers.origins import Origin, batch_origin, export_origin
from fewlabel.answers.recording import as_handed_out, record
from fewlabel.answers.rows import Difference, Rows
from fewlabel.answers.versions import earlier_versions, new_items
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.progress import log
from fewlabel.store import PERSON, Event, ProjectFile
from fewlabel.store.digests import file_digest
from fewlabel.store.sheets import BATCH, EXPORT, LIST, Export, Sheet
from fewlabel.tables import Source, as_text, could_become, fold
from fewlabel.tables.added import DISAGREEMENT, DOUBT_COLUMNS, bare_name
from fewlabel.tables.writing import unguard


@dataclass
class Told:
    """What a table holds for the project."""

    labels: Labels
    positions: list[int]
    drafts: list[Event]
    revision: int | None  # When the table was written, if the project wrote it.
    sheet: Sheet  # What to remember of the table.
    notes: list[str]  # What the person should know.
    leftovers: list[str]  # The work in the table that is not stored.
    misplaced: str | None  # A note on labels that stand in a column which is not read.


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


def _read_labels(labels: Labels, table: Source, column: str) -> list[str]:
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
        receipt = record(file, told.labels, told.drafts, who, note=name, names_at=told.revision)
        file.sheets.save(told.sheet._replace(action=receipt.action))
        file.handouts.release_from(who, told.positions if told.sheet.kind != EXPORT else ())
    for note in filter(None, (told.misplaced, *told.leftovers, *told.notes)):
        log.warning(note)
    return receipt.stored


def read_told(file: ProjectFile, table: Source, who: str, source: str, present: Callable[[], Export]) -> Told:
    """This changes nothing. `present` makes the export that would be written now."""
    rows, labels = Rows(file, table), Labels(file)
    saved = _read_labels(labels, rows.source, rows.column("label") or table.require("label"))
    sheet = sheet_at(table.path, LIST, None, who) if table.path else Sheet(None, None, None, LIST, None, {}, who)
    last_seen = (file.sheets.at(sheet.path) or file.sheets.with_digest(sheet.digest))[-1:]
    hints = {known.kind: known.origin for known in last_seen}
    edits = find_edits(file, rows, labels, saved, hints.get(EXPORT), present)
    origin = export_origin(rows, edits) if edits else batch_origin(file, rows, saved, hints.get(BATCH))
    typed = {rows.positions[row]: saved[row] for row in sorted(origin.typed)}
    sheet = sheet._replace(kind=origin.kind, origin=origin.number, source=source, cells=typed)
    versions = earlier_versions(file, sheet)
    settling = _settling_rows(file, rows, origin)
    new = _new_rows(file, rows.positions, labels, origin, sheet, versions) | settling

    differences = rows.check(new)
    misplaced = _misplaced_labels(rows, differences, saved)
    if changed := list(dict.fromkeys(one.column for one in differences)):
        origin.leftovers.append(f"Only labels are stored, and not the changes in the column {listing(changed)}.")
    if strange := rows.strange_columns():
        origin.leftovers.append(f"The column {listing(strange)} is not stored.")
    _note_overridden(file, rows, _overridden_rows(file, rows, labels, saved, new, source), origin, sheet, versions)
    if (
        origin.kind == LIST
        and source == PERSON
        and (note := check_not_an_export(file, rows, labels, saved, new, hints.get(EXPORT)))
    ):
        origin.notes.append(note)
    leftovers = [*table.notes, *origin.leftovers]
    sheet = sheet._replace(is_spent=not leftovers and not misplaced)
    drafts = _drafts(file, rows, saved, sorted(new), settling, origin, source)
    return Told(labels, rows.positions, drafts, origin.revision, sheet, origin.notes, leftovers, misplaced)


def _new_rows(
    file: ProjectFile, positions: list[int], labels: Labels, origin: Origin, sheet: Sheet, versions: list[Sheet]
) -> set[int]:
    answers = file.log.state().standing(sheet.source or PERSON)
    agreeing = {item for item, label in sheet.cells.items() if item in answers and labels.agrees(label, answers[item])}
    fresh = new_items(sheet, versions, agreeing)
    if not origin.is_certain:
        old = answers_ever(file, labels, list(fresh - agreeing if origin.kind == BATCH else fresh))
        fresh = {item for item in fresh if (item, labels.key(sheet.cells[item])) not in old}
    return {row for row in origin.typed if positions[row] in fresh}


def _settling_rows(file: ProjectFile, rows: Rows, origin: Origin) -> set[int]:
    """In a list of disagreements, the answered rows that show the disagreement as it is now."""
    if not rows.column(DISAGREEMENT):
        return set()
    listed, disputes = rows.texts(DISAGREEMENT), file.log.state().disagreements()
    open_rows = (row for row in origin.typed if rows.positions[row] in disputes)
    return {row for row in open_rows if could_become(disagreement_text(disputes[rows.positions[row]]), listed[row])}


def _overridden_rows(
    file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], new: set[int], source: str
) -> list[int]:
    """The rows whose label is not taken, and differs from the project's."""
    standing = file.log.state().standing(source)
    told = {rows.positions[row] for row in new}
    return [
        row
        for row, item in enumerate(rows.positions)
        if saved[row] and item in standing and item not in told
        if not labels.agrees(saved[row], standing[item])
        if not could_become(standing[item].label, saved[row])
    ]


def _note_overridden(
    file: ProjectFile, rows: Rows, overridden: list[int], origin: Origin, sheet: Sheet, versions: list[Sheet]
) -> None:
    """Such a label may be an old one, or a change of mind. Where that is unclear, the file must be kept."""
    changed_before = {item for known in versions if known.who == sheet.who for item in known.cells}
    changed_here = {item for known in versions if known.path == sheet.path for item in known.cells}
    makers, corrected = rows.texts("label_source"), file.log.state().earlier
    listed = [
        row
        for row in overridden
        if (fold(makers[row]) in ("", PERSON) and (rows.positions[row] in corrected or sheet.source != PERSON))
        or (row not in origin.typed and rows.positions[row] in changed_before)
    ]
    if listed:
        is_put_back = any(row not in origin.typed and rows.positions[row] in changed_here for row in listed)
        (origin.leftovers if is_put_back or not origin.is_certain else origin.notes).append(
            f"The file has {counted(len(listed), 'label')} that may be from before a later answer. The later answers "
            f"stay: {rows.ids(listed)}. "
            "To go back to such a label, tell it in a new file with only those ids and labels."
        )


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
    file: ProjectFile, rows: Rows, saved: list[str], new: list[int], settling: set[int], origin: Origin, source: str
) -> list[Event]:
    drafts = [Event("label", rows.positions[row], saved[row], source=source, seen=origin.revision) for row in new]
    if origin.kind == EXPORT:
        return [draft._replace(how="export", suggested=True) for draft in drafts]
    if rows.column(DISAGREEMENT):
        return [draft._replace(how="review", settles=row in settling) for draft, row in zip(drafts, new, strict=True)]
    if all(map(rows.column, DOUBT_COLUMNS)):
        return [draft._replace(how="mistakes", suggested=True) for draft in drafts]
    handouts = file.handouts.latest(rows.positions[row] for row in new)
    drafts = [as_handed_out(draft, handouts.get(rows.positions[row])) for draft, row in zip(drafts, new, strict=True)]
    # A person's own list may have been written at any time since the item was asked.
    return drafts if origin.kind == BATCH else [draft._replace(seen=None) for draft in drafts]
