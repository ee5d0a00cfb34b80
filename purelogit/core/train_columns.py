"""Standardizing the columns of X, so that neither their units nor their offsets cost precision."""

from math import sqrt

from .compat import EPS, MAX_EXP_VALUE, copy_vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .newton import NewtonResult
    from .train_data import TrainingData

MEDIAN_SAMPLE_SIZE = 9
CELL_ROUNDING = max(2e-14, EPS)  # the relative error of a float that was written with 15 digits


class Column:
    """Column `index` of X. The solver reads its value x as (x − center) / scale.

    `center` is a median, because after subtracting a mean that one outlier has moved, the other
    rows would be almost constant. `scale` is the standard deviation, or 1 if that is 0. `spread`
    is the interquartile range, or a wider one if that is 0. `mean` is the mean of x − center.
    """

    def __init__(
        self, index: int, name: str, center: float, scale: float, spread: float, mean: float
    ) -> None:
        self.name = name
        self.index = index
        self.center = center
        self.scale = scale
        self.spread = spread
        self.mean = mean


if TYPE_CHECKING:
    # (columns, multipliers, tolerance): that combination of the intercept and the standardized
    # columns is 0 in every row, to within the tolerance. The last of the columns is dropped.
    Dependency = tuple[list[Column], list[float], float]


class Solution:
    """The coefficients `beta` of the standardized `columns` that the `dependencies` do not drop.

    `factor` is the Hessian's factorization there. The rows and the solver are not referenced.
    """

    def __init__(
        self,
        data: "TrainingData",
        columns: list[Column],
        dependencies: "list[Dependency]",
        l2: float,
        result: "NewtonResult",
    ) -> None:
        self.target = data.target
        self.classes = data.classes
        self.row_count = data.row_count
        self.columns = columns
        self.dependencies = dependencies
        self.l2 = l2
        self.beta = copy_vector(result.beta)
        self.factor = result.factor
        self.log_likelihood = -result.point.loss


def measure_columns(data: "TrainingData") -> list[Column]:
    """Return the center and the scale of each column of `data`, from two passes over it."""
    indices = range(len(data.names))
    stride = max(1, data.row_count // MEDIAN_SAMPLE_SIZE)
    sample = []
    magnitudes = [1 / MAX_EXP_VALUE for _ in indices]
    for i, (cells, _) in enumerate(data):
        magnitudes = [max(magnitudes[j], abs(cells[j])) for j in indices]
        if i % stride == stride // 2:
            sample.append(cells)
    ordered = [sorted([cells[j] for cells in sample]) for j in indices]
    centers = [values[len(sample) // 2] for values in ordered]

    sums = [0.0 for _ in indices]
    squares = [0.0 for _ in indices]
    for cells, _ in data:
        for j in indices:
            deviation = (cells[j] - centers[j]) / magnitudes[j]  # so that no square overflows
            sums[j] += deviation
            squares[j] += deviation * deviation

    columns = []
    quartile = len(sample) // 4
    for j in indices:
        mean = sums[j] / data.row_count
        scale = magnitudes[j] * sqrt(max(0.0, squares[j] / data.row_count - mean * mean))
        rounding_error = 0.0 if type(centers[j]) is int else CELL_ROUNDING * abs(centers[j])
        if scale <= max(rounding_error, 1 / MAX_EXP_VALUE):
            scale = 1.0
        values = ordered[j]
        spread = values[-1 - quartile] - values[quartile] or values[-1] - values[0] or scale
        columns.append(Column(j, data.names[j], centers[j], scale, spread, magnitudes[j] * mean))
    return columns


def iter_standardized(
    data: "TrainingData", columns: list[Column]
) -> "Iterator[tuple[list[float], int]]":
    """Yield each row z, which is 1 for the intercept and then `columns`, with its class index."""
    for cells, label in data:
        z = [(cells[column.index] - column.center) / column.scale for column in columns]
        yield [1.0] + z, label
