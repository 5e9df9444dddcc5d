"""Cells that show `150%`, `Mar-16` or midnight. The workbook reader gives just 1.5, or a day."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cache
from io import BytesIO
from struct import unpack_from
from types import SimpleNamespace
from typing import Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

from combocast.inputs.sources.formulas import (
    ODS_TABLE,
    ods_cells,
    ods_repeated,
    ods_sheet,
    workbook_kind,
    xls_sheet,
)
from combocast.inputs.sources.raw import spelled

Formatted = tuple[int, int, str]  # a cell's row and column, and its format, such as `0.0%`

_BUILT_IN = {9: "0%", 10: "0.00%", 17: "mmm-yy", 22: "m/d/yy h:mm"}
_LITERAL = re.compile(r'"[^"]*"|\\.')
_UNSEEN = re.compile(rf"({_LITERAL.pattern})|\[[^]]*\]|[_*].")  # colours, locales and padding
# Records of [MS-XLSB], as pyxlsb numbers them. Some programs leave out a next cell's column.
_ROW, _CELLS, _NEXT_CELLS, _CODE, _XF, _CELL_STYLES = 0, range(1, 12), range(12, 19), 44, 47, 0x4E9
_ODS_FIELDS = {"month": "m", "day": "d", "day-of-week": "d", "week-of-year": "d", "hours": "h"}
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"


def as_shown(cell: object, code: str, decimal_mark: str | None) -> str | None:
    """With all its digits. None where the format adds nothing to the cell's meaning."""
    shown, active = _parts(code)
    if isinstance(cell, date):
        return cell.strftime(_date_form(code)) or None
    if "%" not in shown or type(cell) not in (int, float):
        return None
    number = Decimal(f"{cell:.15g}").scaleb(2 * ("%" in active))
    sign = "+" * (number >= 0 and "+" in shown.split(";")[0])
    return f"{sign}{spelled(number, decimal_mark)}%"


@cache
def _parts(code: str) -> tuple[str, str]:
    shown = _UNSEEN.sub(r"\1", code)
    return shown, _LITERAL.sub("", shown)


@cache
def _date_form(code: str) -> str:
    """Empty for a day."""
    fields = {*re.findall("[ymdhs]", _parts(code)[1].lower())} - {"y"}
    return "%b %Y" if fields == {"m"} else "%Y-%m-%d %H:%M:%S" if "h" in fields else ""


def formats_in(
    content: bytes, archive: ZipFile | None, sheet: str, xml: bytes
) -> Iterator[Formatted]:
    """Of those cells at least. `xml` is the sheet's, in an .xlsx file."""
    kind = workbook_kind(content, archive, xml)
    if kind == "xls" or archive is None:
        return _in_xls(content, sheet)
    if kind == "ods":
        return _in_ods(archive, sheet)
    if {"xl/styles.xml", "xl/styles.bin"}.isdisjoint(archive.namelist()):
        return iter(())
    return _in_xlsx(archive, xml) if kind == "xlsx" else _in_xlsb(archive, content, sheet)


def _telling(styles: list[int], codes: dict[int, str]) -> dict[int, str]:
    """Most workbooks have no such style, and their cells need not be looked at."""
    found = enumerate((_BUILT_IN | codes).get(number, "") for number in styles)
    return {style: code for style, code in found if "%" in code or _date_form(code)}


def _in_xlsx(archive: ZipFile, xml: bytes) -> Iterator[Formatted]:
    root = fromstring(archive.read("xl/styles.xml"))
    own = root.iterfind("{*}numFmts/{*}numFmt")
    codes = _telling(
        [int(style.get("numFmtId", 0)) for style in root.iterfind("{*}cellXfs/{*}xf")],
        {int(code.attrib["numFmtId"]): code.get("formatCode", "") for code in own},
    )
    row = -1
    for line in fromstring(xml).iterfind("{*}sheetData/{*}row") if codes else ():
        row, column = int(line.get("r", row + 2)) - 1, -1
        for cell in line:  # one with no address follows its neighbour
            column = xl_cell_to_rowcol(cell.attrib["r"])[1] if cell.get("r") else column + 1
            if code := codes.get(int(cell.get("s", 0))):
                yield row, column, code


def _in_xls(content: bytes, name: str) -> Iterator[Formatted]:
    sheet = xls_sheet(content, name, formatting_info=True)
    own = {key: code.format_str or "" for key, code in sheet.book.format_map.items()}
    codes = _telling([style.format_key for style in sheet.book.xf_list], own)
    for row, cells in enumerate(sheet.get_rows() if codes else ()):
        for column, cell in enumerate(cells):
            if code := codes.get(cell.xf_index):
                yield row, column, code


def _in_xlsb(archive: ZipFile, content: bytes, name: str) -> Iterator[Formatted]:
    import pyxlsb

    def records(reader: Any, kinds: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        """The library leaves out all that is about styles."""
        whole = SimpleNamespace(read=lambda record, _, size: record.read(size))
        reader.handlers = dict.fromkeys(kinds, whole)
        yield from reader

    own, styles = {}, list[int]()
    reader = pyxlsb.BIFF12Reader(BytesIO(archive.read("xl/styles.bin")))
    for kind, data in records(reader, (_CODE, _CELL_STYLES, _XF)):
        if kind == _CODE:
            own[unpack_from("<H", data)[0]] = data[6:].decode("utf-16-le", "replace")
        else:  # named styles come first, and are not counted
            styles = [*styles, unpack_from("<2H", data)[1]] if kind == _XF else []
    codes, row, column = _telling(styles, own), 0, 0
    with pyxlsb.open_workbook(BytesIO(content)) as book, book.get_sheet(name) as sheet:
        for kind, data in records(sheet._reader, (_ROW, *_CELLS, *_NEXT_CELLS)) if codes else ():
            if kind == _ROW:
                row = unpack_from("<I", data)[0]
                continue
            column = unpack_from("<I", data)[0] if kind in _CELLS else column + 1
            if code := codes.get(unpack_from("<H", data, 4 * (kind in _CELLS))[0]):
                yield row, column, code


def _in_ods(archive: ZipFile, name: str) -> Iterator[Formatted]:
    """A cell holds the text that it shows, but only its style tells `16-Mar` from `Mar-16`."""
    parts = [part for part in ("content.xml", "styles.xml") if part in archive.namelist()]
    roots = [fromstring(archive.read(part)) for part in parts]
    styles = {x.get(f"{_STYLE}name"): x for root in roots for x in root.iterfind("{*}*/{*}*")}
    codes = {}
    for key, style in styles.items():
        parent = styles.get(style.get(f"{_STYLE}parent-style-name", ""), style)
        own = style.get(f"{_STYLE}data-style-name") or parent.get(f"{_STYLE}data-style-name", "")
        fields = (field.tag.partition("}")[2] for field in styles.get(own, ()))
        codes[key] = "".join(_ODS_FIELDS.get(field, "") for field in fields)
    sheet = ods_sheet(roots[0], name)
    defaults = {
        column: line.get(f"{ODS_TABLE}default-cell-style-name")
        for columns, line in ods_repeated(sheet.iter(f"{ODS_TABLE}table-column"), "columns")
        for column in columns
    }
    for row, column, cell in ods_cells(sheet, lambda x: x.find("{*}p") is not None):
        shown = "".join(cell.itertext())
        if "%" in shown:
            code = "+" * ("+" in shown) + ("0%" if "percentage" in cell.attrib.values() else '0"%"')
        else:
            code = codes.get(cell.get(f"{ODS_TABLE}style-name", defaults.get(column)), "")
        yield row, column, code
