"""The families and the objectives, against their definitions and finite differences."""

import math
import pickle
import random
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purelogit.core.cholesky import expand_symmetric
from purelogit.inference.profile_likelihood import ProfileLikelihood
from purelogit.linalg.column_matrix import BLOCK_ROWS
from purelogit.parallel import Workers
from purelogit.solvers.families import Binomial, Gaussian, Multinomial
from purelogit.solvers.firth import Firth
from purelogit.solvers.objective import Loss, Observations
from purelogit.solvers.penalties import ElasticNet
from purelogit.solvers.solution import SolverSettings
from purelogit.solvers.solve import solve
from purelogit.testing import check_gradient
from tests.support.approximation import differentiate
from tests.support.design_matrices import (
    build_matrix_and_rows,
    dot,
    generate_dense_and_coded_groups,
    generate_uniform,
)

COLUMN_COUNT = 7
MULTI_BLOCK_ROW_COUNT = 2 * BLOCK_ROWS + 5
FAMILIES = {
    "gaussian": Gaussian(),
    "binomial": Binomial(),
    "multinomial with baseline": Multinomial(3),
    "multinomial without baseline": Multinomial(3, has_baseline=False),
}
approx = partial(pytest.approx, rel=1e-9, abs=1e-9)
each_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
each_row_count = pytest.mark.parametrize(
    "row_count", [30, pytest.param(MULTI_BLOCK_ROW_COUNT, marks=pytest.mark.slow)]
)


def compute_reference_loss(family, y, etas):
    if not family.class_count:
        return (y - etas[0]) ** 2 / 2
    scores = [0.0] * (family.class_count - len(etas)) + etas
    return math.log(sum(map(math.exp, scores))) - scores[y]


def compute_log_determinant(A):
    if not A:
        return 0.0
    first_row, *other_rows = A
    pivot = first_row[0]
    schur_complement = [
        [x - row[0] * entry / pivot for x, entry in zip(row[1:], first_row[1:])]
        for row in other_rows
    ]
    return math.log(pivot) + compute_log_determinant(schur_complement)


def generate_problem(family, row_count):
    """Return weighted observations, the dense rows of their X, and some coefficients."""
    groups = generate_dense_and_coded_groups(row_count, random.Random(row_count))
    X, rows = build_matrix_and_rows(row_count, COLUMN_COUNT, groups)
    y = random.Random(6).choices(range(family.class_count or 5), k=row_count)
    weights = [1.5 + x for x in generate_uniform(row_count, 8)]
    offset = generate_uniform(row_count, 7) if family.predictor_count == 1 else None
    beta = generate_uniform(COLUMN_COUNT * family.predictor_count, 9)
    return Observations(X, y, weights, offset), rows, beta


@pytest.mark.slow
@each_family
@given(st.integers(0, 2), st.lists(st.floats(-8, 8), min_size=3, max_size=3))
def test_family_derivatives_match_finite_differences(family, y, etas):
    y %= family.class_count or 3
    etas = etas[: family.predictor_count]

    def compute_loss(at):
        losses, _ = family.evaluate([y], [[eta] for eta in at])
        return losses[0]

    def compute_gradient(at):
        _, derivatives = family.evaluate([y], [[eta] for eta in at])
        return [derivative[0] for derivative in derivatives]

    def compute_hessian_row(k, at):
        W = family.compute_curvature([[eta] for eta in at])
        return [W[max(k, m)][min(k, m)][0] * (1 if m == k else -1) for m in range(len(at))]

    assert compute_loss(etas) == approx(compute_reference_loss(family, y, etas))
    check_gradient(compute_loss, compute_gradient, etas)
    for k in range(len(etas)):
        check_gradient(
            lambda at, k=k: compute_gradient(at)[k], partial(compute_hessian_row, k), etas
        )


@pytest.mark.parametrize("family", [Binomial(), Multinomial(2)], ids=["binomial", "multinomial"])
def test_family_keeps_relative_accuracy_at_extreme_log_odds(family):
    losses, (derivatives,) = family.evaluate([1, 0, 1, 0], [[50.0, -50.0, -800.0, 1e300]])
    tiny = math.exp(-50)
    assert losses == pytest.approx([tiny, tiny, 800.0, 1e300], rel=1e-12, abs=0)
    assert derivatives == pytest.approx([-tiny, tiny, -1.0, 1.0], rel=1e-12, abs=0)
    curvature = family.compute_curvature([[50.0, 800.0]])[0][0]
    assert curvature == pytest.approx([tiny, 0.0], rel=1e-12, abs=0)


@each_family
@each_row_count
def test_elastic_net_value_gradient_and_hessian_match_definition(family, row_count):
    observations, rows, beta = generate_problem(family, row_count)
    _, y, weights, offset, *_ = observations
    size = len(beta)
    l1 = [0.25] * size
    l2 = [j / 2 for j in range(size)]
    direction = generate_uniform(size, 0)
    loss = Loss(family, observations, [1.0] * size)
    objective = ElasticNet(loss, l1, l2)
    point = objective.evaluate(beta)

    def compute_smooth_part(at):
        coefficient_rows = [at[j : j + COLUMN_COUNT] for j in range(0, size, COLUMN_COUNT)]
        total = 0.0
        for x, y_i, weight, offset_i in zip(rows, y, weights, offset or [0.0] * row_count):
            etas = [dot(x, coefficients) + offset_i for coefficients in coefficient_rows]
            total += weight * compute_reference_loss(family, y_i, etas)
        return [total + dot(l2, [b * b for b in at]) / 2]

    assert [point.value - dot(l1, map(abs, beta))] == approx(compute_smooth_part(beta))
    assert [dot(point.gradient, direction)] == differentiate(compute_smooth_part, beta, direction)

    H = expand_symmetric(objective.compute_hessian(point))
    expected = differentiate(lambda at: objective.evaluate(at).gradient, beta, direction)
    assert [dot(row, direction) for row in H] == expected
    expected = differentiate(lambda at: loss.evaluate(at).gradient, beta, direction)
    assert loss.multiply_hessian(point, direction) == expected

    indices = list(range(1, size, 3))
    submatrix = expand_symmetric(objective.compute_hessian(point, indices))
    assert submatrix == [approx([H[j][k] for k in indices]) for j in indices]


@pytest.mark.parametrize("family", [Binomial(), Multinomial(4)], ids=["binomial", "multinomial"])
@each_row_count
def test_firth_penalty_is_half_log_determinant_of_information(family, row_count):
    observations, _, beta = generate_problem(family, row_count)
    loss = Loss(family, observations, [1.0] * len(beta))

    def compute_penalty(at):
        information = expand_symmetric(loss.compute_hessian(loss.evaluate(at)))
        return [-compute_log_determinant(information) / 2]

    penalized = Firth(loss).evaluate(beta)
    unpenalized = loss.evaluate(beta)
    assert [penalized.value - unpenalized.value] == approx(compute_penalty(beta))
    direction = generate_uniform(len(beta), 0)
    derivative = dot(penalized.gradient, direction) - dot(unpenalized.gradient, direction)
    assert [derivative] == differentiate(compute_penalty, beta, direction)


def copy_by_pickling(value):
    return pickle.loads(pickle.dumps(value))


class PicklingWorkers(Workers):
    """Serial workers that pickle every block, task and result, as worker processes would."""

    def map_blocks(self, task, blocks, args=(), pass_count=1):
        task, blocks, args = copy_by_pickling((task, blocks, args))
        return iter(copy_by_pickling([task(block, *args) for block in blocks]))


@pytest.mark.parametrize("family", [Binomial(), Multinomial(3)], ids=["binomial", "multinomial"])
def test_pickled_tasks_and_profile_give_identical_results(family):
    observations, _, beta = generate_problem(family, MULTI_BLOCK_ROW_COUNT)
    settings = SolverSettings(family.class_count, has_intercept=True, use_firth=True)
    solution = solve(observations, settings)
    assert solve(observations, settings, PicklingWorkers()).point.beta == solution.point.beta

    compute_statistic = ProfileLikelihood(solution.minimum).compute_test_statistic
    contrasts = [[1.0] + [0.0] * (len(beta) - 1)]
    assert copy_by_pickling(compute_statistic)(contrasts) == compute_statistic(contrasts)
