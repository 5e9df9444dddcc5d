"""The user's own files and folders, as further tables."""

import glob
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from deltalake.exceptions import DeltaError
from python_calamine import CalamineError

from combocast.analyst.database import identifier
from combocast.analyst.sources import Source, Sources
from combocast.core.errors import UserError
from combocast.inputs.wording import warn
from combocast.storage.delta import open_dataset
from combocast.tables.catalogue import PUBLIC
from combocast.tables.results import RUNS

MOST_FILES = 50
_UNREADABLE = (duckdb.Error, pa.ArrowException, DeltaError, CalamineError, OSError, ValueError)

Sheets = dict[str, Any]  # Arrow data by sheet name, which is empty for a file of one table


def open_context(places: Sequence[Path], taken: Collection[str], scratch: Path) -> Sources:
    """Text files are converted into `scratch` once, so that each query scans them lazily."""
    sources: Sources = {}
    taken = {*taken, *(table.name for table in PUBLIC)}  # a later version may add those
    for number, (file, label) in enumerate(_files(places).items()):
        for sheet, rows in _read(file, scratch / f"context_{number}.parquet", file in places):
            stem = f"{file.stem} {sheet}"
            name = _free_name(stem, file.parent.name, {*taken, *sources})
            about = f"The user's file {label}" + (f", sheet {sheet}." if sheet else ".")
            sources[name] = Source(name, about, rows)
    return sources


def _files(places: Sequence[Path]) -> dict[Path, str]:
    files = {}
    for place in places:
        if not place.exists():
            raise UserError(f"There is no file or folder at {place} to use as context.")
        if not any(_walk(place)):
            kinds = ", ".join(_READERS)
            raise UserError(f"{place} holds no context that can be read: use {kinds} or Delta.")
        for file in _walk(place):
            files[file] = file.relative_to(place.parent).as_posix()
            if len(files) > MOST_FILES:
                raise UserError(f"The context holds over {MOST_FILES} files. Name fewer.")
    return files


def _walk(place: Path) -> Iterator[Path]:
    if _reader(place):
        yield place
    elif place.is_dir():
        for entry in sorted(place.iterdir()):
            # A link may lead out of the folder that the user agreed to share.
            if not (entry.name.startswith((".", "~$")) or entry.is_symlink() or _is_project(entry)):
                yield from _walk(entry)


def _is_project(folder: Path) -> bool:
    """Read as plain files, its tables would mix versions."""
    return (folder / RUNS.name / "_delta_log").is_dir()


def _read(file: Path, copy: Path, is_named: bool) -> list[tuple[str, Any]]:
    reader = _reader(file)
    assert reader
    try:
        return list(reader(file, copy).items())
    except (UserError, *_UNREADABLE) as error:
        cause = " ".join(str(error).split("Possible")[0].split())[:300]
        message = f"Cannot read {file}: {cause} Save it again; text must be UTF-8."
    if is_named:
        raise UserError(message)
    warn(f"{message} Going on without it.")
    return []


def _free_name(stem: str, folder: str, taken: Collection[str]) -> str:
    spellings = [stem, f"{folder} {stem}", *(f"file {stem} {n}" for n in range(1, len(taken) + 2))]
    names = ("_".join(re.findall("[a-z0-9]+", spelling.lower())) for spelling in spellings)
    return next(name for name in names if name not in taken and identifier(name) == name)


def _csv(file: Path, copy: Path) -> Sheets:
    with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as database:
        rows = database.read_csv(
            glob.escape(str(file)),
            header=True,
            sample_size=-1,
            hive_partitioning=False,
            # 03/04/2025 stays text, rather than become a guess.
            date_format="%Y-%m-%d",
            timestamp_format="%Y-%m-%d %H:%M:%S",
        )
        kinds = zip(rows.columns, map(str, rows.types), strict=True)
        _require_clear_marks(database, file, [name for name, kind in kinds if kind == "DOUBLE"])
        rows.write_parquet(str(copy))
    return _parquet(copy, copy)


def _require_clear_marks(database: duckdb.DuckDBPyConnection, file: Path, names: list[str]) -> None:
    """Where semicolons part the cells, a point may well mark the thousands."""
    pattern = glob.escape(str(file))
    if database.execute("SELECT Delimiter FROM sniff_csv(?)", [pattern]).fetchall() != [(";",)]:
        return
    cells = database.read_csv(pattern, header=True, all_varchar=True, hive_partitioning=False).df()
    for name in names:
        pointed = cells[name][cells[name].str.contains(".", regex=False, na=False)].str.strip()
        if len(pointed) and pointed.str.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}").all():
            raise UserError(
                f"{pointed.iloc[0]} under {name} may have thousands or decimals. "
                "Write no thousands separators, or use .xlsx."
            )


def _parquet(file: Path, _: Path) -> Sheets:
    return {"": pyarrow.dataset.dataset(file, partitioning="hive")}


def _delta(folder: Path, _: Path) -> Sheets:
    return {"": open_dataset(str(folder))}


def _workbook(file: Path, _: Path) -> Sheets:
    sheets = pd.read_excel(file, sheet_name=None, engine="calamine", dtype=object)
    filled = {name: _typed(cells) for name, cells in sheets.items() if not cells.empty}
    return filled if len(filled) != 1 else {"": filled.popitem()[1]}


def _typed(cells: pd.DataFrame) -> pa.Table:
    """A column of mixed cells becomes text."""
    frame = cells.infer_objects().rename(columns=str)
    mixed = dict.fromkeys(frame.select_dtypes(object), "string")
    return pa.Table.from_pandas(frame.astype(mixed), preserve_index=False)


def _notes(file: Path, _: Path) -> Sheets:
    lines = file.read_text("utf-8-sig").splitlines()
    return {"": pa.table({"line": range(1, len(lines) + 1), "text": pa.array(lines, pa.string())})}


_READERS = {
    ".csv": _csv,
    ".tsv": _csv,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".txt": _notes,
    ".md": _notes,
}


def _reader(place: Path) -> Callable[[Path, Path], Sheets] | None:
    return _delta if (place / "_delta_log").is_dir() else _READERS.get(place.suffix.lower())
