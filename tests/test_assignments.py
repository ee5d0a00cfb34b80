"""Each script of docs/assignments.md is short, prints what the page shows, and draws its figure."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.support.paths import ROOT

PAGE = (ROOT / "docs" / "assignments.md").read_text(encoding="utf-8")
ASSIGNMENTS = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "expected_output"), ASSIGNMENTS, ids=["polynomial", "newton", "sgd", "softmax"]
)
def test_assignment_runs_from_file_to_plot(script, expected_output, tmp_path, monkeypatch, capsys):
    assert len(script.splitlines()) < 25
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec(script, {})
    assert capsys.readouterr().out == expected_output
    (figure_path,) = tmp_path.glob("*.svg")
    assert ElementTree.parse(figure_path).getroot().tag.endswith("svg")
