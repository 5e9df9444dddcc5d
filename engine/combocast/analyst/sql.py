"""A user's own SQL, with its rows as a table for people, or as CSV or JSON for programs."""

import csv
import json
import logging
import math
import re
from collections.abc import Callable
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
from combocast.analyst.sources import ALL_VERSIONS, ProjectTables, open_project
from combocast.core.errors import UserError
from combocast.project.export import _FORMULA
from combocast.settings import Settings
from combocast.tables.catalogue import other_names

_TABLE_ROWS = 200


def print_query(
    settings: Settings, query: str, form: str, out: TextIO, version: str | None = None
) -> None:
    project = open_project(settings, version, or_replay=True)
    try:
        with sealed_database(project.sources.values()) as database:
            PRINTERS[form](select(database, query), out)
    except QueryError as error:
        tables = ", ".join(name for name in project.sources if "." not in name)
        where = f"The tables are {tables}. `DESCRIBE table` lists one's columns."
        where = "This project has no finished forecast. " * (not project.versions) + where
        lines = [str(error), *other_names(project.run.read_layout()), where]
        raise UserError("\n".join(lines)) from None
    if _may_expect_history(query.lower(), project):
        logging.getLogger("combocast").warning(
            "Plain table names show version %d alone. For every version, use %s.TABLE.",
            project.version,
            ALL_VERSIONS,
        )


def _may_expect_history(query: str, project: ProjectTables) -> bool:
    reads_history = re.search(
        rf"\b({ALL_VERSIONS}|runs|labels|(forecast|statement)_accuracy)\b", query
    )
    return "agent_version" in query and len(project.versions) > 1 and not reads_history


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
    names, separator = reader.schema.names, "\n"
    out.write("[")
    for batch in reader:
        for row in rows_of(batch):
            record = _plain(dict(zip(names, row, strict=True)))
            out.write(separator + json.dumps(record, ensure_ascii=False, default=str))
            separator = ",\n"
    out.write("\n]\n")


def _inert(value: object) -> object:
    """By the rule of `export`, so that a key reads the same in both files."""
    return re.sub(_FORMULA, "'", value) if isinstance(value, str) else value


def _plain(value: object) -> object:
    match value:
        case dict():
            return {name: _plain(one) for name, one in value.items()}
        case list():
            return list(map(_plain, value))
        case float() if not math.isfinite(value):
            return None
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case date() | time():
            return value.isoformat()
    return value


PRINTERS: dict[str, Callable[[pa.RecordBatchReader, TextIO], None]] = {
    "table": print_table,
    "csv": print_csv,
    "json": print_json,
}
