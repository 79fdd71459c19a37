"""Label Studio's exports, in the shapes that its release 1.23 writes."""

import json
import sys
from datetime import datetime
from types import SimpleNamespace

import pytest
from conftest import write_csv
from PIL import Image

from fewlabel import FewlabelError, Project
from fewlabel.integrations.label_studio import Bridge


def moment(minute):
    return f"2026-03-01T10:{minute:02}:00.000000Z"


def annotation(number, label, user=1, minute=1, **extra):
    result = [{"from_name": "label", "to_name": "item", "type": "choices", "value": {"choices": [label]}}]
    about = {"completed_by": user, "was_cancelled": False, "updated_at": moment(minute)}
    return {"id": number, "result": result} | about | extra


@pytest.fixture
def tasks(taught, cli, tmp_path):
    assert '<Choice value="bee"/>' in cli("label-studio", "tasks", "project", "-n", 3, "-o", "tasks.json").out
    return json.loads((tmp_path / "tasks.json").read_text())


@pytest.fixture
def export(tasks, tmp_path):
    def save(*annotations, minute=1):
        about = {"predictions": [7], "updated_at": moment(minute)}
        listed = [
            task | about | {"id": number, "annotations": given}
            for number, (task, given) in enumerate(zip(tasks, annotations, strict=False), 1)
        ]
        (path := tmp_path / f"export at {minute}.json").write_text(json.dumps(listed))
        return path

    return save


def labels(project, tasks):
    return [project.labels.get(task["data"]["id"]) for task in tasks]


def test_tasks_go_out_and_the_export_comes_back(taught, table, tasks, export, cli):
    ids = [task["data"]["id"] for task in tasks]
    suggested = [task["predictions"][0]["result"][0]["value"]["choices"] for task in tasks]
    assert suggested == [[table[1][int(id)]] for id in ids]
    path = export(
        [annotation(1, "ant"), annotation(2, "bee", {"id": 2})],
        [annotation(3, "ant", was_cancelled=True)],
        [annotation(4, "cat")],
    )
    for _ in range(2):
        cli("tell", "project", path)
    assert labels(taught, tasks) == ["bee", None, "cat"]
    assert taught.status()["disagreements"] == 1
    assert [entry["who"] for entry in taught.history(ids[0])] == ["Label Studio 2", "Label Studio 1"]
    assert "3 answers" in cli("undo", "project").err
    assert labels(taught, tasks) == [None] * 3


def flat(tasks, **extra):
    about = {"label": "wasp", "annotator": 1, "updated_at": moment(1), "lead_time": 2.5}
    return [task["data"] | about | {"id": n, "annotation_id": n} | extra for n, task in enumerate(tasks, 1)]


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_flat_export_has_its_own_number_in_id(suffix, taught, tasks, export, tmp_path):
    before, rows, path = taught.labels, flat(tasks), tmp_path / f"min.{suffix}"
    path.write_text(json.dumps(rows)) if suffix == "json" else write_csv(path, rows[0], [r.values() for r in rows])
    taught.tell_file(path)
    assert taught.labels == before | {task["data"]["id"]: "wasp" for task in tasks}
    taught.tell([tasks[0]["data"]["id"]], ["ant"])
    assert taught.tell_file(export([annotation(1, "wasp")])) == 0


def test_a_flat_export_without_our_id_is_refused(taught, tasks):
    rows = [{name: cell for name, cell in row.items() if name != "fewlabel_id"} for row in flat(tasks)]
    with pytest.raises(FewlabelError, match="task number"):
        taught.tell_file(rows)


def test_another_projects_tasks_are_refused(taught, tasks, export):
    tasks[0]["data"]["text"] = tasks[1]["data"]["text"]
    with pytest.raises(FewlabelError, match="not the item"):
        taught.tell_file(export([annotation(1, "ant")]))


def test_an_annotation_counts_again_only_when_it_is_changed(taught, tasks, export):
    first = export([annotation(1, "ant")], [annotation(2, "ant")])
    taught.tell_file(first)
    taught.tell([tasks[0]["data"]["id"]], ["cat"])
    taught.tell_file(export([annotation(1, "ant", minute=2)], [annotation(2, "bee", minute=2)], minute=2))
    assert labels(taught, tasks) == ["cat", "bee", None]
    assert taught.tell_file(first) == 0
    assert labels(taught, tasks) == ["cat", "bee", None]


def test_an_annotation_that_was_deleted_there_is_withdrawn_but_not_by_an_older_export(taught, tasks, export):
    older = export([annotation(1, "ant")], [], [], minute=1)
    late = [[annotation(number, "bee", 2, minute=2)] for number in (2, 3, 4)]
    full = export([annotation(1, "ant"), *late[0]], late[1], late[2], minute=2)
    for path in (full, older):
        taught.tell_file(path)
        assert labels(taught, tasks) == ["bee"] * 3
    for path in (export([annotation(1, "ant")], [], minute=3), full):
        taught.tell_file(path)
        assert labels(taught, tasks) == ["ant", None, "bee"]
    taught.undo()
    assert labels(taught, tasks) == ["bee"] * 3


def test_a_project_can_start_from_an_export(text_model, tmp_path):
    export = [{"id": i, "data": {"text": f"words {i}"}, "annotations": [annotation(1, "x")][:i]} for i in range(2)]
    (tmp_path / "export.json").write_text(json.dumps(export))
    assert Project.create(tmp_path / "p", tmp_path / "export.json", label="label").labels == {"1": "x"}


def chosen(number, kind="choices", /, **controls):
    results = [{"from_name": name, "type": kind, "value": {kind: values}} for name, values in controls.items()]
    return annotation(number, None, result=results)


def flat_file(path, rows):
    """A CSV export has JSON in its cells, and a JSON-MIN export leaves out what is empty."""
    if path.suffix == ".json":
        path.write_text(json.dumps([{name: cell for name, cell in row.items() if cell != ""} for row in rows]))
        return path
    cells = [[json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row.values()] for row in rows]
    return write_csv(path, rows[0], cells)


@pytest.mark.parametrize("name", ["label", "kind"])
def test_a_second_control_is_passed_over_and_never_stands_in(name, taught, tasks, export, caplog):
    both = chosen(1, mood=["calm", "angry"], **{name: ["ant"]})
    cancelled = chosen(2, **{name: ["ant", "bee"]}) | {"was_cancelled": True}
    assert taught.tell_file(export([both], [cancelled], [chosen(3, mood=["angry"])])) == 1
    assert labels(taught, tasks) == ["ant", None, None]
    assert f"1 annotation with no choice or number in the control '{name}': '{tasks[2]['data']['id']}'" in caplog.text


@pytest.mark.parametrize(
    ("controls", "doubt"),
    [
        ({"mood": ["angry"]}, "whether the control 'mood'"),
        ({"a": ["ant"], "b": ["bee"]}, "which of the controls 'a', 'b'"),
    ],
)
def test_a_file_is_refused_if_no_control_clearly_has_the_labels(controls, doubt, taught, tasks, export):
    with pytest.raises(FewlabelError, match=f"not clear {doubt} holds"):
        taught.tell_file(export([chosen(1, **controls)]))


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_flat_export_may_have_its_labels_under_another_name(suffix, taught, tasks, tmp_path):
    rows = flat(tasks, kind="bee", mood={"choices": ["calm", "angry"]}, label="")
    rows[2]["kind"] = ""
    rows = [{name: cell for name, cell in row.items() if name != "label"} for row in rows]
    taught.tell_file(flat_file(tmp_path / f"min.{suffix}", rows))
    assert labels(taught, tasks) == ["bee", "bee", None]


@pytest.mark.parametrize("form", ["whole", "json", "csv"])
def test_a_taxonomy_gives_its_whole_path(form, taught, tasks, export, tmp_path):
    paths = [["insect", "ant"], ["insect", "other"], ["mammal", "other"]]
    if form == "whole":
        path = export(*([chosen(number, "taxonomy", label=[path])] for number, path in enumerate(paths)))
    else:
        rows = [row | {"label": [{"taxonomy": [path]}]} for row, path in zip(flat(tasks), paths, strict=True)]
        path = flat_file(tmp_path / f"min.{form}", rows)
    assert [taught.tell_file(path), taught.tell_file(path)] == [3, 0]
    assert labels(taught, tasks) == ["insect / ant", "insect / other", "mammal / other"]


def test_a_path_joins_a_class_only_when_they_are_merged(taught, tasks, export):
    paths = [["ant"], ["worker", "ant"], ["worker", "ant"]]
    given = [[chosen(number, "taxonomy", label=[path])] for number, path in enumerate(paths)]
    taught.tell_file(export(*given[:2]))
    assert labels(taught, tasks) == ["ant", "worker / ant", None]
    taught.rename_class("worker / ant", "ant")
    assert taught.tell_file(export(*given)) == 1
    assert labels(taught, tasks) == ["ant"] * 3


def test_a_class_named_like_a_path_undoes_no_correction(taught, tasks, export):
    path = export([chosen(1, "taxonomy", label=[["insect", "ant"]])])
    taught.tell_file(path)
    taught.tell([tasks[0]["data"]["id"]], ["cat"])
    taught.tell([tasks[1]["data"]["id"]], ["insect / ant"])
    assert taught.tell_file(path) == 0


def test_an_answer_of_another_kind_is_named(taught, tasks, export, caplog):
    assert taught.tell_file(export([chosen(1, "labels", label=["ant"])])) == 0
    assert "Left out 1 annotation" in caplog.text


def test_a_project_can_start_from_one_of_several_controls(tmp_path):
    def export(answered):
        given = [[chosen(i, first=["yes" if i % 2 else "no"], second=["yes"])] for i in range(answered)]
        return [{"data": {"id": i, "x": i * i}, "annotations": given[i] if i < answered else []} for i in range(30)]

    project = Project.create(tmp_path / "p", export(20), label="first_label", id="id")
    assert project.medium.layout.columns == ["x"]
    assert project.tell_file(export(22)) == 2
    assert project.labels == {str(i): "yes" if i % 2 else "no" for i in range(22)}


@pytest.mark.parametrize("updated_at", [moment(1), moment(2), None])
def test_an_old_name_that_another_class_takes_undoes_no_correction(updated_at, taught, tasks, export, caplog):
    taught.rename_class("ant", "emmet")
    taught.tell_file(export([annotation(1, "ant")]))
    taught.tell([tasks[0]["data"]["id"]], ["cat"])
    taught.rename_class("bee", "ant")
    assert taught.tell_file(export([annotation(1, "ant", updated_at=updated_at)])) == 0
    assert "Left out" not in caplog.text


def test_another_label_with_no_later_edit_is_named_and_left_out(taught, tasks, export, caplog):
    assert [taught.tell_file(export([annotation(1, label)])) for label in ("ant", "bee")] == [1, 0]
    assert "no later edit" in caplog.text


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize("other", [{"note": "cannot tell"}, {"mood": {"choices": ["a", "b"]}}, {"confidence": "low"}])
def test_a_flat_row_says_that_no_label_applies_only_if_it_is_blank(suffix, other, taught, tasks, tmp_path, caplog):
    taught.set_task("multilabel")
    rows = flat(tasks, label="", **dict.fromkeys(other, ""))
    rows[0] |= other
    rows[2]["label"] = {"choices": ["ant", "bee"]}
    taught.tell_file(flat_file(tmp_path / f"min.{suffix}", rows))
    assert labels(taught, tasks) == [None, [], ["ant", "bee"]]
    assert "Left out 1 annotation" in caplog.text


@pytest.mark.parametrize("change", [{"was_cancelled": True}, {"result": chosen(1, mood=["calm"])["result"]}])
def test_an_annotation_that_loses_its_label_is_withdrawn_until_it_has_one_again(change, taught, tasks, export, caplog):
    for minute, extra, label in [(1, {}, "ant"), (2, change, None), (3, {}, "ant")]:
        given = [annotation(1, "ant", minute=minute, **extra)], [annotation(2, "bee")]
        taught.tell_file(export(*given, minute=minute))
        assert labels(taught, tasks) == [label, "bee", None]
    assert "were deleted or cancelled, or have no label now" in caplog.text


@pytest.mark.parametrize("minute", [1, 2])
def test_an_export_whose_tasks_have_no_times_is_as_old_as_its_annotations(minute, taught, tasks):
    def tell(*given):
        taught.tell_file([task | {"annotations": one} for task, one in zip(tasks, given, strict=False)])
        return labels(taught, tasks)

    first = [annotation(1, "ant")]
    tell(first, [annotation(2, "bee", minute=2)])
    assert tell([annotation(1, "ant", minute=minute)], []) == ["ant", "bee", None]
    assert tell(first, [annotation(2, "bee", minute=3, was_cancelled=True)]) == ["ant", None, None]


class ApiError(Exception):
    def __init__(self, status_code, body):
        self.status_code, self.body = status_code, body


class Tasks(list):
    """The tasks of a stand-in for Label Studio. `fetched` counts those that were sent back whole."""

    fetched = 0

    def add(self, project, request):
        for task in request:
            number = max((task.id for task in self), default=0) + 1
            self.append(SimpleNamespace(id=number, data=task["data"], annotations=[], updated_at=moment(0)))

    def list(self, include=None, query=None, **_):
        found = [task for task in self if not query or task.id in json.loads(query)["selectedItems"]["included"]]
        if include:
            assert include == "id,updated_at"
            return [SimpleNamespace(id=task.id, updated_at=datetime.fromisoformat(task.updated_at)) for task in found]
        self.fetched += len(found)
        return found


@pytest.fixture
def server(monkeypatch):
    tasks = Tasks()

    def client(base_url, api_key):
        if api_key == "expired":
            raise ApiError(401, {"detail": "API key has expired. Please obtain a new refresh token."})
        projects = SimpleNamespace(create=lambda **_: SimpleNamespace(id=1), get=lambda _: None, import_tasks=tasks.add)
        return SimpleNamespace(projects=projects, tasks=tasks)

    monkeypatch.setitem(sys.modules, "label_studio_sdk", SimpleNamespace(LabelStudio=client))
    monkeypatch.setitem(sys.modules, "label_studio_sdk.core.api_error", SimpleNamespace(ApiError=ApiError))
    return tasks


def test_an_expired_token_gives_a_message(taught, server, cli):
    assert "has expired" in cli("label-studio", "sync", "project", "--key", "expired", expect=2).err


def test_sync_fetches_only_the_tasks_that_changed(taught, server):
    bridge = Bridge(taught, "http://localhost:1", "key")
    assert [bridge.exchange(5) for _ in range(3)] == [(0, 5), (0, 0), (0, 0)]
    server[0].annotations, server[0].updated_at = [annotation(1, "ant")], moment(1)
    del server[1]
    assert (bridge.exchange(5), server.fetched) == ((1, 2), 6)


def test_sync_names_once_what_it_leaves_out(taught, server, caplog):
    bridge, before = Bridge(taught, "http://localhost:1", "key"), taught.labels
    bridge.exchange(1)
    server.add(1, [{"data": {"id": 100, "image": "theirs.png"}}])
    server[0].annotations, server[1].annotations = [chosen(1, mood=["angry"])], [annotation(2, "ant")]
    assert [bridge.exchange(1), bridge.exchange(1)] == [(0, 1), (0, 0)]
    assert taught.labels == before
    assert [caplog.text.count(words) for words in ("1 annotation with no choice", "1 task that fewlabel")] == [1, 1]


def test_an_export_after_sync_undoes_no_correction_and_sync_notices_a_deletion(taught, server):
    bridge = Bridge(taught, "http://localhost:1", "key")
    assert bridge.exchange(2) == (0, 2)
    for task in server:
        task.annotations, task.updated_at = [annotation(task.id, "ant")], moment(1)
    assert bridge.exchange(2) == (2, 2)
    first, second = (task.data["id"] for task in server[:2])
    taught.tell([first], ["bee"])
    assert taught.tell_file([vars(task) for task in server]) == 0
    server[1].annotations, server[1].updated_at = [], moment(2)
    bridge.exchange(2)
    assert (taught.labels[first], taught.labels.get(second)) == ("bee", None)


def test_an_annotation_of_a_picture_that_was_replaced_is_left_out(server, pictures, tmp_path):
    project = Project.create(tmp_path / "p", pictures, encoder="pixels", classes=["dark", "light"])
    bridge = Bridge(project, "http://localhost:1", "key")
    bridge.exchange(2)
    for task in server:
        task.annotations = [annotation(task.id, "dark")]
    Image.new("RGB", (4, 4), "white").save(pictures / server[0].data["id"])
    bridge.exchange(2)
    assert project.labels == {server[1].data["id"]: "dark"}
