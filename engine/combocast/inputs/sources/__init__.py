"""Open any source as a table whose cells are still as the user wrote them."""

from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path

import pandas as pd

from combocast.core.errors import UserError
from combocast.inputs.sources.arrow import as_pandas, is_spark
from combocast.inputs.sources.delimited import read_delimited
from combocast.inputs.sources.raw import Raw, Sought, from_pandas, from_runtime, from_spark
from combocast.inputs.sources.workbook import read_workbook
from combocast.runtime import Runtime
from combocast.runtime.protocol import Form
from combocast.storage import locations
from combocast.storage.locations import DELIMITED, PARQUET, WORKBOOKS, is_url

__all__ = ["Raw", "Sought", "open_source"]


def open_source(source: object, sought: Sought, runtime: Runtime) -> Raw:
    if isinstance(source, Raw):
        return source
    if isinstance(source := as_pandas(source), pd.DataFrame):
        return from_pandas(source, sought, runtime)
    if is_spark(source):
        return from_spark(source, sought, runtime)
    if isinstance(source, str | PathLike):
        return _open_location(fspath(source), sought, runtime)
    given = "is not set" if source is None else f"is a {type(source).__name__}"
    raise UserError(f"{sought.setting} {given}. Give a path, or a pandas, Polars or Spark frame.")


def _open_location(location: str, sought: Sought, runtime: Runtime) -> Raw:
    if locations.is_catalog_name(location) and not Path(location).exists():
        return _open_table(location, "table", sought, runtime)
    location = locations.expanded(location)
    if not is_url(location):
        location = str(Path(location).resolve())
        if not Path(location).exists():
            raise UserError(f"{location} does not exist. Check `{sought.setting}`.")
    if form := _table_form(location):
        return _open_table(location, form, sought, runtime)
    is_workbook = locations.shown(location).lower().endswith(WORKBOOKS)
    try:
        return (read_workbook if is_workbook else read_delimited)(location, sought, runtime)
    except (OSError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"Cannot read {locations.shown(location)}: {cause}. Check `{sought.setting}`."
        ) from None


def _table_form(location: str) -> Form | None:
    name = locations.shown(location).lower().rstrip("/")
    if Path(location, "_delta_log").is_dir():
        return "delta"
    if name.endswith(PARQUET) or Path(location).is_dir():
        return "parquet"
    return "delta" if is_url(name) and not name.endswith(DELIMITED + WORKBOOKS) else None


def _open_table(location: str, form: Form, sought: Sought, runtime: Runtime) -> Raw:
    try:
        frame = runtime.load(location, form)
        runtime.schema(frame)
    except UserError:
        raise
    except Exception as error:  # each engine and each store has errors of its own
        cause = locations.cause_of(str(error).partition("\n")[0])
        raise UserError(
            f"Cannot read {locations.shown(location)} as {form.title()}: {cause}\n"
            "Give a CSV file, a workbook, Parquet files or a Delta table."
        ) from None
    # Only Delta has commits to hold on to, and a name in a catalog may be a view's.
    may_change = form != "delta" and sought.settings.engine == "spark"
    return replace(from_runtime(frame, runtime), may_change=may_change)
