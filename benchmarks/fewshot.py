"""`fewlabel study fewshot` over several sets, with and without the penalty, as one table.

python benchmarks/fewshot.py DATA... [--episodes 200] [--grouped omniglot]
"""

import argparse
from pathlib import Path

import numpy as np
from common import on_all_cores, print_header, print_row

from fewlabel.study import episodes
from fewlabel.study.data import load_labelled


def run(path, penalised, count, grouped):
    methods = episodes.methods(penalised)  # only the quick ones run to the end of each episode
    return episodes.run_episodes(load_labelled(path), methods, count, grouped, ["auto"] if penalised else methods)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--grouped", nargs="*", default=["omniglot"])
    parser.add_argument("--penalty", nargs="+", type=int, default=[1, 0], help="1 for with, 0 for without")
    args = parser.parse_args()
    runs = on_all_cores(run, [(p, on, args.episodes, p.stem in args.grouped) for on in args.penalty for p in args.data])
    for penalised in args.penalty:
        names, results = list(episodes.methods(penalised)), [next(runs) for _ in args.data]
        print_header("With the penalty" if penalised else "Without it", *names)
        for row in episodes.table(np.concatenate(results), names):
            print_row(*row)
        for path, result in zip(args.data, results, strict=True):
            print_row(f"{path.stem}, within 1", f"{result[:, 0, 3].mean():.2f}", *episodes.table(result, names)[-1][2:])


if __name__ == "__main__":
    main()
