"""Building bundles and wheels, and running scripts on other interpreters."""

import os
import shutil
import sys

import pytest

from tests.support.cli import get_output, run_cli, run_process
from tests.support.paths import ROOT

RUNTIME_TESTS = ROOT / "tests/runtimes"
KNOWN_ANSWERS = RUNTIME_TESTS / "known_answers.py"
SMALL_MODEL = RUNTIME_TESTS / "small_model.json"
FORMS = {"directory": ".", "file": "purelogit.py"}  # the output path of each form of a bundle

# The checks in known_answers.py that each bundle must pass. None stands for the whole core.
JOB_CHECKS = {
    "score": ["special", "scoring", "raw_cells"],
    "learn": ["special", "scoring", "raw_cells", "learning"],
    "fit": ["special", "scoring", "learning", "training"],
    "textbook": ["special", "matrix", "textbook"],
    None: [
        "learning",
        "matrix",
        "newton",
        "raw_cells",
        "scoring",
        "special",
        "textbook",
        "training",
    ],
}
ESTIMATOR_CHECKS = [
    "fit",
    "linear",
    "multinomial",
    "penalized",
    "saving",
    "separated",
    "stream",
    "summary",
]


def find_program(name):
    """Return the path of a program, or skip the test."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def get_test_setting(variable):
    """Return the value of an environment variable, or skip the test."""
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def find_micropython(precision="double"):
    """Return the path of a MicroPython whose floats have this `precision`, or skip the test.

    "esp8266" is single precision, in a build that lacks the features that this board lacks.
    """
    if precision == "double":
        return find_program("micropython")
    program = get_test_setting("PURELOGIT_TEST_SINGLE")
    if precision == "esp8266":
        program = find_program(f"{program}-esp8266")
    assert get_output(run_process([program, "-c", "print(1 + 1e-8 == 1)"])) == "True\n"
    return program


def run_python(*arguments, cwd, library="", program=sys.executable):
    """Run CPython without site packages, with only `library` on its path."""
    return run_process([program, "-S", *arguments], cwd, PYTHONPATH=library, PYTHONUTF8=1)


def run_micropython(*arguments, cwd, library, heap_kb=4096, precision="double"):
    """Run MicroPython with only `library` on its path."""
    command = [find_micropython(precision), "-X", f"heapsize={heap_kb}K", *arguments]
    return run_process(command, cwd, MICROPYPATH=library)


def write_bundle(directory, job=None, form="directory"):
    """Write a bundle into `directory`, and return that directory."""
    directory.mkdir(exist_ok=True)
    job_flags = [] if job is None else ["--only", job]
    result = run_cli("bundle", *job_flags, "-o", directory / FORMS[form])
    assert result.status == 0, result.stderr
    return directory


def compile_to_mpy(directory):
    """Replace each source file under `directory` with its compiled .mpy file."""
    for source in list(directory.rglob("*.py")):
        get_output(run_process([find_program("mpy-cross"), "-s", source.name, source]))
        source.unlink()


def build_wheel(directory):
    """Build the package's wheel in `directory`, and return its path."""
    pytest.importorskip("flit_core")
    script = "import sys, flit_core.buildapi as backend; print(backend.build_wheel(sys.argv[1]))"
    output = get_output(run_process([sys.executable, "-c", script, directory], ROOT))
    return directory / output.split()[-1]


def assert_checks_passed(process, names):
    """Assert that the output of `process` ends with a success line for each of `names`."""
    assert get_output(process).splitlines()[-len(names) :] == [f"{name} ok" for name in names]
