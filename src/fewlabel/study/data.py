"""Features and true labels from any fully labelled source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.errors import FewlabelError, counted
from fewlabel.names import set_text
from fewlabel.pool.blocks import Block
from fewlabel.progress import log
from fewlabel.project import Project
from fewlabel.tables.features import as_features
from fewlabel.tasks import task_named
from fewlabel.tasks.base import Task


@dataclass(frozen=True)
class LabelledData:
    features: Floats
    labels: Array
    test: Array | None = None  # A mask of the test rows, if the data comes with its own.
    names: Array | None = None  # The names of the classes, if the labels are class numbers.
    task: Task = field(default=task_named("classification"))
    blocks: Sequence[Block] = ()

    def class_names(self) -> list[str]:
        present = np.unique(self.labels)
        return list(map(str, present if self.names is None else self.names[present]))

    def split(self, seed: int) -> tuple[LabelledData, LabelledData]:
        """Return a shuffled pool and the test rows, which are the data's own or a random quarter of at most 5,000."""
        rng, count = np.random.default_rng(seed), len(self.labels)
        is_test = rng.permutation(count) < min(max(count // 4, 1), 5000) if self.test is None else self.test
        pool, test = rng.permutation(np.flatnonzero(~is_test)), np.flatnonzero(is_test)
        return self[pool], self[test]

    def __getitem__(self, rows: Array) -> LabelledData:
        return LabelledData(self.features[rows], self.labels[rows], task=self.task, blocks=self.blocks)


def load_labelled(
    source: Path, label: str | None = None, task: str | None = "classification", **options: Any
) -> LabelledData:
    """Read a table and its label column, a folder with one subfolder per class, or a .npz file with arrays X and y."""
    if source.suffix.lower() == ".npz":
        return _from_arrays(source, label or "y", task)
    if source.suffix.lower() == ".npy":
        raise FewlabelError("A .npy file holds no labels. Save both with numpy.savez(path, X=features, y=labels).")
    with TemporaryDirectory() as folder:
        project = labelled_project(Path(folder, "study"), source, label, task=task, **options)
        pool, answers, kind = project.trainer.pool(), project.file.log.state().answers, project.task
        known = np.array(list(filter(pool.has, answers)), int)
        if unlabelled := int(pool.present.sum()) - len(known):
            log.warning(f"Left out {counted(unlabelled, 'row')} whose label is empty.")
        project.close()
        labels = np.array([kind.value(answers[item].label) for item in known])
        return _checked(LabelledData(pool.rows(known), labels, task=kind, blocks=pool.blocks), source)


def labelled_project(folder: Path, source: Path, label: str | None, **options: Any) -> Project:
    if not label and not source.is_dir():
        raise FewlabelError("Pass --label with the column that holds the true labels.")
    return Project.create(folder, source, label=label or "folder", **options)


def _from_arrays(source: Path, label: str, task_name: str | None) -> LabelledData:
    try:
        with np.load(source) as arrays:
            features, labels, test, names = arrays["X"], arrays[label], arrays.get("test"), arrays.get("classes")
    except (KeyError, ValueError, BadZipFile, EOFError) as error:
        raise FewlabelError(f"{source.name} must hold the arrays X and {label}, saved with numpy.savez.") from error
    task = task_named(task_name or ("multilabel" if labels.ndim == 2 else "classification"))
    if labels.ndim == 2 and task.list_columns:  # Each column marks the items that have one label.
        columns = np.arange(labels.shape[1]) if names is None else names
        labels, names = np.array([set_text(map(str, columns[row > 0])) for row in labels]), None
    if labels.shape != features.shape[:1]:
        raise FewlabelError(f"{source.name} must have one label in {label} for each row of X.")
    if labels.dtype.kind == "f" or not task.has_classes:
        labels = labels.astype(task.value)
    return _checked(LabelledData(as_features(features).astype(np.float32), labels, test, names, task), source)


def _checked(data: LabelledData, source: Path) -> LabelledData:
    if len(np.unique(data.labels)) < 2 or len(data.labels) < 4:
        raise FewlabelError(f"{source.name} needs at least four labelled items, with two different labels among them.")
    return data
