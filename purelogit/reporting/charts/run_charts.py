"""Charts of textbook runs: the fit at a step, and the loss and the weights against the step."""

from __future__ import annotations

from collections.abc import Sequence
from math import dist, isfinite

from ...core.class_labels import has_signed_labels
from ...core.errors import DataError
from ...core.matrix import Matrix
from ...core.objectives import is_builtin_objective
from ...core.special import sigmoid
from ...core.trace import Trace
from ..formatting import format_count
from ..runs import Run, select_scaling_runs
from ..svg.axes import Axis, build_step_axis
from ..svg.chart import Chart, Figure
from ..svg.styles import REFERENCE_STYLE, SERIES_STYLES, Style
from .contours import build_contour_chart
from .dataset import IDENTITY_LINK, Dataset, Link
from .fits import build_fit_chart, can_plot_fit
from .validation import build_learning_curve_chart


def build_run_figure(
    dataset: Dataset, run: Run, validation: tuple[Matrix, Matrix] | None = None
) -> Figure:
    """Return the fit of `run`, its path over the contours, its loss and its weights.

    A chart that cannot show the run is omitted. `validation` is an X and y for the learning curve.
    """
    charts = [build_loss_chart([run]), build_weights_chart(dataset, run)]
    # With more than two features, a single plane through the loss would be misleading.
    has_plane = len(dataset.feature_indices) <= 2 and len(dataset.columns) >= 2
    if has_plane and not dataset.is_multiclass:
        charts.insert(0, build_contour_chart(dataset, [run]))
    if validation is not None:
        charts.append(build_learning_curve_chart(run, *validation))
    for chart in charts:
        add_subsampling_footnote(chart, [run])
    link = infer_link(run.trace)
    if can_plot_fit(dataset, link):
        name = run.label or run.trace.name
        title = f"{name[0].upper()}{name[1:]}, {format_count(run.trace.steps, 'step')}"
        charts.insert(0, build_fit_chart(dataset, run.get_weights(), link, title))
    return Figure(charts)


def infer_link(trace: Trace) -> Link:
    """Return the link of the run. A user's objective on y in [0, 1] may have either one."""
    if trace.is_linear:
        return IDENTITY_LINK
    if is_builtin_objective(trace.measure) or has_signed_labels(trace.y) or trace.y.shape[1] > 1:
        return sigmoid
    y = trace.y.flat
    scores = (trace.X @ trace.weights).flat
    probabilities = [sigmoid(z) for z in scores]
    return IDENTITY_LINK if dist(y, scores) < dist(y, probabilities) else sigmoid


def format_penalty_suffix(trace: Trace) -> str:
    """Return a suffix such as ", λ = 0.1" for a title or label, if `trace` has a penalty."""
    return f", λ = {trace.l2:g}" if trace.l2 else ""


def build_step_charts(dataset: Dataset, trace: Trace, steps: Sequence[int]) -> list[Chart]:
    """Return the chart of the fit after each of `steps`. A negative step counts from the end."""
    for step in steps:
        if step not in range(-trace.steps - 1, trace.steps + 1):
            raise DataError(
                "step_out_of_range",
                "no step {step!r}: the run has {step_count}",
                step=step,
                step_count=format_count(trace.steps, "step"),
            )
    indices = [int(step) % (trace.steps + 1) for step in steps]
    # A run without history still has its final weights.
    fits = [(trace.weights if k == trace.steps else trace.history[k]).flat for k in indices]
    link = infer_link(trace)
    titles = [f"After {format_count(k, 'step')}{format_penalty_suffix(trace)}" for k in indices]
    return [build_fit_chart(dataset, w, link, title, fits) for title, w in zip(titles, fits)]


def build_loss_chart(
    runs: Sequence[Run], styles: Sequence[Style] = SERIES_STYLES, title: str = ""
) -> Chart:
    """Return the chart of each run's loss against the step, with a line at each optimum."""
    has_one_objective = len({run.loss.name for run in runs}) == 1
    min_losses = {run: run.loss(run.optimum) for run in runs if run.optimum is not None}
    losses = [loss for run in select_scaling_runs(runs) for _, loss in run.compute_loss_curve()]
    y_label = runs[0].loss.name if has_one_objective else "loss"
    y_axis = Axis(y_label, [0.0, *losses, *min_losses.values()])
    if not title:
        title = "The loss" if all(run.loss.is_builtin for run in runs) else "The objective"
    chart = Chart(title, build_step_axis(max(run.trace.steps for run in runs)), y_axis)

    distinct_minima = {f"{loss:.6g}" for loss in min_losses.values()}
    has_common_minimum = len(min_losses) == len(runs) and len(distinct_minima) == 1
    if has_common_minimum:
        chart.draw_horizontal_line(min_losses[runs[0]], REFERENCE_STYLE, "at the optimum")
    for run, style in zip(runs, styles):
        label = run.label if has_one_objective else f"{run.label} ({run.loss.name})"
        chart.draw_line(run.compute_loss_curve(), style, label)
        if run in min_losses and not has_common_minimum:
            thin_style = style._replace(width=0.8)
            chart.draw_horizontal_line(min_losses[run], thin_style, f"optimum for {run.label}")
    if not all(isfinite(loss) for run in runs for _, loss in run.compute_loss_curve()):
        chart.footnotes.append("A curve is not drawn where its objective is infinite or undefined.")
    return chart


def build_weights_chart(dataset: Dataset, run: Run) -> Chart:
    """Return the chart of the weights against the step; of many, those that changed most."""
    histories = list(zip(*map(run.get_weights, run.drawn_steps)))
    ranges = [max(history) - min(history) for history in histories]
    indices_by_range = sorted(range(len(histories)), key=lambda j: -ranges[j])
    drawn_indices = sorted(indices_by_range[: len(SERIES_STYLES)])
    y_axis = Axis("weight", [w for j in drawn_indices for w in histories[j]])
    chart = Chart("The weights", build_step_axis(run.trace.steps), y_axis)
    for j, style in zip(drawn_indices, SERIES_STYLES):
        chart.draw_line(zip(run.drawn_steps, histories[j]), style, dataset.format_weight_name(j))
    if len(drawn_indices) < len(histories):
        chart.footnotes.append(
            f"Of {len(histories):,} weights, the {len(drawn_indices)} that changed most."
        )
    return chart


def add_subsampling_footnote(chart: Chart, runs: Sequence[Run]) -> None:
    """Add a footnote to `chart` if some steps of `runs` are not drawn."""
    drawn_count = sum(len(run.drawn_steps) - 1 for run in runs)
    step_count = sum(run.trace.steps for run in runs)
    if drawn_count < step_count:
        chart.footnotes.append(f"Subsampled: {drawn_count:,} of {step_count:,} steps are drawn.")
