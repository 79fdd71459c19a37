"""The geometry of uncertainty sampling on the simplex of three classes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel import scores
from fewlabel.arrays import Floats, Ints, largest, softmax
from fewlabel.errors import FewlabelError
from fewlabel.heads.regime import regime
from fewlabel.heads.softmax import fit_dense
from fewlabel.project import Project
from fewlabel.study.figures import COLOURS, figure

CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
CENTRE = CORNERS.mean(axis=0)
RULES = {"Entropy": scores.entropy, "Confidence": scores.least_confidence, "Margin": scores.margin}
MARKERS = {"Entropy": "s", "Confidence": "^", "Margin": "o"}
RISKY_LEAD = 0.1
PICKS = 5
SIZE = (4.4, 4.2)


def clr(probabilities: Floats) -> Floats:
    """The centred log-ratio, log p − mean log p. It undoes the softmax, up to a constant."""
    logs = np.log(probabilities)
    return np.asarray(logs - logs.mean(axis=-1, keepdims=True))


def logistic_normal_density(probabilities: Floats, mean: Floats, covariance: Floats) -> Floats:
    """The density of softmax(z) for z ~ N(mean, covariance), with respect to all probabilities but the last."""
    from scipy.stats import multivariate_normal

    contrast = np.c_[np.eye(len(mean) - 1), -np.ones(len(mean) - 1)]
    ratios = multivariate_normal(contrast @ mean, contrast @ covariance @ contrast.T)
    return np.asarray(ratios.pdf(clr(probabilities) @ contrast.T) / probabilities.prod(axis=-1))


def grid(steps: int = 150) -> Floats:
    first, second = np.array([(i, j) for i in range(steps + 1) for j in range(steps + 1 - i)]).T
    return np.asarray((np.c_[first, second, steps - first - second] + 0.01) / (steps + 0.03))


def gaussian_classes(count: int, distance: float, rng: np.random.Generator, width: int = 2) -> tuple[Floats, Ints]:
    """Sample three unit Gaussians whose means are `distance` apart."""
    labels, points = np.arange(count) % 3, rng.normal(size=(count, width))
    points[:, :2] += distance * (CORNERS - CENTRE)[labels]
    return points.astype(np.float32), labels


def draw_scores(path: Path) -> None:
    points = grid()
    with figure(path, 3, size=SIZE) as panels:
        for axes, (name, score) in zip(panels, RULES.items(), strict=True):
            heat = axes.tricontourf(*(points @ CORNERS).T, score(points), 14, cmap="viridis")
            axes.figure.colorbar(heat, shrink=0.6)
            _frame(axes, f"{name}: higher is asked sooner")


def draw_regions(path: Path) -> None:
    """Each class's outputs are logistic-normal, since a dense layer maps its Gaussian features linearly to logits."""
    features, labels = gaussian_classes(3000, 3.0, np.random.default_rng(0))
    logits, points = fit_dense(features, labels, penalty=300).logits(features), grid()
    with figure(path, size=(5, 4.8)) as (axes,):
        for k, colour in enumerate(COLOURS[:2] + COLOURS[3:4]):
            region = [CORNERS[k], (CORNERS[k] + CORNERS[k - 1]) / 2, CENTRE, (CORNERS[k] + CORNERS[k - 2]) / 2]
            axes.fill(*np.transpose(region), color=colour, alpha=0.13, linewidth=0)
            own = logits[labels == k]
            density = logistic_normal_density(np.vstack([points, np.full(3, 1 / 3)]), own.mean(axis=0), np.cov(own.T))
            axes.tricontour(*(points @ CORNERS).T, density[:-1], [density[-1]], colors=colour)
        _frame(axes, "Decision regions, and each class's\nlogistic-normal contour through the centre")


def draw_regimes(path: Path) -> None:
    """Draw unpenalised fits to three labelled sets. Each title is what the linear programme finds."""
    rng = np.random.default_rng(0)
    pool, _ = gaussian_classes(1500, 2.5, rng)
    apart, labels = gaussian_classes(60, 8, rng)
    mixed, _ = gaussian_classes(60, 1.8, rng)
    partly = np.where((labels == 2)[:, None], apart, mixed)  # Two classes overlap, and the third is clear of both.
    with figure(path, 3, size=SIZE) as panels:
        for axes, features in zip(panels, (apart, partly, mixed), strict=True):
            _scatter(axes, fit_dense(features, labels, penalty=0, tolerance=1e-7).predict(1.5 * pool))
            _frame(axes, regime(features, labels).capitalize())
        panels[0].legend(loc="upper left", fontsize="small")


def draw_project(path: Path, project: Project, names: Sequence[str]) -> None:
    """Draw the unlabelled items that the project's model puts in one of three classes."""
    snapshot = project.trainer.snapshot()
    if len(set(names)) != 3 or not set(names) <= set(snapshot.classes):
        raise FewlabelError("Pass --classes with three of the project's classes that have labels, as A,B,C.")
    columns = [snapshot.classes.index(name) for name in names]
    probabilities = snapshot.outputs(np.setdiff1d(snapshot.pool.sample(20_000), snapshot.examples.ids))
    inside = probabilities[np.isin(probabilities.argmax(axis=1), columns)][:, columns]
    with figure(path, size=(6, 5.6)) as (axes,):
        _scatter(axes, softmax(np.log(np.maximum(inside, 1e-30))))
        _frame(axes, f"{len(inside):,} unlabelled items", names)
        axes.legend(loc="upper left", fontsize="small")


def _scatter(axes: Any, probabilities: Floats) -> None:
    places, risky = probabilities @ CORNERS, scores.lead(probabilities) < RISKY_LEAD
    axes.scatter(*places[~risky].T, 6, "grey", alpha=0.4, linewidth=0)
    axes.scatter(*places[risky].T, 9, COLOURS[-1], linewidth=0, label="Risky")
    for (name, score), colour, size in zip(RULES.items(), COLOURS[:2] + COLOURS[3:], (150, 90, 45), strict=False):
        picks = places[largest(score(probabilities), PICKS)]
        axes.scatter(*picks.T, size, marker=MARKERS[name], facecolors="none", edgecolors=colour, label=name)


def _frame(axes: Any, title: str, names: Sequence[str] = "ABC") -> None:
    axes.plot(*CORNERS[[0, 1, 2, 0]].T, color="black", linewidth=0.8, zorder=0)
    for k, (name, offset) in enumerate(zip(names, (-0.06, -0.06, 0.03), strict=True)):
        axes.plot(*np.c_[CENTRE, (CORNERS[k - 1] + CORNERS[k - 2]) / 2], color="black", linewidth=0.5)
        axes.text(CORNERS[k, 0], CORNERS[k, 1] + offset, name[:28], ha=("left", "right", "center")[k])
    axes.set(title=title, aspect="equal", xlim=(-0.05, 1.05), ylim=(-0.1, 0.97))
    axes.axis("off")
