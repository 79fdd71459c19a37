"""Finding items by id. A spreadsheet or a data frame may have changed an id, but that never leads to another item."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property

from fewlabel.errors import FewlabelError, listing
from fewlabel.store import ProjectFile
from fewlabel.tables import Cell, as_cell, as_text, storable
from fewlabel.tables.cells import KEPT_DIGITS, readings
from fewlabel.tables.guarding import unguard
from fewlabel.tables.schema.numbers import unit_of

MOST_CANDIDATES = 200
# No spreadsheet writes a number with a leading zero, or with more digits than it keeps.
INTACT = re.compile(rf"0\d+|\d{{{KEPT_DIGITS},}}[1-9]")
SPREADSHEET_ADVICE = "If a spreadsheet changed the ids, ask for an .xlsx file, which keeps them as text."

Fits = Callable[[int, int], bool]  # Whether the other cells of a row are those of the item at a position.


def find_positions(
    file: ProjectFile, ids: Sequence[object], *, is_plain_text: bool = False, fits: Fits | None = None
) -> list[int]:
    """A string is taken as written, unless it comes from a file of plain text, where a number looks the same."""
    cells = [as_cell(id) for id in ids]
    texts = [storable(as_text(cell)) for cell in cells]
    exact, finder = file.items.positions(texts), _Finder(file)
    is_intact = not is_plain_text or any(map(INTACT.fullmatch, exact))
    positions = []
    for row, (cell, text) in enumerate(zip(cells, texts, strict=True)):
        if text in exact and ((isinstance(cell, str) and is_intact) or not finder.may_be_rewritten(text)):
            positions.append(exact[text])
            continue
        if not (candidates := finder.candidates(cell, text, exact.get(text))):
            unknown = [text, *(other for other in dict.fromkeys(texts) if other not in exact and other != text)]
            problem = f"The project has no item with the id {listing(unknown, 3)}, so nothing was stored."
            raise FewlabelError(f"{problem} {SPREADSHEET_ADVICE}")
        is_clear = len(candidates) == 1 and (text in exact or len(readings(text)) < 2)
        fitting = candidates if is_clear else [known for known in candidates if fits and fits(row, known)]
        if len(fitting) != 1 or len(candidates) > MOST_CANDIDATES:
            problem = f"It is not clear which item has the id {text!r} (it may be {file.items.listed(candidates, 3)})"
            advice = f"Keep the item's own columns beside the id. {SPREADSHEET_ADVICE}"
            raise FewlabelError(f"{problem}, so nothing was stored. {advice}")
        positions.append(fitting[0])
    return positions


class _Finder:
    def __init__(self, file: ProjectFile) -> None:
        self._file = file

    @cached_property
    def _numbers(self) -> list[tuple[Decimal, int]]:
        """The values of the ids that a spreadsheet would rewrite, in order, each with its item."""
        ids = self._file.items.ids_like_numbers() if self._file.setting("layout")["id"] else []
        return sorted((one.value, position) for id, position in ids if not unit_of(id) for one in readings(id))

    def may_be_rewritten(self, text: str) -> bool:
        """Whether another id could have turned into this one."""
        return text.startswith("'") or bool(self._numbers)

    def candidates(self, cell: Cell, text: str, exact: int | None) -> list[int]:
        """The items whose id may have been saved as this text."""
        trimmed = text.strip()
        spellings = [text, unguard(trimmed), *(unicodedata.normalize(form, trimmed) for form in ("NFC", "NFD"))]
        spellings += [" " * spaces + trimmed for spaces in (1, 2, 3)]  # A file's name may start with what CSV loses.
        numbers = [] if unit_of(trimmed) else readings(trimmed)
        found = set[int]()
        for value, step in numbers:
            if value == value.to_integral_value():
                spellings.append(str(int(value)))
            # A whole number from Python, JSON or Parquet has all its digits.
            slack = Decimal(0) if isinstance(cell, int) and exact is not None else _slack(trimmed, value, step)
            start = bisect_left(self._numbers, value - slack, key=lambda pair: pair[0])
            end = bisect_right(self._numbers, value + slack, key=lambda pair: pair[0])
            found.update(position for _, position in self._numbers[start : min(end, start + MOST_CANDIDATES + 1)])
        return sorted(found.union(self._file.items.positions(spellings).values()))


def _slack(text: str, value: Decimal, step: Decimal) -> Decimal:
    """How far from its id a number may have been rounded."""
    lost_digits = Decimal(1).scaleb(value.adjusted() + 1 - KEPT_DIGITS)
    if "e" in text.casefold():
        return max(step / 2, lost_digits)
    is_rounded = lost_digits > 1 and (value % lost_digits == 0 or Decimal(float(value)) == value)
    return lost_digits if is_rounded else Decimal(0)
