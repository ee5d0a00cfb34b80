"""The package works from a wheel and from a zipapp, where its files are inside an archive."""

import json
import shutil
import sys

import pytest

from purelogit.export.bundle import render_single_file
from tests.support.cli import get_output, run_process
from tests.support.paths import IRIS, ROOT
from tests.support.runtimes import build_wheel, run_python

pytestmark = pytest.mark.slow


@pytest.mark.external
def test_wheel_writes_the_same_bundle(tmp_path):
    process = run_python("-m", "purelogit", "bundle", cwd=tmp_path, library=build_wheel(tmp_path))
    assert get_output(process) == render_single_file()


def build_documented_zipapp(clone):
    """Run the commands of docs/embedding.md in a copy of the package, and return the zipapp."""
    page = (ROOT / "docs/embedding.md").read_text(encoding="utf-8")
    blocks = [block.split("```")[0] for block in page.split("```sh\n")[1:]]
    (commands,) = [block for block in blocks if "-m zipapp" in block]
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "purelogit", clone / "purelogit", ignore=ignore)
    commands = commands.replace("python3 -m", f'"{sys.executable}" -m')
    get_output(run_process(["sh", "-ec", commands], clone))
    return clone / "purelogit.pyz"


def test_documented_zipapp_runs_the_commands(tmp_path):
    zipapp = build_documented_zipapp(tmp_path / "clone")

    def run_zipapp(*arguments):
        return run_python(zipapp, *arguments, cwd=tmp_path)

    assert get_output(run_zipapp("bundle")) == render_single_file()
    fit_output = get_output(run_zipapp("fit", IRIS, "--l2", "1", "--json", "--save", "model.json"))
    assert json.loads(fit_output)["n_obs"] == 150
    assert len(get_output(run_zipapp("predict", "model.json", IRIS)).splitlines()) == 151
    assert "def predict_proba" in get_output(run_zipapp("export", "model.json", "--to", "python"))
    assert run_zipapp("fit", "absent.csv").returncode == 2
