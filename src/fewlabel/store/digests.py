"""Digests identify an item by its content. Two items are copies when their digests are equal, and only then."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fewlabel.pool.pool import chunks, row_hashes
from fewlabel.tables.features import open_features

DIGEST_BYTES = 16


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


def feature_digests(path: Path) -> Iterator[bytes]:
    """Yield a digest per row. These are the pool's own 64-bit hashes, which are fast enough for millions of rows."""
    features = open_features(path)
    for rows in chunks(np.arange(len(features))):
        yield from row_hashes(features[rows]).astype("<u8").view("V8").tolist()
