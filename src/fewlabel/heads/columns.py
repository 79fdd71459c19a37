"""The default head's part for tables, in which a few columns often decide the class and the rest are noise.

It is a dense layer on a curve for each column and on a kernel, both stretched along the columns that matter.
"""

from dataclasses import dataclass

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array, Floats, Ints, library, side_by_side, squared_distances, squared_lengths
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.pool import Pool, Scaling
from fewlabel.records import flatten, rebuild

SAMPLE = 2000
TOLERANCE = 1e-3
SMOOTHING = 1e-3  # A root near 0 would magnify rounding errors.
JITTER = 0.01


@dataclass(frozen=True)
class Curves:
    """Each column as it is, then a soft step at each knot of the columns that have more than two values."""

    scaling: Scaling
    columns: Ints  # The column that each step belongs to.
    knots: Floats
    slopes: Floats
    means: Floats

    def __call__(self, features: Floats) -> Floats:
        scaled = self.scaling(features)
        steps = library(scaled).tanh((scaled[:, self.columns] - self.knots) * self.slopes) - self.means
        return side_by_side(scaled, steps / (len(recipe.KNOTS) * scaled.shape[1]) ** 0.5)


@dataclass(frozen=True)
class Columnwise:
    curves: Curves
    metric: Floats
    centres: Floats
    layer: Dense
    beside: Dense | None = None  # If there are other views, this is the same layer's part for the plain coordinates.

    def logits(self, features: Floats, plain: Floats | None = None) -> Floats:
        curves = self.curves(features[:, -len(self.metric) :])
        likeness = _kernel(curves[:, : len(self.metric)] * self.metric, self.centres)
        logits = self.layer.logits(side_by_side(curves, likeness))
        return logits + self.beside.logits(plain) if self.beside and plain is not None else logits


def curves_of(pool: Pool) -> Curves | None:
    """Return None unless the pool looks like a table, in which few columns have more than two values."""

    table = next((block for block in pool.blocks if block.is_table), None)
    width = table.width if table else pool.width

    def fit() -> dict[str, Array]:
        rows = pool.rows(pool.sample(SAMPLE))[:, -width:]
        scaling = Scaling.fit(rows) if table else pool.scaling
        sample = scaling(rows)
        graded = np.flatnonzero((np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0) > 1)
        if len(graded) >= recipe.NARROW:
            if not table:
                return {"graded": graded}
            graded = graded[:0]
        columns = np.tile(graded, len(recipe.KNOTS))
        knots = np.quantile(sample, recipe.KNOTS, axis=0)[:, graded].ravel().astype(np.float32)
        slopes = 1 / (recipe.STEP_WIDTH * sample.std(axis=0)[columns] + 1e-12)
        means = np.tanh((sample[:, columns] - knots) * slopes).mean(axis=0)
        return flatten(Curves(scaling, columns, knots, slopes, means))

    arrays = pool.cache.get("curves", fit) if table or (not pool.blocks and width <= recipe.WIDEST_TABLE) else {}
    return rebuild(Curves, arrays) if "knots" in arrays else None


def fit_columnwise(curves: Curves, features: Floats, targets: Ints, plain: Floats | None = None) -> Columnwise:
    """A column's relevance is the size of its weights. Fitting again with it stretched is a group lasso's step."""
    width = len(curves.scaling.mean)
    inputs, others = curves(features[:, -width:]), features[:, :0] if plain is None else plain
    owners = np.r_[np.arange(width), curves.columns]

    def relevance(stretch: Floats) -> Floats:
        joined = side_by_side(inputs * stretch[owners], others)
        weights = fit_dense(joined, targets, recipe.COLUMNS_PENALTY, tolerance=TOLERANCE).weights[: len(owners)]
        sizes = stretch * np.sqrt(np.bincount(owners, squared_lengths(weights))) + 1e-12
        return np.asarray(sizes / np.sqrt(np.mean(sizes**2)), np.float32)

    first = relevance(np.ones(width, np.float32))
    stretch = np.sqrt((first / first.mean() + recipe.LEAST_RELEVANCE) / (1 + recipe.LEAST_RELEVANCE))
    metric = relevance(stretch)
    places = inputs[:, :width] * metric
    centres = places[np.random.default_rng(0).permutation(len(places))[: recipe.COLUMNS_CENTRES]]
    gram = _kernel(centres, centres).astype(np.float64) + JITTER * np.eye(len(centres))
    nystrom = np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)
    joined = side_by_side(inputs * stretch[owners], _kernel(places, centres) @ nystrom, others)
    layer = fit_dense(joined, targets, recipe.COLUMNS_PENALTY, tolerance=TOLERANCE)
    on_curves, on_kernel, on_others = np.split(layer.weights, [len(owners), len(owners) + len(centres)])
    weights = np.vstack([on_curves * stretch[owners, None], nystrom @ on_kernel])
    beside = None if plain is None else Dense(on_others, 0 * layer.bias)
    return Columnwise(curves, metric, centres, Dense(weights, layer.bias), beside)


def _kernel(rows: Floats, centres: Floats) -> Floats:
    xp = library(rows)
    likeness: Floats = xp.exp(
        -recipe.COLUMNS_SHARPNESS * xp.sqrt(squared_distances(rows, centres) + SMOOTHING).clip(max=30)
    )
    return likeness
