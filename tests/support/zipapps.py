"""Packaging the source tree as a zipapp."""

import zipapp

from tests.support.paths import ROOT


def build_zipapp(path):
    """Write the package to `path` as a zipapp that runs the command line."""

    def is_package_file(relative_path):
        return relative_path.parts[0] == "purelogit" and "__pycache__" not in relative_path.parts

    zipapp.create_archive(ROOT, path, main="purelogit.cli:main", filter=is_package_file)
