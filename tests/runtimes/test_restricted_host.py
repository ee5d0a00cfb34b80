"""What the package does that a restricted host might forbid, as an audit hook observes it."""

import json
import sys

import pytest

from tests.support.cli import get_output
from tests.support.paths import ROOT
from tests.support.runtimes import (
    ESTIMATOR_CHECKS,
    JOB_CHECKS,
    KNOWN_ANSWERS,
    SMALL_MODEL,
    assert_checks_passed,
    run_python,
    write_bundle,
)

AUDIT_HOOK = """
import json, os, sys

FORBIDDEN_EVENTS = (
    "socket.", "subprocess.", "_thread.start", "ctypes.", "os.system", "os.exec", "os.fork",
    "os.spawn", "os.posix_spawn", "os.mkdir", "os.rename", "os.remove", "os.truncate", "tempfile.",
)
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_APPEND
events = set()

def get_executor(frame):
    '''Return what is executing code: an import, a class definition, or something else.'''
    modules = []
    while frame and not frame.f_globals.get("__name__", "").startswith(("purelogit", "__main__")):
        modules.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    # Running a module is an exec too, and so is whatever the standard library does on import.
    if any("importlib" in name for name in modules):
        return "import"
    is_module_body = frame is not None and frame.f_code.co_name == "<module>"
    if is_module_body and modules and modules[-1] in ("dataclasses", "typing"):
        return "class definition"
    return "other"

def record_event(event, arguments):
    if event == "open" and arguments[2] & WRITE_FLAGS:
        events.add("write")
    elif event in ("exec", "compile"):
        events.add("exec by " + get_executor(sys._getframe(1)))
    elif event.startswith(FORBIDDEN_EVENTS):
        events.add(event)

sys.addaudithook(record_event)
"""
CORE_WORKLOAD = """
import io
import purelogit
from purelogit import Matrix, textbook

textbook.newton(Matrix([[1, 0], [1, 0], [1, 1], [1, 1]]), [0, 1, 0, 1], steps=2)
model = purelogit.load(sys.argv[1])
model.probability({"dose": 1, "group": "a"})
model.save(io.StringIO())
purelogit.load(sys.argv[1].replace("small", "learning")).learn({"y": 15})
"""
FULL_WORKLOAD = """
import warnings
from purelogit import LinearRegression, LogisticRegression

warnings.simplefilter("ignore")
rows = [
    {"x": 1 + i % 7, "group": "abc"[i % 3], "y": "yes" if i * i % 11 < 4 else "no"}
    for i in range(60)
]
for options in [
    {"target": "y", "cv": 3},
    {"formula": "y ~ log(x) * group + I(x^2)", "ci": "profile"},
    {"target": "group", "l1": "auto"},
    {"target": "x", "model": "linear", "robust": True},
]:
    model = purelogit.fit(rows, **options)
    assert len(model.predict(rows)) == 60 and model.summary() and purelogit.evaluate(model, rows)
X = [[row["x"]] for row in rows]
y = [int(row["x"] > 3) for row in rows]
for estimator in (LogisticRegression(), LinearRegression()):
    estimator.fit(X, y).partial_fit(X, y).predict(X)
"""
REPORT = """
modules = {"threading", "subprocess", "socket", "multiprocessing", "ctypes"} & set(sys.modules)
print(json.dumps([sorted(events - {"exec by import"}), sorted(modules)]))
"""


def run_audited(workload, directory, library=ROOT):
    """Return the audit events of `workload`, and the concurrency modules that it imported."""
    script = AUDIT_HOOK + workload + REPORT
    process = run_python("-B", "-c", script, SMALL_MODEL, cwd=directory, library=library)
    return json.loads(get_output(process))


def test_core_has_no_side_effects_and_executes_no_code(tmp_path):
    library = write_bundle(tmp_path / "lib", form="file")
    assert run_audited(CORE_WORKLOAD, tmp_path, library) == [[], []]


def test_full_package_executes_code_only_to_define_its_classes(tmp_path):
    events, modules = run_audited(CORE_WORKLOAD + FULL_WORKLOAD, tmp_path)
    assert events == ["exec by class definition"]
    if sys.version_info >= (3, 15):  # earlier versions ignore __lazy_modules__
        assert modules == []
    assert not list(tmp_path.iterdir())


def test_audit_hook_detects_each_kind_of_event(tmp_path):
    workload = "model.save('model.json')\neval('1')\nimport socket\nsocket.socket().close()\n"
    events, modules = run_audited(CORE_WORKLOAD + workload, tmp_path)
    assert {"write", "exec by other", "os.rename", "socket.__new__"} <= set(events)
    assert "socket" in modules


@pytest.mark.slow
def test_known_answers_without_site_packages(tmp_path):
    assert_checks_passed(run_python(KNOWN_ANSWERS, cwd=tmp_path, library=ROOT), JOB_CHECKS[None])
    process = run_python("-m", "tests.runtimes.estimator_answers", cwd=tmp_path, library=ROOT)
    assert_checks_passed(process, ESTIMATOR_CHECKS)
