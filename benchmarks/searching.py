"""Search by words through the page's API: the index beside a scan of every item. Linux only.

python benchmarks/searching.py --english reuters_topics.csv --japanese topics_japanese.csv --items 10000000

A search is the two requests that the page makes, for the first 48 cards and for the count. Nothing is encoded.
"""

import argparse
import statistics
import threading
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl
from common import in_own_process, print_header, print_row, timed
from reading import PART, table

from fewlabel import Project
from fewlabel.store.search import containing
from fewlabel.store.word_index import WordIndex
from fewlabel.web.api import make_app
from fewlabel.web.live import Live
from fewlabel.web.server import Serving

QUERIES = {
    "texts": ["zqxjk", "cocoa", "123456", "the", "e", "in", "said", "oil price", "of the in a to", "u.s. dlrs"],
    "table": ["zqxjk", "51.237", "123456", "kind", "5", "12", "kind c 49.9"],
    "features": ["zqxjk", "123456", "1", "12", "12 34"],
    "named": ["zqxjk", "c0ffee", "ticket", "e5", "cocoa", "oil price"],
    "japanese": ["麒麟", "政府", "の", "します", "世界 問題"],
}
MADE_UP = 0.1  # This share of the words makes the long tail, as names, codes and misspellings do.


def english(path, count, rng):
    """Each text is a run of 6 to 18 words of real text, some of which are replaced by splices of two words."""
    words = pl.Series(" ".join(pl.read_csv(path)["text"]).split())
    lengths, distinct = rng.integers(6, 19, count), words.unique(maintain_order=True)
    rows = np.repeat(np.arange(count), lengths)
    places = (rng.integers(0, len(words), count)[rows] + np.arange(len(rows))) % len(words)
    made_up = np.flatnonzero(rng.random(len(rows)) < MADE_UP)
    first, second = np.divmod(rng.zipf(1.05, len(made_up)) * 7919 % len(distinct) ** 2, len(distinct))
    chosen = words[places].scatter(made_up, distinct[first].str.head(4) + distinct[second].str.tail(5))
    return (
        pl.DataFrame({"row": rows, "text": chosen})
        .group_by("row", maintain_order=True)
        .agg(pl.col("text").str.join(" "))
        .drop("row")
    )


def japanese(path, count, rng):
    """Each text is three runs of 10 characters of real text. It has no spaces, so hardly any two are alike."""
    whole = "".join("".join(pl.read_csv(path)["text"]).split())
    runs = pl.Series([whole[start : start + 10] for start in range(len(whole) - 10)])
    return pl.select(text=pl.concat_str(runs[rng.integers(0, len(runs), count)] for _ in range(3)))


def part_of(kind, count, seed, args):
    rng = np.random.default_rng(seed)
    if kind == "table":
        return table(count, seed)
    if kind == "japanese":
        return japanese(args.japanese, count, rng)
    texts = english(args.english, count, rng)
    if kind == "named":
        return texts.with_columns(id=pl.Series([f"ticket-{rng.bytes(8).hex()}" for _ in range(count)]))
    return texts


def create(folder, kind, size, args):
    if kind == "features":
        np.save(source := folder / "features.npy", np.random.default_rng(0).random((size, 4), np.float32))
    else:
        for seed, start in enumerate(range(0, size, PART)):
            part_of(kind, min(PART, size - start), seed, args).write_parquet(folder / f"part-{seed:03}.parquet")
        pl.scan_parquet(folder / "part-*.parquet").sink_parquet(source := folder / "items.parquet")
    text = () if kind in ("table", "features") else "text"
    Project.create(folder / "project", source, text=text, id="id" if kind == "named" else None, encode=False)


def own_memory_gib():
    """This leaves out the pages of mapped files, which the system can drop at any time."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("RssAnon"))
    return int(line.split()[1]) / 2**20


def build(live, client):
    """Make the index, while a person answers items. Return the seconds, the peak memory and each answer's wait."""
    start, peak, waits = time.perf_counter(), 0, []
    thread = threading.Thread(target=lambda: list(live.words.updates()))
    thread.start()
    while thread.is_alive() or not waits:
        waits.append(timed(lambda: answer(client)))
        peak = max(peak, own_memory_gib())
        thread.join(0.2)
    return time.perf_counter() - start, peak, waits


def answer(client):
    (card,) = client.post("next", json={"holder": "tab", "count": 1}).raise_for_status().json()
    action = {"kind": "label", "token": card["id"], "ids": [card["id"]], "labels": ["a"]}
    client.post("actions", json=action).raise_for_status()


def search(client, words):
    cards, count = (client.get(route, params={"words": words}).json() for route in ("search", "count"))
    return [card["id"] for card in cards], count["count"]


def measure(folder, kind):
    """The page's background threads stay off, so that the index is all that is built."""
    live, waits = Live(folder), {words: [] for words in QUERIES[kind]}
    with (
        Serving(make_app(live, False), folder, "127.0.0.1", 0, False, "'none'") as server,
        httpx.Client(base_url=f"{server.url}api/", timeout=600, trust_env=False) as client,
    ):
        idle = [timed(lambda: answer(client)) for _ in range(20)]
        seconds, peak, busy = build(live, client)
        opening = timed(lambda: list(WordIndex(live.file).updates()))
        # The server remembers only the last search, so taking turns makes each one new.
        for words in 5 * QUERIES[kind]:
            waits[words].append(timed(partial(search, client, words)))
        for words, own in waits.items():
            start = time.perf_counter()
            found = containing(live.file.items, words.split())
            scanning = time.perf_counter() - start
            assert search(client, words) == (live.file.items.ids(found[:48].tolist()), len(found))
            print_row(kind, f"`{words}`", f"{len(found):,}", f"{scanning:.1f} s", f"{statistics.median(own):.3f} s")
    sizes = [sum(path.stat().st_size for path in folder.glob(name)) for name in ("cache/words/*", "project.sqlite")]
    answers = " and ".join(f"{1000 * np.percentile(some, 95):.0f} ms" for some in (busy, idle))
    return (
        f"{seconds:.0f} s",
        f"{peak:.2f} GiB",
        answers,
        f"{opening:.1f} s",
        *(f"{size / 1e9:.2f} GB" for size in sizes),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--english", "--japanese"):
        parser.add_argument(name, type=Path, required=True, help="a CSV file with the column `text`")
    parser.add_argument("--items", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--kinds", nargs="+", choices=QUERIES, default=list(QUERIES))
    args = parser.parse_args()
    for size in args.items:
        print_header(f"{size:,} items", "Words", "Found", "Scan", "Index")
        costs = {}
        for kind in args.kinds:
            with TemporaryDirectory() as name:
                in_own_process(create, Path(name), kind, size, args)
                costs[kind] = in_own_process(measure, Path(name, "project"), kind)
        print()
        answers = "An answer meanwhile and before, 95th percentile"
        print_header(f"{size:,} items", "Building", "Memory", answers, "Opening again", "Index", "Project file")
        for kind, cells in costs.items():
            print_row(kind, *cells)


if __name__ == "__main__":
    main()
