"""Charts of a dataset with the line, curve, decision boundary or regions that weights define."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import batched

from ...core.class_labels import to_unsigned_labels
from ...core.errors import DataError
from ...core.matrix import Matrix
from ...core.special import sigmoid, softmax
from ...core.type_aliases import Vector
from ..svg.axes import Axis
from ..svg.chart import Chart
from ..svg.geometry import Box, Point, clip_half_plane
from ..svg.labels import truncate_labels
from ..svg.styles import FIT_STYLE, REFERENCE_STYLE, SERIES_STYLES, Style
from .dataset import Dataset, FeatureGrid, Link
from .regions import ScoreGrid, draw_class_regions
from .scatter import MAX_CLASS_LABEL_WIDTH, draw_class_scatter, draw_scatter, format_class_labels

CURVE_POINT_COUNT = 120
BOUNDARY_GRID_SIZE = 121  # scores along each axis
BOUNDARY_LABEL = "boundary, p = ½"
NO_BOUNDARY_NOTE = "No boundary is in this view"  # unlike a line, a curve may not exist at all


def build_sigmoid_chart() -> Chart:
    """Return the chart of σ(z) from z = −8 to 8."""
    z_axis = Axis("score, z", [-8, 8], margin=0.0)
    chart = Chart("The sigmoid", z_axis, Axis("probability, σ(z)", [0, 1]))
    chart.draw_line([(z_axis.low, 0.5), (0, 0.5), (0, -1)], REFERENCE_STYLE, "σ(0) = ½")
    curve = [(z, sigmoid(z)) for z in z_axis.sample_evenly(CURVE_POINT_COUNT)]
    chart.draw_line(curve, SERIES_STYLES[0], "σ(z) = 1 / (1 + exp(−z))")
    return chart


def can_plot_fit(dataset: Dataset, link: Link) -> bool:
    """Return True if `build_fit_chart` supports `dataset`, as it does any y of one column."""
    if not dataset.is_multiclass:
        return True
    has_probability_curves = len(dataset.feature_indices) == 1 and link is sigmoid
    has_chart = has_probability_curves or dataset.has_decision_boundary(link)
    return has_chart and len(dataset.labels) <= len(SERIES_STYLES)


def build_fit_chart(
    dataset: Dataset, w: Vector, link: Link, title: str, other_fits: Sequence[Vector] = ()
) -> Chart:
    """Return the chart of `dataset` and the fit `w`, on axes that also span `other_fits`.

    If the fit cannot be drawn against the features, the chart shows y against the score.
    """
    if dataset.is_multiclass:
        return _build_multiclass_chart(dataset, w, link, title)
    if dataset.has_decision_boundary(link) or len(dataset.feature_indices) == 1:
        chart = build_data_chart(dataset, link, title, [w, *other_fits])
        draw_fit(chart, dataset, w, link)
        return chart
    scores = (dataset.apply_transform(dataset.X) @ Matrix.column(w)).flat
    chart = Chart(title, Axis("score, x·w", scores), _build_outcome_axis(dataset, link, scores))
    draw_rows(chart, dataset, list(zip(scores, _get_outcomes(dataset, link))))
    curve = [(z, link(z)) for z in chart.x_axis.sample_evenly(CURVE_POINT_COUNT)]
    chart.draw_line(curve, FIT_STYLE, "prediction")
    return chart


def build_data_chart(
    dataset: Dataset, link: Link, title: str, fits: Sequence[Vector] = ()
) -> Chart:
    """Return the scatter plot of a dataset with one feature, or with two features and classes.

    A fitted line may be far from the data, so the y axis spans each weight vector in `fits`.
    """
    x_index = dataset.feature_indices[0]
    if dataset.has_decision_boundary(link):
        points = dataset.points
        y_axis = dataset.build_axis(dataset.feature_indices[1])
    else:
        xs = dataset.columns[x_index]
        points = list(zip(xs, _get_outcomes(dataset, link)))
        end_scores = [dataset.compute_score(w, [x]) for w in fits for x in (min(xs), max(xs))]
        y_axis = _build_outcome_axis(dataset, link, end_scores)
    chart = Chart(title, dataset.build_axis(x_index), y_axis)
    draw_rows(chart, dataset, points)
    return chart


def draw_rows(chart: Chart, dataset: Dataset, points: Sequence[Point]) -> None:
    """Draw the rows of `dataset` at `points`, with a marker for each class if it has classes."""
    if dataset.has_classes:
        labels = format_class_labels(dataset.target, dataset.labels)
        draw_class_scatter(chart, points, dataset.class_indices, labels)
    else:
        draw_scatter(chart, points, "data")


def draw_fit(
    chart: Chart, dataset: Dataset, w: Vector, link: Link, style: Style = FIT_STYLE, label: str = ""
) -> None:
    """Draw the fit `w` on a chart from `build_data_chart`.

    A decision boundary in the default style also shades the side that is predicted as class 1.
    """
    if chart.y_axis is None or not dataset.has_decision_boundary(link):
        is_curve = link is sigmoid or dataset.transform is not None
        grid = dataset.build_grid(CURVE_POINT_COUNT if is_curve else 2)
        points = zip(grid.values[0], map(link, grid.compute_scores(w)))
        chart.draw_line(points, style, label or ("fitted curve" if is_curve else "fitted line"))
    elif dataset.transform is None:
        box = Box(chart.x_axis.low, chart.y_axis.low, chart.x_axis.high, chart.y_axis.high)
        polygon, line = clip_half_plane(box, lambda point: dataset.compute_score(w, point))
        draw_boundary(chart, dataset, [line], [polygon], style, label)
    else:
        scores = compute_score_grid(dataset.build_grid(BOUNDARY_GRID_SIZE), [w])
        lines = scores.trace_boundaries()
        draw_boundary(chart, dataset, lines, scores.trace_region(0), style, label)


def draw_boundary(
    chart: Chart,
    dataset: Dataset,
    lines: Sequence[Sequence[Point]],
    positive_region: Sequence[Sequence[Point]],
    style: Style = FIT_STYLE,
    label: str = "",
) -> None:
    """Draw the `lines` of a boundary and, in the default style, shade `positive_region`."""
    chart.draw_lines(lines, style, label or BOUNDARY_LABEL)
    if style is FIT_STYLE:
        positive_label = truncate_labels(dataset.labels, MAX_CLASS_LABEL_WIDTH)[1]
        chart.fill_region(positive_region, SERIES_STYLES[1], f"predicts {positive_label}")
    if not any(lines) and style is not REFERENCE_STYLE:
        article = "The" if style is FIT_STYLE else "A"
        line_note = f"{article} boundary is outside this view"
        chart.draw_annotation(line_note if dataset.transform is None else NO_BOUNDARY_NOTE)


def compute_score_grid(grid: FeatureGrid, class_weights: Sequence[Vector]) -> ScoreGrid:
    """Return the scores on a `grid` of two features, for each of `class_weights`."""
    xs, ys = grid.values
    scores = [list(batched(grid.compute_scores(w), len(ys))) for w in class_weights]
    return ScoreGrid(xs, ys, scores)


def _build_multiclass_chart(dataset: Dataset, w: Vector, link: Link, title: str) -> Chart:
    """Return the region of each class over two features, or its probability against one."""
    if not can_plot_fit(dataset, link):
        raise DataError(
            "unplottable_classes",
            "cannot draw a fit of {class_count} classes on {feature_count} features: this plot "
            "needs two features, or softmax on one, and at most {max_count} classes. Train on two "
            "features, or use plots.objective",
            class_count=len(dataset.labels),
            feature_count=len(dataset.feature_indices),
            max_count=len(SERIES_STYLES),
        )
    class_weights = dataset.split_weights(w)
    if len(dataset.feature_indices) == 1:
        return _build_probability_chart(dataset, class_weights, title)
    chart = build_data_chart(dataset, link, title)
    scores = compute_score_grid(dataset.build_grid(BOUNDARY_GRID_SIZE), class_weights)
    draw_class_regions(chart, scores, dataset.labels, dataset.points)
    lines = scores.trace_boundaries()
    chart.draw_lines(lines, FIT_STYLE, "boundary")
    if not lines:
        chart.draw_annotation(NO_BOUNDARY_NOTE)
    return chart


def _build_probability_chart(
    dataset: Dataset, class_weights: Sequence[Vector], title: str
) -> Chart:
    (index,) = dataset.feature_indices
    chart = Chart(title, dataset.build_axis(index), Axis("probability", [0, 1]))
    W = Matrix(class_weights).T
    grid = dataset.build_grid(CURVE_POINT_COUNT)
    for curve, style in zip(softmax(Matrix(grid.rows) @ W).columns(), SERIES_STYLES):
        chart.draw_line(zip(grid.values[0], curve.flat), style)
    probabilities = softmax(dataset.apply_transform(dataset.X) @ W)
    own_probabilities = [row[k] for row, k in zip(probabilities, dataset.class_indices)]
    draw_rows(chart, dataset, list(zip(dataset.columns[index], own_probabilities)))
    chart.footnotes.append("Each row is marked on the curve of its own class.")
    return chart


def _get_outcomes(dataset: Dataset, link: Link) -> list[float]:
    """Return y on the scale of the predictions. Through the sigmoid, a label of −1 is 0."""
    return (to_unsigned_labels(dataset.y) if link is sigmoid else dataset.y).flat


def _build_outcome_axis(dataset: Dataset, link: Link, scores: Vector) -> Axis:
    """Return the axis of y: from 0 to 1 for the sigmoid, and otherwise spanning y and `scores`."""
    if link is not sigmoid:
        return Axis(dataset.target, [*dataset.y.flat, *scores])
    if not dataset.has_classes:
        return Axis(dataset.target, [0.0, 1.0])
    positive_label = format_class_labels(dataset.target, dataset.labels)[1]
    return Axis(f"P({positive_label})", [0.0, 1.0])
