"""Converting the coefficients of standardized columns and K − 1 classes to those of a model."""

from .compat import copy_vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .cholesky import Factorization
    from .train_columns import Column, Dependency, Solution
    from .type_aliases import Vector

MAX_CENTER_TO_SPREAD_RATIO = 20  # the model keeps a larger center, or its terms would cancel


class Estimate:
    """A `solution` in the units of X.

    Each of `coefficient_rows` has an intercept, then a coefficient for x − center of each column.
    It is 0 for a column that one of the `constraints` drops. `means` are those of x − center.
    """

    def __init__(self, solution: "Solution") -> None:
        self.target = solution.target
        self.classes = solution.classes
        self.row_count = solution.row_count
        self.l2 = solution.l2
        self.log_likelihood = solution.log_likelihood

        columns = solution.columns
        width = len(columns) + 1
        self.names = [column.name for column in columns]
        self.centers = list(map(_choose_model_center, columns))
        self.means = [c.center - center + c.mean for c, center in zip(columns, self.centers)]
        self.constraints = [_convert_dependency(entry, width) for entry in solution.dependencies]

        dropped = [terms[-1] for terms, _, _ in solution.dependencies]
        kept = [column for column in columns if column not in dropped]
        vectors = _invert_factor(solution.factor, kept, width)
        self.covariance_factor = ClassVectors(vectors, len(self.classes), width, self.l2 > 0)
        beta = self.covariance_factor.expand(_convert_to_model_units(solution.beta, kept, width))
        self.coefficient_rows = [beta[i : i + width] for i in range(0, len(beta), width)]


def _choose_model_center(column: "Column") -> float:
    """Return 0, or if the column is far from 0, a number near its center that JSON preserves."""
    center = column.center
    if abs(center) <= MAX_CENTER_TO_SPREAD_RATIO * column.spread:
        return 0.0
    return round(center) if column.spread >= 1 and abs(center) < 1e18 else float(repr(center))


def _convert_to_model_units(beta: "Vector", columns: "list[Column]", width: int) -> list[float]:
    """Return rows of `width` coefficients of the model's columns that score as `beta` scores z."""
    coefficients: list[float] = []
    for start in range(0, len(beta), len(columns) + 1):
        row = [beta[start]] + [0.0] * (width - 1)
        for b, column in zip(beta[start + 1 :], columns):
            row[column.index + 1] = b / column.scale
            row[0] += b * ((_choose_model_center(column) - column.center) / column.scale)
        coefficients += row
    return coefficients


def _convert_dependency(dependency: "Dependency", width: int) -> "tuple[int, float, list[Vector]]":
    """Return the dropped term's index, a tolerance, and the [index, multiplier] pairs."""
    columns, multipliers, tolerance = dependency
    pairs: "list[Vector]" = [
        [j, b] for j, b in enumerate(_convert_to_model_units(multipliers, columns, width)) if b
    ]
    # The margin is for a new row, whose rounding error can exceed that of every training row.
    return columns[-1].index + 1, 4 * tolerance, pairs


def _invert_factor(factor: "Factorization", columns: "list[Column]", width: int) -> "list[Vector]":
    """Return a factor of the unstandardized covariance, from the Hessian's `factor`."""
    # The covariance is H⁻¹ = L⁻ᵀL⁻¹, so the columns of the triangle L⁻ᵀ are a factor of it.
    vectors: "list[Vector]" = []
    for j in range(len(factor.diagonal)):
        vector = factor.solve_upper([0.0] * j + [1.0])
        vectors.append(copy_vector(_convert_to_model_units(vector, columns, width)))
    return vectors


class ClassVectors:
    """`vectors` that have a row of `width` entries for each class after the first.

    Iterating expands one vector at a time, because expanded ones take twice the heap.
    """

    def __init__(
        self, vectors: "list[Vector]", class_count: int, width: int, is_penalized: bool
    ) -> None:
        self._vectors = vectors
        self._class_count = class_count
        self._width = width
        self._is_penalized = is_penalized

    def __iter__(self) -> "Iterator[list[float]]":
        return map(self.expand, self._vectors)

    def expand_all(self) -> "list[Vector]":
        """Return every vector, expanded."""
        return list(map(copy_vector, self))

    def expand(self, vector: "Vector") -> list[float]:
        """Return `vector`, which may lack its trailing zeros, as a model's concatenated rows.

        Three or more classes have a row each. A penalized column sums to 0 over those rows.
        """
        width = self._width
        values = list(vector) + [0.0] * ((self._class_count - 1) * width - len(vector))
        if self._class_count == 2:
            return values
        values = [0.0] * width + values
        if self._is_penalized:
            means = [sum(values[j::width]) / self._class_count for j in range(width)]
            for j in range(len(values)):
                values[j] -= means[j % width]
        return values
