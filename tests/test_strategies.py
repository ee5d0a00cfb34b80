"""The strategies keep their guarantees, shrink, and reach nontrivial examples."""

from functools import partial

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from purelogit import Matrix, textbook
from purelogit.core.cholesky import Cholesky
from purelogit.linalg.qr import compute_qr
from purelogit.strategies import (
    conformable_pairs,
    logistic_problems,
    matrices,
    positive_definite_matrices,
    softmax_problems,
    weighted_problems,
    well_conditioned_matrices,
)
from tests.support.diagnostics import assert_raises_code
from tests.support.parameters import mark_slow_except_first

PROBLEM_KINDS = ["any", "overlapping", "separated", "imbalanced", "extreme"]
SOFTMAX_KINDS = ["any", "overlapping", "imbalanced", "extreme"]


def assert_eigenvalues_within(A, low, high):
    identity = Matrix.identity(len(A))
    for shifted in (A - 0.999 * low * identity, 1.001 * high * identity - A):
        assert Cholesky(shifted.tolist()).min_pivot_ratio > 0


def is_dense(A):
    return min(A.shape) > 1 and all(A.flat)


def is_nontrivial_problem(problem):
    X, y, w = problem
    return len(w) > 2 and len(X) > 3 and set(y.flat) == {0, 1} and all(w.flat) and len(set(X)) > 2


@given(matrices(3, st.integers(2, 4), max_abs=0.5))
def test_matrices_have_the_requested_shape_and_bounds(A):
    assert A.shape in [(3, 2), (3, 3), (3, 4)]
    assert max(map(abs, A.flat)) <= 0.5


@given(conformable_pairs(max_size=3))
def test_conformable_pairs_can_be_multiplied(pair):
    A, B = pair
    assert max((A @ B).shape) <= 3


@given(positive_definite_matrices(max_condition=20))
def test_positive_definite_matrices_are_symmetric_with_bounded_eigenvalues(A):
    assert A == A.T
    assert_eigenvalues_within(A, 1, 20)


@pytest.mark.slow
@given(well_conditioned_matrices(max_condition=20))
def test_well_conditioned_matrices_have_bounded_singular_values(A):
    assert_eigenvalues_within(A.T @ A, 1, 20**2)


@pytest.mark.parametrize("kind", mark_slow_except_first(["any", "overlapping", "separated"]))
@given(st.data(), st.integers(2, 7), st.integers(2, 4), st.sampled_from([0.01, 0.5, 3, 1e6]))
def test_problems_are_within_their_bounds(kind, data, max_rows, max_cols, max_abs):
    problems = logistic_problems(kind, max_rows=max_rows, max_cols=max_cols, max_abs=max_abs)
    X, y, w = data.draw(problems)
    assert len(X) <= max_rows
    assert len(w) <= max_cols
    assert (X @ w).shape == y.shape
    assert set(X[:, 0].flat) == {1}
    assert set(y.flat) <= {0, 1}
    assert all(abs(x) <= max_abs for row in X for x in [*row[1:], *w.flat])


@given(logistic_problems("overlapping"))
def test_overlapping_problems_have_a_maximum_likelihood_estimate(problem):
    X, y, w = problem
    negatives = {row for row, label in zip(X, y.flat) if label == 0}
    positives = {row for row, label in zip(X, y.flat) if label == 1}
    basis, _ = compute_qr(list(zip(*(negatives & positives))))
    assert len(basis) == len(w)
    assert textbook.newton(X, y, tol=1e-8).converged


@given(st.data(), st.sampled_from([0.01, 1, 3]))
def test_separated_problems_are_separated_by_their_weights(data, max_abs):
    X, y, w = data.draw(logistic_problems("separated", max_abs=max_abs))
    assert set(y.flat) == {0, 1}
    assert all(score * (2 * label - 1) > 0 for score, label in zip((X @ w).flat, y.flat))


@pytest.mark.parametrize(
    "generate_problems",
    mark_slow_except_first(
        [partial(logistic_problems, kind) for kind in PROBLEM_KINDS]
        + [partial(softmax_problems, kind) for kind in SOFTMAX_KINDS]
        + [weighted_problems, lambda **limits: st.tuples(matrices(**limits))]
    ),
)
def test_row_counts_span_the_requested_range(generate_problems):
    row_counts = set()

    @given(generate_problems(min_rows=30, max_rows=130))
    def record_row_count(problem):
        row_counts.add(len(problem[0]))

    record_row_count()
    assert min(row_counts) == 30
    assert max(row_counts) <= 130
    assert any(50 < count < 110 for count in row_counts)


@pytest.mark.slow
@pytest.mark.parametrize("min_row_count", [33, 500])
def test_large_problems_are_found_and_shrink_to_the_fewest_rows(min_row_count):
    problems = logistic_problems(max_rows=500)
    X, _, _ = find(
        problems, lambda p: len(p.X) >= min_row_count, settings=settings(max_examples=100)
    )
    assert X.shape == (min_row_count, 1)


@pytest.mark.slow
@settings(max_examples=5)
@given(logistic_problems("separated", min_rows=3000, max_cols=30))
def test_thousands_of_rows_keep_their_guarantee(problem):
    X, y, w = problem
    assert 3000 <= len(X) <= 6000
    assert [score > 0 for score in (X @ w).flat] == y.flat


@pytest.mark.slow
@given(softmax_problems("overlapping", max_rows=20))
def test_overlapping_softmax_problems_have_spanning_points_in_every_class(problem):
    X, Y, W = problem
    classes = [{row for row, label in zip(X, column.flat) if label} for column in Y.columns()]
    basis, _ = compute_qr(list(zip(*set.intersection(*classes))))
    assert len(basis) == len(W)


@pytest.mark.slow
@given(logistic_problems("imbalanced", max_rows=80) | softmax_problems("imbalanced"))
def test_imbalanced_problems_have_a_rare_class(problem):
    counts = [column.sum() for column in problem.y.columns()]
    if len(counts) == 1:
        counts.append(len(problem.y) - counts[0])
    assert any(1 <= count <= len(problem.y) / 10 for count in counts)


@pytest.mark.slow
@given(logistic_problems("extreme") | softmax_problems("extreme", max_abs=0.01))
def test_extreme_problems_have_a_large_score(problem):
    X, _, w = problem
    assert round(max(map(abs, (X @ w).flat))) in (40, 750, 10_000)


@pytest.mark.slow
@given(weighted_problems("overlapping"))
def test_weighted_problems_have_a_positive_weight_for_each_row(problem):
    assert problem.row_weights.shape == problem.y.shape
    assert all(0.1 <= weight <= 5 for weight in problem.row_weights.flat)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (matrices(), Matrix([[0]])),
        (positive_definite_matrices(2), Matrix.identity(2)),
        (well_conditioned_matrices(2), Matrix.identity(2)),
        (logistic_problems().map(lambda problem: problem.X), Matrix([[1]])),
        (logistic_problems("overlapping").map(lambda problem: problem.X), Matrix([[1], [1]])),
        (logistic_problems("separated").map(lambda problem: problem.X), Matrix([[1, -1], [1, 1]])),
    ],
)
def test_examples_shrink_to_the_simplest(strategy, expected):
    assert find(strategy, lambda _: True, settings=settings()) == expected


@pytest.mark.parametrize(
    ("build_strategy", "code", "text"),
    [
        (lambda: matrices(0), "invalid_size", "rows"),
        (lambda: matrices(max_cols=0), "argument_below_minimum", "max_cols"),
        (lambda: conformable_pairs(max_abs=-1), "argument_below_minimum", "max_abs"),
        (
            lambda: well_conditioned_matrices(max_condition=0.5),
            "argument_below_minimum",
            "max_condition",
        ),
        (lambda: logistic_problems("split"), "unknown_problem_kind", ", ".join(PROBLEM_KINDS)),
        (lambda: logistic_problems("separated", max_cols=1), "argument_below_minimum", "max_cols"),
        (lambda: logistic_problems("imbalanced", max_rows=9), "argument_below_minimum", "max_rows"),
        (lambda: weighted_problems(min_rows=8, max_rows=7), "argument_below_minimum", "max_rows"),
        (lambda: matrices(min_rows=0), "argument_below_minimum", "min_rows"),
        (lambda: softmax_problems("separated"), "unknown_problem_kind", ", ".join(SOFTMAX_KINDS)),
    ],
)
def test_arguments_are_validated_before_any_draw(build_strategy, code, text):
    with assert_raises_code(code) as caught:
        build_strategy()
    assert text in caught.value.diagnostic.details.values()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strategy", "condition"),
    [
        (matrices(), lambda A: is_dense(A) and min(A.flat) < 0 < max(A.flat)),
        (matrices(), lambda A: any(x % 1 for x in A.flat)),
        (conformable_pairs(), lambda pair: is_dense(pair[0] @ pair[1])),
        (positive_definite_matrices(), is_dense),
        (well_conditioned_matrices(), lambda A: is_dense(A) and abs(A[0, 1] - A[1, 0]) > 0.1),
        (weighted_problems(), lambda problem: 0 in problem.row_weights.flat),
        (weighted_problems(), lambda problem: any(x % 1 for x in problem.row_weights.flat)),
        (logistic_problems("imbalanced"), lambda problem: problem.y.mean() > 0.5),
        (softmax_problems(), lambda problem: problem.y.shape[1] == 4),
        *[(logistic_problems(kind), is_nontrivial_problem) for kind in PROBLEM_KINDS],
    ],
)
def test_strategies_generate_nontrivial_examples(strategy, condition):
    generate_only = settings(max_examples=500, phases=[Phase.generate])
    assert condition(find(strategy, condition, settings=generate_only))
