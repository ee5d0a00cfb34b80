"""Diagnostic records, and the errors that carry them."""

import pickle

import pytest

from purelogit import ConvergenceError, DataError, ShapeError
from purelogit.core.errors import Diagnostic, Location, Option
from purelogit.diagnostics import join_diagnostics, quote_text


def format_option_name(option):
    return option.name.upper()


def test_front_end_formats_options_in_nested_diagnostics():
    cause = Diagnostic("cause", "use {l2}", Option("l2", 1))
    outer = Diagnostic("outer", "fold {fold}: {cause}, or {cv}", Option("cv"), fold=2, cause=cause)
    assert str(outer) == "fold 2: use `l2=1`, or `cv=`"
    assert outer.render(format_option_name) == "fold 2: use L2, or CV"
    assert {option.name for option in outer.options} == {"l2", "cv"}


def test_user_text_is_never_treated_as_a_template_or_an_option():
    text = "{0} {name} `l2=1`"
    note = join_diagnostics("joined", [text, Diagnostic("inner", "{name}", name=text)])
    assert note.render(format_option_name) == f"{text} {text}"


def test_row_location_keeps_the_column():
    note = Diagnostic("missing_value", "missing value", location=Location(column="age"))
    assert str(note.locate(Location("row", 3))) == "row 3, column age: missing value"
    assert str(note) == "age: missing value"


def test_error_round_trips_through_pickle():
    location = Location("line", 7)
    error = ConvergenceError("code", "{n} {l2}", Option("l2", 1), location=location, n=3)
    copy = pickle.loads(pickle.dumps(error))
    assert type(copy) is ConvergenceError
    assert (copy.diagnostic.code, str(copy)) == ("code", "line 7: 3 `l2=1`")


@pytest.mark.parametrize("error_type", [DataError, ConvergenceError, ShapeError])
def test_error_takes_a_message_alone(error_type):
    error = pickle.loads(pickle.dumps(error_type("no {field} here")))
    assert (type(error), error.args) == (error_type, ("no {field} here",))


def test_quoted_text_is_truncated_and_escaped():
    assert quote_text("\x1b" + "a" * 100) == "'\\x1b" + "a" * 56 + "...'"
