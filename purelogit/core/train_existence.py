"""Without a penalty, the loss can have many minima or none.

It has many if a column is collinear: a linear combination of the earlier ones, which is dropped.
It has none if the classes are separated: it then keeps falling as coefficients go to infinity.
"""

from math import sqrt

from .cholesky import Cholesky
from .compact_vectors import add_scaled
from .compat import EPS, dot
from .errors import DataError, Option
from .newton import DIVERGING, StoppingCriteria
from .special import softmax
from .train_columns import CELL_ROUNDING, iter_standardized
from .train_loss import build_zero_triangle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .newton import NewtonResult
    from .train_columns import Column, Dependency
    from .train_data import TrainingData
    from .train_loss import CrossEntropy

# A Cholesky pivot below this fraction of its diagonal entry is mostly rounding error.
MIN_PIVOT_RATIO = 500 * EPS
# A misclassified row costs at least log 2, so a smaller loss shows that there is none.
SEPARATION_CRITERIA = StoppingCriteria(divergence_decrement=EPS, divergence_value=0.5)


def drop_collinear_columns(
    data: "TrainingData", columns: "list[Column]"
) -> "tuple[list[Column], list[Dependency]]":
    """Return the `columns` that are not collinear, and a dependency for each of the others."""
    gram = build_zero_triangle(len(columns) + 1)  # ZᵀZ
    for z, _ in iter_standardized(data, columns):
        for row, z_j in zip(gram, z):
            add_scaled(row, z_j, z)

    factor = Cholesky(gram[:1])
    kept: "list[Column]" = []
    dependencies = []
    for column, gram_row in zip(columns, gram[1:]):
        row = factor.solve_lower([gram_row[0]] + [gram_row[other.index + 1] for other in kept])
        # The pivot is the residual sum of squares of a regression on the kept columns. It is too
        # inaccurate to decide by, so the residuals themselves are checked if it is small.
        if gram_row[-1] - dot(row, row) < sqrt(EPS) * data.row_count:
            multipliers = [-b for b in factor.solve_upper(row)] + [1.0]
            tolerance = _compute_residual_tolerance(kept + [column], multipliers)
            rows = iter_standardized(data, kept + [column])
            if max(abs(dot(z, multipliers)) for z, _ in rows) <= tolerance:
                dependencies.append((kept + [column], multipliers, tolerance))
                continue
        factor.append_row(row, gram_row[-1])
        kept.append(column)
    return kept, dependencies


def _compute_residual_tolerance(columns: "list[Column]", multipliers: list[float]) -> float:
    """Return the residual that Cholesky cannot resolve, plus the rounding error of the cells."""
    magnitude = dot([abs(m) for m in multipliers[1:]], [abs(c.center) / c.scale for c in columns])
    spread = columns[-1].spread / columns[-1].scale
    return sqrt(MIN_PIVOT_RATIO) * spread + 4 * CELL_ROUNDING * magnitude


def reject_separation(loss: "CrossEntropy", result: "NewtonResult") -> None:
    """Raise DataError if the `result` of minimizing `loss` shows that the classes are separated."""
    if result.status == DIVERGING or not _is_overlap_proven(loss, result):
        raise DataError(
            "separated_classes",
            "the columns separate the classes in some or all rows, to within rounding, so a "
            "coefficient would be infinite. Pass a penalty such as {l2}",
            Option("l2", 1),
        )


def _is_overlap_proven(loss: "CrossEntropy", result: "NewtonResult") -> bool:
    """Return True if Newton's last step leaves every wrong class a positive probability.

    To first order, the step multiplies pₖ by 1 + Δₖ − p·Δ, where Δ is the change in the scores.
    It also makes the gradient 0, and on separated data no positive probabilities can do that.
    """
    if not result.factor.min_pivot_ratio > MIN_PIVOT_RATIO:
        return False
    for z, label in iter_standardized(loss.data, loss.columns):
        p = softmax(loss.compute_scores(result.point.beta, z))
        changes = loss.compute_scores(result.step, z)
        min_change = dot(p, changes) - 0.5  # in place of 1, to leave room for rounding
        for k, change in enumerate(changes):
            if k != label and p[k] and not change > min_change:
                return False
    return True
