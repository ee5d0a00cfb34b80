"""`purelogit textbook`, and the input handling that it shares with `purelogit lesson`."""

import math
import re
from xml.etree import ElementTree

import pytest

from purelogit import load_matrices, textbook
from purelogit.cli.textbook import UPDATES
from purelogit.examples import line, two_classes
from purelogit.preprocessing import fit_scaler, split_train_test
from tests.support.cli import run_cli, run_cli_json
from tests.support.paths import IRIS, PENGUINS, ROOT


@pytest.fixture
def run_textbook(tmp_path):
    def run_textbook(update, *flags, text=None):
        """Return the command's JSON, for a file that contains `text` if that is given."""
        if text is None:
            return run_cli_json("textbook", update, *flags)
        path = tmp_path / "table.txt"
        path.write_text(text)
        return run_cli_json("textbook", update, path, *flags)

    return run_textbook


@pytest.mark.parametrize("update", [update for update in UPDATES if update != "softmax"])
def test_update_runs_and_plots_on_its_example(run_textbook, tmp_path, update):
    X, y = line() if update in ("linear", "diagonal-v") else two_classes()
    result = run_textbook(update, "--steps", "7", "--plot", tmp_path / "run.svg")
    assert result["weights"] == UPDATES[update](X, y, steps=7).weights.flat
    assert result["distance"] == math.dist(result["weights"], result["optimum"])
    assert ElementTree.parse(tmp_path / "run.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("update", ["softmax", "stochastic"])
def test_three_classes_have_a_column_of_weights_each(run_textbook, tmp_path, update):
    path = ROOT / "data" / "three_classes.csv"
    result = run_textbook(update, path, "--steps=3", "--l2=2", "--plot", tmp_path / "run.svg")
    trace = UPDATES[update](*load_matrices(path), steps=3, l2=2)
    assert result["classes"] == ["A", "B", "C"]
    assert result["weights"] == trace.weights.tolist()
    assert result["objective"] == trace.objective() < result["optimum_objective"]
    assert "x2 (C)" in run_cli("textbook", update, path, "--steps=1").stdout


def test_softmax_runs_on_the_two_class_example(run_textbook):
    result = run_textbook("softmax", "--steps=2")
    assert result["weights"] == textbook.softmax_ascent(*two_classes(), steps=2).weights.tolist()


def test_scaler_is_fitted_to_the_training_rows_only(run_textbook, tmp_path):
    flags = ["--standardize", "--test-fraction=0.2", "--seed=3", "--l2=2", "--steps=6"]
    result = run_textbook("newton", *flags, "--plot", tmp_path / "run.svg")
    X_train, X_test, y_train, y_test = split_train_test(*two_classes(), 0.2, seed=3)
    scaler = fit_scaler(X_train)
    trace = textbook.newton(scaler.transform(X_train), y_train, steps=6, l2=2)
    assert (result["n_obs"], result["n_test"]) == (80, 20)
    assert result["scaler"]["means"] == list(scaler.means)
    assert result["weights"] == trace.weights.flat == pytest.approx(result["optimum"], rel=1e-6)
    assert result["test_accuracy"] == trace.score(scaler.transform(X_test), y_test)
    assert result["test_loss"] == trace.compute_loss(scaler.transform(X_test), y_test)


def test_minibatch_flags_reach_the_run(run_textbook):
    result = run_textbook("stochastic", "--steps=2", "--batch-size=30", "--no-shuffle")
    trace = textbook.stochastic_ascent(*two_classes(), steps=2, batch_size=30, shuffle=False)
    assert result["weights"] == trace.weights.flat


def test_labels_come_from_a_second_file_that_the_plot_cannot_overwrite(run_textbook, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_text("-1\n1\n-1\n1\n")
    result = run_textbook("newton", "--labels", labels, text="1.5\n2.5\n3.5\n4.5\n")
    X = [[1, 1.5], [1, 2.5], [1, 3.5], [1, 4.5]]
    assert result["weights"] == textbook.newton(X, [0, 1, 0, 1]).weights.flat
    arguments = [tmp_path / "table.txt", "--labels", labels, "--plot", labels]
    assert run_cli("textbook", "newton", *arguments).status == 2


@pytest.mark.parametrize("constant", [1, 2, -0.5, 0])
def test_constant_column_on_headerless_tab_separated_file(run_textbook, constant):
    X, y = two_classes(constant)
    text = "".join(f"{x1}\t{x2}\t{label:.0f}\n" for (_, x1, x2), label in zip(X, y.flat))
    if constant == 0:
        X = X[:, 1:]
    result = run_textbook("ascent", f"--constant={constant}", text=text)
    assert result["weights"] == textbook.gradient_ascent(X, y).weights.flat
    assert result["optimum"] == pytest.approx(textbook.newton(X, y).weights.flat)
    assert len(result["terms"]) == X.shape[1]


@pytest.mark.slow
def test_optimum_is_that_of_the_updates_objective(run_textbook):
    assert run_textbook("linear", "--steps=1")["optimum"] == pytest.approx([0, 2], abs=1e-12)
    converged = textbook.diagonal_v_descent(*line(), alpha=0.5, tol=1e-10).weights.flat
    assert run_textbook("diagonal-v", "--steps=1")["optimum"] == pytest.approx(converged)


def test_target_between_zero_and_one_is_a_soft_label(run_textbook):
    result = run_textbook("ascent", text="x,y\n0,0.25\n0,0.25\n1,0.5\n1,0.5\n")
    assert result["optimum"] == pytest.approx([-math.log(3), math.log(3)])


@pytest.mark.parametrize("update", ["ascent", "newton", "diagonal-v", "stochastic"])
@pytest.mark.parametrize("rows", ["1,0 2,0 3,1 4,1", "1,0 2,0 2,1 3,1", "1,1 2,1 3,1"])
def test_separated_data_has_no_optimum(run_textbook, update, rows):
    result = run_textbook(update, "--steps=30", text="x,y\n" + rows.replace(" ", "\n"))
    assert result["optimum"] is result["distance"] is result["optimum_objective"] is None
    assert "no optimum" in result["notes"][0]


@pytest.mark.slow
def test_squared_error_can_lack_a_minimum_where_likelihood_has_one(run_textbook):
    # The squared error is lowest in the limit that misclassifies only the last row.
    text = "x,y\n-3,0\n-2,0\n-1,0\n1,1\n2,1\n3,1\n4,0\n"
    assert run_textbook("newton", text=text)["distance"] < 1e-9
    assert run_textbook("diagonal-v", "--steps=500", text=text)["optimum"] is None


def test_collinear_columns_give_optimal_objective_but_no_distance(run_textbook):
    result = run_textbook("linear", "--steps=9", text="a,b,y\n0,0,1\n1,2,2\n2,4,2\n3,6,3\n")
    assert result["distance"] is None
    assert result["optimum_objective"] == pytest.approx(0.1)


def test_categorical_columns_and_missing_values(run_textbook):
    flags = [PENGUINS, "--target=SEX", "--features=species,body_mass_g"]
    result = run_textbook("newton", *flags)
    flipped = run_textbook("newton", *flags, "--positive=Female")
    assert result["n_obs"] == 333
    assert result["classes"] == ["female", "male"]
    assert result["terms"][1:] == ["species[Chinstrap]", "species[Gentoo]", "body_mass_g"]
    assert "11 of 344" in result["notes"][0]
    assert flipped["weights"] == pytest.approx([-w for w in result["optimum"]])


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["ascent", "--alpha=0.02"], "smaller --alpha"),
        (["ascent", "--tol=1e-9"], "--tol"),
        (["diagonal-v", PENGUINS, "--target=sex", "--steps=2"], "saturated"),
    ],
)
def test_unconverged_run_has_a_note(run_textbook, flags, phrase):
    assert phrase in run_textbook(*flags)["notes"][-1]


@pytest.mark.slow
def test_converged_run_has_no_notes(run_textbook):
    assert run_textbook("linear", "--alpha=0.015")["notes"] == []
    assert run_textbook("newton")["notes"] == []


def test_documented_output_is_current():
    result = run_cli("textbook", "ascent")
    assert result.status == 0
    assert result.stdout in (ROOT / "docs" / "textbook.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["linear", "--alpha=1"], "learning rate"),
        (["ascent", PENGUINS, "--target=sex"], "learning rate"),
        (["ascent", IRIS], "3 distinct values"),
        (["ascent", PENGUINS, "--target=sex", "--positive=boy"], "female, male"),
        (["ascent", PENGUINS, "--features=year"], "is the target"),
        (["ascent", "--steps=-1"], "steps"),
        (["ascent", "--constant=nan"], "--constant"),
        (["ascent", "--target=x1"], "FILE"),
        (["ascent", "--seed=1"], "--seed"),
        (["newton", "--alpha=1"], "--alpha"),
        (["ascent", "--batch-size=8"], "--batch-size"),
        (["ascent", "--test-fraction=25"], "--test-fraction"),
        (["ascent", "--l2=-1"], "l2"),
        (["ascent", "--labels", IRIS], "FILE"),
        (["ascent", "--plot=run.png"], "run.svg"),
    ],
)
def test_invalid_input_exits_with_status_2(flags, phrase):
    result = run_cli("textbook", *flags)
    assert result.status == 2
    assert not result.stdout
    assert phrase in result.stderr


@pytest.mark.parametrize(
    ("command", "output_flag"), [(["textbook", "ascent"], "--plot"), (["lesson"], "-o")]
)
def test_output_does_not_overwrite_input(command, output_flag, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,y\n1,0\n2,1\n")
    assert run_cli(*command, path, output_flag, path).status == 2
    assert path.read_text() == "x,y\n1,0\n2,1\n"


def test_positive_class_selects_one_vs_rest(run_textbook):
    result = run_textbook("newton", "--positive=b", text="x,y\n1,a\n2,b\n3,c\n4,b\n5,a\n6,c\n")
    X = [[1, x] for x in range(1, 7)]
    assert result["classes"] == ["not b", "b"]
    assert result["weights"] == textbook.newton(X, [0, 1, 0, 1, 0, 0]).weights.flat


def test_columns_are_selected_as_in_fit(run_textbook):
    text = 'user_id,"a,b",y\n' + "".join(f"{i},{i % 5},{1 + i % 3 // 2}\n" for i in range(60))
    explicit = run_textbook("newton", '--features="a,b"', text=text)
    default = run_textbook("newton", text=text)
    assert explicit["terms"] == default["terms"] == ["constant", "a,b"]
    assert explicit["classes"] == ["1", "2"]
    assert "user_id" in default["notes"][0]


def test_error_suggests_only_flags_of_this_command():
    result = run_cli("textbook", "ascent", PENGUINS, "--target=body_mass_g")
    assert result.status == 2
    assert "looks continuous" in result.stderr
    assert set(re.findall(r"--[\w-]+", result.stderr)) == {"--target", "--features"}


@pytest.mark.parametrize("command", [["textbook", "ascent"], ["lesson", "-o", "page.html"]])
def test_replacing_suggestions_keeps_every_invalid_column(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"2020-01-{i + 1:02},{i or '5 kg'},{i % 2}\n" for i in range(28))
    (tmp_path / "table.csv").write_text("day,mass,y\n" + rows)
    result = run_cli(*command, "table.csv", "--features=day,mass")
    assert result.status == 2
    assert "day" in result.stderr
    assert "5 kg" in result.stderr
    assert "--auto" not in result.stderr
    assert "--categorical" not in result.stderr
