"""The default goal: the person labels what teaches the model most, and gets advice on when to audit and to stop."""

from functools import partial

import numpy as np

from fewlabel.auditing import findings, wording
from fewlabel.errors import counted
from fewlabel.files import read_note, write_note
from fewlabel.goals.base import Goal, Wanted
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report
from fewlabel.training import Snapshot, Trainer
from fewlabel.training.evidence import judge_outside
from fewlabel.training.gaps import gaps_in, to_ask_again
from fewlabel.trust import stopping

WATCHED_ITEMS = 2000
ROUNDS_NOTE = "cache/rounds.json"
LABELS_PER_CLASS = 3
LIKELY_UNSEEN_CLASS = 0.5
NARROW_INTERVAL = 0.1
OFFERED = (0.99, 0.98, 0.95, 0.9)


class OpenEnded(Goal):
    def next_items(self, trainer: Trainer, count: int) -> Wanted:
        if snapshot := trainer.update():
            _note_round(trainer.file, snapshot)
        gaps = gaps_in(trainer.file, snapshot)
        again = to_ask_again(trainer.file, gaps, count)
        picks = again + trainer.pick(count - len(again))
        if len(picks) < count:
            picks = list(dict.fromkeys([*picks, *_outside_labels_to_check(trainer), *gaps.items.tolist()]))
        return Wanted(picks)

    def report(self, file: ProjectFile) -> None:
        return None

    def advice(self, file: ProjectFile, status: Report) -> Report:
        counts, audit, has_classes = list(status["labels_by_class"].values()), status["audit"], file.task.has_classes
        if status["sources"]:
            given = file.task.counts(vote.label for vote in file.log.state().effective().values())
            counts = [given[name] for name in status["classes"]]
        unseen = stopping.unseen_class_chance(counts) if has_classes else 0.0
        is_audited = audit and not audit["reencoded_since"] and audit["labels_since"] < audit["answers"] / 2
        answered = status["labelled"] + status["unusable"]
        if answered >= status["items"] and status["incomplete"]:
            step = "label"
            reason = f"Every item has an answer, but {status['incomplete']:,} may lack a label, and are asked again."
        elif answered >= status["items"]:
            step, reason, unseen = "stop", "Every item has an answer. Export the labels.", 0.0
        elif is_audited:
            step, reason = _after_audit(file, audit)
        elif answered + status["labelled_by_outside_sources"] >= status["items"]:
            step, reason = "audit", "The accuracy of the outside labels is not known. Set a goal, or audit them."
        elif has_classes and (np.count_nonzero(counts) < 2 or sum(counts) < LABELS_PER_CLASS * len(counts)):
            step, reason = "label", "Keep labelling: the model needs a few examples of each class."
        elif not stopping.has_settled(read_note(file.folder / ROUNDS_NOTE).get("kappas", ())):
            step, reason = "label", "Keep labelling: new labels still change the model's mind."
        elif unseen > LIKELY_UNSEEN_CLASS:
            step, reason = "label", "Keep labelling: some classes have only one label, so others may still be missing."
        else:
            step = "audit"
            reason = "Audit now: new labels hardly change the model, so it is time to measure its accuracy."
        return {"next": step, "reason": reason, "unseen_class_chance": unseen}


def _after_audit(file: ProjectFile, audit: Report) -> tuple[str, str]:
    if audit["uncovered"]:
        uncovered = counted(audit["uncovered"], "item")
        return "label", f"The audit leaves out {uncovered}. Label some of those, and then start a new audit."
    if audit["high"] - audit["low"] > NARROW_INTERVAL * audit.get("largest_error", 1):
        return "audit", "Go on with the audit: more answers will narrow its interval."
    if not file.task.has_classes:
        return "stop", "You can stop and export. If that error is too large for you, label more and audit again."
    offers = (file.derived(("offer", target), partial(findings.certified, file, target))[2] for target in OFFERED)
    if not (offer := next((one for one in offers if one["covered"] >= one["left"]), None)):
        return "label", f"Keep labelling, or set a goal: {OFFERED[-1]:.0%} cannot be promised for most of the items."
    promise = f"an export at the accuracy {offer['accuracy']:g} labels {counted(offer['covered'], 'item')} for you."
    if caveats := wording.class_caveats(audit["classes"]):
        return "label", " ".join([promise.capitalize(), *caveats, "If that matters, label more and audit again."])
    return "stop", f"You can stop: {promise}"


def _outside_labels_to_check(trainer: Trainer) -> list[int]:
    """List the most doubtful first. A label that a source gave when the item was asked is not asked for again."""
    state = trainer.file.log.state()
    unasked = (item for item, vote in state.outside.items() if vote.how == "import" and item not in state.answers)
    judged = judge_outside(trainer, unasked)
    return list(judged.items[np.argsort(judged.chances, kind="stable")].tolist())


def _note_round(file: ProjectFile, snapshot: Snapshot) -> None:
    """Record how much the predictions moved, so that `status` can advise without fitting a model."""
    past, pool, count = read_note(file.folder / ROUNDS_NOTE), snapshot.pool, int((snapshot.examples.ids >= 0).sum())
    if 0 <= count - past.get("labels", 0) < stopping.ROUND_LABELS:
        return
    items = np.array(past.get("items", ()), int)
    if len(items) < WATCHED_ITEMS and len(items) < pool.distinct.sum():
        items, past = pool.sample(WATCHED_ITEMS), {}
    if items.max() >= len(pool) or not pool.present[items].all():
        return
    predicted, kappas = np.array(snapshot.predict(items).labels()), []
    if past and count > past["labels"] and (unlabelled := ~np.isin(items, snapshot.examples.ids)).any():
        kappa = file.task.agreement(np.array(past["predicted"])[unlabelled], predicted[unlabelled])
        kappas = [*past["kappas"][-stopping.SETTLED_ROUNDS :], stopping.per_round(kappa, count - past["labels"])]
    record = {"labels": count, "items": items.tolist(), "predicted": predicted.tolist(), "kappas": kappas}
    write_note(file.folder / ROUNDS_NOTE, record)
