"""The default goal: the person labels what teaches the model most, and gets advice on when to audit and to stop."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.goals.base import Goal
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report
from fewlabel.training import Snapshot, Trainer
from fewlabel.trust import stopping

WATCHED_ITEMS = 2000
LABELS_PER_CLASS = 3
LIKELY_UNSEEN_CLASS = 0.5
ROUNDS_FILE = "cache/rounds.json"
NARROW_INTERVAL = 0.1


class OpenEnded(Goal):
    def next_items(self, trainer: Trainer, count: int) -> list[int]:
        if snapshot := trainer.update():
            _note_round(trainer.file, snapshot)
        return trainer.pick(count)

    def report(self, file: ProjectFile) -> None:
        return None

    def advice(self, file: ProjectFile, status: Report) -> Report:
        counts, audit, has_classes = list(status["labels_by_class"].values()), status["audit"], file.task.has_classes
        unseen = stopping.unseen_class_chance(counts) if has_classes else 0.0
        is_audited = audit and not audit["reencoded_since"] and audit["labels_since"] < audit["answers"] / 2
        if status["labelled"] + status["unusable"] + status["labelled_by_outside_sources"] >= status["items"]:
            step, reason, unseen = "stop", "Every item has an answer. Export the labels.", 0.0
        elif is_audited and audit["high"] - audit["low"] > NARROW_INTERVAL * audit.get("largest_error", 1):
            step, reason = "audit", "Go on with the audit: more answers will narrow its interval."
        elif is_audited:
            step = "stop"
            reason = "You can stop and export. If that accuracy is too low for you, label more and audit again."
        elif has_classes and (np.count_nonzero(counts) < 2 or sum(counts) < LABELS_PER_CLASS * len(counts)):
            step, reason = "label", "Keep labelling: the model needs a few examples of each class."
        elif not stopping.has_settled(_rounds(file).get("kappas", ())):
            step, reason = "label", "Keep labelling: new labels still change the model's mind."
        elif unseen > LIKELY_UNSEEN_CLASS:
            step, reason = "label", "Keep labelling: some classes have only one label, so others may still be missing."
        else:
            step = "audit"
            reason = "Audit now: new labels hardly change the model, so it is time to measure its accuracy."
        return {"next": step, "reason": reason, "unseen_class_chance": unseen}


def _note_round(file: ProjectFile, snapshot: Snapshot) -> None:
    """Record how much the predictions moved, so that `status` can advise without fitting a model."""
    past, pool, count = _rounds(file), snapshot.pool, int((snapshot.examples.ids >= 0).sum())
    if 0 <= count - past.get("labels", 0) < stopping.ROUND_LABELS:
        return
    items = np.array(past.get("items", ()), int)
    if len(items) < WATCHED_ITEMS and len(items) < pool.distinct.sum():
        items, past = pool.sample(WATCHED_ITEMS), {}
    if items.max() >= len(pool) or not pool.present[items].all():
        return
    predicted, kappas = file.task.likeliest(snapshot.outputs(items), snapshot.classes), []
    if past and count > past["labels"] and (unlabelled := ~np.isin(items, snapshot.examples.ids)).any():
        kappa = file.task.agreement(np.array(past["predicted"])[unlabelled], predicted[unlabelled])
        kappas = [*past["kappas"][-stopping.SETTLED_ROUNDS :], stopping.per_round(kappa, count - past["labels"])]
    record = {"labels": count, "items": items.tolist(), "predicted": predicted.tolist(), "kappas": kappas}
    with suppress(OSError, FewlabelError), replacing(file.folder / ROUNDS_FILE) as draft:
        draft.write_text(json.dumps(record))


def _rounds(file: ProjectFile) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((file.folder / ROUNDS_FILE).read_bytes()))
    return {}
