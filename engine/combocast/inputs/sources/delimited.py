"""CSV files and their kin."""

import csv
from dataclasses import dataclass, replace
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from combocast.core.errors import UserError
from combocast.inputs.sources.grid import MARGIN, Line, header_position, likeness, table_below
from combocast.inputs.sources.raw import Raw, Sought
from combocast.runtime import Runtime
from combocast.storage.files import open_text

_DELIMITERS = ",;\t|"
_CELLS_PER_PIECE = 2_000_000
_LETTERS_PER_PIECE = 1_000_000
_QUOTING = "Put double quotes around any value that holds the separator, and close each quote."


@dataclass(frozen=True)
class _Top:
    """The first lines, as one delimiter splits them."""

    delimiter: str
    lines: list[list[str]]
    position: int

    @property
    def header(self) -> Line:
        return self.lines[self.position]

    @property
    def is_spaced(self) -> bool:
        """Whether the writer put a space after each delimiter, which is then no part of a key."""
        return all(name.startswith(" ") for name in self.header[1:])


def read_delimited(location: str, sought: Sought, runtime: Runtime) -> Raw:
    try:
        top = _read_top(location, sought)
        grid = _read_rectangle(location, top, sought) or _read_grid(location, top, sought)
    except UnicodeError:
        raise UserError(
            f"{location} is not {sought.settings.encoding} text. Set `encoding` to what it was "
            "saved in: often cp1252 for a CSV file from Excel on Windows, or utf-16 for its "
            "Unicode text."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise UserError(f"Cannot read {location}: {str(error).strip()}. {_QUOTING}") from None
    _refuse_extra_cells(grid, top)
    header = [name.strip().strip('"') for name in top.header] if top.is_spaced else top.header
    raw = table_below(header, top.position, grid.select(range(len(header))), runtime)
    return replace(raw, delimiter=top.delimiter)


def _read_top(location: str, sought: Sought) -> _Top:
    with open_text(location, sought.settings.encoding) as text:
        first = list(islice(text, MARGIN))
    if not "".join(first).strip():
        raise UserError(f"{location} is empty. Check `{sought.setting}`.")
    tops = []
    for delimiter in _DELIMITERS:
        lines = list(csv.reader(first, delimiter=delimiter))
        tops.append(_Top(delimiter, lines, header_position(lines, sought)))
    return max(tops, key=lambda top: likeness(top.header, sought))


def _read_rectangle(location: str, top: _Top, sought: Sought) -> pa.Table | None:
    """Arrow is several times quicker than pandas, but takes only rows of one length."""
    if top.is_spaced or any(len(line) not in (0, len(top.header)) for line in top.lines):
        return None
    content, ending = pa.BufferOutputStream(), ""
    with open_text(location, sought.settings.encoding) as text:
        while piece := text.read(_LETTERS_PER_PIECE):
            if "\0" in piece:  # at which pandas ends a cell
                return None
            content.write(piece.encode())
            ending = piece[-1]
    # One more row, an empty one. Arrow would not tell of a quote left open, which swallows it.
    content.write(b"\n" if ending == "\n" else b"\n\n")
    names = [str(position) for position in range(len(top.header))]
    try:
        grid = pyarrow.csv.read_csv(
            content.getvalue(),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=top.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return None if grid[names[-1]][-1].as_py() else grid[:-1]


def _read_grid(location: str, top: _Top, sought: Sought) -> pa.Table:
    """Every cell as text, with a spare column in which an overlong row shows."""
    width = max(map(len, top.lines)) + 1
    schema = pa.schema((str(position), pa.string()) for position in range(width))
    with open_text(location, sought.settings.encoding) as text:
        pieces = pd.read_csv(
            text,
            sep=top.delimiter,
            names=schema.names,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=top.is_spaced,
            chunksize=_CELLS_PER_PIECE // width + 1,
            low_memory=False,
        )
        return pa.concat_tables(pa.Table.from_pandas(piece, schema, False) for piece in pieces)


def _refuse_extra_cells(grid: pa.Table, top: _Top) -> None:
    for cells in grid.columns[len(top.header) :]:
        filled = pc.not_equal(pc.utf8_trim_whitespace(cells), "")
        if (position := pc.index(filled, True, start=top.position).as_py()) >= 0:
            raise UserError(
                f"Row {position + 1} has more cells than the header. Give each column a heading. "
                + _QUOTING
            )
