"""Taking items into a project."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fewlabel.encoders import Encoder, Spec, new_encoder
from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.progress import log
from fewlabel.project.answers import Spelling, answer_events
from fewlabel.project.origins import fingerprint, origin_of, paths_of
from fewlabel.sources import Source
from fewlabel.sources.base import as_text
from fewlabel.sources.layout import Layout
from fewlabel.sources.numbers import read_numbers
from fewlabel.store.ledger import Event
from fewlabel.store.project_file import FILE_NAME, ProjectFile
from fewlabel.strategies import make_method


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
    names = [name for name in dict.fromkeys(Spelling(()).of(classes)) if name]
    if names and settings["task"] == "regression":
        raise FewlabelError("Regression predicts numbers, so it takes no classes.")
    events = [Event("add_class", value=name) for name in names]
    events += _imported_labels(source, layout, range(len(ids)), 0, settings["task"], names)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / FILE_NAME, exclusive=True) as draft:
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
            file.items.append(origin_of(source, 0, folder), zip(ids, source.rows, contents, strict=True))
            if events:
                file.log.append(events, who)
        file.database.close()
    return encoder


def add(file: ProjectFile, folder: Path, source: Source, layout: Layout, who: str) -> int:
    """Append the source's new items, and return their number."""
    if not source.rows:
        raise FewlabelError(f"{source.name} holds no items.")
    if file.settings()["comparison"]:
        raise FewlabelError("A comparison's items are fixed, since its sample is drawn from them. Start a new one.")
    contents = layout.contents(source)
    with file.log.changing():
        start, origins = len(file.items), file.items.origins()
        origin, ids = origin_of(source, start, folder), ids_of(source, layout, start)
        if layout.kind != "images" and origin.fingerprint in [known.fingerprint for known in origins]:
            return 0
        _require_distinct(ids, source, layout)
        if layout.kind == "images" and source.path:
            ids = _image_ids(file, ids, source.path, origin.path, origin.relative_path)
        known = file.items.positions(ids) if layout.id or layout.kind == "images" else {}
        stored = dict(zip(known, file.items.contents(list(known.values())), strict=True))
        for row, id in enumerate(ids if known else ()):
            if id in stored and stored[id] != (list(contents[row]) if layout.kind == "table" else contents[row]):
                raise FewlabelError(
                    f"{source.place(row)}: the project has a different item with the id {id!r}. Nothing was added."
                )
        if known:
            log.warning(f"Left out {len(known):,} items that the project already has.")
        new = [row for row, id in enumerate(ids) if id not in known]
        if new:
            columns = _spelt_as_before(source.columns, origins[0].columns)
            file.items.append(replace(origin, columns=columns), ((ids[i], source.rows[i], contents[i]) for i in new))
        if events := _imported_labels(source, layout, new, start, file.settings()["task"], file.log.ledger().classes):
            file.log.append(events, who)
    return len(new)


def catch_up(file: ProjectFile, folder: Path, source: Source, who: str) -> None:
    """Check that a source is one that the project has. New pictures in a known folder are added."""
    origins, layout = file.items.origins(), Layout(**file.settings()["layout"])
    if fingerprint(source) in [origin.fingerprint for origin in origins]:
        return
    if source.kind != "images" or paths_of(source.path, folder)[0] not in [origin.path for origin in origins]:
        raise FewlabelError(
            f"{folder} was made from another file, or {source.name} has changed since. "
            f"Run `fewlabel label {folder}` to go on with it, "
            "`fewlabel add` to add items, or pass --project NAME for a new project."
        )
    add(file, folder, source, layout, who)


def relocate(file: ProjectFile, folder: Path, source: Source) -> None:
    """Record that one of the sources is now at `source.path`."""
    path, relative_path = paths_of(source.path, folder)
    origins = file.items.origins()
    names = {row[0] for row in source.rows} if source.kind == "images" else set()
    matches = [origin for origin in origins if origin.fingerprint == fingerprint(source)]
    matches = matches or [origin for origin in origins if names and file.items.contents([origin.start])[0] in names]
    if not matches:
        raise FewlabelError(f"{source.name} is not one of the project's sources as they were when added.")
    with file.database.transaction():
        for origin in origins:
            if origin.path == matches[0].path:
                file.items.save_origin(replace(origin, path=path, relative_path=relative_path))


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


def _image_ids(file: ProjectFile, paths: Sequence[str], root: Path, *places: str | None) -> Sequence[str]:
    """Paths from another folder get its name in front if they would clash. A folder keeps the prefix that it has."""
    for origin in file.items.origins():
        if origin.path == places[0] or origin.relative_path == places[1]:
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


def _imported_labels(
    source: Source, layout: Layout, rows: Sequence[int], start: int, task: str, classes: Iterable[str]
) -> list[Event]:
    if not layout.label or not source.find(layout.label):
        return []
    cells = read_numbers(source, layout.label) if task == "regression" else source.cells(layout.label)
    events = answer_events(task, classes, range(start, start + len(rows)), (cells[row] for row in rows))
    return [event._replace(how="import") for event in events]
