"""The ids of items that are files, when a project has several folders."""

from collections.abc import Sequence
from pathlib import Path

from fewlabel.store import Origin, ProjectFile
from fewlabel.tables import storable


def is_same_place(one: Origin, other: Origin) -> bool:
    return one.path == other.path or (one.relative_path is not None and one.relative_path == other.relative_path)


def prefixed(file: ProjectFile, origin: Origin, paths: Sequence[str]) -> list[str]:
    """Paths from another folder get its name in front if they would clash. A folder keeps its prefix."""
    for earlier in file.items.origins():
        if is_same_place(earlier, origin):
            first = file.items.at([earlier.start])[0]
            prefix, _, _ = first.id.rpartition(storable(first.cells["path"]))
            return [prefix + path for path in paths]
    place, prefix = Path(origin.path or ""), ""
    folder = place.parent if list(paths) == [place.name] else place  # A single file goes by the folder that it is in.
    while file.items.positions([prefix + path for path in paths]):
        prefix += f"{folder.name}/"
    return [prefix + path for path in paths]
