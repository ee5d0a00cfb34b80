"""Running the command line, in this process or in a new one."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from purelogit.cli import main
from tests.support.paths import ROOT


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run_cli(*arguments):
    """Run `purelogit ARGUMENTS` in this process, and return its status and output."""
    stdout = io.StringIO()
    stderr = io.StringIO()
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_request:  # raised by argparse
            status = exit_request.code
    return CommandResult(status, stdout.getvalue(), stderr.getvalue())


def run_cli_json(*arguments):
    """Run `purelogit ARGUMENTS --json`, assert that it succeeds, and return the parsed output."""
    result = run_cli(*arguments, "--json")
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def run_process(command, cwd=None, stdin=None, **variables):
    """Run a program with extra environment variables, and return the CompletedProcess."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=environment,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def run_cli_process(*arguments, cwd=None, stdin=None, **variables):
    """Run `python -m purelogit ARGUMENTS` in a new process, and return the CompletedProcess."""
    command = [sys.executable, "-m", "purelogit", *arguments]
    return run_process(command, cwd, stdin, PYTHONPATH=ROOT, **variables)


def get_output(process):
    """Assert that a CompletedProcess succeeded, and return its standard output."""
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout
