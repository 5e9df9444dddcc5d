"""The table within a sheet or a CSV file, which may have titles above it and notes below."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name

from combocast.core.errors import UserError
from combocast.inputs.columns import Line, folded
from combocast.inputs.date_parts import is_dated
from combocast.inputs.sources.header import about_notes, below_header
from combocast.inputs.sources.raw import MARGIN, Raw, Sought, raw_frame
from combocast.inputs.wording import counted, some, warn
from combocast.runtime import Runtime
from combocast.settings import Settings

_MOST_REPEATS = 10_000  # of the header
_MOST_LEVELS = 4  # rows of the header, beside its main one
_JUDGED = 30  # cells of a line, by which it is a row of periods
_AMOUNT = re.compile(r"(?!(19|20)\d\d$)-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Grid:
    """Lines of cells, of which the one at `position` is most like the header."""

    lines: list[list[str]]
    position: int
    likeness: tuple[int, int]  # the wanted names in that line, and then its filled cells

    @classmethod
    def of(cls, lines: list[list[str]], sought: Sought) -> Self:
        wanted = list(map(folded, sought.headings))
        filled = [  # most cells of a wide table are plain numbers, which are not worth folding
            [x if x.replace(".", "").isdecimal() else folded(x) for x in line if x.strip()]
            for line in lines[:MARGIN]
        ]
        scores = [(sum(name in names for name in wanted), len(names)) for names in filled]
        if not sought.is_wide and scores[0][1] > 1:  # pandas gives its index no heading
            scores[0] = scores[0][0], scores[0][1] + (not lines[0][0])
        position, likeness = scores.index(max(scores)), max(scores)
        if sought.is_wide and not likeness[0]:
            position, is_named = _by_shape(lines[:MARGIN], position, sought.settings)
            likeness = is_named, likeness[1]
        if sought.is_wide:  # pandas gives the rows' keys a line of their own, under the rest
            near = range(len(filled))[position : position + _MOST_LEVELS]
            position = next((at for at in near if scores[at][0] == scores[at][1] > 0), position)
            width = max(map(len, lines[max(position - 1, 0) : position + 2]))
            lines[position] += [""] * (width - len(lines[position]))
        return cls(lines, position, likeness)

    @property
    def header(self) -> Line:
        return self.lines[self.position]


def _by_shape(lines: list[list[str]], fullest: int, settings: Settings) -> tuple[int, bool]:
    """A wide header with no wanted name. If its corner is blank, the name is written there."""

    def periods(cells: Line) -> int:
        cells = cells[:_JUDGED]
        return (
            0 if any(map(_AMOUNT.fullmatch, cells)) else sum(is_dated(x, settings) for x in cells)
        )

    is_across = settings.input_layout != "column_per_series"
    texts = [[cell.strip() for cell in line] for line in lines]
    scores = [periods(line) if is_across else sum(map(bool, line[1:])) for line in texts]
    if max(scores) <= is_across:
        return fullest, False
    header, *body = texts[(at := scores.index(max(scores))) :]
    first = next(column for column, cell in enumerate(header) if cell)
    left = zip_longest(*(line[:first] for line in body), fillvalue="")
    stubs = {column: cells for column, cells in enumerate(left) if any(cells)}
    is_merged = not all(header[first : first + 2])
    is_named_below = is_across and stubs and re.fullmatch(r"\D+", "".join(body[0][:first]))
    if is_named_below and (is_merged or not any(map(str.isdigit, "".join(body[0])))):
        return at + 1, False  # the header goes on, with the names of the keys
    if len(stubs) != 1 or not (is_across or periods(*stubs.values())):
        return at if is_across else fullest, False
    is_key = settings.input_layout == "column_per_period"
    lines[at][min(stubs)] = settings.combo_variables[0] if is_key else settings.date_variable
    return at, True


def table_below(top: Grid, grid: pa.Table, sought: Sought, runtime: Runtime) -> Raw:
    """Rows are numbered from the top of `grid`, as a spreadsheet shows them."""
    position, named = top.position, zip(grid.columns, top.header, strict=True)
    header = [cells[position].as_py() or name.strip("\0 ") for cells, name in named]
    position = _first_header(header, position, grid)
    upward = _lines(grid, range(position)[::-1][: _MOST_LEVELS * sought.is_wide])
    above = list(takewhile(lambda line: "".join(line).strip(), upward))[::-1]
    downward = _lines(grid, range(position + 1, len(grid))[: MARGIN * sought.is_history])
    below, remarks = below_header(header, downward, sought.settings)
    start = position + 1 + len(below) + len(remarks)
    body = grid.slice(start)
    notes = _notes_at_end(body)
    body = body.slice(0, body.num_rows - notes)
    _warn_of_unnamed_columns([*map("".join, zip(*above, header, *below, strict=True))], body)
    numbers = np.arange(body.num_rows) + start + 1
    if repeats := _repeats_of(header, body):
        is_kept = ~np.isin(np.arange(body.num_rows), repeats)
        body, numbers = body.filter(pa.array(is_kept)), numbers[is_kept]
    rows, columns = pa.array(numbers), [_null_where_empty(cells) for cells in body.columns]
    assumed = [*[f"The header is row {position + 1}."] * bool(position), *about_notes(remarks)]
    assumed += [f"Notes in the last {counted(notes, 'row')} are left out."] * bool(notes)
    frame = raw_frame(runtime, rows, columns)
    return Raw(frame, header, assumed=tuple(assumed), above=above, below=below)


def _lines(grid: pa.Table, rows: Iterable[int]) -> Iterator[Line]:
    return ([cells[row].as_py() for cells in grid.columns] for row in rows)


def _first_header(header: Line, position: int, grid: pa.Table) -> int:
    """A file that was appended to another brings its own header, which may be the longer one."""
    headings = set(map(folded, header)) - {""}
    for at, row in enumerate(grid.slice(0, max(position - 1, 0)).to_pylist()):
        if _is_header(list(row.values()), header):
            return at
        names = set(map(folded, row.values())) - {""}
        if len(names & headings) > max(len(names) / 2, 1):
            raise UserError(
                f"Rows {at + 1} and {position + 1} both hold headings, and these differ. Put all "
                "the rows under one header."
            )
    return position


def _repeats_of(header: Line, body: pa.Table) -> list[int]:
    at = next((at for at, heading in enumerate(header) if heading.strip()), 0)
    alike = np.flatnonzero(pc.ends_with(body[at], header[at]).to_numpy())[:_MOST_REPEATS]
    rows = zip(alike.tolist(), body.take(alike).to_pylist(), strict=True)
    return [number for number, row in rows if _is_header(list(row.values()), header)]


def _is_header(line: Line, header: Line) -> bool:
    filled = [pair for pair in zip(map(folded, line), map(folded, header), strict=True) if pair[0]]
    return len(filled) > 1 and all(name == heading for name, heading in filled)


def _null_where_empty(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    # Not a scalar None, with which pyarrow before 24 corrupts sliced text (arrow issue 41479).
    return pc.if_else(pc.equal(cells, ""), pa.nulls(len(cells), cells.type), cells)


def _warn_of_unnamed_columns(header: Line, body: pa.Table) -> None:
    """Those to the left of all headings are row numbers."""
    unnamed = [
        xl_col_to_name(position)
        for position, name in enumerate(header)
        if not name.strip() and any(header[:position]) and any(body[position].unique().to_pylist())
    ]
    if unnamed:
        warn(f"These columns have values but no heading, and are left out: {some(unnamed)}.")


def _notes_at_end(body: pa.Table) -> int:
    """Notes have one cell to a row, and an empty row sets them off from the table."""
    sparse: list[int] = []
    for line in _lines(body, range(len(body))[::-1][:MARGIN]):
        if (filled := sum(bool(cell.strip()) for cell in line)) > 1:
            return len(sparse) if any(sparse) and not sparse[-1] else 0
        sparse.append(filled)
    return 0
