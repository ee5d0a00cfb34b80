"""Worker processes that each keep a fixed subset of some items, and run tasks on them.

Only `parallel` imports this module. Before Python 3.15 that import is eager, also on Pyodide, so
the top of this module must not import the parts of `multiprocessing` that Pyodide lacks.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from multiprocessing.process import BaseProcess
from typing import Any, Literal, Protocol

type StartMethod = Literal["fork", "spawn"]
type ItemsByIndex = dict[int, object]
type Message = Any  # whatever the other end of a pipe has pickled
type Context = Any  # the classes of multiprocessing's contexts differ by platform


class Connection(Protocol):
    """One end of a `multiprocessing.Pipe`."""

    def send(self, message: Message, /) -> None:
        """Pickle `message` and write it."""

    def recv(self) -> Message:
        """Return the next message, or raise EOFError if the other end is closed."""

    def close(self) -> None:
        """Close this end."""


def select_start_method() -> StartMethod:
    """Return "fork", which copies nothing, if it is safe and the program chose no other method."""
    # A child inherits the locks that other threads hold. Linux lists the threads of native
    # libraries such as Polars too, which the threading module does not know.
    is_fork_safe = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    program_choice = multiprocessing.get_start_method(allow_none=True)
    return "fork" if is_fork_safe and program_choice in (None, "fork") else "spawn"


class ProcessPool:
    """A pool in which worker `i % size` keeps item `i`. The parent only collects the results."""

    def __init__(self, items: Sequence[object]) -> None:
        self.items = items
        self._processes: list[BaseProcess] = []
        self._connections: list[Connection] = []
        self._unsent_items: list[tuple[Connection, ItemsByIndex]] = []

    def start(self, size: int, start_method: StartMethod) -> None:
        """Start `size` workers. Raise ImportError or OSError if this host cannot."""
        if multiprocessing.current_process().daemon:
            raise OSError("a daemon process cannot have child processes")
        for worker_index in range(size):
            indices = range(worker_index, len(self.items), size)
            self._start_worker({index: self.items[index] for index in indices}, start_method)

    def run[R](
        self, task: Callable[..., R], args: Sequence[object], start_index: int
    ) -> Iterator[R]:
        """Return an iterator of `task(item, *args)` for the items from `start_index` on, in order.

        It raises the first exception of a task, or ChildProcessError if a worker has exited.
        """
        with _detect_worker_exit():
            for connection, items in self._unsent_items:
                connection.send(items)
            self._unsent_items = []
            for connection in self._connections:
                connection.send((task, args, start_index))

        for index in range(start_index, len(self.items)):
            with _detect_worker_exit():
                result, error = self._connections[index % len(self._connections)].recv()
            if error is not None:
                raise error
            yield result

    def stop(self) -> None:
        """Kill the workers and wait for them to exit."""
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        for connection in self._connections:
            connection.close()

    def _start_worker(self, items: ItemsByIndex, start_method: StartMethod) -> None:
        context: Context = multiprocessing.get_context(start_method)
        parent_end, worker_end = context.Pipe()
        self._connections.append(parent_end)

        inherited_items = items if start_method == "fork" else None
        if inherited_items is None:
            # `start` hangs if a spawned process dies with large arguments unread.
            self._unsent_items.append((parent_end, items))
        process = context.Process(
            target=_serve_tasks, args=(worker_end, inherited_items), daemon=True
        )
        # A broken pipe means that the worker has already exited, which `run` reports.
        with closing(worker_end), _mask_sigint(start_method), suppress(BrokenPipeError):
            try:
                process.start()
            except RuntimeError as error:
                if start_method == "fork":
                    raise OSError("a subinterpreter cannot fork") from error
                raise
            self._processes.append(process)


@contextmanager
def _detect_worker_exit() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise ChildProcessError("the pipe to a worker process is closed") from error


@contextmanager
def _mask_sigint(start_method: StartMethod) -> Iterator[None]:
    """Defer Ctrl-C, so that it cannot reach a new worker before that worker ignores it."""
    if sys.platform == "win32":
        yield
        return
    if start_method == "spawn":
        # The first spawn would start the resource tracker, which unblocks SIGINT.
        import_module("multiprocessing.resource_tracker").ensure_running()
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _serve_tasks(connection: Connection, inherited_items: ItemsByIndex | None) -> None:
    """Run a worker: send a (result, error) pair for each of its items, for every task received."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it, and kills the workers
    threading.Thread(target=_terminate_with_parent, daemon=True).start()
    with suppress(EOFError, OSError, MemoryError):  # the parent, if it is alive, reports the exit
        items = connection.recv() if inherited_items is None else inherited_items
        while True:
            task, args, start_index = connection.recv()
            for index, item in items.items():
                if index >= start_index:
                    connection.send(_run_task(task, item, args))


def _run_task(
    task: Callable[..., object], item: object, args: Sequence[object]
) -> tuple[object, Exception | None]:
    try:
        return task(item, *args), None
    except Exception as error:
        return None, error


def _terminate_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
