"""A figure or a page is never saved under the name of another image format, or of a PDF."""

import pytest

from purelogit import plots
from tests.support.cli import run_cli
from tests.support.diagnostics import assert_raises_code


@pytest.mark.parametrize("name", ["a.png", "a.PNG", "a.svg.jpg", "a.pdf", "a.webp", "a.svgz"])
def test_figure_is_not_saved_in_another_format(tmp_path, name):
    with assert_raises_code("unsupported_figure_format"):
        plots.sigmoid().save(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["a.svg", "a.SVG", "a.png.svg", "alpha_0.5", "figure"])
def test_figure_is_saved_under_any_other_name(tmp_path, name):
    plots.sigmoid().save(str(tmp_path / name))
    assert (tmp_path / name).read_text("utf-8").startswith("<svg")


@pytest.mark.parametrize(
    ("arguments", "suggested_name"),
    [(["textbook", "newton", "--plot"], "a.svg"), (["lesson", "-o"], "a.html")],
)
def test_commands_reject_an_image_name(tmp_path, arguments, suggested_name):
    result = run_cli(*arguments, tmp_path / "a.png")
    assert result.status != 0
    assert suggested_name in result.stderr
    assert list(tmp_path.iterdir()) == []
