"""The update of `posterior` for three or more classes, which a binary model never imports."""

from .compact_vectors import add_scaled, combine_vectors
from .compat import copy_vector, dot
from .posterior import Posterior
from .posterior_mode import find_mode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .type_aliases import Vector


class SoftmaxPosterior(Posterior):
    """A posterior whose `beta` concatenates the coefficients of several linear predictors.

    Each class has its own z. That of a baseline class, which has no linear predictor, is 0.
    """

    def project(self, x: "Vector") -> "list[Vector]":
        """Return the projection of each class's z for the row `x`."""
        return self._multiply_by_class(self.covariance_factor, x)

    def update(
        self, x: "Vector", projections: "list[Vector]", y: "Vector", weight: float, offset: float
    ) -> None:
        """Apply β += V Σ residual·z over the classes, and add the curvature at that β."""
        scores = [products[0] for products in self._multiply_by_class([self.beta], x)]
        scores[-1] += offset
        covariance = [[dot(a, b) for b in projections] for a in projections]
        residuals, probabilities = find_mode(covariance, scores, y, weight)
        projection = combine_vectors(projections, residuals)
        add_scaled(self.beta, 1.0, combine_vectors(self.covariance_factor, projection))
        self._add_softmax_curvature(x, projections, probabilities, weight)

    def _add_softmax_curvature(
        self, x: "Vector", projections: "list[Vector]", probabilities: list[float], weight: float
    ) -> None:
        """Add the covariance of z under `probabilities`, as one rank-one term for each class.

        The term of a class compares its z with the mean z of the classes before it.
        """
        mean = [1.0]  # as the multiplier of each of those classes
        total = probabilities[0]
        for probability in probabilities[1:]:
            if len(mean) > 1:  # the previous term has changed the factor
                projections = self.project(x)
            difference = [-multiplier for multiplier in mean] + [1.0]
            projection = combine_vectors(projections[: len(difference)], difference)
            fraction = probability / ((total + probability) or 1.0)
            self._add_curvature(projection, weight * total * fraction)
            mean = [multiplier * (1.0 - fraction) for multiplier in mean] + [fraction]
            total += probability

    def _multiply_by_class(self, vectors: "Sequence[Vector]", x: "Vector") -> "list[Vector]":
        """Return v·z for each of `vectors`, for each class."""
        products: "list[Vector]" = [
            copy_vector([dot(v[start : start + len(x)], x) for v in vectors])
            for start in range(0, len(self.beta), len(x))
        ]
        if self.class_count > len(products):
            products.insert(0, [0.0] * len(vectors))
        return products
