"""The trainer takes answers one action at a time, and must end where a trainer that reads the whole log does."""

import shutil
import threading

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fewlabel import FewlabelError, Learner, Project
from fewlabel.encoders.hub import ModelFiles
from fewlabel.goals import Wanted
from fewlabel.goals.open_ended import OpenEnded
from fewlabel.store import State

ITEMS = st.lists(st.integers(0, 23), min_size=1, max_size=5, unique=True)
NAMES = st.sampled_from(["ant", "bee", "cat", "dog"])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["person", "person", "script"]), ITEMS, NAMES),
    st.tuples(st.sampled_from(["mark_unusable", "skip"]), ITEMS),
    st.tuples(st.just("rename_class"), NAMES, NAMES),
    st.tuples(st.sampled_from(["add_class", "delete_class"]), NAMES),
    st.tuples(st.sampled_from(["undo", "redo"])),
)


def lesson(project):
    """What the learner has been told, in its order."""
    if not (snapshot := project.trainer.update()):
        return None
    return snapshot.examples.ids.tolist(), snapshot.examples.targets.tolist(), snapshot.classes


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(STEPS, min_size=4, max_size=12))
def test_catching_up_equals_reading_the_whole_log(tmp_path_factory, text_model, steps):
    texts = [f"The {animal} number {number}" for animal in ("ant", "bee", "cat") for number in range(8)]
    project = Project.create(
        tmp_path_factory.mktemp("p"), texts, encoder=text_model.spec["name"], head="softmax", strategy="coreset"
    )
    project.tell([0, 8], ["ant", "bee"])
    for name, *arguments in steps:
        try:
            if name in ("person", "script"):
                project.tell(arguments[0], arguments[1:] * len(arguments[0]), source=name)
            else:
                getattr(project, name)(*arguments)
        except FewlabelError:
            continue
        reopened = Project(project.folder)
        reopened.encoding.view = project.encoding.view
        assert lesson(project) == lesson(reopened)
        assert sorted(project.trainer.pick(24)) == sorted(reopened.trainer.pick(24))


def test_a_new_answer_is_told_once_and_copies_no_state(taught, table, monkeypatch):
    taught.ask(1)
    told, tell = [], Learner.tell
    monkeypatch.setattr(Learner, "tell", lambda self, ids, *more, among: told.append(ids) or tell(self, ids, *more))
    monkeypatch.setattr(Learner, "reset", lambda *_: pytest.fail("The learner started again."))
    monkeypatch.setattr(State, "copy", lambda _: pytest.fail("The state was copied."))
    for item in (20, 21):
        taught.tell([item], [table[1][item]])
        taught.ask(1)
    assert told == [[20], [21]]


def test_a_kept_state_and_a_snapshot_stay_as_they_were(taught, table):
    ids = [question["id"] for question in taught.audit(4)]
    taught.tell(ids[:2], [table[1][int(id)] for id in ids[:2]])
    state, snapshot = taught.file.log.state(), taught.trainer.snapshot()
    before = repr(state), snapshot.predict(np.arange(120)).cells(), dict(snapshot.class_names)
    taught.tell([0, *ids[2:]], ["dog"] * 3)
    taught.rename_class("ant", "elk")
    taught.delete_class("bee")
    assert "elk" in taught.trainer.snapshot().classes
    assert (repr(state), snapshot.predict(np.arange(120)).cells(), snapshot.class_names) == before


def test_an_interrupted_lesson_is_given_again(taught, table, monkeypatch):
    taught.ask(1)
    taught.tell([20], [table[1][20]])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Learner, "tell", lambda *_, among: 1 / 0)
        taught.ask(1)
    assert lesson(taught) == lesson(Project(taught.folder))


def test_threads_may_share_one_project(taught, table):
    def answer(items):
        for item in items:
            taught.tell([item], [table[1][item]])
            taught.trainer.pick(2)
            taught.status()

    threads = [threading.Thread(target=answer, args=[range(start, 60, 3)]) for start in (12, 13, 14)]
    for thread in threads:
        thread.start()
    exported = [row["label"] for row in taught.export()]
    for thread in threads:
        thread.join(60)
    assert np.mean(np.array(exported) == table[1]) > 0.95
    assert sorted(lesson(taught)[0]) == list(range(60))
    assert lesson(taught) == lesson(Project(taught.folder))


def test_an_open_project_follows_an_encoder_that_was_relocated(tmp_path, texts, text_model):
    shutil.copytree(ModelFiles(text_model.spec).require("tokenizer.json").parent, tmp_path / "old")
    Project.create(tmp_path / "p", list(texts), encoder=tmp_path / "old")
    opened = Project(tmp_path / "p")
    (tmp_path / "old").rename(tmp_path / "new")
    Project(tmp_path / "p").relocate(encoder=str(tmp_path / "new"))
    opened.tell([0, 40], ["food", "sport"])
    assert all(row["label"] for row in opened.export())


def test_a_goal_may_hand_out_fewer_items_than_were_asked_for(taught, monkeypatch):
    class FewAtOnce(OpenEnded):
        def next_items(self, trainer, count):
            return Wanted(trainer.pick(min(count, 5)))

    monkeypatch.setattr(Project, "goal", FewAtOnce("", None))
    assert len(taught.ask(30)) == 5


def test_the_model_learns_from_a_description_and_forgets_it_with_an_undo(cli, texts, text_model):
    project = Project.create("p", list(texts), encoder=text_model.spec["name"], classes=["A", "B", "C"])
    cli("describe", "p", "A", "things to eat", "--example", "a tasty meal")
    project.describe_class("B", "games that athletes play")
    project.describe_class("C", "", ["Rain and wind outside"])
    predicted = project.trainer.update().predict(np.arange(len(texts))).labels()
    codes = {"food": "A", "sport": "B", "weather": "C"}
    assert np.mean([codes[topic] == label for topic, label in zip(texts.values(), predicted, strict=True)]) > 0.8
    assert project.undo() == "Took back the description of the class 'C'."
    assert project.trainer.update().classes == ["A", "B"]
    assert project.status()["descriptions"]["A"] == {"text": "things to eat", "examples": ["a tasty meal"]}
