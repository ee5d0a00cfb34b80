"""Charts of runs: user-defined objectives, several runs on one chart, and contour paths."""

from math import log

import pytest

from purelogit import Matrix, examples, load_matrices, plots, sigmoid, textbook
from purelogit.optimum import find_optimum
from purelogit.reporting.charts.contours import ContourPlot
from purelogit.reporting.charts.dataset import Dataset
from purelogit.reporting.charts.fits import build_fit_chart
from purelogit.reporting.charts.run_charts import build_run_figure
from purelogit.reporting.runs import Run
from purelogit.reporting.svg.styles import BLACK, BLUE, GRAY, PURPLE, VERMILION
from purelogit.tables.sources import table_from
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.paths import IRIS
from tests.support.svg import extract_paths, extract_texts, join_texts

X, y = examples.two_classes()


def compute_ridge(X, y, w):
    return textbook.log_likelihood(X, y, w) - w.dot(w) / 2


def take_ridge_step(X, y, w, alpha):
    return textbook.ascent_step(X, y, w, alpha) - alpha * w


def compute_naive_loss(X, y, w):
    """Return the cross-entropy by a formula that raises once a probability rounds to 0 or 1."""
    probabilities = (X @ w).map(sigmoid).flat
    return -sum(log(p if label else 1 - p) for p, label in zip(probabilities, y.flat))


def test_penalized_likelihood_has_its_own_label_and_optimum():
    trace = textbook.run(take_ridge_step, X, y, steps=30, objective=compute_ridge)
    optimum = Matrix.column(find_optimum(trace).weights)
    assert take_ridge_step(X, y, optimum, 1.0).flat == pytest.approx(optimum.flat, abs=1e-4)
    figure = plots.objective(trace)
    assert "−compute ridge" in extract_texts(figure)
    (curve,) = extract_paths(figure, stroke=BLUE)
    assert curve == [pytest.approx((k, -f), abs=0.2) for k, f in enumerate(trace.objectives())]
    (optimum_line,) = extract_paths(figure, stroke=GRAY, stroke_dasharray="5 4")
    assert optimum_line[0][1] == pytest.approx(-compute_ridge(X, y, optimum), abs=0.2)


def test_loss_that_is_undefined_for_large_weights_is_still_drawn():
    trace = textbook.run(textbook.ascent_step, X, y, steps=30, objective=compute_naive_loss)
    assert "compute naive loss" in extract_texts(plots.objective(trace))
    expected = textbook.newton(X, y).weights.flat
    assert find_optimum(trace).weights == pytest.approx(expected, rel=1e-5)
    assert "optimum" in extract_texts(plots.contours(trace))


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([[1, -1], [1, 1]], [0, 1]),
        ([[1, 0], [1, 0], [1, 1]], [0, 1, 1]),
        ([[1, 2], [1, 2], [1, 2]], [0, 1, 1]),
    ],
    ids=["separated", "quasi-separated", "collinear"],
)
@pytest.mark.parametrize(
    "objective", [compute_naive_loss, lambda X, y, w: textbook.log_likelihood(X, y, w)]
)
def test_no_optimum_is_drawn_unless_it_is_unique(rows, labels, objective):
    trace = textbook.run(textbook.ascent_step, rows, labels, 0.1, 20, objective=objective)
    assert "optimum" not in join_texts(plots.objective(trace))


def test_no_optimum_is_drawn_for_accuracy():
    def compute_accuracy(X, y, w):
        return sum((z > 0) == label for z, label in zip((X @ w).flat, y.flat)) / len(y)

    trace = textbook.run(textbook.ascent_step, X, y, steps=20, objective=compute_accuracy)
    assert "optimum" not in extract_texts(plots.contours(trace))


def test_user_defined_least_squares_is_drawn_as_a_line():
    def compute_error(X, y, w):
        return 2 * textbook.squared_error(X, y, w)

    trace = textbook.run(textbook.linear_step, *examples.line(), 0.01, objective=compute_error)
    assert "fitted line" in extract_texts(plots.boundary(trace))
    optimum_paths = extract_paths(plots.contours(trace), stroke=BLACK)
    assert optimum_paths == [[pytest.approx((0, 2), abs=0.005)]]


def test_rising_cost_is_drawn_rising():
    def take_reversed_step(X, y, w, alpha):
        return 2 * w - textbook.ascent_step(X, y, w, alpha)

    def compute_cost(X, y, w):
        return -textbook.log_likelihood(X, y, w) / len(y)

    trace = textbook.run(
        take_reversed_step, X, y, steps=5, objective=compute_cost, allow_blow_up=True
    )
    costs = [compute_cost(X, y, w) for w in trace.history]
    assert costs == sorted(set(costs))
    for figure in (plots.objective(trace), plots.plot_learning_curve(trace, X, y)):
        (curve,) = extract_paths(figure, stroke=BLUE)
        assert [cost for _, cost in curve] == pytest.approx(costs, abs=0.01)


@pytest.mark.parametrize("column_count", [2, 3])
@pytest.mark.parametrize("plot", [plots.boundary, plots.objective])
def test_signed_labels_are_drawn_like_0_and_1(plot, column_count):
    signed_trace, unsigned_trace = (
        textbook.gradient_ascent(X[:, :column_count], labels, steps=5)
        for labels in (y.map(lambda label: 2 * label - 1), y)
    )
    assert extract_paths(plot(signed_trace)) == extract_paths(plot(unsigned_trace))


@pytest.mark.parametrize("row_limit", [2000, 80])
def test_contours_surround_the_penalized_optimum(row_limit, monkeypatch):
    monkeypatch.setattr("purelogit.reporting.charts.contours.MAX_ROWS", row_limit)
    trace = textbook.newton(X, y, steps=6, l2=50)
    plot = ContourPlot(Dataset(X, y), [Run(trace, find_optimum(trace).weights)], grid_size=3)
    assert plot.plane.center == pytest.approx(trace.weights.flat[1:])
    # A sample of the rows takes the same fraction of the penalty.
    assert plot.plane.loss.trace.l2 == pytest.approx(50 * len(plot.plane.loss.y) / len(y))
    assert plot.plane.anchor_loss / len(plot.plane.loss.y) == pytest.approx(
        -trace.objective() / len(y), rel=0.1
    )


def test_runs_with_different_penalties_have_their_own_optima_and_no_common_contours():
    traces = [textbook.newton(X, y, steps=6, l2=l2) for l2 in (1, 50)]
    figure = plots.objective(*traces)
    assert {"−penalized log-likelihood", "Newton's method, λ = 50"} <= set(extract_texts(figure))
    for trace, color in zip(traces, (BLUE, VERMILION)):
        _curve, optimum_line = extract_paths(figure, stroke=color)
        assert optimum_line[0][1] == pytest.approx(-trace.objective(), abs=0.05)
    with assert_raises_code("incompatible_runs"):
        plots.contours(*traces)


def test_softmax_run_omits_or_rejects_the_charts_that_cannot_show_it():
    X, Y = load_matrices(IRIS)
    trace = textbook.softmax_ascent(X, Y, 0.0001, steps=3)
    figure = build_run_figure(Dataset(X, Y), Run(trace), validation=(X, Y))
    assert [chart.title for chart in figure.charts] == ["The loss", "The weights", "Loss by epoch"]
    with assert_raises_code("multiclass_contours"):
        plots.contours(trace)
    with assert_raises_code("unplottable_classes"):
        plots.boundary(trace)


def test_softmax_weights_are_named_by_feature_and_class():
    trace = textbook.softmax_ascent([[1, -1], [1, 0], [1, 3]], Matrix.identity(3), 0.1, steps=3)
    figure = plots.weights(trace, ["size", "kind"], classes=["a", "b", "c"])
    texts = extract_texts(figure)
    assert texts.index("size, class a") - texts.index("constant, class a") == 3
    (curve,) = extract_paths(figure, stroke=PURPLE)  # the fourth series
    assert [w for _, w in curve] == pytest.approx([W[1, 0] for W in trace.history], abs=0.005)


def test_several_runs_share_a_chart():
    traces = [textbook.linear_descent(*examples.line(), alpha, 10) for alpha in (0.003, 0.015)]
    loss_figure = plots.objective(*traces, labels=["slow", "fast"])
    contour_figure = plots.contours(*traces, labels=["slow", "fast"])
    assert {"slow", "fast", "at the optimum"} <= set(extract_texts(loss_figure))
    assert {"slow", "fast"} <= set(extract_texts(contour_figure))
    for trace, color in zip(traces, (BLUE, VERMILION)):
        (curve,) = extract_paths(loss_figure, stroke=color)
        assert [loss for _, loss in curve] == pytest.approx(trace.objectives(), abs=0.02)
        path = extract_paths(contour_figure, stroke=color)[0]
        assert path == [pytest.approx(w.flat, abs=0.005) for w in trace.history]


@pytest.mark.parametrize("plot", [plots.objective, plots.contours])
def test_diverged_run_does_not_change_the_axes(plot):
    stable = textbook.linear_descent(*examples.line(), 0.01)
    diverged = textbook.linear_descent(*examples.line(), 1, allow_blow_up=True)
    figure = plot(stable, diverged)
    assert figure.charts[0].y_axis.high == plot(stable).charts[0].y_axis.high
    assert extract_paths(figure, stroke=VERMILION)


def test_runs_with_different_objectives_share_a_loss_chart_but_not_contours():
    plain = textbook.gradient_ascent(X, y)
    ridge = textbook.run(take_ridge_step, X, y, objective=compute_ridge)
    texts = set(extract_texts(plots.objective(plain, ridge, labels=["plain", "ridge"])))
    assert {"plain (−log-likelihood)", "ridge (−compute ridge)", "optimum for ridge"} <= texts
    with assert_raises_code("incompatible_runs"):
        plots.contours(plain, ridge)


def test_invalid_lists_of_runs_are_rejected():
    trace = textbook.newton(X, y, steps=2)
    with assert_raises_code("wrong_label_count") as caught:
        plots.objective(trace, trace, labels=["a"])
    assert caught.value.diagnostic.details["count"] == 2
    with pytest.raises(TypeError, match=r"\*runs"):
        plots.objective([trace, trace])
    with assert_raises_code("too_many_runs") as caught:
        plots.objective(*[trace] * 7)
    assert caught.value.diagnostic.details == {"max_count": 6, "count": 7}


def test_run_without_history_supports_only_its_final_fit():
    trace = textbook.gradient_ascent(X, y, history=False)
    assert str(plots.boundary(trace)) == str(plots.boundary(textbook.gradient_ascent(X, y)))
    with assert_raises_code("no_history") as caught:
        plots.weights(trace)
    assert get_suggested_options(caught.value.diagnostic) == {"history": False}


@pytest.mark.parametrize(
    "positive",
    [
        "virginica",
        pytest.param("versicolor", marks=pytest.mark.slow),
        pytest.param("setosa", marks=pytest.mark.slow),
    ],
)
def test_path_descends_the_contours_while_the_loss_decreases(positive):
    table = table_from(IRIS)
    features = [list(table.column(name).values) for name in table.names[:2]]
    species = table.column(table.names[-1])
    X = Matrix([[1.0] * table.row_count, *features]).T
    y = Matrix.column([species.levels[code] == positive for code in species.codes])
    trace = textbook.gradient_ascent(X, y, 0.0005, 300)
    run = Run(trace, find_optimum(trace).weights)
    plot = ContourPlot(Dataset(X, y), [run])
    losses = [plot.plane.compute_loss(point) for point in plot.paths[run].values()]
    assert all(losses[k] < 1.005 * min(losses[:k]) for k in range(1, len(losses)))
    assert losses[-1] < 0.8 * losses[0]


def test_long_class_labels_that_differ_in_the_middle_are_both_in_the_legend():
    template = "patients who {} within a year of their first visit to us"
    dataset = Dataset(X[:, :2], y, labels=[template.format("left"), template.format("died")])
    text = join_texts(plots.Figure([build_fit_chart(dataset, [0, 1], sigmoid, "fit")]))
    assert "left" in text
    assert "died" in text
