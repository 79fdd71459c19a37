"""Finding the export that a table began as, and the labels that a person has changed in it since.

People edit the labels, and leave `label_source` and the confidence alone, so those columns say which export it was.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from fewlabel.answers.labels import Labels
from fewlabel.answers.rows import Rows
from fewlabel.arrays import Array, Floats, Mask
from fewlabel.errors import FewlabelError, counted
from fewlabel.store import MODEL, PERSON, ProjectFile
from fewlabel.store.sheets import Export
from fewlabel.tables import as_text, fold
from fewlabel.tables.numbers import read_numbers
from fewlabel.tasks.predictions import SHOWN_DECIMALS, Predictions

RECENT_EXPORTS = 5
FEWEST_SHUFFLED = 10
# So many labels, and such a share of those that nobody asked for, must equal the model's to suggest an export.
FEWEST_TELLING, TELLING_SHARE = 20, 0.9


class Edits(NamedTuple):
    """Each mask has an entry for each row."""

    export: Export | None  # None if the project has no record of it.
    typed: Mask  # The labels that are a person's doing.
    unclear: Mask  # The labels that may be a person's, or the model's.
    emptied: Mask
    is_certain: bool  # Whether it cannot have been another export.


class _Fit(NamedTuple):
    export: Export
    makers: Array  # Who gave each label, as the export had it.
    other_maker: Mask  # The table says that no person gave the label, and the export does not say the same.
    other_mark: Mask
    distance: tuple[int, int]
    is_shuffled: bool  # The table has the export's marks, but beside other ids.


def find_edits(
    file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], hint: int | None, present: Callable[[], Export]
) -> Edits | None:
    """None if the table is no export.

    `hint` is the export that was last at the table's path. `present` makes the one that would be written now.
    """
    table = _Table(rows, {MODEL, *(fold(vote.source) for vote in file.log.state().outside.values())})
    # Without `label_source`, it takes the confidences to show that a table is an export. Any file may take its path.
    if not (table.has_makers or table.has_exact_marks or (table.has_marks and hint is not None)):
        return None
    best, is_shuffled = _closest(table, file.sheets.exports(file.task.predictions), hint)
    if not table.has_makers and (not best or best[0].distance[0] > table.mark_count / 2):
        return None
    if is_shuffled and best[0].distance[0]:
        raise _sorted_alone(rows)
    if table.has_marks and (not best or best[0].distance[0] > len(saved) / 100):
        # An export from a release that kept no record, or from a read-only copy, may still be today's.
        best = min(best, [table.fit(present())], key=lambda fits: fits[0].distance if fits else (np.inf,))
    has_label = np.array(list(map(bool, saved)), bool)
    if not best or best[0].distance[0] > len(saved) / 2:
        return Edits(None, has_label & table.by_person, has_label & ~table.by_person, has_label & False, False)

    best = [fit for fit in best if fit.export.id == hint] or best
    shown = [_shown_labels(fit.export, rows.positions) for fit in best]
    untouched = [np.array(labels.untouched(one, saved), bool) for one in shown]
    chosen = int(np.argmax([same.sum() for same in untouched]))
    fit, same = best[chosen], untouched[chosen]
    if _is_sorted_alone(shown[chosen], saved, int((~same).sum()), labels):
        raise _sorted_alone(rows)
    is_exact = not (fit.other_maker | (fit.other_mark & same)).any()
    is_foreign = fit.other_maker | (fit.other_mark & (not is_exact))
    confirmed = table.by_person & (fit.makers != PERSON)
    typed = has_label & (confirmed | (~same & ~is_foreign))
    unclear = has_label & ~typed & ~same
    for rival in best if not table.has_marks else ():
        other_guess = table.predictions(rival.export).guesses != table.predictions(fit.export).guesses
        unclear |= has_label & ~typed & (fit.makers == MODEL) & other_guess
    is_certain = is_exact and (fit.export.id == hint or (len(best) == 1 and table.has_marks))
    return Edits(fit.export, typed, unclear, ~has_label & ~same, is_certain)


def _is_sorted_alone(shown: list[str], saved: list[str], changed: int, labels: Labels) -> bool:
    """Whether the labels are the exported ones, in blocks, with about as many on other rows as chance would put."""
    if not FEWEST_SHUFFLED <= changed < len(saved) or len(list(groupby(saved))) != len(set(saved)):
        return False
    counts = Counter(map(labels.key, saved))
    by_chance = len(saved) - sum(count**2 for count in counts.values()) / len(saved)
    return counts == Counter(map(labels.key, shown)) and changed > by_chance / 2


def _sorted_alone(rows: Rows) -> FewlabelError:
    return FewlabelError(
        f"In {rows.source.name}, the labels seem to have been sorted without the rest of their rows, so nothing was "
        "stored. Undo that sort, and select all columns before you sort."
    )


def _closest(table: "_Table", exports: Iterable[Export], hint: int | None) -> tuple[list[_Fit], bool]:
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


def check_not_an_export(
    file: ProjectFile, rows: Rows, labels: Labels, saved: list[str], new: set[int], hint: int | None
) -> str | None:
    """An export that has lost our columns looks like a person's list. Refuse a likely one, or return a note on it."""
    asked = file.handouts.latest(rows.positions[row] for row in new)
    unasked = [row for row in new if rows.positions[row] not in asked]
    for export in (
        islice(file.sheets.exports(file.task.predictions), RECENT_EXPORTS) if len(unasked) >= FEWEST_TELLING else ()
    ):
        guessed = [row for row in unasked if rows.positions[row] not in export.given]
        shown = _shown_labels(export, [rows.positions[row] for row in guessed])
        same = sum(labels.untouched(shown, [saved[row] for row in guessed]))
        if same < max(FEWEST_TELLING, TELLING_SHARE * len(guessed)):
            continue
        finding = f"{counted(same, 'label')} in {rows.source.name} are the model's own from an export"
        if export.id == hint or 2 * len(rows.positions) > len(export.predictions):
            raise FewlabelError(
                f"{finding}, and it has no column label_source, so nothing was stored. To store only your corrections, "
                "keep that column. To confirm every label, add it with 'person' in each row."
            )
        return f"{finding}, and now count as a person's. If nobody checked them, run `fewlabel undo`."
    return None


class _Table:
    def __init__(self, rows: Rows, machines: set[str]) -> None:
        self._positions = np.array(rows.positions, int)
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
        distance = int((other_maker | other_mark).sum()), int((self._makers != makers).sum()) * self.has_makers
        is_shuffled = self.has_exact_marks and other_mark.sum() >= max(FEWEST_SHUFFLED, self.mark_count / 2)
        if is_shuffled := is_shuffled and self.mark_count == (makers == MODEL).sum():
            ours, theirs = np.sort(marks[makers == MODEL]), np.sort(self._marks[~np.isnan(self._marks)])
            is_shuffled = np.allclose(ours, theirs, 0, self._step + np.nanmax(slack))
        return _Fit(export, makers, other_maker, other_mark, distance, bool(is_shuffled))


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


def _shown_labels(export: Export, positions: list[int]) -> list[str]:
    by_model = export.predictions.at(np.array(positions, int)).labels()
    return [
        as_text(export.given[position][0] if position in export.given else label)
        for position, label in zip(positions, by_model, strict=True)
    ]
