"""From observations to coefficients: least squares, maximum likelihood, or a penalized fit.

Maximum likelihood goes through these steps:

1. Minimize the loss in the working columns of a `Basis`.
2. Prove that the minimum is finite. While its Hessian is ill conditioned, change the basis.
3. If the data are separated instead, exclude what is predicted perfectly, and start again on the
   rows that overlap. That gives the limit of the likelihood, and every estimable coefficient.
4. Give the other coefficients finite values, which change no probability of that limit.

A grouped family does the last two steps on its margins, which are an ordinary binary problem.
"""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.core.ordinal",
    "purelogit.solvers.firth",
    "purelogit.solvers.grouped_fit",
    "purelogit.solvers.null_space_fit",
    "purelogit.solvers.overlap",
    "purelogit.solvers.penalized",
    "purelogit.solvers.penalties",
    "purelogit.solvers.pure_levels",
    "purelogit.solvers.separation",
    "purelogit.solvers.warm_start",
]

from collections.abc import Sequence
from math import log

from ..core.errors import DataError
from ..core.factors import CategoricalFactor
from ..core.newton import NewtonResult, Point, build_convergence_error
from ..core.ordinal import build_threshold_names
from ..core.type_aliases import Vector
from ..design.problem import Problem
from ..design.response import Sample
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import (
    check_magnitude,
    compute_mean,
    estimate_quartiles,
    is_safe_to_square,
    subtract_vectors,
)
from ..options import FitOptions
from ..parallel import SERIAL, Workers
from .basis import (
    INTERCEPT_COLUMN,
    build_null_start,
    center_columns,
    drop_dependent_columns,
    select_raw_columns,
)
from .existence import (
    Likelihood,
    add_pure_indicators,
    build_loss,
    check_intercept,
    find_start,
    has_finite_maximum,
    is_stable_under_rounding,
    is_well_determined,
    iter_refinements,
    minimize_until_divergence,
    search_minimum,
    to_raw_rows,
)
from .families import Family, select_family
from .firth import Firth, find_firth_minimum
from .grouped_fit import (
    find_grouped_overlap,
    fit_grouped_null_space,
    prepare_grouped_problem,
    select_grouped_family,
)
from .lbfgs import Start, find_minimum
from .null_space_fit import fit_null_space
from .objective import (
    Loss,
    Observations,
    RegressionObjective,
)
from .overlap import find_overlap
from .penalized import RegularizationPath, center_classes
from .penalties import ElasticNet
from .pure_levels import detect_pure_levels
from .separation import detect_numerical_separation, detect_separation
from .solution import (
    GROUPED_KINDS,
    NO_SEPARATION,
    CoefficientIndex,
    Method,
    Minimum,
    PreparedProblem,
    Separation,
    Solution,
    SolverSettings,
)
from .tolerances import (
    LOOSE_STEP_TOLERANCE,
    NEGLIGIBLE_PROBABILITY,
    UNRESOLVED_PROBABILITY,
)
from .warm_start import build_warm_start, try_refit


def solve(
    observations: Observations,
    settings: SolverSettings,
    workers: Workers = SERIAL,
    warm_start: Solution | None = None,
) -> Solution:
    """Return the fit to `observations` that `settings` describes.

    `warm_start` is a solution for nearly the same rows. If it has the same columns, the search
    starts there and stops sooner: only the coefficients should be used, and they are good to 1e-6.

    >>> X = ColumnMatrix.from_columns(3, [[1.0, 1.0, 1.0], [0.0, 1.0, 2.0]])
    >>> solution = solve(Observations(X, [1.0, 3.0, 5.0]), SolverSettings(0, has_intercept=True))
    >>> [round(b, 12) for b in solution.coefficient_rows[0]]
    [1.0, 2.0]
    """
    if warm_start is not None and warm_start.settings.column_names != settings.column_names:
        warm_start = None
    centers = () if warm_start is None else warm_start.basis.centers
    problem = prepare_problem(observations, settings, workers, centers)
    check_column_magnitudes(problem)
    if settings.is_penalized:
        return _solve_penalized(problem)

    basis = drop_dependent_columns(problem.basis, problem.observations.weights)
    if not basis.kept_columns:
        raise DataError(
            "all_columns_zero",
            "every column is {state}, so there is nothing to fit",
            state="constant within each stratum" if observations.groups else "zero",
        )
    problem = problem._replace(basis=basis)
    if not problem.family.is_classifier:
        return _solve_least_squares(problem)
    start = None if warm_start is None else build_warm_start(problem, warm_start)
    if settings.use_firth:
        return _solve_firth(problem, start)
    return _solve_maximum_likelihood(problem, start)


def fit_submodel(
    solution: Solution, columns: Sequence[int], fixed_coefficients: Sequence[CoefficientIndex] = ()
) -> tuple[Separation, Minimum | None]:
    """Return the limit of the likelihood of a classifier's `solution` with only the raw `columns`.

    The `fixed_coefficients` are held at 0. They must belong to the last of `columns`, because only
    there is a working coefficient always equal to the raw one.
    """
    is_intercept_fixed = any(j == 0 for _, j in fixed_coefficients)
    has_intercept = solution.settings.has_intercept and not is_intercept_fixed
    problem = prepare_problem(
        solution.source, solution.settings._replace(has_intercept=has_intercept)
    )
    observations = problem.observations
    if observations.groups:  # column 0 is never estimated, and any thresholds always are
        thresholds = problem.basis.intercept
        columns = [*thresholds, *(j for j in columns if j and j not in thresholds)]
    basis = drop_dependent_columns(select_raw_columns(problem.basis, columns), observations.weights)
    return _fit_limit(problem._replace(basis=basis, fixed_coefficients=fixed_coefficients), None)


# Preparation


def build_settings(problem: Problem, options: FitOptions) -> SolverSettings:
    """Return the settings that `options` give `problem`, with penalty strengths of 0."""
    design = problem.design
    kind = problem.target.kind
    labels = problem.target.labels
    return SolverSettings(
        class_count=len(labels),
        has_intercept=design.has_intercept,
        column_names=design.names + (build_threshold_names(labels) if kind == "ordinal" else []),
        categorical_terms=[
            range(term.start, term.stop)
            for term in design.terms
            if term.factors and all(isinstance(f, CategoricalFactor) for f in term.factors)
        ],
        is_penalized=options.is_penalized,
        should_standardize=options.should_standardize,
        use_firth=options.firth,
        grouped_kind=kind if kind in GROUPED_KINDS else None,
        weights_repeat_rows=problem.sample.weights_repeat_rows,
    )


def build_observations(X: ColumnMatrix, sample: Sample, weights: Vector | None) -> Observations:
    """Return the observations of `sample`, which has the rows `X`. Its strata are the groups."""
    groups = () if sample.strata is None else sample.strata.codes
    return Observations(X, sample.y, weights, sample.offset, groups=groups)


def prepare_problem(
    observations: Observations,
    settings: SolverSettings,
    workers: Workers = SERIAL,
    centers: Vector = (),
) -> PreparedProblem:
    """Return the family, the null model and the columns, centered on `centers` if given."""
    if settings.grouped_kind:
        return prepare_grouped_problem(observations, settings, workers, centers)

    source = observations
    # A penalty identifies the coefficients of every class, so it needs no baseline class.
    family = select_family(settings.class_count, has_baseline=not settings.is_penalized)
    response_center = 0.0
    if not family.is_classifier:
        observations = _subtract_offset(observations)
        if settings.has_intercept:
            _, response_center, _ = estimate_quartiles(observations.y)
        observations = _center_response(observations, response_center)
    intercept = INTERCEPT_COLUMN if settings.has_intercept else {}
    return PreparedProblem(
        settings=settings,
        family=family,
        observations=observations,
        response_center=response_center,
        null_point=_fit_null_model(family, observations, settings.has_intercept),
        basis=center_columns(observations.X, intercept, centers=centers),
        workers=workers,
        source=source,
    )


def check_column_magnitudes(problem: PreparedProblem) -> None:
    """Raise DataError if the squares of a centered column would overflow or underflow."""
    X = problem.basis.X
    scales = problem.basis.column_scales
    suspect_columns = [m for m, scale in enumerate(scales) if not is_safe_to_square(scale)]
    if not suspect_columns:
        return
    absolute_sums = X.to_absolute().sum_columns(None)
    for m in suspect_columns:
        if absolute_sums[m]:  # sparse data have many empty columns, which are costly to extract
            name = problem.settings.column_names[problem.basis.kept_columns[m]]
            check_magnitude(name, X.get_column(m))


def build_held_out_loss(problem: PreparedProblem, observations: Observations) -> Loss:
    """Return the loss of other `observations`, for raw coefficients fitted to `problem`."""
    if not problem.family.is_classifier:
        observations = _center_response(_subtract_offset(observations), problem.response_center)
    elif problem.settings.grouped_kind:
        observations = select_grouped_family(problem.settings).arrange(observations).observations
    return Loss(problem.family, observations)


def _subtract_offset(observations: Observations) -> Observations:
    if observations.offset is None:
        return observations
    y = subtract_vectors(observations.y, observations.offset)
    return observations._replace(y=y, offset=None)


def _center_response(observations: Observations, center: float) -> Observations:
    return observations._replace(y=[value - center for value in observations.y])


def _fit_null_model(family: Family, observations: Observations, has_intercept: bool) -> Point:
    """Return the fit of the intercepts alone, or of no coefficients, with the offset."""
    _, y, weights, offset, *_ = observations
    if family.is_classifier:
        totals = observations.sum_class_weights(family.class_count)
        mean_offset = 0.0 if offset is None else compute_mean(offset, weights)
        predicted_totals = totals[-family.predictor_count :]
        intercepts = [log(total / totals[0]) - mean_offset for total in predicted_totals]
        if offset is None:  # the rows of a class are identical, so one weighted row replaces them
            y = range(family.class_count)
            weights = totals
    else:
        intercepts = [compute_mean(y, weights)]

    ones = ColumnMatrix.build_intercept(len(y))
    loss = Loss(family, Observations(ones, y, weights, offset), [1.0] * len(intercepts))
    if not has_intercept:
        intercepts = [0.0] * len(intercepts)
    elif offset is not None:
        intercepts = find_minimum(loss, intercepts).beta
    return loss.evaluate(intercepts)


def _build_null_start(problem: PreparedProblem) -> list[float]:
    return build_null_start(problem.basis, problem.null_point.beta)


def _build_minimum(
    problem: PreparedProblem, objective: RegressionObjective, result: NewtonResult
) -> Minimum:
    return Minimum(problem.basis, objective, result, _build_null_start(problem))


def _build_solution(
    problem: PreparedProblem,
    method: Method,
    raw_rows: list[list[float]],
    objective: RegressionObjective,
    point: Point,
    newton_result: NewtonResult | None,
    separation: Separation = NO_SEPARATION,
) -> Solution:
    coefficient_rows = [list(row) for row in raw_rows]
    coefficient_rows[0][0] += problem.response_center
    infinite_coefficients = separation.infinite_coefficients
    intercept = problem.basis.intercept
    minimum = None if newton_result is None else _build_minimum(problem, objective, newton_result)
    return Solution(
        method=method,
        settings=problem.settings,
        source=problem.source,
        coefficient_rows=coefficient_rows,
        kept_columns=problem.basis.kept_columns,
        dependencies=problem.basis.list_feature_dependencies(),
        separation=separation,
        separated_coefficients=[(k, j) for k, j in infinite_coefficients if j not in intercept],
        undetermined_coefficients=set(infinite_coefficients if method is Method.PRIOR else ()),
        loss=point.loss,
        null_loss=problem.null_point.loss,
        l1=problem.settings.l1,
        l2=problem.settings.l2,
        basis=problem.basis,
        objective=objective,
        point=point,
        minimum=minimum,
    )


# Penalized fits and least squares


def _solve_penalized(problem: PreparedProblem) -> Solution:
    settings = problem.settings
    path = RegularizationPath(problem)
    beta, newton_result = path.minimize(settings.l1, settings.l2)
    objective = path.build_objective(settings.l1, settings.l2)
    point = objective.evaluate(beta)
    has_offset = problem.observations.offset is not None
    if problem.family.is_classifier and problem.basis.intercept == INTERCEPT_COLUMN and has_offset:
        check_intercept(objective, beta)
    rows = center_classes(to_raw_rows(problem.basis, beta), settings)
    return _build_solution(problem, Method.PENALIZED, rows, objective, point, newton_result)


def build_ridge_solution(
    problem: PreparedProblem, raw_rows: list[list[float]], column_penalties: Sequence[float]
) -> Solution:
    """Return the solution that has `raw_rows`, which were fitted with `column_penalties`."""
    unpenalized = [0.0] * (problem.basis.X.column_count - len(column_penalties))
    l2 = [*column_penalties, *unpenalized] * len(raw_rows)
    objective = ElasticNet(build_loss(problem), (), l2)
    rows = center_classes(raw_rows, problem.settings)
    point = objective.evaluate([b for row in rows for b in problem.basis.to_working(row)])
    solution = _build_solution(problem, Method.PENALIZED, rows, objective, point, None)
    return solution._replace(column_penalties=column_penalties)


def _solve_least_squares(problem: PreparedProblem) -> Solution:
    loss = build_loss(problem)
    result = find_minimum(loss, _build_null_start(problem)).require_convergence()
    # The residuals of a nearly perfect fit are smaller than the last step, so recompute them.
    point = loss.evaluate(result.beta)
    rows = to_raw_rows(problem.basis, result.beta)
    return _build_solution(problem, Method.MAXIMUM_LIKELIHOOD, rows, loss, point, result)


# Maximum likelihood


def _solve_maximum_likelihood(problem: PreparedProblem, start: Start | None) -> Solution:
    separation, minimum = _fit_limit(problem, start)
    if minimum is not None and separation is NO_SEPARATION:
        basis, objective, result, *_ = minimum
        rows = to_raw_rows(basis, result.beta)
        problem = problem._replace(basis=basis)
        method = Method.MAXIMUM_LIKELIHOOD
        return _build_solution(problem, method, rows, objective, result.point, result)

    limit_rows = [[0.0] * problem.observations.X.column_count] * problem.family.predictor_count
    if minimum is not None:
        limit_rows = to_raw_rows(minimum.basis, minimum.result.beta)
    fit = fit_grouped_null_space if problem.settings.grouped_kind else fit_null_space
    rows, null_space_factor = fit(problem, separation, limit_rows)
    separation = separation._replace(margin_problem=None)  # which may have millions of rows
    loss = build_loss(problem)
    point = loss.evaluate([b for row in rows for b in problem.basis.to_working(row)])
    return _build_solution(problem, Method.PRIOR, rows, loss, point, None, separation)._replace(
        loss=0.0 if minimum is None else minimum.result.point.loss,
        minimum=minimum,
        null_space_factor=null_space_factor,
    )


def _solve_firth(problem: PreparedProblem, start: Start | None) -> Solution:
    likelihood = Likelihood(problem)
    start = start or find_start(likelihood)
    result = minimize_until_divergence(likelihood.loss, start, LOOSE_STEP_TOLERANCE)
    separation = NO_SEPARATION
    if not has_finite_maximum(likelihood.loss, result):
        separation = detect_separation(problem, likelihood.loss, result)
    if separation is not NO_SEPARATION:
        separation = find_overlap(problem, separation).separation

    assert isinstance(likelihood.objective, Firth)
    first_result = find_firth_minimum(likelihood.objective, _build_null_start(problem), result.beta)
    for refined, result, is_accurate in iter_refinements(likelihood, first_result):
        if is_accurate:
            point = result.point  # a last step on an approximate Hessian may overshoot
            rows = to_raw_rows(refined.problem.basis, point.beta)
            return _build_solution(
                refined.problem, Method.FIRTH, rows, refined.objective, point, result, separation
            )
    raise build_convergence_error()


def _fit_limit(problem: PreparedProblem, start: Start | None) -> tuple[Separation, Minimum | None]:
    """Return the separation of `problem`, and the minimum on its overlapping rows if it has any."""
    if problem.observations.groups:
        return _fit_grouped_limit(problem, start)
    problem = add_pure_indicators(problem)
    outcome: Separation | Minimum = NO_SEPARATION
    if problem.settings.categorical_terms:
        outcome = detect_pure_levels(problem)
    if outcome is NO_SEPARATION:
        outcome = _find_minimum_or_separation(problem, start)
    if isinstance(outcome, Minimum):
        return NO_SEPARATION, outcome

    overlap = find_overlap(problem, outcome)
    while overlap.problem is not None:
        outcome = _find_minimum_or_separation(overlap.problem, None)
        if isinstance(outcome, Minimum):
            return overlap.separation, outcome._replace(rows=overlap.rows)
        overlap = find_overlap(problem, overlap.extend_separation(outcome))
    return overlap.separation, None


def _fit_grouped_limit(
    problem: PreparedProblem, start: Start | None
) -> tuple[Separation, Minimum | None]:
    """Return `_fit_limit` for a grouped family, whose margins give any separation."""
    family = select_grouped_family(problem.settings)
    search = None
    is_maximum_proven = False
    if not family.is_plainly_separated(problem):
        likelihood, first_result = search = search_minimum(problem, start)
        is_maximum_proven = has_finite_maximum(likelihood.loss, first_result)

    separation = NO_SEPARATION
    rows = None
    if not is_maximum_proven:
        margins = family.build_margins(problem)
        separation, _ = _fit_limit(margins.problem, None)
        if separation is not NO_SEPARATION:
            separation, rows, remaining = find_grouped_overlap(problem, margins, separation)
            if remaining is None:
                return separation, None
            search = search_minimum(remaining, None)

    likelihood, first_result = search or search_minimum(problem, start)
    for refined, result, is_accurate in iter_refinements(likelihood, first_result):
        if is_accurate:
            minimum = _build_minimum(refined.problem, refined.objective, result)
            return separation, minimum._replace(rows=rows)
    raise build_convergence_error()


def _find_minimum_or_separation(
    problem: PreparedProblem, start: Start | None
) -> Minimum | Separation:
    """Return an accurate minimum of the loss, or the pairs to exclude if it has no finite one."""
    if start is not None and (refitted := try_refit(problem, start)):
        return refitted
    likelihood, first_result = search_minimum(problem, start)
    if not has_finite_maximum(likelihood.loss, first_result):
        separation = detect_separation(problem, likelihood.loss, first_result)
        if separation is not NO_SEPARATION:
            return separation

    # The minimum may still depend on few rows, or on saturated ones.
    for refined, result, is_accurate in iter_refinements(likelihood, first_result):
        minimum = _build_minimum(refined.problem, refined.objective, result)
        if is_accurate and is_well_determined(refined.loss, result):
            return minimum
        separation = detect_numerical_separation(
            refined.problem, refined.loss, result, NEGLIGIBLE_PROBABILITY
        )
        if separation is not NO_SEPARATION:
            return separation
        if is_accurate and is_stable_under_rounding(refined.loss, result):
            return minimum

    # With three or more classes, rounding in the larger probabilities can hide the small ones.
    if is_accurate and problem.family.predictor_count > 1:
        separation = detect_numerical_separation(
            refined.problem, refined.loss, result, UNRESOLVED_PROBABILITY
        )
        if separation is not NO_SEPARATION:
            return separation
    raise build_convergence_error()
