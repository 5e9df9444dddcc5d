"""Excel and OpenDocument workbooks."""

import re
from dataclasses import dataclass, replace
from io import BytesIO
from xml.etree.ElementTree import fromstring
from zipfile import BadZipFile, ZipFile, is_zipfile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from combocast.core.errors import UserError
from combocast.inputs.columns import folded
from combocast.inputs.sources.formulas import failed_formulas
from combocast.inputs.sources.grid import MARGIN, header_position, likeness, table_below
from combocast.inputs.sources.raw import Raw, Sought, spelled
from combocast.inputs.sources.shown import as_shown, formats_in
from combocast.inputs.wording import quoted, some
from combocast.runtime import Runtime
from combocast.storage.files import open_file

MAX_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_CELLS = 50_000_000

# The reader does not tell the extent of an .xlsx sheet before it has read it.
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+\d+)"')


@dataclass(frozen=True)
class _Sheet:
    name: str
    lines: list[list[str]]
    position: int

    @property
    def header(self) -> list[str]:
        return self.lines[self.position]


@dataclass(frozen=True)
class _Book:
    reader: CalamineWorkbook
    content: bytes
    archive: ZipFile | None

    @classmethod
    def of(cls, content: bytes) -> "_Book":
        if len(content) > MAX_BYTES:
            raise _too_large(f"the limit is {MAX_BYTES // 10**6} MB")
        archive = ZipFile(BytesIO(content)) if is_zipfile(BytesIO(content)) else None
        if archive and sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6:,} MB")
        return cls(CalamineWorkbook.from_filelike(BytesIO(content)), content, archive)

    def read(self, name: str, sought: Sought) -> _Sheet | None:
        xml = _sheet_xml(self.archive, name) if self.archive else b""
        # The reader holds a sheet's whole rectangle, so one far-off cell would exhaust the memory.
        last, size = _extent(xml)
        if size > MAX_CELLS:
            raise _too_large(f"{quoted(name)} reaches {last}, and the limit is {MAX_CELLS:,} cells")
        cells = self.reader.get_sheet_by_name(name).to_python(skip_empty_area=False)
        lines = [[spelled(cell, sought.settings.decimal_mark) for cell in line] for line in cells]
        for row, column, text in failed_formulas(self.content, self.archive, name, xml):
            if row < len(lines) and column < len(lines[row]):
                lines[row][column] = text
        if not lines:
            return None
        sheet = _Sheet(name, lines, header_position(lines[:MARGIN], sought))
        if columns := {at for at, heading in enumerate(sheet.header) if sought.shows(heading)}:
            for row, column, code in formats_in(self.content, self.archive, name, xml):
                if row < len(lines) and column in columns:
                    shown = as_shown(cells[row][column], code, sought.settings.decimal_mark)
                    lines[row][column] = shown or lines[row][column]
        return sheet


def _too_large(excess: str) -> UserError:
    return UserError(
        f"The workbook is too large: {excess}. Delete unused sheets, rows and columns, "
        "or save the table as CSV or Parquet, which have no such limit."
    )


def read_workbook(location: str, sought: Sought, runtime: Runtime) -> Raw:
    with open_file(location) as file:
        content = file.read(MAX_BYTES + 1)
    try:
        sheet = _choose_sheet(_Book.of(content), sought)
    except (CalamineError, BadZipFile) as error:
        raise UserError(
            f"Cannot read {location} as a workbook: {error}. "
            "Save it again as .xlsx, with no password, or as CSV."
        ) from None
    columns = {
        str(position): cells for position, cells in enumerate(zip(*sheet.lines, strict=True))
    }
    raw = table_below(sheet.header, sheet.position, pa.table(columns), runtime)
    return replace(raw, assumed=(f"The sheet is {quoted(sheet.name)}.", *raw.assumed))


def _choose_sheet(book: _Book, sought: Sought) -> _Sheet:
    sheets = [one for name in _candidates(book.reader, sought) if (one := book.read(name, sought))]
    if not sheets:
        raise UserError(f"The sheet is empty. Check `{sought.setting}` and `sheet`.")
    best = max(sheets, key=lambda one: likeness(one.header, sought))
    found, _ = likeness(best.header, sought)
    fitting = [quoted(one.name) for one in sheets if likeness(one.header, sought)[0] == found]
    if found and len(fitting) > 1:
        remedy = "Set `sheet` to one" if sought.setting == "input_data" else "Hide all but one"
        raise UserError(f"Several sheets may hold the table: {some(fitting, shown=12)}. {remedy}.")
    return best


def _candidates(book: CalamineWorkbook, sought: Sought) -> list[str]:
    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    if sought.sheet is None:
        return [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
    if sought.sheet in book.sheet_names:
        return [sought.sheet]
    if named := [one.name for one in sheets if folded(one.name) == folded(sought.sheet)]:
        return named
    names = some([quoted(one.name) for one in sheets], shown=12)
    raise UserError(f"There is no sheet {quoted(sought.sheet)}. Set `sheet` to one of {names}.")


def _sheet_xml(archive: ZipFile, name: str) -> bytes:
    """Empty if the archive is a workbook of another kind."""
    if "xl/workbook.xml" not in archive.namelist():
        return b""
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(one for one in sheets if one.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _extent(xml: bytes) -> tuple[str, int]:
    """The sheet's last cell, and how many cells lie up to it."""
    last = found[1].decode() if (found := _LAST_CELL.search(xml, 0, 4096)) else "A1"
    row, column = xl_cell_to_rowcol(last)
    return last, (row + 1) * (column + 1)
