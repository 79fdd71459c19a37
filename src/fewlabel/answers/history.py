"""What people did: listing it, taking an action back, and restoring it."""

from collections import Counter
from typing import Any

from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.names import name_key, names_in_set
from fewlabel.store import VOTES, Event, ProjectFile
from fewlabel.store.log import Entry, Log


def records(file: ProjectFile, position: int | None, limit: int, offset: int) -> list[dict[str, Any]]:
    entries, replaced = file.log.entries(item=position, limit=limit, offset=offset), file.log.state().replaced
    items = file.items.at([entry.event.item for entry in entries if entry.event.item is not None])
    ids: dict[int | None, str] = {item.position: item.id for item in items}
    undone = file.log.undone()
    return [
        {"id": ids.get(entry.event.item), **_as_record(entry, replaced), "undone_by": undone.get(entry.action.id)}
        for entry in entries
    ]


def undo(log: Log, who: str, action: int | None, token: str | None) -> str:
    with log.changing():
        action = action or log.last_undoable(who)
        if action is None or not (entries := log.entries(action=action)):
            raise FewlabelError(f"There is nothing by {who} to undo.")
        if not entries[0].undone:
            _append(log, Event("undo", value=str(action)), who, token)
    event = entries[0].event
    is_class_back = event.merged_into is not None or event.kind == "delete_class"
    note = ""
    if is_class_back and log.has_votes_after(entries[0].seq):
        note = " Answers that were given since stay as they are, and an audit from that time no longer counts."
    return f"Took back {_description(entries)}.{note}"


def redo(log: Log, who: str, token: str | None) -> str:
    with log.changing():
        if log.action_of(token) is not None:
            return "That is restored already."
        if not (undone := [action for action, undoer in log.undone().items() if undoer == who]):
            raise FewlabelError(f"There is nothing that {who} has undone, so there is nothing to redo.")
        _append(log, Event("redo", value=str(undone[-1])), who, token)
        entries, standing = log.entries(action=undone[-1]), log.state().effective()
    # A restored answer takes its old place in the log, so it never overrides one that was given since.
    items = {entry.event.item for entry in entries if entry.event.kind in VOTES}
    overridden = sum(item not in standing or standing[item].action != undone[-1] for item in items if item is not None)
    note = f" Later changes override {overridden:,} of them." if overridden else ""
    return f"Restored {_description(entries)}.{note}"


def _as_record(entry: Entry, replaced: dict[int, int]) -> dict[str, Any]:
    shown = ("kind", "value", "previous", "who", "source", "how", "sample", "seen")
    suggested = None if entry.event.suggested is None else bool(entry.event.suggested)
    about: dict[str, Any] = {
        "suggested": suggested,
        "action": entry.action.id,
        "at": entry.action.at,
        "undone": entry.undone,
    }
    about["picture_replaced"] = entry.event.item is not None and entry.seq < replaced.get(entry.event.item, 0)
    if entry.event.kind == "labels":
        about["value"] = names_in_set(entry.event.value or "")
    if entry.event.kind == "describe_class":
        about["value"] = entry.event.description().text
    return {name: getattr(entry.event, name) for name in shown} | about


def _append(log: Log, event: Event, who: str, token: str | None) -> None:
    log.append([event], who, token)
    names = log.classes().current()
    keys = Counter(map(name_key, names))
    if clashing := [name for name in names if keys[name_key(name)] > 1]:
        problem = f"That would leave two classes called {clashing[0]!r}, so nothing was changed."
        raise FewlabelError(f"{problem} Rename the class that has that name now, and try again.")
    if log.state().several_since and (lists := [name for name in names if names_in_set(name) != [name]]):
        raise FewlabelError(
            f"That would leave a label called {lists[0]!r}, which no label can be, so nothing was changed."
        )


def _description(entries: list[Entry]) -> str:
    kinds, event = Counter[str](entry.event.kind for entry in entries), entries[0].event
    if event.kind == "rename":
        verb, link = ("renaming", "to") if event.merged_into is None else ("merge", "into")
        return f"the {verb} of {event.previous!r} {link} {event.value!r}"
    if event.kind == "delete_class":
        return f"the deletion of the class {event.previous!r}"
    if event.kind == "describe_class":
        return f"the description of the class {event.previous!r}"
    counts = {"answer": sum(kinds[kind] for kind in VOTES), "withdrawal": kinds["withdraw"], "skip": kinds["skip"]}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    if added := [entry.event.value for entry in reversed(entries) if entry.event.kind == "add_class"]:
        parts.append(f"the adding of the class {listing(added)}")
    note = entries[0].action.note
    return " and ".join(parts) + (f" from {note}" if note else "")
