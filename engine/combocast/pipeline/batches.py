"""Run a function on the workers over batches of whole combos."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.runtime import Frame, Runtime
from combocast.tables.layout import Layout
from combocast.tables.table import CLOCK, DATE

# Some rows of a table, by column. A single value stands for a whole column.
Block = Mapping[str, Any]
BatchFunction = Callable[[pd.DataFrame], Iterable[Block]]

_MANY = (list, np.ndarray, pa.Array)
_UNITS = {DATE: "datetime64[D]", CLOCK: "datetime64[us]"}
_LIGHT_BATCH = 2000
_LIGHT_VALUES = 500_000  # under 100 MB, which leaves room for the totals of a hierarchy
_EVEN_BY_CHANCE = 50  # combos to a batch, so that a hash seldom gives any over half as many again


def largest_batch(layout: Layout) -> int:
    """In combos, for a worker's memory."""
    return min(ceil(_LIGHT_VALUES / layout.values_per_combo), _LIGHT_BATCH)


def map_combos(
    runtime: Runtime,
    rows: Frame,
    function: BatchFunction,
    schema: pa.Schema,
    combos: int,
    layout: Layout,
) -> Frame:
    """As `map_batches`, by `combo`, for work that takes about a millisecond each."""
    needed = ceil(combos / largest_batch(layout))
    batches = min(combos, max(runtime.workers, needed)) or 1
    deal = _hashed if largest_batch(layout) >= _EVEN_BY_CHANCE else _dealt
    return map_batches(
        runtime, deal(runtime, rows, batches), function, schema, batches, is_light=needed <= 1
    )


def _hashed(runtime: Runtime, rows: Frame, batches: int) -> Frame:
    """In one pass over the rows, where dealing takes two."""
    query = f"SELECT *, CAST(abs(hash(combo) % {batches}) AS INT) AS batch FROM {{given}}"
    return runtime.sql(query, given=rows)


def _dealt(runtime: Runtime, rows: Frame, batches: int) -> Frame:
    """Combos are dealt round in order of their rows, so that batches take as long."""
    query = f"""
        SELECT * FROM {{given}} JOIN (
            SELECT combo, CAST(
                (row_number() OVER (ORDER BY count(*) DESC, combo) - 1) % {batches} AS INT
            ) AS batch FROM {{given}} GROUP BY combo
        ) AS dealt USING (combo)
    """
    return runtime.sql(query, given=rows)


def map_batches(
    runtime: Runtime,
    rows: Frame,
    function: BatchFunction,
    schema: pa.Schema,
    batches: int,
    on_batch: Callable[[pd.DataFrame], None] | None = None,
    is_light: bool = False,
) -> Frame:
    """`rows` has a `batch` column. The result has `schema`, less any `agent_version`."""
    schema = unstamped(schema)
    stack = partial(_stack, function, schema)
    return runtime.map_groups(rows, stack, schema, batches, on_batch, is_light)


def unstamped(schema: pa.Schema) -> pa.Schema:
    return pa.schema([field for field in schema if field.name != "agent_version"])


def _stack(function: BatchFunction, schema: pa.Schema, rows: pd.DataFrame) -> pa.Table:
    return stacked(function(rows), schema)


def stacked(blocks: Iterable[Block], schema: pa.Schema) -> pa.Table:
    """A column at a time, since a table per combo would cost more than most of the work."""
    rows = [[block.get(name) for name in schema.names] for block in blocks]
    if not rows:
        return schema.empty_table()
    lengths = [next((len(cell) for cell in row if isinstance(cell, _MANY)), 1) for row in rows]
    columns = map(partial(_column, lengths), zip(*rows, strict=True), schema.types)
    return pa.Table.from_arrays(list(columns), schema=schema)


def _column(lengths: list[int], cells: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """NaN becomes null."""
    if not any(isinstance(cell, _MANY) for cell in cells):
        return pa.array(cells, kind, from_pandas=True).take(np.arange(len(cells)).repeat(lengths))
    if all(isinstance(cell, np.ndarray) for cell in cells):
        joined = np.concatenate(cells)
        return pa.array(joined.astype(_UNITS.get(kind, joined.dtype)), kind, from_pandas=True)
    if all(isinstance(cell, pa.Array) for cell in cells):
        return pa.concat_arrays([cell.cast(kind) for cell in cells])
    values: list[Any] = []
    for cell, length in zip(cells, lengths, strict=True):
        listed = cell.tolist() if isinstance(cell, np.ndarray | pa.Array) else cell
        values += listed if isinstance(listed, list) else [cell] * length
    return pa.array(values, kind, from_pandas=True)
