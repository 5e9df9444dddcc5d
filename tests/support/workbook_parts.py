"""The kinds of workbook that no library writes. Each has one sheet, Data."""

from struct import pack
from zipfile import ZipFile


def save_ods(file, table, styles=""):
    names = {name: name for name in ("office", "table", "text", "style")} | {"number": "datastyle"}
    spaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in names.items()
    )
    with ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}>"
            f"<office:automatic-styles>{styles}</office:automatic-styles>"
            f'<office:body><office:spreadsheet><table:table table:name="Data">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def record(kind, content=b""):
    """Of [MS-XLSB]."""
    start = bytes([kind]) if kind < 128 else bytes([kind % 128 + 128, kind // 128])
    return start + bytes([len(content)]) + content


def wide(text):
    return pack("<I", len(text)) + text.encode("utf-16-le")


def save_xlsb(file, sheet, styles=b""):
    listed = record(156, pack("<2I", 0, 1) + wide("rId1") + wide("Data"))
    with ZipFile(file, "w") as archive:
        archive.writestr("xl/workbook.bin", listed + record(144) + record(157) + record(132))
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
        link = '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
        if styles:
            archive.writestr("xl/styles.bin", styles)
