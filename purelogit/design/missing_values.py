"""Complete-case analysis: dropping the rows that have missing values, and reporting them.

Dropping rows is an error if it loses a class or most of the data, and otherwise a note.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set

from ..core.errors import DataError, Diagnostic, Option
from ..diagnostics import format_counts, format_list
from ..tables.columns import CategoricalColumn
from .response import DroppedRows, Sample, Target

MAX_SUGGESTED_EXCLUSIONS = 30


class MissingRows:
    """The rows, out of `row_count`, that have a missing value.

    `rows_by_column` has an entry for each column that has any, and `rows` is their union.

    >>> missing = MissingRows({"age": [0, 2], "sex": [2]}, row_count=4)
    >>> missing.list_complete_rows(), missing.summarize()
    ([1, 3], DroppedRows(row_count=2, missing_counts={'age': 2, 'sex': 1}))
    """

    def __init__(self, rows_by_column: Mapping[str, Sequence[int]], row_count: int) -> None:
        self.rows_by_column = rows_by_column
        self.row_count = row_count
        self.rows = self._merge_rows(rows_by_column)

    def list_complete_rows(self) -> list[int]:
        """Return the indices of the rows that have no missing value."""
        incomplete = self.rows
        return [row for row in range(self.row_count) if row not in incomplete]

    def summarize(self) -> DroppedRows:
        """Return the number of rows, and the number of missing values in each column."""
        counts = {name: len(rows) for name, rows in self.rows_by_column.items()}
        return DroppedRows(len(self.rows), counts)

    def check_any_row_remains(self) -> None:
        """Raise DataError if every row has a missing value."""
        if len(self.rows) == self.row_count:
            suggestion = Diagnostic(
                "suggestion",
                "Omit the columns that have the most with {exclude}. For prediction without "
                "p-values, impute them with {impute}",
                Option("exclude"),
                Option("impute", True),
            )
            raise DataError(
                "no_complete_rows",
                "no rows remain: every row has a missing value ({counts}). {suggestion}",
                counts=format_counts(self.summarize().missing_counts),
                suggestion=suggestion,
            )

    def check_most_rows_remain(self, implicit_columns: Set[str]) -> None:
        """Raise DataError if `implicit_columns`, which the user did not name, drop most rows."""
        unavoidable = self._merge_rows(self.rows_by_column.keys() - implicit_columns)
        usable_count = self.row_count - len(unavoidable)

        def count_avoidable_rows(names: Iterable[str]) -> int:
            return len(self._merge_rows(names) - unavoidable)

        def is_half_retained(names: Iterable[str]) -> bool:
            return 2 * count_avoidable_rows(names) <= usable_count

        names = self.rows_by_column.keys() & implicit_columns
        if is_half_retained(names):
            return

        counts = {name: count_avoidable_rows([name]) for name in names}
        # Suggest excluding the fewest columns, worst first, that would keep half of the rows.
        ranked = sorted(names, key=lambda name: (-counts[name], name))
        exclusion_count = 1
        while exclusion_count < MAX_SUGGESTED_EXCLUSIONS:
            if is_half_retained(ranked[exclusion_count:]):
                break
            exclusion_count += 1
        suggestion = Diagnostic(
            "suggestion",
            "Omit the columns that have the most with {exclude}, or name them in {features} to "
            "drop those rows. For prediction without p-values, impute them with {impute} or {auto}",
            Option("exclude", ranked[:exclusion_count]),
            Option("impute", True),
            Option("auto", True),
            Option("features"),
        )
        raise DataError(
            "most_rows_missing",
            "missing values would drop {dropped_count} of the {usable_count} rows ({counts}). "
            "{suggestion}",
            dropped_count=count_avoidable_rows(names),
            usable_count=usable_count,
            counts=_format_nonzero_counts(counts),
            suggestion=suggestion,
        )

    def check_every_class_remains(self, target: Target, column: CategoricalColumn) -> None:
        """Raise DataError if a class of `target` has no complete row in the target `column`."""
        remaining_codes = {column.codes[row] for row in self.list_complete_rows()}
        remaining_labels = {column.levels[code] for code in remaining_codes}
        for labels in target.list_class_members():
            if remaining_labels.isdisjoint(labels):
                raise self._make_missing_class_error(target.response.column, column, labels)

    def _make_missing_class_error(
        self, target_name: str, column: CategoricalColumn, labels: list[str]
    ) -> DataError:
        class_codes = set(map(column.levels.index, labels))
        class_rows = {row for row, code in enumerate(column.codes) if code in class_codes}
        counts = {
            name: len(class_rows.intersection(rows)) for name, rows in self.rows_by_column.items()
        }
        max_count = max(counts.values())
        suggestion = Diagnostic(
            "suggestion",
            "Use {exclude}. For prediction without p-values, impute them with {impute} or {auto}",
            Option("exclude", sorted(name for name in counts if counts[name] == max_count)),
            Option("impute", True),
            Option("auto", True),
        )
        return DataError(
            "class_entirely_missing",
            "missing values would drop all {row_count} rows where {name} is {labels} ({counts}). "
            "{suggestion}",
            row_count=len(class_rows),
            name=target_name,
            labels=format_list(labels, 5, " or "),
            counts=_format_nonzero_counts(counts),
            suggestion=suggestion,
        )

    def _merge_rows(self, names: Iterable[str]) -> set[int]:
        return {row for name in names for row in self.rows_by_column[name]}


def describe_dropped_rows(sample: Sample) -> list[Diagnostic]:
    """Return a note on the rows that `sample` lacks because of missing values, if there are any."""
    if not sample.dropped_rows.row_count:
        return []
    return [build_dropped_rows_note(sample.dropped_rows, sample.row_count)]


def build_dropped_rows_note(
    dropped: DroppedRows, kept_count: int, *, suggest_imputation: bool = False
) -> Diagnostic:
    """Return the note that rows were `dropped`, and that `kept_count` rows remain."""
    suggestion: Diagnostic | str = ""
    if suggest_imputation:
        suggestion = Diagnostic(
            "suggestion",
            " For prediction without p-values, impute them with {impute} or {auto}.",
            Option("impute", True),
            Option("auto", True),
        )
    return Diagnostic(
        "dropped_rows",
        "Dropped {dropped_count} of {row_count} rows with missing values ({counts}).{suggestion}",
        dropped_count=dropped.row_count,
        row_count=kept_count + dropped.row_count,
        counts=format_counts(dropped.missing_counts),
        suggestion=suggestion,
    )


def _format_nonzero_counts(counts: Mapping[str, int]) -> str:
    return format_counts({name: count for name, count in counts.items() if count})
