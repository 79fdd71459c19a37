"""Commands that make a project and feed it items."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import fewlabel
from fewlabel.cli import common
from fewlabel.cli.common import all_names, names, say
from fewlabel.cli.reading import Flags, reads_files
from fewlabel.errors import FewlabelError, counted

commands = Typer()
Edited = Annotated[bool, Option("--edited", help="Pictures that were resized or saved again keep their labels.")]


@commands.command()
@reads_files
def init(
    project: common.ProjectPath,
    sources: common.SourcePaths,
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
    head: Annotated[str, Option(help="How to learn.")] = "auto",
    strategy: Annotated[str, Option(help="How to pick items.")] = "auto",
    seed: common.Seed = 0,
    who: common.Who = None,
    device: common.Device = None,
    ray: common.Ray = None,
    *,
    flags: Flags,
) -> None:
    """Make a project from files or a folder."""
    options: dict[str, Any] = {"text": names(text), "columns": names(columns), "image": image, "id": id}
    options |= {"label": label, "classes": names(classes), "encoder": encoder, "image_side": image_side, "task": task}
    options |= {"categories": names(categories), **flags}
    options |= {"predicted": all_names(predicted), "predicted_confidence": all_names(predicted_confidence)}
    options |= {"accuracy": accuracy, "shares": shares, "find": find, "recall": recall, "about": about, "known": known}
    made = fewlabel.Project.create(project, sources, **options, head=head, strategy=strategy, seed=seed, who=who)
    status = made.status()
    if find is not None:
        say(status["goal"]["sentence"])
    say(f"{project} is ready, with {status['labelled']:,} labels. Next: fewlabel ask {project} -o batch.csv")


@commands.command()
def goal(
    project: common.ProjectPath,
    accuracy: common.AccuracyGoal = None,
    shares: common.SharesGoal = None,
    find: common.FindGoal = None,
    recall: common.Recall = None,
    about: common.About = None,
    known: common.Known = None,
    none: Annotated[bool, Option("--none", help="Clear the goal.")] = False,
    as_json: common.AsJson = False,
    who: common.Who = None,
) -> None:
    """Show or change what the questions work towards."""
    terms: dict[str, Any] = {
        "accuracy": accuracy,
        "shares": shares,
        "find": find,
        "recall": recall,
        "about": about,
        "known": known,
    }
    opened, is_given = fewlabel.Project(project, who), any(value is not None for value in terms.values())
    if none and is_given:
        raise FewlabelError("Give a goal or --none, not both.")
    if none or is_given:
        opened.set_goal(**terms)
    report = opened.status()["goal"]
    if as_json:
        common.show_json(report)
    else:
        common.show(report["sentence"] if report else "There is no goal. Set one with --accuracy, --find or --shares.")


@commands.command()
def task(
    project: common.ProjectPath,
    name: Annotated[str | None, Argument(metavar="[multilabel]", help="The task to change to.")] = None,
    who: common.Who = None,
) -> None:
    """Show the task, or change from one label an item to several."""
    common.show(fewlabel.Project(project, who).with_task(name).task.name)


@commands.command()
@reads_files
def add(
    project: common.ProjectPath,
    sources: common.SourcePaths,
    label: common.LabelColumn = None,
    task: common.NewTask = None,
    who: common.Who = None,
    device: common.Device = None,
    ray: common.Ray = None,
    *,
    flags: Flags,
) -> None:
    """Add more items to a project, or what a source has gained."""
    added = fewlabel.Project(project, who).with_task(task).add(sources, label=label, **flags)
    say(
        f"Added {counted(added, 'item')}."
        if added
        else f"The project already has every item in {', '.join(map(str, sources))}."
    )


@commands.command()
@reads_files
def compare(
    source: Annotated[
        Path, Argument(metavar="SOURCE|PROJECT", help="A table of items and predictions, or a comparison.")
    ],
    candidates: Annotated[str | None, Option(metavar="A,B", help="The columns of predicted labels.")] = None,
    project: common.NewProject = None,
    text: common.Text = None,
    id: common.Id = None,
    confidence: Annotated[float, Option(help="How sure the verdict must be.")] = 0.95,
    tolerance: Annotated[float, Option(help="A gap in accuracy that counts as a tie.")] = 0.01,
    as_json: common.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Find the most accurate of some columns of predicted labels."""
    from fewlabel.project.project import Project, default_folder

    folder = source if source.is_dir() else project or default_folder(source)
    if not source.is_dir():
        Project.compare(
            folder,
            source,
            names(candidates),
            text=names(text),
            id=id,
            confidence=confidence,
            tolerance=tolerance,
            **flags,
        )
    if not (report := Project(folder).status().get("comparison")):
        raise FewlabelError(f"{folder} is not a comparison. Start one with: fewlabel compare SOURCE --candidates A,B")
    if as_json:
        common.show_json(report)
    else:
        common.show(report["sentence"])
    if not report["done"]:
        say(f"Answer with `fewlabel label {folder}`, or with `fewlabel ask` and `fewlabel tell`.")


@commands.command()
def relocate(
    project: common.ProjectPath,
    source: Annotated[Path | None, Argument(metavar="[SOURCE]", help="Where the images or features are now.")] = None,
    encoder: common.EncoderName = None,
    edited: Edited = False,
) -> None:
    """Say where a moved source or encoder is now."""
    fewlabel.Project(project).relocate(source, encoder=encoder, edited=edited)
    say("Done." if source or encoder else "Nothing to do: give a SOURCE or --encoder.")


@commands.command()
def reencode(
    project: common.ProjectPath,
    encoder: common.EncoderName = None,
    image_side: common.ImageSide = None,
    device: common.Device = None,
    ray: common.Ray = None,
) -> None:
    """Make new features, with another encoder or today's default. The labels stay."""
    opened = fewlabel.Project(project)
    opened.reencode(encoder, image_side=image_side)
    say(f"{project} now learns from {opened.status()['encoder']}. Its labels are as they were.")
