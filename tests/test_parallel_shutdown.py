"""However a parallel run ends, it prints one message, and leaves no process and no file."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.cli import run_process
from tests.support.parallel import FORCE_WORKERS, generate_csv_lines, start_script
from tests.support.paths import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="processes are listed in /proc"),
]

TIMEOUT = 60  # seconds
JOB_COUNT = 3
CLI_SCRIPT = """
import signal, purelogit.cli
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
sys.exit(purelogit.cli.main())
"""


class RunningFit(NamedTuple):
    process: subprocess.Popen
    worker_id: int


def list_group_processes(group_id):
    """Return the command line of each live process in a process group, by process id."""
    commands = {}
    for directory in Path("/proc").glob("[0-9]*"):
        try:
            state, _, process_group = (
                (directory / "stat").read_text().rpartition(")")[2].split()[:3]
            )
            if int(process_group) == group_id and state != "Z":
                commands[int(directory.name)] = (directory / "cmdline").read_text()
        except OSError:  # the process has exited
            continue
    return commands


def list_worker_ids(parent_id):
    return [
        process_id
        for process_id, command in list_group_processes(parent_id).items()
        if process_id != parent_id and "resource_tracker" not in command
    ]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(params=["fork", "spawn"])
def running_fit(request, tmp_path):
    """A long cross-validation whose workers have started. Afterwards nothing may remain of it."""
    (tmp_path / "t.csv").write_text("\n".join(generate_csv_lines(1000)))
    arguments = ["fit", "t.csv", "--cv", 1000, "--firth", "--jobs", JOB_COUNT, "--save", "m.json"]
    worker_ids = []

    def has_all_workers():
        worker_ids[:] = list_worker_ids(process.pid)
        return len(worker_ids) >= JOB_COUNT

    with start_script(
        request.param, CLI_SCRIPT, *arguments, cwd=tmp_path, start_new_session=True
    ) as process:
        try:
            wait_until(has_all_workers)
            yield RunningFit(process, worker_ids[-1])
            wait_until(lambda: not list_group_processes(process.pid))
            assert os.listdir(tmp_path) == ["t.csv"]
        finally:
            if list_group_processes(process.pid):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("delay", [0, 0.3])
def test_ctrl_c_prints_one_message(running_fit, delay):
    time.sleep(delay)
    os.killpg(running_fit.process.pid, signal.SIGINT)  # as a terminal does
    assert running_fit.process.communicate(timeout=TIMEOUT) == ("", "purelogit: interrupted\n")
    assert running_fit.process.returncode == 130


@pytest.mark.parametrize("delay", [0, 0.3])
def test_killed_worker_prints_one_message(running_fit, delay):
    time.sleep(delay)
    os.kill(running_fit.worker_id, signal.SIGKILL)
    stdout, stderr = running_fit.process.communicate(timeout=TIMEOUT)
    assert (running_fit.process.returncode, stdout, stderr.count("\n")) == (2, "", 1)
    assert "worker process" in stderr
    assert "--jobs 1" in stderr


def test_workers_exit_when_parent_is_killed(running_fit):
    time.sleep(0.3)
    running_fit.process.kill()
    assert running_fit.process.communicate(timeout=TIMEOUT) == ("", "")


def test_error_of_unguarded_script_names_main_guard(tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(generate_csv_lines(300)))
    (tmp_path / "script.py").write_text(
        "import multiprocessing\n"
        "multiprocessing.set_start_method('spawn', force=True)\n"
        f"{FORCE_WORKERS}\n"
        "purelogit.fit('t.csv', cv=5, jobs=2)\n"
    )
    process = run_process([sys.executable, "script.py"], cwd=tmp_path, PYTHONPATH=ROOT)
    assert "__name__ == '__main__'" in process.stderr.splitlines()[-1]
