"""How far a search has got, as numbers and in words."""

import math

import numpy as np

from fewlabel.auditing.search import Search
from fewlabel.errors import counted
from fewlabel.goals import pacing
from fewlabel.tasks.base import Report

CURVE_POINTS = 200


def progress_of(search: Search, recall: float) -> Report:
    tally = search.tally
    is_done = tally.proves(recall)
    estimate = pacing.estimate_left(search)
    left = min(estimate.left, tally.most - tally.found) if estimate else 0
    facts: Report = {
        "done": is_done,
        "answers_left": 0 if is_done else min(_rounded(pacing.answers_left(search, recall, left)), tally.unread),
        "found": tally.found,
        "rejected": len(search.rejected),
        "read": len(search.read),
        "unread": tally.unread,
        "unreadable": len(search.is_unread) - tally.size,
        "drawn": int(search.is_drawn.sum()),
        "found_by_draws": int(search.is_found[search.is_drawn].sum()),
        "estimated_left": min(_rounded(left), tally.most - tally.found) if estimate else None,
        "most_left": tally.most - tally.found,
        "proven_recall": tally.found / tally.most if tally.most else 1.0,
        "answers_before_the_class": _predating(search),
        "restarted": tally.start > 0,
        "curve": _curve(search),
    }
    standing = _standing(search.name, facts)
    sentence = (
        f"Done: {standing}"
        if is_done
        else f"{standing} {_outlook(search, facts, recall, not estimate or estimate.is_low)}"
    )
    return facts | {"standing": standing, "sentence": sentence}


def _standing(name: str, facts: Report) -> str:
    """Say what is found and what is proven."""
    counts = f"{facts['found']:,} found as {name!r}, of {facts['read']:,} read."
    if not facts["unread"]:
        proof = "No item is unread."
    elif not facts["most_left"]:
        proof = f"With 95% confidence, none of the {facts['unread']:,} unread is one."
    elif facts["proven_recall"] < 0.1 and (facts["most_left"] >= facts["unread"] or not facts["found"]):
        proof = "No recall is proven yet."
    else:
        proven = math.floor(round(1000 * facts["proven_recall"], 6)) / 10
        missed = f"at most {facts['most_left']:,} missed among the {facts['unread']:,} unread"
        proof = f"With 95% confidence, the recall is at least {proven:g}%, with {missed}."
    if older := facts["answers_before_the_class"]:
        proof += f" Rejections from before that class existed: {older:,}."
    if facts["restarted"]:
        proof += " More were found than an earlier bound allowed, so the proof began again."
    if facts["unreadable"]:
        proof += f" That leaves out {counted(facts['unreadable'], 'item')} with nothing to read."
    return f"{counts} {proof}"


def _outlook(search: Search, facts: Report, recall: float, is_early: bool) -> str:
    left, answers = facts["estimated_left"], counted(facts["answers_left"], "more answer")
    amount = (
        f"about {left or 1:,}, or perhaps many more," if is_early else f"about {left:,}" if left else "probably none"
    )
    parts = [] if left is None else [f"A rough estimate, not a proof: {amount} left to find."]
    cost = f"may take {answers}, and fewer the more are found" if is_early else f"takes about {answers}"
    parts.append(f"Proving {100 * recall:g}% recall {cost}.")
    skipped = sum(item in search.draws and one.how == "skip" for item, one in search.file.handouts.out().items())
    return " ".join([*parts, f"Skipped items that it waits for: {skipped:,}."] if skipped else parts)


def _predating(search: Search) -> int:
    classes = search.state.classes
    came = min(
        (came.action for known, came in classes.in_use.items() if classes.names[known] == search.name), default=0
    )
    early = search.read[(search.read_at < came) & ~search.is_found & ~search.is_unusable]
    return sum(search.state.answers[item].action < came for item in early.tolist())


def _curve(search: Search) -> list[list[int]]:
    """List the items read and found at some of the finds, and now."""
    places = np.flatnonzero(search.is_found) + 1
    numbers = np.unique(np.linspace(1, len(places), min(len(places), CURVE_POINTS)).round().astype(int))
    return [*([int(places[number - 1]), int(number)] for number in numbers), [len(search.read), len(places)]]


def _rounded(count: float) -> int:
    """A forecast has two digits at most."""
    return round(float(f"{count:.2g}"))
