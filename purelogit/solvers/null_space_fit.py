"""Finite values for the coefficients that separated data do not determine.

β moves only within the null space, so the limit of the likelihood is unchanged. A separated row of
leverage h in that subspace gets 2h/(K − 1) pseudo-observations, divided among the K classes in
their overall proportions. The leverages depend on β, so the two are updated in turn.

The search starts at a point that the data define, and takes exact Newton steps. So its path, like
its result, does not depend on the baselines, or on the order, units or origins of the columns. The
exception is a direction that only saturated rows determine, such as a rare level with a row far to
each side of the boundary: rounding decides whether the Hessian resolves it and gives them leverage.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import log, sumprod

from ..core.cholesky import Factorization
from ..core.newton import (
    NewtonResult,
    Point,
    StoppingCriteria,
    minimize,
    search_line,
    solve_newton_step,
)
from ..core.type_aliases import Vector
from ..linalg.kernels import scale_vector, sum_vectors
from .basis import Combination, to_dense
from .lbfgs import find_approximate_minimum
from .objective import Loss, RegressionObjective, split_by_predictor
from .penalties import Penalty
from .solution import PreparedProblem, Separation
from .subspace import Subspace

MAX_ROUNDS = 4  # more change the held-out log loss by about 0.01, in either direction
# The next two are for each dimension of the null space.
START_EXCESS_LOSS = 0.5  # over its limit, at which the first leverages are computed
# A round is the last if its Newton decrement is within this fraction of the classes' entropy.
ROUND_TOLERANCE = 0.1
DECREMENT_TOLERANCE = 1e-12  # of a search that must converge, relative to the smallest weight


class _PseudoObservations(Penalty):
    """`loss`, in which `counts[i]` of row i's weight is divided among the classes by `proportions`.

    Moving weight from a row's class y to class k adds that weight times ηᵧ − ηₖ to the loss, which
    is linear in β. So no row needs to be repeated.
    """

    def __init__(self, loss: Loss, counts: Vector, proportions: Vector) -> None:
        super().__init__(loss)
        X, y, *_ = loss.observations
        self._gradient: list[float] = []
        for k, proportion in enumerate(proportions[1:], 1):
            moved_weights = [count * ((label == k) - proportion) for count, label in zip(counts, y)]
            self._gradient += X.rmatvec(moved_weights)

    def penalize(self, point: Point) -> Point:
        """Return `point` with the linear term added."""
        return point.add_penalty(sumprod(self._gradient, point.beta), self._gradient)


def fit_null_space(
    problem: PreparedProblem,
    separation: Separation,
    limit_rows: Sequence[Vector],
    proportions: Vector = (),
) -> tuple[list[list[float]], list[Combination]]:
    """Return finite raw coefficient rows, and a factor of their covariance in the null space.

    `limit_rows` maximize the limit of the likelihood. Their estimable coefficients are unchanged.
    The classes' `proportions` default to those of the observations.
    """
    if not proportions:
        totals = problem.observations.sum_class_weights(problem.family.class_count)
        proportions = scale_vector(totals, 1 / sum(totals))
    subspace = Subspace(problem, separation, limit_rows)
    result = _fit_pseudo_observations(subspace, _find_separating_point(subspace), proportions)

    vectors = [dict(enumerate(result.beta)), *result.factor.compute_inverse_factor()]
    change, *covariance_factor = subspace.convert_to_raw(vectors)
    beta = [b for row in limit_rows for b in row]
    for index, entry in change.items():
        beta[index] += entry
    rows = [list(row) for row in split_by_predictor(beta, problem.observations.X.column_count)]
    return rows, covariance_factor


def find_separating_direction(problem: PreparedProblem, separation: Separation) -> list[float]:
    """Return a raw direction in the null space that classifies each separated binary row."""
    column_count = problem.observations.X.column_count
    problem = problem._replace(observations=problem.observations._replace(offset=None))
    subspace = Subspace(problem, separation, [[0.0] * column_count])
    # A misclassified row costs at least log 2, so a smaller loss shows that there is none.
    criteria = StoppingCriteria(divergence_value=min(subspace.weights) / 2)
    start = subspace.loss.evaluate([0.0] * subspace.dimension)
    gamma = minimize(subspace.loss, start, criteria=criteria).beta
    [direction] = subspace.convert_to_raw([dict(enumerate(gamma))])
    return to_dense(direction, column_count)


def _find_separating_point(subspace: Subspace) -> NewtonResult:
    """Return a point on Newton's path toward the limit, where the separated rows' loss is near it.

    An outlier is saturated there, and so has no leverage. The path starts where the classes are
    most nearly equally probable, because the origin of the subspace is arbitrary.
    """
    start = _find_equal_classes_point(subspace)
    objective = subspace.restrict(subspace.loss)
    target_loss = subspace.compute_limit_loss() + START_EXCESS_LOSS * subspace.dimension
    criteria = StoppingCriteria(divergence_value=target_loss)
    return minimize(objective, objective.evaluate(start), criteria=criteria)


def _find_equal_classes_point(subspace: Subspace) -> list[float]:
    """Return the point at which the separated rows' classes are most nearly equally probable."""
    origin = [0.0] * subspace.dimension
    if subspace.has_zero_scores_at_origin:
        return origin
    weights = subspace.weights
    class_count = subspace.loss.family.class_count
    equal_classes = _PseudoObservations(subspace.loss, weights, [1 / class_count] * class_count)
    objective = subspace.restrict(equal_classes)
    # An outlier can make least squares the worse guess. Both lead to the same minimum.
    guesses = [origin, subspace.find_least_squares_point()]
    guess = min(guesses, key=lambda gamma: objective.evaluate(gamma).value)
    return _find_minimum(objective, guess).beta


def _fit_pseudo_observations(
    subspace: Subspace, start: NewtonResult, proportions: Vector
) -> NewtonResult:
    """Return the minimum with the pseudo-observations of the last round, searching from `start`."""
    entropy = -sum(proportion * log(proportion) for proportion in proportions)
    gamma, factor = start.point.beta, start.factor
    for round_index in range(MAX_ROUNDS):
        if round_index:
            factor = subspace.restrict(subspace.loss).factorize_hessian(Point(gamma, 0.0, []))
        leverages = subspace.compute_leverages(gamma, factor)
        counts = scale_vector(leverages, 2 / (len(proportions) - 1))
        loss = subspace.build_weighted_loss(sum_vectors([subspace.weights, counts]))
        objective = subspace.restrict(_PseudoObservations(loss, counts, proportions))
        point = objective.evaluate(gamma)
        step = solve_newton_step(objective, point)
        decrement = -sumprod(step.direction, point.gradient)
        gamma = (search_line(objective, point, step.direction, decrement) or point).beta
        if decrement <= ROUND_TOLERANCE * entropy * subspace.dimension:
            break
    return _find_minimum(objective, gamma, step.factor)


def _find_minimum(
    objective: RegressionObjective, start: list[float], factor: Factorization | None = None
) -> NewtonResult:
    """Return the minimum, or where rounding stalls the search, which is as valid a point."""
    min_weight = min([1.0, *(objective.observations.weights or ())])  # 1 for a pseudo-observation
    return find_approximate_minimum(objective, start, factor, DECREMENT_TOLERANCE * min_weight)
