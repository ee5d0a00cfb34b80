"""Operations on whole vectors, each arranged so that its inner loop runs in C.

Weights of None always stand for weights of 1.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from math import dist, hypot, sqrt, sumprod
from operator import add, itemgetter, sub
from struct import pack
from typing import Protocol

from ..core.compat import MAX_EXP_VALUE
from ..core.errors import DataError
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise

# A symmetric matrix, as a list whose row j holds the entries in columns 0 to j.
type LowerTriangle = list[list[float]]

QUANTILE_SAMPLE_SIZE = 63  # one less than a multiple of 4, so that each quartile is one value
GOLDEN_RATIO_FRACTION = 0.6180339887
# 8e107. Its square leaves a wide margin for the weights and for a sum over many rows.
MAX_SAFE_MAGNITUDE: float = MAX_EXP_VALUE**0.35
# Below these sizes, the norms that a Gram matrix needs for `dist` cost more than `dist` saves.
MIN_DISTANCE_COLUMNS = 12
MIN_DISTANCE_ROWS = 128
MAX_CHAINED_VECTORS = 7  # for more, one call of `sum` for each element is faster


class Selector(Protocol):
    """A function that returns the items of any sequence at some fixed indices."""

    def __call__[T](self, items: Sequence[T], /) -> Sequence[T]:
        """Return the selected `items`."""


def to_array(values: Vector) -> array[float]:
    """Return `values` as an array, which takes a quarter of the memory of a list of floats."""
    return array("d", pack(f"{len(values)}d", *values))  # twice as fast as array("d", values)


def build_unit_vector(size: int, index: int) -> list[float]:
    """Return the vector of `size` entries that is 1 at `index` and 0 elsewhere."""
    vector = [0.0] * size
    vector[index] = 1.0
    return vector


def apply_weights(values: Vector, weights: Vector | None) -> Vector:
    """Return each of `values` times its weight."""
    return values if weights is None else multiply_elementwise(values, weights)


def scale_vector(values: Vector, factor: float) -> list[float]:
    """Return each of `values` times `factor`."""
    return [factor * value for value in values]


def divide_by_max_magnitude(values: Vector) -> Vector:
    """Return `values` with a largest magnitude of 1, so that their products stay in range.

    >>> divide_by_max_magnitude([1e200, -4e200]), divide_by_max_magnitude([0.0])
    ([0.25, -1.0], [0.0])
    """
    magnitude = max(map(abs, values))
    return values if magnitude in (0, 1) else [value / magnitude for value in values]


def subtract_vectors(a: Vector, b: Vector) -> list[float]:
    """Return a − b."""
    return list(map(sub, a, b))


def sum_vectors(vectors: Sequence[Vector]) -> list[float]:
    """Return the element-wise sum of one or more `vectors`."""
    if len(vectors) > MAX_CHAINED_VECTORS:
        return list(map(sum, zip(*vectors)))
    total: Iterable[float] = vectors[0]
    for vector in vectors[1:]:
        total = map(add, total, vector)
    return list(total)


def sum_triangles(a: LowerTriangle, b: LowerTriangle) -> LowerTriangle:
    """Return a + b."""
    return [sum_vectors(rows) for rows in zip(a, b)]


def compute_absolute(values: Vector) -> Vector:
    """Return the absolute value of each of `values`."""
    return to_array(list(map(abs, values)))


def compute_gram(columns: Sequence[Vector]) -> LowerTriangle:
    """Return the lower triangle of XᵀX, for the matrix X that has these `columns`.

    >>> compute_gram([[3.0, 4.0], [0.0, 1.0]])
    [[25.0], [4.0, 1.0]]
    """
    if len(columns) >= MIN_DISTANCE_COLUMNS and len(columns[0]) >= MIN_DISTANCE_ROWS:
        return compute_gram_by_distances(columns)
    return [[sumprod(a, b) for b in columns[: j + 1]] for j, a in enumerate(columns)]


def compute_gram_by_distances(columns: Sequence[Vector]) -> LowerTriangle:
    """Return `compute_gram` by the law of cosines, a·b = (‖a‖² + ‖b‖² − ‖a − b‖²) / 2.

    `dist` of two tuples takes about half the time of `sumprod`. The formula's rounding error is
    relative to the larger norm, so a column whose norm is over twice the median, or under half of
    it, is rescaled. Each entry is then within a few EPS·‖a‖·‖b‖, but a zero is not exact.
    """
    norms = [hypot(*column) for column in columns]
    median_norm = sorted(norms)[len(norms) // 2]
    reference_norm = median_norm if is_safe_to_square(median_norm) else 1.0
    points = []
    scales = []  # of each column over its point
    squares = []  # of the norm of each point
    for column, norm in zip(columns, norms):
        scale = 1.0 if reference_norm / 2 <= norm <= 2 * reference_norm else norm / reference_norm
        is_rescaled = scale not in (0.0, 1.0)
        points.append(tuple([x / scale for x in column] if is_rescaled else column))
        scales.append(scale)
        squares.append(reference_norm * reference_norm if is_rescaled else norm * norm)

    gram = []
    for j, (point, scale, square, norm) in enumerate(zip(points, scales, squares, norms)):
        distances = [dist(point, other) for other in points[:j]]
        products = [(square + other - d * d) / 2 * scale for other, d in zip(squares, distances)]
        gram.append([*multiply_elementwise(products, scales[:j]), norm * norm])
    return gram


def sum_by_code(codes: Sequence[int], values: Vector, size: int) -> list[float]:
    """Return, for each code below `size`, the sum of the `values` that have that code.

    >>> sum_by_code([0, 2, 0], [1.0, 5.0, 3.0], 3)
    [4.0, 0.0, 5.0]
    """
    totals = [0.0] * size
    for code, value in zip(codes, values):
        totals[code] += value
    return totals


def build_getter(indices: Sequence[int]) -> Selector:
    """Return a function that selects the items at `indices` from a sequence."""
    if len(indices) < 2:  # `itemgetter` needs an index, and returns a single item unwrapped
        return lambda values: [values[i] for i in indices]
    return itemgetter(*indices)


def take_items[T](values: Sequence[T], indices: Sequence[int]) -> Sequence[T]:
    """Return the `values` at `indices`: an array if `values` is one, and otherwise a list."""
    return build_selector(indices)(values)


def build_selector(indices: Sequence[int]) -> Selector:
    """Return `take_items` for fixed `indices`, which is faster if it serves several sequences."""
    get_items = build_getter(indices)

    def select[T](values: Sequence[T]) -> Sequence[T]:
        items = get_items(values)
        if not isinstance(values, array):
            return list(items)
        selected = values[:0]
        selected.frombytes(pack(f"{len(items)}{values.typecode}", *items))
        return selected

    return select


def sample_indices(row_count: int, sample_size: int) -> list[int]:
    """Return about `sample_size` evenly spaced row indices, or all if there are no more rows.

    The stride is irrational, so that it cannot coincide with a period in the data.

    >>> sample_indices(20, 5)
    [0, 4, 9, 13]
    """
    if row_count <= sample_size:
        return list(range(row_count))
    stride = row_count // sample_size + GOLDEN_RATIO_FRACTION
    return [int(i * stride) for i in range(int(row_count / stride))]


def compute_mean(values: Vector, weights: Vector | None = None) -> float:
    """Return the weighted mean of `values`."""
    if weights is None:
        return sum(values) / len(values)
    return sumprod(values, weights) / sum(weights)


def compute_variance(values: Vector, weights: Vector | None = None) -> float:
    """Return the weighted population variance of `values`."""
    mean = compute_mean(values, weights)
    return compute_mean([(x - mean) * (x - mean) for x in values], weights)


def compute_root_mean_square(values: Vector, weights: Vector | None = None) -> float:
    """Return the square root of the weighted mean of the squares of `values`."""
    return sqrt(compute_mean([x * x for x in values], weights))


def estimate_quartiles(values: Vector) -> tuple[float, float, float]:
    """Return the three quartiles of a small sample of `values`, which is enough for centering."""
    sample = sorted([values[i] for i in sample_indices(len(values), QUANTILE_SAMPLE_SIZE)])
    quarter = len(sample) // 4
    return sample[quarter], sample[len(sample) // 2], sample[-1 - quarter]


def estimate_typical_magnitude(values: Vector) -> float:
    """Return the median magnitude of the nonzero values in a small sample, or 0 if it has none."""
    indices = sample_indices(len(values), QUANTILE_SAMPLE_SIZE)
    magnitudes = sorted([abs(values[i]) for i in indices if values[i]])
    return magnitudes[(len(magnitudes) - 1) // 2] if magnitudes else 0.0


def is_safe_to_square(magnitude: float) -> bool:
    """Return whether sums of squares of numbers of this `magnitude` stay in the range of floats."""
    return 1 / MAX_SAFE_MAGNITUDE < magnitude < MAX_SAFE_MAGNITUDE


def check_magnitude(name: str, values: Vector) -> None:
    """Raise DataError if the squares of column `name` would overflow or underflow."""
    max_magnitude = max(map(abs, values))
    if max_magnitude and not is_safe_to_square(max_magnitude):
        raise DataError(
            "extreme_magnitude",
            "the values of {name} reach {magnitude:.3g}, which is too {extreme} to square: "
            "rescale them",
            name=name,
            magnitude=max_magnitude,
            extreme="small" if max_magnitude < 1 else "large",
        )
