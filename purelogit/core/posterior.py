"""Updating coefficients and their covariance with one observation, by Laplace's approximation.

The loss of the earlier observations is approximated by the quadratic that the covariance defines.
Adding a new observation's loss moves the minimum, and adds that loss's curvature at the new
minimum. For least squares this is exact.
"""

from math import sqrt

from .compact_vectors import add_outer_product, add_scaled, combine_vectors
from .compat import copy_vector, dot
from .special import sigmoid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .type_aliases import Vector

MODE_TOLERANCE = 1e-4  # in log-odds, far below the standard error of any score
MAX_MODE_ITERATIONS = 100  # two or three are typical; a very large weight needs dozens


class Posterior:
    """The coefficients β, and their covariance V = Σ ssᵀ over the s in `covariance_factor`.

    `class_count` is 0 for least squares, or 2. See `softmax_posterior` for more classes. Updating
    a square root of V (Potter 1963) keeps V positive semidefinite even in single precision. Both
    are copied once, and the copies are updated in place.

    Below, each score equals z·β for some vector z, whose projection is s·z for each s.
    """

    def __init__(
        self, beta: list[float], covariance_factor: "Sequence[Vector]", class_count: int
    ) -> None:
        self.beta = copy_vector(beta)
        self.covariance_factor = list(map(copy_vector, covariance_factor))
        self.class_count = class_count

    def project(self, x: "Vector") -> "list[Vector]":
        """Return the projection of each score's z for the row `x`. Here the only z is `x`."""
        return [copy_vector([dot(s, x) for s in self.covariance_factor])]

    def update(
        self, x: "Vector", projections: "list[Vector]", y: "Vector", weight: float, offset: float
    ) -> None:
        """Add the row `x`, whose outcome `y` is [a number], or the fraction of each class.

        `projections` must be `project(x)` for the current V.
        """
        projection = projections[0]
        score = dot(self.beta, x) + offset
        variance = dot(projection, projection)
        if self.class_count:
            residual, p = find_binary_mode(variance, score, y[1], weight)
            curvature = weight * p * (1.0 - p)
        else:
            residual = weight * (y[0] - score) / (1.0 + weight * variance)
            curvature = weight
        add_scaled(self.beta, residual, self._add_curvature(projection, curvature))

    def inflate(self, ratio: float, max_variances: "Vector" = ()) -> None:
        """Multiply V by `ratio`, but keep the variance of column j below `max_variances[j]`.

        Without that bound, forgetting would make V grow without limit in every direction about
        which the recent rows carry no information.
        """
        growth = sqrt(ratio) - 1.0
        for s in self.covariance_factor:
            add_scaled(s, growth, s)
        if not max_variances:
            return
        for j in range(len(self.beta)):
            limit = max_variances[j % len(max_variances)]
            projection = [s[j] for s in self.covariance_factor]
            if dot(projection, projection) > limit:
                # Go well below the bound, so that few updates need this correction.
                self._add_curvature(projection, 4 / limit)

    def _add_curvature(self, projection: "Vector", h: float) -> "Vector":
        """Apply V⁻¹ += h zzᵀ, given the `projection` of z. Return Vz for the previous V."""
        growth = 1.0 + h * dot(projection, projection)
        gain = h / (growth + sqrt(growth))
        direction = combine_vectors(self.covariance_factor, projection)
        multipliers = [-gain * entry for entry in projection]
        add_outer_product(self.covariance_factor, multipliers, direction)
        return direction


def compute_max_variance(projections: "list[Vector]") -> float:
    """Return zᵀVz for the linear predictor where it is largest, given the `projections`."""
    return max([dot(projection, projection) for projection in projections])


def find_binary_mode(variance: float, score: float, y: float, weight: float) -> tuple[float, float]:
    """Return r and p that solve r = weight·(y − p) and p = σ(score + variance·r)."""
    residual = 0.0
    for _ in range(MAX_MODE_ITERATIONS):
        p = sigmoid(score + variance * residual)
        # Newton's step, with the curvature overestimated so that the score does not overshoot.
        curvature = max(abs(y - p), p * (1.0 - p))
        step = (weight * (y - p) - residual) / (1.0 + weight * variance * curvature)
        residual += step
        if abs(step) * variance < MODE_TOLERANCE:
            break
    return residual, p
