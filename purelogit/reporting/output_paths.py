"""Checks that a figure or a page is not saved under the file extension of another format."""

from __future__ import annotations

from pathlib import PurePath

from ..core.errors import DataError
from ..files import FilePath

# A list, because `mimetypes` reads the host's registry and so differs between machines.
NON_SVG_IMAGE_EXTENSIONS = frozenset(
    {".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".ico", ".jfif", ".jp2", ".jpe", ".jpeg"}
    | {".jpg", ".jxl", ".pbm", ".pgm", ".png", ".ppm", ".psd", ".raw", ".rgba", ".tga", ".tif"}
    | {".tiff", ".webp", ".ai", ".emf", ".eps", ".pdf", ".pgf", ".ps", ".svgz", ".wmf"}
)


def check_figure_path(path: FilePath) -> None:
    """Raise DataError if `path` has the extension of PDF or of an image format other than SVG."""
    _check_extension(path, "unsupported_figure_format", "svg")


def check_page_path(path: FilePath) -> None:
    """Raise DataError if `path`, for an HTML page, has an extension that a figure may not have."""
    _check_extension(path, "unsupported_page_format", "html")


def _check_extension(path: FilePath, code: str, expected_extension: str) -> None:
    file_path = PurePath(path)
    if file_path.suffix.lower() in NON_SVG_IMAGE_EXTENSIONS:
        raise DataError(
            code,
            "cannot write {path}: the output is {file_format}, not {extension}. Save it as "
            "{suggested_path}, and convert that with a browser or another program",
            path=str(file_path),
            file_format=expected_extension.upper(),
            extension=file_path.suffix[1:].upper(),
            suggested_path=str(file_path.with_suffix(f".{expected_extension}")),
        )
