"""Two things about an .xlsx sheet that the workbook reader does not tell."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+\d+)"')
_ERROR = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>]*(?<!/)>.*?<v>([^<]*)</v>', re.DOTALL)
# A program that writes a formula leaves its value to the first spreadsheet that saves the file.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>'
)


def sheet_xml(archive: ZipFile, name: str) -> bytes:
    """Empty if the archive is a workbook of another kind."""
    if "xl/workbook.xml" not in archive.namelist():
        return b""
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(one for one in sheets if one.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def extent(xml: bytes) -> tuple[str, int]:
    """The sheet's last cell, and how many cells lie up to it."""
    last = found[1].decode() if (found := _LAST_CELL.search(xml, 0, 4096)) else "A1"
    row, column = xl_cell_to_rowcol(last)
    return last, (row + 1) * (column + 1)


def failed_formulas(xml: bytes) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of cells such as `#DIV/0!`, which the reader gives as blanks."""
    for cell, text in _ERROR.findall(xml) if b't="e"' in xml else ():
        yield *_place(cell), text.decode()
    for cell, formula in _UNCALCULATED.findall(xml) if b"<f>" in xml else ():
        yield *_place(cell), f"={formula.decode()} (never calculated)"


def _place(cell: bytes) -> tuple[int, int]:
    row, column = xl_cell_to_rowcol(cell.decode())
    return row, column
