"""The reasons for a prediction: the columns whose contributions favor the predicted class."""

from __future__ import annotations

from itertools import pairwise
from math import inf

from ..core.model import Model
from ..core.type_aliases import Record
from .explanation import Explainer, compute_average_score

# In log odds. A smaller contribution is the rounding error of a value at its training mean.
MIN_CONTRIBUTION = 1e-9


class ReasonSelector:
    """Ranks the contributions that `Model.explain` gives a record.

    A model that lacks the training means, from which they are measured, raises DataError here.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._average_score = compute_average_score(model, self._get_label(0))
        self._explainers: dict[str | None, Explainer] = {}  # by label, built on first use
        self._peak_scores = _list_peak_scores(model)

    def select_reasons(self, record: Record, class_index: int | None) -> list[tuple[str, float]]:
        """Return each column that favors the class, with its contribution, the largest first.

        The model must be able to score `record`. `class_index` is None for a model that predicts a
        number. Either sign is then a reason.
        """
        label = self._get_label(class_index or 0)
        if label not in self._explainers:
            self._explainers[label] = Explainer(self._model, label)
        contributions = self._explainers[label].compute_contributions(record)
        if class_index is None:
            reasons = [(name, value) for name, value in contributions.items() if value]
        else:
            # A row may overshoot an inner ordinal class, which is then favored from the other side.
            halfway_score = self._average_score + sum(contributions.values()) / 2
            sign = 1 if self._peak_scores[class_index] > halfway_score else -1
            reasons = [
                (name, value)
                for name, value in contributions.items()
                if sign * value > MIN_CONTRIBUTION
            ]
        return sorted(reasons, key=lambda reason: -abs(reason[1]))

    def _get_label(self, class_index: int) -> str | None:
        """Return the label that selects the class's score, or None if there is only one score."""
        return self._model.labels[class_index] if self._model.kind == "multinomial" else None


def _list_peak_scores(model: Model) -> list[float]:
    """Return, for each class, the score at which its probability is highest."""
    if model.kind == "multinomial":  # each class has its own score
        return [inf] * len(model.labels)
    midpoints = [(low + high) / 2 for low, high in pairwise(model.parameters.thresholds)]
    return [-inf, *midpoints, inf]
