"""What is known about a file before it is read: the columns that are looked for, and what the user says of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fewlabel.errors import FewlabelError

FLAGS = ("files", "sheet", "separator", "header", "quotes", "decimal", "dates")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": "", "comma": ",", "semicolon": ";"}
LOWEST_HEADER = 1000


@dataclass(frozen=True)
class Reading:
    """Whatever is None is found out from the file."""

    expected: Sequence[str] = ()  # A row or a sheet that has all these names is the header.
    files: str | None = None  # The kind of files to take from a folder that has several.
    sheet: str | None = None  # The part of a file that has several: a sheet, a list in JSON, or a file in an archive.
    separator: str | None = None
    header: str | int | None = None  # The header's line, its lines as in "1-3", or 0 if there is none.
    quotes: bool | None = None  # Whether quotes enclose cells, or are part of the text.
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.files not in (None, "pictures", "documents", "tables"):
            raise FewlabelError(f"--files takes pictures, documents or tables, and not {self.files!r}.")
        if self.decimal not in (None, ".", ","):
            raise FewlabelError(f"--decimal takes . or , and not {self.decimal!r}.")
        if self.dates not in (None, "dmy", "mdy"):
            raise FewlabelError(f"--dates takes dmy or mdy, and not {self.dates!r}.")
        if not re.fullmatch(r"([\t -!#-~])?", self.separator_character or ""):
            raise FewlabelError(f"--separator takes one character, `tab` or `none`, and not {self.separator!r}.")
        if self.header is not None and not (lines := self.header_lines) and str(self.header) != "0":
            raise FewlabelError(f"--header takes a line such as 3, lines such as 1-2, or 0, and not {self.header!r}.")
        if self.header and lines.stop > LOWEST_HEADER:
            raise FewlabelError(f"The header must be within the first {LOWEST_HEADER:,} lines.")

    @property
    def separator_character(self) -> str | None:
        return self.separator and SEPARATOR_NAMES.get(self.separator.lower(), self.separator)

    @property
    def header_lines(self) -> range:
        given = re.fullmatch(r"([1-9][0-9]{0,8})(?:-([0-9]{1,9}))?", str(self.header))
        return range(int(given[1]), int(given[2] or given[1]) + 1) if given else range(0)

    @property
    def flags(self) -> dict[str, Any]:
        """What the user has said."""
        return {name: getattr(self, name) for name in FLAGS if getattr(self, name) is not None}
