"""Made-up jobs that one encoder on the start of a text cannot do, built from a file of labelled short texts.

python benchmarks/hard_texts.py banking77.csv --filler reuters_topics.csv
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import print_header, print_row, read_rows

from fewlabel import Project

COUNTS = (50, 100, 200)


def refund_above(rows, filler, rng):
    """The class needs both the text and a column: a text about refunds, with an amount over 100."""
    refunds = [row for row in rows if "refund" in row["label"].casefold()]
    rows = [*refunds, *rng.choice([row for row in rows if row not in refunds], 2600, replace=False)]
    amounts = np.exp(rng.normal(np.log(100), 1, len(rows))).round(2).tolist()
    items = [
        {
            "text": row["text"],
            "amount": amount,
            "city": str(rng.choice(list("ABCDE"))),
            "age": int(rng.integers(18, 80)),
        }
        for row, amount in zip(rows, amounts, strict=True)
    ]
    return items, ["escalate" if i < len(refunds) and amounts[i] > 100 else "routine" for i in range(len(rows))]


def _of_four_classes(rows, count, rng):
    classes = rng.choice(sorted({row["label"] for row in rows}), 4, replace=False)
    rows = rng.choice([row for row in rows if row["label"] in classes], count, replace=False)
    return [row["text"] for row in rows], [row["label"] for row in rows]


def after_a_preamble(rows, filler, rng):
    """All texts start with the same 300 words."""
    texts, labels = _of_four_classes(rows, 400, rng)
    return [f"{' '.join(filler[:300])}\n{text}" for text in texts], labels


def on_page_ten(rows, filler, rng):
    """Each text has its own 4,500 words of other matter, then three sentences of its class, then 500 words more."""
    texts, labels = _of_four_classes(rows, 400, rng)
    items = []
    for label in labels[:300]:
        start = rng.integers(len(filler) - 5000)
        own = [one for one, its in zip(texts, labels, strict=True) if its == label]
        words = filler[start : start + 5000]
        items.append(" ".join([*words[:4500], *rng.choice(own, 3), *words[4500:]]))
    return items, labels[:300]


def main():
    jobs = {job.__name__: job for job in (refund_above, after_a_preamble, on_page_ten)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--filler", type=Path, required=True, help="a table whose column `text` gives other prose")
    parser.add_argument("--jobs", nargs="+", default=list(jobs))
    args = parser.parse_args()
    rows, prose = read_rows(args.data), read_rows(args.filler)
    filler = " ".join(row["text"] for row in prose).split()
    print_header("Job", *(f"{count} labels" for count in COUNTS))
    for name in args.jobs:
        items, labels = jobs[name](rows, filler, np.random.default_rng(0))
        with TemporaryDirectory() as folder:
            project, cells = Project.create(Path(folder, "job"), items), []
            for count in range(10, COUNTS[-1] + 1, 10):
                ids = [question["id"] for question in project.ask(10)]
                project.tell(ids, [labels[int(id)] for id in ids])
                if count in COUNTS:
                    pairs = [
                        (row["label"], label)
                        for row, label in zip(project.export(), labels, strict=True)
                        if row["label_source"] == "model"
                    ]
                    guessed, true = np.array(pairs or [("", "")]).T
                    recall = min(np.mean(guessed[true == label] == label) for label in set(true))
                    cells.append(f"{np.mean(guessed == true):.1%}, {recall:.0%}")
            print_row(name.replace("_", " "), *cells)


if __name__ == "__main__":
    main()
