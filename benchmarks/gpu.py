"""The work on a pool, with a GPU and on the same machine's CPU: the times, and whether the results match.

python benchmarks/gpu.py banking77.npz [--size 1000000]

Both get the same 1,000 labels. The times leave out the start of PyTorch and CUDA.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from common import grown, in_own_process, print_header, print_row, timed

from fewlabel import Learner
from fewlabel.pool.geometry import geometry_of
from fewlabel.study.data import load_labelled

LABELS, ROUNDS = 1000, 10


def measure(path, size, device):
    os.environ["FEWLABEL_DEVICE"] = device
    pool, _ = load_labelled(path).split(0)
    features, labels = grown(pool.features, pool.labels, size)
    geometry_of(Learner(features[:3000]).pool)  # warms up
    results = {}
    for head, strategy in (("auto", "auto"), ("softmax", "margin"), ("softmax", "entropy"), ("softmax", "confidence")):
        learner, times, picks = Learner(features, head=head, strategy=strategy), [], []
        if head == "auto":
            seconds = timed(lambda: geometry_of(learner.pool))  # noqa: B023
            neighbours = geometry_of(learner.pool).neighbours
            results["preparation, by neighbours"] = seconds, [set(row) for row in neighbours.tolist()]
        learner.tell(np.arange(LABELS - 10 * ROUNDS), labels[: LABELS - 10 * ROUNDS])
        for start in range(LABELS - 10 * ROUNDS, LABELS, 10):
            learner.tell(np.arange(start, start + 10), labels[start : start + 10])
            times.append(timed(lambda: picks.append(set(learner.ask(10).tolist()))))  # noqa: B023
            learner.release()
        results[f"{strategy} round, by picks"] = float(np.median(times)), picks
        if head == "auto":
            seconds = timed(lambda: picks.append(learner.predict()))  # noqa: B023
            results["scoring every item, by labels"] = seconds, [set(enumerate(picks.pop().tolist()))]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    cpu, gpu = (in_own_process(measure, args.data, args.size, device) for device in ("cpu", args.device))
    print_header("Work, and how it is compared", "CPU", "GPU", "Speed-up", "Alike")
    for name, (seconds, outcome) in cpu.items():
        alike = np.mean([len(one & other) / len(one) for one, other in zip(outcome, gpu[name][1], strict=True)])
        print_row(name, f"{seconds:.3f} s", f"{gpu[name][0]:.3f} s", f"{seconds / gpu[name][0]:.1f}×", f"{alike:.2%}")


if __name__ == "__main__":
    main()
