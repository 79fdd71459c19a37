"""Commands that hand out items and take answers."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import fewlabel
from fewlabel.cli import common
from fewlabel.cli.common import Count, all_names, names, say, serve
from fewlabel.cli.reading import Flags, reads_files
from fewlabel.errors import FewlabelError, counted

if TYPE_CHECKING:
    from fewlabel.export.table import Table

commands = Typer()
SOURCES_HELP = "A project, or what to make one from. [default: the start screen]"
Below = Annotated[float | None, Option(metavar="0.95", help="Ask for what `export --accuracy` leaves empty.")]
Answerer = Annotated[str, Option(metavar="NAME", help="The script or language model that answered, if no person did.")]
Again = Annotated[bool, Option("--again", help="First take back the items that you were given and have not answered.")]


@commands.command()
@reads_files
def label(
    sources: Annotated[list[Path] | None, Argument(metavar="[SOURCE...|PROJECT]", help=SOURCES_HELP)] = None,
    project: common.NewProject = None,
    text: common.Text = None,
    columns: common.Columns = None,
    categories: common.Categories = None,
    image: common.Image = None,
    id: common.Id = None,
    label: common.LabelColumn = None,
    predicted: common.Predicted = None,
    predicted_confidence: common.PredictedConfidence = None,
    accuracy: common.AccuracyGoal = None,
    shares: common.SharesGoal = None,
    find: common.FindGoal = None,
    recall: common.Recall = None,
    about: common.About = None,
    known: common.Known = None,
    classes: common.Classes = None,
    encoder: common.EncoderName = None,
    image_side: common.ImageSide = None,
    task: common.Task = None,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    shared: Annotated[bool, Option("--shared", help="Need a token on loopback too, as behind a proxy.")] = False,
    port: common.Port = None,
    browser: common.Browser = True,
    device: common.Device = None,
    *,
    flags: Flags,
) -> None:
    """Open the labelling page, making the project first if need be."""
    options: dict[str, Any] = {"text": names(text), "columns": names(columns), "id": id, "label": label}
    encoding = {"encoder": encoder, "image_side": image_side, "task": task}
    options |= {"image": image, "categories": names(categories), "classes": names(classes), **flags}
    options |= {"predicted": all_names(predicted), "predicted_confidence": all_names(predicted_confidence)}
    options |= {"accuracy": accuracy, "shares": shares, "find": find, "recall": recall, "about": about, "known": known}
    if not sources and (project or any((options | encoding).values())):
        raise FewlabelError("Those options need a SOURCE. With none, you make these choices on the start screen.")
    folder = fewlabel.Project.for_source(sources, project, **options, **encoding).folder if sources else None
    serve(folder, host, port, browser, shared)


@commands.command()
def ask(
    project: common.ProjectPath,
    count: Count = 10,
    output: common.Output = None,
    again: Again = False,
    below: Below = None,
    who: common.Who = None,
    device: common.Device = None,
    ray: common.Ray = None,
) -> None:
    """Write the next items to label, with an empty label column."""
    _deliver(fewlabel.Project(project, who).ask(count, output, again=again, below=below), project, output, who)


@commands.command()
def audit(
    project: common.ProjectPath,
    count: Count = 100,
    output: common.Output = None,
    again: Again = False,
    new: Annotated[bool, Option("--new", help="Start a new audit, of the model as it is now.")] = False,
    who: common.Who = None,
    device: common.Device = None,
    ray: common.Ray = None,
) -> None:
    """Write a random sample to label, to measure the accuracy."""
    _deliver(fewlabel.Project(project, who).audit(count, output, again=again, new=new), project, output, who)


@commands.command()
def mistakes(project: common.ProjectPath, count: Count = 20, output: common.Output = None) -> None:
    """Write the labels that the model doubts most, for a second look."""
    table = fewlabel.Project(project).likely_mistakes(count, output)
    _deliver(table, project, output, if_empty="No label stands out as a mistake. That does not prove them right.")


@commands.command()
def disagreements(project: common.ProjectPath, output: common.Output = None) -> None:
    """Write the items on which people disagree, to settle them."""
    _deliver(fewlabel.Project(project).disagreements(output), project, output, if_empty="Nobody disagrees.")


def _deliver(table: Table, project: Path, output: Path | None, who: str | None = None, if_empty: str = "") -> None:
    if output is None:
        table.write()
    elif table:
        command = shlex.join(["fewlabel", "tell", str(project), str(output), *(["--who", who] if who else [])])
        say(f"Wrote {counted(len(table), 'item')} to {output}. Fill in its label column, then: {command}")
    if if_empty and not table:
        say(if_empty)


@commands.command()
@reads_files
def tell(
    project: common.ProjectPath,
    file: Annotated[Path, Argument(metavar="FILE", help="A table with the columns id and label.")],
    source: Answerer = "person",
    classes: Annotated[str | None, Option(metavar="A,B", help="Classes to add first, such as one called NA.")] = None,
    task: common.NewTask = None,
    who: common.Who = None,
    *,
    flags: Flags,
) -> None:
    """Store the answers in a file: all of them, or none."""
    opened = fewlabel.Project(project, who).with_task(task)
    for name in names(classes):
        opened.add_class(name)
    say(f"Stored {counted(opened.tell_file(file, source=source, **flags), 'new answer')}. {_standing(opened)}")


@commands.command()
def rename(
    project: common.ProjectPath,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    who: common.Who = None,
) -> None:
    """Rename a class, or merge it into an existing one."""
    fewlabel.Project(project, who).rename_class(old, new)
    say(f"{old!r} is now {new!r}. To take that back: fewlabel undo {project}")


@commands.command()
def describe(
    project: common.ProjectPath,
    name: Annotated[str, Argument(metavar="CLASS")],
    text: Annotated[str, Argument(metavar="DESCRIPTION")],
    example: Annotated[list[str] | None, Option(metavar="TEXT", help="A typical text. Repeat it for more.")] = None,
    who: common.Who = None,
) -> None:
    """Say what a class means, for people and for the model."""
    fewlabel.Project(project, who).describe_class(name, text, example or ())
    say(f"Described {name!r}. To take that back: fewlabel undo {project}")


@commands.command()
def undo(project: common.ProjectPath, who: common.Who = None) -> None:
    """Take back your latest tell, rename or import of labels."""
    opened = fewlabel.Project(project, who)
    say(f"{opened.undo()} {_standing(opened)} To restore it: fewlabel redo {project}")


@commands.command()
def redo(project: common.ProjectPath, who: common.Who = None) -> None:
    """Restore what you took back last."""
    opened = fewlabel.Project(project, who)
    say(f"{opened.redo()} {_standing(opened)}")


def _standing(project: fewlabel.Project) -> str:
    status = project.status()
    goal = f" {status['goal']['sentence']}" if status["goal"] else ""
    return f"People have labelled {status['labelled']:,} of {status['items']:,} items.{goal}"
