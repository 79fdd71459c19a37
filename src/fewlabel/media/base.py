"""A medium holds all that depends on the kind of item. The defaults suit rows that are copied from a table."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from fewlabel.encoders.base import Encoder, Spec
from fewlabel.errors import FewlabelError
from fewlabel.media import matching
from fewlabel.store import Arrivals, Item, Origin, ProjectFile
from fewlabel.store.digests import content_digests
from fewlabel.store.origins import paths_of
from fewlabel.tables import Cell, ColumnChoice, Layout, Reading, Source, as_text, read
from fewlabel.tables.added import unguarded
from fewlabel.tables.batches import Listed
from fewlabel.tables.encoding import Columns
from fewlabel.tables.names import is_about_labels
from fewlabel.tables.polars import pl

LONGEST_SHOWN = 20_000


class RowNumbers(Sequence[str]):
    """Ids that are made when they are needed, since ten million strings would take most of a gigabyte."""

    def __init__(self, numbers: range) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return RowNumbers(self._numbers[index]) if isinstance(index, slice) else str(self._numbers[index])


@dataclass(frozen=True)
class Medium(ABC):
    layout: Layout

    source_type: ClassVar[type[Source]] = Source
    shown_as: ClassVar[Literal["text", "image"]] = "text"
    # Equal table rows may still be different things, but an equal text or picture is the same item.
    copies_share_labels: ClassVar[bool] = False
    has_features: ClassVar[bool] = True
    is_outside: ClassVar[bool] = False  # Whether the content stays in other files, so that no table shows it.
    files: ClassVar[str | None] = None  # The kind of files that it takes from a folder, as in `Reading`.

    # Finding the items in a source.

    @classmethod
    def claim(cls, choice: ColumnChoice) -> dict[str, Any] | None:
        """Return the layout's fields for the columns to learn from, or None if the items are of another medium."""
        return {}

    @abstractmethod
    def __str__(self) -> str:
        """Say what the model learns from."""

    def read(self, data: Any, flags: dict[str, Any]) -> Source:
        """Read further items of this medium."""
        return unguarded(read(data, replace(Reading(self.layout.columns, self.files), **flags)))

    def contents(self, source: Source) -> Sequence[Any]:
        """Return what the encoder reads for each row, as something that JSON can hold."""
        if not isinstance(source, self.source_type) or source.is_table != self.source_type.is_table:
            raise FewlabelError(f"{source.name} is the wrong kind of source: the model reads {self}.")
        return self._contents(source)

    @abstractmethod
    def _contents(self, source: Source) -> Sequence[Any]: ...

    def ids(self, source: Source, column: str | None, start: int = 0) -> Sequence[str]:
        if column:
            return Listed(source.text_column(column))
        return RowNumbers(range(start, start + len(source.rows)))

    # Encoding the items.

    @abstractmethod
    def load_encoder(self, spec: Spec) -> Encoder: ...

    def new_encoder(self, origin: Path | None, contents: Sequence[Any], options: Spec) -> Encoder:
        """`options` holds what the user asked for, such as a model's name. `origin` is the source's path."""
        return self.load_encoder(options)

    def relocated(self, spec: Spec, name: str) -> Encoder:
        """Load the same encoder, with its model from another folder."""
        return self.load_encoder(spec | {"name": name})

    def report_misfit(self, spec: Spec, contents: Sequence[Any]) -> None:
        """Warn if these new items are of a kind that the encoder was not chosen for."""
        return

    def refuse_options(self, options: Spec) -> None:
        if options:
            raise FewlabelError(f"Encoder options apply to text and images, but this source is read as {self}.")

    def class_contents(self, names: list[str]) -> dict[str, Any]:
        """Make up an example for each class whose name can be read as an item."""
        return {}

    @property
    def has_text(self) -> bool:
        return False

    def texts(self, contents: Sequence[Any]) -> Sequence[str]:
        """Return the text in each content, if the medium `has_text`."""
        return contents

    @property
    def has_table(self) -> bool:
        """Whether the model reads any columns of numbers or categories."""
        return False

    def table(self, contents: Sequence[Any]) -> Columns:
        """Return those columns of some contents, if the medium `has_table`."""
        raise NotImplementedError

    def report_unreadable(self, ids: Iterable[str]) -> None:
        """Say which items had nothing to encode, if that is a surprise."""
        return

    # Recognising the items when they are added again.

    def arrivals(self, source: Source, ids: Sequence[str], contents: Sequence[Any]) -> Arrivals:
        return Arrivals(source, contents, self.digests(source, contents), None if isinstance(ids, RowNumbers) else ids)

    def digests(self, source: Source, contents: Sequence[Any]) -> pl.Series:
        return content_digests(contents)

    def digests_now(self, source: Source, contents: Sequence[Any]) -> pl.Series:
        """Give the digests even if that takes reading every file."""
        return self.digests(source, contents)

    def identity(self, item: Item) -> Hashable:
        """Return what two items share if it is no surprise that the encoder takes them for the same."""
        return item.digest

    def anchored(self, file: ProjectFile, source: Source) -> Source:
        """Return the source as the project must see it, to know the items that it has from the same place."""
        return source

    def added_ids(self, file: ProjectFile, source: Source, origin: Origin) -> Sequence[str]:
        return self.ids(source, self.layout.id, origin.start)

    def known_rows(self, file: ProjectFile, arrivals: Arrivals, origin: Origin) -> matching.Known:
        """Find the rows of a source that is being added which the project already has."""
        source, digests = arrivals.source, arrivals.digests.to_list()
        if self.layout.id:
            return matching.known_by_id(file.items, source, self.layout, list(arrivals.ids or ()), digests)
        return matching.known_by_content(file.items, source, self.layout, digests, origin)

    def is_later_version(self, file: ProjectFile, origin: Origin, known: matching.Known) -> bool:
        return bool(known)

    # Following the files that stay outside the project.

    def origin_path(self, source: Source) -> Path | None:
        """Say where the encoder finds the files of a source that is not in a project."""
        return source.path and source.path.resolve()

    def locate(self, file: ProjectFile, origin: Origin) -> Path | None:
        """Say where the encoder finds a source's files, if it needs them."""
        return None

    def notice_changes(self, file: ProjectFile, positions: Iterable[int] | None = None) -> int:
        """Look at these items' files, or at all that were read before, and return how many were replaced."""
        return 0

    def warn_before_export(self, file: ProjectFile) -> None:
        return

    def relocate(self, file: ProjectFile, source: Source, edited: bool) -> None:
        """Record that one of the sources is now at `source.path`."""
        wanted = source.fingerprint()
        self._move(file, [origin for origin in file.items.origins() if origin.fingerprint == wanted], source)

    def _move(self, file: ProjectFile, origins: list[Origin], source: Source, advice: str = "") -> None:
        if not origins:
            raise FewlabelError(f"{source.name} is not one of the project's sources as they were when added.{advice}")
        path, relative_path = paths_of(source.path, file.folder)
        with file.database.transaction():
            for origin in origins:
                file.items.save_origin(replace(origin, path=path, relative_path=relative_path))

    # Showing the items.

    @property
    def shown_columns(self) -> list[str]:
        """The columns that show an item in a list of questions."""
        return self.layout.columns

    @property
    def side_columns(self) -> list[str]:
        """Those of the shown columns that only go with an item's text or picture."""
        return []

    def other_columns(self, file: ProjectFile) -> list[str]:
        """The columns that the model does not read, but that may help a person to decide."""
        layout = self.layout
        left_out = {*self.shown_columns, layout.id, layout.label, *layout.predicted, *layout.predicted_confidence}
        left_out.update(file.items.nested())
        own = file.items.columns() if self.source_type.is_table else []
        return [name for name in own if name not in left_out and not is_about_labels(name)]

    def shown_cells(self, file: ProjectFile, item: Item) -> list[Cell]:
        return [item.cells.get(column) for column in self.shown_columns]

    def shows(self, item: Item, column: str, cell: Cell) -> bool:
        """Say whether a cell that differs from the item's own still shows that item."""
        return False

    def as_text(self, item: Item) -> str:
        """Write the item as one text, for a tool that shows only that."""
        return "\n".join(f"{name}: {as_text(item.cells.get(name))}" for name in self.layout.columns)

    def as_jpeg(self, file: ProjectFile, item: Item, side: int) -> bytes | None:
        return None

    def card(self, item: Item) -> dict[str, Any]:
        """Return what the page shows: a `text`, some `fields`, or the version of an `image`."""
        return {"fields": [[name, as_text(item.cells.get(name))[:LONGEST_SHOWN]] for name in self.layout.columns]}
