"""A copy of a pool in one byte per feature, on which a dense layer runs twice as fast, with a known error."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, squared_lengths
from fewlabel.compute import on_all_cores, session_of
from fewlabel.pool.pool import CHUNK_ROWS, SCALING_SAMPLE, Pool

# Features get 7 bits, since AVX2 adds pairs of products in 16 bits.
FEATURE_STEPS, WEIGHT_STEPS, ZERO = 63, 126, 64
HEADROOM = 1.1  # The codes cover this many times the sample's range.
DEVIATIONS = 4  # This bounds each logit's error. The gap between two logits then has room for about 5.7.
LAYER = """
<ir_version: 8, opset_import: ["": 13, "com.microsoft": 1]>
layer (uint8[n, d] codes, uint8 zero, int8[d, k] weights, float scale, float[k] bias) => (float[k, n] by_class) {
    one = Constant<value = float {1}>()
    none = Constant<value = int8 {0}>()
    logits = com.microsoft.MatMulIntegerToFloat(codes, weights, one, scale, zero, none, bias)
    probabilities = Softmax(logits)
    by_class = Transpose(probabilities)
}
"""


class Sketch:
    """Both features and weights get a random shift before they are rounded, and it is taken off again afterwards.

    That makes the rounding errors uniform and independent whatever the data, so their sum has a Gaussian tail.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool, self._centre = pool, pool.scaling.mean
        reach = np.abs(pool.rows(pool.sample(SCALING_SAMPLE)) - self._centre).max(axis=0)
        self._step = np.where(reach > 1e-30, reach * (HEADROOM / FEATURE_STEPS), 1).astype(np.float32)
        self._shift, self._weight_shift = np.random.default_rng(0).random((2, pool.width), np.float32) - np.float32(0.5)
        self._codes = np.empty(pool.features.shape, np.uint8)
        self._squared_lengths = np.concatenate(self._in_blocks(self._encode))

    def map(self, weights: Floats, bias: Floats, function: Callable[[Floats, Floats], Array]) -> Array:
        """Apply `function` to each item's rough probabilities and a bound on the error in any of its logits."""
        steps = weights * self._step[:, None]
        scale = np.float32(np.abs(steps).max(initial=1e-30) / WEIGHT_STEPS)
        rounded = np.rint(steps / scale + self._weight_shift[:, None])  # This shift moves all logits alike.
        bias = (bias + self._centre @ weights - scale * (self._shift @ rounded)).astype(np.float32)
        layer = {"zero": np.array(ZERO, np.uint8), "weights": rounded.astype(np.int8), "scale": np.array(scale)}
        variance = (squared_lengths(steps.T).max() + scale**2 * self._squared_lengths) / 12
        error, session = DEVIATIONS * np.sqrt(variance), _session()

        def apply(rows: slice) -> Array:
            return function(session.run(None, layer | {"bias": bias, "codes": self._codes[rows]})[0].T, error[rows])

        return np.concatenate(self._in_blocks(apply))

    def _in_blocks(self, function: Callable[[slice], Array]) -> list[Array]:
        return on_all_cores(function, [slice(i, i + CHUNK_ROWS) for i in range(0, len(self.pool), CHUNK_ROWS)])

    def _encode(self, rows: slice) -> Floats:
        """Fill in these rows' codes, and return their squared lengths, with NaN for a row that is out of range."""
        steps = np.subtract(self.pool.features[rows], self._centre, dtype=np.float32)
        with np.errstate(all="ignore"):  # The codes of such a row are never trusted.
            steps /= self._step
            fits = np.maximum(steps.max(axis=1), -steps.min(axis=1)) < FEATURE_STEPS - 0.5
            lengths = np.where(fits, squared_lengths(steps) + steps.shape[1] / 12, np.nan)
            steps += self._shift + (ZERO + 0.5)
            self._codes[rows] = steps
        return np.asarray(lengths)


@cache
def _session() -> Any:
    from onnx.parser import parse_model

    return session_of(parse_model(LAYER).SerializeToString())
