"""Write a version's forecast, or a small table about it, to one file."""

import codecs
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import xlsxwriter
from pyarrow.parquet import ParquetWriter

from combocast.core.errors import UserError
from combocast.inputs.small_table import SmallTable
from combocast.project.labels import VersionName
from combocast.project.replacing import replacing
from combocast.project.runs import Run, all_runs, stored_run
from combocast.project.version import Version, column_list
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.storage.files import saving
from combocast.storage.locations import shown
from combocast.tables.table import CLOCK, TEXT

EXCEL_ROWS = 1_048_575  # below the header
_MOST_RECOGNISED = 12  # versions, whose exports a file with no receipt is compared with

Pieces = Iterable[pd.DataFrame]
Format = Callable[[Path, pa.Schema, Pieces], None]
Shape = Callable[[Version], tuple[Frame, pa.Schema]]  # sorted rows, and their stored names

# A spreadsheet would run these as formulas. A plain signed number is harmless.
FORMULA = r"^(?![-+]\d+(?:[.,]\d+)?%?\Z)(?=\s*[-+=@]|[\t\r])"


def export_file(
    runtime: Runtime,
    settings: Settings,
    file: str,
    version: VersionName | None,
    instead: Callable[[Run], SmallTable] | None = None,
    shape: Shape | None = None,
) -> None:
    """The current version by default. `instead` gives a table to write in its forecast's place."""
    write = _writer(file)

    def write_version(run: Run, draft: Path) -> None:
        if instead:
            write_table(file, draft, instead(run))
        else:
            _write_forecast(Version(runtime, run), write, draft, shape)

    wanted = stored_run(runtime, version)
    others = [run for run in reversed(all_runs(runtime)) if run.is_whole and run != wanted]
    # An earlier version may lack the keys that a shape names.
    earlier = (partial(write_version, run) for run in others[: 0 if shape else _MOST_RECOGNISED])
    with replacing(settings, file, earlier) as draft:
        write_version(wanted, draft)


def export_forecast(runtime: Runtime, file: str, version: VersionName | None = None) -> None:
    """Into a folder of our own, such as the mirror's."""
    with saving(file) as draft:
        _write_forecast(Version(runtime, stored_run(runtime, version)), _writer(file), draft)


def write_table(file: str, draft: Path, table: SmallTable) -> None:
    """In the format that `file` names. A CSV file is in the table's own delimiter and encoding."""
    rows, write = table.cells, _writer(file)
    if write is _write_csv:
        write = partial(_write_csv, sep=table.delimiter or ",", encoding=table.settings.encoding)
    write(draft, pa.schema((name, TEXT) for name in rows), [rows] if len(rows) else [])


def _writer(file: str) -> Format:
    if (write := _WRITERS.get(Path(shown(file)).suffix.lower())) is None:
        raise UserError(
            f"Cannot tell the format of {shown(file)}: end its name in {', '.join(_WRITERS)}."
        )
    return write


def _write_forecast(
    version: Version, write: Format, draft: Path, shape: Shape | None = None
) -> None:
    """With the user's names for the keys, unless one of our columns has that name."""
    forecast, stored = (shape or _by_combo_and_date)(version)
    taken = {name.lower() for name in stored.names}
    names = {key.stored: key.name for key in version.layout.labels if key.name.lower() not in taken}
    schema = pa.schema(field.with_name(names.get(field.name, field.name)) for field in stored)
    if write is _write_workbook:
        _refuse_too_long(version.runtime, forecast)
    pieces = version.runtime.stream(forecast)
    write(draft, schema, (piece.set_axis(schema.names, axis="columns") for piece in pieces))


def _by_combo_and_date(version: Version) -> tuple[Frame, pa.Schema]:
    table = version.run.forecast_table
    stored = table.schema(version.layout)
    order = column_list(name for name in ("combo", "date", "date_day") if name in table.columns)
    query = f"SELECT {column_list(stored.names)} FROM {{{table.name}}} ORDER BY {order}"
    return version.sql(query), stored


def _refuse_too_long(runtime: Runtime, forecast: Frame) -> None:
    rows = runtime.collect(runtime.sql("SELECT count(*) FROM {rows}", rows=forecast)).iat[0, 0]
    if rows > EXCEL_ROWS:
        raise UserError(
            f"The forecast has {rows:,} rows, and a sheet holds {EXCEL_ROWS:,}. "
            "Export it as .csv or .parquet."
        )


def _write_csv(
    file: Path, schema: pa.Schema, pieces: Pieces, sep: str = ",", encoding: str = "utf-8"
) -> None:
    texts = [field.name for field in schema if field.type == TEXT]
    clock = "%Y-%m-%d %H:%M" if CLOCK in schema.types else None
    # Without the byte-order mark, Excel garbles all but ASCII.
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    form: dict[str, Any] = {"sep": sep, "index": False, "lineterminator": "\r\n"}
    with file.open("w", encoding=encoding, errors="replace", newline="") as csv:
        pd.DataFrame(columns=inert(pd.Series(schema.names))).to_csv(csv, **form)
        for piece in pieces:
            piece[texts] = piece[texts].apply(inert)
            piece.to_csv(csv, header=False, date_format=clock, **form)


def inert(texts: pd.Series) -> pd.Series:
    return texts.str.replace(FORMULA, "'", regex=True)


def write_parquet(file: Path, schema: pa.Schema, pieces: Pieces) -> None:
    with ParquetWriter(file, schema) as parquet:
        for piece in pieces:
            parquet.write_table(pa.Table.from_pandas(piece, schema, preserve_index=False))


def _write_workbook(file: Path, schema: pa.Schema, pieces: Pieces) -> None:
    dates = "yyyy-mm-dd hh:mm" if CLOCK in schema.types else "yyyy-mm-dd"
    options = {"constant_memory": True, "default_date_format": dates}
    with file.open("wb") as stream, xlsxwriter.Workbook(stream, options) as book:
        sheet = book.add_worksheet("Forecast")
        # Left alone, the writer turns text into formulas and links.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.set_column(0, len(schema) - 1, 16)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, schema.names, book.add_format({"bold": True}))
        rows = (row for piece in pieces for row in piece.to_numpy(object, na_value=None))
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 0, row)


_WRITERS: dict[str, Format] = {
    ".csv": _write_csv,
    ".xlsx": _write_workbook,
    ".parquet": write_parquet,
}
