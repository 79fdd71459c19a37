"""Search by words finds the same items with its index as without, whatever has happened to the index."""

import os
import shutil
import subprocess
import sys
import time
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fewlabel import Project
from fewlabel.store import FILE_NAME, Arrivals, Origin, ProjectFile, word_index
from fewlabel.store.digests import digest_column
from fewlabel.store.pages import PAGE_BYTES
from fewlabel.store.postings import Postings
from fewlabel.store.search import PLAIN_FORMS, containing
from fewlabel.store.word_index import WordIndex
from fewlabel.tables import Source, as_text
from fewlabel.tables.batches import Batches
from fewlabel.web.server import Server

# Among these are what SQL and patterns give a meaning, and characters that become a space or nothing when made plain.
LETTERS = "aabbeAÉéßsςΣ12.,'’\"%_*\\([\0東京のｶ😀´\u0301…"
TEXTS = st.text(LETTERS + "    \n\t\u00a0\u3000", max_size=14)
CELLS = st.one_of(TEXTS, TEXTS, st.none(), st.integers(-12, 121), st.sampled_from([1.0, 1.25, True, ["é", 2]]))
SOURCES = st.tuples(st.lists(st.tuples(TEXTS, CELLS), min_size=5, max_size=14), st.sampled_from("bc"), st.booleans())
COLOURS = ["red", "green", "blue"]


@pytest.fixture(autouse=True, scope="module")
def small_segments():
    """A segment has two pages of three items."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fewlabel.store.pages.PAGE_ROWS", 3)
        patch.setattr(word_index, "SEGMENT_BYTES", 2 * PAGE_BYTES)
        yield


def plain(text):
    unaccented = (one for one in unicodedata.normalize("NFKD", text.lower()) if not "\u0300" <= one <= "\u036f")
    return "".join(PLAIN_FORMS.get(one, one) for one in "".join(unaccented).lower())


def texts_in(file):
    items, columns = file.items.at(range(len(file.items))), file.items.columns()
    return [" ".join([item.id, *(as_text(item.cells.get(name)) for name in columns)]) for item in items]


def by_brute_force(file, words):
    return [row for row, text in enumerate(texts_in(file)) if all(plain(word) in plain(text) for word in words)]


def append(file, rows, columns=("text",), ids=None, fingerprint=None):
    source = Source(list(columns), Batches.of(rows, len(columns)))
    origin = Origin(len(file.items), None, None, fingerprint or source.fingerprint(), source.columns)
    file.items.append(origin, Arrivals(source, [""] * len(rows), digest_column([None] * len(rows)), ids))


def file_with(folder, colours=COLOURS, **more):
    folder.mkdir(exist_ok=True)
    file = ProjectFile(folder / FILE_NAME, new=True)
    append(file, [[colour] for colour in colours * 10], **more)
    return file


def updated(file):
    index = WordIndex(file)
    list(index.updates())
    return index


def found(index, words):
    return np.flatnonzero(index.containing(words)).tolist()


def index_files(folder):
    return {path.name: path.stat().st_ino for path in (folder / "cache" / "words").iterdir()}


@pytest.fixture
def forbid_scans(monkeypatch):
    return lambda: monkeypatch.setattr(word_index, "scan", None)


@given(st.lists(SOURCES, min_size=1, max_size=3), st.sampled_from([0, 3, 96]), st.data())
def test_the_index_finds_what_brute_force_does(sources, common_parts, data):
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr("fewlabel.store.postings.COMMON_PARTS", common_parts)
        file = ProjectFile(Path(folder, FILE_NAME), new=True)
        index = WordIndex(file)
        for rows, column, has_ids in sources:
            ids = [f"É{len(file.items) + row}{text.replace('\0', '')}x" for row, (text, _) in enumerate(rows)]
            append(file, rows, ["a", column], ids if has_ids else None)
            if data.draw(st.integers(0, 3)) < 3:
                list(index.updates())
            texts = st.sampled_from(texts_in(file))
            parts = st.builds(lambda text, at, size: text[at:][:size], texts, st.integers(0, 16), st.integers(1, 8))
            for words in data.draw(st.lists(st.lists(parts | TEXTS, min_size=1, max_size=2), min_size=4, max_size=8)):
                words = " ".join(words).split()
                expected = by_brute_force(file, words) if words else []
                assert found(index, words) == containing(file.items, words).tolist() == expected
        file.database.close()


@settings(max_examples=200)
@given(st.lists(st.text("ab東 \n", max_size=12), min_size=1, max_size=30), st.text("ab東", min_size=1, max_size=6))
@example([" ", ""], "a")
@example(["a" * 254], "aaaa")
@example(["abab"] * 255, "abab")
@example([f"{number} x" for number in range(70_000)], "6553")
def test_postings_hold_every_part_of_a_word(texts, word):
    assert Postings.of(pl.Series(texts)).containing(word).tolist() == [word in text for text in texts]


@pytest.mark.parametrize(
    ("word", "expected"),
    [("don´t", [0, 1]), ("don't", [3]), ("´", [0, 1, 2, 3]), ("\u0301", [0, 1, 2, 3]), ("´do", [0, 1, 2, 3])],
)
def test_a_word_that_gains_a_space_or_vanishes_when_made_plain(tmp_path, word, expected):
    index = updated(file_with(tmp_path, ["don´t", "DON T", "t don", "don’t"]))
    assert [item for item in found(index, [word]) if item < 4] == expected


def test_a_small_project_has_no_index(tmp_path):
    file = ProjectFile(tmp_path / FILE_NAME, new=True)
    append(file, [["red"], ["blue"]])
    assert found(updated(file), ["BLU"]) == [1]
    assert not (tmp_path / "cache").exists()


def test_an_unfinished_index_is_used_and_then_finished(tmp_path, forbid_scans):
    file = file_with(tmp_path)
    index = WordIndex(file)
    next(index.updates())
    assert found(index, ["ree"]) == by_brute_force(file, ["ree"])
    first = index_files(tmp_path)
    forbid_scans()
    assert found(updated(file), ["ree"]) == by_brute_force(file, ["ree"])
    assert len(first) == 1 and first.items() < index_files(tmp_path).items()


def test_items_from_another_process_are_found_at_once_and_then_indexed(tmp_path, forbid_scans):
    index, before = updated(file_with(tmp_path)), index_files(tmp_path)
    append(ProjectFile(tmp_path / FILE_NAME), [["violet"]])
    assert found(index, ["violet"]) == [30]
    list(index.updates())
    forbid_scans()
    assert found(index, ["violet"]) == [30]
    assert before.items() < index_files(tmp_path).items()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-1], lambda data: data[:9], lambda data: data.replace(b"green", b"brown")],
)
def test_a_damaged_index_is_rebuilt(tmp_path, damage, forbid_scans):
    file = file_with(tmp_path)
    updated(file)
    for path in (tmp_path / "cache" / "words").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    forbid_scans()
    assert found(updated(file), ["green"]) == by_brute_force(file, ["green"])


@pytest.mark.parametrize("other", [{"colours": COLOURS[::-1]}, {"ids": [f"red{row}" for row in range(30)]}])
def test_another_files_index_is_not_used(tmp_path, other):
    updated(file_with(tmp_path / "one", fingerprint="the same"))
    file = file_with(tmp_path / "other", fingerprint="the same", **other)
    shutil.copytree(tmp_path / "one" / "cache", tmp_path / "other" / "cache")
    assert found(updated(file), ["red"]) == by_brute_force(file, ["red"])


def test_a_backup_that_is_restored_under_an_open_index(tmp_path):
    file = file_with(tmp_path)
    backup = (tmp_path / FILE_NAME).read_bytes()
    append(file, [["violet"]])
    index = updated(file)
    (tmp_path / FILE_NAME).write_bytes(backup)
    assert found(index, ["violet"]) == []
    append(ProjectFile(tmp_path / FILE_NAME), [["orange"]])
    assert (found(index, ["violet"]), found(index, ["orange"])) == ([], [30])


@pytest.mark.parametrize("fault", ["no folder", "nearly full", "full"])
def test_a_disk_that_refuses_the_index_only_costs_time(tmp_path, monkeypatch, fault):
    def refuse(path, data):
        path.touch()
        raise OSError("No space left on device")

    file = file_with(tmp_path)
    if fault == "no folder":
        (tmp_path / "cache").touch()
    elif fault == "nearly full":
        monkeypatch.setattr(word_index, "SPARE_BYTES", 2**62)
    else:
        monkeypatch.setattr(Path, "write_bytes", refuse)
    index = updated(file)
    assert found(index, ["blue"]) == by_brute_force(file, ["blue"])
    assert not list(tmp_path.glob("cache/words/*"))
    assert not list(index.updates())  # It does not keep trying.


BUILDER = """
import os, sys
from pathlib import Path
from fewlabel.store import ProjectFile, word_index

def die_midway(path, data):
    with path.open("wb") as file:
        file.write(data[:100])
    os._exit(9)

if sys.argv[3] == "dies":
    Path.write_bytes = die_midway
word_index.SEGMENT_BYTES = int(sys.argv[2])
list(word_index.WordIndex(ProjectFile(Path(sys.argv[1]))).updates())
"""


def test_processes_that_build_at_once_or_die_midway(tmp_path, forbid_scans):
    file = file_with(tmp_path, COLOURS * 4)
    command = [sys.executable, "-c", BUILDER, tmp_path / FILE_NAME, str(word_index.SEGMENT_BYTES)]
    assert subprocess.run([*command, "dies"], timeout=60).returncode == 9
    (draft,) = (tmp_path / "cache" / "words").iterdir()
    os.utime(draft, (0, 0))
    builders = [subprocess.Popen([*command, "lives"]) for _ in range(2)]
    assert [builder.wait(60) for builder in builders] == [0, 0]
    written = index_files(tmp_path)
    forbid_scans()
    assert found(updated(file), ["blue"]) == by_brute_force(file, ["blue"])
    assert written == index_files(tmp_path) and draft.name not in written


def test_the_page_builds_the_index_and_counts_and_pages_with_it(tmp_path, monkeypatch, forbid_scans):
    monkeypatch.setattr("fewlabel.web.live.INDEX_POLL_SECONDS", 0.01)
    monkeypatch.setattr("fewlabel.web.browsing.BLOCK", 16)
    project = Project.create(tmp_path / "p", [{"size": row, "colour": COLOURS[row % 3]} for row in range(180)])
    expected = [str(item) for item in by_brute_force(project.file, ["RE"])]
    with (
        Server(project.folder, port=0) as server,
        httpx.Client(timeout=60, base_url=f"{server.url}api/", trust_env=False) as client,
    ):
        deadline = time.monotonic() + 60
        while not server.live.words._updated_for:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        forbid_scans()
        assert client.get("count", params={"words": "RE"}).json() == {"count": 120}
        assert client.get("count", params={"words": " "}).json() == {"count": 0}
        for offset in (0, 5, 48, 96, 119, 120, 2**53):
            cards = client.get("search", params={"words": "RE", "offset": offset}).json()
            assert [card["id"] for card in cards] == expected[offset : offset + 48]
