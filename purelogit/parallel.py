"""Running work in several processes, once there is enough of it to repay their start-up.

Results arrive in the order of the items, and so does the first error. Only the run time depends on
where an item is processed, so a timer may decide that.
"""

from __future__ import annotations

__lazy_modules__ = ["purelogit._process_pool"]

import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import call
from time import perf_counter
from typing import Protocol, Self

from ._process_pool import ProcessPool, select_start_method
from .core.errors import Diagnostic, Option
from .options import PROCESS_COUNT, make_option_error, parse_option

# The estimated work that justifies one more process. A spawned one also starts an interpreter and
# receives a copy of its items.
MIN_SECONDS_PER_FORK = 0.01
MIN_SECONDS_PER_SPAWN = 0.3
MIN_POOL_SIZE = 2
FORKS_PER_IMPORT = 2  # the cost of importing multiprocessing

type ProgressCallback = Callable[[str], object]


class FitExecutor(Protocol):
    """The part of `concurrent.futures.Executor` that runs independent fits."""

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]:
        """Return an iterator of `function(item)` for each item, in order."""


class WorkerError(ChildProcessError):
    """A worker process exited before it returned its results."""

    @property
    def diagnostic(self) -> Diagnostic:
        """The cause, with the option that avoids it."""
        return _describe_worker_exit()


class LocalExecutor:
    """An executor that starts up to `max_process_count` processes when the work repays them.

    It has the `map` and `shutdown` of `concurrent.futures.Executor`. `ProcessPoolExecutor` would
    add 20 ms to each run, pickle the rows for every task, and could not keep a block of rows in
    one process.
    """

    def __init__(self, max_process_count: int) -> None:
        self._max_process_count = max_process_count
        self._pool: ProcessPool | None = None
        self._is_serial = False

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T], /) -> Generator[R]:
        """Return a generator of `function(item)` for each item. Closing it stops the workers."""
        # A forked worker inherits these calls, so neither the function nor an item is pickled.
        calls = [partial(function, item) for item in items]
        yield from self.map_resident(call, calls, (), pass_count=1)
        if self._get_pool(calls) is not None:
            self._stop_pool()

    def map_resident[R](
        self,
        task: Callable[..., R],
        items: Sequence[object],
        args: Sequence[object],
        pass_count: int,
    ) -> Iterator[R]:
        """Return an iterator of `task(item, *args)`. Workers keep `items` for the next call.

        Items run in this process until their timing shows that a pool would repay its start-up
        over `pass_count` such calls.
        """
        start_time = perf_counter()
        for index, item in enumerate(items):
            pool = self._get_pool(items)
            if pool is not None:
                yield from self._run_in_pool(pool, task, args, index)
                return
            yield task(item, *args)

            remaining_count = len(items) - index - 1
            max_pool_size = min(self._max_process_count, remaining_count)
            if max_pool_size >= MIN_POOL_SIZE and not self._is_serial:
                seconds_per_item = (perf_counter() - start_time) / (index + 1)
                remaining_seconds = pass_count * remaining_count * seconds_per_item
                self._try_start_pool(items, max_pool_size, remaining_seconds)

    @contextmanager
    def run_serially(self) -> Iterator[None]:
        """Return a context in which all work stays in the process that requests it."""
        was_serial = self._is_serial
        self._is_serial = True
        try:
            yield
        finally:
            self._is_serial = was_serial

    def shutdown(self) -> None:
        """Stop the worker processes. Later work runs in this process."""
        self._stop_pool()
        self._max_process_count = 1

    def _get_pool(self, items: Sequence[object]) -> ProcessPool | None:
        """Return the pool if its workers hold this very sequence and can take a task."""
        if self._pool is None or self._is_serial or self._pool.items is not items:
            return None
        return self._pool

    def _try_start_pool(self, items: Sequence[object], max_size: int, seconds: float) -> None:
        """Replace the pool with one for `items`, if `seconds` of work justify two processes."""
        import_cost = 0 if "multiprocessing" in sys.modules else FORKS_PER_IMPORT
        if seconds < MIN_SECONDS_PER_FORK * (MIN_POOL_SIZE + import_cost):
            return
        try:
            start_method = select_start_method()
            min_seconds = MIN_SECONDS_PER_FORK if start_method == "fork" else MIN_SECONDS_PER_SPAWN
            pool_size = int(min(max_size, seconds / min_seconds))
            if pool_size >= MIN_POOL_SIZE:
                self._stop_pool()
                self._pool = ProcessPool(items)
                # A forked worker inherits the serial state, so it starts no pool of its own.
                with self.run_serially():
                    self._pool.start(pool_size, start_method)
        except (ImportError, OSError):  # this host has no processes, or has reached its limit
            self.shutdown()

    def _run_in_pool[R](
        self, pool: ProcessPool, task: Callable[..., R], args: Sequence[object], start_index: int
    ) -> Iterator[R]:
        # After any exception, the unread results would be mistaken for those of the next task.
        try:
            with self.run_serially():
                yield from pool.run(task, args, start_index)
        except ChildProcessError:
            self._stop_pool()
            raise WorkerError(_describe_worker_exit().render()) from None
        except BaseException:
            self._stop_pool()
            raise

    def _stop_pool(self) -> None:
        pool = self._pool
        self._pool = None
        if pool is not None:
            pool.stop()


class Workers:
    """Where one fit runs its work: local processes, the caller's executor, and a progress callback.

    The processes stop at the end of the `with` block, and `executor` is left open. A pickled copy
    is serial and reports no progress.
    """

    def __init__(
        self,
        process_count: int = 1,
        executor: FitExecutor | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        parse_option("jobs", process_count, PROCESS_COUNT)
        # Many objects have a `map`, so `submit` is what identifies an Executor.
        if executor is not None and not hasattr(executor, "submit"):
            raise make_option_error("executor", "a concurrent.futures.Executor", executor)
        self._local_executor = LocalExecutor(int(process_count))
        self._executor = executor
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._local_executor.shutdown()
        self._executor = None

    def __reduce__(self) -> tuple[object, ...]:
        return Workers, ()

    def report_progress(self, message: str) -> None:
        """Pass `message` to the progress callback, if there is one."""
        if self._progress is not None:
            self._progress(message)

    def map_fits[T, R](self, function: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
        """Return `function(item)` for each independent fit, reporting "`label` 1 of 5" and so on.

        The fits may run on another machine, so `function` and `items` must be picklable.
        """
        executor = self._executor
        progress = self._progress or _skip_progress
        # A fit may call this method itself. Such inner fits report no progress, and must not wait
        # for the executor that is running them.
        with self._remove_executor_and_progress():
            if executor is None:
                return _collect_fits(self._local_executor, function, items, label, progress)
            with self._local_executor.run_serially():
                return _collect_fits(executor, function, items, label, progress)

    def map_chunks[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
        """Return a generator of `function(item)`, computed on this machine. It may be closed."""
        return self._local_executor.map(function, items)

    def map_blocks[R](
        self,
        task: Callable[..., R],
        blocks: Sequence[object],
        args: Sequence[object] = (),
        pass_count: int = 1,
    ) -> Iterator[R]:
        """Return an iterator of `task(block, *args)` for each block, computed on this machine.

        A block stays in its worker for later calls with the same `blocks` object. `pass_count` is
        the expected number of such calls.
        """
        return self._local_executor.map_resident(task, blocks, args, pass_count)

    @contextmanager
    def _remove_executor_and_progress(self) -> Iterator[None]:
        """Remove the executor and the progress callback until the block ends."""
        executor = self._executor
        progress = self._progress
        self._executor = None
        self._progress = None
        try:
            yield
        finally:
            self._executor = executor
            self._progress = progress


SERIAL = Workers()


def count_available_cpus() -> int:
    """Return the number of CPUs that this process may run on, or that PYTHON_CPU_COUNT sets."""
    if sys.version_info >= (3, 13):
        return os.process_cpu_count() or 1
    # Python 3.12 has neither that function nor that variable.
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _describe_worker_exit() -> Diagnostic:
    return Diagnostic(
        "worker_exited",
        "a worker process ended early, perhaps for lack of memory: try {jobs}. (A script that "
        "starts processes must keep its work under if __name__ == '__main__'.)",
        Option("jobs", 1),
    )


def _collect_fits[T, R](
    executor: FitExecutor,
    function: Callable[[T], R],
    items: Sequence[T],
    label: str,
    progress: ProgressCallback,
) -> list[R]:
    results = []
    progress(f"{label} 1 of {len(items)}")
    for result in executor.map(function, items):
        results.append(result)
        next_number = min(len(results) + 1, len(items))
        progress(f"{label} {next_number} of {len(items)}")
    return results


def _skip_progress(message: str) -> None:
    pass
