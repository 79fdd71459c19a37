"""The real flows, in headless Chromium."""

import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import need, read_csv, write_csv
from playwright.sync_api import Error, expect, sync_playwright

from fewlabel import Project
from fewlabel.integrations.notebook import Page
from fewlabel.web.server import Server

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            need("no Chromium: install your system's, or run `playwright install chromium`")
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens an address in a new browser profile. A script error or a breach of the content policy fails the test."""
    contexts, errors = [], []

    def open_page(url, own_clock=False, **options):
        contexts.append(context := browser.new_context(**options))
        if own_clock:
            context.clock.install()
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto(url)
        expect(page.locator("#saved")).to_have_text("Saved")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def served(project):
    with Server(project.folder, port=0) as server:
        yield server.url


def shown(page):
    return page.locator(".item").get_attribute("data-id")


def press(page, key):
    """Answer the item on show with one key, and return its id."""
    id = shown(page)
    page.keyboard.press(key)
    return id


def type_class(page, name):
    id = shown(page)
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    return id


def pick_class(page, part):
    """Read the item, type a part of its class's name, and take the first match."""
    page.wait_for_timeout(600)
    page.keyboard.type(part)
    page.keyboard.press("ArrowDown")
    return press(page, "Enter")


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def go(page, view):
    (link := page.get_by_role("navigation").get_by_role("link", name=view)).click()
    expect(link).to_have_attribute("aria-current", "page")


@contextmanager
def at_once(page):
    """Stop the page's own clock, so that these steps follow each other closely however slow the machine is."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 5)
    yield
    page.clock.resume()


def in_time(seconds=180):
    """Pace a loop that waits for the page, so that a fault fails the test and does not hang it."""
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end or pytest.fail("The page never got there.")


def test_labelling_from_the_keyboard(visit, served, project):
    page = visit(served)
    expect(page.get_by_text("There are no classes yet")).to_be_visible()
    ant, bee = type_class(page, "ant"), type_class(page, "big bee")
    by_key, by_search = press(page, "1"), pick_class(page, "BE")
    skipped, unusable, undone = press(page, "ArrowRight"), press(page, "Delete"), press(page, "2")
    page.keyboard.press("ArrowLeft")
    assert shown(page) == undone
    saved(page)
    assert project.labels == {ant: "ant", bee: "big bee", by_key: "ant", by_search: "big bee"}
    assert [project.history(id)[0]["kind"] for id in (skipped, unusable)] == ["skip", "unusable"]


def test_enter_takes_the_suggestion_and_an_audit_shows_none(visit, served, project, table):
    project.tell(range(30), table[1][:30])
    page = visit(served)
    expect(page.locator(".choice.favourite")).to_be_visible()
    id = press(page, "Enter")
    saved(page)
    assert project.labels[id] == table[1][int(id)]
    page = visit(f"{served}#audit")  # The first tab has shown one more suggestion, and that item may be drawn.
    for _ in range(25):
        truth = table[1][int(shown(page))]
        expect(page.locator(".choice.favourite, .choice small")).to_have_count(0)
        page.locator(".choice", has_text=truth).click()
    expect(page.locator(".guidance")).to_contain_text("from 25 audit answers")
    go(page, "Progress")
    page.get_by_label("The model labels").select_option("0.99")
    expect(page.get_by_text("You labelled 56 items.")).to_be_visible()


def test_typing_finds_any_of_500_classes(visit, served, project):
    with project.file.log.changing():
        for number in range(500):
            project.add_class(f"kind_{number}_x")
    page = visit(served)
    id = pick_class(page, "kind 437")
    saved(page)
    assert project.labels == {id: "kind_437_x"}


def test_answers_wait_for_a_server_that_was_killed_and_count_once(visit, table, tmp_path):
    def start(port):
        command = [sys.executable, "-m", "fewlabel", "label", table[0], "--no-browser", "--port", str(port)]
        servers.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True))
        return servers[-1].stdout.readline().strip()

    servers = []
    try:
        page = visit(url := start(0))
        confirmed = type_class(page, "ant")
        saved(page)
        servers[0].kill()
        servers[0].wait()
        project = Project(tmp_path / "table.fewlabel")
        assert project.labels == {confirmed: "ant"}
        waiting = [press(page, "1"), pick_class(page, "bee")]
        expect(page.get_by_role("alert")).to_contain_text("2 answers will be sent")
        context = page.context
        page.close()
        start(url.rstrip("/").rpartition(":")[2])
        for tab in (tabs := [context.new_page(), context.new_page()]):
            tab.goto(url)
        for tab in tabs:
            expect(tab.locator("#count")).to_have_text("3 of 120")
        assert project.labels == {confirmed: "ant", waiting[0]: "ant", waiting[1]: "bee"}
        assert len(project.history()) == 3
    finally:
        for server in servers:
            server.kill()
            server.communicate()


def test_two_people_get_different_items_and_settle_a_disagreement(visit, served, project):
    one, two = visit(served), visit(served)
    assert shown(one) != shown(two)
    two.get_by_label("Your name").fill("second")
    two.keyboard.press("Enter")
    id = type_class(two, "bee")
    saved(two)
    project.tell([id], ["ant"])
    go(one, "Review")
    one.get_by_role("button", name="bee second").click()
    expect(one.locator("nav [href='#review']")).to_have_attribute("data-count", "")
    saved(one)
    assert (project.labels, project.status()["disagreements"]) == ({id: "bee"}, 0)


def test_any_answer_can_be_changed_in_the_history(visit, served, project):
    project.tell([5], ["ant"])
    page = visit(f"{served}#history")
    page.get_by_role("button", name="ant Change").click()
    page.keyboard.type("cat")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="cat Change")).to_be_focused()
    saved(page)
    assert project.labels == {"5": "cat"}


def test_the_grid_confirms_all_but_the_odd_ones(visit, served, project, table):
    project.tell(range(15), table[1][:15])
    page = visit(served)
    expect(page.locator(".choice.favourite")).to_be_visible()
    go(page, "Grid")
    cells = page.locator("button.tile")
    expect(cells).to_have_count(24)
    ids = [cell.get_attribute("data-id") for cell in cells.all()]
    cells.nth(0).click()
    page.get_by_role("option", name="bee").last.click()
    cells.nth(1).click()
    page.get_by_role("button", name="Leave it out").click()
    expect(page.get_by_role("button", name="Confirm 23 labels")).to_be_visible()
    page.wait_for_timeout(400)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#count")).to_have_text("38 of 120")
    assert [project.labels.get(id) for id in ids] == ["bee", None] + ["ant"] * 22
    assert {table[1][int(id)] for id in ids} == {"ant"}


def test_classes_can_be_added_renamed_merged_and_deleted_with_undo(visit, served, project):
    project.tell(range(3), ["kitten", "cat", "dgo"])
    page = visit(f"{served}#classes")
    page.get_by_label("New class").fill("bird")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Rename bird")).to_be_visible()
    page.get_by_label("Rename dgo").click()
    page.keyboard.type("dog")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Rename dog")).to_be_visible()
    page.get_by_label("Merge kitten").click()
    page.get_by_role("option", name="cat").click()
    expect(page.get_by_text("2 labels")).to_be_visible()
    page.get_by_label("Delete cat").click()
    expect(page.locator("#count")).to_have_text("1 of 120")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#count")).to_have_text("3 of 120")
    assert project.status()["labels_by_class"] == {"cat": 2, "dog": 1, "bird": 0}


def test_search_by_words_and_by_likeness(visit, texts, tmp_path):
    project = Project.create(tmp_path / "p", list(texts))
    with Server(tmp_path / "p", port=0) as server:
        page = visit(f"{server.url}#search")
        page.keyboard.type("TENNIS news\n")
        expect(page.locator("li.tile")).to_have_count(1)
        page.get_by_role("button", name="Label…").click()
        page.keyboard.type("sport\n")
        expect(page.locator("#count")).to_have_text("1 of 96")
        page.get_by_role("link", name="More like this").click()
        page.locator("li.tile").nth(1).get_by_role("button", name="sport").click()
        expect(page.locator("#count")).to_have_text("2 of 96")
    assert [texts[list(texts)[int(id)]] for id in project.labels] == ["sport", "sport"]


def test_the_progress_view_and_the_download(visit, served, project, table, tmp_path):
    project.tell(range(15), table[1][:15])
    page = visit(f"{served}#progress")
    expect(page.get_by_text("33.3%")).to_have_count(3)
    expect(page.locator(".map circle")).to_have_count(120)
    expect(page.locator(".map .labelled")).to_have_count(15)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "got.csv")
    assert [row["label"] for row in read_csv(tmp_path / "got.csv")] == table[1]


def test_markup_stays_text_and_nothing_overflows_a_phone(visit, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    source = write_csv(tmp_path / "in.csv", [markup, "n"], [[markup + "w" * 300, n] for n in range(30)])
    project = Project.create(tmp_path / "p", source, columns=[markup, "n"])
    project.tell(range(8), [markup + "w" * 150, "__proto__"] * 4)
    with Server(tmp_path / "p", port=0) as server:
        page = visit(server.url, viewport={"width": 360, "height": 700})
        expect(page.locator(".choice.favourite")).to_be_visible()
        parts = {"Label": ".item", "Grid": "button.tile", "History": "li.tile", "Classes": ".class-list"}
        for view, part in (parts | {"Progress": "svg.map"}).items():
            go(page, view)
            expect(page.locator(f"main {part}").first).to_be_visible()
            expect(page.locator("main")).to_contain_text(markup)
            expect(page.locator("main img")).to_have_count(0)
            assert page.evaluate("() => document.documentElement.scrollWidth") <= 360, view


def test_pictures_show_while_the_project_is_still_being_encoded(visit, pictures, tmp_path, monkeypatch):
    Project.create(tmp_path / "p", pictures, encoder="pixels", encode=False)
    monkeypatch.setattr("fewlabel.training.encoding.Encoding.batches", lambda *_, **__: iter(()))
    with Server(tmp_path / "p", port=0) as server:
        page = visit(server.url)
        expect(page.locator(".guidance")).to_contain_text("Reading the items: 0 of 18")
        expect(page.locator(".item img")).to_have_js_property("naturalWidth", 32)
        assert re.fullmatch(r"\w+/\d\.png", type_class(page, "colour"))
        expect(page.locator("#count")).to_have_text("1 of 18")


def test_regression_has_a_number_field(visit, table, tmp_path):
    project = Project.create(tmp_path / "p", table[0], task="regression")
    with Server(tmp_path / "p", port=0) as server:
        page = visit(server.url)
        ids = [type_class(page, typed) for typed in ("12,5", "-3")]
        expect(page.locator("#count")).to_have_text("2 of 120")
        go(page, "Progress")
        expect(page.get_by_role("button", name="Download")).to_be_visible()
    assert project.labels == dict(zip(ids, ["12.5", "-3"], strict=True))


def test_a_comparison_is_answered_in_the_page(visit, tmp_path):
    rows = [{"text": f"item number {i}", "good": "yes", "bad": "no" if i % 2 else "yes"} for i in range(200)]
    Project.compare(tmp_path / "p", rows, ["bad", "good"])
    with Server(tmp_path / "p", port=0) as server:
        page = visit(server.url)
        for _ in range(20):
            expect(page.locator(".item").or_(page.get_by_text("is decided"))).to_be_visible()
            page.keyboard.press("2")
            saved(page)
        expect(page.locator(".result")).to_contain_text("good is the most accurate")


def test_the_page_works_inside_a_notebooks_frame(browser, project, tmp_path):
    inline = Page(project)
    (tmp_path / "index.html").write_text(inline._repr_html_())
    notebook = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=notebook.serve_forever, daemon=True).start()
    page = browser.new_page()
    try:
        page.goto(f"http://127.0.0.1:{notebook.server_port}/")
        frame = page.frame_locator("iframe")
        expect(frame.locator(".item")).to_be_visible()
        frame.get_by_role("combobox").fill("ant")
        page.keyboard.press("Enter")
        expect(frame.locator("#count")).to_have_text("1 of 120")
    finally:
        page.close()
        notebook.shutdown()
        notebook.server_close()
        inline.close()


def test_an_answer_means_the_class_that_was_on_show_whatever_it_is_called_now(taught, served, visit):
    page = visit(served)
    expect(page.locator(".choice")).to_have_count(3)
    first, second, _ = taught.classes
    page.context.set_offline(True)
    taught.rename_class(first, "wood")
    taught.rename_class(second, first)
    pressed = press(page, "1")
    page.context.set_offline(False)
    expect(page.locator(".choice").first).to_contain_text("wood")
    expect(page.locator("#saved")).to_have_text("Saved")
    page.wait_for_timeout(600)  # Sooner than this, typing would take the digit back.
    page.keyboard.type(second)
    expect(page.locator(".options")).to_contain_text(f"{first} was “{second}”")
    typed = press(page, "Enter")
    expect(page.locator("#count")).to_contain_text("14 of")
    assert (taught.labels[pressed], taught.labels[typed]) == ("wood", first)


def test_the_page_names_the_pictures_that_cannot_be_read(visit, pictures, tmp_path):
    (pictures / "red" / "0.png").write_bytes(b"not a picture")
    with Server(Project.for_source(pictures, tmp_path / "job", encoder="pixels").folder, port=0) as server:
        page = visit(server.url)
        page.get_by_text("1 picture cannot be read, and will not be asked.").click()
        expect(page.locator("#unreadable p")).to_have_text("red/0.png")
