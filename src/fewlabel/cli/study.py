"""The `fewlabel study` commands, which make figures and tables about active learning itself."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import fewlabel
from fewlabel.cli import common
from fewlabel.cli.common import names, say, show, show_json, show_records, show_table

commands = Typer(help="Draw figures and tables about the methods.", no_args_is_help=True)
Folder = Annotated[Path, Option("-o", "--output", help="The folder for the figures.")]
Runs = Annotated[int, Option(min=1, help="How many runs to average.")]
LABELLED_HELP = "A labelled table, a folder of class folders, or a .npz with X and y."
Labelled = Annotated[Path, Argument(metavar="SOURCE", help=LABELLED_HELP)]
OptionalSource = Annotated[Path | None, Argument(metavar="[SOURCE]", help="Labelled data. [default: three Gaussians]")]
Drawn = Annotated[Path | None, Argument(metavar="[PROJECT]", help="Draw three of this project's classes instead.")]
Grouped = Annotated[bool, Option("--grouped", help="Draw each episode from one GROUP, of classes named GROUP_NAME.")]
Dimensions = Annotated[int | None, Option(min=1, help="Keep only this many principal components.")]
FIGURES = Path("figures")


def _place(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    say(f"Drawing {folder / name}")
    return folder / name


@commands.command()
def simplex(
    project: Drawn = None,
    classes: Annotated[str | None, Option(metavar="A,B,C", help="[default: the three with the most labels]")] = None,
    output: Folder = FIGURES,
) -> None:
    """The uncertainty rules, decision regions and regimes on the simplex."""
    from fewlabel.study import simplex

    if project:
        opened = fewlabel.Project(project)
        counts = opened.status()["labels_by_class"]
        chosen = names(classes) or sorted(counts, key=counts.get, reverse=True)[:3]
        simplex.draw_project(_place(output, "simplex-project.png"), opened, chosen)
        return
    simplex.draw_scores(_place(output, "simplex-scores.png"))
    simplex.draw_regions(_place(output, "simplex-regions.png"))
    simplex.draw_regimes(_place(output, "simplex-regimes.png"))


@commands.command()
def regime(
    source: Labelled, label: common.LabelColumn = None, dimensions: Dimensions = None, as_json: common.AsJson = False
) -> None:
    """Say whether labelled data is separated, quasi-separated or overlapping."""
    from fewlabel.heads.softmax import regime_of
    from fewlabel.study import overlap
    from fewlabel.study.data import load_labelled

    found = regime_of(*overlap.prepared(load_labelled(source, label), dimensions))
    if as_json:
        show_json({"regime": found})
    else:
        show(found)


@commands.command()
def overlap(
    source: OptionalSource = None,
    label: common.LabelColumn = None,
    dimensions: Dimensions = None,
    runs: Runs = 30,
    output: Folder = FIGURES,
    as_json: common.AsJson = False,
) -> None:
    """How overlap, and the rules' disagreement, grow with the labels."""
    import numpy as np

    from fewlabel.study import overlap
    from fewlabel.study.data import LabelledData, load_labelled
    from fewlabel.study.simplex import gaussian_classes

    if source:
        data = load_labelled(source, label)
    else:
        data = LabelledData(*gaussian_classes(3000, 3, np.random.default_rng(0), 4))
    counts = [count for count in (6, 12, 25, 50, 100, 200, 400) if count < len(data.labels)]
    results = overlap.growth(*overlap.prepared(data, dimensions), counts, runs)
    overlap.draw_growth(_place(output, "overlap.png"), counts, results)
    records = [
        {"labels": count, "overlapping": overlapping, "picks_that_differ": differing}
        for count, (overlapping, differing) in zip(counts, results.tolist(), strict=True)
    ]
    show_records(records, as_json, labels="", overlapping=".0%", picks_that_differ=".0%")


@commands.command()
def fewshot(
    source: Labelled,
    label: common.LabelColumn = None,
    episodes: Annotated[int, Option(min=2, help="How many episodes.")] = 200,
    penalty: Annotated[bool, Option(help="Fit the dense layer with its L2 penalty, and run `auto` too.")] = True,
    grouped: Grouped = False,
    as_json: common.AsJson = False,
) -> None:
    """The share of an episode's labels that each rule needs."""
    from fewlabel.study import episodes as study
    from fewlabel.study.data import load_labelled

    methods = study.methods(penalty)
    results = study.run_episodes(load_labelled(source, label), methods, episodes, grouped)
    if as_json:
        show_json(study.summary(results, list(methods)))
    else:
        show_table([f"{episodes} episodes", *methods], study.table(results, list(methods)))


@commands.command()
def rates(runs: Runs = 40, output: Folder = FIGURES, as_json: common.AsJson = False) -> None:
    """Passive against active rates, and the two parts of the error."""
    from fewlabel.study import rates

    slopes = rates.measure_rates(_place(output, "rates.png"), runs)
    split = rates.error_split(_place(output, "error-split.png"), 3 * runs)
    if as_json:
        show_json({"rates": slopes, "error_split": split})
    else:
        show_records(slopes, setting="", measured="", theory="")
        show_records(split, labels="", estimation_error=".3f", approximation_error=".3f")
