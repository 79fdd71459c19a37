"""Finding how a file of text is cut into cells. CleverCSV finds the separator, and the header says if it is one."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fewlabel.tables.delimited.quoting import NO_SEPARATOR, Block, blocks_in
from fewlabel.tables.grid import head_of
from fewlabel.tables.header import SURE, Row, header_score, is_value
from fewlabel.tables.names import is_usual_name
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import LONGEST_CELL
from fewlabel.tables.values import fold

SEPARATORS = "\t;,|"
SNIFFED_LINES, SNIFFED_CHARACTERS = 100, 50_000


class Dialect(NamedTuple):
    separator: str
    has_quoting: bool
    notes: list[str]


def find_dialect(start: str, name: str, reading: Reading) -> Dialect:
    """`start` is the start of the file's text, in whole lines."""
    hint, notes = re.match(r"sep=([\t -~])[\r\n]", start), []
    separator = hint[1] if hint and reading.separator is None else reading.separator_character
    if separator is None:
        separator = _sniffed(start)
        if separator and _is_one_column(start, separator, reading):
            lines = _lines(start)
            if 2 * sum(separator in line and not line.startswith('"') for line in lines) > len(lines) > 1:
                advice = f"If {separator!r} separates columns, pass it as --separator."
                notes.append(f"{name} is read as one column. {advice}")
            separator = ""
    separator = separator or NO_SEPARATOR
    has_quoting = not _quotes_are_typed(start, separator) if reading.quotes is None else reading.quotes
    return Dialect(separator, has_quoting, notes)


def numbered_rows(block: Block) -> Iterator[tuple[int, Row]]:
    """Read a block's first rows as they are, each with its line and with its own number of cells."""
    csv.field_size_limit(max(csv.field_size_limit(), len(block.data), LONGEST_CELL))
    lines = io.TextIOWrapper(io.BytesIO(block.data), "utf-8", newline="\n")
    rows = csv.reader(
        lines, delimiter=block.separator, quoting=csv.QUOTE_MINIMAL if block.has_quoting else csv.QUOTE_NONE
    )
    for line, row in zip(block.first_lines.tolist(), rows, strict=False):
        if line or not re.fullmatch(r"sep=.", block.line(0)):
            yield line + 1, row


def _lines(text: str) -> list[str]:
    return [line for line in re.split(r"[\r\n]+", text, maxsplit=SNIFFED_LINES)[:SNIFFED_LINES] if line.strip()]


def _sniffed(start: str) -> str:
    lines = _lines(start)
    present = [mark for mark in SEPARATORS if any(mark in line for line in lines)]
    # Commas also stand inside values, so another mark wins if it cuts every line alike.
    even = [mark for mark in present if mark != "," and len({line.count(mark) for line in lines}) == 1]
    if len(candidates := even or present) < 2:
        return "".join(candidates)
    from clevercsv import Detector

    sample = re.sub(r'[^\t;,|"\n]{40,}', "words", "\n".join(lines).replace("\0", ""))  # Long texts only slow it.
    dialect = Detector().detect(sample[:SNIFFED_CHARACTERS], delimiters=candidates)
    return str((dialect and dialect.delimiter) or next((mark for mark in candidates if mark in lines[0]), ""))


def _is_one_column(start: str, separator: str, reading: Reading) -> bool:
    """Say whether the separator is only a part of the texts, as commas are of sentences."""
    block = next(blocks_in(io.StringIO(start, newline=""), separator, True))
    rows = [row for _, row in head_of(numbered_rows(block), reading)[1]]
    first = next((index for index, row in enumerate(rows) if len(row) > 1), None)
    if first is None:
        return True
    expected, table = set(map(fold, reading.expected)), [[cell.strip() for cell in row] for row in rows[first:]]
    if len(expected) > 1 and any(expected <= set(map(fold, row)) for row in table):
        return False
    width = Counter(len(row) for row in table if len(row) > 1).most_common(1)[0][0]
    full = next(index for index, row in enumerate(table) if len(row) == width)
    score = max(header_score(row, table[full + 1 :]) for row in table[: full + 1] if len(row) > 1)
    is_even = sum(len(row) == width for row in table) >= 0.6 * len(table)
    later_cells = [cell for row in rows[first:] for cell in row[1:]]
    is_punctuation = separator != "\t" and sum(cell[:1] == " " for cell in later_cells) > 0.8 * len(later_cells)
    has_values = any(sum(is_value(row[i]) for row in table if i < len(row)) > len(table) / 2 for i in range(width))
    if not first:
        return is_punctuation and score < SURE and not (is_even and (has_values or score > 1))
    # The lines above are either titles, or the header and the first items of a single column.
    is_named = any(is_usual_name(row[0]) or fold(row[0].strip()) in expected for row in rows[:first])
    return not is_even or len(table) < 2 or score < (SURE if is_named or is_punctuation else 0)


def _quotes_are_typed(start: str, separator: str) -> bool:
    """A file that was joined with no quoting at all has irregular quotes, and the same separators on every line."""
    text = start.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    if any(Block(one.encode(), separator).is_regular for one in (text, text.replace('\\"', ""))):
        return False
    rows = [line.split(separator) for line in text.split("\n") if line.strip()]
    enclosed = [any(re.fullmatch(r'".*"', cell.strip()) for cell in row) for row in rows]
    is_quoting = enclosed[0] or 4 * sum(enclosed) > len(rows) or (separator == NO_SEPARATOR and sum(enclosed) > 1)
    return len(set(map(len, rows))) == 1 and not is_quoting
