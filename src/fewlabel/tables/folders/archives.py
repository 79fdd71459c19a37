"""Unpacking compressed files and zip archives, within limits."""

import lzma
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.progress import log, progress
from fewlabel.tables.folders.file_kinds import COMPRESSORS, Kind, grouped, main_kind, suffix_of
from fewlabel.tables.folders.walking import DEEPEST_FOLDER, MOST_NAMED, Walk, is_clutter, named
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source
from fewlabel.tables.values import fold

ARCHIVE_SUFFIXES = (".zip", *COMPRESSORS)
LARGEST_UNPACKED = 16 * 2**30  # Pictures may take more, since they are never in memory together.
LARGEST_RATIO = 200  # Real tables shrink 3 to 20 times.
ALWAYS_UNPACKED = 256 * 2**20  # Up to this size the ratio does not matter.
MOST_ENTRIES = 1_000_000
CHUNK = 2**20
TEMPORARY_PREFIX = "fewlabel-unpacked-"
NOT_UNPACKED = (*ARCHIVE_SUFFIXES, ".tar", ".npy")  # Features are not copied, so their file would have to stay.
HAS_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".json")
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError)

Members = dict[Path, zipfile.ZipInfo]  # The entries of a zip, by the relative path that each is unpacked to.


def read_archive(path: Path, reading: Reading, read_path: Callable[[Path, Reading], Source]) -> Source:
    """Read what an archive holds with `read_path`, which takes a file or a folder."""
    with unpacked(path) as place:
        is_kept = not place.parent.name.startswith(TEMPORARY_PREFIX)
        chosen, reading = _chosen(place, path, reading) if place.is_dir() else (place, reading)
        try:
            source = read_path(_unless_nested(chosen, path), reading)
        except FewlabelError as error:
            message = str(error) if is_kept else str(error).replace(str(place), path.name)
            raise FewlabelError(message if path.name in message else f"In {path.name}: {message}") from error
    return source if is_kept else replace(source, path=path)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield a temporary file for a compressed one, and a temporary folder for a zip. Pictures get a lasting folder."""
    with TemporaryDirectory(prefix=TEMPORARY_PREFIX) as temporary:
        with _explaining_faults(path):
            place = (_unzip if suffix_of(path) == ".zip" else _decompress)(path, Path(temporary))
        yield place


@contextmanager
def _explaining_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise FewlabelError(f"{path.name} is compressed in a way that fewlabel lacks. Unpack it first.") from error
    except (*DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # The decompressors' own errors have no number.
            raise FewlabelError(f"Cannot unpack {path.name}: {error.strerror}.") from error
        raise FewlabelError(f"{path.name} is damaged or incomplete ({error}). Get a new copy.") from error


def _chosen(folder: Path, archive: Path, reading: Reading) -> tuple[Path, Reading]:
    """Return the file that `reading.sheet` names, or the only file, or else the whole folder."""
    files = Walk(folder).files
    if reading.sheet:
        wanted = fold(reading.sheet)
        exact = [file for file in files if fold(file.as_posix()) == wanted]
        matches = exact or [file for file in files if wanted in (fold(file.name), fold(file.stem))]
        if len(matches) == 1:
            return folder / matches[0], replace(reading, sheet=None)
        if matches or not any(suffix_of(file) in HAS_SHEETS for file in files):
            choices = named(matches or files)
            raise FewlabelError(f"{reading.sheet!r} does not name one file in {archive.name}. Choose from {choices}.")
    is_one_file = len(files) == 1 and main_kind(grouped(files)) != Kind.PICTURE
    return (folder / files[0] if is_one_file else folder), reading


def _unless_nested(inner: Path, archive: Path) -> Path:
    is_compressed_member = suffix_of(archive) == ".zip" and suffix_of(inner) in COMPRESSORS
    if suffix_of(inner) in NOT_UNPACKED and not is_compressed_member and not inner.is_dir():
        raise FewlabelError(
            f"{archive.name} holds {inner.name}, which cannot be read from an archive. Unpack it first."
        )
    return inner


def _require_room(path: Path, size: int, free: int, most: float) -> None:
    if size > most:
        raise FewlabelError(f"{path.name} unpacks to more than {most / 2**30:g} GiB, the limit. Unpack it first.")
    if size > max(ALWAYS_UNPACKED, LARGEST_RATIO * path.stat().st_size):
        problem = f"{path.name} unpacks to more than {LARGEST_RATIO} times its size, the limit."
        raise FewlabelError(f"{problem} If you trust it, unpack it first.")
    if size > 0.9 * free:
        raise FewlabelError(f"There is too little disk space to unpack {path.name}. Unpack it on another disk.")


def _decompress(path: Path, temporary: Path) -> Path:
    target, free = _unless_nested(temporary / path.stem, path), shutil.disk_usage(temporary).free
    with import_module(COMPRESSORS[suffix_of(path)]).open(path) as packed, target.open("xb") as file:
        while chunk := packed.read(CHUNK):
            _require_room(path, file.tell() + len(chunk), free, LARGEST_UNPACKED)
            file.write(chunk)
    return target


def _unzip(path: Path, temporary: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        members, name = _without_top_folder(_members(archive, path), path.stem)
        if main_kind(grouped(list(members))) == Kind.PICTURE:
            return _lasting_folder(archive, members, path, name)
        _require_room(path, _size(members), shutil.disk_usage(temporary).free, LARGEST_UNPACKED)
        return _extract(archive, members, temporary / path.name)


def _members(archive: zipfile.ZipFile, path: Path) -> Members:
    if len(archive.infolist()) > MOST_ENTRIES:
        raise FewlabelError(f"{path.name} has more than {MOST_ENTRIES:,} entries, the limit. Unpack it first.")
    members: Members = {}
    links = []
    for entry in archive.infolist():
        name = PureWindowsPath(entry.filename)  # This knows both kinds of slash, and drives.
        if name.anchor or ".." in name.parts or len(name.parts) > DEEPEST_FOLDER:
            problem = f"{path.name} has the entry {listing([entry.filename])}, whose path leads outside it or too deep."
            raise FewlabelError(f"{problem} Nothing was unpacked.")
        if not name.parts or entry.filename.endswith(("/", "\\")) or any(map(is_clutter, name.parts)):
            continue
        if entry.flag_bits & 1:
            raise FewlabelError(f"{path.name} is encrypted. Unpack it with its password first.")
        if stat.S_ISLNK(entry.external_attr >> 16):
            links.append(entry.filename)
        elif members.setdefault(Path(*name.parts), entry) is not entry:
            raise FewlabelError(f"{path.name} has two files called {listing([entry.filename])}. Unpack it first.")
    if links:
        log.warning(f"Left out {counted(len(links), 'link')} in {path.name}: {listing(links, MOST_NAMED)}.")
    if not members:
        raise FewlabelError(f"{path.name} holds no files.")
    return members


def _without_top_folder(members: Members, name: str) -> tuple[Members, str]:
    """A zip of one folder stands for that folder, so that its files have the same ids in both. Also return its name."""
    top = next(iter(members)).parts[0]
    if all(len(member.parts) > 1 and member.parts[0] == top for member in members):
        return {Path(*member.parts[1:]): entry for member, entry in members.items()}, top
    return members, name


def _size(members: Members) -> int:
    """This can be trusted, since `zipfile` gives no more bytes than an entry declares."""
    return sum(entry.file_size for entry in members.values())


def _extract(archive: zipfile.ZipFile, members: Members, folder: Path) -> Path:
    with progress("Unpacking", len(members)) as advance:
        for member, entry in members.items():
            (folder / member).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, (folder / member).open("xb") as file:
                shutil.copyfileobj(packed, file, CHUNK)
            advance(1)
    return folder


def _lasting_folder(archive: zipfile.ZipFile, members: Members, path: Path, name: str) -> Path:
    """Unpack beside the archive or, if nothing can be written there, in the working directory."""
    home = path.parent if os.access(path.parent, os.W_OK) else Path()
    for number in count(1):
        folder = home / (name if number == 1 else f"{name} {number}")
        if not os.path.lexists(folder):
            break
        if _holds_exactly(folder, members):
            log.info(f"Reading {folder}, which has the files of {path.name}.")
            return folder
    _require_room(path, _size(members), shutil.disk_usage(home).free, most=float("inf"))
    with TemporaryDirectory(prefix=".", dir=home) as draft:
        _extract(archive, members, Path(draft, name)).rename(folder)
    log.info(f"Unpacked {path.name} into {folder}. Keep that folder, since the pictures are read from it.")
    return folder


def _holds_exactly(folder: Path, members: Members) -> bool:
    if not folder.is_dir() or set(Walk(folder).files) != members.keys():
        return False
    return all(_is_same(folder / member, entry) for member, entry in members.items())


def _is_same(path: Path, entry: zipfile.ZipInfo) -> bool:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            checksum = zlib.crc32(chunk, checksum)
        return (file.tell(), checksum) == (entry.file_size, entry.CRC)
