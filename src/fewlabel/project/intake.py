"""Taking items into a project."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fewlabel.encoders import Encoder, Spec, new_encoder
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.files import replacing
from fewlabel.progress import log
from fewlabel.project import matching
from fewlabel.project.answers.classes import additions
from fewlabel.project.answers.imported import import_labels
from fewlabel.project.answers.names import clean_names
from fewlabel.sources import Source
from fewlabel.sources.added import bare_name
from fewlabel.sources.base import as_text
from fewlabel.sources.features import NO_ROW
from fewlabel.sources.layout import Layout
from fewlabel.store.digests import feature_digests, text_digest
from fewlabel.store.items import Arrival, Origin, stored_json
from fewlabel.store.origins import fingerprint, origin_of, paths_of
from fewlabel.store.project_file import FILE_NAME, ProjectFile
from fewlabel.strategies import make_method

LABEL_COLUMNS = ("label", "labels", "target", "class")


def create(
    folder: Path,
    source: Source,
    layout: Layout,
    wishes: Spec,
    settings: dict[str, Any],
    classes: Sequence[str],
    who: str,
) -> Encoder | None:
    """Write a whole project or nothing, and return its encoder. Repeating the very same call is harmless."""
    make_method(settings["head"], settings["strategy"], settings["task"])
    if (folder / FILE_NAME).exists():
        existing = ProjectFile(folder / FILE_NAME)
        wanted = settings | {"layout": asdict(layout), "wishes": wishes, "classes": list(classes)}
        if wanted.items() <= existing.settings().items() and existing.items.origins()[0].fingerprint == fingerprint(
            source
        ):
            return None
        raise FewlabelError(f"{folder} is already a project. Add items with `fewlabel add`, or choose another name.")
    if folder.exists() and (folder.is_file() or any(not path.name.startswith(".") for path in folder.iterdir())):
        raise FewlabelError(f"{folder} exists and is not an empty folder. Choose another name for the project.")
    contents = layout.contents(source)
    ids = ids_of(source, layout, 0)
    _require_distinct(ids, source, layout)
    encoder = None if settings["comparison"] else new_encoder(layout, contents, source.path, wishes)
    if any(clean_names(classes)) and settings["task"] == "regression":
        raise FewlabelError("Regression predicts numbers, so it takes no classes.")
    with _made_folder(folder), replacing(folder / FILE_NAME, exclusive=True) as draft:
        file = ProjectFile(draft, new=True)
        with file.log.changing():
            file.configure(
                layout=asdict(layout),
                encoder=encoder.spec if encoder else {"name": "none"},
                wishes=wishes,
                classes=list(classes),
                **settings,
            )
            file.configure(salt=secrets.randbits(48))
            file.items.append(origin_of(source, 0, folder), _arrivals(source, ids, contents))
            if events := additions(file, classes):
                file.log.append(events, who)
            if layout.label:
                import_labels(file, source, layout.label, range(len(ids)), (), who)
        file.database.close()
    return encoder


@contextmanager
def _made_folder(folder: Path) -> Iterator[None]:
    """A folder that is made here goes again if the block fails."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
        raise


def add(
    file: ProjectFile, folder: Path, source: Source, who: str, label: str | None = None, *, must_be_known: bool = False
) -> int:
    """Append the source's new items and store its new labels. Return the number of new items."""
    layout = Layout(**file.setting("layout"))
    if not (source := source.without_blank_rows() if layout.id else source).rows:
        raise FewlabelError(f"{source.name} holds no items.")
    if file.setting("comparison"):
        raise FewlabelError("A comparison's items are fixed, since its sample is drawn from them. Start a new one.")
    label = source.require(label) if label else layout.label and source.find(layout.label)
    contents = layout.contents(source)
    with file.log.changing():
        start = len(file.items)
        origin, ids = origin_of(source, start, folder), ids_of(source, layout, start)
        _require_distinct(ids, source, layout)
        ids = _image_ids(file, ids, source.path, origin) if layout.kind == "images" and source.path else ids
        arrivals = list(_arrivals(source, ids, contents))
        known = _known_rows(file, source, layout, arrivals, origin)
        if must_be_known and not known:
            raise _not_its_source(folder, source)
        new = {row: position for position, row in enumerate(sorted(set(range(len(ids))) - known.keys()), start)}
        if isinstance(ids, RowNumbers):
            arrivals = [arrivals[row]._replace(id=str(position)) for row, position in new.items()]
        else:
            arrivals = [arrivals[row] for row in new]
        if layout.kind == "features":
            _follow_rows(file, origin, known)
        if new:
            columns = _spelt_as_before(source.columns, file.items.origins()[0].columns)
            file.items.append(replace(origin, columns=columns), arrivals)
        positions = [known[row] if row in known else new[row] for row in range(len(ids))]
        stored = import_labels(file, source, label, positions, known.values(), who) if label else 0
    if known and new:
        log.info(f"The project already has {counted(len(known), 'item')} of {source.name}.")
    if known and isinstance(ids, RowNumbers) and positions != list(range(len(ids))):
        log.warning(f"Items keep their ids, so the ids are not the row numbers in {source.name}.")
    _report_labels(source, label, stored)
    return len(new)


def catch_up(file: ProjectFile, folder: Path, source: Source, who: str) -> None:
    """Check that a source is one that the project has, or a later version of one. What it has gained is added."""
    origins = file.items.origins()
    if fingerprint(source) in [origin.fingerprint for origin in origins]:
        return
    if source.kind == "images" and paths_of(source.path, folder)[0] not in [origin.path for origin in origins]:
        raise _not_its_source(folder, source)
    if added := add(file, folder, source, who, must_be_known=source.kind != "images"):
        log.info(f"Added {counted(added, 'item')}.")


def _not_its_source(folder: Path, source: Source) -> FewlabelError:
    return FewlabelError(
        f"{folder} was made from another file, or {source.name} has changed since. "
        f"Run `fewlabel label {folder}` to go on with it, "
        "`fewlabel add` to add items, or pass --project NAME for a new project."
    )


def _arrivals(source: Source, ids: Sequence[str], contents: Sequence[Any]) -> Iterator[Arrival]:
    """Pictures come without digests, since reading them all would keep the page from opening at once."""
    stored = map(stored_json, contents)
    if source.kind == "features" and source.path:
        return map(Arrival, ids, source.rows, stored, feature_digests(source.path))
    return (
        Arrival(id, cells, content, text_digest(content) if source.kind == "table" else None)
        for id, cells, content in zip(ids, source.rows, stored, strict=True)
    )


def _known_rows(
    file: ProjectFile, source: Source, layout: Layout, arrivals: list[Arrival], origin: Origin
) -> matching.Known:
    ids, digests = [arrival.id for arrival in arrivals], [arrival.digest for arrival in arrivals]
    if layout.kind == "images":
        return matching.known_pictures(file.items, source, ids)
    if layout.id:
        return matching.known_by_id(file.items, source, layout, ids, digests)
    return matching.known_by_content(file.items, source, layout, digests, origin)


def _follow_rows(file: ProjectFile, later: Origin, known: matching.Known) -> None:
    """Features are read from their file again when the cache is lost. A later version of it takes over."""
    rows = {position: row for row, position in known.items()}
    for origin, span in file.items.spans():
        if known and (origin.path == later.path or all(position in rows for position in span)):
            file.items.set_contents((position, rows.get(position, NO_ROW)) for position in span)
            file.items.save_origin(replace(later, start=origin.start))


def _report_labels(source: Source, label: str | None, stored: int) -> None:
    if stored:
        log.info(f"Stored {counted(stored, 'new answer')} from the column {label!r}.")
    unread = [name for name in source.columns if bare_name(name) in LABEL_COLUMNS and any(source.texts(name))]
    if unread and not label:
        log.warning(f"The column {listing(unread)} was not read. If it holds labels, add the file again with --label.")


def ids_of(source: Source, layout: Layout, start: int) -> Sequence[str]:
    if layout.id:
        return list(map(as_text, source.cells(layout.id)))
    if layout.kind == "images":
        return source.texts("path")
    return RowNumbers(range(start, start + len(source.rows)))


class RowNumbers(Sequence[str]):
    """Ids that are made when they are needed, since ten million strings would take most of a gigabyte."""

    def __init__(self, numbers: range) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return str(self._numbers[index])


def _require_distinct(ids: Sequence[str], source: Source, layout: Layout) -> None:
    seen: dict[str, int] = {}
    for row, id in enumerate(ids if layout.id else ()):
        if not id.strip():
            raise FewlabelError(
                f"{source.place(row)} has no id in the column {layout.id!r}. Fill it in, or leave out --id."
            )
        if (first := seen.setdefault(id.strip(), row)) != row:
            raise FewlabelError(
                f"The id {id!r} is used twice ({source.place(first)} and {source.place(row)}). "
                "Make it unique, or leave out --id."
            )


def _image_ids(file: ProjectFile, paths: Sequence[str], root: Path, new: Origin) -> Sequence[str]:
    """Paths from another folder get its name in front if they would clash. A folder keeps the prefix that it has."""
    for origin in file.items.origins():
        if origin.path == new.path or origin.relative_path == new.relative_path:
            first = file.items.at([origin.start])[0]
            return [first.id.removesuffix(first.content) + path for path in paths]
    prefix = ""
    while file.items.positions([prefix + path for path in paths]):
        prefix += f"{root.resolve().name}/"
    return [prefix + path for path in paths]


def _spelt_as_before(columns: list[str], before: list[str]) -> list[str]:
    earlier = Source(before, [])
    spelt = [earlier.find(name) or name for name in columns]
    return spelt if len(set(spelt)) == len(spelt) else columns
