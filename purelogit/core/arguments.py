"""Conversion and validation of the arguments of the textbook functions."""

from .class_labels import to_unsigned_labels
from .conversion import to_finite_float
from .errors import DataError, ShapeError
from .matrix import Matrix, to_matrix
from .shapes import format_shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .textbook_types import ColumnLike, MatrixLike


def to_training_data(X: "MatrixLike", y: "ColumnLike") -> tuple[Matrix, Matrix]:
    """Return X as an n×p Matrix and y as an n×K Matrix. A flat list is one column."""
    X = X if isinstance(X, Matrix) else Matrix(X)
    y = y if isinstance(y, Matrix) else _to_named_matrix(y, "y")
    if y._shape[0] != X._shape[0]:
        is_row = y._shape[0] == 1
        raise _build_shape_error("y", y, X, (len(X), 1 if is_row else y._shape[1]))
    return X, y


def to_weights(w: "ColumnLike", name: str, X: Matrix, y: Matrix) -> Matrix:
    """Return w as p×K, for an n×p X and an n×K y, or raise an error that calls it `name`."""
    w = w if isinstance(w, Matrix) else _to_named_matrix(w, name)
    expected_shape = (X._shape[1], y._shape[1])
    if w._shape != expected_shape:
        raise _build_shape_error(name, w, X, expected_shape)
    return w


def to_matrices(X: "MatrixLike", y: "ColumnLike", w: "ColumnLike") -> tuple[Matrix, Matrix, Matrix]:
    """Return X, y and w as matrices of shapes n×p, n×K and p×K."""
    X, y = to_training_data(X, y)
    return X, y, to_weights(w, "w", X, y)


def to_binary_problem(
    X: "MatrixLike", y: "ColumnLike", w: "ColumnLike"
) -> tuple[Matrix, Matrix, Matrix]:
    """Return X, y and w as matrices of shapes n×p, n×1 and p×1, with labels of ±1 as 0 and 1."""
    X, y = to_training_data(X, y)
    if y._shape[1] > 1:
        raise ShapeError(
            "binary_labels_required",
            "y has {class_count} columns, but the sigmoid models two classes in one column: use "
            + "softmax_ascent, or y[:, k] for class k against the rest",
            class_count=y._shape[1],
        )
    return X, to_unsigned_labels(y), to_weights(w, "w", X, y)


def to_integer(value: int, name: str, minimum: int = 0) -> int:
    """Return `value` as an int of at least `minimum`, or raise a DataError that calls it `name`."""
    if to_finite_float(value, name) < minimum or value != int(value):
        raise DataError(
            "invalid_integer",
            "{name} is {value}: it must be an integer, {minimum} or more",
            name=name,
            value=value,
            minimum=minimum,
        )
    return int(value)


def check_non_negative(value: float, name: str) -> None:
    """Raise a DataError that calls `value` `name`, unless it is a finite number, 0 or more."""
    if to_finite_float(value, name) < 0.0:
        raise DataError(
            "negative_setting", "{name} is {value}: it must not be negative", name=name, value=value
        )


def _to_named_matrix(values: "ColumnLike", name: str) -> Matrix:
    try:
        return to_matrix(values)
    except DataError as error:
        cause = error.diagnostic
        raise DataError(cause.code, "in {name}, {cause}", name=name, cause=cause) from None


def _build_shape_error(
    name: str, A: Matrix, X: Matrix, expected_shape: tuple[int, int]
) -> ShapeError:
    return ShapeError(
        "column_shape_mismatch",
        "X is {data_shape}, so {name} must be {expected}, but it is {shape}. y and the weights "
        + "have one column, or each has a column per class",
        data_shape=format_shape(X.shape),
        name=name,
        expected=format_shape(expected_shape),
        shape=format_shape(A.shape),
    )
