"""X and y for the textbook updates: from a table, as `fit` encodes it, or built in.

`load_matrices`, the `textbook` command and the lesson all read their data here.
"""

from __future__ import annotations

# The built-in examples need none of these.
__lazy_modules__ = [
    "purelogit.api",
    "purelogit.core.terms",
    "purelogit.design.design_matrix",
    "purelogit.design.missing_values",
    "purelogit.design.model_frame",
    "purelogit.design.response",
    "purelogit.design.specification",
    "purelogit.tables.columns",
    "purelogit.tables.sources",
    "purelogit.tables.table",
]

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from .api import warn_about_notes
from .core import examples
from .core.class_labels import to_one_hot
from .core.errors import DataError, Diagnostic, Option
from .core.matrix import Matrix
from .core.terms import Design
from .core.type_aliases import Vector
from .design.design_matrix import encode_frame, fit_design
from .design.missing_values import describe_dropped_rows
from .design.model_frame import ModelFrame, build_model_frame, build_test_frame, raise_first_error
from .design.response import Target
from .design.specification import ModelSpecification, build_specification, format_omitted_columns
from .options import FitOptions, ModelType, ReadOptions, get_schemas, parse_options
from .tables.columns import NumericColumn
from .tables.sources import read_table
from .tables.table import Table

MAX_LEVELS = 100
PROBABILITY_RANGE = (0.0, 1.0)
# The reader's options that also apply to a file of labels. The others name columns or a sheet.
LAYOUT_OPTION_NAMES = ("encoding", "separator", "decimal", "header", "skip", "drop_lines")


class ColumnSelection(NamedTuple):
    """The columns and the positive class that the user chose, as the options of `fit`."""

    target: str | None = None
    features: Sequence[str] | None = None
    positive: object = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()

    def resolve_target(self, table: Table) -> str:
        """Return the target's name in `table`: by default, that of the last column not excluded."""
        if self.target is not None:
            return table.resolve_name(self.target)
        excluded = set(map(table.resolve_name, self.exclude))
        return next((name for name in reversed(table.names) if name not in excluded), "")

    def has_declared_classes(self, table: Table) -> bool:
        """Return True if the target is classes whatever its values are."""
        categorical = set(map(table.resolve_name, self.categorical))
        return self.positive is not None or self.resolve_target(table) in categorical


class Encoding(NamedTuple):
    """Every decision that encoding one table made, for encoding another in the same way."""

    specification: ModelSpecification
    design: Design
    target: Target


class TableData(NamedTuple):
    """Numeric feature columns by name, and y.

    A categorical feature has an indicator column for each level except its baseline. `labels` are
    the classes that y indexes, and are empty if y holds the target's own numbers.
    """

    features: Mapping[str, Vector]
    y: Vector
    target: str
    labels: Sequence[str] = ()
    notes: Sequence[Diagnostic] = ()
    encoding: Encoding | None = None

    def to_matrices(self) -> tuple[Matrix, Matrix]:
        """Return X, with a first column of ones, and y, one-hot for three or more classes."""
        X = Matrix([[1.0] * len(self.y), *self.features.values()]).T
        y = Matrix.column(self.y)
        return X, to_one_hot(y, len(self.labels)) if len(self.labels) > 2 else y


class Matrices(tuple[Matrix, Matrix]):
    """The pair X, y.

    Attributes:
        names: The names of X's columns after the constant one, then that of the target.
        classes: The label of each class, in the order of its index; empty for a numeric target.
    """

    names: list[str]
    classes: list[str]
    _encoding: Encoding | None

    @classmethod
    def from_table_data(cls, data: TableData) -> Self:
        """Return the matrices of `data`."""
        matrices = cls(data.to_matrices())
        matrices.names = [*data.features, data.target]
        matrices.classes = list(data.labels or (["0", "1"] if set(data.y) <= {0, 1} else []))
        matrices._encoding = data.encoding
        return matrices


def load_matrices(
    data: object,
    target: str | None = None,
    *,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
    positive: object = None,
    model: str | None = None,
    labels: object = None,
    like: Matrices | None = None,
    **reading: object,
) -> Matrices:
    """Return X and y from anything that `fit` reads. The keywords that `fit` has mean the same.

    X starts with a column of ones. y is 0 or 1 for two classes, and one-hot for more. It holds the
    target's own numbers if they are continuous, or if `model` is "linear". `labels` is a second
    table, whose only column is the target. `like` is the result for a training set, whose columns,
    levels and classes this one then shares. A note issues a `FitWarning`.

    >>> load_matrices({"dose": [2, 4, 8], "cured": ["no", "yes", "yes"]})
    (Matrix([[1.0, 2.0], [1.0, 4.0], [1.0, 8.0]]), Matrix([[0.0], [1.0], [1.0]]))
    """
    values = {
        "target": target,
        "features": features,
        "exclude": exclude,
        "categorical": categorical,
    }
    parsed = parse_options(FitOptions, values)
    selection = ColumnSelection(
        parsed.target, parsed.features, positive, parsed.exclude, parsed.categorical
    )
    supported_options = {*selection._fields, "model", *get_schemas(ReadOptions)}
    options = parse_options(ReadOptions, reading)
    with restrict_suggestions(supported_options):
        if like is None:
            table = read_labeled_table(data, labels, options, selection.target)
            encoded = _encode_any_target(table, selection, model)
        else:
            encoding = _get_encoding(like, selection, model)
            target = encoding.target.response.column
            table = read_labeled_table(data, labels, options, target, encoding.design)
            frame = build_test_frame(table, encoding.specification, encoding.target)
            encoded = _encode_rows(frame, encoding.design, table.diagnostics)
    warn_about_notes([note.render() for note in encoded.notes], stacklevel=2)
    return Matrices.from_table_data(encoded)


def load_line_example() -> TableData:
    """Return the built-in points on the line y = 2x."""
    return _to_table_data(*examples.line(), examples.LINE_NAMES)


def load_two_class_example() -> TableData:
    """Return the built-in points of two overlapping classes."""
    return _to_table_data(*examples.two_classes(), examples.TWO_CLASSES_NAMES)


def read_labeled_table(
    data: object,
    labels: object,
    options: ReadOptions,
    target: str | None = None,
    design: Design | None = None,
) -> Table:
    """Return the table in `data`, and as its last column, `target`, the one in `labels` if given.

    Cells are parsed in the formats of `design`, if there is one.
    """
    column_formats = None if design is None else design.column_formats
    table = read_table(data, options, column_formats=column_formats)
    if labels is None:
        return table
    layout = ReadOptions(**{name: getattr(options, name) for name in LAYOUT_OPTION_NAMES})
    label_table = read_table(labels, layout)
    if (label_table.row_count, len(label_table.names)) != (table.row_count, 1):
        raise DataError(
            "label_table_mismatch",
            "{labels} must have one column and {expected:,} rows, one for each row of features, "
            "but it is {row_count:,}x{column_count}",
            Option("labels"),
            expected=table.row_count,
            row_count=label_table.row_count,
            column_count=len(label_table.names),
        )
    # Two files with no header both start with a column x1.
    candidates = [target] if target else [label_table.names[0], "label"]
    name = next((name for name in candidates if name not in table.names), None)
    if name is None:
        raise DataError(
            "duplicate_target",
            "the features already have a column {name}: name the column of {labels} with {target}",
            Option("labels"),
            Option("target"),
            name=candidates[-1],
        )
    return table.append_column(name, label_table)


def encode_table(
    table: Table, selection: ColumnSelection, numeric_range: tuple[float, float] | None = None
) -> TableData:
    """Return the selected columns of the complete rows of `table`, encoded as numbers.

    y is the target's own values if they all lie in `numeric_range`, and otherwise its class index.
    """
    target = selection.resolve_target(table)
    has_numeric_target = (
        numeric_range is not None
        and not selection.has_declared_classes(table)
        and _is_within_range(table, target, *numeric_range)
    )
    return _encode_for_model(table, selection, ModelType.LINEAR if has_numeric_target else None)


@contextmanager
def restrict_suggestions(supported_options: Container[str]) -> Iterator[None]:
    """Replace, in a DataError, each suggestion that names an option which only `fit` has."""
    try:
        yield
    except DataError as error:
        diagnostic = _replace_suggestions(error.diagnostic, supported_options)
        raise DataError.from_diagnostic(diagnostic) from None


def _replace_suggestions(diagnostic: Diagnostic, supported_options: Container[str]) -> Diagnostic:
    details = dict(diagnostic.details)
    for name, value in diagnostic.details.items():
        if not isinstance(value, Diagnostic):
            continue
        if name == "suggestion" and any(o.name not in supported_options for o in value.options):
            details[name] = _build_fallback_suggestion(value, supported_options)
        else:
            details[name] = _replace_suggestions(value, supported_options)
    return Diagnostic(diagnostic.code, diagnostic.template, location=diagnostic.location, **details)


def _build_fallback_suggestion(
    suggestion: Diagnostic, supported_options: Container[str]
) -> Diagnostic:
    """Return the advice to select other columns, which keeps a `model` that `suggestion` names."""
    alternative: Option | str = "fit"
    if "model" in supported_options:
        alternative = next((o for o in suggestion.options if o.name == "model"), alternative)
    return Diagnostic(
        "choose_other_columns",
        "Choose other columns with {target} or {features}, or use {alternative}",
        Option("target"),
        Option("features"),
        alternative=alternative,
    )


def _encode_any_target(table: Table, selection: ColumnSelection, model: str | None) -> TableData:
    """Return the encoding for `model`. By default, y is numeric where it is not classes."""
    if model is not None:
        return _encode_for_model(table, selection, model)
    try:
        return encode_table(table, selection, PROBABILITY_RANGE)
    except DataError as error:
        if error.diagnostic.code != "continuous_target":
            raise
    return _encode_for_model(table, selection, ModelType.LINEAR)


def _encode_for_model(table: Table, selection: ColumnSelection, model: str | None) -> TableData:
    options = parse_options(FitOptions, {**selection._asdict(), "model": model})
    specification = build_specification(table, options)
    frame = build_model_frame(table, specification, options)
    design = fit_design(frame, options)
    _check_features(design, specification.response.column)

    notes = table.diagnostics
    if specification.omitted:
        columns = format_omitted_columns(specification.omitted)
        notes.append(Diagnostic("omitted_columns", "Omitted {columns}.", columns=columns))
    return _encode_rows(frame, design, notes)


def _get_encoding(like: Matrices, selection: ColumnSelection, model: str | None) -> Encoding:
    """Return the encoding of `like`, or raise an error if the other arguments contradict it."""
    if not isinstance(like, Matrices) or like._encoding is None:
        raise TypeError(f"like must be a result of load_matrices, not {type(like).__name__}")
    if selection != ColumnSelection() or model is not None:
        raise DataError(
            "conflicting_options",
            "{like} selects the columns and the classes: omit the other options that do",
            Option("like"),
        )
    return like._encoding


def _encode_rows(frame: ModelFrame, design: Design, notes: Sequence[Diagnostic]) -> TableData:
    """Return the rows of `frame` as numbers, or raise DataError if one has an unseen level."""
    X, sample, errors = encode_frame(frame, design)
    raise_first_error(errors, sample.locate)
    return TableData(
        features={name: X.get_column(j) for j, name in enumerate(design.names) if j > 0},
        y=list(map(float, sample.y)),
        target=frame.target.response.column,
        labels=frame.target.labels,
        notes=[*notes, *describe_dropped_rows(sample)],
        encoding=Encoding(frame.specification, design, frame.target),
    )


def _to_table_data(X: Matrix, y: Matrix, names: Sequence[str]) -> TableData:
    *feature_names, target = names
    _, *feature_columns = X.T.tolist()  # the first column is the constant
    return TableData(dict(zip(feature_names, feature_columns)), y.flat, target)


def _is_within_range(table: Table, name: str, low: float, high: float) -> bool:
    """Return True if the column is numeric, and every value that it has lies in [low, high]."""
    if table.has_two_labels(name):
        return False
    column = table.column(name)
    if not isinstance(column, NumericColumn):
        return False
    return not any(value < low or value > high for value in column.values)  # NaN is neither


def _check_features(design: Design, target: str) -> None:
    if not design.factors:
        raise DataError(
            "no_features",
            "there is no feature to predict {target} from: name one with {features}",
            Option("features"),
            target=target,
        )
    for factor in design.factors:
        if len(factor.names) >= MAX_LEVELS:
            raise DataError(
                "too_many_levels",
                "column {name} has over {limit} levels, which is the limit here: name the columns "
                "to use with {features}",
                Option("features"),
                name=factor.column,
                limit=MAX_LEVELS,
            )
