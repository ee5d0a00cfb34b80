"""`purelogit predict`: stream the input's rows as CSV, each followed by its prediction."""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.evaluation.reasons",
    "purelogit.inference.contrasts",
    "purelogit.reporting.formatting",
    "purelogit.tables.declared_codes",
]

import os
import stat
import sys
from argparse import ArgumentParser, Namespace
from typing import TextIO

from ..core.errors import DataError, Diagnostic
from ..core.model import check_threshold
from ..core.scoring import compute_class_probabilities
from ..core.type_aliases import Record
from ..evaluation.reasons import ReasonSelector
from ..evaluation.record_notes import RELATIVE_SCORE_NOTE, RecordChecker
from ..files import STDIN_DESCRIPTOR, STDIN_PATH, check_output_path
from ..inference.contrasts import make_interval_predictor
from ..model import Model, load
from ..options import make_option_error
from ..reporting.formatting import escape_unprintable, format_signed
from ..tables.csv_writer import format_csv_row
from ..tables.declared_codes import describe_unmatched_codes
from ..tables.delimiters import pad_or_truncate
from ..tables.reader import TableReader
from ..tables.records import CodeMatcher, RecordParser, remove_missing_codes
from ..tables.sources import open_table
from .console import is_standard_stream, open_output, print_notes, print_to_stderr
from .flags import add_reader_arguments, add_threshold_argument, format_flag, parse_reader_options

MAX_QUOTED_ERROR_LENGTH = 200
NO_INTERVAL_NOTE = Diagnostic("no_interval", "no interval: the score depends on a separated term")
NO_REASON_NOTE = Diagnostic(
    "no_reason", "no reasons: no column favors this prediction more than in an average row"
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", metavar="MODEL", help="a model saved by fit --save")
    parser.add_argument("file", metavar="FILE", help="the rows to predict; - is stdin")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="the CSV file to write (default: standard output)"
    )
    add_threshold_argument(parser)
    parser.add_argument(
        "--interval", action="store_true", help="add each prediction's 95%% confidence interval"
    )
    parser.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add up to N columns that contribute most toward each predicted class",
    )
    add_reader_arguments(parser)


def run_command(arguments: Namespace) -> None:
    """Write the predictions of the model for the file that `arguments` name."""
    model = load(arguments.model)
    options = parse_reader_options(arguments)
    model = remove_missing_codes(model, options.not_missing)
    formatter = PredictionFormatter(
        model, arguments.threshold, arguments.interval, arguments.reasons
    )
    is_stdout = is_standard_stream(arguments.output)
    if not is_stdout:
        check_output_path(arguments.output, arguments.file, arguments.model)

    with open_table(arguments.file, options, model.scorer.required_columns) as reader:
        parser = RecordParser(reader, model)
        if is_stdout:
            _check_stdout_is_not_input(arguments.file)
        with open_output(arguments.output) as file:
            _write_predictions(reader, parser, formatter, file)
    if model.kind == "conditional":
        print_notes([RELATIVE_SCORE_NOTE])


class PredictionFormatter:
    """Formats the cells that follow each input row, whose column names are `names`.

    An option that `model` cannot support raises DataError here, before any output.
    """

    def __init__(
        self, model: Model, threshold: float | None, has_interval: bool, reason_count: int
    ) -> None:
        check_threshold(threshold, model.kind)
        if reason_count < 0:
            raise make_option_error("reasons", "a non-negative number of columns", reason_count)
        self._model = model
        self._threshold = threshold
        labels = model.labels if model.has_probabilities else []
        self._escaped_labels = [format_csv_row([label]) for label in labels]
        self._predict_interval = make_interval_predictor(model) if has_interval else None
        self._reason_selector = ReasonSelector(model) if reason_count else None
        self._reason_count = min(reason_count, len(model.scorer.required_columns))
        self._checker = RecordChecker(model.design)

        self.names = ["prediction"]
        self.names += [f"p_{label}" for label in labels]
        if has_interval:
            self.names += ["interval_low", "interval_high"]
        self.names += [f"reason_{k + 1}" for k in range(self._reason_count)]
        self.names.append("note")

    def format_prediction(self, record: Record) -> str:
        """Return the cells for `record` as CSV, or raise DataError if it cannot be scored."""
        model = self._model
        scores = model.scorer.compute_scores(record)
        if self._escaped_labels:
            probabilities = compute_class_probabilities(scores, model.parameters.thresholds)
            class_index = model.select_class(probabilities, self._threshold)
            cells = [self._escaped_labels[class_index], *map(repr, probabilities)]
        else:
            class_index = None
            cells = [repr(scores[0])]
        notes = self._checker.check(record) if self._checker.factors else []
        if self._predict_interval is not None:
            interval = self._predict_interval(record)
            if interval is None:
                notes = [*notes, NO_INTERVAL_NOTE]
            cells += ["", ""] if interval is None else map(repr, interval)
        if self._reason_selector is not None:
            reasons = self._reason_selector.select_reasons(record, class_index)
            if not reasons:
                notes = [*notes, NO_REASON_NOTE]
            cells.append(_format_reasons(reasons, self._reason_count))
        cells.append(_format_notes(notes) if notes else "")
        return ",".join(cells)

    def format_failure(self, message: str) -> str:
        """Return the cells, as CSV, for a row that has only the note `message`."""
        return "," * (len(self.names) - 1) + format_csv_row([message])


def _format_reasons(reasons: list[tuple[str, float]], cell_count: int) -> str:
    """Return `cell_count` cells as CSV: the first of `reasons`, padded with empty ones."""
    texts = [f"{name}: {format_signed(value, digits=3)}" for name, value in reasons[:cell_count]]
    return format_csv_row(pad_or_truncate(texts, cell_count))


def _format_notes(notes: list[Diagnostic]) -> str:
    return format_csv_row(["; ".join(note.render(format_flag) for note in notes)])


def _write_predictions(
    reader: TableReader, parser: RecordParser, formatter: PredictionFormatter, file: TextIO
) -> None:
    """Write every row to `file`. A row that cannot be scored gets a note and is counted."""
    header = _rename_conflicts(parser.names, formatter.names) + formatter.names
    file.write(format_csv_row(header) + "\n")

    matcher = CodeMatcher(parser.resolver, parser.names)
    width = len(parser.names)
    row_count = 0
    failure_count = 0
    first_failure = ""
    for number, cells in reader.iter_rows():
        row_count += 1
        try:
            if len(cells) != width:
                width_error = reader.dialect.find_width_error(cells)
                cells = pad_or_truncate(cells, width)
                if width_error is not None:
                    raise DataError.from_diagnostic(width_error)
            if matcher.unmatched_codes:
                matcher.match_row(cells)
            result = formatter.format_prediction(parser.parse(cells))
        except DataError as error:
            message = error.diagnostic.render(format_flag)
            result = formatter.format_failure(message)
            if failure_count == 0:
                first_failure = f"{reader.unit} {number}, {message}"
            failure_count += 1
        file.write(f"{format_csv_row(map(str, cells))},{result}\n")

    file.flush()
    if matcher.unmatched_codes:
        print_notes([describe_unmatched_codes(matcher.unmatched_codes)])
    if failure_count:
        example = escape_unprintable(first_failure[:MAX_QUOTED_ERROR_LENGTH])
        print_to_stderr(
            f"purelogit: {failure_count} of {row_count} rows got no prediction; "
            f"the note column gives the reason (first: {example})"
        )


def _rename_conflicts(input_names: list[str], added_names: list[str]) -> list[str]:
    """Return `input_names` with a prefix on any among `added_names`, which scripts rely on."""
    used_names = {*input_names, *added_names}
    new_names = []
    for name in input_names:
        if name in added_names:
            while name in used_names:
                name = "input_" + name
        new_names.append(name)
    return new_names


def _check_stdout_is_not_input(input_path: str) -> None:
    """Raise DataError for `predict MODEL FILE >> FILE`, which would never reach the end."""
    try:
        output_status = os.fstat(sys.stdout.fileno())
        input_status = os.stat(STDIN_DESCRIPTOR if input_path == STDIN_PATH else input_path)
    except OSError:  # standard output is not a file descriptor
        return
    if stat.S_ISREG(output_status.st_mode) and os.path.samestat(output_status, input_status):
        raise DataError(
            "output_overwrites_input",
            "standard output goes to the file being read: redirect it to another file",
        )
