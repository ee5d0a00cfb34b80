"""Reading tables from strings, and viewing their columns as plain lists."""

import io
import math

import pytest

from purelogit import DataError
from purelogit.core.factors import CategoricalFactor, NumericFactor
from purelogit.core.model import Model
from purelogit.core.terms import Design
from purelogit.options import ReadOptions, parse_options
from purelogit.tables.columns import NumericColumn
from purelogit.tables.sources import iter_records, open_table, read_table

HEADER = "dose,site,y\n"
BODY = "1.5,north,0\n2.25,south,1\n-3,north,1\n4,south,0\n"
CLEAN_TEXT = HEADER + BODY
CLEAN_COLUMNS = {"dose": [1.5, 2.25, -3, 4], "site": ["north", "south"] * 2, "y": [0, 1, 1, 0]}


def to_source(data):
    """Return a string as an open file, and any other source as it is."""
    return io.StringIO(data, newline="") if isinstance(data, str) else data


def read_data(data, column_formats=None, **options):
    """Return the table in `data`, which is the text of a file or any source of `read_table`."""
    read_options = parse_options(ReadOptions, options)
    return read_table(to_source(data), read_options, column_formats=column_formats)


def list_values(column):
    """Return the number or the level of each row of `column`, or None where it is missing."""
    if isinstance(column, NumericColumn):
        return [None if math.isnan(value) else value for value in column.values]
    return [column.levels[code] if code >= 0 else None for code in column.codes]


def read_columns(data, **options):
    """Return the values of each column of `data`, and assert that no note concerns a column."""
    table = read_data(data, **options)
    assert {note.code for note in table.diagnostics} <= {"skipped_title_rows"}
    return {name: list_values(table.column(name)) for name in table.names}


def read_rows(data, **options):
    """Return the number and the cells of each row of the file `data`, as `predict` copies them."""
    with open_table(to_source(data), parse_options(ReadOptions, options)) as reader:
        return [(number, list(map(str, cells))) for number, cells in reader.iter_rows()]


def get_read_error(data, **options):
    """Return the diagnostic of the DataError that `read_columns` raises."""
    with pytest.raises(DataError) as caught:
        read_columns(data, **options)
    return caught.value.diagnostic


def read_records(data, numeric=(), categorical=(), optional=(), column_formats=None, **options):
    """Return the location, as text, and the record of each row for a model of these columns."""
    factors = [NumericFactor(name) for name in [*numeric, *optional]]
    factors += [CategoricalFactor(name, ["level"]) for name in categorical]
    design = Design([[factor] for factor in factors], column_formats=column_formats)
    statistics = {"coefficients": {}, "dropped": list(optional)}
    model = Model(design, NumericFactor("target"), [], statistics)
    records = iter_records(to_source(data), parse_options(ReadOptions, options), model)
    return [(str(location), record) for location, record in records]


def add_row_index(header, delimiter=",", label_format="{}"):
    """Return `header` and the rows of BODY, each of which starts with its row number."""
    lines = BODY.splitlines()
    rows = [f"{label_format.format(number)},{line}" for number, line in enumerate(lines, 1)]
    return "\n".join([header, *rows]).replace(",", delimiter)
