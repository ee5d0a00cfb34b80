"""The training and validation losses, by epoch and against the regularization strength."""

from math import log10

import pytest

from purelogit import ShapeError, examples, plots, textbook
from purelogit.preprocessing import split_train_test
from purelogit.reporting.svg.axes import LogAxisWithZero
from purelogit.reporting.svg.styles import BLACK, BLUE, VERMILION
from tests.support.diagnostics import assert_raises_code
from tests.support.svg import extract_paths, extract_texts, parse_number_label

X_train, X_test, y_train, y_test = split_train_test(*examples.two_classes())


def compute_mean_loss(X, y, w):
    return -textbook.log_likelihood(X, y, w) / len(y)


def test_learning_curve_shows_unpenalized_mean_losses_and_the_best_epoch():
    trace = textbook.stochastic_ascent(
        X_train, y_train, 0.05, 8, batch_size=10, l2=5, start=[0] * 3
    )
    figure = plots.plot_learning_curve(trace, X_test, y_test)
    for color, X, y in [(BLUE, X_train, y_train), (VERMILION, X_test, y_test)]:
        expected = [(k, compute_mean_loss(X, y, w)) for k, w in enumerate(trace.history)]
        (curve,) = extract_paths(figure, stroke=color)
        assert curve == [pytest.approx(point, abs=0.005) for point in expected]
    best_point = min(expected, key=lambda point: point[1])
    assert extract_paths(figure, stroke=BLACK) == [[pytest.approx(best_point, abs=0.005)]]


def test_large_initial_loss_does_not_flatten_the_learning_curve():
    trace = textbook.run(lambda X, y, w, alpha: 0 * w, X_train, y_train, steps=2, start=[9] * 3)
    (chart,) = plots.plot_learning_curve(trace, X_test, y_test).charts
    assert chart.y_axis.high < 2
    assert len(chart.footnotes) == 1


def test_validation_curve_sorts_the_strengths_and_detaches_zero():
    traces = {l2: textbook.newton(X_train, y_train, 6, l2=l2) for l2 in (100, 0, 1, 10)}
    figure = plots.plot_validation_curve(traces.values(), X_test, y_test)
    for color, X, y in [(BLUE, X_train, y_train), (VERMILION, X_test, y_test)]:
        line, markers = extract_paths(figure, stroke=color)
        expected = [compute_mean_loss(X, y, traces[l2].weights) for l2 in (0, 1, 10, 100)]
        assert [loss for _, loss in markers] == pytest.approx(expected, abs=0.002)
        assert line == markers[1:]
    x_zero, x_1, x_10, x_100 = (x for x, _ in markers)
    assert x_zero < x_1
    assert x_100 - x_10 == pytest.approx(x_10 - x_1, rel=0.01)
    assert extract_texts(figure)[1:5] == ["0", "1", "10", "100"]


def test_validation_loss_far_above_the_others_is_an_arrow_with_a_footnote():
    X = [[1, -1], [1, 1]]
    traces = [textbook.newton(X, [0, 1], l2=l2) for l2 in (0, 10)]
    figure = plots.plot_validation_curve(traces, X, [1, 0])
    assert figure.charts[0].y_axis.high < 3
    assert f"{traces[0].compute_loss(X, [1, 0]):.3g}" in figure.charts[0].footnotes[0]
    assert len(extract_paths(figure, fill=VERMILION, fill_opacity="1")) == 1


def test_validation_rows_without_the_columns_of_the_run_are_rejected():
    trace = textbook.gradient_ascent(X_train, y_train, steps=1)
    with assert_raises_code("column_count_mismatch", ShapeError):
        plots.plot_learning_curve(trace, X_test[:, 1:], y_test)


def test_runs_without_distinct_penalties_need_strengths():
    traces = [textbook.gradient_ascent(X_train, y_train, steps=1, history=False)] * 2
    for strengths in (None, [1], [1, 1.0]):
        with assert_raises_code("invalid_strengths"):
            plots.plot_validation_curve(traces, X_test, y_test, strengths=strengths)
    with assert_raises_code("negative_setting"):
        plots.plot_validation_curve(traces, X_test, y_test, strengths=[-1, 1])
    figure = plots.plot_validation_curve(traces, X_test, y_test, strengths=[2, 5])
    assert extract_texts(figure)[1:3] == ["2", "5"]


@pytest.mark.parametrize("values", [[0, 3], [0.3, 0.5], [0, 1e-12, 1e9], [0, 0.02, 0.5, 70]])
def test_logarithmic_ticks_are_at_their_labels(values):
    axis = LogAxisWithZero("λ", values)
    for ticks in axis.iter_tick_sets():
        for tick in ticks:
            value = parse_number_label(tick.label)
            assert tick.value == pytest.approx(log10(value) if value else axis.locate(0))
            assert axis.low < tick.value < axis.high
