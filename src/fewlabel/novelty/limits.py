"""What a table's columns have held. Features cannot show that, since they clip numbers and drop new categories."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import starmap
from typing import Self

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Mask
from fewlabel.tables.encoding import Categories, Columns, bare

MOST_SINGLES = 0.01  # A column in which more rows than this have a category to themselves, such as names, is open.
FEW_SINGLES = 2


@dataclass(frozen=True)
class Limits:
    """All are plain values that can be stored as JSON. An empty cell is never outside."""

    numbers: dict[str, list[float]] = field(default_factory=dict)  # The least and the most that is not far outside.
    categories: dict[str, list[str]] = field(default_factory=dict)
    false_alarms: float = 0.0  # The share of the rows that are outside the limits of all the others.
    is_whole: bool = True  # Whether they come from all of the project's rows, and not from a sample.

    @classmethod
    def fit(cls, columns: Columns, is_whole: bool = True) -> Self:
        numbers, categories, strays, count = {}, {}, set[int](), 1
        for name, values in columns.items():
            if isinstance(values, Categories):
                names, codes = np.unique(list(map(bare, values.names)), return_inverse=True)
                codes, count = codes[values.codes], len(values.codes)
                singles = np.flatnonzero(((np.bincount(codes, minlength=len(names)) == 1) & (names != ""))[codes])
                if len(singles) <= max(MOST_SINGLES * count, FEW_SINGLES):
                    categories[name] = names.tolist()
                    strays.update(singles.tolist())
            elif reach := _reach(values):
                numbers[name], count = reach, len(values)
                ends = map(int, (np.nanargmin(values), np.nanargmax(values)))
                strays.update(row for row in ends if _is_stray(values, row))
        return cls(numbers, categories, len(strays) / count, is_whole)

    def outside(self, columns: Columns) -> Mask:
        """Mark the rows that have a number far outside its column's range, or a new category."""
        return reduce(np.logical_or, starmap(self._outside, columns.items()))

    def _outside(self, name: str, values: Floats | Categories) -> Mask:
        if isinstance(values, Categories):
            known = {"", *self.categories.get(name, map(bare, values.names))}
            return np.array([bare(one) not in known for one in values.names])[values.codes]
        low, high = self.numbers.get(name, (-np.inf, np.inf))
        return (values < low) | (values > high)


def _reach(values: Floats) -> list[float]:
    """A column that has only one value has no limits, since it gives no scale."""
    known = values[~np.isnan(values)]
    low, high = float(known.min(initial=np.inf)), float(known.max(initial=-np.inf))
    margin = recipe.COLUMN_REACH * (high - low)
    return [low - margin, high + margin] if high > low else []


def _is_stray(values: Floats, row: int) -> bool:
    reach = _reach(np.delete(values, row))
    return bool(reach) and not reach[0] <= values[row] <= reach[1]
