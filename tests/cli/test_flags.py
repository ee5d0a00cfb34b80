"""The flag that a message suggests must parse to the option that it stands for."""

import shlex
from argparse import ArgumentParser

import pytest

from purelogit.cli.flags import add_option_arguments, format_flag, parse_option_arguments
from purelogit.core.errors import Option
from purelogit.options import FitOptions, ReadOptions, parse_options
from tests.support.cli import run_cli, run_cli_json


def parse_flags(options_type, text):
    parser = ArgumentParser()
    add_option_arguments(parser, options_type)
    return parse_option_arguments(parser.parse_args(shlex.split(text)), options_type)


@pytest.mark.parametrize(
    ("options_type", "name", "value", "expected"),
    [
        (ReadOptions, "header", True, "--header yes"),
        (ReadOptions, "header", False, "--header no"),
        (ReadOptions, "separator", ";", "--separator ';'"),
        (ReadOptions, "separator", ",", "--separator ,"),
        (ReadOptions, "decimal", "comma", "--decimal comma"),
        (ReadOptions, "drop_lines", [6, 11], "--drop-lines 6,11"),
        (
            ReadOptions,
            "missing",
            ["-", "12 mg", "<5"],
            "--missing=- --missing '12 mg' --missing '<5'",
        ),
        (ReadOptions, "all_rows", True, "--all-rows"),
        (FitOptions, "exclude", ["id", "a, b"], "--exclude 'id,\"a, b\"'"),
        (FitOptions, "features", ('5" disk',), '--features \'"5"" disk"\''),
        (FitOptions, "baseline", {"a": "x=1", "b": "y"}, "--baseline a=x=1 --baseline b=y"),
        (FitOptions, "l2", "auto", "--l2 auto"),
        (FitOptions, "cv", 5, "--cv 5"),
        (FitOptions, "threshold", 0.25, "--threshold 0.25"),
    ],
)
def test_formatted_flag_parses_to_the_same_option(options_type, name, value, expected):
    assert format_flag(Option(name, value)) == expected
    assert vars(parse_flags(options_type, expected)) == vars(
        parse_options(options_type, {name: value})
    )


@pytest.mark.parametrize("options_type", [FitOptions, ReadOptions])
def test_absent_flags_give_the_defaults(options_type):
    assert vars(parse_flags(options_type, "")) == vars(options_type())


def test_line_ranges_are_expanded():
    assert parse_flags(ReadOptions, "--drop-lines 2,98-100").drop_lines == {2, 98, 99, 100}


@pytest.mark.parametrize(
    ("flag", "argument"),
    [
        ("--drop-lines", "9-2"),
        ("--drop-lines", "x"),
        ("--drop-lines", "1-1000001"),
        ("--header", "maybe"),
    ],
)
def test_invalid_argument_is_a_usage_error(flag, argument):
    status, _, stderr = run_cli("fit", "any.csv", flag, argument)
    assert status == 2
    assert f"argument {flag}: takes" in stderr


@pytest.mark.parametrize(
    "order",
    [
        ["No,Yes, rarely,Yes, often"],
        ['No, "Yes, rarely", "Yes, often"'],
        ["no,", "yes,", "rarely,", "yes,", "often"],  # typed without quotes
    ],
)
def test_order_may_have_spaces_after_commas_and_commas_in_labels(tmp_path, order):
    labels = ["No", "Yes, rarely", "Yes, often"]
    path = tmp_path / "survey.csv"
    path.write_text("x,y\n" + "".join(f'{i % 4},"{labels[i % 3]}"\n' for i in range(12)))
    assert run_cli_json("fit", "--order", *order, path, "--model", "ordinal")["classes"] == labels
