"""What all commands share: help, exit statuses, and closed streams."""

import os
import shlex
import sys

import pytest

from purelogit import __version__
from purelogit.cli import COMMANDS
from tests.support.cli import get_output, run_cli, run_process
from tests.support.paths import PENGUINS, ROOT


def test_no_arguments_prints_every_command():
    status, stdout, _ = run_cli()
    assert status == 0
    assert all(name in stdout for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_help(name):
    status, stdout, _ = run_cli(name, "--help")
    assert status == 0
    assert f"purelogit {name}" in stdout


def test_version_is_printed():
    assert run_cli("--version") == (0, f"purelogit {__version__}\n", "")


def test_only_the_selected_command_is_imported():
    code = (
        "import sys; from purelogit.cli import main; main(['export', 'absent.json', '--to', 'c']);"
        "print(*sys.modules)"
    )
    modules = get_output(run_process([sys.executable, "-c", code], ROOT)).split()
    assert [name for name in COMMANDS if f"purelogit.cli.{name}" in modules] == ["export"]


def test_memory_error_prints_one_message(monkeypatch):
    def raise_memory_error(*arguments, **keywords):
        raise MemoryError

    monkeypatch.setattr("purelogit.cli.fit.read_table", raise_memory_error)
    status, _, stderr = run_cli("fit", "any.csv")
    assert status == 2
    assert stderr.startswith("purelogit: ran out of memory.")


@pytest.mark.skipif(os.name != "posix", reason="closes a file descriptor from a shell")
@pytest.mark.slow
def test_closed_stream_gives_no_traceback_and_no_corrupt_csv(tmp_path):
    model_path = tmp_path / "model.json"
    run_cli("fit", PENGUINS, "--target", "sex", "--save", model_path)

    def run_predict(redirection):
        command = [sys.executable, "-m", "purelogit", "predict", str(model_path), str(PENGUINS)]
        return run_process(["sh", "-c", f"{shlex.join(command)} {redirection}"], ROOT)

    expected = run_predict("")
    assert "got no prediction" in expected.stderr
    without_stderr = run_predict("2>&-")
    assert (without_stderr.stdout, without_stderr.returncode) == (expected.stdout, 0)
    without_stdout = run_predict(">&-")
    assert (without_stdout.returncode, without_stdout.stderr.count("\n")) == (2, 1)
    assert "closed" in without_stdout.stderr
