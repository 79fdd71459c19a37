"""A table of answers: which of its columns are ours, and whether each row is the item that its id names."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from fewlabel.answers.checksums import positions_by_checksum
from fewlabel.answers.ids import find_positions
from fewlabel.errors import FewlabelError, listing
from fewlabel.media import medium_of
from fewlabel.names import set_text
from fewlabel.store import Item, ProjectFile
from fewlabel.store.sheets import PREDICTIONS
from fewlabel.tables import Cell, Source, as_text, could_become, fold, label_studio
from fewlabel.tables.added import (
    CHECKSUM,
    EXPORTED,
    LISTED,
    OURS,
    SAME_AS,
    THEIRS,
    added_column,
    bare_name,
    signs_of_predict,
)
from fewlabel.tasks.cells import as_parts

COMPARED_ROWS = 200
WITHOUT_MAKERS = "Without its column 'label_source', your labels cannot be told from the model's."


class Difference(NamedTuple):
    row: int
    column: str  # The project's name for the column.
    theirs: Cell
    item: Item


class Rows:
    """The rows of a table that have an id. `positions` are their items."""

    def __init__(self, file: ProjectFile, source: Source) -> None:
        self._file, self._medium = file, medium_of(file)
        self.layout = self._medium.layout
        self.own = file.items.columns()
        self._ours = {name: added_column(source, name, self.own) for name in EXPORTED}
        self._ours |= {name: source.find(name) for name in LISTED}
        self._id_column = self._ours["id"] or source.find(self.layout.id or "id") or source.require("id")
        self._refuse_task_numbers(source)
        self._signs = signs_of_predict(source, self.own)
        last_seen = file.sheets.at(str(source.path.resolve()))[-1:] if source.path else []
        self._are_predictions = bool(self._signs) or any(sheet.kind == PREDICTIONS for sheet in last_seen)
        self._checksums = next((column for column in self._signs if bare_name(column) == CHECKSUM), None)
        self.source = self._with_ids(source)
        self._carried = self._carried_columns()
        self._refuse_unclear_predictions()
        self.positions = self._positions()
        self._ours |= dict.fromkeys(filter(self._is_theirs, LISTED))
        self._carried = self._carried_columns()

    def _refuse_unclear_predictions(self) -> None:
        """The ids of predictions are those of their own batch, so they alone do not say which item a row is."""
        if not self._are_predictions:
            return
        is_outside, problem = self._medium.is_outside, f"{self.source.name} has predictions, so nothing was stored."
        if not self._checksums and (is_outside or not self._carried.keys() & self._medium.shown_columns):
            needed = listing([CHECKSUM] if is_outside else self._medium.shown_columns)
            raise FewlabelError(
                f"{problem} To say which item a row is, it needs the column {needed} as it was written."
            )
        if not self.column("label_source") and any(bare_name(column) != CHECKSUM for column in self._signs):
            raise FewlabelError(f"{problem} {WITHOUT_MAKERS}")

    def _positions(self) -> list[int]:
        source, fits = self.source, self._fits if self._identifying else None
        if self._checksums:
            return positions_by_checksum(self._file, source, self._checksums, source.texts(self._id_column))
        try:
            ids = source.cells(self._id_column)
            return find_positions(self._file, ids, is_plain_text=source.is_plain_text, fits=fits)
        except FewlabelError as error:
            raise FewlabelError(f"{error}{self._own_id_advice()}{self._advice_on_predictions()}") from error

    def _is_theirs(self, name: str) -> bool:
        """The items may have a column that is named like one that a list of questions adds. Its cells tell which."""
        own, column = next((one for one in self.own if fold(one) == name), None), self._ours[name]
        if not own or not column or self.source.find(THEIRS + name):
            return False
        pairs = zip(self._file.items.at(self.positions[:COMPARED_ROWS]), self.source.cells(column), strict=False)
        is_shown = bool(self._ours["label_source"]) or own in self.layout.columns
        return is_shown or all(could_become(item.cells.get(own), cell) for item, cell in pairs)

    def column(self, name: str) -> str | None:
        return self._ours[name]

    def texts(self, name: str) -> list[str]:
        """The cells of one of our columns. They are empty if the table lacks it."""
        column = self.column(name)
        if not column:
            return [""] * len(self.positions)
        cells = (
            map(as_parts, self.source.cells(column))
            if name in self._file.task.list_columns
            else self.source.cells(column)
        )
        return [set_text(map(as_text, cell)) if isinstance(cell, list) else as_text(cell).strip() for cell in cells]

    def firsts(self) -> list[int]:
        """For each row, the one that it is listed as a near-copy of, or else itself."""
        row_of = {id: row for row, id in enumerate(self.source.texts(self._id_column))} if self.column(SAME_AS) else {}
        return [row_of.get(id, row) for row, id in enumerate(self.texts(SAME_AS))]

    def ids(self, rows: Collection[int]) -> str:
        return self._file.items.listed((self.positions[row] for row in rows), 5)

    def strange_columns(self) -> list[str]:
        """The columns with something in them that neither the project nor fewlabel wrote."""
        known = {
            self._id_column,
            *self.source.nested,
            *self._ours.values(),
            *self._signs,
            *(self.source.columns[i] for i in self._carried.values()),
        }
        return [column for column in self.source.columns if column not in known and any(self.source.texts(column))]

    def check(self, answered: Collection[int]) -> list[Difference]:
        """Refuse a table whose answers may be for other items. Return the harmless differences from the items."""
        if self._checksums:
            return []
        differences = list(self._differences())
        identifying = self._identifying
        wrong = [one for one in differences if one.column in identifying]
        is_mostly_wrong = 2 * len({one.row for one in wrong}) > len(self.positions)
        if first := next((one for one in wrong if is_mostly_wrong or one.row in answered), None):
            ours = first.item.cells.get(first.column, self._medium.as_text(first.item))
            raise FewlabelError(
                f"{self.source.place(first.row)} is not the item {first.item.id!r}, so nothing was stored: its "
                f"{first.column!r} is {_shown(first.theirs)}, and the item's is {_shown(ours)}. "
                f"Check that the file is this project's, and that only labels were changed.{self._own_id_advice()}"
                f"{self._advice_on_predictions()}"
            )
        if not self._identifying and self._own_id_advice():
            self._refuse_unclear_numbering(answered)
        return differences

    def _refuse_task_numbers(self, source: Source) -> None:
        is_ours = fold(self._id_column).startswith(OURS) or label_studio.FLAT_COLUMNS[0] in self.own
        if label_studio.is_flat_export(source) and not is_ours:
            problem = f"In {source.name}, `id` is Label Studio's own task number, and says nothing of our items."
            raise FewlabelError(f"{problem} Export from there as JSON, not as JSON-MIN or CSV.")

    def _with_ids(self, source: Source) -> Source:
        ids, column = source.texts(self._checksums or self._id_column), self.column("label")
        labels = source.texts(column) if column else []
        for row, given in enumerate(labels):
            if given and not ids[row]:
                lacking = CHECKSUM if self._checksums else "id"
                raise FewlabelError(
                    f"{source.place(row)} has the label {given!r} but no {lacking}, so nothing was stored."
                )
        return source.only([row for row, id in enumerate(ids) if id])

    def _carried_columns(self) -> dict[str, int]:
        """For each of the items' own columns that the table has, its index there."""
        names = [*self.own, "text"] if self.layout.columns else self.own
        found = {name: self.source.find(THEIRS + name) if THEIRS + name not in self.own else None for name in names}
        found = {name: column or self.source.find(name) for name, column in found.items()}
        # Label Studio's flat exports put their own values over any of these.
        overwritten = ("id", "created_at", "updated_at") if label_studio.is_flat_export(self.source) else ()
        taken = {self._id_column, *self._ours.values(), *overwritten}
        carried = {name: column for name, column in found.items() if column is not None and column not in taken}
        return {name: self.source.columns.index(column) for name, column in carried.items()}

    @property
    def _identifying(self) -> set[str]:
        """The columns that say which item a row is: what the model reads or, failing that, any but labels."""
        content = set(self._medium.shown_columns)
        if "text" not in self.own or self.source.tasks is not None:
            content.add("text")
        others = {name for name in self._carried if name != self.layout.label and bare_name(name) not in EXPORTED[1:]}
        return others & {*content, self.layout.id} or others

    def _differences(self) -> Iterator[Difference]:
        if not self._carried:
            return
        for row, item in enumerate(self._file.items.stream(self.positions)):
            cells = self.source.rows[row]
            for column, index in self._carried.items():
                if cells[index] != item.cells.get(column) and not self._agrees(item, column, cells[index]):
                    yield Difference(row, column, cells[index], item)

    def _fits(self, row: int, position: int) -> bool:
        cells, item = self.source.rows[row], self._file.items.at([position])[0]
        return all(self._agrees(item, column, cells[self._carried[column]]) for column in self._identifying)

    def _agrees(self, item: Item, column: str, cell: Cell) -> bool:
        if could_become(item.cells.get(column), cell) or self._medium.shows(item, column, cell):
            return True
        may_be_whole_item = column == "text" or (column in self.layout.columns and column not in item.cells)
        return may_be_whole_item and could_become(self._medium.as_text(item), cell)

    def _advice_on_predictions(self) -> str:
        advice = f" For predictions on new items, use `fewlabel add` with --label {self.column('label')}."
        return advice if self._are_predictions else ""

    def _own_id_advice(self) -> str:
        """A sentence for a project whose source has a column `id` that does not name the items."""
        theirs = next((column for column in self.own if fold(column) == "id" and column != self.layout.id), None)
        if not theirs or fold(self._id_column) != "id":
            return ""
        problem = f"The ids of this project are not those in the source's own column {theirs!r}."
        return f" {problem} An export has ours as {OURS}id."

    def _refuse_unclear_numbering(self, answered: Collection[int]) -> None:
        """Bare ids that `ask` never gave out may be the source's own, if other items have them there."""
        asked = self._file.handouts.latest(self.positions)
        ids, column = self.source.texts(self._id_column), Source(self.own, []).require("id")
        unasked = {ids[row]: row for row in answered if self.positions[row] not in asked}
        if not unasked:
            return
        for item in self._file.items.stream(range(len(self._file.items))):
            row = unasked.get(as_text(item.cells.get(column)).strip())
            if row is not None and self.positions[row] != item.position:
                raise FewlabelError(
                    f"{self.source.place(row)}: the id {ids[row]!r} could be one of two items, so nothing was stored."
                    f"{self._own_id_advice()} If the file has ours, give its column that name."
                )


def _shown(cell: Cell) -> str:
    text = as_text(cell)
    return repr(text if len(text) <= 120 else f"{text[:60]}...{text[-57:]}")
