"""Finding a source again. Tables are copied into the project, but images and .npy files stay where they are."""

import os
from collections.abc import Callable
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.store.items import Origin
from fewlabel.tables import Source
from fewlabel.tables.features import fingerprint_of


def origin_of(source: Source, start: int, project: Path) -> Origin:
    return Origin(
        start,
        *paths_of(source.path, project),
        source.fingerprint(),
        source.columns,
        source.is_plain_text,
        dict(source.nested),
        source.reading.flags,
        source.file_column if source.files else None,
    )


def paths_of(path: Path | None, project: Path) -> tuple[str | None, str | None]:
    if path is None:
        return None, None
    path, project = path.resolve(), project.resolve()
    return str(path), os.path.relpath(path, project) if path.drive == project.drive else None


def locate(origin: Origin, project: Path, is_source: Callable[[Path], bool]) -> Path:
    """Look where the source was, and where it would be if it had moved together with the project."""
    places = [project / place for place in (origin.path, origin.relative_path) if place]
    if found := next(filter(is_source, places), None):
        return found.resolve()
    problem = "has changed since it was added" if any(place.exists() for place in places) else "is no longer there"
    advice = "Point to the original with: fewlabel relocate PROJECT SOURCE"
    raise FewlabelError(f"The source {origin.path} {problem}. {advice}")


def locate_features(origin: Origin, project: Path) -> Path:
    return locate(origin, project, lambda place: place.is_file() and fingerprint_of(place) == origin.fingerprint)
