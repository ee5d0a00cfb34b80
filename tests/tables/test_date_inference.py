"""The order of fields and the century that are inferred for a column of dates."""

import datetime as dt
import random

import pytest

from purelogit import DataError
from purelogit.core.column_format import ColumnFormat
from purelogit.tables.date_inference import infer_date_order, infer_first_year
from tests.support.diagnostics import (
    assert_raises_code,
    fit_quietly,
    get_note,
    get_suggested_options,
)
from tests.support.saved_models import reload_model
from tests.support.tables import list_values, read_data

CURRENT_YEAR = 2027
EPOCH = dt.date(1970, 1, 1)


def generate_dates(first_year, last_year, count=200):
    generator = random.Random(0)
    start = dt.date(first_year, 1, 1)
    day_count = (dt.date(last_year, 12, 31) - start).days
    return [start + dt.timedelta(generator.randint(0, day_count)) for _ in range(count)]


def parse_column(cells, **options):
    return list_values(read_data({"t": cells}, **options).parse_dates("t"))


@pytest.mark.parametrize(
    ("pattern", "order"), [("%y-%m-%d", "yymd"), ("%d/%m/%y", "dmy"), ("%m/%d/%y %H:%M", "mdy")]
)
@pytest.mark.parametrize("years", [(2024, 2024), (2010, 2024), (1930, 2005), (1950, 1960)])
def test_two_digit_years_round_trip(pattern, order, years):
    dates = generate_dates(*years)
    texts = [date.strftime(pattern) for date in dates]
    assert infer_date_order(texts, "") == order
    first_year = infer_first_year("t", texts, order, CURRENT_YEAR)
    column_format = ColumnFormat(date_order=order, first_year=first_year)
    assert list(map(column_format.parse_number, texts)) == [(date - EPOCH).days for date in dates]


@pytest.mark.parametrize(
    "years",
    [[1950], [1950, 2024], range(1920, 2000), range(1930, 2025), range(2020, 2041), [1999, 2000]],
)
def test_century_is_inferred_from_the_intervals_between_years(years):
    texts = [f"13/01/{year % 100:02}" for year in years]
    first_year = infer_first_year("t", texts, "dmy", CURRENT_YEAR)
    assert first_year <= min(years) <= max(years) < first_year + 100


@pytest.mark.parametrize("years", [range(100), range(25, 56), range(0, 100, 5)])
def test_unclear_century_is_rejected(years):
    with assert_raises_code("ambiguous_century"):
        infer_first_year("t", [f"13/01/{year:02}" for year in years], "dmy", CURRENT_YEAR)


def test_first_year_option_resolves_the_century():
    cells = [f"01-Jan-{year:02}" for year in range(100)]
    with assert_raises_code("ambiguous_century") as caught:
        parse_column(cells)
    assert str(caught.value.diagnostic.location) == "row 1, column t"
    days = parse_column(cells, first_year={"T": 1970})
    assert (min(days), max(days)) == (0, (dt.date(2069, 1, 1) - EPOCH).days)
    with assert_raises_code("unknown_column"):
        parse_column(cells, first_year={"u": 1970})


@pytest.mark.parametrize(
    ("order", "expected"), [("ymd", dt.date(2024, 3, 17)), ("dmy", dt.date(2017, 3, 24))]
)
def test_ambiguous_position_of_the_year_needs_the_option(order, expected):
    cells = ["24-03-17", "23-05-19"]
    with assert_raises_code("ambiguous_date_order"):
        parse_column(cells)
    days = parse_column(cells, date_order=order, first_year={"t": 2000})
    assert days[0] == (expected - EPOCH).days


def test_mistyped_day_does_not_change_the_order():
    texts = [date.strftime("%d/%m/%y") for date in generate_dates(2020, 2024)]
    assert infer_date_order([*texts, "45/03/24", "31/04/24"], "") == "dmy"
    assert infer_date_order(["17/03/24", "31/04/24"], "") == "ymd"


def test_month_is_its_first_day_and_the_zero_date_is_missing():
    cells = ["1970-02", "1970/03", "02/1970", "Feb 1970", "1970年2月", "0000-00-00"]
    assert parse_column(cells) == [31, 59, 31, 31, 31, None]


def test_saved_model_keeps_the_order_and_the_century():
    dates = generate_dates(1940, 2000, count=80)
    table = {"born": [date.strftime("%y-%m-%d") for date in dates]}
    table["y"] = [(date - EPOCH).days for date in dates]
    fitted = fit_quietly(table, model="linear", auto=True, l2=0.01)
    details = get_note(fitted, "two_digit_years").details
    assert (details["first"], details["last"]) == (min(dates).year, max(dates).year)

    model = reload_model(fitted)
    expected = model.predict([{"born": "1950-03-17"}, {"born": "2001-02-03"}])
    assert expected[0] < 0 < expected[1]
    assert model.predict([{"born": "50-03-17"}, {"born": "01-02-03"}]) == expected
    assert model.scores({"born": "50-03-17"}) == expected[:1]


def test_named_column_of_ambiguous_dates_asks_for_their_order():
    data = {"day": ["24-03-17", "23-04-18"] * 10, "y": [0, 0, 1, 1] * 5}
    with pytest.raises(DataError) as error:
        fit_quietly(data, auto=True, features=["day"])
    assert "date_order" in get_suggested_options(error.value.diagnostic)


def test_impossible_date_suggests_a_missing_code():
    table = read_data({"day": ["2024-03-17", "2024-03-18", "9999-99-99"]})
    with pytest.raises(DataError) as error:
        table.parse_dates("day")
    assert get_suggested_options(error.value.diagnostic)["missing"] == ["9999-99-99"]
