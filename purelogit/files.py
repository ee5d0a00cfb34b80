"""Output files: atomic writes, and checks that an output does not overwrite an input."""

from __future__ import annotations

__lazy_modules__ = ["signal"]

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import TextIO

from .core.errors import DataError

STDIN_PATH = "-"
STDIN_DESCRIPTOR = 0
DESCRIPTOR_DIRECTORY = "/dev/fd"
TERMINATION_SIGNAL_NAMES = ("SIGTERM", "SIGHUP")  # Windows has only the first

type FilePath = str | os.PathLike[str]


@contextmanager
def open_atomic(path: FilePath) -> Iterator[TextIO]:
    """Return a context manager for a UTF-8 file that replaces `path` when its block ends.

    The text goes to a temporary file in the same directory. If the block raises or the process is
    terminated, that file is removed and `path` is unchanged. A pipe, a device or an open file
    descriptor such as /dev/stdout cannot be replaced, so it is written directly.
    """
    descriptor = _find_descriptor(path)
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        # Opening a descriptor by its path would truncate the file that the shell appends to.
        with _open_text(path if descriptor is None else descriptor, reported_path=path) as file:
            yield file
        return

    destination = os.path.realpath(path)
    # `tempfile` would create the file with mode 0o600, where a new file must follow the umask.
    temporary_path = f"{destination}.{os.urandom(8).hex()}.tmp"
    with _remove_on_exit(temporary_path):
        with _open_text(temporary_path, reported_path=path) as file:
            with _report_errors_for(path):
                if os.path.isfile(destination):
                    os.chmod(temporary_path, os.stat(destination).st_mode)
            yield file
            with _report_errors_for(path):
                file.flush()
                os.fsync(file.fileno())
        with _report_errors_for(path):
            os.replace(temporary_path, destination)


def write_text(path: FilePath, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8, with its line endings unchanged."""
    with open_atomic(path) as file:
        file.write(text)


def check_output_path(path: str | None, *other_paths: str | None) -> None:
    """Raise DataError if the directory of `path` is absent, or `path` is one of `other_paths`.

    A path of None is ignored. Among `other_paths`, "-" means standard input.
    """
    if path is None:
        return
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise DataError(
            "output_directory_not_found",
            "cannot write {path}: its directory does not exist",
            path=path,
        )
    for other_path in other_paths:
        if other_path is not None and _is_same_file(path, other_path):
            raise DataError(
                "output_overwrites_input",
                "writing {path} would overwrite a file that this command uses: choose another path",
                path=path,
            )


def _find_descriptor(path: FilePath) -> int | None:
    """Return the file descriptor that `path` names, directly or through links, or None."""
    if not os.path.exists(path):  # which also rules out a cycle of links
        return None
    directory, name = os.path.split(path)
    if name.isdigit() and os.path.realpath(directory) == os.path.realpath(DESCRIPTOR_DIRECTORY):
        return int(name)
    if os.path.islink(path):
        return _find_descriptor(os.path.join(directory, os.readlink(path)))
    return None


@contextmanager
def _remove_on_exit(path: str) -> Iterator[None]:
    """Remove any file `path` when the block ends, or when a signal ends the process inside it."""

    def remove_file() -> None:
        if os.path.exists(path):
            os.remove(path)

    def terminate_process(number: int, frame: FrameType | None) -> None:
        remove_file()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as stack:
        for number in signal.Signals:
            # A host program's own handler stays, and decides what the signal means.
            if (
                number.name in TERMINATION_SIGNAL_NAMES
                and signal.getsignal(number) == signal.SIG_DFL
            ):
                with suppress(ValueError):  # only the main thread may set a handler
                    signal.signal(number, terminate_process)
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        stack.callback(remove_file)
        yield


@contextmanager
def _open_text(path: FilePath | int, reported_path: FilePath) -> Iterator[TextIO]:
    """Open `path`, or a descriptor. An error in opening or closing it names `reported_path`."""
    with _report_errors_for(reported_path):
        owns_descriptor = not isinstance(path, int)
        file = open(path, "w", encoding="utf-8", newline="", closefd=owns_descriptor)  # noqa: SIM115
    try:
        yield file
    finally:
        with _report_errors_for(reported_path):
            file.close()


@contextmanager
def _report_errors_for(path: FilePath) -> Iterator[None]:
    """Make an OSError in the block name `path`, which the caller knows, not a temporary file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _is_same_file(path: str, other_path: str) -> bool:
    try:
        status = os.stat(path)
        other_status = os.stat(STDIN_DESCRIPTOR if other_path == STDIN_PATH else other_path)
        if status.st_ino != 0:  # some network and cloud drives give every file inode 0
            return os.path.samestat(status, other_status)
    except OSError:
        pass  # two outputs that do not exist yet can still have the same path
    return _normalize_path(path) == _normalize_path(other_path)


def _normalize_path(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))
