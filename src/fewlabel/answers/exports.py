"""Finding the export that a table began as, and the labels that a person has changed in it since.

People edit the labels and leave two other columns alone, so those say which export it was: the maker of each label,
in `label_source`, and the mark beside each of the model's labels, which is its confidence or its lower bound.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from fewlabel.answers.labels import Labels
from fewlabel.answers.origins import Origin, export_origin
from fewlabel.answers.rows import Rows
from fewlabel.arrays import Array, Floats, Mask
from fewlabel.errors import FewlabelError, counted
from fewlabel.store import MODEL, PERSON, ProjectFile
from fewlabel.store.sheets import Export
from fewlabel.tables import fold
from fewlabel.tables.added import bare_name, source_columns
from fewlabel.tables.schema.parsing import read_numbers
from fewlabel.tasks.predictions import SHOWN_DECIMALS, Predictions

RECENT_EXPORTS = 5
FEWEST_SHUFFLED = 10
# A list looks like an export if this many labels, and this share of those that nobody asked for, equal the model's.
FEWEST_TELLING, TELLING_SHARE = 20, 0.9


class _Fit(NamedTuple):
    """How well a table fits one export. Each array has an entry per row."""

    export: Export
    makers: Array  # Who gave each label, as the export had it.
    other_maker: Mask  # The table says that no person gave the label, and the export does not say the same.
    other_mark: Mask  # The table has a mark, and the export does not have the same.
    distance: tuple[int, int]  # How many rows contradict the export, and how many name another maker.
    is_shuffled: bool  # The table has the export's marks, but beside other ids.


def find_edits(
    file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], hint: int | None, present: Callable[[], Export]
) -> Origin | None:
    """Find the export that the table began as, and compare the two. Return None if the table is not an export.

    `hint` is the export that was last at the table's path. `present` makes the one that would be written now.
    """
    table = _Table(rows, {MODEL, *(fold(vote.source) for vote in file.log.state().outside.values())})
    # Without `label_source`, only the marks can show that a table is an export, since any file may take its path.
    if not (table.has_makers or table.has_exact_marks or (table.has_marks and hint is not None)):
        return None
    fits, is_shuffled = _closest(table, file.sheets.exports(file.task.predictions), hint)
    contradictions = fits[0].distance[0] if fits else np.inf
    if not table.has_makers and contradictions > table.mark_count / 2:
        return None
    if is_shuffled and contradictions:
        raise _sorted_alone(rows)
    if table.has_marks and contradictions > len(saved) / 100:
        # An export from a release that kept no record, or from a read-only copy, may still be today's.
        today = table.fit(present())
        if not fits or today.distance < fits[0].distance:
            fits, contradictions = [today], today.distance[0]
    # Each project adds one `label_source`, so a further one was written by a project that started from our export.
    is_foreign = len(source_columns(rows.source)) > 1 + sum(bare_name(name) == "label_source" for name in rows.own)
    # With no export to compare, only `label_source` says who gave a label.
    if is_foreign or contradictions > len(saved) / 2:
        has_label = np.array(list(map(bool, saved)), bool)
        return export_origin(rows, None, has_label & table.by_person, has_label & ~table.by_person, is_certain=False)
    return _compare(table, [fit for fit in fits if fit.export.id == hint] or fits, labels, saved, hint)


def _compare(table: _Table, fits: list[_Fit], labels: Labels, saved: list[str], hint: int | None) -> Origin:
    """Of the exports that fit equally well, take the one with the most labels untouched, and find the edits to it."""
    shown = [fit.export.shown_labels(table.rows.positions) for fit in fits]
    untouched = [np.array(labels.untouched(one, saved), bool) for one in shown]
    chosen = int(np.argmax([same.sum() for same in untouched]))
    fit, same, has_label = fits[chosen], untouched[chosen], np.array(list(map(bool, saved)), bool)
    if _is_sorted_alone(shown[chosen], saved, int((~same).sum()), labels):
        raise _sorted_alone(table.rows)
    # A changed mark beside a changed label is a person's doing, unless other rows show that it is another export.
    is_exact = not (fit.other_maker | (fit.other_mark & same)).any()
    from_elsewhere = fit.other_maker if is_exact else fit.other_maker | fit.other_mark
    confirmed = table.by_person & (fit.makers != PERSON)
    typed = has_label & (confirmed | (~same & ~from_elsewhere))
    unclear = has_label & ~typed & ~same
    if not table.has_marks:  # Any of the exports could be the one, so a label on which they differ may be an edit.
        for rival in fits:
            other_guess = table.predictions(rival.export).guesses != table.predictions(fit.export).guesses
            unclear |= has_label & ~typed & (fit.makers == MODEL) & other_guess
    is_certain = is_exact and (fit.export.id == hint or (len(fits) == 1 and table.has_marks))
    origin = export_origin(table.rows, fit.export, typed, unclear, is_certain)
    if emptied := np.flatnonzero(~has_label & ~same).tolist():
        ids = table.rows.ids(emptied)
        origin.notes.append(f"An empty label is no answer, so emptying those of {ids} changes nothing.")
    return origin


def _is_sorted_alone(shown: list[str], saved: list[str], changed: int, labels: Labels) -> bool:
    """Whether the labels are the exported ones, in blocks, with about as many on other rows as chance would put."""
    if not FEWEST_SHUFFLED <= changed < len(saved) or len(list(groupby(saved))) != len(set(saved)):
        return False
    counts = Counter(map(labels.key, saved))
    by_chance = len(saved) - sum(count**2 for count in counts.values()) / len(saved)
    return counts == Counter(map(labels.key, shown)) and changed > by_chance / 2


def _sorted_alone(rows: Rows) -> FewlabelError:
    problem = f"In {rows.source.name}, the labels seem to have been sorted without the rest of their rows"
    advice = "Undo that sort, and select all columns before you sort."
    return FewlabelError(f"{problem}, so nothing was stored. {advice}")


def _closest(table: _Table, exports: Iterable[Export], hint: int | None) -> tuple[list[_Fit], bool]:
    """The exports that fit best, and whether the table has the marks of any export beside other ids."""
    best, is_shuffled = list[_Fit](), False
    for fit in map(table.fit, exports):
        if fit.export.id == hint and fit.distance == (0, 0):
            return [fit], False
        is_shuffled |= fit.is_shuffled
        if not best or fit.distance < best[0].distance:
            best = [fit]
        elif fit.distance == best[0].distance:
            best.append(fit)
    return best, is_shuffled


class _Table:
    """The makers and marks in a table, which are compared with those of each export."""

    def __init__(self, rows: Rows, machines: set[str]) -> None:
        self.rows, self._positions = rows, np.array(rows.positions, int)
        self._makers = np.array(list(map(fold, rows.texts("label_source"))), object)
        self.has_makers = bool((self._makers != "").any())
        self.by_person = np.isin(self._makers, ["", PERSON]) & self.has_makers
        self._by_machine = np.isin(self._makers, list(machines))
        self._marks, self._step = _marks(rows)
        self.mark_count = int((~np.isnan(self._marks)).sum())
        self.has_marks = self.mark_count > 0
        self.has_exact_marks = self.has_marks and self._step < 0.01

    def predictions(self, export: Export) -> Predictions:
        return export.predictions.at(self._positions)

    def fit(self, export: Export) -> _Fit:
        predictions = self.predictions(export)
        makers = np.where(predictions.exists, MODEL, "").astype(object)
        for row in np.flatnonzero(np.isin(self._positions, list(export.given))).tolist():
            makers[row] = fold(export.given[self._positions[row]][1])
        marks, slack = predictions.marks()
        is_same_mark = (np.abs(self._marks - marks) <= self._step / 2 + slack) & (makers == MODEL)
        other_mark = ~np.isnan(self._marks) & ~is_same_mark
        other_maker = (self._by_machine & (self._makers != makers)) | (self._positions >= len(export.predictions))
        changed_makers = int((self._makers != makers).sum()) if self.has_makers else 0
        distance = int((other_maker | other_mark).sum()), changed_makers
        is_shuffled = False
        many_differ = self.has_exact_marks and other_mark.sum() >= max(FEWEST_SHUFFLED, self.mark_count / 2)
        if many_differ and self.mark_count == (makers == MODEL).sum():
            ours, theirs = np.sort(marks[makers == MODEL]), np.sort(self._marks[~np.isnan(self._marks)])
            is_shuffled = np.allclose(ours, theirs, rtol=0, atol=self._step + np.nanmax(slack))
        return _Fit(export, makers, other_maker, other_mark, distance, is_shuffled)


def check_not_an_export(
    file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], new: set[int], hint: int | None
) -> str | None:
    """An export that has lost our columns looks like a person's list. Refuse a likely one, or return a note on it."""
    asked = file.handouts.latest(rows.positions[row] for row in new)
    unasked = [row for row in new if rows.positions[row] not in asked]
    if len(unasked) < FEWEST_TELLING:
        return None
    for export in islice(file.sheets.exports(file.task.predictions), RECENT_EXPORTS):
        guessed = [row for row in unasked if rows.positions[row] not in export.given]
        shown = export.shown_labels([rows.positions[row] for row in guessed])
        same = sum(labels.untouched(shown, [saved[row] for row in guessed]))
        if same < max(FEWEST_TELLING, TELLING_SHARE * len(guessed)):
            continue
        finding = f"{counted(same, 'label')} in {rows.source.name} match the model's in an export"
        if export.id == hint or 2 * len(rows.positions) > len(export.predictions):
            raise FewlabelError(
                f"{finding}, and it has no column label_source, so nothing was stored. To store only your corrections, "
                "keep that column. To confirm every label, add it with 'person' in each row."
            )
        return f"{finding}, and now count as a person's. If nobody checked them, run `fewlabel undo`."
    return None


def _marks(rows: Rows) -> tuple[Floats, float]:
    """The number beside each of the model's labels, or NaN, and the step to which the column is rounded."""
    low = rows.column("label_low")
    name, marks = "label_low" if low else "confidence", np.full(len(rows.positions), np.nan)
    with suppress(FewlabelError):  # A column that cannot be read says nothing.
        if column := rows.column(name):
            marks = np.array(read_numbers(rows.source, column), float)
    if not low:
        marks /= np.where([text.endswith("%") for text in rows.texts(name)], 100, 1)
        marks[marks > 1] = np.nan
        if len(marks) < FEWEST_TELLING and not (marks < 1).any():  # People type 1 beside a label that they are sure of.
            marks[:] = np.nan
    known = marks[~np.isnan(marks)]
    fitting = (places for places in range(SHOWN_DECIMALS) if np.allclose(known.round(places), known, 0, 1e-9))
    return marks, 10.0 ** -next(fitting, SHOWN_DECIMALS)
