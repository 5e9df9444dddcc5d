"""Change some rows of a person's own CSV file or workbook, and leave the rest as it is."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO, StringIO
from zipfile import ZipFile

from combocast.core.errors import UserError
from combocast.inputs.columns import folded

Cells = Mapping[int, object]  # by the position of their column; None is blank

# Of a workbook's parts and of its sheet's XML. Moving rows or saving would lose or spoil these.
_FRAGILE = {
    "other sheets": rb"xl/chartsheets/|xl/worksheets/\w+\.xml.*xl/worksheets/\w+\.xml",
    "formulas": rb"<(\w+:)?f[ >/]",
    "charts or pictures": rb"xl/(charts|media)/|xl/drawings/drawing",
    "an Excel table, a query or a pivot table": rb"xl/(tables|pivot|connections|queryTables)",
    "threaded comments": rb"xl/threadedComments/",
    "links": rb"<(\w+:)?hyperlink ",
    "extensions, such as sparklines": rb"<(\w+:)?extLst",
}


@dataclass(frozen=True)
class Edit:
    """Rows are numbered as a spreadsheet shows them."""

    headings: Sequence[str]  # the table's own
    more_headings: Sequence[str]
    changed: Mapping[int, Cells]
    removed: Collection[int]
    added: Sequence[Cells]
    last: int  # the table's last row, or 0 if it has none

    def changes(self, lines: Sequence[Sequence[object]]) -> tuple[dict[int, Cells], int]:
        """With the header's, and the row that the new ones follow."""
        wanted = [name for name in map(folded, self.headings) if name]
        header = next(
            number
            for number, line in enumerate(lines, 1)
            if [name for cell in line if (name := folded(str(cell or "")).strip('"'))] == wanted
        )
        more = dict(enumerate(self.more_headings, len(self.headings)))
        return {header: more, **self.changed}, max(self.last, header)


def edited_text(text: str, delimiter: str, edit: Edit) -> str:
    """What is not changed keeps its quotes, spaces and line ends."""
    records = list(_records(text, delimiter))
    changes, last = edit.changes([cells for cells, _ in records])
    width, ending = len(edit.headings) + len(edit.more_headings), re.search("\r?\n|\r", text)
    newline = ending[0] if ending else "\n"

    def written(cells: Sequence[object], changed: Cells) -> str:
        row = dict(enumerate(cells)) | dict(changed)
        csv.writer(line := StringIO(), delimiter=delimiter).writerow(map(row.get, range(width)))
        return line.getvalue().removesuffix("\r\n")

    lines = []
    for number, (cells, source) in enumerate(records, 1):
        line = source.rstrip("\r\n")
        end, changed = source[len(line) :] or newline, changes.get(number, {})
        if any(at < len(cells) for at in changed):
            line = written(cells, changed)
        elif cells and min(changes) <= number <= last:
            line += written([None] * len(cells), changed)[len(cells) - 1 :]
        lines += [] if number in edit.removed else [line + end]
        lines += [written((), row) + newline for row in edit.added] if number == last else []
    return "".join(lines)


def _records(text: str, delimiter: str) -> Iterator[tuple[list[str], str]]:
    """Each row's cells, and the text that they came from, which may be several lines."""
    lines, start = StringIO(text, newline="").readlines(), 0
    for cells in (reader := csv.reader(lines, delimiter=delimiter)):
        yield cells, "".join(lines[start : (start := reader.line_num)])


def edited_workbook(content: bytes, edit: Edit) -> bytes:
    from openpyxl import load_workbook

    _refuse_fragile(ZipFile(BytesIO(content)))
    book = load_workbook(BytesIO(content), rich_text=True)
    sheet = book.worksheets[0]
    changes, last = edit.changes(list(sheet.iter_rows(1, min_col=1, values_only=True)))
    if any(merged.max_row > min(changes) for merged in sheet.merged_cells):
        raise UserError("it has merged cells")
    if edit.added:
        sheet.insert_rows(last + 1, len(edit.added))
    for number, cells in (changes | dict(enumerate(edit.added, last + 1))).items():
        for at, value in cells.items():
            cell = sheet.cell(number, at + 1)
            # Cells are read as they are shown, which may be as a percentage or a whole month.
            if "%" in (shown := cell.number_format) or ("y" in shown and "d" not in shown):
                cell.number_format = "General"
            cell.value = value
            if isinstance(value, str):
                cell.data_type = "s"  # even if it begins with =
    for number in sorted(edit.removed, reverse=True):
        sheet.delete_rows(number)
    book.save(saved := BytesIO())
    return saved.getvalue()


def _refuse_fragile(archive: ZipFile) -> None:
    sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+", name)]
    parts = [" ".join(archive.namelist()).encode(), *map(archive.read, sheets)]
    for feature, pattern in _FRAGILE.items():
        if any(re.search(pattern, part) for part in parts):
            raise UserError(f"it has {feature}")
