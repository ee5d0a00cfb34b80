"""Output files are replaced atomically, and never overwrite an input."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from purelogit.files import check_output_path, open_atomic, write_text
from tests.support.cli import run_process
from tests.support.diagnostics import assert_raises_code
from tests.support.paths import ROOT

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and /dev/fd")


def test_existing_file_is_unchanged_until_block_ends(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode

    with open_atomic(path) as file:
        file.write("é\r\n" * 9999)
        assert path.read_text() == "old"

    assert path.read_bytes() == "é\r\n".encode() * 9999
    assert path.stat().st_mode == mode
    assert os.listdir(tmp_path) == ["out.csv"]


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, ValueError, FileNotFoundError])
def test_exception_in_block_propagates_and_leaves_no_file(error_type, tmp_path):
    with pytest.raises(error_type, match="from the block"), open_atomic(tmp_path / "out") as file:
        file.write("partial")
        raise error_type("from the block")
    assert os.listdir(tmp_path) == []


def test_error_names_destination_not_temporary_file(tmp_path):
    path = tmp_path / "absent" / "out.csv"
    with pytest.raises(FileNotFoundError) as caught:
        write_text(path, "")
    assert caught.value.filename == str(path)


def test_device_is_written_directly():
    write_text(os.devnull, "text")
    assert not os.path.isfile(os.devnull)


@requires_posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_termination_leaves_no_temporary_file(name, tmp_path):
    script = (
        "import signal, sys, purelogit.files\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"  # nohup would have it ignored
        "with purelogit.files.open_atomic(sys.argv[1]):\n"
        f"    signal.raise_signal(signal.{name})"
    )
    process = run_process([sys.executable, "-c", script, tmp_path / "out"], ROOT)
    assert (process.returncode, os.listdir(tmp_path)) == (-signal.Signals[name], [])


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_signal_handler_is_preserved(handler, tmp_path):
    previous_handler = signal.signal(signal.SIGTERM, handler)
    write_text(tmp_path / "out", "")
    assert signal.signal(signal.SIGTERM, previous_handler) == handler


def test_file_is_written_from_another_thread(tmp_path):
    with ThreadPoolExecutor(1) as executor:
        executor.submit(write_text, tmp_path / "out", "text").result()
    assert (tmp_path / "out").read_text() == "text"


@requires_posix
def test_descriptor_that_appends_is_not_truncated(tmp_path):
    path = tmp_path / "log"
    path.write_text("old\n")
    with open(path, "a") as file:
        descriptor_path = f"/dev/fd/{file.fileno()}"
        (tmp_path / "link").symlink_to(descriptor_path)  # as /dev/stdout is
        write_text(descriptor_path, "first\n")
        write_text(tmp_path / "link", "second\n")
        file.write("last\n")
    assert path.read_text() == "old\nfirst\nsecond\nlast\n"


def test_output_in_absent_directory_is_rejected(tmp_path):
    with assert_raises_code("output_directory_not_found"):
        check_output_path(str(tmp_path / "absent" / "out.csv"))


def test_paths_are_compared_where_every_inode_is_zero(tmp_path, monkeypatch):
    real_stat = os.stat

    def get_status_without_inode(path, **keywords):
        mode, _, *other_fields = real_stat(path, **keywords)
        return os.stat_result([mode, 0, *other_fields])

    for name in "ab":
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "stat", get_status_without_inode)

    check_output_path("a", "b")
    with assert_raises_code("output_overwrites_input"):
        check_output_path("a", os.path.join(".", "a"))
