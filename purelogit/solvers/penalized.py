"""Ridge, lasso and elastic net. The columns are only centered, so the penalty keeps its meaning."""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.linalg.row_differences",
    "purelogit.linalg.row_space",
    "purelogit.solvers.conjugate_gradient",
    "purelogit.solvers.lasso",
    "purelogit.solvers.preconditioner",
]

from functools import cached_property, partial
from math import inf, sqrt
from typing import NamedTuple

from ..core.errors import ConvergenceError
from ..core.newton import NewtonResult, StoppingCriteria, build_convergence_error, minimize
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.row_differences import sum_squares_within_groups
from ..linalg.row_space import RowSpace
from .approximate_loss import ApproximateLoss
from .basis import build_null_start, center_columns, find_large_medians
from .conjugate_gradient import RidgeStepSolver
from .lasso import minimize_lasso, solve_orthant_step
from .lbfgs import Start, estimate_hessian_cost, find_approximate_minimum, refine_start
from .objective import (
    Loss,
    Observations,
    compute_step_scales,
    split_by_predictor,
)
from .penalties import ElasticNet
from .preconditioner import ColumnCovariance
from .selection import Solver, is_hessian_small, select_solver
from .solution import PreparedProblem, SolverSettings
from .tolerances import ROUNDING_BOUND

# With outliers or heavy tails, a ridge can need many thousands of products Hv. So Cholesky takes
# over, if it can, once they have cost as much as its own fit, which forms about this many Hessians.
HESSIANS_PER_FIT = 10
MIN_PRODUCT_LIMIT = 150


class PenalizedMinimum(NamedTuple):
    """The working coefficients, and Newton's result if it factorized a ridge's exact Hessian."""

    beta: list[float]
    newton_result: NewtonResult | None


class _Rotation(NamedTuple):
    """The `row_space` of the scaled X, and the `path` in its coordinates."""

    row_space: RowSpace
    path: RegularizationPath


class RegularizationPath:
    """Fits of one `problem` under a sequence of penalties, each started from the one before.

    `can_rotate` is False for a problem that has already been rotated into its row space.
    """

    def __init__(self, problem: PreparedProblem, can_rotate: bool = True) -> None:
        self._problem = problem
        self._can_rotate = can_rotate
        self._X = problem.basis.X
        self._penalty_scales = _compute_penalty_scales(problem)

        family = problem.family
        observations = problem.observations._replace(X=self._X)
        step_scales = compute_step_scales(family, observations, problem.basis.column_scales)
        self._loss = Loss(family, observations, step_scales, problem.workers)
        self._is_small = is_hessian_small(self._X, family.predictor_count)
        self._approximate_loss = ApproximateLoss(self._loss, should_cache_hessian=self._is_small)
        self._start = build_null_start(problem.basis, problem.null_point.beta)
        if self._is_small:
            self._start = refine_start(self._loss, Start(self._start)).beta

    @property
    def has_sampled_hessian(self) -> bool:
        """Whether approximate fits share one small Hessian, from a sample of a tall table."""
        return self._is_small and self._approximate_loss.is_sampled

    def build_objective(self, l1: float, l2: float) -> ElasticNet:
        """Return the exact objective for the strengths `l1` and `l2`, in the working columns."""
        scales = self._penalty_scales * self._problem.family.predictor_count
        l1_strengths = [l1 * scale for scale in scales]
        l2_strengths = [l2 * scale * scale for scale in scales]
        return ElasticNet(self._loss, l1_strengths, l2_strengths)

    def compute_coefficients(self, l1: float, l2: float, decrement_tolerance: float) -> list[float]:
        """Return the raw coefficients of every linear predictor in turn. See `minimize`."""
        beta, _ = self.minimize(l1, l2, decrement_tolerance)
        rows = split_by_predictor(beta, self._X.column_count)
        return [b for row in rows for b in self._problem.basis.to_raw(row)]

    def minimize(self, l1: float, l2: float, decrement_tolerance: float = -1.0) -> PenalizedMinimum:
        """Return the minimum for `l1` and `l2`, by the cheapest solver that converges.

        A non-negative `decrement_tolerance` stops the search once its decrement is that small.
        """
        solvers = select_solver(
            self._X,
            self._problem.family.predictor_count,
            has_l1=bool(l1),
            is_approximate=decrement_tolerance >= 0.0,
        )
        objective = self.build_objective(l1, l2)
        product_limit = inf
        if Solver.EXACT_HESSIAN in solvers:
            fit_cost = HESSIANS_PER_FIT * estimate_hessian_cost(self._loss)
            product_limit = max(MIN_PRODUCT_LIMIT, fit_cost)
        for solver in solvers:
            if solver is Solver.ROW_SPACE:
                if not self._can_rotate:
                    break
                return PenalizedMinimum(self._minimize_in_row_space(l2, decrement_tolerance), None)
            try:
                result = self._run_solver(solver, objective, decrement_tolerance, product_limit)
                result.require_convergence()
            except ConvergenceError:
                continue
            self._start = result.point.beta
            has_exact_factor = solver is Solver.EXACT_HESSIAN and not l1
            return PenalizedMinimum(result.beta, result if has_exact_factor else None)
        raise build_convergence_error()

    def _run_solver(
        self, solver: Solver, objective: ElasticNet, tolerance: float, product_limit: float
    ) -> NewtonResult:
        """Return the result of `solver` on the exact `objective`, for a decrement `tolerance`.

        A ridge by conjugate gradients raises ConvergenceError after `product_limit` products.
        """
        loss = self._approximate_loss
        start = self._start
        has_l1 = any(objective.l1)
        if solver is not Solver.EXACT_HESSIAN:
            objective = ElasticNet(loss, objective.l1, objective.l2)

        if solver is Solver.CONJUGATE_GRADIENT:
            if has_l1:
                step_solver = partial(solve_orthant_step, self._lasso_covariance)
                return minimize_lasso(objective, start, tolerance, step_solver)
            criteria = StoppingCriteria(decrement_tolerance=tolerance)
            ridge_solver = RidgeStepSolver(self._ridge_covariance, product_limit)
            return minimize(objective, objective.evaluate(start), ridge_solver, criteria)
        if has_l1:
            if solver is Solver.EXACT_HESSIAN and self.has_sampled_hessian:
                # Converging on the cheap Hessian first usually leaves one exact one to compute.
                start = minimize_lasso(ElasticNet(loss, objective.l1, objective.l2), start).beta
            return minimize_lasso(objective, start, tolerance)
        factor = ElasticNet(loss, (), objective.l2).factorize_hessian(loss.evaluate(start))
        return find_approximate_minimum(objective, start, factor, tolerance)

    def _minimize_in_row_space(self, l2: float, decrement_tolerance: float) -> list[float]:
        """Return a ridge's coefficients, which lie in the row space of X: n columns replace p."""
        row_space, path = self._rotation
        intercept_count = len(self._problem.basis.intercept)
        scales = self._penalty_scales[intercept_count:]
        rotated_beta = path.compute_coefficients(0.0, l2, decrement_tolerance)
        beta: list[float] = []
        for row in split_by_predictor(rotated_beta, intercept_count + row_space.rank):
            scaled_row = row_space.expand(row[intercept_count:])
            beta.extend(row[:intercept_count])
            beta.extend(b / scale for b, scale in zip(scaled_row, scales))
        return beta

    @cached_property
    def _ridge_covariance(self) -> ColumnCovariance:
        return ColumnCovariance(self._approximate_loss, is_ridge=True)

    @cached_property
    def _lasso_covariance(self) -> ColumnCovariance:
        return ColumnCovariance(self._approximate_loss, is_ridge=False)

    @cached_property
    def _rotation(self) -> _Rotation:
        """The problem with all the columns but the intercept rotated, which keeps the penalty."""
        problem = self._problem
        X = self._X
        intercept = dict(enumerate(problem.basis.intercept.values()))
        intercept_count = len(intercept)
        dense_columns = dict(X.split_layers()[0])  # `get_column` costs a product for each column
        columns = [dense_columns.get(j) or X.get_column(j) for j in range(X.column_count)]
        scaled_columns = [
            [x / self._penalty_scales[j] for x in columns[j]]
            for j in range(intercept_count, X.column_count)
        ]
        row_space = RowSpace(list(zip(*scaled_columns)) or [()] * X.row_count)
        rotated_columns = [*columns[:intercept_count], *zip(*row_space.coordinates)]
        Z = ColumnMatrix.from_columns(X.row_count, rotated_columns)
        rotated = problem._replace(
            settings=problem.settings._replace(should_standardize=False),
            observations=problem.observations._replace(X=Z),
            basis=center_columns(Z, intercept),
        )
        return _Rotation(row_space, RegularizationPath(rotated, can_rotate=False))


def center_classes(rows: list[list[float]], settings: SolverSettings) -> list[list[float]]:
    """Return the coefficient `rows` of a multinomial fit, shifted to sum to 0 over the classes.

    That changes no probability and minimizes a ridge. Under a lasso, only intercepts are shifted.
    """
    if len(rows) == 1:
        return rows
    shifted_count = int(settings.has_intercept) if settings.l1 else len(rows[0])
    means = [sum([row[j] for row in rows]) / len(rows) for j in range(shifted_count)]
    return [[b - mean for b, mean in zip(row, means)] + row[shifted_count:] for row in rows]


def compute_standard_deviations(problem: PreparedProblem) -> list[float]:
    """Return each column's weighted population standard deviation, or 1 if it is constant.

    With strata, only the variation within the informative ones counts.
    """
    if not problem.source.groups:
        return _compute_overall_deviations(problem.source)
    rows = problem.observations
    squares = sum_squares_within_groups(rows.X, rows.groups, rows.weights)
    deviations = [sqrt(max(square, 0.0) / rows.total_weight) for square in squares]
    pairs = zip(deviations, rows.removed_magnitudes)
    return [sd if sd > ROUNDING_BOUND * magnitude else 1.0 for sd, magnitude in pairs]


def _compute_overall_deviations(observations: Observations) -> list[float]:
    centers = find_large_medians(observations.X)
    X = observations.X.subtract_centers(centers)
    total_weight = observations.total_weight
    sums = X.rmatvec(observations.weights or [1.0] * X.row_count)
    squares = X.sum_column_squares(observations.weights)
    deviations = []
    for center, total, square in zip(centers, sums, squares):
        mean = total / total_weight
        variance = square / total_weight - mean**2
        rounding_error = ROUNDING_BOUND * (abs(center) + abs(mean))
        deviations.append(sqrt(variance) if variance > rounding_error * rounding_error else 1.0)
    return deviations


def _compute_penalty_scales(problem: PreparedProblem) -> list[float]:
    """Return the factor of each kept coefficient inside the penalty, which is 0 in an intercept."""
    basis = problem.basis
    scales = [1.0] * basis.raw_matrix.column_count
    if problem.settings.should_standardize:
        scales = compute_standard_deviations(problem)
    return [0.0 if j in basis.intercept else scales[j] for j in basis.kept_columns]
