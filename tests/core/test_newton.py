"""Newton's method, on functions of one variable whose minimum is known."""

import math
from itertools import pairwise

import pytest

from purelogit.core.errors import ConvergenceError
from purelogit.core.newton import (
    CONVERGED,
    DIVERGING,
    STALLED,
    Objective,
    Point,
    Step,
    StoppingCriteria,
    minimize,
)
from tests.support.diagnostics import assert_raises_code


class ScalarObjective(Objective):
    """A function with its first two derivatives. It records each argument that it receives."""

    scales = (1.0,)

    def __init__(self, function, derivative, second_derivative):
        self.function = function
        self.derivative = derivative
        self.second_derivative = second_derivative
        self.arguments = []

    def evaluate(self, beta):
        self.arguments.append(beta[0])
        return Point(beta, self.function(beta[0]), [self.derivative(beta[0])])

    def compute_hessian(self, point):
        return [[self.second_derivative(point.beta[0])]]


def minimize_from(objective, start, **arguments):
    return minimize(objective, objective.evaluate([start]), **arguments)


def make_parabola():
    return ScalarObjective(lambda x: 2 * (x - 3) ** 2, lambda x: 4 * (x - 3), lambda x: 4.0)


def test_quadratic_converges_in_one_step():
    objective = make_parabola()
    result = minimize_from(objective, -5.0)
    assert result.status == CONVERGED
    assert result.beta == [3.0]
    assert objective.arguments == [-5.0, 3.0]


def test_convergence_is_quadratic():
    objective = ScalarObjective(lambda x: math.exp(x) - 2 * x, lambda x: math.exp(x) - 2, math.exp)
    assert minimize_from(objective, 1.0).beta == pytest.approx([math.log(2)], rel=1e-15)
    errors = [abs(x - math.log(2)) for x in objective.arguments]
    assert len(errors) > 3
    assert all(after < before**2 + 1e-15 for before, after in pairwise(errors))


def test_line_search_converges_when_full_newton_step_diverges():
    # On √(1 + x²), a full step goes from x to −x³.
    objective = ScalarObjective(
        lambda x: math.hypot(1, x), lambda x: x / math.hypot(1, x), lambda x: math.hypot(1, x) ** -3
    )
    result = minimize_from(objective, 2.0)
    assert objective.arguments[1] == pytest.approx(-8.0)
    assert result.status == CONVERGED
    assert result.beta == pytest.approx([0.0], abs=1e-15)


@pytest.mark.parametrize(
    ("limits", "expected_status"),
    [
        ({"divergence_decrement": 1e-6}, DIVERGING),
        ({"divergence_value": 0.01}, DIVERGING),
        ({}, STALLED),
    ],
)
def test_function_without_minimum_never_converges(limits, expected_status):
    objective = ScalarObjective(
        lambda x: math.exp(-x), lambda x: -math.exp(-x), lambda x: math.exp(-x)
    )
    result = minimize_from(objective, 0.0, criteria=StoppingCriteria(**limits))
    assert result.status == expected_status
    with assert_raises_code("no_convergence", ConvergenceError):
        result.require_convergence()


def test_wrong_gradient_stalls():
    objective = ScalarObjective(lambda x: 1e3 * x * x, lambda x: -x, lambda x: 1.0)
    assert minimize_from(objective, 1.0).status == STALLED


def test_custom_step_solver_replaces_newton_step():
    def solve_half_step(objective, point):
        return Step([-point.gradient[0] / 8])

    objective = make_parabola()
    result = minimize_from(objective, -5.0, step_solver=solve_half_step)
    assert objective.arguments[:4] == [-5.0, -1.0, 1.0, 2.0]
    assert result.require_convergence().beta == pytest.approx([3.0])
