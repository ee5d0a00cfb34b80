"""`LogisticRegression` and `LinearRegression`: scikit-learn's interface to the fitting pipeline.

X is a sequence of rows, a dict of columns, an array, a data frame or a sparse matrix. A result is
a list, or a NumPy array if the caller works with arrays.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit.evaluation.metrics"]

from collections.abc import Mapping, Sequence
from typing import Self

from ..core.conversion import to_list
from ..core.errors import DataError, Option
from ..core.special import log_softmax
from ..core.type_aliases import DuckTyped
from ..evaluation.metrics import compute_regression_metrics
from ..linalg.kernels import compute_mean, take_items
from ..options import ModelType
from ..solvers.families import select_family
from .arrays import read_features
from .base import Estimator, get_scoring_weights
from .class_labels import Label, find_classes, format_classes, sort_classes
from .dataset import build_classification_dataset, build_regression_dataset, read_arguments
from .scikit_learn import convert_output


class LogisticRegression(Estimator):
    """Binary or multinomial logistic regression, with no regularization unless it is requested.

    It minimizes −loglik + l1·Σ|b| + ½·l2·Σb². `class_weight` is a dict by label, or "balanced".

    >>> X, y = [[0], [0], [0], [1], [1], [1]], ["no", "no", "yes", "no", "yes", "yes"]
    >>> classifier = LogisticRegression().fit(X, y)
    >>> classifier.predict([[0], [1]]), round(classifier.predict_proba([[1]])[0][1], 6)
    (['no', 'yes'], 0.666667)
    """

    _estimator_type = "classifier"
    _model_type = ModelType.LOGISTIC
    _parameter_names = (
        "l1",
        "l2",
        "firth",
        "fit_intercept",
        "class_weight",
        "standardize",
        "weights_are",
    )

    _classes: list[Label]
    _given_classes: list[Label]  # includes any class whose rows all had weight 0

    def __init__(
        self,
        l1: float | str = 0,
        l2: float | str = 0,
        firth: bool = False,
        fit_intercept: bool = True,
        class_weight: Mapping[DuckTyped, float] | str | None = None,
        standardize: bool = False,
        weights_are: str | None = None,
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.firth = firth
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.standardize = standardize
        self.weights_are = weights_are

    def fit(self, X: DuckTyped, y: DuckTyped, sample_weight: DuckTyped = None) -> Self:
        """Return this estimator, fitted from scratch to the rows of `X` and their labels `y`."""
        arguments = read_arguments(read_features(X), y, sample_weight)
        classes = find_classes(arguments.y, "y")
        dataset = build_classification_dataset(arguments, classes, self.class_weight)
        model = self._fit_dataset(dataset)
        classes_by_level = dict(zip(format_classes(classes), classes))
        self._classes = [classes_by_level[level] for level in model.labels]
        self._given_classes = classes
        self._warn_about_notes(model)
        return self

    def partial_fit(
        self, X: DuckTyped, y: DuckTyped, classes: DuckTyped = None, sample_weight: DuckTyped = None
    ) -> Self:
        """Return this estimator, updated with one more batch.

        The first call needs `classes`, unless its `y` contains them all.
        """
        if self.class_weight == "balanced":
            raise DataError(
                "requires_batch_fit",
                "{class_weight} needs every row at once: give a dict",
                Option("class_weight", "balanced"),
            )
        arguments = read_arguments(self._read_features(X), y, sample_weight)
        stream_classes = self._resolve_stream_classes(classes, arguments.y)
        dataset = build_classification_dataset(arguments, stream_classes, self.class_weight)
        self._learn_dataset(dataset)
        self._classes = stream_classes
        self._given_classes = stream_classes
        return self

    @property
    def classes_(self) -> DuckTyped:
        """The sorted labels. Of two, the second is the positive class."""
        self._require_fitted(self._schema)
        return self._convert_attribute(list(self._classes))

    @property
    def coef_(self) -> DuckTyped:
        """A row of coefficients for each class, or for only the positive one of two classes."""
        rows = [list(predictor.coefficients) for predictor in self._get_predictors()]
        return self._convert_attribute(rows)

    @property
    def intercept_(self) -> DuckTyped:
        """The intercept for each row of `coef_`."""
        intercepts = [predictor.intercept for predictor in self._get_predictors()]
        return self._convert_attribute(intercepts)

    def decision_function(self, X: DuckTyped) -> DuckTyped:
        """Return for each row the log-odds of the positive class, or a score for each class."""
        features, score_rows = self._compute_scores(X)
        values = [scores[0] if len(scores) == 1 else list(scores) for scores in score_rows]
        return convert_output(values, features.returns_arrays)

    def predict_proba(self, X: DuckTyped) -> DuckTyped:
        """Return for each row the probability of each class, in the order of `classes_`."""
        features, score_columns = self._compute_score_columns(X)
        family = select_family(len(self._classes), has_baseline=False)
        probabilities = list(map(list, zip(*family.compute_means(score_columns))))
        return convert_output(probabilities, features.returns_arrays)

    def predict_log_proba(self, X: DuckTyped) -> DuckTyped:
        """Return the logarithms of `predict_proba`, finite even where a probability underflows."""
        features, score_rows = self._compute_scores(X)
        if len(self._classes) == 2:
            score_rows = [(0.0, log_odds) for (log_odds,) in score_rows]
        values = [[log_softmax(scores, k) for k in range(len(scores))] for scores in score_rows]
        return convert_output(values, features.returns_arrays)

    def predict(self, X: DuckTyped) -> DuckTyped:
        """Return the most probable label for each row."""
        features, score_rows = self._compute_scores(X)
        return convert_output(list(map(self._select_label, score_rows)), features.returns_arrays)

    def score(self, X: DuckTyped, y: DuckTyped, sample_weight: DuckTyped = None) -> float:
        """Return the accuracy: the weighted fraction of rows whose label is predicted."""
        features, score_rows = self._compute_scores(X)
        arguments = read_arguments(features, y, sample_weight)
        # Sorting them with the training classes rejects labels of another type, such as "1" for 1.
        classes = sort_classes(arguments.y + self._classes)
        weights = get_scoring_weights(build_classification_dataset(arguments, classes))
        predictions = map(self._select_label, score_rows)
        is_correct = [
            float(predicted == label) for predicted, label in zip(predictions, arguments.y)
        ]
        return compute_mean(is_correct, weights)

    def _select_label(self, scores: Sequence[float]) -> Label:
        if len(scores) == 1:
            return self._classes[1 if scores[0] > 0 else 0]
        return self._classes[scores.index(max(scores))]

    def _resolve_stream_classes(self, classes: DuckTyped, labels: list[Label]) -> list[Label]:
        """Return the classes of the earlier rows, or else `classes`, or else those in `labels`."""
        declared = None
        if classes is not None:
            items = list(classes) if isinstance(classes, (set, frozenset)) else classes
            declared = find_classes(to_list(items, "classes"), "classes")

        if self._schema is None:
            return declared or find_classes(labels, "y", suggest_declaring=True)
        if declared is not None and declared != self._given_classes:
            raise DataError(
                "classes_changed",
                "classes is {actual}, but the earlier rows had {expected}",
                actual=declared,
                expected=self._given_classes,
            )
        return self._given_classes


class LinearRegression(Estimator):
    """Least squares. It minimizes RSS/2 + l1·Σ|b| + ½·l2·Σb², with no regularization by default.

    >>> line = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> round(line.intercept_, 9), round(line.coef_[0], 9)
    (1.0, 2.0)
    """

    _estimator_type = "regressor"
    _model_type = ModelType.LINEAR
    _parameter_names = ("l1", "l2", "fit_intercept", "standardize", "weights_are")

    def __init__(
        self,
        l1: float | str = 0,
        l2: float | str = 0,
        fit_intercept: bool = True,
        standardize: bool = False,
        weights_are: str | None = None,
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.weights_are = weights_are

    def fit(self, X: DuckTyped, y: DuckTyped, sample_weight: DuckTyped = None) -> Self:
        """Return this estimator, fitted from scratch to the rows of `X` and their targets `y`."""
        arguments = read_arguments(read_features(X), y, sample_weight)
        model = self._fit_dataset(build_regression_dataset(arguments))
        self._warn_about_notes(model)
        return self

    def partial_fit(self, X: DuckTyped, y: DuckTyped, sample_weight: DuckTyped = None) -> Self:
        """Return this estimator, updated with one more batch."""
        arguments = read_arguments(self._read_features(X), y, sample_weight)
        self._learn_dataset(build_regression_dataset(arguments))
        return self

    @property
    def coef_(self) -> DuckTyped:
        """The coefficient of each column."""
        return self._convert_attribute(list(self._get_predictors()[0].coefficients))

    @property
    def intercept_(self) -> float:
        """The intercept, which is 0 if none was fitted."""
        return self._get_predictors()[0].intercept

    def predict(self, X: DuckTyped) -> DuckTyped:
        """Return the predicted target for each row."""
        features, score_rows = self._compute_scores(X)
        return convert_output([score for (score,) in score_rows], features.returns_arrays)

    def score(self, X: DuckTyped, y: DuckTyped, sample_weight: DuckTyped = None) -> float:
        """Return R². If `y` is constant, it is 1 for exact predictions and otherwise 0."""
        features, score_rows = self._compute_scores(X)
        dataset = build_regression_dataset(read_arguments(features, y, sample_weight))
        weights = get_scoring_weights(dataset)
        rows = [row for row, weight in enumerate(weights) if weight]
        predictions = [score_rows[row][0] for row in rows]
        metrics = compute_regression_metrics(
            take_items(dataset.y, rows), predictions, take_items(weights, rows)
        )
        if metrics.r_squared is None:
            return 1.0 if metrics.rmse == 0 else 0.0
        return float(metrics.r_squared)
