"""Sources that are tables already."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.inputs.sources.raw import Raw, Sought, raw_frame, spelled
from combocast.runtime import Frame, Runtime


def from_runtime(frame: Frame, runtime: Runtime) -> Raw:
    names = runtime.schema(frame).names
    positions = ", ".join(f"c{position}" for position in range(len(names)))
    query = f"SELECT CAST(NULL AS BIGINT) AS _row, * FROM {{source}} AS source({positions})"
    return Raw(runtime.sql(query, source=frame), names)


def from_spark(frame: Any, sought: Sought, runtime: Runtime) -> Raw:
    if sought.on_spark:
        return from_runtime(frame, runtime)
    from combocast.runtime.spark_arrow import to_arrow

    table = to_arrow(frame)
    return replace(from_runtime(runtime.frame(table), runtime), names=table.column_names)


def from_pandas(frame: pd.DataFrame, sought: Sought, runtime: Runtime) -> Raw:
    index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(index) if index else frame
    columns = [_cells(cells, sought) for _, cells in frame.items()]
    rows = pa.array(np.arange(len(frame)))
    return Raw(raw_frame(runtime, rows, columns), [spelled(name) for name in frame.columns])


def _cells(cells: pd.Series, sought: Sought) -> pa.Array:
    """Numbers as they are, and all else as text, spelling each distinct value once."""
    if cells.dtype.kind in "if" and not isinstance(cells.dtype, pd.SparseDtype):
        return pa.array(cells, from_pandas=True)
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.start_time
    try:
        codes, distinct = cells.factorize()
    except TypeError:  # lists and the like, in a column that nobody may want
        codes, distinct = cells.astype(str).factorize()
    texts = pa.array([spelled(cell, sought.decimal_mark) for cell in distinct], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))
