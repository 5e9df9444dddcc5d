"""Queries in this process, on DuckDB, with Spark's answers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from combocast.runtime.pieces import unpack
from combocast.runtime.protocol import Frame

_AS_SPARK_DOES = "SET TimeZone = 'UTC'; SET default_null_order = 'nulls_first_on_asc_last_on_desc'"
_BACKTICKED = re.compile(r"`((?:[^`]|``)*)`")


class DuckQueries:
    def __init__(self) -> None:
        self._db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._db.execute(f"{_AS_SPARK_DOES}; SET enable_progress_bar = false")
        self._db.execute("SET enable_external_file_cache = false")  # it would keep all it has read
        self._numbers, self._views = count(), list[str]()
        self._schemas: dict[tuple[str, ...], pa.Schema] = {}

    @staticmethod
    def holds(frame: Frame) -> bool:
        return isinstance(frame, duckdb.DuckDBPyRelation)

    def frame(self, table: pa.Table) -> Frame:
        return self._db.from_arrow(table)

    def from_parquet(self, files: list[str], schema: pa.Schema) -> Frame:
        """Folders may name partitions. A column that a file lacks is null."""
        rows = self._db.read_parquet(files, hive_partitioning=True, union_by_name=True)
        shape, stored = self.frame(schema.empty_table()), set(rows.columns)
        columns = (
            f"CAST({_quoted(name) if name in stored else 'NULL'} AS {kind}) AS {_quoted(name)}"
            for name, kind in zip(shape.columns, shape.types, strict=True)
        )
        return rows.project(", ".join(columns))

    def schema(self, frame: Frame) -> pa.Schema:
        shape = (*frame.columns, *map(str, frame.types))
        if shape not in self._schemas:  # even a query for no rows opens files
            self._schemas[shape] = frame.limit(0).to_arrow_table().schema
        return self._schemas[shape]

    def sql(self, query: str, **frames: Frame) -> Frame:
        views = {name: f"{name}_{next(self._numbers)}" for name in frames}
        for name, frame in frames.items():
            frame.create_view(views[name])
            self._views.append(views[name])
        return self._db.sql(_BACKTICKED.sub(_requoted, query).format(**views))

    @contextmanager
    def passing(self) -> Iterator[None]:
        earlier = len(self._views)
        yield
        while len(self._views) > earlier:
            self._db.execute(f"DROP VIEW {_quoted(self._views.pop())}")

    def cached(self, frame: Frame) -> Frame:
        return self.frame(frame.to_arrow_table())

    def unpacked(self, pieces: Frame, schemas: Mapping[str, pa.Schema]) -> dict[str, Frame]:
        rows, frames = pieces.to_arrow_table(), {}
        for name, schema in schemas.items():
            own = rows.filter(pa.compute.field("part") == name).to_batches()
            frames[name] = self.frame(pa.Table.from_batches(unpack(own), schema))
        return frames

    def collect(self, frame: Frame) -> pd.DataFrame:
        return frame.to_arrow_table().to_pandas()

    def stream(self, frame: Frame) -> Iterator[pd.DataFrame]:
        for piece in frame.to_arrow_table().to_batches(100_000):
            yield piece.to_pandas()

    def close(self) -> None:
        self._db.close()


def _requoted(name: re.Match[str]) -> str:
    return _quoted(name[1].replace("``", "`"))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
