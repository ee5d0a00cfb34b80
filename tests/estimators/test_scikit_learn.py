"""The estimators inside scikit-learn, and on NumPy, SciPy, pandas and pyarrow inputs.

The libraries are imported by fixtures and tests, so that the default test run never loads them.
"""

import pickle
import tracemalloc
from importlib import import_module

import pytest
from pytest import approx

from purelogit import DataError, FitWarning, LinearRegression, LogisticRegression
from purelogit.estimators.arrays import locate_row
from tests.support.diagnostics import assert_raises_code, get_note
from tests.support.synthetic_arrays import generate_unscaled_rows

pytestmark = pytest.mark.external

ROWS, CODES = generate_unscaled_rows(200)
Y = ["No" if code else "maybe" for code in CODES]
_, Y_MULTICLASS = generate_unscaled_rows(200, class_count=3)

EXPECTED_FAILURES = {
    "check_estimators_nan_inf": "fit drops a row with NaN, with a warning",
    "check_sample_weight_equivalence_on_dense_data": "30 columns on 15 rows need a penalty",
    "check_sample_weight_equivalence_on_sparse_data": "30 columns on 15 rows need a penalty",
}

for_each_target = pytest.mark.parametrize("y", [Y, Y_MULTICLASS], ids=["binary", "multinomial"])


@pytest.fixture
def sklearn():
    """scikit-learn, which loads each submodule when it is first accessed."""
    return pytest.importorskip("sklearn")


@pytest.fixture
def numpy():
    return pytest.importorskip("numpy")


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


@pytest.fixture
def sparse():
    return pytest.importorskip("scipy.sparse")


@pytest.fixture
def X(sklearn):
    return sklearn.preprocessing.scale(ROWS)


@pytest.fixture(params=["lists", "array", "data frame"])
def any_X(request, X, pandas):
    return {"lists": X.tolist(), "array": X, "data frame": pandas.DataFrame(X)}[request.param]


@pytest.fixture
def mostly_zero_rows(X, numpy):
    """Rows with a full column of timestamps, an empty column and one missing value."""
    rows = numpy.c_[X * (abs(X) > 0.9), 1.7e9 + 1e3 * X[:, 0], numpy.zeros(200), X[:, 1] > 1]
    rows[0, 1] = numpy.nan
    return rows


def make_reference(**parameters):
    """Return scikit-learn's own estimator, which has a penalty of l2=1."""
    linear_model = import_module("sklearn.linear_model")
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **parameters)


@for_each_target
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_ridge_agrees_with_scikit_learn(X, numpy, y, class_weight):
    weights = 1 + numpy.arange(200) % 3
    actual = LogisticRegression(l2=1, class_weight=class_weight, weights_are="counts")
    actual.fit(X, y, weights)
    expected = make_reference(class_weight=class_weight).fit(X, y, weights)
    assert actual.classes_.tolist() == expected.classes_.tolist()
    for name in ("coef_", "intercept_"):
        assert getattr(actual, name) == approx(getattr(expected, name), abs=1e-7)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        assert getattr(actual, name)(X) == approx(getattr(expected, name)(X), abs=1e-7)


def test_clone_keeps_the_parameters_and_estimator_type(X, sklearn):
    check_is_fitted = sklearn.utils.validation.check_is_fitted
    fitted = LogisticRegression(l1=0.5, class_weight={"No": 2}).fit(X, Y)
    check_is_fitted(fitted)
    clone = sklearn.clone(fitted)
    assert clone.get_params() == fitted.get_params()
    with pytest.raises(sklearn.exceptions.NotFittedError):
        check_is_fitted(clone)
    assert sklearn.base.is_classifier(clone)
    assert sklearn.base.is_regressor(LinearRegression())


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc"])
def test_cross_val_score_agrees(any_X, sklearn, scoring):
    actual, expected = (
        sklearn.model_selection.cross_val_score(
            estimator, any_X, Y, scoring=scoring, error_score="raise"
        )
        for estimator in (LogisticRegression(l2=1), make_reference())
    )
    assert actual == approx(expected, abs=1e-7)


def test_grid_search_on_log_loss_selects_the_best_penalty(any_X, sklearn, numpy):
    model_selection = sklearn.model_selection
    grid = {"l2": [1e6, 1.0, 1e4]}
    search = model_selection.GridSearchCV(LogisticRegression(), grid, scoring="neg_log_loss")
    search.fit(any_X, CODES)
    assert numpy.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"l2": 1.0}
    assert search.classes_.tolist() == [0, 1]
    nested = model_selection.cross_val_score(search, any_X, CODES, cv=2, scoring="neg_log_loss")
    assert numpy.isfinite(nested).all()


@pytest.mark.parametrize("step_name", ["StandardScaler", "OneHotEncoder"])
def test_pipeline_with_a_dense_or_sparse_step_agrees(X, sklearn, numpy, step_name):
    make_pipeline = sklearn.pipeline.make_pipeline
    step = getattr(sklearn.preprocessing, step_name)()
    levels = numpy.digitize(X, [-1, 0, 1])
    actual = make_pipeline(step, LogisticRegression(l2=1)).fit(levels, Y)
    expected = make_pipeline(step, make_reference()).fit(levels, Y).predict_proba(levels)
    assert pickle.loads(pickle.dumps(actual)).predict_proba(levels) == approx(expected, abs=1e-7)


def test_regression_pipeline_agrees(X, sklearn):
    actual, expected = (
        sklearn.model_selection.cross_val_score(
            sklearn.pipeline.make_pipeline(sklearn.preprocessing.MinMaxScaler(), line), X, CODES
        )
        for line in (LinearRegression(), sklearn.linear_model.LinearRegression())
    )
    assert actual == approx(expected)


@for_each_target
def test_calibration_agrees(any_X, sklearn, y):
    actual, expected = (
        sklearn.calibration.CalibratedClassifierCV(estimator, cv=3).fit(any_X, y)
        for estimator in (LogisticRegression(l2=1), make_reference())
    )
    assert actual.predict_proba(any_X) == approx(expected.predict_proba(any_X), abs=1e-4)


def test_results_are_arrays_only_for_callers_that_use_arrays(X, sklearn, numpy):
    fitted_to_lists = LogisticRegression().fit(ROWS, Y)
    fitted_to_array = LogisticRegression().fit(X, Y)
    assert type(fitted_to_lists.classes_) is list
    assert type(fitted_to_lists.coef_) is list
    assert type(fitted_to_lists.predict_proba(ROWS)) is list
    assert type(fitted_to_lists.predict_proba(X)) is numpy.ndarray
    assert type(fitted_to_array.classes_) is numpy.ndarray
    assert type(fitted_to_array.predict(ROWS)) is list
    assert type(sklearn.clone(LogisticRegression()).fit(ROWS, Y).classes_) is list


def test_queries_do_not_change_the_estimator(X, sklearn):
    rows = X.tolist()
    fitted = LogisticRegression(l2=1).fit(rows, Y)
    state = pickle.dumps(fitted)
    assert sklearn.base.is_classifier(fitted)
    assert fitted.get_metadata_routing().fit.requests
    expected_loss = sklearn.metrics.log_loss(Y, make_reference().fit(X, Y).predict_proba(X))
    assert sklearn.metrics.get_scorer("neg_log_loss")(fitted, rows, Y) == approx(-expected_loss)
    sklearn.model_selection.cross_val_score(fitted, rows, Y)
    assert pickle.dumps(fitted) == state
    assert type(fitted.classes_) is list
    assert type(fitted.predict(rows)) is list


@pytest.mark.parametrize(
    ("wrapper", "y", "method"),
    [
        ("stacking", Y, "predict_proba"),
        ("stacking", Y_MULTICLASS, "predict_proba"),
        ("one-vs-rest", Y_MULTICLASS, "predict_proba"),
        ("one-vs-rest", Y_MULTICLASS, "decision_function"),
        ("feature selection", Y, "transform"),
    ],
)
def test_meta_estimator_agrees_on_lists(X, sklearn, wrapper, y, method):
    wrap = {
        "stacking": lambda inner: sklearn.ensemble.StackingClassifier([("a", inner)], inner),
        "one-vs-rest": sklearn.multiclass.OneVsRestClassifier,
        "feature selection": sklearn.feature_selection.SelectFromModel,
    }[wrapper]
    rows = X.tolist()
    actual, expected = (
        getattr(wrap(estimator).fit(rows, y), method)(rows)
        for estimator in (LogisticRegression(l2=1), make_reference())
    )
    assert actual == approx(expected, abs=1e-6)


def test_stacking_regressor_agrees_on_lists(X, sklearn):
    rows = X.tolist()
    actual, expected = (
        sklearn.ensemble.StackingRegressor([("a", line)], line).fit(rows, CODES).predict(rows)
        for line in (LinearRegression(), sklearn.linear_model.LinearRegression())
    )
    assert actual == approx(expected)


def test_routed_weights_are_passed_unless_the_request_is_false(X, sklearn, numpy):
    weights = 0.5 + 9 * numpy.array(CODES)

    def search_intercept(estimator, **metadata):
        search = sklearn.model_selection.GridSearchCV(estimator, {"l2": [1]})
        return search.fit(X, CODES, **metadata).best_estimator_.intercept_

    weighted = make_reference().fit(X, CODES, weights).intercept_
    unweighted = make_reference().fit(X, CODES).intercept_
    with sklearn.config_context(enable_metadata_routing=True):
        assert search_intercept(LogisticRegression(), sample_weight=weights) == approx(weighted)
        declined = LogisticRegression().set_fit_request(sample_weight=False)
        assert search_intercept(declined, sample_weight=weights) == approx(unweighted)
        aliased = LogisticRegression().set_fit_request(sample_weight="w")
        aliased.set_score_request(sample_weight=False)
        assert search_intercept(sklearn.clone(aliased), w=weights) == approx(weighted)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator_class", [LogisticRegression, LinearRegression])
@pytest.mark.parametrize("l2", [0, 1])
def test_check_estimator_fails_only_the_documented_checks(estimator_class, l2):
    estimator_checks = pytest.importorskip("sklearn.utils.estimator_checks")
    results = estimator_checks.check_estimator(estimator_class(l2=l2), on_fail=None)
    failures = {
        result["check_name"]: result["exception"]
        for result in results
        if result["status"] == "failed"
    }
    expected = {"check_estimators_nan_inf"} if l2 else set(EXPECTED_FAILURES)
    assert set(failures) == expected, failures
    assert len(results) > 50


def test_not_fitted_error_belongs_to_both_libraries(X, sklearn):
    with pytest.raises(sklearn.exceptions.NotFittedError) as caught:
        LinearRegression().predict(X)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), DataError)


def test_pyarrow_table_supplies_names_and_missing_values(X, numpy):
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table({"a": [None, *X[1:, 0]], "b": X[:, 1], "c": X[:, 2] > 0})
    with pytest.warns(FitWarning, match="a: 1"):
        fitted = LogisticRegression().fit(table, pyarrow.chunked_array([Y]))
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]

    rows = [[a, b, c > 0] for a, b, c in X[1:].tolist()]
    expected = numpy.array(LogisticRegression().fit(rows, Y[1:]).predict_proba(rows))
    assert fitted.predict_proba(table.slice(1).select(["c", "a", "b"])) == approx(expected)


def test_data_frame_supplies_names_and_missing_values(X, pandas):
    frame = pandas.DataFrame(X, columns=["age", "dose", "mass"]).astype("Float64")
    frame.loc[0, "dose"] = pandas.NA
    with pytest.warns(FitWarning, match="dose: 1"):
        fitted = LogisticRegression().fit(frame, pandas.Series(Y, name="cured"))
    assert fitted.model_.target == "cured"
    assert fitted.feature_names_in_.tolist() == ["age", "dose", "mass"]

    expected = LogisticRegression().fit(X[1:], Y[1:]).predict_proba(X[1:])
    assert fitted.predict_proba(frame[1:][["mass", "age", "dose"]]) == approx(expected)


@pytest.mark.filterwarnings("ignore::purelogit.FitWarning")
@pytest.mark.parametrize("format_name", ["csr_matrix", "coo_array", "dok_array"])
@pytest.mark.parametrize(
    "parameters", [{}, {"l2": 1}, {"l1": 1, "standardize": True}, {"l2": "auto"}]
)
@for_each_target
def test_sparse_matrix_equals_its_dense_form(
    mostly_zero_rows, sparse, numpy, format_name, parameters, y
):
    to_sparse = getattr(sparse, format_name)
    complete_rows = mostly_zero_rows[1:]
    actual = LogisticRegression(**parameters).fit(to_sparse(mostly_zero_rows), y)
    expected = LogisticRegression(**parameters).fit(mostly_zero_rows, y)
    probabilities = expected.predict_proba(complete_rows)
    assert actual.predict_proba(to_sparse(complete_rows)) == approx(probabilities, abs=1e-6)

    names = ["x1", "x2", "x3", "x4", "x5", "x6"]
    records = [dict(zip(names, row)) for row in complete_rows.tolist()]
    assert numpy.array(actual.model_.predict_proba(records)) == approx(probabilities, abs=1e-6)
    assert actual.model_.dropped == expected.model_.dropped
    with assert_raises_code("missing_value") as caught:
        actual.predict(to_sparse(mostly_zero_rows))
    assert str(caught.value.diagnostic.location) == "row 1, column x2"


@pytest.mark.parametrize("value", [1.0, 2.5])
def test_sparse_rows_are_compared_for_weights_and_duplicates(sparse, numpy, value):
    generator = numpy.random.default_rng(0)
    rows = sparse.csr_array(value * numpy.tile(generator.random((60, 80)) < 0.1, (2, 1)))
    with pytest.warns(FitWarning):
        table = LogisticRegression(l2=1).fit(rows, [0] * 60 + [1] * 60, [3] * 120)
    with pytest.warns(FitWarning):
        copies = LogisticRegression(l2="auto").fit(rows, [0, 1] * 60)
    assert table.model_.weights_are == "counts"
    assert get_note(copies.model_, "duplicate_rows").details["repeat_count"] == 60


def test_sparse_matrix_with_no_entries(sparse):
    fitted = LinearRegression(l2=1).fit(sparse.csr_matrix((3, 2)), [1, 2, 6])
    assert fitted.predict(sparse.csr_matrix((1, 2))) == approx([3])


def test_sparse_batch_in_a_stream_equals_its_dense_form(mostly_zero_rows, sparse):
    rows = mostly_zero_rows[1:]
    actual = LinearRegression().partial_fit(sparse.csr_array(rows), CODES[1:])
    assert actual.coef_ == approx(LinearRegression().partial_fit(rows, CODES[1:]).coef_)


def test_wide_sparse_matrix_is_never_made_dense(sparse, sklearn, numpy):
    wide = sparse.random(2000, 5000, density=0.002, format="csr", random_state=0)
    y = numpy.random.default_rng(0).random(2000) < 0.3
    tracemalloc.start()
    actual = LogisticRegression(l2=1).fit(wide, y).predict_proba(wide)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    dense_bytes = 2000 * 5000 * 8
    assert peak_bytes < dense_bytes / 4
    expected = sklearn.linear_model.LogisticRegression(solver="newton-cg", tol=1e-10).fit(wide, y)
    assert actual == approx(expected.predict_proba(wide), abs=1e-6)


@pytest.mark.parametrize("dtype", ["float64", ">f8", "float32", "longdouble", "int16", "bool", "O"])
def test_array_of_any_type_and_layout_is_read_as_its_lists(dtype, numpy):
    X = numpy.random.default_rng(0).normal(0, 3, size=(2500, 6)).astype(dtype)
    regressor = LinearRegression().fit(ROWS, CODES)
    for view in (X[:, ::2], X[::-1, :3], numpy.asfortranarray(X[:, 3:])):
        assert regressor.predict(view).tolist() == regressor.predict(view.tolist())


@pytest.mark.parametrize("is_masked", [False, True])
def test_missing_cell_in_a_later_block_of_an_array_is_located(is_masked, numpy):
    X = numpy.ma.ones((2500, 3)) if is_masked else numpy.ones((2500, 3))
    X[1500, 1] = numpy.ma.masked if is_masked else numpy.nan
    with assert_raises_code("missing_value") as caught:
        LinearRegression().fit(ROWS, CODES).predict(X)
    assert str(locate_row(1500, "x2")) in str(caught.value)
