"""Reading an audit's answers from the log. An answer counts for every audit that drew its item."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from fewlabel.arrays import Ints, Mask
from fewlabel.store import ProjectFile, State
from fewlabel.trust import Audit, Checks, Sample, Total
from fewlabel.trust.audit import risk_of

NEVER = np.iinfo(int).max


def all_checks(file: ProjectFile) -> Iterator[Checks]:
    """Yield the audits that count, newest first."""
    later = NEVER
    for action in sorted(file.log.state().audits, reverse=True):
        attempt = attempt_of(file, action)
        if attempt < later and not _is_void(file, action):  # A later audit takes over the risk of an unanswered one.
            yield file.derived(action, partial(_read, file, action, risk_of(attempt)))
        later = attempt


def answered_checks(file: ProjectFile) -> Iterator[Checks]:
    return (checks for checks in all_checks(file) if checks.sample.answers)


def attempt_of(file: ProjectFile, action: int) -> int:
    return file.audit(action).attempt or 1 + sum(earlier < action for earlier in file.log.state().drawn)


def replaced_since(state: State, audit: Audit) -> list[int]:
    return [item for item, revision in state.replaced.items() if revision > audit.revision]


def unanswered(file: ProjectFile) -> Mask:
    """Mark the items that need a label, and have no person's answer."""
    state, needs_label = file.log.state(), np.ones(len(file.items), bool)
    needs_label[[*state.answers, *state.unreadable, *file.items.missing()]] = False
    return needs_label


def _read(file: ProjectFile, action: int, risk: float) -> Checks:
    state, audit = file.log.state(), file.audit(action)
    classes, replaced = state.audit_classes(action), set(replaced_since(state, audit))
    row_of = np.full(len(file.items), -1)
    row_of[audit.items] = np.arange(len(audit.items))
    rows, is_drawn = _departures(state, action, audit, row_of, replaced)

    is_blind, scored, losses = np.zeros(len(rows), bool), list[str | None](), np.full(len(rows), np.nan)
    for place, (item, guess) in enumerate(zip(audit.items[rows].tolist(), audit.predicted[rows].tolist(), strict=True)):
        given = () if item in replaced else state.votes(item)  # An answer about another picture says nothing.
        blind = [vote for vote in given if vote.is_blind and is_drawn[place]][:1]
        votes, is_blind[place] = [*blind, *given[-1:]], bool(blind)
        scored.append(votes[0].label if votes else None)
        # A second look may find another error, but it cannot take one back. An unusable item should have no label.
        each = (1 if vote.label is None else file.task.loss(vote.label, guess, audit, classes) for vote in votes)
        losses[place] = max(each, default=np.nan)
    sample = Sample(audit.weights, rows, is_drawn, is_blind)

    is_open, closed = np.ones(len(audit.items), bool), row_of[[*state.answers, *replaced]]
    is_open[closed[closed >= 0]] = False
    if None in classes:
        is_open &= np.array([name is not None for name in classes])[audit.predicted]
    is_uncovered = unanswered(file)
    is_uncovered[audit.items[is_open]] = False
    errors = Total(sample, losses, step=file.task.loss_step)
    labels = Counter(vote.label for vote in state.answers.values())
    return Checks(action, audit, classes, risk, errors, scored, is_open, labels, np.flatnonzero(is_uncovered))


def _departures(state: State, action: int, audit: Audit, row_of: Ints, replaced: set[int]) -> tuple[Ints, Mask]:
    """Put the rows that were drawn or answered in order of time, and say which were drawn."""
    draws, answered = state.drawn.get(action, {}), np.full(len(audit.items), NEVER)
    for item in state.answers.keys() - replaced:
        if row_of[item] >= 0:
            answered[row_of[item]] = state.votes(item)[0].action
    handed_out = np.full(len(audit.items) + 1, NEVER)  # The extra place is for an item that is not in the audit.
    handed_out[row_of[list(draws)]] = [draw.first for draw in draws.values()]
    # A row's turn has come once any row from there on has gone out, so passing over a row cannot hide it.
    turns = np.minimum.accumulate(handed_out[audit.order][::-1])[::-1]
    is_in_time = (turns < NEVER) & (turns <= answered[audit.order])
    drawn = audit.order[is_in_time]
    answered[drawn] = NEVER
    cleared = np.flatnonzero(answered < NEVER)
    order = np.argsort(np.r_[turns[is_in_time], answered[cleared]], kind="stable")
    return np.r_[drawn, cleared][order], order < len(drawn)


def _is_void(file: ProjectFile, action: int) -> bool:
    """An audit that ran while a class was merged or deleted says nothing about the labels once that class is back."""
    if not (changes := file.log.restored_classes()):
        return False
    state = file.log.state()
    end = max((vote.action for item in state.drawn.get(action, ()) for vote in state.votes(item)), default=action)
    return any(change < end and action < undo for change, undo in changes)
