"""A snapshot's predictions for a whole project, with what the labels say about copies and look-alikes."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from fewlabel import recipe
from fewlabel.errors import counted, listing
from fewlabel.media import Medium, medium_of
from fewlabel.pool import chunks
from fewlabel.progress import log, progress
from fewlabel.store import ProjectFile
from fewlabel.tasks.predictions import Predictions
from fewlabel.training.added import Added
from fewlabel.training.evidence import final_fit, judge_outside
from fewlabel.training.familiarity import judge_items, reference_for
from fewlabel.training.lookalikes import count_close, count_equal_in_a_view
from fewlabel.training.trainer import Snapshot, Trainer

PREDICTED_AT_ONCE = 1_000_000  # This is enough to fill a GPU or a cluster.


def predict_all(file: ProjectFile, snapshot: Snapshot, calibration: float | None = None) -> Predictions:
    """Predict every item of the project. An item that cannot be read gets no prediction."""
    calibration = snapshot.task.uncalibrated if calibration is None else calibration
    present, medium, parts = np.flatnonzero(snapshot.pool.present), medium_of(file), []
    with progress("Predicting", len(present)) as advance:
        quick = replace(snapshot, model=snapshot.model.for_whole(snapshot.pool, needs_doubt=calibration > 0))
        for part in chunks(present, PREDICTED_AT_ONCE):
            parts.append((part, quick.records(part, calibration)))
            advance(len(part))
    predictions = snapshot.task.predictions.gathered(len(file.items), snapshot.classes, parts)
    if file.task.has_classes and (start := Added(file).unsettled_from()):
        _doubt_unfamiliar(file, snapshot, predictions, start)
    if file.task.has_classes and medium.copies_share_labels:
        _doubt_lookalikes(file, medium, snapshot, predictions)
        if medium.shown_as == "text":
            _doubt_near_lookalikes(file, medium, snapshot, predictions)
        return _label_copies(file, snapshot, predictions)
    return predictions


def predict_beside_sources(trainer: Trainer) -> Predictions:
    """Give the labels of a plain export: an outside source's where there is one, and otherwise the model's."""
    file, state = trainer.file, trainer.file.log.state()
    present = trainer.pool().present
    theirs = {item: vote.label for item, vote in state.outside.items() if vote.label and present[item]}
    if trainer.has_features and (present.sum() > len(theirs.keys() | state.answers.keys()) or not theirs):
        predictions = predict_all(file, final_fit(trainer))
    else:
        predictions = file.task.predictions.blank(len(present), [])
    return predictions.with_labels(*judge_outside(trainer, theirs)[:3]) if theirs else predictions


def _label_copies(file: ProjectFile, snapshot: Snapshot, predictions: Predictions) -> Predictions:
    """Give each copy of a labelled item that item's label. It is certain if people gave all copies the same label."""
    state, copies = file.log.state(), dict[int, tuple[str, float]]()
    given: dict[bytes, Counter[str | None]] = defaultdict(Counter)
    for item, digest in file.items.digests_at(state.answers):
        if digest:
            given[digest][state.answers[item].label] += 1
    unsure = {digest for _, digest in file.items.digests_at(state.incomplete())}
    for item, digest in file.items.with_digests(given):
        (label, agreeing), total = given[digest].most_common(1)[0], given[digest].total()
        if label and item < len(predictions) and set(snapshot.task.names_in(label)).issubset(snapshot.classes):
            is_certain = agreeing == total and digest not in unsure
            copies[item] = (
                label,
                1 if is_certain else _chance(agreeing, total, max(len(snapshot.classes), 2) if agreeing < total else 2),
            )
    labels, chances = [label for label, _ in copies.values()], np.array([chance for _, chance in copies.values()])
    return predictions.with_labels(np.fromiter(copies, int), labels, chances)


def _doubt_unfamiliar(file: ProjectFile, snapshot: Snapshot, predictions: Predictions, start: int) -> None:
    """To have added strange items teaches the model nothing about them, so it doubts them as `predict` did before."""
    pool, confidence = snapshot.pool, predictions.rows["confidence"]
    reference = reference_for(file, snapshot.fit, start)
    for ids in chunks(start + np.flatnonzero(pool.present[start:]), PREDICTED_AT_ONCE):
        trust = reference.trust(judge_items(file, pool, reference, ids)["score"])
        confidence[ids] = snapshot.task.hedged(confidence[ids], trust, len(snapshot.classes))


def _doubt_lookalikes(file: ProjectFile, medium: Medium, snapshot: Snapshot, predictions: Predictions) -> None:
    """Cap the confidence in items that have a labelled item's features but other content. The model is too sure."""
    examples, original = snapshot.examples[snapshot.examples.ids >= 0], snapshot.pool.original
    is_alike = np.isin(original, original[examples.ids]) & snapshot.pool.present
    is_alike[examples.ids] = False
    alike = file.items.at(np.flatnonzero(is_alike).tolist())
    examples = examples[np.isin(original[examples.ids], original[np.flatnonzero(is_alike)])]
    given: dict[int, Counter[str | None]] = defaultdict(Counter)
    known, state = set(), file.log.state()
    for item in file.items.at(examples.ids.tolist()):
        given[original[item.position]].update(vote.label for vote in filter(None, [state.latest(item.position)]))
        known.add(medium.identity(item))
    strangers = [item for item in alike if medium.identity(item) not in known]
    for item in strangers:
        votes, row = given[original[item.position]], predictions.rows[item.position]
        ceiling = _chance(votes[predictions.classes[int(row["code"])]], votes.total(), len(snapshot.classes))
        row["confidence"] = min(row["confidence"], ceiling)
    if strangers:
        log.warning(
            f"The encoder cannot tell {counted(len(strangers), 'item')} from labelled ones with other content, so the "
            f"model's confidence is low there: {listing(item.id for item in strangers)}."
        )


def _doubt_near_lookalikes(file: ProjectFile, medium: Medium, snapshot: Snapshot, predictions: Predictions) -> None:
    """Cap the confidence in texts that hardly differ from labelled ones, until many labels show what that means."""
    pool, labelled = snapshot.pool, snapshot.examples.ids[snapshot.examples.ids >= 0]
    examples, confidence = file.items.at(labelled.tolist()), predictions.rows["confidence"]
    long = [item.position for item in examples if len(medium.as_text(item)) >= recipe.LOOKALIKE_LENGTH]
    sure = np.setdiff1d(np.flatnonzero(confidence > _chance(1, 1, 2)), labelled, assume_unique=True)
    counts = np.maximum(count_close(pool, sure, np.array(long, int)), count_equal_in_a_view(pool, sure, labelled))
    ceilings = (counts + 1) / (counts + 2)  # This is `_chance` for a guess that was right each time.
    is_too_sure = (counts > 0) & (confidence[sure] > ceilings)
    known, doubted = set(map(medium.identity, examples)), []
    for part in chunks(np.flatnonzero(is_too_sure)):
        for item, ceiling in zip(file.items.at(sure[part].tolist()), ceilings[part], strict=True):
            if medium.identity(item) not in known:
                confidence[item.position] = ceiling
                doubted.append(item.id)
    if doubted:
        log.warning(
            f"The encoder can hardly tell {counted(len(doubted), 'item')} from labelled ones with other content, so "
            f"the model's confidence is lowered there: {listing(doubted)}."
        )


def _chance(agreeing: int, total: int, class_count: int) -> float:
    """Estimate the chance that a label is right, by Laplace's rule of succession."""
    return (agreeing + 1) / (total + class_count)
