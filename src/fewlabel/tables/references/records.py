"""Cutting tagged lines into records, also where the lines that should begin and end them are missing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fewlabel.tables.references.fields import Tags
from fewlabel.tables.references.formats import Format

OVID_LINKS = ("Link to the Ovid Full Text", "Link to the External Link Resolver")
RECORD_NUMBER = re.compile(r"\d+\.|<\d+\. ?>")
Line = tuple[int, str, str]  # Its number, its tag and its text. The tag is empty if it has none.


class Record(NamedTuple):
    line: int
    tags: Tags
    is_ended: bool  # Whether it has the last tag that its format asks for.


class Records:
    """The records in a text. Once they have been read, `left_out` has the numbers of the lines that are in none."""

    def __init__(self, text: str, format: Format) -> None:
        self.left_out: list[int] = []
        self._text, self._format = text, format

    def __iter__(self) -> Iterator[Record]:
        once_only = {self._format.first_tag, *self._format.fields["title"].tags}
        lines, seen, kept = list[Line](), set[str](), 0
        for block in self._blocks():
            if not (tags := {tag for _, tag, _ in block if tag}):
                lines += block  # These lines go on with the last value only if more of the record follows them.
                continue
            if tags & seen & once_only:
                yield from self._record(lines[:kept], lines[kept:])
                lines, seen = [], set()
            lines += block
            seen, kept = seen | tags, len(lines)
            if self._format.last_tag in tags:
                yield from self._record(lines, [])
                lines, seen, kept = [], set(), 0
        yield from self._record(lines[:kept], lines[kept:])

    def _lines(self) -> Iterator[Line]:
        format, usual_gap = self._format, None
        known = {format.first_tag, *(tag for field in format.fields.values() for tag in field.tags)}
        for number, line in enumerate(self._text.split("\n"), 1):
            if found := format.tagged_line.match(line):
                tag, gap, value = found[1], len(found[2]), found[3].strip()
                usual_gap = gap if usual_gap is None or tag == format.first_tag else usual_gap
                # A wrapped line such as "CI - 95%" looks tagged, but has less space before its dash than the others.
                if gap >= usual_gap or tag in known or not value:
                    yield (number, "", "") if tag in format.file_tags else (number, tag, value)
                    continue
            if line.startswith(OVID_LINKS):
                self.left_out.append(number)
            else:
                yield number, "", line.strip()

    def _blocks(self) -> Iterator[list[Line]]:
        """Yield the runs of lines that surely belong together. A record begins only where one of them does."""
        block: list[Line] = []
        for line in self._lines():
            _, tag, text = line
            if tag == self._format.first_tag or (not tag and (not text or RECORD_NUMBER.fullmatch(text))):
                yield block
                block = []
            if tag or text:
                block.append(line)
            if tag == self._format.last_tag:
                yield block
                block = []
        yield block

    def _record(self, lines: list[Line], after: list[Line]) -> Iterator[Record]:
        """Yield the record in these lines, if there is one. The lines `after` it are left out."""
        format, first, current = self._format, None, ""
        pieces: dict[str, list[list[str]]] = {}
        for number, tag, text in lines:
            current = tag or current
            if not current or current == format.last_tag:
                self.left_out += [number] if text else []
            elif tag or current in format.list_tags:
                first = first or number
                pieces.setdefault(current, []).append([text])
            else:
                pieces[current][-1].append(text)
        self.left_out += [number for number, _, _ in after]
        if first:
            joined = {tag: [" ".join(one).strip() for one in values if any(one)] for tag, values in pieces.items()}
            tags = {tag: values for tag, values in joined.items() if values}
            yield Record(first, tags, is_ended=format.last_tag in (None, current))
