"""Plane geometry for charts: clipping, half-planes, contour lines and polyline simplification."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import dist, isfinite
from typing import NamedTuple

type Point = tuple[float, float]
type Segment = tuple[Point, Point]
type Grid = Sequence[Sequence[float]]


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    min_x: float
    min_y: float
    max_x: float
    max_y: float

    def contains(self, point: Point) -> bool:
        """Return True if `point` is inside the box or on its edge."""
        return self.min_x <= point[0] <= self.max_x and self.min_y <= point[1] <= self.max_y


def interpolate(start: Point, end: Point, fraction: float) -> Point:
    """Return the point that lies `fraction` of the way from `start` to `end`."""
    return start[0] + fraction * (end[0] - start[0]), start[1] + fraction * (end[1] - start[1])


def clip_polyline(points: Sequence[Point], box: Box) -> list[list[Point]]:
    """Return the connected parts of the polyline through `points` that lie in `box`.

    >>> clip_polyline([(-1.0, 0.5), (3.0, 0.5)], Box(0, 0, 1, 1))
    [[(0.0, 0.5), (1.0, 0.5)]]
    """
    if len(points) > 1 and all(map(box.contains, points)):
        return [list(points)]
    parts: list[list[Point]] = []
    for start, end in pairwise(points):
        entry_fraction, exit_fraction = _clip_segment(start, end, box)
        if entry_fraction >= exit_fraction:
            continue
        continues_last_part = entry_fraction == 0 and bool(parts) and parts[-1][-1] == start
        if not continues_last_part:
            parts.append([interpolate(start, end, entry_fraction)])
        parts[-1].append(end if exit_fraction == 1 else interpolate(start, end, exit_fraction))
    return parts


def _clip_segment(start: Point, end: Point, box: Box) -> tuple[float, float]:
    """Return the fractions of a segment at which it enters and leaves `box` (Liang–Barsky).

    The interval is empty if the segment misses the box or has a coordinate that is not finite.
    """
    entry_fraction = 0.0
    exit_fraction = 1.0
    bounds = [(box.min_x, box.max_x), (box.min_y, box.max_y)]
    for origin, destination, (low, high) in zip(start, end, bounds):
        delta = destination - origin
        if not isfinite(delta) or (delta == 0 and not low <= origin <= high):
            return 1.0, 0.0
        if delta != 0:
            crossings = [(low - origin) / delta, (high - origin) / delta]
            entry_fraction = max(entry_fraction, min(crossings))
            exit_fraction = min(exit_fraction, max(crossings))
    return entry_fraction, exit_fraction


def clip_half_plane(
    box: Box, compute_score: Callable[[Point], float]
) -> tuple[list[Point], list[Point]]:
    """Return the polygon of `box` where a linear score is positive, and the ends of its zero line.

    There are no ends if the score has one sign throughout the box.
    """
    corners = [
        (box.min_x, box.min_y),
        (box.max_x, box.min_y),
        (box.max_x, box.max_y),
        (box.min_x, box.max_y),
    ]
    polygon = []
    endpoints = []
    for start, end in pairwise([*corners, corners[0]]):
        start_score = compute_score(start)
        end_score = compute_score(end)
        if start_score > 0:
            polygon.append(start)
        if (start_score > 0) != (end_score > 0):
            crossing = interpolate(start, end, start_score / (start_score - end_score))
            polygon.append(crossing)
            endpoints.append(crossing)
    return polygon, endpoints


def trace_contour(
    xs: Sequence[float], ys: Sequence[float], heights: Grid, level: float
) -> list[list[Point]]:
    """Return the polylines along which `heights` equals `level`, by marching squares.

    `heights[i][j]` is the height at the point (xs[i], ys[j]).

    >>> trace_contour([0.0, 4.0], [0.0, 1.0], [[0.0, 0.0], [4.0, 4.0]], 1.0)
    [[(1.0, 1.0), (1.0, 0.0)]]
    """

    def find_crossings(i: int, j: int) -> list[Point]:
        """Return where the contour crosses the edges of the cell whose first corner is (i, j)."""
        # An edge has the same direction in both of its cells, so they compute equal crossings.
        edges = [
            ((i, j), (i + 1, j)),
            ((i + 1, j), (i + 1, j + 1)),
            ((i, j + 1), (i + 1, j + 1)),
            ((i, j), (i, j + 1)),
        ]
        crossings = []
        for (start_i, start_j), (end_i, end_j) in edges:
            start_height = heights[start_i][start_j] - level
            end_height = heights[end_i][end_j] - level
            if (start_height > 0) != (end_height > 0) and isfinite(start_height - end_height):
                start = (xs[start_i], ys[start_j])
                end = (xs[end_i], ys[end_j])
                fraction = start_height / (start_height - end_height)
                crossings.append(interpolate(start, end, fraction))
        return crossings

    segments: list[Segment] = []
    is_above = [[height > level for height in column] for column in heights]
    for i, (left, right) in enumerate(pairwise(is_above)):
        for j in range(len(ys) - 1):
            if left[j] == left[j + 1] == right[j] == right[j + 1]:
                continue
            crossings = find_crossings(i, j)
            segments.extend(zip(crossings[::2], crossings[1::2]))
    return _join_segments(segments)


def trace_positive_region(
    xs: Sequence[float], ys: Sequence[float], heights: Grid
) -> list[list[Point]]:
    """Return the closed outlines of the region of the grid where `heights` is positive.

    >>> (outline,) = trace_positive_region([0.0, 4.0], [0.0, 1.0], [[-1.0, -1.0], [3.0, 3.0]])
    >>> sorted(set(outline))
    [(1.0, 0.0), (1.0, 1.0), (4.0, 0.0), (4.0, 1.0)]
    """
    # A negative border of zero width closes each contour along the edge of the grid.
    border = [-1.0] * (len(ys) + 2)
    padded_heights = [border, *([-1.0, *column, -1.0] for column in heights), border]
    outlines = trace_contour([xs[0], *xs, xs[-1]], [ys[0], *ys, ys[-1]], padded_heights, 0.0)
    return [outline for outline in outlines if len(set(outline)) > 2]


def _join_segments(segments: Iterable[Segment]) -> list[list[Point]]:
    """Return `segments` joined into polylines, so that a dash pattern continues along each."""
    neighbors: defaultdict[Point, list[Point]] = defaultdict(list)
    for start, end in segments:
        neighbors[start].append(end)
        neighbors[end].append(start)
    polylines = []
    # Points with one neighbor come first, so that an open line is traced from one of its ends.
    for start in sorted(neighbors, key=lambda point: len(neighbors[point])):
        polyline = [start]
        while neighbors[polyline[-1]]:
            current = polyline[-1]
            following = neighbors[current].pop()
            neighbors[following].remove(current)
            polyline.append(following)
        if len(polyline) > 1:
            polylines.append(polyline[::-1])
    return polylines


def simplify_polyline(points: Sequence[Point], min_distance: float) -> list[Point]:
    """Return `points` without those interior points that are close to the last one kept."""
    if len(points) <= 2:
        return list(points)
    kept_points = [points[0]]
    for point in points[1:-1]:
        if dist(point, kept_points[-1]) >= min_distance:
            kept_points.append(point)
    kept_points.append(points[-1])
    return kept_points
