"""Options and output that the commands share."""

import csv
import json
import os
import sys
import threading
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from fewlabel.tasks import TASKS
from fewlabel.terminal import printable

SOURCE_HELP = "One or more tables, text files or reference exports, a folder of pictures or documents, or a .npy file."
OUTPUT_HELP = "A .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .ris file. [default: CSV on standard output]"
SIDE_HELP = "Pixels that the image model sees; 154 is twice as fast. [default: 210 for DINOv2 on a CPU, or 224]"
DEVICE_HELP = "auto, cpu, or a PyTorch device such as cuda:1. [default: auto]"
RAY_HELP = "Spread the work over a Ray cluster, or `local`."

ProjectPath = Annotated[Path, Argument(metavar="PROJECT", help="The project's folder.")]
NewProject = Annotated[Path | None, Option(help="The project to make. [default: SOURCE's name + .fewlabel]")]
SourcePaths = Annotated[list[Path], Argument(metavar="SOURCE...", help=SOURCE_HELP)]
Output = Annotated[Path | None, Option("-o", "--output", help=OUTPUT_HELP)]
Count = Annotated[int, Option("-n", "--count", help="How many items.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Who = Annotated[str | None, Option(envvar="FEWLABEL_WHO", help="Your name in the log. [default: your login name]")]
Text = Annotated[str | None, Option(metavar="COL", help="The column of text. Several, as A,B, are joined.")]
Columns = Annotated[str | None, Option(metavar="A,B", help="The numeric and categorical columns to learn from.")]
Categories = Annotated[
    str | None, Option(metavar="A,B", help="Columns to read as categories, whatever they look like.")
]
Image = Annotated[str | None, Option(metavar="COL", help="A column with the paths of pictures.")]
Id = Annotated[str | None, Option(metavar="COL", help="The column of ids. [default: row numbers from 0]")]
LabelColumn = Annotated[str | None, Option("--label", metavar="COL", help="A column that already holds labels.")]
Predicted = Annotated[
    list[str] | None, Option(metavar="COL", help="A column of labels that a model or a rule gave. Several go as A,B.")
]
PredictedConfidence = Annotated[list[str] | None, Option(metavar="COL", help="How sure it was, from 0 to 1.")]
AccuracyGoal = Annotated[float | None, Option(metavar="0.95", help="The goal: this share of the file is right.")]
SharesGoal = Annotated[
    float | None, Option(metavar="0.03", help="The goal: each class's share, or the mean, to within this margin.")
]
FindGoal = Annotated[str | None, Option(metavar="CLASS", help="The goal: find the items of this class.")]
Recall = Annotated[
    float | None, Option(metavar="0.95", help="With --find: the share of them to prove found. [default: 0.95]")
]
About = Annotated[str | None, Option(metavar="WORDS", help="With --find: a description of what to find.")]
Known = Annotated[
    list[str] | None,
    Option(metavar="ID|TITLE", help="With --find: an item of the class, by id or by a whole cell. Repeat it for more."),
]
Classes = Annotated[str | None, Option(metavar="A,B", help="Class names, if you know them. More can come later.")]
EncoderName = Annotated[str | None, Option("--encoder", metavar="NAME|DIR", help="A model's hub name or folder.")]
TASK_HELP = "One class, several labels or a number for each item. [default: classification, or multilabel for lists]"
Task = Annotated[Literal[*TASKS] | None, Option(help=TASK_HELP)]  # type: ignore[valid-type]
NewTask = Annotated[Literal[*TASKS] | None, Option(help="Change the project to multilabel first.")]  # type: ignore[valid-type]
ImageSide = Annotated[int | None, Option(min=28, max=1024, help=SIDE_HELP)]
Seed = Annotated[int, Option(min=0, help="Fixes the random choices.")]
Port = Annotated[int | None, Option(min=0, max=65535, help="[default: the first free one from 8731]")]
Browser = Annotated[bool, Option(help="Open the page in a browser.")]


def _setting(variable: str) -> Callable[[str | None], None]:
    """Return a callback that passes an option's value to the library in this environment variable."""
    return lambda value: os.environ.update({variable: value} if value else {})


Device = Annotated[str | None, Option(callback=_setting("FEWLABEL_DEVICE"), help=DEVICE_HELP)]
Ray = Annotated[str | None, Option(callback=_setting("FEWLABEL_RAY"), metavar="ADDRESS", help=RAY_HELP)]


def serve(folder: Path | None, host: str, port: int | None, browser: bool, shared: bool = False) -> None:
    """Serve a project or, with none, the start screen."""
    from fewlabel.web.server import Server, StartServer

    server = Server(folder, host, port, shared=shared) if folder else StartServer(Path.cwd(), host, port, shared)
    server.start()
    doing = f"Labelling {folder}" if folder else "Drop a file on the page"
    say(f"{doing}. Every answer is saved as you go; press Ctrl-C to stop.")
    show(server.url)
    sys.stdout.flush()
    if browser:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.wait()
    server.stop()


def names(listed: str | None) -> list[str]:
    """Split A,B into a list. A name that holds a comma goes in double quotes."""
    return [name.strip() for name in next(csv.reader([listed or ""], skipinitialspace=True)) if name.strip()]


def all_names(options: list[str] | None) -> list[str]:
    """The same for an option that may be given several times."""
    return [name for option in options or () for name in names(option)]


def say(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def show(text: str) -> None:
    sys.stdout.write(printable(text) + "\n")


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=2))


def show_records(records: Sequence[Mapping[str, Any]], as_json: bool = False, **formats: str) -> None:
    """Print the records as JSON, or as a table of the fields that `formats` names."""
    if as_json:
        show_json(records)
    else:
        header = [name.replace("_", " ").capitalize() for name in formats]
        show_table(header, [[format(record[name], spec) for name, spec in formats.items()] for record in records])


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table with its first column aligned left, and the others aligned right."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        show("  ".join([name.ljust(first), *map(str.rjust, values, widths, strict=True)]).rstrip())
