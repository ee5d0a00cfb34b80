"""Hypothesis profiles, shared fixtures, and the option that turns a skipped test into a failure."""

import pytest
from hypothesis import HealthCheck, settings

# Seeded and short by default. `--hypothesis-profile=thorough` searches further, at random.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=1000
)
settings.load_profile("quick")

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(autouse=True, scope="session")
def single_process():
    """Default to `--jobs 1` here, because a fork warns once a test has started native threads."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("purelogit.cli.fit.count_available_cpus", lambda: 1)
        yield


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nFAILED: --no-skips was given, and some tests were skipped", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
