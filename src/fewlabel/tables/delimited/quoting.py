"""Cutting delimited text into blocks of whole records with regular quotes, which Polars then reads without a doubt.

A quote that people typed, as in `24" screen`, is part of the text. Readers that follow the standard would take it for
the start of a cell, and merge all rows up to the next one.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TextIO

import numpy as np

from fewlabel.arrays import Ints, Mask
from fewlabel.tables.source import LONGEST_CELL

BLOCK = 2**24
LOOKAHEAD = 4 * LONGEST_CELL + 2  # The bytes in which a quote must be closed.
NO_SEPARATOR = "\x1f"
QUOTE, NEWLINE, RETURN, SPACE = b'"\n\r '


class Block:
    """Lines that start with a record and end with a line break. If not `has_quoting`, all quotes are text."""

    def __init__(self, data: bytes, separator: str, has_quoting: bool = True, strays: tuple[int, ...] = ()) -> None:
        self.data, self.separator, self.has_quoting = data, separator, has_quoting
        self.strays = strays  # The lines, from 0, on which a quote is opened and never closed.
        self._bytes = np.frombuffer(data, np.uint8)
        self._quotes = self._find(QUOTE) if has_quoting and b'"' in data else np.arange(0)

    @cached_property
    def breaks(self) -> Ints:
        return self._find(NEWLINE)

    @cached_property
    def last_lines(self) -> Ints:
        """The line, from 0, on which each record ends."""
        return np.flatnonzero(self._is_outside(self.breaks))

    @property
    def first_lines(self) -> Ints:
        return np.concatenate([[0], self.last_lines[:-1] + 1])

    @cached_property
    def widths(self) -> Ints:
        """The number of cells in each record."""
        separators = self._separators[self._is_outside(self._separators)]
        return np.diff(np.searchsorted(separators, self.breaks[self.last_lines]), prepend=0) + 1

    @property
    def line_widths(self) -> Ints:
        """The number of cells that each line would have if quotes meant nothing."""
        return np.diff(np.searchsorted(self._separators, self.breaks), prepend=0) + 1

    def line(self, number: int) -> str:
        return self.data[self.breaks[number - 1] + 1 if number else 0 : self.breaks[number]].decode().rstrip("\r")

    @property
    def is_regular(self) -> bool:
        """Whether all quotes enclose whole cells, and no line ends in a carriage return alone."""
        opening, closing, separator = self._quotes[::2], self._quotes[1::2], ord(self.separator)
        returns = self._find(RETURN) if b"\r" in self.data else np.arange(0)
        return bool(
            len(opening) == len(closing)
            and np.isin(self._bytes[opening - 1], [separator, NEWLINE, QUOTE]).all()
            and np.isin(self._bytes[closing + 1], [separator, NEWLINE, RETURN, QUOTE]).all()
            and not self._is_outside(returns[self._bytes[returns + 1] != NEWLINE]).any()
        )

    def unpadded(self) -> bytes:
        """Return the data without the spaces that cells start with, unless those are in quotes."""
        if not len(spaces := self._find(SPACE) if b" " in self.data else np.arange(0)):
            return self.data
        run_starts = np.maximum.accumulate(np.where(np.diff(spaces, prepend=-2) > 1, spaces, 0))
        padding = spaces[np.isin(self._bytes[run_starts - 1], [ord(self.separator), NEWLINE])]
        padding = padding[self._is_outside(padding)]
        return np.delete(self._bytes, padding).tobytes() if len(padding) else self.data

    @cached_property
    def _separators(self) -> Ints:
        return self._find(ord(self.separator))

    def _find(self, byte: int) -> Ints:
        return np.flatnonzero(self._bytes == byte)

    def _is_outside(self, places: Ints) -> Mask:
        return np.asarray(np.searchsorted(self._quotes, places) % 2 == 0)


def blocks_in(file: TextIO, separator: str, has_quoting: bool) -> Iterator[Block]:
    rest = b""
    while (more := file.read(BLOCK)) or rest:
        is_last = len(more) < BLOCK
        data = rest + more.encode()
        data += b"\n" if is_last and not data.endswith(b"\n") else b""
        block, used = _next_block(data, separator, has_quoting, is_last)
        rest = data[used:]
        if used:
            yield block


def _next_block(data: bytes, separator: str, has_quoting: bool, is_last: bool) -> tuple[Block, int]:
    """Return the first records, and the number of bytes that they took."""
    block = Block(data, separator, has_quoting)
    if not is_last and len(block.last_lines):
        block = Block(data[: block.breaks[block.last_lines[-1]] + 1], separator, has_quoting)
    if block.data.endswith(b"\n") and block.is_regular:
        return block, len(block.data)
    if b'\\"' in block.data and block.data.endswith(b"\n"):  # Some databases put a backslash before a quote.
        escaped = Block(re.sub(rb'\\([\\"])', _unescaped, block.data), separator, has_quoting)
        if escaped.is_regular:
            return escaped, len(block.data)
    return _repaired(data, separator, has_quoting, 0 if is_last else LOOKAHEAD)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b'""' if escape[1] == b'"' else escape[1]


def _repaired(data: bytes, separator: str, has_quoting: bool, margin: int) -> tuple[Block, int]:
    """Quote each cell as the standard says, in the records that start twice the `margin` before the end.

    A cell within the margin may go on in the rest of the file. If a record reaches that far, nothing is returned yet.
    """
    parts, strays, done, line, end = [], [], 0, 0, _line_end(data, len(data) - 2 * margin)
    for cell in _irregular(separator, has_quoting).finditer(data):
        if cell.start() >= end:
            break
        if cell.start() > len(data) - margin:
            return Block(b"", separator), 0
        kind = cell.lastgroup or ""
        text = cell[kind]
        written = {"end": b"\n", "quoted": text}.get(kind) or b'"%s"' % text.replace(b'"', b'""')
        parts += [data[done : cell.start()], written]
        line += parts[-2].count(b"\n") + written.count(b"\n")
        if kind == "typed" and text.startswith(b'"') and text.count(b'"') % 2:
            strays.append(line)
        done = cell.end()
        end = end if done < end or kind == "end" else _line_end(data, done)
    if end == 0 or done > end:
        return Block(b"", separator), 0
    return Block(b"".join([*parts, data[done:end]]), separator, has_quoting, tuple(strays)), end


def _line_end(data: bytes, start: int) -> int:
    """Return the place after the next line break, or 0 if there is none yet."""
    found = re.compile(rb"\r?\n|\r(?=[^\n])").search(data, min(max(start, 0), len(data) - 1))
    return found.end() if found else 0


def _irregular(separator: str, has_quoting: bool) -> re.Pattern[bytes]:
    """Match each carriage return that ends a line, and each cell that has a quote."""
    mark = re.escape(separator.encode())
    start, end, plain = rb"(?<![^%s\r\n]) *+" % mark, rb"(?=[%s\r\n])" % mark, rb"[^%s\r\n]" % mark
    quoted = rb'(?P<quoted>"(?:[^"]++|"")*+") *+' + end
    undoubled = rb'"(?P<undoubled>(?:(?!%s *")[^"\r\n])*+"(?:(?!%s *")[^\r\n])*?)"' % (mark, mark) + end
    typed = rb'(?P<typed>[^"%s\r\n]*+"%s*+)' % (mark, plain)
    cells = rb"|%s(?:%s|%s|%s)" % (start, quoted, undoubled, typed) if has_quoting else b""
    return re.compile(rb"(?P<end>\r(?!\n))" + cells)
