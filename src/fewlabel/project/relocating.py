"""Pointing a project to a folder of pictures or a file of features that has moved."""

from dataclasses import replace
from pathlib import Path

from fewlabel.errors import FewlabelError, listing
from fewlabel.pool.cores import on_all_cores
from fewlabel.project import pictures
from fewlabel.sources import Source
from fewlabel.sources.images import look_alike, thumbnail
from fewlabel.store.digests import file_digest
from fewlabel.store.items import MOVED, Origin, Picture
from fewlabel.store.origins import fingerprint, paths_of
from fewlabel.store.project_file import ProjectFile

COMPARED_PICTURES = 200


def relocate(file: ProjectFile, folder: Path, source: Source, edited: bool) -> None:
    """Record that one of the sources is now at `source.path`. If `edited`, a picture need only look the same."""
    path, relative_path = paths_of(source.path, folder)
    if source.kind == "images" and file.setting("layout")["kind"] == "images":
        moved = _closest_folder(file, source, edited, path)
    else:
        wanted = fingerprint(source)
        moved = [(origin, span) for origin, span in file.items.spans() if origin.fingerprint == wanted]
    if not moved:
        advice = " If it holds the same pictures, resized or saved again, pass --edited." * (
            source.kind == "images" and not edited
        )
        raise FewlabelError(f"{source.name} is not one of the project's sources as they were when added.{advice}")
    with file.database.transaction():
        for origin, _ in moved:
            file.items.save_origin(replace(origin, path=path, relative_path=relative_path))
    if source.kind == "images":
        positions = [position for _, span in moved for position in span]
        pictures.notice_changes(file, folder, positions, quietly=edited)
        if edited:
            pictures.keep_labels(file, positions)


def _closest_folder(file: ProjectFile, source: Source, edited: bool, path: str | None) -> list[tuple[Origin, range]]:
    """The sources from the folder at this very path or else, if it has more than half their pictures, the closest."""
    folders: dict[str | None, list[tuple[Origin, range]]] = {}
    for origin, span in file.items.spans():
        folders.setdefault(origin.path, []).append((origin, span))
    if path in folders:
        return folders[path]

    def is_there(picture: Picture) -> bool:
        found = Path(source.path or "", picture.path)
        if (digest := file_digest(found)) is None:
            return False
        return picture.digest in (None, digest) or (edited and look_alike(picture.thumbnail, thumbnail(found)))

    def share_found(spans: list[tuple[Origin, range]]) -> float:
        positions = [position for _, span in spans for position in span]
        sample = file.items.pictures(positions[:: len(positions) // COMPARED_PICTURES + 1])
        sample = [one for one in sample if one.digest != MOVED]
        return sum(on_all_cores(is_there, sample)) / len(sample) if sample else 0

    shares = {place: share_found(spans) for place, spans in folders.items()}
    closest = [place for place, share in shares.items() if share == max(shares.values()) > 0.5]
    if len(closest) > 1:
        closest = [place for place in closest if not Path(place or "").is_dir()] or closest
    if len(closest) > 1:
        raise FewlabelError(f"{source.name} could be any of the project's folders {listing(closest)}.")
    return folders[closest[0]] if closest else []
