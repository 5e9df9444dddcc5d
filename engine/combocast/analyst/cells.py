"""Values as short text, for the LLM, the page and the terminal."""

import math
from datetime import datetime, time
from decimal import Decimal

import pandas as pd
import pyarrow as pa

_DIGITS = 6


def cell(value: object, width: int = 200) -> str:
    """One line, with no control character. Numbers keep six digits and never get an exponent."""
    if value is None:
        return "NULL"
    if isinstance(value, float | Decimal):
        return _number(float(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    text = str(value)
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:width])
    return shown + ("…" if len(text) > width else "")


def _number(value: float) -> str:
    if not 1e-9 < abs(value) < 1e18:
        return f"{value:g}"
    decimals = max(_DIGITS - 1 - math.floor(math.log10(abs(value))), 2)
    return f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def rows_of(table: pa.Table | pa.RecordBatch) -> list[tuple[object, ...]]:
    return list(zip(*map(_values, table.columns), strict=True))


def _values(column: pa.ChunkedArray) -> list[object]:
    try:
        return list(column.to_pylist())
    except OverflowError:  # SQL has dates that Python lacks
        return ["out of range" if valid else None for valid in column.is_valid().to_pylist()]


def is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(kind) for test in tests)


def as_frame(rows: pa.Table) -> pd.DataFrame:
    """With floats for decimals, which is how DuckDB returns a sum of integers."""
    frame = rows.to_pandas(date_as_object=False)
    return frame.astype({one.name: float for one in rows.schema if pa.types.is_decimal(one.type)})
