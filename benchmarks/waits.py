"""The waits at the start and at the end of a large job, beside another release's.

python benchmarks/waits.py banking77.npz --beside OTHER_CHECKOUT/src

The two releases take turns, and each time is a median. The first `ask` is timed with no labels and with 1,000, both
with nothing prepared. The last column is the share of the export's labels that equal the full model's.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import grown, print_header, print_row, timed

import fewlabel
from fewlabel.study.data import load_labelled

LABELS = 1000
STEPS = ("First ask", "With 1,000 labels", "audit", "export")


def job(folder, source):
    """Yield each of the `STEPS` as a function, after doing what must come before it."""

    def run(command):
        environment = os.environ | {"PYTHONPATH": str(source.resolve())}
        command = [sys.executable, "-m", "fewlabel", *command.split()]
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)

    folder.mkdir()
    run("init job ../x.npy")
    os.sync()
    yield lambda: run("ask job -o first.csv")
    run("tell job ../answers.csv")
    for path in folder.glob("job/cache/*.npz"):
        path.unlink()
    yield lambda: run("ask job -o batch.csv")
    yield lambda: run("audit job -n 400 -o audit.csv")
    yield lambda: run("export job -o all.csv")


def like_full_model(folder):
    snapshot = fewlabel.Project(folder / "job").trainer.snapshot()
    full = snapshot.predict(np.arange(LABELS, len(snapshot.pool))).labels()
    return np.mean(pl.read_csv(folder / "all.csv")["label"][LABELS:].to_numpy() == full)


def compare(path, size, sources, repeats):
    pool, _ = load_labelled(path).split(0)
    with TemporaryDirectory() as name:
        folder, times = Path(name), defaultdict(list)
        file = np.lib.format.open_memmap(folder / "x.npy", "w+", np.float16, (size, pool.features.shape[1]))
        labels = grown(pool.features, pool.labels, size, file)[1]
        file.flush()
        (folder / "answers.csv").write_text("id,label\n" + "".join(f"{id},c{labels[id]}\n" for id in range(LABELS)))
        for turn in range(repeats):
            for side, source in enumerate(sources):
                for step, work in zip(STEPS, job(folder / f"{turn}-{side}", source), strict=True):
                    times[step, side].append(timed(work))
        pairs = ([np.median(times[step, side]) for side in (0, 1)] for step in STEPS)
        cells = (f"{ours:.1f} v {theirs:.1f} s, {theirs / ours:.1f}×" for ours, theirs in pairs)
        print_row(path.stem, f"{size:,}", *cells, f"{like_full_model(folder / '0-0'):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--beside", type=Path, required=True, help="the folder src of the other release")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print_header("Set", "Items", *STEPS, "Labels alike")
    for path in args.data:
        for size in args.sizes:
            compare(path, size, [Path(fewlabel.__file__).parents[1], args.beside], args.repeats)


if __name__ == "__main__":
    main()
