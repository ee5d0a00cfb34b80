"""Scatter plots of rows by class, and the class labels that legends and titles use."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.model import Model
from ..sampling import sample_rows
from ..svg.chart import Chart
from ..svg.geometry import Point
from ..svg.labels import measure_text, truncate_label, truncate_labels
from ..svg.styles import DATA_STYLE, SERIES_STYLES, Style

MAX_POINTS = 600
# Widths in pixels. A "target = label" omits the target if too little space is left for it.
MAX_CLASS_LABEL_WIDTH = 200
MAX_TARGET_AND_LABEL_WIDTH = 180
MIN_TARGET_WIDTH = 50


def draw_scatter(
    chart: Chart, points: Sequence[Point], label: str, style: Style = DATA_STYLE
) -> None:
    """Draw `points` as one series, or a sample of them with a footnote if there are many."""
    draw_class_scatter(chart, points, [0] * len(points), [label], [style])


def draw_class_scatter(
    chart: Chart,
    points: Sequence[Point],
    class_indices: Sequence[int],
    labels: Sequence[str],
    styles: Sequence[Style] = SERIES_STYLES,
) -> None:
    """Draw `points` as one series for each class, or a stratified sample with a footnote."""
    rows = sample_rows(class_indices, MAX_POINTS)
    for class_index, (label, style) in enumerate(zip(labels, styles)):
        class_points = [points[row] for row in rows if class_indices[row] == class_index]
        chart.draw_points(class_points, style, label)
    if len(rows) < len(points):
        chart.footnotes.append(f"Subsampled: {len(rows):,} of {len(points):,} points are drawn.")


def add_weights_footnote(chart: Chart, weights: Sequence[float] | None) -> None:
    """Add a footnote to the scatter plot `chart` if its points have unequal `weights`."""
    if weights is not None and len(set(weights)) > 1:
        chart.footnotes.append("The markers do not show how many observations each represents.")


def format_class_labels(target: str, labels: Sequence[str], relation: str = "=") -> list[str]:
    """Return "target = label" for each of `labels`, or the bare labels if they are long.

    The results fit a title or a legend, where another truncation could make two of them equal.
    Any `relation` other than "=" replaces that sign, and is never omitted.

    >>> format_class_labels("sex", ["female", "male"])
    ['sex = female', 'sex = male']
    >>> format_class_labels("grade", ["B"], relation=">")
    ['grade > B']
    """
    target_width = MAX_TARGET_AND_LABEL_WIDTH - max(map(measure_text, labels), default=0.0)
    prefix = "" if relation == "=" else f"{relation} "
    if target_width > MIN_TARGET_WIDTH:
        prefix = f"{truncate_label(target, target_width)} {relation} "
    return [prefix + label for label in truncate_labels(labels, MAX_CLASS_LABEL_WIDTH)]


def format_model_labels(model: Model) -> list[str]:
    """Return the label of each class of `model` for a chart. A linear model has none."""
    if model.trials:
        return ["failure", "success"]
    return format_class_labels(model.target, model.labels)
