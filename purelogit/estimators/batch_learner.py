"""The state of `partial_fit`: it feeds batches to the streaming solver, and builds their model."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.design.missing_values"]

import math
from collections import Counter
from collections.abc import Sequence

from ..core.errors import DataError, Diagnostic, Option
from ..core.factors import CategoricalFactor, NumericFactor
from ..core.scoring import Parameters, build_class_prefixes
from ..core.type_aliases import Vector
from ..design.missing_values import build_dropped_rows_note
from ..design.problem import MAX_UNPENALIZED_COEFFICIENTS
from ..design.response import DroppedRows, Target, infer_class_kind
from ..diagnostics import join_diagnostics
from ..errors import FitWarning
from ..fit_result import FitResult
from ..linalg.kernels import MAX_SAFE_MAGNITUDE, check_magnitude, take_items
from ..model import Model
from ..options import FitOptions, WeightKind
from ..solvers.streaming import StreamingSolver
from ..tables.columns import CategoricalColumn
from .dataset import Dataset, build_design
from .scikit_learn import warn_caller


class BatchLearner:
    """Learns one batch after another. `first_batch` determines the columns and the classes."""

    def __init__(self, first_batch: Dataset, options: FitOptions) -> None:
        _check_streaming_options(options)
        name = first_batch.target_name
        if isinstance(first_batch.target, CategoricalColumn):
            labels = first_batch.target.levels
            kind = infer_class_kind(labels)
            self._target = Target(kind, CategoricalFactor(name), labels, pooled=[])
        else:
            self._target = Target("linear", NumericFactor(name), labels=[], pooled=[])

        feature_names = first_batch.features.names
        class_count = len(self._target.labels)
        self._options = options
        self._design = build_design(feature_names, not options.no_intercept)
        self._solver = StreamingSolver(
            len(feature_names),
            class_count,
            self._design.has_intercept,
            l1=options.l1_strength or 0.0,
            l2=options.l2_strength or 0.0,
        )
        _check_coefficient_count(self._solver.coefficient_count)

        self._unseen_classes = set(range(class_count))
        self._dropped_rows = DroppedRows(0, {})
        self._weights_name: str | None = None
        self._has_sampling_weights = False

    def learn(self, batch: Dataset, should_warn: bool = True) -> None:
        """Add the complete rows of `batch`. If it raises DataError, nothing has changed."""
        columns = batch.features.list_columns()
        y = batch.y
        weights = [1.0] * len(y) if batch.weights is None else batch.weights

        # Fast path: the sum is NaN or huge if any value is missing or too large.
        unchecked_columns = [y] if batch.features.is_validated else [*columns, y]
        sum_of_norms = sum([math.hypot(*values) for values in unchecked_columns])
        is_valid = sum_of_norms < MAX_SAFE_MAGNITUDE and 0.0 not in weights
        if not is_valid or batch.target.find_missing_rows():
            names = [*batch.features.names, self._target.response.column]
            _check_not_too_large(names, [*columns, y])
            rows = self._drop_incomplete_rows(batch, should_warn)
            columns = [take_items(values, rows) for values in columns]
            y = take_items(y, rows)
            weights = take_items(weights, rows)

        self._solver.add_rows(columns, y, weights)
        if self._unseen_classes:
            self._unseen_classes.difference_update(y)
        if batch.weights is not None:
            self._weights_name = batch.weights_name
            self._has_sampling_weights = (
                self._has_sampling_weights
                or batch.has_class_weights
                or batch.infer_weight_kind(self._options) == WeightKind.SAMPLING
            )

    def compute_coefficient_rows(self) -> list[Vector]:
        """Return a row over the design's columns for each score. A baseline class has zeros."""
        if not self._solver.row_count:
            raise DataError(
                "no_complete_rows", "no row so far is complete and has weight, so there is no fit"
            )
        rows = self._solver.compute_coefficient_rows()
        if len(rows) < len(build_class_prefixes(self._target.labels)):
            rows.insert(0, [0.0] * len(self._design.names))
        return rows

    def build_model(self) -> Model:
        """Return the model of the rows so far, which has coefficients but no covariance."""
        solver = self._solver
        rows = [list(row) for row in self.compute_coefficient_rows()]
        prefixed_rows = list(zip(build_class_prefixes(self._target.labels), rows))
        coefficients = {
            prefix + name: coefficient + 0.0  # turns -0.0 into 0.0
            for prefix, row in prefixed_rows[-solver.family.predictor_count :]
            for name, coefficient in zip(self._design.names, row)
        }
        statistics = {
            "model": self._options.model.value,
            "method": "stream",
            "n_obs": solver.row_count,
            "total_weight": solver.total_weight,
            "l1": solver.l1,
            "l2": solver.l2,
            "missing": self._dropped_rows.missing_counts,
            "coefficients": coefficients,
            "weights": self._weights_name,
            "weights_are": WeightKind.SAMPLING.value if self._has_sampling_weights else None,
        }
        notes = self._collect_notes()
        result = FitResult(self._design, self._target, Parameters(rows), statistics, notes)
        return result.build_model(Model)

    def _drop_incomplete_rows(self, batch: Dataset, should_warn: bool) -> Sequence[int]:
        """Return the rows of positive weight that have no missing value, and count the others."""
        batch = batch.drop_zero_weights()
        missing = batch.find_incomplete_rows()
        if missing is None:
            return batch.source_rows

        rows = take_items(batch.source_rows, missing.list_complete_rows())
        earlier = self._dropped_rows
        dropped = missing.summarize()
        if should_warn and not earlier.row_count:  # a stream warns only once
            note = build_dropped_rows_note(dropped, self._solver.row_count + len(rows))
            warn_caller(str(note), FitWarning)
        missing_counts = Counter(earlier.missing_counts) + Counter(dropped.missing_counts)
        self._dropped_rows = DroppedRows(
            earlier.row_count + dropped.row_count, dict(missing_counts)
        )
        return rows

    def _collect_notes(self) -> list[Diagnostic]:
        notes = []
        if self._dropped_rows.row_count:
            notes.append(build_dropped_rows_note(self._dropped_rows, self._solver.row_count))

        labels = self._target.labels
        limitation_notes = [
            "Learned from a stream, so there are no standard errors, and no check for separation "
            "or collinear columns: use fit for those."
        ]
        if labels:
            limitation_notes.append(
                "A weak ridge penalty, which decays as rows arrive, shrinks the coefficients that "
                "few rows determine."
            )
        notes.append(join_diagnostics("streaming_fit", limitation_notes))
        if self._unseen_classes:
            unseen = " or ".join(labels[index] for index in sorted(self._unseen_classes))
            notes.append(
                Diagnostic("empty_class", "No row so far has the class {labels}.", labels=unseen)
            )
        return notes


def _check_streaming_options(options: FitOptions) -> None:
    batch_options = [
        (options.firth, Option("firth", True)),
        (options.l1_strength is None, Option("l1", "auto")),
        (options.l2_strength is None, Option("l2", "auto")),
        (options.should_standardize, Option("standardize", True)),
    ]
    for is_set, option in batch_options:
        if is_set:
            raise DataError(
                "requires_batch_fit",
                "{option} needs every row at once: remove it, or use fit",
                option=option,
            )


def _check_coefficient_count(coefficient_count: int) -> None:
    if coefficient_count > MAX_UNPENALIZED_COEFFICIENTS:
        raise DataError(
            "too_many_coefficients",
            "the model has {count} coefficients, and partial_fit's limit is {limit}: use fewer "
            "columns, or fit with a penalty",
            count=coefficient_count,
            limit=MAX_UNPENALIZED_COEFFICIENTS,
        )


def _check_not_too_large(names: Sequence[str], columns: Sequence[Vector]) -> None:
    """Raise DataError for a value whose square would overflow."""
    for name, values in zip(names, columns):
        # The extra 1 disables the check for tiny values, since later batches may have larger ones.
        check_magnitude(name, [1.0] + [value for value in values if not math.isnan(value)])
