"""Keeping an .xlsx sheet small in memory when its cells lie far apart.

Calamine makes room for the whole rectangle around a sheet's cells. So a sheet that is mostly empty is first rewritten
as a list in two columns, with each cell's address beside the cell itself.
"""

import io
import re
import shutil
from collections.abc import Iterator
from functools import cache
from zipfile import ZIP_DEFLATED, ZipFile

SMALL_EXTENT = 1_000_000
MOST_BLANKS_PER_VALUE = 8
PIECE_BYTES = 2**20
MARK = "\ufdd0"  # Unicode sets this character aside for a program's own use, so no real cell starts with it.

ROW_NUMBER = re.compile(rb""" r=["'][A-Z]*(\d+)""")
COLUMN_LETTERS = re.compile(rb""" r=["']([A-Z]{1,7})\d""")
ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]{0,7})(\d+)["']""")
ROW_OR_CELL = re.compile(
    rb"</(?:\w+:)?row>|<(?:\w+:)?row(?P<row>(?:[\s/][^<>]*)?)>"
    rb"|<(?:\w+:)?c(?P<cell>(?:\s[^<>]*?)?)(?:/>|>(?P<content>.*?)(?:</(?:\w+:)?c>|\Z))",
    re.DOTALL,
)


def with_sparse_sheets_listed(archive: ZipFile) -> bytes | None:
    """Return the workbook rewritten, or None if it has no need of that."""
    sheets = (name for name in archive.namelist() if re.search(r"(?i)sheets[/\\][^/\\]+\.xml$", name))
    if not (sparse := {name for name in sheets if _is_sparse(archive, name)}):
        return None
    data = io.BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(archive.namelist()):
            with copy.open(name, "w", force_zip64=True) as target, archive.open(name) as part:
                if name in sparse:
                    target.writelines(map(_Lister().rewrite, _pieces(archive, name)))
                else:
                    shutil.copyfileobj(part, target)
    return data.getvalue()


def is_address(value: object) -> bool:
    return isinstance(value, str) and value.startswith(MARK)


def place_of(address: str) -> tuple[int, int]:
    row, column = address.removeprefix(MARK).split()
    return int(row), int(column)


def _is_sparse(archive: ZipFile, name: str) -> bool:
    height = width = values = 0
    for piece in _pieces(archive, name):
        height = max([height, *map(int, set(ROW_NUMBER.findall(piece)))])
        width = max([width, *map(_column_number, set(COLUMN_LETTERS.findall(piece)))])
        values += piece.count(b"</v>") + piece.count(b"</is>")
    return height * width > max(SMALL_EXTENT, MOST_BLANKS_PER_VALUE * values)


def _pieces(archive: ZipFile, name: str) -> Iterator[bytes]:
    """Read a sheet's XML in pieces that end with a row."""
    waiting: list[bytes] = []
    with archive.open(name) as part:
        while block := part.read(PIECE_BYTES):
            rows, end, rest = block.rpartition(b"</row>")
            if end:
                yield b"".join([*waiting, rows, end])
                waiting.clear()
            waiting.append(rest)
    yield b"".join(waiting)


class _Lister:
    """It follows the position from piece to piece, since a row or a cell without an address comes after the last."""

    def __init__(self) -> None:
        self._row = self._column = -1

    def rewrite(self, piece: bytes) -> bytes:
        return ROW_OR_CELL.sub(self._replacement, piece)

    def _replacement(self, found: re.Match[bytes]) -> bytes:
        if found["row"] is not None:
            self._row, self._column = self._row + 1, -1
            self._move_to(found["row"])
        elif found["cell"] is not None:
            self._column += 1
            attributes = self._move_to(found["cell"])
            if found["content"]:
                address = f'<c t="str"><v>{MARK}{self._row} {self._column}</v></c>'.encode()
                return b"<row>%b<c%b>%b</c></row>" % (address, attributes, found["content"])
        return b""

    def _move_to(self, attributes: bytes) -> bytes:
        """Go to the address among these attributes, if there is one, and return the others."""
        if not (address := ADDRESS.search(attributes)):
            return attributes
        self._row, self._column = int(address[2]) - 1, _column_number(address[1]) - 1
        return attributes.replace(address[0], b"")


@cache
def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))
