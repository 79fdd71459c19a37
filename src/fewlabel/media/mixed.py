"""Items that are a text together with table columns. An item's content has each of those parts under its name."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewlabel import recipe
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.joined import Joined, Member
from fewlabel.encoders.plain import ColumnsBeside
from fewlabel.errors import listing
from fewlabel.media.base import LONGEST_SHOWN, Medium
from fewlabel.media.columns import Columns
from fewlabel.media.text import Text
from fewlabel.progress import log
from fewlabel.store import Item, ProjectFile
from fewlabel.tables import Cell, ColumnChoice, Source, as_text, encoding
from fewlabel.tables.batches import Batches

GOING_BY_THE_REST = ", so the model goes by the rest. It may be less accurate than its audit and its confidence say."


class Mixed(Text):
    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        text, table, image = choice.parts
        return {"columns": [*text, *table], "text": text, **choice.schema} if text and not image else None

    @property
    def side_columns(self) -> list[str]:
        return [name for name in self.layout.columns if name not in (*self.layout.text, self.layout.image)]

    @property
    def _parts(self) -> dict[str, Medium]:
        layout = self.layout
        table = self.side_columns
        parts = {"text": Text(replace(layout, columns=layout.text)), "columns": Columns(replace(layout, columns=table))}
        return {name: part for name, part in parts.items() if part.layout.columns}

    def __str__(self) -> str:
        return ", and ".join(map(str, self._parts.values()))

    def _contents(self, source: Source) -> Sequence[Any]:
        """A source that has a text or a picture may lack the other columns, which then count as empty."""
        layout = self.layout
        if layout.text and source.columns == ["text"]:
            source = replace(source, columns=layout.text[:1])
        elif layout.text and source.main_text == ["text"] and not any(map(source.find, layout.text)):
            source = replace(source, columns=[layout.text[0] if name == "text" else name for name in source.columns])
        lacking = [name for name in layout.columns if not source.find(name)]
        main = [name for name in layout.columns if name not in self.side_columns]
        if set(main) <= set(lacking):
            source.require(main[0])
        if lacking:
            log.warning(f"There is no column {listing(lacking)} in {source.name}{GOING_BY_THE_REST}")
            columns = [*source.columns, *lacking]
            source = replace(source, columns=columns, rows=Batches(source.batches.frames(), len(columns)))
        elif not any(len(source.filled_rows(source.require(name))) for name in main) and source.rows:
            log.warning(f"{listing(main)} is empty in every row of {source.name}{GOING_BY_THE_REST}")
        parts = {name: part.contents(source) for name, part in self._parts.items()}
        if set(self.side_columns) <= set(lacking):
            parts.pop("columns", None)
        parts |= self._other_parts(source)
        return [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]

    def _other_parts(self, source: Source) -> dict[str, Sequence[Any]]:
        return {}

    def _load_member(self, member: dict[str, Any]) -> Encoder:
        if member["reads"] == "columns":
            return ColumnsBeside(member["spec"], self._parts["columns"].layout)
        return super()._load_member(member)

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        members = self._members(origin, contents, options)
        for encoder, reads, _ in members:
            encoder.note_mean([content.get(reads) for content in contents], origin)
        if "columns" in self._parts:
            rows = [content["columns"] for content in contents if "columns" in content]
            members.append(
                Member(ColumnsBeside.fit(self._parts["columns"].layout, rows), "columns", recipe.COLUMNS_SHARE)
            )
        return Joined(members)

    def _members(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> list[Member]:
        """Return the members but for that of the columns, which must come last."""
        encoder = super().new_encoder(origin, [content.get("text", "") for content in contents], options)
        return list(encoder.members) if isinstance(encoder, Joined) else [Member(encoder, "text", 1.0)]

    def report_misfit(self, spec: Spec, contents: Sequence[Any]) -> None:
        super().report_misfit(spec, [content.get("text", "") for content in contents])

    @property
    def has_text(self) -> bool:
        return bool(self.layout.text)

    def texts(self, contents: Sequence[Any]) -> Sequence[str]:
        return [content.get("text", "") for content in contents]

    @property
    def has_table(self) -> bool:
        return bool(self.side_columns)

    def table(self, contents: Sequence[Any]) -> encoding.Columns:
        empty = [None if name in self.layout.numeric else "" for name in self.side_columns]
        return self._parts["columns"].table([content.get("columns") or empty for content in contents])

    def identity(self, item: Item) -> Hashable:
        return super().identity(item._replace(content=item.content.get("text", "")))

    def shown_cells(self, file: ProjectFile, item: Item) -> list[Cell]:
        """An item that was added as a plain text shows it in the first column of text."""
        plain = dict.fromkeys(self.layout.text[:1], item.content.get("text")) if item.cells.keys() == {"text"} else {}
        return [item.cells.get(column, plain.get(column)) for column in self.shown_columns]

    def as_text(self, item: Item) -> str:
        fields = "\n".join(f"{name}: {value}" for name, value in self._fields(item))
        return "\n\n".join(filter(None, [item.content.get("text"), fields]))

    def card(self, item: Item) -> dict[str, Any]:
        text = super().card(item._replace(content=item.content.get("text", ""))) if self.layout.text else {}
        return text | {"fields": self._fields(item)}

    def _fields(self, item: Item) -> list[list[str]]:
        names = [name for name in self.side_columns if name in item.cells]
        return [[name, as_text(item.cells[name])[:LONGEST_SHOWN]] for name in names]
