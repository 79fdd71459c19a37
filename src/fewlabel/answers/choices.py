"""Which labels an answer chose among. With several labels an item, it says "no" only to those."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

from fewlabel.errors import listing
from fewlabel.names import ANY_LABELS, name_key, names_in_set, set_text
from fewlabel.progress import log
from fewlabel.store import PERSON, Event, ProjectFile, State
from fewlabel.store.handouts import Handout


def with_choices(file: ProjectFile, state: State, events: list[Event], who: str, live_at: int | None) -> list[Event]:
    """Note in each set of labels which classes its author was not offered.

    A file may have been filled in at any time since it was asked, and by anybody. Only in the page is the author sure
    to know the labels that they have given before. `live_at` is the revision whose labels the page had on show.
    """
    events = [event._replace(unseen=None) if event.unseen and event.kind != "labels" else event for event in events]
    if not (sets := [event for event in events if event.kind == "labels"]):
        return events
    classes, handouts = state.classes, file.handouts.latest(event.item or 0 for event in sets)
    is_live = live_at is not None
    named = {name: known for event in sets for name, known in _named_in(event).items()}
    ids_by_key = {name_key(classes.names[known]): known for known in classes.in_use}
    ids_by_key |= {name_key(name): known for name, known in named.items()}
    used = {*named.values(), *map(classes.heir, named.values())}
    own = {known for known, user in classes.users if user == who and is_live}
    # An undo may bring back a class that is deleted or merged now.
    absent = classes.names.keys() - classes.in_use.keys() - used
    knows_task = is_live or any(len(event.classes()) != 1 for event in sets)
    passed_over: set[str] = set()
    undone_at = _undone_at(file, sets)

    @cache
    def came_after(revision: int) -> set[int]:
        late = {one for one, came in classes.in_use.items() if came.seq > revision}
        if not is_live and file.log.has_undos_after(revision):  # A class may have been gone just then.
            late |= classes.in_use.keys() - set(map(classes.heir, file.log.state_at(revision).classes.in_use))
        return late

    def noted(event: Event) -> Event:
        standing, given = state.answers.get(event.item or 0), _named_in(event)
        asked, is_correction = _asked_at(state, event, handouts.get(event.item or 0))
        asked = min(asked, undone_at.get((event.item, event.value), asked)) if event.seen is None else asked
        is_before_change = state.several_since is not None and asked < state.several_since.seq
        if len(given) == 1 and (event.unseen == ANY_LABELS or (is_before_change and not knows_task)):
            return _as_one_label(event)
        # Label Studio's annotations come in one file, but each was made with the choices of its own time.
        known = own | (set(map(classes.heir, given.values())) if event.reference else used)
        stated = _stated_gaps(event, ids_by_key) - set(given.values())
        shown_at = live_at or event.seen or state.revision
        gone = {name: one for name, one in given.items() if classes.deleted_at.get(one, 0) > shown_at}
        passed_over.update(gone)
        if standing and is_correction:
            late = state.unasked(standing) - known
        else:
            event, late = _with_later_labels(state, event, came_after(asked) - known)
        unseen = sorted({*late, *absent, *stated, *gone.values()})
        return event._replace(unseen=json.dumps(unseen) if unseen else None)

    result = [noted(event) if event.kind == "labels" else event for event in events]
    if passed_over:
        log.warning(f"Left out {listing(sorted(passed_over))}, which was deleted after these items were asked.")
    return result


def gaps_in_export(file: ProjectFile, labels: Sequence[str], stated: Sequence[str]) -> list[str | None]:
    """Say what each answer in another project's export may lack. That project had only the labels that are in it."""
    if not file.task.list_columns:
        return [None] * len(labels)
    sets = list(map(names_in_set, set(filter(None, labels))))
    keys, is_single = {name_key(name) for one in sets for name in one}, all(len(one) <= 1 for one in sets)
    unknown = [name for name in file.log.classes().current() if name_key(name) not in keys]
    return [
        ANY_LABELS if is_single or gaps == ANY_LABELS else set_text([*names_in_set(gaps), *unknown]) for gaps in stated
    ]


def _undone_at(file: ProjectFile, sets: Sequence[Event]) -> dict[tuple[int | None, str | None], int]:
    """An answer that was undone and comes again with no date may be the same old one."""
    undated = [event.item or 0 for event in sets if event.seen is None]
    entries = file.log.votes_on(undated) if undated and file.log.has_undos_after(0) else []
    # The answers of one action share a revision, since each revision costs a replay of the log.
    ends = {entry.action.id: entry.seq for entry in entries}
    return {(entry.event.item, entry.event.value): ends[entry.action.id] for entry in entries if entry.undone}


def _asked_at(state: State, event: Event, handout: Handout | None) -> tuple[int, bool]:
    """Give the earliest revision that an answer may stem from, and whether it only corrects an earlier answer."""
    if event.seen is not None:
        return event.seen, False
    answer, is_own = state.answers.get(event.item or 0), event.source == PERSON
    if answer and is_own and (not handout or (handout.seen or 0) < answer.seq):
        return answer.seq, True
    if handout and handout.seen is not None and event.how != "import":
        return handout.seen, False
    return state.revision, False


def _as_one_label(event: Event) -> Event:
    """Store a set as the answer of someone who could give only one label."""
    return event._replace(kind="label", class_id=event.classes()[0], class_ids=None, unseen=None)


def set_fields(ids: Mapping[str, int]) -> dict[str, str]:
    """Give a set's text, and its classes in the order in which that text names them."""
    text = set_text(ids)
    return {"value": text, "class_ids": json.dumps([ids[name] for name in names_in_set(text)])}


def _named_in(event: Event) -> dict[str, int]:
    return dict(zip(names_in_set(event.value or ""), event.classes(), strict=True))


def _stated_gaps(draft: Event, ids_by_key: dict[str, int]) -> set[int]:
    """A row of an export says by name which labels its answer may lack."""
    names: Sequence[str] = list(ids_by_key) if draft.unseen == ANY_LABELS else names_in_set(draft.unseen or "")
    return {ids_by_key[key] for key in map(name_key, names) if key in ids_by_key}


def _with_later_labels(state: State, event: Event, late: set[int]) -> tuple[Event, set[int]]:
    """Keep what the item's present answer says about the late labels. Also return those that are still open."""
    standing = state.answers.get(event.item or 0)
    if not late or event.source != PERSON or not standing or not standing.is_set:
        return event, late
    kept = {state.classes.label(one): one for one in late.intersection(map(state.classes.heir, standing.class_ids))}
    fields = set_fields(_named_in(event) | kept)
    return event._replace(value=fields["value"], class_ids=fields["class_ids"]), late & state.unasked(standing)
