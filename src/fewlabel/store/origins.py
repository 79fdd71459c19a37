"""Finding a source again. Tables are copied into the project, but images and .npy files stay where they are."""

import hashlib
import json
import os
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.sources import Source
from fewlabel.sources.features import open_features
from fewlabel.store.items import Origin


def origin_of(source: Source, start: int, project: Path) -> Origin:
    return Origin(start, *paths_of(source.path, project), fingerprint(source), source.columns)


def paths_of(path: Path | None, project: Path) -> tuple[str | None, str | None]:
    if path is None:
        return None, None
    path, project = path.resolve(), project.resolve()
    return str(path), os.path.relpath(path, project) if path.drive == project.drive else None


def fingerprint(source: Source) -> str:
    if source.kind == "features" and source.path:
        return features_fingerprint(source.path)
    summary = hashlib.sha256()
    for start in range(0, len(source.rows), 10_000):
        summary.update(json.dumps(source.rows[start : start + 10_000]).encode())
    return summary.hexdigest()


def features_fingerprint(path: Path) -> str:
    """The shape and up to 20,000 evenly spread rows: reading all of a huge file would take too long."""
    features = open_features(path)
    return hashlib.sha256(str(features.shape).encode() + features[:: len(features) // 20_000 + 1].tobytes()).hexdigest()


def locate(origin: Origin, kind: str, project: Path) -> Path | None:
    """Where the files behind these items are now, or None if the project holds all that is needed."""
    if kind not in ("images", "features"):
        return None
    places = [project / place for place in (origin.path, origin.relative_path) if place]
    for place in places:
        if (
            place.is_dir()
            if kind == "images"
            else place.is_file() and features_fingerprint(place) == origin.fingerprint
        ):
            return place.resolve()
    problem = "has changed since it was added" if any(place.exists() for place in places) else "is no longer there"
    raise FewlabelError(
        f"The source {origin.path} {problem}. Point to the original with: fewlabel relocate PROJECT SOURCE"
    )
