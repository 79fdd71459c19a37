"""What people put into a project: answers, changes to the classes, and undoing either."""

import getpass
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from fewlabel.errors import FewlabelError, listing
from fewlabel.progress import log
from fewlabel.project.answers import DOUBT_COLUMNS, Spelling, answer_events, clean_name, find_positions, read_answers
from fewlabel.project.workspace import Workspace
from fewlabel.sources import read
from fewlabel.sources.label_studio import ANNOTATIONS, annotations
from fewlabel.store.ledger import PERSON, Event

Place = str | PathLike[str]


class Signed(NamedTuple):
    id: object
    label: object
    who: str
    token: str  # the same answer always has the same one, so that it is taken only once


class Logbook:
    """The part of `Project` that needs no model."""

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
    ) -> int:
        """Record answers, all or none, and return how many were new. An empty label leaves its item open.

        A `source` other than "person" marks answers from a script or a language model. A call with a `token` that
        has been used before is ignored, so it is safe to repeat.
        """
        ids, labels, source = _as_list(ids), _as_list(labels), clean_name(source)
        if len(ids) != len(labels):
            raise FewlabelError(f"Got {len(ids)} ids but {len(labels)} labels. Give one label an id.")
        if source.casefold() in ("", "model"):
            raise FewlabelError("Give the source another name: `model` marks the labels that fewlabel itself makes.")
        events = self.workspace.log
        with events.changing():
            ledger, out = events.ledger(), events.handed_out()
            positions = find_positions(self.workspace.items, ids)
            ways = {} if how else events.ways_chosen()
            answers = [
                event._replace(how=how or ways.get(event.item or 0, "import"))
                for event in answer_events(self.workspace.settings["task"], ledger.classes, positions, labels)
            ]
            events.release(position for position in positions if out.get(position, [None])[0] == self.who)
            # Telling a file again, or an export, must not count as new labels. A second look always counts.
            kept = {item for item, count in Counter(positions).items() if count > 1 or how == "review"}
            answers = [event for event in answers if event.item in kept or not ledger.has(event, self.who, source)]
            if answers:
                events.append(answers, self.who, source, token)
        if new := [name for name in self.classes if name not in ledger.classes]:
            log.info(f"New classes: {listing(new)}.")
        return len(answers)

    def tell_file(self, answers: Any, *, source: str = PERSON) -> int:
        """Record the answers in the `id` and `label` columns of a file or a data frame."""
        rows = read(answers, ("id", "label"))
        if rows.is_label_studio and rows.find(ANNOTATIONS) and source == PERSON:  # it says who gave each answer
            tasks = zip(rows.cells("id"), rows.cells(ANNOTATIONS), strict=True)
            return self.tell_signed(
                [Signed(id, one.label, one.who, f"{id} {one}") for id, cell in tasks for one in annotations(cell)]
            )
        ids, labels, left_out = read_answers(rows)
        rows.report_notes()
        if left_out:
            log.warning(
                f"Left out {left_out:,} rows whose label_source is not a person. "
                "To confirm or correct such a row, set its label_source to person."
            )
        is_review = all(map(rows.find, DOUBT_COLUMNS)) and not rows.find("label_source")
        return self.tell(ids, labels, source=source, how="review" if is_review else None)

    def tell_signed(self, answers: Sequence[Signed]) -> int:
        """Record, in order, answers that several people gave elsewhere, and return how many were new."""
        events, count = self.workspace.log, 0
        with events.changing():
            fresh = [answer for answer in answers if clean_name(answer.label) and not events.action_of(answer.token)]
            ledger, ways = events.ledger(), events.ways_chosen()
            positions, labels = self._positions(answer.id for answer in fresh), (answer.label for answer in fresh)
            made = answer_events(self.workspace.settings["task"], ledger.classes, positions, labels)
            for answer, event in zip(fresh, made, strict=True):
                who = name_of(answer.who)
                events.append([event._replace(how=ways.get(event.item or 0, "import"))], who, token=answer.token)
                count += not ledger.has(event, who, PERSON)
        return count

    def mark_unusable(self, ids: Iterable[object], *, how: str | None = None, token: str | None = None) -> None:
        """Set items aside for good: they get no label, and teach the model nothing."""
        self._record([Event("unusable", position, how=how) for position in self._positions(ids)], token)

    def skip(self, ids: Iterable[object], *, token: str | None = None) -> None:
        """Put items off for an hour."""
        with self.workspace.log.changing():
            self._record([Event("skip", position) for position in self._positions(ids)], token)
            self.workspace.log.hand_out(self._positions(ids), self.who, "skip", 3600)

    def add_class(self, name: str, *, token: str | None = None) -> None:
        self.workspace.require_classes("Adding a class")
        with self.workspace.log.changing():
            self._record([Event("add_class", value=Spelling(self.classes).of([_required(name)])[0])], token)

    def rename_class(self, old: str, new: str, *, token: str | None = None) -> None:
        """Renaming a class to an existing one merges the two."""
        with self.workspace.log.changing():
            old = self._known_class(old)
            others = Spelling(name for name in self.classes if name != old)
            self._record([Event("rename", value=others.of([_required(new)])[0], previous=old)], token)

    def delete_class(self, name: str, *, token: str | None = None) -> None:
        """Its items become unlabelled. Undo brings their labels back."""
        with self.workspace.log.changing():
            self._record([Event("delete_class", previous=self._known_class(name))], token)

    def undo(self, action: int | None = None, *, token: str | None = None) -> None:
        """Take back one action: by default this person's latest. The log keeps both it and the undo."""
        with self.workspace.log.changing():
            action = action or self.workspace.log.last_undoable(self.who)
            if action is None or not self.workspace.log.entries(action=action, limit=1):
                raise FewlabelError(f"There is nothing by {self.who} to undo.")
            self._record([Event("undo", value=str(action))], token)

    @property
    def classes(self) -> list[str]:
        return list(self.workspace.log.ledger().classes)

    @property
    def labels(self) -> dict[str, str]:
        """The labels that people gave, by id."""
        answers = self.workspace.log.ledger().answers
        return {
            item.id: label for item in self.workspace.items.at(list(answers)) if (label := answers[item.position].label)
        }

    def history(self, id: object = None, *, limit: int = -1, offset: int = 0) -> list[dict[str, Any]]:
        """What was done to one item, or in the whole project, newest first."""
        position = None if id is None else self._positions([id])[0]
        entries = self.workspace.log.entries(item=position, limit=limit, offset=offset)
        items = self.workspace.items.at([entry.event.item for entry in entries if entry.event.item is not None])
        ids = {item.position: item.id for item in items}
        return [
            {"id": ids.get(event.item), **{k: v for k, v in event._asdict().items() if k != "item"}}  # type: ignore[arg-type]
            | dict(zip(("action", "at", "who", "source", "undone"), about, strict=True))
            for *about, event in entries
        ]

    def _record(self, events: list[Event], token: str | None) -> None:
        if events:
            self.workspace.log.append(events, self.who, token=token)

    def _positions(self, ids: Iterable[object]) -> list[int]:
        return find_positions(self.workspace.items, _as_list(ids))

    def _known_class(self, name: str) -> str:
        if self.workspace.comparison:
            raise FewlabelError("A comparison's classes are those in its candidates' columns, and cannot change.")
        if (known := Spelling(self.classes).find(name)) is None:
            raise FewlabelError(f"There is no class {name!r}. The classes are {listing(self.classes, 20)}.")
        return known


def _as_list(values: Any) -> list[object]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _required(name: str) -> str:
    if not clean_name(name):
        raise FewlabelError("A class needs a name.")
    return name


def name_of(who: str | None) -> str:
    with suppress(OSError, KeyError):  # some containers have no login name
        return clean_name(who) or getpass.getuser()
    return "anonymous"
