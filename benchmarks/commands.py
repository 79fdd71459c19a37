"""Every command, goal and page action on projects of several sizes: seconds, and peak memory. Linux only.

python benchmarks/commands.py banking77.npz --sizes 2000 100000 1000000 10000000

Memory is the process's own, without the pages of mapped files, which the system can drop at any time.
Ten million items need 26 GB in the temporary folder.
"""

import argparse
import csv
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from common import grown, print_header, print_row, timed

from fewlabel.study.data import load_labelled
from fewlabel.web.server import Server


def run(folder, command):
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [sys.executable, "-m", "fewlabel", *command.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))])
        time.sleep(0.02)
    assert process.returncode == 0, command
    return f"{time.perf_counter() - start:.2f} s, {peak / 2**20:.2f} GiB"


def commands(folder, labels):
    def answer(ids):
        (folder / "answers.csv").write_text("id,label\n" + "".join(f"{id},c{labels[int(id)]}\n" for id in ids))
        return run(folder, "tell job answers.csv")

    def asked():
        return [row["id"] for row in csv.DictReader((folder / "batch.csv").read_text().splitlines())]

    yield "init", run(folder, "init job x.npy")
    yield "tell, 1,000 answers", answer(range(1000))
    yield "ask, the first time", run(folder, "ask job -o batch.csv")
    answer(asked())
    yield "ask", run(folder, "ask job -o batch.csv")
    yield "audit", run(folder, "audit job -n 400 -o batch.csv")
    answer(asked())
    for name, command in {
        "status": "status job",
        "calibration": "calibration job",
        "mistakes": "mistakes job",
        "rename": "rename job c1 first",
        "undo": "undo job",
        "model": "model job -o model",
        "predict, 10,000 items": "predict model new.npy",
        "export, to CSV": "export job -o all.csv",
        "export --accuracy, to Parquet": "export job --accuracy 0.8 -o certified.parquet",
    }.items():
        yield name, run(folder, command)


def page_actions(folder):
    with (
        Server(folder / "job", port=0) as server,
        httpx.Client(base_url=f"{server.url}api/", timeout=600, trust_env=False) as client,
    ):
        while client.get("state").json()["trained"] is None:
            time.sleep(0.2)
        bodies = {
            "next": {"holder": "tab", "count": 4},
            "grid": {"holder": "tab", "name": "c1"},
            "actions": {"kind": "label", "token": "once", "ids": ["1999"], "labels": ["c1"]},
        }
        views = "state history search?words=zzz search?like=5 overview map mistakes disagreements certificate"
        for route in (*views.split(), *bodies):
            method = "POST" if route in bodies else "GET"
            seconds = timed(lambda: client.request(method, route, json=bodies.get(route)).raise_for_status())  # noqa: B023
            yield f"page: {route.partition('=')[0].replace('?', ' by ')}", f"{seconds:.2f} s"


def goals(folder):
    for name, option in {"accuracy": "--accuracy 0.9", "shares": "--shares 0.03", "find": "--find c2"}.items():
        run(folder, f"goal job {option}")
        yield f"{name}: ask, the first time", run(folder, f"ask job -o {name}-first.csv")
        yield f"{name}: ask", run(folder, f"ask job -o {name}.csv")
        yield f"{name}: status", run(folder, "status job")
        yield f"{name}: export", run(folder, f"export job -o {name}.parquet")
    run(folder, "goal job --none")


def every_step(folder, labels):
    yield from commands(folder, labels)
    yield from page_actions(folder)
    yield from goals(folder)
    yield "add, 10,000 items", run(folder, "add job new.npy")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 100_000, 1_000_000])
    args = parser.parse_args()
    (pool, _), columns = load_labelled(args.data).split(0), []
    for size in args.sizes:
        with TemporaryDirectory() as name:
            folder = Path(name)
            file = np.lib.format.open_memmap(folder / "x.npy", "w+", np.float16, (size, pool.features.shape[1]))
            labels = grown(pool.features, pool.labels, size, file)[1]
            np.save(folder / "new.npy", grown(pool.features[::-1], pool.labels, len(pool.labels) + 10_000)[0][-10_000:])
            file.flush()
            columns.append({})
            for name, result in every_step(folder, labels):
                columns[-1][name] = result
                print(f"{size:,} items, {name}: {result}", file=sys.stderr)
    print_header("", *(f"{size:,} items" for size in args.sizes))
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
