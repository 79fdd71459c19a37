"""The checksums by which a table of predictions names its pictures or features.

Its ids are those of the batch, such as 001.jpg or a row number, and the project may have other items with these ids.
"""

from fewlabel.errors import FewlabelError
from fewlabel.store import ProjectFile
from fewlabel.tables import Source
from fewlabel.tables.polars import pl

PREFIX = "x"  # Without a letter in front, a spreadsheet would take some checksums for numbers.


def checksums_of(digests: pl.Series) -> pl.Series:
    return PREFIX + digests.bin.encode("hex")


def positions_by_checksum(file: ProjectFile, source: Source, column: str, ids: list[str]) -> list[int]:
    """Find each row's item. Among copies, that is the one with the row's id, or else the latest."""
    copies: dict[str, list[int]] = {}
    wanted = [checksum.lower() for checksum in source.texts(column)]
    digests = pl.Series(wanted, dtype=pl.String).str.strip_prefix(PREFIX).str.decode("hex", strict=False)
    for position, digest in file.items.with_digests(digests.drop_nulls()):
        copies.setdefault(PREFIX + digest.hex(), []).append(position)
    if (row := next((row for row, checksum in enumerate(wanted) if checksum not in copies), None)) is not None:
        raise FewlabelError(
            f"{source.place(row)} is a prediction for an item that the project lacks, so nothing was stored. "
            "Give the folder or file of those items to `fewlabel add`, and then tell this table again."
        )
    named = file.items.positions(ids)
    pairs = zip(ids, map(copies.__getitem__, wanted), strict=True)
    return [named[id] if named.get(id) in found else found[-1] for id, found in pairs]
