"""Reading the optional FILE of the `textbook` and `lesson` commands."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.tables.table"]

from argparse import Namespace
from collections.abc import Callable

from ..core.errors import DataError, Option
from ..table_data import ColumnSelection, read_labeled_table, restrict_suggestions
from ..tables.table import Table
from .flags import parse_reader_options


def load_input_file[T](
    arguments: Namespace,
    encode: Callable[[Table, ColumnSelection], T],
    labels_path: str | None = None,
) -> T | None:
    """Return `encode(table, selection)` for the command's FILE, or None if it has none."""
    selection = ColumnSelection(arguments.target, arguments.features, arguments.positive)
    if arguments.file is None:
        if labels_path is not None:
            raise DataError(
                "labels_without_file", "{labels} needs a FILE of features", Option("labels")
            )
        if any(selection):
            raise DataError(
                "selection_without_file",
                "{target}, {features} and {positive} select from a FILE: name one",
                Option("target"),
                Option("features"),
                Option("positive"),
            )
        return None
    options = parse_reader_options(arguments)
    with restrict_suggestions(vars(arguments)):
        table = read_labeled_table(arguments.file, labels_path, options, selection.target)
        return encode(table, selection)
