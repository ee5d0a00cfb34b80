"""What the charts of a conditional model show: differences between the rows of one stratum."""

from __future__ import annotations

from itertools import pairwise

from ...core.model import Model
from ...core.type_aliases import Vector
from ...design.design_matrix import encode_frame
from ...design.model_frame import ModelFrame
from ...design.strata import find_informative_strata, find_varying_columns
from ...evaluation.importance import compute_sample_importance
from ...evaluation.scored_sample import ScoredSample, select_available_terms
from ...linalg.kernels import sum_by_code, take_items
from ..svg.axes import Axis
from ..svg.chart import Chart
from ..svg.geometry import Point
from ..svg.styles import SERIES_STYLES
from .scatter import format_model_labels

HISTOGRAM_BIN_COUNT = 15


def compute_importance_within_strata(model: Model, frame: ModelFrame) -> dict[str, float]:
    """Return the importance in `frame` of each column that varies within some stratum.

    Any other column may modify an effect through an interaction, but has no effect of its own.
    """
    terms = [term for term in select_available_terms(model, frame) if term.factors]
    term_matrices = ((term, encode_frame(frame, model.design, [term]).X) for term in terms)
    importances = compute_sample_importance(
        frame.sample, term_matrices, model.parameters.coefficient_rows
    )
    cells_by_name = {name: frame.columns.get_cells(name) for name in importances}
    varying_names = find_varying_columns(frame.sample, cells_by_name)
    return {name: value for name, value in importances.items() if name in varying_names}


def build_stratum_score_chart(model: Model, sample: ScoredSample) -> Chart:
    """Return a histogram for each outcome of the score minus the mean score of its stratum."""
    assert sample.strata is not None
    codes = sample.strata.codes
    informative_codes = find_informative_strata(codes, sample.y_true)
    rows = [i for i, code in enumerate(codes) if code in informative_codes]
    scores = sample.strata.subtract_means(sample.scores[0], sample.weights)
    x_axis = Axis("score − mean score of the stratum", take_items(scores, rows))

    outlines = []
    for outcome in (0, 1):
        outcome_rows = [i for i in rows if sample.y_true[i] == outcome]
        weights = take_items(sample.weights, outcome_rows)
        outlines.append(_trace_histogram(x_axis, take_items(scores, outcome_rows), weights))
    fractions = [fraction for outline in outlines for _, fraction in outline]
    chart = Chart("Scores within strata", x_axis, Axis("fraction of the outcome's rows", fractions))
    for outline, label, style in zip(outlines, format_model_labels(model), SERIES_STYLES):
        chart.fill_polygon(outline, style)
        chart.draw_line(outline, style, label)
    chart.footnotes.append("Less overlap means better discrimination.")
    if len(rows) < len(codes):
        chart.footnotes.append("Not shown: the strata with one outcome.")
    return chart


def _trace_histogram(axis: Axis, values: Vector, weights: Vector) -> list[Point]:
    """Return the outline of a histogram that spans `axis`, and whose heights sum to 1."""
    bins = [int(axis.normalize(value) * HISTOGRAM_BIN_COUNT) for value in values]
    bin_weights = sum_by_code(bins, weights, HISTOGRAM_BIN_COUNT)
    total_weight = sum(weights)
    outline = [(axis.low, 0.0)]
    for edges, weight in zip(pairwise(axis.sample_evenly(HISTOGRAM_BIN_COUNT + 1)), bin_weights):
        outline += [(x, weight / total_weight) for x in edges]
    return [*outline, (axis.high, 0.0)]
