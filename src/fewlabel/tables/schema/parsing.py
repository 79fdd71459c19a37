"""Reading a column of numbers or dates in its settled style."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.errors import FewlabelError, UnreadableCellError, counted, listing
from fewlabel.tables.polars import pl
from fewlabel.tables.schema.numbers import is_missing, tidy
from fewlabel.tables.schema.shapes import Spelling, Written
from fewlabel.tables.schema.styles import Style, Survey, settle, survey_of_sample
from fewlabel.tables.source import Source
from fewlabel.tables.values import as_text

FEW_ODD = 4


@dataclass
class Parser:
    """Reads one column's batches in their order, and counts the odd cells, which it leaves empty."""

    style: Style
    factor: Callable[[Spelling], float | None]
    plain_factor: float = 1
    odd_count: int = 0
    first_odd: int = 0
    _start: int = 0

    @classmethod
    def converting(cls, style: Style, survey: Survey) -> Parser:
        """Make a parser that converts each value into the column's unit."""
        are_fractions = style.unit == "%" and not style.is_small and survey.is_small("")  # A sheet has 50% as 0.5.
        plain = 100 if are_fractions else style.factor("") or 1
        return cls(
            style, lambda one: style.factor(one.unit, one.currency) if one.unit or one.currency else plain, plain
        )

    def __call__(self, column: pl.Series) -> Floats:
        style = self.style
        written = Written(column, style.decimal or ".")
        values = written.numbers * self.plain_factor
        is_odd = np.zeros(len(values), bool)
        if style.is_date and len(written.plain):  # Only a spreadsheet's typed number is a count of days.
            is_odd = np.isfinite(values) & (column.dtype == pl.String)
        if len(written.rows):
            read = written.read_days(style.dates == "dmy") if style.is_date else None
            values[written.rows] = written.read_numbers(style.decimal or ".", self.factor) if read is None else read
            gaps = [shape for shape in written.shapes.unique() if is_missing(tidy(shape))]
            is_odd[written.rows] = np.isnan(values[written.rows]) & ~written.shapes.is_in(gaps).to_numpy()
        if is_odd.any():
            self.first_odd = self.first_odd if self.odd_count else self._start + int(is_odd.argmax())
            self.odd_count += int(is_odd.sum())
        self._start += len(values)
        values[is_odd] = np.nan
        return values

    def problem(self, source: Source, name: str) -> str:
        """Describe the first odd cell."""
        cell = as_text(source.rows[self.first_odd][source.index(name)])[:40]
        unit = self.style.currency + self.style.unit
        kind = "dates" if self.style.is_date else f"numbers in {unit!r}" if unit else "numbers"
        return f"{source.place(self.first_odd)}: the column {name!r} holds {kind}, but here it has {cell!r}."

    def remarks(self, source: Source, name: str, survey: Survey, settled: Style | None) -> list[str]:
        """Say what was left out or converted. If that is most of the column, it is not the one that was settled."""
        notes, unit = [], self.style.unit
        if self.odd_count > max(FEW_ODD, survey.filled_count / 2):
            raise FewlabelError(f"{self.problem(source, name)} Most of the column is like that, so nothing was read.")
        if self.odd_count:
            notes.append(
                f"{self.problem(source, name)} {counted(self.odd_count, 'such cell')} will count as empty. "
                "To read a column as categories, make the project with --categories."
            )
        units = [one for one in survey.tally("unit") if self.style.factor(one)]
        has_plain = survey.number_count > survey.tally("unit").total() + survey.tally("currency").total()
        if settled and unit != settled.unit:
            notes.append(f"The column {name!r} had no unit so far. It is taken to have been in {unit!r}.")
        elif others := [one for one in units if one.casefold() != unit.casefold()]:
            base = repr(unit) if unit else "plain numbers"
            notes.append(f"In the column {name!r}, values in {listing(others)} are converted into {base}.")
        if unit and has_plain and self.plain_factor == 1:
            notes.append(f"In the column {name!r}, numbers with no unit are taken to be in {unit!r}.")
        return notes


def read_numbers(source: Source, name: str) -> list[float | None]:
    """Read a column in which every cell counts, such as one of labels. Units are left to the caller."""
    surveys = {name: Survey(source.column(name))}
    if surveys[name].tally("unclear_mark"):
        surveys[""] = survey_of_sample(source)
    style = replace(settle(replace(source, notes=[]), name, surveys, {}), unit="", currency="")
    parser = Parser(style, lambda one: 1 if one.is_exact and one.mark in (None, style.decimal) else None)
    values = [value for part in source.column(name) for value in parser(part).tolist()]
    if parser.odd_count:
        raise UnreadableCellError(f"{parser.problem(source, name)} Correct or empty that cell.")
    return [value if abs(value) < np.inf else None for value in values]
