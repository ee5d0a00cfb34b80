"""Contour plots of a loss over two weights, with the trajectories of textbook runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import dist, isfinite, sqrt

from ...core.errors import DataError
from ...core.type_aliases import Vector
from ..formatting import format_count
from ..runs import Loss, Run, select_scaling_runs
from ..sampling import sample_uniformly
from ..svg.axes import Axis, TicklessAxis
from ..svg.chart import Chart
from ..svg.geometry import Point, interpolate, trace_contour
from ..svg.styles import OPTIMUM_STYLE, SERIES_STYLES, Style
from .dataset import Dataset

type PointsByStep = dict[int, Point]

# The size of X in each evaluation of the loss on the grid.
MAX_ROWS = 2000
MAX_MATRIX_ENTRIES = 8000
LEVEL_COUNT = 12
LEVEL_SPACING_EXPONENT = 1.25  # above 1, so that the contours are denser near the minimum
MAX_RESCALING_ITERATIONS = 12
RESCALING_TOLERANCE = 0.005  # relative to the excess loss
MIN_ARROWHEAD_SPACING = 20  # pixels
CONTOUR_STYLE = Style("#8c8c8c", width=0.9)


class LossPlane:
    """A loss restricted to a plane of two weights, through the weight vector `anchor`.

    The plane's coordinates are the weights of the first two features, or of the constant and
    the only feature.
    """

    def __init__(self, dataset: Dataset, loss: Loss, anchor: Vector) -> None:
        self.loss = loss
        self.anchor = anchor
        self.weight_indices = [0, 1]
        if len(dataset.feature_indices) > 1:
            self.weight_indices = dataset.feature_indices[:2]
        # The index of the constant's weight, unless there is none or it is a coordinate.
        self.intercept_index = dataset.constant_index
        if self.intercept_index in self.weight_indices:
            self.intercept_index = None
        self.center = self.project(anchor)
        self.anchor_loss = loss(anchor)
        self._column_means = [sum(column) / len(column) for column in dataset.columns]

    def project(self, w: Vector) -> Point:
        """Return the coordinates of `w` in the plane."""
        x_index, y_index = self.weight_indices
        return w[x_index], w[y_index]

    def compute_loss(self, point: Point) -> float:
        """Return the loss at `point`, with the intercept adjusted to keep the mean score fixed."""
        w = list(self.anchor)
        mean_score_change = 0.0
        for j, value in zip(self.weight_indices, point):
            mean_score_change += (value - w[j]) * self._column_means[j]
            w[j] = value
        # With a fixed intercept, uncentered columns would make the contours extremely narrow.
        if self.intercept_index is not None and self._column_means[self.intercept_index] != 0:
            w[self.intercept_index] -= mean_score_change / self._column_means[self.intercept_index]
        return self.loss(w)

    def is_projection_ascending(self, run: Run) -> bool:
        """Return True if the excess loss of the projected `run` ever rises 2% above its minimum."""
        points = [self.project(run.get_weights(step)) for step in run.drawn_steps]
        excesses = [max(self.compute_loss(point) - self.anchor_loss, 0.0) for point in points]
        tolerance = 1e-4 * abs(self.anchor_loss)
        return any(
            excess > 1.02 * minimum + tolerance
            for excess, minimum in zip(excesses, accumulate(excesses, min))
        )

    def project_onto_contour(self, w: Vector) -> Point:
        """Return the point with the loss of `w`, on the ray from the center to its projection."""
        point = self.project(w)
        target_excess = self.loss(w) - self.anchor_loss
        if not 0.0 < target_excess < 1e300:
            return point
        for _ in range(MAX_RESCALING_ITERATIONS):
            excess = self.compute_loss(point) - self.anchor_loss
            if abs(excess - target_excess) < RESCALING_TOLERANCE * target_excess:
                break
            # The excess loss is quadratic in the distance near the center and linear far from
            # it, so the update assumes the power 3/2. Its factor is limited to [0.1, 4].
            factor = (target_excess / excess) ** (2 / 3) if target_excess < 8 * excess else 4.0
            point = interpolate(self.center, point, max(factor, 0.1))
        return point


class ContourPlot:
    """The contours of the loss that `runs` share, as `chart`, and each run's points in `paths`.

    The plane passes through the optimum, or else through the step of lowest loss. With three or
    more weights a run leaves that plane, and its projection can ascend while its loss decreases.
    In that case every step is moved to the contour of its own loss.
    """

    def __init__(self, dataset: Dataset, runs: Sequence[Run], grid_size: int = 41) -> None:
        if len(dataset.columns) < 2:
            raise DataError(
                "too_few_weights",
                "contours need two weights, but X has one column: use plots.objective",
            )
        if dataset.is_multiclass:
            raise DataError(
                "multiclass_contours",
                "contours span two weights, which do not describe a run with a column of weights "
                "for each of {class_count} classes: use plots.objective or plots.weights",
                class_count=len(dataset.labels),
            )
        self._has_optimum = runs[0].optimum is not None
        loss = _sample_loss_rows(runs[0].loss, len(dataset.columns))
        self.plane = LossPlane(dataset, loss, _select_anchor(runs))

        is_rescaled = len(dataset.columns) > 2 and any(
            run.is_monotonic() and self.plane.is_projection_ascending(run) for run in runs
        )
        project = self.plane.project_onto_contour if is_rescaled else self.plane.project
        self.paths = {
            run: {step: project(run.get_weights(step)) for step in run.drawn_steps} for run in runs
        }

        x_axis, y_axis = self._build_axes(dataset, runs, is_rescaled)
        subject = "the loss" if loss.is_builtin else loss.objective_name
        self.chart = Chart(f"The path over {subject}", x_axis, y_axis)
        self.chart.footnotes += self._describe_plane(dataset, is_rescaled)
        self._draw_contours(x_axis.sample_evenly(grid_size), y_axis.sample_evenly(grid_size))

    def mark_optimum(self) -> None:
        """Mark the optimum, if there is one. Call this last, so that no trajectory covers it."""
        if self._has_optimum:
            self.chart.draw_points([self.plane.center], OPTIMUM_STYLE, "optimum")

    def _build_axes(self, dataset: Dataset, runs: Sequence[Run], is_rescaled: bool) -> list[Axis]:
        """Return the x and y axes, which span the center of the plane and the paths of `runs`."""
        scaling_runs = select_scaling_runs(runs)
        axis_class = Axis
        fully_shown_runs = scaling_runs
        if is_rescaled:
            # Ticks would misstate the weights, and a noisy run's worst steps would be outliers.
            axis_class = TicklessAxis
            fully_shown_runs = [run for run in runs if run.is_monotonic()]

        points = [self.plane.center]
        for run in scaling_runs:
            points += [self.paths[run][0], self.paths[run][run.trace.steps]]
        for run in fully_shown_runs:
            points += self.paths[run].values()
        return [
            axis_class(dataset.format_weight_name(index), values, margin=0.25)
            for index, values in zip(self.plane.weight_indices, zip(*points))
        ]

    def _describe_plane(self, dataset: Dataset, is_rescaled: bool) -> Iterator[str]:
        row_count = len(self.plane.loss.y)
        if row_count < len(dataset.y):
            yield f"Subsampled: the contours use {format_count(row_count, 'row')}."
        anchor = "the optimum" if self._has_optimum else "the best step"
        if len(dataset.feature_indices) > 2:
            yield f"The other features' weights are as at {anchor}."
        if self.plane.intercept_index is not None:
            yield f"Here w{self.plane.intercept_index} keeps the mean score as at {anchor}."
        if is_rescaled:
            yield "Not to scale: each step is on the contour of its loss."

    def _draw_contours(self, xs: Vector, ys: Vector) -> None:
        losses = [[self.plane.compute_loss((x, y)) for y in ys] for x in xs]
        min_loss = min(self.plane.anchor_loss, *map(min, losses))
        # A loss is quadratic near its minimum, so its square root interpolates well linearly.
        heights = [[sqrt(loss - min_loss) for loss in column] for column in losses]
        max_height = max((h for column in heights for h in column if isfinite(h)), default=0.0)
        if max_height * max_height <= 1e-13 * abs(min_loss):  # the variation is rounding error
            self.chart.footnotes.append("No contours: the loss is flat here, with zero gradient.")
            return
        levels = [
            max_height * (k / LEVEL_COUNT) ** LEVEL_SPACING_EXPONENT for k in range(1, LEVEL_COUNT)
        ]
        lines = [line for level in levels for line in trace_contour(xs, ys, heights, level)]
        label = "equal loss" if self.plane.loss.is_builtin else "equal value"
        self.chart.draw_lines(lines, CONTOUR_STYLE, label)


class Trajectory:
    """The `path` of a run on `chart`, with an arrowhead at each step that has space for one."""

    def __init__(self, chart: Chart, path: PointsByStep, style: Style, label: str) -> None:
        self.chart = chart
        self.path = path
        self.style = style
        self.label = label
        self._arrowhead_pixels: PointsByStep = {}
        for step, point in path.items():
            pixel = chart.to_pixel(point)
            # The latest arrowhead is the likeliest to be near, so it is tested first.
            others = reversed(self._arrowhead_pixels.values())
            if all(dist(pixel, other) >= MIN_ARROWHEAD_SPACING for other in others):
                self._arrowhead_pixels[step] = pixel

    def draw(self, first_step: int, last_step: int) -> None:
        """Draw the part of the path from `first_step` to `last_step`, inclusive."""
        steps = [step for step in self.path if first_step <= step <= last_step]
        points = [self.path[step] for step in steps]
        self.chart.draw_line(points, self.style._replace(width=1.4), self.label)
        for previous_step, step in pairwise(steps):
            if step in self._arrowhead_pixels:
                self.chart.draw_arrowhead(self.path[previous_step], self.path[step], self.style)


def build_contour_chart(dataset: Dataset, runs: Sequence[Run]) -> Chart:
    """Return the contours of the loss that `runs` share, with the trajectory of each run."""
    plot = ContourPlot(dataset, runs)
    chart = plot.chart
    for run, style in zip(runs, SERIES_STYLES):
        Trajectory(chart, plot.paths[run], style, run.label).draw(0, run.trace.steps)
    paths = plot.paths.values()
    chart.draw_points([path[0] for path in paths], SERIES_STYLES[0], "start")
    if all(len(path) > 1 and len(set(path.values())) == 1 for path in paths):
        chart.draw_annotation("These weights did not move")
    plot.mark_optimum()
    return chart


def _select_anchor(runs: Sequence[Run]) -> Vector:
    """Return the optimum, or else the weights of the drawn step that has the lowest loss."""
    if runs[0].optimum is not None:
        return runs[0].optimum
    # A plane through any worse step could show a minimum that the loss does not have.
    _, weights = min(
        (run.compute_loss(step), run.get_weights(step)) for run in runs for step in run.drawn_steps
    )
    return weights


def _sample_loss_rows(loss: Loss, weight_count: int) -> Loss:
    """Return `loss` on a sample of its rows, if there are too many to evaluate it on a grid."""
    if not loss.is_builtin:  # on fewer rows, a penalty in the user's objective would count more
        return loss
    max_rows = min(MAX_ROWS, MAX_MATRIX_ENTRIES // weight_count)
    rows = sample_uniformly(len(loss.y), max_rows)
    if len(rows) == len(loss.y):
        return loss
    return loss.take_rows(rows)
