"""The covariance of the coefficients, and the standard errors, tests and intervals that it gives.

A covariance V is held as a factor: vectors s with V = Σ ssᵀ. The variance of t·β is then a sum of
squares, Σ (t·s)². Forming tᵀVt instead would square the cancellation in columns with a large mean,
such as timestamps.
"""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.inference.one_sided_profile",
    "purelogit.inference.profile_likelihood",
    "purelogit.inference.sandwich",
]

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from math import sqrt
from typing import NamedTuple

from ..core.errors import DataError, Option
from ..core.scoring import MAX_COVARIANCE_COEFFICIENTS, build_class_prefixes
from ..design.problem import Problem
from ..design.response import Sample
from ..options import FitOptions, IntervalMethod, WeightKind
from ..parallel import SERIAL, Workers
from ..solvers.basis import Combination, to_dense
from ..solvers.solution import CoefficientIndex, Method, Minimum, Solution
from .distributions import compute_chi_squared_tail, compute_critical_value, compute_two_sided_tail
from .one_sided_profile import compute_one_sided_profile
from .profile_likelihood import ProfileLikelihood
from .sandwich import compute_sandwich_factor

MAX_STORED_COEFFICIENTS = 500  # the size of a dense factor is the square of their number


class CovarianceType(StrEnum):
    """How the covariance is estimated. The values are those of the `errors` statistic."""

    MODEL = "model"
    ROBUST = "robust"
    CLUSTERED = "clustered"


class Covariance(NamedTuple):
    """The covariance of a solution's coefficient rows, concatenated.

    `df` is the degrees of freedom of Student's t, or None for the normal distribution. `factor` is
    None above MAX_STORED_COEFFICIENTS, unless a post-estimation option needs it.

    For separated data, only the variance of an estimable combination means anything. `factor` also
    spans the null space, so that online learning can move the other coefficients.
    """

    type: CovarianceType
    df: float | None
    variances: list[float]
    factor: list[list[float]] | None


class WaldTest(NamedTuple):
    """An estimate with its 95% interval, or with None for the rest if it is not estimable.

    `p_value` is also None if the standard error is 0.
    """

    estimate: float
    std_error: float | None = None
    conf_low: float | None = None
    conf_high: float | None = None
    p_value: float | None = None


def index_coefficients(problem: Problem, solution: Solution) -> dict[str, CoefficientIndex]:
    """Return the linear predictor and the column of X of each estimated coefficient, by name."""
    predictor_count = len(solution.coefficient_rows)
    prefixes = build_class_prefixes(problem.target.labels, problem.target.kind)
    return {
        prefix + solution.settings.column_names[j]: (k, j)
        for k, prefix in enumerate(prefixes[-predictor_count:])  # without a baseline class
        for j in solution.kept_columns
    }


def count_coefficients(solution: Solution) -> int:
    """Return the number of estimated coefficients, which excludes those of dropped columns."""
    return len(solution.coefficient_rows) * len(solution.kept_columns)


def count_estimable_dimensions(solution: Solution) -> int:
    """Return the number of coefficients, less the dimension of a null space that they leave."""
    null_space = solution.separation.null_space if solution.method is Method.PRIOR else ()
    return count_coefficients(solution) - len(null_space)


def compute_residual_df(solution: Solution) -> float | None:
    """Return the residual degrees of freedom of least squares, or None for a classifier."""
    if solution.objective.family.class_count:
        return None
    return solution.objective.observations.total_weight - count_coefficients(solution)


def select_overlapping_sample(problem: Problem, solution: Solution) -> Sample:
    """Return the observations of `solution.minimum`.

    That is all of them, except any that are separated or in a stratum with one outcome.
    """
    minimum = solution.minimum
    if minimum is None:
        return problem.sample
    rows = minimum.rows
    if problem.sample.strata is not None:
        rows = sorted(set(minimum.objective.observations.sources))
    return problem.sample if rows is None else problem.sample.take(rows)


def select_covariance_type(problem: Problem, options: FitOptions) -> CovarianceType:
    """Return the estimator that the options request, or that sampling weights require."""
    if problem.sample.clusters is not None:
        return CovarianceType.CLUSTERED
    if options.robust or problem.sample.weight_kind == WeightKind.SAMPLING:
        return CovarianceType.ROBUST
    return CovarianceType.MODEL


def estimate_covariance(
    problem: Problem, solution: Solution, options: FitOptions
) -> Covariance | None:
    """Return the covariance of an unpenalized fit, or None without residual degrees of freedom."""
    covariance_type = select_covariance_type(problem, options)
    cluster_count = _count_clusters(problem, solution)
    df = compute_residual_df(solution)
    if df is not None and df <= 0:
        return None

    vectors: Iterable[Combination]
    if solution.minimum is None:  # no row overlaps, so nothing is estimable
        vectors = []
    elif covariance_type == CovarianceType.MODEL:
        vectors = _compute_model_based_factor(solution, solution.minimum, df)
    else:
        working_factor = compute_sandwich_factor(problem.sample, solution, solution.minimum)
        sparse_factor = (dict(enumerate(s)) for s in working_factor)
        vectors = solution.minimum.basis.convert_to_raw(
            sparse_factor, len(solution.coefficient_rows)
        )
        if df is not None and cluster_count is not None:
            df = cluster_count - 1

    factor = None
    if _should_store_factor(solution, options):
        vectors = list(vectors)
        factor = _convert_to_dense(solution, [*vectors, *solution.null_space_factor])
    variances = [0.0] * _count_raw_coefficients(solution)
    for vector in vectors:
        for j, entry in vector.items():
            variances[j] += entry * entry
    return Covariance(covariance_type, df, variances, factor)


def compute_ridge_covariance_factor(solution: Solution) -> list[list[float]] | None:
    """Return the factor of a ridge's posterior covariance, from which online learning starts.

    The result is None for a fit that is too wide to save one, or that factorized no Hessian.
    """
    if solution.minimum is None or len(solution.point.beta) > MAX_COVARIANCE_COEFFICIENTS:
        return None
    df = compute_residual_df(solution)
    if df is not None and df <= 0:
        return None
    return _convert_to_dense(solution, _compute_model_based_factor(solution, solution.minimum, df))


def compute_wald_test(
    estimate: float, std_error: float, df: float | None, critical_value: float
) -> WaldTest:
    """Return the Wald interval and p-value of `estimate`. `critical_value` is that of `df`."""
    margin = critical_value * std_error
    p_value = compute_two_sided_tail(estimate / std_error, df) if std_error else None
    return WaldTest(estimate, std_error, estimate - margin, estimate + margin, p_value)


def compute_coefficient_statistics(
    problem: Problem,
    solution: Solution,
    covariance: Covariance,
    options: FitOptions,
    workers: Workers = SERIAL,
) -> dict[str, object]:
    """Return each coefficient's standard error, p-value and 95% interval, and their methods."""
    indices = index_coefficients(problem, solution)
    critical_value = compute_critical_value(covariance.df)
    undetermined = solution.undetermined_coefficients
    tests = {}
    for name, (k, j) in indices.items():
        estimate = solution.coefficient_rows[k][j]
        if (k, j) in undetermined:
            tests[name] = WaldTest(estimate)
            continue
        std_error = sqrt(covariance.variances[k * len(solution.coefficient_rows[k]) + j])
        tests[name] = compute_wald_test(estimate, std_error, covariance.df, critical_value)

    # For least squares, the profile likelihood gives exactly the t interval.
    interval_method = options.ci if covariance.df is None else IntervalMethod.WALD
    if interval_method == IntervalMethod.PROFILE:
        estimable = {name: index for name, index in indices.items() if index not in undetermined}
        tests |= _compute_profile_tests(solution, estimable, tests, workers)
        column_count = problem.X.column_count  # any further coefficient is a threshold
        names = [
            name for name, (_, j) in indices.items() if name not in estimable and j < column_count
        ]
        profile = partial(compute_one_sided_profile, solution)
        results = workers.map_fits(profile, [indices[name] for name in names], "interval")
        for name, (low, high, p_value) in zip(names, results):
            tests[name] = tests[name]._replace(conf_low=low, conf_high=high, p_value=p_value)

    return {
        "std_errors": {name: test.std_error for name, test in tests.items()},
        "p_values": {name: test.p_value for name, test in tests.items()},
        "conf_low": {name: test.conf_low for name, test in tests.items()},
        "conf_high": {name: test.conf_high for name, test in tests.items()},
        "errors": covariance.type.value,
        "intervals": interval_method.value,
    }


def _compute_profile_tests(
    solution: Solution,
    indices: dict[str, CoefficientIndex],
    wald_tests: dict[str, WaldTest],
    workers: Workers,
) -> dict[str, WaldTest]:
    """Return the `wald_tests` of the coefficients at `indices`, with profile intervals."""
    if solution.minimum is None or not indices:
        return {}
    profile = ProfileLikelihood(solution.minimum)
    contrasts = list(solution.minimum.iter_contrasts(list(indices.values())))
    intervals = workers.map_fits(profile.compute_interval, contrasts, "interval")
    tests = {
        name: wald_tests[name]._replace(conf_low=low, conf_high=high)
        for name, (low, high) in zip(indices, intervals)
    }
    if solution.method is Method.FIRTH:
        # Its likelihood is far from quadratic, so a Wald test could contradict the interval.
        hypotheses = [[contrast] for contrast in contrasts]
        ratios = workers.map_fits(profile.compute_test_statistic, hypotheses, "test")
        for name, ratio in zip(indices, ratios):
            tests[name] = tests[name]._replace(p_value=compute_chi_squared_tail(ratio, 1))
    return tests


def _count_clusters(problem: Problem, solution: Solution) -> int | None:
    """Return the number of clusters in the rows that give the standard errors, or None.

    Raise DataError if there is only one.
    """
    sample = problem.sample
    if sample.clusters is None:
        return None
    clusters = select_overlapping_sample(problem, solution).clusters
    assert clusters is not None
    if len(clusters.levels) >= 2:
        return len(clusters.levels)
    rows = " outside the separated rows"
    if sample.strata is not None:
        rows = " in the strata that have both outcomes and are not separated"
    raise DataError(
        "single_cluster",
        "{cluster} names {name}, which has only one value{rows}: it needs two or more",
        Option("cluster"),
        name=sample.roles.cluster,
        rows=rows if len(sample.clusters.levels) > 1 else "",
    )


def _should_store_factor(solution: Solution, options: FitOptions) -> bool:
    if options.tests or options.margins or options.checks or options.table is not None:
        return True
    return count_coefficients(solution) <= MAX_STORED_COEFFICIENTS


def _compute_model_based_factor(
    solution: Solution, minimum: Minimum, df: float | None
) -> Iterator[Combination]:
    """Return the factor of H⁻¹, times the residual variance for least squares.

    A factor is always computed in the working columns, where nothing cancels.
    """
    residual_sd = 1.0 if df is None else sqrt(2 * solution.loss / df)
    working_factor = minimum.result.factor.compute_inverse_factor()
    return minimum.basis.convert_to_raw(working_factor, len(solution.coefficient_rows), residual_sd)


def _convert_to_dense(solution: Solution, vectors: Iterable[Combination]) -> list[list[float]]:
    size = _count_raw_coefficients(solution)
    return [to_dense(vector, size) for vector in vectors]


def _count_raw_coefficients(solution: Solution) -> int:
    return len(solution.coefficient_rows) * solution.basis.raw_matrix.column_count
