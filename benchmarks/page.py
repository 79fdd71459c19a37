"""The page in a real browser: the wait for the first item, and from a key press to the next item.

python benchmarks/page.py --texts banking77.csv --images FOLDER --features banking77.npz
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import grown, print_header, print_row, read_rows
from playwright.sync_api import sync_playwright

from fewlabel import Project
from fewlabel.study.data import load_labelled

# From the key's own time stamp to the first frame that has another item in it.
STOPWATCH = """(keys) => {
  window.waits = [];
  addEventListener("keydown", (event) => {
    if (!keys.includes(event.key)) return;
    const shown = () => document.querySelector(".item")?.dataset.id, before = shown();
    const note = () => waits.push(performance.now() - event.timeStamp);
    const look = () => (shown() && shown() !== before ? note() : requestAnimationFrame(look));
    requestAnimationFrame(look);
  }, true);
}"""


@contextmanager
def labelling(browser, folder, *arguments):
    start, command = (
        time.perf_counter(),
        [sys.executable, "-m", "fewlabel", "label", *arguments, "--no-browser", "--port", "0"],
    )
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline())
            page.wait_for_selector(".item")
            page.evaluate("() => document.querySelector('.item img')?.decode()")
            yield page, time.perf_counter() - start
            page.close()
        finally:
            server.kill()


def press_keys(name, page, first, presses=100, confirms=False):
    page.evaluate(STOPWATCH, ["Enter"] if confirms else ["1", "2"])
    for press in range(presses):
        page.keyboard.press("12"[press % 2])
        if confirms:
            page.keyboard.press("Enter")
        page.wait_for_timeout(200)
    waits = page.evaluate("() => waits")
    print_row(name, f"{first:.1f} s", len(waits), *(f"{wait:.0f} ms" for wait in np.percentile(waits, [50, 95, 100])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--texts", "--images", "--features"):
        parser.add_argument(name, type=Path, required=True)
    args = parser.parse_args()
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, browser = Path(name), playwright.chromium.launch(executable_path=shutil.which("chromium"))
        texts = [row["text"].replace("\n", " ") for row in read_rows(args.texts)]
        (folder / "texts.txt").write_text(
            "".join(f"{text} ({n})\n" for n, text in enumerate(islice(cycle(texts), 100_000)))
        )
        (folder / "images").mkdir()
        for n, path in enumerate(islice(cycle(args.images.rglob("*.jpg")), 10_000)):
            shutil.copy(path, folder / "images" / f"{n}.jpg")
        pool, _ = load_labelled(args.features).split(0)
        features, labels = grown(pool.features, pool.labels, 100_000)
        np.save(folder / "features.npy", features)
        project = Project.create(folder / "trained", folder / "features.npy")
        project.tell(range(1000), labels[:1000])
        project.ask(1)
        print_header("Project", "First item", "Presses", "Median", "95th percentile", "Slowest")
        for title, source in (
            ("100,000 texts, while encoding", "texts.txt"),
            ("10,000 images, while encoding", "images"),
        ):
            with labelling(browser, folder, source, "--classes", "one,other") as (page, first):
                press_keys(title, page, first)
        for title, goal in (("refitting", []), ("with a goal", ["--accuracy", "0.95"])):
            shutil.copytree(folder / "trained", folder / title)
            with labelling(browser, folder, title, *goal) as (page, first):
                page.wait_for_selector(".choice")
                press_keys(f"100,000 items and 1,000 labels, {title}", page, first)
        project.set_task("multilabel")
        project.ask(1)
        with labelling(browser, folder, "trained") as (page, first):
            while page.request.get(f"{page.url}api/state").json()["trained"] is None:
                page.wait_for_timeout(200)
            press_keys("100,000 items and 1,000 labels, several an item", page, first, confirms=True)


if __name__ == "__main__":
    main()
