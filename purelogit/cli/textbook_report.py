"""The result of `purelogit textbook`, as JSON and as plain text."""

from __future__ import annotations

__lazy_modules__ = ["purelogit.preprocessing"]

import math
from itertools import batched
from typing import NamedTuple

from ..core.errors import Diagnostic
from ..core.matrix import Matrix
from ..optimum import Optimum
from ..preprocessing import Scaler
from ..reporting.runs import Run
from ..reporting.text_table import TextTable, format_text_table
from ..table_data import TableData
from .flags import format_flag

MAX_WEIGHTS_IN_PROGRESS_TABLE = 4


class PreparedData(NamedTuple):
    """The training rows, the held-out rows if any, and the scaler that both went through if any.

    `terms` are the names of the columns of X.
    """

    terms: list[str]
    X: Matrix
    y: Matrix
    test: tuple[Matrix, Matrix] | None
    scaler: Scaler | None


class Performance(NamedTuple):
    """The final weights' mean loss on some rows, and their accuracy unless the model is linear."""

    row_count: int
    loss: float
    accuracy: float | None


class RunResult(NamedTuple):
    """What the command reports."""

    data: TableData
    prepared: PreparedData
    run: Run
    optimum: Optimum
    notes: list[Diagnostic]

    @property
    def distance(self) -> float | None:
        """The Euclidean distance from the final weights to the optimum, if that is unique."""
        if self.optimum.weights is None:
            return None
        return math.dist(self.optimum.weights, self.run.get_weights())

    @property
    def class_names(self) -> list[str]:
        """The class of each column of the weights, or an empty list if they are one column."""
        class_count = self.run.trace.weights.shape[1]
        if class_count == 1:
            return []
        return list(self.data.labels or map(str, range(class_count)))

    @property
    def weight_names(self) -> list[str]:
        """The name of each weight, in row-major order."""
        terms = self.prepared.terms
        return [f"{term} ({name})" for term in terms for name in self.class_names] or terms

    def compute_objective(self, step: int) -> float:
        """Return the objective after `step` steps, from the losses that `run` caches."""
        return self.run.loss.sign * self.run.compute_loss(step)

    def measure_performance(self) -> dict[str, Performance]:
        """Return the performance on "train", and on "test" if rows were held out."""
        trace = self.run.trace
        subsets = {"train": (trace.X, trace.y)}
        if self.prepared.test is not None:
            subsets["test"] = self.prepared.test
        return {
            name: Performance(
                len(X), trace.compute_loss(X, y), None if trace.is_linear else trace.score(X, y)
            )
            for name, (X, y) in subsets.items()
        }


def build_json(update: str, result: RunResult) -> dict[str, object]:
    """Return the result as the object that the command prints."""
    trace = result.run.trace
    scaler = result.prepared.scaler
    performance = result.measure_performance()
    train = performance["train"]
    test = performance.get("test")

    def format_weights(weights: list[float] | None) -> object:
        if weights is None or not result.class_names:
            return weights
        return [list(row) for row in batched(weights, len(result.class_names))]

    return {
        "update": update,
        "steps": trace.steps,
        "n_obs": train.row_count,
        "n_test": 0 if test is None else test.row_count,
        "classes": result.data.labels or result.class_names or None,
        "terms": result.prepared.terms,
        "scaler": None if scaler is None else scaler._asdict(),
        "weights": format_weights(trace.weights.flat),
        "objective": result.compute_objective(trace.steps),
        "optimum": format_weights(result.optimum.weights),
        "optimum_objective": result.optimum.objective,
        "distance": result.distance,
        "train_loss": train.loss,
        "train_accuracy": train.accuracy,
        "test_loss": None if test is None else test.loss,
        "test_accuracy": None if test is None else test.accuracy,
        "notes": [note.render(format_flag) for note in [*result.data.notes, *result.notes]],
    }


def format_report(function_name: str, source: str, result: RunResult) -> list[str]:
    """Return the lines of the plain-text report on a run of `function_name` on `source`."""
    tables = [_build_progress_table(result), _build_weights_table(result)]
    if result.prepared.test is not None:
        tables.append(_build_performance_table(result))
    lines = [_format_title(function_name, source, result), ""]
    for table in tables:
        lines += [*format_text_table(table), ""]

    if result.prepared.scaler is not None:
        lines.append("The weights are those of the standardized columns.")
    if result.distance is not None:
        lines.append(f"Distance from the optimum: {result.distance:.3g}")
    if result.optimum.objective is not None:
        objective = result.compute_objective(result.run.trace.steps)
        lines.append(
            f"The {result.run.loss.objective_name} is {objective:g}; "
            f"at the optimum, {result.optimum.objective:g}."
        )
    return lines + [note.render(format_flag) for note in result.notes]


def select_reported_steps(last_step: int) -> list[int]:
    """Return about ten round step numbers, spread evenly over their orders of magnitude."""
    if last_step <= 50:
        leading_digits = [1, 2, 3, 5]
    elif last_step <= 10_000:
        leading_digits = [1, 5]
    else:
        leading_digits = [1]
    round_steps = [digit * 10**exponent for exponent in range(7) for digit in leading_digits]
    return sorted({0, last_step, *(step for step in round_steps if step < last_step)})


def _format_title(function_name: str, source: str, result: RunResult) -> str:
    data = result.data
    title = f"{function_name} on {source}: {len(data.y):,} rows, predicting {data.target}"
    if data.labels and not result.class_names:
        negative_label, positive_label = data.labels
        title += f" (1 is {positive_label}, 0 is {negative_label})"
    return title


def _build_progress_table(result: RunResult) -> TextTable:
    """Return the objective at about ten steps, and the weights too if they are few."""
    run = result.run
    names = result.weight_names
    weight_count = len(names) if len(names) <= MAX_WEIGHTS_IN_PROGRESS_TABLE else 0
    rows = []
    for step in select_reported_steps(run.trace.steps):
        values = [result.compute_objective(step), *run.get_weights(step)[:weight_count]]
        rows.append([f"{step:,}", *(f"{value:g}" for value in values)])
    return TextTable(["step", run.loss.objective_name, *names[:weight_count]], rows)


def _build_weights_table(result: RunResult) -> TextTable:
    columns = {"weight": result.run.get_weights()}
    if result.optimum.weights is not None:
        columns["optimum"] = result.optimum.weights
    rows = [
        [name, *(f"{weights[j]:g}" for weights in columns.values())]
        for j, name in enumerate(result.weight_names)
    ]
    return TextTable(["", *columns], rows)


def _build_performance_table(result: RunResult) -> TextTable:
    trace = result.run.trace
    header = ["", "rows", f"mean {trace.loss_name}"]
    if not trace.is_linear:
        header.append("accuracy")
    rows = []
    for name, (row_count, loss, accuracy) in result.measure_performance().items():
        row = [name, f"{row_count:,}", f"{loss:.4g}"]
        rows.append(row if accuracy is None else [*row, f"{accuracy:.3f}"])
    return TextTable(header, rows)
