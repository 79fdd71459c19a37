"""A GPU beside the same machine's CPU: the times, and whether the results match.

python benchmarks/gpu.py --features banking77.npz --table pendigits.csv --texts banking77.csv --images EUROSAT

Each side runs in a process of its own, and gets the same labels. The start of PyTorch and CUDA has its own row, and is
left out of the others unless they say so. OMP_NUM_THREADS lowers the number of cores.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import grown, in_own_process, print_header, print_row, read_rows, timed

from fewlabel import Learner, Project
from fewlabel.arrays import unit
from fewlabel.compute import device
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.joined import Joined
from fewlabel.encoders.languages import default_members
from fewlabel.encoders.text import TextEncoder
from fewlabel.pool.geometry import geometry_of
from fewlabel.project import Predictor
from fewlabel.study.data import load_labelled

LABELS, ROUNDS = 1000, 10
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def clocked(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def pool_of(path, size):
    pool, _ = load_labelled(path).split(0)
    return grown(pool.features, pool.labels, size)


def learning(path, size):
    features, labels = pool_of(path, size)
    results = {"start": (timed(device), None)}
    geometry_of(Learner(features[:3000]).pool)  # This warms up.
    for head, strategy in (("auto", "auto"), ("softmax", "margin"), ("softmax", "entropy"), ("softmax", "confidence")):
        learner, times, picks = Learner(features, head=head, strategy=strategy), [], []
        if head == "auto":
            results["preparation, by neighbours"] = clocked(lambda: geometry_of(learner.pool).neighbours)  # noqa: B023
        learner.tell(np.arange(LABELS - 10 * ROUNDS), labels[: LABELS - 10 * ROUNDS])
        for start in range(LABELS - 10 * ROUNDS, LABELS, 10):
            learner.tell(np.arange(start, start + 10), labels[start : start + 10])
            times.append(timed(lambda: picks.append(learner.ask(10))))  # noqa: B023
            learner.release()
        results[f"{strategy} round, by picks"] = float(np.median(times)), np.array(picks)
        if head == "auto":
            results["scoring every item, by labels"] = clocked(learner.predict)
    return results


def exporting(project):
    seconds, table = clocked(Project(project).export)
    return {"export with the start, by labels": (seconds, np.array([row["label"] for row in table]))}


def predicting(model, source):
    seconds, table = clocked(lambda: Predictor.load(model).predict(source))
    return {"saved model with the start, by labels": (seconds, np.array([row["label"] for row in table]))}


def encoding(load, items):
    start, encoder = clocked(load)
    batches = (items[i : i + encoder.batch_size] for i in range(0, len(items), encoder.batch_size))
    seconds, parts = clocked(lambda: [encoder.encode(batch, Path()) for batch in batches])
    return {"start and loading": (start, None), "encoding, by cosine": (seconds, np.vstack(parts)[:1000].astype(float))}


def one_model():
    return TextEncoder({"name": TEXT_MODEL, "weights": "model.safetensors"})


def default_views():
    return Joined(default_members(["What is the weather like?"], {})[:-1])


def pictures():
    return ImageEncoder({"side": 224})


def on(name, job, *arguments):
    os.environ["FEWLABEL_DEVICE"] = name
    return job(*arguments)


def likeness(one, other):
    if one is None:
        return ""
    if one.dtype.kind == "f":
        return f"{(unit(one) * unit(other)).sum(axis=1).mean():.4f}"
    if one.ndim == 1:
        return f"{np.mean(one == other):.3%}"
    return f"{np.mean([np.isin(*rows).mean() for rows in zip(one, other, strict=True)]):.3%}"


def compare(title, name, job, *arguments):
    cpu, gpu = (in_own_process(on, side, job, *arguments) for side in ("cpu", name))
    for work, (seconds, outcome) in cpu.items():
        times = f"{seconds:.3f} s", f"{gpu[work][0]:.3f} s", f"{seconds / gpu[work][0]:.1f}×"
        print_row(title, work, *times, likeness(outcome, gpu[work][1]))


def labelled_project(folder, source, labels):
    """Fit on the CPU, so that both sides predict with one model."""
    project = Project.create(folder / "project", source)
    project.tell(range(LABELS), labels[:LABELS])
    project.save_model(folder / "model")


def compare_project(title, name, features, labels, suffix):
    with TemporaryDirectory() as place:
        folder, source = Path(place), Path(place, f"items{suffix}")
        if suffix == ".npy":
            np.save(source, features)
        else:
            header = ",".join(f"x{column}" for column in range(features.shape[1]))
            np.savetxt(source, features, "%.2f", ",", header=header, comments="")
        in_own_process(on, "cpu", labelled_project, folder, source, labels)
        compare(title, name, exporting, folder / "project")
        compare(title, name, predicting, folder / "model", source)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=Path, help="a .npz set")
    parser.add_argument("--table", type=Path, help="a CSV file of numbers, with the label last")
    parser.add_argument("--texts", type=Path, help="a CSV file with the column text")
    parser.add_argument("--images", type=Path, help="a folder with one subfolder a class")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000], help="of the features")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the table")
    parser.add_argument("--text-count", type=int, default=100_000)
    parser.add_argument("--image-count", type=int, default=5000)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    print_header("Items", "Work, and how it is compared", "CPU", args.device, "Speed-up", "Alike")
    if args.features:
        for size in args.sizes:
            compare(f"{size:,} features", args.device, learning, args.features, size)
        compare_project(f"{size:,} features", args.device, *pool_of(args.features, size), ".npy")
    if args.table:
        table = np.loadtxt(args.table, np.float32, delimiter=",", skiprows=1)
        rows = grown(table[:, :-1], table[:, -1].astype(int), args.rows)
        compare_project(f"{args.rows:,} table rows", args.device, *rows, ".csv")
    if args.texts:
        known = [row["text"] for row in read_rows(args.texts)]
        # An encoder reads equal texts only once, so each repeat gets a number.
        texts = [f"{known[i % len(known)]} {i // len(known)}" for i in range(args.text_count)]
        compare(f"{len(texts):,} texts, MiniLM", args.device, encoding, one_model, texts)
        compare(f"{len(texts):,} texts, both default models", args.device, encoding, default_views, texts)
    if args.images:
        paths = np.resize(sorted(map(str, args.images.glob("*/*"))), args.image_count).tolist()
        compare(f"{len(paths):,} pictures", args.device, encoding, pictures, paths)


if __name__ == "__main__":
    main()
