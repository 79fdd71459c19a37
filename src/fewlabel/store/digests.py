"""Digests identify an item by its content. Two items are copies when their digests are equal, and only then."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, scramble
from fewlabel.pool.pool import chunks, row_hashes
from fewlabel.tables import storable
from fewlabel.tables.batches import Batches
from fewlabel.tables.features import open_features
from fewlabel.tables.polars import pl

DIGEST_BYTES = 16
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def stored_json(value: Any) -> str:
    return storable(_to_json(value))


def content_digests(contents: Sequence[Any]) -> pl.Series:
    if isinstance(contents, Batches):
        return _from_hashes(map(_row_hashes, contents.frames()))
    return digest_column(text_digest(stored_json(content)) for content in contents)


def digest_column(digests: Iterable[bytes | None]) -> pl.Series:
    return pl.Series(list(digests), dtype=pl.Binary)


def text_digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:DIGEST_BYTES]


def file_digest(path: Path) -> bytes | None:
    """Return None if the file is missing or cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:DIGEST_BYTES]
    except OSError:
        return None


def picture_digest(path: Path, beside: str) -> bytes | None:
    digest = file_digest(path)
    return text_digest(digest.hex() + beside) if digest and beside else digest


def file_stamp(path: Path) -> str | None:
    """Return a text that changes whenever the file does, without reading the file."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return f"{facts.st_size:x} {facts.st_mtime_ns:x} {facts.st_ctime_ns:x}"


def feature_digests(path: Path) -> pl.Series:
    features = open_features(path)
    return _from_hashes(row_hashes(features[rows]) for rows in chunks(np.arange(len(features))))


def _from_hashes(batches: Iterable[Array]) -> pl.Series:
    """Rows of numbers come by the million, so they have hashes of 64 bits, which NumPy computes."""
    return pl.concat([digest_column([]), *(pl.Series(hashes.astype("<u8").view("S8")) for hashes in batches)])


def _row_hashes(frame: pl.DataFrame) -> Array:
    hashes = np.zeros(frame.height, np.uint64)
    for column in frame:
        if column.dtype == pl.String:
            codes = {name: int.from_bytes(text_digest(name)[:8]) for name in column.unique()}
            bits = column.replace_strict(codes, return_dtype=pl.UInt64).to_numpy()
        else:
            bits = (column.cast(pl.Float64).fill_null(np.inf).to_numpy() + 0.0).view(np.uint64)  # This turns −0 into 0.
        hashes = scramble(hashes ^ bits ^ (bits >> np.uint64(32)))  # Round numbers differ in their top bits only.
    return hashes
