"""Preconditioning: well-conditioned working columns with the same span as the raw columns.

A column with a large median is centered, a nearly collinear one is replaced by its residual on the
earlier columns, and a collinear one is dropped. Any other column is used as it is, without a copy.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.linalg.bordered"]

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, zip_longest
from math import sqrt, sumprod
from typing import NamedTuple

from ..core.cholesky import Cholesky
from ..core.newton import NOISE_TOLERANCE, build_convergence_error
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns, multiply_elementwise
from ..linalg.bordered import try_bordered_cholesky
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    apply_weights,
    compute_absolute,
    estimate_quartiles,
    estimate_typical_magnitude,
    sample_indices,
    sum_vectors,
    take_items,
    to_array,
)
from .objective import MIN_DIAGONAL_BLOCK
from .tolerances import MAX_CANCELLATION, ROUNDING_BOUND, STRICT_PIVOT_RATIO

# A sparse linear combination: the coefficient of each index.
type Combination = dict[int, float]

INTERCEPT_COLUMN: Combination = {0: 1.0}

MAX_SEQUENTIAL_COLUMNS = 100  # beyond this, the levels of a factor are first tested all at once
OUTLIER_RATIO = 100.0  # of a value to the typical magnitude of its column
MAX_WEIGHT_RATIO = 100.0  # beyond this, the weights affect the conditioning
LARGE_MEDIAN_RATIO = 4.0  # of a median to the interquartile range, beyond which it is subtracted
SAFE_PIVOT_RATIO = 1 / 20  # above this, a column is accepted without a test for cancellation
DEPENDENCY_ERROR_MARGIN = 3.0  # of a coefficient's tolerance over its estimated rounding error

# The size of the sample for the rank test. A larger one is less likely to miss a rare level.
DENSE_SAMPLE_STRIDE = 48
COMPRESSED_SAMPLE_STRIDE = 16
MIN_SAMPLED_ROWS_PER_COLUMN = 12
MIN_SAMPLE_SIZE = 400


class Basis(NamedTuple):
    """The working columns `X`, and their relation to the columns of `raw_matrix`.

    Working column m is `combinations[m]` of the raw columns, in which raw column `kept_columns[m]`
    has the coefficient 1 and no later kept column occurs. `intercept` is the combination that is 1
    in every row, or empty. It is usually column 0, and its columns are the first to be kept.
    """

    raw_matrix: ColumnMatrix
    intercept: Combination
    centers: Vector
    # What centering and any earlier subtraction took from each column, but not from its error.
    removed_magnitudes: Vector
    centered_matrix: ColumnMatrix
    centered_norms: Vector
    X: ColumnMatrix
    kept_columns: list[int]
    combinations: list[Combination]
    # For each dropped raw column, a combination that includes it and is zero in every row.
    dependencies: list[tuple[int, Combination]]
    # The root mean square of each working column, over the rows in which it is stored.
    column_scales: list[float]
    # An estimate of XᵀWX / Σw, or empty if none was computed.
    moments: LowerTriangle

    @property
    def has_intercept(self) -> bool:
        """Whether the columns can absorb a constant."""
        return bool(self.intercept)

    def to_raw(self, gamma: Vector) -> list[float]:
        """Return the coefficients of the raw columns, given `gamma` for the working columns."""
        return to_dense(sum_combinations(self.combinations, gamma), self.raw_matrix.column_count)

    def to_working(self, raw: Vector) -> list[float]:
        """Return the coefficients of the working columns, given those of the `raw` columns."""
        residual = list(raw)
        gamma = [0.0] * len(self.kept_columns)
        for m in reversed(range(len(gamma))):
            gamma[m] = residual[self.kept_columns[m]]
            for j, coefficient in self.combinations[m].items():
                residual[j] -= coefficient * gamma[m]
        return gamma

    def compute_raw_contrasts(self) -> list[Combination]:
        """Return each raw coefficient as a combination of the working coefficients."""
        contrasts: list[Combination] = [{} for _ in range(self.raw_matrix.column_count)]
        for m, combination in enumerate(self.combinations):
            for j, coefficient in combination.items():
                contrasts[j][m] = coefficient
        return contrasts

    def convert_to_raw(
        self, vectors: Iterable[Combination], predictor_count: int, scale: float = 1.0
    ) -> Iterator[Combination]:
        """Yield `scale` times `to_raw` of sparse `vectors`, which span every linear predictor."""
        column_count = self.raw_matrix.column_count
        combinations = [
            {k * column_count + j: scale * coefficient for j, coefficient in combination.items()}
            for k in range(predictor_count)
            for combination in self.combinations
        ]
        for vector in vectors:
            yield sum_combinations([combinations[m] for m in vector], list(vector.values()))

    def list_feature_dependencies(self) -> list[tuple[int, Combination]]:
        """Return `dependencies`, with any multiple of `intercept` written as one of column 0."""
        dependencies = []
        for dropped_column, combination in self.dependencies:
            converted = {}
            for j, entry in combination.items():
                if j in self.intercept:
                    converted[0] = entry / self.intercept[j]
                else:
                    converted[j] = entry
            dependencies.append((dropped_column, converted))
        return dependencies

    def is_orthogonalized(self, m: int) -> bool:
        """Return whether working column `m` differs from its raw column by more than centering."""
        centered = _build_centered_combination(self.intercept, self.centers, self.kept_columns[m])
        return self.combinations[m] != centered


class _RoundingErrors:
    """The norm of each centered column under `weights`, and a bound on that of its rounding error.

    Centering removes no error, so the bounds come from the size of the values before it.
    """

    def __init__(
        self, basis: Basis, weights: Vector | None, magnitudes: ColumnMatrix | None
    ) -> None:
        self._kept_columns = basis.kept_columns
        self.norms = basis.centered_norms
        if weights is not None:
            self.norms = list(map(sqrt, basis.centered_matrix.sum_column_squares(weights)))
        term_norms = self.norms
        if magnitudes is not None:
            term_norms = list(map(sqrt, magnitudes.sum_column_squares(weights)))
        constant_norm = sqrt(basis.X.row_count if weights is None else sum(weights))
        self.bounds = [
            ROUNDING_BOUND * (norm + removed * constant_norm)
            for norm, removed in zip(term_norms, basis.removed_magnitudes)
        ]

    def is_negligible(self, j: int) -> bool:
        """Return whether column `j` may be nothing but rounding error."""
        return self.norms[j] <= MAX_CANCELLATION * self.bounds[j]

    def has_negligible_column(self) -> bool:
        """Return whether any kept column may be nothing but rounding error."""
        return any(map(self.is_negligible, self._kept_columns))

    def compute_bound(self, combination: Combination) -> float:
        """Return a bound on the norm of the rounding error of `combination`."""
        return sum([abs(coefficient) * self.bounds[j] for j, coefficient in combination.items()])


class GramSchmidt:
    """An incremental choice of well-conditioned columns of `X`, under the row `weights`.

    `accepted` lists the columns chosen so far, and `factor` factorizes their Gram matrix. It
    works from XᵀWX, and reads the rows only for a nearly collinear column.
    """

    def __init__(self, X: ColumnMatrix, weights: Vector | None) -> None:
        self.X = X
        self.weights = weights
        self.gram = X.gram(weights)
        self.accepted: list[int] = []
        self.factor = Cholesky()

    def try_accept(self, j: int) -> bool:
        """Accept column `j` and return True, unless it is nearly collinear with those accepted."""
        coordinates = self.compute_coordinates(j)
        squared_norm = self.gram[j][j]
        pivot = squared_norm - sumprod(coordinates, coordinates)
        if pivot <= SAFE_PIVOT_RATIO * squared_norm:
            coefficients = self.factor.solve_upper(coordinates)
            terms = multiply_elementwise(coefficients, self.compute_norms())
            if squared_norm + sumprod(terms, terms) >= pivot * MAX_CANCELLATION**2:
                return False
        self._record_accepted(j, coordinates)
        return True

    def append_column(self, column: Vector) -> None:
        """Append `column` to `X` and accept it."""
        j = self.X.column_count
        self.X = self.X.hstack(ColumnMatrix.from_columns(self.X.row_count, [to_array(column)]))
        self.gram.append(self.X.rmatvec(apply_weights(column, self.weights)))
        self._record_accepted(j, self.compute_coordinates(j))

    def project_out(self, j: int) -> tuple[Vector, float, list[float]]:
        """Return the residual, its norm and the coefficients of column `j` on the accepted columns.

        This weighted least-squares fit reads the rows, so it is more accurate than `gram` allows.
        """
        if not self.gram[j][j]:
            return [], 0.0, [0.0] * len(self.accepted)
        coefficients = self.factor.solve(self._get_gram_entries(j, self.accepted))
        residual = self.X.matvec(self._build_difference({j: 1.0}, coefficients))
        # Projecting the residual again removes the rounding error of those coefficients.
        products = self.X.rmatvec(apply_weights(residual, self.weights))
        corrections = self.factor.solve(take_items(products, self.accepted))
        residual = sum_vectors([residual, self.X.matvec(self._build_difference({}, corrections))])
        residual_norm = sqrt(sumprod(apply_weights(residual, self.weights), residual))
        return residual, residual_norm, sum_vectors([coefficients, corrections])

    def compute_coordinates(self, j: int) -> list[float]:
        """Return the coordinates of column `j` along the orthonormalized accepted columns."""
        return self.factor.solve_lower(self._get_gram_entries(j, self.accepted))

    def compute_norms(self) -> list[float]:
        """Return the weighted norm of each accepted column."""
        return [sqrt(self.gram[k][k]) for k in self.accepted]

    def compute_moments(self) -> LowerTriangle:
        """Return XᵀWX / Σw for the accepted columns."""
        total_weight = self.X.row_count if self.weights is None else sum(self.weights)
        return [
            [entry / total_weight for entry in self._get_gram_entries(j, self.accepted[: m + 1])]
            for m, j in enumerate(self.accepted)
        ]

    def _build_difference(self, column: Combination, coefficients: Vector) -> list[float]:
        """Return the β for which Xβ is `column` less the accepted columns times `coefficients`."""
        negated = {k: -coefficient for k, coefficient in zip(self.accepted, coefficients)}
        return to_dense(column | negated, self.X.column_count)

    def _get_gram_entries(self, j: int, columns: list[int]) -> list[float]:
        gram = self.gram
        return [gram[j][k] if k < j else gram[k][j] for k in columns]

    def _record_accepted(self, j: int, coordinates: list[float]) -> None:
        self.factor.append_row(coordinates, self.gram[j][j])
        self.accepted.append(j)


def center_columns(
    X: ColumnMatrix, intercept: Combination, removed_magnitudes: Vector = (), centers: Vector = ()
) -> Basis:
    """Return the basis of all the columns of `X`, less `centers` or else their large medians."""
    if not centers:
        # Only an intercept can absorb a shift, and it is not shifted itself.
        medians = find_large_medians(X) if intercept else [0.0] * X.column_count
        centers = [0.0 if j in intercept else median for j, median in enumerate(medians)]
    centered_matrix = X.subtract_centers(centers).join_small_terms()
    squares = centered_matrix.sum_column_squares(None)
    return Basis(
        raw_matrix=X,
        intercept=intercept,
        centers=centers,
        removed_magnitudes=removed_magnitudes or list(map(abs, centers)),
        centered_matrix=centered_matrix,
        centered_norms=list(map(sqrt, squares)),
        X=centered_matrix,
        kept_columns=list(range(X.column_count)),
        combinations=[
            _build_centered_combination(intercept, centers, j) for j in range(X.column_count)
        ],
        dependencies=[],
        column_scales=_compute_column_scales(centered_matrix, squares),
        moments=[],
    )


def select_raw_columns(basis: Basis, columns: Sequence[int]) -> Basis:
    """Return `basis`, which is only centered, with only the raw `columns`, in that order."""
    position_by_column = {j: m for m, j in enumerate(basis.kept_columns)}
    positions = [position_by_column[j] for j in columns]
    return basis._replace(
        X=basis.X.select_columns(positions),
        kept_columns=list(columns),
        combinations=[basis.combinations[m] for m in positions],
        column_scales=[basis.column_scales[m] for m in positions],
    )


def build_null_start(basis: Basis, intercepts: Vector) -> list[float]:
    """Return the working β that is 0 except for each linear predictor's `intercepts`."""
    beta = []
    for row in batched(intercepts, len(basis.intercept) or 1):
        by_column = dict(zip(basis.intercept, row))
        beta += [by_column.get(j, 0.0) for j in basis.kept_columns]
    return beta


def drop_dependent_columns(
    basis: Basis, weights: Vector | None, magnitudes: ColumnMatrix | None = None
) -> Basis:
    """Return a basis of independent columns that are well conditioned under `weights`.

    `basis` comes from `center_columns` or `select_raw_columns`. If the raw entries are themselves
    sums, `magnitudes` holds the magnitude of each one's terms, which determines its rounding error.
    """
    moments = _try_sample_moments(basis, weights, magnitudes)
    if moments is not None:
        return basis._replace(moments=moments)

    # Heavy or outlying rows would dominate the others, so the rank test makes all rows comparable.
    row_scales = compute_equilibrating_scales(magnitudes or basis.raw_matrix)
    row_weights = None if row_scales is None else multiply_elementwise(row_scales, row_scales)
    errors = _RoundingErrors(basis, row_weights, magnitudes)
    basis = _orthogonalize(basis, row_weights, errors)
    if row_scales is not None and magnitudes is None:
        _check_dependencies(basis, [i for i, scale in enumerate(row_scales) if scale < 1.0])

    has_uneven_weights = weights is not None and max(weights) > MAX_WEIGHT_RATIO * min(weights)
    if row_scales is not None or has_uneven_weights:
        return orthogonalize_basis(basis, weights)
    return basis


def orthogonalize_basis(basis: Basis, weights: Vector | None) -> Basis:
    """Return a basis of the same independent columns that is well conditioned under `weights`."""
    return _orthogonalize(basis, weights, None)


def find_large_medians(X: ColumnMatrix) -> list[float]:
    """Return each dense column's median if it is large relative to the spread, and otherwise 0.

    Medians are used because an outlier cannot move them.
    """
    centers = [0.0] * X.column_count
    for j, values in X.dense_columns:
        lower_quartile, median, upper_quartile = estimate_quartiles(values)
        if abs(median) > LARGE_MEDIAN_RATIO * (upper_quartile - lower_quartile):
            centers[j] = median
    return centers


def compute_equilibrating_scales(X: ColumnMatrix) -> list[float] | None:
    """Return the row scales that shrink the outliers in `X`, or None if it has none.

    Scaling rows changes neither rank nor separation, but it does change their rounding errors.
    """
    dense_columns, coded_layers = X.split_layers()
    stored_values = [values for _, values in dense_columns]
    stored_values += [layer.values for layer in coded_layers if layer.values is not None]
    scales = None
    for values in stored_values:
        limit = OUTLIER_RATIO * estimate_typical_magnitude(values)
        if 0.0 < limit < max(max(values), -min(values)):
            scales = [
                scale if abs(x) <= limit else min(scale, limit / abs(x))
                for scale, x in zip(scales or [1.0] * X.row_count, values)
            ]
    return scales


def sum_combinations(combinations: Sequence[Combination], coefficients: Vector) -> Combination:
    """Return Σₘ coefficients[m]·combinations[m].

    >>> sum_combinations([{0: 1.0}, {0: -2.0, 3: 1.0}], [1.0, 0.5])
    {0: 0.0, 3: 0.5}
    """
    total: Combination = {}
    for combination, coefficient in zip(combinations, coefficients):
        if coefficient:
            for j, entry in combination.items():
                total[j] = total.get(j, 0.0) + coefficient * entry
    return total


def project_vector(vector: Vector, combinations: Iterable[Combination]) -> list[float]:
    """Return the dot product of `vector` with each of `combinations`."""
    return [sumprod(map(vector.__getitem__, c), c.values()) for c in combinations]


def multiply_symmetric(A: Sequence[Vector], combination: Combination) -> list[float]:
    """Return the symmetric matrix `A`, which has full rows, times `combination`."""
    return combine_columns([A[j] for j in combination], list(combination.values()))


def to_dense(combination: Combination, size: int) -> list[float]:
    """Return the coefficient of each index below `size`."""
    return [combination.get(j, 0.0) for j in range(size)]


def to_sparse(vector: Vector) -> Combination:
    """Return the nonzero entries of `vector`, by index."""
    return {j: entry for j, entry in enumerate(vector) if entry}


def compute_gram_factor(X: ColumnMatrix, weights: Vector | None) -> list[list[float]]:
    """Return rank(X) vectors s with XᵀWX = Σ ssᵀ: the rows of R, where W½X = QR."""
    gram_schmidt = GramSchmidt(X, weights)
    R_columns = []
    for j in range(X.column_count):
        if gram_schmidt.try_accept(j):
            R_columns.append([*gram_schmidt.factor.rows[-1], gram_schmidt.factor.diagonal[-1]])
            continue
        coordinates = gram_schmidt.compute_coordinates(j)
        residual, residual_norm, _ = gram_schmidt.project_out(j)
        if residual_norm > ROUNDING_BOUND * sqrt(gram_schmidt.gram[j][j]):
            gram_schmidt.append_column(residual)
            coordinates.append(residual_norm)
        R_columns.append(coordinates)
    return [list(row) for row in zip_longest(*R_columns, fillvalue=0.0)]


def _build_centered_combination(intercept: Combination, centers: Vector, j: int) -> Combination:
    return sum_combinations([{j: 1.0}, intercept], [1.0, -centers[j]])


def _compute_column_scales(X: ColumnMatrix, squares: Vector) -> list[float]:
    counts = X.sum_stored_weights(None)
    return [sqrt(square / (count or 1.0)) for square, count in zip(squares, counts)]


def _try_sample_moments(
    basis: Basis, weights: Vector | None, magnitudes: ColumnMatrix | None
) -> LowerTriangle | None:
    """Return the moments of a sample of the rows if it is well conditioned, and otherwise None.

    This is the fast path for tall tables: columns that are independent in a sample are independent.
    """
    X = basis.X
    is_dense = len(X.dense_columns) >= X.column_count
    stride = DENSE_SAMPLE_STRIDE if is_dense else COMPRESSED_SAMPLE_STRIDE
    min_sample_size = max(MIN_SAMPLE_SIZE, MIN_SAMPLED_ROWS_PER_COLUMN * X.column_count)
    rows = sample_indices(X.row_count, max(X.row_count // stride, min_sample_size))
    if 2 * len(rows) >= X.row_count:
        return None
    if _RoundingErrors(basis, None, magnitudes).has_negligible_column():
        return None
    sample_weights = None if weights is None else take_items(weights, rows)
    gram_schmidt = GramSchmidt(X.take_rows(rows), sample_weights)
    if all(map(gram_schmidt.try_accept, range(X.column_count))):
        return gram_schmidt.compute_moments()
    return None


def _orthogonalize(basis: Basis, weights: Vector | None, errors: _RoundingErrors | None) -> Basis:
    """Return a basis rebuilt from the centered columns. Given `errors`, drop dependent ones too."""
    gram_schmidt = GramSchmidt(basis.centered_matrix.select_columns(basis.kept_columns), weights)
    if _is_wide_and_well_conditioned(basis, gram_schmidt.gram, errors):
        return basis

    kept_columns: list[int] = []
    combinations: list[Combination] = []
    dependencies = list(basis.dependencies)
    for m, j in enumerate(basis.kept_columns):
        centered = _build_centered_combination(basis.intercept, basis.centers, j)
        is_negligible = errors is not None and errors.is_negligible(j)
        if not is_negligible and gram_schmidt.try_accept(m):
            kept_columns.append(j)
            combinations.append(centered)
            continue
        residual, residual_norm, coefficients = gram_schmidt.project_out(m)
        combination = _subtract_combinations(centered, combinations, coefficients)
        if errors is not None and residual_norm <= (bound := errors.compute_bound(combination)):
            norms = gram_schmidt.compute_norms()
            tolerances = [DEPENDENCY_ERROR_MARGIN * bound / norm for norm in norms]
            dependency = _extract_dependency(centered, combinations, coefficients, tolerances)
            dependencies.append((j, dependency))
        else:
            gram_schmidt.append_column(residual)
            kept_columns.append(j)
            combinations.append(combination)

    X = gram_schmidt.X.select_columns(gram_schmidt.accepted)
    column_scales = basis.column_scales
    if X is not basis.X:
        column_scales = _compute_column_scales(X, X.sum_column_squares(None))
    return basis._replace(
        X=X,
        kept_columns=kept_columns,
        combinations=combinations,
        dependencies=dependencies,
        column_scales=column_scales,
        moments=gram_schmidt.compute_moments(),
    )


def _is_wide_and_well_conditioned(
    basis: Basis, gram: LowerTriangle, errors: _RoundingErrors | None
) -> bool:
    """Return whether a bordered factorization accepts all the columns, which avoids O(p³) work."""
    if len(gram) <= MAX_SEQUENTIAL_COLUMNS or any(map(basis.is_orthogonalized, range(len(gram)))):
        return False
    if errors is not None and errors.has_negligible_column():
        return False
    factor = try_bordered_cholesky(gram, MIN_DIAGONAL_BLOCK)
    return factor is not None and factor.min_pivot_ratio > STRICT_PIVOT_RATIO


def _subtract_combinations(
    column: Combination, combinations: list[Combination], coefficients: Vector
) -> Combination:
    """Return `column` − Σₘ coefficients[m]·combinations[m]."""
    return sum_combinations([column, *combinations], [1.0] + [-c for c in coefficients])


def _extract_dependency(
    column: Combination, combinations: list[Combination], coefficients: Vector, tolerances: Vector
) -> Combination:
    """Return `_subtract_combinations`, less the terms that the coefficients' errors could explain.

    `tolerances[m]` bounds the error of `coefficients[m]`.
    """
    significant = [m for m, c in enumerate(coefficients) if abs(c) > tolerances[m]]
    terms = [combinations[m] for m in significant]
    dependency = _subtract_combinations(column, terms, take_items(coefficients, significant))
    magnitudes = [{j: abs(entry) for j, entry in term.items()} for term in terms]
    errors = sum_combinations(magnitudes, take_items(tolerances, significant))
    return {j: entry for j, entry in dependency.items() if abs(entry) > errors.get(j, 0.0)}


def _check_dependencies(basis: Basis, outlying_rows: list[int]) -> None:
    """Raise ConvergenceError if a dependency fails in one of `outlying_rows`.

    Shrinking such a row for the rank test can hide that it alone distinguishes two columns.
    """
    X = basis.raw_matrix.take_rows(outlying_rows)
    for _, dependency in basis.dependencies:
        direction = to_dense(dependency, X.column_count)
        totals = X.matvec(direction)
        magnitudes = X.to_absolute().matvec(compute_absolute(direction))
        if any(abs(total) > NOISE_TOLERANCE * size for total, size in zip(totals, magnitudes)):
            raise build_convergence_error()
