"""Undo and redo, classes that change their names, and people who disagree."""

import threading
from contextlib import contextmanager

import pytest
from conftest import fill_in, write_csv

from fewlabel import FewlabelError, Project


def test_undo_says_what_it_took_back_and_redo_restores_it(cli, tmp_path):
    source = write_csv(tmp_path / "in.csv", ["x", "kind"], [[n * n, "ab"[n % 2] * (n < 40)] for n in range(50)])
    cli("init", "p", source, "--label", "kind")
    before = Project("p").labels
    assert "Stored 0 new" in cli("tell", "p", write_csv(tmp_path / "a.csv", ["id", "label"], [[0, "a"]])).err
    said = cli("undo", "p").err
    assert all(words in said for words in ("40 answers", "in.csv", "fewlabel redo"))
    assert "40 answers" in cli("redo", "p").err
    assert Project("p").labels == before
    assert "nothing" in cli("redo", "p", expect=2).err


def test_redo_goes_back_up_the_steps_and_overrides_no_later_answer(project):
    for id, label in ((0, "ant"), (1, "bee"), (0, "cat")):
        project.tell([id], [label])
    for _ in range(3):
        project.undo()
    project.redo()
    assert project.labels == {"0": "ant"}
    project.tell([1], ["wasp"])
    assert "1 of them" in project.redo()
    project.redo()
    assert project.labels == {"0": "cat", "1": "wasp"}


def test_undoing_a_rename_after_more_labelling_keeps_one_class(project):
    project.tell([0, 1], ["ant", "bee"])
    project.rename_class("ant", "emmet")
    project.acting_as("second").tell([2], ["emmet"])
    project.undo()
    project.tell([3], ["emmet"])
    assert project.status()["labels_by_class"] == {"ant": 3, "bee": 1}


def test_a_name_that_was_undone_unused_is_free_again(project):
    project.tell([0], ["ant"])
    project.rename_class("ant", "bee")
    project.undo()
    project.tell([1], ["bee"])
    assert project.labels == {"0": "ant", "1": "bee"}


def test_undoing_a_rename_leaves_an_audit_as_it_was(taught, table):
    taught.rename_class("ant", "emmet")
    second = taught.acting_as("second")
    ids = [question["id"] for question in second.audit(60)]
    second.tell(ids, [table[1][int(id)].replace("ant", "emmet") for id in ids])
    before = taught.status()["audit"]["estimate"]
    taught.undo()
    assert taught.status()["audit"]["estimate"] == before > 0.95
    assert {row["label"] for row in taught.export(accuracy=0.7)} - {None} == {"ant", "bee", "cat"}


def test_undoing_a_rename_leaves_a_later_merge_standing(project):
    project.tell([0, 1], ["a", "c"])
    project.rename_class("a", "b")
    project.acting_as("second").rename_class("b", "c")
    project.undo()
    assert project.labels == {"0": "c", "1": "c"}


def test_an_undo_that_would_give_two_classes_one_name_is_refused(project):
    project.tell([0, 1], ["a", "c"])
    project.rename_class("a", "b")
    project.acting_as("second").rename_class("c", "A")
    with pytest.raises(FewlabelError, match="two classes"):
        project.undo()
    assert project.labels == {"0": "b", "1": "A"}


def test_an_answer_under_an_old_name_means_the_same_class(project, caplog):
    project.tell([0, 1, 2], ["ant", "kitten", "cat"])
    project.rename_class("ant", "emmet")
    project.rename_class("kitten", "cat")
    project.acting_as("second").tell([3, 4], ["Ant", "kitten"])
    assert project.status()["labels_by_class"] == {"emmet": 2, "cat": 3}
    assert "'emmet'" in caplog.text
    project.undo()
    assert project.labels["4"] == "kitten"
    project.add_class("ant")
    project.tell([5], ["ant"])
    assert project.labels["5"] == "ant"


def test_a_file_uses_the_names_of_its_own_time(taught, tmp_path):
    (id,) = [row["id"] for row in taught.ask(1, tmp_path / "batch.csv")]
    for old, new in (("ant", "spare"), ("bee", "ant"), ("spare", "bee")):
        taught.rename_class(old, new)
    taught.tell_file(fill_in(tmp_path / "batch.csv", {id: "ant"}))
    assert taught.labels[id] == "bee"


def test_classes_that_only_look_like_one_number_stay_apart(project):
    project.tell(range(5), ["1", "1,000", "1.0", "2.000", "2"])
    assert project.status()["labels_by_class"] == {"1": 2, "1,000": 1, "2.000": 1, "2": 1}


@pytest.mark.parametrize("route", ["a second look", "the list of mistakes", "an export"])
def test_a_second_person_who_changes_a_label_makes_a_disagreement(route, project, table, tmp_path):
    project.tell(range(40), ["ant" if table[1][0] != "ant" else "bee", *table[1][1:40]])
    second, path = project.acting_as("second"), tmp_path / "file.csv"
    if route == "a second look":
        second.tell([0], [table[1][0]], how="review")
    else:
        second.export(path) if route == "an export" else second.likely_mistakes(1, path)
        second.tell_file(fill_in(path, {"0": table[1][0]}))
    assert (project.labels["0"], project.status()["disagreements"]) == (table[1][0], 1)
    second.tell([0], ["wasp"])
    assert project.status()["disagreements"] == 1


def test_a_disagreement_is_settled_from_its_list_but_not_from_a_stale_one(project, cli, tmp_path):
    project.tell([0, 1, 2], ["ant"] * 3)
    project.acting_as("second").tell([0, 1, 2], ["bee"] * 3)
    project.tell([2], ["bee"])
    cli("disagreements", "project", "-o", "list.csv")
    assert [row["disagreement"] for row in cli("disagreements", "project").rows] == ["first: ant; second: bee"] * 2
    project.acting_as("third").tell([1], ["cat"])
    cli("tell", "project", fill_in(tmp_path / "list.csv", {"0": "bee", "1": "ant"}), "--who", "second")
    assert [row["id"] for row in project.disagreements()] == ["1"]
    assert project.labels == {"0": "bee", "1": "ant", "2": "bee"}


def test_a_list_of_disagreements_settles_them_also_with_the_answer_that_stands(project, tmp_path):
    project.acting_as("second").tell([0], ["bee"])
    project.tell([0], ["ant"])
    project.disagreements(path := tmp_path / "list.csv")
    project.tell_file([{"id": 0, "label": "ant"}])
    project.tell_file(fill_in(path, {"0": "ant"}))
    assert project.status()["disagreements"] == 0


def test_an_answer_keeps_its_context(taught, table):
    (asked,), (audited,) = ([row["id"] for row in table] for table in (taught.ask(1), taught.audit(1)))
    taught.tell([asked, audited], ["ant", "ant"])
    picked, drawn = taught.history(asked)[0], taught.history(audited)[0]
    assert (picked["how"], picked["suggested"], picked["sample"], picked["seen"]) == ("strategy", True, None, 12)
    assert (drawn["how"], drawn["suggested"], drawn["sample"], drawn["seen"]) == ("audit", False, 2, 14)


def test_a_rollback_beside_another_thread_leaves_no_phantom_answer(project, monkeypatch):
    database, seen = project.file.database, []
    transaction = database.transaction
    other = threading.Thread(target=lambda: (project.tell([1], ["real"]), seen.append(project.labels)))

    @contextmanager
    def letting_the_other_thread_in():
        try:
            with transaction():
                yield
        except KeyError:
            other.start()
            other.join(0.3)
            raise

    monkeypatch.setattr(database, "transaction", letting_the_other_thread_in)
    with pytest.raises(KeyError), project.file.log.changing():
        project.tell([0], ["real"])
        assert project.labels == {"0": "real"}
        raise KeyError
    other.join()
    assert seen == [project.labels] == [{"1": "real"}]


@pytest.mark.parametrize("is_before", [True, False])
def test_an_audit_under_a_merge_promises_nothing_once_that_is_undone(is_before, taught, table):
    second = taught.acting_as("second")
    ids = [] if is_before else [question["id"] for question in second.audit(60)]
    taught.rename_class("cat", "bee")
    ids = ids or [question["id"] for question in second.audit(60)]
    second.tell(ids, [table[1][int(id)].replace("cat", "bee") for id in ids])
    assert "no longer counts" in taught.undo()
    assert taught.status()["audit"] is None
    with pytest.raises(FewlabelError, match="after an audit"):
        taught.export(accuracy=0.7)
    taught.redo()
    assert taught.status()["audit"]["answers"] == 60


def test_a_merge_that_came_and_went_after_an_audit_leaves_it_standing(taught, table):
    ids = [question["id"] for question in taught.audit(30)]
    taught.tell(ids, [table[1][int(id)] for id in ids])
    before = taught.status()["audit"]
    taught.rename_class("cat", "bee")
    taught.undo()
    assert taught.status()["audit"] == before


def test_an_answer_for_a_deleted_class_never_lands_in_the_class_that_took_its_name(taught, tmp_path):
    (id,) = [row["id"] for row in taught.ask(1, tmp_path / "batch.csv")]
    taught.delete_class("cat")
    taught.rename_class("bee", "cat")
    with pytest.raises(FewlabelError, match="is gone"):
        taught.tell_file(fill_in(tmp_path / "batch.csv", {id: "cat"}))
