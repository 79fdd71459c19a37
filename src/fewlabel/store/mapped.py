"""A cached file of arrays that are mapped, not read, so that the system can drop them from memory at any time."""

import mmap
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from fewlabel.arrays import Array
from fewlabel.files import replacing

CHECKSUM_BYTES = 4
# A map would otherwise keep its file open, and a process may have only a few hundred open files.
UNTRACKED: dict[str, Any] = {"trackfd": False} if os.name == "posix" else {}


def write_arrays(path: Path, key: bytes, arrays: Iterable[Array]) -> None:
    """Write each array in NumPy's format, then the key, and then a checksum of all that."""
    content = BytesIO()
    for array in arrays:
        npy.write_array(content, array, (1, 0), allow_pickle=False)
        content.write(bytes(_padding(content.tell())))
    content.write(key)
    content.write(_checksum(content.getvalue()))
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())


def map_arrays(path: Path, key: bytes) -> list[Array] | None:
    """Return None if the file is missing or damaged, or was written with another key."""
    with suppress(OSError, ValueError), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, **UNTRACKED)
        end, arrays = len(content) - len(key) - CHECKSUM_BYTES, []
        if content[end:] != key + _checksum(memoryview(content)[:-CHECKSUM_BYTES]):
            return None
        while file.tell() < end:
            npy.read_magic(file)
            shape, _, dtype = npy.read_array_header_1_0(file)
            arrays.append(np.frombuffer(content, dtype, prod(shape), file.tell()).reshape(shape))
            file.seek(arrays[-1].nbytes + _padding(arrays[-1].nbytes), os.SEEK_CUR)
        return arrays
    return None


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)


def _padding(size: int) -> int:
    """NumPy is slow on an array that does not start at a multiple of its numbers' size."""
    return -size % npy.ARRAY_ALIGN
