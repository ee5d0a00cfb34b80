"""A fold that starts from the full fit has the same result as one that starts from nothing."""

import math
import random

import pytest

from purelogit.core.special import sigmoid
from purelogit.linalg.column_matrix import ColumnMatrix
from purelogit.solvers import warm_start
from purelogit.solvers.objective import Loss, Observations
from purelogit.solvers.solution import Method, SolverSettings
from purelogit.solvers.solve import solve

ROW_COUNT = 2000
TRAINING_ROWS = [i for i in range(ROW_COUNT) if i % 5 != 2]


def generate_columns(class_count=2, feature_count=2):
    """Return an intercept and the features, and classes that depend on the first two."""
    generator = random.Random(3)
    features = [[generator.gauss() for _ in range(ROW_COUNT)] for _ in range(feature_count)]
    y = [
        sum(generator.random() < sigmoid(a - b) for _ in range(class_count - 1))
        for a, b in zip(*features[:2])
    ]
    return [[1.0] * ROW_COUNT, *features], y


def fit_fold_twice(columns, y, monkeypatch):
    """Return a fold's solutions from nothing and from the full fit, and the latter's Hessians."""
    observations = Observations(ColumnMatrix.from_columns(ROW_COUNT, columns), y)
    names = [f"x{j}" for j in range(len(columns))]
    settings = SolverSettings(max(y) + 1, has_intercept=True, column_names=names)
    full_solution = solve(observations, settings)
    assert full_solution.method is Method.MAXIMUM_LIKELIHOOD
    training = observations.take_rows(TRAINING_ROWS)
    cold = solve(training, settings)

    hessian_row_counts = []
    compute_hessian = Loss.compute_hessian

    def record_hessian(loss, *arguments):
        hessian_row_counts.append(loss.observations.row_count)
        return compute_hessian(loss, *arguments)

    monkeypatch.setattr(Loss, "compute_hessian", record_hessian)
    return cold, solve(training, settings, warm_start=full_solution), hessian_row_counts


def assert_same_solution(warm, cold):
    assert warm.method is cold.method
    assert warm.coefficient_rows == [pytest.approx(row, abs=2e-6) for row in cold.coefficient_rows]


@pytest.mark.parametrize("class_count", [2, 3])
def test_long_fold_forms_no_hessian_of_all_its_rows(class_count, monkeypatch):
    # With only a few columns, a Hessian would be cheaper than the passes that it saves.
    columns, y = generate_columns(class_count, feature_count=12)
    cold, warm, hessian_row_counts = fit_fold_twice(columns, y, monkeypatch)
    assert_same_solution(warm, cold)
    assert max(hessian_row_counts) < len(TRAINING_ROWS) / 4


@pytest.mark.parametrize("has_step_limits", [True, False], ids=["step limits", "proof alone"])
def test_separation_is_found_when_only_held_out_rows_overlap(has_step_limits, monkeypatch):
    if not has_step_limits:
        monkeypatch.setattr(warm_start, "LAST_STEP_TOLERANCE", math.inf)
        monkeypatch.setattr(warm_start, "MAX_STEP_RATIO", math.inf)
    columns, _ = generate_columns()
    y = [int(x > 0) if i % 10 != 2 else int(x <= 0) for i, x in enumerate(columns[1])]
    cold, warm, _ = fit_fold_twice(columns, y, monkeypatch)
    assert warm.method is cold.method is Method.PRIOR


@pytest.mark.parametrize("seed", range(8))
def test_fold_moves_a_coefficient_that_held_out_outliers_fixed(seed, monkeypatch):
    columns, y = generate_columns()
    generator = random.Random(seed)
    noise = [generator.gauss() for _ in range(ROW_COUNT)]
    for row, label in ((2, 0), (7, 1)):
        noise[row] = 1e5
        y[row] = label
    cold, warm, _ = fit_fold_twice([*columns, noise], y, monkeypatch)
    assert_same_solution(warm, cold)


@pytest.mark.parametrize("seed", [7, 17, 19, 23, 26, 27])
def test_coefficient_of_rare_indicator_is_accurate(seed, monkeypatch):
    columns, y = generate_columns()
    generator = random.Random(seed)
    indicator = [float(generator.random() < 0.01) for _ in range(ROW_COUNT)]
    cold, warm, _ = fit_fold_twice([*columns, indicator], y, monkeypatch)
    assert_same_solution(warm, cold)
