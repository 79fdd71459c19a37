"""Unfamiliar items and drift, with a fifth of the classes held out of the project.

python benchmarks/novelty.py DATA/features/*.npz DATA/raw/banking77.csv
python benchmarks/novelty.py DATA/features/banking77.npz --size 200000 --seeds 1
"""

import argparse
import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import grown, print_header, print_row, read_rows
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from fewlabel import Learner, Project
from fewlabel.arrays import unit
from fewlabel.novelty import Reference, Surroundings, drift_in
from fewlabel.pool import Pool
from fewlabel.pool.pool import row_hashes
from fewlabel.trust.calibration import calibration_error, reliability

NEW_SHARE, MOST_NEW = 0.25, 3500
COMPARED_AT = 0.05  # The rate of false alarms at which the methods are compared.
BATCH, MOST_LABELS = 10, 150
BATCH_SIZES, TRIALS = (3, 10, 100, 1000), 200
OWN_TEXTS, NEW_TEXTS = 600, 100
SMALL_PROJECTS = (30, 100, 500)


def load(path, size):
    """Return the items, their labels, and what makes a source of some items."""
    if path.suffix == ".csv":
        rows = read_rows(path)
        texts, labels = (np.array([row[name] for row in rows], object) for name in ("text", "label"))
        return texts, labels.astype(str), lambda items, _: items.tolist()
    data = np.load(path)
    features, labels = grown(data["X"].astype(np.float32), data["y"].astype(str), size or len(data["y"]))
    return features, labels, lambda items, place: np.save(place, items) or place


def answer(project, count, labels):
    items = [int(question["id"]) for question in project.ask(count)]
    project.tell(items, labels[items])
    return items


def separation(scores, is_foreign):
    caught = scores[is_foreign] > np.quantile(scores[~is_foreign], 1 - COMPARED_AT)
    return np.array([roc_auc_score(is_foreign, scores), caught.mean()])


def doubt(probabilities):
    """This is 1 less the largest probability, without the rounding that would tie the surest items."""
    return np.sort(probabilities, axis=1)[:, :-1].sum(axis=1, dtype=float)


def neighbour_distances(pool, known, new):
    """Yield the distance to the k-th of the `known` items: Euclidean, cosine, and cosine after the pool's scaling."""
    for form in (np.asarray, unit, lambda rows: unit(pool.scaling(rows))):
        distances, _ = NearestNeighbors(n_neighbors=50, algorithm="brute").fit(form(known)).kneighbors(form(new))
        yield from distances[:, [0, 2, 9, 49]].T


def labels_to_find(project, labels, held_out):
    """Count the answers until each held-out class has one, and give the mean. A class not found counts as the most."""
    told = []
    while len(told) < MOST_LABELS and not set(told) >= set(held_out):
        told += labels[answer(project, BATCH, labels)].tolist()
    return np.mean([told.index(name) + 1 if name in told else MOST_LABELS for name in held_out])


def drift_rate(reference, judged, size, rng):
    return np.mean([drift_in(rng.permutation(judged)[:size], reference).has_drifted for _ in range(TRIALS)])


def small_projects(project, model, new, rng):
    """Give the false alarms of the mark and of drift, if a project has only a few of these items."""
    pool, rates = project.trainer.pool(), []
    chances = model.score_pool(pool, np.arange(len(pool)), np.asarray)
    for size in SMALL_PROJECTS:
        drifts = []
        for _ in range(5):
            few = rng.choice(np.flatnonzero(pool.distinct), size, replace=False)
            surroundings = Surroundings.fit(pool, few)
            hashes = np.sort(row_hashes(pool.rows(few)))
            reference = Reference.fit(surroundings, hashes, chances[few[surroundings.fitted]])
            drifts.append(drift_in(reference.judge(Pool(new), rng.permutation(len(new))[:500]), reference))
        rates.append(np.mean([(one.unfamiliar / one.items, one.has_drifted) for one in drifts], axis=0))
    return np.array(rates)


def measure(path, size, seed, folder):
    items, labels, as_source = load(path, size)
    rng, classes = np.random.default_rng(seed), np.unique(labels)
    held_out = rng.permutation(classes)[: max(len(classes) // 5, 1)]
    is_new = rng.random(len(items)) < min(NEW_SHARE, MOST_NEW / len(items))
    is_old = ~is_new & ~np.isin(labels, held_out)
    labels, source = np.r_[labels[is_old], labels[is_new]], as_source(items[is_new], folder / "new.npy")
    project = Project.create(folder / "project", as_source(items[is_old], folder / "old.npy"))
    told = [item for _ in range(6) for item in answer(project, max(600, 16 * len(classes)) // 12, labels)]

    predictor, pool, truth = project.predictor(), project.trainer.pool(), labels[is_old.sum() :]
    new, reference, is_foreign = predictor.features(source), predictor.reference, np.isin(truth, held_out)
    judged, outputs = reference.judge(Pool(new), np.arange(len(new))), predictor.model.predict(new)
    plain = Learner(pool, head="softmax")
    plain.tell(told, labels[told])
    scores = {
        "probability": [doubt(outputs), doubt(plain.predict_proba(new))],
        "labelled": neighbour_distances(pool, pool.rows(np.array(told)), new),
        "all": neighbour_distances(pool, pool.features, new),
        "ours": [judged["score"]],
    }
    found = {name: np.array([separation(one, is_foreign) for one in forms]) for name, forms in scores.items()}

    is_marked, is_right = (
        reference.is_unfamiliar(judged["score"]),
        np.take(predictor.classes, outputs.argmax(1)) == truth,
    )
    before = outputs.max(axis=1)
    after = project.task.hedged(before, reference.trust(judged["score"]), outputs.shape[1])
    familiar, foreign = judged[~is_foreign], judged[is_foreign]
    bins = (reliability(one[~is_foreign], is_right[~is_foreign], np.ones(len(familiar))) for one in (before, after))
    found["marks"] = [is_marked[~is_foreign].mean(), is_marked[is_foreign].mean(), *map(calibration_error, bins)]
    found["marks"] += [before[is_foreign].mean(), after[is_foreign].mean()]
    found["drift"] = [drift_rate(reference, familiar, size, rng) for size in BATCH_SIZES]
    found["drift"] += [drift_rate(reference, foreign, 100, rng), drift_rate(reference, judged, 1000, rng)]
    found["small"] = small_projects(project, predictor.model, new[~is_foreign], rng)

    project.add(source)
    project.trainer.update()
    without = Project(shutil.copytree(folder / "project", folder / "copy"))
    without.trainer.drifted = lambda avoid: []
    found["add"] = [
        bool(project.status()["drift"]),
        *(labels_to_find(one, labels, held_out) for one in (without, project)),
    ]
    return found


def other_domains(paths):
    """Each file's texts make a project, and a sample of every file's other texts is predicted."""
    rng, samples = np.random.default_rng(0), {path.stem: read_rows(path) for path in paths}
    samples = {name: rng.permutation(rows)[: OWN_TEXTS + NEW_TEXTS] for name, rows in samples.items()}
    print_header("Project", *samples)
    for name, rows in samples.items():
        with TemporaryDirectory() as folder:
            project = Project.create(Path(folder, "project"), [row["text"] for row in rows[:OWN_TEXTS]])
            project.tell(range(OWN_TEXTS // 3), [row["label"] for row in rows[: OWN_TEXTS // 3]])
            model = project.predictor()
            drifts = (model.predict([row["text"] for row in one[-NEW_TEXTS:]]).drift for one in samples.values())
            print_row(name, *(f"{one.unfamiliar / one.items:.0%}{', drift' * one.has_drifted}" for one in drifts))


def mean_over_seeds(path, size, seeds):
    runs = []
    for seed in range(seeds):
        with TemporaryDirectory() as folder:
            runs.append(measure(path, size, seed, Path(folder)))
    means = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
    # A baseline gets the best of its forms for each set and measure, in hindsight.
    means["scores"] = np.array([means[name].max(axis=0) for name in ("probability", "labelled", "all", "ours")]).T
    return means


def print_table(results, part, unit, *header):
    print()
    print_header("Set", *header)
    rows = {name: unit * result[part].ravel() for name, result in results.items()}
    for name, row in (rows | {"Mean": np.mean(list(rows.values()), axis=0)}).items():
        print_row(name, *(f"{value:.1f}" for value in row))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--size", type=int, help="Grow each set of features to this many rows.")
    parser.add_argument("--domains", action="store_true", help="Predict each file of texts with the others' models.")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.domains:
        other_domains(arguments.sets)
        return
    results = {
        path.name.removesuffix(".npz"): mean_over_seeds(path, arguments.size, arguments.seeds)
        for path in arguments.sets
    }
    methods = ("probability", "nearest labelled", "nearest of all", "fewlabel")
    print_table(results, "scores", 100, *(f"{kind}: {name}" for kind in ("AUROC", "Caught") for name in methods))
    changes = (
        f"{what} {when}" for what in ("Calibration error", "Held-out confidence") for when in ("before", "after")
    )
    print_table(results, "marks", 100, "False alarms", "Held-out marked", *changes)
    print_table(results, "drift", 100, *(f"{size} familiar" for size in BATCH_SIZES), "100 held-out", "1000 mixed")
    print_table(results, "small", 100, *(f"{size}: {kind}" for size in SMALL_PROJECTS for kind in ("marks", "drift")))
    print_table(results, "add", np.array([100, 1, 1]), "Drift found", "Labels before", "Labels after")


if __name__ == "__main__":
    main()
