"""Searching for a maximum of the likelihood that may not exist, and proving that it does.

At any β, let Δη be the change that a full Newton step makes to a row's linear predictors, and p
the row's probabilities. If Δηₖ − p·Δη > −1 for every row and each of its wrong classes k, then the
linearized residuals after the step are orthogonal to X and have the signs of the labels. Separated
data have no such residuals, so the maximum exists. If the loss couples rows, the linearized
residuals are computed directly.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.solvers.firth", "purelogit.solvers.penalties"]

from collections.abc import Iterator, Sequence
from math import inf, sqrt

from ..core.compat import EPS
from ..core.newton import (
    NOISE_TOLERANCE,
    STEP_TOLERANCE,
    NewtonResult,
    StoppingCriteria,
    build_convergence_error,
    measure_step,
)
from ..core.type_aliases import Vector
from ..core.vectors import combine_columns, multiply_elementwise
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import apply_weights, compute_absolute, subtract_vectors
from .basis import Basis, build_null_start, orthogonalize_basis
from .families import Binomial, Family, get_class_indices, prepend_baseline
from .firth import Firth
from .lbfgs import Start, factorize_null_hessian, find_minimum, refine_start
from .objective import (
    Loss,
    Observations,
    RegressionObjective,
    RowBlock,
    add_class_offsets,
    compute_linear_predictors,
    compute_step_scales,
    split_by_predictor,
)
from .penalties import Constrained
from .solution import PreparedProblem, RowClassPair
from .tolerances import (
    ACCEPTABLE_PIVOT_RATIO,
    LOOSE_STEP_TOLERANCE,
    MIN_PROOF_PIVOT_RATIO,
    SATURATED_PROBABILITY,
    STRICT_PIVOT_RATIO,
)

PROOF_THRESHOLD = -0.5  # in place of −1, to leave room for rounding
MIN_SEPARATING_MARGIN = 0.01  # in log odds
# The most curvature that saturated rows could give a coefficient, per unit of weight and scale².
SATURATED_CURVATURE = 10 * SATURATED_PROBABILITY

# The search for a separating start. These constants affect only speed.
LOSS_SAMPLE_SIZE = 100
NEAR_SEPARATION_LOSS_RATIO = 0.1
BOUNDARY_ROWS_PER_COEFFICIENT = 20
MAX_BOUNDARY_ROUNDS = 6

MAX_REFINEMENTS = 9
STRICT_PIVOT_REFINEMENTS = 3  # after so many, an acceptable pivot ratio replaces a good one
DIVERGENCE_CHECK_REFINEMENTS = 2  # after so many, a search no longer stops early
CURVATURE_FLOOR: float = EPS**4  # keeps the weight of a saturated row positive


class Likelihood:
    """The `loss` of `problem`, and the `objective` to minimize in its working columns."""

    def __init__(self, problem: PreparedProblem) -> None:
        self.problem = problem
        self.loss = build_loss(problem)
        self.objective: RegressionObjective = self.loss
        if problem.settings.use_firth:
            self.objective = Firth(self.loss)
        elif problem.fixed_coefficients:
            self.objective = Constrained(self.loss, [], problem.find_fixed_indices())


def build_loss(problem: PreparedProblem) -> Loss:
    """Return the loss in the working columns."""
    observations = problem.observations._replace(X=problem.basis.X)
    scales = compute_step_scales(problem.family, observations, problem.basis.column_scales)
    return Loss(problem.family, observations, scales, problem.workers)


def to_raw_rows(basis: Basis, beta: Vector) -> list[list[float]]:
    """Return the raw coefficients of each linear predictor, given the working `beta`."""
    return [basis.to_raw(row) for row in split_by_predictor(beta, basis.X.column_count)]


def add_pure_indicators(problem: PreparedProblem) -> PreparedProblem:
    """Return `problem` with a categorical term for each 0/1 column in which a value lacks a class.

    Counting then finds the rows that it separates, several times faster than a diverging search.
    """
    terms = list(problem.settings.categorical_terms)
    skipped_columns = {j for term in terms for j in term}.union(problem.basis.intercept)
    for j, values in problem.observations.X.dense_columns:
        if j not in skipped_columns and _is_pure_indicator(values, problem):
            terms.append(range(j, j + 1))
    return problem._replace(settings=problem.settings._replace(categorical_terms=terms))


def search_minimum(
    problem: PreparedProblem, start: Start | None
) -> tuple[Likelihood, NewtonResult]:
    """Return the likelihood, and the result of a search that stops early if it diverges."""
    likelihood = Likelihood(problem)
    tolerance = STEP_TOLERANCE if start is None else LOOSE_STEP_TOLERANCE
    start = start or find_start(likelihood)
    return likelihood, minimize_until_divergence(likelihood.objective, start, tolerance)


def find_start(likelihood: Likelihood) -> Start:
    """Return the null model, refined on a sample of the rows unless coefficients are fixed."""
    problem = likelihood.problem
    null_beta = build_null_start(problem.basis, problem.null_point.beta)
    if problem.fixed_coefficients:
        return Start(null_beta)
    null_start = Start(null_beta, factorize_null_hessian(problem))
    start = refine_start(likelihood.loss, null_start)
    if start is not null_start and _is_nearly_separating(problem, likelihood.loss, start.beta):
        return _find_separating_start(likelihood.loss, start.beta) or start
    return start


def iter_refinements(
    likelihood: Likelihood, result: NewtonResult
) -> Iterator[tuple[Likelihood, NewtonResult, bool]]:
    """Yield `result`, then that of a search in each better basis, and whether it is accurate."""
    use_firth = likelihood.problem.settings.use_firth
    for attempt in range(MAX_REFINEMENTS):
        is_strict = attempt < STRICT_PIVOT_REFINEMENTS
        min_pivot_ratio = STRICT_PIVOT_RATIO if is_strict else ACCEPTABLE_PIVOT_RATIO
        is_accurate = result.converged and result.factor.min_pivot_ratio > min_pivot_ratio
        yield likelihood, result, is_accurate

        likelihood, beta = _precondition_likelihood(likelihood, result)
        should_check_divergence = attempt < DIVERGENCE_CHECK_REFINEMENTS and not use_firth
        result = minimize_until_divergence(
            likelihood.objective,
            Start(beta),
            divergence_decrement=EPS if should_check_divergence else None,
        )


def minimize_until_divergence(
    objective: RegressionObjective,
    start: Start,
    step_tolerance: float = STEP_TOLERANCE,
    divergence_decrement: float | None = SATURATED_PROBABILITY,
) -> NewtonResult:
    """Return the result of minimizing `objective`, stopping early if the coefficients diverge."""
    criteria = build_divergence_criteria(
        objective.observations, step_tolerance, divergence_decrement
    )
    return find_minimum(objective, start.beta, start.factor, criteria)


def build_divergence_criteria(
    observations: Observations,
    step_tolerance: float,
    divergence_decrement: float | None = SATURATED_PROBABILITY,
) -> StoppingCriteria:
    """Return criteria that also stop a search on `observations` if the coefficients diverge.

    `divergence_decrement` is relative to the smallest row weight. None turns the early stop off,
    as an objective with a penalty requires.
    """
    if divergence_decrement is None:
        return StoppingCriteria(step_tolerance)
    min_weight = min(observations.weights or [1.0])
    divergence_value = -inf
    if observations.offset is None:
        # A misclassified row costs at least log 2, so a smaller loss shows that there is none.
        divergence_value = min_weight / 2
    return StoppingCriteria(
        step_tolerance,
        divergence_decrement=min_weight * divergence_decrement,
        divergence_value=divergence_value,
    )


def has_finite_maximum(loss: Loss, result: NewtonResult) -> bool:
    """Return whether `result` proves that the maximum exists, and not merely by rounding."""
    return is_existence_proven(loss, result) and is_well_determined(loss, result)


def is_existence_proven(loss: Loss, result: NewtonResult) -> bool:
    """Return whether the last step of `result` satisfies the module's condition in every row."""
    if not result.factor.min_pivot_ratio > MIN_PROOF_PIVOT_RATIO:
        return False
    if loss.compute_eta_bound(result.step) < -PROOF_THRESHOLD / 2:  # no pass over the rows needed
        return True
    if loss.observations.groups:
        ratios = loss.blocks.map(_find_min_ratio, loss.family, result.point.beta, result.step)
        return min(ratios) > PROOF_THRESHOLD
    return not find_unproven_pairs(loss, result, 0.0)


def is_well_determined(loss: Loss, result: NewtonResult) -> bool:
    """Return whether each coefficient has more curvature than saturated rows alone could give."""
    max_weight = max(loss.observations.weights or [1.0])
    threshold = sqrt(SATURATED_CURVATURE * max_weight)
    diagonal = result.factor.diagonal
    return all(entry > threshold * scale for entry, scale in zip(diagonal, loss.scales))


def find_unproven_pairs(
    loss: Loss, result: NewtonResult, min_probability: float
) -> set[RowClassPair]:
    """Return the pairs that fail the condition, or whose probability is below `min_probability`."""
    family = loss.family
    probabilities = family.compute_means(loss.blocks.compute_etas(result.point.beta))
    changes = prepend_baseline(family, compute_linear_predictors(loss.observations.X, result.step))
    weighted_changes = [multiply_elementwise(p, c) for p, c in zip(probabilities, changes)]
    mean_changes = combine_columns(weighted_changes, [1.0] * family.class_count)
    pairs = set()
    for k in range(family.class_count):
        rows = zip(loss.observations.y, probabilities[k], changes[k], mean_changes)
        for i, (label, p, change, mean_change) in enumerate(rows):
            if label == k:
                continue
            # A pair whose probability is exactly 0 contributed nothing to the step.
            if p < min_probability or (p and not change - mean_change > PROOF_THRESHOLD):
                pairs.add((i, k))
    return pairs


def is_separating(loss: Loss, beta: Vector) -> bool:
    """Return whether Xβ, without the offset, clearly ranks every row's true class first."""
    etas = compute_linear_predictors(loss.observations.X, beta)
    etas = add_class_offsets(etas, loss.observations.class_offsets)
    margins = compute_margins(loss.family, loss.observations.y, etas)
    return all(margin > MIN_SEPARATING_MARGIN for margin in margins)


def compute_margins(family: Family, y: Vector, etas: Sequence[Vector]) -> list[float]:
    """Return the log odds of each row's true class against its most probable wrong class.

    >>> compute_margins(Binomial(), [1, 0], [[2.0, 3.0]])
    [2.0, -3.0]
    """
    if len(etas) == 1:
        return [eta if label else -eta for eta, label in zip(etas[0], y)]
    scores = [list(class_scores) for class_scores in prepend_baseline(family, etas)]
    true_scores = []
    for i, label in enumerate(get_class_indices(y)):
        true_scores.append(scores[label][i])
        scores[label][i] = -inf
    return subtract_vectors(true_scores, list(map(max, *scores)))


def is_stable_under_rounding(loss: Loss, result: NewtonResult) -> bool:
    """Return whether the rounding error of the gradient moves the minimum only negligibly.

    Rows that are confidently misclassified have large gradients that cancel, and no curvature.
    """
    magnitudes = loss.blocks.sum(_compute_gradient_magnitudes, loss.family, result.point.beta)
    errors = [EPS * size / entry / entry for size, entry in zip(magnitudes, result.factor.diagonal)]
    return measure_step(loss.scales, result.beta, errors) <= NOISE_TOLERANCE


def check_intercept(objective: RegressionObjective, beta: Vector) -> None:
    """Raise ConvergenceError if extreme offsets leave the unpenalized intercept undetermined."""
    X, y, weights, *_ = objective.observations
    ones = ColumnMatrix.build_intercept(X.row_count)
    fitted_etas = objective.blocks.compute_etas(beta)[0]
    loss = Loss(Binomial(), Observations(ones, y, weights, fitted_etas), [1.0])
    if not is_stable_under_rounding(loss, find_minimum(loss, [0.0]).require_convergence()):
        raise build_convergence_error()


def _is_nearly_separating(problem: PreparedProblem, loss: Loss, beta: list[float]) -> bool:
    """Return whether `beta` leaves little of the null model's loss, by a sample of the rows."""
    observations = loss.observations
    if observations.groups or observations.offset is not None:
        return False
    sample = observations.take_sample(observations.sample_rows(LOSS_SAMPLE_SIZE))
    max_loss = NEAR_SEPARATION_LOSS_RATIO * problem.null_point.loss
    return Loss(loss.family, sample).evaluate(beta).value < max_loss


def _find_separating_start(loss: Loss, beta: list[float]) -> Start | None:
    """Return a start that classifies every row, or None if the rows seem to overlap.

    Only the rows of lowest margin hold back a diverging search, so it runs on those alone, and adds
    others for as long as its result misclassifies any.
    """
    family, observations = loss.family, loss.observations
    boundary_rows: set[int] = set()
    start = None
    for _ in range(MAX_BOUNDARY_ROUNDS):
        margins = compute_margins(family, observations.y, loss.blocks.compute_etas(beta))
        if start is not None and min(margins) > MIN_SEPARATING_MARGIN:
            return start
        ranked_rows = sorted(range(len(margins)), key=margins.__getitem__)
        boundary_rows.update(ranked_rows[: BOUNDARY_ROWS_PER_COEFFICIENT * len(beta)])
        boundary_loss = Loss(family, observations.take_rows(sorted(boundary_rows)), loss.scales)
        result = minimize_until_divergence(boundary_loss, Start(beta))
        if not is_separating(boundary_loss, result.beta):
            break
        beta = result.beta
        start = Start(beta, result.factor)
    return None


def _precondition_likelihood(
    likelihood: Likelihood, result: NewtonResult
) -> tuple[Likelihood, list[float]]:
    """Return the likelihood in a basis that suits the curvature at `result`, and its β there."""
    problem = likelihood.problem
    etas = likelihood.loss.blocks.compute_etas(result.point.beta)
    family = problem.family.bind(problem.observations.y, problem.observations.groups)
    curvature = family.compute_curvature(etas)
    traces = combine_columns([row[-1] for row in curvature], [1.0] * len(curvature))
    weights = apply_weights(
        [trace + CURVATURE_FLOOR for trace in traces], problem.observations.weights
    )
    basis = orthogonalize_basis(problem.basis, weights)
    beta = [b for row in to_raw_rows(problem.basis, result.beta) for b in basis.to_working(row)]
    return Likelihood(problem._replace(basis=basis)), beta


def _is_pure_indicator(values: Vector, problem: PreparedProblem) -> bool:
    """Return whether `values` are 0 or 1, and one lacks a class. A few rows usually refute it."""
    pairs = set()
    for value, label in zip(values, problem.observations.y):
        pairs.add((value, label))
        if value not in (0.0, 1.0) or len(pairs) == 2 * problem.family.class_count:
            return False
    return True


def _compute_gradient_magnitudes(block: RowBlock, family: Family, beta: Vector) -> list[float]:
    """Return the sum of the magnitudes of the terms in each entry of the gradient."""
    X = block.load_matrix().to_absolute()
    derivatives = block.compute_derivatives(family, beta)
    return block.apply_chain_rule(X, [compute_absolute(d) for d in derivatives])


def _find_min_ratio(block: RowBlock, family: Family, beta: Vector, step: Vector) -> float:
    """Return the lowest ratio of the linearized change in a row's residual to that residual."""
    [residuals] = block.compute_derivatives(family, beta)
    [changes] = block.multiply_hessian(family, beta, [block.load_matrix().matvec(step)])
    return min([change / r for change, r in zip(changes, residuals) if r], default=0.0)
