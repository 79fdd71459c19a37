"""The labels that it takes to meet a goal, through `Project`, with nothing chosen in hindsight.

python benchmarks/goals.py accuracy|shares DATA... [--seeds 3]

DATA is a set of features, or a CSV file whose true labels are in `label`. A column `predicted` is used as such.
For `shares`, PEERS_PYTHON names a Python that has ppi-python.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
from common import ask_peer, geometric_mean, on_all_cores, print_header, print_row, read_rows
from scipy.stats import beta

from fewlabel import Project
from fewlabel.trust import Sample, Total
from fewlabel.trust.audit import RISK

ACCURACY, MARGIN, BATCH = 0.95, 0.03, 20


def prepared(path, folder, seed, sources="given"):
    """Return the source in a random order, the options for it, and its true labels."""
    rng = np.random.default_rng(seed)
    if path.suffix == ".npz":
        data = np.load(path)
        order = rng.permutation(np.flatnonzero(~data["test"]))
        np.save(folder / "x.npy", data["X"][order].astype(np.float32))
        return folder / "x.npy", {}, data["y"][order].astype(str)
    rows = list(rng.permutation([row for row in read_rows(path) if row.pop("split", "train") == "train"]))
    truth = np.array([row.pop("label") for row in rows])
    if "predicted" not in rows[0]:
        return rows, {}, truth
    if sources == "none":
        return [{"text": row["text"]} for row in rows], {}, truth
    if sources == "shuffled":
        for row, label in zip(rows, rng.permutation([row["predicted"] for row in rows]).tolist(), strict=True):
            row["predicted"] = label
    return rows, {"predicted": "predicted", "predicted_confidence": "confidence"}, truth


def finish(project, truth):
    """Answer until the goal is met, and return the total that was forecast after each batch."""
    forecasts = []
    while ids := [question["id"] for question in project.ask(BATCH)]:
        project.tell(ids, truth[list(map(int, ids))])
        forecasts.append(len(project.labels) + project.goal.report(project.file)["answers_left"])
    return forecasts


def exported(project):
    return np.array([row.get("fewlabel_label", row.get("label")) for row in project.export()])


def accuracy_job(path, seed, sources):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        source, options, truth = prepared(path, Path(folder), seed, sources)
        project = Project.create(Path(folder, "p"), source, accuracy=ACCURACY, seed=seed, **options)
        forecasts, labels = finish(project, truth), len(project.labels)
        halfway = abs(forecasts[len(forecasts) // 2] - labels) / (labels / 2)
        checks = project.status()["goal"]["blind_answers"]
        return len(truth), labels, checks, np.mean(exported(project) == truth), halfway


def shares_job(path, seed, sources):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        source, options, truth = prepared(path, Path(folder), seed, sources)
        project = Project.create(Path(folder, "p"), source, shares=MARGIN, seed=seed, **options)
        finish(project, truth)
        audit, labels = project.file.audit(max(project.file.log.state().audits)), len(project.labels)
        names = np.array(project.file.log.state().audit_classes(max(project.file.log.state().audits)))
        right = np.mean(exported(project) == truth)
    rng, classes = np.random.default_rng(seed), np.unique(truth)
    classes = classes[:1] if len(classes) == 2 else classes
    trained = len(truth) - len(audit.items)
    with_ppi, missed = ppi(truth[audit.items], names[audit.predicted], classes, rng)
    return right, labels, survey(truth, classes, rng), fixed_survey(truth, classes), trained + with_ppi, missed


def survey(truth, classes, rng):
    """Random labels with the same bets, so that all intervals hold together whenever one stops."""
    order = rng.permutation(len(truth))
    for count in range(BATCH, len(truth), BATCH):
        sample = Sample.of_draws(np.ones(len(truth)), order[:count])
        totals = (Total(sample, 1.0 * (truth[order[:count]] == name)) for name in classes)
        intervals = (total.interval(RISK / len(classes)) for total in totals)
        if all(max(high - estimate, estimate - low) <= MARGIN * len(truth) for estimate, low, high in intervals):
            return count
    return len(truth)


def fixed_survey(truth, classes):
    """Clopper–Pearson intervals at one size, which is chosen with the true shares in view."""
    shares, tail = np.array([np.mean(truth == name) for name in classes]), RISK / len(classes) / 2
    for count in range(BATCH, len(truth)):
        worth = count / (1 - count / len(truth))  # Draws without replacement are worth more.
        hits = shares * worth
        low, high = beta.ppf(tail, hits, worth - hits + 1), beta.isf(tail, hits + 1, worth - hits)
        if np.maximum(high - shares, shares - low).max() <= MARGIN:
            return count
    return len(truth)


def ppi(truth, predicted, classes, rng, runs=20):
    """Run ppi_py on our frozen model until it claims the margin. Return its mean draws, and how often it was wrong."""
    labels, guesses = ((1.0 * (values[:, None] == classes)).tolist() for values in (truth, predicted))
    orders = [rng.permutation(len(truth)).tolist() for _ in range(runs)]
    job = {"labels": labels, "guesses": guesses, "orders": orders, "batch": BATCH, "margin": MARGIN, "risk": RISK}
    return np.mean(ask_peer("ppi_peer.py", job), axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["accuracy", "shares"])
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sources", choices=["given", "none", "shuffled"], default="given")
    args = parser.parse_args()
    if args.goal == "accuracy":
        job, formats = accuracy_job, [",.0f", ",.0f", ",.0f", ".1%", ".0%"]
        print_header("Set", "Rows", "Labels", "Blind checks among them", "File right", "Forecast off at half-way")
    else:
        job, formats = shares_job, [".0%", ",.0f", ",.0f", ",.0f", ",.0f", ".0%"]
        print_header("Set", "File right", "Labels", "Survey", "Survey of fixed size", "ppi_py", "ppi_py wrong")
    results = on_all_cores(job, [(path, seed, args.sources) for path in args.data for seed in range(args.seeds)])
    labels = []
    for path in args.data:
        means = np.mean([next(results) for _ in range(args.seeds)], axis=0)
        print_row(f"{path.parent.name}/{path.stem}", *map(format, means, formats, strict=True))
        labels.append(means[1])
    print(f"Geometric mean of the labels: {geometric_mean(labels):,.0f}")


if __name__ == "__main__":
    main()
