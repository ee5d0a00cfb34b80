"""`Model.learn`: online learning from single rows."""

import pickle
import random
from functools import cache
from math import isfinite, log

import pytest
from pytest import approx

from purelogit import fit, softmax
from purelogit.core.posterior import find_binary_mode
from purelogit.core.posterior_mode import find_mode
from tests.support.diagnostics import assert_raises_code
from tests.support.saved_models import reload_model, save_to_string

TERMS = " ~ x + year + I(year^2) + g"
for_each_model_type = pytest.mark.parametrize("model_type", ["logistic", "linear"])


@cache
def generate_rows(count=5200, class_count=2, coefficient=1.0, seed=0):
    """Return rows with a raw year, levels `g`, an offset `o`, and the targets y, hit and z."""
    generator = random.Random(seed)
    rows = []
    for _ in range(count):
        x = generator.gauss(0, 1)
        year = generator.gauss(2000, 10)
        level = generator.choice("abc")
        offset = generator.gauss(0, 1)
        score = coefficient * x + (year - 2000) / 20 - (level == "b")
        probabilities = softmax([k * score for k in range(class_count)])
        row = {"x": x, "year": year, "g": level, "o": offset}
        row["y"] = generator.choices(["no", "ok", "yes"][:class_count], probabilities)[0]
        row["z"] = score + offset + generator.gauss(0, 1)
        row["hit"] = int(generator.random() < softmax([0, score + offset])[1])
        row["w"] = generator.randint(1, 5)
        row["sampling_weight"] = 300 * generator.random()
        row["large_count"] = 1000 * row["w"]
        rows.append(row)
    return rows


@pytest.fixture
def rows():
    return generate_rows()


@cache
def fit_initial_model(model_type="logistic"):
    """Return a model of the first 200 rows."""
    target = "z" if model_type == "linear" else "y"
    return fit(generate_rows()[:200], formula=target + TERMS, model=model_type)


def learn_rows(model, rows, forgetting=1.0):
    for row in rows:
        model = model.learn(row, forgetting=forgetting)
    return model


def compute_log_loss(model, rows, weight_column):
    return -sum(
        row.get(weight_column, 1) * log(probabilities[model.classes.index(row[model.target])])
        for row, probabilities in zip(rows, model.predict_proba(rows))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("class_count", "target", "options"),
    [
        (2, "y", {}),
        (3, "y", {}),
        (2, "hit", {"offset": "o"}),
        (2, "y", {"weights": "w", "weights_are": "counts"}),
        (2, "y", {"weights": "sampling_weight"}),
    ],
)
def test_coefficients_and_errors_approach_the_batch_fit(class_count, target, options):
    rows = generate_rows(class_count=class_count)
    batch = fit(rows, formula=target + TERMS, **options)
    model = learn_rows(fit(rows[:200], formula=target + TERMS, **options), rows[200:])
    weights = options.get("weights")
    loss_ratio = compute_log_loss(model, rows, weights) / compute_log_loss(batch, rows, weights)
    assert 1 <= loss_ratio < 1.0005
    assert model.n_obs == 5200
    assert model.total_weight == approx(batch.total_weight)
    for term in batch.terms:
        error = batch.std_errors[term]
        assert model.coefficients[term] == approx(batch.coefficients[term], abs=error / 2)
        assert model.covariance[term][term] ** 0.5 == approx(error, rel=0.2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"offset": "o"},
        {"weights": "w", "weights_are": "counts"},
        {"weights": "large_count", "weights_are": "counts"},
    ],
)
def test_least_squares_equals_the_batch_fit(options, rows):
    options = {"formula": "z" + TERMS, "model": "linear", **options}
    batch = fit(rows[:900], **options)
    model = learn_rows(fit(rows[:200], **options), rows[200:900])
    assert model.coefficients == approx(batch.coefficients, rel=1e-7)
    assert model.residual_sd == approx(batch.residual_sd)
    assert model.contrast({"x": 1}) == approx(batch.contrast({"x": 1}))
    assert model.explain(rows[0]) == approx(batch.explain(rows[0]))


@pytest.mark.parametrize(
    "options", [{"formula": "k ~ x", "trials": "n"}, {"formula": "cbind(k, f) ~ x"}]
)
def test_grouped_rows_approach_the_batch_fit(options):
    generator = random.Random(0)
    rows = []
    for _ in range(300):
        x = generator.gauss(0, 1)
        successes = sum(generator.random() < softmax([0, x])[1] for _ in range(40))
        rows.append({"x": x, "k": successes, "n": 40, "f": 40 - successes})
    model = learn_rows(fit(rows[:20], **options), rows[20:])
    assert model.coefficients == approx(fit(rows, **options).coefficients, abs=0.005)


@pytest.mark.parametrize(
    ("target", "model_type", "tolerance"),
    [("y", "logistic", 0.03), ("z", "linear", 1e-9)],  # 0.03 is half a standard error
)
def test_ridge_penalty_is_retained(target, model_type, tolerance):
    rows = generate_rows(1200, class_count=3)
    options = {"formula": target + " ~ x + g", "model": model_type, "l2": 50}
    model = learn_rows(reload_model(fit(rows[:200], **options)), rows[200:])
    expected = fit(rows, **options).coefficients
    assert reload_model(model).coefficients == approx(expected, abs=tolerance)


def test_one_vs_rest_model_learns_from_text_in_another_letter_case():
    rows = generate_rows(1500, class_count=3)
    options = {"formula": "y ~ x", "positive": "yes"}
    text_rows = [
        {"X": repr(row["x"]), "y": row["y"].title().replace("Ok", "ok")} for row in rows[300:]
    ]
    model = learn_rows(fit(rows[:300], **options), text_rows)
    assert model.coefficients == approx(fit(rows, **options).coefficients, abs=0.01)


def test_learning_resumes_from_a_file_and_leaves_the_original_unchanged(rows):
    initial = fit_initial_model()
    original_text = save_to_string(initial)
    model = learn_rows(initial, rows[200:300])
    resumed = learn_rows(reload_model(learn_rows(initial, rows[200:250])), rows[250:300])
    assert save_to_string(resumed) == save_to_string(model)
    assert save_to_string(initial) == original_text


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y" + TERMS},
        {"formula": "hit ~ x + year", "offset": "o"},
        {"formula": "hit ~ x + year + g - 1"},
        {"formula": "z ~ x + copy + year", "model": "linear"},
    ],
)
@pytest.mark.filterwarnings("ignore:Dropped copy")
def test_updated_model_equals_one_that_is_built_from_its_file(options):
    rows = [row | {"copy": row["x"]} for row in generate_rows(220, class_count=3)]
    model = learn_rows(fit(rows[:200], **options), rows[200:])
    expected = reload_model(model)
    assert vars(expected).keys() - expected.statistics.keys() <= vars(model).keys()
    for actual in (model, pickle.loads(pickle.dumps(model))):
        assert actual.to_dict() == expected.to_dict()
        assert actual.terms == expected.terms
        assert actual.scores(rows[0]) == expected.scores(rows[0])


@pytest.mark.parametrize("formula", ["hit ~ x + year", "hit" + TERMS, "hit ~ x + year + g - 1"])
def test_numbers_and_their_text_give_the_same_update(formula, rows):
    initial = fit(rows[:200], formula=formula, offset="o")
    text_row = {column: str(cell) for column, cell in rows[200].items()}
    assert save_to_string(initial.learn(rows[200])) == save_to_string(initial.learn(text_row))


@pytest.mark.parametrize("weight", [0.5, 1e4])
@pytest.mark.parametrize("y", [0.0, 0.3, 1.0])
@pytest.mark.parametrize(("variance", "score"), [(0.01, 0.5), (3.0, -4.0), (1.0, 800.0)])
def test_binary_mode_equals_the_mode_of_two_classes(variance, score, y, weight):
    residuals, p = find_mode([[0.0, 0.0], [0.0, variance]], [0.0, score], [1 - y, y], weight)
    assert find_binary_mode(variance, score, y, weight) == approx((residuals[1], p[1]))


def test_outdated_statistics_are_cleared(rows):
    model = fit(rows[:200], formula="y ~ x", cv=3, threshold=0.3).learn(rows[200])
    retained = {name for name, value in model.statistics.items() if value}
    assert retained == {"model", "method", "n_obs", "total_weight", "coefficients", "threshold"}
    assert model.method == "updated"
    assert "201 rows" in model.summary()


@for_each_model_type
@pytest.mark.parametrize(
    "cells",
    [{"x": 9999, "y": "no"}, {"x": 9999, "y": "ok"}, {"x": -1e200}, {"year": 0}, {"z": 1e9}],
)
def test_outlier_has_bounded_influence(model_type, cells, rows):
    reference = learn_without_outlier(model_type)
    model = learn_rows(fit_initial_model(model_type), [rows[0] | cells, *rows[200:700]])
    for row in rows[:20]:
        assert model.scores(row) == approx(reference.scores(row), abs=0.1)  # one standard error
    assert (model.residual_sd or 1) == approx(reference.residual_sd or 1, rel=0.05)


@cache
def learn_without_outlier(model_type):
    return learn_rows(fit_initial_model(model_type), generate_rows()[200:700])


def test_forgetting_increases_the_variance(rows):
    initial = fit_initial_model()
    variance = initial.learn(rows[200]).covariance["x"]["x"]
    inflated = initial.learn(rows[200], forgetting=0.5).covariance["x"]["x"]
    assert inflated == approx(2 * variance, rel=0.05)


@pytest.mark.slow
@for_each_model_type
def test_forgetting_tracks_drift(model_type, rows):
    initial = fit_initial_model(model_type)
    drifting_rows = rows[200:2000] + generate_rows(1500, coefficient=-1, seed=1)
    assert learn_rows(initial, drifting_rows, 0.995).coefficients["x"] == approx(-1, abs=0.35)
    assert learn_rows(initial, drifting_rows).coefficients["x"] > -0.3


@pytest.mark.slow
def test_forgetting_tracks_a_shift_far_larger_than_the_noise(rows):
    initial = fit_initial_model("linear")
    model = learn_rows(initial, [row | {"z": row["z"] + 1e4} for row in rows[200:3000]], 0.99)
    assert model.scores(rows[0])[0] == approx(initial.scores(rows[0])[0] + 1e4, abs=1)


@pytest.mark.slow
@for_each_model_type
@pytest.mark.parametrize("forgetting", [0.99, 1e-9])
def test_forgetting_keeps_the_covariance_bounded_on_a_constant_input(model_type, forgetting, rows):
    model = learn_rows(fit_initial_model(model_type), [rows[0]] * 3000, forgetting)
    assert all(isfinite(x) for vector in model.parameters.covariance_factor for x in vector)
    assert model.covariance["x"]["x"] < 100 / rows[0]["x"] ** 2 * (model.residual_sd or 1) ** 2
    assert learn_rows(model, rows[1:2000], 0.998).coefficients["x"] == approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("column", "cell", "code"),
    [("y", "maybe", "unseen_level"), ("y", None, "missing_value"), ("g", "d", "unseen_level")],
)
def test_invalid_cell_is_rejected(column, cell, code, rows):
    with assert_raises_code(code) as caught:
        fit_initial_model().learn(rows[0] | {column: cell})
    assert caught.value.diagnostic.location.column == column


@pytest.mark.parametrize(
    ("options", "cells", "forgetting", "code"),
    [
        ({}, {}, 0, "invalid_forgetting"),
        ({"weights": "w", "weights_are": "counts"}, {"w": -1}, 1, "negative_weight"),
        ({"l1": 1}, {}, 1, "no_covariance"),
        ({"cluster": "w"}, {}, 1, "clustered_covariance"),
    ],
)
def test_unsupported_update_is_rejected(options, cells, forgetting, code, rows):
    model = fit(rows[:200], formula="y ~ x", **options)
    with assert_raises_code(code):
        model.learn(rows[0] | cells, forgetting=forgetting)
