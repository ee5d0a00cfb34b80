"""Every other command, at one size and at ten times as many rows."""

import sys
from dataclasses import replace

from datasets import (
    MixedTable,
    OrdinalTable,
    StratifiedTable,
    can_write_workbook,
    write_csv,
    write_workbook,
)
from measurement import build_command, find_fastest_runs, print_header, print_row, run_command

ROW_COUNTS = (3000, 30_000)
MIXED = MixedTable(0, 12, (6,))
NUMERIC = MixedTable(0, 3)
# Each command, with the placeholders of `prepare_command`, and its table.
BENCHMARKS = {
    "fit": ("fit FILE", MIXED),
    "linear": ("fit FILE --model linear", replace(MIXED, class_count=0)),
    "xlsx": ("fit WORKBOOK", MIXED),
    "thresholds": ("fit FILE --model ordinal", OrdinalTable(0, 12, (6,), 5)),
    "strata": ("fit FILE --strata stratum", StratifiedTable(0, 12, (6,), 10, 9)),
    "separation": ("fit SEPARATED", OrdinalTable(0, 12, (6,), 2, noise_sd=0)),
    "formula": ("fit FILE --formula y~(x1+x2+group1)^2+I(x3^2)", MIXED),
    "l2": ("fit FILE --l2 5", MIXED),
    "l1": ("fit FILE --l1 5 --standardize", MIXED),
    "auto": ("fit FILE --auto", MIXED),
    "robust": ("fit FILE --robust", MIXED),
    "cluster": ("fit FILE --cluster group2", replace(MIXED, level_counts=(6, 200))),
    "bootstrap": ("fit FILE --bootstrap 20", MIXED),
    "time": ("fit FILE --cv 5 --time x12", MIXED),
    "tests": ("fit FILE --tests", MIXED),
    "margins": ("fit FILE --margins", MIXED),
    "checks": ("fit FILE --checks", MIXED),
    "table": ("fit FILE --table PAGE", MIXED),
    "report": ("fit FILE --report PAGE", MIXED),
    "predict": ("predict MODEL FILE", MIXED),
    "interval": ("predict MODEL FILE --interval", MIXED),
    "reasons": ("predict MODEL FILE --reasons 3", MIXED),
    "evaluate": ("evaluate MODEL FILE", MIXED),
    "compare": ("evaluate MODEL FILE --compare MODEL", MIXED),
    "validation": ("evaluate MODEL FILE --report PAGE", MIXED),
    "lesson": ("lesson FILE --features x1,x2 -o PAGE", MIXED),
    "ascent": ("textbook ascent FILE --alpha 1e-12", NUMERIC),
    "stochastic": ("textbook stochastic FILE --alpha 1e-9", NUMERIC),
    "newton": ("textbook newton FILE", NUMERIC),
}


def prepare_command(template, table, directory, seed):
    """Write the files that `template` reads, and return it as a command."""
    paths = {
        "FILE": write_csv(table, directory, seed),
        "MODEL": directory / f"model_{table.row_count}.json",
        "PAGE": directory / "page.html",
    }
    paths["SEPARATED"] = paths["FILE"]
    if "WORKBOOK" in template:
        paths["WORKBOOK"] = write_workbook(table, directory, seed)
    if "MODEL" in template:
        run_command(build_command("fit", paths["FILE"], "--save", paths["MODEL"]))
    return build_command(*(paths.get(word, word) for word in template.split()))


def run_benchmarks(names, directory, max_repeats, seed):
    """Print the times of the named commands, and the time to import the package."""
    print_header("Command", *(f"{count:,} rows" for count in ROW_COUNTS), "The same, one core")
    for name in names:
        template, table = BENCHMARKS[name]
        if "WORKBOOK" in template and not can_write_workbook():
            continue
        commands = {
            count: prepare_command(template, replace(table, row_count=count), directory, seed)
            for count in ROW_COUNTS
        }
        if template.startswith("fit"):  # no other command has worker processes
            commands["serial"] = [*commands[ROW_COUNTS[-1]], "--jobs", 1]
        runs = find_fastest_runs(commands, max_repeats, max_seconds=3)
        times = {key: f"{run.seconds:.2f} s" for key, run in runs.items()}
        print_row(f"`{template}`", *(times.get(key, "") for key in (*ROW_COUNTS, "serial")))

    commands = {code: [sys.executable, "-c", code] for code in ("pass", "import purelogit")}
    runs = find_fastest_runs(commands, max_repeats=20, max_seconds=4)
    startup_ms = 1e3 * runs["pass"].seconds
    import_ms = 1e3 * runs["import purelogit"].seconds - startup_ms
    print(f"\n`import purelogit` adds {import_ms:.1f} ms to Python's own {startup_ms:.0f} ms.")
