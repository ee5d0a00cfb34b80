"""Wide penalized fits satisfy the optimality conditions, without forming a large matrix."""

import math
import random

import pytest

from purelogit.linalg.column_groups import (
    CodedColumns,
    DenseColumn,
    LinearSplineColumns,
    SparseColumns,
)
from purelogit.linalg.column_matrix import ColumnMatrix
from purelogit.solvers import conjugate_gradient, selection
from purelogit.solvers.objective import Observations
from purelogit.solvers.selection import Solver, select_solver
from purelogit.solvers.solution import SolverSettings
from purelogit.solvers.solve import solve

ROW_COUNT = 150
WORD_COUNT = 220
LEVEL_COUNT = 30
PENALTIES = {"ridge": (0.0, 0.7), "lasso": (0.6, 0.0), "elastic net": (0.3, 0.5)}
each_class_count = pytest.mark.parametrize(
    "class_count",
    [pytest.param(0, marks=pytest.mark.slow), 2, pytest.param(3, marks=pytest.mark.slow)],
)


def generate_wide_observations(
    class_count, has_intercept=True, is_weighted=False, is_badly_scaled=False
):
    generator = random.Random(class_count)
    z = [generator.gauss(0, 1) for _ in range(ROW_COUNT)]
    if is_badly_scaled:  # a timestamp, and a tiny column that is nearly collinear with it
        first = [1.7e9 + 1e3 * value for value in z]
        second = [1e-5 * (value + generator.gauss(0, 0.01)) for value in z]
    else:
        first = z
        second = [value * value for value in z]
    words = [tuple(generator.sample(range(7, 7 + WORD_COUNT), generator.randrange(9))) for _ in z]
    leading_column = [1.0 if has_intercept else generator.random() for _ in z]
    bins = generator.choices(range(4), k=ROW_COUNT)
    fractions = [generator.random() for _ in z]
    word_values = None
    if is_weighted:
        word_values = [tuple(generator.uniform(1, 3) for _ in row) for row in words]
    groups = [
        DenseColumn(0, leading_column),
        DenseColumn(1, first),
        DenseColumn(2, second),
        LinearSplineColumns(3, 4, bins, fractions),
        SparseColumns(words, word_values),
        CodedColumns([7 + WORD_COUNT + generator.randrange(LEVEL_COUNT) for _ in z]),
    ]
    y = [value + generator.gauss(0, 1) for value in z]
    if class_count:
        y = [max(0, min(class_count - 1, math.floor(class_count / 2 + value))) for value in y]
    weights = [generator.choice([0.5, 1.0, 20.0]) for _ in z] if is_weighted else None
    offset = [generator.gauss(0, 1) for _ in z] if is_weighted and class_count == 2 else None
    X = ColumnMatrix(ROW_COUNT, 7 + WORD_COUNT + LEVEL_COUNT, groups)
    return Observations(X, y, weights, offset)


def fit_coefficients(class_count, observations, l1, l2, has_intercept=True, standardize=False):
    settings = SolverSettings(
        class_count, has_intercept, is_penalized=True, l1=l1, l2=l2, should_standardize=standardize
    )
    return solve(observations, settings).coefficient_rows


def compute_errors(class_count, observations, coefficient_rows):
    """Return p − y for each linear predictor, from the definition."""
    X, y, _, offset, *_ = observations
    etas = [X.matvec(beta) for beta in coefficient_rows]
    if not class_count:
        return [[eta - y_i for eta, y_i in zip(etas[0], y)]]
    if class_count == 2:
        zeros = [0.0] * ROW_COUNT
        etas = [zeros, [eta + offset_i for eta, offset_i in zip(etas[0], offset or zeros)]]
    totals = [sum(map(math.exp, scores)) for scores in zip(*etas)]
    errors = [
        [math.exp(eta) / total - (y_i == k) for eta, total, y_i in zip(scores, totals, y)]
        for k, scores in enumerate(etas)
    ]
    return errors[-len(coefficient_rows) :]


@pytest.fixture
def forbid_large_gram(monkeypatch):
    compute_gram = ColumnMatrix.gram

    def compute_small_gram(X, weights):
        assert X.column_count < 10
        return compute_gram(X, weights)

    monkeypatch.setattr(ColumnMatrix, "gram", compute_small_gram)


@each_class_count
@pytest.mark.parametrize(("l1", "l2"), PENALTIES.values(), ids=PENALTIES)
@pytest.mark.parametrize("variant", ["default", "weighted", "standardized", "no intercept"])
@pytest.mark.usefixtures("forbid_large_gram")
def test_solution_satisfies_optimality_conditions(class_count, l1, l2, variant):
    has_intercept = variant != "no intercept"
    standardize = variant == "standardized"
    observations = generate_wide_observations(class_count, has_intercept, variant == "weighted")
    rows = fit_coefficients(class_count, observations, l1, l2, has_intercept, standardize)
    weights = observations.weights or [1.0] * ROW_COUNT
    errors = compute_errors(class_count, observations, rows)
    column_count = observations.X.column_count
    for j in range(column_count):
        x = observations.X.get_column(j)
        scale = 0.0 if has_intercept and j == 0 else 1.0
        if standardize:
            mean = sum(x) / ROW_COUNT
            scale *= math.sqrt(sum((value - mean) ** 2 for value in x) / ROW_COUNT) or 1.0
        for beta, error in zip(rows, errors):
            gradient = sum(map(math.prod, zip(weights, x, error))) + l2 * scale**2 * beta[j]
            if beta[j]:
                assert gradient == pytest.approx(-math.copysign(l1 * scale, beta[j]), abs=1e-7)
            else:
                assert abs(gradient) <= l1 * scale + 1e-7
    if l1:
        assert 5 < sum(b != 0 for b in rows[0]) < column_count - 20


@each_class_count
@pytest.mark.parametrize(
    ("l1", "l2"),
    [
        pytest.param(0.0, 1.0, marks=pytest.mark.slow),
        pytest.param(0.0, 0.01, marks=pytest.mark.slow),
        (0.3, 0.5),
    ],
)
def test_conjugate_gradients_match_cholesky_on_badly_scaled_columns(
    monkeypatch, class_count, l1, l2
):
    observations = generate_wide_observations(class_count, is_badly_scaled=True)
    monkeypatch.setattr(selection, "MAX_CHOLESKY_FALLBACK", 0)
    iterative_rows = fit_coefficients(class_count, observations, l1, l2)
    monkeypatch.setattr(selection, "MAX_CHOLESKY_SIZE", 10**6)
    monkeypatch.setattr(selection, "MAX_CHOLESKY_FALLBACK", 10**6)
    direct_rows = fit_coefficients(class_count, observations, l1, l2)
    for iterative, direct in zip(iterative_rows, direct_rows):
        assert iterative == pytest.approx(direct, rel=1e-6, abs=1e-7)


def test_cholesky_is_fallback_when_conjugate_gradients_fail(monkeypatch):
    observations = generate_wide_observations(2)
    [expected] = fit_coefficients(2, observations, 0.0, 1.0)
    monkeypatch.setattr(conjugate_gradient, "MAX_PRODUCTS_PER_STEP", 1)
    assert fit_coefficients(2, observations, 0.0, 1.0) == [pytest.approx(expected, abs=1e-8)]


def test_dense_ridge_with_more_columns_than_rows_is_solved_in_row_space():
    generator = random.Random(1)
    scales = [10 ** generator.uniform(-2, 2) for _ in range(400)]
    features = [[scale * generator.gauss(1, 1) for _ in range(ROW_COUNT)] for scale in scales]
    X = ColumnMatrix.from_columns(ROW_COUNT, [[1.0] * ROW_COUNT, *features])
    observations = Observations(X, [i % 2 for i in range(ROW_COUNT)])
    rows = fit_coefficients(2, observations, 0.0, 50.0)
    gradient = X.rmatvec(compute_errors(2, observations, rows)[0])
    assert gradient == pytest.approx([0.0] + [-50.0 * b for b in rows[0][1:]], abs=1e-8)


@pytest.mark.usefixtures("forbid_large_gram")
def test_weak_ridge_divides_effect_between_nested_levels():
    # Only the ridge gives curvature between a level and its sublevels, so steps there look short.
    generator = random.Random(0)
    sublevels = generator.choices(range(220), k=2000)
    other_levels = generator.choices(range(242, 642), k=2000)
    levels = [220 + sublevel // 10 for sublevel in sublevels]
    X = ColumnMatrix(2000, 642, [CodedColumns(c) for c in (sublevels, levels, other_levels)])
    y = [math.sin(sublevel) + i % 2 for i, sublevel in enumerate(sublevels)]
    [beta] = fit_coefficients(0, Observations(X, y), 0.0, 1e-7, has_intercept=False)
    totals = [sum(beta[start : start + 10]) for start in range(0, 220, 10)]
    assert beta[220:242] == pytest.approx(totals, abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "is_dense", "has_l1", "is_approximate", "expected"),
    [
        ((500, 200), True, False, False, "EXACT_HESSIAN ROW_SPACE"),
        ((500, 200), True, True, True, "APPROXIMATE_HESSIAN EXACT_HESSIAN"),
        ((500, 201), True, False, False, "CONJUGATE_GRADIENT EXACT_HESSIAN ROW_SPACE"),
        ((1500, 300), False, False, False, "EXACT_HESSIAN ROW_SPACE"),
        ((100, 121), True, False, False, "ROW_SPACE"),
        ((100, 4000), True, True, False, "EXACT_HESSIAN"),
        ((100, 3000), False, True, False, "CONJUGATE_GRADIENT EXACT_HESSIAN"),
        ((100, 3001), False, False, False, "CONJUGATE_GRADIENT"),
    ],
)
def test_select_solver_applies_size_limits(shape, is_dense, has_l1, is_approximate, expected):
    row_count, column_count = shape
    X = ColumnMatrix(row_count, column_count, [])
    if is_dense:
        X = ColumnMatrix.from_columns(row_count, [[1.0] * row_count] * column_count)
    solvers = select_solver(X, 1, has_l1=has_l1, is_approximate=is_approximate)
    assert solvers == [Solver[name] for name in expected.split()]
