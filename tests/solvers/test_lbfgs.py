"""L-BFGS and the sampled start save Hessians, and never change the result of Newton's method."""

import random

import pytest

from purelogit.core.cholesky import Cholesky
from purelogit.core.newton import minimize
from purelogit.linalg.column_matrix import ColumnMatrix
from purelogit.solvers.families import Binomial
from purelogit.solvers.lbfgs import Start, find_approximate_minimum, find_minimum, refine_start
from purelogit.solvers.objective import Loss, Observations

ROW_COUNT = 6000
COLUMN_COUNT = 20
ZEROS = [0.0] * COLUMN_COUNT


class CountingLoss(Loss):
    hessian_count = 0

    def compute_hessian(self, point, indices=None):
        self.hessian_count += 1
        return super().compute_hessian(point, indices)


@pytest.fixture(scope="module")
def observations():
    generator = random.Random(0)
    features = [[generator.gauss(0.5, 1) for _ in range(ROW_COUNT)] for _ in ZEROS[1:]]
    y = [int(a - b + generator.gauss(0, 2) > 0) for a, b in zip(features[0], features[1])]
    return Observations(ColumnMatrix.from_columns(ROW_COUNT, [[1.0] * ROW_COUNT, *features]), y)


@pytest.fixture(scope="module")
def optimum(observations):
    return find_minimum(Loss(Binomial(), observations, [1.0] * COLUMN_COUNT), ZEROS)


@pytest.fixture
def loss(observations):
    return CountingLoss(Binomial(), observations, [1.0] * COLUMN_COUNT)


def test_lbfgs_matches_newton_with_fewer_hessians(loss):
    expected = minimize(loss, loss.evaluate(ZEROS))
    newton_hessian_count = loss.hessian_count
    loss.hessian_count = 0
    result = find_minimum(loss, *refine_start(loss, Start(ZEROS)))
    assert loss.hessian_count <= 2 < newton_hessian_count
    assert result.beta == pytest.approx(expected.beta, abs=1e-13)


def test_wrong_initial_hessian_does_not_cause_false_convergence(loss, optimum):
    huge_hessian = Cholesky([[0.0] * j + [1e30] for j in range(COLUMN_COUNT)])  # all steps are tiny
    result = find_minimum(loss, ZEROS, huge_hessian)
    assert result.beta == pytest.approx(optimum.beta, abs=1e-13)
    assert result.factor.diagonal == pytest.approx(optimum.factor.diagonal)


def test_approximate_minimum_near_known_optimum_forms_no_hessian(loss, optimum):
    start = [b + 0.02 for b in optimum.beta]
    result = find_approximate_minimum(loss, start, optimum.factor, 1e-3)
    assert loss.hessian_count == 0
    assert result.point.value == pytest.approx(optimum.point.value, abs=1e-3)
