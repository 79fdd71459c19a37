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
