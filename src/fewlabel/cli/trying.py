"""Commands that try the tool on data whose labels are known."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fewlabel.cli import common
from fewlabel.cli.common import names, say, show, show_json, show_table
from fewlabel.cli.reading import Flags, reads_files

commands = Typer()
STRATEGIES_HELP = "Each is STRATEGY or HEAD:STRATEGY. Savings are against the last."
Batch = Annotated[int | None, Option(min=1, help="Labels per round. [default: a third of the classes, at least 10]")]


@commands.command()
@reads_files
def simulate(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A table or a folder in which every item has a label.")],
    label: Annotated[str | None, Option(metavar="COL", help="The column of true labels.")] = None,
    text: common.Text = None,
    columns: common.Columns = None,
    categories: common.Categories = None,
    image: common.Image = None,
    id: common.Id = None,
    encoder: common.EncoderName = None,
    task: common.Task = None,
    strategies: Annotated[str | None, Option(metavar="A,B", help=STRATEGIES_HELP)] = None,
    head: Annotated[str, Option(help="The head for the strategies that name none.")] = "auto",
    seeds: Annotated[int, Option(min=1, help="How many runs of each.")] = 3,
    budget: Annotated[int | None, Option(min=1, help="Labels per run. [default: 16 per class, at least 600]")] = None,
    batch: Batch = None,
    plot: Annotated[Path, Option("-o", "--plot", help="Where to draw the curves.")] = Path("curves.png"),
    as_json: common.AsJson = False,
    *,
    flags: Flags,
) -> None:
    """Replay fully labelled data, and compare strategies."""
    from fewlabel.study import simulation
    from fewlabel.study.data import load_labelled
    from fewlabel.study.figures import check_figure_path

    check_figure_path(plot)
    wanted = names(strategies) if strategies else None
    if task:
        simulation.parse_methods(wanted, head, task)  # This refuses a bad method before the slow encoding.
    chosen = {"text": names(text), "columns": names(columns), "categories": names(categories), "image": image, "id": id}
    data = load_labelled(source, label, task, encoder=encoder, **chosen, **flags)
    methods = simulation.parse_methods(wanted, head, data.task.name)
    curves, reference = simulation.simulate(data, methods, seeds, budget, batch), list(methods)[-1]
    curves.plot(plot, source.name)
    savings = {name: curves.saving(name, reference) for name in methods}
    if as_json:
        scores = {name: curves.mean(name).tolist() for name in methods}
        show_json({"labels": curves.counts.tolist(), "scores": scores, "savings": savings, "reference": reference})
    else:
        steps = sorted({max(round(len(curves.counts) * share) - 1, 0) for share in (1 / 16, *simulation.BUDGET_SHARES)})
        show(f"{curves.measure} by number of labels, as the mean of {seeds} runs:")
        scores = {name: [f"{score:.1%}" for score in curves.mean(name)[steps]] for name in methods}
        rows = [[name, *scores[name], f"{savings[name]:.2f}x"] for name in methods]
        show_table(["Method", *map(str, curves.counts[steps]), f"Saving over {reference}"], rows)
    say(f"Drew the learning curves in {plot}.")


@commands.command()
def demo(
    auto: Annotated[bool, Option("--auto", help="Answer with the true labels, and exit.")] = False,
    port: common.Port = None,
    browser: common.Browser = True,
) -> None:
    """Try the whole job on handwritten digits, with no download."""
    from fewlabel.study.demo import answer_for_the_person, digits_project

    if auto:
        answer_for_the_person(show)
    else:
        project, _ = digits_project(Path("fewlabel-demo"))
        common.serve(project.folder, "127.0.0.1", port, browser)
    say("Now on your own data: fewlabel label SOURCE")
