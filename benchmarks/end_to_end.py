"""The whole job through the command line, with the true labels hidden and a script answering.

python benchmarks/end_to_end.py banking77.csv --label label --labels 800 --batch 50

A column `split` with the value `test` marks the test rows; otherwise they are a random quarter.
A folder of images has one subfolder a class.
"""

import argparse
import csv
import io
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import read_rows, timed


def hide_labels(source, label, folder):
    """Write the pool and the test items with no trace of their labels. Return both paths and both truths."""
    rng = np.random.default_rng(0)
    if source.is_dir():
        files, truths = rng.permutation(sorted(source.glob("*/*"))), ({}, {})
        for number, file in enumerate(files):
            part = int(number % 4 == 0)
            (folder / str(part)).mkdir(exist_ok=True)
            shutil.copy(file, folder / str(part) / f"{number}{file.suffix}")
            truths[part][f"{number}{file.suffix}"] = file.parent.name
        return (folder / "0", folder / "1"), truths
    rows = read_rows(source)
    is_test = [row.pop("split") == "test" if "split" in row else rng.random() < 0.25 for row in rows]
    paths, truths = (folder / "pool.csv", folder / "test.csv"), []
    for wanted, path in enumerate(paths):
        part = [row for row, test in zip(rows, is_test, strict=True) if test == wanted]
        truths.append({str(number): row.pop(label) for number, row in enumerate(part)})
        write_rows(path, part)
    return paths, truths


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--label", default="label")
    parser.add_argument("--labels", type=int, default=800)
    parser.add_argument("--batch", type=int, default=50)
    parser.add_argument("--program", default=shutil.which("fewlabel"), help="the fewlabel to run")
    args, seconds = parser.parse_args(), defaultdict(list)

    def run(*arguments):
        start = time.perf_counter()
        result = subprocess.run([args.program, *map(str, arguments)], capture_output=True, text=True, cwd=folder)
        seconds[arguments[0]].append(time.perf_counter() - start)
        if result.returncode:
            sys.exit(result.stderr)
        return result.stdout

    def table(*arguments):
        return list(csv.DictReader(io.StringIO(run(*arguments))))

    with TemporaryDirectory() as name:
        folder = Path(name)
        (pool, test), (pool_truth, test_truth) = hide_labels(args.source, args.label, folder)
        run("init", "job", pool)
        for _ in range(args.labels // args.batch):
            asked = table("ask", "job", "-n", args.batch)
            write_rows(folder / "answers.csv", [row | {"label": pool_truth[row["id"]]} for row in asked])
            run("tell", "job", "answers.csv")
        rest = [
            row["label"] == pool_truth[row["id"]] for row in table("export", "job") if row["label_source"] == "model"
        ]
        run("model", "job", "-o", "model")
        held_out = [row["label"] == test_truth[row["id"]] for row in table("predict", "model", test)]
        for _ in range(5):
            run("status", "job"), run("--help")
    print(f"{args.source.name}, {args.labels} labels: {np.mean(rest):.1%} of the other {len(rest):,} items are right,")
    print(f"and {np.mean(held_out):.1%} of the {len(held_out):,} test items. Median seconds:")
    print(", ".join(f"{command} {statistics.median(times):.2f}" for command, times in seconds.items()))
    peer = min(
        timed(lambda: subprocess.run([sys.executable, "-c", "import skactiveml.pool"], check=True)) for _ in range(3)
    )
    print(f"Importing skactiveml.pool takes {peer:.2f}.")


if __name__ == "__main__":
    main()
