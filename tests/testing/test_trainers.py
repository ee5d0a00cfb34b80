"""The trainer suite passes correct trainers, and fails each planted bug with the right cause."""

import pickle
import sys
import warnings
from functools import partial

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from purelogit import LogisticRegression, Matrix, train_model
from purelogit.testing import (
    PropertyError,
    check_softmax_trainer,
    check_trainer,
    list_softmax_trainer_checks,
    list_trainer_checks,
)
from tests.support import trainers
from tests.support.cli import get_output, run_process
from tests.support.diagnostics import assert_raises_code
from tests.support.paths import ROOT
from tests.support.planted_bugs import SOFTMAX_BUGS, configure_newton, list_planted_bugs
from tests.support.trainers import train_by_gradient_descent, train_by_newton

KEYWORD_PROPERTIES = {
    "l2": {"penalty"},
    "weights": {"integer_weights", "zero_weights", "fractional_weights", "unchanged_weights"},
    "both": {"weighted_penalty"},
}
# Prints a digest of every table, after importing a module of constants if it is asked to.
SEEDED_RUN = """
import hashlib, sys
from hypothesis import settings
from purelogit.testing import check_trainer
from tests.support.trainers import train_by_newton
if sys.argv[1:]:
    import tests.support.planted_bugs
    settings.register_profile("other", max_examples=1, deadline=1, phases=[], verbosity="verbose")
    settings.load_profile("other")
digest = hashlib.sha256()
def train(X, y):
    digest.update(repr((X, y)).encode())
    return train_by_newton(X, y)
check_trainer(train, properties=["optimality", "rescaled_columns"])
print(digest.hexdigest())
"""
WITHOUT_HYPOTHESIS = """
from purelogit.testing import *
check_gradient(lambda w: w[0] ** 2, lambda w: [2 * w[0]], [3])
try:
    from purelogit.testing import check_trainer
except ModuleNotFoundError as error:
    print(error.name)
"""


def train_with_estimator(X, y, l2=0.0, weights=None):
    estimator = LogisticRegression(l2=l2).fit(X, y, sample_weight=weights)
    rows = [
        [intercept, *slopes] for intercept, slopes in zip(estimator.intercept_, estimator.coef_)
    ]
    return rows if len(rows) > 1 else rows[0]


def train_with_core(X, y):
    return list(train_model(X, y).coefficients.values())


def get_failure(train, check=check_trainer, **options):
    with pytest.raises(PropertyError) as caught:
        check(train, **options)
    return caught.value


def get_cause_code(error):
    return error.cause and error.cause.code


def assert_bug_is_found(check, bug):
    """Assert that the defaults fail with no wrong cause, and that the bug's property names it."""
    error = get_failure(bug.train, check)
    assert get_cause_code(error) in (None, bug.cause)
    assert len(str(error).splitlines()) <= 20
    if error.property_name != bug.property_name:
        error = get_failure(bug.train, check, properties=bug.property_name)
    assert get_cause_code(error) == bug.cause


def record_calls(**options):
    calls = []

    def train(X, y):
        calls.append((X, y))
        return train_by_newton(X, y)

    check_trainer(train, **options)
    return calls


@pytest.mark.slow
@pytest.mark.parametrize(
    "train",
    [
        train_by_newton,
        trainers.train_by_fixed_newton,
        trainers.train_by_damped_newton,
        trainers.train_by_irls,
        trainers.train_by_bound_optimization,
        train_by_gradient_descent,
        train_with_estimator,
        train_with_core,
    ],
)
def test_correct_trainer_passes(train):
    check_trainer(train)


@pytest.mark.slow
@pytest.mark.parametrize("train", [trainers.train_softmax_by_newton, train_with_estimator])
def test_correct_softmax_trainer_passes(train):
    check_softmax_trainer(train)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_correct_trainer_passes_with_other_seeds(seed):
    check_trainer(train_by_newton, seed=seed)


@pytest.mark.slow
@pytest.mark.parametrize("name", list_planted_bugs())
def test_planted_bug_fails(name):
    assert_bug_is_found(check_trainer, list_planted_bugs()[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", SOFTMAX_BUGS)
def test_planted_softmax_bug_fails(name):
    assert_bug_is_found(check_softmax_trainer, SOFTMAX_BUGS[name])


@pytest.mark.slow
@pytest.mark.parametrize("max_iterations", [1, 10])
def test_unfinished_gradient_descent_is_not_mistaken_for_another_cause(max_iterations):
    def train(X, y, l2=0.0):
        beta = [0.0] * (1 + len(X[0]))
        rows = trainers.add_constant(X)
        for _ in range(max_iterations):
            scores = (Matrix(rows) @ Matrix.column(beta)).flat
            residuals = [label - trainers.compute_sigmoid(z) for label, z in zip(y, scores)]
            beta = (Matrix.column(beta) + 1e-6 * (Matrix(rows).T @ Matrix.column(residuals))).flat
        return beta

    for name in ["optimality", "penalty", "discrete_columns", "unscaled_columns", "large_scores"]:
        assert get_failure(train, properties=name).cause is None


def test_failure_holds_a_smallest_table_that_reproduces_it():
    train = list_planted_bugs()["penalized intercept"].train
    error = get_failure(train, properties="penalty")
    X, y, l2 = error.arguments.values()
    assert (error.property_name, error.cause.code) == ("penalty", "penalized_intercept")
    assert Matrix(X).shape == (4, 1)
    assert train(X, y, l2) != pytest.approx(train_by_newton(X, y, l2), abs=1e-5)
    assert all(text in str(error) for text in ["'penalty'", repr(X), repr(y), str(error.cause)])
    assert pickle.loads(pickle.dumps(error)).arguments == error.arguments


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [32, 100, 256])
def test_dropped_batch_is_reported_on_one_row_more(batch_size):
    error = get_failure(list_planted_bugs()[f"batches of {batch_size}"].train)
    assert Matrix(error.arguments["X"]).shape == (batch_size + 1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_large_failing_table_shrinks_to_a_block_that_fails_too(seed):
    train = list_planted_bugs()["capped"].train
    X, y = get_failure(train, properties="unscaled_columns", seed=seed).arguments.values()
    assert len(X) <= 10
    assert train(X, y) != pytest.approx(train_by_newton(X, y), rel=1e-3)


@pytest.mark.slow
def test_exact_results_confirm_no_cause():
    def train(X, y):
        return [max(-100.0, min(b, 100.0)) for b in train_by_newton(X, y)]

    # On a small table, the first Newton step can equal this cap by chance.
    error = get_failure(train, properties="rescaled_columns")
    assert get_cause_code(error) in (None, "capped_coefficients")


def test_editing_the_arguments_of_a_failure_changes_no_later_run():
    get_failure(lambda X, y: None).arguments["X"].clear()
    assert len(get_failure(lambda X, y: None).arguments["X"]) == 4


@pytest.mark.slow
def test_trainer_that_always_raises_is_not_said_to_overflow():
    assert get_failure(lambda X, y: 10.0**400, properties="extreme_scores").cause is None


@pytest.mark.slow
def test_fixed_baseline_class_is_the_cause_under_a_penalty():
    def train(X, y, l2=0.0):
        return trainers.train_softmax_by_newton(X, y, l2, has_baseline=True)

    error = get_failure(train, check_softmax_trainer, properties="penalty")
    assert error.cause.code == "baseline_class"


def test_nonzero_default_of_l2_is_overridden():
    check_trainer(lambda X, y, l2=1.0: train_by_newton(X, y, l2), properties="duplicated_rows")


@pytest.mark.slow
@settings(max_examples=2, deadline=None, suppress_health_check=[HealthCheck.nested_given])
@given(st.integers(0, 9))
def test_suite_runs_inside_a_given_test_that_allows_nesting(seed):
    check_trainer(train_by_newton, properties="repeatability", seed=seed)
    assert get_failure(lambda X, y: None, seed=seed).property_name == "optimality"


def test_broken_invariance_shows_both_calls():
    error = get_failure(list_planted_bugs()["weights ignored"].train, properties="zero_weights")
    assert 0.0 in error.arguments["weights"]
    assert all(name in str(error) for name in ["equivalent_X", "equivalent_result"])


def test_exception_is_a_failure_with_its_table_and_traceback():
    error = get_failure(lambda X, y: {}["missing"])
    assert (error.property_name, len(error.arguments["y"]), error.cause) == ("optimality", 4, None)
    assert isinstance(error.__cause__, KeyError)


@pytest.mark.parametrize("result", [[1e308, -1e308], (0.5, [1.0]), "0.5", [[1, 2], [3, 4]], []])
def test_invalid_result_is_a_failure(result):
    assert get_failure(lambda X, y: result).property_name == "optimality"


@pytest.mark.parametrize("convert", [tuple, iter, Matrix.column])
def test_result_may_be_any_sequence(convert):
    check_trainer(lambda X, y: convert(train_by_newton(X, y)), properties="repeatability")


def test_warning_in_the_trainer_is_ignored():
    def train(X, y):
        warnings.warn("not converged", stacklevel=1)
        return train_by_newton(X, y)

    check_trainer(train, properties="repeatability")


@pytest.mark.parametrize(
    ("train", "keywords"),
    [
        (lambda X, y: train_by_newton(X, y), []),
        (lambda X, y, l2: train_by_newton(X, y, l2), ["l2"]),
        (trainers.train_by_irls, ["weights"]),
        (partial(train_by_newton, l2=0.0), ["l2", "weights", "both"]),
        (lambda X, y, **options: train_by_newton(X, y), []),
        (lambda X, y, **options: train_by_newton(X, y, options.get("l2", 0.0)), ["l2"]),
        (lambda X, y, **options: trainers.train_by_irls(X, y, **options), ["weights"]),
        (lambda X, y, **options: list_planted_bugs()["l2 ignored"].train(X, y, **options), ["l2"]),
    ],
)
def test_keyword_properties_apply_only_if_the_trainer_takes_the_keyword(train, keywords):
    names = {check.name for check in list_trainer_checks(train)}
    expected = set().union(*(KEYWORD_PROPERTIES[keyword] for keyword in keywords))
    assert names & set().union(*KEYWORD_PROPERTIES.values()) == expected


@pytest.mark.slow
def test_tolerance_admits_an_approximate_trainer():
    def train(X, y):
        return [b * (1 + 1e-3) for b in train_by_newton(X, y)]

    assert get_failure(train, properties="optimality").cause is None
    check_trainer(train, tolerance=1e-2)


@pytest.mark.slow
def test_tolerance_admits_single_precision():
    check_trainer(list_planted_bugs()["float32 data"].train, tolerance=1e-3)


def test_properties_are_selected_by_name_and_keep_their_order():
    checks = list_softmax_trainer_checks(
        trainers.train_softmax_by_newton,
        properties=["penalty", "row_order", "optimality"],
        exclude="row_order",
    )
    assert [check.__name__ for check in checks] == ["optimality", "penalty"]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"properties": ["optimal"]}, "unknown_property"),
        ({"exclude": "speed"}, "unknown_property"),
        ({"properties": []}, "no_properties"),
        ({"properties": "penalty"}, "keyword_not_supported"),
        ({"tolerance": 0}, "invalid_tolerance"),
        ({"tolerance": float("nan")}, "not_finite"),
    ],
)
def test_invalid_option_is_rejected(options, code):
    with assert_raises_code(code):
        check_trainer(trainers.train_by_irls, **options)


def test_seed_determines_the_tables():
    calls = record_calls(properties="flipped_labels")
    assert record_calls(properties="flipped_labels") == calls
    assert record_calls(properties="flipped_labels", seed=1) != calls


def test_shrinking_is_bounded():
    calls = []

    def train(X, y):
        calls.append(X)
        return train_by_newton(X, y) if len(X[0]) < 3 else None

    get_failure(train, properties="optimality")
    assert len(calls) <= 110


@pytest.mark.slow
def test_run_ignores_the_callers_profile_and_modules_and_writes_no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-c", SEEDED_RUN]
    digest = get_output(run_process(command, cwd=tmp_path))
    assert get_output(run_process([*command, "other"], cwd=tmp_path)) == digest
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_only_the_suites_need_hypothesis():
    process = run_process([sys.executable, "-S", "-c", WITHOUT_HYPOTHESIS], cwd=ROOT)
    assert get_output(process).strip() == "hypothesis"


@pytest.mark.slow
def test_tighter_tolerance_finds_a_slightly_early_stop():
    error = get_failure(configure_newton(gradient_tolerance=1e-4), tolerance=1e-5)
    assert get_cause_code(error) == "early_stop"
