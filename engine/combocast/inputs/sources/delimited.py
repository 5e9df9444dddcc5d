"""CSV files and their kin."""

import csv
import re
from dataclasses import replace
from itertools import chain, islice, repeat

import numpy as np
import pyarrow as pa
import pyarrow.csv

from combocast.core.errors import UserError
from combocast.inputs.sources.grid import MARGIN, Grid, table_below
from combocast.inputs.sources.raw import Raw, Sought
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
        cells = _cells(text, delimiter, top := tops[delimiter])
    except UnicodeError:
        raise UserError(
            f"{location} is not {sought.settings.encoding} text. Set `encoding` to what it was "
            "saved in: often cp1252 for a CSV file from Excel on Windows, or utf-16 for its "
            "Unicode text."
        ) from None
    except (csv.Error, pa.ArrowInvalid) as error:
        raise UserError(f"Cannot read {location}: {error}. {_QUOTING}") from None
    return replace(table_below(top.position, cells, runtime), delimiter=delimiter)


def _cells(text: str, delimiter: str, top: Grid) -> pa.Table:
    """As text. Arrow takes the rows of the header's length, and hands back any others."""
    text = text.replace("\0", "")  # with which some exports pad their cells
    if all(name.startswith(" ") for name in top.header[1:]):  # then no such space is part of a key
        start = rf"(?<![^{delimiter}\n])"
        text = re.sub(rf'{start} *((?:"[^"]*")+)|{start} +', r"\1", text)
    names = [str(at) for at in range(len(top.header))]
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    # An empty row is added, since Arrow would not tell of an open quote, which swallows it.
    cells = pyarrow.csv.read_csv(
        pa.py_buffer(text.encode() + b"\n" * (2 - text.endswith("\n"))),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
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
    fitted = []
    for at, line in zip(uneven, csv.reader(uneven.values(), delimiter=delimiter), strict=True):
        if at > top.position and "".join(line[len(names) :]).strip():
            raise UserError(
                f"Row {at + 1} has more cells than the header. Give each column a heading. "
                + _QUOTING
            )
        fitted.append(dict(zip(names, chain(line, repeat("")), strict=False)))
    if fitted:
        order = np.argsort(np.append(np.delete(np.arange(count), list(uneven)), list(uneven)))
        cells = pa.concat_tables([cells, pa.Table.from_pylist(fitted)]).take(order)
    return cells[:-1]
