"""`purelogit lesson`: write the offline page that steps through the textbook updates."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..files import check_output_path, write_text
from ..reporting.output_paths import check_page_path
from ..teaching.lesson.lesson_data import select_lesson_data
from ..teaching.lesson.outline import render_lesson
from .console import print_notes, print_to_stderr
from .flags import add_reader_arguments, format_flag, parse_name_list
from .teaching_input import load_input_file


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a table of your data (default: built-in data)"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="PAGE", help="the HTML file to write"
    )
    parser.add_argument(
        "--target", metavar="COLUMN", help="the column of class labels (default: the last)"
    )
    parser.add_argument(
        "--features",
        type=parse_name_list,
        metavar="A,B",
        help="one or two columns (default: the first two numeric ones)",
    )
    parser.add_argument(
        "--positive", metavar="LABEL", help="the positive class (default: the last in order)"
    )
    add_reader_arguments(parser)


def run_command(arguments: Namespace) -> None:
    """Write the lesson to the output file."""
    check_output_path(arguments.output, arguments.file)
    check_page_path(arguments.output)
    data, notes = load_input_file(arguments, select_lesson_data) or (None, [])
    print_notes(notes)
    write_text(arguments.output, render_lesson(data, notes, format_flag))
    print_to_stderr(f"Wrote {arguments.output}: open it in a browser.")
