"""The records of a run, which the `textbook` command uses even when it draws nothing."""

import sys

import pytest

from tests.support.cli import get_output, run_process
from tests.support.paths import ROOT

LIST_MODULES_SCRIPT = """
import sys
from purelogit.cli import main
main(["textbook", "linear", "--steps", "5"])
print(*sys.modules)
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports need Python 3.15")
def test_textbook_command_without_a_plot_imports_no_chart_module():
    process = run_process([sys.executable, "-S", "-c", LIST_MODULES_SCRIPT], cwd=ROOT)
    modules = get_output(process).splitlines()[-1].split()
    assert "purelogit.reporting.runs" in modules
    assert "purelogit.reporting.charts" not in modules
    assert "purelogit.reporting.svg" not in modules
