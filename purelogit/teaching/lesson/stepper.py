"""The stepper: a panel in which the reader moves through the steps of one or more runs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ...core import textbook
from ...core.matrix import Matrix
from ...core.trace import Trace
from ...core.trainers import compute_learning_rate
from ...core.type_aliases import Vector
from ...reporting.charts.contours import ContourPlot, Trajectory
from ...reporting.charts.dataset import Dataset
from ...reporting.charts.fits import build_data_chart, draw_fit
from ...reporting.charts.run_charts import build_loss_chart, infer_link
from ...reporting.formatting import format_count, format_number
from ...reporting.markup import Markup, create_element, join_markup
from ...reporting.page import render_paragraph
from ...reporting.runs import Run
from ...reporting.sampling import select_log_spaced_steps
from ...reporting.svg.chart import Chart
from ...reporting.svg.styles import FIT_STYLE, REFERENCE_STYLE, SERIES_STYLES, Style
from .controls import CURSOR_STYLE, build_layer_attributes, render_panel, render_source_code

CONTOUR_GRID_SIZE = 23
MAX_DRAWN_STEPS = 120
LOG_SPACED_FRAME_COUNT = 30
CITED_STEPS = (5, 50, 100, 500, 1000)  # the text refers to these, so each has a frame

# For several runs in one panel. The classes use the first two colors of the series.
COMPARISON_STYLES = (FIT_STYLE._replace(is_filled=False), *SERIES_STYLES[2:])


class UpdateRule(NamedTuple):
    """An update as the page shows it. `sign` is that of α in `formula`."""

    name: str
    formula: str
    step_function: Callable[..., Matrix]
    sign: int = 1


LINEAR_DESCENT = UpdateRule("Linear descent", "w ← w + α Xᵀ(y − Xw)", textbook.linear_step)
GRADIENT_ASCENT = UpdateRule("Gradient ascent", "w ← w + α Xᵀ(y − σ(Xw))", textbook.ascent_step)
DIAGONAL_V = UpdateRule("Diagonal-V", "w ← w − α XᵀV(y − L)", textbook.diagonal_v_step, sign=-1)
STOCHASTIC_ASCENT = UpdateRule(
    "Stochastic", "each row in turn: w ← w + α(yᵢ − σ(xᵢ·w))xᵢ", textbook.stochastic_step
)
NEWTON = UpdateRule("Newton", "w ← w + (XᵀSX)⁻¹Xᵀ(y − L)", textbook.newton_step)


@dataclass(frozen=True, eq=False, kw_only=True)
class LessonRun(Run):
    """A run, with the update rule and the learning rate that produced it."""

    rule: UpdateRule
    learning_rate: float

    @property
    def frame_steps(self) -> Sequence[int]:
        """The step that each frame shows, in increasing order."""
        return self.required_steps


def build_lesson_run(
    rule: UpdateRule, trace: Trace, learning_rate: float, optimum: list[float] | None
) -> LessonRun:
    """Return `trace` as a run whose frames are spaced logarithmically over its steps."""
    frame_steps = set(select_log_spaced_steps(trace.steps, LOG_SPACED_FRAME_COUNT))
    frame_steps.update(step for step in CITED_STEPS if step < trace.steps)
    return LessonRun(
        trace,
        optimum,
        rule.name,
        max_steps=MAX_DRAWN_STEPS,
        required_steps=sorted(frame_steps),
        rule=rule,
        learning_rate=learning_rate,
    )


def render_stepper(dataset: Dataset, *runs: LessonRun) -> Markup:
    """Return the panel for `runs`, which have the same length and the same objective."""
    styles = COMPARISON_STYLES if len(runs) > 1 else SERIES_STYLES
    charts = [
        _build_fit_frames(dataset, runs, styles),
        _build_trajectory_frames(dataset, runs, styles),
        _build_loss_frames(runs, styles),
    ]
    title = "Step of " + ", ".join(run.label for run in runs)
    counters = [_render_step_counter(*steps) for steps in pairwise([0, *runs[0].frame_steps])]
    sources = [inspect.getsource(run.rule.step_function) for run in runs]
    return render_panel(
        title, counters, charts, [*map(_render_update, runs), *map(render_source_code, sources)]
    )


def render_panel_selector(name: str, panels: Mapping[str, Markup]) -> Markup:
    """Return a radio button for each label of `panels`. CSS shows the selected panel."""
    parts = []
    for index, (label, panel) in enumerate(panels.items()):
        button_id = f"{name}-{index}"
        checked = "" if index == 0 else None
        parts += [
            create_element("input", type="radio", name=name, id=button_id, checked=checked),
            create_element("label", label, for_=button_id),
            create_element("div", panel),
        ]
    return create_element("div", *parts, class_="choices")


def format_weights(weights: Vector) -> str:
    """Return `weights` as a tuple of rounded numbers, for prose.

    >>> format_weights([0.27578, 2.0])
    '(0.2758, 2.000)'
    """
    return "(" + ", ".join(map(format_number, weights)) + ")"


def _render_step_counter(previous_step: int, step: int) -> Markup:
    parts = [f"step {step:,}"]
    skipped_count = step - previous_step - 1
    if skipped_count > 0:
        parts.append(create_element("small", " skipped " + format_count(skipped_count, "step")))
    return join_markup(*parts)


def _build_fit_frames(
    dataset: Dataset, runs: Sequence[LessonRun], styles: Sequence[Style]
) -> Chart:
    """Return the data, with each run's line, curve or decision boundary in each frame."""
    first_run = runs[0]
    frame_steps = first_run.frame_steps
    link = infer_link(first_run.trace)
    chart = build_data_chart(dataset, link, "The fit", [*map(first_run.get_weights, frame_steps)])
    if len(runs) == 1 and dataset.has_classes and first_run.optimum is not None:
        draw_fit(chart, dataset, first_run.optimum, link, REFERENCE_STYLE, "optimum")
    for step in frame_steps:
        with chart.group_elements(**build_layer_attributes(step, frame_steps)):
            if len(runs) == 1:
                draw_fit(chart, dataset, first_run.get_weights(step), link)
            else:
                for run, style in zip(runs, styles):
                    draw_fit(chart, dataset, run.get_weights(step), link, style, run.label)
    return chart


def _build_trajectory_frames(
    dataset: Dataset, runs: Sequence[LessonRun], styles: Sequence[Style]
) -> Chart:
    """Return the contours of the loss, with each run's trajectory up to each frame."""
    plot = ContourPlot(dataset, runs, CONTOUR_GRID_SIZE)
    chart = plot.chart
    frame_steps = runs[0].frame_steps
    trajectories = [
        Trajectory(chart, plot.paths[run], style, run.label) for run, style in zip(runs, styles)
    ]
    for frame, (previous_step, step) in enumerate(pairwise(frame_steps), start=1):
        with chart.group_elements(data_from=frame):
            for trajectory in trajectories:
                trajectory.draw(previous_step, step)
    for step in frame_steps:
        with chart.group_elements(**build_layer_attributes(step, frame_steps)):
            for run, style in zip(runs, styles):
                chart.draw_points([plot.paths[run][step]], style._replace(is_filled=True))
    plot.mark_optimum()
    return chart


def _build_loss_frames(runs: Sequence[LessonRun], styles: Sequence[Style]) -> Chart:
    """Return the loss curves, with a cursor at the step of each frame."""
    chart = build_loss_chart(runs, styles)
    frame_steps = runs[0].frame_steps
    for step in frame_steps:
        with chart.group_elements(**build_layer_attributes(step, frame_steps)):
            chart.draw_vertical_line(step, CURSOR_STYLE)
            for run, style in zip(runs, styles):
                chart.draw_points([(step, run.compute_loss(step))], style._replace(is_filled=True))
    return chart


def _render_update(run: LessonRun) -> Markup:
    """Return the run's formula, followed by its numbers in each frame."""
    heading = render_paragraph(
        create_element("strong", run.label), create_element("br"), run.rule.formula
    )
    layers = [
        create_element(
            "div", _render_step_values(run, step), **build_layer_attributes(step, run.frame_steps)
        )
        for step in run.frame_steps
    ]
    return create_element("div", heading, *layers, class_="update")


def _render_step_values(run: LessonRun, step: int) -> Markup:
    """Return the equation that gives the weights after `step`, and the loss there."""
    terms: list[str] = [_render_column_vector(run.trace.history[step])]
    caption = f"Loss at step {step:,}: {format_number(run.compute_loss(step))}"
    if step == 0:
        terms.append(" initially")
    else:
        terms += ["=", *_render_right_hand_side(run, step)]
        if run.rule is STOCHASTIC_ASCENT:
            caption = "Summed over one epoch. " + caption
    return join_markup(create_element("div", *terms, class_="equation"), render_paragraph(caption))


def _render_right_hand_side(run: LessonRun, step: int) -> list[str]:
    """Return the terms of  previous weights ± α · direction."""
    before = run.trace.history[step - 1]
    after = run.trace.history[step]
    learning_rate = run.learning_rate
    if run.rule is STOCHASTIC_ASCENT:
        decayed_rate = compute_learning_rate(learning_rate, epoch=step - 1)
        learning_rate = float(f"{decayed_rate:.4g}")
    # Derived from the iterates and the rounded α, so that the equation holds as it is printed.
    direction = (after - before) / (run.rule.sign * learning_rate)
    operator = "+" if run.rule.sign > 0 else "−"
    if run.rule is not NEWTON:
        operator += f" {learning_rate:g}"
    return [_render_column_vector(before), operator, _render_column_vector(direction)]


def _render_column_vector(column: Matrix) -> Markup:
    return create_element("b", Markup("\n".join(f"{value:.5g}" for value in column.flat)))
