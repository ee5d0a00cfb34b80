"""A panel with a slider, which selects one of several frames.

Python renders every frame, as a layer of a chart or of the text. templates/lesson.js shows the
layers of the current frame, and computes nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...reporting.markup import Markup, create_element
from ...reporting.page import render_chart_grid
from ...reporting.svg.chart import Chart
from ...reporting.svg.styles import FIT_STYLE

CURSOR_STYLE = FIT_STYLE._replace(width=0.8)


def build_layer_attributes[T](value: T, frame_values: Sequence[T]) -> dict[str, str | None]:
    """Return the attributes of a layer for the frame of `value`. With no script, the last shows."""
    return {
        "data_at": str(frame_values.index(value)),
        "class_": None if value == frame_values[-1] else "off",
    }


def render_panel(
    title: str, counters: Sequence[str], charts: Sequence[Chart], details: Sequence[str]
) -> Markup:
    """Return a slider named `title`, with a frame for each of `counters`, above the other parts."""
    return create_element(
        "div",
        _render_controls(title, counters),
        render_chart_grid(charts),
        create_element("div", *details, class_="updates"),
        class_="stepper",
    )


def _render_controls(title: str, counters: Sequence[str]) -> Markup:
    """Return the counter, and a button and slider that are hidden until the script runs."""
    frames = range(len(counters))
    layers = [
        create_element("span", counter, **build_layer_attributes(frame, frames))
        for frame, counter in enumerate(counters)
    ]
    slider = create_element(
        "input",
        type="range",
        min=0,
        max=frames[-1],
        value=0,
        autocomplete="off",
        class_="off",
        aria_label=title,
    )
    button = create_element("button", "Play", type="button", class_="off")
    output = create_element("output", *layers)
    return create_element("div", button, slider, output, class_="controls")


def render_source_code(source: str) -> Markup:
    """Return `source` as a block, with an element per line so that each wraps by itself."""
    lines = [create_element("span", line, Markup("\n")) for line in source.splitlines()]
    return create_element("pre", *lines)
