"""A minimal .xlsx writer, independent of the library that the package writes with."""

from xml.sax.saxutils import escape
from zipfile import ZipFile

SCHEMAS = "http://schemas.openxmlformats.org"
RELATION = f"{SCHEMAS}/officeDocument/2006/relationships"


def _format_cell(reference, value):
    if isinstance(value, str):
        return f'<c r="{reference}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return "" if value is None else f'<c r="{reference}"><v>{value}</v></c>'


def _format_relationships(targets):
    elements = "".join(
        f'<Relationship Id="r{number}" Type="{RELATION}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{elements}</Relationships>'


def write_workbook(path, **sheets):
    with ZipFile(path, "w") as book:
        sheet_elements = "".join(
            f'<sheet name="{name}" sheetId="{number + 1}" r:id="r{number}"/>'
            for number, name in enumerate(sheets)
        )
        book.writestr("_rels/.rels", _format_relationships([("officeDocument", "xl/workbook.xml")]))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{RELATION}"><sheets>{sheet_elements}</sheets></workbook>',
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            _format_relationships(("worksheet", f"worksheets/{name}.xml") for name in sheets),
        )
        for name, rows in sheets.items():
            body = "".join(
                f'<row r="{line}">'
                + "".join(
                    _format_cell(f"{'ABCDEFGH'[i]}{line}", value) for i, value in enumerate(row)
                )
                + "</row>"
                for line, row in enumerate(rows, 1)
            )
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            )
    return path
