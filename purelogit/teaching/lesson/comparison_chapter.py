"""The chapter on larger data sets, which compares batch, stochastic and Newton steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ... import textbook
from ...core.errors import DataError
from ...reporting.charts.run_charts import build_loss_chart
from ...reporting.formatting import format_number
from ...reporting.markup import Markup, create_element
from ...reporting.page import render_paragraph, render_table, render_text_with_chart
from ...reporting.svg.styles import SERIES_STYLES
from ...reporting.text_table import TextTable
from .lesson_data import DEFAULT_LEARNING_RATE, DEFAULT_STEP_COUNT, LessonData
from .stepper import NEWTON, STOCHASTIC_ASCENT, LessonRun, build_lesson_run, render_stepper

EPOCH_COUNT = 50
STOCHASTIC_LEARNING_RATE = 0.2
REPEAT_COUNTS = (1, 10, 100, 1000, 10_000)


def render_comparison_chapter(data: LessonData, built_in_data: LessonData) -> Iterator[Markup]:
    """Yield the chapter. Its first section uses `built_in_data` if `data` is separated."""
    if data.optimum is None:  # there is no minimum to overshoot
        yield _render_row_count_section(built_in_data, " on the built-in data")
    else:
        yield _render_row_count_section(data, "")

    yield create_element("h3", "The three methods compared")
    yield render_paragraph(
        "Stochastic gradient ascent (SGD) updates the weights after every row, in a shuffled "
        f"order, with a learning rate that starts at {STOCHASTIC_LEARNING_RATE} and decays with "
        f"each epoch, or pass over the rows. An epoch is then {len(data.y):,} small updates, and "
        "no update grows with the data. Newton's method has no learning rate: it divides the "
        "gradient by the Hessian of the loss, XᵀSX, where S = diag(L(1 − L)), and the two grow "
        "together. It starts from weights of 0, and the other two from 1. Below, a step is one "
        "epoch for all three."
    )
    try:
        runs = _run_all_methods(data)
    except DataError:
        yield render_paragraph("One method fails on the raw columns, so they are standardized.")
        data = data.standardize()
        runs = _run_all_methods(data)
    yield render_stepper(data.dataset, *runs)
    yield render_table(_build_result_table(runs))
    if data.optimum is None:
        yield render_paragraph(
            "None of them can converge, because the classes are separated. If Newton's weights "
            "stop growing, it is only because of the limited precision of floats."
        )
    yield render_paragraph(
        "Newton's few steps are expensive: with p columns, each costs about p times as much as a "
        "gradient. Stochastic ascent needs only one row in memory at a time, but its steps are "
        "noisy."
    )


def _render_row_count_section(data: LessonData, data_qualifier: str) -> Markup:
    """Return the default run on ever more copies of the rows, until it oscillates."""
    explanation = render_paragraph(
        "Batch gradient ascent reads every row to take one step, so ten times the rows means ten "
        "times the work per step. Its gradient is also a sum over the rows, so the same α takes a "
        "step ten times as long. That may help at first, but a long enough step overshoots, as in "
        f"part 1. Here is the customary run{data_qualifier} with every row repeated, which does "
        "not change the optimum:"
    )
    runs = []
    rows = []
    for repeat_count in REPEAT_COUNTS:
        row_count = len(data.y) * repeat_count
        run = replace(_simulate_repeated_rows(data, repeat_count), label=f"{row_count:,} rows")
        runs.append(run)
        rows.append(
            [
                run.label,
                f"{row_count * DEFAULT_STEP_COUNT:,}",
                format_number(run.compute_loss()),
                "oscillating" if run.is_oscillating() else "stable",
            ]
        )
        if run.is_oscillating():
            break
    styles = [style._replace(width=1.4) for style in SERIES_STYLES]
    chart = build_loss_chart(runs, styles, "One α, more rows")
    header = ["data", "rows read", f"loss on {len(data.y)} rows", "at the end"]
    return render_text_with_chart(chart, explanation, render_table(TextTable(header, rows)))


def _simulate_repeated_rows(data: LessonData, repeat_count: int) -> LessonRun:
    """Return the default run as if each row occurred `repeat_count` times."""
    if repeat_count == 1:
        return data.default_run
    # Repeating the rows multiplies the gradient, so multiplying α gives the same iterates.
    return data.run_gradient_ascent(DEFAULT_LEARNING_RATE * repeat_count, DEFAULT_STEP_COUNT)


def _run_all_methods(data: LessonData) -> list[LessonRun]:
    X = data.dataset.X
    y = data.dataset.y
    stochastic_trace = textbook.stochastic_ascent(X, y, STOCHASTIC_LEARNING_RATE, EPOCH_COUNT)
    return [
        data.run_gradient_ascent(DEFAULT_LEARNING_RATE, EPOCH_COUNT),
        build_lesson_run(
            STOCHASTIC_ASCENT, stochastic_trace, STOCHASTIC_LEARNING_RATE, data.optimum
        ),
        build_lesson_run(NEWTON, textbook.newton(X, y, EPOCH_COUNT), 1.0, data.optimum),
    ]


def _build_result_table(runs: Sequence[LessonRun]) -> TextTable:
    header = ["update", "loss at step 5", f"at step {EPOCH_COUNT}"]
    rows = [
        [run.label, format_number(run.compute_loss(5)), format_number(run.compute_loss())]
        for run in runs
    ]
    optimum = runs[0].optimum
    if optimum is not None:
        header.append("first within 1% of the minimum")
        threshold = 1.01 * runs[0].loss(optimum)
        for run, row in zip(runs, rows):
            steps = [step for step, loss in run.compute_loss_curve() if loss <= threshold]
            row.append(f"step {steps[0]}" if steps else "not yet")
    return TextTable(header, rows)
