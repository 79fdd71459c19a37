"""One sheet of a workbook. Only its filled cells count, so a stray cell far away costs no more than any other."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

SparseRow = tuple[int, dict[int, Any]]  # A row's number, and its filled cells by their columns. Both count from 0.


class Merge(NamedTuple):
    """A merged range, of which only the first column matters: a title that is merged sideways stays one cell."""

    top: int
    bottom: int
    column: int


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[SparseRow]]  # Each call goes through the rows that have a filled cell, from the top.
    merges: Sequence[Merge]
    has_comments: bool = False

    @cached_property
    def counts(self) -> Counter[int]:
        """The number of filled cells in each column that has any."""
        return Counter(chain.from_iterable(cells for _, cells in self.rows()))

    def grid(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield line numbers and cells, without the rows and columns that are empty, and without trailing blanks."""
        columns = sorted(self.counts)
        widths = {column: width for width, column in enumerate(columns, 1)}
        for number, cells in self._unmerged():
            yield number + 1, [cells.get(column, "") for column in columns[: widths[max(cells)]]]

    def _unmerged(self) -> Iterator[SparseRow]:
        """Give a merged cell's value to each row that it covers. A row that has nothing of its own stays empty."""
        starting: dict[int, list[Merge]] = {}
        for merge in self.merges:
            starting.setdefault(merge.top, []).append(merge)
        held: dict[Merge, Any] = {}
        for number, cells in self.rows():
            held = {merge: value for merge, value in held.items() if number <= merge.bottom}
            held |= {merge: cells[merge.column] for merge in starting.get(number, ()) if merge.column in cells}
            yield number, cells | {merge.column: value for merge, value in held.items()}


def is_filled(value: object) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None
