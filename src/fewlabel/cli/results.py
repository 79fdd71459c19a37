"""Commands that report on a project, or take its results out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import fewlabel
from fewlabel.cli import common
from fewlabel.cli.common import say, show, show_json, show_table
from fewlabel.cli.reading import Flags, reads_files
from fewlabel.errors import FewlabelError, listing
from fewlabel.tasks.base import Report

commands = Typer()
COUNTS = ("labelled_by_outside_sources", "unusable", "handed_out", "disagreements", "labels_of_replaced_pictures")
ProjectOrModel = Annotated[Path, Argument(metavar="PROJECT|MODEL", help="A project's folder, or a saved model.")]
Accuracy = Annotated[float | None, Option(metavar="0.95", help="Label only what provably meets this accuracy.")]
Dense = Annotated[bool, Option("--dense", help="Save one dense layer that imitates the model, also as ONNX.")]


@commands.command()
def status(project: ProjectOrModel, as_json: common.AsJson = False) -> None:
    """Show how far the labelling has got, or a saved model's classes and proof."""
    if project.is_file():
        from fewlabel.export.model_file import model_status

        (show_json if as_json else _show_model)(model_status(project))
    elif as_json:
        show_json(fewlabel.Project(project).status())
    else:
        _show_project(fewlabel.Project(project))


def _show_model(report: Report) -> None:
    show(f"A model for {report['task']}, on {listing(report['columns']) or report['kind']}.")
    for name in report["classes"]:
        described = report["descriptions"].get(name, {"text": "", "examples": []})
        examples = described["examples"] and f"For example: {listing(described['examples'])}"
        show(": ".join(filter(None, [f"  {name}", " ".join(filter(None, [described["text"], examples]))])))
    if report["false_alarms"]:
        show(f"Up to {report['false_alarms']:.1%} of items like the project's are marked as unfamiliar by chance.")
    proof = report["proof"]
    show(f"The project's last proof: {proof['sentence']}\n{proof['covers']}" if proof else "It carries no proof.")


def _show_project(opened: fewlabel.Project) -> None:
    from fewlabel.auditing import wording

    report = opened.status()
    show(f"{report['labelled']:,} of {report['items']:,} items are labelled.")
    for key in COUNTS:
        if report[key]:
            show(f"{key.replace('_', ' ').capitalize()}: {report[key]:,}")
    if report["incomplete"]:
        show(f"Answers that may lack a later label: {report['incomplete']:,}")
    goal, audit = report["goal"] or {}, report["audit"] or {}
    # While a goal is under way, the labels that were checked are not yet those of the file.
    quality = goal.get("classes", {}) if opened.goal.runs_audits else audit.get("classes", {})
    counts = report["labels_by_class"].items()
    if rows := [
        [name, count, *(wording.class_cells(quality[name]) if name in quality else [""] * 3)] for name, count in counts
    ]:
        show_table(["Class", "Labels", *(("Precision", "Recall", "") if quality else [""] * 3)], rows)
    if len(views := report["views"]) > 1:
        shares = (name if share is None else f"{name} ({share:.0%})" for name, share in views.items())
        show(f"The model {'relies on' if any(views.values()) else 'will weigh'} {', '.join(shares)}.")
    if audit and not opened.goal.runs_audits:
        show(wording.audit_sentence(opened.task, audit))
    for name, source in report["sources"].items():
        show(wording.source_sentence(name, source))
    if opened.task.has_classes and not goal:
        show(wording.unseen_sentence(report["advice"]["unseen_class_chance"]))
    if report["drift"]:
        show(report["drift"]["sentence"])
    show(report["advice"]["reason"])


@commands.command()
def shares(project: common.ProjectPath, as_json: common.AsJson = False) -> None:
    """Show each class's share of the file, or the mean of its numbers."""
    opened = fewlabel.Project(project)
    found = opened.shares()
    if as_json:
        show_json(found)
        return
    show_table(
        ["", "Estimate", "From", "To"], [[name, *opened.task.shown(one).values()] for name, one in found.items()]
    )
    show(opened.task.shares_hold)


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
    report: Annotated[Path | None, Option(metavar="FILE.md", help="Also write a report on the goal's proof.")] = None,
    device: common.Device = None,
    ray: common.Ray = None,
) -> None:
    """Write every item with its label, by a person or by the model."""
    table = fewlabel.Project(project).export(output, accuracy=accuracy, report=report)
    if output is None:
        table.write()
    else:
        say(f"Wrote {output}.")
    if report:
        say(f"Wrote {report}.")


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
    model: ProjectOrModel,
    sources: common.SourcePaths,
    output: common.Output = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    encoder: Annotated[str | None, Option(metavar="DIR", help="Where a saved model's encoder is now.")] = None,
    device: common.Device = None,
    ray: common.Ray = None,
    *,
    flags: Flags,
) -> None:
    """Label new items, and mark those that are unlike the project's."""
    from fewlabel.project import Predictor
    from fewlabel.tables.writing import writer_for

    if output:
        writer_for(output)  # This refuses a name that cannot be written before the work starts.
        if output.exists() and any(path.exists() and output.samefile(path) for path in (*sources, model)):
            raise FewlabelError(f"{output} is one of this command's inputs. Choose another name.")
    opened = fewlabel.Project(model) if model.is_dir() else Predictor.load(model, encoder)
    opened.predict(sources, probabilities=probabilities, **flags).write(output)
    if output:
        say(f"Wrote {output}.")
