"""The two chapters on the line y = 2x: linear descent, and the diagonal-V update."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ... import textbook
from ...core.matrix import Matrix
from ...core.special import sigmoid
from ...optimum import find_optimum
from ...reporting.charts.dataset import Dataset
from ...reporting.charts.fits import build_data_chart, draw_fit
from ...reporting.charts.run_charts import build_step_charts
from ...reporting.formatting import format_number
from ...reporting.markup import Markup, create_element, join_markup
from ...reporting.page import render_chart_grid, render_formula, render_paragraph, render_table
from ...reporting.svg.axes import Axis
from ...reporting.svg.chart import Chart
from ...reporting.svg.styles import REFERENCE_STYLE, SERIES_STYLES
from ...reporting.text_table import TextTable
from .stepper import (
    DIAGONAL_V,
    LINEAR_DESCENT,
    build_lesson_run,
    format_weights,
    render_panel_selector,
    render_stepper,
)

DIAGONAL_V_LEARNING_RATE = 0.25
DIAGONAL_V_STEP_COUNT = 1000


class LearningRateExample(NamedTuple):
    """A run of linear descent that the reader can select. `behavior` labels its radio button."""

    learning_rate: float
    step_count: int
    behavior: str
    description: str


LEARNING_RATE_EXAMPLES = (
    LearningRateExample(
        0.001, 5000, "is slow", "The loss falls at every step, but the slope takes thousands."
    ),
    LearningRateExample(
        0.009, 500, "is fast", "One step removes the error in height, and 500 do the work of 4,500."
    ),
    LearningRateExample(
        0.018, 30, "oscillates", "Each step overshoots the minimum, but lowers the loss a little."
    ),
    LearningRateExample(
        0.02, 12, "diverges", "Each step overshoots by more than the last, so the loss grows."
    ),
)


def render_linear_chapter(line: Dataset) -> Iterator[Markup]:
    """Yield the chapter on gradient descent for least squares, at four learning rates."""
    yield render_paragraph(
        "Start where the answer is known: 99 points on y = 2x, at x = 0.005, 0.010, …, 0.495. "
        "Each row of X is (1, x), so the weights w = (w0, w1) are an intercept and a slope, and Xw "
        "holds the predictions. The loss is half the sum of the squared errors. It falls fastest "
        "along its negative gradient, Xᵀ(y − Xw), so each step moves that way, scaled by a "
        "learning rate α. Both weights start at 1. Choose a learning rate:"
    )
    traces = [
        textbook.linear_descent(
            line.X, line.y, example.learning_rate, example.step_count, allow_blow_up=True
        )
        for example in LEARNING_RATE_EXAMPLES
    ]
    slow_trace = traces[0]
    optimum = find_optimum(slow_trace).weights
    panels = {}
    for example, trace in zip(LEARNING_RATE_EXAMPLES, traces):
        run = build_lesson_run(LINEAR_DESCENT, trace, example.learning_rate, optimum)
        panels[f"α = {example.learning_rate} {example.behavior}"] = join_markup(
            render_paragraph(example.description), render_stepper(line, run)
        )
    yield render_panel_selector("alpha", panels)
    yield render_paragraph(
        "The direction of greatest curvature sets the limit. Once α exceeds 2 over the largest "
        f"eigenvalue of XᵀX, here about {2 / _compute_max_eigenvalue(line.X.T @ line.X):.2g}, each "
        "oscillation is wider than the last."
    )
    yield render_paragraph(
        "At α = 0.001 the weights converge quickly across the narrow contours, and slowly along "
        f"them. After 50 steps the weights are {format_weights(slow_trace.history[50].flat)}: the "
        "line has the right height and the wrong slope. After 5,000 they are (0, 2), to three "
        "decimals."
    )
    yield render_chart_grid(build_step_charts(line, slow_trace, [5, 50, 100, 1000, 5000]))


def render_diagonal_v_chapter(line: Dataset) -> Iterator[Markup]:
    """Yield the chapter on squared error through the sigmoid."""
    yield render_paragraph(
        "Some tutorials keep the squared error of part 1 and put the sigmoid inside it: the loss "
        "is ½‖y − L‖², where L = σ(Xw). The chain rule then multiplies each row's residual by the "
        "sigmoid's derivative at that row, L(1 − L). To scale each row by a different number is to "
        "multiply by a diagonal matrix. That matrix, with the gradient's minus sign moved into "
        "it, is V:"
    )
    yield render_formula("V = diag(L(L − 1))")
    yield render_formula("gradient of the loss = XᵀV(y − L)")
    yield render_paragraph(
        f"Here it is on the same line, with α = {DIAGONAL_V_LEARNING_RATE} (the customary 0.05 "
        "takes five times as many steps to reach the same weights). A sigmoid cannot be straight, "
        "so the run converges to the S-curve that is closest to the points."
    )
    trace = textbook.diagonal_v_descent(
        line.X, line.y, DIAGONAL_V_LEARNING_RATE, DIAGONAL_V_STEP_COUNT
    )
    optimum = find_optimum(trace).weights
    run = build_lesson_run(DIAGONAL_V, trace, DIAGONAL_V_LEARNING_RATE, optimum)
    yield render_stepper(line, run)
    yield from _render_likelihood_contrast(line, trace.weights)


def _compute_max_eigenvalue(A: Matrix) -> float:
    """Return the larger eigenvalue of a symmetric 2×2 matrix."""
    a, b, _, d = A.flat
    return (a + d) / 2 + math.hypot((a - d) / 2, b)


def _render_likelihood_contrast(line: Dataset, diagonal_v_weights: Matrix) -> Iterator[Markup]:
    likelihood_weights = textbook.newton(line.X, line.y).weights
    fits = {"diagonal-V": diagonal_v_weights, "maximum likelihood": likelihood_weights}
    yield create_element("h3", "Why this is not maximum likelihood")
    yield render_paragraph(
        "The log-likelihood's gradient is Xᵀ(y − L), with no V. The two gradients are zero at "
        "different weights, so they give different curves, and each is better by its own loss:"
    )
    yield render_table(_build_loss_table(line, fits))
    yield render_paragraph(
        "The two curves nearly coincide here, because V only reweights each row's residual, and on "
        "this line every residual is small. With class labels the difference matters more. V "
        "vanishes wherever L is near 0 or 1, so a row that is confidently misclassified adds "
        "almost nothing to the gradient, while under the likelihood it adds the most. The result "
        "is a loss that is not convex, with plateaus on which a run can stall."
    )
    curves_chart = build_data_chart(line, sigmoid, "Two losses, two curves")
    for (name, w), style in zip(fits.items(), SERIES_STYLES[1:]):
        draw_fit(curves_chart, line, w.flat, sigmoid, style, name)
    difference_chart = _build_difference_chart(line.X, diagonal_v_weights, likelihood_weights)
    yield render_chart_grid([curves_chart, difference_chart, _build_row_gradient_chart()])


def _build_loss_table(line: Dataset, fits: Mapping[str, Matrix]) -> TextTable:
    rows = []
    for name, w in fits.items():
        squared_error = textbook.sigmoid_squared_error(line.X, line.y, w)
        cross_entropy = -textbook.log_likelihood(line.X, line.y, w)
        rows.append(
            [name, format_weights(w.flat), format_number(squared_error), f"{cross_entropy:.3f}"]
        )
    return TextTable(["fit", "weights", "½‖y − L‖²", "−log-likelihood"], rows)


def _build_difference_chart(
    X: Matrix, diagonal_v_weights: Matrix, likelihood_weights: Matrix
) -> Chart:
    x_values = X.columns()[1].flat
    differences = (sigmoid(X @ diagonal_v_weights) - sigmoid(X @ likelihood_weights)).flat
    chart = Chart("Their difference", Axis("x", x_values), Axis("difference in y", differences))
    label = "diagonal-V minus maximum likelihood"
    chart.draw_line(zip(x_values, differences), SERIES_STYLES[0], label)
    chart.draw_horizontal_line(0.0, REFERENCE_STYLE)
    return chart


def _build_row_gradient_chart() -> Chart:
    """Return each loss's negative derivative by the score z, for a row with y = 1."""
    score_axis = Axis("score z (below 0, the row is misclassified)", [-8, 8], margin=0.0)
    chart = Chart("Gradient from a row with y = 1", score_axis, Axis("−∂ loss / ∂z", [0, 1]))
    steps = {"diagonal-V": textbook.diagonal_v_step, "maximum likelihood": textbook.ascent_step}
    for (name, step), style in zip(steps.items(), SERIES_STYLES[1:]):
        # With x = 1 and α = 1, the weight is the score, and a step adds the negative derivative.
        points = [(z, step([[1]], [1], [z], 1.0)[0, 0] - z) for z in score_axis.sample_evenly(100)]
        chart.draw_line(points, style, name)
    return chart
