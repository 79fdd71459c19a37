"""Turning raw table columns into features: numbers are standardised, and categories become indicators."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError, listing
from fewlabel.tables.values import as_cell
from fewlabel.terminal import TERMINAL_CODES

MOST_CATEGORIES = 100
LARGEST_DEVIATION = 8  # One wild value must not set the scale of the whole row.
NUMBER_TYPES = ({int}, {float}, {bool})  # A column of objects holds numbers if its types are one of these sets.


class Categories(NamedTuple):
    """A column of categories. A gap has the name ""."""

    names: list[str]
    codes: Ints  # The place of each row's category among the names.

    @classmethod
    def of(cls, values: Iterable[str]) -> Categories:
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(value, len(places)) for value in values], int)
        return cls(list(places), codes)


Columns = Mapping[str, Floats | Categories]  # Numbers have NaN for a gap.


@dataclass(frozen=True)
class TableTransform:
    """What was learned from the columns, as plain values that can be stored as JSON."""

    numbers: dict[str, Sequence[float]]  # Each column's mean, its standard deviation, and 1 if it had gaps.
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, columns: Columns) -> TableTransform:
        numbers: dict[str, Sequence[float]] = {}
        categories = {}
        for name, values in columns.items():
            if isinstance(values, Categories):
                counts = Counter[str]()
                for value, count in zip(values.names, np.bincount(values.codes).tolist(), strict=True):
                    counts[bare(value)] += count
                categories[name] = sorted(value for value, _ in counts.most_common(MOST_CATEGORIES))
            elif len(known := values[np.isfinite(values)]):
                tamed = np.clip(known, *np.quantile(known, [0.001, 0.999], method="nearest"))
                deviation = float(tamed.std()) if tamed.min() < tamed.max() else 1.0
                numbers[name] = [float(tamed.mean()), deviation or 1.0, int(len(known) < len(values))]
        if not numbers and not categories:
            raise FewlabelError("The table has no column with values to learn from.")
        return cls(numbers, categories)

    @property
    def width(self) -> int:
        return sum(1 + int(gaps) for *_, gaps in self.numbers.values()) + sum(map(len, self.categories.values()))

    def __call__(self, columns: Columns) -> Floats:
        if missing := [name for name in (*self.numbers, *self.categories) if name not in columns]:
            raise FewlabelError(f"The table lacks columns that the model uses: {listing(missing)}.")
        parts: list[Array] = []
        for name, (mean, deviation, has_gaps) in self.numbers.items():
            values = _numbers(name, columns[name])
            known = np.isfinite(values)
            parts.append(np.clip(np.where(known, values - mean, 0) / deviation, -LARGEST_DEVIATION, LARGEST_DEVIATION))
            if has_gaps:
                parts.append(~known)
        for name, names in self.categories.items():
            given, codes = columns[name], {value: code for code, value in enumerate(names)}
            given = given if isinstance(given, Categories) else Categories.of(map(category, map(as_cell, given)))
            found = np.array([codes.get(value, codes.get(bare(value), -1)) for value in given.names], np.int16)
            parts.append(found[given.codes] == np.arange(len(names), dtype=np.int16)[:, None])
        return np.ascontiguousarray(np.vstack(parts, dtype=np.float32).T)


def _numbers(name: str, values: Floats | Categories) -> Floats:
    if not isinstance(values, Categories):
        return values
    try:
        return np.asarray(np.array([value or np.nan for value in values.names], float)[values.codes])
    except ValueError as error:
        raise FewlabelError(f"The column {name!r} must hold numbers.") from error


def category(value: object) -> str:
    """Return one spelling for a category, whatever its letter case and spacing."""
    return "" if value is None else " ".join(str(value).split()).casefold()


def bare(value: object) -> str:
    """Remove a closing full stop, and what a terminal or a fixed-width export leaves around a value."""
    return TERMINAL_CODES.sub("", str(value)).removesuffix(".")


def is_frame(data: object) -> bool:
    return hasattr(type(data), "columns") or hasattr(data, "columns") or hasattr(data, "column_names")


def frame_names(frame: Any) -> list[Any]:
    """Return the columns' names of a pandas or Polars frame, an Arrow table or a Hugging Face dataset."""
    names = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    if repeated := [name for name, count in Counter(map(str, names)).items() if count > 1]:
        raise FewlabelError(f"The frame has several columns named {listing(repeated)}. Rename them.")
    return names


def _values(column: Any) -> Array:
    values = np.asarray(column if hasattr(column, "__array__") else list(column))
    if values.dtype.kind in "OU" and hasattr(column, "isna"):
        return np.where(column.isna(), None, values)  # type: ignore[call-overload, no-any-return]
    return values


def typed_columns(frame: Any) -> Columns:
    """Return a frame's columns as numbers or categories. A column of vectors becomes one column per coordinate."""
    columns: dict[str, Floats | Categories] = {}
    for key in frame_names(frame):
        name, values = str(key), _values(frame[key])
        if values.dtype == object and len(values) and isinstance(values[0], list | np.ndarray):
            values = np.stack(list(values))
        if values.ndim == 2:
            columns |= {f"{name}[{i}]": part for i, part in enumerate(values.T.astype(float))}
        elif values.dtype.kind in "Mm":
            seconds = values.astype(f"{values.dtype.kind}8[s]").astype(float)
            columns[name] = np.where(np.isnat(values), np.nan, seconds)
        elif values.dtype.kind in "fiub" or set(map(type, values)) - {type(None)} in NUMBER_TYPES:
            columns[name] = values.astype(float)
        else:
            columns[name] = Categories.of(map(category, values))
    return columns
