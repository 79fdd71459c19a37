"""Commands that report on a project, or take its results out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import fewlabel
from fewlabel.cli import common
from fewlabel.cli.common import say, show, show_json, show_table
from fewlabel.cli.reading import Flags, reads_files
from fewlabel.errors import FewlabelError

commands = Typer()
COUNTS = ("labelled_by_outside_sources", "unusable", "handed_out", "disagreements", "labels_of_replaced_pictures")
Accuracy = Annotated[float | None, Option(metavar="0.95", help="Label only what provably meets this accuracy.")]
Dense = Annotated[bool, Option("--dense", help="Save one dense layer that imitates the model, also as ONNX.")]


@commands.command()
def status(project: common.ProjectPath, as_json: common.AsJson = False) -> None:
    """Show how far the labelling has got."""
    from fewlabel.auditing import wording

    opened = fewlabel.Project(project)
    report = opened.status()
    if as_json:
        show_json(report)
        return
    show(f"{report['labelled']:,} of {report['items']:,} items are labelled.")
    for key in COUNTS:
        if report[key]:
            show(f"{key.replace('_', ' ').capitalize()}: {report[key]:,}")
    audit = report["audit"] or {"by_class": {}}
    rows = [[name, count, _range(audit["by_class"].get(name))] for name, count in report["labels_by_class"].items()]
    if rows:
        show_table(["Class", "Labels", "Model's labels right" if audit["by_class"] else ""], rows)
    if len(views := report["views"]) > 1:
        shares = (name if share is None else f"{name} ({share:.0%})" for name, share in views.items())
        show(f"The model {'relies on' if any(views.values()) else 'will weigh'} {', '.join(shares)}.")
    if report["audit"]:
        show(wording.audit_sentence(opened.task, audit))
    if opened.task.has_classes and opened.goal.has_model:
        show(wording.unseen_sentence(report["advice"]["unseen_class_chance"]))
    show(report["advice"]["reason"])


def _range(interval: dict[str, float] | None) -> str:
    return f"{interval['estimate']:.0%} ({interval['low']:.0%} to {interval['high']:.0%})" if interval else ""


@commands.command()
def calibration(
    project: common.ProjectPath,
    plot: Annotated[Path | None, Option("-o", "--plot", help="Where to draw the reliability diagram.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Show whether the model's confidence matches its accuracy."""
    report = fewlabel.Project(project).calibration()
    if plot:
        from fewlabel.study.figures import draw_reliability

        draw_reliability(plot, report)
    if as_json:
        show_json(report)
        return
    rows = [[f"{value:.0%}" for value in row.values()] for row in report["calibrated"]["bins"]]
    show_table(["Confidence", "Accuracy", "Share of items"], rows)
    show(
        f"On {report['answers']:,} audit answers, the calibration error is {report['raw']['error']:.3f} as fitted, and "
        f"{report['calibrated']['error']:.3f} at the temperature {report['temperature']:.2f}, which exports use."
    )


@commands.command()
def export(
    project: common.ProjectPath,
    output: common.Output = None,
    accuracy: Accuracy = None,
    device: common.Device = None,
    ray: common.Ray = None,
) -> None:
    """Write every item with its label, by a person or by the model."""
    table = fewlabel.Project(project).export(output, accuracy=accuracy)
    if output is None:
        table.write()
    else:
        say(f"Wrote {output}.")


@commands.command()
def model(
    project: common.ProjectPath,
    output: Annotated[Path, Option("-o", "--output", help="The file to write, such as model.safetensors.")],
    dense: Dense = False,
) -> None:
    """Save the trained model, to use without the project."""
    agreement = fewlabel.Project(project).save_model(output, dense=dense)
    if dense:
        say(f"The layer agrees with the full model on {agreement:.1%} of held-back items.")
        say(f"Wrote {output.with_suffix('.onnx')}.")
        output = output.with_suffix(".safetensors") if output.suffix == ".onnx" else output
    say(f"Wrote {output}. Use it with: fewlabel predict {output} SOURCE")


@commands.command()
@reads_files
def predict(
    model: Annotated[Path, Argument(metavar="PROJECT|MODEL", help="A project's folder, or a saved model.")],
    sources: common.SourcePaths,
    output: common.Output = None,
    encoder: Annotated[str | None, Option(metavar="DIR", help="Where a saved model's encoder is now.")] = None,
    device: common.Device = None,
    ray: common.Ray = None,
    *,
    flags: Flags,
) -> None:
    """Label new items."""
    from fewlabel.project import Predictor
    from fewlabel.tables.writing import writer_for

    if output:
        writer_for(output)  # This refuses a name that cannot be written before the work starts.
        if output.exists() and any(path.exists() and output.samefile(path) for path in (*sources, model)):
            raise FewlabelError(f"{output} is one of this command's inputs. Choose another name.")
    table = (fewlabel.Project(model) if model.is_dir() else Predictor.load(model, encoder)).predict(sources, **flags)
    table.write(output)
    if output:
        say(f"Wrote {output}.")
