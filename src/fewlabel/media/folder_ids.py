"""The ids of items that are files, when a project has several folders."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fewlabel.store import Origin, ProjectFile
from fewlabel.tables import Source, storable
from fewlabel.tables.folders.documents import EXTRACTORS
from fewlabel.tables.folders.reader import paths_in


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


def in_known_folder(file: ProjectFile, source: Source) -> Source:
    """Take files from inside one of the project's folders as a part of that folder, so that they have the same ids."""
    place, folders = _folder_of(source.path), [Path(origin.path) for origin in file.items.origins() if origin.path]
    outer = [folder for folder in folders if place.is_relative_to(folder) and folder.is_dir()]
    if not outer or not place.is_dir():
        return source
    root = max(outer, key=lambda folder: len(folder.parts))
    paths = [place.relative_to(root) / path for path in paths_in(source)]
    rows = [[path.as_posix(), path.parent.name, *row[2:]] for path, row in zip(paths, source.rows, strict=True)]
    return replace(source, path=root, rows=rows)


def known_inside(file: ProjectFile, source: Source) -> dict[int, int]:
    """Find the item for each row whose file the project has from a folder inside this one."""
    root, known = _folder_of(source.path), dict[int, int]()
    rows = {root / path: row for row, path in enumerate(paths_in(source))}
    for origin, span in file.items.spans():
        if origin.path and Path(origin.path) != root and (place := _folder_of(Path(origin.path))).is_relative_to(root):
            files = {place / item.cells.get("path", ""): item.position for item in file.items.stream(span)}
            known |= {rows[path]: position for path, position in files.items() if path in rows}
    return known


def _folder_of(path: Path | None) -> Path:
    """Return the folder from which a source's paths start."""
    place = Path(path or "").resolve()
    return place.parent if place.suffix.lower() in EXTRACTORS and not place.is_dir() else place
