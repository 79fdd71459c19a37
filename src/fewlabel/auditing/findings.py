"""What the audits show: accuracy, the labels that can be promised, shares, outside sources, and calibration."""

from dataclasses import replace

import numpy as np

from fewlabel.arrays import Mask
from fewlabel.auditing.audits import answers_since, was_reencoded_since
from fewlabel.auditing.reading import answered_checks, replaced_since, unanswered
from fewlabel.errors import FewlabelError, NeedsLabelsError
from fewlabel.store import ProjectFile, State
from fewlabel.store.votes import Vote
from fewlabel.tasks.base import Report
from fewlabel.tasks.predictions import Predictions
from fewlabel.training import Snapshot
from fewlabel.trust import Checks, Interval
from fewlabel.trust.calibration import fit_temperature, tempered

INTERVAL_SHARE = 0.5  # An audit's interval has this share of its risk, and its certificate has the rest.


def latest(file: ProjectFile) -> Checks | None:
    return next(answered_checks(file), None)


def report(file: ProjectFile) -> Report | None:
    if not (last := latest(file)):
        return None
    state, sample, count = file.log.state(), last.sample, len(last.audit.items)
    since = answers_since(state, last.action)
    facts = {"items": count, "answers": sample.answers, "skipped": int(sample.is_skipped.sum())}
    facts["reencoded_since"] = was_reencoded_since(file, last.action)
    is_older = since > 0 or facts["reencoded_since"]
    facts |= {"labels_since": since, "older_model": is_older, "replaced_since": len(replaced_since(state, last.audit))}
    uncovered = len(last.uncovered) - int(np.isin(last.uncovered, list(state.incomplete())).sum())
    facts |= {"added_since": len(file.items) - last.audit.pool_size, "uncovered": uncovered}
    return facts | file.derived(
        "findings", lambda: file.task.findings(last, last.errors.interval(last.risk * INTERVAL_SHARE).scaled(1 / count))
    )


def certified(file: ProjectFile, accuracy: float) -> tuple[Checks, Mask, Report]:
    """Find the audit whose certificate covers most. Return it, the mask of its covered items, and a summary."""
    file.task.require_classes("A promised accuracy")
    if not 0 < accuracy < 1:
        raise FewlabelError(f"The accuracy must lie between 0 and 1, such as 0.95, not {accuracy:g}.")
    state, missing, offers = file.log.state(), file.items.missing(), []
    for checks in answered_checks(file):
        is_open = checks.is_open & ~np.isin(checks.audit.items, [*missing, *state.incomplete()])
        offers.append(
            (checks, checks.audit.certify(checks.errors, accuracy, checks.risk * (1 - INTERVAL_SHARE), is_open))
        )
    if not offers:
        needed = 10 * round(1 / (1 - accuracy))
        raise NeedsLabelsError(
            f"An accuracy can only be promised after an audit, here of about {needed:,} answers or more. "
            f"Start one with: fewlabel audit PROJECT -n {needed}"
        )
    checks, (covered, _, _) = max(offers, key=lambda offer: offer[1].covered.sum())
    _, more, would_cover = offers[0][1]  # Further answers would go to the latest audit.
    count, labelled = int(covered.sum()), len(state.answers) - checks.given[None]
    left = len(file.items) - len({*state.answers, *missing, *state.unreadable}) - count
    summary = {"accuracy": accuracy, "labelled": labelled, "covered": count, "left": left}
    summary |= {"replaced_since": len(replaced_since(state, checks.audit)), "would_cover": max(would_cover, count)}
    return checks, covered, summary | {"more_answers": more if would_cover > count else 0}


def frozen_predictions(file: ProjectFile, checks: Checks, covered: Mask) -> Predictions:
    """Give the audited labels of some of an audit's items, with a confidence that is calibrated on its answers."""
    audit, sample = checks.audit, checks.sample
    odds = np.column_stack([audit.confidence, 1 - audit.confidence])
    if sample.answers:
        is_wrong, weights = checks.errors.values[sample.is_blind].astype(int), sample.lightness[sample.is_blind]
        odds = tempered(odds, fit_temperature(odds[sample.rows[sample.is_blind]], is_wrong, weights))
    predictions = file.task.predictions.blank(len(file.items), [name or "" for name in checks.classes])
    predictions.rows[audit.items[covered]] = predictions.pack(audit.predicted, odds[:, 0])[covered]
    return predictions


def shares(file: ProjectFile) -> dict[str, Interval] | None:
    """Give the narrowest shares that any audit offers, or the exact ones if people have answered every item."""

    def find() -> dict[str, Interval] | None:
        state = file.log.state()
        classes = state.classes.current()
        offers = [file.task.shares(checks, classes) for checks in answered_checks(file)]
        # An item with an incomplete answer is open too. If any open item has no answer at all, one of these has none.
        first_open = np.flatnonzero(unanswered(file))[: len(state.answers) + 1].tolist()
        if state.answers and state.answers.keys() >= set(first_open):
            offers.insert(0, _counted_shares(file, state))
        return min(filter(None, offers), key=reach_of, default=None)

    return file.derived("shares", find)


def _counted_shares(file: ProjectFile, state: State) -> dict[str, Interval]:
    """The shares are exact, except that an incomplete answer may lack any label that it does not rule out."""
    exact = file.task.exact_shares([vote.label for vote in state.answers.values()], state.classes.current())
    unknown = state.gaps_by_class(state.incomplete())
    return {name: Interval(one, one, one + unknown[name] / len(state.answers)) for name, one in exact.items()}


def reach_of(intervals: dict[str, Interval]) -> float:
    """Say how far the truth may be from any of the estimates."""
    return max((max(one.high - one.estimate, one.estimate - one.low) for one in intervals.values()), default=0)


def sources(file: ProjectFile) -> Report:
    """Give each outside source's number of labels, and their accuracy once blind answers can show it."""

    def about(votes: dict[int, Vote]) -> Report:
        accuracy = _accuracy(file, votes) if file.task.has_classes else None
        return {"labels": len(votes), "accuracy": accuracy and accuracy._asdict()}

    return file.derived("sources", lambda: {name: about(one) for name, one in file.log.state().sources.items() if one})


def _accuracy(file: ProjectFile, votes: dict[int, Vote]) -> Interval | None:
    state, offers = file.log.state(), []
    right = sum(votes[item].label == state.answers[item].label for item in votes.keys() & state.settled())
    items = np.fromiter(votes.keys() - state.settled(), int)
    if not len(items):
        return Interval(*[right / len(votes)] * 3)
    for checks in answered_checks(file):
        covered = int(np.isin(items, checks.audit.items[checks.is_open], kind="table").sum())
        agreement = checks.agreement(np.fromiter(votes, int), [vote.label for vote in votes.values()])
        estimate, low, high = (right + min(max(one, 0), covered) for one in agreement)
        if measured := len(votes) - len(items) + covered:
            offers.append(Interval(estimate / measured, low / len(votes), (high + len(items) - covered) / len(votes)))
    return min(offers, key=lambda one: one.high - one.low, default=None)


def calibrate(file: ProjectFile, snapshot: Snapshot) -> tuple[Snapshot, float, Report]:
    """Calibrate a fit on the latest audit's answers. Return it, or another that the calibration is true of."""
    if last := latest(file):
        sample = last.sample
        rows = snapshot.rows_of(last.audit.items[sample.rows])
        if (rows := np.where(sample.is_blind, rows, -1)[sample.is_drawn]).max() >= 0:
            model, calibration, report = file.task.calibrate(snapshot.fit, last, rows)
            return replace(snapshot, model=model), calibration, report
    return snapshot, file.task.uncalibrated, {}
