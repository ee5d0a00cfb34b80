"""The output of commands: results on standard output, notes and progress on standard error."""

from __future__ import annotations

__lazy_modules__ = ["json", "typing", "purelogit.files", "purelogit.reporting.formatting"]

import io
import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self, TextIO

from ..core.errors import Diagnostic
from ..files import check_output_path, open_atomic
from ..reporting.formatting import escape_unprintable
from .flags import format_flag

PROGRESS_DELAY_SECONDS = 0.5  # shorter work shows no progress


def print_json(data: object) -> None:
    """Print `data` as JSON."""
    print(json.dumps(data, indent=1, allow_nan=False))


def print_notes(notes: Iterable[Diagnostic | str]) -> None:
    """Print each of `notes` to standard error, with its options as flags."""
    for note in notes:
        text = note if isinstance(note, str) else note.render(format_flag)
        print_to_stderr(f"Note: {escape_unprintable(text)}")


def print_to_stderr(message: str) -> None:
    """Print `message` to standard error, or nowhere if that is closed."""
    if sys.stderr is None:  # `print` would fall back to standard output, and corrupt the result
        return
    try:
        print(message, file=sys.stderr, flush=True)
    except OSError:
        sys.stderr = None  # or Python's flush at exit fails too, and changes the exit status


def is_standard_stream(path: str | None) -> bool:
    """Return True if the argument `path` is absent or is "-"."""
    return path is None or path == "-"


@contextmanager
def open_output(path: str | None) -> Iterator[TextIO]:
    """Yield the file `path`, written atomically, or standard output for None or "-".

    Either one is UTF-8 in any locale, and translates no line endings.
    """
    if path is not None and path != "-":
        with open_atomic(path) as file:
            yield file
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout


def write_output(text: str, path: str | None, *input_paths: str) -> None:
    """Write `text` to `open_output(path)`. `path` may not be one of `input_paths`."""
    if not is_standard_stream(path):
        check_output_path(path, *input_paths)
    with open_output(path) as file:
        file.write(text)


class ProgressLine:
    """A progress callback that overwrites one line of the terminal, and clears it on exit."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._width = 0

    def __call__(self, message: str) -> None:
        elapsed_seconds = time.monotonic() - self._start_time
        if elapsed_seconds > PROGRESS_DELAY_SECONDS and sys.stderr and sys.stderr.isatty():
            self._write_line(message + " ...")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._width:
            self._write_line("")

    def _write_line(self, text: str) -> None:
        print("\r" + text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)
