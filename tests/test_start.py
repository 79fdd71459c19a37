"""The start screen: from a dropped file to a project."""

import mimetypes
import os
import shutil
from pathlib import Path

import httpx
import pytest
import test_page
from conftest import write_csv
from playwright.sync_api import expect

from fewlabel import Project
from fewlabel.web.server import StartServer

browser = test_page.browser


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "desk").mkdir()
    return folder


@pytest.fixture
def client(folder):
    with (
        StartServer(folder, port=0) as server,
        httpx.Client(timeout=60, base_url=server.url, trust_env=False) as client,
    ):
        yield client


def upload(client, drop, name, content, **headers):
    headers = {"Content-Type": "application/octet-stream"} | headers
    return client.post("api/upload", params={"drop": drop, "name": name}, content=content, headers=headers)


def dropped(client, files):
    drop = client.post("api/drop", json={}).json()["drop"]
    assert all(upload(client, drop, *file).status_code == 200 for file in files.items())
    return drop


def test_a_file_is_dropped_corrected_and_given_themes(browser, client, folder, texts, tmp_path):
    rows = [[f"T{number}", text, "shop" if number % 2 else "web"] for number, text in enumerate(texts)]
    page = browser.new_page()
    page.goto(str(client.base_url))
    page.get_by_label("Choose files").set_input_files(write_csv(tmp_path / "Mail.csv", ["key", "text", "via"], rows))
    expect(page.get_by_role("status").first).to_contain_text(
        "96 items. It learns from text from the column 'text', and"
    )
    page.get_by_label("The column via").select_option("")
    page.get_by_label("The column key").select_option("id")
    expect(page.get_by_role("status").first).to_have_text("96 items. It learns from text from the column 'text'.")
    page.get_by_label("At least this many % right").fill("90")
    page.get_by_role("button", name="Start labelling").dblclick()
    page.get_by_label("Themes to propose").select_option("5")
    themes = page.locator(".themes > li")
    expect(themes).to_have_count(5, timeout=60_000)
    themes.last.get_by_role("button", name="Drop").click()
    themes.nth(3).get_by_label("Merge into").select_option("0")
    for place, name in enumerate(["one", "two", "three"]):
        themes.nth(place).get_by_label("The theme's name").fill(name)
    themes.first.get_by_role("checkbox").first.uncheck()
    ticked = page.locator(".typical li:has(:checked)").evaluate_all("(all) => all.map((one) => one.dataset.id)")
    page.get_by_role("button", name="Make 3 classes, and label 15 items").click()
    expect(page.locator("#count")).to_have_text("15 of 96")
    project = Project(folder / "Mail.fewlabel")
    assert project.labels == dict(zip(ticked, ["one"] * 7 + ["two"] * 4 + ["three"] * 4, strict=True))
    assert (project.status()["goal"]["accuracy"], project.status()["columns"]) == (0.9, ["text"])
    page.locator(".brand").click()
    expect(page.get_by_role("listitem")).to_have_count(1)
    page.get_by_role("link", name="Mail").click()
    expect(page.locator(".item")).to_be_visible()
    page.close()


def test_themes_are_the_groups_in_a_table_with_what_tells_them_apart(client):
    rows = "".join(f"{100 * (n % 3) + n % 7},{['north', 'south', 'west'][n % 3]}\n" for n in range(90))
    address = client.post("api/create", json={"drop": dropped(client, {"t.csv": f"price,area\n{rows}"})}).json()[
        "address"
    ]
    client.get(f"{address}api/export")
    themes = client.get(f"{address}api/themes", params={"count": 3}).json()
    found = {frozenset(theme["words"]): {int(card["id"]) % 3 for card in theme["items"]} for theme in themes}
    wanted = [{"area: north", "low price"}, {"area: south"}, {"area: west", "high price"}]
    assert found == {frozenset(words): {group} for group, words in enumerate(wanted)}


def test_a_file_that_could_mean_two_things_is_settled_in_the_preview(client):
    drop = dropped(
        client, {"t.csv": "day,n\n" + "".join(f"0{1 + n % 9}/0{1 + n % 7}/2024,{n % 5}\n" for n in range(40))}
    )
    preview = client.post("api/preview", json={"drop": drop}).json()
    assert "--dates" in preview["problem"] and preview["columns"][0]["cells"][0] == "01/01/2024"
    assert not client.post("api/preview", json={"drop": drop, "flags": {"dates": "dmy"}}).json()["problem"]


def test_corrected_roles_make_the_project_and_outlast_a_flag(browser, client, folder, tmp_path):
    rows = [[f"0{1 + n % 9}/0{1 + n % 7}/2024", n % 5, "ab"[n % 2], n + 0.25 if n < 9 else ""] for n in range(40)]
    page = browser.new_page()
    page.goto(str(client.base_url))
    page.get_by_label("Choose files").set_input_files(write_csv(tmp_path / "t.csv", ["day", "n", "via", "price"], rows))
    expect(page.locator(".problem").first).to_contain_text("--dates")
    expect(page.get_by_label("The column via")).to_have_value("categories")
    page.get_by_label("The column price").select_option("label")
    page.get_by_label("Dates").select_option("dmy")
    expect(page.get_by_text("It starts from your 9 labels, such as “0.25”")).to_be_visible()
    page.get_by_role("button", name="Start labelling").click()
    expect(page.locator("#count")).to_have_text("9 of 40")
    status = Project(folder / "t.fewlabel").status()
    assert (status["task"], sorted(status["columns"])) == ("regression", ["day", "n", "via"])
    page.close()


def test_a_zip_is_read_the_same_way_every_time(client, pictures, tmp_path):
    drop = dropped(client, {"pics.zip": Path(shutil.make_archive(tmp_path / "pics", "zip", pictures)).read_bytes()})
    first, second = (client.post("api/preview", json={"drop": drop}).json() for _ in range(2))
    assert first["items"] == 18 and (first["columns"], first["problem"]) == (second["columns"], second["problem"])


def test_the_same_name_twice_makes_two_projects_and_the_same_drop_one(client, table):
    drops = [dropped(client, {"t.csv": table[0].read_bytes()}) for _ in range(2)]
    made = [client.post("api/create", json={"drop": drop}).json()["address"] for drop in [*drops, drops[0]]]
    assert made == ["p/t.fewlabel/", "p/t-2.fewlabel/", "p/t.fewlabel/"]
    assert upload(client, drops[0], "u.csv", b"a").status_code == 400


def test_uploads_are_limited_stay_in_their_folder_and_are_guarded(client, folder, monkeypatch):
    drop = dropped(client, {"/".join(["a", "CON.txt"]): b"x"})
    for name in ("../x.csv", "a/../../x.csv", "/x.csv", "..\\x.csv", "", "a/_CON.txt", "x" * 300):
        assert upload(client, drop, name, b"x").status_code == 400, name
    assert upload(client, "..", "x.csv", b"x").status_code == 400
    assert upload(client, drop, "x.csv", b"x", Origin="http://example.test").status_code == 403
    assert upload(client, drop, "x.csv", b"x", **{"Content-Type": "text/plain"}).status_code == 415
    monkeypatch.setattr("fewlabel.web.start.uploads.LARGEST_UPLOAD", 5)
    assert "A drop can have" in upload(client, drop, "x.csv", b"12345").json()["error"]
    monkeypatch.setattr("fewlabel.web.guard.LARGEST_UPLOAD", 4)
    assert upload(client, drop, "x.csv", b"12345").status_code == 413
    assert {path.name for path in folder.parent.rglob("*") if path.is_file()} == {"_CON.txt", f"{drop}.unused"}
    os.utime(folder / "fewlabel-uploads" / f"{drop}.unused", (0, 0))
    dropped(client, {})
    assert not (folder / "fewlabel-uploads" / drop).exists()


def test_a_dropped_table_shows_no_picture_from_elsewhere(client, pictures):
    drop = dropped(client, {"t.csv": "photo\n" + "".join(f"{path}\n" for path in pictures.rglob("*.png"))})
    assert "not among the dropped files" in client.post("api/create", json={"drop": drop}).json()["error"]


def test_only_the_folders_own_projects_open(client, project):
    assert client.get("api/start").json()["projects"] == []
    assert {client.get(f"p/{name}/api/state").status_code for name in ("project", "..%2Fproject", "%2e%2e")} <= {
        404,
        503,
    }


def test_scripts_have_their_type_whatever_the_system_says(folder):
    mimetypes.add_type("text/plain", ".js")
    with StartServer(folder, port=0) as server:
        assert httpx.get(f"{server.url}start.js", trust_env=False).headers["content-type"].startswith("text/javascript")


def test_options_without_a_source_are_refused(cli):
    assert "need a SOURCE" in cli("label", "--accuracy", "0.9", expect=2).err


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("in --classes,1,a\nin --classes,2,b", "'in --classes' is used twice"),
        ("x,1,a\nx,2,b", "Make it unique, or give that column another role."),
        ("x,1,a;b\ny,2,b", "Choose “Any number of labels” under “Each item gets”."),
    ],
)
def test_advice_names_the_forms_fields_and_leaves_the_persons_words_alone(rows, words, client):
    drop = dropped(client, {"t.csv": f"key,size,kind\n{rows}\n"})
    roles = {"id": ["key"], "columns": ["size"], "label": ["kind"]}
    assert words in client.post("api/create", json={"drop": drop, "roles": roles}).json()["error"]


def test_notes_name_the_forms_fields(client):
    drop = dropped(client, {"t.csv": "id,size,label\nx,1,a\ny,5,b\n"})
    notes = " ".join(client.post("api/preview", json={"drop": drop}).json()["notes"])
    assert "“The items' ids”" in notes and "“Labels that I already have”" in notes and "--" not in notes
