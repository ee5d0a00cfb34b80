"""The chapter on the sigmoid, the likelihood and gradient ascent."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...reporting.charts.fits import build_sigmoid_chart
from ...reporting.charts.run_charts import build_loss_chart
from ...reporting.formatting import format_number
from ...reporting.markup import Markup, create_element
from ...reporting.page import (
    render_chart_grid,
    render_formula,
    render_notice,
    render_paragraph,
    render_text_with_chart,
)
from ...reporting.runs import OSCILLATION_WINDOW
from .lesson_data import DEFAULT_LEARNING_RATE, DEFAULT_STEP_COUNT, LessonData
from .stepper import LessonRun, format_weights, render_stepper


def render_likelihood_chapter(raw_data: LessonData, data: LessonData) -> Iterator[Markup]:
    """Yield the chapter. `data` is `raw_data`, standardized if the default run oscillates on it."""
    yield render_text_with_chart(build_sigmoid_chart(), *_render_derivation(raw_data))
    if data is not raw_data:
        yield from _render_standardization(raw_data, data)
    yield render_stepper(data.dataset, data.default_run)
    yield _render_outcome(data.default_run)


def _render_derivation(data: LessonData) -> Iterator[Markup]:
    negative_label, positive_label = data.labels
    encoding = f"1 where {data.target} is {positive_label}, and 0 where it is {negative_label}"
    if (negative_label, positive_label) == ("0", "1"):
        encoding = "0 or 1"
    yield render_paragraph(
        f"Now y is a class: {encoding}. Each row gets a score z = x·w, and the sigmoid turns that "
        "score into the probability of class 1. The decision boundary is where the score is 0."
    )
    yield render_paragraph(
        "The likelihood is the probability that the weights give to the observed labels: the "
        "product of σ(z) over the rows of class 1 and of 1 − σ(z) over the rest. Its logarithm is "
        "a sum, whose gradient has the same form as in part 1: the columns times the residuals."
    )
    yield render_formula("log-likelihood = Σ [yᵢ log σ(zᵢ) + (1 − yᵢ) log(1 − σ(zᵢ))]")
    yield render_formula("gradient = Xᵀ(y − σ(Xw))")
    yield render_paragraph(
        "Gradient ascent maximizes it. The charts show the cross-entropy loss, which is minus the "
        f"log-likelihood, so lower is still better. The customary run is {DEFAULT_STEP_COUNT} "
        f"steps of α = {DEFAULT_LEARNING_RATE}, starting from weights of 1."
    )


def _render_standardization(raw_data: LessonData, standardized: LessonData) -> Iterator[Markup]:
    magnitude, name = max(
        (max(map(abs, values)), name) for name, values in raw_data.features.items()
    )
    last_steps = range(DEFAULT_STEP_COUNT - OSCILLATION_WINDOW, DEFAULT_STEP_COUNT + 1)
    last_losses = [raw_data.default_run.compute_loss(step) for step in last_steps]
    yield render_notice(
        create_element("strong", "On your raw columns the customary learning rate is unstable. "),
        f"The gradient grows with the columns, and {name} reaches {magnitude:,g}, so the steps "
        f"overshoot. Over the last {OSCILLATION_WINDOW} the loss still oscillates between "
        f"{min(last_losses):,.1f} and {max(last_losses):,.1f}.",
    )
    yield render_paragraph(
        "The fix is to standardize: from each column subtract its mean, then divide by its "
        "standard deviation. The model can represent the same boundaries, but now one learning "
        "rate suits every weight. The runs below use these columns, marked (std.)."
    )
    yield render_chart_grid(
        [
            build_loss_chart([raw_data.default_run], title="Raw columns"),
            build_loss_chart([standardized.default_run], title="Standardized columns"),
        ]
    )


def _render_outcome(run: LessonRun) -> Markup:
    """Return a paragraph that compares the end of `run` with the optimum."""
    final_loss = run.compute_loss()
    result = (
        f"Its weights are {format_weights(run.get_weights())}, with a loss of "
        f"{format_number(final_loss)}. "
    )
    if run.optimum is None:
        return render_paragraph(
            result, "There is no optimum to reach: the classes are separated (part 5)."
        )
    min_loss = run.loss(run.optimum)
    excess_percent = max(math.ceil(100 * (final_loss / min_loss - 1)), 1)
    if excess_percent > 10:
        headline = "The run stops far from the optimum. "
    else:
        headline = f"The run ends within {excess_percent}% of the minimum loss. "
    return render_paragraph(
        create_element("strong", headline),
        result,
        f"The optimum is {format_weights(run.optimum)}, with a loss of {format_number(min_loss)}. "
        f"Do not assume that {DEFAULT_STEP_COUNT} steps are enough: a column that is not centered "
        "slows convergence.",
    )
