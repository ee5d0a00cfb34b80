"""Writing the table of crude and adjusted effects for a paper, as Markdown, CSV or HTML."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.reporting.page"]

from ..core.model import Model
from ..files import write_text
from ..inference.effect_table import Effect, EffectRow, EffectStatus, EffectTable
from .formatting import format_number, format_odds_ratios, format_one_sided_interval, format_p_value
from .page import read_template, render_document
from .summary import format_headline
from .text_table import TextTable, format_csv_table, format_markdown_table, render_html_table

_INTERACTION_CAPTION = (
    "The adjusted effect of a term in an interaction holds the other terms of that interaction "
    "at their reference levels, or at 0"
)


def write_publication_table(model: Model, effects: EffectTable, path: str) -> None:
    """Write the `effects` of `model` to `path`: CSV or HTML by its suffix, or else Markdown."""
    table = _build_table(model, effects)
    caption = _format_caption(model, effects)
    if path.lower().endswith(".csv"):
        text = format_csv_table(table)
    elif path.lower().endswith(".html"):
        style = read_template("publication_table.css")
        text = render_document(caption, style, [render_html_table(table, caption=caption)])
    else:
        text = format_markdown_table(table, caption)
    write_text(path, text)


def _format_caption(model: Model, effects: EffectTable) -> str:
    sentences = format_headline(model)
    if effects.has_interactions:
        sentences.append(_INTERACTION_CAPTION)
    return ". ".join(sentences) + "."


def _build_table(model: Model, effects: EffectTable) -> TextTable:
    effect_name = "odds ratio" if model.labels else "coefficient"
    header = [
        "Term",
        "Level",
        "N",
        *_list_outcome_headers(model),
        f"Crude {effect_name}",
        "Crude 95% CI",
        f"Adjusted {effect_name}",
        "Adjusted 95% CI",
        "Adjusted p",
    ]
    if model.kind == "multinomial":
        header.insert(0, "Class")
    return TextTable(header, [_format_row(model, row) for row in effects.rows])


def _list_outcome_headers(model: Model) -> list[str]:
    if model.kind == "ordinal":
        return [f"N ({label})" for label in model.labels]
    return ["Events" if model.labels else "Mean"]


def _format_row(model: Model, row: EffectRow) -> list[str]:
    cells = [row.term, row.level]
    if row.class_label is not None:
        cells.insert(0, row.class_label)
    if row.count is None:
        cells += [""] * (1 + len(_list_outcome_headers(model)))
    elif row.class_counts is not None:
        cells += [f"{count:.10g}" for count in (row.count, *row.class_counts)]
    else:
        outcome = f"{row.outcome or 0:.10g}" if model.labels else format_number(row.outcome)
        cells += [f"{row.count:.10g}", outcome]
    crude_estimate, crude_interval, _ = _format_effect(model, row.crude)
    return [*cells, crude_estimate, crude_interval, *_format_effect(model, row.adjusted)]


def _format_effect(model: Model, effect: Effect) -> tuple[str, str, str]:
    """Return the cells of the estimate, its confidence interval and its p-value."""
    if effect.status is EffectStatus.REFERENCE:
        return "reference", "", ""
    if effect.status is EffectStatus.DROPPED:
        return "dropped", "", ""
    if effect.estimate is None or effect.conf_low is None or effect.conf_high is None:
        interval = format_one_sided_interval(effect.conf_low, effect.conf_high)
        p_value = "" if effect.p_value is None else format_p_value(effect.p_value)
        return "separated", interval and f"({interval})", p_value
    values = [effect.estimate, effect.conf_low, effect.conf_high]
    estimate, low, high = format_odds_ratios(values) if model.labels else map(format_number, values)
    interval = f"({low} to {high})"
    if effect.is_separated:
        interval += " (separated)"
    return estimate, interval, format_p_value(effect.p_value)
