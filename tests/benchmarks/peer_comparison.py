"""From a CSV file to a result: purelogit against its peers, each in its own process."""

import json
import sys
from typing import NamedTuple

from datasets import (
    MixedTable,
    OrdinalTable,
    SeparatedTable,
    StandardizedTable,
    StratifiedTable,
    TextTable,
    can_write_workbook,
    write_csv,
    write_workbook,
)
from measurement import (
    build_command,
    can_measure_memory,
    find_fastest_runs,
    measure_peak_megabytes,
    measure_two_core_throughput,
    print_header,
    print_row,
)
from peers import get_peer_commands


class Benchmark(NamedTuple):
    label: str
    table: object
    flags: str = ""
    peer_task: str = "plain"
    excluded_peers: tuple = ()  # those that cannot do the task, or would only prolong the run
    measures_memory: bool = False
    is_workbook: bool = False


MIXED = MixedTable(20_000, 12, (6,))
BENCHMARKS = {
    "small": Benchmark("1,000 × 10", MixedTable(1000, 10), measures_memory=True),
    "medium": Benchmark("10,000 × 20", MixedTable(10_000, 20)),
    "wide": Benchmark("5,000 × 100", MixedTable(5000, 100), measures_memory=True),
    "levels": Benchmark("50,000 × (5 numeric + 150 levels)", MixedTable(50_000, 5, (100, 40, 10))),
    "large": Benchmark("100,000 × 20", MixedTable(100_000, 20), measures_memory=True),
    "million": Benchmark(
        "1,000,000 × 20", MixedTable(1_000_000, 20), excluded_peers=("R",), measures_memory=True
    ),
    "separated": Benchmark("Separated, 20,000 × 100 levels", SeparatedTable(20_000, 10, 10)),
    "factors": Benchmark("20,000 × 15 columns of 3 levels", MixedTable(20_000, 0, (3,) * 15)),
    "complete": Benchmark(
        "Completely separated, 6,000 × 80 levels", OrdinalTable(6000, 0, (4,) * 20, 2, noise_sd=0)
    ),
    "hyperplane": Benchmark(
        "Completely separated, 20,000 × 10", OrdinalTable(20_000, 10, (), 2, noise_sd=0)
    ),
    "workbook": Benchmark(
        "`.xlsx`, 100,000 × 10",
        MixedTable(100_000, 10),
        excluded_peers=("R", "statsmodels"),
        measures_memory=True,
        is_workbook=True,
    ),
    "hundred": Benchmark(
        "`--l2 1`, 3,000 × 10, 100 classes",
        StandardizedTable(3000, 10, 100),
        "--l2 1 --categorical y",
        "l2",
        measures_memory=True,
    ),
    "sparse": Benchmark(
        "`--l2 1`, 20,000 × 4,000 levels", MixedTable(20_000, 0, (2000, 2000)), "--l2 1", "levels"
    ),
    "text": Benchmark(
        "`--text --l2 1`, 5,000 texts", TextTable(5000, 7000), "--text text --l2 1", "text"
    ),
    "resamples": Benchmark(
        "`--bootstrap 200`, 2,000 × 10", MixedTable(2000, 10), "--bootstrap 200", "bootstrap"
    ),
    "cv": Benchmark("`--cv 5`", MIXED, "--cv 5", "cv", measures_memory=True),
    "lasso": Benchmark("`--l1 auto`", MIXED, "--l1 auto", "lasso"),
    "ridge": Benchmark("`--l2 auto`", MIXED, "--l2 auto", "ridge"),
    "profile": Benchmark("`--ci profile`", MIXED, "--ci profile", "profile"),
    "firth": Benchmark("`--firth`", MIXED, "--firth", "firth"),
    "classes": Benchmark(
        "4 classes", MixedTable(20_000, 12, (6,), 4), excluded_peers=("R", "statsmodels")
    ),
    "ordinal": Benchmark(
        "`--model ordinal`, 5 classes",
        OrdinalTable(20_000, 12, (6,), 5),
        "--model ordinal",
        "ordinal",
    ),
    "matched": Benchmark(
        "`--strata`, matched 1:4",
        StratifiedTable(20_000, 12, (6,), stratum_size=5, max_event_count=1),
        "--strata stratum",
        "conditional",
    ),
    "panel": Benchmark(
        "`--strata`, 10 rows with 1 to 9 events",
        StratifiedTable(20_000, 12, (6,), stratum_size=10, max_event_count=9),
        "--strata stratum",
        "conditional",
    ),
}


def is_consistent(peer_task, fit, peer_values):
    """Return True if a peer's result agrees with `fit`, the output of `purelogit fit --json`."""
    # On separated data a peer stops at an arbitrary point, and a tuner tries other penalties.
    if fit["separated"] or peer_task in ("lasso", "ridge"):
        return True
    if peer_task == "cv":  # the folds differ
        return abs(peer_values[0] / fit["cv"]["brier"] - 1) <= 0.01
    if peer_task == "bootstrap":  # so do the resamples
        return abs(peer_values[0] - fit["bootstrap"]["auc"]) <= 0.005
    if peer_task in ("l2", "levels", "text"):  # scikit-learn stops early, at its default tolerance
        terms = fit["coefficients"].items()
        sum_of_squares = sum(b * b for term, b in terms if not term.endswith("intercept"))
        return abs(peer_values[0] / sum_of_squares - 1) <= 0.05
    values = fit["conf_low" if peer_task == "profile" else "coefficients"]
    return all(
        abs(values[term] - peer_value) <= 1e-3 * fit["std_errors"][term]
        for term, peer_value in zip(values, peer_values, strict=True)
    )


def run_benchmark(benchmark, path, max_repeats):
    """Print the benchmark's row of times. Return its row of memory sizes, if it has one."""
    command = build_command("fit", path, "--json", *benchmark.flags.split())
    commands = {"serial": [*command, "--jobs", 1], "parallel": command}
    for name, peer_command in get_peer_commands(benchmark.peer_task).items():
        if name not in benchmark.excluded_peers:
            commands[name] = [*peer_command, path]

    max_seconds = 20 if benchmark.table.row_count >= 1_000_000 else 8
    peer_runs = find_fastest_runs(commands, max_repeats, max_seconds)
    runs = [peer_runs.pop("serial"), peer_runs.pop("parallel")]
    if runs[0].output != runs[1].output:
        sys.exit(f"{benchmark.label}: the result depends on the number of jobs")
    fit = json.loads(runs[0].output)
    for name, peer_run in peer_runs.items():
        if not is_consistent(benchmark.peer_task, fit, json.loads(peer_run.output)):
            sys.exit(f"{benchmark.label}: {name} disagrees with purelogit")

    ranking = sorted((run.seconds, name) for name, run in peer_runs.items())
    peer_times = ", ".join(f"{name} {seconds:.3g} s" for seconds, name in ranking)
    speedups = [f"{ranking[0][0] / run.seconds:.2f}×" if ranking else "" for run in runs]
    print_row(benchmark.label, *(f"{run.seconds:.3g} s" for run in runs), peer_times, *speedups)

    if not (benchmark.measures_memory and "scikit-learn" in commands and can_measure_memory()):
        return None
    sizes = [measure_peak_megabytes(commands[n]) for n in ("serial", "parallel", "scikit-learn")]
    return [benchmark.label, *(f"{size:.0f} MB" for size in sizes), f"{sizes[1] / sizes[2]:.2f}"]


def run_benchmarks(names, directory, max_repeats, seed):
    """Print the tables of time and memory for the named benchmarks."""
    print_header("Benchmark", "One core", "All cores", "Peers", "Speedup, one core", "Speedup")
    memory_rows = []
    for name in names:
        benchmark = BENCHMARKS[name]
        if benchmark.is_workbook and not can_write_workbook():
            continue
        write_table = write_workbook if benchmark.is_workbook else write_csv
        path = write_table(benchmark.table, directory, seed)
        if memory_row := run_benchmark(benchmark, path, max_repeats):
            memory_rows.append(memory_row)
    print(f"\nTwo busy processes do {measure_two_core_throughput():.2f} times the work of one.")
    if memory_rows:
        print()
        print_header("Table", "One core", "All cores", "scikit-learn", "Ratio")
        for memory_row in memory_rows:
            print_row(*memory_row)
