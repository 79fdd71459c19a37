"""Telling from their names what the files in a folder or an archive are, and which of them are the items."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path

from fewlabel.tables.folders.documents import EXTRACTORS
from fewlabel.tables.images import SUFFIXES

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods"}
TABLE_SUFFIXES |= {".xlsm", ".ris", ".nbib", ".ciw"}
COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # The module that opens each.
ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|copying|citation|changelog)\b.*", re.IGNORECASE)


class Kind(StrEnum):
    """Of two kinds with equally many files, the earlier one gives the items."""

    PICTURE = "picture"
    DOCUMENT = "document"
    TABLE = "table"
    OTHER = "other"


Groups = dict[Kind, list[Path]]


def suffix_of(path: Path) -> str:
    return path.suffix.lower().strip()


def kind_of(path: Path) -> Kind:
    suffix = suffix_of(path)
    if suffix in SUFFIXES:
        return Kind.PICTURE
    if suffix in EXTRACTORS:
        return Kind.DOCUMENT
    if suffix in COMPRESSORS:
        suffix = suffix_of(Path(path.stem))
    return Kind.TABLE if suffix in TABLE_SUFFIXES else Kind.OTHER


def grouped(paths: Sequence[Path], kind: Callable[[Path], Kind] = kind_of) -> Groups:
    """Sort files by kind. What a browser has saved in `page_files` beside `page.html` is only a part of that page."""
    page_parts = {path.with_name(f"{path.stem}_files") for path in paths if suffix_of(path) in (".html", ".htm")}
    groups: Groups = {one: [] for one in Kind}
    for path in paths:
        is_page_part = bool(page_parts) and not page_parts.isdisjoint(path.parents)
        groups[Kind.OTHER if is_page_part else kind(path)].append(path)
    return groups


def main_kind(groups: Groups, wanted: str | None = None) -> Kind | None:
    """Return the `wanted` kind or else the one with the most files. A README or a picture's caption does not count."""
    pictures = {name for path in groups[Kind.PICTURE] for name in (path.name, path.stem)}

    def counts(path: Path) -> bool:
        goes_with_a_picture = suffix_of(path) in (".txt", ".json", ".csv") and path.stem in pictures
        return not goes_with_a_picture and not ABOUT_THE_DATA.fullmatch(path.name)

    present = [kind for kind in Kind if groups[kind] and kind != Kind.OTHER]
    sizes = {kind: sum(map(counts, groups[kind])) for kind in present}
    return max(present, key=lambda kind: (f"{kind}s" == wanted and sizes[kind] > 0, sizes[kind]), default=None)
