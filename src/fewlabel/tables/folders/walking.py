"""Finding the files below a folder, through links, and saying what could not be followed."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable
from pathlib import Path

from fewlabel.errors import counted, listing

DEEPEST_FOLDER = 100
PROJECT_FILE = "project.sqlite"
CLUTTER_STARTS = (".", "~$", "__MACOSX")
CLUTTER_NAMES = {"thumbs.db", "desktop.ini", "icon\r"}
MOST_NAMED = 20
LONGEST_NAMED = 60


def is_clutter(name: str) -> bool:
    """Say whether a file or a folder is hidden, or is one that a system or an office program leaves behind."""
    return name.startswith(CLUTTER_STARTS) or name.lower() in CLUTTER_NAMES


def named(paths: Iterable[Path]) -> str:
    """List paths for a message. A long one loses its start, since its end says which file it is."""
    names = sorted(map(Path.as_posix, paths))
    return listing(
        (name if len(name) <= LONGEST_NAMED else f"…{name[1 - LONGEST_NAMED :]}" for name in names), MOST_NAMED
    )


class Walk:
    """The `files` below `root`, as sorted relative paths. A folder is listed once, however many links it has."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.files: list[Path] = []
        self._left_out = defaultdict[tuple[str, str], list[Path]](list)
        self._seen: set[Path] = set()
        self._waiting = deque([Path()])
        while self._waiting:
            self._visit(self._waiting.popleft())
        self.files.sort(key=lambda path: path.parts)

    @property
    def notes(self) -> list[str]:
        return [
            f"Left out {counted(len(paths), noun)}{detail}: {named(paths)}."
            for (noun, detail), paths in self._left_out.items()
        ]

    def _visit(self, folder: Path) -> None:
        place = (self._root / folder).resolve()
        leads_up = any((self._root / above).resolve().is_relative_to(place) for above in folder.parents)
        if place in self._seen or leads_up:
            self._left_out["link", " that would repeat a folder"].append(folder)
            return
        self._seen.add(place)
        if len(folder.parts) > DEEPEST_FOLDER:
            self._left_out["folder", f" more than {DEEPEST_FOLDER} levels deep"].append(folder)
            return
        try:
            entries = sorted(os.scandir(place), key=lambda entry: entry.name)
        except OSError:
            self._left_out["folder", " that cannot be opened"].append(folder)
            return
        if folder.parts and any(entry.name == PROJECT_FILE for entry in entries):
            self._left_out["fewlabel project", ""].append(folder)
            return
        for entry in entries:
            if not is_clutter(entry.name):
                self._take(entry, folder / entry.name)

    def _take(self, entry: os.DirEntry[str], path: Path) -> None:
        if entry.is_symlink() and not Path(entry).exists():
            self._left_out["broken link", ""].append(path)
        elif entry.is_file():
            self.files.append(path)
        elif entry.is_dir() and entry.is_symlink():
            self._waiting.append(path)  # Links wait until all real folders have been listed under their own names.
        elif entry.is_dir():
            self._waiting.appendleft(path)
