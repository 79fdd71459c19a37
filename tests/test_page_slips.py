"""Slips of the hand and stale views, in headless Chromium. None may leave an answer that nobody meant."""

import re

import pytest
import test_page
from conftest import blobs, read_csv, write_csv
from PIL import Image
from playwright.sync_api import expect
from test_page import at_once, go, press, saved, shown, type_class

from fewlabel import Project
from fewlabel.web.server import Server

browser, visit, served = test_page.browser, test_page.visit, test_page.served
READING_MS = 550


def toast(page):
    return page.locator("#toast")


def cells(page):
    expect(page.locator("button.tile").first).to_be_visible()
    page.wait_for_timeout(READING_MS)
    return [cell.get_attribute("data-id") for cell in page.locator("button.tile").all()]


def keys(page):
    expect(page.locator(".choice").first).to_be_visible()
    return {
        one.locator("bdi").inner_text(): one.get_attribute("aria-keyshortcuts") for one in page.locator(".choice").all()
    }


def test_undo_after_another_view_brings_each_item_back_by_name_and_redo_works(visit, served, taught):
    page = visit(served)
    ids = [press(page, key) for key in "1231"]
    saved(page)
    labels = taught.labels
    go(page, "History")
    page.keyboard.press("Control+z")
    expect(toast(page)).to_contain_text("Nothing to undo in this view")
    go(page, "Label")
    shown(page)
    for id in ids[:0:-1]:
        page.keyboard.press("ArrowLeft")
        expect(toast(page)).to_contain_text(f"Took back “{labels[id]}” for item {id}.")
        assert shown(page) == id
    saved(page)
    assert taught.labels.keys() & set(ids) == {ids[0]}
    for _ in range(3):
        page.keyboard.press("Shift+ArrowLeft")
    saved(page)
    assert taught.labels == labels and shown(page) not in ids


def test_the_grid_keeps_its_corrections_and_undoes_what_is_in_view(visit, served, taught):
    page = visit(f"{served}#grid", viewport={"width": 375, "height": 600})
    first = cells(page)
    page.get_by_role("button", name="Confirm 24").dblclick()
    expect(toast(page)).to_contain_text("Labelled 24 items.")
    second = cells(page)
    assert page.evaluate("scrollY") == 0 and len(taught.labels) == 36
    assert toast(page).bounding_box()["y"] < 100 < page.get_by_role("button", name="Confirm").bounding_box()["y"]
    for place, choice in enumerate(["Leave it out", "bee", "cat"]):
        page.locator("button.tile").nth(place).click()
        page.locator("dialog").get_by_text(choice, exact=True).click()
    page.keyboard.press("Control+z")
    expect(toast(page)).to_contain_text(f"Took back the correction of item {second[2]} to “cat”.")
    page.reload()
    assert set(cells(page)) == set(second[1:]) and len(taught.labels) == 36, "released, but for the one left out"
    expect(page.locator(".tile.changed")).to_have_attribute("data-id", second[1])
    page.keyboard.down("Control")
    for _ in range(3):
        page.keyboard.down("Enter")
    expect(page.get_by_text("None just now")).to_be_visible()
    assert taught.labels[second[1]] == "bee" and second[0] not in taught.labels
    page.keyboard.press("z")
    expect(toast(page)).to_contain_text(f"Took back {len(second) - 1} answers")
    expect(page.locator(".tile.changed")).to_have_attribute("data-id", second[1])
    assert len(taught.labels) == 36 and set(first) < taught.labels.keys()


def test_enter_after_a_click_takes_the_suggestion(visit, served, taught, table):
    page = visit(served)
    expect(page.locator(".favourite")).to_be_visible()
    id = shown(page)
    page.get_by_role("button", name="Not usable").click()
    page.get_by_role("button", name="Undo").click()
    assert press(page, "Enter") == id
    saved(page)
    assert taught.labels[id] == table[1][int(id)] and taught.status()["unusable"] == 0


def test_a_near_match_and_a_name_that_starts_with_a_digit(visit, served, project):
    project.tell([0, 1], ["not spam", "junk"])
    page = visit(served, own_clock=True)
    first = type_class(page, "spam")
    expect(page.get_by_role("alert")).to_contain_text("No class has just that name")
    page.keyboard.press("ArrowUp")
    assert press(page, "Enter") == first
    second = shown(page)
    with at_once(page):
        page.keyboard.type("2fa problem\n")
    saved(page)
    assert project.labels == {"0": "not spam", "1": "junk", first: "spam", second: "2fa problem"}


def test_tab_typos_stray_digits_and_a_double_enter(visit, served, taught):
    page = visit(served, own_clock=True)
    expect(page.locator(".favourite")).to_be_visible()
    page.keyboard.type("ca")
    page.keyboard.press("Tab")
    with at_once(page):
        completed = press(page, "Enter")
        assert press(page, "Enter") == shown(page) != completed
    misspelt = type_class(page, "bees")
    expect(page.get_by_role("alert")).to_contain_text("No class has just that name")
    page.keyboard.press("Escape")
    names = {key: name for name, key in keys(page).items()}
    assert press(page, "2") == misspelt
    assert press(page, "7") == shown(page)
    with at_once(page):
        brushed = shown(page)
        page.keyboard.type("1q")
    expect(toast(page)).to_contain_text("Escape restores that")
    page.keyboard.press("Escape")
    go(page, "History")
    page.locator(f".tile[data-id='{completed}']").get_by_role("button", name="Change").click()
    page.keyboard.type(next(key for key in names if names[key] == "ant") + "\n")
    saved(page)
    new = {id: label for id, label in taught.labels.items() if int(id) >= 12}
    assert (
        new == {completed: "ant", misspelt: names["2"], brushed: names["1"]}
        and taught.history(completed)[1]["value"] == "cat"
    )


def test_a_stale_key_does_not_bring_a_deleted_class_back(visit, served, taught):
    page = visit(served)
    key = keys(page)["cat"]
    page.context.set_offline(True)
    taught.delete_class("cat")
    id = press(page, key)
    page.context.set_offline(False)
    expect(toast(page)).to_contain_text("“cat” has been deleted meanwhile")
    assert "cat" not in taught.classes and id not in taught.labels


def test_a_colleagues_merge_adds_no_unseen_item_to_a_grid(visit, served, taught):
    page = visit(f"{served}#grid?class=bee")
    before = cells(page)
    taught.rename_class("cat", "bee")
    expect(toast(page)).to_contain_text("The classes have changed")
    assert cells(page) == before


def test_on_a_phone_the_buttons_stay_under_the_finger(visit, served, taught):
    page = visit(served, viewport={"width": 375, "height": 667}, has_touch=True)
    keys(page)
    page.locator(".choice").first.tap()
    saved(page)
    assert page.evaluate("scrollY") == 0


def test_the_digit_row_of_azerty_and_backspace(visit, served, taught):
    page = visit(served)
    name, first = next(name for name, key in keys(page).items() if key == "2"), shown(page)
    page.locator("body").dispatch_event("keydown", {"key": "é", "code": "Digit2"})
    second = press(page, "Backspace")
    saved(page)
    assert taught.labels[first] == name and taught.history(second)[0]["kind"] == "unusable"


def test_keys_stay_when_classes_go_and_messages_say_what_happened(visit, served, project):
    project.tell(range(4), ["ant", "bee", "cat", "dog"])
    page = visit(served)
    before = keys(page)
    go(page, "Classes")
    page.get_by_label("Delete ant").dblclick(delay=80)
    expect(toast(page)).to_contain_text("Deleted “ant” and its 1 label.")
    page.get_by_label("Rename bee").click()
    page.keyboard.type("CAT\n")
    expect(toast(page)).to_contain_text("Merged “bee” into “cat”.")
    page.get_by_label("New class").fill("Dog")
    page.keyboard.press("Enter")
    expect(toast(page)).to_have_text("“dog” is a class already.")
    go(page, "Progress")
    page.keyboard.press("Control+z")
    go(page, "Label")
    assert keys(page) == {name: before[name] for name in ("cat", "dog")}
    go(page, "Classes")
    page.context.set_offline(True)
    page.get_by_label("Delete dog").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(toast(page)).not_to_contain_text("Deleted")
    project.rename_class("dog", "wolf")
    project.rename_class("cat", "dog")
    page.context.set_offline(False)
    expect(toast(page)).to_contain_text("has been renamed or merged meanwhile")
    assert project.classes == ["dog", "wolf"]


def test_after_a_rename_is_undone_a_key_gives_the_same_class(visit, served, taught):
    page = visit(served)
    name = next(name for name, key in keys(page).items() if key == "1")
    taught.rename_class(name, "wasp")
    expect(page.locator(".choices")).to_contain_text("wasp")
    page.context.set_offline(True)
    taught.undo()
    id = press(page, "1")
    page.context.set_offline(False)
    saved(page)
    assert taught.labels[id] == name and "wasp" not in taught.classes


def test_tiles_follow_each_other_and_a_stale_one_changes_nothing(visit, served, taught, table):
    taught.tell(range(12, 40), table[1][12:40])
    right, wrong = table[1][0], next(name for name in taught.classes if name != table[1][0])
    taught.acting_as("Ann").tell([0], [wrong])
    page = visit(f"{served}#review")
    both = page.locator("li.tile[data-id='0']")
    expect(both.get_by_role("button", name="Keep")).to_be_visible()
    both.first.get_by_role("button", name=f"{right} first").click()
    expect(both.get_by_role("button", name=f"{right} Change")).to_have_count(2)
    both.last.get_by_role("button", name="Change").click()
    page.keyboard.press("Enter")
    saved(page)
    assert len(taught.history(0)) == 3 and taught.labels["0"] == right, "Enter keeps the current class"
    both.last.get_by_role("button", name="Change").click()
    taught.acting_as("Ann").tell([0], ["eel"])
    page.get_by_role("option", name=wrong).click()
    expect(toast(page)).to_contain_text("has a newer answer, 'eel', by Ann")
    expect(both.get_by_role("button", name="eel Change")).to_have_count(2)


def test_the_list_of_mistakes_comes_once_it_can_and_then_stays(visit, served, taught, table):
    taught.tell(range(12, 40), table[1][12:40])
    taught.tell([0], [next(name for name in taught.classes if name != table[1][0])])
    page = visit(served)
    page.route("**/api/mistakes*", lambda route: route.abort(), times=1)
    go(page, "Review")
    (tile := page.locator("li.tile[data-id='0']")).get_by_role("button", name="Change to this").click()
    saved(page)
    for _ in range(2):
        page.wait_for_event("response", lambda response: "api/state" in response.url)
    assert tile.count() == 1


def test_a_refused_undo_leaves_the_item_that_the_person_is_answering(visit, served, taught):
    page, held = visit(served), []
    keys(page)
    id = press(page, "1")
    saved(page)
    taught.acting_as("Ann").tell([id], ["eel"])
    page.route("**/api/actions", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/actions"):
        page.keyboard.press("ArrowLeft")
    page.wait_for_timeout(READING_MS)
    page.keyboard.type("fo")
    held[0].continue_()
    expect(toast(page)).to_contain_text("Not undone")
    page.keyboard.type("x\n")
    saved(page)
    assert {item: label for item, label in taught.labels.items() if int(item) >= 12} == {id: "fox"}


def test_an_empty_grid_fills_once_the_model_knows_its_class(visit, served, project, table):
    ants, others = ([id for id in range(30) if (table[1][id] == "ant") == is_ant] for is_ant in (True, False))
    project.add_class("ant")
    project.tell(others, [table[1][id] for id in others])
    page = visit(f"{served}#grid")
    expect(page.get_by_text("None just now")).to_be_visible()
    project.tell(ants, ["ant"] * len(ants))
    expect(page.locator("button.tile").first).to_be_visible()


def test_a_refused_grid_page_comes_back_with_its_corrections(visit, served, taught):
    page = visit(f"{served}#grid")
    before = cells(page)
    page.locator("button.tile").first.click()
    page.keyboard.type("ant;bee\n")
    expect(page.locator(".tile.changed")).to_have_count(1)
    page.keyboard.press("Control+Enter")
    expect(toast(page)).to_contain_text("Not saved")
    assert sorted(cells(page)) == sorted(before)
    expect(page.locator(".tile.changed")).to_contain_text("ant;bee")


def test_a_colleagues_examples_are_not_written_over_and_the_refused_text_is_kept(visit, served, taught):
    page = visit(f"{served}#classes")
    (describe := page.get_by_role("button", name="Describe ant")).click()
    page.keyboard.type("Six legs")
    taught.describe_class("ant", "", ["a worker"])
    page.get_by_role("button", name="Save").click()
    expect(toast(page)).to_contain_text("Someone has changed the description")
    saved(page)
    describe.click()
    expect(page.get_by_label("Examples")).to_have_value("a worker")
    expect(page.locator("dialog")).to_contain_text("Six legs")


def test_the_chosen_promise_stays_when_a_goal_is_met(visit, served, taught, table):
    ids = [row["id"] for row in taught.audit(60)]
    taught.tell(ids, [table[1][int(id)] for id in ids])
    (promise := visit(f"{served}#progress").get_by_label("The model labels")).select_option("0.99")
    taught.set_goal(accuracy=0.5)
    expect(promise).to_contain_text("the proven file")
    expect(promise).to_have_value("0.99")


def test_undoing_another_persons_class_change_names_both(visit, served, taught):
    taught.acting_as("Ann").rename_class("ant", "wasp")
    page = visit(f"{served}#history")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("dialog")).to_contain_text("Undo what Ann did?")
    page.get_by_role("button", name="Undo it").click()
    expect(page.locator("li.tile").first).to_contain_text(re.compile("Ann renamed.*undone by \\w"))


def test_each_person_on_a_shared_link_is_asked_for_a_name(browser, project, request):
    with Server(project.folder, port=0, shared=True) as server:
        for name in ("Ann", "Bo"):
            page = browser.new_page()
            request.addfinalizer(page.close)
            page.goto(server.url)
            expect(page.get_by_label("Name", exact=True)).to_be_focused()
            page.keyboard.press("Escape")
            page.get_by_label("Name", exact=True).fill(name)
            page.keyboard.press("Enter")
            id = type_class(page, "ant")
            saved(page)
            assert project.history(id)[0]["who"] == name
        (project.folder / "token").unlink()
        expect(page.get_by_role("alert")).to_contain_text("with its present token")
        page.reload()
        expect(page.get_by_role("heading")).to_have_text("fewlabel cannot let you in")


@pytest.mark.parametrize(("typed", "stored"), [("1,234.50", "1234.5"), ("$12", "12"), ("1e999", None), ("NA", None)])
def test_the_server_reads_a_number(visit, table, tmp_path, typed, stored):
    project = Project.create(tmp_path / "p", table[0], task="regression")
    with Server(project.folder, port=0) as server:
        page = visit(server.url, own_clock=True)
        with at_once(page):
            id = type_class(page, typed)
            if not stored:
                expect(page.locator("#toast:visible, .reading.bad").first).to_contain_text(typed)
                expect(page.locator(".item")).to_have_attribute("data-id", id)
        saved(page)
    assert project.labels == ({id: stored} if stored else {})


def test_labelling_goes_on_without_the_server(visit, served, taught):
    page = visit(served)
    with page.expect_response("**/spare*"):
        page.reload()
    shown(page)
    page.wait_for_timeout(100)
    page.context.set_offline(True)
    ids = [press(page, "1") for _ in range(40)]
    page.context.set_offline(False)
    saved(page)
    assert len(taught.labels.keys() & set(ids)) == 40


def test_a_frozen_server_is_not_taken_for_an_empty_one(visit, served, taught):
    page, held = visit(served, own_clock=True), []
    page.route("**/spare*", lambda route: route.abort())
    page.reload()
    shown(page)
    page.route("**/api/**", lambda route: held.append(route))
    ids = [press(page, "1") for _ in range(4)]
    expect(page.locator(".empty")).to_contain_text("Waiting for the next item")
    page.clock.fast_forward(21_000)
    expect(page.locator(".empty")).to_contain_text("Waiting for the server")
    page.unroute_all(behavior="ignoreErrors")
    saved(page)
    assert len(taught.labels.keys() & set(ids)) == 4


def test_long_names_are_whole_and_confused_pairs_and_the_legend_lead_to_the_grid(visit, tmp_path):
    X, y = blobs(200, classes=2, spread=0.3)
    names = [f"Billing, refunds and questions about invoices from customers in the {end}" for end in ("north", "south")]
    project = Project.create(tmp_path / "p", X)
    project.tell(range(40), [names[code] for code in y[:40]])
    is_cut = """name => {
        const text = new Range();
        text.selectNodeContents(name);
        const [inner, outer] = [text, name.closest(".choice")].map((one) => one.getBoundingClientRect());
        return inner.right > outer.right || inner.bottom > outer.bottom;
    }"""
    with Server(project.folder, port=0) as server:
        page = visit(server.url, viewport={"width": 375, "height": 667})
        assert sorted(keys(page)) == names
        assert not any(name.evaluate(is_cut) for name in page.locator(".choice bdi").all())
        for part in (".pair", ".legend"):
            go(page, "Progress")
            expect(page.locator(part).get_by_role("link")).to_have_count(2)
            page.locator(part).get_by_role("link", name=names[1]).click()
            expect(page.get_by_label("Items that the model takes for")).to_have_value(names[1])


def test_search_counts_pages_and_folds_and_every_item_can_be_read_whole(visit, tmp_path, text_model):
    rows = [[f"I can’t find the Café, number {n}", f"note {n}"] for n in range(60)] + [
        ["word " * 6000 + "The end", "x"]
    ]
    source = write_csv(tmp_path / "in.csv", ["text", "remark"], rows)
    Project.create(tmp_path / "p", source, text="text", encoder=text_model.spec["name"], encode=False)
    with Server(tmp_path / "p", port=0) as server:
        page = visit(f"{server.url}#search")
        page.keyboard.type("can't CAFE\n")
        expect(page.get_by_text("Found 60 items. These are 1 to 48.")).to_be_visible()
        page.get_by_role("link", name="Next").click()
        expect(page.locator("li.tile")).to_have_count(12)
        page.get_by_role("button", name="Label…").first.click()
        expect(page.locator("dialog")).to_contain_text("note 48")
        page.goto(f"{server.url}#search?words=word")
        page.get_by_role("button", name="Read all").click()
        page.get_by_role("button", name="Show all of it").click()
        expect(page.locator("dialog")).to_contain_text("The end")


def test_a_description_and_examples_are_in_view(visit, served, taught):
    page = visit(f"{served}#classes")
    page.get_by_label("Describe bee").click()
    page.keyboard.type("Stripes, and it flies")
    page.get_by_label("Examples, one a line").fill("a bumblebee")
    page.get_by_role("button", name="Save").click()
    expect(toast(page)).to_contain_text("Described “bee”.")
    taught.rename_class("bee", "wasp")
    go(page, "Label")
    expect(page.locator(".choice", has_text="wasp")).to_contain_text("Stripes, and it flies")
    expect(page.locator(".guide li", has_text="wasp")).to_contain_text("a bumblebee")
    expect(page.locator(".guide li", has_text="ant").locator("button.example")).to_have_count(2)


def test_a_second_project_on_the_port_shows_its_own_pictures_and_they_enlarge(visit, pictures, tmp_path):
    (other := tmp_path / "other").mkdir()
    Image.new("RGB", (50, 50)).save(other / "0.png")
    page, port = None, 0
    for name, folder, width in (("one", pictures / "red", 32), ("two", other, 50)):
        Project.create(tmp_path / name, folder, encoder="pixels", encode=False)
        with Server(tmp_path / name, port=port) as server:
            page, port = page or visit(server.url), int(server.url.rstrip("/").rpartition(":")[2])
            page.goto("about:blank")
            page.goto(f"{server.url}#search?words=0.png")
            expect(page.locator(".tile img")).to_have_js_property("naturalWidth", width)
            page.get_by_role("button", name="Read all").click()
            page.get_by_role("button", name="Enlarge").click()
            assert page.locator(".enlarged img").bounding_box()["height"] > 450


def test_the_download_shows_that_it_waits(visit, tmp_path, monkeypatch):
    X, y = blobs(60)
    project = Project.create(
        tmp_path / "p", [dict(zip("abcdefgh", row, strict=True)) for row in X.tolist()], encode=False
    )
    project.tell(range(9), y[:9])
    monkeypatch.setattr("fewlabel.training.encoding.Encoding.batches", lambda *_, **__: iter(()))
    with Server(project.folder, port=0) as server:
        page = visit(f"{server.url}#progress")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
            expect(page.get_by_text("when all items are read: 0 of 60")).to_be_visible()
            monkeypatch.undo()
        assert all(row["label"] for row in read_csv(download.value.path()))
