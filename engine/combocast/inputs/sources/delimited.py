"""CSV files and their kin."""

import csv
import re
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from combocast.core.errors import UserError
from combocast.inputs.sources.grid import Grid, table_below
from combocast.inputs.sources.raw import MARGIN, Raw, Sought
from combocast.runtime import Runtime
from combocast.storage.files import open_text

_DELIMITERS = ",;\t|"
_QUOTING = "Put double quotes around any value that holds the separator, and close each quote."


def read_delimited(location: str, sought: Sought, runtime: Runtime) -> Raw:
    try:
        with open_text(location, sought.settings.encoding) as stream:
            first = list(islice(stream, MARGIN))
            text = "".join(first) + stream.read()
        if not "".join(first).strip():
            raise UserError(f"{location} is empty. Check `{sought.setting}`.")
        tops = {x: Grid.of(list(csv.reader(first, delimiter=x)), sought) for x in _DELIMITERS}
        delimiter = max(tops, key=lambda delimiter: tops[delimiter].likeness)
        top = tops[delimiter]
        # Rows that all end in a separator, or all stop short, are as quick to read as any.
        rows = list(csv.reader(first, delimiter=delimiter))[top.position :]
        cells = _cells(text, delimiter, top, mode(len(row) for row in rows if row))
    except UnicodeError:
        raise UserError(
            f"{location} is not {sought.settings.encoding} text. Set `encoding` to what it was "
            "saved in: often cp1252 for a CSV file from Excel on Windows, or utf-16 for its "
            "Unicode text."
        ) from None
    except (csv.Error, pa.ArrowInvalid) as error:
        raise UserError(f"Cannot read {location}: {error}. {_QUOTING}") from None
    return replace(table_below(top, cells, sought, runtime), delimiter=delimiter)


def _cells(text: str, delimiter: str, top: Grid, width: int) -> pa.Table:
    """As text. Arrow takes the rows of the usual `width`, and hands back any others."""
    text = text.replace("\0", "")  # with which some exports pad their cells
    if {name[:1] for name in top.header[1:]} <= {" "}:  # then no such space is part of a key
        start = rf"(?<![^{delimiter}\n])"
        text = re.sub(rf'{start} *((?:"[^"]*")+)|{start} +', r"\1", text)
    names = [str(at) for at in range(max(width, len(top.header)) + 1)]
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    # An empty row is added, since Arrow would not tell of an open quote, which swallows it.
    cells = pyarrow.csv.read_csv(
        pa.py_buffer(text.encode() + b"\n" * (2 - text.endswith("\n"))),
        pyarrow.csv.ReadOptions(column_names=names[:width], use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    count = len(cells) + len(uneven)
    if count - 1 in uneven or cells[-1][-1].as_py():
        raise csv.Error("a quote is left open")
    for name in names[width:]:
        cells = cells.append_column(name, pa.repeat("", len(cells)))
    if uneven:
        last, lines = len(names) - 1, csv.reader(uneven.values(), delimiter=delimiter)
        fitted = (
            [*line[:last], *[""] * (last - len(line)), "".join(line[last:])] for line in lines
        )
        others = pa.table(list(zip(*fitted, strict=True)), schema=cells.schema)
        order = np.argsort(np.append(np.delete(np.arange(count), list(uneven)), list(uneven)))
        cells = pa.concat_tables([cells, others]).take(order)
    beyond = pc.binary_join_element_wise(*cells.columns[len(top.header) :], "")
    is_long = pc.not_equal(pc.utf8_trim_whitespace(beyond), "")
    if (row := pc.index(is_long, True, top.position + 1).as_py()) >= 0:
        raise UserError(
            f"Row {row + 1} has more cells than the header. Give each column a heading. {_QUOTING}"
        )
    return cells.select(names[: len(top.header)])[:-1]
