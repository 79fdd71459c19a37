"""Items that are pictures in a folder. The files stay where they are, and an item's content is its path there."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fewlabel.compute import on_all_cores
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.plain import PixelEncoder
from fewlabel.errors import FewlabelError, listing
from fewlabel.media import replacements
from fewlabel.media.base import Medium
from fewlabel.media.folder_ids import in_known_folder, known_inside, prefixed
from fewlabel.media.matching import Known
from fewlabel.progress import log
from fewlabel.store import Item, Origin, ProjectFile
from fewlabel.store.digests import digest_column, file_digest
from fewlabel.store.items import MISSING, MOVED, Arrivals, Picture
from fewlabel.store.origins import locate, paths_of
from fewlabel.tables import Cell, Source, as_text, could_become, storable
from fewlabel.tables.folders.reader import PictureFolder, paths_in
from fewlabel.tables.images import as_jpeg, look_alike, thumbnail, unreadable_note
from fewlabel.tables.polars import pl

COMPARED_PICTURES = 200


class Pictures(Medium):
    source_type = PictureFolder
    shown_as = "image"
    copies_share_labels = True
    is_outside = True
    files = "pictures"

    def __str__(self) -> str:
        return "images"

    def _contents(self, source: Source) -> Sequence[str]:
        return paths_in(source)

    def ids(self, source: Source, column: str | None, start: int = 0) -> Sequence[str]:
        return super().ids(source, column) if column else paths_in(source)

    def load_encoder(self, spec: Spec) -> Encoder:
        return PixelEncoder(spec) if spec.get("name") == "pixels" else ImageEncoder(spec)

    def report_unreadable(self, ids: Iterable[str]) -> None:
        if broken := list(ids):
            log.warning(unreadable_note(broken))

    def digests(self, source: Source, contents: Sequence[Any]) -> pl.Series:
        """The digests are left for later, since reading all pictures would keep the page from opening at once."""
        return digest_column([None] * len(contents))

    def digests_now(self, source: Source, contents: Sequence[Any]) -> pl.Series:
        return digest_column(on_all_cores(file_digest, [Path(source.path or "", path) for path in contents]))

    def anchored(self, file: ProjectFile, source: Source) -> Source:
        return in_known_folder(file, source) if isinstance(source, self.source_type) else source

    def added_ids(self, file: ProjectFile, source: Source, origin: Origin) -> Sequence[str]:
        return prefixed(file, origin, self.ids(source, self.layout.id))

    def known_rows(self, file: ProjectFile, arrivals: Arrivals, origin: Origin) -> Known:
        """A picture is known by its id or, in a copy of a known folder, by its path and its content together."""
        source, ids = arrivals.source, list(map(storable, arrivals.ids or ()))
        found = file.items.positions(ids)
        known = known_inside(file, source) | {row: found[id] for row, id in enumerate(ids) if id in found}
        paths = {path: row for row, path in enumerate(paths_in(source)) if row not in known}
        namesakes = [one for one in file.items.pictures(range(len(file.items))) if one.path in paths] if paths else []
        digests = on_all_cores(file_digest, [Path(source.path or "", one.path) for one in namesakes])
        for picture, digest in zip(namesakes, digests, strict=True):
            if digest and digest == picture.digest and picture.stamp != MISSING:
                known.setdefault(paths[picture.path], picture.position)
        return known

    def is_later_version(self, file: ProjectFile, origin: Origin, known: Known) -> bool:
        return any(earlier.path == origin.path for earlier in file.items.origins())

    def locate(self, file: ProjectFile, origin: Origin) -> Path:
        return locate(origin, file.folder, Path.is_dir)

    def notice_changes(self, file: ProjectFile, positions: Iterable[int] | None = None) -> int:
        return replacements.notice_changes(file, self, positions)

    def relocate(self, file: ProjectFile, source: Source, edited: bool) -> None:
        """If `edited`, a picture need only look the same."""
        moved = [] if source.is_table else _closest_folder(file, source, edited)
        advice = " If it holds the same pictures, resized or saved again, pass --edited."
        self._move(file, [origin for origin, _ in moved], source, "" if edited or source.is_table else advice)
        replacements.follow(file, self, [position for _, span in moved for position in span], edited)

    @property
    def shown_columns(self) -> list[str]:
        return ["path"]

    def shown_cells(self, file: ProjectFile, item: Item) -> list[Cell]:
        return [str(self._path(file, item))]

    def shows(self, item: Item, column: str, cell: Cell) -> bool:
        """A batch has the whole path. Its folder may have moved since, but it must not hold another picture."""
        path = as_text(cell)
        ending = path.replace("\\", "/").split("/")[-len(item.content.split("/")) :]
        if column != "path" or not could_become(item.content, "/".join(ending)):
            return False
        return not Path(path).is_file() or item.digest in (None, file_digest(Path(path)))

    def as_jpeg(self, file: ProjectFile, item: Item, side: int) -> bytes | None:
        return as_jpeg(self._path(file, item), side)

    def card(self, item: Item) -> dict[str, Any]:
        return {"image": item.digest.hex() if item.digest else "unread"}

    def _path(self, file: ProjectFile, item: Item) -> Path:
        return Path(self.locate(file, file.items.origin_of(item.position)), item.content)


def _closest_folder(file: ProjectFile, source: Source, edited: bool) -> list[tuple[Origin, range]]:
    """Find the sources that had this path or else the folder most like it, which must share over half its pictures."""
    folders: dict[str | None, list[tuple[Origin, range]]] = {}
    for origin, span in file.items.spans():
        folders.setdefault(origin.path, []).append((origin, span))
    if (path := paths_of(source.path, file.folder)[0]) in folders:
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
    closest = [place for place, share in shares.items() if share > 0.5 and share == max(shares.values())]
    if len(closest) > 1:
        closest = [place for place in closest if not Path(place or "").is_dir()] or closest
    if len(closest) > 1:
        raise FewlabelError(f"{source.name} could be any of the project's folders {listing(closest)}.")
    return folders[closest[0]] if closest else []
