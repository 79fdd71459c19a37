"""Compressed files and zip archives."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from fewlabel import FewlabelError, Project
from fewlabel.tables import read
from fewlabel.tables.folders import archives
from fewlabel.tables.reading import Reading

TABLE = b"text,team\nThe printer is broken,it\nWhere is my pay,hr\n"
OTHER = b"text,team\nThe lift is stuck,house\n"
TEXTS = ["The printer is broken", "Where is my pay"]
PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.glob(f"{archives.TEMPORARY_PREFIX}*"))


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_table_reads_as_the_table(tmp_path, suffix):
    (path := tmp_path / f"texts.csv{suffix}").write_bytes(PACKERS[suffix](TABLE))
    source = read(path)
    assert (source.path, source.cells("text"), source.place(1)) == (path, TEXTS, f"{path.name}, line 3")


@pytest.mark.parametrize("suffix", [*PACKERS, ".zip"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-12], lambda data: data[:45] + bytes(9) + data[54:], bytes.upper]
)
def test_a_damaged_archive_is_called_so(tmp_path, suffix, damage):
    path = tmp_path / f"texts.csv{suffix}"
    path.write_bytes(
        damage(PACKERS[suffix](TABLE) if suffix in PACKERS else zipped(path, {"a.csv": TABLE}).read_bytes())
    )
    with pytest.raises(FewlabelError, match=f"{path.name} is damaged"):
        read(path)


def test_a_zip_reads_as_its_table_or_tables(tmp_path):
    one = zipped(tmp_path / "one.zip", {"d/a.csv": TABLE, "d/README.txt": "Hi", "__MACOSX/d/._a.csv": "x"})
    assert (read(one).path, read(one).cells("text")) == (one, TEXTS)
    two = zipped(tmp_path / "two.zip", {"a.csv": TABLE, "more\\b.csv.gz": gzip.compress(OTHER), "c.zip": "x"})
    assert read(two).cells("team") == ["it", "hr", "house"]
    assert "Left out 1 file that fewlabel does not read (1 .zip)." in read(two).notes
    assert read(zipped(tmp_path / "lines.zip", {"a.txt": "\n".join(TEXTS)})).cells("text") == TEXTS


def test_one_file_of_a_zip_can_be_chosen(tmp_path):
    path = zipped(tmp_path / "two.zip", {"train.csv": TABLE, "more/test.csv": OTHER})
    for name in ("test", "Test.csv", "more/test.csv"):
        assert read(path, Reading(sheet=name)).cells("team") == ["house"]
    with pytest.raises(FewlabelError, match=r"two\.zip.*'more/test\.csv', 'train\.csv'"):
        read(path, Reading(sheet="dev"))


@pytest.mark.parametrize("suffix", [".xlsx", ".xlsm"])
def test_a_sheet_can_be_chosen_in_a_zipped_workbook(tmp_path, suffix):
    with Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        for name, text in zip(("first", "second"), TEXTS, strict=True):
            book.add_worksheet(name).write_column(0, 0, ["text", text])
    path = zipped(tmp_path / "book.zip", {f"book{suffix}": data.getvalue()})
    assert read(path, Reading(sheet="second")).cells("text") == TEXTS[1:]


def test_a_zip_of_documents_reads_as_their_folder(tmp_path):
    path = zipped(tmp_path / "mail.zip", {"mail/it/a.txt": TEXTS[0], "mail/hr/b.html": f"<p>{TEXTS[1]}"})
    source = read(path)
    assert [list(row) for row in source.rows] == [["hr/b.html", "hr", TEXTS[1]], ["it/a.txt", "it", TEXTS[0]]]
    assert (source.path, list(tmp_path.iterdir())) == (path, [path])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no files"),
        ({"a.doc": "x", "b.doc": "x"}, "holds no images, documents or tables"),
        ({"a.json": "{"}, r"a\.json"),
        ({"../a.csv": TABLE}, "leads outside"),
        ({"/a.csv": TABLE}, "leads outside"),
        ({"a\\..\\..\\a.csv": TABLE}, "leads outside"),
        ({"a/b.csv": TABLE, "a\\b.csv": OTHER}, "two files called"),
        ({"a.csv": TABLE, "a.csv/b.csv": OTHER}, "Cannot unpack"),
        ({"inner.zip": "x"}, "Unpack it first"),
        ({"a.npy": "x"}, "Unpack it first"),
        ({"a.csv.gz.gz": gzip.compress(gzip.compress(TABLE))}, "Unpack it first"),
    ],
)
def test_a_fault_names_the_archive_and_not_the_temporary_folder(tmp_path, files, message):
    with pytest.raises(FewlabelError, match=message) as error:
        read(zipped(tmp_path / "data.zip", files))
    assert "data.zip" in str(error.value)
    assert archives.TEMPORARY_PREFIX not in str(error.value)


def test_an_encrypted_zip_is_called_so(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", TABLE)
        archive.infolist()[0].flag_bits |= 1
    with pytest.raises(FewlabelError, match=r"a\.zip is encrypted"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("limit", "message"), [("LARGEST_UNPACKED", "GiB, the limit"), ("ALWAYS_UNPACKED", "200 times its size")]
)
def test_archives_that_unpack_to_too_much_are_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(archives, limit, 2**20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(bytes(2**22)))
    for path in (tmp_path / "a.csv.gz", zipped(tmp_path / "a.zip", {"a.csv": bytes(2**22)})):
        with pytest.raises(FewlabelError, match=message):
            read(path)


def test_a_zip_with_too_many_entries_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_ENTRIES", 1)
    with pytest.raises(FewlabelError, match="more than 1 entries"):
        read(zipped(tmp_path / "a.zip", {"a.csv": TABLE, "b.csv": OTHER}))


def test_a_zip_of_pictures_is_unpacked_beside_itself_once(tmp_path, cli, pictures):
    shutil.make_archive(tmp_path / "colours", "zip", pictures)
    assert "Unpacked colours.zip into colours." in cli("init", "p", "colours.zip", "--encoder", "pixels").err
    added = cli("add", "p", "colours.zip", "--label", "folder").err
    assert "Reading colours, which has the files" in added
    assert "already has every item" in added
    assert Project(tmp_path / "p").labels["red/0.png"] == "red"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["colours", "colours.zip", "p", "pictures"]


def test_a_folder_with_other_pictures_is_never_written_over(tmp_path, pictures):
    path = Path(shutil.make_archive(tmp_path / "all", "zip", tmp_path, "pictures"))
    assert read(path).path == pictures
    edited = (pictures / "red" / "0.png").read_bytes()[::-1]
    (pictures / "red" / "0.png").write_bytes(edited)
    assert read(path).path == read(path).path == tmp_path / "pictures 2"
    assert (pictures / "red" / "0.png").read_bytes() == edited


def test_pictures_from_a_read_only_place_go_to_the_working_directory(tmp_path, monkeypatch, pictures):
    path = shutil.make_archive(tmp_path / "shelf" / "colours", "zip", pictures)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not stop root, who may run the tests.
    assert read(path).path.resolve() == tmp_path / "colours"
