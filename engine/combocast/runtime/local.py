"""One machine, no Java: DuckDB for queries, a process pool for groups, delta-rs for tables."""

from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from itertools import count
from typing import Literal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from deltalake import DeltaTable, write_deltalake
from loky import cpu_count, get_reusable_executor

from combocast.runtime.protocol import Frame, GroupFunction
from combocast.runtime.worker import run_group

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class LocalRuntime:
    def __init__(self, root: str, workers: int | None = None) -> None:
        self._root = root
        self._workers: int = workers or cpu_count()
        self._db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._views = count()

    @property
    def workers(self) -> int:
        return self._workers

    def frame(self, table: pa.Table) -> Frame:
        return self._db.from_arrow(table)

    def load(self, location: str, form: Literal["parquet", "delta"]) -> Frame:
        if form == "delta":
            return self._db.from_arrow(DeltaTable(location).to_pyarrow_dataset())
        return self._db.from_arrow(pyarrow.dataset.dataset(location, partitioning="hive"))

    def schema(self, frame: Frame) -> pa.Schema:
        return frame.limit(0).to_arrow_table().schema

    def sql(self, query: str, **frames: Frame) -> Frame:
        views = {name: f"{name}_{next(self._views)}" for name in frames}
        for name, frame in frames.items():
            frame.create_view(views[name])
        return self._db.sql(query.replace("`", '"').format(**views))

    def collect(self, frame: Frame) -> pd.DataFrame:
        return frame.to_arrow_table().to_pandas()

    def stream(self, frame: Frame) -> Iterator[pd.DataFrame]:
        for piece in frame.to_arrow_table().to_batches(100_000):
            yield piece.to_pandas()

    def map_groups(
        self,
        frame: Frame,
        function: GroupFunction,
        schema: pa.Schema,
        groups: int,
        on_group: Callable[[pd.DataFrame], None] | None = None,
    ) -> Frame:
        batches = [rows for _, rows in self.collect(frame).groupby("batch")]
        results = [schema.empty_table()]
        for result in self._run(function, schema, batches):
            results.append(result)
            if on_group:
                on_group(result.to_pandas())
        return self.frame(pa.concat_tables(results))

    def _run(
        self, function: GroupFunction, schema: pa.Schema, batches: list[pd.DataFrame]
    ) -> Iterator[pa.Table]:
        if self._workers == 1:
            return (run_group(function, schema, rows) for rows in batches)
        pool = get_reusable_executor(self._workers, timeout=300, env=_ONE_THREAD)
        running = [pool.submit(run_group, function, schema, rows) for rows in batches]
        return (finished.result() for finished in as_completed(running))

    def exists(self, table: str) -> bool:
        return DeltaTable.is_deltatable(self._location(table))

    def read(self, table: str, version: int | None = None) -> Frame:
        partitions = None if version is None else [("agent_version", "=", str(version))]
        return self._db.from_arrow(DeltaTable(self._location(table)).to_pyarrow_dataset(partitions))

    def write(self, frame: Frame, table: str, version: int | None = None) -> None:
        write_deltalake(
            self._location(table),
            frame.to_arrow_table(),
            mode="overwrite",
            partition_by=["agent_version"],
            predicate=None if version is None else f"agent_version = {version}",
            schema_mode="overwrite" if version is None else "merge",
        )

    def append(self, frame: Frame, table: str) -> None:
        write_deltalake(
            self._location(table),
            frame.to_arrow_table(),
            mode="append",
            partition_by=["agent_version"],
            schema_mode="merge",
        )

    def delta_version(self, table: str) -> int:
        return DeltaTable(self._location(table)).version()

    def close(self) -> None:
        self._db.close()

    def _location(self, table: str) -> str:
        return f"{self._root}/{table}"
