"""Several labels an item, in headless Chromium."""

import numpy as np
import pytest
import test_page
from playwright.sync_api import expect
from test_page import at_once, go, in_time, saved, shown, type_class

from fewlabel import Project
from fewlabel.web.server import Server

browser, visit, served = test_page.browser, test_page.visit, test_page.served
NAMES = ["ant", "bee, wild", "cat"]
MARKS = np.random.default_rng(0).random((200, 3)) < 0.4
TRUTH = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in MARKS]
READING_MS = 450


@pytest.fixture
def tagged(tmp_path):
    features = (5 * MARKS + np.random.default_rng(1).normal(size=MARKS.shape)).astype(np.float32)
    return Project.create(tmp_path / "tagged", features, task="multilabel")


@pytest.fixture
def url(tagged):
    with Server(tagged.folder, port=0) as server:
        yield server.url


def switched_on(page):
    return sorted(page.locator(".toggle[aria-pressed=true] bdi").all_text_contents())


def confirm(page):
    id = shown(page)
    page.wait_for_timeout(READING_MS)
    page.keyboard.press("Enter")
    return id


def test_labels_are_typed_toggled_confirmed_and_taken_back(visit, url, tagged):
    page = visit(url)
    first = type_class(page, "ant")
    type_class(page, "bee, wild")
    page.keyboard.type("a;b")
    page.keyboard.press("Enter")
    expect(page.locator(".refusal")).to_contain_text("No label can contain")
    page.locator(".confirm").click()
    assert shown(page) == first
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    second = shown(page)
    for key in "121":
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    assert (shown(page), switched_on(page)) == (second, ["bee, wild"])
    page.locator(".toggle", has_text="bee").click()
    expect(page.locator(".confirm")).to_contain_text("No label applies")
    page.keyboard.press("Enter")
    saved(page)
    assert tagged.labels == {first: ["ant", "bee, wild"], second: []}
    assert tagged.status()["incomplete"] == 0


def test_known_labels_with_a_comma_between_make_no_new_one(visit, url, tagged):
    tagged.tell([0], [["ant", "cat"]])
    page = visit(url)
    expect(page.locator(".toggle")).to_have_count(2)
    page.keyboard.type("Cat, ant")
    page.keyboard.press("Enter")
    expect(page.locator(".refusal")).to_contain_text("several labels")


def test_the_grid_keeps_its_label_when_someone_renames_it(visit, url, tagged):
    tagged.tell(range(60), TRUTH[:60])
    page = visit(url)
    go(page, "grid")
    page.select_option("#grid-class", "cat")
    tagged.acting_as("Ann").rename_class("cat", "lynx")
    expect(page.locator("#grid-class")).to_have_value("lynx")
    expect(page.locator(".tile .mark").first).to_contain_text("lynx")


def test_suggestions_start_on_and_a_held_or_doubled_enter_answers_once(visit, url, tagged):
    tagged.tell(range(60), TRUTH[:60])
    page = visit(url)
    expect(page.locator(".toggle small").first).to_be_visible()
    may_go_on = in_time()
    while may_go_on() and not (on := switched_on(page)):
        page.keyboard.press("ArrowRight")
    id = shown(page)
    page.wait_for_timeout(READING_MS)
    page.evaluate("""() => [0, 1].forEach(() =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true })))""")
    page.wait_for_timeout(READING_MS)
    page.locator("body").dispatch_event("keydown", {"key": "Enter", "repeat": True})
    saved(page)
    assert (len(tagged.labels), tagged.labels[id]) == (61, on)
    assert tagged.history(id)[0]["suggested"]


def test_a_late_model_and_another_persons_label_leave_the_switches_alone(visit, url, tagged):
    tagged.add_class("dog")
    page = visit(url)
    id = shown(page)
    others = [item for item in range(60) if str(item) != id]
    tagged.acting_as("other").tell(others, [["ant", *TRUTH[item]] for item in others])
    expect(page.locator(".toggle small").first).to_be_visible()
    assert (shown(page), switched_on(page)) == (id, [])
    page.keyboard.press("1")
    page.keyboard.press("Enter")
    saved(page)
    # The item was asked before the other labels existed, so its answer does not deny them.
    assert (tagged.labels[id], tagged.status()["incomplete"]) == (["dog"], 1)


def test_an_incomplete_answer_comes_back_and_the_same_labels_complete_it(visit, url, tagged):
    tagged.tell(range(200), [["ant", "cat"]] * 100 + [["ant"]] * 100)
    tagged.add_class("dog")
    page = visit(url)
    expect(page.locator(".again")).to_contain_text("New since this answer: “dog”")
    expect(page.locator(".again")).to_contain_text("The answer was: ant")
    before = tagged.labels
    for _ in range(3):
        assert switched_on(page) == before[shown(page)]
        confirm(page)
    saved(page)
    assert (tagged.labels, tagged.status()["incomplete"]) == (before, 197)
    assert page.request.post(f"{url}api/grid", data={"holder": "grid", "name": "ant"}).json() == []


def test_a_goal_is_met_after_a_late_label_and_its_blind_checks_start_with_nothing_on(visit, url, tagged):
    tagged.tell(range(150), [[name for name in names if name != "cat"] for names in TRUTH[:150]])
    tagged.tell(range(150, 180), TRUTH[150:180])
    tagged.set_goal(accuracy=0.8)
    page, seen = visit(url), {}
    # One script looks and answers. It presses a key twice, since that ends the pause before an Enter counts.
    look = """truth => {
        const id = document.querySelector(".item")?.dataset.id;
        const hints = document.querySelectorAll(".toggle[aria-pressed=true], .toggle small, .again:not([hidden])");
        const marks = [Boolean(document.querySelector(".blind")), hints.length > 0];
        const wrong = [...document.querySelectorAll(".toggle")].filter(
            (one) => id && truth[id].includes(one.value) !== (one.ariaPressed === "true"));
        for (const key of id ? [...wrong.map((one) => one.ariaKeyShortcuts), "1", "1", "Enter"] : [])
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        return [id, ...marks];
    }"""
    may_go_on = in_time()
    while may_go_on() and not page.get_by_text("The goal is met").count():
        id, *marks = page.evaluate(look, TRUTH)
        seen |= {id: tuple(marks)} if id else {}
        page.wait_for_timeout(30)
    saved(page)
    assert (True, True) not in seen.values()
    assert any(is_blind and int(id) < 150 for id, (is_blind, _) in seen.items())
    assert all(tagged.labels[id] == TRUTH[int(id)] for id in seen)
    # A card with neither mark may be either, since a sure suggestion of no label shows no hint.
    stored = {(marks, tagged.history(id)[0]["suggested"]) for id, marks in seen.items() if any(marks)}
    assert stored == {((True, False), False), ((False, True), True)}
    go(page, "Progress")
    expect(page.locator(".quality tr")).to_have_count(4)
    expect(page.locator(".panel", has_text="need not add up").locator("li")).to_have_count(3)


def test_the_grid_stores_the_sets_that_it_shows_and_history_changes_them(visit, url, tagged):
    tagged.tell(range(60), TRUTH[:60])
    page = visit(f"{url}#grid")
    page.locator("button.tile").first.click()
    page.keyboard.type("dog")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".tile.changed")).to_contain_text("dog")
    tiles = page.locator("button.tile").all()
    sets = {tile.get_attribute("data-id"): tile.locator(".mark bdi").all_text_contents() for tile in tiles}
    page.wait_for_timeout(READING_MS)
    page.keyboard.press("Control+Enter")
    saved(page)
    assert {id: tagged.labels[id] for id in sets} == sets

    go(page, "History")
    page.get_by_role("button", name="Change").first.click()
    id = tagged.history(limit=1)[0]["id"]
    assert switched_on(page) == sets[id]
    page.locator(".toggle", has_text="ant").click()
    page.keyboard.press("Enter")
    saved(page)
    assert tagged.labels[id] == sets[id][1:]


def test_review_progress_and_deleting_a_label(visit, url, tagged):
    tagged.tell(range(60), TRUTH[:60])
    tagged.acting_as("other").tell([0], [NAMES if not TRUTH[0] else []])
    page = visit(f"{url}#review")
    page.locator(".panel", has_text="Disagreements").get_by_role("button", name="No label applies").click()
    saved(page)
    assert (tagged.labels["0"], tagged.status()["disagreements"]) == ([], 0)
    go(page, "Progress")
    expect(page.locator(".panel", has_text="The model's view").locator("li")).to_have_count(3)
    go(page, "Classes")
    page.get_by_role("button", name="Delete ant").click()
    expect(page.locator("#toast")).to_contain_text("Their other labels stay")
    saved(page)
    assert len(tagged.labels) == 60


def test_on_a_phone_the_next_item_comes_into_sight(visit, url, tagged):
    tagged.tell([0], [[f"topic {number}" for number in range(30)]])
    page = visit(url, viewport={"width": 375, "height": 600})
    id = shown(page)
    page.locator(".chips .toggle").last.click()
    on = switched_on(page)
    page.locator(".confirm").dblclick()
    expect(page.locator(".item")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    saved(page)
    assert (tagged.labels.keys(), tagged.labels[id]) == ({"0", id}, on)


def test_with_500_labels_all_that_are_on_are_on_show(visit, url, tagged):
    tagged.tell([0], [[f"topic {number}" for number in range(500)]])
    page = visit(url)
    for number in (499, 498, 497):
        id = type_class(page, f"topic {number}")
    assert switched_on(page) == ["topic 497", "topic 498", "topic 499"]
    assert page.locator(".toggle").count() < 15
    page.keyboard.press("Enter")
    saved(page)
    assert len(tagged.labels[id]) == 3


def test_a_project_changes_to_several_labels_under_an_open_tab(visit, served, taught):
    page, other = visit(served, own_clock=True), visit(f"{served}#classes")
    with at_once(page):
        id = type_class(page, "ant;bee")
        expect(page.locator("#toast")).to_contain_text("looks like several labels")
    saved(page)
    assert (shown(page), "ant;bee" in taught.classes) == (id, False)
    page.context.set_offline(True)
    type_class(page, "cat")
    other.get_by_role("button", name="Allow several…").click()
    assert taught.task.control == "choice"
    other.get_by_role("button", name="Allow several labels").click()
    expect(other.locator("#toast")).to_contain_text("can now have several labels")
    page.context.set_offline(False)
    expect(page.locator(".confirm")).to_be_visible()
    saved(page)
    # The answer that waited chose one label, so it says nothing about the others.
    assert (taught.labels[id], taught.status()["incomplete"]) == (["cat"], 13)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#toast")).to_contain_text("Nothing to undo")
    go(other, "History")
    expect(other.locator(".tile", has_text="allowed several labels").get_by_role("button")).to_have_count(0)
    expect(other.get_by_text("Only one label could be given then.")).to_have_count(13)
