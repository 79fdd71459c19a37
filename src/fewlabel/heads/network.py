"""A network with one hidden layer and dropout. If dropout stays on when it predicts, it acts as a committee."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, one_hot, softmax
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.heads.softmax import Dense
from fewlabel.pool import Pool

HIDDEN = 128
KEEP = 0.6
STEPS = 200
BATCH = 128
RATE = 0.01
DECAY = 1e-4


@dataclass(frozen=True)
class Network(Model):
    hidden: Dense
    output: Dense

    def predict(self, features: Floats) -> Floats:
        return self.output.predict(np.maximum(self.hidden.logits(features), 0))

    def passes(self, features: Floats, seed: int, count: int) -> Iterator[Floats]:
        """Yield the probabilities under `count` dropout masks. A seed gives the same masks for every item."""
        active = np.maximum(self.hidden.logits(features), 0)
        for mask in np.random.default_rng(seed).random((count, HIDDEN, 1)) < KEEP:
            yield Dense(self.output.weights * mask / KEEP, self.output.bias).predict(active)


class NetworkHead(Head):
    """Each fit trains a new network from scratch, with Adam."""

    offers = ("probabilities", "passes")

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, pool: Pool, examples: Examples) -> Network:
        rng, inputs = np.random.default_rng(self.seed), pool.scaling(examples.features)
        wanted = one_hot(examples.targets, examples.class_count)
        shapes = [(pool.width, HIDDEN), (HIDDEN,), (HIDDEN, examples.class_count), (examples.class_count,)]
        spreads = zip(shapes, (0.3, 0, 0.1, 0), strict=True)
        parameters: list[Floats] = [rng.standard_normal(shape, np.float32) * spread for shape, spread in spreads]
        averages = [np.zeros((2, *shape), np.float32) for shape in shapes]
        for step in range(1, STEPS + 1):
            batch = rng.permutation(len(inputs))[:BATCH]
            kept = (rng.random((len(batch), HIDDEN), np.float32) < KEEP) / np.float32(KEEP)
            rate = RATE * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            slopes = gradients(parameters, inputs[batch], wanted[batch], kept)
            for value, slope, (mean, square) in zip(parameters, slopes, averages, strict=True):
                slope += DECAY * value
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                value -= rate * mean / (np.sqrt(square) + 1e-8)
        return Network(Dense(*parameters[:2]).after(pool.scaling), Dense(*parameters[2:]))


def gradients(parameters: list[Floats], inputs: Floats, wanted: Floats, kept: Floats) -> list[Floats]:
    """Return the gradient of the mean cross-entropy with respect to each parameter."""
    first, first_bias, second, second_bias = parameters
    active = np.maximum(inputs @ first + first_bias, 0) * kept
    error = (softmax(active @ second + second_bias) - wanted) / len(inputs)
    back = (error @ second.T) * kept * (active > 0)
    return [inputs.T @ back, back.sum(axis=0), active.T @ error, error.sum(axis=0)]
