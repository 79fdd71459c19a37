"""Working towards a goal, in headless Chromium."""

import test_page
from conftest import blobs, read_csv
from playwright.sync_api import expect
from test_page import go, in_time, press, saved, shown

from fewlabel import Project
from fewlabel.web.server import Server

browser, visit, served = test_page.browser, test_page.visit, test_page.served


def answer_to_the_end(page, truth):
    """Return whether each item was marked as a blind check, and whether it had a suggestion."""
    seen = {}
    look = """key => {
        const id = document.querySelector(".item")?.dataset.id;
        const marks = [".blind", ".favourite"].map((mark) => Boolean(document.querySelector(mark)));
        if (id) document.body.dispatchEvent(new KeyboardEvent("keydown", { key: key[id], bubbles: true }));
        return [id, ...marks];
    }"""  # One script looks and answers, so that no suggestion can arrive in between.
    may_go_on = in_time()
    while may_go_on() and not page.get_by_text("The goal is met").count():
        id, *marks = page.evaluate(look, list(map(str, truth)))
        seen |= {id: tuple(marks)} if id else {}
        page.wait_for_timeout(30)
    saved(page)
    return seen


def download(page, button, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.save_as(path)
    return path


def test_a_goal_is_set_answered_to_the_end_and_reopened(visit, tmp_path):
    X, y = blobs(400, width=4, spread=2.5)
    project = Project.create(tmp_path / "p", X, classes=["0", "1", "2"])
    with Server(project.folder, port=0) as server:
        page = visit(f"{server.url}#progress")
        page.get_by_label("At least this many % right").fill("90")
        page.get_by_role("button", name="Set the goal").click()
        expect(page.locator("nav [href='#audit']")).to_have_count(0)
        go(page, "Label")
        expect(page.get_by_role("progressbar")).to_be_visible()
        seen = answer_to_the_end(page, y)
        assert set(seen.values()) >= {(True, False), (False, True)}
        assert (True, True) not in seen.values()
        assert all(project.history(id)[0]["suggested"] == marks[1] for id, marks in seen.items())

        expect(page.get_by_text("This is the file that the goal has proven.")).to_be_visible()
        expect(page.locator(".quality tr")).to_have_count(4)
        links = page.locator(".quality").get_by_role("link").all()
        assert {link.get_attribute("href") for link in links} == {f"#grid?class={name}" for name in "012"}
        rows = read_csv(download(page, "Download", tmp_path / "got.csv"))
        project.export(tmp_path / "export.csv")
        assert rows == read_csv(tmp_path / "export.csv")
        assert len(seen) < 200
        assert sum(row["label"] == str(label) for row, label in zip(rows, y, strict=True)) >= 0.9 * 400
        assert download(page, "Get the report", tmp_path / "report.md").read_text("utf-8") == project.report()

        go(page, "Label")
        expect(page.get_by_text("The goal is met")).to_be_visible()
        project.set_goal(accuracy=0.99)
        expect(page.locator(".item")).to_be_visible()
        expect(page.locator(".guidance")).to_contain_text("99%")


def test_a_blind_check_has_keys_but_no_suggestion_and_counts_after_a_skip(visit, tmp_path):
    X, y = blobs(600, classes=12, spread=4)
    project = Project.create(tmp_path / "p", X, accuracy=0.9)
    project.tell(range(120), [f"kind {code}" for code in y[:120]])
    with Server(project.folder, port=0) as server:
        project.ask(1)  # This begins the audit.
        page = visit(server.url)
        expect(page.locator(".blind")).to_be_visible()
        expect(page.locator(".choice")).to_have_count(9)
        expect(page.locator(".favourite, .choice small").or_(page.get_by_text("More like this"))).to_have_count(0)
        assert press(page, "Enter") == shown(page)
        keyed, skipped = press(page, "1"), press(page, "ArrowRight")
        saved(page)
        go(page, "History")
        page.get_by_role("button", name="Label…").click()
        page.keyboard.type("kind 3\n")
        expect(page.locator("#count")).to_have_text("122 of 600")
    assert all(project.file.log.state().answers[item].is_blind for item in project.positions([keyed, skipped]))


def test_a_suggestion_that_was_seen_is_reported_even_if_an_audit_then_draws_the_item(visit, served, taught):
    page = visit(served)
    expect(page.locator(".favourite")).to_be_visible()
    first = shown(page)
    taught.audit(120)
    taught.rename_class("ant", "wasp")  # This makes the page drop the suggestions that it has.
    expect(page.locator(".choices")).to_contain_text("wasp")
    expect(page.locator(".favourite, .blind")).to_have_count(0)
    assert press(page, "1") == first
    saved(page)
    assert taught.history(first)[0]["suggested"] is True


def test_ranges_are_rounded_outwards(visit, served):
    show = "async (ranges) => ranges.map((await import('./dom.js')).range)"
    ranges = [{"low": low, "high": high} for low, high in [(0.875, 0.997), (0.87599, 0.99901), (0.57, 0.58)]]
    assert visit(served).evaluate(show, ranges) == ["87.5% to 99.7%", "87.5% to 100.0%", "57.0% to 58.0%"]


def test_going_on_keeps_the_audit_and_a_new_one_takes_a_button(visit, served, taught, table):
    for ids in ([row["id"] for row in taught.audit(10)], [row["id"] for row in taught.ask(20)]):
        taught.tell(ids, [table[1][int(id)] for id in ids])
    page = visit(f"{served}#progress")
    page.get_by_role("link", name="Go on auditing").click()
    press(page, "1")
    expect(page.locator("#count")).to_have_text("43 of 120")
    assert len(taught.file.log.state().audits) == 1
    go(page, "Progress")
    page.get_by_role("button", name="Start a new audit").click()
    expect(page.locator(".blind")).to_be_visible()
    assert len(taught.file.log.state().audits) == 2
