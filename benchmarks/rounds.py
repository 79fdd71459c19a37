"""The time of a round (a refit and a batch of 10) at 1,000 labels, beside the peers'.

python benchmarks/rounds.py banking77.npz --sizes 10000 100000 --methods margin auto
"""

import argparse
from pathlib import Path

import numpy as np
from common import grown, in_own_process, peak_memory_gib, print_header, print_row, timed

from fewlabel import Learner
from fewlabel.study.data import load_labelled

LABELS, ROUNDS = 1000, 9
RIVALS = {"auto": ["margin", "herding"]}
QUADRATIC = {"herding", "badge"}  # the peer needs gigabytes at 10,000 items


def contender(tool, method, features, labels):
    if tool == "fewlabel":
        return Learner(features, head="auto" if method == "auto" else "softmax", strategy=method)
    from peers import ActiveML, ByHand

    classes = np.unique(labels)
    return ByHand(features, classes) if tool == "by hand" else ActiveML(features, classes, name=method)


def measure(path, size, tool, method):
    pool, _ = load_labelled(path).split(0)
    features, labels = grown(pool.features, pool.labels, size)
    learner = contender(tool, method, features, labels)
    learner.tell(np.arange(LABELS - 10), labels[: LABELS - 10])

    def one_round():
        ids = learner.ask(10)
        learner.tell(ids, labels[ids])

    first, times = timed(one_round), []
    while len(times) < ROUNDS and (len(times) < 2 or sum(times) < 5):
        times.append(timed(one_round))
    return float(np.median(times)), first, peak_memory_gib()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--methods", nargs="+", default=["margin", "auto"])
    args = parser.parse_args()
    print_header(
        "Items", "Method", "First round", "Round", "Peak memory", "Peer", "Its round", "Its memory", "Speed-up"
    )
    for size in args.sizes:
        peers = {}
        for method in args.methods:
            ours, first, memory = in_own_process(measure, args.data, size, "fewlabel", method)
            rivals = [("scikit-activeml", name) for name in RIVALS.get(method, [method])]
            for rival in rivals + [("by hand", "margin")] * (method in ("margin", "entropy", "confidence")):
                if size > 10_000 and rival[1] in QUADRATIC:
                    continue
                if rival not in peers:
                    peers[rival] = in_own_process(measure, args.data, size, *rival)
                theirs, _, their_memory = peers[rival]
                print_row(
                    *(f"{size:,}", method, f"{first:.2f} s", f"{1000 * ours:,.0f} ms", f"{memory:.2f} GiB"),
                    *(" ".join(rival), f"{1000 * theirs:,.0f} ms", f"{their_memory:.2f} GiB", f"{theirs / ours:.1f}×"),
                )


if __name__ == "__main__":
    main()
