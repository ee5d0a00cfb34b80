"""Decision boundaries and the regions between them, from scores on a grid over two features."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil, dist
from typing import NamedTuple

from ...core.type_aliases import Vector
from ..svg.chart import Chart
from ..svg.geometry import Grid, Point, trace_contour, trace_positive_region
from ..svg.labels import FONT_SIZE, measure_text, truncate_labels
from ..svg.styles import SERIES_STYLES

MAX_REGION_LABEL_WIDTH = 80  # pixels
LABEL_POSITION_COUNT = 16  # the candidates for a region's label, along each axis


class ScoreGrid(NamedTuple):
    """`scores[k][i][j]` is the score of class k at (xs[i], ys[j]). A binary model has one grid."""

    xs: Vector
    ys: Vector
    scores: Sequence[Grid]

    def compute_margins(self, index: int) -> Grid:
        """Return the score at `index` minus the largest other, or a binary model's only score."""
        own_scores = self.scores[index]
        other_scores = [*self.scores[:index], *self.scores[index + 1 :]]
        if not other_scores:
            return own_scores
        return [
            [score - max(others) for score, *others in zip(*columns)]
            for columns in zip(own_scores, *other_scores)
        ]

    def trace_boundaries(self, level: float = 0.0) -> list[list[Point]]:
        """Return the polylines along which the margin of a class equals `level`."""
        # Every boundary of the last of several classes is also a boundary of an earlier one.
        indices = range(max(len(self.scores) - 1, 1))
        margin_grids = map(self.compute_margins, indices)
        return [
            line for grid in margin_grids for line in trace_contour(self.xs, self.ys, grid, level)
        ]

    def trace_region(self, index: int) -> list[list[Point]]:
        """Return the outlines of the region where the margin at `index` is positive."""
        return trace_positive_region(self.xs, self.ys, self.compute_margins(index))


def draw_class_regions(
    chart: Chart, grid: ScoreGrid, labels: Sequence[str], points: Sequence[Point]
) -> None:
    """Shade the region of each class, and write its label there, away from the data `points`.

    The labels identify the regions where their light colors cannot be told apart.
    """
    pixels = [chart.to_pixel(point) for point in points]
    short_labels = truncate_labels(labels, MAX_REGION_LABEL_WIDTH)
    for index, (label, style) in enumerate(zip(short_labels, SERIES_STYLES)):
        chart.fill_region(grid.trace_region(index), style)
        positions = list(_iter_label_positions(chart, grid, index, label))
        clearances = [_measure_clearance(chart.to_pixel(p), label, pixels) for p in positions]
        if positions:
            chart.draw_label(positions[clearances.index(max(clearances))], label)


def _iter_label_positions(chart: Chart, grid: ScoreGrid, index: int, label: str) -> Iterator[Point]:
    """Yield the grid points at which `label` fits, with padding, in the region at `index`."""
    margins = grid.compute_margins(index)
    size = len(grid.xs)
    half_width = ceil(size * (measure_text(label) / 2 + FONT_SIZE) / (chart.right - chart.left))
    half_height = ceil(size * FONT_SIZE / (chart.bottom - chart.top))
    stride = ceil(size / LABEL_POSITION_COUNT)
    x_indices = range(half_width, size - half_width, stride)
    y_indices = range(half_height, size - half_height, stride)
    for i, j in product(x_indices, y_indices):
        columns = margins[i - half_width : i + half_width + 1]
        if all(min(column[j - half_height : j + half_height + 1]) > 0 for column in columns):
            yield grid.xs[i], grid.ys[j]


def _measure_clearance(center: Point, label: str, pixels: Sequence[Point]) -> float:
    """Return the distance from `label`, written at `center`, to the nearest of `pixels`."""
    half_width = measure_text(label) / 2
    left = center[0] - half_width
    right = center[0] + half_width
    return min(dist((x, y), (min(max(x, left), right), center[1])) for x, y in pixels)
