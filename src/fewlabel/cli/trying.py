"""Commands that try the tool on data whose labels are known."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from fewlabel.cli import common
from fewlabel.cli.common import names, say, show, show_json, show_table
from fewlabel.cli.reading import Flags, reads_files
from fewlabel.errors import FewlabelError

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
    find: Annotated[str | None, Option(metavar="CLASS", help="Replay a search for this class instead.")] = None,
    recall: common.Recall = None,
    about: common.About = None,
    known: common.Known = None,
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
    """Replay fully labelled data, to compare strategies or to search for a class."""
    from fewlabel.goals import goal_stated
    from fewlabel.study import simulation
    from fewlabel.study.data import load_labelled
    from fewlabel.study.figures import check_figure_path

    check_figure_path(plot)
    chosen = {"text": names(text), "columns": names(columns), "categories": names(categories), "image": image, "id": id}
    goal = {"find": find, "recall": recall, "about": about, "known": known}
    if goal_stated(goal).name:
        from fewlabel.study import searching

        if strategies or head != "auto":
            raise FewlabelError("A search has its own ranking, so leave out --strategies and --head.")
        options = {"task": task, "encoder": encoder, **chosen, **flags}
        replays, aim = searching.simulate_search(source, label, goal, seeds, batch or 10, budget, **options)
        searching.draw_recall(plot, replays, aim, f"{find} in {source.name}")
        _show_searches([one.summary(aim) for one in replays], aim, as_json)
        say(f"Drew the recall curves in {plot}.")
        return
    wanted = names(strategies) if strategies else None
    if task:
        simulation.parse_methods(wanted, head, task)  # This refuses a bad method before the slow encoding.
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


def _show_searches(runs: list[dict[str, Any]], recall: float, as_json: bool) -> None:
    if as_json:
        show_json({"recall": recall, "runs": runs})
        return
    counts = [
        [f"{run[key]:,}" if run[key] else "not reached" for key in ("reads_to_recall", "reads_to_proof")]
        for run in runs
    ]
    rows = [[number + 1, *counts[number], f"{run['recall']:.1%}"] for number, run in enumerate(runs)]
    show_table(["Run", f"Reads to {100 * recall:g}% recall", "Reads to its proof", "Recall at the end"], rows)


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
