"""`purelogit textbook`: run one textbook update, and compare its result with the optimum."""

from __future__ import annotations

__lazy_modules__ = [
    "purelogit.files",
    "purelogit.preprocessing",
    "purelogit.reporting.charts.dataset",
    "purelogit.reporting.charts.run_charts",
    "purelogit.reporting.output_paths",
]

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from .. import textbook
from ..core.conversion import to_finite_float
from ..core.errors import DataError, Diagnostic, Option
from ..diagnostics import format_list
from ..files import check_output_path
from ..optimum import find_optimum
from ..preprocessing import fit_scaler, split_train_test
from ..reporting.charts.dataset import Dataset
from ..reporting.charts.run_charts import build_run_figure
from ..reporting.formatting import escape_unprintable
from ..reporting.output_paths import check_figure_path
from ..reporting.runs import Run
from ..table_data import (
    PROBABILITY_RANGE,
    TableData,
    encode_table,
    load_line_example,
    load_two_class_example,
)
from .console import print_json, print_notes
from .flags import add_reader_arguments, parse_name_list
from .teaching_input import load_input_file
from .textbook_report import (
    PreparedData,
    RunResult,
    build_json,
    format_report,
    select_reported_steps,
)

UPDATES: dict[str, Callable[..., textbook.Trace]] = {
    "ascent": textbook.gradient_ascent,
    "linear": textbook.linear_descent,
    "diagonal-v": textbook.diagonal_v_descent,
    "stochastic": textbook.stochastic_ascent,
    "newton": textbook.newton,
    "softmax": textbook.softmax_ascent,
}
MULTICLASS_UPDATES = ("softmax", "stochastic")
SATURATED_SCORE = 20  # beyond it, the sigmoid's derivative is under 2e-9
# The noise of stochastic ascent can raise the loss by up to this factor in one epoch.
MAX_STOCHASTIC_LOSS_RATIO = 1.5


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("update", choices=UPDATES, help="the update to run")
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a table, or - for stdin (default: an example)"
    )
    parser.add_argument(
        "--alpha",
        type=float,
        help="the learning rate (default: 0.001; diagonal-v 0.05; stochastic 0.2 or less)",
    )
    parser.add_argument(
        "--steps",
        type=int,
        help="the number of steps (default: 500; linear and diagonal-v 5000; stochastic 200 "
        "epochs; newton 20)",
    )
    parser.add_argument(
        "--tol", type=float, help="stop early, once no weight changes by more than this"
    )
    parser.add_argument(
        "--l2", type=float, help="the strength of L2 regularization; the constant's weight is free"
    )
    parser.add_argument(
        "--batch-size", type=int, metavar="N", help="rows per update of stochastic (default: 1)"
    )
    parser.add_argument(
        "--no-shuffle", action="store_true", help="keep the order of the rows in stochastic"
    )
    parser.add_argument(
        "--standardize",
        action="store_true",
        help="give each feature mean 0 and variance 1 on the training rows",
    )
    parser.add_argument(
        "--test-fraction",
        type=float,
        metavar="P",
        help="hold out this fraction of the rows, and report the loss and the accuracy on them",
    )
    parser.add_argument(
        "--seed", type=int, help="the random seed for the shuffles and the test set (default: 0)"
    )
    parser.add_argument(
        "--constant", type=float, default=1.0, help="X's first column; 0 for none (default: 1)"
    )
    parser.add_argument(
        "--target", metavar="COLUMN", help="the column that is y (default: the last)"
    )
    parser.add_argument("--labels", metavar="FILE", help="a second file, whose only column is y")
    parser.add_argument(
        "--features",
        type=parse_name_list,
        metavar="A,B",
        help="the columns of X (default: all the others)",
    )
    parser.add_argument(
        "--positive", metavar="LABEL", help="the positive class (default: the second in order)"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--plot", metavar="SVG", help="also plot the run in this file")
    add_reader_arguments(parser)


def run_command(arguments: Namespace) -> None:
    """Run the update, print its result, and write the plot if one was requested."""
    if arguments.plot is not None:
        check_output_path(arguments.plot, arguments.file, arguments.labels)
        check_figure_path(arguments.plot)
    update_options = _get_update_options(arguments)
    data = _load_data(arguments)
    print_notes(data.notes)
    result = _run_update(arguments, data, update_options)

    if arguments.plot is not None:
        _save_plot(arguments, result)
    if arguments.json:
        print_json(build_json(arguments.update, result))
    else:
        source = "the built-in example" if arguments.file is None else arguments.file
        lines = format_report(UPDATES[arguments.update].__name__, source, result)
        print("\n".join(map(escape_unprintable, lines)))


def _get_update_options(arguments: Namespace) -> dict[str, object]:
    """Return the keywords that the user set, so that the update supplies its own defaults."""
    options = {name: getattr(arguments, name) for name in ("alpha", "steps", "tol", "l2")}
    if arguments.update == "stochastic":
        options["batch_size"] = arguments.batch_size
        options["shuffle"] = not arguments.no_shuffle
        options["seed"] = arguments.seed
    elif arguments.batch_size is not None or arguments.no_shuffle:
        raise DataError(
            "batches_not_applicable",
            "only stochastic takes the rows in batches: omit {batch_size} and {no_shuffle}",
            Option("batch_size"),
            Option("no_shuffle"),
        )
    elif arguments.seed is not None and arguments.test_fraction is None:
        raise DataError(
            "seed_not_applicable",
            "only stochastic and {test_fraction} shuffle the rows: omit {seed}",
            Option("test_fraction"),
            Option("seed"),
        )
    return {name: value for name, value in options.items() if value is not None}


def _load_data(arguments: Namespace) -> TableData:
    numeric_ranges = {"linear": (-math.inf, math.inf), "softmax": None}
    numeric_range = numeric_ranges.get(arguments.update, PROBABILITY_RANGE)
    encode = partial(encode_table, numeric_range=numeric_range)
    data = load_input_file(arguments, encode, arguments.labels)
    if data is None:
        is_least_squares = arguments.update in ("linear", "diagonal-v")
        return load_line_example() if is_least_squares else load_two_class_example()
    if len(data.labels) > 2 and arguments.update not in MULTICLASS_UPDATES:
        raise DataError(
            "target_not_binary",
            "the target {name} has {class_count} distinct values ({labels}), and this update "
            "needs two classes: choose another column with {target}, one class with {positive}, "
            "or the update softmax",
            Option("target"),
            Option("positive"),
            name=data.target,
            class_count=len(data.labels),
            labels=format_list(data.labels, 4),
        )
    return data


def _prepare_data(arguments: Namespace, data: TableData) -> PreparedData:
    """Return the rows of `data`, split, and then standardized by the training rows alone."""
    X, y = data.to_matrices()
    terms = ["constant", *data.features]
    constant = to_finite_float(arguments.constant, "--constant")
    if constant == 0.0:
        X = X[:, 1:]
        del terms[0]
    elif constant != 1.0:
        X = (constant * X[:, 0]).hstack(X[:, 1:])

    test = None
    if arguments.test_fraction is not None:
        X, X_test, y, y_test = split_train_test(X, y, arguments.test_fraction, arguments.seed or 0)
        test = (X_test, y_test)
    if not arguments.standardize:
        return PreparedData(terms, X, y, test, scaler=None)
    scaler = fit_scaler(X)
    scaled_test = None if test is None else (scaler.transform(test[0]), test[1])
    return PreparedData(terms, scaler.transform(X), y, scaled_test, scaler)


def _run_update(
    arguments: Namespace, data: TableData, update_options: dict[str, object]
) -> RunResult:
    prepared = _prepare_data(arguments, data)
    trace = UPDATES[arguments.update](prepared.X, prepared.y, **update_options)
    optimum = find_optimum(trace)
    run = Run(trace, optimum.weights, trace.name)
    if not all(math.isfinite(run.compute_loss(k)) for k in select_reported_steps(trace.steps)):
        raise DataError(
            "objective_overflow",
            "the objective is too large for a float: use a smaller step size ({alpha}), or rescale "
            "the columns",
            Option("alpha"),
        )
    notes = _detect_nonconvergence(arguments, run)
    if optimum.note is not None:
        notes.insert(0, optimum.note)
    return RunResult(data, prepared, run, optimum, notes)


def _save_plot(arguments: Namespace, result: RunResult) -> None:
    data = result.data
    trace = result.run.trace
    suffix = " (std.)" if arguments.standardize else ""
    names = [*(name + suffix for name in data.features), data.target]
    dataset = Dataset(trace.X, trace.y, names, data.labels)
    build_run_figure(dataset, result.run, result.prepared.test).save(arguments.plot)


def _detect_nonconvergence(arguments: Namespace, run: Run) -> list[Diagnostic]:
    """Return a note for each sign that the run did not converge."""
    trace = run.trace
    notes = []
    alternative = Diagnostic("suggestion", ", or {standardize}", Option("standardize", True))
    if arguments.standardize:
        alternative = Diagnostic("suggestion", "")
    if arguments.update == "stochastic":
        is_oscillating = run.is_oscillating(MAX_STOCHASTIC_LOSS_RATIO)
    else:
        is_oscillating = run.is_oscillating()
    if is_oscillating:
        notes.append(
            Diagnostic(
                "oscillating_run",
                "Some of the last steps made the objective worse: the learning rate (step size) is "
                "too large. Use a smaller {alpha}{alternative}.",
                Option("alpha"),
                alternative=alternative,
            )
        )
    if arguments.update == "diagonal-v" and _is_saturated(trace):
        notes.append(
            Diagnostic(
                "saturated_run",
                "The run is stuck: the sigmoid is saturated at 0 or 1 on every row, so V is 0 and "
                "the weights cannot change. Use a smaller {alpha}{alternative}.",
                Option("alpha"),
                alternative=alternative,
            )
        )
    if arguments.tol is not None and not trace.converged:
        notes.append(
            Diagnostic(
                "step_limit_reached",
                "The run reached its step limit before the weights converged to within {tol}.",
                Option("tol"),
            )
        )
    return notes


def _is_saturated(trace: textbook.Trace) -> bool:
    scores = (trace.X @ trace.weights).flat
    return min(map(abs, scores)) > SATURATED_SCORE
