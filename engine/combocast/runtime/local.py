"""One machine, no Java: DuckDB for queries, a process pool for groups, delta-rs for tables."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
from deltalake import write_deltalake
from loky import cpu_count

from combocast.core.errors import CombocastError, UserError
from combocast.runtime.duck import DuckQueries
from combocast.runtime.protocol import Form, Frame, GroupFunction, Runtime, side_by_side
from combocast.runtime.worker import map_on_this_machine
from combocast.storage.delta import (
    is_table,
    open_dataset,
    open_table,
    plain_files,
    read_table,
    require_hard_links,
    storage_options,
)
from combocast.storage.files import store_of
from combocast.storage.locations import cause_of, is_url, partition_names
from combocast.storage.pulses import PulseFiles, Pulses

_FEW_BYTES = 2**20  # light work on so few is done before the pool could have taken it
_MISREAD_IN_A_PATH = re.compile(r"[*?[=]")  # DuckDB takes them for a pattern or a partition


class LocalRuntime(DuckQueries, Runtime):
    def __init__(self, root: str, workers: int | None = None) -> None:
        super().__init__()
        self._root = root
        self.workers: int = workers or cpu_count()
        self._opened: dict[str, dict[int | None, Frame]] = {}  # by table, version
        self.before_commit: Callable[[str], None] | None = None
        self.pulses: Pulses = PulseFiles(root)
        self._has_written = self._has_pool = False

    def load(self, location: str, form: Form) -> Frame:
        if form == "table":
            raise UserError(f"{location} does not exist. If it is a table, set `engine: spark`.")
        if form == "delta":
            return self.frame(read_table(location))
        store, path = store_of(location) if is_url(location) else (None, location)
        dataset = partial(pyarrow.dataset.dataset, path, filesystem=store)
        names = partition_names(path, dataset().files)
        texts = pyarrow.dataset.HivePartitioning(pa.schema((name, pa.string()) for name in names))
        return self.frame(dataset(partitioning=texts))

    def map_groups(
        self,
        frame: Frame,
        function: GroupFunction,
        schema: pa.Schema,
        groups: int,
        on_group: Callable[[pd.DataFrame], None] | None = None,
        is_light: bool = False,
    ) -> Frame:
        rows = frame.to_arrow_table()
        is_heavy = groups > 1 and not is_light  # other work is done before a pool could help
        self._has_pool |= is_heavy
        is_for_pool = is_heavy or (self._has_pool and rows.nbytes > _FEW_BYTES)
        workers = self.workers if is_for_pool else 1
        return self.frame(map_on_this_machine(rows, function, schema, workers, on_group))

    def exists(self, table: str) -> bool:
        with self._storage("read", table) as location:
            return table in self._opened or is_table(location)

    def read(self, table: str, version: int | None = None) -> Frame:
        opened = self._opened.get(table, {})
        if version not in opened:
            rows = None if version is None else f"agent_version = {version}"
            with self._storage("read", table) as location:
                opened[version] = self._scan(location, rows)
            if not is_url(location):  # there it would keep a token, which a long job outlives
                self._opened[table] = opened
        return opened[version]

    def _scan(self, location: str, rows: str | None) -> Frame:
        """DuckDB reads files in a third of the time that it takes to get them through Arrow."""
        if not is_url(location) and not _MISREAD_IN_A_PATH.search(location):
            table = open_table(location)
            if files := plain_files(table, rows):
                return self.from_parquet(files, pa.schema(table.schema().to_arrow()))
        return self.frame(open_dataset(location, rows))

    def write_all(self, frames: Mapping[str, Frame], version: int | None = None) -> None:
        options = {"mode": "overwrite", "schema_mode": "overwrite"}
        if version is not None:
            options |= {"schema_mode": "merge", "predicate": f"agent_version = {version}"}
        side_by_side([self._prepared(frames[table], table, **options) for table in frames])

    def append(self, frame: Frame, table: str) -> None:
        self._prepared(frame, table, mode="append", schema_mode="merge")()

    def _prepared(self, frame: Frame, table: str, **options: str) -> Callable[[], None]:
        """The commit that is left needs no DuckDB, so any thread may make it."""
        rows = frame.to_arrow_table()
        self._before_changing(table)
        return partial(self._commit, rows, table, **options)

    def _commit(self, rows: pa.Table, table: str, **options: Any) -> None:
        with self._storage("write", table) as location:
            options["storage_options"] = storage_options(location)
            write_deltalake(location, rows, partition_by=["agent_version"], **options)

    def keep_only(self, table: str, versions: Sequence[int]) -> None:
        self._before_changing(table)
        with self._storage("write", table) as location:
            open_table(location).delete(f"agent_version NOT IN ({', '.join(map(str, versions))})")

    def vacuum(self, table: str) -> None:
        with self._storage("write", table) as location:
            open_table(location).vacuum(dry_run=False)

    def delta_version(self, table: str) -> int:
        self._opened.pop(table, None)
        with self._storage("read", table) as location:
            return open_table(location).version()

    def _before_changing(self, table: str) -> None:
        if not self._has_written:
            require_hard_links(self._root)
            self._has_written = True
        if self.before_commit:
            self.before_commit(table)
        self._opened.pop(table, None)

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
