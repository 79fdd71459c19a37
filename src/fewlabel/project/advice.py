"""What to do next, in plain words."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.files import replacing
from fewlabel.learner import Learner
from fewlabel.project.workspace import Workspace
from fewlabel.trust import stopping

WATCHED_ITEMS = 2000
LABELS_A_CLASS = 3
LIKELY = 0.5
NARROW_INTERVAL = 0.1


def note_round(workspace: Workspace, learner: Learner) -> None:
    """Record how much the predictions moved, so that `status` can advise without fitting a model."""
    past, count = _rounds(workspace), len(learner.labels)
    if not learner.examples.is_varied or 0 <= count - past.get("labels", 0) < stopping.ROUND_LABELS:
        return
    items = np.array(past.get("items", ()), int)
    if len(items) < WATCHED_ITEMS and len(items) < learner.pool.distinct.sum():
        items, past = learner.pool.sample(WATCHED_ITEMS), {}
    if items.max() >= len(learner.pool) or not learner.pool.present[items].all():
        return
    classes, kappas = np.array(learner.model_classes), []
    predicted = learner.model.score_pool(
        learner.pool, items, lambda p: classes[p.argmax(axis=1)] if len(classes) else p[:, 0]
    )
    if past and count > past["labels"] and (unlabelled := ~np.isin(items, list(learner.labels))).any():
        kappa = stopping.agreement(np.array(past["predicted"])[unlabelled], predicted[unlabelled])
        kappas = [*past["kappas"][-stopping.SETTLED_ROUNDS :], stopping.per_round(kappa, count - past["labels"])]
    record = {"labels": count, "items": items.tolist(), "predicted": predicted.tolist(), "kappas": kappas}
    with suppress(OSError, FewlabelError), replacing(workspace.folder / "cache" / "rounds.json") as draft:
        draft.write_text(json.dumps(record))


def advise(workspace: Workspace, status: dict[str, Any]) -> dict[str, Any]:
    counts, audit = list(status["labels_by_class"].values()), status["audit"]
    unseen = 0.0 if workspace.is_regression else stopping.unseen_class_chance(counts)
    answered = status["labelled"] + status["unusable"] + status["labelled_by_outside_sources"]
    is_audited = audit and audit["labels_since"] < audit["answers"] / 2
    if comparison := status.get("comparison"):
        step, reason, unseen = "stop" if comparison["done"] else "label", comparison["sentence"], 0.0
    elif answered >= status["items"]:
        step, reason = "stop", "Every item has an answer. Export the labels."
    elif is_audited and _is_wide(audit):
        step, reason = "audit", "Go on with the audit: more answers will narrow its interval."
    elif is_audited:
        step, reason = (
            "stop",
            "You can stop and export. If that accuracy is too low for you, label more and audit again.",
        )
    elif not workspace.is_regression and (sum(map(bool, counts)) < 2 or sum(counts) < LABELS_A_CLASS * len(counts)):
        step, reason = "label", "Keep labelling: the model needs a few examples of each class."
    elif not stopping.has_settled(_rounds(workspace).get("kappas", ())):
        step, reason = "label", "Keep labelling: new labels still change the model's mind."
    elif unseen > LIKELY:
        step, reason = "label", "Keep labelling: some classes have only one label, so others may still be missing."
    else:
        step, reason = "audit", "Audit now: new labels hardly change the model, so it is time to measure its accuracy."
    return {"next": step, "reason": reason, "unseen_class_chance": 0.0 if answered >= status["items"] else unseen}


def _is_wide(audit: dict[str, Any]) -> bool:
    return bool(audit["high"] - audit["low"] > NARROW_INTERVAL * audit.get("largest_error", 1))


def _rounds(workspace: Workspace) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((workspace.folder / "cache" / "rounds.json").read_bytes()))
    return {}
