"""Fitting a stream in one pass and bounded memory, by Newton's method on a summary of the past.

Rows accumulate in a buffer. When it is full, they are replaced by the quadratic that matches their
loss at the current fit. For least squares that is exact. For a classifier it is accurate only
while the rows' scores change little, and two mechanisms ensure that:

- A row of high leverage stays in the buffer. That retains outliers and heavily weighted rows, and
  all rows while a class is rare or the classes barely overlap. Too many are subsampled.
- A reservoir holds a sample of the summarized rows. If the fit still moves far, as when an effect
  changes over time, the quadratic is rebuilt from the reservoir.
"""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.core.posterior",
    "purelogit.core.softmax_posterior",
    "purelogit.solvers.lasso",
]

from collections.abc import Sequence
from math import hypot, sqrt, sumprod
from typing import NamedTuple

from ..core.cholesky import Factorization
from ..core.compat import EPS
from ..core.errors import ConvergenceError
from ..core.newton import Point, StoppingCriteria
from ..core.posterior import Posterior, compute_max_variance
from ..core.softmax_posterior import SoftmaxPosterior
from ..core.type_aliases import Vector
from ..core.vectors import multiply_elementwise
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    LowerTriangle,
    estimate_quartiles,
    estimate_typical_magnitude,
    sample_indices,
    subtract_vectors,
)
from .basis import find_large_medians
from .families import prepend_baseline, select_family
from .lasso import minimize_lasso
from .lbfgs import find_minimum
from .objective import Loss, Observations, split_by_predictor
from .penalties import ElasticNet, Penalty
from .streaming_memory import (
    QuadraticSummary,
    RowBuffer,
    RowSampler,
    SummarizedLoss,
    summarize_loss,
)

# The number of new rows between checkpoints, which must be enough to amortize a factorization.
BATCH_ROWS_PER_COLUMN = 45
MIN_BATCH_ROWS = 500
MAX_BATCH_ROWS = 5000
# The size of a subsample of each class. The log loss of a fit to one is about 0.2% higher.
SAMPLE_ROWS_PER_COLUMN = 220
MAX_SAMPLE_CELLS = 1_000_000
# Leverage is the variance of a row's score. The quadratic holds for moves of about its square root.
HIGH_LEVERAGE = 0.1
SCAN_CHUNK_SIZE = 64  # rows that one norm can show to have low leverage
MAX_HESSIAN_STRIDE = 12  # the most rows that one row represents in the summary's Hessian
# Subsampling costs a pass, so the reservoir first grows to this multiple of its sample size.
RESERVOIR_GROWTH = 2
# Below this mean loss, the fit depends on too few rows for a uniform sample to include them.
LOW_MEAN_LOSS = 0.1
# The stabilizing ridge on a column falls to a quarter once the column has varied in this many rows.
RIDGE_DECAY_ROWS = 30
# The smallest ridge, as a fraction of the total weight: just above the Hessian's rounding error.
MIN_RIDGE_FRACTION: float = EPS**0.8
# A classifier's fit ends with a Newton step of at most this size, whose error is about its square.
CLASSIFIER_STEP_TOLERANCE = 1e-4
# This many rank-one updates cost less than a refit. They are accurate for one row in this many.
MAX_RANK_ONE_UPDATES = 16


class _ColumnScale(NamedTuple):
    """A column's median in the first batch, the rows in which it has varied, and by how much.

    `spread` is the smallest of any batch, so that no outlier can inflate it. It is 0 if unknown.
    """

    first_median: float
    varying_count: int
    spread: float


class _Fit(NamedTuple):
    """The coefficients of the centered columns after `row_count` rows.

    `summary` stands for those of the rows that are no longer buffered. `hessian` is the Hessian
    at `beta` and `factor` is its factorization, if they are known.
    """

    beta: list[float]
    centers: list[float]
    row_count: int
    summary: QuadraticSummary | None = None
    hessian: LowerTriangle | None = None
    factor: Factorization | None = None


class _HessianRecorder(Penalty):
    """The objective `inner`, which also keeps the last `hessian` that a search asked for."""

    hessian: LowerTriangle | None = None

    def compute_hessian(self, point: Point, indices: Sequence[int] | None = None) -> LowerTriangle:
        """Return the Hessian of `inner` at `point`."""
        self.hessian = self.inner.compute_hessian(point, indices)
        return [row[:] for row in self.hessian]


class StreamingSolver:
    """A fit that grows by batches of rows. `class_count` is 0 for least squares.

    The checkpoint is refitted whenever the buffer fills. Between checkpoints, a request for the
    coefficients is served by a provisional fit, so requests do not affect later checkpoints.
    """

    def __init__(
        self, feature_count: int, class_count: int, has_intercept: bool, l1: float, l2: float
    ) -> None:
        column_count = feature_count + int(has_intercept)
        self.family = select_family(class_count, has_baseline=not (l1 or l2))
        self.coefficient_count = column_count * self.family.predictor_count
        self.l1 = l1
        self.l2 = l2
        self.row_count = 0
        self.total_weight = 0.0

        self._column_count = column_count
        self._has_intercept = has_intercept
        self._y_sum_of_squares = 0.0
        batch_size = min(BATCH_ROWS_PER_COLUMN * column_count, MAX_BATCH_ROWS)
        self._batch_size = max(batch_size, MIN_BATCH_ROWS)
        sample_size = min(SAMPLE_ROWS_PER_COLUMN * column_count, MAX_SAMPLE_CELLS // column_count)
        self._sample_size = max(sample_size, self._batch_size)
        self._buffer = RowBuffer(column_count)
        self._reservoir = RowBuffer(column_count)
        self._uniform_sampler: RowSampler | None = None  # the one that last trimmed the reservoir
        self._scales: list[_ColumnScale] = []
        self._curvatures: list[float] = []

        self._checkpoint = _Fit([0.0] * self.coefficient_count, [0.0] * column_count, row_count=0)
        self._provisional = self._checkpoint
        self._posterior: Posterior | None = None  # the provisional fit after rank-one updates
        self._fitted_row_count = 0  # the number of rows in the provisional fit or its posterior

    def add_rows(self, columns: Sequence[Vector], y: Vector, weights: Vector) -> None:
        """Add complete rows of positive weight. A classifier's `y` holds class indices."""
        if self._has_intercept:
            columns = [[1.0] * len(y), *columns]
        self._buffer.extend(columns, y, weights)
        self.row_count += len(y)
        self.total_weight += sum(weights)
        if not self.family.class_count:
            self._y_sum_of_squares += sum([w * value * value for w, value in zip(weights, y)])

        new_row_count = self.row_count - self._checkpoint.row_count
        # A large buffer waits for proportionally more rows, which amortizes the cost of a refit.
        if new_row_count >= max(self._batch_size, len(self._buffer) // 3):
            self._reduce_buffer()

    def compute_coefficient_rows(self) -> list[Vector]:
        """Return the coefficients of the raw columns for each predictor, from every row so far."""
        if self._fitted_row_count < self.row_count and not self._try_rank_one_updates():
            self._provisional = self._refit(self._provisional, self._measure_scales())
            self._posterior = None
        self._fitted_row_count = self.row_count

        p = self._column_count  # so beta[::p] holds the first coefficient of each predictor
        centered = self._provisional.beta if self._posterior is None else self._posterior.beta
        beta = _convert_centers(centered, self._provisional.centers, [0.0] * p)
        if self._has_intercept and self.family.predictor_count == self.family.class_count:
            # Only the differences of the intercepts are determined, so make their mean 0.
            mean_intercept = sum(beta[::p]) / self.family.class_count
            beta[::p] = [intercept - mean_intercept for intercept in beta[::p]]
        return split_by_predictor(beta, p)

    # Reducing the buffer

    def _reduce_buffer(self) -> None:
        """Summarize the buffered rows of low leverage, and take a new checkpoint."""
        self._scales = self._measure_scales()
        # Leverages mean little if the checkpoint has seen under half of the rows.
        if 2 * self._checkpoint.row_count < self.row_count:
            self._update_checkpoint()
        observations = self._buffer.to_observations(self._checkpoint.centers)
        leverages = self._estimate_leverages(observations)

        # The last row is retained too, so that there is always one to fit.
        last_row = len(self._buffer) - 1
        retained = [row for row in range(last_row) if leverages[row] > HIGH_LEVERAGE]
        retained.append(last_row)
        if len(retained) < len(self._buffer):
            self._summarize_buffer(observations, retained)
            self._buffer = self._buffer.take_rows(retained)
        self._update_checkpoint()

        if self.family.class_count and len(retained) > self._sample_size:
            importance = self._compute_importance(self._buffer)
            sampler = RowSampler(self._buffer, importance, self._sample_size)
            self._buffer = sampler.sample_rows(self._buffer, importance)

    def _update_checkpoint(self) -> None:
        """Refit every row so far, and recompute the curvatures that the leverages depend on."""
        fit = self._refit(self._checkpoint, self._scales)
        self._checkpoint = fit
        self._provisional = fit
        self._posterior = None
        self._fitted_row_count = fit.row_count

        hessian = fit.hessian
        if hessian is None:
            observations = self._buffer.to_observations(fit.centers)
            objective = self._build_objective(observations, fit.summary, self._scales)
            hessian = objective.compute_hessian(Point(fit.beta, value=0.0, gradient=[]))
        self._curvatures = _find_min_curvatures(hessian, self._column_count)

    def _summarize_buffer(self, observations: Observations, retained: list[int]) -> None:
        """Add every buffered row but those at `retained` to the summary and to the reservoir."""
        weights = self._buffer.weights[:]
        for row in retained:
            weights[row] = 0.0
        summarized = observations._replace(weights=weights)

        buffer_size = len(self._buffer)
        sample = summarized
        if self.family.class_count and 2 * len(retained) < buffer_size:
            # The gradient needs every row. The Hessian needs only the buffer's share of all rows.
            stride = min(self.row_count // buffer_size, MAX_HESSIAN_STRIDE)
            if stride > 1:
                sample = summarized.take_sample(sample_indices(buffer_size, buffer_size // stride))
        fit = self._checkpoint
        summary = summarize_loss(
            Loss(self.family, summarized), Loss(self.family, sample), fit.beta, fit.summary
        )
        self._checkpoint = fit._replace(summary=summary)

        if self.family.class_count:
            self._extend_reservoir(self._buffer.replace_weights(weights), summary.loss)

    def _extend_reservoir(self, rows: RowBuffer, summarized_loss: float) -> None:
        """Add `rows` to the reservoir, and subsample it if it has outgrown its limit."""
        is_uniform = summarized_loss >= LOW_MEAN_LOSS * self.total_weight
        if is_uniform and self._uniform_sampler:  # it then fills only as the stream doubles
            rows = self._uniform_sampler.sample_rows(rows, None)
        self._reservoir.extend(rows.columns, rows.y, rows.weights)
        if len(self._reservoir) <= RESERVOIR_GROWTH * self.family.class_count * self._sample_size:
            return
        importance = None if is_uniform else self._compute_importance(self._reservoir)
        sampler = RowSampler(self._reservoir, importance, self._sample_size)
        self._reservoir = sampler.sample_rows(self._reservoir, importance)
        self._uniform_sampler = sampler if is_uniform else None

    def _estimate_leverages(self, observations: Observations) -> list[float]:
        """Return a fast lower bound on each row's w·xᵀH⁻¹x: the largest term of one column.

        A term too small to give any row high leverage counts as 0.
        """
        weights = observations.weights or [1.0] * observations.row_count
        max_weight = max(weights)
        variances = [0.0] * observations.row_count
        for (_, values), curvature in zip(observations.X.dense_columns, self._curvatures):
            bound = sqrt(HIGH_LEVERAGE * curvature / max_weight)
            for row in _find_large_entries(values, bound):
                variances[row] = max(variances[row], values[row] * values[row] / curvature)
        return multiply_elementwise(weights, variances)

    def _compute_importance(self, buffer: RowBuffer) -> list[float]:
        """Return each row's importance for sampling, as three parts that each have mean 1.

        They are a constant, the row's loss, and how easily its predicted class could change.
        """
        observations = buffer.to_observations(self._checkpoint.centers)
        etas = Loss(self.family, observations).blocks.compute_etas(self._checkpoint.beta)
        losses, _ = self.family.evaluate(observations.y, etas)
        leverages = self._estimate_leverages(observations)
        ranked_scores = map(sorted, zip(*prepend_baseline(self.family, etas)))
        uncertainties = [
            sqrt(leverage / (weight or 1.0)) / (1.0 + scores[-1] - scores[-2])
            for leverage, weight, scores in zip(leverages, buffer.weights, ranked_scores)
        ]

        total_weight = observations.total_weight
        loss_scale = total_weight / (sumprod(losses, buffer.weights) or 1.0)
        uncertainty_scale = total_weight / (sumprod(uncertainties, buffer.weights) or 1.0)
        return [
            1.0 + loss_scale * loss + uncertainty_scale * uncertainty
            for loss, uncertainty in zip(losses, uncertainties)
        ]

    # Fitting

    def _measure_scales(self) -> list[_ColumnScale]:
        """Return the scale of each column, updated with the rows since the checkpoint."""
        new_row_count = self.row_count - self._checkpoint.row_count
        return [
            _update_scale(self._scales[j] if self._scales else None, values[-new_row_count:])
            for j, values in enumerate(self._buffer.columns)
        ]

    def _refit(self, start: _Fit, scales: list[_ColumnScale]) -> _Fit:
        """Return the fit to every row so far, searching from an earlier fit."""
        if start.summary is None and self._has_intercept:  # no summary depends on the centers yet
            start = self._update_centers(start)
        fit = self._solve(self._buffer, start.summary, scales, start)
        if not self._is_stale(fit):
            return fit
        # Summarizing the reservoir at the new fit is one Newton step, which is often enough.
        fit = self._rebuild_summary(fit, scales)
        if not self._is_stale(fit):
            return fit
        fit = self._solve(self._reservoir.concatenate(self._buffer), None, scales, start)
        return self._rebuild_summary(fit, scales)

    def _is_stale(self, fit: _Fit) -> bool:
        """Return True if the summary is inaccurate at `fit`. That of least squares never is."""
        if fit.summary is None or not self.family.class_count:
            return False
        return fit.summary.is_stale_at(fit.beta)

    def _rebuild_summary(self, fit: _Fit, scales: list[_ColumnScale]) -> _Fit:
        """Return the fit to the buffer plus a new summary of the reservoir's rows at `fit`."""
        reservoir_loss = Loss(self.family, self._reservoir.to_observations(fit.centers))
        summary = summarize_loss(reservoir_loss, reservoir_loss, fit.beta, None)
        return self._solve(self._buffer, summary, scales, fit)

    def _update_centers(self, fit: _Fit) -> _Fit:
        """Return `fit` for columns that are centered on the large medians of the latest rows."""
        columns = [values[-self._batch_size :] for values in self._buffer.columns]
        centers = find_large_medians(ColumnMatrix.from_columns(len(columns[0]), columns))
        centers[0] = 0.0  # the intercept
        if centers == fit.centers:
            return fit
        return _Fit(_convert_centers(fit.beta, fit.centers, centers), centers, fit.row_count)

    def _solve(
        self,
        buffer: RowBuffer,
        summary: QuadraticSummary | None,
        scales: list[_ColumnScale],
        start: _Fit,
    ) -> _Fit:
        """Return the fit to the rows in `buffer` plus `summary`, searching from `start`."""
        objective = self._build_objective(buffer.to_observations(start.centers), summary, scales)
        try:
            beta, hessian, factor = _minimize_objective(objective, start.beta, start.factor)
        except ConvergenceError:  # the earlier fit can be a bad start for rows unlike its own
            beta, hessian, factor = _minimize_objective(objective, [0.0] * len(start.beta), None)
        return _Fit(beta, start.centers, self.row_count, summary, hessian, factor)

    def _build_objective(
        self,
        observations: Observations,
        summary: QuadraticSummary | None,
        scales: list[_ColumnScale],
    ) -> ElasticNet:
        """Return the loss with the caller's penalties, and a weak ridge that keeps it bounded."""
        y_scale = sqrt(self._y_sum_of_squares / self.total_weight) or 1.0
        l1 = []
        l2 = []
        step_scales = []
        for (j, values), scale in zip(observations.X.dense_columns, scales):
            spread = scale.spread or 1.0
            if j > 0 or not self._has_intercept:
                l1.append(self.l1)
                l2.append(self._compute_ridge(scale.varying_count, spread) + self.l2)
            else:
                l1.append(0.0)
                is_classifier = self.family.class_count > 0
                l2.append(self._compute_ridge(self.row_count, spread) if is_classifier else 0.0)
            # An outlier shortens Newton's steps long before convergence, so it sets their scale.
            root_mean_square = sqrt(sumprod(values, values) / observations.row_count)
            step_scales.append(max(root_mean_square, spread) / y_scale)

        predictor_count = self.family.predictor_count
        loss = Loss(self.family, observations, step_scales * predictor_count)
        return ElasticNet(SummarizedLoss(loss, summary), l1 * predictor_count, l2 * predictor_count)

    def _compute_ridge(self, varying_count: int, spread: float) -> float:
        """Return the stabilizing ridge for a column that has varied in `varying_count` rows.

        For a classifier it starts as strong as one row, which keeps separated rows finite.
        """
        initial = self.total_weight / self.row_count if self.family.class_count else 0.0
        decay = (RIDGE_DECAY_ROWS / (RIDGE_DECAY_ROWS + varying_count)) ** 2
        return (initial * decay + MIN_RIDGE_FRACTION * self.total_weight) * spread**2

    def _try_rank_one_updates(self) -> bool:
        """Add the newest rows to the provisional fit one at a time, which is far faster.

        Return False if that would be too slow or inaccurate, so that a refit is needed.
        """
        fit = self._provisional
        new_row_count = self.row_count - self._fitted_row_count
        if fit.factor is None or new_row_count > MAX_RANK_ONE_UPDATES:
            return False
        if MAX_RANK_ONE_UPDATES * (self.row_count - fit.row_count) > self.row_count:
            return False

        class_count = self.family.class_count
        if self._posterior is None:
            covariance_factor = [
                [entries.get(j, 0.0) for j in range(len(fit.beta))]
                for entries in fit.factor.compute_inverse_factor()
            ]
            posterior_class = SoftmaxPosterior if class_count > 2 else Posterior
            self._posterior = posterior_class(fit.beta, covariance_factor, class_count)
        for row in range(-new_row_count, 0):
            raw_x = [values[row] for values in self._buffer.columns]
            x = subtract_vectors(raw_x, fit.centers)
            y = self._buffer.y[row]
            weight = self._buffer.weights[row]
            projections = self._posterior.project(x)
            if weight * compute_max_variance(projections) > 1.0:  # it outweighs all earlier rows
                return False
            outcome = [float(k == y) for k in range(class_count)] if class_count else [y]
            self._posterior.update(x, projections, outcome, weight, offset=0.0)
        return True


def _minimize_objective(
    objective: ElasticNet, start: list[float], factor: Factorization | None
) -> tuple[list[float], LowerTriangle | None, Factorization | None]:
    """Return the coefficients, and the Hessian with its factorization unless there is a lasso."""
    if any(objective.l1):
        return minimize_lasso(objective, start).require_convergence().beta, None, None
    criteria = StoppingCriteria(CLASSIFIER_STEP_TOLERANCE) if objective.family.class_count else None
    recorder = _HessianRecorder(objective)
    result = find_minimum(recorder, start, factor, criteria).require_convergence()
    return result.beta, recorder.hessian, result.factor


def _convert_centers(beta: Vector, old_centers: Vector, new_centers: Vector) -> list[float]:
    """Return the coefficients for `new_centers`. Each predictor's intercept absorbs the shift."""
    shifts = subtract_vectors(new_centers, old_centers)
    result = list(beta)
    for start in range(0, len(result), len(shifts)):
        result[start] += sumprod(result[start : start + len(shifts)], shifts)
    return result


def _update_scale(earlier: _ColumnScale | None, values: Vector) -> _ColumnScale:
    """Return the scale of a column after a batch of its `values`."""
    lower_quartile, median, upper_quartile = estimate_quartiles(values)
    if earlier is None:
        earlier = _ColumnScale(median, varying_count=0, spread=0.0)

    if lower_quartile < upper_quartile:
        varying_count = len(values)
        spread = upper_quartile - lower_quartile
    else:  # mostly constant, such as a rare indicator
        deviations = [x - earlier.first_median for x in values if x != earlier.first_median]
        varying_count = len(deviations)
        spread = estimate_typical_magnitude(deviations)
    min_spread = min([value for value in (spread, earlier.spread) if value], default=0.0)
    return _ColumnScale(earlier.first_median, earlier.varying_count + varying_count, min_spread)


def _find_large_entries(values: Vector, bound: float) -> list[int]:
    """Return the indices of the `values` whose magnitude exceeds `bound`.

    >>> _find_large_entries([1.0, -3.0, 2.0, 2.5], bound=2.0)
    [1, 3]
    """
    indices = []
    for start in range(0, len(values), SCAN_CHUNK_SIZE):
        chunk = values[start : start + SCAN_CHUNK_SIZE]
        if hypot(*chunk) > bound:  # no entry exceeds the norm, which is far faster than `max`
            indices += [index for index, x in enumerate(chunk, start) if abs(x) > bound]
    return indices


def _find_min_curvatures(hessian: LowerTriangle, column_count: int) -> list[float]:
    """Return, for each column, its curvature in the class that has least information about it."""
    curvatures = []
    for j in range(column_count):
        indices = range(j, len(hessian), column_count)
        diagonal = [hessian[a][a] for a in indices]
        # Changing the baseline class's coefficient is the same as changing all the others.
        baseline_curvature = sum([hessian[max(a, b)][min(a, b)] for a in indices for b in indices])
        curvatures.append(min(*diagonal, abs(baseline_curvature) or hessian[0][0]))
    return curvatures
