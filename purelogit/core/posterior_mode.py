"""Finding the class probabilities of one row, after `softmax_posterior` has learned from it."""

from .compact_vectors import add_scaled
from .compat import dot
from .posterior import MAX_MODE_ITERATIONS, MODE_TOLERANCE
from .special import softmax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .type_aliases import Vector


def find_mode(
    covariance: list[list[float]], scores: "Vector", y: "Vector", weight: float
) -> tuple[list[float], list[float]]:
    """Return r and p that solve r = weight·(y − p) and p = softmax(scores + covariance·r)."""
    residuals = [0.0] * len(y)
    total_variance = sum([row[k] for k, row in enumerate(covariance)])
    for _ in range(MAX_MODE_ITERATIONS):
        p = softmax([score + dot(row, residuals) for score, row in zip(scores, covariance)])
        # Newton's step, with the curvature overestimated so that no score overshoots.
        curvature = max([max(abs(y[k] - p[k]), p[k] * (1.0 - p[k])) for k in range(len(y))])
        step_size = 1.0 / (1.0 + weight * total_variance * curvature)
        errors = [weight * (y[k] - p[k]) - residuals[k] for k in range(len(y))]
        add_scaled(residuals, step_size, errors)
        if step_size * total_variance * max(map(abs, errors)) < MODE_TOLERANCE:
            break
    return residuals, p
