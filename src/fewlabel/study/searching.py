"""Replaying a search for one class on a file whose labels are known."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fewlabel.arrays import Ints, Mask
from fewlabel.errors import FewlabelError, counted, listing
from fewlabel.goals import goal_stated
from fewlabel.goals.find import USUAL_RECALL
from fewlabel.names import name_key
from fewlabel.progress import log, progress, quiet
from fewlabel.project import Project
from fewlabel.study.data import labelled_project
from fewlabel.study.figures import figure
from fewlabel.tasks import task_named
from fewlabel.tasks.base import Report


@dataclass(frozen=True)
class Replay:
    order: Ints  # The items, as they were read.
    is_relevant: Mask  # For all items.
    is_done: bool

    @property
    def places(self) -> Ints:
        return np.flatnonzero(self.is_relevant[self.order]) + 1

    def summary(self, recall: float) -> Report:
        total, places = int(self.is_relevant.sum()), self.places.tolist()
        needed = int(np.ceil(recall * total - 1e-9))
        return {
            "reads_to_recall": places[needed - 1] if len(places) >= needed else None,
            "reads_to_proof": len(self.order) if self.is_done else None,
            "recall": len(places) / total,
            "places": places,
        }


def replay(project: Project, labels: list[str | None], batch: int, budget: int) -> Replay:
    """Answer a project's search with each item's true label, until it is done or the `budget` of reads is spent."""
    name, task, order = project.file.sought, project.task, list(project.file.log.state().answers)
    while len(order) < budget and (questions := project.ask(min(batch, budget - len(order)))):
        ids = [question["id"] for question in questions]
        answers = dict(zip(ids, (labels[item] for item in project.positions(ids)), strict=True))
        project.tell(ids, [label and task.public(label) for label in answers.values()])
        if unlabelled := [id for id, label in answers.items() if label is None]:
            project.mark_unusable(unlabelled)
        order += project.positions(ids)
    is_relevant = np.array([name in task.names_in(label or "") for label in labels])
    return Replay(np.array(order, int), is_relevant, project.goal.is_met(project.file))


def simulate_search(
    source: Path, label: str | None, goal: dict[str, Any], seeds: int, batch: int, budget: int | None, **options: Any
) -> tuple[list[Replay], float]:
    """Return the runs, and the recall that they aim at.

    Without a description or known items, each starts from a random relevant item and a random other one.
    """
    replays, stated = [], goal_stated(goal)
    stated.check(task_named(options["task"] or "classification"))
    with TemporaryDirectory() as folder:
        whole = labelled_project(Path(folder, "whole"), source, label, **options)
        state, task = whole.file.log.state(), whole.task
        labels = [state.answers[item].label if item in state.answers else None for item in range(len(whole.file.items))]
        name = next((one for one in whole.classes if name_key(one) == name_key(goal["find"].strip())), None)
        relevant = [item for item, one in enumerate(labels) if name in task.names_in(one or "")]
        others = [item for item, one in enumerate(labels) if one and name not in task.names_in(one)]
        if not relevant:
            raise FewlabelError(f"No item has the label {goal['find']!r}. The labels are {listing(whole.classes)}.")
        if missing := labels.count(None):
            log.warning(f"{counted(missing, 'row')} with an empty label will count as not relevant.")
        classes = whole.classes
        for action in {vote.action for vote in state.answers.values()}:
            whole.undo(action)
        for one in classes:
            whole.add_class(one)
        whole.close()
        with progress("Searching", seeds) as advance:
            for seed in range(seeds):
                shutil.copytree(whole.folder, run := Path(folder, "run"))
                project, rng = Project(run), np.random.default_rng(seed)
                project.file.configure(search_seed=seed)
                project.set_goal(**goal)
                if not goal["about"] and not goal["known"]:
                    start = [int(rng.choice(some)) for some in (relevant, others) if some]
                    project.tell(project.file.items.ids(start), [task.public(labels[item] or "") for item in start])
                with quiet():
                    replays.append(replay(project, labels, batch, budget or len(labels)))
                project.close()
                shutil.rmtree(run)
                advance(1)
    return replays, goal["recall"] or USUAL_RECALL


def draw_recall(path: Path, replays: list[Replay], recall: float, title: str) -> None:
    size, total = len(replays[0].is_relevant), int(replays[0].is_relevant.sum())
    with figure(path) as (axes,):
        for number, one in enumerate(replays):
            reads, found = np.r_[0, one.places, len(one.order)], np.r_[0 : len(one.places) + 1, len(one.places)]
            axes.step(
                reads, 100 * found / total, where="post", color="C0", alpha=0.7, label=None if number else "fewlabel"
            )
        if stops := [(len(one.order), 100 * len(one.places) / total) for one in replays if one.is_done]:
            axes.plot(*zip(*stops, strict=True), "o", color="C1", label=f"{100 * recall:g}% recall is proven")
        axes.plot([0, size], [0, 100], color="C2", linewidth=1, label="In random order")
        axes.axhline(100 * recall, color="black", linewidth=0.8, linestyle=":")
        axes.set(xlabel="Items read", ylabel="Recall (%)", title=f"{title}: {total:,} among {size:,}")
        axes.legend(loc="lower right")
