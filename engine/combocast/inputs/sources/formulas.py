"""Formulas that failed or were never calculated, which the workbook reader gives as blanks."""

import re
from collections.abc import Iterator
from io import BytesIO, StringIO
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

Failure = tuple[int, int, str]  # a cell's row and column, and text such as `#DIV/0!`

_OLE_FILE = b"\xd0\xcf\x11\xe0"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ERROR = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>]*(?<!/)>.*?<v>([^<]*)</v>', re.DOTALL)
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v>([^<]*)</v>)?')


def failed_formulas(
    content: bytes, archive: ZipFile | None, sheet: str, xml: bytes
) -> Iterator[Failure]:
    """`xml` is the sheet's, in an .xlsx file."""
    if content.startswith(_OLE_FILE) or archive is None:
        return _in_xls(content, sheet)
    if xml:
        return _in_xlsx(xml, b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"))
    if "xl/workbook.bin" in archive.namelist():
        return _in_xlsb(content, sheet)
    return _in_ods(archive.read("content.xml"), sheet)


def _in_xlsx(xml: bytes, awaits_calculation: bool) -> Iterator[Failure]:
    for cell, text in _ERROR.findall(xml) if b't="e"' in xml else ():
        row, column = xl_cell_to_rowcol(cell.decode())
        yield row, column, text.decode()
    # A program that writes formulas leaves their values blank, or all zero, for a spreadsheet.
    formulas = _FORMULA.findall(xml) if b"<f>" in xml else []
    are_stand_ins = awaits_calculation and all(value == b"0" for *_, value in formulas)
    for cell, formula, value in formulas:
        if are_stand_ins or not value:
            row, column = xl_cell_to_rowcol(cell.decode())
            yield row, column, f"={formula.decode()} (never calculated)"


def _in_xls(content: bytes, name: str) -> Iterator[Failure]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, on_demand=True, ignore_workbook_corruption=True, logfile=StringIO()
    )
    for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                yield row, column, _error_text(cell.value)


def _in_xlsb(content: bytes, name: str) -> Iterator[Failure]:
    import pyxlsb

    with pyxlsb.open_workbook(BytesIO(content)) as book, book.get_sheet(name) as sheet:
        for cells in sheet.rows(sparse=True):
            for row, column, value in cells:
                if isinstance(value, str) and re.fullmatch("0x[0-9a-f]{1,2}", value):  # its code
                    yield row, column, _error_text(int(value, 16))


def _error_text(code: int) -> str:
    from xlrd import error_text_from_code

    return str(error_text_from_code.get(code, "#ERROR!"))


def _in_ods(xml: bytes, name: str) -> Iterator[Failure]:
    if b":formula=" not in xml:
        return
    sheets = fromstring(xml).iter(f"{_TABLE}table")
    sheet = next(table for table in sheets if table.get(f"{_TABLE}name") == name)
    for rows, line in _repeated(sheet.iter(f"{_TABLE}table-row"), "rows"):
        for columns, cell in _repeated(iter(line), "columns"):
            if text := _failure_of(cell):
                yield from ((row, column, text) for row in rows for column in columns)


def _repeated(elements: Iterator[Element], axis: str) -> Iterator[tuple[range, Element]]:
    """Equal neighbours are written once, with their number."""
    places = range(0)
    for element in elements:
        times = int(element.get(f"{_TABLE}number-{axis}-repeated", 1))
        yield (places := range(places.stop, places.stop + times)), element


def _failure_of(cell: Element) -> str | None:
    """The format has no type for errors, and only the text that is shown tells of one."""
    if not (formula := cell.get(f"{_TABLE}formula")):
        return None
    if not (len(cell) or any(key.endswith("value-type") for key in cell.attrib)):
        return f"{formula} (never calculated)"
    shown = "".join(text for line in cell.iterfind("{*}p") for text in line.itertext())
    return shown if re.match(r"#[^\W\d]|Err:\d", shown) else None
