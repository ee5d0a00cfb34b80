"""The core's Model, built from factors directly: scoring, centering and constraints."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from purelogit.core.centering import Recentering, build_uncentering
from purelogit.core.column_format import ColumnFormat
from purelogit.core.constraints import Constraint
from purelogit.core.expressions import evaluate_expression
from purelogit.core.factors import CategoricalFactor, NumericFactor
from purelogit.core.load import load
from purelogit.core.model import Model
from purelogit.core.scoring import Parameters
from purelogit.core.splines import LinearSplineFactor
from purelogit.core.statistics import STATISTIC_TYPES
from purelogit.core.terms import Design
from tests.support.diagnostics import assert_raises_code, get_suggested_options

X = NumericFactor("x")
Z = NumericFactor("z")
GROUP = CategoricalFactor("group", ["a", "b"], "a")
NUMBERS = st.floats(-100, 100)


def build_model(design, coefficients, constraints=(), **statistics):
    """Return a linear model with one of `coefficients` for each column of `design`."""
    statistics |= {"model": "linear", "method": "mle"}
    statistics["coefficients"] = dict(zip(design.names, coefficients))
    parameters = Parameters([coefficients], constraints=constraints)
    return Model(design, NumericFactor("y"), [], statistics, parameters)


@given(x=NUMBERS, z=NUMBERS, offset=NUMBERS)
def test_fast_path_equals_scoring_of_parsed_text(x, z, offset):
    design = Design([[], [X], [NumericFactor("z", center=5.0)]], offset=NumericFactor("offset"))
    model = build_model(design, [1.0, 2.0, -3.0])
    row = {"x": x, "z": z, "offset": offset}
    expected = approx(1 + 2 * x - 3 * (z - 5) + offset, abs=1e-9)
    assert model.scorer.compute_first_score(row) == expected
    assert model.scores({name: repr(value) for name, value in row.items()}) == [expected]


def test_designs_that_share_a_factor_keep_their_own_column_formats():
    with_code = build_model(Design([[X]], None, {"x": ColumnFormat(["-9"])}), [1.0])
    without_code = build_model(Design([[X]]), [1.0])
    assert without_code.scores({"x": -9}) == [-9]
    with assert_raises_code("missing_value"):
        with_code.scores({"x": -9})


@given(x=NUMBERS, center=NUMBERS, group=st.sampled_from("ab"))
def test_recentering_preserves_scores_and_is_reversible(x, center, group):
    design = Design([[], [GROUP], [X], [NumericFactor("x", 2)], [X, GROUP]])
    beta = [1.0, 2.0, 3.0, 4.0, 5.0]
    recentering = Recentering(design, {"x": center})
    centered_beta = recentering.convert_coefficients(beta)
    row = {"x": x, "group": group}
    expected = build_model(design, beta).scores(row)
    assert build_model(recentering.design, centered_beta).scores(row) == approx(expected, abs=1e-8)
    uncentering = build_uncentering(recentering.design)
    assert uncentering.convert_coefficients(centered_beta) == approx(beta, abs=1e-8)


def test_recentering_needs_every_lower_power():
    design = Design([[], [NumericFactor("x", 2)]])
    assert Recentering(design, {"x": 3.0}).design is design


@given(x=NUMBERS)
def test_linear_spline_encoding_equals_its_expressions(x):
    factor = LinearSplineFactor("x", [-10.0, 0.0, 5.0, 20.0], mean=1.0, sd=4.0)
    encoded = dict(factor.encode_number(x))
    for index, expression in enumerate(factor.build_expressions()):
        assert encoded.get(index, 0.0) == evaluate_expression(expression, [x])[0]


def test_dropped_column_is_optional_but_must_satisfy_its_constraint():
    z_equals_2x = Constraint(term_index=2, tolerance=0.0, coefficients=[(1, 2.0), (2, -1.0)])
    model = build_model(Design([[], [X], [Z]]), [1.0, 1.0, 0.0], [z_equals_2x], dropped=["z"])
    assert model.scores({"x": 3}) == model.scores({"x": 3, "z": 6}) == [4]
    with assert_raises_code("non_estimable_row"):
        model.scores({"x": 3, "z": 7})


def test_prediction_error_has_the_row_the_column_and_a_suggestion():
    model = build_model(Design([[GROUP]]), [1.0])
    rows = [{"group": "b"}, {"group": "{c}"}]
    assert model.predict(rows, errors="none") == [1.0, None]
    with assert_raises_code("unseen_level") as caught:
        model.predict(rows)
    diagnostic = caught.value.diagnostic
    assert str(diagnostic.location) == "row 2, column group"
    assert get_suggested_options(diagnostic) == {"errors": "none"}


def test_each_statistic_is_an_attribute_with_an_unshared_default():
    model = build_model(Design([[]]), [1.0])
    assert list(model.to_dict()) == ["target", "classes", *STATISTIC_TYPES]
    assert set(STATISTIC_TYPES) <= set(dir(model))
    assert (model.auc, model.l1, model.auto, model.missing) == (None, 0.0, False, {})
    model.notes.append("a note")
    assert build_model(Design([[]]), [1.0]).notes == []
    assert not hasattr(model, "no_such_statistic")


def test_save_to_a_path_replaces_the_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    build_model(Design([[X]]), [2.0]).save(path)
    assert load(path).scores({"x": 4}) == [8]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "action",
    [
        lambda model: model.summary(),
        lambda model: model.covariance,
        lambda model: model.predict("table.csv"),
    ],
)
def test_feature_of_the_full_package_is_not_implemented(action):
    with pytest.raises(NotImplementedError):
        action(build_model(Design([[]]), [1.0]))
