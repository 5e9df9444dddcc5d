"""A table before anything in it is interpreted, and how a frame becomes one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.inputs.columns import Line, folded
from combocast.inputs.sources.header import about_notes, below_header
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings

MARGIN = 100  # rows in which to look for the header, and for notes


@dataclass(frozen=True)
class Sought:
    """The table that a source should hold, and how it was saved."""

    setting: str  # that points at the source
    headings: Sequence[str]
    settings: Settings
    sheet: str | tuple[str, ...] | None = None
    as_shown: bool = False  # whether a cell that shows `150%` or `Mar-16` comes as that text

    @property
    def is_history(self) -> bool:
        return self.setting == "input_data"

    @property
    def is_wide(self) -> bool:
        return self.is_history and self.settings.input_layout != "long"

    def shows(self, heading: str) -> bool:
        """Labels must stay as they are in the history."""
        keys, attributes = self.settings.combo_variables, self.settings.attribute_columns
        labels = (*keys, *attributes, *self.settings.categorical_regressors)
        return self.as_shown and folded(heading) not in map(folded, labels)


@dataclass(frozen=True)
class Raw:
    """The columns are `_row`, then `c0`, `c1` and so on: users' names never reach SQL."""

    frame: Frame
    names: Sequence[str]
    delimiter: str | None = None
    assumed: tuple[str, ...] = ()
    may_change: bool = False  # whether each query reads it anew, as it then is
    above: Sequence[Line] = ()  # the rows just over the names, which may be of the header
    below: Sequence[Line] = ()  # those under them that are
    sheet: str = ""
    year: str = ""  # in the sheet's name
    more: Sequence["Raw"] = ()  # the other sheets of the same table


def raw_frame(runtime: Runtime, rows: pa.Array, columns: Sequence[pa.Array]) -> Frame:
    named = {f"c{position}": cells for position, cells in enumerate(columns)}
    return runtime.frame(pa.table({"_row": rows, **named}))


def spelled(cell: object, decimal_mark: str | None = None) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(cell, float | np.floating | Decimal):
        text = str(int(cell)) if float(cell).is_integer() else str(cell)
        return text.replace(".", ",") if decimal_mark == "comma" else text
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)


def from_runtime(frame: Frame, runtime: Runtime) -> Raw:
    names = runtime.schema(frame).names
    positions = ", ".join(f"c{position}" for position in range(len(names)))
    query = f"SELECT CAST(NULL AS BIGINT) AS _row, * FROM {{source}} AS source({positions})"
    return Raw(runtime.sql(query, source=frame), names)


def from_spark(frame: Any, sought: Sought, runtime: Runtime) -> Raw:
    if sought.settings.engine == "spark":
        return replace(from_runtime(frame, runtime), may_change=True)
    from combocast.runtime.spark_arrow import to_arrow

    table = to_arrow(frame)
    return replace(from_runtime(runtime.frame(table), runtime), names=table.column_names)


def from_pandas(frame: pd.DataFrame, sought: Sought, runtime: Runtime) -> Raw:
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(index) if index else frame
    levels = [frame.columns.get_level_values(n) for n in range(frame.columns.nlevels)]
    *above, names = ([*map(spelled, level)] for level in levels)
    wanted = set(map(folded, [*sought.headings, *map(str, index)]))
    for line, level in zip(above, levels, strict=False):  # laid out as pandas saves it
        for at in [at for at, cell in enumerate(line) if folded(cell) in wanted]:
            names[at], line[at] = line[at], str(level.name)
    rows = (frame.iloc[at] for at in range(min(len(frame), MARGIN) * sought.is_history))
    lines = ([*map(spelled, row.astype(object).where(row.notna(), ""))] for row in rows)
    below, notes = below_header(names, lines, sought.settings)
    start = len(below) + len(notes)
    columns = [_cells(cells, sought) for _, cells in frame.iloc[start:].items()]
    table = raw_frame(runtime, pa.array(np.arange(start, len(frame))), columns)
    return Raw(table, names, assumed=about_notes(notes), above=above, below=below)


def _cells(cells: pd.Series, sought: Sought) -> pa.Array:
    """Numbers as they are, and all else as text, spelling each distinct value once."""
    if cells.dtype.kind in "if" and not isinstance(cells.dtype, pd.SparseDtype):
        return pa.array(cells, from_pandas=True)
    if isinstance(cells.dtype, pd.PeriodDtype):
        is_month = cells.dtype == "period[M]" and sought.shows(str(cells.name))
        cells = cells.dt.strftime("%b %Y") if is_month else cells.dt.start_time
    try:
        codes, distinct = cells.factorize()
    except TypeError:  # lists and the like, in a column that nobody may want
        codes, distinct = cells.astype(str).factorize()
    # Midnight would lose its time zone, which only hours need.
    is_clock = sought.settings.frequency.has_clock and cells.dtype.kind == "M"
    spell = str if is_clock else partial(spelled, decimal_mark=sought.settings.decimal_mark)
    texts = pa.array([spell(cell) for cell in distinct], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))
