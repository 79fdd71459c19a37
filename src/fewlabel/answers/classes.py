"""The events that add, rename, merge and delete classes."""

import json
from collections.abc import Iterable

from fewlabel.answers.labels import Labels
from fewlabel.errors import FewlabelError, listing
from fewlabel.names import NO_LABELS, check_class_count, clean_name, first_spellings, name_key, names_in_set
from fewlabel.store import Event, ProjectFile
from fewlabel.store.classes import Classes
from fewlabel.tables import storable

MOST_EXAMPLES, LONGEST_DESCRIPTION = 10, 2000


def additions(file: ProjectFile, names: Iterable[str]) -> list[Event]:
    """A name that a class no longer has makes a new class here, though in an answer it means the old one."""
    classes, labels = file.log.classes(), Labels(file)
    new = [name for name in dict.fromkeys(first_spellings(names)) if name and find_class(classes, name) is None]
    check_class_count({*classes.current(), *new})
    for name in new:
        file.task.check_name(name)
    return [Event("add_class", value=name, class_id=labels.unused_id(name)) for name in new]


def renaming(classes: Classes, old: str, new: str) -> Event:
    class_id, name = _require(classes, old), required(new)
    previous, other = classes.names[class_id], find_class(classes, name)
    if other is None or other == class_id:
        return Event("rename", value=name, class_id=class_id, previous=previous)
    return Event("rename", value=classes.names[other], class_id=class_id, previous=previous, merged_into=other)


def describing(classes: Classes, name: str, text: str, examples: Iterable[str]) -> Event:
    parts = [storable(text).strip(), *filter(None, (storable(one).strip() for one in examples))]
    if len(parts) > MOST_EXAMPLES + 1 or max(map(len, parts)) > LONGEST_DESCRIPTION:
        raise FewlabelError(
            f"A class can have {MOST_EXAMPLES} examples. Each, and its description, can have {LONGEST_DESCRIPTION:,} "
            "characters. Nothing was changed."
        )
    class_id = _require(classes, name)
    return Event("describe_class", value=json.dumps(parts), class_id=class_id, previous=classes.names[class_id])


def deletion(classes: Classes, name: str) -> Event:
    class_id = _require(classes, name)
    return Event("delete_class", class_id=class_id, previous=classes.names[class_id])


def allowing_several(file: ProjectFile) -> list[Event]:
    """A class that was typed as a;b becomes its parts. So does one that is undone, since it may be restored."""
    classes, labels, events = file.log.classes(), Labels(file), [Event("allow_several")]
    ids = {name_key(name): known for known, name in classes.current_by_id().items()}
    for class_id, name in classes.names.items():
        parts = list(filter(None, map(clean_name, names_in_set(NO_LABELS if name_key(name) == NO_LABELS else name))))
        if parts != [name]:
            for part in (part for part in parts if name_key(part) not in ids):
                ids[name_key(part)] = labels.unused_id(part)
            part_ids = list(dict.fromkeys(ids[name_key(part)] for part in parts))
            events.append(Event("split_class", class_id=class_id, previous=name, class_ids=json.dumps(part_ids)))
    return events


def required(name: str) -> str:
    if not (cleaned := clean_name(name)):
        raise FewlabelError("A class needs a name.")
    return cleaned


def find_class(classes: Classes, name: str) -> int | None:
    key = name_key(clean_name(name))
    return next((known for known in classes.in_use if name_key(classes.names[known]) == key), None)


def _require(classes: Classes, name: str) -> int:
    if (class_id := find_class(classes, name)) is None:
        raise FewlabelError(f"There is no class {name!r}. The classes are {listing(classes.current(), 20)}.")
    return class_id
