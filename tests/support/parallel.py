"""A table for the tests of parallelism, and an interpreter that starts workers for any work."""

import multiprocessing
import random
import subprocess
import sys

from tests.support.paths import ROOT

START_METHODS = [
    name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()
]
# Statements that remove the minimum work for a worker process.
FORCE_WORKERS = """
import purelogit.parallel
purelogit.parallel.MIN_SECONDS_PER_FORK = purelogit.parallel.MIN_SECONDS_PER_SPAWN = 1e-9
"""
PRELUDE = """
import multiprocessing, sys
sys.path.insert(0, {root!r})
multiprocessing.set_start_method({start_method!r})
import purelogit.tables.reader
purelogit.tables.reader.CHUNK_LENGTH = 1 << 14
"""


def generate_csv_lines(row_count):
    """Return a header and rows with numbers, levels and text. The town u is rare and separated."""
    generator = random.Random(1)
    lines = ["a,b,town,kind,note,y"]
    for i in range(row_count):
        a = generator.gauss(0, 1)
        b = generator.gauss(50, 9)
        town = generator.choice("pqrst") if i % 500 else "u"
        y = int(town != "u" and generator.gauss(a + b / 50 + (town == "p"), 2) > 1)
        kind = generator.choice("klm")
        note = f"{generator.choice('xyz')} {i % 4}th"
        lines.append(f"{a:.9f},{b:.9f},{town},{kind},{note},{y}")
    return lines


def start_script(start_method, script, *arguments, **popen_options):
    """Start `script` in an interpreter that always uses its workers, and return the Popen."""
    prelude = PRELUDE.format(root=str(ROOT), start_method=start_method) + FORCE_WORKERS
    return subprocess.Popen(
        [sys.executable, "-c", prelude + script, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **popen_options,
    )
