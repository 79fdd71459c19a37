"""Starting an audit, and handing out its items."""

import json
from collections.abc import Iterable, Set
from dataclasses import replace

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.auditing.reading import all_checks, attempt_of, replaced_since, unanswered
from fewlabel.errors import FewlabelError
from fewlabel.progress import log
from fewlabel.store import Event, ProjectFile, State
from fewlabel.store.events import PROGRAM
from fewlabel.store.state import Draw
from fewlabel.tasks.predictions import Predictions
from fewlabel.training import Trainer
from fewlabel.training.predicting import predict_beside_sources
from fewlabel.trust import Audit, Checks

STALE_GROWTH = 1.2  # Once a person has grown the labels by this factor, their next audit is of the new model.
PATIENCE = 25  # An item that keeps coming back unanswered waits for this many other answers, and then ever longer.
OVERDUE = 50  # A draw that is still out after this many other answers may never come back.


def open_audit(trainer: Trainer, who: str, new: bool = False, may_renew: bool = True) -> int:
    """Return the audit to go on with. With `may_renew`, a new one starts if the model or the pool has moved on."""
    file, state = trainer.file, trainer.file.log.state()
    last = next(all_checks(file), None)
    if last and not new and not _is_outdated(file, last, who, may_renew):
        return last.action
    note_unreadable(trainer)
    action = start(file, state, predict_beside_sources(trainer), state.answers, who)
    log.info(f"Started an audit of the model's labels for {len(file.audit(action).items):,} items.")
    return action


def start(
    file: ProjectFile, state: State, predictions: Predictions, left_out: Iterable[int], who: str = PROGRAM
) -> int:
    """Freeze predictions that were made after `state`, and draw a random order of the items that they are for."""
    is_open = predictions.exists
    is_open[[*left_out, *file.items.missing()]] = False
    if not (items := np.flatnonzero(is_open)).size:
        raise FewlabelError("Every item has an answer, so the model has nothing to be audited on.")
    rng = np.random.default_rng([file.setting("salt"), file.log.revision])
    audit = Audit.draw(items, *predictions.at(items).claims(), rng)
    largest_error = file.task.largest_error([vote.label for vote in state.effective().values() if vote.label])
    audit = replace(audit, largest_error=largest_error, pool_size=len(predictions), revision=state.revision)
    class_ids = {name: class_id for class_id, name in state.classes.current_by_id().items()}
    names = map(file.task.names_in, predictions.classes)
    frozen = [[class_ids[name] for name in one if name in class_ids] for one in names]
    with file.log.changing():
        if (audits := file.log.state().audits).keys() != state.audits.keys():
            return max(audits)  # Someone else has just started one.
        audit = replace(audit, attempt=next_attempt(file))
        action = file.log.append([Event("audit", value=json.dumps(frozen))], who)
        file.save_audit(action, audit)
    return action


def next_attempt(file: ProjectFile) -> int:
    """An audit keeps its share of the risk once it has had an answer, or while it may still get one."""
    if not (audits := file.log.state().audits):
        return 1
    last = max(audits)
    return attempt_of(file, last) + (file.log.was_ever_answered(last) or _has_items_out(file, last))


def note_unreadable(trainer: Trainer) -> None:
    """Record the items that have nothing to read, so that no report waits for their labels."""
    file, cache = trainer.file, trainer.encoding.cache
    if items := np.flatnonzero(cache.done & ~cache.readable & unanswered(file)[: len(cache.done)]).tolist():
        file.log.append([Event("unreadable", item) for item in items], PROGRAM)


def hand_out(
    file: ProjectFile, action: int, count: int, holder: str, seconds: float, insists: bool = True
) -> list[int]:
    """Reserve the audit's next items."""
    audit = file.audit(action)
    with file.log.changing(), file.log.reading() as state:
        closed = {*state.settled(), *replaced_since(state, audit)}
        wanted = next_draws(file, action, audit.items[audit.order], closed, count, insists)
        return draw(file, action, wanted, holder, seconds)


def next_draws(file: ProjectFile, action: int, order: Ints, closed: Set[int], count: int, insists: bool) -> list[int]:
    """List a sample's next items. They come in its order, whether or not another batch has them.

    Unless it `insists`, it makes way for new items when the same ones keep coming back unanswered.
    """
    with file.log.reading() as state:
        out, drawn = file.handouts.out(), state.drawn.get(action, {})
        passed = {item for item, handout in out.items() if handout.sample == action or handout.how == "skip"}
        passed.update(file.items.missing())
        passed.update(() if insists else (item for item in drawn.keys() - closed if is_put_off(drawn[item], state)))
    ahead = order[: count + len(passed) + len(closed)].tolist()
    return [item for item in ahead if item not in closed and item not in passed][:count]


def draw(
    file: ProjectFile, action: int, items: list[int], holder: str, seconds: float, aim: float | None = None
) -> list[int]:
    if not items:
        return []
    file.log.append([Event("draw", item, str(aim) if aim else None, sample=action) for item in items], PROGRAM)
    file.handouts.release(items)
    return file.handouts.hand_out(items, holder, "audit", seconds, sample=action)


def is_put_off(draw: Draw, state: State) -> bool:
    return draw.times > 1 and len(state.answers) < draw.answers_then + PATIENCE * 2**draw.times


def recall_skipped(file: ProjectFile) -> None:
    """A skipped check counts as wrong, so in an hour a few of them would cost hundreds of other answers."""
    skipped = {item for item, handout in file.handouts.out().items() if handout.how == "skip"}
    with file.log.reading() as state:
        draws = {item: drawn[item] for drawn in state.drawn.values() for item in skipped if item in drawn}
        due = {item: draw.answers_then + PATIENCE * 2 ** (draw.times - 1) for item, draw in draws.items()}
        file.handouts.release([item for item in due if len(state.answers) >= due[item]])


def overdue_draws(file: ProjectFile, action: int) -> list[int]:
    out = [item for item, handout in file.handouts.out().items() if handout.sample == action]
    with file.log.reading() as state:
        drawn = state.drawn.get(action, {})
        return [item for item in out if item in drawn and drawn[item].answers_then + OVERDUE <= len(state.answers)]


def answers_since(state: State, action: int, who: str | None = None) -> int:
    """Count the answers that came after an audit began, and are not its own. With `who`, count only their picks."""
    drawn = state.drawn.get(action, {})
    later = (vote for item, vote in state.effective().items() if vote.action > action and item not in drawn)
    return sum(who is None or (vote.who == who and vote.how != "uncertified") for vote in later)


def was_reencoded_since(file: ProjectFile, action: int) -> bool:
    return action <= int(file.setting("encoder").get("last_audit_before", 0))


def _has_items_out(file: ProjectFile, action: int) -> bool:
    return any(handout.sample == action for handout in file.handouts.out().values())


def _is_outdated(file: ProjectFile, last: Checks, who: str, may_renew: bool) -> bool:
    state, action = file.log.state(), last.action
    has_other_items = last.audit.pool_size != len(file.items) or bool(replaced_since(state, last.audit))
    has_moved_on = has_other_items or was_reencoded_since(file, action)
    if next_attempt(file) == attempt_of(file, action):  # Nobody has worked on it, so a new one costs nothing.
        return has_moved_on or answers_since(state, action) > 0
    before = len(state.effective()) - last.sample.answers - answers_since(state, action)
    has_grown = answers_since(state, action, who) >= (STALE_GROWTH - 1) * max(before, 1)
    return may_renew and (has_moved_on or (has_grown and not _has_items_out(file, action)))
