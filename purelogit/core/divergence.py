"""Detecting that a textbook run diverged."""

from math import isfinite

from .matrix import Matrix
from .objectives import log_likelihood, sigmoid_squared_error, squared_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .trace import Trace


def compute_max_norm(A: Matrix) -> float:
    """Return the largest absolute value among the entries of A."""
    return max(map(abs, A.flat))


def evaluate_if_defined(f: "Callable[[Matrix], float]", w: Matrix) -> "float | None":
    """Return f(w), or None if that is not finite or raises, as log(1 − σ) does where σ is 1."""
    try:
        value = f(w)
    except (ArithmeticError, ValueError):
        return None
    return value if isfinite(value) else None


def has_diverged(trace: "Trace", start: Matrix) -> bool:
    """Return True if the scores Xw have grown 10¹²-fold, or the loss 100-fold, since `start`."""
    X = trace.X
    try:
        initial_scale = max(1.0, compute_max_norm(trace.y), compute_max_norm(X @ start))
        if compute_max_norm(X @ trace.weights) > 1e12 * initial_scale:
            return True
        if trace.steps < 2:  # a single step shows no trend
            return False
        points = [trace.weights, start, 0 * start]
        if trace.measure is sigmoid_squared_error:  # it is bounded, so it cannot show divergence
            losses = _compute_standard_losses(trace, points)
        else:
            losses = compute_losses(trace, points)
    except OverflowError:
        return True
    initial_loss = max(abs(losses[1]), abs(losses[2]))
    return initial_loss > 0.0 and losses[0] > 100 * initial_loss


def compute_losses(trace: "Trace", points: list[Matrix]) -> list[float]:
    """Return the run's loss at each of `points`, or the standard one if that is undefined."""
    losses = []
    for w in points:
        value = evaluate_if_defined(trace.compute_objective, w)
        if value is None:
            return _compute_standard_losses(trace, points)
        losses.append(-value if trace.climbs else value)
    return losses


def _compute_standard_losses(trace: "Trace", points: list[Matrix]) -> list[float]:
    if trace.is_linear:
        return [squared_error(trace.X, trace.y, w) for w in points]
    return [-log_likelihood(trace.X, trace.y, w) for w in points]
