"""Reading and writing tables. To read another format, write a function and name it in `READERS`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from fewlabel.errors import FewlabelError
from fewlabel.tables.cells import could_become
from fewlabel.tables.combining import read_several
from fewlabel.tables.delimited.reader import read_delimited, read_lines
from fewlabel.tables.encoding import is_frame
from fewlabel.tables.features import as_features, read_features
from fewlabel.tables.folders.archives import ARCHIVE_SUFFIXES, read_archive
from fewlabel.tables.folders.documents import EXTRACTORS
from fewlabel.tables.folders.file_kinds import Kind, kind_of
from fewlabel.tables.folders.reader import read_documents, read_folder
from fewlabel.tables.layout import ColumnChoice, Layout
from fewlabel.tables.nesting import with_nested_fields
from fewlabel.tables.reading import Reading
from fewlabel.tables.records import from_columns, from_records, read_json
from fewlabel.tables.references import is_references_file, read_references
from fewlabel.tables.source import Source
from fewlabel.tables.typed import from_frame, from_matrix, read_parquet
from fewlabel.tables.values import Cell, as_cell, as_text, fold, storable
from fewlabel.tables.workbooks.reader import read_workbook

__all__ = [
    "ANSWERS",
    "Cell",
    "ColumnChoice",
    "Layout",
    "Reading",
    "Source",
    "as_cell",
    "as_text",
    "could_become",
    "fold",
    "paths_among",
    "read",
    "storable",
]

ANSWERS = Reading(("id", "label"), quotes=True)  # An item's text must never pass for further rows of answers.
READERS: dict[str, Callable[[Path, Reading], Source]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".txt": read_lines,
    ".ris": read_references,
    ".nbib": read_references,
    ".ciw": read_references,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".xls": read_workbook,
    ".ods": read_workbook,
    ".npy": read_features,
}


def read(data: Any, reading: Reading | None = None) -> Source:
    """Read a path or several, a frame, a matrix, or a list of texts or records."""
    if isinstance(data, Source):
        return data
    reading = reading or Reading()
    if hasattr(data, "ndim") and not is_frame(data) and data.ndim == 2:  # This is an array or a tensor.
        source = from_matrix(as_features(data))
    elif is_frame(data):
        source = from_frame(data)
    elif isinstance(data, Mapping):
        source = from_columns(data)
    else:
        data = [Path(data)] if isinstance(data, str | PathLike) else list(data)
        paths = paths_among(data)
        source = _read_paths(paths, reading) if paths else from_records(data)
    source = replace(with_nested_fields(source, reading.expected), reading=replace(reading, files=source.reading.files))
    source.check_cell_lengths()
    return source


def paths_among(data: Any) -> list[Path]:
    """A list of strings is a list of texts, unless each names a file of a known format."""
    if isinstance(data, str | PathLike):
        return [Path(data)]
    are_paths = isinstance(data, list | tuple) and all(map(_is_path, data))
    return list(map(Path, data)) if are_paths else []


def _is_path(value: object) -> bool:
    if isinstance(value, str):
        return Path(value).suffix.lower() in (*READERS, *ARCHIVE_SUFFIXES) and Path(value).is_file()
    return isinstance(value, PathLike)


def _read_paths(paths: list[Path], reading: Reading) -> Source:
    if _are_documents(paths, reading):
        return read_documents(paths)
    return read_several(paths, partial(_read_path, reading=reading))


def _read_tables(paths: list[Path], reading: Reading) -> Source:
    return _read_paths(paths, replace(reading, files="tables"))


def _are_documents(paths: list[Path], reading: Reading) -> bool:
    """By itself, a .txt file has one item per line."""
    suffixes = {path.suffix.lower() for path in paths}
    are_texts = suffixes <= EXTRACTORS.keys() and all(map(Path.is_file, paths))
    return are_texts and (suffixes != {".txt"} or reading.files == "documents")


def _read_path(path: Path, reading: Reading) -> Source:
    if path.is_dir():
        return read_folder(path, reading, partial(_read_tables, reading=reading), _kind_in_folder)
    if not path.exists():
        raise FewlabelError(f"There is no file or folder {path}.")
    suffix = path.suffix.lower() or ".csv"
    if suffix in ARCHIVE_SUFFIXES:
        return read_archive(path, reading, _read_path)
    if _are_documents([path], reading):
        return read_documents([path])
    if (reader := read_references if _holds_references(path) else READERS.get(suffix)) is None:
        endings = ", ".join(dict.fromkeys([*READERS, *EXTRACTORS, *ARCHIVE_SUFFIXES]))
        raise FewlabelError(f"Cannot read {path.name}. Give a folder, or a file ending in {endings}.")
    try:
        return reader(path, reading)
    except UnicodeError as error:
        raise FewlabelError(f"{path.name} is not text in one encoding. Save it as UTF-8.") from error


def _holds_references(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and is_references_file(path)


def _kind_in_folder(path: Path) -> Kind:
    return Kind.TABLE if _holds_references(path) else kind_of(path)
