"""Detection of the delimiter, the header and the start of the table."""

import pytest

from tests.support.diagnostics import get_suggested_options
from tests.support.tables import (
    BODY,
    CLEAN_COLUMNS,
    CLEAN_TEXT,
    add_row_index,
    get_read_error,
    read_columns,
    read_data,
)

EQUIVALENT_TEXTS = {
    "title": "Trial results\n" + CLEAN_TEXT,
    "title with commas": "Trial 7, spring, north wing\n" + CLEAN_TEXT,
    "padded title": "Trial results,,\n,,\n" + CLEAN_TEXT,
    "metadata": "Exported,2024-01-02,\nRows,4,\n,,\n" + CLEAN_TEXT,
    "short metadata": "Exported,2024-01-02\nRows,4\n" + CLEAN_TEXT,
    "comments": '# a, b, c\n# he said, "hi\n' + CLEAN_TEXT,
    "many comments": "# a long line of the license, again and again\n" * 5000 + CLEAN_TEXT,
    "savetxt header": "# " + CLEAN_TEXT,
    "savetxt header, spaces": "# " + CLEAN_TEXT.replace(",", " "),
    "sep line": "sep=:\n" + CLEAN_TEXT.replace(",", ":"),
    "comma title over semicolons": "Trial 7, spring\n"
    + CLEAN_TEXT.replace(",", ";").replace(".", ","),
    "title over spaces": "The spring trial\n" + CLEAN_TEXT.replace(",", "   "),
    "long title over spaces": "The spring trial of this year\n" + CLEAN_TEXT.replace(",", " "),
    "runs of tabs": CLEAN_TEXT.replace(",", "\t")
    .replace("south\t", "south\t\t")
    .replace("\n4", "\n\t4"),
    "doubled carriage returns": CLEAN_TEXT.replace("\n", "\r\r\n"),
    "delimiter after data only": "dose,site,y\n" + BODY.replace("\n", ",\n"),
    "delimiter after header only": "dose,site,y,,\n" + BODY,
    "delimiter after some rows": CLEAN_TEXT.replace("1\n", "1,\n"),
    "pandas": add_row_index(",dose,site,y"),
    "pandas, read back": add_row_index("Unnamed: 0,dose,site,y"),
    "write.csv": add_row_index('"","dose","site","y"', label_format='"{}"'),
    "write.table": add_row_index('"dose","site","y"', " ", '"{}"'),
    "write.table, named rows": add_row_index("dose,site,y", "\t", "car{}"),
    "title over write.table": "The May spring trial\n\n" + add_row_index("dose,site,y", " "),
    "Unicode minus": CLEAN_TEXT.replace("-", "−"),
    "code fence": "```csv\n" + CLEAN_TEXT + "```\n",
    "full-width digits": CLEAN_TEXT.replace("1.5", "１．５"),
}


@pytest.mark.parametrize("name", EQUIVALENT_TEXTS)
def test_equivalent_text_gives_the_clean_columns(name):
    assert read_columns(EQUIVALENT_TEXTS[name]) == CLEAN_COLUMNS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,5;2,5\n3,5;4,5\n", {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("1,5 2,5\n3,5 4,5\n", {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("Trial\n1,2\n3,4\n", {"x1": [1, 3], "x2": [2, 4]}),
        ("NA,2\n3,4\n5,6\n", {"x1": [None, 3, 5], "x2": [2, 4, 6]}),
        ("7,,\n3,4,1\n5,6,0\n", {"x1": [7, 3, 5], "x2": [None, 4, 6], "x3": [None, 1, 0]}),
        ("m,yes\nf,no\nm,no\nf,yes\n", {"x1": list("mfmf"), "x2": ["yes", "no", "no", "yes"]}),
        (
            "age,tumor stage\n71,Stage 2\n30,Stage 1\n",
            {"age": [71, 30], "tumor stage": ["Stage 2", "Stage 1"]},
        ),
        ("stage,y\nStage 2,1\nStage 1,0\n", {"stage": ["Stage 2", "Stage 1"], "y": [1, 0]}),
        (
            "tumor stage,y\nStage 2,1\nStage 1,0\n",
            {"tumor stage": ["Stage 2", "Stage 1"], "y": [1, 0]},
        ),
        ("site dose\nnorth 1,5\nsouth 2,5\n", {"site": ["north", "south"], "dose": [1.5, 2.5]}),
        ("sex,smoker\nm,smoker\nm,non\n", {"sex": ["m", "m"], "smoker": ["smoker", "non"]}),
        ("2019,2020,y\n1.5,2,0\n3,4,1\n", {"2019": [1.5, 3], "2020": [2, 4], "y": [0, 1]}),
        (",0,1\n0,1.5,2\n1,3,4\n", {"0": [1.5, 3], "1": [2, 4]}),
        ("Trial 7, spring\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("#,x\n1,2\n2,4\n", {"#": [1, 2], "x": [2, 4]}),
        ("# of visits,x\n1,2\n2,4\n", {"# of visits": [1, 2], "x": [2, 4]}),
        (
            "room,y\nRoom 12 A,yes\nRoom 14 B,no\n",
            {"room": ["Room 12 A", "Room 14 B"], "y": ["yes", "no"]},
        ),
        (
            "firm       n\nGeneral Co  1\nIBM        2\nUS Steel Co  3\n",
            {"firm": ["General Co", "IBM", "US Steel Co"], "n": [1, 2, 3]},
        ),
        ("a,,b\n1,2,3\n4,5,6\n", {"a": [1, 4], "x2": [2, 5], "b": [3, 6]}),
        ("#a,1\nbee,2\ncat,3\n", {"x1": ["#a", "bee", "cat"], "x2": [1, 2, 3]}),
        ("Poll, May\na,b\n" + "m,no\nf,yes\n" * 2, {"a": list("mfmf"), "b": ["no", "yes"] * 2}),
        (",3,7\n1,4,5\n2,5,6\n", {"x1": [None, 1, 2], "x2": [3, 4, 5], "x3": [7, 5, 6]}),
        ("rate;n\n6,25%;4,00 €\n7,5%;5,5 €\n", {"rate": [0.0625, 0.075], "n": [4, 5.5]}),
        ("y\n1\n0\n", {"y": [1, 0]}),
    ],
)
def test_header_and_delimiter_are_detected(text, expected):
    assert read_columns(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "1.5\tt\tNew York\n\\N\tf\t\\N\n3\tt\tLima\n\\.\n",
        "x1\tx2\tx3\n1.5\tt\tNew York\nNULL\tf\tNULL\n3\tt\tLima\n",
        "x1|x2|x3\n1.5|t|New York\n|f|\n3|t|Lima\n(3 rows)\n",
        " x1  | x2 |    x3    \n-----+----+----------\n 1.5 | t  | New York\n     | f  | \n"
        "   3 | t  | Lima\n(3 rows)\n\n",
    ],
    ids=["COPY", "mysql --batch", "psql --no-align", "psql"],
)
def test_database_dump_is_read(text):
    assert read_columns(text) == {
        "x1": [1.5, None, 3],
        "x2": list("tft"),
        "x3": ["New York", None, "Lima"],
    }


def test_decimal_comma_is_not_the_delimiter_of_a_mostly_text_file():
    assert read_columns("0;north;north;north;0,01\n1;south;east;west;0,5\n")["x5"] == [0.01, 0.5]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("kind,400,410\n" + "a,0.5,0.25\n" * 3, True),
        ("treated,cured\n" * 2 + "untreated,ill\n", True),
        ("oak,wet\nash,dry\noak,dry\nash,wet\n", False),
        ("0,1,2\n0.5,3,1\n0.25,7,0\n", True),
        ("7.5,abc,1\n0.5,3,1\n0.25,7,0\n", True),
    ],
)
def test_ambiguous_first_row_requires_the_header_option(text, header):
    error = get_read_error(text)
    assert (error.code, str(error.location)) == ("ambiguous_header", "line 1")
    assert [(option.name, option.value) for option in error.options] == [
        ("header", True),
        ("header", False),
    ]
    assert read_columns(text, header=header)


def test_ambiguous_delimiter_requires_the_separator_option():
    text = "a;b,c\nd;e,f\ng;h,i\n"
    error = get_read_error(text)
    assert error.code == "ambiguous_delimiter"
    assert [(option.name, option.value) for option in error.options] == [
        ("separator", ";"),
        ("separator", ","),
    ]
    assert read_columns(text, separator=";")


def test_unclosed_quote_in_the_title_is_reported():
    text = '"Best trial\n' + CLEAN_TEXT
    error = get_read_error(text)
    assert (error.code, str(error.location)) == ("unclosed_quote", "line 1")
    assert get_suggested_options(error) == {"drop_lines": [1]}
    assert read_columns(text, skip=1)


def test_skipped_title_gets_a_note():
    (note,) = read_data("Trial results\n\n" + CLEAN_TEXT).diagnostics
    assert (note.code, note.details) == ("skipped_title_rows", {"line": 3})


def test_comment_or_explicit_skip_gets_no_note():
    assert read_data("# a comment\n" + CLEAN_TEXT).diagnostics == []
    assert read_data("Title\n" + CLEAN_TEXT, skip=1).diagnostics == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("% Iris\n\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1,2\n3,4\n", "ARFF"),
        ("+1 1:0.5 7:1\n-1\n-1 2:1 3:12\n1 4:10\n", "LIBSVM"),
        ("<html>\n<table><tr><td>1</td></tr></table>\n", "HTML or XML"),
    ],
)
def test_other_format_is_rejected_by_name(text, name):
    error = get_read_error(text)
    assert (error.code, error.details["name"]) == ("unsupported_format", name)


def test_times_of_day_are_not_libsvm_pairs():
    assert read_columns("1 10:30\n0 11:45\n1 10:30\n")["x1"] == [1, 0, 1]


def test_column_count_is_limited():
    error = get_read_error(",".join(["1"] * 200_001), separator=",")
    assert (error.code, error.details["limit"]) == ("too_many_input_columns", 200_000)


@pytest.mark.parametrize("title", ["", "Trial,,,,,,,,,\n", ",,,,Trial,,,,,\n"])
def test_empty_columns_do_not_hide_the_header(title):
    rows = [f",,,,{i},{i % 4}.5,,,,{i % 2}\n" for i in range(12)]
    columns = read_columns(title + ",,,,,dose,,,,y\n" + "".join(rows))
    assert columns == {"dose": [0.5, 1.5, 2.5, 3.5] * 3, "y": [0, 1] * 6}


ANSWERS = "".join(f"R_{i},{'abc'[i % 3]},{['Yes', 'No'][i % 2]}\n" for i in range(30))
IMPORT_IDS = ",".join(['"{""ImportId"":""QID1""}"'] * 3)


@pytest.mark.parametrize(
    ("extra_rows", "lines"),
    [
        (f'Response ID,"Which\nbrand?",Buy?\n{IMPORT_IDS}\n', [2, 3, 4]),
        ("Response ID,Which brand?,Buy?\n", [2]),
        (",,Response\n", [2]),
        (",a,Response\n", [2]),
    ],
    ids=["Qualtrics", "Qualtrics workbook", "SurveyMonkey", "SurveyMonkey check box"],
)
def test_survey_header_rows_are_named(extra_rows, lines):
    text = "id,Q1,Q2\n" + extra_rows + ANSWERS
    error = get_read_error(text)
    assert (error.code, error.location.number) == ("survey_header", 2)
    assert get_suggested_options(error)["drop_lines"] == lines
    assert read_data(text, drop_lines=lines).column("Q2").levels == ["No", "Yes"]


@pytest.mark.parametrize(
    ("first_row", "last_row"),
    [("R,rare,Yes\n", ""), ("R,rare,Maybe\n", "S,rare,No\n"), (",a,Response\n", "S,a,Response\n")],
)
def test_rare_answer_in_the_first_row_is_data(first_row, last_row):
    assert read_data("id,Q1,Q2\n" + first_row + ANSWERS + last_row).where(0) == "line 2"
