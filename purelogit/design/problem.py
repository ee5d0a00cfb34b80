"""The Problem: a fitted design, its matrix and its sample, from a table or from arrays.

The functions here give later stages one interface to both. A table's design is refitted on each
subset of its rows. That of an array has one numeric term for each column, and nothing to fit.
"""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.design.class_order",
    "purelogit.design.entities",
    "purelogit.design.missing_codes",
    "purelogit.design.missing_values",
    "purelogit.design.strata",
    "purelogit.design.times",
    "purelogit.diagnostics",
]

import math
from collections.abc import Mapping, Sequence, Set
from itertools import filterfalse
from typing import NamedTuple

from ..core.errors import DataError, Diagnostic, Option
from ..core.factors import CategoricalFactor, NumericFactor, NumericInputFactor
from ..core.labels import parse_float
from ..core.terms import Design, Term
from ..core.type_aliases import Vector
from ..diagnostics import format_counts
from ..linalg.column_groups import DenseColumn
from ..linalg.column_matrix import ColumnMatrix
from ..linalg.kernels import check_magnitude
from ..options import FitOptions, WeightKind
from ..tables.columns import NumericColumn
from ..tables.table import Table
from .class_order import check_threshold_names, describe_absent_classes
from .design_matrix import EncodedRows, encode_frame, fit_design, impute_values
from .entities import group_entities
from .factor_specification import FactorKind
from .missing_codes import describe_outlying_codes
from .missing_values import build_dropped_rows_note
from .model_frame import ModelFrame, build_model_frame, raise_first_error
from .response import DroppedRows, Sample, Target
from .specification import build_specification, describe_omission
from .strata import check_any_informative_stratum, describe_strata
from .times import read_times

# The time of an unpenalized fit is cubic in its coefficients, and the memory is quadratic.
MAX_UNPENALIZED_COEFFICIENTS = 5000
# The number of rows of a long column that are screened for a missing-value code.
CODE_SCREENING_ROWS = 2000
# If a column's mean square exceeds that of those rows by this ratio, they may lack an outlier.
MAX_MEAN_SQUARE_RATIO = 1.2


class Problem(NamedTuple):
    """What a solver fits: the matrix `X` of `design`, and the observations in `sample`.

    `frame` is None for arrays, and `is_sparse` is True if they were a sparse matrix.
    `numeric_values` holds the numeric input columns by name, with NaN for a missing value. It is
    empty for a sparse matrix, because reading its columns would make it dense.

    The scale of sampling weights is arbitrary, so it must not determine the effect of
    pseudo-observations or Firth's penalty: an unpenalized fit divides them by their mean,
    `weight_scale`.
    """

    design: Design
    target: Target
    X: ColumnMatrix
    sample: Sample
    frame: ModelFrame | None
    numeric_values: Mapping[str, Vector]
    weight_scale: float
    is_sparse: bool = False

    @property
    def scaled_weights(self) -> Vector | None:
        """The weights that the solver uses."""
        weights = self.sample.weights
        if weights is None or self.weight_scale == 1.0:
            return weights
        return [weight / self.weight_scale for weight in weights]

    @property
    def omitted_columns(self) -> list[str]:
        """The names of the table's columns that are unusable as features by default."""
        if self.frame is None:
            return []
        return list(self.frame.specification.omitted)

    @property
    def imputed_columns(self) -> list[str]:
        """The names of the numeric and categorical features in which a missing value is imputed."""
        if self.frame is None or not self.frame.specification.imputed_columns:
            return []
        columns = self.frame.columns
        incomplete_names = {
            name
            for by_name in (columns.numeric, columns.categorical)
            for name in by_name
            if by_name[name].find_missing_rows()
        }
        return [name for name in self.design.columns if name in incomplete_names]

    def get_imputed_values(self, factor: NumericInputFactor) -> Vector | None:
        """Return the numbers that `factor` reads, after imputation, or None for a sparse matrix."""
        values = self.numeric_values.get(factor.column)
        return None if values is None else impute_values(NumericColumn(values), factor.fill_value)


def build_table_problem(table: Table, options: FitOptions) -> Problem:
    """Return the problem that `options` define on `table`."""
    specification = build_specification(table, options)
    frame = build_model_frame(table, specification, options)
    if specification.roles.time is not None:
        sample = frame.sample
        times = read_times(table, specification, sample.source_rows, sample.strata)
        frame = frame._replace(sample=sample._replace(times=times))
    if options.uses_resampling:
        frame = group_entities(table, frame)
    return build_problem(frame, options)


def build_problem(frame: ModelFrame, options: FitOptions, *, validate: bool = True) -> Problem:
    """Return the problem of `frame`, with a design that is fitted to it.

    With `validate`, raise DataError if the sample is too small for the design or lacks a class.
    """
    design = fit_design(frame, options)
    if validate:
        _check_estimable(design, frame.target, frame.sample, options)
    X, sample, errors = encode_frame(frame, design)
    raise_first_error(errors, sample.locate)
    numeric_values = {name: column.values for name, column in frame.columns.numeric.items()}
    weight_scale = _compute_weight_scale(sample, options)
    return Problem(design, frame.target, X, sample, frame, numeric_values, weight_scale)


def build_array_problem(
    design: Design,
    target: Target,
    X: ColumnMatrix,
    sample: Sample,
    options: FitOptions,
    *,
    is_sparse: bool,
    validate: bool = True,
) -> Problem:
    """Return the problem of a design matrix `X`, in which each term of `design` is one column."""
    if validate:
        _check_estimable(design, target, sample, options)
    numeric_values = {} if is_sparse else _collect_array_columns(design, X)
    weight_scale = _compute_weight_scale(sample, options)
    return Problem(design, target, X, sample, None, numeric_values, weight_scale, is_sparse)


def build_training_problem(
    problem: Problem,
    indices: Sequence[int],
    counts: Vector | None,
    options: FitOptions,
    *,
    validate: bool = True,
) -> Problem:
    """Return the problem of the observations at `indices`, with a design fitted to them alone.

    If given, `counts` replaces their frequency weights.
    """
    if problem.frame is not None:
        return build_problem(problem.frame.take(indices, counts), options, validate=validate)
    return build_array_problem(
        problem.design,
        problem.target,
        problem.X.take_rows(indices),
        problem.sample.take(indices, counts),
        options,
        is_sparse=problem.is_sparse,
        validate=validate,
    )


def restrict_problem(problem: Problem, column_names: Set[str], options: FitOptions) -> Problem:
    """Return a table's problem with the same rows, and the terms that use only `column_names`."""
    frame = problem.frame
    if frame is None:
        raise ValueError("restrict_problem requires a problem that has a model frame")
    terms = tuple(
        term
        for term in frame.specification.terms
        if all(factor.column in column_names for factor in term)
    )
    specification = frame.specification._replace(terms=terms)
    return build_problem(frame._replace(specification=specification), options)


def encode_problem(
    problem: Problem, design: Design, terms: Sequence[Term] | None = None
) -> EncodedRows:
    """Return the problem's rows in another `design`. If `terms` are given, other columns are 0."""
    if problem.frame is not None:
        return encode_frame(problem.frame, design, terms)
    return EncodedRows(_encode_array(problem.X, design, terms), problem.sample, {})


def encode_held_out_rows(
    problem: Problem, indices: Sequence[int], counts: Vector | None, design: Design
) -> EncodedRows:
    """Return the observations at `indices` in a `design` that was fitted to other rows.

    If given, `counts` replaces their frequency weights.
    """
    if problem.frame is not None:
        return encode_frame(problem.frame.take(indices, counts), design)
    X = _encode_array(problem.X.take_rows(indices), design, None)
    return EncodedRows(X, problem.sample.take(indices, counts), {})


def describe_excluded_rows(problem: Problem) -> list[Diagnostic]:
    """Return a note on the rows dropped for missing values, if there are any."""
    sample = problem.sample
    dropped = sample.dropped_rows
    if not dropped.row_count:
        return []
    # Imputation restores no row whose target or other role is missing.
    non_features = {problem.target.response.column, *sample.roles} - _find_feature_columns(
        problem.design
    )
    unavoidable_count = sum(
        count for name, count in dropped.missing_counts.items() if name in non_features
    )
    can_impute = dropped.row_count > unavoidable_count
    return [build_dropped_rows_note(dropped, sample.row_count, suggest_imputation=can_impute)]


def describe_target(problem: Problem) -> list[Diagnostic]:
    """Return the notes on a conditional model's strata, or on an ordinal one's absent classes."""
    if problem.sample.strata is not None:
        return describe_strata(problem.sample)
    return [describe_absent_classes(problem.target)] if problem.target.absent_labels else []


def describe_omitted_columns(problem: Problem) -> list[Diagnostic]:
    """Return a note on the table's columns that the model does not use, if there are any."""
    if problem.frame is None or not problem.frame.specification.omitted:
        return []
    return [describe_omission(problem.frame.specification.omitted, problem.target.kind)]


def describe_missing_codes(problem: Problem) -> list[Diagnostic]:
    """Return a note on repeated outlying values, such as 999, that may stand for missing values."""
    features = [] if problem.frame is None else problem.frame.specification.features
    # A linear spline has a term of its own for such a value.
    spline_columns = {f.column for f in features if f.kind == FactorKind.LINEAR_SPLINE}
    columns = [
        (name, column.values)
        for name, column in _collect_numeric_columns(problem)
        if name not in spline_columns and _should_search_for_codes(column)
    ]
    if not columns:
        return []
    return describe_outlying_codes(columns, _is_conventional_code)


def _check_estimable(design: Design, target: Target, sample: Sample, options: FitOptions) -> None:
    if not options.is_penalized:
        _check_unpenalized_size(design, target, sample)
    if target.labels:
        _check_every_class_occurs(target, sample)
    else:
        check_magnitude(target.response.label, sample.y)
    if sample.strata is not None:
        check_any_informative_stratum(sample)
    if target.kind == "ordinal":
        check_threshold_names(target.labels, design.names)


def _check_unpenalized_size(design: Design, target: Target, sample: Sample) -> None:
    """Raise DataError for more terms than an unpenalized fit can estimate."""
    term_count = len(design.names)
    if term_count > sample.row_count and term_count > sum(sample.frequency_weights or ()):
        raise DataError(
            "more_terms_than_rows",
            "the model has {term_count} terms but only {row_count} usable rows, so no fit is "
            "unique. {suggestion}",
            term_count=term_count,
            row_count=sample.row_count,
            suggestion=_suggest_smaller_model(sample.dropped_rows),
        )
    coefficient_count = term_count
    if target.kind == "multinomial":
        coefficient_count *= len(target.labels) - 1
    if coefficient_count > MAX_UNPENALIZED_COEFFICIENTS:
        raise DataError(
            "too_many_coefficients",
            "the model has {count:,} coefficients, and the limit is {limit:,}. {suggestion}",
            count=coefficient_count,
            limit=MAX_UNPENALIZED_COEFFICIENTS,
            suggestion=_suggest_smaller_model(sample.dropped_rows),
        )


def _suggest_smaller_model(dropped: DroppedRows) -> Diagnostic:
    """Return the suggestion for too many terms, which mentions any `dropped` rows."""
    suggestion = Diagnostic(
        "suggestion",
        "Choose fewer columns with {features}, or add a penalty: {l1} selects columns, and {l2} "
        "shrinks them all",
        Option("features"),
        Option("l1", "auto"),
        Option("l2", "auto"),
    )
    if not dropped.row_count:
        return suggestion
    return Diagnostic(
        "suggestion",
        "{alternative}. Missing values removed {dropped_count} of the rows ({counts}): "
        "see {exclude}",
        Option("exclude"),
        alternative=suggestion,
        dropped_count=dropped.row_count,
        counts=format_counts(dropped.missing_counts),
    )


def _check_every_class_occurs(target: Target, sample: Sample) -> None:
    observed = set(sample.y)
    labels = ["failure", "success"] if sample.roles.is_grouped else target.labels
    for index, label in enumerate(labels):
        if index not in observed:
            raise DataError(
                "empty_class",
                "the target {name} has no {label} in the {row_count} rows used, and a fit needs "
                "rows of every class: add some",
                name=target.response.column,
                label=label,
                row_count=sample.row_count,
            )


def _compute_weight_scale(sample: Sample, options: FitOptions) -> float:
    """Return the mean row weight for an unpenalized fit with sampling weights, and otherwise 1."""
    is_sampling = sample.weight_kind == WeightKind.SAMPLING
    if options.is_penalized or not is_sampling or sample.row_weights is None:
        return 1.0
    weight_by_row = dict(zip(sample.source_rows, sample.row_weights))  # a grouped row counts once
    return sum(weight_by_row.values()) / len(weight_by_row)


def _collect_array_columns(design: Design, X: ColumnMatrix) -> dict[str, Vector]:
    """Return the columns of a dense array's matrix `X` by name, without the intercept."""
    terms = design.terms
    return {terms[j].factors[0].column: values for j, values in X.dense_columns if terms[j].factors}


def _encode_array(X: ColumnMatrix, design: Design, terms: Sequence[Term] | None) -> ColumnMatrix:
    """Return an array's matrix `X` in a `design` that differs from its own only by centering."""
    if design.is_centered:
        centers = [0.0] * X.column_count
        for term in design.terms:
            for factor in term.factors:
                if isinstance(factor, NumericFactor):
                    centers[term.start] = factor.center
        X = X.subtract_centers(centers)
    if terms is None:
        return X
    columns = [DenseColumn(term.start, X.get_column(term.start)) for term in terms]
    return ColumnMatrix(X.row_count, X.column_count, columns)


def _find_feature_columns(design: Design) -> set[str]:
    return {factor.column for term in design.terms for factor in term.factors}


def _collect_numeric_columns(problem: Problem) -> list[tuple[str, NumericColumn]]:
    """Return the name and the column of each numeric feature, and of a numeric target."""
    response = problem.target.response
    names = _find_feature_columns(problem.design) | {response.column}
    by_name: Mapping[str, NumericColumn]
    if problem.frame is None:
        by_name = {name: NumericColumn(values) for name, values in problem.numeric_values.items()}
    else:
        by_name = problem.frame.columns.numeric
    columns = [(name, column) for name, column in by_name.items() if name in names]
    if not isinstance(response, CategoricalFactor):
        if problem.frame is None:
            columns.append((response.column, NumericColumn(problem.sample.y)))
        return columns

    if problem.frame is None:
        labels = problem.target.labels
        codes = problem.sample.class_indices
    else:
        target_column = problem.frame.columns.categorical[response.column]
        labels = target_column.levels
        codes = target_column.codes
    # Integer class labels may include a code. The first few labels show whether they are integers.
    if all(label.lstrip("-").isdigit() for label in labels[:3]):
        numbers = [parse_float(label) or 0.0 for label in labels]
        if any(map(_is_conventional_code, numbers)):
            columns.append((response.column, NumericColumn([numbers[code] for code in codes])))
    return columns


def _should_search_for_codes(column: NumericColumn) -> bool:
    """Return False if a quick screen, of a subsample if possible, shows that no code matters."""
    values = column.values
    if len(values) >= 2 * CODE_SCREENING_ROWS:
        subsample = list(values[:: len(values) // CODE_SCREENING_ROWS])
        # A code that is too rare to be in the subsample matters only if it inflates the mean
        # square. The comparison is False for NaN, so with missing values every row is screened.
        norm = math.sqrt(math.sumprod(values, values)) if column.norm is None else column.norm
        subsample_mean_square = math.sumprod(subsample, subsample) / len(subsample)
        if norm * norm / len(values) <= MAX_MEAN_SQUARE_RATIO * subsample_mean_square:
            return _has_code_at_extreme(subsample)
    return _has_code_at_extreme(list(filterfalse(math.isnan, values)))


def _has_code_at_extreme(values: Vector) -> bool:
    extremes = (min(values, default=0.0), max(values, default=0.0))
    return any(map(_is_conventional_code, extremes))


def _is_conventional_code(x: float) -> bool:
    """Return True for the codes that surveys use, such as -9, 99, 999.9, 998 and 888."""
    digits = f"{abs(x):.12g}".replace(".", "")
    is_repeated_digit = set(digits[:-1]) in ({"9"}, {"8"}) and digits[-1] in "789"
    # The lower bound excludes ordinary values with the same digits, such as 9.9 and 88.
    return x == -9 or (abs(x) > 90 and is_repeated_digit)
