"""The chapter on separation."""

from __future__ import annotations

from collections.abc import Iterator

from ...api import fit_table
from ...core.matrix import Matrix
from ...core.special import sigmoid
from ...options import FitOptions
from ...reporting.charts.fits import build_fit_chart
from ...reporting.charts.run_charts import build_weights_chart
from ...reporting.formatting import OptionFormatter, format_count
from ...reporting.markup import Markup, create_element
from ...reporting.page import (
    render_code,
    render_notice,
    render_paragraph,
    render_table,
    render_text_with_chart,
)
from ...reporting.summary import build_coefficient_table, format_headline
from ...tables.sources import read_table
from .lesson_data import LessonData
from .stepper import format_weights, render_stepper

STEP_COUNT = 1000
# Overlapping data is made separable by keeping the rows whose class has a higher probability.
MIN_CLASS_PROBABILITY = 0.6
MIN_ROWS_PER_CLASS = 3


def render_separation_chapter(
    raw_data: LessonData, built_in_data: LessonData, format_option: OptionFormatter
) -> Iterator[Markup]:
    """Yield the chapter, on a separable subset of `raw_data`, or else of `built_in_data`."""
    data, source_description = _select_separated_data(raw_data, built_in_data)
    yield render_paragraph(
        "The classes are separated when some boundary leaves no row on its wrong side. Scaling up "
        "the weights that define it makes every row off the boundary more probable and none less, "
        "so the likelihood can always be increased and has no maximum. ",
        source_description,
    )
    standardized = data.standardize()
    row_count, column_count = standardized.dataset.X.shape
    # On p standardized columns the curvature is at most np/4, so this α cannot overshoot.
    learning_rate = float(f"{4 / row_count / column_count:.1g}")
    run = standardized.run_gradient_ascent(learning_rate, STEP_COUNT)
    yield render_stepper(standardized.dataset, run)

    early_weights, middle_weights, final_weights = (
        format_weights(run.get_weights(step)) for step in (10, 100, STEP_COUNT)
    )
    explanation = render_paragraph(
        f"On standardized columns, with α = {learning_rate:g}, the weights are {early_weights} "
        f"after 10 steps, {middle_weights} after 100 and {final_weights} after {STEP_COUNT:,}. "
        "They never all converge: "
        "however slowly, they grow without bound, so their final size only tells you how long the "
        "run was. The loss does converge, so a program that monitors only the loss can mistake "
        "this for a solution."
    )
    yield render_text_with_chart(build_weights_chart(standardized.dataset, run), explanation)
    yield _render_fit_section(data, format_option)


def _select_separated_data(data: LessonData, built_in_data: LessonData) -> tuple[LessonData, str]:
    """Return separated data, derived from `data` if possible, and a sentence on its source."""
    if data.optimum is None:
        return data, "The rows of yours that this lesson uses are already separated."
    subset = _take_confidently_classified_rows(data)
    introduction = "The classes so far overlap, so here they are"
    if not _is_usable_subset(subset):
        data = built_in_data
        subset = _take_confidently_classified_rows(data)
        introduction = "Your data has no suitable separated subset, so here is the built-in data"
    removed_rows = format_count(len(data.y) - len(subset.y), "row")
    return subset, (
        f"{introduction} without the {removed_rows} that the maximum likelihood fit misclassifies "
        "or nearly misclassifies."
    )


def _take_confidently_classified_rows(data: LessonData) -> LessonData:
    """Return the rows whose class the optimum of `data`, which must exist, predicts clearly."""
    assert data.optimum is not None
    scores = (data.dataset.X @ Matrix.column(data.optimum)).flat
    indices = [
        i
        for i, (z, y_i) in enumerate(zip(scores, data.y))
        if sigmoid(z if y_i else -z) > MIN_CLASS_PROBABILITY
    ]
    return data.take_rows(indices)


def _is_usable_subset(data: LessonData) -> bool:
    positive_count = sum(data.y)
    negative_count = len(data.y) - positive_count
    return min(positive_count, negative_count) >= MIN_ROWS_PER_CLASS and data.has_full_rank()


def _render_fit_section(data: LessonData, format_option: OptionFormatter) -> Markup:
    # The section quotes the model's notes, so the fit gets the labels, not their 0/1 codes.
    labels = [data.labels[int(y_i)] for y_i in data.y]
    table = read_table({**data.features, data.target: labels})
    options = FitOptions(features=tuple(data.features), positive=data.labels[1])
    model = fit_table(table, options, format_option=format_option)
    weights = [model.coefficients[term] for term in model.terms]
    return render_text_with_chart(
        build_fit_chart(data.dataset, weights, sigmoid, "The fit"),
        create_element("h3", "How ", render_code("fit"), " handles separation"),
        render_paragraph(
            render_code("purelogit fit"),
            " determines from the data whether a maximum exists. If none does, it says so, names "
            "the terms that are not estimable, and reports no standard errors for them. It gives "
            "them finite values only so that the model can predict. On these rows, in their "
            "original units, it reports:",
        ),
        render_notice(format_headline(model)[0], ". ", " ".join(model.notes)),
        render_table(build_coefficient_table(model)),
    )
