"""Default handling of weights, missing values, identifiers, and rows that are not estimable."""

import io
import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import purelogit
from tests.support.approximation import to_approx
from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note,
    get_note_codes,
    get_suggested_options,
)

LEVEL_PAIRS = list(product("pq", "rst"))


def generate_table(row_count=120, **cell_generators):
    """Return a table in which x predicts y. Each keyword adds a column.

    Its value takes the row's index and a random generator, and returns the cell.
    """
    rng = random.Random(0)
    xs = [round(rng.gauss(50, 10), 2) for _ in range(row_count)]
    ys = [int(rng.random() < purelogit.sigmoid((x - 50) / 10)) for x in xs]
    other_columns = {
        name: [generate_cell(i, rng) for i in range(row_count)]
        for name, generate_cell in cell_generators.items()
    }
    return {"x": xs, **other_columns, "y": ys}


def scale_weights(table, factor):
    return table | {"w": [weight * factor for weight in table["w"]]}


@pytest.mark.slow
@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from(["integers", "fractions", "large", "trials"]))
def test_cross_validated_auc_of_noise_is_near_half_for_any_weights(seed, weight_kind):
    rng = random.Random(seed)
    row_count = 300
    table = {f"x{j}": [rng.gauss(0, 1) for _ in range(row_count)] for j in range(30)}
    scale = {"fractions": 0.37, "large": 1000}.get(weight_kind, 1)
    table["w"] = [rng.randint(5, 15) * scale for _ in range(row_count)]
    if weight_kind == "trials":
        table["y"] = [rng.choice([0, trial_count]) for trial_count in table["w"]]
        # The trials of a row share one outcome, so the row is their cluster.
        model = fit_quietly(
            {"row": list(range(row_count)), **table}, cv=5, trials="w", cluster="row"
        )
    else:
        table["y"] = [rng.randint(0, 1) for _ in range(row_count)]
        model = fit_quietly(table, cv=5, weights="w")
    assert model.auc > 0.6
    assert model.cv["auc"] == approx(0.5, abs=0.12)


def test_sampling_weights_get_robust_errors_at_any_scale():
    table = generate_table(w=lambda i, rng: rng.randint(1, 9))
    robust = fit_quietly(table, weights="w", robust=True)
    for factor in (0.001, 1234.567):
        model = fit_quietly(scale_weights(table, factor), weights="w")
        assert model.weights_are == "sampling"
        assert model.std_errors == approx(robust.std_errors)
        assert model.log_likelihood == approx(robust.log_likelihood * factor)
        assert (model.aic, model.bic, model.lr_p_value) == (None, None, None)

    declared = fit_quietly(table, weights="w", weights_are="sampling")
    unweighted = fit_quietly(table, features="x")
    assert declared.std_errors == approx(robust.std_errors)
    assert robust.std_errors["x"] == approx(unweighted.std_errors["x"], rel=0.3)
    assert "weights_are='counts'" in fit_quietly(table, weights="w").summary()


@pytest.mark.parametrize(
    "options", [{"firth": True}, {"model": "linear"}, {"features": ["x", "g"]}]
)
def test_estimates_do_not_depend_on_scale_of_sampling_weights(options):
    table = generate_table(w=lambda i, rng: rng.uniform(1, 3))
    table["g"] = ["pure" if y and i % 9 == 0 else "mixed" for i, y in enumerate(table["y"])]
    small = fit_quietly(scale_weights(table, 0.01), target="y", weights="w", **options)
    large = fit_quietly(scale_weights(table, 900), target="y", weights="w", **options)
    assert small.coefficients == approx(large.coefficients, rel=1e-5)
    assert small.conf_high == to_approx(large.conf_high, rel=1e-5)


def test_robust_errors_of_declared_counts_equal_those_of_repeated_rows():
    table = generate_table(40, w=lambda i, rng: rng.randint(1, 4))
    repeated = {
        name: [cell for cell, count in zip(table[name], table["w"]) for _ in range(count)]
        for name in "xy"
    }
    model = fit_quietly(table, weights="w", weights_are="counts", robust=True)
    assert model.std_errors == approx(fit_quietly(repeated, robust=True).std_errors)


def test_weak_model_keeps_its_auc_over_many_folds():
    table = {"g": ["a"] * 100 + ["b"] * 100, "y": [1] * 58 + [0] * 42 + [1] * 42 + [0] * 58}
    assert purelogit.fit(table, cv=20).cv["auc"] == approx(0.58)


@pytest.mark.parametrize("missing_code", ["?", ".", "NULL", "null", "\\N"])
def test_missing_target_is_dropped_not_negative(missing_code):
    complete = {name: column[20:] for name, column in generate_table().items()}
    labels = [missing_code] * 20 + ["yes" if y else "no" for y in complete["y"]]

    model = fit_quietly(generate_table() | {"y": labels}, positive="yes")

    assert model.coefficients == purelogit.fit(complete).coefficients
    assert get_note_codes(model) == ["dropped_rows"]
    details = get_note(model, "dropped_rows").details
    assert (details["dropped_count"], details["row_count"], details["counts"]) == (20, 120, "y: 20")


def test_imputation_is_suggested_only_if_it_would_keep_rows():
    table = generate_table()
    table["x"][0] = None
    table["y"][0] = None
    assert get_suggested_options(get_note(fit_quietly(table), "dropped_rows")) == {}
    table["x"][1] = None
    assert get_suggested_options(get_note(fit_quietly(table), "dropped_rows"))["impute"] is True


def test_missing_values_may_not_remove_a_class():
    table = generate_table(z=lambda i, rng: None if i < 10 else rng.random())
    table["y"] = ["oak"] * 10 + ["elm" if y else "ash" for y in table["y"][10:]]
    with assert_raises_code("class_entirely_missing") as caught:
        purelogit.fit(table, features=["x", "z"])
    details = caught.value.diagnostic.details
    assert (details["row_count"], details["labels"], details["counts"]) == (10, "oak", "z: 10")
    assert get_suggested_options(caught.value.diagnostic)["exclude"] == ["z"]

    assert fit_quietly(table, positive="elm").n_obs == 110
    assert fit_quietly(table, impute=True).classes == ["ash", "elm", "oak"]


def test_only_named_columns_may_drop_over_half_of_rows():
    table = generate_table(
        sparse=lambda i, rng: rng.random() if i % 3 == 0 else None,
        dense=lambda i, rng: rng.random() if i % 20 else None,
    )
    with assert_raises_code("most_rows_missing") as caught:
        purelogit.fit(table)
    diagnostic = caught.value.diagnostic
    assert (diagnostic.details["dropped_count"], diagnostic.details["usable_count"]) == (82, 120)
    assert get_suggested_options(diagnostic)["exclude"] == ["sparse"]
    assert get_suggested_options(diagnostic)["impute"] is True

    assert fit_quietly(table, exclude="sparse").n_obs == 114
    assert fit_quietly(table, formula="y ~ . + sparse").n_obs == 38


def test_dropped_rows_are_the_first_note():
    table = generate_table(constant=lambda i, rng: 1 if i else None, row_id=lambda i, rng: i)
    model = fit_quietly(table)
    assert get_note_codes(model) == ["dropped_rows", "omitted_columns", "dropped_columns"]
    assert model.dropped == ["constant"]


@pytest.mark.parametrize("row_count", [120, 9000])
@pytest.mark.parametrize("code", [-99, 999, -9, 9999.9, 99998])
def test_outlying_run_of_nines_is_a_suspected_missing_code(row_count, code):
    table = generate_table(row_count)
    table["x"][:: row_count // 6] = [code] * 6

    [note] = fit_quietly(table).diagnostics

    assert note.code == "suspected_missing_code"
    assert note.details["occurrences"] == f"x is {code} in 6 rows"
    assert get_suggested_options(note) == {"missing": [f"x={code}"]}
    assert "suspected_missing_code" not in get_note_codes(fit_quietly(table, missing=code))


def test_nines_near_other_values_are_not_suspected():
    table = generate_table(age=lambda i, rng: 99 if i < 5 else rng.randint(18, 95))
    assert purelogit.fit(table).notes == []


def test_suspected_missing_code_in_target_is_named():
    table = generate_table()
    table["y"][:10] = [-99] * 10
    note = get_note(fit_quietly(table), "suspected_missing_code")
    assert note.details["occurrences"] == "y is -99 in 10 rows"


def test_identifiers_dates_and_free_text_are_omitted_unless_named():
    table = generate_table(
        PassengerId=lambda i, rng: i + 1,
        ticket=lambda i, rng: f"T-{rng.randint(0, 10**6)}",
        seen=lambda i, rng: f"2024-03-{rng.randint(1, 28):02}",
        comment=lambda i, rng: " ".join(
            rng.choices(["the", "cat", "sat", "on", "red", "mat"], k=7)
        ),
    )
    model = fit_quietly(table)
    assert model.omitted == ["PassengerId", "ticket", "seen", "comment"]
    assert model.coefficients == purelogit.fit(table, features="x").coefficients
    assert get_note_codes(model) == ["omitted_columns"]
    assert all(name in model.notes[0] for name in model.omitted)
    assert "PassengerId" in fit_quietly(table, formula="y ~ . + PassengerId").terms


def test_table_with_only_identifiers_is_rejected():
    table = generate_table(policy_number=lambda i, rng: 7000 + 3 * i, w=lambda i, rng: 2)
    with assert_raises_code("no_usable_features") as caught:
        purelogit.fit(table, exclude="x", weights="w")
    assert "policy_number (identifiers)" in str(caught.value)


def test_continuous_target_is_rejected_unless_declared_categorical():
    table = {"x": list(range(63)), "age": [20 + i % 21 for i in range(63)]}
    with assert_raises_code("continuous_target") as caught:
        purelogit.fit(table)
    diagnostic = caught.value.diagnostic
    assert (diagnostic.details["name"], diagnostic.details["count"]) == ("age", 21)
    assert get_suggested_options(diagnostic).items() >= {("target", None), ("model", "linear")}
    assert len(fit_quietly(table, categorical="age", l2=1).classes) == 21


@pytest.mark.parametrize("unseen_pair", LEVEL_PAIRS)
def test_unseen_pair_of_levels_gets_no_score(unseen_pair):
    rows = [{"a": a, "b": b, "y": y} for a, b in LEVEL_PAIRS for y in (0, 1, 1)]
    training_rows = [row for row in rows if (row["a"], row["b"]) != unseen_pair]
    model = fit_quietly(training_rows, formula="y ~ a * b")
    file = io.StringIO()
    model.save(file)
    loaded_model = purelogit.load(io.StringIO(file.getvalue()))

    expected = [None if pair == unseen_pair else approx([1 / 3, 2 / 3]) for pair in LEVEL_PAIRS]
    assert model.predict_proba(rows[::3], errors="none") == expected
    assert loaded_model.predict_proba(rows[::3], errors="none") == expected
    with pytest.warns(purelogit.FitWarning):
        result = purelogit.evaluate(model, rows)
    assert result["n_obs"] == 15
    assert "a:b: no training row" in result["notes"][0]


def test_dropped_collinear_column_is_checked_only_if_present():
    table = generate_table(start=lambda i, rng: 1.7e9 + rng.uniform(0, 1e6))
    table["end"] = [start + x for start, x in zip(table["start"], table["x"])]
    model = fit_quietly(table, target="y")
    assert model.dropped == ["end"]
    assert None not in model.predict(table, errors="none")

    row = {"x": 61.3, "start": 1.7e9 + 3e6 + 0.1}
    probability = model.probability(row)
    assert model.probability(row | {"end": row["start"] + row["x"]}) == probability
    assert model.probability(row | {"end": None}) == probability
    with assert_raises_code("non_estimable_row") as caught:
        model.probability(row | {"end": row["start"] + 62})
    assert str(caught.value).startswith("end:")


def test_unnamed_column_is_matched_by_position():
    table = generate_table(z=lambda i, rng: rng.random())
    text = "x,,y\n" + "".join(f"{x},{z},{y}\n" for x, z, y in zip(*table.values()))
    model = fit_quietly(io.StringIO(text))
    assert model.predict_proba(io.StringIO(text)) == purelogit.fit(table).predict_proba(table)
