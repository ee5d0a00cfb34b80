"""Measuring the time and memory of whole processes, and printing Markdown tables."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MEMORY_SAMPLING_SECONDS = 0.005
BUSY_LOOP = "import math\nx = [0.5] * 1000\nfor _ in range(30_000): math.sumprod(x, x)"


class Run(NamedTuple):
    seconds: float
    output: bytes


def build_command(*arguments):
    """Return the command that runs purelogit on this interpreter."""
    return [sys.executable, "-m", "purelogit", *arguments]


def run_command(command, wait=subprocess.Popen.wait):
    """Return the wall time and the output of one process. Exit if it fails."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start_time = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors) as process:
            wait(process)
        seconds = time.perf_counter() - start_time
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed: {errors.read().decode()}")
        return Run(seconds, output.read())


def find_fastest_runs(commands, max_repeats, max_seconds):
    """Return the fastest run of each command, by name.

    The commands alternate, so that drift in the machine's speed affects all of them equally.
    A command is not repeated once its runs add up to `max_seconds`.
    """
    runs = {name: [] for name in commands}
    for _ in range(max_repeats):
        for name, command in commands.items():
            if sum(run.seconds for run in runs[name]) < max_seconds:
                runs[name].append(run_command(command))
    return {name: min(command_runs) for name, command_runs in runs.items()}


def measure_two_core_throughput(repeats=5):
    """Return the work of two processes relative to one. It is far below 2 if they share a core."""

    def time_processes(count):
        start_time = time.perf_counter()
        processes = [subprocess.Popen([sys.executable, "-c", BUSY_LOOP]) for _ in range(count)]
        for process in processes:
            process.wait()
        return time.perf_counter() - start_time

    one, two = map(min, zip(*[(time_processes(1), time_processes(2)) for _ in range(repeats)]))
    return 2 * one / two


def can_measure_memory():
    """Return True if /proc lists the children of a process."""
    return os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def measure_peak_megabytes(command):
    """Return the peak proportional set size (PSS), summed over a process and its descendants."""
    samples = [0]

    def sample_until_exit(process):
        while process.poll() is None:
            samples.append(_read_pss_kilobytes(process.pid))
            time.sleep(MEMORY_SAMPLING_SECONDS)

    run_command(command, sample_until_exit)
    return max(samples) / 1024


def _read_pss_kilobytes(pid):
    directory = Path(f"/proc/{pid}")
    try:
        children = (directory / f"task/{pid}/children").read_text().split()
        words = (directory / "smaps_rollup").read_text().split()
        return int(words[words.index("Pss:") + 1]) + sum(map(_read_pss_kilobytes, children))
    except (OSError, ValueError):  # the process has just exited
        return 0


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
