"""Pictures stay in their folders, where anyone may replace them. A label belongs to the picture, not to its path."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from fewlabel.compute import on_all_cores
from fewlabel.errors import FewlabelError, StorageError, counted
from fewlabel.media.base import Medium
from fewlabel.progress import log
from fewlabel.store import Event, ProjectFile
from fewlabel.store.digests import file_stamp, picture_digest
from fewlabel.store.events import PROGRAM
from fewlabel.store.items import MISSING, MOVED, Picture
from fewlabel.tables.images import look_alike, thumbnail


def notice_changes(file: ProjectFile, medium: Medium, positions: Iterable[int] | None, quietly: bool = False) -> int:
    """Catch up with these items' files, or with all that were read before, and return how many were replaced."""
    changes = _read_changes(file, medium, file.items.digested() if positions is None else positions)
    if not any(_is_replaced(*change) for change in changes):
        with suppress(StorageError):  # A read-only project reads those files again the next time.
            _record(file, [new for _, new in changes], quietly)
        return 0
    # Pictures may have swapped their names, which only shows when all of them are looked at together.
    others = set(file.items.digested()) - {new.position for _, new in changes}
    changes += _read_changes(file, medium, others)
    labelled = file.log.state().effective()
    replaced = _record(file, [new for _, new in changes], quietly)
    if not quietly and (named := [item for item in replaced if item in labelled]):
        log.warning(
            f"{counted(len(named), 'labelled picture')} changed: {file.items.listed(sorted(named))}. "
            "Each label stays with the picture that it was given for. If they were only resized or saved again, run: "
            f"fewlabel relocate {file.folder} SOURCE --edited"
        )
    return len(replaced)


def follow(file: ProjectFile, medium: Medium, positions: Sequence[int], edited: bool) -> None:
    """Look at pictures whose folder has moved. If `edited`, one that still looks the same keeps its labels."""
    notice_changes(file, medium, positions, quietly=edited)
    if edited:
        _keep_labels(file, positions)


def _keep_labels(file: ProjectFile, positions: Iterable[int]) -> None:
    """Give each picture the labels of the ones that it replaced, as far back as those look like it."""
    with file.log.changing():
        state = file.log.state()
        pictures = {one.position: one for one in file.items.pictures(state.replaced.keys() & set(positions))}
        events, ended = [], set()
        for item, digest, old_thumbnail, earlier in reversed(file.log.departures()):
            if item in pictures and item not in ended and look_alike(old_thumbnail, pictures[item].thumbnail):
                events.append(Event("content_kept", item, digest, seen=earlier))
            else:
                ended.add(item)
        if events:
            file.log.append(events, PROGRAM)
        after = file.log.state()
    kept = len(after.effective().keys() - state.effective().keys())
    others = f" {after.set_aside_count():,} stay set aside, since their pictures look different."
    log.info(f"Edited pictures got back {counted(kept, 'label')}.{others if after.set_aside else ''}")


def _read_changes(file: ProjectFile, medium: Medium, positions: Iterable[int]) -> list[tuple[Picture, Picture]]:
    """Each picture whose file has a new stamp, as it is known and as it is now."""
    pictures, changed = [one for one in file.items.pictures(positions) if one.path], []
    if not pictures:
        return []
    for origin, span in file.items.spans():
        with suppress(FewlabelError):  # A folder that is out of reach says nothing about its pictures.
            root = Path(medium.locate(file, origin) or "")
            stamped = ((one, file_stamp(root / one.path) or MISSING) for one in pictures if one.position in span)
            changed += [(one, root, stamp) for one, stamp in stamped if stamp != one.stamp]
    return on_all_cores(lambda change: (change[0], _read(*change)), changed)


def _read(known: Picture, root: Path, stamp: str) -> Picture:
    if (digest := picture_digest(root / known.path, known.beside)) is None:
        return known._replace(stamp=MISSING)
    small = (digest == known.digest and known.thumbnail) or thumbnail(root / known.path)
    return known._replace(digest=digest, stamp=stamp, thumbnail=small)


def _is_replaced(old: Picture, new: Picture) -> bool:
    return old.digest not in (None, new.digest)


def _record(file: ProjectFile, pictures: Sequence[Picture], quietly: bool) -> list[int]:
    """Store the pictures as they are now, let the votes follow their content, and return the replaced items."""
    if not pictures:
        return []
    with file.log.changing():
        # Another process may have stored the same changes meanwhile, so the stored pictures are read again.
        stored = {one.position: one for one in file.items.pictures(new.position for new in pictures)}
        replaced = [stored[new.position] for new in pictures if _is_replaced(stored[new.position], new)]
        file.items.save_pictures(pictures)
        moved = file.items.moved_pictures()
        file.items.save_pictures(one._replace(digest=MOVED, thumbnail=None) for one in moved)
        state, left = file.log.state(), {one.position: one for one in (*moved, *replaced)}
        events = [_departure(one, state.replaced.get(one.position)) for one in left.values()]
        wanted = {*(one.digest for one in left.values()), *map(bytes.fromhex, state.set_aside)}
        holders = file.items.with_digests(digest for digest in wanted if digest)
        holders.sort(key=lambda holder: holder[0] not in left)  # The first holder of a picture gets its votes.
        events += [Event("content_came", item, digest.hex()) for item, digest in holders]
        if events:
            file.log.append(events, PROGRAM)
    missing = [new.position for new in pictures if new.stamp == MISSING and new.position not in left]
    if not quietly and (gone := [item for item in missing if stored[item].stamp != MISSING]):
        problem = f"Not asking about {counted(len(gone), 'missing picture')}: {file.items.listed(sorted(gone))}."
        log.warning(f"{problem} If they have moved, their labels follow when you add the new place.")
    return [one.position for one in replaced]


def _departure(old: Picture, replaced_before: int | None) -> Event:
    digest, small = (old.digest or b"").hex(), (old.thumbnail or b"").hex()
    return Event("content_left", old.position, digest, previous=small, seen=replaced_before)
