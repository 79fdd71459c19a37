"""The class that a search is for: choosing it among a project's, and keeping it from being lost."""

from fewlabel.answers.classes import additions
from fewlabel.answers.labels import Labels
from fewlabel.answers.sought import UNSURE, mistaken_for, opposite_of
from fewlabel.errors import FewlabelError
from fewlabel.names import clean_name
from fewlabel.store import ProjectFile
from fewlabel.store.events import PROGRAM


def class_to_find(file: ProjectFile, name: str, who: str) -> int:
    """Add the class if it is new. With one label an item, there must be another for the items that are rejected."""
    labels, others, takes_one = Labels(file), file.log.classes().current(), not file.task.list_columns
    known = next((one for one in others if labels.key(one) == labels.key(name)), None)
    if not known and takes_one and (meant := mistaken_for(name, set(others) - UNSURE, ())):
        raise FewlabelError(
            f"There is no class {name!r}, and the answers {meant!r} would count as rejections. Find {meant!r} or, if "
            f"{name!r} is another class, add it first, as with --classes."
        )
    name = known or name
    if takes_one:
        _refuse_another_searchs_rejections(file, name, is_new=not known)
    if events := additions(file, [name, opposite_of(name)] if takes_one and set(others) <= {name} else [name]):
        # The classes belong to the goal, so `undo` must not take them back.
        file.log.append([event._replace(who=who) for event in events], PROGRAM)
    class_id = next(class_id for class_id, one in file.log.classes().current_by_id().items() if one == name)
    file.configure(last_sought=class_id)
    return class_id


def guard_class(file: ProjectFile, old: str, new: str | None) -> None:
    """Refuse to delete the sought class, or to merge it with the rejections."""
    key, sought = Labels(file).key, file.sought or ""
    names = {key(clean_name(name)) for name in (old, new) if name}
    rejections = {key(name) for name in file.log.classes().current() if _is_rejection(name)} - {key(sought)}
    if key(sought) in names and (new is None or names & rejections):
        raise FewlabelError(f"The goal is to find {sought!r}, so that class must stay. Change or clear the goal first.")


def _refuse_another_searchs_rejections(file: ProjectFile, name: str, is_new: bool) -> None:
    state, last = file.log.state(), file.setting("last_sought")
    if last is None or (before := state.classes.label(last)) == name:
        return
    labels = {vote.label for vote in state.answers.values() if vote.label} - {name, before}
    if any(is_new or _is_rejection(label) for label in labels):
        raise FewlabelError(
            f"The items that were rejected in the search for {before!r} may still be {name!r}. Start a new project, or "
            "let an item have several labels, so that they are asked again: fewlabel task PROJECT multilabel"
        )


def _is_rejection(name: str) -> bool:
    return name.casefold().startswith(opposite_of(""))
