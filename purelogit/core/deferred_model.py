"""What `train_model` returns in a heap that has no room for Model's code beside the rows."""

from .compat import INF, dot
from .train_saved_form import (
    build_trained_model,
    build_training_statistics,
    format_classes,
    serialize_estimate,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .model import Model
    from .train_estimate import Estimate
    from .type_aliases import DuckTyped, Record


class DeferredModel:
    """A proxy for the Model of `estimate`, which it builds only when it must.

    It can save, report the statistics of training, and score rows of numbers without one.
    """

    def __init__(self, estimate: "Estimate") -> None:
        self._estimate: "Estimate | None" = estimate  # until `_model` replaces it

    def __getattr__(self, name: str) -> "DuckTyped":
        if self._estimate is not None:
            if name == "classes":
                from .labels import convert_labels

                return convert_labels(format_classes(self._estimate.classes))
            value = build_training_statistics(self._estimate).get(name)
            if value is not None:
                return value
        return getattr(self._get_model(), name)

    def save(self, file: "DuckTyped", covariance: bool = True, *, compact: bool = False) -> None:
        """Write the model as `Model.save` does."""
        if self._estimate is None:
            self._model.save(file, covariance, compact=compact)
            return
        from .json_writer import write_json

        data = serialize_estimate(self._estimate)
        if compact or not covariance:
            del data["scoring"]["root"]
        write_json(data, file)

    def probabilities(self, row: "Record") -> list[float]:
        """Return what `Model.probabilities` does."""
        return self._try_scoring(row) or self._get_model().probabilities(row)

    def probability(self, row: "Record") -> float:
        """Return what `Model.probability` does."""
        p = self.probabilities(row)
        return p[1] if len(p) == 2 else self._get_model().probability(row)

    def predict_proba(self, rows: "DuckTyped", **options: "DuckTyped") -> "Sequence[object]":
        """Return what `Model.predict_proba` does."""
        if options or not self._can_score(rows):
            return self._get_model().predict_proba(rows, **options)
        return list(map(self.probabilities, rows))

    def predict(self, rows: "DuckTyped", **options: "DuckTyped") -> "Sequence[object]":
        """Return what `Model.predict` does."""
        if options or not self._can_score(rows):
            return self._get_model().predict(rows, **options)
        classes = self.classes
        return [classes[p.index(max(p))] for p in map(self.probabilities, rows)]

    def _can_score(self, rows: object) -> bool:
        return isinstance(rows, (list, tuple)) and all(map(self._try_scoring, rows))

    def _try_scoring(self, row: "DuckTyped") -> "list[float] | None":
        """Return the probabilities, or None if only the Model can parse or validate `row`."""
        estimate = self._estimate
        if estimate is None or estimate.constraints:
            return None
        try:
            x = [1.0] + [row[name] - c for name, c in zip(estimate.names, estimate.centers)]
            scores = [dot(x, coefficients) for coefficients in estimate.coefficient_rows]
        except (LookupError, TypeError, OverflowError):
            return None
        if not abs(sum(scores)) < INF:
            return None
        from .special import softmax

        return softmax(scores if len(scores) > 1 else [0.0] + scores)

    def _get_model(self) -> "Model":
        if self._estimate is not None:
            from .model import Model

            self._model: Model = build_trained_model(self._estimate, Model)
            self._estimate = None
        return self._model
