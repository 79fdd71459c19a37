"""What people put into a project: answers, changes to the classes, and undoing either."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from fewlabel.errors import FewlabelError
from fewlabel.project import exporting, undoing
from fewlabel.project.answers import classes
from fewlabel.project.answers.annotations import has_annotations, tell_annotations
from fewlabel.project.answers.ids import find_positions
from fewlabel.project.answers.labels import labels_for
from fewlabel.project.answers.names import name_of
from fewlabel.project.answers.recording import as_handed_out, record, source_name
from fewlabel.project.answers.telling import tell_table
from fewlabel.project.workspace import Workspace
from fewlabel.sources import read
from fewlabel.store.classes import Classes
from fewlabel.store.events import PERSON, Event
from fewlabel.store.log import Entry

Place = str | PathLike[str]
SKIP_SECONDS = 3600


class Logbook:
    """The part of `Project` that takes answers."""

    def __init__(self, path: Place, who: str | None = None, *, partial: bool = False) -> None:
        self.workspace = Workspace(Path(path), partial)
        self.who = name_of(who)

    def acting_as(self, who: str) -> Self:
        """The same open project, with changes logged under another name."""
        other = copy(self)
        other.who = name_of(who)
        return other

    def tell(
        self,
        ids: Iterable[object],
        labels: Iterable[object],
        *,
        source: str = PERSON,
        how: str | None = None,
        token: str | None = None,
        seen: int | None = None,
        suggested: bool | None = None,
        names_at: int | None = None,
    ) -> int:
        """Record answers, all or none, and return how many were new. An empty label leaves its item open.

        A `source` other than "person" marks answers from a script or a language model. A call with a `token` that
        has been used before is ignored, so it is safe to repeat. `how`, `seen` and `suggested` are the answers'
        context in the log, which by default comes from the way in which each item was asked. `names_at` is the
        revision of the log whose class names the labels use.
        """
        ids, labels, file = _as_list(ids), _as_list(labels), self.workspace.file
        if len(ids) != len(labels):
            raise FewlabelError(f"Got {len(ids)} ids but {len(labels)} labels. Give one label an id.")
        context = Event("label", source=source_name(source), how=how, seen=seen, suggested=suggested)
        positions, reader = self._positions(ids), labels_for(file)
        given = [(item, label) for item, label in zip(positions, reader.of(labels), strict=True) if label]
        self.workspace.notice_pictures(positions)
        with file.log.changing():
            stored = record(file, reader, self._drafts(context, given), self.who, token=token, names_at=names_at).stored
            file.handouts.release_from(self.who, positions)
        return stored

    def tell_file(self, answers: Any, *, source: str = PERSON) -> int:
        """Record the answers in the `id` and `label` columns of a file or a data frame, and return how many were new.

        In a batch or an export, only the labels that were typed since the project last saw it are answers.
        """
        table, source, file = read(answers, ("id", "label")), source_name(source), self.workspace.file
        self.workspace.notice_pictures()
        if has_annotations(table) and source == PERSON:
            table.report_notes()
            return tell_annotations(file, table, self.who)
        return tell_table(file, table, self.who, source, partial(exporting.present_export, self.workspace))

    def mark_unusable(
        self, ids: Iterable[object], *, how: str | None = None, token: str | None = None, seen: int | None = None
    ) -> None:
        """Set items aside for good: they get no label, and teach the model nothing."""
        file, positions = self.workspace.file, self._positions(ids)
        self.workspace.notice_pictures(positions)
        with file.log.changing():
            drafts = self._drafts(Event("unusable", how=how, seen=seen), [(item, None) for item in positions])
            record(file, labels_for(file), drafts, self.who, token=token)

    def skip(self, ids: Iterable[object], *, token: str | None = None) -> None:
        """Put items off for an hour."""
        handouts, positions = self.workspace.file.handouts, self._positions(ids)
        with self.workspace.log.changing():
            self._append([Event("skip", position) for position in positions], token)
            handouts.release(positions)
            handouts.hand_out(positions, self.who, "skip", SKIP_SECONDS)

    def add_class(self, name: str, *, token: str | None = None) -> None:
        self.workspace.require_classes("Adding a class")
        with self.workspace.log.changing():
            self._append(classes.additions(self.workspace.file, [classes.required(name)]), token)

    def rename_class(self, old: str, new: str, *, token: str | None = None) -> None:
        """Renaming a class to an existing one merges the two. In an answer, the old name still means that class."""
        with self.workspace.log.changing():
            self._append([classes.renaming(self._changeable_classes(), old, new)], token)

    def delete_class(self, name: str, *, token: str | None = None) -> None:
        """Its items become unlabelled. Undo brings their labels back."""
        with self.workspace.log.changing():
            self._append([classes.deletion(self._changeable_classes(), name)], token)

    def undo(self, action: int | None = None, *, token: str | None = None) -> str:
        """Take back one action, by default this person's latest, and return a sentence that says what it was."""
        return undoing.undo(self.workspace.log, self.who, action, token)

    def redo(self, *, token: str | None = None) -> str:
        """Restore the action that this person took back last, and return a sentence that says what it was."""
        return undoing.redo(self.workspace.log, self.who, token)

    @property
    def classes(self) -> list[str]:
        return self.workspace.log.state().classes.current()

    @property
    def labels(self) -> dict[str, str]:
        """The labels that people gave, by id."""
        self.workspace.notice_labelled_pictures()
        answers = self.workspace.log.state().answers
        return {
            item.id: label for item in self.workspace.items.at(list(answers)) if (label := answers[item.position].label)
        }

    def history(self, id: object = None, *, limit: int = -1, offset: int = 0) -> list[dict[str, Any]]:
        """What was done to one item, or in the whole project, newest first."""
        position = None if id is None else self._positions([id])[0]
        entries = self.workspace.log.entries(item=position, limit=limit, offset=offset)
        items = self.workspace.items.at([entry.event.item for entry in entries if entry.event.item is not None])
        ids: dict[int | None, str] = {item.position: item.id for item in items}
        replaced = self.workspace.log.state().replaced
        return [{"id": ids.get(entry.event.item), **_as_record(entry, replaced)} for entry in entries]

    def _drafts(self, context: Event, given: Sequence[tuple[int, str | None]]) -> list[Event]:
        drafts = [context._replace(item=item, value=label, settles=context.how == "review") for item, label in given]
        handouts = self.workspace.file.handouts.latest(item for item, _ in given)
        # An item that has come back may have been looked at again at any time since.
        known = {item: one if one.until else one._replace(seen=None) for item, one in handouts.items()}
        return [as_handed_out(draft, known.get(item)) for draft, (item, _) in zip(drafts, given, strict=True)]

    def _append(self, events: list[Event], token: str | None) -> None:
        if events:
            self.workspace.log.append(events, self.who, token)

    def _positions(self, ids: Iterable[object]) -> list[int]:
        return find_positions(self.workspace.file, _as_list(ids))

    def _changeable_classes(self) -> Classes:
        if self.workspace.comparison:
            raise FewlabelError("A comparison's classes are those in its candidates' columns, and cannot change.")
        return self.workspace.log.state().classes


def _as_record(entry: Entry, replaced: dict[int, int]) -> dict[str, Any]:
    shown = ("kind", "value", "previous", "who", "source", "how", "sample", "seen")
    suggested = None if entry.event.suggested is None else bool(entry.event.suggested)
    about = {"suggested": suggested, "action": entry.action.id, "at": entry.action.at, "undone": entry.undone}
    about["picture_replaced"] = entry.event.item is not None and entry.seq < replaced.get(entry.event.item, 0)
    return {name: getattr(entry.event, name) for name in shown} | about


def _as_list(values: Any) -> list[object]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
