"""Reading large tables: `init` beside pandas and scikit-learn, and the memory of a whole job. Linux only.

python benchmarks/reading.py --rows 1000000 --job-rows 10000000

The peer reads the file, scales its numbers and makes indicators of its categories, and stores nothing. Its time is
given both as a script's, like that of `init`, and without its imports.
"""

import argparse
import csv
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from commands import run
from common import print_header, print_row, timed

PEER = """
import sys, time
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

start, name = time.perf_counter(), sys.argv[1]
style = {"sep": ";", "decimal": ",", "parse_dates": ["day"], "dayfirst": True} if "german" in name else {}
frame = pd.read_parquet(name) if name.endswith("parquet") else pd.read_csv(name, **style)
if style:
    frame["day"] = frame["day"].astype("int64")
numbers = list(frame.select_dtypes("number"))
others = [column for column in frame if column not in numbers]
make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), others)).fit_transform(frame)
print(time.perf_counter() - start)
"""
PART = 1_000_000


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {f"measure_{i}": rng.normal(50, 20, rows).round(2 + i % 3) for i in range(6)}
    columns |= {f"count_{i}": rng.integers(0, 1000, rows) for i in range(2)}
    for i, size in enumerate((3, 8, 12)):
        columns[f"group_{i}"] = pl.Series([f"kind {name}" for name in "abcdefghijkl"])[rng.integers(0, size, rows)]
    return pl.DataFrame(columns)


def write_files(folder, rows):
    frame = table(rows)
    frame.write_csv(folder / "plain.csv")
    frame.write_csv(folder / "quoted.csv", quote_style="always")
    frame.write_parquet(folder / "plain.parquet")
    days = pl.date(2020, 1, 1) + pl.duration(days="count_0")
    german = frame.with_columns(day=days.dt.to_string("%d.%m.%Y"))
    german.write_csv(folder / "german.csv", separator=";", decimal_comma=True)
    numbers = frame.select(pl.exclude(pl.String))
    numbers.write_csv(folder / "numbers.csv")
    numbers.write_parquet(folder / "numbers.parquet")
    return ["plain.csv", "quoted.csv", "german.csv", "numbers.csv", "plain.parquet", "numbers.parquet"]


def race(folder, name, repeats):
    ours, script, work = [], [], []

    def call(*arguments):
        return subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True).stdout

    for repeat in range(repeats):
        ours.append(timed(lambda: call("-m", "fewlabel", "init", f"{name}.{repeat}", name)))  # noqa: B023
        script.append(timed(lambda: work.append(float(call("-c", PEER, name)))))
    ours, script, work = map(statistics.median, (ours, script, work))
    print_row(name, f"{ours:.2f} s", f"{script:.2f} s", f"{ours / script:.1f}", f"{work:.2f} s", f"{ours / work:.1f}")


def whole_job(folder, rows):
    with (folder / "large.csv").open("wb") as file:
        for start in range(0, rows, PART):
            table(min(PART, rows - start), start).write_csv(file, include_header=not start)
    print_row("init", run(folder, "init job large.csv"))
    for count in (100, 200):
        print_row(f"ask, for {count}", run(folder, f"ask job -n {count} -o batch.csv"))
        asked = csv.DictReader((folder / "batch.csv").read_text().splitlines())
        answers = "".join(f"{row['id']},{float(row['measure_0']) > float(row['measure_1'])}\n" for row in asked)
        (folder / "answers.csv").write_text(f"id,label\n{answers}")
        print_row("tell", run(folder, "tell job answers.csv"))
        (folder / "batch.csv").unlink()
    for name in ("all.csv", "all.parquet"):
        print_row(f"export, to {name}", run(folder, f"export job -o {name}"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--job-rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with TemporaryDirectory() as name:
        if args.rows:
            print_header("File", "`init`", "The peer's script", "Ratio", "The peer without imports", "Ratio")
            for file in write_files(Path(name), args.rows):
                race(Path(name), file, args.repeats)
        if args.job_rows:
            print_header("Command", f"{args.job_rows:,} rows")
            whole_job(Path(name), args.job_rows)


if __name__ == "__main__":
    main()
