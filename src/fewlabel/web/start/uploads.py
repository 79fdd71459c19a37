"""The files that people drop on the start screen. Each drop has a folder of its own, and all are in one."""

import re
import secrets
import shutil
import time
from collections.abc import AsyncIterator
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.files import SPARE_BYTES
from fewlabel.tables import READERS
from fewlabel.web.guard import LARGEST_UPLOAD

UPLOADS = "fewlabel-uploads"
MOST_FILES, DEEPEST, LONGEST_NAME = 100_000, 20, 200
UNUSED = ".unused"  # A drop has this mark until a project is made from it.
KEPT_SECONDS = 24 * 3600
NOT_IN_NAMES = re.compile(r'[\x00-\x1f<>:"|?*]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


class Drop:
    def __init__(self, folder: Path) -> None:
        self.folder, self._mark = folder, folder.with_suffix(UNUSED)
        self._files, self._bytes = 0, 0
        self._entries: set[Path] = set()  # An archive is unpacked beside itself, so the folder may have more.

    async def receive(self, name: str, size: int, chunks: AsyncIterator[bytes]) -> None:
        """Store a file of the stated `size`, whole or not at all."""
        if not self._mark.exists():
            raise FewlabelError("A project has been made from these files. Drop them again for another.")
        if self._files >= MOST_FILES or self._bytes + size > LARGEST_UPLOAD:
            raise FewlabelError(
                f"A drop can have {MOST_FILES:,} files and {LARGEST_UPLOAD // 2**30} GiB. "
                "For more, run: fewlabel label FILE"
            )
        if shutil.disk_usage(self.folder).free < size + SPARE_BYTES:
            raise FewlabelError("The disk is too full for this file.")
        if (path := self.folder.joinpath(*_parts(name))).exists():
            raise FewlabelError(f"Two of the files are called {name!r}. Rename one.")
        self._files, self._bytes = self._files + 1, self._bytes + size
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            try:
                async for chunk in chunks:
                    file.write(chunk)
            except BaseException:
                file.close()
                path.unlink()
                raise
        self._entries.add(self.folder / _parts(name)[0])

    @property
    def sources(self) -> list[Path]:
        """Return the one file or folder that was dropped, several tables, or else the whole drop."""
        if not (entries := sorted(self._entries)):
            raise FewlabelError("No file has arrived. Drop it again.")
        return entries if len(entries) == 1 or all(one.suffix.lower() in READERS for one in entries) else [self.folder]

    def keep(self) -> None:
        self._mark.unlink(missing_ok=True)


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder, self._drops = folder / UPLOADS, dict[str, Drop]()

    def new(self) -> str:
        """Begin a drop, and clear away those from which no project was made within a day."""
        for mark in self._folder.glob(f"*{UNUSED}"):
            if mark.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(mark.with_suffix(""), ignore_errors=True)
                mark.unlink()
        folder = self._folder / (name := secrets.token_hex(6))
        folder.mkdir(parents=True)
        folder.with_suffix(UNUSED).touch()
        self._drops[name] = Drop(folder)
        return name

    def __getitem__(self, name: str) -> Drop:
        if name not in self._drops:
            raise FewlabelError("The server no longer has that file. Drop it again.")
        return self._drops[name]


def _parts(name: str) -> list[str]:
    parts = [NOT_IN_NAMES.sub("_", part).rstrip(" .") for part in re.split(r"[/\\]", name)]
    if not all(parts) or len(parts) > DEEPEST or max(len(part.encode()) for part in parts) > LONGEST_NAME:
        raise FewlabelError(f"{name[:LONGEST_NAME]!r} cannot be a file's name here. Rename it.")
    return parts
