"""What class names add on text: accuracy by number of labels, with and without them.

python benchmarks/class_names.py DATA.npz...

Each file holds X (features from all-MiniLM-L6-v2), y, and `classes`, the names.
"""

import argparse
from pathlib import Path

import numpy as np
from common import on_all_cores, print_header, print_row
from labels import numbered

from fewlabel import Learner
from fewlabel.encoders.text import TextEncoder
from fewlabel.media.text import class_phrases

COUNTS = [0, 20, 50, 100, 200, 400, 800]
WAYS = ["no names", "names as they turn up", "names declared"]


def run(path, way, seed):
    pool, test = numbered(path).split(seed)
    names = np.load(path)["classes"].tolist()
    phrases = class_phrases(names)
    encoded = TextEncoder({"name": "Xenova/all-MiniLM-L6-v2"}).encode(list(phrases.values()), None)
    features = dict(zip(map(names.index, phrases), encoded, strict=True))
    learner, scores = Learner(pool.features, seed=seed), []
    for count in range(0, COUNTS[-1] + 1, 10):
        if count in COUNTS or count < 100 or count % 50 == 0:
            ids = learner.ask(count - len(learner.labels))
            learner.tell(ids, pool.labels[ids])
            known = {WAYS[0]: [], WAYS[1]: learner.classes, WAYS[2]: features}[way]
            if described := {code: features[code] for code in known if code in features}:
                learner.describe(described)
        if count in COUNTS:
            scores.append(np.mean(learner.predict(test.features) == test.labels) if learner.classes else np.nan)
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    runs = on_all_cores(run, [(path, way, seed) for path in args.data for way in WAYS for seed in range(args.seeds)])
    print_header("Set", "With", *(f"{count} labels" for count in COUNTS))
    for path in args.data:
        for way in WAYS:
            scores = np.mean([next(runs) for _ in range(args.seeds)], axis=0)
            print_row(path.stem, way, *("" if np.isnan(score) else f"{score:.1%}" for score in scores))


if __name__ == "__main__":
    main()
