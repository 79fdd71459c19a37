"""Pointing a project to a folder of pictures or a file of features that has moved."""

from dataclasses import replace
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.project import pictures
from fewlabel.sources import Source
from fewlabel.store.digests import file_digests
from fewlabel.store.items import Origin
from fewlabel.store.origins import fingerprint, paths_of
from fewlabel.store.project_file import ProjectFile

COMPARED_PICTURES = 200


def relocate(file: ProjectFile, folder: Path, source: Source, edited: bool) -> None:
    """Record that one of the sources is now at `source.path`. If `edited`, pictures are known by name alone."""
    path, relative_path = paths_of(source.path, folder)
    if source.kind == "images" and file.setting("layout")["kind"] == "images":
        moved = _closest_folder(file, source, edited)
    else:
        wanted = fingerprint(source)
        moved = [(origin, span) for origin, span in file.items.spans() if origin.fingerprint == wanted]
    if not moved:
        advice = " If it holds the same pictures, resized or saved again, pass --edited." * (source.kind == "images")
        raise FewlabelError(f"{source.name} is not one of the project's sources as they were when added.{advice}")
    with file.database.transaction():
        for origin, _ in moved:
            file.items.save_origin(replace(origin, path=path, relative_path=relative_path))
    if source.kind == "images":
        positions = [position for _, span in moved for position in span]
        pictures.notice_changes(file, folder, positions, quietly=edited)
        if edited:
            pictures.keep_labels(file, positions)


def _closest_folder(file: ProjectFile, source: Source, edited: bool) -> list[tuple[Origin, range]]:
    """The sources that came from the folder of which this one has the most pictures, if that is more than half."""
    folders: dict[str | None, list[tuple[Origin, range]]] = {}
    for origin, span in file.items.spans():
        folders.setdefault(origin.path, []).append((origin, span))

    def share_found(spans: list[tuple[Origin, range]]) -> float:
        positions = [position for _, span in spans for position in span]
        files = file.items.files(positions[:: len(positions) // COMPARED_PICTURES + 1])
        digests = file_digests([Path(source.path or "", name) for _, name, _, _ in files])
        pairs = zip((digest for _, _, digest, _ in files), digests, strict=True)
        return sum(found is not None and (edited or known in (None, found)) for known, found in pairs) / len(files)

    share, closest = max(((share_found(spans), spans) for spans in folders.values()), key=lambda pair: pair[0])
    return closest if share > 0.5 else []
