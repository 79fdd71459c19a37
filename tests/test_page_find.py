"""Searching for a class, in headless Chromium."""

import test_find
import test_page
from conftest import read_csv
from playwright.sync_api import expect
from test_page import go, in_time, saved
from test_page_goal import download

from fewlabel import Project
from fewlabel.web.server import Server

browser, visit, papers = test_page.browser, test_page.visit, test_find.papers
ANSWER = """keys => {
    const id = document.querySelector(".item")?.dataset.id;
    const isMarked = Boolean(document.querySelector(".blind, .favourite"));
    if (id) document.body.dispatchEvent(new KeyboardEvent("keydown", { key: keys[id], bubbles: true }));
    return isMarked;
}"""


def test_a_search_is_set_and_answered_until_it_is_proven(visit, tmp_path):
    rows, labels = test_find.haystack(250, 30)
    project = Project.create(tmp_path / "p", rows)
    with Server(project.folder, port=0) as server:
        page = visit(f"{server.url}#progress")
        page.get_by_label("What you need").select_option("find")
        page.get_by_label("The class", exact=True).fill("fraud")
        page.get_by_label("At least this many % found").fill("80")
        page.get_by_role("button", name="Set the goal").click()
        expect(page.get_by_role("button", name="Get the report")).to_be_visible()
        go(page, "Label")
        may_go_on = in_time()
        while may_go_on() and not page.get_by_text("The recall is proven").count():
            assert not page.evaluate(ANSWER, ["1" if label == "fraud" else "2" for label in labels])
            page.wait_for_timeout(30)
        saved(page)
        expect(page.get_by_role("img", name="Items found against items read: 30 of")).to_be_visible()
        statuses = [row["find_status"] for row in read_csv(download(page, "Download", tmp_path / "got.csv"))]
    assert set(statuses[:30]) == {"found"} and set(statuses[30:]) == {"rejected", "unread"}
    assert statuses.count("unread") > 50


def test_one_key_answers_the_ticked_copies_and_undo_takes_all_back(visit, tmp_path, papers):
    path, options = papers
    project = Project.create(tmp_path / "p", path, **options, about="reminders for patients")
    with Server(project.folder, port=0) as server:
        page = visit(server.url)
        expect(page.locator(".copies li")).to_have_count(2)
        page.keyboard.press("1")
        saved(page)
        assert project.labels == dict.fromkeys(["0", "97", "98"], "relevant")
        page.keyboard.press("ArrowLeft")
        saved(page)
        assert project.labels == {}
        page.locator(".copies input").last.uncheck()
        page.reload()
        expect(page.locator(".copies input:checked")).to_have_count(1)
        project.tell([page.locator(".copies label:has(:checked)").inner_text().split()[-1]], ["not relevant"])
        page.keyboard.press("1")
        saved(page)
        assert sorted(project.labels.values()) == ["not relevant", "relevant"]
