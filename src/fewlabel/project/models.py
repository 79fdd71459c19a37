"""A project's model for new items, and the proof that a saved one carries."""

from fewlabel.auditing import findings, wording
from fewlabel.export.predictor import Predictor
from fewlabel.goals import Goal
from fewlabel.project.status import descriptions_in
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report
from fewlabel.training import Trainer, final_fit
from fewlabel.training.added import Added
from fewlabel.training.familiarity import reference_for

CAVEAT = "It promises nothing about new items, or about the saved model, which was fitted afterwards."


def predictor_of(trainer: Trainer) -> Predictor:
    file = trainer.file
    snapshot, calibration, _ = findings.calibrate(file, final_fit(trainer))
    reference = reference_for(file, snapshot.fit, Added(file).unsettled_from() or len(snapshot.pool))
    names = list(snapshot.class_names.values())
    parts = snapshot.task, snapshot.model, snapshot.classes, calibration
    return Predictor(trainer.encoding.view, *parts, reference, names, descriptions_in(file.log.classes()))


def last_proof(file: ProjectFile, goal: Goal) -> Report | None:
    """Give what the goal has proven or, failing that, what the latest audit has found."""
    if not (proof := goal.last_proof(file) or _audited(file)):
        return None
    return proof | {"confidence": 0.95, "covers": f"That covers {proof['covers']}. {CAVEAT}"}


def _audited(file: ProjectFile) -> Report | None:
    if not (audit := findings.report(file)):
        return None
    facts = {name: audit[name] for name in ("measure", "estimate", "low", "high", "added_since")}
    facts |= {"rows": audit["items"], "blind_answers": audit["answers"]}
    covers = "the labels that were frozen when the audit began, for the project's items that had no answer then"
    return {"kind": "audit", **facts, "sentence": wording.audit_sentence(file.task, audit), "covers": covers}
