"""The reference optimum of a run, for built-in objectives and for a user's."""

from itertools import batched
from random import Random

import pytest

from purelogit import Matrix, plots, textbook
from purelogit.examples import two_classes
from purelogit.optimum import find_optimum
from tests.support.diagnostics import fit_quietly
from tests.support.paths import TWO_CLASSES


def find_custom_optimum(objective, X, y):
    return find_optimum(textbook.run(textbook.ascent_step, X, y, steps=5, objective=objective))


def test_custom_ridge_objective_has_the_optimum_of_a_ridge_fit():
    def compute_objective(X, y, w):
        return textbook.log_likelihood(X, y, w) - 5 / 2 * w[1:].dot(w[1:])

    X, y = two_classes()
    optimum = find_custom_optimum(compute_objective, X, y)
    expected = list(fit_quietly(TWO_CLASSES, l2=5).coefficients.values())
    # The central differences have a truncation error of order h² = 1e-6.
    assert optimum.weights == pytest.approx(expected, rel=1e-5)
    assert optimum.objective == pytest.approx(compute_objective(X, y, Matrix.column(expected)))
    assert optimum.note.code == "local_optimum"


def test_custom_objective_with_a_flat_direction_has_no_optimum():
    X, y = two_classes()
    optimum = find_custom_optimum(
        lambda X, y, w: textbook.log_likelihood(X, y, w), X.hstack(X[:, 1]), y
    )
    assert optimum.weights is optimum.objective is None
    assert optimum.note.code == "no_strict_minimum"


@pytest.mark.parametrize(("l2", "code"), [(0.1, "local_optimum"), (0, "no_strict_minimum")])
def test_search_on_many_weights_costs_a_few_hessians(l2, code):
    generator = Random(0)
    X = Matrix([[1, *(generator.gauss() for _ in range(15))] for _ in range(20)])  # separable
    y = [0, 1] * 10
    evaluated_weights = []

    def compute_cost(X, y, w):
        evaluated_weights.append(w)
        return -textbook.log_likelihood(X, y, w, l2=l2)

    optimum = find_custom_optimum(compute_cost, X, y)
    assert optimum.note.code == code
    assert len(evaluated_weights) < 14 * (2 * 16**2)
    if l2:
        assert optimum.weights == pytest.approx(textbook.newton(X, y, l2=l2).weights.flat, abs=1e-5)


def test_optimum_is_found_when_the_loss_at_zero_is_huge():
    X = [[1, -1], [1, 0], [1, 1]]
    y = [1e7 - 2, 1e7, 1e7 + 2]
    settings = {"start": [1e7, 1.5], "objective": lambda *problem: textbook.squared_error(*problem)}
    optimum = find_optimum(textbook.linear_descent(X, y, steps=0, **settings))
    assert optimum.weights == pytest.approx([1e7, 2])


def test_runs_on_one_problem_share_one_search():
    evaluated_weights = []

    def compute_cost(X, y, w):
        evaluated_weights.append(w)
        return -textbook.log_likelihood(X, y, w)

    X, y = two_classes()
    traces = [textbook.gradient_ascent(X, y, steps=k, objective=compute_cost) for k in (1, 2, 3)]
    evaluation_counts = []
    for drawn_traces in (traces[-1:], traces):
        evaluated_weights.clear()
        assert "at the optimum" in str(plots.objective(*drawn_traces))
        evaluation_counts.append(len(evaluated_weights))
    assert evaluation_counts[1] < 1.2 * evaluation_counts[0]


def test_custom_objective_is_not_searched_on_a_large_problem():
    optimum = find_custom_optimum(lambda X, y, w: -w.dot(w), Matrix.ones(100, 45), [0, 1] * 50)
    assert optimum.weights is None
    assert optimum.note.code == "problem_too_large"


@pytest.mark.parametrize(
    ("X", "y", "code"),
    [
        ([[1, 1], [1, 2], [1, 3]], [1, 1, 1], "single_class"),
        ([[1, 1], [1, 2], [1, 3], [1, 4]], [0, 0, 1, 1], "separated_classes"),
        ([[1, 1, 2], [1, 2, 4], [1, 3, 6], [1, 4, 8]], [0, 1, 0, 1], "optimum_not_unique"),
    ],
)
def test_likelihood_without_a_unique_maximum_has_a_note(X, y, code):
    optimum = find_optimum(textbook.gradient_ascent(X, y, steps=0))
    assert optimum.weights is None
    assert optimum.note.code == code


def test_more_weights_than_rows_has_no_optimum():
    optimum = find_optimum(textbook.linear_descent([[1, 2, 3], [1, 0, 5]], [1, 2], steps=0))
    assert optimum.weights is optimum.objective is None
    assert optimum.note.details["cause"].code == "too_many_weights"


@pytest.mark.parametrize("l2", [0, 3])
@pytest.mark.parametrize("constant_index", [0, 2, None])
@pytest.mark.parametrize(
    ("step", "encoding"),
    [
        (textbook.ascent_step, "binary"),
        (textbook.ascent_step, "signed"),
        (textbook.diagonal_v_step, "signed"),
        (textbook.linear_step, "signed"),
        (textbook.linear_step, "three classes"),
        (textbook.softmax_step, "two classes"),
        (textbook.softmax_step, "three classes"),
    ],
)
def test_optimum_is_a_fixed_point_of_its_step(step, encoding, constant_index, l2):
    generator = Random(0)
    rows = [[generator.gauss(0, 1), generator.gauss(1, 1)] for _ in range(30)]
    classes = [(row[0] + generator.gauss(0, 2) > 0) + (generator.random() < 0.4) for row in rows]
    if constant_index is not None:
        for row in rows:
            row.insert(constant_index, 2.0)
    y = {
        "binary": [k > 0 for k in classes],
        "signed": [1 if k else -1 for k in classes],
        "two classes": [[k == 0, k > 0] for k in classes],
        "three classes": [[k == 0, k == 1, k == 2] for k in classes],
    }[encoding]
    trace = textbook.run(step, rows, y, steps=1, l2=l2)
    optimum = find_optimum(trace)
    w = Matrix(batched(optimum.weights, trace.weights.shape[1]))
    assert step(rows, y, w, 1.0, l2=l2).flat == pytest.approx(w.flat, abs=1e-5)
    assert optimum.objective == pytest.approx(trace.compute_objective(w))


@pytest.mark.parametrize("l2", [0, 1])
def test_softmax_optimum_is_the_one_that_the_run_converges_to(l2):
    X = [[1, -1]] * 4 + [[1, 1]] * 4
    Y = Matrix.identity(3)[[0, 0, 1, 2, 0, 1, 2, 2]]
    trace = textbook.softmax_ascent(X, Y, 0.3, 200, start=[[5, 1, 2], [3, 0, 0]], l2=l2)
    assert find_optimum(trace).weights == pytest.approx(trace.weights.flat, abs=1e-6)


def test_penalty_gives_an_optimum_to_separated_classes_with_more_weights_than_rows():
    trace = textbook.newton([[1, -1, 2], [1, 1, 5]], [0, 1], l2=0.5)
    assert find_optimum(trace).weights == pytest.approx(trace.weights.flat, abs=1e-6)


def test_softmax_has_no_optimum_if_a_class_has_no_rows():
    trace = textbook.softmax_ascent([[1, 0], [1, 1]], [[1, 0, 0], [0, 1, 0]], steps=1, l2=1)
    assert find_optimum(trace).note.code == "absent_class"
