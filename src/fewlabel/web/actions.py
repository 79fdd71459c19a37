"""Carrying out one of the page's actions. Each names what its author saw, and is refused if that no longer holds."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from fewlabel.answers.classes import find_class
from fewlabel.answers.labels import Labels
from fewlabel.errors import FewlabelError, UnreadableCellError, check_one_label_each, counted
from fewlabel.names import clean_name, name_key
from fewlabel.project import Project
from fewlabel.store import VOTES
from fewlabel.web.requests import Fields

WAYS = ("strategy", "audit", "random", "search", "grid", "review", "mistakes", "history")


def read_labels(project: Project, typed: list[Any]) -> list[str]:
    """Parse answers as for a file, but refuse an empty one, and say what to type where a file would get a flag."""
    try:
        read = Labels(project.file).of(typed)
    except UnreadableCellError:
        read = [""] * len(typed)
    if "" in read:
        advice = "" if project.task.has_classes else " Type it as in 1234.5, with no mark between the thousands."
        raise FewlabelError(f"{typed[read.index('')]!r} cannot be read as an answer.{advice}")
    return read


class Action:
    """Each kind is a method, which returns a sentence on what it has done, if that is not plain from the request."""

    def __init__(self, project: Project, fields: Fields) -> None:
        self._project, self._fields = project.acting_as(fields.text("who", project.who)), fields
        self._log, self._token, self._ids = project.file.log, fields.text("token"), fields.texts("ids")

    def carry_out(self) -> dict[str, Any]:
        kinds: dict[str, Callable[[], str | None]] = {
            "label": self._label,
            "unusable": self._unusable,
            "skip": lambda: self._project.skip(self._ids, token=self._token),
            "add_class": self._add_class,
            "rename_class": self._rename_class,
            "describe_class": self._describe_class,
            "delete_class": self._delete_class,
            "undo": self._undo,
            "redo": lambda: self._project.redo(token=self._token),
        }
        self._project.noticed(self._ids)  # This is outside the transaction, so that a refusal keeps what it finds.
        with self._log.changing():
            is_new = self._log.action_of(self._token) is None
            says = kinds[self._fields.text("kind", among=tuple(kinds))]() if is_new else None
            return {"action": self._log.action_of(self._token), "revision": self._log.revision, "says": says}

    @cached_property
    def _context(self) -> dict[str, Any]:
        fields = self._fields
        suggested = bool(fields.number("suggested", 0, 1)) if "suggested" in fields else None
        how = fields.text("how", "strategy", WAYS)
        return {"how": how, "token": self._token, "seen": fields.revision("seen"), "suggested": suggested}

    def _label(self) -> str | None:
        project, fields = self._project, self._fields
        takes_sets = project.task.control == "choices"
        is_set = takes_sets and fields.has_lists("labels")
        labels: list[Any] = fields.lists("labels") if is_set else fields.texts("labels")
        check_one_label_each(self._ids, labels)
        read = read_labels(project, labels)
        self._check_shown_answer(read[0] if read else None)
        # What is given for many items at a stroke never replaces an answer that one of them has got meanwhile.
        is_bulk, given = self._context["how"] == "grid", dict(zip(self._ids, labels, strict=True))
        extra = dict.fromkeys(fields.texts("copies"), labels[0]) if labels else {}
        kept = self._answered([*extra, *(given if is_bulk else ())])
        given = {id: label for id, label in (given | extra).items() if id not in kept}
        if not is_set:  # A set simply goes without a label that has been deleted.
            self._refuse_deleted_classes(given.values())
        # A tab may have kept one-label answers from before the project changed to several labels.
        chose_one = takes_sets and not is_set
        project.tell(given, given.values(), **self._context, names_at=fields.revision("names_at"), chose_one=chose_one)
        others = f" {counted(len(kept), 'other')} had got an answer meanwhile, which stays." if kept else ""
        return f"Labelled {counted(len(given), 'item')}.{others}" if is_bulk or kept else None

    def _unusable(self) -> None:
        self._check_shown_answer(None)
        self._project.mark_unusable(self._ids, **self._context)

    def _refuse_deleted_classes(self, names: Iterable[str]) -> None:
        """A key or a button from before a deletion must not bring the class back."""
        seen, classes = self._fields.revision("names_at"), self._log.classes()
        late = (classes.names[known] for known, at in classes.deleted_at.items() if seen is not None and at > seen)
        gone = set(map(name_key, late)) - set(map(name_key, classes.current()))
        if name := next((name for name in names if name_key(name) in gone), None):
            raise FewlabelError(f"The class “{name}” has been deleted meanwhile. Answer again, or add it anew.")

    def _answered(self, ids: list[str]) -> set[str]:
        positions = self._project.positions(ids)
        with self._log.reading() as state:
            settled = state.settled() if ids else ()
            return {id for id, item in zip(ids, positions, strict=True) if item in settled}

    def _check_shown_answer(self, new: str | None) -> None:
        """`was` is false if the item had no answer on show, and otherwise has that answer's `label`."""
        if "was" not in self._fields or len(self._ids) != 1:
            return
        (item,), labels = self._project.positions(self._ids), Labels(self._project.file)
        with self._log.reading() as state:
            vote = state.answers.get(item)
        if not vote or labels.agrees(new or "", vote):
            return
        if self._fields.value("was") is not False:
            shown = self._fields.part("was").value("label")
            if labels.agrees("" if shown is None else labels.of([shown])[0], vote):
                return
        now = "not usable" if vote.label is None else repr(vote.label)
        raise FewlabelError(
            f"Item {self._ids[0]} has a newer answer, {now}, by {vote.who}. It stays unless you change it again."
        )

    def _add_class(self) -> str:
        name = clean_name(self._fields.text("name"))
        existing = self._class_called(name)
        self._project.add_class(name, token=self._token)
        return f"“{existing}” is a class already." if existing else f"Added “{name}”."

    def _rename_class(self) -> str:
        name, new = self._shown_class("name"), clean_name(self._shown_class("to"))
        other = self._class_called(new)
        self._project.rename_class(name, new, token=self._token)
        return (
            f"Merged “{name}” into “{other}”."
            if other and name_key(other) != name_key(name)
            else f"Renamed “{name}” to “{new}”."
        )

    def _describe_class(self) -> str:
        name, fields = self._shown_class("name"), self._fields
        now = self._log.classes().described().get(self._class_called(name) or "")
        if "was" in fields and now and [now.text, *now.examples] != fields.texts("was"):
            raise FewlabelError(
                f"Someone has changed the description of “{name}” meanwhile. Read theirs, and save again."
            )
        self._project.describe_class(name, fields.text("text"), fields.texts("examples"), token=self._token)
        return f"Described “{name}”."

    def _delete_class(self) -> str:
        name, task = self._shown_class("name"), self._project.task
        with self._log.reading() as state:
            count = task.counts(vote.label for vote in state.answers.values())[self._class_called(name) or ""]
        self._project.delete_class(name, token=self._token)
        if task.control == "choices":
            return f"Deleted “{name}”, and took it out of {counted(count, 'answer')}. Their other labels stay."
        return f"Deleted “{name}” and its {counted(count, 'label')}."

    def _class_called(self, name: str) -> str | None:
        classes = self._log.classes()
        return None if (known := find_class(classes, name)) is None else classes.names[known]

    def _shown_class(self, field: str) -> str:
        """Return the name in a field, if it still means the class that it meant at the revision `names_at`."""
        name, revision = self._fields.text(field), self._fields.revision("names_at")
        if revision is not None and self._log.names_changed_since(revision):
            then, today = self._log.state_at(revision).classes.current_by_id(), self._log.classes()
            if any(old == name and today.label(known) != name for known, old in then.items()):
                raise FewlabelError(f"“{name}” has been renamed or merged meanwhile, so nothing was changed.")
        return name

    def _undo(self) -> str | None:
        if "of" not in self._fields:
            return self._project.undo(int(self._fields.number("action", 0, 2**53)) or None, token=self._token)
        if not (action := self._log.action_of(self._fields.text("of"))):
            return None
        items = [entry.event.item for entry in self._log.entries(action=action) if entry.event.kind in VOTES]
        with self._log.reading() as state:
            standing = [state.answers.get(item or 0) for item in items]
        if standing and all(vote and vote.action > action for vote in standing):
            raise FewlabelError(
                "That has been answered again since, so nothing was taken back. Change it under History."
            )
        return self._project.undo(action, token=self._token)
