"""The trainer suite on statsmodels, SciPy and scikit-learn, as docs/conformance.md reports it."""

import re
from functools import partial
from importlib.metadata import version

import pytest

from purelogit.testing import (
    PropertyError,
    check_softmax_trainer,
    check_trainer,
    list_trainer_checks,
)
from tests.support.paths import ROOT
from tests.support.trainers import train_by_newton, train_softmax_by_newton

pytestmark = pytest.mark.external

SOLVERS = ["newton-cholesky", "lbfgs", "newton-cg", "liblinear", "sag", "saga"]


def build_scikit_learn_trainer(solver, **settings):
    linear_model = pytest.importorskip("sklearn.linear_model")
    min_alpha = 1e-12 if solver == "liblinear" else 0.0

    def train(X, y, l2=0.0, weights=None):
        estimator = linear_model.LogisticRegression(
            alpha=l2 or min_alpha, solver=solver, random_state=0, **settings
        )
        estimator.fit(X, y, sample_weight=weights)
        return [[a, *slopes] for a, slopes in zip(estimator.intercept_, estimator.coef_)]

    return train


def find_failures(train, **options):
    """Return the error of each property that fails, by name."""
    failures = {}
    for check in list_trainer_checks(train, **options):
        try:
            check()
        except PropertyError as error:
            failures[check.name] = error
    return failures


def test_statsmodels_logit_passes():
    api = pytest.importorskip("statsmodels.api")
    check_trainer(lambda X, y: api.Logit(y, api.add_constant(X)).fit(disp=False).params)


def test_statsmodels_glm_passes():
    api = pytest.importorskip("statsmodels.api")

    def train(X, y, weights=None):
        model = api.GLM(y, api.add_constant(X), api.families.Binomial(), freq_weights=weights)
        return model.fit().params

    check_trainer(train)


@pytest.mark.parametrize(
    ("method", "options"),
    [("BFGS", {"gtol": 1e-10}), ("L-BFGS-B", {"gtol": 1e-10, "ftol": 1e-15})],
)
def test_scipy_minimizer_passes(method, options):
    np = pytest.importorskip("numpy")
    optimize = pytest.importorskip("scipy.optimize")

    def evaluate_loss(A, y, beta):
        z = A @ beta
        return np.sum(np.logaddexp(0, z) - y * z), A.T @ (1 / (1 + np.exp(-z)) - y)

    def train(X, y):
        A = np.column_stack([np.ones(len(X)), X])
        loss = partial(evaluate_loss, A, np.array(y))
        start = np.zeros(A.shape[1])
        return optimize.minimize(loss, start, jac=True, method=method, options=options).x

    check_trainer(train)


@pytest.mark.parametrize("check", [check_trainer, check_softmax_trainer])
def test_scikit_learn_newton_solver_passes(check):
    check(build_scikit_learn_trainer("newton-cholesky", tol=1e-10))


def test_result_may_be_a_list_of_arrays():
    np = pytest.importorskip("numpy")
    check_softmax_trainer(
        lambda X, y: list(np.array(train_softmax_by_newton(X, y))), properties="repeatability"
    )


@pytest.mark.filterwarnings("ignore")  # the solvers warn that they have not converged
@pytest.mark.parametrize("solver", SOLVERS)
def test_findings_in_scikit_learn_are_real_and_documented(solver):
    train = build_scikit_learn_trainer(solver)
    failures = find_failures(train)
    large_failures = find_failures(train, tolerance=1e-2)
    for error in large_failures.values():
        [result] = train(**error.arguments)
        # A broken invariance may show the table on which the result is the better of the two.
        if "equivalent_result" not in str(error):
            assert result != pytest.approx(train_by_newton(**error.arguments), rel=1e-3)

    # Another release of either library may give other counts, with no fault in the suite.
    page = (ROOT / "docs" / "conformance.md").read_text(encoding="utf-8")
    if all(f"{name} {version(name)}" in page for name in ("scikit-learn", "hypothesis")):
        cells = re.search(rf"^\| `{solver}` \|(.*)\|$", page, re.MULTILINE)[1].split("|")
        assert len(failures) == int(cells[0])
        assert list(large_failures) == re.findall(r"`(\w+)`", cells[1])


def test_default_penalty_of_scikit_learn_is_found():
    linear_model = pytest.importorskip("sklearn.linear_model")

    def train(X, y):
        estimator = linear_model.LogisticRegression().fit(X, y)
        return [*estimator.intercept_, *estimator.coef_[0]]

    cause = find_failures(train, properties="optimality")["optimality"].cause
    assert (cause.code, cause.details["strength"]) == ("unrequested_penalty", "1")


def test_liblinear_is_found_to_penalize_the_intercept():
    failures = find_failures(build_scikit_learn_trainer("liblinear"), properties="penalty")
    assert failures["penalty"].cause.code == "penalized_intercept"
