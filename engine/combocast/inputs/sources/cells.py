"""What the workbook reader leaves out of a cell: that its formula failed, and its format."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO, StringIO
from itertools import product
from struct import unpack_from
from types import SimpleNamespace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol

from combocast.inputs.sources.shown import telling_formats

_OLE_FILE = b"\xd0\xcf\x11\xe0"
_ERROR = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"[^>]*(?<!/)>.*?<v>([^<]*)</v>', re.DOTALL)
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>([^<]*)</f>(?:<v ?/>|<v>([^<]*)</v>)?')
# Records of [MS-XLSB], as pyxlsb numbers them. Some programs leave out a next cell's column.
_ROW, _CELLS, _NEXT_CELLS, _CODE, _XF, _CELL_STYLES = 0, range(1, 12), range(12, 19), 44, 47, 0x4E9
_FAILED_CELLS = (3, 11, 14)
_ODS_FIELDS = {"month": "m", "day": "d", "day-of-week": "d", "week-of-year": "d", "hours": "h"}
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"


class Cell(NamedTuple):
    row: int
    column: int
    failure: str = ""  # such as `#DIV/0!`
    format: str = ""  # such as `0.0%`


def cells_of(
    content: bytes, archive: ZipFile | None, sheet: str, xml: bytes, with_formats: bool
) -> Iterator[Cell]:
    """Those with something to tell, at least. `xml` is the sheet's, in an .xlsx file."""
    if content.startswith(_OLE_FILE) or archive is None:
        return _in_xls(content, sheet, with_formats)
    is_styled = with_formats and bool({"xl/styles.xml", "xl/styles.bin"} & {*archive.namelist()})
    if xml:
        return _in_xlsx(archive, xml, is_styled)
    if "xl/workbook.bin" in archive.namelist():
        return _in_xlsb(archive, content, sheet, is_styled)
    return _in_ods(archive, sheet, with_formats)


def _in_xlsx(archive: ZipFile, xml: bytes, with_formats: bool) -> Iterator[Cell]:
    root = fromstring(archive.read("xl/styles.xml")) if with_formats else Element("none")
    own = root.iterfind("{*}numFmts/{*}numFmt")
    formats = telling_formats(
        [int(style.get("numFmtId", 0)) for style in root.iterfind("{*}cellXfs/{*}xf")],
        {int(code.attrib["numFmtId"]): code.get("formatCode", "") for code in own},
    )
    row = -1
    for line in fromstring(xml).iterfind("{*}sheetData/{*}row") if formats else ():
        row, column = int(line.get("r", row + 2)) - 1, -1
        for cell in line:  # one with no address follows its neighbour
            column = xl_cell_to_rowcol(cell.attrib["r"])[1] if cell.get("r") else column + 1
            yield Cell(row, column, format=formats.get(int(cell.get("s", 0)), ""))
    failures = _ERROR.findall(xml) if b't="e"' in xml else []
    # A program that writes formulas leaves their values blank, or all zero, for a spreadsheet.
    formulas = _FORMULA.findall(xml) if b"<f>" in xml else []
    awaits_calculation = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    are_stand_ins = awaits_calculation and all(value == b"0" for *_, value in formulas)
    for address, formula, value in formulas:
        if are_stand_ins or not value:
            failures.append((address, b"=%b (never calculated)" % formula))
    for address, text in failures:
        row, column = xl_cell_to_rowcol(address.decode())
        yield Cell(row, column, text.decode())


def _in_xls(content: bytes, name: str, with_formats: bool) -> Iterator[Cell]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content,
        logfile=StringIO(),
        formatting_info=with_formats,
        on_demand=True,
        ignore_workbook_corruption=True,
    )
    own = {key: code.format_str or "" for key, code in book.format_map.items()}
    formats = telling_formats([style.format_key for style in book.xf_list], own)
    for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
        for column, cell in enumerate(cells):
            failure = _error_text(cell.value) if cell.ctype == xlrd.XL_CELL_ERROR else ""
            yield Cell(row, column, failure, formats.get(cell.xf_index, ""))


def _in_xlsb(archive: ZipFile, content: bytes, name: str, with_formats: bool) -> Iterator[Cell]:
    import pyxlsb

    def records(reader: Any, kinds: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        """The library leaves out all that is about styles."""
        whole = SimpleNamespace(read=lambda record, _, size: record.read(size))
        reader.handlers = dict.fromkeys(kinds, whole)
        yield from reader

    own, styles = {}, list[int]()
    reader = pyxlsb.BIFF12Reader(BytesIO(archive.read("xl/styles.bin") if with_formats else b""))
    for kind, data in records(reader, (_CODE, _CELL_STYLES, _XF)):
        if kind == _CODE:
            own[unpack_from("<H", data)[0]] = data[6:].decode("utf-16-le", "replace")
        else:  # named styles come first, and are not counted
            styles = [*styles, unpack_from("<2H", data)[1]] if kind == _XF else []
    formats, row, column = telling_formats(styles, own), 0, 0
    with pyxlsb.open_workbook(BytesIO(content)) as book, book.get_sheet(name) as sheet:
        for kind, data in records(sheet._reader, (_ROW, *_CELLS, *_NEXT_CELLS)):
            if kind == _ROW:
                row = unpack_from("<I", data)[0]
                continue
            column = unpack_from("<I", data)[0] if kind in _CELLS else column + 1
            data = data[4:] if kind in _CELLS else data  # its style, and then its value
            failure = _error_text(data[4]) if kind in _FAILED_CELLS else ""
            yield Cell(row, column, failure, formats.get(unpack_from("<H", data)[0], ""))


def _error_text(code: int) -> str:
    from xlrd import error_text_from_code

    return str(error_text_from_code.get(code, "#ERROR!"))


def _in_ods(archive: ZipFile, name: str, with_formats: bool) -> Iterator[Cell]:
    """A cell holds the text that it shows, but only its style tells `16-Mar` from `Mar-16`."""
    if not (with_formats or b":formula=" in archive.read("content.xml")):
        return
    parts = [part for part in ("content.xml", "styles.xml") if part in archive.namelist()]
    roots = [fromstring(archive.read(part)) for part in parts]
    styles = {x.get(f"{_STYLE}name"): x for root in roots for x in root.iterfind("{*}*/{*}*")}
    formats = {}
    for key, style in styles.items():
        parent = styles.get(style.get(f"{_STYLE}parent-style-name", ""), style)
        own = style.get(f"{_STYLE}data-style-name") or parent.get(f"{_STYLE}data-style-name", "")
        fields = (field.tag.partition("}")[2] for field in styles.get(own, ()))
        formats[key] = "".join(_ODS_FIELDS.get(field, "") for field in fields)
    sheet = next(x for x in roots[0].iter(f"{_TABLE}table") if x.get(f"{_TABLE}name") == name)
    defaults = {
        column: line.get(f"{_TABLE}default-cell-style-name")
        for columns, line in _repeated(sheet.iter(f"{_TABLE}table-column"), "columns")
        for column in columns
    }
    for rows, line in _repeated(sheet.iter(f"{_TABLE}table-row"), "rows"):
        for columns, cell in _repeated(line, "columns"):
            shown = "".join(text for words in cell.iterfind("{*}p") for text in words.itertext())
            failure, percent = _failure_in_ods(cell, shown), ""
            if "%" in shown:
                percent = "+" * ("+" in shown)
                percent += "0%" if "percentage" in cell.attrib.values() else '0"%"'
            for row, column in product(rows, columns) if shown or failure else ():
                style_name = cell.get(f"{_TABLE}style-name", defaults.get(column))
                yield Cell(row, column, failure, percent or formats.get(style_name, ""))


def _repeated(elements: Iterable[Element], axis: str) -> Iterator[tuple[range, Element]]:
    """Equal neighbours are written once, with their number."""
    places = range(0)
    for element in elements:
        times = int(element.get(f"{_TABLE}number-{axis}-repeated", 1))
        yield (places := range(places.stop, places.stop + times)), element


def _failure_in_ods(cell: Element, shown: str) -> str:
    """The format has no type for errors, and only the text that is shown tells of one."""
    formula = cell.get(f"{_TABLE}formula")
    if formula and not (len(cell) or any(key.endswith("value-type") for key in cell.attrib)):
        return f"{formula} (never calculated)"
    return shown if formula and re.match(r"#[^\W\d]|Err:\d", shown) else ""
