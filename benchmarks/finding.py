"""Finding all of a rare class, beside ASReview.

python benchmarks/finding.py reviews ../shared/data/find    reads and the proven stop, on real systematic reviews
python benchmarks/finding.py starts ../shared/data/find     from a description, and from nothing
python benchmarks/finding.py promises                       how often the stated recall is wrong
python benchmarks/finding.py rare ../shared/data            1 in 1,000 among 100,000
python benchmarks/finding.py rounds ../shared/data/find     the time of a ranking

PEERS_PYTHON names a Python that has ASReview. To encode the reviews only once, name a folder for their projects in
FIND_PROJECTS.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import ask_peer, geometric_mean, grown, on_all_cores, print_header, print_row, read_rows, timed
from scipy.stats import hypergeom

from fewlabel import Project
from fewlabel.arrays import largest
from fewlabel.heads.relevance import relevance
from fewlabel.pool import Pool, chunks
from fewlabel.progress import quiet
from fewlabel.study.searching import replay
from fewlabel.training.ranking import vectors_of
from fewlabel.training.terms import Terms

SEEDS, BATCH, RECALL = 5, 10, 0.95
# These were written by a model from each review's name, without a look at the labels.
DESCRIPTIONS = {
    "ace_inhibitors": "Trials that compare ACE inhibitors for heart failure, hypertension or kidney disease",
    "adhd": "Trials that compare drugs for attention deficit hyperactivity disorder in children and adults",
    "nudging": "Nudges that change the behaviour of healthcare professionals, such as reminders, defaults and feedback",
    "proton_pump": "Trials that compare proton pump inhibitors for reflux, oesophagitis or ulcers",
    "software_reviews": "Systematic literature reviews in software engineering",
}


def asreview(texts, is_relevant, starts, rounds=10**9):
    """Return its order of reading from each start, and the seconds of each round."""
    job = {"texts": texts, "labels": is_relevant.astype(int).tolist(), "starts": starts, "rounds": rounds}
    return ask_peer("asreview_peer.py", job)


def buscar_stop(places, size):
    """The first batch after which some run of the latest reads, taken as a random sample, rules out a lower recall."""
    for reads in range(2 + BATCH, size, BATCH):
        found = int((places <= reads).sum())
        before, starts = np.arange(found + 1), np.r_[0, places[:found]]
        too_many = int(found / RECALL + 1e-9) + 1
        if hypergeom.cdf(found - before, size - starts, too_many - before, reads - starts).min() < 0.05:
            return reads
    return size


def scores(places, total, size):
    """An item that was never read counts as the last."""
    places = np.r_[places, [size] * (total - len(places))]
    return places[int(np.ceil(RECALL * total)) - 1], places.mean()


def review(path):
    rows = read_rows(path)
    return [[row["title"], row["abstract"]] for row in rows], [row["label"] for row in rows]


def encoded(path, folder):
    place = Path(os.environ.get("FIND_PROJECTS", folder), path.stem)
    (Project(place) if place.exists() else Project.create(place, path, text=["title", "abstract"])).close()
    return place


def start_of(is_relevant, seed):
    rng = np.random.default_rng(seed)
    return [int(rng.choice(np.flatnonzero(some))) for some in (is_relevant, ~is_relevant)]


def search(source, labels, start, seed, about=None, budget=None, batch=BATCH):
    with TemporaryDirectory() as folder, quiet():
        project = Project(shutil.copytree(source, Path(folder, "run")))
        project.file.configure(search_seed=seed)
        project.set_goal(find="relevant", about=about)
        project.tell(start, [labels[item] for item in start])
        return replay(project, labels, batch, budget or len(labels))


def reviews(data):
    print_header("Set", "Reads to 95%", "ASReview", "Mean place", "ASReview", "Proven stop", "Buscar", "Lowest recall")
    ratios = []
    for path in sorted(data.glob("*.csv")):
        texts, labels = review(path)
        is_relevant, size = np.array(labels) == "relevant", len(labels)
        starts, total = [start_of(is_relevant, seed) for seed in range(SEEDS)], int(is_relevant.sum())
        with TemporaryDirectory() as folder:
            source = encoded(path, folder)
            runs = list(on_all_cores(search, [(source, labels, start, seed) for seed, start in enumerate(starts)]))
        ours = np.mean([[*scores(run.places, total, size), len(run.order)] for run in runs], axis=0)
        orders = [np.flatnonzero(is_relevant[run["order"]]) + 1 for run in asreview(texts, is_relevant, starts)]
        theirs = np.mean([[*scores(places, total, size), buscar_stop(places, size)] for places in orders], axis=0)
        cells = (f"{value:,.0f}" for pair in zip(ours, theirs, strict=True) for value in pair)
        print_row(path.stem, *cells, f"{min(len(run.places) for run in runs) / total:.1%}")
        ratios.append(ours / theirs)
    print_row("Ratio, geometric mean", *(f"{geometric_mean(column):.2f} | " for column in np.transpose(ratios)), "")


def starts(data):
    print_header("Set", "First find, from a description", "Reads to 95%", "First find, from nothing", "Reads to 95%")
    for path in sorted(data.glob("*.csv")):
        _, labels = review(path)
        with TemporaryDirectory() as folder:
            jobs = [(encoded(path, folder), labels, [], 0, about) for about in (DESCRIPTIONS[path.stem], None)]
            runs = list(on_all_cores(search, jobs))
        reads = [(run.places[0], scores(run.places, labels.count("relevant"), len(labels))[0]) for run in runs]
        print_row(path.stem, *(f"{count:,.0f}" for pair in reads for count in pair))


def made_up_search(kind, seed):
    """Every kind leaves just too many relevant items beyond the ranking's reach, which is hardest on the promise."""
    rng, size = np.random.default_rng(seed), 600
    rows, easy = rng.standard_normal((size, 12)), int(rng.choice([20, 38, 57, 100]))
    hard = easy // 19 + int(rng.integers(1, 5))
    rows[:easy, :4] += 2.5 * (kind != "Useless features")
    if kind == "A hidden cluster":
        rows[easy : easy + hard] = 0.3 * rows[easy : easy + hard] + np.r_[[-1] * 4, rng.standard_normal(8)]
    elif kind == "Items like the least likely":
        rows[easy : easy + hard, :4] -= 1
    labels = ["relevant" if item < easy + hard else "other" for item in range(size)]
    was_wrong = False
    with TemporaryDirectory() as folder, quiet():
        project = Project.create(Path(folder, "p"), rows, find="relevant", known=[0])
        project.file.configure(search_seed=seed)
        while questions := project.ask(20):
            items = [int(question["id"]) for question in questions]
            is_skipped = rng.random(len(items)) < 0.2 * (kind == "Hard items are skipped")
            skipped = [
                item for item, skips in zip(items, is_skipped, strict=True) if skips and easy <= item < easy + 30
            ]
            project.tell(items, ["" if item in skipped else labels[item] for item in items])
            goal = project.status()["goal"]
            was_wrong |= goal["proven_recall"] > goal["found"] / (easy + hard) + 1e-9
    return goal["done"], goal["found"] / (easy + hard) < RECALL, was_wrong, goal["read"] / size


def promises():
    kinds = [
        "Stragglers",
        "A hidden cluster",
        "Items like the least likely",
        "Useless features",
        "Hard items are skipped",
    ]
    print_header("Searches", "Runs", "Done", "Recall under 95% at the end", "Any stated recall wrong", "Share read")
    every = []
    for number, kind in enumerate([*kinds, "All"]):
        jobs = [(kind, 100 * number + seed) for seed in range(100)]
        runs = every if kind == "All" else list(on_all_cores(made_up_search, jobs))
        print_row(kind, len(runs), *(f"{share:.1%}" for share in np.mean(runs, axis=0)))
        every = every + runs


def read_until(vectors, is_relevant, start, budget):
    """Follow the ranking alone, since a project cannot be given made-up features for texts."""
    order, prior, needed = np.array(start), np.zeros(len(vectors), np.float32), RECALL * is_relevant.sum()
    while is_relevant[order].sum() < needed and len(order) < budget:
        ranks = relevance(vectors, order[is_relevant[order]], order[~is_relevant[order]], prior).copy()
        ranks[order] = -np.inf
        order = np.r_[order, largest(ranks, BATCH)]
    return order


def rare_pool(features, is_wanted, size):
    """100 real items of the class, among the other items, which are repeated with noise to fill the pool."""
    wanted, others = np.flatnonzero(is_wanted)[:100], np.flatnonzero(~is_wanted)
    rest, rows = grown(features[others].astype(np.float32), others, size - len(wanted))
    shuffle = np.random.default_rng(0).permutation(size)
    return np.vstack([features[wanted], rest])[shuffle].astype(np.float32), np.r_[wanted, rows][shuffle]


def rare(data, size=100_000, budget=3000):
    print_header("Class", "Reads to 50%", "80%", "95%", "ASReview's to 50%", "80%", "95%")

    def marks(is_found):
        places = np.flatnonzero(is_found) + 1
        return [f"{places[count - 1]:,}" if len(places) >= count else f"over {budget:,}" for count in (50, 80, 95)]

    for name, numbers in (("cifar100", (10, 40, 70)), ("banking77", (10, 40, 70))):
        stored = np.load(data / "features" / f"{name}.npz")
        for number in numbers:
            features, rows = rare_pool(stored["X"], stored["y"] == number, size)
            is_relevant, terms, theirs = stored["y"][rows] == number, None, [""] * 3
            start = start_of(is_relevant, 0)
            if name == "banking77":
                texts = np.array([row["text"] for row in read_rows(data / "raw" / "banking77.csv")], object)[rows]
                terms = Terms.of(texts[part].tolist() for part in chunks(np.arange(size)))
                (run,) = asreview([[text, ""] for text in texts], is_relevant, [start], budget // BATCH)
                theirs = marks(is_relevant[run["order"]])
            vectors = vectors_of(terms, terms.topics() if terms else features[:, :0], Pool(features))
            order = read_until(vectors, is_relevant, start, budget)
            print_row(f"{name}: {stored['classes'][number]}", *marks(is_relevant[order]), *theirs)


def rounds(data):
    """The large pool has a review's abstracts, and then splices of two of them, with the mean of their features."""
    print_header("Items", "Answers", "Ranking", "ASReview", "Ratio", "Preparing the words, once")
    texts, labels = review(data / "nudging.csv")
    with TemporaryDirectory() as folder:
        pool = Project(encoded(data / "nudging.csv", folder)).trainer.pool()
        features, blocks = np.array(pool.features), pool.blocks
    for size in (len(texts), 100_000):
        rng, others = np.random.default_rng(0), np.flatnonzero(np.array(labels) != "relevant")
        pairs = rng.choice(others, (size - len(texts), 2))
        spliced = [[texts[one][0], texts[one][1][:900] + texts[other][1][900:]] for one, other in pairs.tolist()]
        rows, is_relevant = np.empty((size, features.shape[1]), np.float32), np.zeros(size, bool)
        rows[: len(texts)], is_relevant[: len(texts)] = features, np.array(labels) == "relevant"
        for part in chunks(np.arange(len(pairs))):
            rows[len(texts) + part] = features[pairs[part]].mean(axis=1)
        joined, made = ["\n".join(pair) for pair in texts + spliced], []

        def prepare(joined=joined, made=made):
            terms = Terms.of(joined[start : start + 4096] for start in range(0, len(joined), 4096))
            made += terms, terms.topics()

        preparing = timed(prepare)
        vectors, prior = vectors_of(*made, Pool(rows, blocks=blocks)), np.zeros(size, np.float32)
        (run,) = asreview(texts + spliced, is_relevant, [start_of(is_relevant, 0)], 55)
        for answers in (50, 500):

            def rank(order, vectors=vectors, is_relevant=is_relevant, prior=prior):
                largest(relevance(vectors, order[is_relevant[order]], order[~is_relevant[order]], prior), BATCH)

            turns = range(answers // BATCH - 4, answers // BATCH + 5)
            orders = [np.array(run["order"][: 2 + BATCH * turn]) for turn in turns]
            ours = np.median([timed(lambda order=order: rank(order)) for order in orders])
            theirs = np.median([run["seconds"][turn] for turn in turns])
            times = (f"{1000 * seconds:.1f} ms" for seconds in (ours, theirs))
            print_row(f"{size:,}", answers, *times, f"{ours / theirs:.2f}", f"{preparing:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reviews, starts, promises, rare, rounds)}
    parts[sys.argv[1]](*map(Path, sys.argv[2:]))
