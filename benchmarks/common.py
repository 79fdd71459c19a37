"""What the benchmarks share."""

import csv
import json
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_rows(path):
    csv.field_size_limit(10**7)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))


def peak_memory_gib(process="self"):
    """The most that a process has held in memory. Linux only."""
    line = next(line for line in Path(f"/proc/{process}/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) / 2**20


def in_own_process(function, *arguments):
    """So that one contender's memory and threads cannot affect another's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def ask_peer(script, job):
    """Some peers need older libraries than fewlabel does, so they run in the Python that PEERS_PYTHON names."""
    command = [os.environ["PEERS_PYTHON"], Path(__file__).with_name(script).resolve()]
    with TemporaryDirectory() as folder:  # ASReview leaves files where it runs.
        done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, cwd=folder, check=True)
    return json.loads(done.stdout)


def on_all_cores(function, jobs):
    """One single-threaded job a core, for benchmarks that count labels and not seconds."""
    with ProcessPoolExecutor(None, get_context("spawn"), _one_thread) as processes:
        yield from processes.map(function, *zip(*jobs, strict=True))


def _one_thread():
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)
    import sklearn.linear_model  # noqa: F401

    threadpool_limits(1)


def grown(features, labels, size, out=None):
    """A pool of any size: the rows repeated, with noise on the repeats."""
    rng = np.random.default_rng(0)
    out = np.empty((size, features.shape[1]), np.float32) if out is None else out
    for start in range(0, size, len(features)):
        rows = features[: size - start]
        noise = rng.standard_normal(rows.shape, np.float32) * (0.3 * features.std()) if start else 0
        out[start : start + len(rows)] = rows + noise
    return out, np.resize(labels, size)
