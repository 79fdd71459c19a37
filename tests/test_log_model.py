"""A project and its files, in the hands of two people, against a plain model of what they meant.

The model knows an item by its content alone, and a class by the name that it had at first.
"""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from conftest import edit, read_csv, write_csv
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from fewlabel import FewlabelError, Project

CLASSES = ["ant", "bee", "cat", "dog"]
PEOPLE = st.sampled_from(["first", "second"])
FILES = st.sampled_from(["one.csv", "two.csv"])
PICK = st.integers(0, 99)


def pick(options, number):
    return list(options)[number % len(options)]


def content(number):
    return f"{(number * 37) % 101}.5"


@dataclass(eq=False)
class Action:
    who: str
    steps: list
    is_undone: bool = False


class Meaning:
    def __init__(self, actions):
        self.names, self.merged, self.alive, self.votes = {name: name for name in CLASSES}, {}, set(CLASSES), {}
        for action in actions:
            for kind, subject, value in () if action.is_undone else action.steps:
                getattr(self, kind)(subject, value, action.who)

    def heir(self, class_):
        return self.heir(self.merged[class_]) if class_ in self.merged else class_

    def vote(self, item, class_, who):
        self.votes[item] = class_, who
        self.alive.add(self.heir(class_))

    def rename(self, class_, name, who):
        self.names[class_] = name

    def merge(self, class_, target, who):
        if self.heir(class_) != self.heir(target):
            self.merged[self.heir(class_)] = target
            self.alive = set(map(self.heir, self.alive))

    def delete(self, class_, _, who):
        def descends(one):
            return one == class_ or (one in self.merged and descends(self.merged[one]))

        self.alive.discard(class_)
        self.votes = {item: vote for item, vote in self.votes.items() if not descends(vote[0])}

    def is_news(self, item, class_, who):
        return item not in self.votes or (self.heir(self.votes[item][0]), self.votes[item][1]) != (
            self.heir(class_),
            who,
        )


@dataclass
class File:
    path: Path
    owner: str
    classes: dict  # The names of its time, each with its class.
    versions: list = field(default_factory=list)  # Its labels when it was written and told, each with the action.

    def labels(self):
        return {row["x"]: row["label"] for row in read_csv(self.path)}

    def exported(self, item):
        return self.classes.get(self.versions[0][0][item])

    def typed(self):
        before = [labels for labels, action in self.versions if not (action and action.is_undone)][-1]
        return [(item, self.classes[label]) for item, label in self.labels().items() if label != before[item]]


class PeopleAndFiles(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.temporary = tempfile.TemporaryDirectory()
        self.folder, self.actions, self.undone, self.files = Path(self.temporary.name), [], [], {}
        self.source = {content(number): CLASSES[number] if number < 4 else "" for number in range(12)}
        self.project = Project.create(self.folder / "p", self.save_source(), label="kind", classes=CLASSES, who="owner")
        self.do("owner", [("vote", item, label) for item, label in self.source.items() if label])
        self.write("first", "one.csv", "export")
        self.write("second", "two.csv", "ask")

    @property
    def meaning(self):
        return Meaning(self.actions)

    def save_source(self, order=list):
        return write_csv(self.folder / "source.csv", ["x", "kind"], order(self.source.items()))

    def do(self, who, steps):
        self.actions += [Action(who, steps)] if steps else []
        return self.actions[-1] if steps else None

    def answer(self, who, answers):
        return self.do(
            who, [("vote", item, class_) for item, class_ in answers if self.meaning.is_news(item, class_, who)]
        )

    def was_given(self, item, class_):
        steps = (step for action in self.actions if not action.is_undone for step in action.steps)
        heir = self.meaning.heir
        return any(step[:2] == ("vote", item) and heir(step[2]) == heir(class_) for step in steps)

    def items(self):
        return {item.cells["x"]: item.id for item in self.project.file.items.at(range(len(self.project.file.items)))}

    @precondition(lambda self: self.meaning.alive)
    @rule(who=PEOPLE, item=PICK, class_=PICK)
    def tell(self, who, item, class_):
        item, class_ = pick(self.source, item), pick(sorted(self.meaning.alive), class_)
        self.project.acting_as(who).tell([self.items()[item]], [self.meaning.names[class_]])
        self.answer(who, [(item, class_)])

    @rule(who=PEOPLE, name=FILES, command=st.sampled_from(["export", "export", "ask"]))
    def write(self, who, name, command):
        path, old, project = self.folder / name, self.files.get(name), self.project.acting_as(who)
        before, typed = old and path.read_bytes(), old.typed() if old else []
        try:
            project.export(path) if command == "export" else project.ask(4, path, again=True)
        except FewlabelError as error:
            assert "another name" in str(error)
            assert path.read_bytes() == before
            assert old.labels() != {item: old.versions[0][0][item] for item in old.labels()} or len(old.versions) > 1
            return
        heir = self.meaning.heir
        assert all(self.was_given(item, one) or heir(one) == heir(old.exported(item)) for item, one in typed)
        file = self.files[name] = File(path, who, {self.meaning.names[one]: one for one in self.meaning.alive})
        file.versions.append((file.labels(), None))
        for row in read_csv(path):
            assert row["id"] == self.items()[row["x"]]
            if row.get("label_source") == "person":
                assert row["label"] == self.meaning.names[self.meaning.heir(self.meaning.votes[row["x"]][0])]

    @rule(name=FILES, row=PICK, label=PICK)
    def type_a_label(self, name, row, label):
        if (file := self.files[name]).classes and file.labels():
            item, label = pick(file.labels(), row), pick(sorted(file.classes), label)
            if file.classes[label] != file.exported(item):
                edit(file.path, lambda rows: pick(rows, row).update(label=label))

    @rule(name=FILES, column=st.sampled_from(["x", "label"]), dropped=st.sets(PICK, max_size=4))
    def sort_and_filter(self, name, column, dropped):
        def rework(rows):
            gone = {number % len(rows) for number in dropped} - {0}
            return [row for number, row in enumerate(sorted(rows, key=lambda row: row[column])) if number not in gone]

        if self.files[name].labels():
            edit(self.files[name].path, rework)

    @rule(name=FILES)
    def tell_a_file(self, name):
        file, meaning = self.files[name], self.meaning
        changed = [(item, file.classes[label]) for item, label in file.labels().items() if label]
        changed = [(item, class_) for item, class_ in changed if class_ != file.exported(item)]
        if all(meaning.heir(one) in meaning.alive - {meaning.heir(file.exported(item))} for item, one in changed):
            stored = self.project.acting_as(file.owner).tell_file(file.path)
            action = self.answer(file.owner, file.typed())
            file.versions.append((file.labels(), action))
            assert stored == (len(action.steps) if action else 0)

    @rule(name=FILES, row=PICK, label=PICK)
    def type_and_tell(self, name, row, label):
        self.type_a_label(name, row, label)
        self.tell_a_file(name)

    @precondition(lambda self: self.meaning.alive == set(CLASSES) and len(self.source) < 90)
    @rule(count=st.integers(0, 2), item=PICK, class_=st.sampled_from(CLASSES), order=st.sampled_from([list, sorted]))
    def add_a_grown_file(self, count, item, class_, order):
        self.source |= {content(number): "" for number in range(len(self.source), len(self.source) + count)}
        self.source[pick(self.source, item)] = class_  # The source goes on using the first names.
        assert self.project.acting_as("owner").add(self.save_source(order)) == count
        given = order(self.source.items())
        self.answer("owner", [(item, label) for item, label in given if label and not self.was_given(item, label)])

    @precondition(lambda self: self.meaning.alive)
    @rule(who=PEOPLE, kind=st.sampled_from(["rename", "rename", "merge", "delete"]), class_=PICK, other=PICK)
    def change_a_class(self, who, kind, class_, other):
        project, names = self.project.acting_as(who), self.meaning.names
        class_, other = (pick(sorted(self.meaning.alive), number) for number in (class_, other))
        if kind == "rename":
            project.rename_class(names[class_], other := f"name {len(self.actions)}")
        elif kind == "delete":
            project.delete_class(names[class_])
        elif class_ != other:
            project.rename_class(names[class_], names[other])
        else:
            return
        self.do(who, [(kind, class_, other)])

    @rule(who=PEOPLE)
    def undo(self, who):
        if theirs := [action for action in self.actions if action.who == who and not action.is_undone]:
            self.project.acting_as(who).undo()
            theirs[-1].is_undone = True
            self.undone.append(theirs[-1])

    @rule(who=PEOPLE)
    def redo(self, who):
        if theirs := [action for action in self.undone if action.who == who]:
            self.project.acting_as(who).redo()
            theirs[-1].is_undone = False
            self.undone.remove(theirs[-1])
        else:
            with pytest.raises(FewlabelError, match="nothing"):
                self.project.acting_as(who).redo()

    @rule()
    def reopen(self):
        self.project = Project(self.folder / "p")

    @invariant()
    def each_label_is_on_its_content(self):
        meaning, items = self.meaning, self.items()
        assert items.keys() == self.source.keys()
        assert self.project.status()["items"] == len(self.source)
        wanted = {items[item]: meaning.names[meaning.heir(class_)] for item, (class_, _) in meaning.votes.items()}
        assert self.project.labels == wanted
        assert sorted(self.project.classes) == sorted(meaning.names[class_] for class_ in meaning.alive)

    def teardown(self):
        self.temporary.cleanup()


TestPeopleAndFiles = PeopleAndFiles.TestCase
TestPeopleAndFiles.settings = settings(max_examples=30, stateful_step_count=40)
