"""Reading an audit's answers from the log. An answer counts for every audit that drew its item."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from fewlabel.arrays import Ints, Mask
from fewlabel.store import ProjectFile, State
from fewlabel.store.state import Draw
from fewlabel.store.votes import Vote
from fewlabel.trust import Audit, Checks, Sample, Total
from fewlabel.trust.audit import risk_of
from fewlabel.trust.checks import Incomplete

NEVER = np.iinfo(int).max


def all_checks(file: ProjectFile) -> Iterator[Checks]:
    """Yield the audits that count, newest first."""
    later = NEVER
    for action in sorted(file.log.state().audits, reverse=True):
        attempt = attempt_of(file, action)
        # A later audit takes over the risk of one that nobody answered.
        counts = attempt < later and not _is_void(file, action)
        if counts and (checks := file.derived(action, partial(_read, file, action, risk_of(attempt)))):
            yield checks
        later = attempt


def answered_checks(file: ProjectFile) -> Iterator[Checks]:
    return (checks for checks in all_checks(file) if checks.sample.answers)


def attempt_of(file: ProjectFile, action: int) -> int:
    return file.audit(action).attempt or 1 + sum(earlier < action for earlier in file.log.state().drawn)


def replaced_since(state: State, audit: Audit) -> list[int]:
    return [item for item, revision in state.replaced.items() if revision > audit.revision]


def unanswered(file: ProjectFile) -> Mask:
    """Mark the items that need a label, and have no complete answer from a person."""
    state, needs_label = file.log.state(), np.ones(len(file.items), bool)
    needs_label[[*state.settled(), *state.unreadable, *file.items.missing()]] = False
    return needs_label


def _read(file: ProjectFile, action: int, risk: float) -> Checks | None:
    """An audit is of no use once other answers refute it."""
    state, audit = file.log.state(), file.audit(action)
    classes, replaced = state.audit_classes(action), set(replaced_since(state, audit))
    row_of = np.full(len(file.items), -1)
    row_of[audit.items] = np.arange(len(audit.items))
    task, settled, last_new_label = file.task, state.settled(), state.last_new_label()
    # An answer about another picture says nothing, and nor does one that may lack a label.
    votes_on = {item: state.complete_votes(item, last_new_label) for item in settled - replaced if row_of[item] >= 0}
    rows, is_drawn = departures(state.drawn.get(action, {}), audit.order, row_of, _first_actions(votes_on))

    is_blind, losses = np.zeros(len(rows), bool), np.full((len(rows), 2), np.nan)
    first_answers: list[str | None] = [None] * len(rows)
    answers = first_answers.copy()
    for place, (item, guess) in enumerate(zip(audit.items[rows].tolist(), audit.predicted[rows].tolist(), strict=True)):
        if not (votes := votes_on.get(item)):
            continue
        blind = [vote for vote in votes if vote.is_blind and is_drawn[place]]
        is_blind[place] = bool(blind)
        both = first_answers[place], answers[place] = (blind or votes[-1:])[0].label, votes[-1].label
        # An unusable item should have no label. But setting items aside elsewhere must not pass for finding errors.
        unusable = float(is_drawn[place])
        losses[place] = [unusable if one is None else task.loss(one, guess, audit, classes) for one in both]
    sample = Sample(audit.weights, rows, is_drawn, is_blind)

    is_open, closed = np.ones(len(audit.items), bool), row_of[[*settled, *replaced]]
    is_open[closed[closed >= 0]] = False
    for item in state.answers.keys() - settled:  # The file has an incomplete answer as it is.
        if row_of[item] >= 0 and state.answers[item].label != classes[audit.predicted[row_of[item]]]:
            is_open[row_of[item]] = False
    if None in classes:
        is_open &= np.array([name is not None for name in classes])[audit.predicted]
    is_uncovered = unanswered(file)
    is_uncovered[audit.items[is_open]] = False
    # A second look may find another error, but it cannot take one back.
    errors = Total(sample, losses.max(axis=1), step=task.loss_step, rivals=losses.min(axis=1))
    labels = Counter(state.answers[item].label for item in state.answers if item in settled)
    uncovered = np.flatnonzero(is_uncovered)
    items = [item for item in state.answers.keys() - settled if is_uncovered[item]]
    some = Incomplete(len(items), task.counts(state.answers[item].label for item in items), state.gaps_by_class(items))
    checks = Checks(
        action, audit, classes, risk, errors, answers, first_answers, is_open, labels, uncovered, some, task.names_in
    )
    return None if errors.is_refuted(risk) or (task.has_classes and checks.has_refuted_class) else checks


def _first_actions(votes_on: dict[int, list[Vote]]) -> dict[int, int]:
    return {item: votes[0].action for item, votes in votes_on.items()}


def departures(draws: dict[int, Draw], order: Ints, row_of: Ints, answered_at: dict[int, int]) -> tuple[Ints, Mask]:
    """Put a sample's rows that were drawn or answered in order of time, and say which were drawn."""
    answered = np.full(row_of.max(initial=-1) + 1, NEVER)
    answered[row_of[list(answered_at)]] = list(answered_at.values())
    handed_out = np.full(len(answered) + 1, NEVER)  # The extra place is for an item that is not in the sample.
    handed_out[row_of[list(draws)]] = [draw.first for draw in draws.values()]
    # A row's turn has come once any row from there on has gone out, so passing over a row cannot hide it.
    turns = np.minimum.accumulate(handed_out[order][::-1])[::-1]
    is_in_time = (turns < NEVER) & (turns <= answered[order])
    drawn = order[is_in_time]
    answered[drawn] = NEVER
    cleared = np.flatnonzero(answered < NEVER)
    by_time = np.argsort(np.r_[turns[is_in_time], answered[cleared]], kind="stable")
    return np.r_[drawn, cleared][by_time], by_time < len(drawn)


def _is_void(file: ProjectFile, action: int) -> bool:
    """An audit says nothing about a later label.

    Answers from a time when a class was merged or deleted could not name it, so they mislead once it is back.
    """
    state = file.log.state()
    if state.last_new_label() > action:
        return True
    if not (changes := file.log.restored_classes()):
        return False
    times = {vote.action for item in state.drawn.get(action, ()) for vote in state.votes(item)}
    return any(change < time < undo for change, undo in changes for time in times)
