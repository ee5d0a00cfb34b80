"""The lesson's text and numbers, on the built-in data and on difficult files."""

import inspect
import re
import shutil
import sys
from itertools import pairwise
from random import Random

import pytest

from purelogit import examples, load_matrices, sigmoid, textbook
from purelogit.cli.flags import format_flag
from purelogit.preprocessing import expand_polynomial, split_train_test
from purelogit.reporting.charts.contours import ContourPlot
from purelogit.reporting.runs import Run
from purelogit.reporting.summary import build_coefficient_table, format_headline
from purelogit.reporting.svg.styles import BLUE
from purelogit.teaching.lesson.lesson_data import LessonData
from purelogit.teaching.lesson.overfitting_chapter import EXAMPLE_SOURCE
from tests.support.cli import get_output, run_cli, run_process
from tests.support.diagnostics import fit_quietly
from tests.support.pages import extract_charts, extract_text_nodes, write_lesson
from tests.support.paths import CURVED_CLASSES, DATA_DIRECTORY, IRIS, PENGUINS
from tests.support.svg import extract_paths, parse_number_label
from tests.support.zipapps import build_zipapp

EQUATION_PATTERN = r'class="equation"><b>([^<]*)</b>=<b>([^<]*)</b>([+−]) ?([^<]*)<b>([^<]*)</b>'


def read_page_text(path):
    return "".join(extract_text_nodes(path.read_text("utf-8")))


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return write_lesson(tmp_path_factory.mktemp("lesson")).read_text("utf-8")


@pytest.fixture(scope="module")
def text(page):
    return "".join(extract_text_nodes(page))


@pytest.mark.parametrize("name", ["linear", "ascent", "diagonal_v", "stochastic", "newton"])
def test_page_shows_source_of_step_function(text, name):
    assert inspect.getsource(getattr(textbook, f"{name}_step")).strip() in text


def test_page_is_under_two_megabytes(page):
    assert len(page.encode()) < 2_000_000


def test_numbers_on_the_line_match_textbook_runs(text):
    for step in ("5", "50", "100", "1,000", "5,000"):
        assert f"After {step} steps" in text
    assert "After 50 steps the weights are (0.2758, 0.9292)" in text
    assert textbook.linear_descent(*examples.line()).weights.flat == pytest.approx([0, 2], abs=1e-4)
    assert re.search(r"diagonal-V\(-2\.45\d, 9\.8[01]\d\)", text)


def test_numbers_on_two_classes_match_textbook_runs(text):
    X, y = examples.two_classes()
    final_loss = -textbook.gradient_ascent(X, y).objective()
    min_loss = -textbook.newton(X, y).objective()
    pattern = rf"stops far from the optimum\. Its .*? {final_loss:.2f}\. The .*? {min_loss:.2f}\."
    assert re.search(pattern, text)
    assert "learning rate is unstable" not in text
    assert "completely separated" in text


def test_every_displayed_equation_holds(page):
    equations = re.findall(EQUATION_PATTERN, page)
    assert len(equations) > 200
    for after, before, sign, learning_rate, direction in equations:
        factor = parse_number_label(sign + (learning_rate or "1"))
        columns = [map(float, column.split("\n")) for column in (after, before, direction)]
        for new, old, component in zip(*columns):
            change = factor * component
            tolerance = 5e-5 * (abs(new) + abs(old) + abs(change))  # five digits are displayed
            assert new == pytest.approx(old + change, abs=tolerance)


def test_stochastic_formula_is_per_row(text):
    assert "each row in turn: w ← w + α(yᵢ − σ(xᵢ·w))xᵢ" in text
    assert "Summed over one epoch" in text
    assert "α Σ" not in text


def test_difference_between_the_two_curves_is_plotted(page, text):
    assert "The two curves nearly coincide" in text
    (points,) = extract_paths(extract_charts(page)["Their difference"], stroke=BLUE)
    a, b = textbook.diagonal_v_descent(*examples.line(), 0.25, 1000).weights.flat
    c, d = textbook.newton(*examples.line()).weights.flat
    expected = [sigmoid(a + b * x) - sigmoid(c + d * x) for x, _ in points]
    assert [difference for _, difference in points] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_contours_of_separated_data_are_open_and_independent_of_run_order():
    random = Random(0)
    features = {name: [random.gauss(0, 1) for _ in range(40)] for name in "ab"}
    y = [float(x > 0.5) for x in features["a"]]
    dataset = LessonData(features, y, "y", ["0", "1"]).dataset
    runs = [
        Run(train(dataset.X, dataset.y, steps=100))
        for train in (textbook.gradient_ascent, textbook.newton)
    ]
    elements = ContourPlot(dataset, runs).chart.elements
    assert elements == ContourPlot(dataset, runs[::-1]).chart.elements
    (path_data,) = re.findall(r' d="M([^"]*)"', "".join(elements))
    for contour in path_data.split("M"):
        points = contour.split("L")
        assert points[0] != points[-1]


@pytest.mark.parametrize(("learning_rate", "diverges"), [(0.018, False), (0.0191, True)])
def test_stated_stability_limit_is_correct(text, learning_rate, diverges):
    assert "here about 0.019" in text
    X, y = examples.line()
    trace = textbook.linear_descent(X, y, learning_rate, 30)
    residual_sums = [(y - X @ w).sum() for w in trace.history]
    assert all(before * after < 0 for before, after in pairwise(residual_sums))
    assert (abs(residual_sums[-1]) > abs(residual_sums[0])) == diverges


def test_each_learning_rate_behaves_as_labeled(page):
    assert re.findall(r"<label[^>]*>α = ([^<]*)", page) == [
        "0.001 is slow",
        "0.009 is fast",
        "0.018 oscillates",
        "0.02 diverges",
    ]
    _, *panels = page.split('id="part-2"')[0].split("<label")
    slow_run_losses, fast_run_losses, oscillating, diverging = (
        {step: float(loss) for step, loss in re.findall(r"Loss at step (\S+): ([^<]*)", panel)}
        for panel in panels
    )
    assert fast_run_losses["500"] < slow_run_losses["1,000"] / 1000
    assert oscillating["30"] < oscillating["0"] < diverging["12"] / 10


def test_overfitting_losses_match_textbook_runs(text):
    X, y = load_matrices(CURVED_CLASSES)
    X_train, X_test, y_train, y_test = split_train_test(expand_polynomial(X, 6), y)
    pattern = r"At λ\s=\s(\S+)Training: loss (\S+),.*?Validation: loss (\S+),"
    losses = {float(l2): (float(a), float(b)) for l2, a, b in re.findall(pattern, text)}
    for l2 in (0, 0.1):
        trace = textbook.newton(X_train, y_train, l2=l2, tol=1e-6)
        expected = (trace.compute_loss(X_train, y_train), trace.compute_loss(X_test, y_test))
        assert losses[l2] == pytest.approx(expected, abs=0.0006)
    training_losses, validation_losses = zip(*losses.values())
    assert list(training_losses) == sorted(training_losses)
    assert 1.5 * min(validation_losses) < min(validation_losses[0], validation_losses[-1])


def test_overfitting_example_code_prints_a_loss_on_the_page(text, tmp_path, monkeypatch, capsys):
    assert EXAMPLE_SOURCE in text
    shutil.copytree(DATA_DIRECTORY, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLE_SOURCE, {})
    assert f"Validation: loss {float(capsys.readouterr().out):.3f}" in text
    assert (tmp_path / "boundary.svg").exists()


@pytest.mark.slow
def test_unstable_run_is_shown_and_then_standardized(tmp_path):
    path = tmp_path / "lesson.html"
    flags = ["--target", "sex", "--features", "body_mass_g,bill_depth_mm"]
    result = run_cli("lesson", PENGUINS, *flags, "-o", path)
    assert result.status == 0
    text = read_page_text(path)
    assert "learning rate is unstable" in text
    assert "body_mass_g reaches 6,300" in text
    assert "body_mass_g (std.)" in text
    assert "1 where sex is male, and 0 where it is female" in text
    assert "stops far from the optimum" not in text
    assert "11 of 344 rows" in text
    assert "11 of 344 rows" in result.stderr


@pytest.mark.slow
def test_separated_data_with_one_feature_has_no_optimum(tmp_path):
    text = read_page_text(write_lesson(tmp_path, {"x": [1, 2, 3, 4], "y": list("aabb")}))
    assert "There is no optimum to reach" in text
    assert "None of them can converge" in text
    assert "stops far from the optimum" not in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "positive"), [((1, 2), None), ((1, 2), "1"), ((0, 1), "0"), (("no", "yes"), "no")]
)
def test_quoted_fit_uses_the_original_labels(tmp_path, labels, positive):
    columns = {"x": [1, 2, 3, 4, 5, 6], "y": [labels[0]] * 3 + [labels[1]] * 3}
    flags = ["--positive", positive] if positive else []
    text = read_page_text(write_lesson(tmp_path, columns, *flags))
    model = fit_quietly(columns, positive=positive)
    assert format_headline(model)[0] in text
    assert model.diagnostics[0].render(format_flag) in text
    assert "".join(build_coefficient_table(model).rows[1]) in text


@pytest.mark.slow
def test_separation_chapter_falls_back_to_built_in_data(tmp_path):
    text = read_page_text(write_lesson(tmp_path, {"x": [0, 1] * 6, "y": [0, 0, 1, 1] * 3}))
    assert "so here is the built-in data without" in text


@pytest.mark.slow
def test_comparison_notes_a_boundary_outside_the_chart(tmp_path):
    assert "A boundary is outside this view" in read_page_text(write_lesson(tmp_path, None, IRIS))


@pytest.mark.slow
def test_zipapp_writes_the_same_page(tmp_path, page):
    build_zipapp(tmp_path / "app.pyz")
    command = [sys.executable, "-I", "-S", "app.pyz", "lesson", "-o", "lesson.html"]
    get_output(run_process(command, tmp_path))
    assert (tmp_path / "lesson.html").read_text("utf-8") == page
