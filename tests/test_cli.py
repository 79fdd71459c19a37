import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from conftest import read_csv, write_csv
from PIL import Image
from scipy.stats import gmean
from sklearn.datasets import load_digits


def test_from_a_raw_file_to_a_labelled_file_and_a_model(cli, texts, tmp_path):
    source = write_csv(tmp_path / "notes.csv", ["note"], [[text] for text in texts])
    assert "text from the column 'note'" in cli("init", "p", source).err
    for _ in range(2):
        asked = cli("ask", "p", "-n", 6).rows
        assert list(asked[0]) == ["id", "note", "suggestion", "label"]
        answers = "Answers\n\n ID ;Label\n" + "".join(f"{row['id']};{texts[row['note']]}\n" for row in asked)
        (tmp_path / "answers.csv").write_text(answers, "utf-16")
        cli("tell", "p", "answers.csv")
    status = json.loads(cli("status", "p", "--json").out)
    assert (status["items"], status["labelled"], sorted(status["classes"])) == (96, 12, ["food", "sport", "weather"])
    cli("export", "p", "-o", "out.csv")
    assert sum(row["label"] == texts[row["note"]] for row in read_csv(tmp_path / "out.csv")) > 90
    cli("model", "p", "-o", "model.safetensors")
    (tmp_path / "new.txt").write_text("a bowl of noodles\nthunder and lightning\n")
    assert [row["label"] for row in cli("predict", "model.safetensors", "new.txt").rows] == ["food", "weather"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("status nowhere", "not a fewlabel project"),
        ("init new missing.csv", "no file or folder"),
        ("init new table.csv --text words", "no column 'words'"),
        ("init new table.csv --strategy best", "Unknown strategy"),
        ("ask project -n 0", "between 1 and"),
        ("ask project -o no/batch.csv", "does not exist"),
        ("tell project table.csv", "no column 'id'"),
        ("export project -o out.doc", "ends in"),
        ("model project -o m", "at least two classes"),
        ("predict table.csv table.csv", "not a fewlabel model"),
        ("predict project table.csv -o table.csv", "inputs"),
        ("rename project a b", "no class 'a'"),
        ("undo project", "nothing"),
        ("simulate table.csv", "--label"),
    ],
)
def test_a_mistake_exits_2_with_a_short_message(cli, project, arguments, message):
    result = cli(*arguments.split(), expect=2)
    assert message in result.err
    assert len(result.err.splitlines()) <= 2
    assert result.out == ""
    assert project.status()["handed_out"] == 0


def test_asking_when_all_is_labelled_gives_an_empty_batch(cli, project, table):
    project.tell(range(120), table[1])
    result = cli("ask", "project")
    assert result.rows == []
    assert "no items left" in result.err


def test_users_text_stays_text(cli, tmp_path):
    write_csv(tmp_path / "in.csv", ["[red]x[/red]\x1b[2J", "note"], [[1, "=1+1"], [5, "=1+1"]])
    assert "\x1b" not in cli("init", "p", "in.csv").err
    cli("tell", "p", write_csv(tmp_path / "answers.csv", ["id", "label"], [[0, "[red]x[/red]\x1b[2J"]]))
    assert "[red]x[/red] [2J" in cli("status", "p").out
    assert cli("export", "p").rows[0]["note"] == "'=1+1"


def test_simulate_ends_with_the_pool_and_keeps_its_results(cli, table, tmp_path):
    rows = [[*row.values(), label] for row, label in zip(read_csv(table[0]), table[1], strict=True)]
    source = write_csv(tmp_path / "all.csv", [*"abcd", "kind"], rows)
    report = json.loads(cli("simulate", source, "--label", "kind", "--seeds", 2, "--json").out)
    assert report["labels"][-1] == 90
    assert report["scores"]["auto"][-1] > 0.95
    assert Image.open(tmp_path / "curves.png").width > 500
    assert "Saving over random" in cli("simulate", source, "--label", "kind", "--strategies", "margin,random").out


def test_simulate_states_the_saving_that_its_curves_show(cli, tmp_path):
    X, y = load_digits(return_X_y=True)
    np.savez(tmp_path / "digits.npz", X=X, y=y)
    options = ("--strategies", "auto,softmax:random", "--budget", 160, "--seeds", 1, "--json")
    report = json.loads(cli("simulate", tmp_path / "digits.npz", *options).out)
    fine = np.linspace(10, 160, 15_001)

    def curve(name):
        scores = report["scores"][name]
        smoothed = np.convolve([scores[0], *scores, scores[-1]], np.ones(3) / 3, "valid")
        return np.interp(fine, report["labels"], [scores[0], *smoothed[1:]])

    ours, theirs = curve("auto"), curve("softmax:random")
    targets = np.interp([20, 40, 80, 160], fine, theirs) - 1e-9
    ratios = [fine[np.argmax(theirs >= target)] / fine[np.argmax(ours >= target)] for target in targets]
    assert report["savings"]["auto"] == pytest.approx(gmean(ratios), rel=0.02)
    assert report["savings"]["auto"] > 1.5


def test_the_demo_ends_by_itself_with_a_good_model(cli):
    last = [line for line in cli("demo", "--auto").out.splitlines() if " labels: " in line][-1]
    assert float(last.split("%")[0].split()[-1]) > 93


def test_a_label_that_is_confirmed_in_the_list_of_mistakes_leaves_it(cli, project, table, tmp_path):
    project.tell(range(40), ["ant" if table[1][0] == "bee" else "bee", *table[1][1:40]])
    doubted = cli("mistakes", "project").rows[0]
    confirmed = doubted | {"label": doubted["given"]}
    cli("tell", "project", write_csv(tmp_path / "looked.csv", confirmed, [confirmed.values()]))
    assert doubted["id"] not in [row["id"] for row in cli("mistakes", "project").rows]


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_colour, table, tmp_path):
    pty = pytest.importorskip("pty")
    (ours, theirs), shown = pty.openpty(), b""
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment |= {"TERM": "xterm-256color"} | ({"NO_COLOR": no_colour} if no_colour else {})
    with subprocess.Popen(
        [sys.executable, "-m", "fewlabel", "init", tmp_path / "p", table[0]], stderr=theirs, env=environment
    ):
        os.close(theirs)
        with suppress(OSError):  # how Linux reports that the terminal has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"120/120" in shown
    assert bool(re.search(rb"\x1b\[3\d[;m]", shown)) != bool(no_colour)


@pytest.mark.parametrize(("typed", "offered"), [("exp", "export"), ("ask job --ag", "--again")])
def test_the_shell_completes_commands_and_options(typed, offered, cli, monkeypatch):
    monkeypatch.setenv("_FEWLABEL_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"fewlabel {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert cli().out.split() == [offered]
