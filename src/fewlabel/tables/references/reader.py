"""Reading a file of references as a table, with one row for each."""

import re
from pathlib import Path

from fewlabel.errors import FewlabelError, counted
from fewlabel.tables.reading import Reading
from fewlabel.tables.references.formats import FORMATS, RIS, Format
from fewlabel.tables.references.marks import take_marks
from fewlabel.tables.references.records import Records
from fewlabel.tables.source import Source, read_text, unique_names

TEXT_FIELDS = ("title", "abstract")
NAMING_FIELDS = ("doi", "accession_number")  # Other fields change with each search, as its date does.
JUDGED_CHARACTERS = 100_000
MOST_LEFT_OUT = 0.75  # A text with a larger share of lines outside its records only quotes those.
FIRST_CITATION = re.compile(r"\s*1[.:] .*\n\s*(?!2[.:] )\S")
PUBMED_NUMBER = re.compile(r"\bPMID:\s\d+")


def is_references_file(path: Path) -> bool:
    """Say whether a text file is one for `read_references`. The tags are ASCII, in UTF-16 too but for its zeros."""
    try:
        with path.open("rb") as file:
            start = _with_plain_breaks(file.read(JUDGED_CHARACTERS).replace(b"\0", b"").decode("ascii", "ignore"))
    except OSError:  # Whatever reads the file next names this fault.
        return False
    if (format := _format_of(start)) is None:
        return _is_untagged_pubmed(start)
    records, text_tags = Records(start, format), {tag for name in TEXT_FIELDS for tag in format.fields[name].tags}
    with_text = [record for record in records if text_tags & record.tags.keys()]
    filled_lines = sum(bool(line.strip()) for line in start.split("\n"))
    return bool(with_text) and len(records.left_out) <= MOST_LEFT_OUT * filled_lines


def read_references(path: Path, reading: Reading) -> Source:
    text = _with_plain_breaks(read_text(path))
    if (format := _format_of(text)) is None and _is_untagged_pubmed(text):
        raise FewlabelError(
            f"{path.name} is in PubMed's Abstract or Summary format, which does not mark titles and abstracts. "
            "In PubMed, choose Save and then the format PubMed."
        )
    if sum(bool(one.signature.search(text)) for one in FORMATS) > 1:
        raise FewlabelError(
            f"{path.name} joins references in several formats. Give each export as a file of its own, all at once."
        )
    return _table(path, text, format or RIS)


def _table(path: Path, text: str, format: Format) -> Source:
    records, file_name = Records(text, format), path.name
    rows, lines, unended, doubled = list[dict[str, str]](), list[int](), list[int](), list[int]()
    text_columns: dict[str, None] = {}
    for record in records:
        marks = take_marks(record.tags, f"{file_name}, line {record.line}")
        cells = format.cells(record.tags)
        # Both columns are there even if one is empty throughout, so that the files of one review fit together.
        cells = dict.fromkeys(TEXT_FIELDS, "") | cells
        text_columns |= {marks.names.get(name, name): None for name in TEXT_FIELDS}
        rows.append(marks.laid_over(cells))
        lines.append(record.line)
        if not record.is_ended:
            unended.append(record.line)
        if any(len(set(record.tags.get(tag, ()))) > 1 for tag in format.fields["title"].tags):
            doubled.append(record.line)
    if not rows:
        raise FewlabelError(f"{file_name} holds no references. Export them as RIS, or from PubMed in its own format.")
    found = dict.fromkeys(name for row in rows for name in row)
    names = list({**text_columns, **{name: None for name in RIS.fields if name in found}, **found})
    columns = unique_names(names)
    notes = [
        *_note(sorted(records.left_out), "Left out {} outside the references", "line"),
        *_note(unended, "Read {} with no closing ER line", "reference"),
        *_note(doubled, "Joined the titles in {} with several, since no ER line parts them", "reference"),
    ]
    cells_by_row = [[row.get(name, "") for name in names] for row in rows]
    main_text = [columns[names.index(name)] for name in text_columns]
    return Source(columns, cells_by_row, path=path, lines=lines, notes=notes, main_text=main_text, naming=NAMING_FIELDS)


def _note(lines: list[int], wording: str, noun: str) -> list[str]:
    return [f"{wording.format(counted(len(lines), noun))}. The first is on line {lines[0]}."] if lines else []


def _with_plain_breaks(text: str) -> str:
    """Files that were joined together have byte-order marks inside, and a second saving can double the CR of CRLF."""
    return text.replace("\ufeff", "").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _format_of(text: str) -> Format | None:
    start = text[:JUDGED_CHARACTERS]
    found = {match.start(): format for format in FORMATS if (match := format.signature.search(start))}
    return found[min(found)] if found else None


def _is_untagged_pubmed(text: str) -> bool:
    """Such a file numbers its citations and wraps them, so its second line is not the second citation."""
    return bool(FIRST_CITATION.match(text) and PUBMED_NUMBER.search(text, 0, JUDGED_CHARACTERS))
