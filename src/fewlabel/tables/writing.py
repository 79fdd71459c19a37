"""Writing a table to a file, in the format that its name asks for."""

# A dataclass reads its annotations, which would import Polars.
from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.tables.batches import Batches, frame_of, rows_of
from fewlabel.tables.cells import KEPT_DIGITS
from fewlabel.tables.guarding import guarded_column
from fewlabel.tables.polars import pl
from fewlabel.tables.reading import Reading
from fewlabel.tables.references import write_ris
from fewlabel.tables.retyping import Typing, one_type, value_typings
from fewlabel.tables.schema.styles import Style
from fewlabel.tables.source import Source
from fewlabel.tables.values import Cell, as_text, cells_of, storable, texts_of
from fewlabel.terminal import printable

SHEET_ROWS, SHEET_CELL = 1_048_576, 32_767
SHEET_FORMATS = {str: "@", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
FIRST_SHEET_DAY = date(1900, 3, 1)  # Spreadsheets disagree about the days before.


@dataclass(frozen=True)
class Output:
    """A table on its way to a file. Its batches are made as they are needed."""

    columns: list[str]
    frames: Callable[[], Iterable[pl.DataFrame]]
    nested: Mapping[str, list[str]] = field(default_factory=dict)  # As in a `Source`.
    # The columns in which a text may stand for a number or a date, each with its style if that is settled.
    untyped: Mapping[str, Style | None] = field(default_factory=dict)
    readings: Sequence[Reading] = ()  # How the user said to read the files that the rows are from.
    # The columns whose texts are lists in a format that has those, each with what turns a text into its list.
    lists: Mapping[str, Callable[[str], list[str]]] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: list[str], rows: Iterable[list[Cell]]) -> Self:
        return cls(columns, Batches.of(rows, len(columns)).frames)

    def rows(self) -> Iterator[list[Cell]]:
        return chain.from_iterable(rows_of(part) for frame in self.frames() for part in frame.iter_slices(4096))

    def flat(self) -> Output:
        """Keep the fields of nested records, for a format that has only plain cells."""
        return self._without(set(self.nested))

    def deep(self) -> Output:
        """Keep nested records as they came, and make lists of the texts that stand for them."""
        table = self._without({name for names in self.nested.values() for name in names})

        def frames() -> Iterator[pl.DataFrame]:
            splits = list(map(self.lists.get, table.columns))
            return (frame_of(map(_as_lists, frame, splits, strict=True)) for frame in table.frames())

        return replace(table, frames=frames, lists={}) if self.lists else table

    def _without(self, names: set[str]) -> Output:
        kept = [index for index, name in enumerate(self.columns) if name not in names]
        columns = [self.columns[index] for index in kept]
        untyped = {name: style for name, style in self.untyped.items() if name not in names}

        def frames() -> Iterator[pl.DataFrame]:
            return (frame_of(map(frame.to_series, kept)) for frame in self.frames())

        return replace(self, columns=columns, frames=frames, nested={}, untyped=untyped) if names else self


def _as_lists(column: pl.Series, split: Callable[[str], list[str]] | None) -> pl.Series:
    if split is None:
        return column
    texts = column.cast(pl.String)
    distinct = texts.drop_nulls().unique()
    lists = pl.Series(values=list(map(split, distinct)), dtype=pl.List(pl.String))
    return lists.gather(texts.cast(pl.Enum(distinct)).to_physical())


def write(path: Path | None, table: Output) -> None:
    """Write the table to `path`, or as CSV to standard output if there is no path."""
    if path is None:
        sys.stdout.writelines(map(printable if sys.stdout.isatty() else str, _csv_texts(table, ",")))
        return
    writer = writer_for(path)
    with replacing(path) as draft:
        writer(draft, table)


def writer_for(path: Path) -> Callable[[Path, Output], None]:
    if (writer := WRITERS.get(path.suffix.lower() or ".csv")) is None:
        raise FewlabelError(f"Cannot write {path.name}. Give a name that ends in {', '.join(WRITERS)}.")
    return writer


def _csv_texts(table: Output, separator: str) -> Iterator[str]:
    table = table.flat()
    header = frame_of(pl.Series([storable(name)]) for name in table.columns)
    for frame in chain([header], table.frames()):
        texts = (
            texts_of(column) if column.dtype.is_numeric() else guarded_column(texts_of(column)) for column in frame
        )
        cells = frame_of(_quoted(column, separator) for column in texts)
        yield cells.write_csv(include_header=False, separator=separator, line_terminator="\r\n", quote_style="never")


def _quoted(texts: pl.Series, separator: str) -> pl.Series:
    """Polars would not quote a leading space, which then reads as padding."""
    rows = texts.str.contains(f'^ |[{separator}"\r\n]').arg_true()
    quoted = '"' + texts.gather(rows).str.replace_all('"', '""', literal=True) + '"'
    return texts.clone().scatter(rows, quoted) if len(rows) else texts


def _delimited(separator: str, path: Path, table: Output) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_csv_texts(table, separator))


def _json(start: str, between: str, end: str, path: Path, table: Output) -> None:
    table = table.deep()
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(start)
        for number, row in enumerate(table.rows()):
            record = json.dumps(dict(zip(table.columns, row, strict=True)), ensure_ascii=False)
            file.write(between + record if number else record)
        file.write(end)


def _parquet(path: Path, table: Output) -> None:
    source, found = _typed(table.deep(), may_mix=False)
    typings = [typing or one_type(partial(source.batches.column, index)) for index, typing in enumerate(found)]
    nothing = frame_of(pl.Series(dtype=pl.Null) for _ in source.columns)
    with TemporaryDirectory() as folder:  # Polars streams a table that is larger than memory only from files.
        parts = [Path(folder, f"{number}.arrow") for number in range(len(source.batches.starts) - 1 or 1)]
        for part, frame in zip(parts, chain(source.batches.frames(), [nothing]), strict=False):
            named = zip(map(storable, source.columns), typings, frame, strict=True)
            pl.DataFrame({name: typing(column) for name, typing, column in named}).write_ipc(part, compression="lz4")
        with path.open("wb") as file:
            pl.scan_ipc(parts, glob=False).sink_parquet(file)


def _workbook(path: Path, table: Output) -> None:
    from xlsxwriter import Workbook

    source, typings = _typed(table.flat(), may_mix=True)
    if len(source.rows) >= SHEET_ROWS:
        raise FewlabelError(f"A sheet holds {SHEET_ROWS:,} rows. Write CSV or Parquet instead.")
    columns = (map(_sheet_cells, frame, typings, strict=True) for frame in source.batches.frames())
    rows = chain.from_iterable(zip(*batch, strict=True) for batch in columns)
    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet, widened = book.add_worksheet(), set()
        formats = {kind: book.add_format({"num_format": form}) for kind, form in SHEET_FORMATS.items()}
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([source.columns], rows)):
            for column, cell in enumerate(row):
                if isinstance(cell, date | time):
                    sheet.write_datetime(number, column, cell, formats[type(cell)])
                    if column not in widened:
                        widened.add(column)
                        sheet.set_column(column, column, 19)  # A date that does not fit shows as ####.
                elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
                    sheet.write(number, column, cell)
                elif len(written := storable(as_text(cell))) > SHEET_CELL:
                    raise FewlabelError(
                        f"In the row that starts with {as_text(row[0])[:60]!r}, {source.columns[column]!r} is too long "
                        f"for a sheet, which holds {SHEET_CELL:,} characters per cell. Write CSV instead."
                    )
                elif written:
                    sheet.write_string(number, column, written, formats[str])


def _sheet_cells(column: pl.Series, typing: Typing | None) -> list[Any]:
    """A cell that a sheet cannot hold as a number or a date stays as it is."""
    typed = typing(column) if typing else column.cast(pl.Float64) if _is_short_decimal(column) else column
    if typed.dtype in (pl.Date, pl.Datetime) and not getattr(typed.dtype, "time_zone", None):
        values = typed.set(~typed.cast(pl.Date).is_between(FIRST_SHEET_DAY, date.max).fill_null(False), None).to_list()
    else:
        values = typed.to_list() if typed.dtype == pl.Time else cells_of(typed)
    return [cell if value is None else value for value, cell in zip(values, cells_of(column), strict=True)]


def _is_short_decimal(column: pl.Series) -> bool:
    return column.dtype.is_decimal() and bool((column.cast(pl.String).str.len_bytes() <= KEPT_DIGITS + 1).all())


def _typed(table: Output, may_mix: bool) -> tuple[Source, list[Typing | None]]:
    source = Source(table.columns, Batches(table.frames(), len(table.columns)))
    typings = value_typings(source, table.untyped, table.readings, may_mix)
    return source, list(map(typings.get, table.columns))


WRITERS: dict[str, Callable[[Path, Output], None]] = {
    ".csv": partial(_delimited, ","),
    ".tsv": partial(_delimited, "\t"),
    ".json": partial(_json, "[\n", ",\n", "\n]\n"),
    ".jsonl": partial(_json, "", "\n", "\n"),
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".ris": lambda path, table: write_ris(path, table.flat().columns, table.flat().rows()),
}
