"""One machine, no Java: DuckDB for queries, a process pool for groups, delta-rs for tables."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from deltalake import write_deltalake
from loky import cpu_count

from combocast.core.errors import CombocastError, UserError
from combocast.runtime.protocol import Form, Frame, GroupFunction
from combocast.runtime.worker import run_batches, run_group
from combocast.storage.delta import is_table, open_dataset, open_table, read_table, storage_options
from combocast.storage.files import store_of
from combocast.storage.locations import cause_of, is_url, partition_names

_AS_SPARK_DOES = "SET TimeZone = 'UTC'; SET default_null_order = 'nulls_first_on_asc_last_on_desc'"
_BACKTICKED = re.compile(r"`((?:[^`]|``)*)`")


class LocalRuntime:
    def __init__(self, root: str, workers: int | None = None) -> None:
        self._root = root
        self.workers: int = workers or cpu_count()
        self._db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._db.execute(f"{_AS_SPARK_DOES}; SET enable_progress_bar = false")
        self._views = count()
        self._opened: dict[str, dict[int | None, pyarrow.dataset.Dataset]] = {}  # by table, version
        self._schemas: dict[tuple[str, ...], pa.Schema] = {}
        self.before_commit: Callable[[str], None] | None = None

    def frame(self, table: pa.Table) -> Frame:
        return self._db.from_arrow(table)

    def load(self, location: str, form: Form) -> Frame:
        if form == "table":
            raise UserError(f"{location} does not exist. If it is a table, set `engine: spark`.")
        if form == "delta":
            return self.frame(read_table(location))
        store, path = store_of(location) if is_url(location) else (None, location)
        dataset = partial(pyarrow.dataset.dataset, path, filesystem=store)
        names = partition_names(path, dataset().files)
        texts = pyarrow.dataset.HivePartitioning(pa.schema((name, pa.string()) for name in names))
        return self._db.from_arrow(dataset(partitioning=texts))

    def schema(self, frame: Frame) -> pa.Schema:
        shape = (*frame.columns, *map(str, frame.types))
        if shape not in self._schemas:  # even a query for no rows opens files
            self._schemas[shape] = frame.limit(0).to_arrow_table().schema
        return self._schemas[shape]

    def sql(self, query: str, **frames: Frame) -> Frame:
        views = {name: f"{name}_{next(self._views)}" for name in frames}
        for name, frame in frames.items():
            frame.create_view(views[name])
        return self._db.sql(_BACKTICKED.sub(_double_quoted, query).format(**views))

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
        batches = [rows.reset_index(drop=True) for _, rows in self.collect(frame).groupby("batch")]
        results = [schema.empty_table()] * max(len(batches), 1)
        run = partial(run_group, function, schema)
        for position, result in run_batches(run, batches, self.workers):
            results[position] = result
            if on_group:
                on_group(result.to_pandas())
        return self.frame(pa.concat_tables(results))

    def exists(self, table: str) -> bool:
        with self._storage("read", table) as location:
            return table in self._opened or is_table(location)

    def read(self, table: str, version: int | None = None) -> Frame:
        opened = self._opened.get(table, {})
        if version not in opened:
            rows = None if version is None else f"agent_version = {version}"
            with self._storage("read", table) as location:
                opened[version] = open_dataset(location, rows)
            if not is_url(location):  # there it would keep a token, which a long job outlives
                self._opened[table] = opened
        return self._db.from_arrow(opened[version])

    def write(self, frame: Frame, table: str, version: int | None = None) -> None:
        if version is None:
            self._commit(frame, table, mode="overwrite", schema_mode="overwrite")
        else:
            rows = f"agent_version = {version}"
            self._commit(frame, table, mode="overwrite", schema_mode="merge", predicate=rows)

    def append(self, frame: Frame, table: str) -> None:
        self._commit(frame, table, mode="append", schema_mode="merge")

    def _commit(self, frame: Frame, table: str, **options: Any) -> None:
        rows = frame.to_arrow_table()
        with self._changing(table) as location:
            options["storage_options"] = storage_options(location)
            write_deltalake(location, rows, partition_by=["agent_version"], **options)

    def keep_only(self, table: str, versions: Sequence[int]) -> None:
        with self._changing(table) as location:
            open_table(location).delete(f"agent_version NOT IN ({', '.join(map(str, versions))})")

    def vacuum(self, table: str) -> None:
        with self._storage("write", table) as location:
            open_table(location).vacuum(dry_run=False)

    def delta_version(self, table: str) -> int:
        self._opened.pop(table, None)
        with self._storage("read", table) as location:
            return open_table(location).version()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _changing(self, table: str) -> Iterator[str]:
        if self.before_commit:
            self.before_commit(table)
        self._opened.pop(table, None)
        with self._storage("write", table) as location:
            yield location

    @contextmanager
    def _storage(self, verb: str, table: str) -> Iterator[str]:
        location = f"{self._root}/{table}"
        try:
            yield location
        except UserError:
            raise
        except Exception as error:  # delta-rs raises several kinds, plain Exception among them
            remedy = "the credentials" if is_url(location) else "its room and permissions"
            raise CombocastError(
                f"Could not {verb} {location}: {cause_of(error)}\n"
                f"Check `path` and {remedy}. Finished work is kept, and a job resumes from it."
            ) from None


def _double_quoted(name: re.Match[str]) -> str:
    return '"' + name[1].replace("``", "`").replace('"', '""') + '"'
