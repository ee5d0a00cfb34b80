"""Each input column's contribution to a row's score, relative to the mean training row."""

from __future__ import annotations

from math import sumprod

from ..core.errors import DataError
from ..core.factors import CategoricalFactor
from ..core.model import Model
from ..core.terms import Term
from ..core.type_aliases import Record


class Explainer:
    """Computes the contributions to one score: in a multinomial model, that of class `label`."""

    def __init__(self, model: Model, label: object = None) -> None:
        self._scorer = model.scorer
        self._means = _get_means(model)
        self._coefficients = get_class_coefficients(model, label)
        self._mean_scores: dict[Term, float] = {}  # a cache, since a term may have many columns

    def compute_contributions(self, record: Record) -> dict[str, float]:
        """Return each column's contribution for `record`, which the model must be able to score.

        An interaction is divided equally among its columns. A pair averages to 0 over either of
        its columns, so that half is each one's Shapley value.
        """
        coefficients = self._coefficients
        means = self._means
        contributions = dict.fromkeys(self._scorer.required_columns, 0.0)
        values, other_terms = self._scorer.split_record(record)
        for term, x in zip(self._scorer.linear_terms, values or ()):
            j = term.start
            contributions[term.factors[0].column] += coefficients[j] * (x - means[j])
        for term in other_terms:
            term_score = sum([coefficients[j] * x for j, x in term.encode(record)])
            difference = term_score - self._get_mean_score(term)
            columns = {factor.column for factor in term.factors}
            for column in columns:
                contributions[column] += difference / len(columns)
        return contributions

    def _get_mean_score(self, term: Term) -> float:
        if term not in self._mean_scores:
            span = slice(term.start, term.stop)
            self._mean_scores[term] = sumprod(self._coefficients[span], self._means[span])
        return self._mean_scores[term]


def compute_contributions(model: Model, record: Record, label: object = None) -> dict[str, float]:
    """Return each column's contribution to the score of `record`.

    In a multinomial model, the score is that of `label`, by default the most probable class.
    """
    scores = model.scores(record)
    if label is None and len(scores) > 1:
        label = model.labels[scores.index(max(scores))]
    return Explainer(model, label).compute_contributions(record)


def compute_average_score(model: Model, label: object = None) -> float:
    """Return the score of the mean training row."""
    coefficients = get_class_coefficients(model, label)
    return sumprod(coefficients, _get_means(model)[: len(coefficients)])


def get_class_coefficients(model: Model, label: object = None) -> list[float]:
    """Return the coefficients of the score.

    In a multinomial model, they are those of class `label` minus the mean over the classes.
    """
    rows = model.scorer.coefficient_rows
    if len(rows) == 1:
        if label is not None:
            raise DataError(
                "unexpected_label",
                "this {kind} model has one score, so it takes no label",
                kind=model.kind,
            )
        return rows[0]

    class_label = CategoricalFactor(model.target, model.labels).find_level(str(label))
    if class_label is None:
        raise DataError(
            "unknown_label",
            "label must be one of the classes ({classes}), not {label!r}",
            classes=", ".join(model.labels),
            label=label,
        )
    class_row = rows[model.labels.index(class_label)]
    return [b - sum(column) / len(rows) for b, column in zip(class_row, zip(*rows))]


def _get_means(model: Model) -> list[float]:
    if model.parameters.means is None:
        raise DataError(
            "no_training_means",
            "this model does not store the means of its training columns: refit it with fit",
        )
    return model.parameters.means
