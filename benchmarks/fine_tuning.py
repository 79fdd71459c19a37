"""Beside SetFit, which fine-tunes a text model on a few random labels: test accuracy, and seconds for the whole job.

python benchmarks/fine_tuning.py FILES

The files are those of raw.py. Both sides' times include labelling the pool and the test rows.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import print_header, print_row
from datasets import Dataset
from raw import answering, share_right, shuffled
from setfit import SetFitModel, Trainer, TrainingArguments

COUNTS = (30, 60, 120)
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def with_setfit(pool, labels, test, count):
    model, texts = SetFitModel.from_pretrained(MODEL), [row["text"] for row in pool]
    with TemporaryDirectory() as folder:
        # The SetFit paper makes 20 pairs of each kind per example.
        settings = TrainingArguments(folder, num_iterations=20, report_to="none", show_progress_bar=False)
        examples = Dataset.from_dict({"text": texts[:count], "label": labels[:count].tolist()})
        Trainer(model=model, args=settings, train_dataset=examples).train()
    return np.array(model.predict(texts + [row["text"] for row in test]))[len(texts) :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    args = parser.parse_args()
    print_header("Set", "Labels", "Accuracy", "SetFit's", "Seconds", "SetFit's")
    for path in args.data:
        (pool, labels), (test, truth), ours = shuffled(path, "train", 0), shuffled(path, "test", 0), []
        with TemporaryDirectory() as folder:
            start = time.perf_counter()
            for project in answering(folder, pool, labels, COUNTS, 10, 0):
                answered = time.perf_counter()
                list(project.export())
                ours.append((share_right(project.predict(test), truth), time.perf_counter() - start))
                start += time.perf_counter() - answered
        for count, (accuracy, seconds) in zip(COUNTS, ours, strict=True):
            start = time.perf_counter()
            theirs = np.mean(with_setfit(pool, labels, test, count) == truth)
            times = f"{seconds:.0f}", f"{time.perf_counter() - start:.0f}"
            print_row(path.stem, count, f"{accuracy:.1%}", f"{theirs:.1%}", *times)


if __name__ == "__main__":
    main()
