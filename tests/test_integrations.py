import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import blobs, require
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewlabel import Learner, Project
from fewlabel.integrations.sklearn import FewlabelClassifier


@parametrize_with_checks([FewlabelClassifier()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_learns_from_partly_labelled_data():
    X, y = blobs()
    partly = np.where(np.arange(len(y)) < 15, y, -1)
    assert make_pipeline(StandardScaler(), FewlabelClassifier()).fit(X, partly).score(X, y) > 0.97


def as_tensor(X):
    require("torch")
    import torch

    return torch.tensor(X, requires_grad=True)


def as_dataset(X):
    require("datasets")
    import datasets

    return datasets.Dataset.from_dict({f"x{i}": column for i, column in enumerate(X.T)})


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, as_tensor, as_dataset])
def test_other_libraries_data_goes_straight_in(convert, tmp_path):
    X, y = blobs(90)
    data = convert(X)
    learner, project = Learner(data), Project.create(tmp_path / "p", data)
    for told in (learner, project):
        told.tell(range(12), y[:12])
    assert learner.predict(data).tolist() == [int(row["label"]) for row in project.predict(data)] == y.tolist()


def test_notebook_summaries_are_escaped(project):
    learner = Learner([[0], [1]])
    for told in (learner, project):
        told.tell([0], ["<b>x"])
        assert "<td>&lt;b&gt;x</td><td>1</td>" in told._repr_html_()


def annotation(label, user, **extra):
    result = [{"from_name": "label", "to_name": "item", "type": "choices", "value": {"choices": [label]}}]
    return {"id": user, "result": result, "completed_by": user, "was_cancelled": False} | extra


def test_label_studio_tasks_go_out_and_its_export_comes_back(project, table, cli, tmp_path):
    project.tell(range(9), table[1][:9])
    assert '<Choice value="bee"/>' in cli("label-studio", "tasks", "project", "-n", 3, "-o", "tasks.json").out
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    ids = [task["data"]["id"] for task in tasks]
    assert [task["predictions"][0]["result"][0]["value"]["choices"] for task in tasks] == [
        [table[1][int(id)]] for id in ids
    ]
    given = [
        [annotation("ant", 1), annotation("bee", 2, completed_by={"id": 2})],
        [annotation("ant", 1, was_cancelled=True)],
        [annotation("cat", 1)],
    ]
    export = [task | {"id": 900 + i, "annotations": given[i], "predictions": [7]} for i, task in enumerate(tasks)]
    (tmp_path / "export.json").write_text(json.dumps(export))
    for _ in range(2):
        cli("tell", "project", "export.json")
    assert [project.labels.get(id) for id in ids] == ["bee", None, "cat"]
    assert (project.status()["disagreements"], len(project.history(ids[0]))) == (1, 2)


def test_a_project_can_start_from_a_label_studio_export(text_model, tmp_path):
    export = [{"id": i, "data": {"text": f"words {i}"}, "annotations": [annotation("x", 1)][:i]} for i in range(2)]
    (tmp_path / "export.json").write_text(json.dumps(export))
    assert Project.create(tmp_path / "p", tmp_path / "export.json", label="label").labels == {"1": "x"}
