"""Calibrating today's model on the latest audit's answers, each judged by a fit that has not seen it."""

from typing import Any

import numpy as np

from fewlabel.project.auditing import latest
from fewlabel.project.outputs import COVERAGE, NORMAL_FACTOR, Readout
from fewlabel.project.workspace import Workspace
from fewlabel.trust import calibration
from fewlabel.trust.held_out import held_out


def calibrated_readout(workspace: Workspace) -> Readout:
    report = calibrate(workspace) or {}
    return Readout(workspace.readout().classes, report.get("temperature") or report.get("widening") or 1.0)


def calibrate(workspace: Workspace) -> dict[str, Any] | None:
    if not (now := latest(workspace)):
        return None
    learner = workspace.trained()
    weight_of = dict(zip(now.audit.items[now.answered].tolist(), 1 / now.audit.weights[now.answered], strict=True))
    examples, head = learner.examples, learner.fitted_head()
    if not (rows := np.flatnonzero(np.isin(examples.ids, list(weight_of)))).size:
        return None
    predictions, targets = held_out(head, learner.pool, examples, rows, folds=4), examples.targets[rows]
    if workspace.is_regression:
        known = predictions[:, 1] > 0
        factor = calibration.conformal_factor((predictions[:, 0] - targets)[known], predictions[known, 1], COVERAGE)
        return {"widening": factor and factor / NORMAL_FACTOR, "answers": len(rows)}
    weights = np.array([weight_of[item] for item in examples.ids[rows].tolist()])
    temperature = calibration.fit_temperature(predictions, targets, weights)
    report: dict[str, Any] = {"temperature": temperature, "answers": len(rows)}
    for name, scaled in (("raw", predictions), ("calibrated", calibration.tempered(predictions, temperature))):
        bins = calibration.reliability(scaled.max(axis=1), scaled.argmax(axis=1) == targets, weights)
        report[name] = {"error": calibration.calibration_error(bins), "bins": [one._asdict() for one in bins]}
    return report
