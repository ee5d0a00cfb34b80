"""The chapter on overfitting: a polynomial boundary, at several strengths of the L2 penalty."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

from ... import textbook
from ...core.matrix import Matrix
from ...core.special import sigmoid
from ...core.trace import Trace
from ...preprocessing import expand_polynomial, split_train_test
from ...reporting.charts.dataset import Dataset
from ...reporting.charts.fits import build_data_chart, compute_score_grid, draw_boundary, draw_rows
from ...reporting.charts.validation import ValidationCurve
from ...reporting.markup import Markup, create_element
from ...reporting.page import render_chart_grid, render_formula, render_paragraph
from ...reporting.svg.axes import format_round_number
from ...reporting.svg.chart import Chart
from ...reporting.svg.geometry import Point
from .controls import CURSOR_STYLE, build_layer_attributes, render_panel, render_source_code
from .curved_classes import generate_curved_classes

DEGREE = 6
STRENGTHS = (0.0, 0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 30.0)
MAX_NEWTON_STEPS = 40
WEIGHT_TOLERANCE = 1e-3
GRID_SIZE = 81
NAMES = ("x1", "x2", "label")
EXAMPLE_SOURCE = f"""\
from purelogit import load_matrices, plots, preprocessing, textbook

def transform(X):
    return preprocessing.expand_polynomial(X, {DEGREE})

X, y = load_matrices("data/curved_classes.csv")
X_train, X_val, y_train, y_val = preprocessing.split_train_test(transform(X), y)
trace = textbook.newton(X_train, y_train, steps={MAX_NEWTON_STEPS}, l2=0.1)
print(trace.compute_loss(X_val, y_val))
plots.boundary(trace, transform=transform).save("boundary.svg")
"""

type Polylines = list[list[Point]]


class OverfittingExample:
    """The built-in curved classes, split in two, with the fit and its boundary at each strength."""

    def __init__(self) -> None:
        X_train, X_validation, y_train, y_validation = split_train_test(*generate_curved_classes())
        transform = partial(expand_polynomial, degree=DEGREE)
        self.training = Dataset(X_train, y_train, NAMES, transform=transform)
        self.validation = Dataset(X_validation, y_validation, NAMES, transform=transform)
        self.validation_X = transform(X_validation)
        self.traces = _fit_each_strength(transform(X_train), y_train)
        self.curve = ValidationCurve(self.traces, self.validation_X, y_validation)

        grid = self.training.build_grid(GRID_SIZE)
        self._boundaries: dict[float, tuple[Polylines, Polylines]] = {}
        for strength, trace in self.traces.items():
            scores = compute_score_grid(grid, [trace.weights.flat])
            self._boundaries[strength] = (scores.trace_boundaries(), scores.trace_region(0))

    def build_boundary_chart(self, strength: float, description: str) -> Chart:
        """Return the training rows with the boundary at `strength`, and `description` as title."""
        title = f"{_format_strength(strength)} {description}"
        chart = build_data_chart(self.training, sigmoid, title)
        draw_boundary(chart, self.training, *self._boundaries[strength])
        return chart

    def build_boundary_frames(self, dataset: Dataset, kind: str) -> Chart:
        """Return the rows of `dataset`, which `kind` names, with the boundary in each frame."""
        # Both sets of rows take the axes of the training rows, so that the boundary is the same.
        x_axis, y_axis = map(self.training.build_axis, self.training.feature_indices)
        chart = Chart(f"The {len(dataset.y)} {kind} rows", x_axis, y_axis)
        draw_rows(chart, dataset, dataset.points)
        for strength in STRENGTHS:
            with chart.group_elements(**build_layer_attributes(strength, STRENGTHS)):
                draw_boundary(chart, dataset, *self._boundaries[strength])
        return chart


def render_overfitting_chapter() -> Iterator[Markup]:
    """Yield the chapter. Its data is always built in, because a user's may not overfit."""
    example = OverfittingExample()
    yield from _render_introduction(example)
    charts = [
        example.build_boundary_frames(example.training, "training"),
        _build_loss_frames(example.curve),  # second, so that a phone shows it with a boundary
        example.build_boundary_frames(example.validation, "validation"),
    ]
    details = [_render_results(example), render_source_code(EXAMPLE_SOURCE)]
    counters = list(map(_format_strength, STRENGTHS))
    yield render_panel("Regularization strength λ", counters, charts, details)
    yield from _render_conclusion(example)


def _fit_each_strength(X: Matrix, y: Matrix) -> dict[float, Trace]:
    """Return a run of Newton's method for each strength, from the optimum of the next larger."""
    traces = {}
    start = None
    for strength in reversed(STRENGTHS):
        trace = textbook.newton(X, y, MAX_NEWTON_STEPS, start, tol=WEIGHT_TOLERANCE, l2=strength)
        traces[strength] = trace
        start = trace.weights
    return traces


def _format_strength(strength: float) -> str:
    return f"λ\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{format_round_number(strength)}"


def _render_introduction(example: OverfittingExample) -> Iterator[Markup]:
    yield render_paragraph(
        "No straight line can divide the classes of this built-in data: one lies in an ellipse and "
        "the other around it, with noise. So give the model more columns, x1², x1·x2, x2² and "
        f"every other product up to degree {DEGREE}. The score is still x·w, now with "
        f"{example.validation_X.shape[1]} weights, and the boundary can curve. It can also curve "
        "around single noisy rows, which is overfitting. To detect that, hold out "
        f"{len(example.validation.y)} validation rows, which the fit never sees."
    )
    yield render_paragraph(
        "Tight curves need large weights, so L2 regularization penalizes the squares of all the "
        "weights except the constant's. The strength λ sets how much the penalty counts:"
    )
    yield render_formula("loss = −log-likelihood + ½ λ (w1² + w2² + …)")
    yield render_paragraph(
        "This slider moves λ, not the step: each position is a finished run of Newton's method. "
        "Watch the boundary and both losses, which are means per row, without the penalty."
    )


def _build_loss_frames(curve: ValidationCurve) -> Chart:
    for strength in STRENGTHS:
        with curve.chart.group_elements(**build_layer_attributes(strength, STRENGTHS)):
            curve.chart.draw_vertical_line(curve.x_axis.locate(strength), CURSOR_STYLE)
    return curve.chart


def _render_results(example: OverfittingExample) -> Markup:
    """Return the losses, the accuracies and the size of the weights, in each frame."""
    layers = []
    for strength in STRENGTHS:
        trace = example.traces[strength]
        losses = example.curve.losses[strength]
        training_accuracy = trace.score(trace.X, trace.y)
        validation_accuracy = trace.score(example.validation_X, example.validation.y)
        lines = [
            create_element("strong", f"At {_format_strength(strength)}"),
            f"Training: loss {losses.training:.3f}, accuracy {training_accuracy:.0%}",
            f"Validation: loss {losses.validation:.3f}, accuracy {validation_accuracy:.0%}",
            f"Norm of the penalized weights: {math.hypot(*trace.weights.flat[1:]):,.1f}",
        ]
        attributes = build_layer_attributes(strength, STRENGTHS)
        layers.append(create_element("div", *map(render_paragraph, lines), **attributes))
    return create_element("div", *layers, class_="update")


def _render_conclusion(example: OverfittingExample) -> Iterator[Markup]:
    losses = example.curve.losses
    best_strength = example.curve.best_strength
    max_strength = STRENGTHS[-1]
    yield render_paragraph(
        "The training loss only rises with λ, so it cannot choose λ. The validation loss can. It "
        f"is {losses[0.0].validation:.2f} with no penalty, where the model has fitted the noise, "
        f"and falls to {losses[best_strength].validation:.2f} at "
        f"{_format_strength(best_strength)}. At {_format_strength(max_strength)} it is back up to "
        f"{losses[max_strength].validation:.2f}: the weights are too small to describe the "
        "classes, and both losses are high, which is underfitting."
    )
    descriptions = {0.0: "overfits", best_strength: "validates best", max_strength: "underfits"}
    yield render_chart_grid(example.build_boundary_chart(*item) for item in descriptions.items())
    yield render_paragraph(
        "Once the validation rows have chosen λ, their loss is a little optimistic. To report how "
        "well the final model predicts, keep a third set of rows, the test set, and use it once."
    )
