"""A file is often told more than once, as it grows or in copies. What an earlier version gave is not new."""

from collections.abc import Collection

from fewlabel.names import name_key
from fewlabel.store import ProjectFile
from fewlabel.store.sheets import Sheet


def earlier_versions(file: ProjectFile, sheet: Sheet) -> list[Sheet]:
    """Return the sheets of the same origin, oldest first, except those whose answers were undone."""
    undone = file.log.undone()
    known = file.sheets.versions(sheet.kind, sheet.origin)
    return [one for one in known if one.source in (None, sheet.source) and one.action not in undone]


def new_items(sheet: Sheet, versions: list[Sheet], standing: Collection[int]) -> set[int]:
    """The items whose typed label is new. On the `standing` ones, it is the label that the project has."""
    previous = _previous(versions, sheet, standing)
    before = previous.cells if previous else {}
    if previous and previous.who != sheet.who and not _is_untouched(previous, sheet):
        # Someone who adds rows is continuing another's file. Someone who adds none has answered the same questions.
        is_continued = not sheet.cells.keys() <= before.keys()
        before = {item: label for item, label in before.items() if is_continued or item not in standing}
    copies = [known for known in versions if known.who == sheet.who and sheet.origin is not None]
    repeats = {(item, name_key(label)) for known in copies for item, label in known.cells.items()}
    keys = {item: name_key(label) for item, label in sheet.cells.items()}
    changed = {item for item, key in keys.items() if item in before and key != name_key(before[item])}
    return changed | {item for item, key in keys.items() if item not in before and (item, key) not in repeats}


def _previous(versions: list[Sheet], sheet: Sheet, standing: Collection[int]) -> Sheet | None:
    """Find this very file among the versions, as it was last seen."""
    untouched = [known for known in versions if _is_untouched(known, sheet)]
    here = [known for known in versions if sheet.path and known.path == sheet.path][-1:]
    if sheet.origin is not None:
        return next(iter(untouched[-1:] + here), None)
    # A name such as answers.csv gets used for many lists, and one list goes by many names.
    continued = [known for known in here if known.cells.keys() <= sheet.cells.keys() and known.cells != sheet.cells]
    alike = [known for known in versions if known.who == sheet.who and _is_mostly_in(known, sheet, standing)]
    return next(iter(untouched[-1:] + [known for known in continued if known.cells] + alike[-1:]), None)


def _is_untouched(known: Sheet, sheet: Sheet) -> bool:
    return sheet.digest is not None and (known.digest, known.modified) == (sheet.digest, sheet.modified)


def _is_mostly_in(known: Sheet, sheet: Sheet, standing: Collection[int]) -> bool:
    """A list that comes again after most of it was overridden is someone going back to it, and so it is new."""
    kept = [item for item, _ in known.cells.items() & sheet.cells.items()]
    return 2 * len(kept) > len(known.cells) and 2 * sum(item in standing for item in kept) >= len(kept)
