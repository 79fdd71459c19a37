"""Commands that report on a project, or take its results out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fewlabel.cli import common
from fewlabel.cli.common import open_project, say, show, show_json, show_table

commands = Typer()


@commands.command()
def status(project: common.ProjectPath, as_json: common.AsJson = False) -> None:
    """Show how far the labelling has got."""
    report = open_project(project).status()
    if as_json:
        show_json(report)
        return
    show(f"{report['labelled']:,} of {report['items']:,} items are labelled, in {len(report['classes'])} classes.")
    for key in ("labelled_by_outside_sources", "unusable", "handed_out", "disagreements"):
        if report[key]:
            show(f"{key.replace('_', ' ').capitalize()}: {report[key]:,}")
    if report["classes"]:
        show_table(["Class", "Labels"], list(report["labels_by_class"].items()))


@commands.command()
def export(project: common.ProjectPath, output: common.Output = None) -> None:
    """Write every item with its label, by a person or by the model."""
    table = open_project(project).export(output)
    if output is None:
        table.write()
    else:
        say(f"Wrote {output}.")


@commands.command()
def model(
    project: common.ProjectPath,
    output: Annotated[Path, Option("-o", "--output", help="The file to write, such as model.safetensors.")],
) -> None:
    """Save the trained model, to use without the project."""
    open_project(project).save_model(output)
    say(f"Wrote {output}. Use it with: fewlabel predict {output} SOURCE")


@commands.command()
def predict(
    model: Annotated[Path, Argument(metavar="PROJECT|MODEL", help="A project's folder, or a saved model.")],
    source: common.SourcePath,
    output: common.Output = None,
    encoder: Annotated[str | None, Option(metavar="DIR", help="Where a saved model's encoder is now.")] = None,
) -> None:
    """Label new items."""
    from fewlabel.project import Predictor
    from fewlabel.sources.writing import writer_for

    if output:
        writer_for(output)  # a name that cannot be written is refused before the work
    predictor = open_project(model).predictor() if model.is_dir() else Predictor.load(model, encoder)
    predictor.predict(source).write(output)
    if output:
        say(f"Wrote {output}.")
