"""Colors, markers and line styles. Series differ in marker and dash pattern as well as color."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..markup import Markup, create_element, format_coordinate
from .geometry import Point

BLACK = "#1a1a1a"
GRAY = "#595959"
LIGHT_GRAY = "#e8e8e8"

# The Okabe–Ito palette, which stays distinguishable under the common kinds of color blindness.
BLUE = "#0072b2"
VERMILION = "#d55e00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
ORANGE = "#e69f00"

# Each marker is SVG path data, relative to the marker's center.
CIRCLE = "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0"
SMALL_CIRCLE = "m-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0-4.4 0"
TRIANGLE = "m0-3.6l3.3 5.8h-6.6z"
SQUARE = "m-3-3h6v6h-6z"
DIAMOND = "m0-4l4 4-4 4-4-4z"
CROSS = "m-3-3l6 6m0-6l-6 6"
PLUS = "m-4 0h8m-4-4v8"
STAR = "m0-8l2 5.3 5.6.2-4.4 3.5 1.5 5.5-4.7-3.1-4.7 3.1 1.5-5.5-4.4-3.5 5.6-.2z"


class Style(NamedTuple):
    """The appearance of a series. Its methods take pixel coordinates."""

    color: str
    dash: str | None = None
    marker: str = CIRCLE
    is_filled: bool = False
    width: float = 2.0

    def render_lines(self, lines: Iterable[Sequence[Point]]) -> Markup:
        """Return a path element that strokes each polyline of `lines`."""
        return create_element(
            "path",
            d="".join(map(_format_path_data, lines)),
            fill="none",
            stroke=self.color,
            stroke_width=self.width,
            stroke_dasharray=self.dash,
        )

    def render_markers(self, points: Iterable[Point]) -> Markup:
        """Return a path element with a marker at each of `points`."""
        return create_element(
            "path",
            d="".join(_format_path_data([point]) + self.marker for point in points),
            fill=self.color if self.is_filled else "none",
            stroke=self.color,
            stroke_width=1.2,
        )

    def render_polygon(self, polygon: Sequence[Point], opacity: float = 1.0) -> Markup:
        """Return a path element that fills `polygon` with this `opacity`."""
        return self.render_region([polygon], opacity)

    def render_region(self, outlines: Sequence[Sequence[Point]], opacity: float) -> Markup:
        """Return a path element that fills `outlines`. An outline inside another is a hole."""
        return create_element(
            "path",
            d="".join(map(_format_path_data, outlines)),
            fill=self.color,
            fill_opacity=f"{opacity:g}",
            fill_rule="evenodd" if len(outlines) > 1 else None,
        )


SERIES_STYLES = (
    Style(BLUE),
    Style(VERMILION, "7 3", TRIANGLE, is_filled=True),
    Style(GREEN, "2 3", SQUARE),
    Style(PURPLE, "9 3 2 3", DIAMOND, is_filled=True),
    Style(ORANGE, "14 4", CROSS),
    Style(BLACK, "4 4", PLUS),
)
DATA_STYLE = Style("#3a9ad9", marker=SMALL_CIRCLE)
ESTIMATE_STYLE = Style(BLUE, is_filled=True)
FIT_STYLE = Style(BLACK, is_filled=True)
REFERENCE_STYLE = Style(GRAY, "5 4", width=1.3)
OPTIMUM_STYLE = Style(BLACK, marker=STAR)


def _format_path_data(points: Sequence[Point]) -> str:
    if not points:
        return ""
    return "M" + "L".join(f"{format_coordinate(x)} {format_coordinate(y)}" for x, y in points)
