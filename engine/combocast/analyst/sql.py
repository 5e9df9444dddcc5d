"""A user's own SQL, with its rows as a table for people, or as CSV or JSON for programs."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator
from datetime import date, time
from decimal import Decimal
from typing import TextIO

import pyarrow as pa
from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from combocast.analyst.cells import cell, is_number, rows_of
from combocast.analyst.database import QueryError, first_rows, sealed_database, select
from combocast.analyst.sources import ALL_VERSIONS, HISTORIES, ProjectTables, open_project
from combocast.core.errors import UserError
from combocast.inputs.wording import warn
from combocast.project.export import FORMULA
from combocast.settings import Settings
from combocast.tables.replay import REPLAY_FORECASTS

_TABLE_ROWS = 200


def print_query(
    settings: Settings, query: str, form: str, out: TextIO, version: str | None = None
) -> None:
    project = open_project(settings, version, query)
    try:
        with sealed_database(project.sources.values()) as database:
            PRINTERS[form](select(database, query), out)
    except QueryError as error:
        raise UserError(f"{error}\n{project.hints}") from None
    if _may_expect_history(query.lower(), project):
        warn(
            f"Plain table names show version {project.version} alone. "
            f"For every version, use {ALL_VERSIONS}.TABLE."
        )


def _may_expect_history(query: str, project: ProjectTables) -> bool:
    words = set(re.findall(r"\w+", query))
    reads_history = words & {ALL_VERSIONS, REPLAY_FORECASTS.name, *HISTORIES}
    return "agent_version" in words and len(project.versions) > 1 and not reads_history


def print_table(reader: pa.RecordBatchReader, out: TextIO) -> None:
    rows = first_rows(reader, _TABLE_ROWS + 1)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in rows.schema:
        side: JustifyMethod = "right" if is_number(column.type) else "left"
        table.add_column(Text(cell(column.name)), justify=side, no_wrap=True)
    for row in rows_of(rows.slice(0, _TABLE_ROWS)):
        table.add_row(*(Text(cell(value)) for value in row))
    # As wide as it needs: squeezing columns to fit the screen would cut digits off.
    Console(file=out, width=1_000_000).print(table)
    if len(rows) > _TABLE_ROWS:
        print(f"Only the first {_TABLE_ROWS} rows are shown. CSV and JSON have all.", file=out)


def print_csv(reader: pa.RecordBatchReader, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_inert, reader.schema.names))
    for batch in reader:
        writer.writerows(map(_inert, row) for row in rows_of(batch))


def print_json(reader: pa.RecordBatchReader, out: TextIO) -> None:
    out.write("[")
    for number, record in enumerate(as_records(reader)):
        out.write((",\n" if number else "\n") + json.dumps(record, ensure_ascii=False))
    out.write("\n]\n")


def as_records(reader: pa.RecordBatchReader) -> Iterator[object]:
    """With only such values as JSON has."""
    names = reader.schema.names
    for batch in reader:
        yield from (_plain(dict(zip(names, row, strict=True))) for row in rows_of(batch))


def _inert(value: object) -> object:
    """By the rule of `export`, so that a key reads the same in both files."""
    return re.sub(FORMULA, "'", value) if isinstance(value, str) else value


def _plain(value: object) -> object:
    match value:
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case float() if not math.isfinite(value):
            return None
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case date() | time():
            return value.isoformat()
    return value if isinstance(value, int | float | None) else str(value)


PRINTERS: dict[str, Callable[[pa.RecordBatchReader, TextIO], None]] = {
    "table": print_table,
    "csv": print_csv,
    "json": print_json,
}
