"""What the latest audit shows: the model's accuracy, the labels that can be promised, and the calibration."""

import numpy as np

from fewlabel.auditing.audits import answers_since, latest, replaced_since, was_reencoded_since
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.store import ProjectFile
from fewlabel.tasks.base import Report
from fewlabel.tasks.predictions import Predictions
from fewlabel.training import Snapshot
from fewlabel.trust.calibration import fit_temperature, tempered
from fewlabel.trust.held_out import held_out

CALIBRATION_FOLDS = 4


def report(file: ProjectFile) -> Report | None:
    if not (last := latest(file)) or not (loss := last.sample.mean_loss(last.risk)):
        return None
    state = file.log.state()
    since = answers_since(state, last.action)
    facts = {"items": len(last.audit.items), "answers": loss.answers, "skipped": len(last.sample.drawn) - loss.answers}
    facts["reencoded_since"] = was_reencoded_since(file, last.action)
    is_older = since > 0 or facts["reencoded_since"]
    facts |= {"labels_since": since, "older_model": is_older, "replaced_since": len(replaced_since(state, last.audit))}
    return facts | file.task.findings(last.audit, last.classes, last.sample, loss, last.risk)


def certified(file: ProjectFile, accuracy: float) -> tuple[Predictions, Report]:
    """Return the audited model's predictions for the items that the certificate covers, and a summary."""
    file.task.require_classes("A promised accuracy")
    if not 0 < accuracy < 1:
        raise FewlabelError(f"The accuracy must lie between 0 and 1, such as 0.95, not {accuracy:g}.")
    if not (last := latest(file)):
        needed = 10 * round(1 / (1 - accuracy))
        raise NeedsLabelsError(
            f"An accuracy can only be promised after an audit, here of about {needed:,} answers or more. "
            f"Start one with: fewlabel audit PROJECT -n {needed}"
        )
    audit, sample, state, missing = last.audit, last.sample, file.log.state(), file.items.missing()
    replaced = replaced_since(state, audit)
    # Items that an outside source has labelled since, or whose class or picture is gone, get no label from the model.
    barred = np.array([name is None for name in last.classes])[audit.predicted]
    barred |= np.isin(audit.items, [*state.outside, *replaced, *missing])
    covered, more, would_cover = audit.certify(sample, accuracy, last.risk, barred)
    odds = np.column_stack([audit.confidence, 1 - audit.confidence])
    if len(answered := sample.answered):
        is_wrong = sample.losses[answered].astype(int)
        odds = tempered(odds, fit_temperature(odds[answered], is_wrong, sample.answer_weights))
    predictions = file.task.predictions.blank(len(file.items), [name or "" for name in last.classes])
    predictions.rows[audit.items[covered]] = predictions.pack(audit.predicted, odds[:, 0])[covered]
    labelled = sum(answer.label is not None for answer in state.answers.values())
    left = len(predictions) - len({*state.effective(), *missing}) - int(covered.sum())
    summary = {"accuracy": accuracy, "labelled": labelled, "covered": int(covered.sum()), "left": left}
    return predictions, summary | {"replaced_since": len(replaced), "more_answers": more, "would_cover": would_cover}


def calibrate(file: ProjectFile, snapshot: Snapshot) -> tuple[float, Report]:
    """Calibrate the current model on the latest audit's answers, each judged by a fit that has not seen it."""
    if not (last := latest(file)):
        return 1.0, {}
    weight_of = dict(zip(last.audit.items[last.sample.answered].tolist(), last.sample.answer_weights, strict=True))
    examples = snapshot.examples
    if not (rows := np.flatnonzero(np.isin(examples.ids, list(weight_of)))).size:
        return 1.0, {}
    outputs = held_out(snapshot.head, snapshot.pool, examples, rows, CALIBRATION_FOLDS)
    weights = np.array([weight_of[item] for item in examples.ids[rows].tolist()])
    return file.task.calibrate(outputs, examples.targets[rows], weights)
