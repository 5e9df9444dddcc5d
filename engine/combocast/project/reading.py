"""Bring one version's results to pandas."""

import pandas as pd

from combocast.project.runs import Run
from combocast.runtime import Runtime
from combocast.tables.table import DATE, Table


def read_results(runtime: Runtime, run: Run, table: Table, where: str = "true") -> pd.DataFrame:
    """With the key columns under the user's own names, unless one of ours has that name."""
    layout = run.read_layout()
    columns = ", ".join(f"`{name}`" for name in table.schema(layout.stored_keys).names)
    query = f"SELECT {columns} FROM {{results}} WHERE {where}"
    rows = runtime.collect(runtime.sql(query, results=runtime.read(table.name, run.agent_version)))
    order = [name for name in ("combo", "origin", "date", "date_day") if name in table.columns]
    dates = {name: "datetime64[ns]" for name, kind in table.columns.items() if kind == DATE}
    names = {key.stored: key.name for key in layout.keys if table.keyed and key.name not in rows}
    rows = rows.sort_values(order, kind="stable", ignore_index=True)
    return rows.astype(dates).rename(columns=names)
