"""The docs' examples run, and the command reference is current. Run this file to rewrite the reference."""

import re
import shlex
from pathlib import Path

import pytest
from conftest import read_csv, write_csv
from typer.main import get_command

from fewlabel.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def reference(command=None, words=("fewlabel",)):
    command = command or get_command(app)
    if children := getattr(command, "commands", None):
        title = "# Command line\n\nThis page is made from `--help`.\n" if len(words) == 1 else ""
        return title + "".join(reference(child, (*words, name)) for name, child in children.items())
    context = command.context_class(command, info_name=" ".join(words), terminal_width=116, help_option_names=[])
    return f"\n## {' '.join(words[1:])}\n\n```\n{command.get_help(context)}\n```\n"


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "cli.md").read_text(encoding="utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(python|console)", p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, cli, texts, tmp_path):
    write_csv(tmp_path / "tickets.csv", ["text"], [[text] for text in texts])
    write_csv(tmp_path / "known.csv", ["text", "topic"], texts.items())
    write_csv(tmp_path / "predictions.csv", ["text", "model_a", "model_b"], [[*pair, "food"] for pair in texts.items()])
    for language, code in re.findall(r"```(python|console)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            arguments = shlex.split(line.removeprefix("$ fewlabel "))
            if arguments[0] == "tell":  # the reader fills in the labels
                rows = read_csv(tmp_path / arguments[-1])
                write_csv(tmp_path / arguments[-1], ["id", "label"], [[row["id"], texts[row["text"]]] for row in rows])
            cli(*arguments)


if __name__ == "__main__":
    (ROOT / "docs" / "cli.md").write_text(reference(), encoding="utf-8")
