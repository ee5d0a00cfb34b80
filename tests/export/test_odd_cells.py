"""On any cell, an export agrees with `predict` or gives no score. It scores what the docs list."""

import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pytest

from purelogit.export.ir_builder import build_program
from tests.support.export_cases import Case
from tests.support.export_databases import (
    score_in_duckdb,
    score_in_mysql,
    score_in_postgres,
    score_in_sqlite,
    score_in_sqlite_shell,
)
from tests.support.export_engines import (
    convert_typed_cell,
    make_approximate,
    predict_outputs,
    score_in_c,
    score_in_libreoffice,
    score_in_micropython,
    score_in_node,
    score_in_python,
)
from tests.support.odd_cells import COLUMN, Spelling, generate_odd_columns

SEED = 1


def can_store_as_text(cell, column):
    return cell is None or isinstance(cell, str)


def can_store_in_c_field(cell, column):
    """Return False for a text that a caller cannot convert for a field of type `double`."""
    if not column.has_numeric_type or column.column_format.is_missing(cell):
        return True
    return convert_typed_cell(cell, column) is not None


class Host(NamedTuple):
    """An engine, the spellings that it must score, and the cells that its input can hold."""

    score: Callable
    spellings: tuple[Spelling, ...] = (Spelling.COMMON,)
    can_hold: Callable = lambda cell, column: True
    has_words: bool = True


def make_database_host(score):
    return Host(partial(score, column_type="text"), can_hold=can_store_as_text)


SCRIPT_SPELLINGS = (Spelling.COMMON, Spelling.UNICODE, Spelling.WRITTEN)
BUILT_IN_HOSTS = {
    "python": Host(score_in_python, SCRIPT_SPELLINGS),
    "sqlite": Host(score_in_sqlite),
}
EXTERNAL_HOSTS = {
    "micropython": Host(score_in_micropython, SCRIPT_SPELLINGS),
    "node": Host(score_in_node, SCRIPT_SPELLINGS),
    "gcc": Host(score_in_c, (Spelling.COMMON, Spelling.UNICODE), can_store_in_c_field),
    "sqlite-shell": Host(score_in_sqlite_shell, can_hold=can_store_as_text),
    "postgres": make_database_host(score_in_postgres),
    "mysql": make_database_host(score_in_mysql),
    "duckdb": make_database_host(score_in_duckdb),
    "libreoffice": Host(score_in_libreoffice, has_words=False),
}


def find_mismatches(host, seed, directory):
    """Return a line for each odd cell that `host` scores wrongly, or rejects against the docs."""
    cases = {}
    spellings = {}
    for name, (model, cells) in generate_odd_columns(random.Random(seed)).items():
        program = build_program(model)
        if host.has_words or not program.word_sums:
            held_cells = [item for item in cells if host.can_hold(item[0], program.inputs[0])]
            cases[name] = Case(model, [{COLUMN: cell} for cell, _ in held_cells])
            spellings[name] = [spelling for _, spelling in held_cells]

    mismatches = []
    results_by_case = host.score(list(cases.values()), directory)
    for (name, case), results in zip(cases.items(), results_by_case, strict=True):
        expected_results = make_approximate(predict_outputs(*case), rel=1e-9, abs=1e-9)
        rows = zip(case.records, spellings[name], results, expected_results, strict=True)
        for record, spelling, result, expected in rows:
            if result != expected and (result is not None or spelling in host.spellings):
                mismatches.append(f"{name}: {record[COLUMN]!a:.80}: {result} != {expected}")
    return mismatches


@pytest.mark.parametrize(
    "host",
    [
        *(
            pytest.param(host, id=name, marks=pytest.mark.slow)
            for name, host in BUILT_IN_HOSTS.items()
        ),
        *(
            pytest.param(host, id=name, marks=pytest.mark.external)
            for name, host in EXTERNAL_HOSTS.items()
        ),
    ],
)
def test_export_agrees_with_predict_or_gives_no_score(host, tmp_path):
    mismatches = find_mismatches(host, SEED, tmp_path)
    assert not mismatches, "\n".join(mismatches[:30])
