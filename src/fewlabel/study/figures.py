"""The style that all plots share, and the plots of results that come from other packages."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.bandits import Simulation
from fewlabel.errors import FewlabelError
from fewlabel.files import replacing

COLOURS = ["#2456d6", "#e07b00", "#7a7f8a", "#12936b", "#c2379b", "#8a5a2b", "#29a8c9", "#c93636"]
SUFFIXES = (".png", ".svg", ".pdf")


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES or not path.parent.is_dir():
        endings = ", ".join(SUFFIXES)
        raise FewlabelError(f"Cannot draw to {path}. Give a name that ends in {endings}, in a folder that exists.")


@contextmanager
def figure(path: Path, columns: int = 1, rows: int = 1, size: tuple[float, float] = (6.4, 4.2)) -> Iterator[list[Any]]:
    """Yield the axes, each of this `size` in inches, and save the figure afterwards."""
    from matplotlib import cycler, rc_context  # type: ignore[attr-defined]
    from matplotlib.figure import Figure

    check_figure_path(path)
    style: Any = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.alpha": 0.25,
        "legend.frameon": False,
        "text.parse_math": False,  # Class and file names are plain text.
    }
    with rc_context(style):
        canvas = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        panels = list(canvas.subplots(rows, columns, squeeze=False).ravel())
        yield panels
        for axis in (axis for axes in panels for axis in (axes.xaxis, axes.yaxis) if axis.get_scale() == "log"):
            axis.set_major_formatter("{x:g}")  # The default writes powers as formulas.
            axis.set_minor_formatter("")
        with replacing(path) as draft:
            canvas.savefig(draft, dpi=120)


def draw_reliability(path: Path, report: dict[str, Any]) -> None:
    """`report` is what `Project.calibration` returns."""
    with figure(path, size=(5, 4.8)) as (axes,):
        axes.plot([0, 1], [0, 1], color="grey", linewidth=1)
        for part, name in (("calibrated", f"Temperature {report['temperature']:.2f}"), ("raw", "As fitted")):
            confidence, accuracy, share = zip(*(one.values() for one in report[part]["bins"]), strict=True)
            areas = [15 + 400 * value for value in share]
            axes.scatter(confidence, accuracy, areas, alpha=0.7, label=f"{name}: error {report[part]['error']:.3f}")
        axes.set_title(f"{report['answers']:,} audit answers; area is share of items")
        axes.set(xlabel="Confidence", ylabel="Accuracy")
        axes.legend(loc="lower right", markerscale=0.6)


def draw_regret(path: Path, results: Mapping[str, Simulation], arm_count: int) -> None:
    with figure(path, 2, size=(5.6, 4.2)) as (cumulative, simple):
        for name, result in results.items():
            times = result.times
            cumulative.plot(times, result.cumulative_regret.mean(axis=1), label=name)
            simple.plot(times, result.simple_regret.mean(axis=1))
        spread = arm_count * np.log(times + 1)
        rates = {"√(K T ln T)": np.sqrt(spread * times), "T^⅔ (K ln T)^⅓": times ** (2 / 3) * spread ** (1 / 3)}
        for (name, rate), dashes in zip(rates.items(), (":", "--"), strict=True):
            cumulative.plot(times, rate, dashes, color="black", linewidth=1, label=name)
            simple.plot(times, rate / times, dashes, color="black", linewidth=1)
        cumulative.set(xscale="log", xlabel="Trials, T", title="Cumulative regret, and worst-case rates")
        simple.set(xscale="log", xlabel="Trials, T", title="Simple regret, and those rates over T")
        for axes in (cumulative, simple):
            axes.set_yscale("log", nonpositive="mask")
        cumulative.legend(fontsize="small")
