"""L-BFGS in NumPy, in the precision that it is given.

SciPy's version works in float64 on its own BLAS threads, which fight NumPy's and make a round several times slower.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from fewlabel.arrays import Floats

MEMORY = 5
MOST_STEPS = 500


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, tolerance: float, most_steps: int = MOST_STEPS
) -> Floats:
    """Descend until a step is expected to lower the value by less than `tolerance` of itself."""
    point = start
    value, gradient = objective(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    for _ in range(most_steps):
        direction = _newton_direction(gradient, history)
        slope = float(np.vdot(gradient, direction))
        if slope <= (tolerance * max(value, 1) if len(history) > 1 else 0):
            break
        size = 1.0
        while True:
            trial = point - size * direction
            trial_value, trial_gradient = objective(trial)
            if trial_value <= value - 1e-4 * size * slope:
                break
            # Step to the minimum of the parabola through what is known.
            size *= min(0.5, max(0.05, size * slope / (2 * (trial_value - value + size * slope))))
            if size * slope < 1e-8 * max(value, 1):  # No further gain would show in float32.
                return point
        step, change = trial - point, trial_gradient - gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        point, value, gradient = trial, trial_value, trial_gradient
    return point


def _newton_direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    direction = gradient.copy()
    shares = []
    for step, change, curvature in reversed(history):
        shares.append(float(np.vdot(step, direction)) / curvature)
        direction -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / float(np.vdot(change, change))
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - float(np.vdot(change, direction)) / curvature) * step
    return direction
