"""A fitted model: it scores rows, learns from them, and saves itself."""

# MicroPython needs several times a module's size to compile it, so large ones come first.
from .statistics import DEFAULT_FACTORIES, STATISTIC_TYPES, Statistics

# isort: split
from .scoring import (
    Parameters,
    Scorer,
    build_class_prefixes,
    build_coefficient_rows,
    compute_class_probabilities,
)

# isort: split
from .errors import DataError
from .labels import convert_labels
from .special import sigmoid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Self, TypeVar

    from .errors import Diagnostic, Location
    from .factors import Factor
    from .terms import Design, Term
    from .type_aliases import ClassValue, DuckTyped, JsonObject, JsonValue, Record

    Result = TypeVar("Result")

_UNAVAILABLE = " is outside the core, so it is not in this bundle or on MicroPython"
# The attributes that a model shares with the one that its `learn` returns.
_SHARED_ATTRIBUTES = (
    "design",
    "response",
    "labels",
    "target",
    "classes",
    "kind",
    "has_probabilities",
    "class_prefixes",
    "threshold_names",
    "terms",
    "bins",
    "_outcome_term",
)


class Model(Statistics):
    """A fitted model. Each key of `to_dict()` is also an attribute.

    `response` is the target's factor, and `labels` are the classes as text, or empty for a linear
    model. Without `parameters`, the model scores with `statistics["coefficients"]`.
    `diagnostics` are the records behind `notes`. A saved file keeps only their text.
    `bins` has the training distribution of each of the design's columns, in its saved form. The
    core only stores it, for `evaluate` to measure drift.
    """

    terms: list[str]  # the names of the coefficients, in order
    _outcome_term: "Term | None" = None  # built by the first `learn`

    def __init__(
        self,
        design: "Design",
        response: "Factor",
        labels: list[str],
        statistics: "Mapping[str, JsonValue]",
        parameters: "Parameters | None" = None,
        diagnostics: "Sequence[Diagnostic]" = (),
        bins: "Iterable[str] | None" = None,
    ) -> None:
        self._statistics = statistics
        self.diagnostics = tuple(diagnostics)
        self.bins = bins
        self.design = design
        self.response = response
        self.labels = labels
        self.target = response.label
        self.classes = convert_labels(labels)
        self.kind = _get_model_kind(labels, self.model)
        self.has_probabilities = self.kind not in ("linear", "conditional")
        self.class_prefixes = build_class_prefixes(labels, self.kind)
        self.threshold_names: list[str] = []
        if self.kind == "ordinal":
            from .ordinal import build_threshold_names

            self.threshold_names = build_threshold_names(labels)
        if parameters is None:
            parameters = Parameters(
                build_coefficient_rows(design, self.class_prefixes, self.coefficients),
                thresholds=[self.coefficients[name] for name in self.threshold_names],
            )
        self.parameters = parameters
        self.scorer = Scorer(design, parameters, self.dropped)

    def __repr__(self) -> str:
        return f"<{self.kind} model of {self.target}: {len(self.terms)} terms, {self.n_obs} rows>"

    if not TYPE_CHECKING:  # a type checker would accept every attribute

        def __getattr__(self, name):
            """Return a statistic or `terms`. A small heap has no room to build them in advance."""
            if name in STATISTIC_TYPES:
                value = self._get_statistic(name)
            elif name == "terms":
                value = self._list_terms()
            else:
                raise AttributeError(f"a model has no attribute '{name}'")
            setattr(self, name, value)
            return value

        def __dir__(self):
            return set(STATISTIC_TYPES).union(super().__dir__(), ["terms"])

        def _reject_call(self, *arguments, **options):
            raise NotImplementedError("this method" + _UNAVAILABLE)

        # The public Model implements these.
        summary = explain = average_score = contrast = export = _repr_html_ = _reject_call
        covariance = property(_reject_call)

    @property
    def statistics(self) -> "JsonObject":
        """Every statistic, by name."""
        # `getattr` would store each one as an attribute, which a small heap has no room for.
        return {
            name: self.__dict__.get(name, self._get_statistic(name)) for name in STATISTIC_TYPES
        }

    def scores(self, row: "Record") -> list[float]:
        """Return the value of each linear predictor for `row`, a dict of raw values."""
        return self.scorer.compute_scores(row)

    def probability(self, row: "Record") -> float:
        """Return the probability of the positive class for `row`, a dict of raw values."""
        if self.kind != "binary":
            from .model_errors import describe_missing_positive_class

            diagnostic = describe_missing_positive_class(self.kind, self.has_probabilities)
            raise DataError.from_diagnostic(diagnostic)
        return sigmoid(self.scorer.compute_first_score(row))

    def probabilities(self, row: "Record") -> list[float]:
        """Return the probability of each class for `row`, a dict of raw values."""
        self._require_classes()
        return compute_class_probabilities(self.scores(row), self.parameters.thresholds)

    def select_class(self, probabilities: list[float], threshold: "float | None" = None) -> int:
        """Return the index of the predicted class: the most probable, unless a threshold is set."""
        if threshold is None:
            threshold = self.threshold
        if threshold is None:
            return probabilities.index(max(probabilities))
        return int(probabilities[1] >= threshold)

    def predict_proba(
        self, rows: object, *, errors: str = "raise", **reading: object
    ) -> "list[list[float] | None]":
        """Return the probabilities of each of `rows`, in the order of `classes`.

        `rows` and `reading` are as for `fit`. A row that cannot be scored raises DataError, or
        gives None with errors="none".
        """
        self._require_classes()
        return self._map_rows(Model.probabilities, rows, errors, reading)

    def predict(
        self,
        rows: object,
        *,
        threshold: "float | None" = None,
        errors: str = "raise",
        **reading: object,
    ) -> "list[ClassValue | None]":
        """Return the class of each of `rows`. See `predict_proba` for the arguments.

        A linear model gives its value instead, and a conditional model its relative score.
        """
        check_threshold(threshold, self.kind)

        def predict_row(model: Model, row: "Record") -> "ClassValue":
            scores = model.scorer.compute_scores(row)
            if not model.has_probabilities:
                return scores[0]
            probabilities = compute_class_probabilities(scores, model.parameters.thresholds)
            return model.classes[model.select_class(probabilities, threshold)]

        return self._map_rows(predict_row, rows, errors, reading)

    def learn(self, row: "Record", forgetting: float = 1.0) -> "Self":
        """Return a new model that has also learned from `row`, which includes its outcome.

        With `forgetting` below 1, the weight of each earlier row is multiplied by it. The
        drift bins remain those of the original fit.
        """
        from .online import learn_record

        if self._outcome_term is None:
            from .outcomes import build_outcome_term

            self._outcome_term = build_outcome_term(self.design, self.response, self.labels, self)
        model = object.__new__(type(self))  # `__init__` would derive the shared attributes again
        for name in _SHARED_ATTRIBUTES:
            setattr(model, name, getattr(self, name))
        model._statistics = {}
        model.diagnostics = ()
        model.parameters = learn_record(
            self.scorer, self._outcome_term, self.labels, self, model, row, forgetting
        )
        if self.dropped:  # the coefficients decide whether a dropped term is scored
            model.scorer = Scorer(self.design, model.parameters, self.dropped)
        else:
            model.scorer = self.scorer.replace_parameters(model.parameters)
        return model

    def to_dict(self) -> "JsonObject":
        """Return a copy of the target, the classes and every statistic, as in `fit --json`."""
        data = {"target": self.target, "classes": list(self.classes) or None}
        data.update(_copy_json(self.statistics))
        return data

    def save(self, file: "DuckTyped", covariance: bool = True, *, compact: bool = False) -> None:
        """Write the model as JSON to `file`: an open text file, or a path, atomically.

        A `compact` file omits what scoring does not need: the drift bins, and the covariance, as
        covariance=False does. Its model gives no intervals or drift, and cannot `learn`.
        """
        from .json_writer import write_json
        from .save import serialize_model

        parts = (self.design, self.response, self.labels, self.statistics, self.parameters)
        bins = None if compact else self.bins
        try:
            data = serialize_model(*parts, bins, covariance and not compact)
        except (DataError, MemoryError):
            # The covariance cannot be read, perhaps because opening `file` has truncated it.
            if hasattr(file, "write"):
                write_json(serialize_model(*parts, bins, False), file)
            raise
        write_json(data, file)

    def _get_statistic(self, name: str) -> "JsonValue":
        value = self._statistics.get(name)
        if value is None and name == "coefficients":  # `learn` leaves them to be built on first use
            from .online_statistics import build_coefficients

            rows = self.parameters.coefficient_rows
            return build_coefficients(rows, self.design, self.class_prefixes, set(self.terms))
        if value is None and STATISTIC_TYPES[name] in DEFAULT_FACTORIES:
            return DEFAULT_FACTORIES[STATISTIC_TYPES[name]]()
        return value

    def _list_terms(self) -> list[str]:
        names = [prefix + name for prefix in self.class_prefixes for name in self.design.names]
        return self.threshold_names + [name for name in names if name in self.coefficients]

    def _read_records(
        self, rows: object, reading: "Mapping[str, object]"
    ) -> "tuple[Model, Iterable[tuple[int | Location, Record]]]":
        """Return the model that scores `rows`, and each record with its location or row number.

        The public Model overrides this to read files and data frames too.
        """
        if reading or not isinstance(rows, (list, tuple)):
            raise NotImplementedError("reading anything but a list of dicts" + _UNAVAILABLE)
        return self, enumerate(rows, 1)

    def _map_rows(
        self,
        function: "Callable[[Model, Record], Result]",
        rows: object,
        errors: "str | None",
        reading: "Mapping[str, object]",
    ) -> "list[Result | None]":
        """Return `function(model, record)` for each of `rows`. See `predict_proba`."""
        if errors not in ("raise", "none", None):
            from .model_errors import describe_invalid_errors_option

            raise DataError.from_diagnostic(describe_invalid_errors_option(errors))
        model, records = self._read_records(rows, reading)
        results: "list[Result | None]" = []
        for location, record in records:
            try:
                results.append(function(model, record))
            except DataError as error:
                if errors == "raise":
                    from .model_errors import locate_row_error

                    raise locate_row_error(error, location) from None
                results.append(None)
        return results

    def _require_classes(self) -> None:
        if not self.has_probabilities:
            from .model_errors import describe_missing_probabilities

            raise DataError.from_diagnostic(describe_missing_probabilities(self.kind))


def check_threshold(threshold: "float | None", kind: str) -> None:
    """Raise DataError unless `threshold` is None, or is a probability and `kind` is "binary"."""
    if threshold is None:
        return
    if not (kind == "binary" and isinstance(threshold, (int, float)) and 0 <= threshold <= 1):
        from .model_errors import describe_invalid_threshold

        raise DataError.from_diagnostic(describe_invalid_threshold(threshold, kind))


def _copy_json(value: "JsonValue") -> "JsonValue":
    """Return a deep copy of `value`. MicroPython has no `copy` module."""
    if isinstance(value, dict):
        return {key: _copy_json(item) for key, item in value.items()}
    return list(map(_copy_json, value)) if isinstance(value, list) else value


def _get_model_kind(labels: list[str], model_type: str) -> str:
    if model_type in ("ordinal", "conditional"):
        return model_type
    if not labels:
        return "linear"
    return "binary" if len(labels) == 2 else "multinomial"
