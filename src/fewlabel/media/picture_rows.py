"""Rows of a table that name a picture, with or without a text and other columns. The pictures stay where they are."""

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewlabel import recipe
from fewlabel.compute import on_all_cores
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.joined import Member
from fewlabel.errors import FewlabelError
from fewlabel.media import replacements
from fewlabel.media.matching import Known
from fewlabel.media.mixed import Mixed
from fewlabel.media.pictures import Pictures
from fewlabel.store import Arrivals, Item, Origin, ProjectFile
from fewlabel.store.digests import digest_column, picture_digest
from fewlabel.store.items import picture_in
from fewlabel.store.origins import locate
from fewlabel.tables import ColumnChoice, Source
from fewlabel.tables.images import are_there, as_jpeg, as_path
from fewlabel.tables.polars import pl


class PictureRows(Mixed):
    shown_as = "image"
    is_outside = True

    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        text, table, image = choice.parts
        fields = {"columns": [image, *text, *table], "text": text, "image": image}
        return fields | choice.schema if image else None

    def __str__(self) -> str:
        return ", and ".join([f"pictures from the column {self.layout.image!r}", *map(str, self._parts.values())])

    def _other_parts(self, source: Source) -> dict[str, Sequence[Any]]:
        paths: list[str] = []
        for part in source.parts():  # Each file's paths start at its own folder.
            way = "" if part.folder == source.folder else os.path.relpath(part.folder, source.folder)
            own = map(as_path, part.texts(self.layout.image or ""))
            paths += (Path(way, path).as_posix() if way and path else path for path in own)
        if any(paths) and not are_there(source.folder, paths):
            raise FewlabelError(
                f"The pictures that {source.name} names, such as {next(filter(None, paths))!r}, are not in "
                f"{source.folder}. Put the table beside them, or give it their full paths."
            )
        # A table in memory has no folder of its own, so its paths must not depend on the working directory.
        return {"image": paths if source.path else [path and str(source.folder / path) for path in paths]}

    def _load_member(self, member: dict[str, Any]) -> Encoder:
        if member["reads"] == "image":
            return Pictures(self.layout).load_encoder(member["spec"])
        return super()._load_member(member)

    def _members(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> list[Member]:
        """`--encoder` names the model for the pictures."""
        pictures = Member(Pictures(self.layout).load_encoder(options), "image", recipe.PICTURE_SHARE)
        return [pictures, *(super()._members(origin, contents, {}) if self.layout.text else ())]

    def class_contents(self, names: list[str]) -> dict[str, str]:
        return {}

    def report_unreadable(self, ids: Iterable[str]) -> None:
        Pictures(self.layout).report_unreadable(ids)

    def digests(self, source: Source, contents: Sequence[Any]) -> pl.Series:
        """A row is known by its cells and its picture together. One with no picture to read is known by its cells."""

        def with_picture(content: Any) -> bytes | None:
            path, beside = picture_in(content)
            return picture_digest(source.folder / path, beside)

        return digest_column(on_all_cores(with_picture, contents)).fill_null(super().digests(source, contents))

    def known_rows(self, file: ProjectFile, arrivals: Arrivals, origin: Origin) -> Known:
        """Equal cells are not enough, since the same path leads to another picture from another folder."""
        source, known = arrivals.source, super().known_rows(file, arrivals, origin)
        stored = {picture.position: picture for picture in file.items.pictures(known.values())}
        for row, position in sorted(known.items()):
            picture, path = stored[position], picture_in(arrivals.contents[row])[0]
            if picture.digest == arrivals.digests[row]:
                continue
            if picture_digest(source.folder / path, picture.beside) not in (None, picture.digest):
                if arrivals.ids:
                    problem = f"the project has another picture for the id {arrivals.ids[row]!r}"
                    raise FewlabelError(f"{source.place(row)}: {problem}. Nothing was added.")
                del known[row]
        return known

    def identity(self, item: Item) -> Hashable:
        return item.digest

    def origin_path(self, source: Source) -> Path:
        return source.folder

    def locate(self, file: ProjectFile, origin: Origin) -> Path:
        """The table itself is no longer needed, only its folder."""
        path, relative = (place and str(Path(place).parent) for place in (origin.path, origin.relative_path))
        return locate(replace(origin, path=path, relative_path=relative), file.folder, Path.is_dir) if path else Path()

    def notice_changes(self, file: ProjectFile, positions: Iterable[int] | None = None) -> int:
        return replacements.notice_changes(file, self, positions)

    def relocate(self, file: ProjectFile, source: Source, edited: bool) -> None:
        if not source.is_table:
            raise FewlabelError("This project's pictures are named in a table. Give the new place of that table.")
        super().relocate(file, source, edited)
        replacements.follow(file, self, range(len(file.items)), edited)

    def as_jpeg(self, file: ProjectFile, item: Item, side: int) -> bytes | None:
        folder = self.locate(file, file.items.origin_of(item.position))
        return as_jpeg(folder / item.content["image"], side) if item.content.get("image") else None

    def card(self, item: Item) -> dict[str, Any]:
        picture = {"image": (item.digest or b"").hex()} if item.content.get("image") else {}
        return super().card(item) | picture
