"""A pytest plugin that replaces every core module with the bundle at PURELOGIT_TEST_BUNDLE."""

import importlib.util
import os
import sys


def pytest_load_initial_conftests():
    from purelogit.export.bundle import WHOLE_CORE

    for name in [name for name in sys.modules if name.split(".")[0] == "purelogit"]:
        del sys.modules[name]
    spec = importlib.util.spec_from_file_location("bundle", os.environ["PURELOGIT_TEST_BUNDLE"])
    bundle = sys.modules["bundle"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(bundle)
    for name in WHOLE_CORE.module_names:
        if name.startswith("core."):
            sys.modules[f"purelogit.{name}"] = bundle


def pytest_terminal_summary(terminalreporter):
    from purelogit import Matrix

    terminalreporter.write_line(f"Matrix is defined in {Matrix.__init__.__code__.co_filename}")
