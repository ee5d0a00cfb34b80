"""Hypothesis strategies for matrices and logistic regression problems.

Each builds its examples directly, with no filtering, and shrinks toward few rows and small
integers. A size is an integer, a strategy for one, or None for any within the stated limits.

Hypothesis can draw only some hundreds of numbers for one example. So it draws the first rows, and a
seed from which the others are generated.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import lru_cache, partial
from itertools import batched
from math import ceil, floor, sumprod
from random import Random
from typing import NamedTuple

from hypothesis import strategies as st

from .core.conversion import to_finite_float
from .core.diagonal import Diagonal
from .core.errors import DataError
from .core.matrix import Matrix

type Size = int | st.SearchStrategy[int] | None

MAX_EXACT_INTEGER = 2**53  # above it, not every integer is a float
MAX_MAGNITUDE_RATIO = 1e6  # between the bound of a range and any nonzero value drawn from it
MAX_DRAWN_ENTRIES = 100  # of one matrix
MAX_DRAWN_ROWS = 12  # of one problem
IMBALANCE_RATIO = 10  # an imbalanced problem has this many rows or more for each of its rare class
# σ rounds to 1 above the first score, and exp overflows above the second.
EXTREME_SCORES = (40.0, 750.0, 10_000.0)
WEIGHT_RANGE = (0.1, 5.0)


class Problem(NamedTuple):
    """X (n×p, first column all 1), y (0 and 1: n×1, or one-hot n×K) and weights w (p×1 or p×K)."""

    X: Matrix
    y: Matrix
    w: Matrix


class WeightedProblem(NamedTuple):
    """A Problem's X, y and w, and a weight for each row (n×1)."""

    X: Matrix
    y: Matrix
    w: Matrix
    row_weights: Matrix


class _Observation(NamedTuple):
    """One row of a problem. `features` excludes the constant column, and `label` is its class."""

    features: list[float]
    label: int


class _Source(NamedTuple):
    """Functions that choose a value from `low` to `high`: hypothesis's, or a seeded generator's."""

    draw_number: Callable[[float, float], float]
    draw_integer: Callable[[int, int], int]


class _Specification(NamedTuple):
    """The limits on one problem. `score_count` is the number of columns of y and of w."""

    min_rows: int
    max_rows: int
    max_cols: int
    max_abs: float
    class_count: int = 2
    score_count: int = 1


def matrices(
    rows: Size = None,
    cols: Size = None,
    *,
    min_rows: int = 1,
    max_rows: int | None = None,
    max_cols: int = 5,
    max_abs: float = 10.0,
    elements: st.SearchStrategy[float] | None = None,
) -> st.SearchStrategy[Matrix]:
    """Return a strategy for matrices with entries within ±`max_abs`, or drawn from `elements`."""
    _check_minimum("max_abs", max_abs, 0)
    numbers = _generate_numbers(-max_abs, max_abs) if elements is None else elements
    max_rows = _resolve_max_rows(min_rows, max_rows, default=5)
    row_counts = _generate_sizes("rows", rows, max_rows, min_rows)
    column_counts = _generate_sizes("cols", cols, max_cols)

    @st.composite
    def draw_matrix(draw: st.DrawFn) -> Matrix:
        row_count, column_count = draw(row_counts), draw(column_counts)
        entry_count = row_count * column_count
        entries = draw(_generate_vectors(numbers, min(entry_count, MAX_DRAWN_ENTRIES)))
        if entry_count > len(entries):
            entries += _draw_generator(draw).choices(entries, k=entry_count - len(entries))
        return Matrix(batched(entries, column_count))

    return draw_matrix()


def conformable_pairs(
    *, max_size: int = 5, max_abs: float = 10.0, elements: st.SearchStrategy[float] | None = None
) -> st.SearchStrategy[tuple[Matrix, Matrix]]:
    """Return a strategy for pairs (A, B) whose product A @ B is defined."""
    _check_minimum("max_abs", max_abs, 0)
    sizes = _generate_sizes("size", None, max_size)
    generate_matrices = partial(matrices, max_abs=max_abs, elements=elements)

    def generate_pairs(inner_size: int) -> st.SearchStrategy[tuple[Matrix, Matrix]]:
        return st.tuples(generate_matrices(sizes, inner_size), generate_matrices(inner_size, sizes))

    return sizes.flatmap(generate_pairs)


def well_conditioned_matrices(
    size: Size = None, *, max_size: int = 5, max_condition: float = 100.0
) -> st.SearchStrategy[Matrix]:
    """Return a strategy for square matrices UΣVᵀ with singular values from 1 to `max_condition`."""
    _check_minimum("max_condition", max_condition, 1)

    def multiply_factors(U: Matrix, singular_values: Matrix, V: Matrix) -> Matrix:
        return U @ singular_values @ V.T

    def generate_matrices(n: int) -> st.SearchStrategy[Matrix]:
        orthogonal = _generate_orthogonal_matrices(n)
        spectra = _generate_spectra(n, max_condition)
        return st.builds(multiply_factors, orthogonal, spectra, orthogonal)

    return _generate_sizes("size", size, max_size).flatmap(generate_matrices)


def positive_definite_matrices(
    size: Size = None, *, max_size: int = 5, max_condition: float = 100.0
) -> st.SearchStrategy[Matrix]:
    """Return a strategy for symmetric matrices QΛQᵀ with eigenvalues from 1 to `max_condition`."""
    _check_minimum("max_condition", max_condition, 1)

    def multiply_factors(Q: Matrix, eigenvalues: Matrix) -> Matrix:
        A = Q @ eigenvalues @ Q.T
        return (A + A.T) / 2  # exactly symmetric, despite rounding

    def generate_matrices(n: int) -> st.SearchStrategy[Matrix]:
        orthogonal = _generate_orthogonal_matrices(n)
        return st.builds(multiply_factors, orthogonal, _generate_spectra(n, max_condition))

    return _generate_sizes("size", size, max_size).flatmap(generate_matrices)


def logistic_problems(
    kind: str = "any",
    *,
    min_rows: int = 1,
    max_rows: int | None = None,
    max_cols: int = 4,
    max_abs: float = 2.0,
) -> st.SearchStrategy[Problem]:
    """Return a strategy for problems (X, y, w) with features and weights within ±`max_abs`.

    The `kind` "any" guarantees nothing else. "overlapping" has linearly independent columns and a
    maximum likelihood estimate. "separated" has both classes, and Xw > 0 exactly where y is 1.
    "imbalanced" has a class of one row in ten or fewer. "extreme" has a w, of any size, for which
    the largest |Xw| is 40, 750 or 10,000.
    """
    specification = _build_specification(kind, _KINDS, min_rows, max_rows, 12, max_cols, max_abs)
    return st.composite(_KINDS[kind].draw_problem)(specification)


def softmax_problems(
    kind: str = "any",
    *,
    min_rows: int = 1,
    max_rows: int | None = None,
    max_cols: int = 3,
    max_classes: int = 4,
    max_abs: float = 2.0,
) -> st.SearchStrategy[Problem]:
    """Return a strategy for problems (X, y, w) of two or more classes, whose y is one-hot.

    `kind` is any of those of `logistic_problems` except "separated".
    """
    _check_minimum("max_classes", max_classes, 2)
    kinds = [name for name in _KINDS if name != "separated"]
    specification = _build_specification(kind, kinds, min_rows, max_rows, 8, max_cols, max_abs)
    if kind == "overlapping":  # every class must occur
        max_classes = min(max_classes, specification.max_rows)

    @st.composite
    def draw_problem(draw: st.DrawFn) -> Problem:
        count = draw(st.integers(2, max_classes))
        return _KINDS[kind].draw_problem(
            draw, specification._replace(class_count=count, score_count=count)
        )

    return draw_problem()


def weighted_problems(
    kind: str = "any",
    *,
    min_rows: int = 1,
    max_rows: int | None = None,
    max_cols: int = 4,
    max_abs: float = 2.0,
) -> st.SearchStrategy[WeightedProblem]:
    """Return a strategy for the problems of `logistic_problems`, with a weight for each row.

    The weights run from 0.1 to 5. They may be 0 only for the `kind` "any", which has no guarantee
    that dropping a row could break.
    """
    problems = logistic_problems(
        kind, min_rows=min_rows, max_rows=max_rows, max_cols=max_cols, max_abs=max_abs
    )
    positive_weights = _generate_numbers(*WEIGHT_RANGE)
    weights = positive_weights | st.just(0.0) if kind == "any" else positive_weights

    @st.composite
    def draw_problem(draw: st.DrawFn) -> WeightedProblem:
        X, y, w = draw(problems)
        return WeightedProblem(X, y, w, draw(matrices(len(X), 1, elements=weights)))

    return draw_problem()


def _build_specification(
    kind: str,
    kinds: Collection[str],
    min_rows: int,
    max_rows: int | None,
    default_max_rows: int,
    max_cols: int,
    max_abs: float,
) -> _Specification:
    """Return a strategy's arguments, or raise DataError if no problem of `kind` satisfies them."""
    if kind not in kinds:
        raise DataError(
            "unknown_problem_kind",
            "kind must be one of {choices}, not {kind}",
            choices=", ".join(kinds),
            kind=repr(kind),
        )
    _check_minimum("min_rows", min_rows, 1)
    _check_minimum("max_cols", max_cols, _KINDS[kind].min_cols)
    _check_minimum("max_abs", max_abs, 0.01)
    min_rows = max(min_rows, _KINDS[kind].min_rows)
    max_rows = _resolve_max_rows(min_rows, max_rows, default_max_rows)
    return _Specification(min_rows, max_rows, max_cols, max_abs)


def _resolve_max_rows(min_rows: int, max_rows: int | None, default: int) -> int:
    """Return `max_rows`, or if it is None, the larger of `default` and twice `min_rows`."""
    _check_minimum("min_rows", min_rows, 1)
    if max_rows is None:
        return max(default, 2 * min_rows)
    _check_minimum("max_rows", max_rows, min_rows)
    return max_rows


def _draw_any_problem(draw: st.DrawFn, specification: _Specification) -> Problem:
    p = draw(st.integers(1, specification.max_cols))
    rows = _draw_rows(draw, specification, p, partial(_draw_any_row, specification, p))
    return _build_problem(rows, _draw_coefficients(draw, specification, p))


def _draw_overlapping_problem(draw: st.DrawFn, specification: _Specification) -> Problem:
    max_abs = specification.max_abs
    labels = range(specification.class_count)
    p = draw(st.integers(1, min(specification.max_cols, specification.max_rows // len(labels))))
    draw_row = partial(_draw_any_row, specification, p)
    rows = _draw_rows(draw, specification, p, draw_row, reserved_count=p * len(labels))

    # A separating hyperplane must contain every point that occurs with all labels, and none
    # contains p affinely independent points. Add such points: one, and a shift along each axis.
    base_point = draw(_generate_vectors(_generate_numbers(-max_abs, max_abs), p - 1))
    points = [base_point]
    for j, x in enumerate(base_point):
        shift = draw(_generate_numbers(max_abs / 4, max_abs))
        point = list(base_point)
        point[j] = x - shift if x > 0 else x + shift
        points.append(point)
    rows += [_Observation(point, label) for point in points for label in labels]

    return _build_problem(_draw_permutation(draw, rows), _draw_coefficients(draw, specification, p))


def _draw_separated_problem(draw: st.DrawFn, specification: _Specification) -> Problem:
    max_abs = specification.max_abs
    p = draw(st.integers(2, specification.max_cols))

    # The boundary is x₁ = −(coefficients · the other columns), with coefficients small enough to
    # keep x₁ in range. Each row lies at least `margin` above or below it.
    max_coefficient = min(max_abs, 1.0) / (2 * p)
    small_numbers = _generate_numbers(-max_coefficient, max_coefficient)
    coefficients = draw(_generate_vectors(small_numbers, p - 1))
    margin = max_abs / 30

    def draw_row_on_side(source: _Source, is_above: int) -> _Observation:
        other_features = [source.draw_number(-max_abs, max_abs) for _ in range(p - 2)]
        boundary = -sumprod(coefficients, [1.0, *other_features])
        if is_above:
            first_feature = source.draw_number(boundary + margin, max_abs)
        else:
            first_feature = source.draw_number(-max_abs, boundary - margin)
        return _Observation([first_feature, *other_features], is_above)

    def draw_row(source: _Source) -> _Observation:
        return draw_row_on_side(source, source.draw_integer(0, 1))

    rows = [draw_row_on_side(_build_source(draw), is_above) for is_above in (0, 1)]
    rows += _draw_rows(draw, specification, p, draw_row, reserved_count=len(rows))

    scale = draw(st.sampled_from([1, -1])) * min(max_abs, 1.0)
    if scale < 0:
        rows = [_Observation(row.features, 1 - row.label) for row in rows]
    normal = [coefficients[0], 1.0, *coefficients[1:]]
    w = [scale * weight + 0.0 for weight in normal]  # adding 0.0 turns -0.0 into 0.0
    return _build_problem(_draw_permutation(draw, rows), Matrix.column(w))


def _draw_imbalanced_problem(draw: st.DrawFn, specification: _Specification) -> Problem:
    p = draw(st.integers(1, specification.max_cols))
    class_count = specification.class_count
    draw_row = partial(_draw_any_row, specification._replace(class_count=class_count - 1), p)
    rows = _draw_rows(draw, specification, p, draw_row)
    for i in range(draw(st.integers(1, len(rows) // IMBALANCE_RATIO))):
        rows[i] = _Observation(rows[i].features, class_count - 1)

    rotation = draw(st.integers(0, class_count - 1))  # so that any class may be the rare one
    rows = [_Observation(row.features, (row.label + rotation) % class_count) for row in rows]
    return _build_problem(_draw_permutation(draw, rows), _draw_coefficients(draw, specification, p))


def _draw_extreme_problem(draw: st.DrawFn, specification: _Specification) -> Problem:
    X, y, w = _draw_any_problem(draw, specification)
    max_score = max(map(abs, (X @ w).flat))
    if max_score < specification.max_abs / MAX_MAGNITUDE_RATIO:  # no direction to scale up
        max_score = 1.0
        w = Matrix([[j == k == 0 for k in range(w.shape[1])] for j in range(len(w))])
    return Problem(X, y, w * (draw(st.sampled_from(EXTREME_SCORES)) / max_score))


class _Kind(NamedTuple):
    """How to draw one kind of problem, and the smallest X for which that is possible."""

    draw_problem: Callable[[st.DrawFn, _Specification], Problem]
    min_rows: int = 1
    min_cols: int = 1


_KINDS = {
    "any": _Kind(_draw_any_problem),
    "overlapping": _Kind(_draw_overlapping_problem, min_rows=2),
    "separated": _Kind(_draw_separated_problem, min_rows=2, min_cols=2),
    "imbalanced": _Kind(_draw_imbalanced_problem, min_rows=IMBALANCE_RATIO),
    "extreme": _Kind(_draw_extreme_problem),
}


def _build_problem(rows: list[_Observation], w: Matrix) -> Problem:
    X = Matrix([[1.0, *row.features] for row in rows])
    classes = range(w.shape[1]) if w.shape[1] > 1 else [1]
    return Problem(X, Matrix([[row.label == k for k in classes] for row in rows]), w)


def _draw_coefficients(draw: st.DrawFn, specification: _Specification, p: int) -> Matrix:
    return draw(matrices(p, specification.score_count, max_abs=specification.max_abs))


def _draw_any_row(specification: _Specification, p: int, source: _Source) -> _Observation:
    max_abs = specification.max_abs
    features = [source.draw_number(-max_abs, max_abs) for _ in range(p - 1)]
    return _Observation(features, source.draw_integer(0, specification.class_count - 1))


def _draw_rows(
    draw: st.DrawFn,
    specification: _Specification,
    p: int,
    draw_row: Callable[[_Source], _Observation],
    reserved_count: int = 0,
) -> list[_Observation]:
    """Return as many rows as `specification` allows, less `reserved_count` that the caller adds."""
    min_count = max(specification.min_rows - reserved_count, 0)
    max_count = specification.max_rows - reserved_count
    max_drawn_count = min(max_count, MAX_DRAWN_ROWS, MAX_DRAWN_ENTRIES // p)
    drawn_rows = st.composite(lambda draw: draw_row(_build_source(draw)))()
    rows = draw(
        st.lists(drawn_rows, min_size=min(min_count, max_drawn_count), max_size=max_drawn_count)
    )
    if max_count > max_drawn_count:
        count = draw(_generate_counts(max(min_count - len(rows), 0), max_count - len(rows)))
        generator = _draw_generator(draw)
        rows += [draw_row(_Source(generator.uniform, generator.randint)) for _ in range(count)]
    return rows


def _draw_permutation(draw: st.DrawFn, rows: list[_Observation]) -> list[_Observation]:
    if len(rows) <= MAX_DRAWN_ROWS:
        return draw(st.permutations(rows))
    return _draw_generator(draw).sample(rows, len(rows))


def _draw_generator(draw: st.DrawFn) -> Random:
    return Random(draw(st.integers(0, 2**32)))


def _build_source(draw: st.DrawFn) -> _Source:
    return _Source(
        draw_number=lambda low, high: draw(_generate_numbers(low, high)),
        draw_integer=lambda low, high: draw(st.integers(low, high)),
    )


def _generate_counts(low: int, high: int) -> st.SearchStrategy[int]:
    """Return a strategy for integers from `low` to `high`, which often gives `high` itself."""
    overshoot = (high - low) // 5
    return st.integers(low, high + overshoot).map(lambda count: min(count, high))


def _generate_vectors(
    entries: st.SearchStrategy[float], length: int
) -> st.SearchStrategy[list[float]]:
    return st.lists(entries, min_size=length, max_size=length)


@lru_cache
def _generate_numbers(low: float, high: float) -> st.SearchStrategy[float]:
    """Return a strategy for floats from `low` to `high`, which shrinks toward integers.

    A value that is tiny relative to the range, such as 1e-300, is replaced by 0.
    """
    min_magnitude = max(abs(low), abs(high)) / MAX_MAGNITUDE_RATIO

    def round_tiny_to_zero(x: float) -> float:
        return 0.0 if abs(x) < min_magnitude and low <= 0 <= high else x

    floats = st.floats(low, high).map(round_tiny_to_zero)
    min_integer = ceil(low)
    max_integer = floor(high)
    if min_integer > max_integer or max(-min_integer, max_integer) > MAX_EXACT_INTEGER:
        return floats
    return st.integers(min_integer, max_integer).map(float) | floats


def _generate_spectra(n: int, max_value: float) -> st.SearchStrategy[Matrix]:
    """Return a strategy for n×n diagonal matrices with entries from 1 to `max_value`."""
    return _generate_vectors(_generate_numbers(1.0, max_value), n).map(Diagonal)


def _generate_orthogonal_matrices(n: int) -> st.SearchStrategy[Matrix]:
    """Return a strategy for products of up to n reflections, which is every orthogonal matrix."""

    def multiply_reflections(normals: list[Matrix]) -> Matrix:
        Q = Matrix.identity(n)
        for v in normals:
            squared_norm = v.dot(v)
            if squared_norm > 0.0:
                Q = Q - (Q @ v) @ v.T * (2 / squared_norm)
        return Q

    return st.lists(matrices(n, 1), max_size=n).map(multiply_reflections)


def _generate_sizes(
    name: str, size: Size, max_size: int, min_size: int = 1
) -> st.SearchStrategy[int]:
    """Return the strategy that the size argument called `name` specifies."""
    if isinstance(size, st.SearchStrategy):
        return size
    if size is None:
        _check_minimum(f"max_{name}", max_size, 1)
        return _generate_counts(min_size, max_size)
    if not isinstance(size, int) or size < 1:
        raise DataError(
            "invalid_size",
            "{name} must be a positive integer or a strategy, not {size}",
            name=name,
            size=repr(size),
        )
    return st.just(size)


def _check_minimum(name: str, value: float, minimum: float) -> None:
    """Raise DataError unless the argument called `name` is finite and at least `minimum`."""
    if to_finite_float(value, name) < minimum:
        raise DataError(
            "argument_below_minimum",
            "{name} must be at least {minimum}, not {value}",
            name=name,
            minimum=minimum,
            value=value,
        )
