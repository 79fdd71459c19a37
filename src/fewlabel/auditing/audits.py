"""Starting an audit, handing out its items, and reading its answers from the log."""

import json
from dataclasses import dataclass, replace

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.progress import log
from fewlabel.store import Event, ProjectFile, State
from fewlabel.training import Trainer, predict_all
from fewlabel.trust import Audit, Sample
from fewlabel.trust.audit import risk_of

STALE_GROWTH = 1.2  # Once the labels have grown by this factor, the model needs a new audit.


@dataclass(frozen=True)
class AnsweredAudit:
    action: int
    audit: Audit
    classes: list[str | None]  # The current names of the audited model's classes, or None for one that is gone.
    sample: Sample
    risk: float


def latest(file: ProjectFile) -> AnsweredAudit | None:
    """Find the latest audit that has answers and is still valid."""
    state = file.log.state()
    action = next((action for action in sorted(state.audited, reverse=True) if not _is_void(file, action)), None)
    if action is None:
        return None
    audit, classes = file.audit(action), state.audit_classes(action)
    losses = np.full(len(audit.items), np.nan, np.float32)
    rows = np.flatnonzero(np.isin(audit.items, list(state.answers)))
    # An item that is not usable should get no label, so any prediction for it is wrong.
    for row, item, guess in zip(rows, audit.items[rows].tolist(), audit.predicted[rows].tolist(), strict=True):
        label = state.answers[item].label
        losses[row] = 1 if label is None else file.task.loss(label, guess, audit, classes)
    # The sample ends at the last item that was answered as part of the audit. Gaps before that are skips.
    is_audited = np.isin(audit.items[audit.order], list(state.audited[action]))
    drawn = audit.order[: np.flatnonzero(is_audited).max(initial=-1) + 1]
    sample = Sample(audit.weights, drawn, losses, file.task.loss_step)
    attempt = 1 + sum(earlier < action for earlier in state.audited)
    return AnsweredAudit(action, audit, classes, sample, risk_of(attempt))


def open_audit(trainer: Trainer, who: str, new: bool = False) -> int:
    """Return the audit to go on with. A new one starts if the model or the pool has changed since the last one."""
    file, state = trainer.file, trainer.file.log.state()
    if state.audits and not new and _is_current(file, state, max(state.audits)):
        return max(state.audits)
    snapshot = trainer.snapshot()
    predictions = predict_all(file, snapshot)
    is_open = predictions.exists
    is_open[[*state.effective(), *file.items.missing()]] = False
    if not (items := np.flatnonzero(is_open)).size:
        raise FewlabelError("Every item has an answer, so the model has nothing to be audited on.")
    rng = np.random.default_rng([file.setting("salt"), file.log.revision])
    audit = Audit.draw(items, *predictions.at(items).claims(), rng)
    largest_error = np.ptp(snapshot.examples.targets) / 2
    audit = replace(audit, largest_error=largest_error, pool_size=len(predictions), revision=snapshot.revision)
    class_ids = {name: class_id for class_id, name in snapshot.class_names.items()}
    with file.log.changing():
        if (audits := file.log.state().audits).keys() != state.audits.keys():
            return max(audits)  # Someone else has just started one.
        file.handouts.forget("audit")
        action = file.log.append([Event("audit", value=json.dumps(list(map(class_ids.get, snapshot.classes))))], who)
        file.save_audit(action, audit)
    log.info(f"Started an audit of the model's labels for {len(items):,} items.")
    return action


def hand_out(file: ProjectFile, action: int, count: int, holder: str, seconds: float) -> list[int]:
    """Reserve the audit's next items. They come in its order, whether or not another batch has them."""
    audit = file.audit(action)
    with file.log.changing(), file.log.reading() as state:
        taken = {item for item, handout in file.handouts.out().items() if handout.how in ("audit", "skip")}
        taken.update(file.items.missing())
        ahead = audit.items[audit.order[: count + len(taken) + len(state.answers)]].tolist()
        wanted = [item for item in ahead if item not in state.answers and item not in taken][:count]
        file.handouts.release(wanted)
        return file.handouts.hand_out(wanted, holder, "audit", seconds, sample=action)


def replaced_since(state: State, audit: Audit) -> list[int]:
    return [item for item, revision in state.replaced.items() if revision > audit.revision]


def answers_since(state: State, action: int) -> int:
    """Count the answers that came after an audit began, and are not its own."""
    audited = state.audited.get(action, ())
    return sum(answer.action > action and item not in audited for item, answer in state.effective().items())


def was_reencoded_since(file: ProjectFile, action: int) -> bool:
    return action <= int(file.setting("encoder").get("last_audit_before", 0))


def _is_current(file: ProjectFile, state: State, action: int) -> bool:
    audit, since = file.audit(action), answers_since(state, action)
    if audit.pool_size != len(file.items) or replaced_since(state, audit) or _is_void(file, action):
        return False
    if was_reencoded_since(file, action):
        return False
    if action not in state.audited:
        return not since
    before = len(state.effective()) - len(state.audited[action]) - since
    return before + since < STALE_GROWTH * before


def _is_void(file: ProjectFile, action: int) -> bool:
    """An audit that ran while a class was merged or deleted says nothing about the labels once that class is back."""
    if not (changes := file.log.restored_classes()):
        return False
    state = file.log.state()
    end = max((vote.action for item in state.audited.get(action, ()) for vote in state.votes(item)), default=action)
    return any(change < end and action < undo for change, undo in changes)
