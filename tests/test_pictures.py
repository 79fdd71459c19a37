"""A label stays with its picture, whatever becomes of the file."""

import shutil

import pytest
from conftest import fill_in
from PIL import Image

from fewlabel import FewlabelError, Project


@pytest.fixture
def album(pictures, tmp_path):
    project = Project.create(tmp_path / "p", pictures, encoder="pixels")
    project.tell(["red/0.png", "red/1.png", "blue/0.png", "green/0.png"], ["red", "red", "blue", "green"])
    return project


def paint(path, colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 32), colour).save(path)


def exported(project):
    return {row["id"]: (row["label"], row["label_source"]) for row in project.export()}


def test_a_replaced_picture_loses_the_label_and_the_old_one_brings_it_back(album, pictures, caplog):
    before = (pictures / "red/0.png").read_bytes()
    paint(pictures / "red/0.png", (30, 30, 220))
    assert exported(album)["red/0.png"] == ("blue", "model")
    assert "red/0.png" not in album.labels
    assert "red/0.png" in caplog.text
    (pictures / "red/0.png").write_bytes(before)
    assert album.labels["red/0.png"] == "red"


def test_labels_follow_pictures_whose_names_were_swapped_or_shifted(album, pictures):
    (pictures / "red/0.png").rename(pictures / "red/new.png")
    (pictures / "blue/0.png").rename(pictures / "red/0.png")
    (pictures / "green/0.png").rename(pictures / "blue/0.png")
    paint(pictures / "green/0.png", (30, 200, 30))
    album.add(pictures)
    assert album.labels == {"red/new.png": "red", "red/0.png": "blue", "blue/0.png": "green", "red/1.png": "red"}


def test_an_answer_for_a_picture_that_was_replaced_after_it_was_asked_is_refused(album, pictures, tmp_path):
    (id,) = [row["id"] for row in album.ask(1, tmp_path / "batch.csv")]
    fill_in(tmp_path / "batch.csv", {id: "red"})
    paint(pictures / id, "white")
    with pytest.raises(FewlabelError, match="replaced"):
        album.tell_file(tmp_path / "batch.csv")
    with pytest.raises(FewlabelError, match="replaced"):
        album.tell([id], ["red"])


def test_relocate_wants_the_same_pictures(album, pictures, tmp_path):
    paint(tmp_path / "unrelated/blue/0.png", "white")
    with pytest.raises(FewlabelError, match="not one of the project's sources"):
        album.relocate(tmp_path / "unrelated")
    for path in pictures.rglob("*.png"):
        paint(tmp_path / "unrelated" / path.relative_to(pictures), "white")
    with pytest.raises(FewlabelError, match="not one of the project's sources"):
        album.relocate(tmp_path / "unrelated")
    before = exported(album)
    shutil.copytree(pictures, tmp_path / "moved")
    shutil.rmtree(pictures)
    (tmp_path / "moved/blue/5.png").unlink()
    album.relocate(tmp_path / "moved")
    assert exported(album) == before


@pytest.mark.parametrize("place", ["pictures", "smaller"])
def test_pictures_that_were_only_edited_can_keep_their_labels(place, album, pictures, cli, tmp_path):
    before = album.labels
    shutil.copytree(pictures, tmp_path / "smaller")
    for path in (tmp_path / place).rglob("*.png"):
        Image.open(path).resize((16, 16)).save(path)
    assert "--edited" in (cli("status", "p") if place == "pictures" else cli("relocate", "p", place, expect=2)).err
    cli("relocate", "p", place, "--edited")
    assert album.labels == before
    assert exported(album)["red/5.png"] == ("red", "model")


def test_add_takes_a_new_picture_that_is_named_like_an_old_one(album, pictures, tmp_path):
    paint(pictures / "red/0.png", (30, 30, 220))
    assert album.add(pictures) == 1
    assert exported(album)["red/0.png"] == ("blue", "model")
    paint(tmp_path / "more/red/1.png", (30, 200, 30))
    assert [album.add(tmp_path / "more"), album.add(tmp_path / "more")] == [1, 0]
    assert (exported(album)["more/red/1.png"], album.labels["red/1.png"]) == (("green", "model"), "red")
    assert album.add(shutil.copytree(pictures, tmp_path / "copy")) == 0


def test_a_batch_of_other_pictures_with_the_same_names_is_refused(album, pictures, tmp_path):
    for number, path in enumerate(pictures.rglob("*.png")):
        paint(tmp_path / "others" / path.relative_to(pictures), (number, 0, 0))
    other = Project.create(tmp_path / "q", tmp_path / "others", encoder="pixels")
    fill_in(tmp_path / "batch.csv", {row["id"]: "dark" for row in other.ask(3, tmp_path / "batch.csv")})
    with pytest.raises(FewlabelError, match="others"):
        album.tell_file(tmp_path / "batch.csv")


def shrink(folder):
    for path in folder.rglob("*.png"):
        Image.open(path).resize((24, 24)).save(path)


def test_only_pictures_that_look_the_same_count_as_edited(album, pictures, tmp_path):
    paint(pictures / "red/0.png", "white")
    album.status()
    id = album.ask(1, tmp_path / "batch.csv")[0]["id"]
    shrink(pictures)
    album.relocate(pictures, edited=True)
    assert album.labels == {"red/1.png": "red", "blue/0.png": "blue", "green/0.png": "green"}
    assert album.tell_file(fill_in(tmp_path / "batch.csv", {id: "seen"})) == 1
    for path in pictures.rglob("*.png"):
        paint(tmp_path / "others" / path.relative_to(pictures), "black")
    with pytest.raises(FewlabelError, match="not one of the project's sources"):
        album.relocate(tmp_path / "others", edited=True)


@pytest.mark.parametrize("place", ["second", "smaller"])
def test_relocate_tells_two_folders_with_the_same_names_apart(place, album, pictures, tmp_path):
    for path in pictures.rglob("*.png"):
        paint(tmp_path / "second" / path.relative_to(pictures), "grey")
    album.add(tmp_path / "second")
    album.tell(["second/red/0.png"], ["grey"])
    before = album.labels
    shutil.copytree(tmp_path / "second", tmp_path / "smaller")
    shrink(tmp_path / place)
    album.relocate(tmp_path / place, edited=True)
    assert album.labels == before


def test_missing_pictures_are_not_asked_and_moved_ones_take_their_labels_along(album, pictures):
    (pictures / "red").rename(pictures / "warm")
    assert not any(row["id"].startswith("red") for row in [*album.audit(18), *album.ask(18)])
    assert album.labels["red/0.png"] == "red"
    album.add(pictures)
    assert album.labels == {"warm/0.png": "red", "warm/1.png": "red", "blue/0.png": "blue", "green/0.png": "green"}
    assert (exported(album)["red/3.png"], exported(album)["warm/3.png"]) == ((None, None), ("red", "model"))
    (pictures / "warm").rename(pictures / "red")
    assert exported(album)["red/0.png"] == ("red", "person")
    assert exported(album)["red/3.png"] == ("red", "model")


def test_one_damaged_picture_is_not_counted_in_the_plural(pictures, cli):
    (pictures / "red" / "0.png").write_bytes(b"not a picture")
    assert "Skipped 1 image that is damaged" in cli("init", "p", pictures, "--encoder", "pixels").err
