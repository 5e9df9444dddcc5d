"""A short side table, such as a planner's overrides, read by the same rules as the history."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.inputs import amount_text, sql
from combocast.inputs.amounts import Written, decide_mark
from combocast.inputs.date_text import months_spanned
from combocast.inputs.dates import read_cells
from combocast.inputs.sources import Sought, open_source
from combocast.runtime import Runtime
from combocast.settings import Settings

MAX_ROWS = 100_000


@dataclass(frozen=True)
class SmallTable:
    cells: pd.DataFrame  # text, or None where blank; the index is the row's number
    delimiter: str | None
    settings: Settings
    runtime: Runtime

    def written(self, heading: str) -> Written:
        return Written("cell", heading, Counter(self.cells[heading].str.strip().dropna()))

    def amounts(self, heading: str) -> pd.Series:
        """NaN where a cell is blank or not an amount."""
        texts, written = self.cells[heading].str.strip(), self.written(heading)
        mark = self.settings.decimal_mark or decide_mark(written, written.marks, self.delimiter)
        valid = written.fitting(mark)
        number = amount_text.amount_sql("cell", valid, mark)
        query = f"SELECT cell, {number} AS amount FROM {{cells}}"
        cells = self.runtime.frame(pa.table({"cell": pa.array(valid, pa.string())}))
        numbers = self.runtime.collect(self.runtime.sql(query, cells=cells))
        return texts.map(dict(numbers.to_numpy())).astype(float)

    def dates(self, texts: pd.Series, heading: str, by_day: bool) -> list[date | None]:
        """None where a cell is blank or not a date."""
        settings = self.settings.model_copy(update={"date_variable": heading})
        if by_day and settings.frequency.months:
            settings = settings.model_copy(update={"date_type": "day"})
        days = list(read_cells(texts, settings).tolist()) if len(texts) else []
        if settings.date_format and None in days:  # a format of days is not for `2025-07`
            longer = texts.map(lambda text: text if months_spanned(text, None) else "")
            plain = read_cells(longer, settings.model_copy(update={"date_format": None}))
            days = [day or other for day, other in zip(days, plain.tolist(), strict=True)]
        return [day if isinstance(day, date) else None for day in days]  # a number, after 9999


def read_small_table(
    source: object,
    setting: str,
    headings: Sequence[str],
    settings: Settings,
    runtime: Runtime,
    as_shown: bool = False,
    most: int = MAX_ROWS,
) -> SmallTable:
    """`headings` help to find the header. All columns come back, under their own headings."""
    raw = open_source(source, Sought(setting, headings, settings, as_shown=as_shown), runtime)
    _, *fields = runtime.schema(raw.frame)
    texts = {x.name: sql.as_written(x.name, x.type, settings.decimal_mark) for x in fields}
    order = ", ".join(["_row", *texts])
    query = f"SELECT _row, {sql.named(texts)} FROM {{raw}} ORDER BY {order} LIMIT {most + 1}"
    cells = runtime.collect(runtime.sql(query, raw=raw.frame))
    if len(cells) > most:
        raise UserError(f"`{setting}` has more than {most:,} rows. Remove some.")
    numbers = cells.pop("_row")
    cells.index = cells.index + 1 if numbers.isna().any() else numbers
    is_filled = cells.fillna("").map(str.strip).astype(bool).any(axis="columns")
    return SmallTable(
        cells[is_filled].set_axis(raw.names, axis="columns"), raw.delimiter, settings, runtime
    )
