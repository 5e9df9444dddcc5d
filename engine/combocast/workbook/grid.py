"""Figures in columns, beside the outline of combos and subtotals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from textwrap import wrap
from typing import Literal

import pandas as pd

from combocast.inputs import combo_name
from combocast.planning.outline import Line
from combocast.workbook.page import FIRST_ROW, HEADING, INK, Page, Style

Shown = Literal["amount", "change", "percent", "percent change", "chance", "text"]

FORECAST: Style = {"bg_color": "#EEF4FB"}
TOTAL: Style = {"bg_color": "#E3E3E3"}

_PERCENTS: dict[Shown, str] = {
    "percent": "0.0%",
    "percent change": "+0.0%;-0.0%;0.0%",
    "chance": '[<0.01]"<1%";[>0.99]">99%";0%',
}
_SHORT = 15  # lines, up to which blocks share a printed page
_DEEPEST = 7  # of a spreadsheet's outline levels


@dataclass(frozen=True)
class Column:
    heading: str
    values: pd.Series  # by combo
    shown: Shown = "amount"
    style: Style | None = None
    is_kept: bool = False  # even if it is empty

    @property
    def is_wanted(self) -> bool:
        return self.is_kept or bool(self.values.notna().any())


@dataclass(frozen=True)
class Units:
    """How amounts are shown. Every cell holds its figure in full."""

    decimals: int = 0
    in_thousands: bool = False

    @classmethod
    def suiting(cls, typical: float, may_scale: bool) -> "Units":
        decimals = sum(0 < typical < size for size in (100, 10, 1))
        return cls(decimals, may_scale and typical >= 100_000)

    def format(self, shown: Shown) -> str:
        digits = "#,##0" + f".{'0' * self.decimals}" * bool(self.decimals) + "," * self.in_thousands
        sign = "+" * (shown == "change")
        return _PERCENTS.get(shown) or f'{sign}{digits};-{digits};"–"'

    def length(self, value: float) -> int:
        return len(f"{value / (1000 if self.in_thousands else 1):+,.{self.decimals}f}")


@dataclass(frozen=True)
class Grid:
    corner: str  # the heading of the labels
    lines: Mapping[Line, Units]

    def write(self, page: Page, blocks: Mapping[str, Sequence[Column]]) -> None:
        """Blocks have the same columns, and go one below another. An empty column is left out."""
        tables = {title: [self._aligned(one) for one in block] for title, block in blocks.items()}
        alike = list(zip(*tables.values(), strict=True))
        kept = [at for at, some in enumerate(alike) if any(x.is_wanted for x in some)]
        labels = max(len(line.label) + 2 * line.depth for line in self.lines)
        widths = [self._width(alike[at]) for at in kept]
        page.set_widths([min(max(labels + 2, len(self.corner) + 4, 20), 60), *widths])
        self._write_headings(page, [alike[at][0] for at in kept], widths)
        row, breaks = FIRST_ROW + 1, []
        for title, columns in tables.items():
            if row > FIRST_ROW + 1 and len(self.lines) > _SHORT:
                breaks.append(row)
            if title:
                page.sheet.set_row(row, 24)
                page.put(row, 0, title, {"bold": True, "font_size": 12, "font_color": INK})
                row += 1
            self._write_lines(page, row, [columns[at] for at in kept])
            row += len(self.lines)
        page.sheet.set_h_pagebreaks(breaks)

    def _aligned(self, column: Column) -> Column:
        values = column.values.reindex([combo_name(line.keys) for line in self.lines])
        return replace(column, values=values)

    def _width(self, alike: Sequence[Column]) -> int:
        lengths = [8, *map(len, alike[0].heading.split())]
        for column in alike:
            for units, value in zip(self.lines.values(), column.values, strict=True):
                if isinstance(value, str):
                    lengths.append(len(value))
                elif pd.notna(value):
                    is_share = column.shown in _PERCENTS
                    lengths.append(len(f"{value:+.1%}") if is_share else units.length(value))
        return min(max(lengths) + 2, 40)

    def _write_headings(self, page: Page, columns: Sequence[Column], widths: list[int]) -> None:
        page.put(FIRST_ROW, 0, self.corner, HEADING)
        for at, column in enumerate(columns, 1):
            page.put(FIRST_ROW, at, column.heading, HEADING | _alignment(column))
        headings = [column.heading for column in columns]
        page.set_lines(FIRST_ROW, max([2, *map(_lines_of, headings, widths)]))
        page.keep_in_view(FIRST_ROW + 1, 1)

    def _write_lines(self, page: Page, first: int, columns: Sequence[Column]) -> None:
        cells = [one.values.tolist() for one in columns]
        for at, (line, units) in enumerate(self.lines.items()):
            row = first + at
            style: Style = (
                {"bold": True, "top": 1, "top_color": "#BFBFBF"} if line.is_subtotal else {}
            )
            page.sheet.set_row(row, None, None, {"level": min(line.depth, _DEEPEST)})
            page.put(row, 0, line.label, style | {"indent": line.depth})
            for place, (column, values) in enumerate(zip(columns, cells, strict=True), 1):
                own = {"num_format": units.format(column.shown), **_alignment(column)}
                page.put(row, place, values[at], style | own | (column.style or {}))


def _lines_of(heading: str, width: int) -> int:
    return sum(len(wrap(part, width - 1)) for part in heading.splitlines())


def _alignment(column: Column) -> Style:
    if column.shown == "text":
        return {"align": "left", "indent": 1, "num_format": "@"}
    return {"align": "right"}
