"""`purelogit bundle`: write the core, or one job's part of it, as one file or a directory."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.errors import DataError
from ..export.bundle import (
    BUNDLE_SIGNATURE,
    JOBS,
    WHOLE_CORE,
    Job,
    render_directory,
    render_single_file,
)
from ..files import write_text
from .console import write_output


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    descriptions = "; ".join(f"{name}: {job.description}" for name, job in JOBS.items())
    parser.add_argument(
        "--only",
        choices=JOBS,
        help=f"include only one job's modules ({descriptions})",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        default="-",
        help="a .py file, usually purelogit.py, or a directory for mip (default: standard output)",
    )


def run_command(arguments: Namespace) -> None:
    """Write the bundle."""
    job = JOBS.get(arguments.only, WHOLE_CORE)
    path = Path(arguments.output)
    is_file = not path.is_dir() and (path.suffix == ".py" or path.exists())
    if arguments.output == "-" or is_file:
        write_output(render_single_file(job), arguments.output, sys.argv[0])
    else:
        _write_directory(job, path)


def _write_directory(job: Job, directory: Path) -> None:
    init_path = directory / "purelogit" / "__init__.py"
    has_package = init_path.exists() or (directory / "package.json").exists()
    is_bundle = init_path.exists() and BUNDLE_SIGNATURE.encode() in init_path.read_bytes()
    if has_package and not is_bundle:
        raise DataError(
            "output_holds_other_package",
            "{directory} holds a package that is not a bundle: choose another directory",
            directory=str(directory),
        )
    for relative_path, text in render_directory(job).items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
