"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from xml.etree.ElementTree import fromstring
from zipfile import BadZipFile, ZipFile, is_zipfile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from combocast.core.errors import UserError
from combocast.inputs.columns import folded
from combocast.inputs.date_parts import JOINT, YEAR, year_in
from combocast.inputs.date_text import period_in
from combocast.inputs.sources.cells import cells_of
from combocast.inputs.sources.grid import Grid, table_below
from combocast.inputs.sources.raw import Raw, Sought, spelled
from combocast.inputs.sources.shown import as_shown
from combocast.inputs.wording import quoted, some, some_quoted
from combocast.runtime import Runtime
from combocast.storage.files import open_file

MAX_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_CELLS = 50_000_000

# The reader does not tell the extent of an .xlsx sheet before it has read it.
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+\d+)"')


def read_workbook(location: str, sought: Sought, runtime: Runtime) -> Raw:
    with open_file(location) as file:
        content = file.read(MAX_BYTES + 1)
    try:
        sheets = dict(_filled_sheets(content, sought))
    except (CalamineError, BadZipFile) as error:
        raise UserError(
            f"Cannot read {location} as a workbook: {error}. "
            "Save it again as .xlsx, with no password, or as CSV."
        ) from None
    if not sheets:
        raise UserError(f"The sheet is empty. Check `{sought.setting}` and `sheet`.")
    names = list(sheets) if isinstance(sought.sheet, tuple) else _chosen(sheets, sought)
    first, *more = (_table(name, sheets[name], sought, runtime) for name in names)
    said = f"The sheet{'s are' if more else ' is'} {some_quoted(names, shown=12)}."
    return replace(first, assumed=(said, *first.assumed), more=more)


def _chosen(sheets: dict[str, Grid], sought: Sought) -> list[str]:
    """The one with the wanted headings, or all of those whose names differ just in their years."""
    best = max(sheets, key=lambda name: sheets[name].likeness)
    wanted = sheets[best].likeness[0]
    fitting = [name for name in sheets if sheets[name].likeness[0] == wanted]
    stems = {name: folded(name.replace(year, "")) for name in sheets if (year := _year_of(name))}
    years = [name for name in stems if stems[name] == stems.get(best)]
    if len(fitting) > 1 and sought.is_history and {*fitting} <= {*years}:
        return years
    if len(fitting) > 1 and wanted:
        remedy = "Set `sheet` to one, or to a list of them" * sought.is_history
        names = some_quoted(fitting, shown=12)
        raise UserError(
            f"Several sheets may hold the table: {names}. {remedy or 'Hide all but one'}."
        )
    return [best]


def _year_of(sheet: str) -> str:
    years = [found[0] for found in YEAR.finditer(sheet) if year_in(found[0])]
    return years[0] if len(years) == 1 else ""


def _table(name: str, grid: Grid, sought: Sought, runtime: Runtime) -> Raw:
    settings, year = sought.settings, _year_of(name) * sought.is_history
    columns = dict(enumerate(zip(*grid.lines, strict=True)))
    if year and settings.input_layout in ("long", "column_per_series"):
        for at, heading in enumerate(grid.header):
            if folded(heading) == folded(settings.date_variable):
                dated = {x: f"{x}{JOINT}{year}" for x in set(columns[at]) if period_in(x)}
                columns[at] = tuple(dated.get(cell, cell) for cell in columns[at])
    table = pa.table(list(columns.values()), list(map(str, columns)))
    return replace(table_below(grid, table, sought, runtime), sheet=name, year=year)


def _filled_sheets(content: bytes, sought: Sought) -> Iterator[tuple[str, Grid]]:
    if len(content) > MAX_BYTES:
        raise _too_large(f"the limit is {MAX_BYTES // 10**6} MB")
    archive = ZipFile(BytesIO(content)) if is_zipfile(BytesIO(content)) else None
    if archive and sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _too_large(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6:,} MB")
    book, mark = CalamineWorkbook.from_filelike(BytesIO(content)), sought.settings.decimal_mark
    for name in _candidates(book, sought):
        xml = _sheet_xml(archive, name) if archive else b""
        _refuse_far_cells(name, xml)
        values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        if not (lines := [[spelled(value, mark) for value in line] for line in values]):
            continue
        grid = Grid.of(lines, sought)
        shown = {at for at, heading in enumerate(grid.header) if sought.shows(heading)}
        for row, column, failure, code in cells_of(content, archive, name, xml, bool(shown)):
            if (failure or code) and row < len(lines) and column < len(lines[row]):
                text = as_shown(values[row][column], code, mark) if column in shown else None
                lines[row][column] = failure or text or lines[row][column]
        yield name, grid


def _refuse_far_cells(name: str, xml: bytes) -> None:
    """The reader holds a sheet's whole rectangle, so one far-off cell would exhaust the memory."""
    last = found[1].decode() if (found := _LAST_CELL.search(xml, 0, 4096)) else "A1"
    row, column = xl_cell_to_rowcol(last)
    if (row + 1) * (column + 1) > MAX_CELLS:
        raise _too_large(f"{quoted(name)} reaches {last}, and the limit is {MAX_CELLS:,} cells")


def _too_large(excess: str) -> UserError:
    return UserError(
        f"The workbook is too large: {excess}. Delete unused sheets, rows and columns, "
        "or save the table as CSV or Parquet, which have no such limit."
    )


def _candidates(book: CalamineWorkbook, sought: Sought) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if sought.sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    found = []
    for name in [sought.sheet] if isinstance(sought.sheet, str) else sought.sheet:
        if not (alike := [sheet.name for sheet in sheets if folded(sheet.name) == folded(name)]):
            names = some([quoted(sheet.name) for sheet in sheets], shown=12)
            raise UserError(f"There is no sheet {quoted(name)}. Set `sheet` to one of {names}.")
        found += [name] if name in alike else alike
    return found


def _sheet_xml(archive: ZipFile, name: str) -> bytes:
    """Empty if the archive is a workbook of another kind."""
    if "xl/workbook.xml" not in archive.namelist():
        return b""
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(tag for tag in sheets if tag.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(tag.attrib["Target"] for tag in links if tag.get("Id") == link)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
