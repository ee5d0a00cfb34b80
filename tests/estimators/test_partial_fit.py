"""`partial_fit`: the accuracy of one pass relative to `fit`, its memory, and its errors."""

import pickle
import random
from collections import Counter

import pytest
from pytest import approx

from purelogit import (
    DataError,
    FitWarning,
    LinearRegression,
    LogisticRegression,
    ShapeError,
    load,
    sigmoid,
)
from purelogit.solvers.streaming_memory import RowBuffer, RowSampler
from purelogit.special import log_sigmoid, softmax
from tests.support.diagnostics import assert_raises_code, get_note, get_suggested_options
from tests.support.synthetic_arrays import flatten, generate_unscaled_rows

X, Y = generate_unscaled_rows(2400)


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def fit_in_batches(estimator, X, y, batch_size, weights=None, **keywords):
    for start in range(0, len(y), batch_size):
        batch = slice(start, start + batch_size)
        batch_weights = None if weights is None else weights[batch]
        estimator.partial_fit(X[batch], y[batch], sample_weight=batch_weights, **keywords)
    return estimator


def compute_log_loss(classifier, X, y, weights=None):
    weights = weights or [1] * len(y)
    log_probabilities = classifier.predict_log_proba(X)
    return -sum(w * row[k] for w, row, k in zip(weights, log_probabilities, y)) / sum(weights)


def compute_excess_loss(X, y, batch_size=100, weights=None, **parameters):
    """Return the log loss after one pass, as a fraction above that of the batch fit."""
    stream = LogisticRegression(**parameters)
    fit_in_batches(stream, X, y, batch_size, weights, classes=sorted(set(y)))
    batch = LogisticRegression(weights_are="counts", **parameters).fit(X, y, weights)
    return compute_log_loss(stream, X, y, weights) / compute_log_loss(batch, X, y, weights) - 1


def sort_rows(X, y, key):
    rows = sorted(zip(X, y), key=lambda row: key(*row))
    return [x for x, _ in rows], [label for _, label in rows]


def generate_rare_columns(row_count):
    rng = random.Random(0)
    X = [[rng.gauss(0, 1)] + [rng.random() < 0.001 for _ in range(8)] for _ in range(row_count)]
    return X, [int(rng.random() < sigmoid(row[0] + sum(row[1:4]))) for row in X]


def generate_initially_constant_column(row_count):
    X, y = generate_unscaled_rows(row_count)
    for row in X[: row_count // 2]:
        row[2] = 5000.0
    return X, y


def generate_drift(row_count, compute_log_odds):
    """Return rows whose log-odds depend on x and on the time t, which runs from 0 to 1."""
    rng = random.Random(0)
    X = [[rng.gauss(0, 1)] for _ in range(row_count)]
    log_odds = [compute_log_odds(x, i / row_count) for i, (x,) in enumerate(X)]
    return X, [int(rng.random() < sigmoid(score)) for score in log_odds]


def generate_sorted_nonlinear_effect(row_count):
    _, y = generate_drift(row_count, lambda x, t: (4.8 * t - 1.8) ** 2 - 3)
    return [[18 + 72 * i / row_count] for i in range(row_count)], y


def generate_standard_rows(row_count, class_count=2):
    """Return two standard normal columns, whose true coefficients are 1 and -0.5."""
    rng = random.Random(1)
    classes = range(class_count)
    X = [[rng.gauss(0, 1), rng.gauss(0, 1)] for _ in range(row_count)]
    y = [rng.choices(classes, softmax([k * (a - b / 2) for k in classes]))[0] for a, b in X]
    return X, y


@pytest.mark.slow
def test_long_stream_is_within_a_hundredth_of_a_percent():
    assert 0 <= compute_excess_loss(*generate_unscaled_rows(100_000, column_count=6)) < 1e-4


HARD_STREAMS = {
    "multinomial": lambda: generate_unscaled_rows(6000, class_count=4, strength=2),
    "sorted by class": lambda: sort_rows(*generate_unscaled_rows(20_000), lambda x, y: y),
    "sorted by a column": lambda: sort_rows(*generate_unscaled_rows(10_000), lambda x, y: x[0]),
    "sorted by a nonlinear effect": lambda: generate_sorted_nonlinear_effect(40_000),
    "effect that stops": lambda: generate_drift(30_000, lambda x, t: 2 * x * (t < 0.5)),
    "effect that reverses": lambda: generate_drift(30_000, lambda x, t: x * (3 - 6 * t)),
    "rare class": lambda: generate_unscaled_rows(20_000, last_class_intercept=-6),
    "nearly separated": lambda: generate_unscaled_rows(40_000, strength=150),
    "rare columns": lambda: generate_rare_columns(20_000),
    "initially constant column": lambda: generate_initially_constant_column(10_000),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HARD_STREAMS)
def test_hard_stream_is_within_one_percent(name):
    assert 0 <= compute_excess_loss(*HARD_STREAMS[name]()) < 0.01


def test_stale_summary_is_rebuilt_when_an_effect_reverses():
    assert 0 <= compute_excess_loss(*generate_drift(6000, lambda x, t: x * (3 - 6 * t))) < 0.01


@pytest.mark.parametrize("class_count", [2, mark_slow(3)])
@pytest.mark.parametrize("row", [mark_slow(0), mark_slow(300), 2500, mark_slow(3990)])
@pytest.mark.parametrize("outlier", [[9999, 0], [0, -1e9], [1e12, 1e12]])
def test_correctly_classified_outlier_changes_nothing(outlier, row, class_count):
    X, y = generate_standard_rows(4000, class_count)
    expected = LogisticRegression().fit(X, y)
    X[row] = outlier
    y[row] = class_count - 1
    stream = fit_in_batches(LogisticRegression(), X, y, 100, classes=range(class_count))
    assert flatten(stream.coef_) == approx(flatten(expected.coef_), abs=0.01)


@pytest.mark.parametrize("row", [mark_slow(2), 3000])
@pytest.mark.parametrize("magnitude", [mark_slow(100), 400, mark_slow(9999)])
def test_misclassified_outlier_counts_as_in_fit(magnitude, row):
    X, y = generate_standard_rows(6000)
    X[row] = [magnitude, 0]
    y[row] = 0
    assert 0 <= compute_excess_loss(X, y) < 0.005


@pytest.mark.parametrize(
    ("heavy_rows", "weight"),
    [mark_slow([1], 1e3), mark_slow([1], 1e6), ([4000], 1e4), mark_slow(range(500), 1e3)],
)
def test_heavily_weighted_rows_count_as_in_fit(heavy_rows, weight):
    X, y = generate_standard_rows(6000)
    weights = [weight if row in heavy_rows else 1 for row in range(6000)]
    assert 0 <= compute_excess_loss(X, y, weights=weights) < 0.01


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e4, 0), mark_slow(1e-4, 0), mark_slow(1, 1e4), mark_slow(1, 1e9)]
)
def test_unrepresentative_first_batch_does_not_bias_the_fit(scale, shift):
    X, y = generate_standard_rows(5000)
    rng = random.Random(2)
    X[:700] = [[scale * a + shift, scale * b] for a, b in X[:700]]
    y[:700] = [int(rng.random() < sigmoid(a - b / 2)) for a, b in X[:700]]
    stream = fit_in_batches(LogisticRegression(), X, y, 100, classes=[0, 1])
    assert stream.coef_[0] == approx([1, -0.5], abs=0.1)
    true_loss = -sum(log_sigmoid((a - b / 2) * (2 * k - 1)) for (a, b), k in zip(X, y)) / len(y)
    assert compute_log_loss(stream, X, y) < 1.01 * true_loss


@pytest.mark.parametrize("outlier", [[1e9, 0], [1e7, 1e7]])
def test_least_squares_stays_exact_after_an_outlier(outlier):
    X, noise = generate_standard_rows(3000)
    X[0] = outlier
    y = [a - b / 2 + error for (a, b), error in zip(X, noise)]
    stream = fit_in_batches(LinearRegression(), X, y, 100)
    assert stream.coef_ == approx(LinearRegression().fit(X, y).coef_, rel=1e-6)


def test_summary_does_not_claim_maximum_likelihood():
    classifier = LogisticRegression(class_weight={1: 2}).partial_fit(X[:20], Y[:20])
    assert (classifier.model_.method, classifier.model_.n_obs) == ("stream", 20)
    summary = classifier.summary()
    assert "20 rows" in summary
    assert "weak ridge" in summary
    assert "Maximum likelihood" not in summary
    assert "observations" not in summary


@pytest.mark.parametrize("batch_size", [1, 7, 2400])
def test_any_batch_size_reaches_the_batch_fit(batch_size):
    assert compute_excess_loss(X, Y, batch_size) < 1e-4


def test_prediction_after_every_row_reflects_the_rows_so_far():
    stream = LogisticRegression()
    for row_count in range(1, 701):
        stream.partial_fit([X[row_count - 1]], [Y[row_count - 1]], [0, 1])
        (probabilities,) = stream.predict_proba(X[:1])
        if row_count in (300, 450, 700):
            batch = LogisticRegression().fit(X[:row_count], Y[:row_count])
            assert probabilities == approx(batch.predict_proba(X[:1])[0], abs=1e-3)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("penalty", [{"l2": 50}, {"l1": 20}, mark_slow({"l1": 5, "l2": 5})])
def test_penalty_has_the_same_scale_as_in_fit(class_count, penalty):
    X, y = generate_unscaled_rows(2200, class_count=class_count)
    stream = fit_in_batches(LogisticRegression(**penalty), X, y, 50, classes=range(class_count))
    batch = LogisticRegression(**penalty).fit(X, y)
    assert flatten(stream.predict_proba(X)) == approx(flatten(batch.predict_proba(X)), abs=0.005)
    if "l1" in penalty:
        assert [row[0] for row in stream.coef_] == [0] * len(stream.coef_)


@pytest.mark.slow
@pytest.mark.parametrize("penalty", [{"l2": 100}, {"l1": 200}])
def test_strong_penalty_on_the_first_rows_does_not_bias_a_long_stream(penalty):
    X, y = generate_unscaled_rows(15_000, strength=4)
    assert abs(compute_excess_loss(X, y, **penalty)) < 0.005


def test_sample_and_class_weights_act_as_in_fit():
    weights = [1000 * (row % 4) for row in range(len(Y))]
    stream = LogisticRegression(class_weight={1: 3})
    fit_in_batches(stream, X, Y, 200, weights, classes=[0, 1])
    batch = LogisticRegression(class_weight={1: 3}, weights_are="counts").fit(X, Y, weights)
    assert flatten(stream.predict_proba(X)) == approx(flatten(batch.predict_proba(X)), abs=0.005)


@pytest.mark.parametrize("parameters", [{}, {"l2": 30}, {"l1": 30}, {"fit_intercept": False}])
@pytest.mark.parametrize("y_mean", [0, 1e9])
def test_least_squares_is_exact(parameters, y_mean):
    y = [y_mean + 500 * a + b + noise for (a, b, _), noise in zip(X, Y)]
    stream = fit_in_batches(LinearRegression(**parameters), X[:2300], y[:2300], 33)
    for row, value in zip(X[2300:], y[2300:]):
        stream.partial_fit([row], [value]).predict([row])
    batch = LinearRegression(**parameters).fit(X, y)
    assert stream.predict(X) == approx(batch.predict(X), rel=1e-9, abs=1e-5)


def test_single_row_gives_finite_predictions():
    classifier = LogisticRegression().partial_fit([[5, 1e6]], ["b"], classes={"c", "a", "b"})
    assert classifier.classes_ == ["a", "b", "c"]
    assert classifier.predict([[5, 1e6]]) == ["b"]
    assert 0.4 < classifier.predict_proba([[6, 0]])[0][1] < 0.9
    assert get_note(classifier.model_, "empty_class").details["labels"] == "a or c"
    assert LinearRegression().partial_fit([[5, 1e6]], [3]).predict([[9, 0]]) == [approx(3)]


@pytest.mark.parametrize("labels", [Y, mark_slow([0] * len(Y))], ids=["mixed", "one class"])
def test_memory_is_bounded(labels):
    stream = LogisticRegression()
    sizes = []
    for _ in range(10):
        fit_in_batches(stream, X, labels, 100, classes=[0, 1])
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes[5:]) <= 1.2 * max(sizes[:5]) < 200_000


def test_sampler_keeps_its_rate_across_batches_smaller_than_its_interval():
    def build_buffer(labels):
        buffer = RowBuffer(column_count=1)
        buffer.extend([[1.0] * len(labels)], labels, [1.0] * len(labels))
        return buffer

    sampler = RowSampler(build_buffer([0] * 100), importance=None, rows_per_class=10)
    samples = [sampler.sample_rows(build_buffer([0, 0, 1]), None) for _ in range(50)]
    rows = Counter(row for sample in samples for row in zip(sample.y, sample.weights))
    assert rows == {(0, 10.0): 10, (1, 1.0): 50}  # class 1 is new, so it keeps every row


def test_pickled_stream_resumes_and_its_model_can_be_saved(tmp_path):
    first_half = fit_in_batches(LogisticRegression(), X[:1250], Y[:1250], 50)
    resumed = fit_in_batches(pickle.loads(pickle.dumps(first_half)), X[1250:], Y[1250:], 50)
    assert resumed.coef_ == fit_in_batches(LogisticRegression(), X, Y, 50).coef_
    resumed.model_.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").summary() == resumed.summary()


def test_partial_fit_continues_from_fit_and_fit_resets_the_stream():
    classifier = LogisticRegression().fit(X[:2000], Y[:2000]).partial_fit(X[2000:], Y[2000:])
    assert classifier.model_.n_obs == 2400
    assert classifier.coef_[0] == approx(LogisticRegression().fit(X, Y).coef_[0], rel=0.01)
    assert classifier.fit(X[:99], Y[:99]).partial_fit(X[:1], Y[:1]).model_.n_obs == 100
    with assert_raises_code("training_rows_unavailable"):
        pickle.loads(pickle.dumps(classifier.fit(X, Y))).partial_fit(X, Y)


def test_incomplete_rows_are_counted_with_one_warning():
    stream = LogisticRegression()
    with pytest.warns(FitWarning, match="1 of 2 rows") as caught:
        fit_in_batches(stream, [[None], [1], [2], [3]], [0, 1, None, 0], 2, classes=[0, 1])
    assert [warning.filename for warning in caught] == [__file__]
    details = get_note(stream.model_, "dropped_rows").details
    assert (details["dropped_count"], details["row_count"]) == (2, 4)
    assert stream.model_.missing == {"x1": 1, "y": 1}


def test_batch_of_zero_weights_adds_no_rows():
    stream = LinearRegression().partial_fit([[1], [2]], [1, 2], sample_weight=[0, 0])
    with assert_raises_code("no_complete_rows"):
        stream.predict([[1]])


@pytest.mark.parametrize(
    "parameters",
    [{"firth": True}, {"l1": "auto"}, {"l2": 1, "standardize": True}, {"class_weight": "balanced"}],
)
def test_parameter_that_needs_every_row_is_rejected(parameters):
    with assert_raises_code("requires_batch_fit"):
        LogisticRegression(**parameters).partial_fit(X, Y)


def test_first_batch_of_one_class_needs_declared_classes():
    with assert_raises_code("single_class") as caught:
        LogisticRegression().partial_fit([[1]], [0])
    assert "classes" in get_suggested_options(caught.value.diagnostic)


def test_rejected_batch_changes_nothing():
    stream = LogisticRegression().partial_fit(X[:50], Y[:50])
    expected = stream.summary()
    for code, error_type, arguments in [
        ("unseen_class", DataError, (X[:2], [0, 2])),
        ("classes_changed", DataError, (X[:2], [0, 1], [0, 1, 2])),
        ("extreme_magnitude", DataError, ([[1e200, 0, 0]], [0])),
        ("column_count_mismatch", ShapeError, ([[1]], [0])),
    ]:
        with assert_raises_code(code, error_type):
            stream.partial_fit(*arguments)
    with assert_raises_code("parameters_changed"):
        stream.set_params(l2=1).partial_fit(X, Y)
    assert stream.summary() == expected
