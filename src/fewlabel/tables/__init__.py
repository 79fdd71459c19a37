"""Reading and writing tables. To read another format, write a function and name it in `READERS`."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.tables.archives import ARCHIVE_SUFFIXES, read_archive
from fewlabel.tables.cells import could_become
from fewlabel.tables.delimited import read_delimited, read_lines
from fewlabel.tables.documents import EXTRACTORS
from fewlabel.tables.encoding import is_frame
from fewlabel.tables.features import as_features, read_features
from fewlabel.tables.folders import read_document, read_folder
from fewlabel.tables.layout import ColumnChoice, Layout
from fewlabel.tables.reading import Reading
from fewlabel.tables.references import read_references
from fewlabel.tables.source import LONGEST_CELL, Cell, Source, as_cell, as_text, fold, storable
from fewlabel.tables.typed import from_frame, from_records, read_json, read_parquet
from fewlabel.tables.workbooks import read_workbook

__all__ = ["Cell", "ColumnChoice", "Layout", "Source", "as_cell", "as_text", "could_become", "fold", "read", "storable"]

READERS: dict[str, Callable[[Path, Reading], Source]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_lines,
    ".ris": read_references,
    ".nbib": read_references,
    ".ciw": read_references,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    ".xls": read_workbook,
    ".ods": read_workbook,
    ".npy": read_features,
}


def read(data: Any, expected: Sequence[str] = ()) -> Source:
    """Read a path, a frame, a matrix, or a list of texts or records. `expected` columns help to find the header."""
    if isinstance(data, Source):
        return data
    if hasattr(data, "ndim") and not is_frame(data) and data.ndim == 2:  # This is an array or a tensor.
        rows = as_features(data).tolist()
        source = Source([f"feature_{i}" for i in range(data.shape[1])], rows)
    elif isinstance(data, str | PathLike):
        source = _read_path(Path(data), Reading(expected))
    else:
        source = from_frame(data) if is_frame(data) else from_records(list(data))
    texts = (cell for row in source.rows for cell in row if isinstance(cell, str))
    if source.is_table and len(longest := max(texts, key=len, default="")) > LONGEST_CELL:
        number = next(number for number, row in enumerate(source.rows) if longest in row)
        raise FewlabelError(f"{source.place(number)}: a cell is longer than {LONGEST_CELL:,} characters, the limit.")
    return source


def _read_tables(paths: list[Path], reading: Reading) -> Source:
    first, *others = (_read_path(path, reading) for path in paths)
    if any(other.columns != first.columns for other in others):
        raise FewlabelError(f"The tables beside {first.name} do not all have its columns.")
    return Source(first.columns, [row for one in (first, *others) for row in one.rows]) if others else first


def _read_path(path: Path, reading: Reading) -> Source:
    if path.is_dir():
        return read_folder(path, lambda paths: _read_tables(paths, reading))
    if not path.exists():
        raise FewlabelError(f"There is no file or folder {path}.")
    if path.suffix.lower() in ARCHIVE_SUFFIXES:
        return read_archive(path, reading, _read_path)
    if path.suffix.lower() in EXTRACTORS.keys() - READERS.keys():
        return read_document(path)
    if (reader := READERS.get(path.suffix.lower() or ".csv")) is None:
        endings = ", ".join(dict.fromkeys([*READERS, *EXTRACTORS, *ARCHIVE_SUFFIXES]))
        raise FewlabelError(f"Cannot read {path.name}. Give a folder, or a file ending in {endings}.")
    try:
        return reader(path, reading)
    except UnicodeError as error:
        raise FewlabelError(f"{path.name} is not text in one encoding. Save it as UTF-8.") from error
