"""Regret curves of bandit policies, beside the theory's worst-case rates."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fewlabel.bandits import Simulation
from fewlabel.study.figures import figure


def draw_regret(path: Path, results: Mapping[str, Simulation], arm_count: int) -> None:
    with figure(path, 2, size=(5.6, 4.2)) as (cumulative, simple):
        for name, result in results.items():
            times = result.times
            cumulative.plot(times, result.cumulative_regret.mean(axis=1), label=name)
            simple.plot(times, result.simple_regret.mean(axis=1))
        spread = arm_count * np.log(times + 1)
        for rate, dashes, name in (
            (np.sqrt(spread * times), ":", "√(K T ln T)"),
            (times ** (2 / 3) * spread ** (1 / 3), "--", "T^⅔ (K ln T)^⅓"),
        ):
            cumulative.plot(times, rate, dashes, color="black", linewidth=1, label=name)
            simple.plot(times, rate / times, dashes, color="black", linewidth=1)
        cumulative.set(xscale="log", xlabel="Trials, T", title="Cumulative regret, and worst-case rates")
        simple.set(xscale="log", xlabel="Trials, T", title="Simple regret, and those rates over T")
        for axes in (cumulative, simple):
            axes.set_yscale("log", nonpositive="mask")
        cumulative.legend(fontsize="small")
