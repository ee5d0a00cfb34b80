"""The type that is inferred for a column."""

import pytest

from purelogit.tables.columns import ColumnType
from purelogit.tables.sources import table_from

ROWS = range(200)
WORDS = ["call", "me", "when", "you", "are", "home", "free", "prize", "today", "late", "sorry"]
MESSAGES = [" ".join(WORDS[i // 11**k % 11] for k in (0, 1, 2, 0, 1)) for i in ROWS]


def generate_texts(characters, length):
    """Return a distinct text of `length` of the `characters` for each row."""
    count = len(characters)
    return ["".join(characters[i // count ** (k % 3) % count] for k in range(length)) for i in ROWS]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("PassengerId", ROWS, ColumnType.IDENTIFIER),
        ("row_number", ROWS, ColumnType.IDENTIFIER),
        ("userid", [2**60 + i for i in ROWS], ColumnType.IDENTIFIER),
        ("paid", [3 * i for i in ROWS], ColumnType.NUMERIC),
        ("store_id", [i % 9 for i in ROWS], ColumnType.REPEATED_IDENTIFIER),
        ("id", [i / 7 for i in ROWS], ColumnType.NUMERIC),
        (
            "ticket",
            [f"PC {i}" if i % 5 == 0 else str(9000 + i) for i in ROWS],
            ColumnType.IDENTIFIER,
        ),
        ("cabin", [f"C{i} C{i + 1}" if i % 4 else None for i in ROWS], ColumnType.IDENTIFIER),
        ("weight", [*ROWS, "12 mg", "about 7", "<5", "lost"], ColumnType.NUMERIC),
        ("balance", [f"{i / 8}-" if i % 3 else i / 8 for i in ROWS], ColumnType.NUMERIC),
        ("price", [f"${i}" for i in ROWS], ColumnType.NUMERIC),
        ("name", [f"{a.title()}, Mr. {b.title()}" for a in WORDS for b in WORDS], ColumnType.TEXT),
        ("message", [*MESSAGES, "Ok", "ok.", "645", "#NAME?"], ColumnType.TEXT),
        ("message", MESSAGES * 3, ColumnType.TEXT),
        ("log", [f"e{i} w{i % 7} w{i % 5} x2" for i in ROWS], ColumnType.TEXT),
        ("answer", MESSAGES[:12] * 20, ColumnType.CATEGORICAL),
        ("seen", ["01/02/2024", "03/04/2024", "soon"], ColumnType.DATE),
        ("stay", ["3 days 04:00:00", "0 days 09:30:00"], ColumnType.DURATION),
        ("shift", ["08:00", "16:00"], ColumnType.CATEGORICAL),
        ("empty", [None, None], ColumnType.EMPTY),
        ("empty", ["", "NA"], ColumnType.EMPTY),
        ("late", [None] * 60 + [1], ColumnType.NUMERIC),
        ("doors", ["2", "3", "4", "5more"] * 9, ColumnType.CATEGORICAL),
        ("notice", ["30 days", "60 days"] * 9, ColumnType.CATEGORICAL),
        ("month", ["2021-03", "2021-04", "0000-00-00"], ColumnType.DATE),
        ("season", ["2010-11", "2011-12"], ColumnType.CATEGORICAL),
        ("part", ["4410-01", "4410-02"], ColumnType.CATEGORICAL),
        ("born", ["50-03-17", "62-11-02"], ColumnType.DATE),
        ("clock", [f"99:59:{i}" for i in range(61, 100)] * 2, ColumnType.CATEGORICAL),
        ("review", generate_texts("这家店的菜很好吃下次还会再来", 9), ColumnType.TEXT),
        ("review", generate_texts("とても美味しいのでまた来ます", 14) * 3, ColumnType.TEXT),
        ("person", generate_texts("王李张刘陈杨伟芳娜敏静丽", 3), ColumnType.IDENTIFIER),
        ("person", generate_texts("山田中村佐藤太郎花子健一", 5), ColumnType.IDENTIFIER),
        ("person", generate_texts("アイウエオカキクケコサシ", 9), ColumnType.IDENTIFIER),
        ("district", generate_texts("北京上海市朝阳浦东新区县", 7) * 3, ColumnType.CATEGORICAL),
    ],
)
def test_type_is_inferred_from_name_and_cells(name, cells, expected):
    assert table_from({name: list(cells)}, all_rows=True).infer_type(name) is expected
