"""Checking the arguments of `train_model`. Each pass over the rows checks them again."""

from .compat import MAX_EXP_VALUE
from .errors import DataError, Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .type_aliases import DuckTyped

    Rows = Iterable[Iterable[float]]
    Names = Iterable[str] | None

MAX_TRAINING_CLASSES = 100
MAX_TRAINING_COEFFICIENTS = 2000  # the Hessian grows with the square of this count


class TrainingData:
    """The arguments of `train_model`, with the classes and the row count of a first pass.

    Iterating yields each row of `X` as a list, with the index of its label in `classes`.
    """

    def __init__(self, X: "Rows", y: "Iterable[object]", names: "Names", target: str) -> None:
        self._X = X
        self._y = y
        self.row_count = 0
        column_count = 0
        labels = set()
        for cells, label in _iter_labeled_rows(X, y):
            self.row_count += 1
            column_count = len(cells)
            labels.add(label)
            if len(labels) > MAX_TRAINING_CLASSES:
                raise _build_error("continuous_target", limit=MAX_TRAINING_CLASSES)
        self.classes = _sort_classes(labels, self.row_count)
        if (column_count + 1) * (len(labels) - 1) > MAX_TRAINING_COEFFICIENTS:
            raise _build_error("too_many_coefficients", limit=MAX_TRAINING_COEFFICIENTS)
        self.names = _read_names(names, target, column_count)
        self.target = target

    def __iter__(self) -> "Iterator[tuple[list[float], int]]":
        row_count = 0
        try:
            for cells, label in _iter_labeled_rows(self._X, self._y):
                if len(cells) != len(self.names) or label not in self.classes:
                    raise _build_error("data_changed")
                row_count += 1
                yield cells, self.classes.index(label)
        except DataError:  # which the first pass did not raise
            raise _build_error("data_changed") from None
        if row_count != self.row_count:
            raise _build_error("data_changed")


def check_penalty(l2: object) -> float:
    """Return `l2` as a float, or raise DataError unless it is a number of at least 0."""
    number = _read_finite_number(l2)
    if number is None or number < 0 or l2 is True:
        raise _build_error("invalid_option", value=l2)
    return float(number)


def _sort_classes(labels: "set[DuckTyped]", row_count: int) -> list[object]:
    if len(labels) < 2:
        raise _build_error("single_class", classes=list(labels))
    if len({isinstance(label, str) for label in labels}) > 1:
        raise _build_error("unorderable_labels")
    has_fractions = any(isinstance(label, float) and label % 1 for label in labels)
    if has_fractions and len(labels) > max(2, row_count / 2):
        raise _build_error("continuous_target", limit=MAX_TRAINING_CLASSES)
    return sorted(labels)


def _read_names(names: "Names", target: object, column_count: int) -> list[str]:
    if names is None:
        names = [f"x{j + 1}" for j in range(column_count)]
    try:
        name_list = [] if isinstance(names, (str, set)) else list(names)
    except TypeError:
        name_list = []
    are_texts = all(isinstance(name, str) and name for name in name_list)
    if not (are_texts and len(name_list) == len(set(name_list)) == column_count):
        raise _build_error("invalid_names", value=names, count=column_count)
    if not (isinstance(target, str) and target) or target in name_list:
        raise _build_error("invalid_target", value=target)
    return name_list


def _iter_labeled_rows(X: "Rows", y: "Iterable[object]") -> "Iterator[tuple[list[float], object]]":
    """Yield each row of `X` as a new list of numbers, with its label in `y`."""
    try:
        rows = iter(X)
        labels = iter(getattr(y, "flat", y))  # iterating a Matrix yields rows
    except TypeError:
        raise _build_error("not_iterable") from None
    row_count = 0
    column_count = 0
    for row in rows:
        row_count += 1
        cells = _read_cells(row, row_count)
        column_count = column_count or len(cells)
        if len(cells) != column_count:
            raise _build_error("ragged_rows", row_count, count=len(cells), expected=column_count)
        try:
            label = next(labels)
        except StopIteration:
            raise _build_error("row_count_mismatch", row_count, longer="X") from None
        if not _is_label(label):
            raise _build_error("invalid_label", row_count, value=label)
        yield cells, label
    for _ in labels:
        raise _build_error("row_count_mismatch", row_count + 1, longer="y")


def _read_cells(row: "DuckTyped", row_number: int) -> list[float]:
    try:
        cells = [] if isinstance(row, (str, dict)) else list(row)
    except TypeError:
        cells = []
    if not cells:
        raise _build_error("invalid_row_type", row_number, value=row)
    for j, cell in enumerate(cells):
        cells[j] = _read_finite_number(cell)
        if cells[j] is None:
            raise _build_error("invalid_number", row_number, value=cell, position=j + 1)
    return cells


def _read_finite_number(value: "DuckTyped") -> "float | None":
    """Return `value` as a finite float, or None. An int stays one, to keep all its digits."""
    number: "float | None" = value
    if type(value) not in (float, int, bool):
        from .conversion import to_float

        number = to_float(value)
    return number if number is not None and abs(number) < MAX_EXP_VALUE else None


def _is_label(value: object) -> bool:
    return value != "" if isinstance(value, str) else _read_finite_number(value) is not None


def _build_error(code: str, row_number: int = 0, **details: object) -> DataError:
    """Return the error `code` of `train_errors`, at `row_number` unless that is 0."""
    from .train_errors import describe_training_error

    location = Location("row", row_number) if row_number else None
    return DataError.from_diagnostic(describe_training_error(code, location, details))
