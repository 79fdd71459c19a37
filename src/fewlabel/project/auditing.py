"""A project's audits: starting one, handing out its items, and reading its results from the log."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Ints
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.progress import log
from fewlabel.project.workspace import Workspace
from fewlabel.records import flatten, rebuild
from fewlabel.store.ledger import Event, Ledger
from fewlabel.trust import calibration
from fewlabel.trust.audit import OPEN, RIGHT, WRONG, Audit, risk_of
from fewlabel.trust.held_out import held_out

ANSWERS_A_CLASS = 20
STALE_GROWTH = 1.2  # with this many times the labels, the model deserves a new audit


@dataclass(frozen=True)
class Sitting:
    """An audit together with the answers that it has now."""

    action: int
    audit: Audit
    classes: list[str | None]
    asked: Ints
    marks: Array
    risk: float

    @property
    def answered(self) -> Ints:
        return np.asarray(self.asked[self.marks[self.asked] != OPEN])


def sitting(workspace: Workspace, action: int) -> Sitting:
    ledger = workspace.log.ledger()
    audit, classes = rebuild(Audit, workspace.file.audit_arrays(action)), ledger.audit_classes[action]
    codes = np.full(len(workspace.items), -1, np.int32)  # each item's answer as a number, or −1
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*ledger.classes, None]))}
    codes[list(ledger.answers)] = [numbers[answer.label] for answer in ledger.answers.values()]
    predicted = np.array([numbers[name] if name else -2 for name in classes], np.int32)[audit.predicted]
    marks = np.where(codes[audit.items] == predicted, RIGHT, WRONG).astype(np.int8)
    marks[codes[audit.items] < 0] = OPEN
    asked = audit.asked(np.isin(audit.items, list(ledger.audited.get(action, ()))))
    attempt = 1 + sum(earlier < action for earlier in ledger.audited)
    return Sitting(action, audit, classes, asked, marks, risk_of(attempt))


def latest(workspace: Workspace) -> Sitting | None:
    """The latest audit that has answers."""
    audited = workspace.log.ledger().audited
    return sitting(workspace, max(audited)) if audited else None


def open_audit(workspace: Workspace, who: str, new: bool = False) -> int:
    """The audit to go on with. A new one starts if the model or the pool has moved on since the last."""
    ledger = workspace.log.ledger()
    if ledger.audit_classes and not new:
        action = max(ledger.audit_classes)
        before, since = _labels_around(ledger, action)
        same_pool = workspace.file.audit_arrays(action)["pool_size"] == len(workspace.items)
        if same_pool and (before + since < STALE_GROWTH * before if action in ledger.audited else not since):
            return action
    classes, judged = workspace.judge()
    judged[list(ledger.effective())] = np.nan
    if not (items := np.flatnonzero(~np.isnan(judged[:, 0]))).size:
        raise FewlabelError("Every item has an answer, so the model has nothing to be audited on.")
    rng = np.random.default_rng([workspace.settings["salt"], workspace.log.revision])
    audit = Audit.draw(items, judged[items, 0].astype(np.int16), judged[items, 1], rng)
    with workspace.log.changing():
        if (now := workspace.log.ledger()).audit_classes.keys() != ledger.audit_classes.keys():
            return max(now.audit_classes)  # someone else has just started one
        workspace.log.release([item for item, (_, how) in workspace.log.handed_out().items() if how == "audit"])
        action = workspace.log.append([Event("audit", value=json.dumps(classes))], who)
        workspace.file.save_audit(action, flatten(audit) | {"pool_size": np.array(len(workspace.items))})
    log.info(f"Started an audit of the model's labels for {len(items):,} items.")
    return action


def hand_out(workspace: Workspace, action: int, count: int, holder: str, seconds: float) -> list[int]:
    """The audit's next items. They come in its order, whether or not another batch has them."""
    audit = rebuild(Audit, workspace.file.audit_arrays(action))
    with workspace.log.changing():
        out, answered = workspace.log.handed_out(), workspace.log.ledger().answers
        ahead = audit.items[audit.order[: count + len(out) + len(answered)]].tolist()
        wanted = [
            item for item in ahead if item not in answered and out.get(item, ("", ""))[1] not in ("audit", "skip")
        ]
        workspace.log.release(wanted[:count])
        return workspace.log.hand_out(wanted[:count], holder, "audit", seconds)


def report(workspace: Workspace) -> dict[str, Any] | None:
    """The latest audit's findings, as plain values."""
    if not (now := latest(workspace)) or not (overall := now.audit.accuracy(now.asked, now.marks, now.risk)):
        return None
    audit, answered, by_class = now.audit, now.answered, {}
    for name in filter(None, dict.fromkeys(now.classes)):
        codes = [code for code, known in enumerate(now.classes) if known == name]
        if np.isin(audit.predicted[answered], codes).sum() >= ANSWERS_A_CLASS:
            interval = audit.accuracy(now.asked, now.marks, now.risk, np.isin(audit.predicted, codes))
            by_class[name] = interval and interval._asdict()
    bins = calibration.reliability(
        audit.confidence[answered], now.marks[answered] == RIGHT, 1 / audit.weights[answered]
    )
    since = _labels_around(workspace.log.ledger(), now.action)[1]
    return overall._asdict() | {
        "items": len(audit.items),
        "skipped": len(now.asked) - len(answered),
        "labels_since": since,
        "older_model": since > 0,
        "by_class": by_class,
        "calibration_error": calibration.calibration_error(bins),
        "reliability": [one._asdict() for one in bins],
    }


def certified(workspace: Workspace, accuracy: float) -> tuple[list[str], Array, dict[str, Any]]:
    """The audited model's classes, its verdicts on the items that the certificate covers, and a summary."""
    if not 0 < accuracy < 1:
        raise FewlabelError(f"The accuracy must lie between 0 and 1, such as 0.95, not {accuracy:g}.")
    if not (now := latest(workspace)):
        needed = 10 * round(1 / (1 - accuracy))
        raise NeedsLabelsError(
            f"An accuracy can only be promised after an audit, here of about {needed:,} answers or more. "
            f"Start one with: fewlabel audit PROJECT -n {needed}"
        )
    audit, answered = now.audit, now.answered
    # Items that an outside source has labelled since, or whose class is gone, get no label from the model.
    gone = np.array([name is None for name in now.classes])[audit.predicted]
    gone |= np.isin(audit.items, list(workspace.log.ledger().outside))
    covered, more, would_cover = audit.certify(now.asked, now.marks, accuracy, now.risk, gone)
    odds = np.column_stack([audit.confidence, 1 - audit.confidence])
    if len(answered):
        hits = np.where(now.marks[answered] == RIGHT, 0, 1)
        odds = calibration.tempered(
            odds, calibration.fit_temperature(odds[answered], hits, 1 / audit.weights[answered])
        )
    judged = np.full((len(workspace.items), 2), np.nan, np.float32)
    judged[audit.items[covered]] = np.column_stack([audit.predicted, odds[:, 0]])[covered]
    left = len(judged) - len(workspace.log.ledger().effective()) - int(covered.sum())
    labelled = sum(answer.label is not None for answer in workspace.log.ledger().answers.values())
    summary = {"accuracy": accuracy, "labelled": labelled, "covered": int(covered.sum()), "left": left}
    return [name or "" for name in now.classes], judged, summary | {"more_answers": more, "would_cover": would_cover}


def temperature(workspace: Workspace) -> float:
    return float((calibrate(workspace) or {"temperature": 1.0})["temperature"])


def calibrate(workspace: Workspace) -> dict[str, Any] | None:
    """Fit today's model's temperature on the latest audit's answers, each judged by a fit that has not seen it."""
    if not (now := latest(workspace)):
        return None
    learner = workspace.trained()
    weight_of = dict(zip(now.audit.items[now.answered].tolist(), 1 / now.audit.weights[now.answered], strict=True))
    examples, head = learner.examples, learner.fitted_head()
    if not (rows := np.flatnonzero(np.isin(examples.ids, list(weight_of)))).size:
        return None
    probabilities, targets = held_out(head, learner.pool, examples, rows, folds=4), examples.targets[rows]
    weights = np.array([weight_of[item] for item in examples.ids[rows].tolist()])
    result: dict[str, Any] = {
        "temperature": calibration.fit_temperature(probabilities, targets, weights),
        "answers": len(rows),
    }
    for name, scaled in (
        ("raw", probabilities),
        ("calibrated", calibration.tempered(probabilities, result["temperature"])),
    ):
        bins = calibration.reliability(scaled.max(axis=1), scaled.argmax(axis=1) == targets, weights)
        result[name] = {"error": calibration.calibration_error(bins), "bins": [one._asdict() for one in bins]}
    return result


def _labels_around(ledger: Ledger, action: int) -> tuple[int, int]:
    """How many answers came before an audit, and how many have come since from outside it."""
    answers, audited = ledger.effective(), ledger.audited.get(action, ())
    since = sum(answer.action > action and item not in audited for item, answer in answers.items())
    return len(answers) - len(audited) - since, since
