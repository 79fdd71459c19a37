"""Results that are slow to compute, kept in memory and optionally on disk."""

import hashlib
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError
from fewlabel.files import replacing

Arrays = dict[str, Array]


def digest(*arrays: Array) -> str:
    summary = hashlib.sha256()
    for array in arrays:
        summary.update(np.ascontiguousarray(array).data)
    return summary.hexdigest()


class Cache:
    """Each name has one slot. It is filled anew when its key changes, or when its file is missing or damaged."""

    def __init__(self, folder: Path | None = None, version: str = "") -> None:
        self._folder = folder
        self._version = f"{recipe.VERSION} {version}"
        self._slots: dict[str, tuple[str, Arrays]] = {}

    def get(self, name: str, compute: Callable[[], Arrays], key: str = "") -> Arrays:
        key = f"{self._version} {key}"
        if name not in self._slots or self._slots[name][0] != key:
            self._slots[name] = key, self._read(name, key) or self._write(name, key, compute())
        return self._slots[name][1]

    def _read(self, name: str, key: str) -> Arrays | None:
        if self._folder is not None:
            # The zip format's checksums catch damage.
            damage = (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile)
            with suppress(*damage), (self._folder / f"{name}.npz").open("rb") as file, np.load(file) as stored:
                if stored["cache_key"] == key:
                    return {field: stored[field] for field in stored.files if field != "cache_key"}
        return None

    def _write(self, name: str, key: str, arrays: Arrays) -> Arrays:
        if self._folder is not None:
            # A full or read-only disk only costs time.
            with suppress(OSError, FewlabelError), replacing(self._folder / f"{name}.npz") as draft:
                np.savez(draft, cache_key=np.array(key), **arrays)  # type: ignore[arg-type]
        return arrays
