"""Workbooks written from literal XML, and files converted by LibreOffice."""

import io
import zipfile
from xml.sax.saxutils import escape, quoteattr

from tests.support.cli import get_output, run_process
from tests.support.runtimes import find_program

NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
FIRST_CUSTOM_FORMAT_ID = 164


def format_cell(value):
    """Return the XML of a cell: a number, a text, None, or a text that is already XML."""
    if value is None:
        return "<c/>"
    if not isinstance(value, str):
        return f"<c><v>{value!r}</v></c>"
    if value.startswith("<c"):
        return value
    return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'


def format_rows(rows):
    """Return the XML of `rows`, each of which is a list of what `format_cell` takes."""
    return "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)


def build_archive(parts):
    """Return an open ZIP archive that has the content of each of `parts` under its path."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    file.seek(0)
    return file


def build_parts(sheets, strings="", formats=(), settings=""):
    """Return the parts of a workbook whose `sheets` map each name to the XML of its rows.

    `strings` is the XML of the shared strings, and `settings` that of the workbook's properties.
    The style s="1" has the first of `formats`, each of which is a code or a built-in identifier.
    """
    links = [(f"worksheets/{index}.xml", "worksheet") for index in range(len(sheets))]
    links += [("strings.xml", "sharedStrings"), ("/xl/styles.xml", "styles")]
    names = [f'<sheet name="{name}" r:id="id{index}"/>' for index, name in enumerate(sheets)]
    parts = {
        "_rels/.rels": _format_relationships([("xl/workbook.xml", "officeDocument")]),
        "xl/_rels/workbook.xml.rels": _format_relationships(links),
        "xl/workbook.xml": _format_root("workbook", f"<sheets>{''.join(names)}</sheets>{settings}"),
        "xl/strings.xml": _format_root("sst", strings),
        "xl/styles.xml": _format_root("styleSheet", _format_styles([0, *formats])),
    }
    for index, rows in enumerate(sheets.values()):
        content = _format_root("worksheet", f"<sheetData>{rows}</sheetData>")
        parts[f"xl/worksheets/{index}.xml"] = content
    return parts


def build_workbook(rows, **keywords):
    """Return an open workbook of one sheet, whose `rows` are XML or what `format_rows` takes."""
    content = rows if isinstance(rows, str) else format_rows(rows)
    return build_archive(build_parts({"Data": content}, **keywords))


def convert_with_libreoffice(path, output_format, input_filter=None):
    """Return the path of the copy of `path` that LibreOffice saves in `output_format`."""
    directory = path.parent / "converted"
    command = [find_program("soffice"), f"-env:UserInstallation={(directory / 'user').as_uri()}"]
    command += [f"--infilter={input_filter}"] if input_filter else []
    command += ["--headless", "--convert-to", output_format, "--outdir", directory, path]
    get_output(run_process(command))
    return directory / f"{path.stem}.{output_format.partition(':')[0]}"


def _format_root(tag, content):
    return f'<{tag} xmlns="{NAMESPACE}" xmlns:r="{RELATIONSHIPS}">{content}</{tag}>'


def _format_relationships(links):
    elements = [
        f'<Relationship Id="id{index}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for index, (target, kind) in enumerate(links)
    ]
    return f"<Relationships>{''.join(elements)}</Relationships>"


def _format_styles(formats):
    definitions = []
    styles = []
    for format_id, code in enumerate(formats, FIRST_CUSTOM_FORMAT_ID):
        if isinstance(code, str):
            definitions.append(f'<numFmt numFmtId="{format_id}" formatCode={quoteattr(code)}/>')
        styles.append(f'<xf numFmtId="{format_id if isinstance(code, str) else code}"/>')
    return f"<numFmts>{''.join(definitions)}</numFmts><cellXfs>{''.join(styles)}</cellXfs>"
