"""Formulas that failed or were never calculated, which the workbook reader gives as blanks."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO, StringIO
from typing import Any, Literal
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

Failure = tuple[int, int, str]  # a cell's row and column, and text such as `#DIV/0!`

_OLE_FILE = b"\xd0\xcf\x11\xe0"
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ERROR = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>]*(?<!/)>.*?<v>([^<]*)</v>', re.DOTALL)
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v>([^<]*)</v>)?')


def failed_formulas(
    content: bytes, archive: ZipFile | None, sheet: str, xml: bytes
) -> Iterator[Failure]:
    """`xml` is the sheet's, in an .xlsx file."""
    kind = workbook_kind(content, archive, xml)
    if kind == "xls" or archive is None:
        return _in_xls(content, sheet)
    if kind == "xlsx":
        return _in_xlsx(xml, b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"))
    if kind == "xlsb":
        return _in_xlsb(content, sheet)
    return _in_ods(archive.read("content.xml"), sheet)


def workbook_kind(
    content: bytes, archive: ZipFile | None, xml: bytes
) -> Literal["xls", "xlsx", "xlsb", "ods"]:
    if content.startswith(_OLE_FILE) or archive is None:
        return "xls"
    return "xlsx" if xml else "xlsb" if "xl/workbook.bin" in archive.namelist() else "ods"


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


def xls_sheet(content: bytes, name: str, **options: object) -> Any:
    import xlrd

    options |= {"on_demand": True, "ignore_workbook_corruption": True, "logfile": StringIO()}
    return xlrd.open_workbook(file_contents=content, **options).sheet_by_name(name)


def _in_xls(content: bytes, name: str) -> Iterator[Failure]:
    import xlrd

    for row, cells in enumerate(xls_sheet(content, name).get_rows()):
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
    if b":formula=" in xml:
        for row, column, cell in ods_cells(ods_sheet(fromstring(xml), name), _failure_of):
            yield row, column, str(_failure_of(cell))


def ods_sheet(root: Element, name: str) -> Element:
    return next(x for x in root.iter(f"{ODS_TABLE}table") if x.get(f"{ODS_TABLE}name") == name)


def ods_cells(
    sheet: Element, is_wanted: Callable[[Element], object]
) -> Iterator[tuple[int, int, Element]]:
    for rows, line in ods_repeated(sheet.iter(f"{ODS_TABLE}table-row"), "rows"):
        for columns, cell in ods_repeated(iter(line), "columns"):
            if is_wanted(cell):
                yield from ((row, column, cell) for row in rows for column in columns)


def ods_repeated(elements: Iterator[Element], axis: str) -> Iterator[tuple[range, Element]]:
    """Equal neighbours are written once, with their number."""
    places = range(0)
    for element in elements:
        times = int(element.get(f"{ODS_TABLE}number-{axis}-repeated", 1))
        yield (places := range(places.stop, places.stop + times)), element


def _failure_of(cell: Element) -> str | None:
    """The format has no type for errors, and only the text that is shown tells of one."""
    if not (formula := cell.get(f"{ODS_TABLE}formula")):
        return None
    if not (len(cell) or any(key.endswith("value-type") for key in cell.attrib)):
        return f"{formula} (never calculated)"
    shown = "".join(text for line in cell.iterfind("{*}p") for text in line.itertext())
    return shown if re.match(r"#[^\W\d]|Err:\d", shown) else None
