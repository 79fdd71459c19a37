"""How quickly the excess risk falls with passive and with active labelling, measured beside the theory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints, unit
from fewlabel.heads import Head, SoftmaxHead
from fewlabel.heads.separators import HalfspaceHead, Separator, ThresholdHead
from fewlabel.learner import Learner
from fewlabel.study.figures import figure


@dataclass(frozen=True)
class Setting:
    """With noise, an answer at distance r from the boundary is wrong with the chance (1 − 4r) / 2, so κ = 2."""

    width: int
    noisy: bool
    counts: tuple[int, ...]
    batch: int

    @property
    def title(self) -> str:
        shape = "Threshold" if self.width == 1 else f"Halfspace, d = {self.width}"
        return f"{shape}, {'noise κ = 2' if self.noisy else 'no noise'}"

    def theory(self, active: bool) -> float | None:
        """The exponent of n. Active learning without noise is exponential, and has none."""
        if self.noisy:
            return -1.0 if active else -2 / 3
        return None if active else -1.0


SETTINGS = (
    Setting(1, False, (4, 6, 8, 10, 12, 14, 16), 1),
    Setting(1, True, (32, 64, 128, 256, 512, 1024), 4),
    Setting(4, False, (20, 40, 80, 120, 160, 240), 10),
    Setting(4, True, (128, 256, 512, 1024, 2048, 4096), 64),
)
POOL = 100_000
STEEPNESS = 4


def excess_risks(setting: Setting, active: bool, seed: int) -> Floats:
    """Items are uniform in the unit ball, so the excess risk has a closed form near the truth."""
    rng, width = np.random.default_rng(seed), setting.width
    items = unit(rng.normal(size=(POOL, width))) * rng.random((POOL, 1)) ** (1 / width)
    level = rng.uniform(-0.3, 0.3) if width == 1 else 0
    offsets = items[:, 0] - level
    labels = (offsets > 0) ^ (setting.noisy & (rng.random(POOL) < (1 - STEEPNESS * np.abs(offsets)) / 2))
    if width == 1:
        head: Head = ThresholdHead(0.35 if setting.noisy else 0.0)
    elif active:
        head = HalfspaceHead(narrowing=0.6, growth=2) if setting.noisy else HalfspaceHead()
    else:
        head = HalfspaceHead(labels_per_dimension=POOL)  # The first epoch never ends, so every label counts.
    strategy = "bisection" if width == 1 else "band"
    learner = Learner(items, head=head, strategy=strategy if active else "random", seed=seed)
    risks = []
    for count in setting.counts:
        while (missing := count - len(learner.labels)) > 0:
            ids = learner.ask(min(missing, setting.batch) if active else missing)
            learner.tell(ids, labels[ids])
        model, sign = learner.model, 1 if learner.model_classes[-1] else -1
        risks.append(_excess(model, sign, level, setting.noisy, items) if isinstance(model, Separator) else 0.5)
    return np.array(risks)


def _excess(model: Separator, sign: int, level: float, noisy: bool, items: Floats) -> float:
    cosine = float(np.clip(sign * model.normal[0], -1, 1))
    if len(model.normal) == 1:
        gap = abs(model.level * model.normal[0] - level)
        risk = STEEPNESS * gap**2 / 4 if noisy else gap / 2
        return 0.5 if cosine < 0 else risk
    return float(STEEPNESS * np.abs(items[:, 0]).mean() * (1 - cosine) / 2 if noisy else np.arccos(cosine) / np.pi)


def measure_rates(path: Path, runs: int) -> list[dict[str, Any]]:
    """Draw the median curves, and return a row for each: its measured slope and the theory's."""
    rows = []
    with figure(path, 2, 2, (5.2, 3.6)) as panels:
        for axes, setting in zip(panels, SETTINGS, strict=True):
            counts = np.array(setting.counts)
            for active, name in ((False, "Passive"), (True, "Active")):
                risks = np.median([excess_risks(setting, active, seed) for seed in range(runs)], axis=0)
                power = setting.theory(active)
                scale = counts if power is None else np.log(counts)
                slope, intercept = np.polyfit(scale, np.log(risks), 1)
                expected = power or (-np.log(2) if setting.width == 1 else slope)  # exp(−cn/d) leaves c open.
                (line,) = axes.loglog(counts, risks, "o", label=name)
                shape = np.exp(intercept + slope * scale.mean() + expected * (scale - scale.mean()))
                axes.loglog(counts, shape, color=line.get_color())
                theory = f"n^{power:.2f}" if power else "exp(-0.69 n)" if setting.width == 1 else "exp(-c n / d)"
                measured = f"n^{slope:.2f}" if power else f"exp({slope:.3f} n)"
                title = f"{setting.title}, {name.lower()}"
                rows.append({"setting": title, "slope": float(slope), "measured": measured, "theory": theory})
            axes.set(title=setting.title, xlabel="Labels", ylabel="Excess risk", xticks=counts, xticklabels=counts)
            axes.minorticks_off()
            axes.legend(title="Lines: the theory's shape")
    return rows


def error_split(path: Path, runs: int) -> list[dict[str, Any]]:
    """Draw the errors of a straight line that learns a curved boundary. Labels shrink only the estimation error."""
    rng, counts = np.random.default_rng(0), [8, 16, 32, 64, 128, 256, 512]
    items = rng.uniform(-1, 1, (20_000, 2))
    labels = items[:, 1] > items[:, 0] ** 2 - 1 / 3 + items[:, 0] / 2

    def error(ids: Ints) -> float:
        learner = Learner(items, head=SoftmaxHead(), strategy="random")
        learner.tell(ids, labels[ids])
        return float(np.mean(learner.predict() != labels))

    approximation = error(np.arange(len(items)))  # The labels have no noise, so the best possible error is 0.
    totals = [np.mean([error(rng.choice(len(items), count, replace=False)) for _ in range(runs)]) for count in counts]
    estimation = np.maximum(np.array(totals) - approximation, 0)
    with figure(path) as (axes,):
        floor = np.full(len(counts), approximation)
        axes.stackplot(counts, floor, estimation, labels=["Approximation", "Estimation"], alpha=0.7)
        axes.set(xscale="log", xlabel="Labels", ylabel="Excess risk", xticks=counts, xticklabels=counts)
        axes.minorticks_off()
        axes.legend()
    return [
        {"labels": count, "estimation_error": float(part), "approximation_error": approximation}
        for count, part in zip(counts, estimation, strict=True)
    ]
