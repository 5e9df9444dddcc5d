"""What MLflow is told about a version: bounded extracts, and no secret."""

import json
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any, TypedDict

import pandas as pd

from combocast.core.redaction import bare_url
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.results import BEST_RUNS, INPUT_DATA, RUNS

_COMBO_PARAMS = ("combo", "status", "planner", "best_model", "members")


class Record(TypedDict):
    key: str  # the same each time that a version is published, so that no run is made twice
    name: str
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]
    files: dict[str, str]
    children: list["Record"]


def record_of(
    runtime: Runtime,
    settings: Settings,
    version: int,
    kind: str,
    metrics: Mapping[str, float],
    tables: Sequence[str],
) -> Record:
    key = runtime.collect(runtime.read(RUNS.name, version))["run_id"].iloc[0]
    root = settings.project_root
    written = [table for table in tables if runtime.exists(table)]
    extracts = {
        f"tables/{table}.json": _extract(runtime, table, version, settings.mlflow.max_table_rows)
        for table in written
    }
    largest = _largest(runtime, version, settings.mlflow.max_child_runs)
    return Record(
        key=key,
        name=f"{kind} v{version}",
        params=_texts({**settings.decisive(with_defaults=True), "engine": settings.engine}),
        metrics=_numbers(metrics),
        tags={
            **_texts({"kind": kind, "agent_version": version}),
            "tables": bare_url(root) if "://" in root else root,
            **{f"delta_version.{table}": str(runtime.delta_version(table)) for table in written},
            # What MLflow's own log_table sets; that call would add the rows again on a resume.
            "mlflow.loggedArtifacts": json.dumps([{"path": f, "type": "table"} for f in extracts]),
        },
        files=extracts,
        children=[_child(f"{key}-{rank}", row) for rank, row in enumerate(largest, 1)],
    )


def _extract(runtime: Runtime, table: str, version: int, cap: int) -> str:
    # Accuracy is filed under the earlier versions that issued the forecasts.
    has_many = table == FORECAST_ACCURACY.name
    rows = runtime.read(table, None if has_many else version)
    columns = [name for name in runtime.schema(rows).names if name != "agent_version"]
    order = ["agent_version DESC"] * has_many + ["is_best DESC"] * ("is_best" in columns)
    order += [f"`{name}`" for name in columns]
    query = f"SELECT * FROM {{given}} ORDER BY {', '.join(order)} LIMIT {cap}"
    first = runtime.collect(runtime.sql(query, given=rows))
    return str(first.to_json(orient="split", index=False, date_format="iso"))


def _largest(runtime: Runtime, version: int, cap: int) -> list[dict[str, Any]]:
    query = f"""
        SELECT best.* FROM {{best}} AS best
        JOIN (SELECT combo, sum(abs(target)) AS volume FROM {{history}} GROUP BY combo) AS sizes
        ON best.combo = sizes.combo
        ORDER BY sizes.volume DESC NULLS LAST, best.combo LIMIT {cap}
    """
    best, history = runtime.read(BEST_RUNS.name, version), runtime.read(INPUT_DATA.name, version)
    rows: pd.DataFrame = runtime.collect(runtime.sql(query, best=best, history=history))
    return list(rows.drop(columns="agent_version").to_dict("records"))


def _child(key: str, row: Mapping[str, Any]) -> Record:
    return Record(
        key=key,
        name=row["combo"],
        params=_texts({name: row[name] for name in _COMBO_PARAMS}),
        metrics=_numbers({name: row.get(name) for name in BEST_RUNS.columns}),
        tags={},
        files={},
        children=[],
    )


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
        if value is not None
    }


def _numbers(values: Mapping[str, Any]) -> dict[str, float]:
    return {
        name: float(value)
        for name, value in values.items()
        if pd.api.types.is_number(value) and isfinite(value)
    }
