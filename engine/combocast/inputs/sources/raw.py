"""A table before anything in it is interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa

from combocast.runtime import Frame, Runtime


@dataclass(frozen=True)
class Sought:
    """The table that a source should hold, and how it was saved."""

    setting: str  # that points at the source
    headings: Sequence[str]
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal_mark: str | None = None
    on_spark: bool = False


@dataclass(frozen=True)
class Raw:
    """The columns are `_row`, then `c0`, `c1` and so on: users' names never reach SQL."""

    frame: Frame
    names: Sequence[str]
    delimiter: str | None = None
    assumed: tuple[str, ...] = ()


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
