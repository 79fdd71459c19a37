"""Pictures stay in their folders, where anyone may replace them. A label belongs to the picture, not to its path."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fewlabel.errors import FewlabelError, StorageError, counted, listing
from fewlabel.progress import log
from fewlabel.store.digests import file_digests, file_stamp
from fewlabel.store.events import Event
from fewlabel.store.origins import locate
from fewlabel.store.project_file import ProjectFile

AUTHOR = "fewlabel"


class _Reading(NamedTuple):
    position: int
    digest: bytes
    stamp: str
    is_replaced: bool


def notice_changes(file: ProjectFile, folder: Path, positions: Iterable[int], quietly: bool = False) -> int:
    """Bring the project up to date with the files of these items, and return how many pictures were replaced."""
    readings = _read_changed(file, folder, positions)
    if not any(reading.is_replaced for reading in readings):
        with suppress(StorageError):  # A read-only project reads those files again the next time.
            _save(file, readings)
        return 0
    # Pictures may have swapped their names, which only shows when all of them are looked at together.
    everything = {*file.items.digested(), *(reading.position for reading in readings)}
    readings = _read_changed(file, folder, everything)
    with file.log.changing():
        stored = dict(file.items.digests_at(reading.position for reading in readings))
        left = {one.position: old for one in readings if (old := stored[one.position]) and old != one.digest}
        labelled = sorted(left.keys() & file.log.state().effective().keys())
        _save(file, readings)
        if left:
            file.log.append([Event("content_left", item, old.hex()) for item, old in left.items()], AUTHOR)
            reunite(file, left.values())
    if labelled and not quietly:
        log.warning(
            f"{counted(len(labelled), 'labelled picture')} changed: "
            f"{listing(item.id for item in file.items.at(labelled[:9]))}. Each label stays with the picture that it "
            f"was given for. If they were only edited, run: fewlabel relocate {folder} FOLDER --edited"
        )
    return len(left)


def reunite(file: ProjectFile, moved: Iterable[bytes] = ()) -> None:
    """Give the votes that are set aside to the items that have their pictures now."""
    state = file.log.state()
    holders = file.items.with_digests({*moved, *map(bytes.fromhex, state.set_aside)})
    holders.sort(key=lambda holder: -state.replaced.get(holder[0], 0))  # The first holder of a picture gets its votes.
    if holders:
        file.log.append([Event("content_came", item, digest.hex()) for item, digest in holders], AUTHOR)


def keep_labels(file: ProjectFile, positions: Iterable[int]) -> None:
    """Take the pictures that changed for edited versions of the old ones, and give them the old ones' votes."""
    with file.log.changing():
        waiting, wanted = file.log.state().set_aside, set(positions)
        homes = {digest: item for item, digest in file.log.departures() if digest in waiting and item in wanted}
        if homes:
            file.log.append([Event("content_came", item, digest) for digest, item in homes.items()], AUTHOR)


def _read_changed(file: ProjectFile, folder: Path, positions: Iterable[int]) -> list[_Reading]:
    """Only files with a new stamp are read. A file that is missing says nothing against its label."""
    files, changed = file.items.files(positions), []
    for origin, span in file.items.spans() if files else ():
        with suppress(FewlabelError):
            root = locate(origin, "images", folder)
            assert root is not None
            for position, name, digest, stamp in files:
                if position in span and (now := file_stamp(root / name)) and now != stamp:
                    changed.append((position, root / name, digest, now))
    digests = file_digests([path for _, path, _, _ in changed])
    return [
        _Reading(position, digest, stamp, old not in (None, digest))
        for (position, _, old, stamp), digest in zip(changed, digests, strict=True)
        if digest
    ]


def _save(file: ProjectFile, readings: Sequence[_Reading]) -> None:
    if readings:
        file.items.set_files(reading[:3] for reading in readings)
