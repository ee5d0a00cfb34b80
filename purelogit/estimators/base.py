"""What the two estimators share: fitting through the pipeline, streaming, and computing scores."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.estimators.batch_learner"]

import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from ..core.errors import DataError, Diagnostic
from ..core.type_aliases import DuckTyped, Vector
from ..errors import FitWarning
from ..model import Model
from ..option_values import FLAG
from ..options import FitOptions, ModelType, parse_option, parse_options
from ..pipeline import fit_problem
from .arrays import Features, locate_row, match_features, read_features
from .batch_learner import BatchLearner
from .dataset import Dataset, build_dataset_bins, build_dataset_problem
from .scikit_learn import (
    ScikitLearnProtocol,
    convert_output,
    is_called_by_scikit_learn,
    make_compatible_error,
    warn_caller,
)


class LinearPredictor(NamedTuple):
    """The intercept and the coefficient of each feature in one score."""

    intercept: float
    coefficients: Vector


class _TrainingSchema(NamedTuple):
    """The columns and parameters of the first fit, which later calls must match."""

    names: list[str]
    has_given_names: bool
    returns_arrays: bool
    parameters: dict[str, object]


class _BatchFit(NamedTuple):
    """The result of `fit`, with a row over the design's columns for each linear predictor."""

    model: Model
    coefficient_rows: Sequence[Vector]


class Estimator(ScikitLearnProtocol):
    """The base class of the estimators. Their parameters are validated when a fit uses them."""

    _model_type: ClassVar[ModelType]

    # These are class attributes because scikit-learn lets `__init__` set only the parameters.
    _schema: _TrainingSchema | None = None
    _state: _BatchFit | BatchLearner | None = None
    _dataset: Dataset | None = None  # the rows of `fit`, from which `partial_fit` can continue

    def summary(self) -> str:
        """Return the fit as the text that `purelogit fit` prints."""
        self._check_is_fitted()
        return self.model_.summary()

    @property
    def model_(self) -> Model:
        """The fit as a `Model`, which has the standard errors and can be saved and exported."""
        state = self._require_fitted(self._state)
        return state.model if isinstance(state, _BatchFit) else state.build_model()

    @property
    def n_features_in_(self) -> int:
        """The number of columns in the training data."""
        return len(self._require_fitted(self._schema).names)

    @property
    def feature_names_in_(self) -> DuckTyped:
        """The column names of the training data, if it had names."""
        schema = self._require_fitted(self._schema)
        if not schema.has_given_names:
            raise AttributeError("feature_names_in_ exists only after a fit to named columns")
        return self._convert_attribute(list(schema.names), dtype=object)

    def __getstate__(self) -> dict[str, object]:
        """Return the attributes without the training rows, which a copy or a pickle never holds."""
        return {name: value for name, value in vars(self).items() if name != "_dataset"}

    def __sklearn_is_fitted__(self) -> bool:
        return self._schema is not None

    def _fit_dataset(self, dataset: Dataset) -> Model:
        """Replace the estimator's state with a fit to `dataset`, and return its model."""
        options = self._build_options(dataset)
        if dataset.row_weights is not None and not any(dataset.row_weights):
            raise DataError("all_weights_zero", "every weight is zero, so there are no rows to fit")
        try:
            problem = build_dataset_problem(dataset, options)
            result = fit_problem(problem, options)
        except DataError as error:
            raise type(error)(
                error.diagnostic.code,
                "cannot fit {row_count} sample(s) of {column_count} feature(s): {cause}",
                row_count=dataset.features.matrix.row_count,
                column_count=dataset.features.matrix.column_count,
                cause=self._append_unsupported_options(error.diagnostic),
            ) from None

        bins = build_dataset_bins(dataset, problem, options)
        model = result._replace(bins=bins).build_model(Model)
        coefficient_rows = [
            [model.coefficients.get(prefix + name, 0.0) for name in model.design.names]
            for prefix in model.class_prefixes
        ]
        self._set_schema(dataset.features)
        self._state = _BatchFit(model, coefficient_rows)
        self._dataset = dataset
        return model

    def _learn_dataset(self, dataset: Dataset) -> None:
        """Add `dataset` to the stream. An error leaves the estimator unchanged."""
        if self._schema is not None and self._schema.parameters != self.get_params():
            raise DataError(
                "parameters_changed",
                "the parameters have changed since the earlier rows were learned, so partial_fit "
                "cannot continue from them: call fit, or create a new estimator",
            )
        learner = self._state
        if not isinstance(learner, BatchLearner):
            learner = self._start_stream(dataset)
        learner.learn(dataset)
        if self._schema is None:
            self._set_schema(dataset.features)
        self._state = learner
        self._dataset = None

    def _start_stream(self, dataset: Dataset) -> BatchLearner:
        """Return a learner for batches like `dataset`, which has learned the rows of any `fit`."""
        if self._state is None:
            return BatchLearner(dataset, self._build_options(dataset))
        if self._dataset is None:
            raise DataError(
                "training_rows_unavailable",
                "a copy or a pickle keeps none of the rows that fit received, so partial_fit "
                "cannot continue from them: use partial_fit for the first rows too",
            )
        learner = BatchLearner(self._dataset, self._build_options(dataset))
        learner.learn(self._dataset, should_warn=False)  # `fit` has already warned
        return learner

    def _build_options(self, dataset: Dataset) -> FitOptions:
        values = self.get_params()
        values.pop("class_weight", None)
        values["no_intercept"] = not parse_option(
            "fit_intercept", values.pop("fit_intercept"), FLAG
        )
        values["model"] = self._model_type
        if dataset.weights is None:
            values["weights_are"] = None
        else:
            values["weights"] = dataset.weights_name
        return parse_options(FitOptions, values)

    def _set_schema(self, features: Features) -> None:
        self._schema = _TrainingSchema(
            features.names, features.has_given_names, features.returns_arrays, self.get_params()
        )

    def _warn_about_notes(self, model: Model) -> None:
        if model.diagnostics:
            notes = [str(self._append_unsupported_options(note)) for note in model.diagnostics]
            warn_caller("\n".join(notes), FitWarning)

    def _append_unsupported_options(self, diagnostic: Diagnostic) -> Diagnostic:
        """Return `diagnostic`, followed by the options in it that are not parameters here."""
        names = {option.name for option in diagnostic.options} - self.get_params().keys()
        if not names:
            return diagnostic
        return Diagnostic(
            diagnostic.code,
            "{message} (Only purelogit.fit takes {names}.)",
            message=diagnostic,
            names=", ".join(sorted(names)),
        )

    def _read_features(self, X: DuckTyped) -> Features:
        """Return the features in `X`, aligned with the training columns if there are any."""
        features = read_features(X)
        schema = self._schema
        if schema is None:
            return features
        return match_features(features, schema.names, schema.has_given_names, type(self).__name__)

    def _get_predictors(self) -> list[LinearPredictor]:
        """Return each linear predictor. The coefficient of a dropped column is 0."""
        state = self._require_fitted(self._state)
        if isinstance(state, _BatchFit):
            rows = state.coefficient_rows
        else:
            rows = state.compute_coefficient_rows()
        if len(rows[0]) == self.n_features_in_:  # there is no intercept
            return [LinearPredictor(0.0, row) for row in rows]
        return [LinearPredictor(row[0], row[1:]) for row in rows]

    def _compute_scores(self, X: DuckTyped) -> tuple[Features, list[tuple[float, ...]]]:
        """Return the features in `X`, and the value of every linear predictor in each row."""
        features, score_columns = self._compute_score_columns(X)
        return features, list(zip(*score_columns))

    def _compute_score_columns(self, X: DuckTyped) -> tuple[Features, list[list[float]]]:
        """Return the features in `X`, and the values of each linear predictor."""
        self._check_is_fitted()
        features = self._read_features(X)
        predictors = self._get_predictors()
        _check_no_missing_values(features)
        score_columns = []
        for intercept, coefficients in predictors:
            scores = [intercept + product for product in features.matrix.matvec(coefficients)]
            _check_finite_scores(scores)
            score_columns.append(scores)
        return features, score_columns

    def _convert_attribute(self, values: Sequence[object], dtype: type | None = None) -> DuckTyped:
        """Return `values` as an array if the fit received one or scikit-learn is the caller."""
        as_array = self._require_fitted(self._schema).returns_arrays or is_called_by_scikit_learn()
        return convert_output(values, as_array, dtype)

    def _check_is_fitted(self) -> None:
        """Raise DataError, which is also scikit-learn's NotFittedError, if there is no fit."""
        if self._schema is None:
            raise make_compatible_error(self._describe_not_fitted())

    def _require_fitted[T](self, value: T | None) -> T:
        """Return a fitted `value`, or raise the AttributeError that `hasattr` expects."""
        if value is None:
            raise AttributeError(str(self._describe_not_fitted()))
        return value

    def _describe_not_fitted(self) -> Diagnostic:
        return Diagnostic(
            "not_fitted",
            "this {estimator} is not fitted yet: call fit(X, y) first",
            estimator=type(self).__name__,
        )


def get_scoring_weights(dataset: Dataset) -> Vector:
    """Return the weight of each row in `score`, or raise DataError if it cannot be computed."""
    missing_rows = dataset.target.find_missing_rows()
    if missing_rows:
        raise DataError(
            "missing_target",
            "y is missing, so the row cannot be scored",
            location=locate_row(missing_rows[0]),
        )
    if dataset.weights is None:
        return [1.0] * len(dataset.source_rows)
    if not any(dataset.weights):
        raise DataError(
            "all_weights_zero", "every sample_weight is 0, so there is nothing to score"
        )
    return dataset.weights


def _check_no_missing_values(features: Features) -> None:
    rows_by_column = features.find_missing_rows()
    if rows_by_column:
        name, rows = next(iter(rows_by_column.items()))
        raise DataError(
            "missing_value", "cannot score a missing value", location=locate_row(rows[0], name)
        )


def _check_finite_scores(scores: Vector) -> None:
    if not all(map(math.isfinite, scores)):
        row = next(row for row, score in enumerate(scores) if not math.isfinite(score))
        raise DataError(
            "score_overflow", "the values are too large to score", location=locate_row(row)
        )
