"""Writing any table as RIS, in such a way that reading it gives the same columns and cells, apart from spacing."""

import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from fewlabel.tables.references.fields import Field, Tags, one_line
from fewlabel.tables.references.formats import NO_TYPE, RIS, TYPE, USED_TAGS
from fewlabel.tables.references.marks import LABEL, MARK, MARKED_TAGS, Marks
from fewlabel.tables.values import Cell, as_text, fold

JUDGED_ROWS = 100
LABEL_COLUMN = re.compile(r"(fewlabel_)*label")
TAG_COLUMN = re.compile(rf"{RIS.prefix}(?!TY|ER)([A-Z][A-Z0-9])")
# These are the names in the tables that Scopus, Web of Science, PubMed, Zotero and ASReview export.
OTHER_NAMES = {
    "title": ("article title", "document title", "primary_title", "text"),
    "abstract": ("abstract note", "notes_abstract", "text", "body"),
    "authors": ("author",),
    "year": ("publication year", "publication_year"),
    "journal": ("source title", "publication title", "journal/book"),
    "keywords": ("author keywords",),
    "accession_number": ("pmid",),
}


def write_ris(path: Path, columns: list[str], rows: Iterable[list[Cell]]) -> None:
    texts = (dict(zip(columns, map(as_text, row), strict=True)) for row in rows)
    first = list(islice(texts, JUDGED_ROWS))
    plan = _Plan(columns, first)
    with path.open("w", encoding="utf-8", errors="replace", newline="\r\n") as file:
        for row in chain(first, texts):
            file.write("".join(f"{tag}  - {value}\n" for tag, value in plan.lines(row)) + "\n")


class _Plan:
    """Which column of a table goes under which tag."""

    def __init__(self, columns: list[str], sample: list[dict[str, str]]) -> None:
        # Where the table has a label column of its own, ours has the longer name.
        self._label = max((name for name in columns if LABEL_COLUMN.fullmatch(fold(name))), key=len, default=None)
        self._tags = {name: found[1] for name in columns if (found := TAG_COLUMN.fullmatch(name))}
        free = [name for name in columns if name not in (self._label, TYPE, USED_TAGS, *self._tags)]
        self._fields = _field_columns(free, sample)
        named = self._fields | {LABEL: self._label or LABEL}
        self._names = {name: column for name, column in named.items() if name != column}

    def lines(self, row: dict[str, str]) -> list[tuple[str, str]]:
        tags = self._tagged(row)
        marks = Marks(row[self._label] if self._label else None, names=self._names)
        # Whatever the tags do not give back goes into a note, be it a whole column or one odd cell.
        read_back = marks.laid_over(RIS.cells(tags))
        marks.columns = {name: cell for name, cell in row.items() if not _is_same(cell, read_back.get(name, ""))}
        return [*((tag, value) for tag, values in tags.items() for value in values), *marks.lines(), ("ER", "")]

    def _tagged(self, row: dict[str, str]) -> Tags:
        tags, used = {"TY": [one_line(row.get(TYPE, "")) or NO_TYPE]}, row.get(USED_TAGS, "").split()
        for name, column in self._fields.items():
            field = RIS.fields[name]
            tags[next((tag for tag in field.tags if tag in used), field.tags[0])] = field.values(row[column])
        # A tag's own column wins, since it has the whole of a date where the field has only the year.
        tags |= {tag: Field((tag,)).values(row[column]) for column, tag in self._tags.items() if row[column]}
        # A keyword or a note of the user's must not pass for one of our marks.
        tags |= {tag: [value for value in tags[tag] if not MARK.match(value)] for tag in MARKED_TAGS if tag in tags}
        return {tag: values for tag, values in tags.items() if values}


def _field_columns(columns: list[str], sample: list[dict[str, str]]) -> dict[str, str]:
    """Find the column for each field. If no name suggests a title or an abstract, the longest texts are the titles."""
    by_name = {fold(column): column for column in columns} | {column: column for column in columns}
    chosen: dict[str, str] = {}
    for name in RIS.fields:
        candidates = (by_name[one] for one in (name, *OTHER_NAMES.get(name, ())) if one in by_name)
        if column := next((column for column in candidates if column not in chosen.values()), None):
            chosen[name] = column
    rest = [column for column in columns if column not in chosen.values()]
    if rest and "title" not in chosen and "abstract" not in chosen:
        return {"title": max(rest, key=lambda column: sum(len(row[column]) for row in sample))} | chosen
    return chosen


def _is_same(cell: str, other: str) -> bool:
    return cell == other or cell.split() == other.split()
