"""The notes of a fit that differs from the one requested."""

import pytest

import purelogit
from purelogit import FitWarning
from purelogit.solvers.solution import SeparationStatus
from tests.support.diagnostics import fit_quietly, get_note, get_note_codes, get_suggested_options
from tests.support.paths import BREAST_CANCER, HARD_DATA_DIRECTORY, IRIS
from tests.support.synthetic_studies import MATCHED_ROWS

X = [1, 2, 3, 4, 5, 6, 7, 8]
OVERLAPPING_Y = [0, 1, 0, 0, 1, 0, 1, 1]
RARE_LEVEL = HARD_DATA_DIRECTORY / "separation-rare-level.csv"


def fit_with_warning(data, **options):
    """Return the model, after asserting one warning that holds its notes and names this file."""
    with pytest.warns(FitWarning) as caught:
        model = purelogit.fit(data, **options)
    assert [(str(w.message), w.filename) for w in caught] == [("\n".join(model.notes), __file__)]
    return model


@pytest.mark.parametrize(
    ("data", "options", "separated", "details"),
    [
        (
            {"x": X, "y": ["no"] * 4 + ["yes"] * 4},
            {},
            ["x"],
            {
                "status": SeparationStatus.COMPLETE,
                "cause": "y is no wherever x is at most 4 (4 rows); "
                "y is yes wherever x is at least 5 (4 rows)",
            },
        ),
        (
            RARE_LEVEL,
            {"target": "y"},
            ["clinic[west]"],
            {
                "status": SeparationStatus.QUASI_COMPLETE,
                "cause": "y is always 0 where clinic is west (4 rows)",
                "terms": "clinic[west]",
            },
        ),
        (
            {"g": list("aabbcc"), "y": [1, 1, 0, 1, 0, 1]},
            {},
            ["g[b]", "g[c]"],
            {"cause": "y is always 1 where g is a (2 rows)", "terms": "g"},
        ),
        (
            {"g": list("aaabbbcc"), "y": list("pqrpqrpq")},
            {},
            ["r/g[c]"],
            {"cause": "y is never r where g is c (2 rows)"},
        ),
        (
            {"g": list("aaaabbbb"), "h": list("uuvvuuvv"), "y": [0, 1, 0, 1, 0, 1, 1, 1]},
            {"formula": "y ~ g * h"},
            ["g[b]:h[v]"],
            {"cause": "y is always 1 where g is b and h is v (2 rows)"},
        ),
        (
            {"g": list("ab"), "n": [9, 5], "k": [4, 0]},
            {"trials": "n"},
            ["g[b]"],
            {"cause": "a trial is always a failure where g is b (1 row)"},
        ),
    ],
    ids=["threshold", "level", "reference level", "multinomial", "interaction", "trials"],
)
def test_separation_note_names_the_cause(data, options, separated, details):
    model = fit_with_warning(data, **options)
    note = get_note(model, "separation")
    assert (model.method, model.separated) == ("prior", separated)
    assert {name: note.details[name] for name in details} == details
    assert get_suggested_options(note).items() >= {"l2": "auto", "auto": True}.items()
    summary = model.summary()
    assert str(note) in " ".join(summary.split())
    assert f"\n{separated[0]} (separated)" in summary


def test_separation_by_several_columns_is_called_a_combination():
    model = fit_with_warning(HARD_DATA_DIRECTORY / "separation-by-combination.csv", target="y")
    assert (model.method, model.separated) == ("prior", ["income", "spending"])
    assert "combination" in get_note(model, "separation").details["cause"]


def test_separation_by_one_column_is_not_called_a_combination():
    model = fit_with_warning({"x": [0, 0, 1, 1], "y": [0, 1, 1, 1]}, no_intercept=True)
    assert model.separated == ["x"]
    assert "combination" not in get_note(model, "separation").details["cause"]


@pytest.mark.parametrize(
    ("path", "term_count"), [(IRIS, 8), (BREAST_CANCER, 30)], ids=["iris", "cancer"]
)
def test_classic_datasets_are_separated(path, term_count):
    model = fit_with_warning(path)
    assert (model.method, len(model.separated)) == ("prior", term_count)
    assert purelogit.evaluate(model, path)["accuracy"] > 0.97


def test_separated_term_keeps_its_model_based_error_in_a_robust_fit():
    robust = fit_with_warning(RARE_LEVEL, target="y", robust=True)
    model_based = fit_with_warning(RARE_LEVEL, target="y")
    assert robust.std_errors["clinic[west]"] == pytest.approx(
        model_based.std_errors["clinic[west]"]
    )
    assert robust.std_errors["age"] != pytest.approx(model_based.std_errors["age"], rel=1e-3)


@pytest.mark.parametrize("pure_index", [0, 17])
def test_firth_finds_one_pure_level_among_many(pure_index):
    rows = [{"g": f"g{k:02}", "y": y} for k in range(50) for y in (1, 1, int(k == pure_index))]
    model = fit_quietly(rows, firth=True)
    assert model.separated == (["g[g17]"] if pure_index else model.terms[1:])
    for k in range(50):  # in a saturated model, Firth's estimate adds a half to each cell
        expected = (2.5 + (k == pure_index)) / 4
        assert model.probability({"g": f"g{k:02}"}) == pytest.approx(expected)


def test_ridge_on_separated_data_has_no_note():
    model = purelogit.fit({"x": X, "y": sorted(OVERLAPPING_Y)}, l2=1)
    assert (model.separated, model.notes) == ([], [])


def test_firth_on_overlapping_data_has_no_note():
    model = purelogit.fit({"x": X, "y": OVERLAPPING_Y}, firth=True)
    assert (model.method, model.notes) == ("firth", [])


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ([0] * 8, "is 0 in every row"),
        ([0.1] * 8, "is constant"),
        ([x * 2.54e-12 for x in X], "is collinear with x"),
        ([1.7e9 + x / 10 for x in X], "is collinear with intercept, x"),
    ],
)
def test_collinear_column_is_dropped_and_not_required_for_scoring(column, reason):
    model = fit_with_warning({"x": X, "extra": column, "y": OVERLAPPING_Y})
    expected = purelogit.fit({"x": X, "y": OVERLAPPING_Y})
    assert model.dropped == ["extra"]
    assert get_note(model, "dropped_columns").details["columns"] == f"extra, which {reason}"
    assert model.std_errors == pytest.approx(expected.std_errors)
    assert model.aic == pytest.approx(expected.aic)
    assert model.probability({"x": 3}) == pytest.approx(expected.probability({"x": 3}))


def test_notes_share_one_warning_with_dropped_rows_first():
    model = fit_with_warning({"x": [*X, None], "one": [1] * 9, "y": [*sorted(OVERLAPPING_Y), 0]})
    assert get_note_codes(model) == ["dropped_rows", "separation", "dropped_columns"]
    assert "1 of 9 rows" in model.notes[0]
    assert (model.n_obs, model.missing, model.dropped) == (8, {"x": 1}, ["one"])


def test_missing_value_in_an_excluded_column_drops_no_row():
    table = {"x": X, "z": [None, *X[1:]], "y": OVERLAPPING_Y}
    assert purelogit.fit(table, exclude=["z"]).n_obs == 8


@pytest.mark.parametrize(
    ("clusters", "codes"), [("aaaabbbb", ["too_few_clusters"]), ("aaabbbcc", [])]
)
def test_clusters_must_outnumber_the_coefficients(clusters, codes):
    model = fit_quietly({"site": list(clusters), "x": X, "y": OVERLAPPING_Y}, cluster="site")
    assert get_note_codes(model) == codes


def test_terms_constant_within_strata_are_named_apart_from_collinear_ones():
    rows = [row | {"site": f"S{row['set'] % 3}"} for row in MATCHED_ROWS[:80]]
    formula = "case ~ bmi + age + I(age^2) + site + I(bmi+1) + age:bmi + strata(set)"
    model = fit_quietly(rows, formula=formula)
    assert list(model.coefficients) == ["bmi", "bmi:age"]
    assert get_note(model, "constant_within_strata").details["names"] == "age, I(age^2), site"
    assert get_note(model, "dropped_columns").details["columns"].startswith("I(bmi+1),")


@pytest.mark.parametrize(("sign", "extreme"), [(1, "highest"), (-1, "lowest")])
def test_separation_within_strata_names_the_column(sign, extreme):
    # The classes overlap between strata. The third has one x, and the fourth has one outcome.
    x = [sign * value for value in (1, 2, 5, 7, 3, 3, 9, 4)]
    table = {"s": [1, 1, 2, 2, 3, 3, 4, 4], "x": x, "y": [0, 1, 0, 1, 0, 1, 0, 0]}
    cause = get_note(fit_quietly(table, strata="s"), "separation").details["cause"]
    assert f"{extreme} x" in cause
    assert "(4 rows)" in cause


def test_ordinal_separation_names_only_a_level_in_an_extreme_class():
    table = {"site": list("aaabbccdd"), "y": [1, 2, 3, 2, 2, 3, 3, 1, 2]}
    model = fit_quietly(table, model="ordinal")
    assert model.separated == ["site[c]"]
    assert (
        get_note(model, "separation").details["cause"] == "y is always 3 where site is c (2 rows)"
    )


@pytest.mark.parametrize("options", [{"robust": True}, {"cluster": "s"}])
def test_only_informative_strata_count_as_clusters(options):
    table = {
        "s": [1] * 4 + [2] * 4 + [3, 4, 5],
        "x": [0, 1, 1, 0] * 2 + [1, 0, 1],
        "z": [1, 1, 0, 0, 0, 0, 2, 2, 1, 0, 1],
        "y": [0, 1, 0, 1] * 2 + [0, 1, 1],
    }
    note = get_note(fit_quietly(table, strata="s", **options), "too_few_clusters")
    assert note.details["cluster_count"] == 2
