"""The data that the lesson runs on, and how it is selected from a student's table."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

from ... import textbook
from ...core.errors import DataError, Diagnostic, Option
from ...core.matrix import Matrix
from ...core.type_aliases import Vector
from ...diagnostics import format_list
from ...optimum import find_optimum
from ...preprocessing import fit_scaler
from ...reporting.charts.dataset import Dataset
from ...reporting.sampling import sample_rows
from ...table_data import ColumnSelection, TableData, encode_table
from ...tables.columns import CategoricalColumn, ColumnType, NumericColumn
from ...tables.table import Table
from .stepper import GRADIENT_ASCENT, LessonRun, build_lesson_run

# The run of gradient ascent that textbooks usually show.
DEFAULT_LEARNING_RATE = 0.001
DEFAULT_STEP_COUNT = 500

MAX_ROWS = 400
MAX_FEATURES = 2
MAX_REPORTED_PARSE_ERRORS = 3
# A counter may be a dose or a day, so it is a feature unless there are alternatives.
NUMERIC_TYPES = (ColumnType.NUMERIC, ColumnType.ROW_COUNTER)
MAX_MAGNITUDE = 1e60  # a diverging run squares the values, and must not overflow


@dataclass(frozen=True)
class LessonData:
    """One or two features by name, and y. `labels` are the classes that 0 and 1 encode."""

    features: Mapping[str, Vector]
    y: Vector
    target: str
    labels: Sequence[str]

    @classmethod
    def from_table_data(cls, data: TableData) -> LessonData:
        """Return the columns of `data`, without its notes."""
        return cls(data.features, data.y, data.target, data.labels or ("0", "1"))

    @cached_property
    def dataset(self) -> Dataset:
        """X, with a constant first column, and y, as the updates and the charts take them."""
        X = Matrix([[1.0] * len(self.y), *self.features.values()]).T
        return Dataset(X, Matrix.column(self.y), [*self.features, self.target], self.labels)

    @cached_property
    def optimum(self) -> list[float] | None:
        """The maximum likelihood weights, or None if the classes are separated."""
        empty_run = textbook.gradient_ascent(self.dataset.X, self.dataset.y, steps=0)
        return find_optimum(empty_run).weights

    @cached_property
    def default_run(self) -> LessonRun:
        """Gradient ascent with the default learning rate and step count."""
        return self.run_gradient_ascent(DEFAULT_LEARNING_RATE, DEFAULT_STEP_COUNT)

    def run_gradient_ascent(self, learning_rate: float, step_count: int) -> LessonRun:
        """Return a run of gradient ascent from weights of 1, even if it diverges."""
        trace = textbook.gradient_ascent(
            self.dataset.X, self.dataset.y, learning_rate, step_count, allow_blow_up=True
        )
        return build_lesson_run(GRADIENT_ASCENT, trace, learning_rate, self.optimum)

    def standardize(self) -> LessonData:
        """Return a copy whose features have mean 0 and standard deviation 1."""
        features = {
            f"{name} (std.)": _standardize_column(values) for name, values in self.features.items()
        }
        return replace(self, features=features)

    def take_rows(self, indices: Sequence[int]) -> LessonData:
        """Return a copy with only the rows at `indices`."""
        features = {name: [values[i] for i in indices] for name, values in self.features.items()}
        return replace(self, features=features, y=[self.y[i] for i in indices])

    def has_full_rank(self) -> bool:
        """Return True if no feature is constant, and the features are not collinear."""
        if any(min(values) == max(values) for values in self.features.values()):
            return False
        columns = map(_standardize_column, self.features.values())
        correlations = [math.sumprod(a, b) / len(a) for a, b in combinations(columns, 2)]
        return all(abs(correlation) < 1 - 1e-9 for correlation in correlations)


def select_lesson_data(
    table: Table, selection: ColumnSelection
) -> tuple[LessonData, list[Diagnostic]]:
    """Return up to two features and a binary y from `table`, and notes on how they were chosen."""
    target = selection.resolve_target(table)
    notes: list[Diagnostic] = []
    feature_names = selection.features
    if not feature_names:
        feature_names, notes = _select_default_features(table, target)

    encoded = encode_table(table, ColumnSelection(target, feature_names, selection.positive))
    if len(encoded.labels) > 2:
        notes.append(_describe_one_vs_rest(encoded))
        encoded = encode_table(table, ColumnSelection(target, feature_names, encoded.labels[-1]))
    _check_feature_count(encoded, feature_names)

    data = LessonData.from_table_data(encoded).take_rows(sample_rows(encoded.y, MAX_ROWS))
    if len(data.y) < len(encoded.y):
        notes.append(_describe_subsample(len(data.y), len(encoded.y)))
    data, redundancy_notes = _drop_redundant_features(data)
    return data, [*encoded.notes, *notes, *redundancy_notes]


def _standardize_column(values: Vector) -> list[float]:
    column = Matrix.column(values)
    return fit_scaler(column).transform(column).flat


def _select_default_features(table: Table, target: str) -> tuple[list[str], list[Diagnostic]]:
    """Return the first two numeric features, padded with binary columns if need be, and notes."""
    candidates = [name for name in table.names if name != target]
    numeric_names: list[str] = []
    binary_names = []
    parse_errors = []
    for name in candidates:
        if len(numeric_names) == MAX_FEATURES:
            break
        try:
            column = table.column(name)
        except DataError as error:
            parse_errors.append(error.diagnostic)
            continue
        if isinstance(column, CategoricalColumn):
            if len(column.levels) == 2:
                binary_names.append(name)
        elif _has_variation(column) and table.infer_type(name) in NUMERIC_TYPES:
            has_alternatives = len(candidates) > MAX_FEATURES
            if not (has_alternatives and _is_row_counter(column)):
                numeric_names.append(name)

    names = (numeric_names + binary_names)[:MAX_FEATURES]
    if not names and parse_errors:
        raise DataError.from_diagnostic(parse_errors[0])
    if not names:
        raise DataError(
            "no_usable_feature",
            "the lesson needs a numeric column that varies, or a binary one, besides {target}",
            target=target,
        )
    notes = [
        Diagnostic("skipped_column", "Skipped a column: {cause}", cause=cause)
        for cause in parse_errors[:MAX_REPORTED_PARSE_ERRORS]
    ]
    if len(names) < len(candidates):
        notes.append(_describe_default_features(names, len(candidates)))
    return names, notes


def _has_variation(column: NumericColumn) -> bool:
    return len({value for value in column.values if not math.isnan(value)}) > 1


def _is_row_counter(column: NumericColumn) -> bool:
    return all(after - before == 1 for before, after in pairwise(column.values))


def _check_feature_count(encoded: TableData, feature_names: Sequence[str]) -> None:
    """Raise DataError if the columns `feature_names` encode to too many features to draw."""
    if len(encoded.features) <= MAX_FEATURES:
        return
    alternative: Option | str = "fewer levels"
    if len(feature_names) > MAX_FEATURES:
        alternative = Option("features", list(feature_names[:MAX_FEATURES]))
    raise DataError(
        "too_many_features",
        "the lesson draws one or two features, and these are {names}: try {alternative}",
        names=format_list(list(encoded.features), 5),
        alternative=alternative,
    )


def _drop_redundant_features(data: LessonData) -> tuple[LessonData, list[Diagnostic]]:
    """Return `data` without its constant or collinear features, and a note on each of those."""
    kept: dict[str, Vector] = {}
    notes = []
    for name, values in data.features.items():
        _check_scale(name, values)
        if replace(data, features=kept | {name: values}).has_full_rank():
            kept[name] = values
        else:
            notes.append(
                Diagnostic(
                    "redundant_feature",
                    "Omitted {name}: it is constant, or collinear with the other feature.",
                    name=name,
                )
            )
    if not kept:
        raise DataError(
            "constant_features",
            "nothing varies in {names}: choose other columns with {features}",
            Option("features"),
            names=format_list(list(data.features)),
        )
    return replace(data, features=kept), notes


def _check_scale(name: str, values: Vector) -> None:
    value_range = max(values) - min(values)
    if max(map(abs, values)) > MAX_MAGNITUDE or 0 < value_range < 1 / MAX_MAGNITUDE:
        raise DataError(
            "feature_scale_out_of_range",
            "{name} is too large or too small for the textbook updates: rescale it",
            name=name,
        )


def _describe_default_features(names: Sequence[str], candidate_count: int) -> Diagnostic:
    return Diagnostic(
        "default_features",
        "Of {candidate_count:,} possible features the lesson uses {names}. Choose one or two with "
        "{features}, and the column to predict with {target}.",
        Option("features"),
        Option("target"),
        candidate_count=candidate_count,
        names=" and ".join(names),
    )


def _describe_one_vs_rest(data: TableData) -> Diagnostic:
    return Diagnostic(
        "one_vs_rest",
        "{target} has {class_count} classes, so the lesson predicts {label} against the rest "
        "(one-vs-rest). Choose another class with {positive}.",
        Option("positive"),
        target=data.target,
        class_count=len(data.labels),
        label=data.labels[-1],
    )


def _describe_subsample(sample_size: int, row_count: int) -> Diagnostic:
    return Diagnostic(
        "subsampled_rows",
        "The lesson runs on a stratified sample of {sample_size:,} of the {row_count:,} rows. "
        "A rare class keeps up to 10 rows, even if that exceeds its proportion.",
        sample_size=sample_size,
        row_count=row_count,
    )
