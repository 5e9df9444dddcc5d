"""Spark, with small tables queried on the driver.

A Spark query costs about a second however few its rows, and a job asks a hundred. So the driver
keeps a copy of each small table, and answers a query itself if all its frames are such copies.
Spark still makes every commit, runs the fits, and takes any query that has a large frame.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute

from combocast.runtime.duck import DuckQueries
from combocast.runtime.protocol import Form, Frame, GroupFunction, Runtime
from combocast.runtime.spark import SparkRuntime
from combocast.runtime.worker import map_on_this_machine
from combocast.tables.work import CLAIMS

SMALL_BYTES = 64 * 2**20
# Beside a large table, a copy would have to be sent back to Spark for each query.
_TIMES_SMALLER_IN_A_LARGE_JOB = 64

Part = tuple[str, int | None]  # a table, and one agent version's rows of it or all


class SmallTablesOnDriver(Runtime):
    def __init__(self, spark: SparkRuntime, small_bytes: int = SMALL_BYTES) -> None:
        self._spark, self._driver = spark, DuckQueries()
        self._limit, self._least_limit = small_bytes, small_bytes // _TIMES_SMALLER_IN_A_LARGE_JOB
        self._copies: dict[str, dict[int | None, pa.Table]] = defaultdict(dict)
        self._large: set[Part] = set()
        self.before_commit: Callable[[str], None] | None = None
        self.pulses = spark.pulses
        spark.before_commit = self._ask_to_commit

    @cached_property
    def workers(self) -> int:
        return self._spark.workers

    def frame(self, table: pa.Table) -> Frame:
        return (self._driver if table.nbytes <= self._limit else self._spark).frame(table)

    def load(self, location: str, form: Form) -> Frame:
        given = self._spark.load(location, form)
        is_plain = all(map(_means_the_same_anywhere, self._spark.schema(given).types))
        if is_plain and self._spark.fits_in(given, self._limit):
            return self._driver.frame(self._spark.fetch(given))
        return given

    def schema(self, frame: Frame) -> pa.Schema:
        return self._holder(frame).schema(frame)

    def sql(self, query: str, **frames: Frame) -> Frame:
        if not any(map(_is_on_spark, frames.values())):
            return self._driver.sql(query, **frames)
        return self._spark.sql(query, **{name: self._sent(frame) for name, frame in frames.items()})

    @contextmanager
    def passing(self) -> Iterator[None]:
        with self._driver.passing(), self._spark.passing():
            yield

    def cached(self, frame: Frame) -> Frame:
        return self._holder(frame).cached(frame)

    def unpacked(self, pieces: Frame, schemas: Mapping[str, pa.Schema]) -> dict[str, Frame]:
        return self._holder(pieces).unpacked(pieces, schemas)

    def collect(self, frame: Frame) -> pd.DataFrame:
        return self._holder(frame).collect(frame)

    def stream(self, frame: Frame) -> Iterator[pd.DataFrame]:
        return self._holder(frame).stream(frame)

    def map_groups(
        self,
        frame: Frame,
        function: GroupFunction,
        schema: pa.Schema,
        groups: int,
        on_group: Callable[[pd.DataFrame], None] | None = None,
        is_light: bool = False,
    ) -> Frame:
        if (rows := _rows_of(frame)) is None:
            return self._spark.map_groups(frame, function, schema, groups)
        is_small = rows.nbytes <= self._limit
        if (is_light and is_small) or not len(rows):
            return self.frame(map_on_this_machine(rows, function, schema, workers=1))
        mapped = self._spark.map_groups(self._spark.frame(rows), function, schema, groups)
        return self._driver.frame(self._spark.fetch(mapped)) if is_small else mapped

    def exists(self, table: str) -> bool:
        return bool(self._copies[table]) or self._spark.exists(table)

    def read(self, table: str, version: int | None = None) -> Frame:
        copies = self._copies[table]
        if version not in copies and None in copies:
            copies[version] = _of_version(copies[None], version)
        if version not in copies:
            stored = self._spark.read(table, version)
            if (table, version) in self._large or not self._spark.fits_in(stored, self._limit):
                self._found_large(table, version)
                return stored
            copies[version] = self._spark.fetch(stored)
        return self._driver.frame(copies[version])

    def write_all(self, frames: Mapping[str, Frame], version: int | None = None) -> None:
        held = {table: _rows_of(frame) for table, frame in frames.items()}
        whole = {table for table in frames if version is None or not self.exists(table)}
        sent = {table: self._for_commit(frames[table], held[table]) for table in frames}
        self._spark.write_all(sent, version)
        for table, rows in held.items():
            self._large.discard((table, version))
            copies = self._copies[table]
            if rows is None:
                copies.clear()
            elif table in whole:
                self._copies[table] = {None: rows}
            else:
                if not copies.keys() & {version, None}:
                    copies[version] = self._spark.stored_schema(table).empty_table()
                self._add(table, rows, replacing=version)
        self._drop_large_copies()

    def append(self, frame: Frame, table: str) -> None:
        rows, is_all = _rows_of(frame), not self.exists(table)
        self._spark.append(self._for_commit(frame, rows), table)
        if rows is None:
            self._copies[table].clear()
        elif is_all:
            self._copies[table] = {None: rows}
        else:
            self._add(table, rows)
        self._drop_large_copies()

    def keep_only(self, table: str, versions: Sequence[int]) -> None:
        self._spark.keep_only(table, versions)
        self._copies[table].clear()

    def vacuum(self, table: str) -> None:
        self._spark.vacuum(table)

    def delta_version(self, table: str) -> int:
        if not self.before_commit or table == CLAIMS.name:  # under a claim, no other job commits
            self._copies[table].clear()
        return self._spark.delta_version(table)

    def close(self) -> None:
        self._driver.close()
        self._spark.close()

    def _ask_to_commit(self, table: str) -> None:
        if self.before_commit:
            self.before_commit(table)

    def _holder(self, frame: Frame) -> SparkRuntime | DuckQueries:
        return self._spark if _is_on_spark(frame) else self._driver

    def _sent(self, frame: Frame) -> Frame:
        return frame if _is_on_spark(frame) else self._spark.frame(frame.to_arrow_table())

    def _for_commit(self, frame: Frame, rows: pa.Table | None) -> Frame:
        return frame if rows is None else self._spark.frame(rows).coalesce(1)

    def _add(self, table: str, rows: pa.Table, replacing: int | None = None) -> None:
        """Do to each copy what the commit did to the table, new columns included."""
        for version, copy in self._copies[table].items():
            self._copies[table][version] = self._merged(copy, _of_version(rows, version), replacing)

    def _merged(self, old: pa.Table, new: pa.Table, replacing: int | None) -> pa.Table:
        if replacing is not None:
            return self._union(old, new, kept=f"agent_version <> {replacing}")
        # Earlier queries keep `old` alive, so a whole new copy for each wave would pile up.
        new = self._union(old.schema.empty_table(), new)
        return pa.concat_tables([old, new]) if new.schema == old.schema else self._union(old, new)

    def _union(self, old: pa.Table, new: pa.Table, kept: str = "true") -> pa.Table:
        query = f"SELECT * FROM {{old}} WHERE {kept} UNION ALL BY NAME SELECT * FROM {{new}}"
        frames = {"old": self._driver.frame(old), "new": self._driver.frame(new)}
        return self._driver.sql(query, **frames).to_arrow_table()

    def _found_large(self, table: str, version: int | None) -> None:
        self._large.add((table, version))
        if version is not None:  # many versions together are large in a small job too
            self._limit = self._least_limit
            self._drop_large_copies()

    def _drop_large_copies(self) -> None:
        for table, copies in self._copies.items():
            self._copies[table] = {
                version: copy for version, copy in copies.items() if copy.nbytes <= self._limit
            }


def _is_on_spark(frame: Frame) -> bool:
    return not DuckQueries.holds(frame)


def _means_the_same_anywhere(kind: pa.DataType) -> bool:
    """Spark reads an instant in the session's time zone. Lists and blobs have no known size."""
    is_instant = pa.types.is_timestamp(kind) and kind.tz is not None
    return not (is_instant or pa.types.is_nested(kind) or pa.types.is_binary(kind))


def _rows_of(frame: Frame) -> pa.Table | None:
    return None if _is_on_spark(frame) else frame.to_arrow_table()


def _of_version(rows: pa.Table, version: int | None) -> pa.Table:
    return rows if version is None else rows.filter(pa.compute.field("agent_version") == version)
