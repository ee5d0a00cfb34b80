"""The loss that `train_model` minimizes, with its gradient and Hessian, summed row by row.

Class 0 has the score 0, and each other class k has the score βₖ·z for a standardized row z. The
probabilities p are the softmax of the scores, which for two classes is the sigmoid. A row adds

    to the loss                            −log p[label]
    to the gradient of βₖ                  (pₖ − [k = label]) z
    to the Hessian's block for βₖ and βₘ   pₖ([k = m] − pₘ) zzᵀ
"""

from .cholesky import Cholesky
from .compact_vectors import add_scaled
from .compat import copy_vector, dot
from .newton import Objective, Point
from .special import log_softmax, softmax
from .train_columns import iter_standardized

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .train_columns import Column
    from .train_data import TrainingData
    from .type_aliases import Vector


class CrossEntropy(Objective):
    """The loss as a function of β₁, β₂, ... concatenated, plus ½·l2·‖β‖² without the intercepts.

    With three or more classes, the penalty is on each coefficient's difference from its mean over
    the classes, so that it treats class 0 like the others.
    """

    def __init__(self, data: "TrainingData", columns: "list[Column]", l2: float) -> None:
        self.data = data
        self.columns = columns
        self.l2 = l2
        class_count = len(data.classes)
        self._width = len(columns) + 1
        self._mean_weight = 1 / class_count if class_count > 2 else 0.0
        self.scales = [1.0] * (self._width * (class_count - 1))

    def compute_scores(self, beta: "Vector", z: "Vector") -> list[float]:
        """Return the score of each class for the row `z`."""
        starts = range(0, len(beta), self._width)
        return [0.0] + [dot(beta[start : start + self._width], z) for start in starts]

    def evaluate(self, beta: list[float]) -> Point:
        """Return the value and gradient at `beta`."""
        loss = 0.0
        gradient = copy_vector([0.0] * len(beta))
        for z, label in iter_standardized(self.data, self.columns):
            scores = self.compute_scores(beta, z)
            loss -= log_softmax(scores, label)
            residuals = softmax(scores)
            residuals[label] = -_sum_others(residuals, label)
            add_scaled(gradient, 1.0, _multiply_outer(residuals[1:], z))
        penalty = 0.0
        for i in range(len(beta)):
            for j, entry in self._list_penalty_entries(i):
                penalty += beta[i] * entry * beta[j] / 2
                gradient[i] += entry * beta[j]
        return Point(copy_vector(beta), loss + penalty, gradient, loss)

    def evaluate_at_zero(self) -> Point:
        """Return the value and gradient at β = 0, where every class is equally probable."""
        return self.evaluate([0.0] * len(self.scales))

    def compute_hessian(self, point: Point) -> list[list[float]]:
        """Return the lower triangle of the Hessian at `point`."""
        hessian = build_zero_triangle(len(point.beta))
        for z, _ in iter_standardized(self.data, self.columns):
            p = softmax(self.compute_scores(point.beta, z))
            for k in range(1, len(p)):
                weights = [-p[k] * p_m for p_m in p[1:k]] + [p[k] * _sum_others(p, k)]
                products = _multiply_outer(weights, z)
                for i, z_i in enumerate(z, (k - 1) * self._width):
                    add_scaled(hessian[i], z_i, products)
        for i, row in enumerate(hessian):
            for j, entry in self._list_penalty_entries(i):
                if j <= i:
                    row[j] += entry
        return hessian

    def factorize_hessian(self, point: Point) -> Cholesky:
        """Return the Hessian's factorization, built as the Hessian's rows are freed."""
        factor = Cholesky()
        hessian = self.compute_hessian(point)
        while hessian:
            row = hessian.pop(0)
            factor.append_row(factor.solve_lower(row), row[-1])
        return factor

    def _list_penalty_entries(self, i: int) -> list[tuple[int, float]]:
        """Return the (index, value) pairs of row `i` of the penalty's Hessian."""
        column = i % self._width
        same_column = range(column, len(self.scales), self._width) if column else range(0)
        return [(j, self.l2 * (float(i == j) - self._mean_weight)) for j in same_column]


def build_zero_triangle(size: int) -> list[list[float]]:
    """Return the lower triangle of a `size` × `size` matrix of zeros."""
    return [copy_vector([0.0] * (i + 1)) for i in range(size)]


def _multiply_outer(weights: "Vector", z: "Vector") -> list[float]:
    """Return the rows weight·z for each of `weights`, concatenated."""
    products = copy_vector([])
    for weight in weights:
        products.extend(copy_vector([weight * z_j for z_j in z]))
    return products


def _sum_others(probabilities: list[float], k: int) -> float:
    """Return 1 − probabilities[k]. The subtraction would round a small result to 0."""
    return sum(probabilities[:k]) + sum(probabilities[k + 1 :])
