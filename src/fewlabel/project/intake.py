"""Taking items into a project."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.answers.classes import additions, allowing_several
from fewlabel.answers.imported import import_labels, import_predictions
from fewlabel.answers.recording import asked_again
from fewlabel.encoders.base import Encoder
from fewlabel.errors import FewlabelError, counted, listing, worded
from fewlabel.files import replacing
from fewlabel.goals import Goal, goal_in, pursue
from fewlabel.media import Medium, medium_of
from fewlabel.names import clean_names
from fewlabel.progress import log
from fewlabel.store import FILE_NAME, Event, ProjectFile
from fewlabel.store.features import new_mark
from fewlabel.store.origins import origin_of
from fewlabel.tables import Source
from fewlabel.tables.added import bare_name, signs_of_predict, without_predictions
from fewlabel.tasks import task_named
from fewlabel.tasks.cells import has_lists

ENCODER_OPTIONS = "wishes"  # The name of the setting, as it is stored.
JUDGED_ITEMS = 10_000
LABEL_COLUMNS = ("label", "labels", "target", "class")


def create(
    folder: Path, source: Source, medium: Medium, settings: dict[str, Any], goal: Goal, who: str
) -> Encoder | None:
    """Write a whole project or nothing, and return its encoder. Repeating the very same call is harmless."""
    layout, wanted = medium.layout, settings["task"]
    settings = settings | {"task": wanted or _task_for(source, [layout.label, *layout.predicted])}
    task = task_named(settings["task"])
    task.method(settings["head"], settings["strategy"])
    goal.check(task)
    if (folder / FILE_NAME).exists():
        existing = ProjectFile(folder / FILE_NAME)
        is_same_source = existing.items.origins()[0].fingerprint == source.fingerprint()
        is_same_source &= medium_of(existing).layout == layout
        # The goal may have changed since, so only one that reads columns of its own belongs to the project's making.
        old, fixed = goal_in(existing.settings()), set(settings)
        is_same_source &= not (goal.columns or old.columns) or (goal.name, goal.terms) == (old.name, old.terms)
        if task.replaces == existing.task.name or (existing.task.replaces == task.name and not wanted):
            fixed -= {"task"}
        if is_same_source and all(existing.setting(name) == settings[name] for name in fixed):
            change_task(existing, wanted or existing.task.name, who)
            if goal.name:
                pursue(existing, goal, who)
            return None
        raise FewlabelError(f"{folder} is already a project. Add items with `fewlabel add`, or choose another name.")
    if folder.exists() and (folder.is_file() or any(not path.name.startswith(".") for path in folder.iterdir())):
        raise FewlabelError(f"{folder} exists and is not an empty folder. Choose another name for the project.")
    contents, ids = medium.contents(source), medium.ids(source, layout.id)
    source.report_notes()
    _require_distinct(source, layout.id)
    options = settings[ENCODER_OPTIONS]
    encoder = medium.new_encoder(source.path, contents, options) if goal.has_model else None
    if any(clean_names(settings["classes"])) and not task.has_classes:
        raise FewlabelError(f"{task.name.capitalize()} predicts {task.noun}, so it takes no classes.")
    with _made_folder(folder), replacing(folder / FILE_NAME, exclusive=True) as draft:
        file = ProjectFile(draft, new=True)
        with file.log.changing():
            file.configure(**settings, layout=asdict(layout))
            file.configure(encoder=encoder.spec if encoder else {"name": "none"}, salt=secrets.randbits(48))
            file.items.append(origin_of(source, 0, folder), medium.arrivals(source, ids, contents))
            if task.replaces:
                file.log.append([Event("allow_several")], who)
            if events := additions(file, settings["classes"]):
                file.log.append(events, who)
            if layout.label:
                import_labels(file, source, layout.label, range(len(ids)), (), who)
            import_predictions(file, source, layout, range(len(ids)), who)
            pursue(file, goal, who)
        file.database.close()
    return encoder


def _task_for(source: Source, label_columns: list[str | None]) -> str:
    is_several = any(
        has_lists(source.only(source.filled_rows(name)).cells(name)) for name in filter(None, label_columns)
    )
    return "multilabel" if is_several else "classification"


def change_task(file: ProjectFile, name: str, who: str) -> None:
    """Let a project of one label an item take several. Its answers stay."""
    with file.log.changing():
        if (old := file.task) == (task := task_named(name)):
            return
        if task.replaces != old.name:
            raise FewlabelError(f"This project predicts {old.noun}, and cannot change to {name}. Start a new one.")
        goal_in(file.settings()).permit("change classes")
        try:
            task.method(file.setting("head"), file.setting("strategy"))
        except FewlabelError:
            log.warning("The project's head or strategy is for one label an item, so it now has the default ones.")
            file.configure(head="auto", strategy="auto")
        file.log.append(allowing_several(file), who)
        file.configure(task=name)
    log.info(f"An item can now have several labels.{asked_again(len(file.log.state().incomplete()))}")


@contextmanager
def _made_folder(folder: Path) -> Iterator[None]:
    """Make the folder if it is missing, and remove it again if the block fails."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
        raise


def add(file: ProjectFile, source: Source, who: str, label: str | None = None, *, must_be_known: bool = False) -> int:
    """Append the source's new items and store its new labels. Return the number of new items."""
    medium = medium_of(file)
    source = medium.anchored(file, source.without_blank_rows() if medium.layout.id else source)
    if not source.rows:
        raise FewlabelError(f"{source.name} holds no items.")
    goal_in(file.settings()).permit("add")
    label = source.require(label) if label else medium.layout.label and source.find(medium.layout.label)
    if medium.is_outside and signs_of_predict(source, file.items.columns()):
        advice = "Add what you gave to `fewlabel predict`, and then give this file to `fewlabel tell`."
        raise FewlabelError(f"{source.name} has only the predictions, and not the items. {advice}")
    contents = medium.contents(source)
    source.report_notes()
    _require_distinct(source, medium.layout.id)
    items = without_predictions(source, [*file.items.columns(), medium.layout.id])
    with file.log.changing():
        origin = origin_of(source, len(file.items), file.folder)
        ids = medium.added_ids(file, source, origin)
        arrivals = medium.arrivals(items, ids, contents)
        known = medium.known_rows(file, arrivals, origin)
        if must_be_known and not medium.is_later_version(file, origin, known):
            raise FewlabelError(
                f"{file.folder} was made from another file, or {source.name} has changed since. "
                f"Run `fewlabel label {file.folder}` to go on with it, "
                "`fewlabel add` to add items, or pass --project NAME for a new project."
            )
        new_rows = (row for row in range(len(ids)) if row not in known)
        new = {row: position for position, row in enumerate(new_rows, origin.start)}
        added = arrivals.only(list(new))
        if new:
            columns = _spelt_as_before(items.columns, file.items.origins()[0].columns)
            file.items.append(replace(origin, columns=columns, nested=dict(items.nested), mark=new_mark()), added)
        positions = [known[row] if row in known else new[row] for row in range(len(ids))]
        stored = import_labels(file, source, label, positions, known.values(), who) if label else 0
        import_predictions(file, source, medium.layout, positions, who)
    if known and new:
        log.info(f"The project already has {counted(len(known), 'item')} of {source.name}.")
    if known and arrivals.ids is None and positions != list(range(len(ids))):
        log.warning(f"Items keep their ids, so the ids are not the row numbers in {source.name}.")
    _report_labels(source, label, stored)
    medium.report_misfit(file.setting("encoder"), added.contents[:JUDGED_ITEMS])
    return len(new)


def catch_up(file: ProjectFile, source: Source, who: str) -> None:
    """Check that the project has this source or an earlier version of it, and add what the source has gained."""
    source.report_notes()
    is_known = source.fingerprint() in [origin.fingerprint for origin in file.items.origins()]
    if not is_known and (added := add(file, source, who, must_be_known=True)):
        log.info(f"Added {counted(added, 'item')}.")


def _report_labels(source: Source, label: str | None, stored: int) -> None:
    if stored:
        log.info(f"Stored {counted(stored, 'new answer')} from the column {label!r}.")
    unread = [name for name in source.columns if bare_name(name) in LABEL_COLUMNS and len(source.filled_rows(name))]
    if unread and not label:
        log.warning(f"The column {listing(unread)} was not read. If it holds labels, add the file again with --label.")


def _require_distinct(source: Source, column: str | None) -> None:
    if not column:
        return
    ids = source.text_column(column).str.strip_chars()
    if len(blank := (ids == "").arg_true()):
        problem = f"{source.place(blank[0])} has no id in the column {column!r}."
        raise FewlabelError(f"{problem} Fill it in, or {_without_ids()}.")
    hashes = ids.hash().to_numpy()  # Sorting these takes a fraction of the memory of a set of the ids.
    in_order, seen = np.sort(hashes), dict[str, int]()
    for row in map(int, np.flatnonzero(np.isin(hashes, in_order[1:][np.diff(in_order) == 0]))):
        if (first := seen.setdefault(ids[row], row)) != row:
            places = f"{source.place(first)} and {source.place(row)}"
            raise FewlabelError(f"The id {ids[row]!r} is used twice ({places}). Make it unique, or {_without_ids()}.")


def _spelt_as_before(columns: list[str], before: list[str]) -> list[str]:
    earlier = Source(before, [])
    spelt = [earlier.find(name) or name for name in columns]
    return spelt if len(set(spelt)) == len(spelt) else columns


def _without_ids() -> str:
    return worded("leave out --id", in_form="give that column another role")
