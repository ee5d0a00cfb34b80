"""The lab's graders accept correct answers and reject incorrect ones, wherever it is written."""

import re
import runpy
import sys
import types

import pytest
from hypothesis import Phase, settings

from purelogit.teaching.exercises import remove_function_bodies, write_lab
from tests.support.cli import get_output, run_process
from tests.support.diagnostics import assert_raises_code
from tests.support.lab_attempts import CORRECT_ATTEMPTS, INCORRECT_ATTEMPTS
from tests.support.paths import ROOT
from tests.support.zipapps import build_zipapp

LAB_DIRECTORY = ROOT / "purelogit" / "teaching" / "templates" / "lab"
SOLUTIONS = (LAB_DIRECTORY / "answers.py").read_text(encoding="utf-8")
EXERCISE_NAMES = re.findall(r"^def (\w+)", SOLUTIONS, re.MULTILINE)


@pytest.fixture
def run_grader(monkeypatch):
    def run_grader(name, answers_source, should_shrink=False):
        """Run the grader of the exercise `name` on this text of answers.py."""
        answers = types.ModuleType("answers")
        exec(answers_source, vars(answers))
        monkeypatch.setitem(sys.modules, "answers", answers)

        # The graders read the default settings when they are defined. Shrinking is slow.
        phases = [Phase.generate, Phase.shrink] if should_shrink else [Phase.generate]
        previous_profile = settings.get_current_profile_name()
        settings.register_profile("lab", settings.default, phases=phases)
        settings.load_profile("lab")
        try:
            graders = runpy.run_path(str(LAB_DIRECTORY / "test_answers.py"))
        finally:
            settings.load_profile(previous_profile)
        graders[f"test_{name}"]()

    return run_grader


def replace_solution(name, body):
    """Return the solutions, with the function `name` redefined to have this body."""
    signature = re.search(rf"^def {name}\(.*", SOLUTIONS, re.MULTILINE)[0]
    lines = body.split("\n")
    if "y: Matrix" in signature:
        lines = ["L = (X @ w).map(sigmoid)", "g = X.T @ (y - L)", *lines]
    return f"{SOLUTIONS}\nimport math\n{signature}\n" + "".join(f"    {line}\n" for line in lines)


def get_hints(error):
    return [note for note in error.__notes__ if note.startswith("Hint: ")]


def mark_slow_except(cases, exercise_name):
    """Return `cases` as parameters that are marked slow, apart from those of one exercise."""
    return [
        pytest.param(*case, marks=[] if case[0] == exercise_name else pytest.mark.slow)
        for case in cases
    ]


@pytest.mark.parametrize(("name", "body"), mark_slow_except(CORRECT_ATTEMPTS, "sigmoid"))
def test_alternative_correct_answer_passes(run_grader, name, body):
    run_grader(name, replace_solution(name, body))


@pytest.mark.parametrize(
    ("name", "body", "phrase"), mark_slow_except(INCORRECT_ATTEMPTS, "diagonal_v_step")
)
def test_incorrect_answer_fails_with_matching_hint(run_grader, name, body, phrase):
    with pytest.raises((AssertionError, ArithmeticError, IndexError, ValueError)) as caught:
        run_grader(name, replace_solution(name, body))
    matches = [phrase in hint for hint in get_hints(caught.value)]
    assert matches == ([True] if phrase else [])


def test_attempts_cover_every_exercise():
    assert len(INCORRECT_ATTEMPTS) >= 25
    for attempts in (CORRECT_ATTEMPTS, INCORRECT_ATTEMPTS):
        assert {name for name, *_ in attempts} == set(EXERCISE_NAMES)


def test_stubs_keep_docstrings_but_no_solution():
    stubs = remove_function_bodies(SOLUTIONS)
    assert "    return" not in stubs
    assert stubs.count('"""') == SOLUTIONS.count('"""')


@pytest.mark.parametrize("name", mark_slow_except(zip(EXERCISE_NAMES), "ridge_step"))
def test_stub_fails_without_hint(run_grader, name):
    with pytest.raises(NotImplementedError, match=f"write {name} ") as caught:
        run_grader(name, remove_function_bodies(SOLUTIONS))
    assert not get_hints(caught.value)


@pytest.mark.slow
def test_failure_shows_smallest_counterexample(run_grader):
    source = replace_solution("ascent_step", "return w - alpha * g")
    with pytest.raises(AssertionError, match=r"weight 0 moves by 0.5, .* is -0.5") as caught:
        run_grader("ascent_step", source, should_shrink=True)
    notes = re.sub(r"\s", "", "".join(caught.value.__notes__))
    assert "X=Matrix([[1.0]]),y=Matrix([[0.0]]),w=Matrix([[0.0]])" in notes


@pytest.mark.parametrize("name", ["answers.py", "README.md", "conftest.py"])
def test_existing_file_prevents_all_writing(name, tmp_path):
    (tmp_path / name).write_text("my work")
    with assert_raises_code("lab_file_exists"):
        write_lab(tmp_path, with_solutions=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "my work")]


def run_python(*arguments, cwd):
    """Return the output of a new interpreter that has no PYTHONPATH and no pytest plugins."""
    command = [sys.executable, *arguments]
    return get_output(run_process(command, cwd, PYTHONPATH="", PYTEST_DISABLE_PLUGIN_AUTOLOAD=1))


@pytest.mark.slow
def test_solutions_pass_in_lab_written_from_a_clone(tmp_path):
    lab = tmp_path / "lab"
    run_python("-S", "-m", "purelogit", "exercises", "-o", lab, "--solutions", cwd=ROOT)
    assert f"{len(EXERCISE_NAMES)} passed" in run_python("-m", "pytest", cwd=lab)


@pytest.mark.slow
def test_readme_script_runs_in_lab_written_from_a_zipapp(tmp_path):
    build_zipapp(tmp_path / "app.pyz")
    run_python("-S", "app.pyz", "exercises", "-o", "lab", "--solutions", cwd=tmp_path)
    lab = tmp_path / "lab"
    readme = (lab / "README.md").read_text(encoding="utf-8")
    run_python("-S", "-c", re.search("```python(.*?)```", readme, re.DOTALL)[1], cwd=lab)
    assert "fast" in (lab / "race.svg").read_text(encoding="utf-8")
