"""The textbook training functions: known answers, stopping, divergence and arguments."""

import math
import random
import tracemalloc
from functools import partial
from itertools import batched, pairwise

import pytest
from hypothesis import given

import purelogit
from purelogit import ConvergenceError, DataError, Matrix, ShapeError, sigmoid, textbook
from purelogit.core.random_numbers import generate_permutations
from purelogit.examples import line, two_classes
from purelogit.preprocessing import fit_scaler
from purelogit.strategies import logistic_problems
from purelogit.testing import assert_close
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.paths import ROOT

GRADIENT_METHODS = [
    textbook.gradient_ascent,
    textbook.linear_descent,
    textbook.diagonal_v_descent,
    textbook.stochastic_ascent,
]
ALL_METHODS = [*GRADIENT_METHODS, textbook.newton]


def test_linear_descent_matches_known_iterates():
    expected = {  # confirmed in 50-digit arithmetic
        5: [0.6986016554627772, 0.9350531755389024],
        50: [0.27578456865696654, 0.9292428528586918],
        100: [0.24833738288687646, 1.0257593864233738],
        1000: [0.04483418608778713, 1.8241053719454758],
        5000: [2.2260935465284015e-05, 1.999912665327388],
    }
    trace = textbook.linear_descent(*line())
    assert trace.steps == 5000
    for step, weights in expected.items():
        assert trace.history[step].flat == pytest.approx(weights, rel=1e-9)


def test_diagonal_v_descent_matches_known_weights():
    weights = textbook.diagonal_v_descent(*line()).weights
    assert weights.flat == pytest.approx([-2.452211347652674, 9.808852634783994], rel=1e-9)


@pytest.mark.slow
def test_default_batch_ascent_stops_far_from_optimum_but_stochastic_ascent_does_not():
    optimal = textbook.newton(*two_classes())
    batch = textbook.gradient_ascent(*two_classes())
    stochastic = textbook.stochastic_ascent(*two_classes())
    assert batch.steps == 500
    assert batch.weights[0, 0] < optimal.weights[0, 0] / 2
    assert batch.objective() < optimal.objective() - 5
    assert stochastic.objective() > optimal.objective() - 0.1


@pytest.mark.slow
def test_default_stochastic_learning_rate_adapts_to_row_count():
    X, y = two_classes()
    optimum = 10 * textbook.newton(X, y).objective()

    def compute_suboptimality(**options):
        trace = textbook.stochastic_ascent(X.tolist() * 10, y.flat * 10, steps=100, **options)
        return optimum - sum(trace.objectives()[-30:]) / 30  # a single epoch is too noisy

    assert 0 < compute_suboptimality() < compute_suboptimality(alpha=0.2) / 2


@pytest.mark.parametrize(("repeat_count", "alpha"), [(1, 0.2), (25, 0.2), (100, 0.1)])
def test_stochastic_learning_rate_decays_from_documented_default(repeat_count, alpha):
    X = [[1, 2], [1, -1], [1, 0.5], [1, 0]] * repeat_count
    y = [1, 1, 0, 0] * repeat_count
    w = [1, 1]
    for epoch, order in zip((1, 2, 3), generate_permutations(len(y))):
        w = textbook.stochastic_step(X, y, w, alpha / math.sqrt(epoch), order)
    assert textbook.stochastic_ascent(X, y, steps=3).weights.flat == pytest.approx(w.flat)


@pytest.mark.parametrize("batch_size", [100, 1000])
def test_one_unshuffled_batch_is_a_step_of_gradient_ascent(batch_size):
    settings = {"alpha": 0.001, "steps": 1, "l2": 2}
    trace = textbook.stochastic_ascent(
        *two_classes(), batch_size=batch_size, shuffle=False, **settings
    )
    assert trace.weights == textbook.gradient_ascent(*two_classes(), **settings).weights


@pytest.mark.parametrize("shuffle", [False, True])
def test_minibatches_cover_every_row_with_a_shorter_last_batch(shuffle):
    X, y = two_classes()
    order = next(generate_permutations(100, 3)) if shuffle else range(100)
    expected = textbook.minibatch_step(X, y, [1, 1, 1], 1 / 32, batched(order, 32))
    trace = textbook.stochastic_ascent(X, y, steps=1, batch_size=32, shuffle=shuffle, seed=3)
    assert trace.weights == expected


@pytest.mark.parametrize("batch_size", [0, -1, 2.5])
def test_invalid_batch_size_is_rejected(batch_size):
    with assert_raises_code("invalid_integer"):
        textbook.stochastic_ascent(*two_classes(), batch_size=batch_size)


@pytest.mark.parametrize(
    ("train", "tolerance"),
    [
        (textbook.newton, 1e-7),
        (partial(textbook.gradient_ascent, alpha=0.03, steps=200), 1e-7),
        (partial(textbook.stochastic_ascent, steps=100), 0.02),
        (partial(textbook.stochastic_ascent, steps=40, batch_size=16), 0.02),
    ],
)
def test_l2_has_the_scale_of_fit(train, tolerance):
    X, y = two_classes()
    X = fit_scaler(X).transform(X)
    columns = {"x1": X[:, 1].flat, "x2": X[:, 2].flat, "y": y.flat}
    expected = list(purelogit.fit(columns, l2=5).coefficients.values())
    trace = train(X, y, l2=5)
    assert trace.weights.flat == pytest.approx(expected, abs=tolerance)
    assert trace.objective() == textbook.log_likelihood(X, y, trace.weights, l2=5)


@pytest.mark.parametrize(
    ("train", "tolerance"),
    [
        (partial(textbook.softmax_ascent, alpha=0.02, steps=150), 1e-6),
        (partial(textbook.stochastic_ascent, batch_size=25, steps=30), 0.02),
    ],
)
def test_softmax_run_converges_to_the_probabilities_of_fit(train, tolerance):
    X, Y = purelogit.load_matrices(ROOT / "data" / "three_classes.csv")
    X = fit_scaler(X).transform(X)
    classes = (Y @ Matrix.column([0, 1, 2])).flat
    estimator = purelogit.LogisticRegression(l2=5).fit(X[:, 1:].tolist(), classes)
    trace = train(X, Y, l2=5)
    assert trace.history[0] == Matrix.zeros(3, 3)
    assert_close(trace.predict_proba(X), estimator.predict_proba(X[:, 1:].tolist()), 0, tolerance)


def test_softmax_ascent_takes_class_indices():
    X = [[1, -1], [1, 0], [1, 2]]
    one_hot = textbook.softmax_ascent(X, [[0, 0, 1], [1, 0, 0], [0, 1, 0]], steps=2)
    assert textbook.softmax_ascent(X, [2, 0, 1], steps=2).history == one_hot.history
    with assert_raises_code("invalid_class_index"):
        textbook.softmax_ascent(X, [2, 0.5, 1])


@pytest.mark.parametrize("train", [t for t in ALL_METHODS if t is not textbook.linear_descent])
def test_signed_labels_give_the_same_run(train):
    X, y = two_classes()
    signed = train(X, y.map(lambda label: 2 * label - 1), steps=3)
    assert signed.objectives() == train(X, y, steps=3).objectives()


def test_stochastic_ascent_is_seeded_and_does_not_use_global_generator():
    state = random.getstate()
    first, repeated, other = (
        textbook.stochastic_ascent(*two_classes(), steps=2, seed=seed).weights for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert random.getstate() == state


@pytest.mark.slow
@given(logistic_problems("overlapping"))
def test_newton_is_monotonic_and_reaches_zero_gradient(problem):
    X, y, w = problem
    trace = textbook.newton(X, y, steps=60, start=w, tol=1e-10)
    assert all(after >= before - 1e-12 for before, after in pairwise(trace.objectives()))
    gradient = X.T @ (y - sigmoid(X @ trace.weights))
    assert gradient.flat == pytest.approx([0] * len(w), abs=1e-8)


def test_newton_halves_step_until_likelihood_improves():
    # From w = 5 the full step is −sinh(5) = −74.2. An eighth of it is the first to end within ±5.
    weights = textbook.newton_step([[1], [1]], [0, 1], [5])
    assert weights.flat == pytest.approx([5 - math.sinh(5) / 8])


def test_newton_uses_curvature_bound_when_hessian_vanishes():
    # σ(100) is 1, so the gradient is −1, and XᵀX/4 is ½.
    assert textbook.newton([[1], [1]], [0, 1], steps=1, start=[100]).weights.flat == [98]


def test_newton_converges_from_saturated_start():
    expected = textbook.newton(*two_classes()).weights.flat
    trace = textbook.newton(*two_classes(), start=[100, 100, 100], steps=200, tol=1e-10)
    assert trace.weights.flat == pytest.approx(expected)


@pytest.mark.slow
def test_newton_stays_finite_on_separated_data():
    trace = textbook.newton([[1, -1], [1, -2], [1, 1], [1, 3]], [0, 0, 1, 1], steps=1000)
    assert trace.steps == 1000
    assert -1e-12 < trace.objective() <= 0


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_newton_is_scale_invariant_unless_squares_overflow(scale):
    X, y = two_classes()
    weights = textbook.newton(scale * X, y).weights
    assert (scale * weights).flat == pytest.approx(textbook.newton(X, y).weights.flat)
    with assert_raises_code("column_scale_out_of_range"):
        textbook.newton(scale**2 * X, y)


def test_newton_rejects_collinear_columns():
    with assert_raises_code("collinear_columns"):
        textbook.newton([[1, 2], [1, 2], [1, 2]], [0, 1, 1])


@pytest.mark.parametrize("train", ALL_METHODS)
def test_lists_start_and_step_count(train):
    X, y = line()
    trace = train(X.tolist(), y.flat, steps=3)
    assert trace.history == train(X, y.tolist(), steps=3).history
    assert len(trace.history) == len(trace.objectives()) == 4
    assert not trace.converged
    assert trace.history[0].flat == ([0, 0] if train is textbook.newton else [1, 1])
    assert train(X, y, steps=0, start=[3, 4]).weights == Matrix.column([3, 4])


@pytest.mark.parametrize("train", ALL_METHODS)
def test_tol_stops_at_first_small_step(train):
    trace = train(*line(), steps=5000, tol=0.01)
    *earlier, last = [max(map(abs, (b - a).flat)) for a, b in pairwise(trace.history)]
    assert trace.converged
    assert last <= 0.01 < min(earlier)


@pytest.mark.parametrize("train", ALL_METHODS)
def test_without_history_only_final_weights_are_kept(train):
    full = train(*line(), steps=7)
    final_only = train(*line(), steps=7, history=False)
    assert final_only.steps == 7
    assert final_only.history == [full.weights]
    assert final_only.objective() == final_only.objective(7) == full.objective()
    with assert_raises_code("history_discarded") as caught:
        final_only.objectives()
    assert get_suggested_options(caught.value.diagnostic) == {"history": False}


@pytest.mark.slow
@pytest.mark.parametrize("train", ALL_METHODS)
def test_history_retains_only_weights(train):
    X, y = line()
    tracemalloc.start()
    trace = train(X, y, steps=60)
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert retained_bytes < 1500 * trace.steps  # one column of 99 floats takes over 3,000 bytes


@pytest.mark.parametrize("train", GRADIENT_METHODS)
@pytest.mark.parametrize("alpha", [1e4, 1e100, 1e308])
@pytest.mark.parametrize("steps", [2, 200])
def test_divergence_error_names_learning_rate(train, alpha, steps):
    with assert_raises_code("run_diverged", ConvergenceError) as caught:
        train(*two_classes(), alpha=alpha, steps=steps)
    assert caught.value.diagnostic.details["learning_rate"] == alpha
    assert get_suggested_options(caught.value.diagnostic) == {"alpha": None}


def test_huge_weights_count_as_divergence_even_if_they_separate_the_classes():
    with pytest.raises(ConvergenceError):
        textbook.gradient_ascent([[-1], [1]], [0, 1], alpha=1e100, steps=1)


def test_linear_descent_diverges_only_above_stability_limit():
    oscillating = textbook.linear_descent(*line(), alpha=0.0185, steps=1000)  # the limit is 0.019
    assert oscillating.history[1][0, 0] < 0 < oscillating.history[2][0, 0]
    assert oscillating.weights.flat == pytest.approx([0, 2], abs=1e-6)
    with pytest.raises(ConvergenceError):
        textbook.linear_descent(*line(), alpha=0.0195, steps=1000)


def test_allow_blow_up_returns_diverged_run_up_to_overflow():
    short = textbook.linear_descent(*line(), alpha=0.03, steps=30, allow_blow_up=True)
    overflowed = textbook.linear_descent(*line(), alpha=0.03, steps=5000, allow_blow_up=True)
    assert short.steps == 30 < overflowed.steps < 5000
    for trace in (short, overflowed):
        assert trace.blew_up
        assert trace.objective(30) > 1e6 * trace.objective(0)
    assert not textbook.linear_descent(*line(), steps=30, allow_blow_up=True).blew_up


@pytest.mark.parametrize(
    ("arguments", "error_type", "code", "subject"),
    [
        ({"y": [0, 1, 1]}, ShapeError, "column_shape_mismatch", "y must be 2x1, but it is 3x1"),
        ({"start": [1]}, ShapeError, "column_shape_mismatch", "start must be 2x1, but it is 1x1"),
        ({"y": [-1, 0]}, DataError, "label_out_of_range", "-1"),
        ({"y": [[0, 1], [1, 0]]}, ShapeError, "binary_labels_required", "softmax_ascent"),
        ({"l2": -1}, DataError, "negative_setting", "l2"),
        ({"y": ["no", "yes"]}, DataError, "not_a_number", "in y, entry 0"),
        ({"alpha": -1}, DataError, "negative_setting", "alpha"),
        ({"alpha": math.nan}, DataError, "not_finite", "alpha"),
        ({"steps": -1}, DataError, "invalid_integer", "steps"),
        ({"steps": 2.5}, DataError, "invalid_integer", "steps"),
        ({"steps": 10**9}, DataError, "too_many_steps", "steps"),
        ({"tol": -1}, DataError, "negative_setting", "tol"),
    ],
)
def test_invalid_argument_is_named(arguments, error_type, code, subject):
    with assert_raises_code(code, error_type) as caught:
        textbook.gradient_ascent(**{"X": [[1, 0], [1, 1]], "y": [0, 1], **arguments})
    assert subject in str(caught.value)


@pytest.mark.parametrize("batch_size", [1, 10])
def test_default_learning_rate_of_sgd_is_stable_under_a_strong_penalty(batch_size):
    X, y = two_classes()
    X = fit_scaler(X).transform(X)
    trace = textbook.stochastic_ascent(X, y, steps=20, l2=1e4, batch_size=batch_size)
    assert_close(trace.weights[1:], textbook.newton(X, y, l2=1e4).weights[1:], abs_tol=0.01)
