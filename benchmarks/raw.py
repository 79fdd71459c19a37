"""The saving from a raw file with no flags, so that the choice of features counts too.

python benchmarks/raw.py FILES --stored peers.json

Each CSV file has the columns `label` and `split`; the rows whose split is `train` are the pool. The stored curves are
{set: {"labels": [...], "best_name": ..., "best": [...], "release": [...]}}, in percent of the file.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import geometric_mean, on_all_cores, print_header, print_row, read_rows

from fewlabel import Project
from fewlabel.study.simulation import saving

LARGEST_SAVING = 10  # One set must not carry the mean.


def shuffled(path, split, seed):
    """Return the rows of one split without their labels, and the labels."""
    rows = [row for row in read_rows(path) if row.pop("split") == split]
    rows = [rows[number] for number in np.random.default_rng(seed).permutation(len(rows))]
    return rows, np.array([row.pop("label") for row in rows])


def answering(folder, rows, labels, counts, batch, seed):
    """Yield the project whenever it has one of these numbers of answers."""
    project = Project.create(Path(folder, "job"), rows, seed=seed)
    for count in range(batch, counts[-1] + 1, batch):
        ids = [question["id"] for question in project.ask(batch)]
        project.tell(ids, [str(labels[int(id)]) for id in ids])
        if count in counts:
            yield project


def share_right(table, labels):
    return np.mean(np.array([row["label"] for row in table]) == labels)


def curve(path, counts, seed):
    rows, labels = shuffled(path, "train", seed)
    with TemporaryDirectory() as folder:
        return [share_right(job.export(), labels) for job in answering(folder, rows, labels, counts, counts[0], seed)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--stored", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    stored, savings = json.loads(args.stored.read_text()), []
    paths = [path for path in args.data if path.stem in stored]
    runs = on_all_cores(curve, [(path, stored[path.stem]["labels"], s) for path in paths for s in range(args.seeds)])
    print_header("Set", "Budget", "Best peer", "Saving", "Over 0.2.0", "File right", "The peer's", "0.2.0's")
    for path in paths:
        peer, ours = stored[path.stem], np.mean([next(runs) for _ in range(args.seeds)], axis=0)
        counts, others = np.array(peer["labels"]), [np.array(peer[name]) / 100 for name in ("best", "release")]
        savings.append([min(saving(counts, ours, other), LARGEST_SAVING) for other in others])
        figures = [*(f"{ratio:.2f}" for ratio in savings[-1]), *(f"{scores[-1]:.1%}" for scores in (ours, *others))]
        print_row(path.stem, f"{counts[-1]:,}", peer["best_name"], *figures)
    means = (f"{geometric_mean(column):.2f}" for column in np.transpose(savings))
    print_row("Geometric mean", "", "", *means, "", "", "")


if __name__ == "__main__":
    main()
