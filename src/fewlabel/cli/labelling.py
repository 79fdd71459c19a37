"""Commands that hand out items and take answers."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fewlabel.cli import common
from fewlabel.cli.common import open_project, say

commands = Typer()
Count = Annotated[int, Option("-n", "--count", help="How many items.")]
Again = Annotated[bool, Option("--again", help="First take back the items that you were given and have not answered.")]


@commands.command()
def ask(
    project: common.ProjectPath,
    count: Count = 10,
    output: common.Output = None,
    again: Again = False,
    who: common.Who = None,
) -> None:
    """Write the next items to label, with an empty label column."""
    table = open_project(project, who).questions(count, output, again=again)
    if output is None:
        table.write()
    elif asked := len(list(table)):
        say(f"Wrote {asked:,} items to {output}. Fill in its label column, then: fewlabel tell {project} {output}")


@commands.command()
def tell(
    project: common.ProjectPath,
    file: Annotated[Path, Argument(metavar="FILE", help="A table with the columns id and label.")],
    source: Annotated[
        str, Option(metavar="NAME", help="The script or language model that answered, if no person did.")
    ] = "person",
    who: common.Who = None,
) -> None:
    """Store the answers in a file: all of them, or none."""
    opened = open_project(project, who)
    stored, status = opened.tell_file(file, source=source), opened.status()
    say(f"Stored {stored:,} answers. People have labelled {status['labelled']:,} of {status['items']:,} items.")


@commands.command()
def rename(
    project: common.ProjectPath,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    who: common.Who = None,
) -> None:
    """Rename a class, or merge it into an existing one."""
    open_project(project, who).rename_class(old, new)
    say(f"{old!r} is now {new!r}. To take that back: fewlabel undo {project}")


@commands.command()
def undo(project: common.ProjectPath, who: common.Who = None) -> None:
    """Take back your latest tell or rename."""
    opened = open_project(project, who)
    opened.undo()
    status = opened.status()
    say(f"Undone. There are {status['labelled']:,} labels in {len(status['classes'])} classes.")
