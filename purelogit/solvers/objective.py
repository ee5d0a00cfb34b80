"""The loss as a function of β: a family's derivatives in η, the chain rule, and a sum over rows.

The rows are summed in blocks, which may live in worker processes. A task is a module-level function
of a block and of picklable arguments, so that it can be sent to wherever the block is. The blocks
depend only on X, and so does the order of every addition: the workers never change a result.
"""

from __future__ import annotations

__lazy_modules__ = ["bisect", "purelogit.linalg.bordered"]

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

from ..core.cholesky import Cholesky, Factorization, expand_symmetric
from ..core.newton import Objective, Point
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.bordered import try_bordered_cholesky
from ..linalg.column_groups import ColumnGroup, DenseColumn
from ..linalg.column_matrix import BLOCK_ROWS, BoxedMatrix, ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    apply_weights,
    compute_root_mean_square,
    sample_indices,
    sum_by_code,
    sum_triangles,
    sum_vectors,
    take_items,
    to_array,
)
from ..parallel import SERIAL, Workers
from .families import Curvature, Family, get_class_indices

MAX_ETA_CHANGE = 15.0  # for any row, in one step
SATURATED_ETA = 35.0  # beyond this |η|, a probability is 0 or 1 to the last digit
EXPECTED_PASS_COUNT = 8  # over the rows in one fit, from which the workers estimate their benefit
# The work on the rows of a block must outweigh that of adding up the p entries of its result.
MIN_BLOCK_ROWS_PER_COLUMN = 16
MIN_BLOCK_ENTRIES_PER_COLUMN = 100  # also enough, for a row that has entries in many groups
# A block is kept as a `BoxedMatrix` once it has served more products Xβ than a plain fit needs,
# or at once if it is so wide that a fit takes many passes to save a Hessian. An entry then takes
# 40 bytes, so a large X is not kept.
MIN_PRODUCTS_FOR_BOXING = 8
MIN_COLUMNS_FOR_BOXING = 40
MAX_BOXED_ENTRIES = 750_000
MIN_SAMPLED_GROUPS = 30  # fewer would not represent the others
MIN_DIAGONAL_BLOCK = 30  # columns: with fewer, dense Cholesky is as fast as the bordered one


class Observations(NamedTuple):
    """The data of a fit. `y` holds class indices, or numbers for least squares.

    A multinomial fit may have `class_offsets`: a vector to add to the scores of each class, the
    baseline included. An entry of −∞ removes the class from that row's softmax.

    The last three fields are empty for independent rows. `groups` has a code for each row, which
    is equal for rows that share one term of the loss. A grouped family arranges the rows so that
    the codes ascend, and records the index of each row's original observation in `sources`. If it
    subtracts rows from each other, `removed_magnitudes` has each column's magnitude before that.
    """

    X: ColumnMatrix
    y: Vector
    weights: Vector | None = None
    offset: Vector | None = None
    class_offsets: Sequence[Vector] = ()
    groups: Sequence[int] = ()
    sources: Sequence[int] = ()
    removed_magnitudes: Vector = ()

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return self.X.row_count

    @property
    def total_weight(self) -> float:
        """The sum of the weights."""
        return float(self.row_count) if self.weights is None else sum(self.weights)

    def sum_class_weights(self, class_count: int) -> list[float]:
        """Return the total weight of each class."""
        weights = self.weights or [1.0] * self.row_count
        return sum_by_code(get_class_indices(self.y), weights, class_count)

    def take_rows(self, rows: Sequence[int]) -> Observations:
        """Return the observations in `rows`."""
        return self._replace(
            X=self.X.take_rows(rows),
            y=take_items(self.y, rows),
            weights=self.weights and take_items(self.weights, rows),
            offset=self.offset and take_items(self.offset, rows),
            class_offsets=[take_items(offsets, rows) for offsets in self.class_offsets],
            groups=self.groups and take_items(self.groups, rows),
            sources=self.sources and take_items(self.sources, rows),
        )

    def sample_rows(self, sample_size: int) -> list[int]:
        """Return about `sample_size` evenly spaced rows in whole groups, or else all the rows.

        The groups include each label: only the rows of an ordinal class keep its thresholds apart.
        """
        if not self.groups:
            return sample_indices(self.row_count, sample_size)
        group_count = self.groups[-1] + 1
        sampled_count = max(MIN_SAMPLED_GROUPS, sample_size * group_count // self.row_count)
        group_by_label = dict(zip(self.y, self.groups))
        sampled_groups = {*sample_indices(group_count, sampled_count), *group_by_label.values()}
        return [i for i, group in enumerate(self.groups) if group in sampled_groups]

    def take_sample(self, rows: Sequence[int]) -> Observations:
        """Return the observations in `rows`, reweighted to the total weight of all the rows."""
        sample = self.take_rows(rows)
        scale = self.total_weight / sample.total_weight
        return sample._replace(weights=apply_weights([scale] * len(rows), sample.weights))


class RowBlock:
    """The rows from `start` up to `stop`, with a cache of their linear predictors."""

    def __init__(self, observations: Observations, start: int, stop: int) -> None:
        X, y, weights, offset, class_offsets, groups, *_ = observations
        self.y = y[start:stop]
        self._groups = groups[start:stop]
        self._family: Family | None = None
        self.weights = None if weights is None else weights[start:stop]
        self._offset = None if offset is None else offset[start:stop]
        self._class_offsets = [offsets[start:stop] for offsets in class_offsets]
        self._rows = slice(start, stop)
        self._column_count = X.column_count
        self._dense_columns = X.dense_columns  # with all the rows
        self._can_keep_boxed = X.row_count * len(X.dense_columns) <= MAX_BOXED_ENTRIES
        self._boxed_matrix: BoxedMatrix | None = None
        self._product_count = 0
        self._compressed_groups = [
            group.select_rows(lambda items: items[start:stop]).prepare_for_reuse()
            for group in X.compressed_groups
        ]
        self._eta_cache: list[tuple[Vector, list[Vector]]] = []  # β and η at both ends of a step
        self._curvature_cache: tuple[Vector, Curvature] = ([], [])

    def __getstate__(self) -> dict[str, object]:
        """Return the state for a worker process, with only this block's rows of X."""
        return vars(self) | {
            "_dense_columns": self._slice_dense_columns(),
            "_rows": slice(None),
            "_boxed_matrix": None,
        }

    def bind(self, family: Family) -> Family:
        """Return `family`, which is the same in every call, for this block's rows."""
        if self._family is None:
            self._family = family.bind(self.y, self._groups)
        return self._family

    def load_matrix(self, predictor_count: int = 1) -> ColumnMatrix:
        """Return the block's rows of X, for the products of `predictor_count` linear predictors.

        Each call slices X anew, so that it is not stored twice, until a boxed copy repays itself.
        """
        if self._boxed_matrix is not None:
            return self._boxed_matrix
        groups: list[ColumnGroup] = [*self._slice_dense_columns(), *self._compressed_groups]
        X = ColumnMatrix(len(self.y), self._column_count, groups)
        self._product_count += predictor_count
        is_wide = len(X.dense_columns) >= MIN_COLUMNS_FOR_BOXING
        if self._can_keep_boxed and (is_wide or self._product_count > MIN_PRODUCTS_FOR_BOXING):
            self._boxed_matrix = BoxedMatrix(X)
            return self._boxed_matrix
        return BoxedMatrix(X) if predictor_count > 1 else X

    def compute_etas(self, beta: Vector, X: ColumnMatrix | None = None) -> list[Vector]:
        """Return Xβ + offset for each linear predictor, or with class offsets, for each class.

        Pass `X` if it is already loaded.
        """
        for cached_beta, cached_etas in self._eta_cache:
            if cached_beta == beta:
                return cached_etas
        if X is None:
            X = self.load_matrix()
        etas = compute_linear_predictors(X, beta)
        if self._offset is not None:
            etas = [sum_vectors([eta, self._offset]) for eta in etas]
        etas = add_class_offsets(etas, self._class_offsets)
        compact_etas: list[Vector] = [to_array(eta) for eta in etas]
        self._eta_cache = [(beta[:], compact_etas), *self._eta_cache[:1]]
        return etas

    def compute_curvature(self, family: Family, beta: Vector) -> Curvature:
        """Return the curvature at `beta`, cached for the many products of conjugate gradients."""
        cached_beta, curvature = self._curvature_cache
        if cached_beta != beta:
            curvature = self.bind(family).compute_curvature(self.compute_etas(beta))
            self._curvature_cache = (beta[:], curvature)
        return curvature

    def compute_derivatives(self, family: Family, beta: Vector) -> list[Vector]:
        """Return the derivative of the unweighted loss in each row's linear predictors."""
        return self.bind(family).evaluate(self.y, self.compute_etas(beta))[1]

    def multiply_hessian(self, family: Family, beta: Vector, v: Sequence[Vector]) -> list[Vector]:
        """Return the change in those derivatives for the small change `v` in η."""
        curvature = self.compute_curvature(family, beta)
        return self.bind(family).multiply_hessian(self.compute_etas(beta), curvature, v)

    def apply_chain_rule(self, X: ColumnMatrix, derivatives: Sequence[Vector]) -> list[float]:
        """Return the gradient in β, Xᵀ(w·d) for each of the `derivatives` d in η."""
        return [g for d in derivatives for g in X.rmatvec(apply_weights(d, self.weights))]

    def _slice_dense_columns(self) -> list[DenseColumn]:
        return [DenseColumn(j, values[self._rows]) for j, values in self._dense_columns]


class RowBlocks:
    """The `observations` as blocks, on which tasks run in order or in the `workers`."""

    def __init__(self, observations: Observations, workers: Workers = SERIAL) -> None:
        self.observations = observations
        self.workers = workers

    def __reduce__(self) -> tuple[object, ...]:
        return RowBlocks, (self.observations,)

    @cached_property
    def _blocks(self) -> list[RowBlock]:
        X = self.observations.X
        compressed_count = X.column_count - len(X.dense_columns)
        group_count = len(X.compressed_groups) or 1
        rows_per_column = min(MIN_BLOCK_ROWS_PER_COLUMN, MIN_BLOCK_ENTRIES_PER_COLUMN / group_count)
        size = max(BLOCK_ROWS, ceil(rows_per_column * (compressed_count + X.count_patterns())))
        if X.row_count > size:  # an even number of equal blocks divides between two processes
            block_count = 2 * ceil(X.row_count / size / 2)
            size = ceil(X.row_count / block_count)
        starts: Sequence[int] = range(0, X.row_count, size)
        if groups := self.observations.groups:
            starts = sorted({bisect_left(groups, groups[start]) for start in starts})
        return [RowBlock(self.observations, *rows) for rows in pairwise([*starts, X.row_count])]

    def map[R, *Args](self, task: Callable[[RowBlock, *Args], R], *args: *Args) -> Iterator[R]:
        """Return an iterator over `task(block, *args)` for each block. Consume it fully."""
        return self.workers.map_blocks(task, self._blocks, args, EXPECTED_PASS_COUNT)

    def sum[*Args](self, task: Callable[[RowBlock, *Args], Vector], *args: *Args) -> list[float]:
        """Return the sum of the vectors `task(block, *args)`."""
        results = self.map(task, *args)
        total = list(next(results))
        for result in results:
            total = sum_vectors([total, result])
        return total

    def concatenate[*Args](
        self, task: Callable[[RowBlock, *Args], Vector], *args: *Args
    ) -> list[float]:
        """Return the vectors `task(block, *args)`, end to end."""
        values: list[float] = []
        for result in self.map(task, *args):
            values.extend(result)
        return values

    def compute_etas(self, beta: Vector) -> list[Vector]:
        """Return `RowBlock.compute_etas` over all the rows."""
        predictor_count = len(beta) // self.observations.X.column_count
        eta_count = len(self.observations.class_offsets) or predictor_count
        return [self.concatenate(_compute_block_eta, beta, k) for k in range(eta_count)]


class RegressionObjective(Objective):
    """The loss of some observations, with or without penalties.

    β holds the p coefficients of each of the family's linear predictors in turn.
    """

    def __init__(self, family: Family, blocks: RowBlocks, scales: Vector) -> None:
        self.family = family
        self.blocks = blocks
        self.observations = blocks.observations
        self.scales = scales
        self.has_exact_hessian = True

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return a new copy of the Hessian at `point`, or of its part for ascending `indices`."""
        raise NotImplementedError

    def factorize_hessian(self, point: Point) -> Factorization:
        """Return a factorization of the Hessian at `point`."""
        return factorize(self.compute_hessian(point))


class Loss(RegressionObjective):
    """Σᵢ wᵢ·loss(yᵢ, xᵢβ + offsetᵢ). Only a minimization needs `scales`."""

    def __init__(
        self,
        family: Family,
        observations: Observations,
        scales: Vector = (),
        workers: Workers = SERIAL,
    ) -> None:
        super().__init__(family, RowBlocks(observations, workers), scales)
        self._constant_hessian: LowerTriangle | None = None  # of least squares

    def evaluate(self, beta: list[float]) -> Point:
        """Return the loss and its gradient at `beta`."""
        results = self.blocks.map(_evaluate_block, self.family, beta)
        value, gradient = next(results)
        for block_value, block_gradient in results:
            value += block_value
            gradient = sum_vectors([gradient, block_gradient])
        return Point(beta, value, gradient)

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return a new copy of the Hessian at `point`, or of its part for ascending `indices`."""
        if indices is not None:
            return self._compute_partial_hessian(point.beta, indices)
        hessian = point.hessian or self._constant_hessian
        if hessian is None:
            hessian = self._sum_hessian(point.beta, None)
            if self.family.is_classifier:
                return hessian
            self._constant_hessian = hessian
        return [row[:] for row in hessian]

    def multiply_hessian(self, point: Point, v: Vector) -> list[float]:
        """Return Hv at `point`, in one pass over the rows and without forming H."""
        return self.blocks.sum(_multiply_block_hessian, self.family, point.beta, v)

    def compute_trusted_fraction(self, point: Point, trial: Point) -> float:
        """Return the fraction of the step to `trial` that moves no η by over MAX_ETA_CHANGE.

        The decrease in heavily weighted rows can outweigh a step that moves a low-weight row to
        where its loss has no curvature, and Newton's method does not recover from that.
        """
        step = [new - old for old, new in zip(point.beta, trial.beta)]
        if not self.family.is_classifier or self.compute_eta_bound(step) < MAX_ETA_CHANGE:
            return 1.0
        return min(self.blocks.map(_compute_block_trusted_fraction, point.beta, trial.beta))

    def compute_eta_bound(self, step: Vector) -> float:
        """Return an upper bound on how far `step` moves any row's η."""
        # No entry of a column exceeds its norm, which is at most √n times its scale.
        typical_change = sum(map(abs, multiply_elementwise(step, self.scales)))
        return sqrt(self.observations.row_count) * typical_change

    def take_sample(self, rows: Sequence[int]) -> Loss:
        """Return an estimate of this loss from the sample `rows`."""
        sample = self.observations.take_sample(rows)
        return Loss(self.family, sample, self.scales, self.blocks.workers)

    def _compute_partial_hessian(self, beta: Vector, indices: Sequence[int]) -> LowerTriangle:
        column_count = self.observations.X.column_count
        columns = sorted({index % column_count for index in indices})
        column_positions = {j: position for position, j in enumerate(columns)}
        hessian = self._sum_hessian(beta, columns)
        positions = [
            index // column_count * len(columns) + column_positions[index % column_count]
            for index in indices
        ]
        return [[hessian[a][b] for b in positions[: m + 1]] for m, a in enumerate(positions)]

    def _sum_hessian(self, beta: Vector, columns: list[int] | None) -> LowerTriangle:
        """Return the Hessian for `columns` of X, or all of them, in every linear predictor."""
        results = self.blocks.map(_compute_block_grams, self.family, beta, columns)
        grams = next(results)
        for block_grams in results:
            grams = [
                [sum_triangles(a, b) for a, b in zip(row, block_row)]
                for row, block_row in zip(grams, block_grams)
            ]
        return _assemble_hessian(grams)


def factorize(lower: Sequence[Vector]) -> Factorization:
    """Return the bordered factorization of `lower` if that is faster, and otherwise Cholesky's."""
    if len(lower) <= MIN_DIAGONAL_BLOCK:
        return Cholesky(lower)
    return try_bordered_cholesky(lower, MIN_DIAGONAL_BLOCK) or Cholesky(lower)


def split_by_predictor(beta: Vector, column_count: int) -> list[Vector]:
    """Return the `column_count` coefficients of each linear predictor."""
    return [beta[start : start + column_count] for start in range(0, len(beta), column_count)]


def compute_linear_predictors(X: ColumnMatrix, beta: Vector) -> list[Vector]:
    """Return Xβ for each linear predictor."""
    return [X.matvec(coefficients) for coefficients in split_by_predictor(beta, X.column_count)]


def add_class_offsets(etas: list[Vector], class_offsets: Sequence[Vector]) -> list[Vector]:
    """Return the scores of every class with `class_offsets` added, or `etas` if there are none."""
    if not class_offsets:
        return etas
    shifted_etas = [sum_vectors(pair) for pair in zip(etas, class_offsets[1:])]
    return [class_offsets[0], *shifted_etas]


def limit_eta_changes(old_etas: Sequence[Vector], new_etas: Sequence[Vector]) -> float:
    """Return the fraction of a step that moves no η by over MAX_ETA_CHANGE, outside saturation."""
    fraction = 1.0
    for old_values, new_values in zip(old_etas, new_etas):
        large_eta_changes = [
            (a, b)
            for a, b in zip(old_values, new_values)
            if abs(a - b) > MAX_ETA_CHANGE and not (a > SATURATED_ETA < b or a < -SATURATED_ETA > b)
        ]
        for old_eta, new_eta in large_eta_changes:
            sign = 1.0 if new_eta > old_eta else -1.0
            limit = max(sign * old_eta, -SATURATED_ETA) + MAX_ETA_CHANGE
            if limit < min(sign * new_eta, SATURATED_ETA):
                fraction = min(fraction, (limit - sign * old_eta) / abs(new_eta - old_eta))
    return fraction


def compute_step_scales(
    family: Family, observations: Observations, column_scales: Vector
) -> list[float]:
    """Return an objective's `scales`. Log odds have no unit, but least squares has that of y."""
    response_scale = 1.0
    if not family.is_classifier:
        response_scale = compute_root_mean_square(observations.y, observations.weights) or 1.0
    return [scale / response_scale for scale in column_scales] * family.predictor_count


def _assemble_hessian(grams: list[list[LowerTriangle]]) -> LowerTriangle:
    """Return the matrix whose block (k, m) is `grams[k][m]`, negated off the diagonal."""
    hessian = grams[0][0]
    for *off_diagonal_grams, diagonal_gram in grams[1:]:
        blocks = [expand_symmetric(gram) for gram in off_diagonal_grams]
        for j, diagonal_row in enumerate(diagonal_gram):
            hessian.append([-entry for block in blocks for entry in block[j]] + diagonal_row)
    return hessian


# Tasks


def _compute_block_eta(block: RowBlock, beta: Vector, predictor: int) -> Vector:
    return block.compute_etas(beta)[predictor]


def _evaluate_block(block: RowBlock, family: Family, beta: Vector) -> tuple[float, list[float]]:
    X = block.load_matrix(family.predictor_count)
    losses, derivatives = block.bind(family).evaluate(block.y, block.compute_etas(beta, X))
    return sum(apply_weights(losses, block.weights)), block.apply_chain_rule(X, derivatives)


def _compute_block_grams(
    block: RowBlock, family: Family, beta: Vector, columns: list[int] | None
) -> list[list[LowerTriangle]]:
    """Return XᵀWₖₘX for each pair of linear predictors m ≤ k."""
    X = block.load_matrix(family.predictor_count)
    if columns is not None:
        X = X.select_columns(columns)
    return block.bind(family).compute_grams(X, block.compute_etas(beta), block.weights)


def _multiply_block_hessian(
    block: RowBlock, family: Family, beta: Vector, v: Vector
) -> list[float]:
    X = block.load_matrix(family.predictor_count)
    eta_changes = compute_linear_predictors(X, v)
    return block.apply_chain_rule(X, block.multiply_hessian(family, beta, eta_changes))


def _compute_block_trusted_fraction(block: RowBlock, old_beta: Vector, new_beta: Vector) -> float:
    return limit_eta_changes(block.compute_etas(old_beta), block.compute_etas(new_beta))
