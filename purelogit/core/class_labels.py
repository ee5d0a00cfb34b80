"""The ways to write classes in y: 0 and 1, −1 and 1, class indices, and one-hot rows."""

from .errors import DataError
from .matrix import Matrix, to_matrix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .textbook_types import ColumnLike

MAX_CLASS_COUNT = 1000
ROW_SUM_TOLERANCE = 1e-5  # allows for single precision


def has_signed_labels(y: Matrix) -> bool:
    """Return True if y is a column of −1 and 1, with at least one −1."""
    return y._get_minimum() == -1.0 and y._shape[1] == 1 and set(y._entries) <= {-1.0, 1.0}


def has_class_labels(y: Matrix) -> bool:
    """Return True if y is a column of ±1, or holds probabilities, as 0, 1 and one-hot rows do."""
    if y._get_minimum() < 0.0 or max(y._entries) > 1.0:
        return has_signed_labels(y)
    return y._shape[1] == 1 or all(abs(sum(row) - 1.0) < ROW_SUM_TOLERANCE for row in y._get_rows())


def to_unsigned_labels(y: Matrix) -> Matrix:
    """Return labels of −1 and 1 as 0 and 1, and any other y unchanged."""
    return y.map(lambda label: max(label, 0.0)) if has_signed_labels(y) else y


def to_probabilities(y: Matrix) -> Matrix:
    """Return `to_unsigned_labels(y)`, or raise DataError unless y has class labels."""
    check_class_labels(y)
    return to_unsigned_labels(y)


def check_class_labels(y: Matrix) -> None:
    """Raise DataError unless y has class labels."""
    if not has_class_labels(y):
        raise DataError(
            "label_out_of_range",
            "y has entries from {low:g} to {high:g}, but classes must be 0 and 1, or -1 and 1, or "
            + "one-hot rows that each sum to 1",
            low=min(y._entries),
            high=max(y._entries),
        )


def to_class_indices(y: Matrix) -> list[int]:
    """Return the most probable class of each row of probabilities or labels, counting from 0."""
    if y._shape[1] == 1:
        return [int(probability >= 0.5) for probability in y._entries]
    return [row.index(max(row)) for row in y._get_rows()]


def to_one_hot(y: "ColumnLike", min_class_count: int = 2) -> Matrix:
    """Return a column of class indices, or of ±1, as one-hot rows, and a wider y unchanged.

    >>> to_one_hot([2, 0])
    Matrix([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]])
    """
    y = to_matrix(y)
    if y._shape[1] > 1:
        return y
    indices = to_unsigned_labels(y).flat
    for index in indices:
        if index % 1 or not 0 <= index < MAX_CLASS_COUNT:
            raise DataError(
                "invalid_class_index",
                "y contains {index:g}, but a class index is an integer from 0 to {max_index}",
                index=index,
                max_index=MAX_CLASS_COUNT - 1,
            )
    class_count = max(min_class_count, int(max(indices)) + 1)
    return Matrix([[index == k for k in range(class_count)] for index in indices])
