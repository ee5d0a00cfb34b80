"""Predicting and scoring rows with the weights of a textbook run."""

from .arguments import to_training_data, to_weights
from .class_labels import (
    has_signed_labels,
    to_class_indices,
    to_one_hot,
    to_probabilities,
)
from .errors import DataError, ShapeError
from .matrix import Matrix, to_matrix
from .objectives import log_likelihood, sigmoid_squared_error, squared_error
from .textbook import apply_sigmoid_or_softmax

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .textbook_types import ColumnLike, MatrixLike, ObjectiveFunction


class Predictor:
    """The weights w that were fitted to `training_y` by optimizing `measure`.

    If `is_linear`, the model is Xw. It is a classifier even then if every label is a class.
    """

    def __init__(
        self, w: Matrix, training_y: Matrix, measure: "ObjectiveFunction", is_linear: bool
    ) -> None:
        self.w = w
        self.is_linear = is_linear
        self.is_signed = has_signed_labels(training_y)
        self.is_regression = is_linear and not (self.is_signed or set(training_y.flat) <= {0, 1})
        self.is_least_squares = is_linear or measure is sigmoid_squared_error
        self.loss_name = "half squared error" if self.is_least_squares else "cross-entropy"

    def predict_proba(self, X: "MatrixLike") -> Matrix:
        """Return σ(Xw), or softmax(Xw) if w has a column for each class."""
        if self.is_linear:
            raise DataError(
                "no_probabilities", "this run fitted Xw with no sigmoid, so use predict instead"
            )
        return apply_sigmoid_or_softmax(self._to_rows(X) @ self.w)

    def predict(self, X: "MatrixLike") -> Matrix:
        """Return Xw for a regression, or else each row's class, written as in training."""
        if self.is_regression:
            return self._to_rows(X) @ self.w
        classes = self._predict_class_indices(self._to_rows(X))
        return Matrix.column([2 * k - 1 for k in classes] if self.is_signed else classes)

    def score(self, X: "MatrixLike", y: "ColumnLike") -> float:
        """Return the fraction of rows whose class is predicted, or R² for a regression."""
        X, y = self._to_test_data(X, y)
        if self.is_regression:
            return _compute_r_squared(X, y, self.w)
        actual_classes = to_class_indices(to_probabilities(y))
        pairs = zip(self._predict_class_indices(X), actual_classes)
        return sum(predicted == actual for predicted, actual in pairs) / len(X)

    def compute_loss(self, X: "MatrixLike", y: "ColumnLike") -> float:
        """Return the mean over the rows of the loss that `loss_name` names."""
        X, y = self._to_test_data(X, y)
        if self.is_linear:
            return squared_error(X, y, self.w) / len(X)
        if self.is_least_squares:
            return sigmoid_squared_error(X, y, self.w) / len(X)
        return -log_likelihood(X, y, self.w) / len(X)

    def _predict_class_indices(self, X: Matrix) -> list[int]:
        scores = X @ self.w
        if scores.shape[1] > 1:
            return to_class_indices(scores)  # the softmax preserves the order of the scores
        threshold = 0.5 if self.is_linear and not self.is_signed else 0.0
        return [int(score >= threshold) for score in scores.flat]

    def _to_rows(self, X: "MatrixLike") -> Matrix:
        """Return X as a Matrix, or raise ShapeError unless it has the columns of the run's X."""
        X = to_matrix(X)
        if X.shape[1] != len(self.w):
            raise ShapeError(
                "column_count_mismatch",
                "X has {actual} columns, but the run was fitted to {expected}: include the "
                + "constant column, and transform X as you did the training rows",
                actual=X.shape[1],
                expected=len(self.w),
            )
        return X

    def _to_test_data(self, X: "MatrixLike", y: "ColumnLike") -> tuple[Matrix, Matrix]:
        """Return X and y, with class indices as one-hot rows if w has a column for each class."""
        X, y = to_training_data(self._to_rows(X), y)
        class_count = self.w.shape[1]
        if class_count > 1 and not self.is_regression:
            y = to_one_hot(y, class_count)
        to_weights(self.w, "the run's weight matrix", X, y)
        return X, y


def _compute_r_squared(X: Matrix, y: Matrix, w: Matrix) -> float:
    """Return 1 minus the ratio of the squared error of Xw to that of the means of y's columns."""
    if all(min(column.flat) == max(column.flat) for column in y.columns()):
        raise DataError("constant_target", "y is constant, so R² is undefined: use compute_loss")
    means = Matrix([[column.mean() for column in y.columns()]])
    return 1.0 - squared_error(X, y, w) / squared_error(Matrix.ones(len(y), 1), y, means)
