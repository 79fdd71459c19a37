"""The checksums by which a table of predictions names its pictures or features.

Its ids are those of the batch, such as 001.jpg or a row number, and the project may have other items with these ids.
"""

from fewlabel.errors import FewlabelError
from fewlabel.store import ProjectFile
from fewlabel.tables import Source
from fewlabel.tables.added import CHECKSUM_PREFIX
from fewlabel.tables.polars import pl


def checksums_of(digests: pl.Series) -> pl.Series:
    return CHECKSUM_PREFIX + digests.bin.encode("hex")


def positions_by_checksum(file: ProjectFile, source: Source, column: str, ids: list[str]) -> list[int]:
    """Find each row's item. Among copies, that is the latest whose id ends in the row's, or else the latest."""
    copies: dict[str, list[int]] = {}
    wanted = [checksum.lower() for checksum in source.texts(column)]
    digests = pl.Series(wanted, dtype=pl.String).str.strip_prefix(CHECKSUM_PREFIX).str.decode("hex", strict=False)
    for position, digest in file.items.with_digests(digests.drop_nulls()):
        copies.setdefault(CHECKSUM_PREFIX + digest.hex(), []).append(position)
    if (row := next((row for row, checksum in enumerate(wanted) if checksum not in copies), None)) is not None:
        raise FewlabelError(
            f"{source.place(row)} is a prediction for an item that the project lacks, so nothing was stored. "
            "Give the folder or file of those items to `fewlabel add`, and then tell this table again."
        )
    found = [position for positions in copies.values() for position in positions]
    named = {(position, id.rpartition("/")[2]) for position, id in zip(found, file.items.ids(found), strict=True)}
    return [
        max(copies[checksum], key=lambda position: ((position, id.rpartition("/")[2]) in named, position))
        for id, checksum in zip(ids, wanted, strict=True)
    ]
