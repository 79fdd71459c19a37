"""Reading a table of answers. Only what a person has typed since the project last saw that table is new."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fewlabel.answers.choices import gaps_in_export
from fewlabel.answers.exports import check_not_an_export, find_edits
from fewlabel.answers.labels import Labels, read_confidences
from fewlabel.answers.origins import Origin, batch_origin
from fewlabel.answers.recording import as_handed_out, record
from fewlabel.answers.rows import Difference, Rows
from fewlabel.answers.versions import earlier_versions, new_items
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.names import name_key
from fewlabel.progress import log
from fewlabel.store import PERSON, Event, ProjectFile
from fewlabel.store.digests import file_digest
from fewlabel.store.sheets import BATCH, EXPORT, LIST, Export, Sheet
from fewlabel.tables import Source, as_text, could_become, fold
from fewlabel.tables.added import DISAGREEMENT, DOUBT_COLUMNS, GAPS, SAME_AS, bare_name
from fewlabel.tables.guarding import unguard

FURTHER_COLUMN = re.compile(r"column_\d+|unnamed: ?\d+|label[ _.-]?\d+", re.IGNORECASE)


def sheet_at(path: Path, kind: str, origin: int | None, who: str) -> Sheet:
    return Sheet(str(path.resolve()), file_digest(path), path.stat().st_mtime_ns, kind, origin, {}, who)


def disagreement_text(opinions: dict[str, str | None]) -> str:
    return "; ".join(f"{who}: {label or 'not usable'}" for who, label in opinions.items())


def answers_ever(
    file: ProjectFile, labels: Labels, items: Sequence[int], since: float = 0
) -> set[tuple[int | None, str, str]]:
    """Each answer that these items have had and that was not undone, as the item, the label's key and the source."""
    votes = file.log.votes_on(items) if items else []
    kept = (entry.event for entry in votes if not entry.undone and entry.action.at >= since)
    return {(event.item, labels.key(event.value or ""), event.source) for event in kept}


def tell_table(file: ProjectFile, table: Source, who: str, source: str, present: Callable[[], Export]) -> int:
    """Store the table's new answers, and return their number."""
    told = read_told(file, table, who, source, present)
    if told.misplaced and not told.drafts:
        raise FewlabelError(f"{told.misplaced} Nothing was stored.")
    with file.log.changing():
        name = table.name if table.path else None
        receipt = record(file, told.labels, told.drafts, who, note=name, names_at=told.origin.revision)
        file.sheets.save(told.sheet._replace(action=receipt.action, is_spent=not (told.leftovers or told.misplaced)))
        file.handouts.release_from(who, told.rows.positions if told.sheet.kind != EXPORT else ())
    for note in filter(None, (told.misplaced, *told.leftovers, *told.origin.notes)):
        log.warning(note)
    return receipt.stored


def read_told(file: ProjectFile, table: Source, who: str, source: str, present: Callable[[], Export]) -> Told:
    """Work out what a table holds, and store nothing. `present` makes the export that would be written now."""
    rows, labels = Rows(file, table), Labels(file)
    saved = _read_labels(labels, rows.source, rows.column("label") or table.require("label"))
    inherited = _inherited_labels(file, rows, saved, source)
    saved = [inherited.get(row, label) for row, label in enumerate(saved)]
    sheet = sheet_at(table.path, LIST, None, who) if table.path else Sheet(None, None, None, LIST, None, {}, who)
    # The file that was last seen at this path, or with these bytes, hints at what the table began as.
    last_seen = (file.sheets.at(sheet.path) or file.sheets.with_digest(sheet.digest))[-1:]
    hints = {known.kind: known.origin for known in last_seen}
    edited_export = find_edits(file, rows, labels, saved, hints.get(EXPORT), present)
    origin = edited_export or batch_origin(file, rows, saved, hints.get(BATCH))

    typed = {rows.positions[row]: saved[row] for row in sorted(origin.typed)}
    sheet = sheet._replace(kind=origin.kind, origin=origin.number, source=source, cells=typed)
    told = Told(file, rows, labels, saved, origin, sheet)
    if taken := sorted(told.new.intersection(inherited)):
        copies = counted(len(taken), "near-copy", "near-copies")
        origin.notes.append(f"{copies} with an empty label got that of the row in {SAME_AS}: {rows.ids(taken)}.")
    is_own_list = origin.kind == LIST and source == PERSON
    if is_own_list and (note := check_not_an_export(file, rows, labels, saved, told.new, hints.get(EXPORT))):
        origin.notes.append(note)
    return told


def _inherited_labels(file: ProjectFile, rows: Rows, saved: list[str], source: str) -> dict[int, str]:
    """An empty cell never replaces an answer, unless that was given together with the first's, and so follows it."""
    state, inherited = file.log.state(), {}
    for row, first in enumerate(rows.firsts()):
        if saved[first] and not saved[row]:
            own, theirs = state.standing(source).get(rows.positions[row]), state.votes(rows.positions[first])
            if not own or any((own.action, own.label) == (vote.action, vote.label) for vote in theirs):
                inherited[row] = saved[first]
    return inherited


def _read_labels(labels: Labels, table: Source, column: str) -> list[str]:
    """Read a column that fewlabel may have written, with its guards against formulas."""
    cells = [[unguard(cell.strip()) if isinstance(cell, str) else cell] for cell in table.cells(column)]
    return labels.read(replace(table, columns=[column], rows=cells), column)


class Told:
    """What a table of known origin holds for the project: new votes, and work that cannot be stored."""

    def __init__(
        self, file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], origin: Origin, sheet: Sheet
    ) -> None:
        """`saved` has the label in each row. `sheet` is what the project will remember of the table."""
        self.rows, self.labels, self.origin, self.sheet = rows, labels, origin, sheet
        self._file, self._saved, self._source = file, saved, sheet.source or PERSON
        self._versions = earlier_versions(file, sheet)
        self._settling = self._settling_rows()
        self._confidences = self._read_confidences()
        self.new = self._new_rows() | self._settling | self._rows_with_new_confidence()
        differences = rows.check(self.new)
        self._refuse_a_row_for_each_label()
        self.misplaced = self._misplaced_labels(differences)
        if changed := list(dict.fromkeys(one.column for one in differences)):
            origin.leftovers.append(f"Only labels are stored, and not the changes in the column {listing(changed)}.")
        if strange := rows.strange_columns():
            self._refuse_further_labels(strange)
            origin.leftovers.append(f"The column {listing(strange)} is not stored.")
        self._note_overridden()
        self.leftovers = [*rows.source.notes, *origin.leftovers]
        self.drafts = self._drafts(sorted(self.new))

    def _refuse_a_row_for_each_label(self) -> None:
        """With several labels an item, a second row could add to the first or replace it."""
        first: dict[int, str] = {}
        for row in sorted(self.origin.typed) if self._file.task.list_columns else ():
            key = self.labels.key(self._saved[row])
            if first.setdefault(self.rows.positions[row], key) != key:
                raise FewlabelError(
                    f"The item {self.rows.ids([row])} has several rows with different labels. Write all of an item's "
                    "labels in one cell, as a;b. Nothing was stored."
                )

    def _refuse_further_labels(self, columns: list[str]) -> None:
        """With several labels an item, passing over the next cell's label would store that it does not apply."""
        if not (task := self._file.task).list_columns:
            return
        known = set(map(name_key, [*self._file.log.classes().current(), *task.counts(filter(None, self._saved))]))
        for column in filter(FURTHER_COLUMN.fullmatch, columns):
            if known.intersection(map(name_key, self.rows.source.texts(column))):
                raise FewlabelError(
                    f"The column {column!r} has labels too. Write all of an item's labels in one cell, as a;b. "
                    "Nothing was stored."
                )

    def _settling_rows(self) -> set[int]:
        """In a list of disagreements, find the answered rows that show the disagreement as it is now."""
        if not self.rows.column(DISAGREEMENT):
            return set()
        listed, disputes = self.rows.texts(DISAGREEMENT), self._file.log.state().disagreements()
        answered = ((row, disputes.get(self.rows.positions[row])) for row in self.origin.typed)
        return {row for row, dispute in answered if dispute and could_become(disagreement_text(dispute), listed[row])}

    def _new_rows(self) -> set[int]:
        """Find the rows whose typed label no earlier version of the file has given."""
        typed, votes = self.sheet.cells, self._file.log.state().standing(self._source)
        agreeing = {item for item, label in typed.items() if item in votes and self.labels.agrees(label, votes[item])}
        fresh = new_items(self.sheet, self._versions, agreeing)
        if not self.origin.is_certain:
            old = answers_ever(self._file, self.labels, list(fresh - agreeing if self.origin.kind == BATCH else fresh))
            fresh = {item for item in fresh if (item, self.labels.key(typed[item]), self._source) not in old}
        return {row for row in self.origin.typed if self.rows.positions[row] in fresh}

    def _misplaced_labels(self, differences: list[Difference]) -> str | None:
        """Write a note on the labels that were typed into the source's own label column, which is not read."""
        own = (one for one in differences if one.column == self.rows.layout.label or bare_name(one.column) == "label")
        filled = (one for one in own if as_text(one.theirs).strip())
        if not (misplaced := [one for one in filled if not could_become(self._saved[one.row], one.theirs)]):
            return None
        ids = self.rows.ids([one.row for one in misplaced])
        problem = f"{counted(len(misplaced), 'label')} in your own column {misplaced[0].column!r} changed ({ids})"
        return f"{problem}, but answers are read from {self.rows.column('label')!r}. Make those changes there."

    def _overridden_rows(self) -> Iterator[tuple[int, int]]:
        """Yield each row, with its item, whose label is not taken and differs from the project's."""
        standing = self._file.log.state().standing(self._source)
        taken = {self.rows.positions[row] for row in self.new}
        for row, (item, label) in enumerate(zip(self.rows.positions, self._saved, strict=True)):
            vote = standing.get(item) if label and item not in taken else None
            if vote and not self.labels.agrees(label, vote) and not could_become(vote.label, label):
                yield row, item

    def _note_overridden(self) -> None:
        """An overridden label may be an old one, or a change of mind. Where that is unclear, the file must be kept."""
        changed_before = {item for known in self._versions if known.who == self.sheet.who for item in known.cells}
        changed_here = {item for known in self._versions if known.path == self.sheet.path for item in known.cells}
        makers, corrected = self.rows.texts("label_source"), self._file.log.state().earlier
        listed, is_unclear = [], not self.origin.is_certain
        for row, item in self._overridden_rows():
            is_outdated = fold(makers[row]) in ("", PERSON) and (item in corrected or self._source != PERSON)
            is_as_exported = row not in self.origin.typed
            if is_outdated or (is_as_exported and item in changed_before):
                listed.append(row)
                is_unclear |= is_as_exported and item in changed_here  # The person has put the exported label back.
        if listed:
            (self.origin.leftovers if is_unclear else self.origin.notes).append(
                f"The file has {counted(len(listed), 'label')} that may be from before a later answer. "
                f"The later answers stay: {self.rows.ids(listed)}. "
                "To go back to such a label, tell it in a new file with only those ids and labels."
            )

    def _read_confidences(self) -> list[float | None]:
        """An outside source may say how sure it is. Words such as "high" are no reason to refuse its labels."""
        column = self.rows.column("confidence") if self._source != PERSON and self.origin.kind != EXPORT else None
        try:
            return read_confidences(self.rows.source, column)
        except FewlabelError:
            self.origin.notes.append("The column 'confidence' is not stored, since it is not all shares.")
            return read_confidences(self.rows.source, None)

    def _rows_with_new_confidence(self) -> set[int]:
        votes = self._file.log.state().standing(self._source)
        stated = ((row, votes.get(self.rows.positions[row])) for row in self.origin.typed if self._confidences[row])
        return {
            row
            for row, vote in stated
            if vote and vote.confidence is None and self.labels.agrees(self._saved[row], vote)
        }

    def _drafts(self, new: list[int]) -> list[Event]:
        """Make a vote for each new row, which says how its item came to be answered."""
        items, seen = self.rows.positions, self.origin.revision
        drafts = [Event("label", items[row], self._saved[row], source=self._source, seen=seen) for row in new]
        by_row = list(zip(new, drafts, strict=True))
        if self.origin.kind == EXPORT:
            # A row that was edited in this project's own export has been looked at again.
            is_foreign = seen is None
            gaps = gaps_in_export(self._file, self._saved, self.rows.texts(GAPS)) if is_foreign else [None] * len(items)
            return [draft._replace(how="export", suggested=True, unseen=gaps[row]) for row, draft in by_row]
        if self.rows.column(DISAGREEMENT):
            return [draft._replace(how="review", settles=row in self._settling) for row, draft in by_row]
        if all(map(self.rows.column, DOUBT_COLUMNS)):
            return [draft._replace(how="mistakes", suggested=True) for draft in drafts]
        handouts, shown = self._file.handouts.latest(items[row] for row in new), self.rows.texts("suggestion")
        drafts, confidences = [], self._confidences
        for row, draft in by_row:
            # The item may have gone out again since, so the batch itself says whether a suggestion was on show.
            if shown[row] or self.origin.suggestions is not None:
                draft = draft._replace(suggested=bool(shown[row] or (self.origin.suggestions or {})[items[row]]))
            drafts.append(as_handed_out(draft._replace(confidence=confidences[row]), handouts.get(items[row])))
        # A person's own list may have been written at any time since the item was asked.
        return drafts if self.origin.kind == BATCH else [draft._replace(seen=None) for draft in drafts]
