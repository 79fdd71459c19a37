"""Commands that make a project and feed it items."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fewlabel.cli import common
from fewlabel.cli.common import names, open_project, say

commands = Typer()


@commands.command()
def init(
    project: common.ProjectPath,
    source: common.SourcePath,
    text: common.Text = None,
    columns: common.Columns = None,
    id: common.Id = None,
    label: common.LabelColumn = None,
    classes: common.Classes = None,
    encoder: common.EncoderName = None,
    task: common.Task = "classification",
    head: Annotated[str, Option(help="How to learn.")] = "auto",
    strategy: Annotated[str, Option(help="How to pick items.")] = "auto",
    seed: common.Seed = 0,
    who: common.Who = None,
) -> None:
    """Make a project from a file or a folder of images."""
    from fewlabel.project import Project

    made = Project.create(
        project,
        source,
        text=names(text),
        columns=names(columns),
        id=id,
        label=label,
        classes=names(classes),
        encoder=encoder,
        task=task,
        head=head,
        strategy=strategy,
        seed=seed,
        who=who,
    )
    say(f"{project} is ready, with {made.status()['labelled']:,} labels. Next: fewlabel ask {project} -o batch.csv")


@commands.command()
def add(project: common.ProjectPath, source: common.SourcePath, who: common.Who = None) -> None:
    """Add more items to a project."""
    added = open_project(project, who).add(source)
    say(f"Added {added:,} items." if added else f"The project already has every item in {source}.")


@commands.command()
def relocate(
    project: common.ProjectPath,
    source: Annotated[Path | None, Argument(metavar="[SOURCE]", help="Where the images or features are now.")] = None,
    encoder: common.EncoderName = None,
) -> None:
    """Say where a moved source or encoder is now."""
    open_project(project).relocate(source, encoder=encoder)
    say("Done." if source or encoder else "Nothing to do: give a SOURCE or --encoder.")
