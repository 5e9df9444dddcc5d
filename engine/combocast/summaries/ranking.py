"""The few rows that a message names, out of however many there are."""

import pandas as pd
import pyarrow as pa

from combocast.project.version import Version
from combocast.runtime import Frame


def first_rows(
    version: Version, query: str, order: str, limit: int, /, **frames: Frame | pa.Table
) -> tuple[pd.DataFrame, int]:
    """Of a query, in one pass. With how many it has in all."""
    query = f"SELECT *, count(*) OVER () AS _all FROM ({query}) AS found ORDER BY {order}"
    rows = version.query(f"{query} LIMIT {limit}", **frames)
    return rows, int(max(rows.pop("_all"), default=0))
