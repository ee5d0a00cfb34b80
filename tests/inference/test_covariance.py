"""The accuracy of the covariance factor and of the profile likelihood on ill-conditioned data."""

import math
import random

import pytest
from pytest import approx

from purelogit.design.problem import build_table_problem, build_training_problem
from purelogit.inference.covariance import estimate_covariance, index_coefficients
from purelogit.inference.distributions import Z_95
from purelogit.inference.profile_likelihood import ProfileLikelihood
from purelogit.options import FitOptions, parse_options
from purelogit.parallel import SERIAL
from purelogit.pipeline import solve_problem
from purelogit.solvers.solution import Method
from purelogit.tables.sources import read_table
from tests.support.diagnostics import assert_raises_code, fit_quietly

TIMESTAMP = 1.7e9
PROFILE_WITH_COUNTS = {"weights": "w", "weights_are": "counts", "ci": "profile"}


def make_table(class_count=2, row_count=300, level_count=4, origin=0.0):
    generator = random.Random(0)
    return {
        "t": [origin + generator.randrange(100) for _ in range(row_count)],
        "g": [f"g{i % level_count:02}" for i in range(row_count)],
        "ward": [generator.randrange(5) for _ in range(row_count)],
        "y": [generator.randrange(class_count) for _ in range(row_count)],
    }


def solve_table(data, **keywords):
    """Return the problem, the solution and the options of a fit."""
    options = parse_options(FitOptions, keywords)
    problem = build_table_problem(read_table(data), options)
    return problem, solve_problem(problem, options, SERIAL), options


@pytest.mark.parametrize("errors", [{}, {"robust": True}, {"cluster": "ward"}])
@pytest.mark.parametrize(
    ("class_count", "model"), [(2, "logistic"), (3, "logistic"), (9, "linear")]
)
def test_factor_gives_accurate_standard_error_of_score_at_a_timestamp(class_count, model, errors):
    keywords = {"formula": "y ~ t + g", "model": model, **errors}
    problem, solution, options = solve_table(make_table(class_count, origin=TIMESTAMP), **keywords)
    covariance = estimate_covariance(problem, solution, options)
    factor = covariance.factor
    assert len(factor) <= len(index_coefficients(problem, solution)) == len(factor[0])
    if model == "logistic":
        assert covariance.df is None
    else:
        assert covariance.df == (4 if "cluster" in errors else 295)

    # The score at the timestamp is the intercept of the same fit with its origin there.
    std_error = math.hypot(*(vector[0] + TIMESTAMP * vector[1] for vector in factor))
    intercept_error, *_ = fit_quietly(make_table(class_count), **keywords).std_errors.values()
    assert std_error == approx(intercept_error, rel=1e-6)


def test_level_with_huge_variance_does_not_affect_other_robust_errors():
    data = {"g": list("aaaabbbb"), "y": [1, -1, 1, -1, 1e8, -1e8, 1e8, -1e8]}
    std_errors = fit_quietly(data, model="linear", robust=True).std_errors
    assert std_errors == approx({"intercept": 0.5, "g[b]": 0.5e8})


def test_single_cluster_is_rejected():
    data = make_table() | {"ward": [1] * 300}
    with assert_raises_code("single_cluster"):
        fit_quietly(data, formula="y ~ t", cluster="ward")


@pytest.mark.parametrize(("class_count", "level_count"), [(2, 4), (3, 4), (2, 35)])
@pytest.mark.parametrize(("term_index", "other_term"), [(1, "g"), (2, "t")])
def test_constraining_a_term_to_zero_equals_refitting_without_it(
    class_count, level_count, term_index, other_term
):
    data = make_table(class_count, 700, level_count, origin=TIMESTAMP)
    problem, solution, _ = solve_table(data, formula="y ~ t + g")
    term = problem.design.terms[term_index]
    indices = index_coefficients(problem, solution).values()
    coefficients = [(k, j) for k, j in indices if term.start <= j < term.stop]
    contrasts = solution.minimum.iter_contrasts(coefficients)
    statistic = ProfileLikelihood(solution.minimum).compute_test_statistic(list(contrasts))

    full_model = fit_quietly(data, formula="y ~ t + g")
    reduced_model = fit_quietly(data, formula=f"y ~ {other_term}")
    assert statistic == approx(reduced_model.deviance - full_model.deviance, rel=1e-6)


@pytest.mark.parametrize(
    ("held_out", "method"),
    [(set(), Method.MAXIMUM_LIKELIHOOD), ({3, 7}, Method.PRIOR)],
    ids=["overlapping", "separated"],
)
def test_warm_start_from_full_fit_does_not_change_a_fold(held_out, method):
    data = make_table(row_count=600)
    for i in range(3, 600, 4):  # rows 3 and 7 are the only events of the last level
        data["y"][i] = int(i in (3, 7))
    problem, full_solution, options = solve_table(data, formula="y ~ t + g")
    indices = [i for i in range(600) if i % 5 and i not in held_out]
    training = build_training_problem(problem, indices, None, options)

    cold = solve_problem(training, options, SERIAL)
    warm = solve_problem(training, options, SERIAL, warm_start=full_solution)
    assert warm.method == cold.method == method
    assert warm.coefficient_rows[0] == approx(cold.coefficient_rows[0], abs=1e-6)


def test_profile_interval_extends_to_where_a_level_has_no_curvature():
    data = {"g": list("aabb"), "w": [1e-3, 1e-3, 30, 30], "y": [0, 1, 0, 1]}
    model = fit_quietly(data, **PROFILE_WITH_COUNTS)
    limit = Z_95**2 / 2 / 1e-3 + 2 * math.log(2)  # the loss rises by w(|η| − 2 log 2)
    assert model.conf_low["intercept"] == approx(-limit)
    assert model.conf_high["intercept"] == approx(limit)


def test_profile_keeps_its_constraint_where_the_hessian_is_singular():
    data = {
        "x": [-0.12, 0.57, 0.15, 1.14, 2.04, -1.8, 2.17],
        "g": list("ccccacc"),
        "y": [1, 0, 0, 0, 1, 0, 0],
        "w": [0.001, 1, 30, 1, 30, 0.001, 0.001],
    }
    model = fit_quietly(data, formula="y ~ x + g - 1", **PROFILE_WITH_COUNTS)
    expected = [-1149.4095002569466, 843.23491721907]  # by bisection at 400 digits (mpmath)
    assert [model.conf_low["x"], model.conf_high["x"]] == approx(expected)
