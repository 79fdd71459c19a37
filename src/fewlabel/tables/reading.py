"""What is known about a file before it is read: the columns that are looked for, and what the user says of it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    expected: Sequence[str] = ()  # A row or a sheet that has all these names is the header.
    sheet: str | None = None  # The part of a file that has several: a sheet, a list in JSON, or a file in an archive.
