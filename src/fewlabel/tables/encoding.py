"""Turning raw table columns into features: numbers are standardised, and categories become indicators."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.errors import FewlabelError, listing
from fewlabel.terminal import TERMINAL_CODES

MOST_CATEGORIES = 100
LARGEST_DEVIATION = 8  # One wild value must not set the scale of the whole row.
NUMBER_TYPES = ({int}, {float}, {bool})  # A column of objects holds numbers if its types are one of these sets.

# A float array holds numbers, with NaN for a gap. An object array holds category names, with "" for a gap.
Columns = Mapping[str, Array]


@dataclass(frozen=True)
class TableTransform:
    """What was learned from the columns, as plain values that can be stored as JSON."""

    numbers: dict[str, Sequence[float]]  # Each column's mean, its standard deviation, and 1 if it had gaps.
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, columns: Columns) -> "TableTransform":
        from sklearn.preprocessing import StandardScaler

        numbers: dict[str, Sequence[float]] = {}
        categories = {}
        for name, values in columns.items():
            if values.dtype.kind != "f":
                commonest = Counter(map(_bare, values)).most_common(MOST_CATEGORIES)
                categories[name] = sorted(value for value, _ in commonest)
            elif len(known := values[np.isfinite(values)]):
                tamed = np.clip(known, *np.quantile(known, [0.001, 0.999], method="nearest"))
                scaler = StandardScaler().fit(tamed[:, None])
                numbers[name] = [float(scaler.mean_[0]), float(scaler.scale_[0]), int(len(known) < len(values))]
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
            try:
                values = np.where(columns[name] == "", np.nan, columns[name]).astype(float)[:, None]
            except ValueError as error:
                raise FewlabelError(f"The column {name!r} must hold numbers.") from error
            known = np.isfinite(values)
            parts.append(np.clip(np.where(known, values - mean, 0) / deviation, -LARGEST_DEVIATION, LARGEST_DEVIATION))
            if has_gaps:
                parts.append(~known)
        for name, names in self.categories.items():
            codes = {value: code for code, value in enumerate(names)}
            found = {value: codes.get(value, codes.get(_bare(value), -1)) for value in set(columns[name])}
            parts.append(np.array([found[value] for value in columns[name]])[:, None] == np.arange(len(names)))
        return np.hstack(parts, dtype=np.float32)


def category(value: object) -> str:
    """Return one spelling for a category, whatever its letter case and spacing."""
    return "" if value is None else " ".join(str(value).split()).casefold()


def _bare(value: object) -> str:
    """Remove a closing full stop, and what a terminal or a fixed-width export leaves around a value."""
    return TERMINAL_CODES.sub("", str(value)).removesuffix(".")


def is_frame(data: object) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


def frame_columns(frame: Any) -> dict[str, Array]:
    """Return the columns of a pandas or Polars frame, an Arrow table or a Hugging Face dataset, as they are."""
    names = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    if repeated := [name for name, count in Counter(map(str, names)).items() if count > 1]:
        raise FewlabelError(f"The frame has several columns named {listing(repeated)}. Rename them.")
    return {str(name): _values(frame[name]) for name in names}


def _values(column: Any) -> Array:
    values = np.asarray(column if hasattr(column, "__array__") else list(column))
    if values.dtype.kind in "OU" and hasattr(column, "isna"):
        return np.where(column.isna(), None, values)  # type: ignore[call-overload, no-any-return]
    return values


def typed_columns(frame: Any) -> Columns:
    """Return a frame's columns as numbers or categories. A column of vectors becomes one column per coordinate."""
    columns: dict[str, Array] = {}
    for name, values in frame_columns(frame).items():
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
            columns[name] = np.array([category(value) for value in values], object)
    return columns
