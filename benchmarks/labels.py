"""How many times fewer labels the default learner needs than the best peer, chosen for each set in hindsight.

python benchmarks/labels.py DATA... [--label COL] [--peers margin falcun dropquery herding] [--plot curves.png]

DATA is anything that `fewlabel simulate` reads. The peers run live, unless --stored names a JSON file of curves:
{set: {"labels": [...], "best_name": ..., "best": [...], "margin": [...], "random": [...]}}, in percent.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from common import geometric_mean, on_all_cores, print_header, print_row

from fewlabel import Learner
from fewlabel.study.data import LabelledData, load_labelled
from fewlabel.study.figures import figure
from fewlabel.study.simulation import learning_curve, saving, schedule


def curve(data, counts, seed, peer):
    pool, test = data.split(seed)
    if peer:
        from peers import ActiveML

        return learning_curve(ActiveML(pool.features, np.unique(pool.labels), seed, peer), pool, test, counts)
    return learning_curve(Learner(pool.features, seed=seed), pool, test, counts)


def numbered(path, label=None):
    data = load_labelled(path, label)
    return LabelledData(data.features, np.unique(data.labels, return_inverse=True)[1], data.test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--label")
    parser.add_argument("--peers", nargs="+", default=["margin", "falcun", "dropquery"])
    parser.add_argument("--stored", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    stored = json.loads(args.stored.read_text()) if args.stored else None
    sets = {path.stem: numbered(path, args.label) for path in args.data if not stored or path.stem in stored}
    counts = {n: np.array(stored[n]["labels"]) if stored else schedule(data.split(0)[0]) for n, data in sets.items()}
    methods = [None, *([] if stored else dict.fromkeys([*args.peers, "margin", "random"]))]
    runs = on_all_cores(curve, [(sets[n], counts[n], s, m) for n in sets for m in methods for s in range(args.seeds)])
    print_header("Set", "Best peer", "Saving", "Over margin", "Over random", "Accuracy at 1/4 budget", "At the budget")
    savings, drawn = [], {}
    for name in sets:
        curves = {method: np.mean([next(runs) for _ in range(args.seeds)], axis=0) for method in methods}
        ours, at = curves.pop(None), counts[name]
        if stored:
            curves = {method: np.array(stored[name][method]) / 100 for method in ("best", "margin", "random")}
        best = min(curves, key=lambda method: saving(at, curves["random"], curves[method])) if not stored else "best"
        best_name = stored[name]["best_name"] if stored else best
        savings.append([saving(at, ours, curves[method]) for method in (best, "margin", "random")])
        accuracies = [[np.interp(at[-1] * share, at, c) for c in (ours, curves[best])] for share in (0.25, 1)]
        print_row(name, best_name, *(f"{s:.2f}" for s in savings[-1]), *(f"{a:.1%} v {b:.1%}" for a, b in accuracies))
        drawn[name] = at, {"fewlabel": ours, "best peer": curves[best], "random": curves["random"]}
    print_row("Geometric mean", "", *(f"{geometric_mean(column):.2f}" for column in np.transpose(savings)), "", "")
    if args.plot:
        plot(args.plot, drawn)


def plot(path, drawn):
    columns = min(4, len(drawn))
    with figure(path, columns, -(-len(drawn) // columns), (2.9, 2.2)) as panels:
        for axes, (name, (counts, curves)) in zip(panels, drawn.items(), strict=False):
            for method, scores in curves.items():
                axes.semilogx(counts, 100 * scores, label=method)
            ticks = [tick for tick in (10, 30, 100, 300, 1000) if counts[0] <= tick <= counts[-1]]
            axes.set(title=name, xticks=ticks, xticklabels=ticks)
            axes.minorticks_off()
        panels[0].legend()
        panels[0].figure.supxlabel("Labels")
        panels[0].figure.supylabel("Test accuracy (%)")


if __name__ == "__main__":
    main()
