import csv
import importlib.util
import io
import os
import sys
from typing import NamedTuple

import numpy as np
import pytest
from huggingface_hub import constants as hub_constants
from hypothesis import settings
from PIL import Image

from fewlabel import Project
from fewlabel.cli import main
from fewlabel.encoders.hub import LONGEST_WAIT
from fewlabel.tables import writing

# Some tests download through transformers, as an independent answer.
hub_constants.HF_HUB_ETAG_TIMEOUT = min(hub_constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

TOPICS = {
    "food": ["pizza", "fresh bread", "tomato soup", "apple pie", "green salad", "fried rice", "pasta", "cheese"],
    "sport": ["football", "tennis", "the marathon", "basketball", "ice hockey", "swimming", "rugby", "cricket"],
    "weather": ["heavy rain", "the storm", "snowfall", "thick fog", "sunshine", "strong wind", "hail", "frost"],
}
PHRASINGS = ["We talked about {} all day", "Is there any news on {}?", "I really do like {}", "Tell me more about {}"]


@pytest.fixture(autouse=True)
def same_samples_every_time(monkeypatch):
    """A project's salt seeds its audits and comparisons."""
    monkeypatch.setattr("fewlabel.project.intake.secrets.randbits", lambda bits: 7)


@pytest.fixture(autouse=True)
def notes_of_predictions_stay_out_of_the_home_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setattr("fewlabel.export.outputs.NOTES", tmp_path_factory.getbasetemp() / "notes")


@pytest.fixture(autouse=True, scope="session")
def each_downloaded_model_is_prepared_once():
    """That is most of the time of a small text project. Models that the tests make are left alone."""
    from fewlabel.compute import bert
    from fewlabel.encoders import hub

    def once(work, kept, downloads=hub_constants.HF_HUB_CACHE):
        def remembered(*arguments):
            if downloads not in (key := repr(arguments)):
                return work(*arguments)
            return kept.get(key) or kept.setdefault(key, work(*arguments))

        return remembered

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bert, "Bert", once(bert.Bert, {}))
        patch.setattr(hub, "_checksum", once(hub._checksum, {}))
        yield


def blobs(count=300, classes=3, width=8, seed=0, spread=4.0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(count) % classes)
    centres = np.random.default_rng(99).normal(size=(classes, width)) * spread / np.sqrt(2)
    return (centres[y] + rng.normal(size=(count, width))).astype(np.float32), y


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def need(reason):
    """A missing browser, model or extra skips a test on a laptop, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(module):
    if not importlib.util.find_spec(module):
        need(f"{module} is not installed")


@pytest.fixture(scope="session")
def text_model():
    from fewlabel import FewlabelError
    from fewlabel.encoders.text import TextEncoder

    try:
        return TextEncoder({"name": "Xenova/all-MiniLM-L6-v2"})
    except FewlabelError as error:
        need(str(error))


@pytest.fixture
def texts(text_model):
    return {phrasing.format(thing): topic for topic in TOPICS for thing in TOPICS[topic] for phrasing in PHRASINGS}


@pytest.fixture
def table(tmp_path):
    """A file of 120 numeric rows in three clear groups, and each row's true label."""
    X, y = blobs(120, width=4)
    return write_csv(tmp_path / "table.csv", list("abcd"), X.round(3).tolist()), [["ant", "bee", "cat"][c] for c in y]


@pytest.fixture
def project(tmp_path, table):
    return Project.create(tmp_path / "project", table[0], who="first")


@pytest.fixture
def pictures(tmp_path):
    """Eighteen noisy squares of colour, in one folder a colour."""
    rng = np.random.default_rng(0)
    for name, colour in {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}.items():
        (folder := tmp_path / "pictures" / name).mkdir(parents=True)
        for number in range(6):
            pixels = np.clip(colour + rng.normal(0, 12, (32, 32, 3)), 0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"{number}.png")
    return tmp_path / "pictures"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the real entry point in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for variable in ("FEWLABEL_DEVICE", "FEWLABEL_RAY"):  # so that what an option sets is undone after the test
        monkeypatch.setenv(variable, "cpu" if variable.endswith("DEVICE") else "")

    def run(*arguments, expect=0):
        monkeypatch.setattr(sys, "argv", ["fewlabel", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        result = Result(exit.value.code or 0, *capfd.readouterr())
        assert result.code == expect, result.err
        return result

    return run


def edit(path, change, save_as=None):
    """Open a CSV file as a person would, let `change` alter or replace its rows, and save it."""
    rows = read_csv(path)
    changed = change(rows)
    rows = changed if isinstance(changed, list) else rows
    return write_csv(save_as or path, list(rows[0]), [list(row.values()) for row in rows])


def fill_in(path, labels, save_as=None, column="label"):
    """Type labels, by id, into a file."""

    def type_them(rows):
        for row in rows:
            row[column] = labels.get(row.get("fewlabel_id", row["id"]), row[column])

    return edit(path, type_them, save_as)


@pytest.fixture
def taught(project, table):
    """The project, with the true labels of its first twelve items."""
    project.tell(range(12), table[1][:12])
    return project


def write(path, columns, rows):
    writing.write(path, writing.Output.of(columns, rows))


TAGS = ("billing", "delivery", "app", "refund")


def tagged(count=600, seed=0, signal=0.8, rates=(0.4, 0.3, 0.2, 0.15)):
    """Features to which each label that applies adds its own direction, and each item's labels."""
    rng = np.random.default_rng(seed)
    marks = rng.random((count, len(TAGS))) < rates
    directions = np.random.default_rng(99).normal(size=(len(TAGS), 70))
    features = signal * marks @ directions + rng.normal(size=(count, 70))
    return features.astype(np.float32), [sorted(np.array(TAGS)[row].tolist()) for row in marks]
