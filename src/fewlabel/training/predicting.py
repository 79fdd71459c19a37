"""A snapshot's predictions for a whole project, with what the labels say about copies and look-alikes."""

from collections import Counter, defaultdict

import numpy as np

from fewlabel import recipe
from fewlabel.errors import counted, listing
from fewlabel.media import Medium, medium_of
from fewlabel.pool import chunks
from fewlabel.progress import log, progress
from fewlabel.store import ProjectFile
from fewlabel.tasks.predictions import Predictions
from fewlabel.training.evidence import chances_of, final_fit, weigh
from fewlabel.training.lookalikes import count_close, count_equal_in_a_view
from fewlabel.training.trainer import Snapshot, Trainer

PREDICTED_AT_ONCE = 1_000_000  # This is enough to fill a GPU or a cluster.


def predict_all(file: ProjectFile, snapshot: Snapshot, calibration: float = 1.0) -> Predictions:
    """Predict every item of the project. An item that cannot be read gets no prediction."""
    predictions, medium = file.task.predictions.blank(len(file.items), snapshot.classes), medium_of(file)
    present = np.flatnonzero(snapshot.pool.present)
    with progress("Predicting", len(present)) as advance:
        for part in chunks(present, PREDICTED_AT_ONCE):
            predictions.rows[part] = snapshot.predict(part, calibration).rows
            advance(len(part))
    if file.task.has_classes and medium.copies_share_labels:
        _doubt_lookalikes(file, medium, snapshot, predictions)
        if medium.shown_as == "text":
            _doubt_near_lookalikes(file, medium, snapshot, predictions)
        _label_copies(file, predictions)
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
    if not theirs:
        return predictions
    items, judge = np.fromiter(theirs, int), weigh(trainer) if file.task.has_classes else None
    chances = chances_of(judge, items, list(theirs.values()))[0] if judge else np.zeros(len(items))
    return predictions.with_labels(items, list(theirs.values()), chances)


def _label_copies(file: ProjectFile, predictions: Predictions) -> None:
    """Give each copy of a labelled item that item's label. It is certain if people gave all copies the same label."""
    answers, codes = file.log.state().answers, {name: code for code, name in enumerate(predictions.classes)}
    given: dict[bytes, Counter[str | None]] = defaultdict(Counter)
    for item, digest in file.items.digests_at(answers):
        if digest:
            given[digest][answers[item].label] += 1
    for item, digest in file.items.with_digests(given):
        label, agreeing = given[digest].most_common(1)[0]
        if label in codes and item < len(predictions):
            total = given[digest].total()
            row = predictions.rows[item]
            row["code"] = codes[label]
            row["confidence"] = 1 if agreeing == total else _chance(agreeing, total, len(codes))


def _doubt_lookalikes(file: ProjectFile, medium: Medium, snapshot: Snapshot, predictions: Predictions) -> None:
    """Cap the confidence in items that have a labelled item's features but other content. The model is too sure."""
    examples, original = snapshot.examples[snapshot.examples.ids >= 0], snapshot.pool.original
    is_alike = np.isin(original, original[examples.ids]) & snapshot.pool.present
    is_alike[examples.ids] = False
    alike = file.items.at(np.flatnonzero(is_alike).tolist())
    examples = examples[np.isin(original[examples.ids], original[np.flatnonzero(is_alike)])]
    given: dict[int, Counter[int]] = defaultdict(Counter)
    known = set()
    for item, target in zip(file.items.at(examples.ids.tolist()), examples.targets.tolist(), strict=True):
        given[original[item.position]][target] += 1
        known.add(medium.identity(item))
    strangers = [item for item in alike if medium.identity(item) not in known]
    for item in strangers:
        votes, row = given[original[item.position]], predictions.rows[item.position]
        ceiling = _chance(votes[int(row["code"])], votes.total(), len(snapshot.classes))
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
