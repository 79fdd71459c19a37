"""How often a goal's promises fail, in whole jobs through `Project` with people who behave as people do.

python benchmarks/promises.py FEATURES_FOLDER [--jobs 500] [--loosen 15] [--sets ...]

Each job meets an accuracy and then a margin for the shares, or the other way round. Two people share the work. They
leave rows blank, the wrongly labelled ones most of all, and take answers back. Part of the file is added later.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
from common import on_all_cores, print_header, print_row
from sklearn.decomposition import PCA

from fewlabel import Project
from fewlabel.names import names_in_set, set_text
from fewlabel.trust import audit

ACCURACY, MARGIN, BATCH, ROWS = 0.9, 0.06, 40, 1000
PROMISES = ("Accuracy", "Shares", "Source's accuracy", "A class's recall")


def from_features(path, rng):
    data = np.load(path)
    chosen = rng.choice(len(data["y"]), ROWS, replace=False)
    return PCA(8, random_state=0).fit_transform(data["X"][chosen].astype(np.float32)), data["y"][chosen]


def sorted_file(folder, rng):
    """The rows are in order of class, so the part that is added later has classes that nobody has seen."""
    X, y = from_features(folder / "eurosat.npz", rng)
    order = np.argsort(y, kind="stable")
    return X[order], y[order], None


def hidden_errors(folder, rng):
    """The model is sure and wrong: an eighth of the rows has another label than its features suggest."""
    X, y = from_features(folder / "sms_spam.npz", rng)
    return X, np.where(rng.random(ROWS) < 0.125, 1 - y, y), None


def sure_source(folder, rng):
    """There are no features, and a source is wrong just where it claims to be surest."""
    y = np.load(folder / "trec.npz")["y"][:ROWS]
    is_wrong = rng.random(ROWS) < 0.125
    confidence = np.where(is_wrong, 0.999, rng.uniform(0.9, 1, ROWS).round(3))
    return None, y, (np.where(is_wrong, (y + 1) % 6, y), np.where(rng.random(ROWS) < 0.5, 0.999, confidence))


def source_and_model(folder, rng):
    X, y = from_features(folder / "cifar10.npz", rng)
    return X, y, (np.where(rng.random(ROWS) < 0.2, rng.integers(10, size=ROWS), y), rng.uniform(0.5, 1, ROWS).round(2))


def several_labels(folder, rng):
    """Each label is a group of classes. A twelfth of the rows gains another at random, and the last label is rare."""
    X, y = from_features(folder / "eurosat.npz", rng)
    marks = np.c_[y < 4, y % 2 == 0, y > 6, (y == 5) & (rng.random(ROWS) < 0.15)]
    marks[rng.random(ROWS) < 1 / 12, 2] = True
    return X, np.array([set_text(np.array(list("abcd"))[row]) for row in marks]), None


SETS = {one.__name__: one for one in (sorted_file, hidden_errors, sure_source, source_and_model, several_labels)}


def as_columns(X, source, rows):
    columns = {"id": list(rows)}
    if X is not None:
        columns |= {f"x{number}": column[rows].tolist() for number, column in enumerate(X.T)}
    if source:
        columns |= {"predicted": source[0][rows].tolist(), "sureness": source[1][rows].tolist()}
    return columns


def work(project, truth, is_hard, rng):
    """One person's batch comes back only after the other's next one."""
    people, waiting = [project.acting_as("ann"), project.acting_as("bob")], []
    while True:
        person = people[rng.integers(2)]
        if batch := [int(question["id"]) for question in person.ask(BATCH)]:
            waiting.append((person, np.array(batch)))
        if not waiting:
            return
        if len(waiting) > 1 or not batch or rng.random() < 0.7:
            person, ids = waiting.pop(rng.integers(len(waiting)))
            is_blank = rng.random(len(ids)) < np.where(is_hard[ids], 0.2, 0.01)
            if person.tell(ids, np.where(is_blank, "", truth[ids])) and rng.random() < 0.05:
                person.undo()


def failures(project, truth, source):
    """Check every statement that the project makes now. A promise that is not made counts as NaN."""
    status, truth = project.status(), truth[: len(project.file.items)]
    assert status["goal"]["done"]
    failed = dict.fromkeys(PROMISES, np.nan)

    def misses(interval, value):
        return not interval["low"] - 1e-9 <= value <= interval["high"] + 1e-9

    def have(name, labels):
        return np.array([name in names_in_set(label) for label in labels])

    shares = project.shares() if status["audit"] else {}
    failed["Shares"] = any(misses(one, have(name, truth).mean()) for name, one in shares.items())
    if source and (accuracy := status["sources"]["predicted"]["accuracy"]):
        failed["Source's accuracy"] = misses(accuracy, np.mean(source[0][: len(truth)].astype(str) == truth))
    if status["goal"]["kind"] == "accuracy":
        labels = np.array([set_text(np.atleast_1d(row["label"])) for row in project.export()])
        failed["Accuracy"] = np.mean(labels == truth) < ACCURACY
        if first := status["goal"]["classes"].get(name := truth[0].split(";")[0]):
            failed["A class's recall"] = misses(first["recall"], have(name, labels)[have(name, truth)].mean())
    return list(failed.values())


def job(name, folder, seed, loosen):
    logging.disable(logging.WARNING)
    audit.RISK = 0.05 * loosen
    rng = np.random.default_rng(seed)
    X, y, source = SETS[name](folder, rng)
    truth, first = y.astype(str), ROWS if rng.random() < 0.5 else int(0.75 * ROWS)
    is_hard = source[0] != y if source else y != max(np.unique(y), key=list(y).count)
    options = {"predicted": "predicted", "predicted_confidence": "sureness"} if source else {}
    goals, seen = rng.permutation([{"accuracy": ACCURACY}, {"shares": MARGIN}]), []
    with tempfile.TemporaryDirectory() as place:
        # No promise depends on the head, so a quick one serves.
        options |= {"task": "multilabel", "head": "logistic"} if name == "several_labels" else {"head": "softmax"}
        project = Project.create(place, as_columns(X, source, np.arange(first)), id="id", **options)
        for goal in goals:
            project.set_goal(**goal)
            work(project, truth, is_hard, rng)
            seen.append(failures(project, truth, source))
        if first < ROWS:
            project.add(as_columns(X, source, np.arange(first, ROWS)))
            project.set_goal(accuracy=ACCURACY)
            work(project, truth, is_hard, rng)
            seen.append(failures(project, truth, source))
        return [*np.fmax.reduce(np.array(seen, float)), len(project.labels)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--loosen", type=float, default=1, help="Multiply the risk by this, to see the check fail.")
    parser.add_argument("--sets", nargs="+", default=list(SETS))
    args = parser.parse_args()
    print_header("Set", *PROMISES, "Labels")
    for name in args.sets:
        results = np.array(
            list(on_all_cores(job, [(name, args.folder, seed, args.loosen) for seed in range(args.jobs)]))
        )
        made = [column[~np.isnan(column)] for column in results[:, :-1].T]
        print_row(name, *(f"{one.mean():.1%}" if len(one) else "" for one in made), f"{results[:, -1].mean():.0f}")


if __name__ == "__main__":
    main()
