"""A seeded random walk of two people through the page. What their screens said must be what is stored.

FEWLABEL_WALKS=100 takes that many seeds. A seed fixes the dice but not the timing, so a failure prints every step.
"""

import math
import os
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

import pytest
import test_page
from conftest import blobs, write_csv
from playwright.sync_api import expect

from fewlabel import Project
from fewlabel.web.server import Server

browser = test_page.browser

SEEDS, STEPS, ITEMS = int(os.environ.get("FEWLABEL_WALKS", 1)), 60, 600
UNUSABLE, SKIP, LEFT_OUT = "Not usable", "Skip for now", "Left out"
LISTS = ("History", "Search", "Review")

# This reads only what a person can see. It runs before the page's own listeners, so it has the screen as it was at
# the very moment of each key and click, whatever the server has just changed.
WITNESS = """
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const text = (selector, root = document) => root.querySelector(selector)?.textContent ?? null;
const called = (start) => all("main button").find((one) => one.textContent.startsWith(start));
const markOf = (cell) => text(".mark bdi", cell) ?? (text(".mark", cell) || all("#grid-class")[0].value);
window.look = () => ({
  view: text("nav [aria-current=page]"), saved: text("#saved"), count: text("#count"), last: text(".last"),
  item: all(".item")[0]?.dataset.id ?? null, keys: all(".choice bdi").map((one) => one.textContent),
  typed: all("[role=combobox]").at(-1)?.value, dialog: text("dialog h2"),
  isSending: /Saving\\. The next/.test(text("main")),
  cells: all("button.tile:enabled").map((cell) => [cell.dataset.id, markOf(cell)]),
  taken: all("button.tile:disabled").map((cell) => [cell.dataset.id, markOf(cell)]),
  tiles: all("li.tile[data-id]").map((tile) => [tile.dataset.id, text(".given bdi", tile), text("bdi", tile)]),
  classes: all(".class-list li").map((row) => [text("bdi", row), text(":scope > .hint", row)]),
});

function controlFor({ type, key, ctrlKey, target }) {
  if (type === "click") return target.closest("button, [role=option]");
  if (target.matches("input")) return key === "Enter" && target.parentNode.querySelector("[aria-selected=true]");
  if (text("dialog")) return null;
  if (ctrlKey) return key === "Enter" ? called("Confirm") : key === "y" && new Text("Redo");
  if (key === "Enter") return !target.matches("a, button") && all(".favourite")[0];
  const name = { Delete: "Not usable", Backspace: "Not usable", ArrowRight: "Skip" }[key];
  return name ? called(name) : all(".choice").find((one) => text("kbd", one) === key);
}

let latest, enterAt;
window.witnessed = [];
for (const type of ["keydown", "click"]) addEventListener(type, (event) => {
  const control = !event.repeat && event.detail < 2 && controlFor(event);
  const tile = control?.closest?.(".tile[data-id]");
  latest = control && {
    says: control.textContent, name: control.querySelector?.("bdi")?.textContent ?? null, before: look(),
    isSecondEnter: event.key === "Enter" && event.timeStamp - enterAt < 1000,
    tile: tile && {
      id: tile.dataset.id, isDisputed: /^Disagreements/.test(tile.closest(".panel")?.textContent),
      answer: text(".given bdi", tile) ?? (/^Likely/.test(tile.closest(".panel")?.textContent) && text("bdi", tile)),
    },
  };
  if (latest) witnessed.push(latest);
  if (event.key === "Enter") enterAt = event.timeStamp;
  if (type === "keydown") window.keyTimes = [window.keyTimes?.[1], event.timeStamp];
}, true);

new MutationObserver((changes) => {
  if (latest) latest.after ??= look();
  for (const { target, addedNodes: [message] } of changes) {
    if (target.id === "toast" && message) witnessed.push({ toast: message.textContent, before: look() });
  }
}).observe(document, { childList: true, subtree: true });

// Gives the middle of one of the things that match, unless something covers it.
window.aim = ([selector, words, dice]) => {
  const some = all(selector).filter((one) => one.checkVisibility() && new RegExp(words).test(one.textContent));
  const one = some[Math.floor(dice * some.length)];
  one?.scrollIntoView({ block: "center" });
  const { x, y, width, height } = one?.getBoundingClientRect() ?? {};
  const point = [x + width / 2, y + height / 2];
  return one?.contains(document.elementFromPoint(...point)) ? point : null;
};
"""


def note(line):
    print(line)  # noqa: T201


@dataclass(eq=False)
class Deed:
    """Answers that a screen has taken. Two people's have an order only if one was saved before the other began."""

    who: str
    view: str
    answers: dict[str, str]
    at: float = field(default_factory=time.monotonic)
    saved_at: float = math.inf
    stands: bool = True
    offered: dict[str, str] | None = None  # All of a grid's page, of which the server may take only some.

    def precedes(self, other):
        return (self.at if self.who == other.who else self.saved_at) < other.at


class Ledger:
    """What the project must hold, going by the screens alone."""

    def __init__(self, project):
        self.project, self.deeds, self.renamed = project, [], {}

    def today(self, name):
        return self.renamed.get(name, name)

    def rename(self, old, new):
        self.renamed = {name: new if now == old else now for name, now in self.renamed.items()} | {old: new, new: new}

    def on(self, id):
        return [deed for deed in self.deeds if deed.answers.get(id, SKIP) != SKIP]

    def stored(self, who):
        """List a person's answers that were not taken back, oldest first."""
        kinds = {"label": None, "unusable": UNUSABLE, "skip": SKIP}
        entries = [one for one in self.project.history() if one["who"] == who and one["kind"] in kinds]
        return [(one["id"], kinds[one["kind"]] or self.today(one["value"])) for one in entries if not one["undone"]][
            ::-1
        ]

    def check_history(self, who):
        deeds = [deed for deed in self.deeds if deed.who == who and deed.stands]
        assert self.stored(who) == [(id, self.today(name)) for deed in deeds for id, name in deed.answers.items()]

    def check_labels(self):
        """Return each item's answer, once it is known to be the last that anyone gave."""
        stored, answers = self.project.labels, {}
        for id in {id for deed in self.deeds for id in deed.answers} | stored.keys():
            deeds = [deed for deed in self.on(id) if deed.stands]
            last = {self.today(deed.answers[id]) for deed in deeds if not any(map(deed.precedes, deeds))}
            assert stored.get(id, UNUSABLE) in (last or {UNUSABLE}), f"item {id}"
            answers |= {id: stored.get(id, UNUSABLE)} if deeds else {}
        given = {self.today(name) for deed in self.deeds for name in deed.answers.values()}
        assert set(self.project.classes) <= given, "A class that was renamed has come back."
        return answers


class Person:
    """One browser, whose keys, clicks and messages go into the ledger."""

    def __init__(self, name, page, ledger, dice):
        self.name, self.page, self.ledger, self.dice = name, page, ledger, dice
        self.opened = None  # This is the tile that the dialog is about.
        self.undone = []
        self.grids = []  # The server has not yet said what it made of these pages.
        self.names_before = {}

    def look(self):
        return self.page.evaluate("look()")

    def press(self, key):
        self.page.keyboard.press(key)

    def click(self, selector, words=""):
        """Click or double-click where one such thing is now, as a person does, and say whether there was one."""
        dice, clicks = self.dice.random(), self.dice.choice([1, 1, 2])
        if point := self.page.evaluate("aim", [selector, words, dice]):
            self.page.mouse.click(*point, click_count=clicks, delay=20 * (clicks - 1))
        return bool(point)

    def until_saved(self):
        expect(self.page.locator("#saved")).to_have_text("Saved")
        self.read()
        for deed in self.deeds():
            deed.saved_at = min(deed.saved_at, time.monotonic())
        self.ledger.check_history(self.name)

    def deeds(self, view=None):
        return [
            deed for deed in self.ledger.deeds if deed.who == self.name and deed.stands and view in (None, deed.view)
        ]

    def give(self, view, answers):
        self.ledger.deeds.append(deed := Deed(self.name, view, answers))
        self.grids += [deed] * (view == "Grid")

    def read(self):
        for seen in self.page.evaluate("witnessed.splice(0)"):
            before = seen["before"]
            what = seen.get("toast") or [seen["says"], before["item"], seen.get("tile")]
            note(f"  {self.name} in {before['view']}: {what}")
            if "toast" in seen:
                self.read_toast(seen["toast"], before)
            elif before["view"] == "Label":
                self.read_label(seen, before)
            elif before["view"] == "Grid":
                self.read_grid(seen, before)
            elif before["view"] in LISTS:
                self.read_tile(seen, before)

    def read_label(self, seen, before):
        name = seen["name"] or next((one for one in (UNUSABLE, SKIP) if seen["says"].startswith(one)), None)
        if seen["isSecondEnter"] and seen.get("after", before)["item"] == before["item"]:
            return
        if name and before["item"]:
            self.give("Label", {before["item"]: name})
            words = {UNUSABLE: "“not usable”", SKIP: "a skip"}.get(name, f"“{name}”")
            assert seen["after"]["last"].replace("the new class ", "") == f"Last: {words} for item {before['item']}."
            assert seen["after"]["item"] != before["item"]

    def read_grid(self, seen, before):
        if not seen.get("after", {}).get("isSending") or before["isSending"]:
            return
        if seen["says"].startswith("Confirm"):
            answers = {id: name for id, name in before["cells"] if name != LEFT_OUT}
            assert seen["says"].startswith(f"Confirm {len(answers)} label")
            self.give("Grid", answers)
        elif seen["says"] == "Redo":
            self.undone.remove(deed := [deed for deed in self.undone if deed.view == "Grid"][-1])
            self.give("Grid", dict(deed.offered))

    def read_tile(self, seen, before):
        if (tile := seen.get("tile")) and re.search("(Change|…)$", seen["says"]):
            self.opened = tile
        elif tile and seen["name"]:
            self.give(before["view"], {tile["id"]: seen["name"]})
        elif before["dialog"] and (seen["name"] or seen["says"] == UNUSABLE):
            name = seen["name"] or UNUSABLE
            # To choose the answer that an item has is news only if it settles a disagreement.
            if name != self.opened["answer"] or self.opened["isDisputed"]:
                self.give(before["view"], {self.opened["id"]: name})

    def read_toast(self, toast, screen):
        view = screen["view"]
        if found := re.fullmatch(r"(Took back|Restored) (?:“(.+)” for|the skip of) item (\d+)\.", toast):
            answers = {found[3]: {None: SKIP, "not usable": UNUSABLE}.get(found[2], found[2])}
            if found[1] == "Restored":
                self.give(view, answers)
            else:
                self.take_back(view, answers, screen)
        elif found := re.fullmatch(r"Took back (\d+) answers?\.", toast):
            self.undone.append(deed := self.deeds("Grid")[-1])
            deed.stands = False
            assert int(found[1]) == len(deed.answers)
        elif found := re.match(r"“(\d+)” seems to begin a name", toast):
            (deed := self.deeds("Label")[-1]).stands = False
            assert len(found[1]) == 1 and screen["item"] in deed.answers
        elif found := re.match(r"Labelled (\d+) items?\.(?: (\d+) other)?", toast):
            self.count_grid(int(found[1]), int(found[2] or 0))
        elif found := re.fullmatch(r"(?:Renamed|Merged) “(.+)” (?:to|into) “(.+)”\.", toast):
            self.names_before = self.ledger.renamed
            self.ledger.rename(found[1], found[2])
        elif found := re.fullmatch(r"Took back the (renaming|merge) of '(.+)' (?:to|into) '(.+?)'\..*", toast):
            # A screen may still show the new name, which then means the class under its old one.
            stale = {found[3]: found[2], found[2]: found[2]} if found[1] == "renaming" else {}
            self.ledger.renamed = self.names_before | stale
        elif toast.startswith(("Not saved", "Not undone")):
            self.read_refusal(toast)
        else:
            assert re.match(
                "Nothing to|No class has|The classes have|This will be|(Took back|Restored) (the correction|leaving)",
                toast,
            )

    def take_back(self, view, answers, screen):
        self.undone.append(deed := self.deeds(view)[-1])
        deed.stands = False
        assert deed.answers == answers
        (id,) = answers
        if view == "Label":
            assert screen["item"] == id
            assert re.fullmatch(f"Taken back: .+ for item {id}\\.", screen["last"])
        elif screen["tiles"]:
            assert id in [tile[0] for tile in screen["tiles"]], "What was taken back is not in view."

    def count_grid(self, labelled, kept):
        """The message does not say which items kept another answer, so the store may choose among those with one."""
        deed = self.grids.pop(0)
        deed.offered = dict(deed.answers)
        assert labelled + kept == len(deed.answers)
        if kept:
            stored = Counter(id for id, _ in self.ledger.stored(self.name))
            stored.subtract(id for other in self.deeds() if other is not deed for id in other.answers)
            deed.answers = {id: name for id, name in deed.answers.items() if stored[id] or len(self.ledger.on(id)) == 1}
            deed.stands = labelled > 0
            assert labelled == len(deed.answers)

    def read_refusal(self, toast):
        """An answer or an undo may be refused only for an item that has another answer."""
        if found := re.match(r"Not saved: Item (\d+) has a newer answer", toast):
            assert len(self.ledger.on(found[1])) > 1
            waiting = [deed for deed in self.deeds() if deed.saved_at == math.inf and deed.view in LISTS]
            next(deed for deed in waiting if found[1] in deed.answers).stands = False
        elif "answered again since" in toast:
            contested = [deed for deed in self.undone if all(len(self.ledger.on(id)) > 1 for id in deed.answers)]
            self.undone.remove(contested[-1])
            contested[-1].stands, contested[-1].view = True, ""  # The next undo goes past it.
        else:
            assert "renamed or merged meanwhile" in toast

    def check_screen(self, answers):
        screen, counts = self.look(), Counter(answers.values())
        assert screen["count"] == f"{len(answers) - counts[UNUSABLE]} of {ITEMS}"
        assert sorted(screen["keys"]) in ([], sorted(self.ledger.project.classes))
        assert not [id for id, _ in screen["cells"] if id in answers]
        assert all(answers.get(id) == name for id, name in screen["taken"])
        for id, given, offered in screen["tiles"]:
            assert given == answers.get(id) or (offered and not given), f"the tile of item {id}"
        for name, words in screen["classes"]:
            assert name in self.ledger.project.classes and words.startswith(f"{counts[name]} label")


class Walk:
    """The moves. Each looks at the screen first, and does what can be done there."""

    def __init__(self, ledger, dice):
        self.ledger, self.dice, self.people = ledger, dice, []
        self.server = Server(ledger.project.folder, port=0, shared=True).start()
        self.url, self.is_up = self.server.url, True
        self.names = (f"{start} {number}x" for number in count() for start in ("new", "2fa"))

    def step(self, person):
        view = person.look()["view"]
        moves = {
            "Label": {self.keys: 8, self.clicks: 3, self.type_class: 2, self.undo: 5},
            "Grid": {self.correct: 4, self.confirm: 4, self.undo: 3, self.turn_page: 1},
            "Classes": {self.rename: 8, self.change_view: 12},
            "Progress": {self.undo: 1, self.change_view: 12},
        }.get(view, {self.change_tile: 8, self.undo: 3})
        moves = {self.change_view: 6, self.reload: 1, self.stop_or_start: 0.7 if self.is_up else 4} | moves
        (move,) = self.dice.choices(list(moves), moves.values())
        note(f"{person.name}: {move.__name__} in {view}, with the server {'up' if self.is_up else 'down'}")
        move(person)
        if person.look()["dialog"]:
            person.press("Escape")
        person.read()
        # Answers in Label may still be on their way at the next move. A refusal must be read before it.
        if self.is_up and move not in (self.keys, self.clicks, self.type_class, self.change_view):
            person.until_saved()

    def keys(self, person):
        keys = [*"112233445", "Enter", "Enter", "Enter", "Delete", "Backspace", "ArrowRight"]
        for key in self.dice.choices(keys, k=self.dice.randint(1, 6)):
            person.press(key)
            if person.look()["typed"]:  # A digit that is no key does that, if a class's name begins with a digit.
                person.press("Escape")

    def clicks(self, person):
        person.click(".controls button", self.dice.choice([r"^\d", r"^\d", UNUSABLE, SKIP]))
        person.press("Enter")

    def a_name(self):
        classes = self.ledger.project.classes
        return next(self.names) if self.dice.random() < 0.4 and len(classes) < 6 else self.dice.choice(classes)

    def type_class(self, person):
        name = self.a_name()
        person.page.wait_for_timeout(550)  # This is the time to read the item, which parts the name from earlier keys.
        person.press(name[0])
        if is_key := not person.look()["typed"]:
            person.press(name[1])
        typed, (first, second) = person.look()["typed"], person.page.evaluate("keyTimes")
        if is_key and second - first >= 500:  # On a busy machine the digit was a key by itself.
            person.press("Escape")
            return
        person.page.keyboard.type(name[len(typed) :])
        assert person.look()["typed"] == name
        person.press("Enter")

    def undo(self, person):
        view = person.look()["view"]
        if not self.is_up and view != "Label":
            return
        for way in self.dice.choice([["undo"], ["undo", "redo"], ["undo", "undo", "redo"], ["redo"], ["undo"] * 3]):
            keys = {"undo": ["Control+z", "ArrowLeft"], "redo": ["Control+y", "Shift+ArrowLeft"]}[way]
            key = self.dice.choice([*keys[: 1 + (view == "Label")], None])
            if key or not person.click(".controls button, #toast button", f"^{way.title()}"):
                person.press(key or keys[0])
            if self.is_up:
                person.until_saved()

    def choose(self, person, without):
        """Answer a dialog that asks for a class."""
        way, name = self.dice.random(), self.a_name()
        if not person.look()["dialog"]:
            return
        if way < 0.5:
            person.click("dialog [role=option]")
        elif way < 0.7:
            person.click("dialog button", without)
        elif way < 0.9:
            person.page.keyboard.insert_text(name)
            person.press("Enter")
        else:
            person.press("Enter")

    def correct(self, person):
        if person.click("button.tile:enabled"):
            self.choose(person, "Leave it out")

    def confirm(self, person):
        person.page.wait_for_timeout(450)  # A page that nobody can have looked through is not confirmed.
        if self.dice.random() < 0.5:
            person.click("main button", "^Confirm")
            return
        for key in ["Control", *["Enter"] * self.dice.choice([1, 8])]:
            person.page.keyboard.down(key)
        for key in ("Enter", "Control"):
            person.page.keyboard.up(key)

    def turn_page(self, person):
        person.page.select_option("#grid-class", index=self.dice.randrange(2))
        person.page.locator(".view").focus()
        self.until_loaded(person)

    def change_tile(self, person):
        # A refusal names only the item, so a person changes no second tile before the first is saved.
        is_waiting = any(deed.saved_at == math.inf and deed.view in LISTS for deed in person.deeds())
        if not is_waiting and person.click("li.tile[data-id]:nth-child(-n+2) > .row:not(.small-print) button"):
            self.choose(person, UNUSABLE)

    def rename(self, person):
        if not self.is_up:
            return
        if self.dice.random() < 0.4 and len(self.ledger.project.classes) > 3:
            person.click(".class-list button", "Merge")
            person.click("dialog [role=option]")
        elif person.click(".class-list button", "Rename") and person.page.locator(".class-list input").count():
            person.page.locator(".class-list input").fill(next(self.names))
            person.press("Enter")
        before = self.ledger.renamed
        person.until_saved()
        if self.dice.random() < 0.4 and self.ledger.renamed is not before:
            person.press("Control+z")

    def change_view(self, person):
        view = self.dice.choice(["Label"] * 4 + ["Grid"] * 3 + ["Classes"] * 2 + [*LISTS, *LISTS, "Progress"])
        (others,) = (other.look()["view"] for other in self.people if other is not person)
        if others in LISTS and self.dice.random() < 0.6:  # People clash only over tiles that both have on show.
            view = others
        note(f"  {person.name} goes to {view}")
        test_page.go(person.page, view)
        expect(person.page.locator("nav [aria-current=page]")).to_have_text(view)
        if view == "Search":
            person.page.get_by_label("Words to find").fill("11")
            person.press("Enter")
            expect(person.page.get_by_text("Looking for a rare class?")).to_have_count(0)
        if view != "Progress":  # Its map can take long on a busy machine, and the walk has no use for it.
            self.until_loaded(person)

    def until_loaded(self, person):
        if self.is_up:
            expect(person.page.locator("main")).not_to_contain_text(re.compile("Working…|Waiting for the next"))

    def reload(self, person):
        if self.is_up:
            person.page.reload()
            expect(person.page.locator("#count")).not_to_be_empty()
            self.until_loaded(person)

    def stop_or_start(self, person):
        if self.is_up:
            self.server.stop()
            self.is_up = False
            return
        person.read()
        address, leaves = person.page.url, self.dice.random() < 0.4 and not person.grids
        if leaves:
            person.page.goto("about:blank")
        self.server = Server(
            self.ledger.project.folder, port=int(re.search(r":(\d+)/", self.url)[1]), shared=True
        ).start()
        self.is_up = True
        if leaves:
            person.page.goto(address)
        self.rest()

    def rest(self):
        """Once all is saved, the store must agree at once, and each screen as soon as it has asked for news."""
        for person in self.people:
            expect(person.page.locator("#saved")).to_have_text("Saved")
        for person in self.people:
            person.until_saved()
        answers, deadline = self.ledger.check_labels(), time.monotonic() + 20
        for person in self.people:
            while True:
                try:
                    person.check_screen(answers)
                    break
                except AssertionError:
                    if time.monotonic() > deadline:
                        raise
                    person.page.wait_for_timeout(100)


@pytest.fixture
def ledger(tmp_path):
    """A project with a model, some disagreements and some mistakes, so that every view has something to show."""
    X, y = blobs(ITEMS, classes=4, width=4)
    project = Project.create(tmp_path / "p", write_csv(tmp_path / "t.csv", list("abcd"), X.round(3).tolist()))
    ledger, names = Ledger(project), ["ant", "bee", "cat", "not cat"]
    for who, ids, slip in [("Cy", range(40), 0), ("Di", range(36, 44), 1)]:
        answers = {str(id): names[(y[id] + slip) % 4] for id in ids}
        project.acting_as(who).tell(answers, answers.values())
        ledger.deeds.append(Deed(who, "", answers, saved_at=time.monotonic()))
    return ledger


@pytest.mark.parametrize("seed", range(SEEDS))
def test_what_the_screens_said_is_what_is_stored(browser, ledger, seed):
    dice, errors = random.Random(seed), []
    walk = Walk(ledger, dice)
    try:
        for name, width in [("Ann", 1200), ("Bob", 390)]:
            page = browser.new_page(viewport={"width": width, "height": 800})
            walk.people.append(Person(name, page, ledger, dice))
            page.on("pageerror", lambda error: errors.append(error.stack))
            page.on("dialog", lambda dialog: dialog.accept())
            page.add_init_script(WITNESS)
            page.goto(walk.url)
            page.get_by_label("Name", exact=True).fill(name)
            page.keyboard.press("Enter")
            expect(page.locator(".item")).to_be_visible()
        for step in range(1, STEPS + 1):
            walk.step(dice.choice(walk.people))
            if walk.is_up and step % 20 == 0:
                walk.rest()
        if not walk.is_up:
            walk.stop_or_start(walk.people[0])
    finally:
        for person in walk.people:
            person.page.close()
        if walk.is_up:
            walk.server.stop()
    assert errors == []
    assert len(ledger.deeds) > 5, "The walk has hardly answered, so its selectors must be out of date."
