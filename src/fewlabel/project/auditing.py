"""A project's audits: starting one, handing out its items, and reading its results from the log."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.progress import log
from fewlabel.project.outputs import Readout
from fewlabel.project.workspace import Workspace
from fewlabel.records import flatten, rebuild
from fewlabel.store.events import Event
from fewlabel.store.state import State
from fewlabel.trust import calibration
from fewlabel.trust.audit import Audit, risk_of

ANSWERS_A_CLASS = 20
STALE_GROWTH = 1.2  # with this many times the labels, the model deserves a new audit


@dataclass(frozen=True)
class Sitting:
    """An audit together with the answers that it has now."""

    action: int
    audit: Audit
    classes: list[str | None]
    asked: Ints
    losses: Floats  # for each of its items, or NaN where there is no answer
    risk: float
    largest_error: float  # in regression, the error that makes a loss of 1; larger ones count as this

    @property
    def answered(self) -> Ints:
        return np.asarray(self.asked[~np.isnan(self.losses[self.asked])])


def sitting(workspace: Workspace, action: int) -> Sitting:
    state, arrays = workspace.log.state(), workspace.file.audit_arrays(action)
    audit, classes, largest_error = rebuild(Audit, arrays), state.audit_classes(action), float(arrays["largest_error"])
    answered = np.flatnonzero(np.isin(audit.items, list(state.answers)))
    labels = [state.answers[item].label for item in audit.items[answered].tolist()]
    losses = np.full(len(audit.items), np.nan, np.float32)

    def loss(label: str | None, guess: Any) -> float:
        if label is None:  # an item that is not usable should get no label, so any prediction for it is wrong
            return 1
        return label != classes[guess] if classes else min(abs(float(label) - guess) / largest_error, 1)

    losses[answered] = list(map(loss, labels, audit.predicted[answered].tolist()))
    asked = audit.asked(np.isin(audit.items, list(state.audited.get(action, ()))))
    attempt = 1 + sum(earlier < action for earlier in state.audited)
    return Sitting(action, audit, classes, asked, losses, risk_of(attempt), largest_error)


def latest(workspace: Workspace) -> Sitting | None:
    """The latest audit that has answers, and still holds."""
    audits = sorted(workspace.log.state().audited, reverse=True)
    return next((sitting(workspace, action) for action in audits if not _is_void(workspace, action)), None)


def _is_void(workspace: Workspace, action: int) -> bool:
    """An audit that ran while a class was merged or deleted says nothing about the labels once that class is back."""
    if not (changes := workspace.log.restored_classes()):
        return False
    state = workspace.log.state()
    answers = (vote.action for item in state.audited.get(action, ()) for vote in state.votes(item))
    end = max(answers, default=action)
    return any(change < end and action < undo for change, undo in changes)


def open_audit(workspace: Workspace, who: str, new: bool = False) -> int:
    """The audit to go on with. A new one starts if the model or the pool has moved on since the last."""
    state = workspace.log.state()
    if state.audits and not new:
        action = max(state.audits)
        before, since = _labels_around(state, action)
        same_pool = workspace.file.audit_arrays(action)["pool_size"] == len(workspace.items)
        same_pool &= not _replaced_since(workspace, action) and not _is_void(workspace, action)
        if same_pool and (before + since < STALE_GROWTH * before if action in state.audited else not since):
            return action
    readout, (now, revision) = workspace.readout(), workspace.log.state_and_revision()
    class_ids = {name: class_id for class_id, name in now.classes.current_by_id().items()}
    judged = workspace.judge(readout)
    judged[[*state.effective(), *workspace.items.missing()]] = np.nan
    if not (items := np.flatnonzero(~np.isnan(judged[:, 0]))).size:
        raise FewlabelError("Every item has an answer, so the model has nothing to be audited on.")
    rng = np.random.default_rng([workspace.settings["salt"], workspace.log.revision])
    if workspace.is_regression:
        audit = Audit.draw(items, judged[items, 0], np.zeros(len(items), np.float32), rng, even=True)
    else:
        audit = Audit.draw(items, judged[items, 0].astype(np.int16), judged[items, 1], rng)
    context = {"pool_size": len(workspace.items), "largest_error": np.ptp(workspace.trained().examples.targets) / 2}
    context["revision"] = revision
    with workspace.log.changing():
        if (now := workspace.log.state()).audits.keys() != state.audits.keys():
            return max(now.audits)  # someone else has just started one
        workspace.handouts.forget("audit")
        predicted_classes = json.dumps([class_ids.get(name) for name in readout.classes])
        action = workspace.log.append([Event("audit", value=predicted_classes)], who)
        workspace.file.save_audit(action, flatten(audit) | {name: np.array(value) for name, value in context.items()})
    log.info(f"Started an audit of the model's labels for {len(items):,} items.")
    return action


def hand_out(workspace: Workspace, action: int, count: int, holder: str, seconds: float) -> list[int]:
    """The audit's next items. They come in its order, whether or not another batch has them."""
    audit = rebuild(Audit, workspace.file.audit_arrays(action))
    with workspace.log.changing():
        out, answered = workspace.handouts.out(), workspace.log.state().answers
        taken = {item for item, handout in out.items() if handout.how in ("audit", "skip")}
        taken.update(workspace.items.missing())
        ahead = audit.items[audit.order[: count + len(taken) + len(answered)]].tolist()
        wanted = [item for item in ahead if item not in answered and item not in taken][:count]
        workspace.handouts.release(wanted)
        return workspace.handouts.hand_out(wanted, holder, "audit", seconds, sample=action)


def report(workspace: Workspace) -> dict[str, Any] | None:
    """The latest audit's findings, as plain values."""
    if not (now := latest(workspace)) or not (error := now.audit.mean_loss(now.asked, now.losses, now.risk)):
        return None
    audit, answered, by_class = now.audit, now.answered, {}
    since = _labels_around(workspace.log.state(), now.action)[1]
    facts = {"items": len(audit.items), "answers": error.answers, "skipped": len(now.asked) - len(answered)}
    facts |= {"labels_since": since, "older_model": since > 0}
    facts["replaced_since"] = len(_replaced_since(workspace, now.action))
    if workspace.is_regression:
        scaled = {name: now.largest_error * getattr(error, name) for name in ("estimate", "low", "high")}
        return facts | scaled | {"measure": "mean absolute error", "largest_error": now.largest_error, "by_class": {}}
    for name in filter(None, dict.fromkeys(now.classes)):
        codes = [code for code, known in enumerate(now.classes) if known == name]
        if np.isin(audit.predicted[answered], codes).sum() >= ANSWERS_A_CLASS:
            interval = audit.accuracy(now.asked, now.losses, now.risk, np.isin(audit.predicted, codes))
            by_class[name] = interval and interval._asdict()
    bins = calibration.reliability(audit.confidence[answered], now.losses[answered] == 0, 1 / audit.weights[answered])
    return facts | {
        "measure": "accuracy",
        "estimate": 1 - error.estimate,
        "low": 1 - error.high,
        "high": 1 - error.low,
        "by_class": by_class,
        "calibration_error": calibration.calibration_error(bins),
        "reliability": [one._asdict() for one in bins],
    }


def certified(workspace: Workspace, accuracy: float) -> tuple[Readout, Array, dict[str, Any]]:
    """The audited model's verdicts on the items that the certificate covers, how to read them, and a summary."""
    workspace.require_classes("A promised accuracy")
    if not 0 < accuracy < 1:
        raise FewlabelError(f"The accuracy must lie between 0 and 1, such as 0.95, not {accuracy:g}.")
    if not (now := latest(workspace)):
        needed = 10 * round(1 / (1 - accuracy))
        raise NeedsLabelsError(
            f"An accuracy can only be promised after an audit, here of about {needed:,} answers or more. "
            f"Start one with: fewlabel audit PROJECT -n {needed}"
        )
    audit, answered = now.audit, now.answered
    # Items that an outside source has labelled since, or whose class or picture is gone, get no label from the model.
    gone = np.array([name is None for name in now.classes])[audit.predicted]
    gone |= np.isin(audit.items, [*workspace.log.state().outside, *_replaced_since(workspace, now.action)])
    missing = workspace.items.missing()
    gone |= np.isin(audit.items, missing)
    covered, more, would_cover = audit.certify(now.asked, now.losses, accuracy, now.risk, gone)
    odds = np.column_stack([audit.confidence, 1 - audit.confidence])
    if len(answered):
        hits = now.losses[answered].astype(int)
        odds = calibration.tempered(
            odds, calibration.fit_temperature(odds[answered], hits, 1 / audit.weights[answered])
        )
    readout = Readout([name or "" for name in now.classes])
    judged = readout.none(len(workspace.items))
    judged[audit.items[covered]] = np.column_stack([audit.predicted, odds[:, 0]])[covered]
    left = len(judged) - len({*workspace.log.state().effective(), *missing}) - int(covered.sum())
    labelled = sum(answer.label is not None for answer in workspace.log.state().answers.values())
    summary = {"accuracy": accuracy, "labelled": labelled, "covered": int(covered.sum()), "left": left}
    summary["replaced_since"] = len(_replaced_since(workspace, now.action))
    return readout, judged, summary | {"more_answers": more, "would_cover": would_cover}


def _replaced_since(workspace: Workspace, action: int) -> list[int]:
    started = workspace.file.audit_arrays(action).get("revision", 0)
    return [item for item, revision in workspace.log.state().replaced.items() if revision > started]


def _labels_around(state: State, action: int) -> tuple[int, int]:
    """How many answers came before an audit, and how many have come since from outside it."""
    answers, audited = state.effective(), state.audited.get(action, ())
    since = sum(answer.action > action and item not in audited for item, answer in answers.items())
    return len(answers) - len(audited) - since, since
