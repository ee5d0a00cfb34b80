"""`Workers`: the order of results and errors, when processes start, and when they stop."""

import multiprocessing
import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import add

import pytest

import purelogit
from purelogit import parallel
from purelogit.parallel import Workers
from tests.support.cli import get_output, run_process
from tests.support.diagnostics import assert_raises_code, get_suggested_options
from tests.support.parallel import FORCE_WORKERS
from tests.support.paths import PENGUINS, ROOT, TWO_CLASSES


@pytest.fixture
def workers(monkeypatch):
    """Workers that start two processes after the first item, however little work it was."""
    monkeypatch.setattr(parallel, "MIN_SECONDS_PER_FORK", 1e-12)
    monkeypatch.setattr(parallel, "MIN_SECONDS_PER_SPAWN", 1e-12)
    monkeypatch.syspath_prepend(ROOT)  # a spawned worker imports this module
    children_before = multiprocessing.active_children()
    with Workers(2) as workers:
        yield workers
    assert multiprocessing.active_children() == children_before


def get_process_id(item):
    return os.getpid()


def terminate_process_unless_zero(item):
    if item != 0:
        signal.raise_signal(signal.SIGTERM)


def test_results_keep_order_of_items(workers):
    assert workers.map_fits(abs, range(0, -7, -1), "fold") == list(range(7))


def test_first_item_is_timed_in_this_process_and_others_alternate_between_workers(workers):
    first, *others = workers.map_chunks(get_process_id, range(5))
    assert first == os.getpid()
    assert others[:2] == others[2:]
    assert len({first, *others}) == 3


def test_small_work_starts_no_process():
    with Workers(4) as workers:
        assert set(workers.map_chunks(get_process_id, range(50))) == {os.getpid()}


def test_blocks_stay_in_their_workers_between_passes(workers):
    blocks = [1, 2, 3, 4]
    first_pass = list(workers.map_blocks(get_process_id, blocks))
    assert list(workers.map_blocks(add, blocks, args=[10])) == [11, 12, 13, 14]
    third_pass = list(workers.map_blocks(get_process_id, blocks))
    assert third_pass[1:] == first_pass[1:]
    assert os.getpid() not in third_pass


def test_first_error_in_item_order_is_raised(workers):
    with pytest.raises(ValueError, match="'first'"):
        workers.map_fits(int, ["1", "2", "first", "second"], "fold")
    assert workers.map_fits(int, ["5", "6", "7"], "fold") == [5, 6, 7]


def test_closing_generator_stops_workers(workers):
    children_before = multiprocessing.active_children()
    results = workers.map_chunks(abs, range(9))
    assert [next(results), next(results)] == [0, 1]
    results.close()
    assert multiprocessing.active_children() == children_before


def test_killed_worker_raises_child_process_error(workers):
    with assert_raises_code("worker_exited", ChildProcessError) as caught:
        workers.map_fits(terminate_process_unless_zero, range(4), "fold")
    assert get_suggested_options(caught.value.diagnostic) == {"jobs": 1}


def test_host_without_processes_runs_serially(workers, monkeypatch):
    monkeypatch.setitem(sys.modules, "multiprocessing.connection", None)  # as on Pyodide
    assert set(workers.map_chunks(get_process_id, range(5))) == {os.getpid()}
    serial_model = purelogit.fit(TWO_CLASSES, cv=4)
    assert purelogit.fit(TWO_CLASSES, cv=4, jobs=2).cv == serial_model.cv


def test_nested_fits_use_neither_executor_nor_progress():
    messages = []
    # With one thread, an inner fit that waited for the executor would deadlock.
    with ThreadPoolExecutor(1) as executor, Workers(1, executor, messages.append) as workers:

        def run_inner_fits(item):
            return sum(workers.map_fits(abs, [item, -item], "inner"))

        assert workers.map_fits(run_inner_fits, [1, 2], "fold") == [2, 4]
    assert messages == ["fold 1 of 2", "fold 2 of 2", "fold 2 of 2"]


def test_pickled_copy_is_serial_and_silent():
    messages = []
    with ThreadPoolExecutor(1) as executor:
        copy = pickle.loads(pickle.dumps(Workers(2, executor, messages.append)))
    assert copy.map_fits(get_process_id, range(3), "fold") == [os.getpid()] * 3
    assert messages == []


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 1.5}, {"jobs": True}, {"executor": 2}])
def test_invalid_option_is_named(options):
    with assert_raises_code("invalid_option") as caught:
        purelogit.fit(TWO_CLASSES, **options)
    assert get_suggested_options(caught.value.diagnostic).keys() == options.keys()


@pytest.mark.slow
def test_small_fit_does_not_import_process_pool_modules():
    script = "import sys, purelogit.cli as cli; cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "fit", PENGUINS, "--target", "sex"]
    modules = get_output(run_process(command, cwd=ROOT)).splitlines()[-1].split()
    assert "purelogit.parallel" in modules
    # Lazy imports need Python 3.15.
    unused = "multiprocessing" if sys.version_info >= (3, 15) else "multiprocessing.connection"
    assert unused not in modules


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_native_thread_prevents_forking():
    script = """
import faulthandler, threading
from purelogit._process_pool import select_start_method
print(select_start_method())
faulthandler.dump_traceback_later(60)  # starts a thread in C
print(threading.active_count(), select_start_method())
"""
    output = get_output(run_process([sys.executable, "-c", script], cwd=ROOT))
    assert output.split() == ["fork", "1", "spawn"]


@pytest.mark.slow
def test_subinterpreter_runs_jobs():
    pytest.importorskip("concurrent.interpreters")
    inner_script = f"""
import sys; sys.path.insert(0, {str(ROOT)!r})
{FORCE_WORKERS}
print(purelogit.fit({str(TWO_CLASSES)!r}, cv=4, jobs=2).cv["auc"], flush=True)
"""
    script = f"from concurrent import interpreters; interpreters.create().exec({inner_script!r})"
    output = get_output(run_process([sys.executable, "-c", script]))
    assert float(output) == purelogit.fit(TWO_CLASSES, cv=4).cv["auc"]


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info < (3, 13), reason="PYTHON_CPU_COUNT needs Python 3.13")
def test_cpu_count_follows_environment(monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "37")
    script = "from purelogit.parallel import count_available_cpus; print(count_available_cpus())"
    assert get_output(run_process([sys.executable, "-c", script], cwd=ROOT)).strip() == "37"
