"""What each public plot shows, read back through its own axes."""

from math import sqrt
from random import Random

import pytest

import purelogit
from purelogit import Matrix, ShapeError, examples, plots, sigmoid, textbook
from purelogit.reporting.charts.contours import CONTOUR_STYLE
from purelogit.reporting.charts.dataset import Dataset
from purelogit.reporting.charts.run_charts import build_run_figure
from purelogit.reporting.runs import Run
from purelogit.reporting.svg.styles import BLACK, BLUE, DATA_STYLE, VERMILION
from tests.support.diagnostics import assert_raises_code, fit_quietly
from tests.support.pages import MARKUP_TEXT
from tests.support.paths import ROOT, TWO_CLASSES
from tests.support.svg import extract_paths, extract_texts, join_texts, parse_svg

GROUPED_ROWS = {"dose": [0, 1, 2, 3], "cured": [1, 3, 6, 9], "of": [10, 10, 10, 10]}


def simulate_problem(row_count, feature_count):
    generator = Random(1)
    rows = [[1.0] + [generator.gauss(0, 1) for _ in range(feature_count)] for _ in range(row_count)]
    return Matrix(rows), Matrix.column([generator.random() < sigmoid(row[-1]) for row in rows])


@pytest.fixture(scope="module")
def grouped_model():
    return purelogit.fit(GROUPED_ROWS, target="cured", trials="of")


@pytest.fixture(scope="module")
def newton_trace():
    return textbook.newton(*examples.two_classes(), steps=6)


@pytest.mark.parametrize("constant", [0.0, 1.0, 2.0])
def test_boundary_is_where_the_score_is_zero(constant):
    X, y = examples.two_classes(constant)
    trace = textbook.newton(X, y, l2=0.1)
    figure = plots.boundary(trace)

    def compute_score(point):
        return Matrix.column([constant, *point]).dot(trace.weights)

    (endpoints,) = extract_paths(figure, stroke=BLACK)
    assert list(map(compute_score, endpoints)) == pytest.approx([0, 0], abs=0.02)
    (shaded_polygon,) = extract_paths(figure, fill_opacity="0.1")
    assert min(map(compute_score, shaded_polygon)) > -0.02
    (markers,) = extract_paths(figure, stroke=VERMILION)
    assert markers == [pytest.approx(row[1:], abs=0.01) for row, label in zip(X, y.flat) if label]


def test_fits_shows_the_line_after_each_step():
    trace = textbook.linear_descent(*examples.line(), steps=50)
    assert {"After 5 steps", "After 50 steps"} <= set(extract_texts(plots.fits(trace, [5, 50])))
    (line,) = extract_paths(plots.fits(trace, [5]), stroke=BLACK)
    assert [y for _, y in line] == pytest.approx([0.6986 + 0.9351 * x for x, _ in line], abs=0.002)


def test_contours_are_level_sets_and_the_path_follows_the_trace():
    X, y = examples.line()
    trace = textbook.linear_descent(X, y, alpha=0.018, steps=10)
    figure = plots.contours(trace)
    path, _start_marker = extract_paths(figure, stroke=BLUE)
    assert path == [pytest.approx(w.flat, abs=0.005) for w in trace.history]
    assert extract_paths(figure, stroke=BLACK) == [[pytest.approx((0, 2), abs=0.005)]]
    arrowheads = extract_paths(figure, fill=BLUE)
    assert len(arrowheads) >= 5
    (points,) = extract_paths(figure, stroke=CONTOUR_STYLE.color)
    levels = {round(sqrt(textbook.squared_error(X, y, Matrix.column(w))), 1) for w in points}
    assert len(points) > 300
    assert 8 <= len(levels) <= 22  # each of the 11 levels may round to two values


def test_objective_and_weights_follow_the_trace(newton_trace):
    (curve,) = extract_paths(plots.objective(newton_trace), stroke=BLUE)
    objectives = newton_trace.objectives()
    assert curve == [pytest.approx((k, -f), abs=0.05) for k, f in enumerate(objectives)]
    (curve,) = extract_paths(plots.weights(newton_trace), stroke=VERMILION)
    expected = [w[1, 0] for w in newton_trace.history]
    assert [weight for _, weight in curve] == pytest.approx(expected, abs=0.01)


def test_sigmoid_plot_follows_the_function():
    (curve,) = extract_paths(plots.sigmoid(), stroke=BLUE)
    assert [p for _, p in curve] == pytest.approx([sigmoid(z) for z, _ in curve], abs=0.002)


def test_separated_data_has_no_optimum_marker():
    trace = textbook.gradient_ascent([[1, -1], [1, 1]], [0, 1], steps=20)
    assert "optimum" not in extract_texts(plots.contours(trace))


def test_large_dataset_is_subsampled_with_a_footnote():
    figure = plots.boundary(textbook.newton(*simulate_problem(5000, 2), steps=1))
    assert "Subsampled: 600 of 5,000 points are drawn." in join_texts(figure)
    assert sum(len(extract_paths(figure, stroke=color)[0]) for color in (BLUE, VERMILION)) == 600


@pytest.mark.parametrize("feature_count", [0, 1, 2, 3, 9])
@pytest.mark.parametrize("train", [textbook.linear_descent, textbook.diagonal_v_descent])
@pytest.mark.parametrize("steps", [pytest.param(0, marks=pytest.mark.slow), 70])
def test_run_figure_supports_any_feature_count(train, feature_count, steps):
    X, y = simulate_problem(30, feature_count)
    names = [f"f{j}" for j in range(feature_count)] + ["outcome"]
    text = join_texts(build_run_figure(Dataset(X, y, names), Run(train(X, y, steps=steps))))
    assert f"{steps} steps" in text
    assert "outcome" in text
    assert ("The path over the loss" in text) == (feature_count in (1, 2))
    assert ("the 6 that changed most" in text) == (feature_count == 9)


def test_contours_name_the_weights_without_a_constant_column():
    X, y = examples.two_classes()
    trace = textbook.newton(X[:, 1:], y)
    assert {"w0: a", "w1: b"} <= set(extract_texts(plots.contours(trace, ["a", "b", "c"])))


def test_stalled_run_reports_why_it_has_no_contours():
    X = [[1, 100], [1, 120], [1, 110]]
    y = [0, 1, 1]
    stalled_text = join_texts(plots.contours(textbook.diagonal_v_descent(X, y, steps=5)))
    assert "the loss is flat" in stalled_text
    assert "did not move" in stalled_text
    assert "equal loss" not in stalled_text
    moving_text = join_texts(plots.contours(textbook.newton(X, y, steps=2)))
    assert "flat" not in moving_text
    assert "did not move" not in moving_text


def test_roc_curve_counts_the_trials_of_grouped_rows(grouped_model):
    (curve,) = extract_paths(plots.roc(grouped_model, GROUPED_ROWS), stroke=BLUE)
    expected = [(0, 0), (1 / 21, 9 / 19), (5 / 21, 15 / 19), (12 / 21, 18 / 19), (1, 1)]
    assert curve == [pytest.approx(point, abs=0.002) for point in expected]


def test_calibration_counts_the_trials_of_grouped_rows(grouped_model):
    figure = plots.calibration(grouped_model, GROUPED_ROWS, bins=2)
    (points,) = extract_paths(figure, fill=BLUE)
    assert [rate for _, rate in points] == pytest.approx([4 / 20, 15 / 20], abs=0.002)
    assert "a bin of 20 observations" in extract_texts(figure)


def test_calibration_axes_are_scaled_to_a_rare_outcome():
    generator = Random(0)
    xs = [generator.gauss(0, 1) for _ in range(3000)]
    data = {"x": xs, "y": [generator.random() < sigmoid(x - 4.5) for x in xs]}
    figure = plots.calibration(fit_quietly(data), data)
    (points,) = extract_paths(figure, fill=BLUE)
    assert len(points) == 10
    assert "a bin of 300 observations" in extract_texts(figure)
    assert figure.charts[0].x_axis.normalize(points[-1][0]) > 0.5


def test_odds_ratios_show_each_term_with_its_interval():
    data = {"dose": [0, 1], "cured": [10, 20], "of": [30, 30]}
    texts = extract_texts(plots.odds_ratios(purelogit.fit(data, target="cured", trials="of")))
    assert {"dose", "4.000 (1.367 to 11.70)"} <= set(texts)  # exp(log 4 ± 1.96·√0.3)
    assert "intercept" not in texts


def test_fitted_boundary_is_where_the_probability_is_one_half():
    model = purelogit.fit(TWO_CLASSES, formula="label ~ x1 + x2 + I(x1^2)")
    (boundary,) = extract_paths(plots.fitted(model, TWO_CLASSES), stroke=BLACK)
    for x1, x2 in boundary:
        assert model.probability({"x1": x1, "x2": x2}) == pytest.approx(0.5, abs=0.01)


def test_fitted_curve_is_the_probability_of_the_model():
    model = purelogit.fit(TWO_CLASSES, formula="label ~ log(x2)")
    (curve,) = extract_paths(plots.fitted(model, TWO_CLASSES), stroke=BLACK)
    for x, probability in curve:
        assert model.probability({"x2": x}) == pytest.approx(probability, abs=0.01)


def test_grouped_rows_are_drawn_as_proportions_above_the_curve(grouped_model):
    figure = plots.fitted(grouped_model, GROUPED_ROWS)
    (points,) = extract_paths(figure, fill=BLUE)
    assert [rate for _, rate in points] == pytest.approx([0.1, 0.3, 0.6, 0.9], abs=0.002)
    assert str(figure).index(f'stroke="{BLACK}"') < str(figure).index(f'fill="{BLUE}"')


def test_residuals_are_observed_minus_predicted():
    data = {"x": [0, 1, 2], "y": [0, 3, 0]}
    model = purelogit.fit(data, model="linear")
    assert model.predict(data) == pytest.approx([1, 1, 1])
    residual_figure = plots.Figure(plots.residuals(model, data).charts[1:])
    (points,) = extract_paths(residual_figure, stroke=DATA_STYLE.color)
    assert [residual for _, residual in points] == pytest.approx([-1, 2, -1], abs=0.01)


def test_saved_figure_equals_the_notebook_svg_and_keeps_names_as_text(newton_trace, tmp_path):
    figure = plots.boundary(newton_trace, [MARKUP_TEXT, "nul\0 größe 日本", "y"])
    path = tmp_path / "figure.svg"
    figure.save(path)
    assert path.read_text("utf-8").strip() == figure._repr_svg_() == str(figure)
    assert MARKUP_TEXT in "".join(parse_svg(figure).itertext())
    assert "nul\\x00 größe 日本" in extract_texts(figure)


def test_invalid_step_and_name_count_are_rejected(newton_trace):
    with assert_raises_code("step_out_of_range") as caught:
        plots.fits(newton_trace, [7])
    assert caught.value.diagnostic.details == {"step": 7, "step_count": "6 steps"}
    with assert_raises_code("wrong_name_count", ShapeError) as caught:
        plots.boundary(newton_trace, ["a", "b"])
    assert caught.value.diagnostic.details == {"count": 2, "expected_count": 3}


def test_plot_that_does_not_apply_suggests_an_alternative():
    model = purelogit.fit(GROUPED_ROWS, target="cured", features=["dose"], model="linear")
    with assert_raises_code("wrong_model_kind") as caught:
        plots.roc(model, GROUPED_ROWS)
    assert caught.value.diagnostic.details["alternative"] == "residuals"
    with assert_raises_code("no_odds_ratios") as caught:
        plots.odds_ratios(model)
    assert caught.match(r"plots\.coefficients")
    with pytest.raises(TypeError, match=r"plots\.fitted"):
        plots.boundary(model)


def test_integral_floats_and_non_string_names_are_accepted(newton_trace, grouped_model):
    expected = str(plots.boundary(newton_trace, ["0", "1", "2"]))
    assert str(plots.boundary(newton_trace, [0, 1, 2])) == expected
    assert str(plots.fits(newton_trace, [1.0])) == str(plots.fits(newton_trace, [1]))
    expected = str(plots.calibration(grouped_model, GROUPED_ROWS))
    assert str(plots.calibration(grouped_model, GROUPED_ROWS, bins=10.0)) == expected


def test_type_errors_suggest_the_expected_argument(newton_trace):
    with pytest.raises(TypeError, match=r"side_by_side\(\*figures\)"):
        plots.side_by_side([plots.sigmoid()])
    estimator = purelogit.LogisticRegression().fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    with pytest.raises(TypeError, match=r"\.model_"):
        plots.odds_ratios(estimator)
    with pytest.raises(TypeError, match=r"steps=\[5, 50\]"):
        plots.fits(newton_trace, 5)


def test_figure_in_the_docs_is_current(newton_trace):
    figure = plots.side_by_side(plots.boundary(newton_trace), plots.contours(newton_trace))
    assert extract_texts((ROOT / "docs/boundary.svg").read_text("utf-8")) == extract_texts(figure)
