"""One sheet: its title, its cells' formats, its frozen panes and how it prints."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from math import ceil
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

Style = dict[str, Any]

INK = "#1F3864"
HEADING: Style = {
    "bold": True,
    "font_color": "white",
    "bg_color": INK,
    "text_wrap": True,
    "valign": "vcenter",
}
PROSE: Style = {"text_wrap": True, "valign": "top"}
FIRST_ROW = 3  # below the title, the note and a gap

_LINE_HEIGHT = 15
_A4 = 9
_COLUMNS_TO_A_PAGE = 22


@dataclass
class Book:
    file: Workbook
    subject: str  # the project and its version
    _formats: dict[object, Any] = field(default_factory=dict)

    def format(self, style: Style) -> Any:
        if (key := frozenset(style.items())) not in self._formats:
            self._formats[key] = self.file.add_format(style)
        return self._formats[key]


class Page:
    def __init__(self, book: Book, name: str, title: str, note: str) -> None:
        self._book, self.sheet = book, book.file.add_worksheet(name)
        self.put(0, 0, title, {"bold": True, "font_size": 14, "font_color": INK})
        self.put(1, 0, note, {"font_color": "#595959"})
        sheet = self.sheet
        sheet.hide_gridlines(2)
        sheet.outline_settings(symbols_below=False)
        sheet.set_landscape()
        sheet.set_paper(_A4)
        sheet.set_margins(0.4, 0.4, 0.5, 0.7)
        sheet.fit_to_pages(1, 0)
        # In a footer, an ampersand starts a code.
        sheet.set_footer(f"&L&8 {book.subject[-100:].replace('&', '&&')}&R&8&A, page &P of &N")

    def put(self, row: int, column: int, value: object, style: Style) -> None:
        """Text is always written as text, never as a formula, a link or a number."""
        if isinstance(value, str):
            self._put_text(row, column, value, self._book.format(style))
        elif pd.isna(value):
            self.sheet.write_blank(row, column, None, self._book.format(style))
        elif isinstance(value, date):
            shown = "yyyy-mm-dd hh:mm" if isinstance(value, datetime) else "yyyy-mm-dd"
            dated = self._book.format({**style, "num_format": shown, "align": "left"})
            self.sheet.write_datetime(row, column, value, dated)
        else:
            self.sheet.write_number(row, column, value, self._book.format(style))

    def set_widths(self, widths: Sequence[float], styles: Sequence[Style] = ()) -> None:
        for at, width in enumerate(widths):
            self.sheet.set_column(at, at, width, self._book.format(styles[at] if styles else {}))

    def set_lines(self, row: int, lines: int) -> None:
        """Spreadsheets do not agree on how tall wrapped text is."""
        self.sheet.set_row(row, _LINE_HEIGHT * min(lines, 25))

    def keep_in_view(self, rows: int, columns: int = 0) -> None:
        """On the screen, and on each printed page."""
        self.sheet.freeze_panes(rows, columns)
        self.sheet.repeat_rows(0, rows - 1)

    def print_across(self, columns: int) -> None:
        """On as many pages as keep the figures legible, each with the labels."""
        self.sheet.fit_to_pages(ceil(columns / _COLUMNS_TO_A_PAGE), 0)
        self.sheet.repeat_columns(0)

    def _put_text(self, row: int, column: int, text: str, cell_format: Any) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # the writer takes it for its own XML
            self.sheet.write_rich_string(row, column, text[0], text[1], text[2:], cell_format)
        else:
            self.sheet.write_string(row, column, text, cell_format)
