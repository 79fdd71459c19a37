"""The default learner against tuned margin sampling, on pools as messy as real ones.

python benchmarks/hard_pools.py DATA... [--seeds 2]

Scores are means over the learning curve. The peer gets standardised columns where their units differ.
"""

import argparse
from pathlib import Path

import numpy as np
from common import geometric_mean, on_all_cores, print_header, print_row
from labels import numbered
from peers import ByHand
from sklearn.metrics import f1_score

from fewlabel import Learner
from fewlabel.study.simulation import schedule


def thinned(data, shares, rng):
    keep = rng.random(len(data.labels)) < shares[data.labels]
    return data.features[keep], data.labels[keep]


def long_tail(pool, test, rng):
    shares = rng.permutation(np.geomspace(1, 0.01, pool.labels.max() + 1))
    return thinned(pool, shares, rng), thinned(test, shares, rng)


def rare_positive(pool, test, rng):
    """One class is 1% of the pool. The test rows keep all of it, so that its F1 can be measured."""
    sizes = np.bincount(pool.labels)
    rare = rng.choice(np.flatnonzero((sizes >= min(0.01 * sizes.sum(), sizes.max())) & (sizes < sizes.sum() / 2)))
    shares = np.where(np.arange(len(sizes)) == rare, 0.01 * (sizes.sum() - sizes[rare]) / sizes[rare], 1)
    features, labels = thinned(pool, shares, rng)
    return (features, 1 * (labels == rare)), (test.features, 1 * (test.labels == rare))


def duplicates(pool, test, rng):
    """A few items are repeated many times: half of the repeats exactly, half with a little noise."""
    copied = rng.choice(rng.choice(len(pool.labels), len(pool.labels) // 25), int(len(pool.labels) * 3 / 7))
    noise = rng.normal(0, 0.05, pool.features[copied].shape) * pool.features.std(axis=0)
    noise[::2] = 0
    features = np.vstack([pool.features, pool.features[copied] + noise], dtype=np.float32)
    return (features, np.r_[pool.labels, pool.labels[copied]]), (test.features, test.labels)


def wrong_answers(pool, test, rng):
    count = pool.labels.max() + 1
    shift = rng.integers(1, count, len(pool.labels)) * (rng.random(len(pool.labels)) < 0.1)
    return (pool.features, (pool.labels + shift) % count), (test.features, test.labels)


def junk(pool, test, rng):
    """Six tenths of the classes become one class, "other"."""
    count = pool.labels.max() + 1
    renamed = np.minimum(rng.permutation(count), max(1, round(0.4 * count)))
    return (pool.features, renamed[pool.labels]), (test.features, renamed[test.labels])


def mixed_units(pool, test, rng):
    units = (10 ** rng.uniform(-3, 3, pool.features.shape[1])).astype(np.float32)
    return (pool.features * units, pool.labels), (test.features * units, test.labels)


def fifty_items(pool, test, rng):
    shares = 1.0 * (rng.permutation(pool.labels.max() + 1) < 5)
    features, labels = thinned(pool, shares, rng)
    return (features[:50], labels[:50]), thinned(test, shares, rng)


POOLS = [long_tail, rare_positive, duplicates, wrong_answers, junk, mixed_units, fifty_items]


def run(path, make, seed, ours):
    pool, test = numbered(path).split(seed)
    (features, labels), (test_features, test_labels) = make(pool, test, np.random.default_rng(seed))
    if not ours and make is mixed_units:
        spread = features.std(axis=0) + 1e-12
        features, test_features = features / spread, test_features / spread
    learner = Learner(features, seed=seed) if ours else ByHand(features, None, seed)
    counts = np.arange(5, 41, 5) if make is fifty_items else schedule(type(pool)(features, labels))
    counts = counts[counts <= max(40, counts[-1] / 2)]
    seen, found_all, scores = set(), None, []
    for batch, count in zip(np.diff(counts, prepend=0), counts, strict=True):
        ids = learner.ask(int(batch))
        learner.tell(ids, labels[ids])
        seen.update(labels[ids])
        found_all = found_all or (count if seen == set(labels) else None)
        predicted = learner.predict(test_features)
        scores.append([np.mean(predicted == test_labels), f1_score(test_labels, predicted, average="macro")])
    return *np.mean(scores, axis=0), *scores[-1], found_all or np.nan, len(seen) / len(set(labels))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--pools", nargs="+", default=[make.__name__ for make in POOLS])
    parser.add_argument("--each", action="store_true", help="print every set, too")
    args = parser.parse_args()
    pools = [make for make in POOLS if make.__name__ in args.pools]
    jobs = [
        (p, make, s, ours) for make in pools for p in args.data for s in range(args.seeds) for ours in (True, False)
    ]
    runs = on_all_cores(run, jobs)
    scores = ["Accuracy", "Macro F1", "Final accuracy", "Final F1"]
    print_header("Pool", *scores, "Sets behind", "Classes found", "Labels to find all")
    for make in pools:
        results = np.array([[[next(runs), next(runs)] for _ in range(args.seeds)] for _ in args.data])
        by_set = results.mean(axis=1)
        behind = [
            p.stem for p, (ours, theirs) in zip(args.data, by_set, strict=True) if (ours < theirs - 0.002)[:2].any()
        ]
        both = results[..., 4][~np.isnan(results[..., 4]).any(axis=2)]  # runs in which both found every class
        *means, _, found = (f"{ours:.1%} v {theirs:.1%}" for ours, theirs in by_set.mean(axis=0).T)
        needed = " v ".join(f"{geometric_mean(side):.0f}" for side in both.T) if len(both) else "not reached"
        print_row(make.__name__.replace("_", " "), *means, ", ".join(behind) or "none", found, needed)
        for path, pair in zip(args.data, by_set, strict=True) if args.each else ():
            print_row(f"  {path.stem}", *(f"{ours:.3f} v {theirs:.3f}" for ours, theirs in pair.T))


if __name__ == "__main__":
    main()
