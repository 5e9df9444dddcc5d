"""A cluster: Spark SQL for queries, applyInPandas for groups, delta-spark for tables."""

import gc
import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from urllib.parse import unquote
from uuid import uuid4

import pandas as pd
import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql.functions import broadcast, expr, spark_partition_id
from pyspark.sql.types import StringType, StructField, StructType

from combocast.runtime import spark_arrow
from combocast.runtime.pieces import unpack
from combocast.runtime.protocol import Form, Frame, GroupFunction, Runtime, side_by_side
from combocast.runtime.spark_errors import is_missing_table, worded
from combocast.runtime.worker import run_group
from combocast.storage.locations import expanded, for_spark, partition_names
from combocast.storage.pulses import PulseFiles, Pulses
from combocast.tables.work import STAGED

_WORTH_COLLECTING = 32 * 2**20  # bytes of frames; a collection takes a tenth of a second


class SparkRuntime(Runtime):
    def __init__(self, spark: SparkSession, root: str, workers: int | None = None) -> None:
        self._spark = spark
        self._root = root
        self._workers = workers
        self._views: list[str] = []
        self._seen: dict[str, int] = {}  # Delta versions, since each look-up is a Spark job
        self._missing: set[str] = set()
        self._uncollected = 0
        self.before_commit: Callable[[str], None] | None = None
        self.pulses = self._pulses()

    @cached_property
    def workers(self) -> int:
        # Spark cuts a range into one partition per core, and Connect has no other way to ask.
        partitions = self._spark.range(100_000).select(spark_partition_id())
        return self._workers or partitions.distinct().count()

    def frame(self, table: pa.Table) -> Frame:
        if self._uncollected + table.nbytes > _WORTH_COLLECTING:
            self._free_earlier_frames()
        self._uncollected += table.nbytes
        return spark_arrow.from_arrow(self._spark, table)

    def load(self, location: str, form: Form) -> Frame:
        if form == "table":
            name = _quoted_name(location)
            with suppress(PySparkException):  # a view, or a table that keeps no commits
                pinned = self._at_newest_commit(name).table(name)
                self.schema(pinned)  # Connect would raise only later
                return pinned
            return self._spark.table(name)
        location = for_spark(location)
        if form == "delta":
            return self._at_newest_commit(f"delta.{_quoted(location)}").load(location, form)
        literal = re.sub(r"[][{}*?]", r"\\\g<0>", location)  # brackets would be a pattern
        guessed = self._spark.read.parquet(literal)
        names = partition_names(location, [unquote(uri) for uri in guessed.inputFiles()])
        fields = [
            StructField(field.name, StringType()) if field.name in names else field
            for field in guessed.schema
        ]
        return self._spark.read.schema(StructType(fields)).parquet(literal)

    def _at_newest_commit(self, name: str) -> DataFrameReader:
        """Or each query would see whatever had been committed to the input by then."""
        return self._spark.read.option("versionAsOf", self._newest_commit(name))

    def _newest_commit(self, name: str) -> int:
        return int(self._spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0].version)

    def schema(self, frame: Frame) -> pa.Schema:
        return spark_arrow.arrow_schema(frame)

    def sql(self, query: str, **frames: Frame) -> Frame:
        views = {name: f"combocast_{uuid4().hex}" for name in frames}
        for name, frame in frames.items():
            frame.createTempView(views[name])
            self._views.append(views[name])
        return self._spark.sql(query.format(**views))

    @contextmanager
    def passing(self) -> Iterator[None]:
        earlier = len(self._views)
        yield
        self._drop_views(earlier)

    def cached(self, frame: Frame) -> Frame:
        return frame  # serverless has no cache

    def unpacked(self, pieces: Frame, schemas: Mapping[str, pa.Schema]) -> dict[str, Frame]:
        """Through a table. The ticket keeps out the rows of a job that has lost its claim.

        Each part has a partition of its own, or reading one would scan them all.
        """
        ticket, parts = secrets.randbits(52), ", ".join(f"'{name}'" for name in schemas)
        partition = expr(f"{ticket}L + array_position(array({parts}), part)")
        self.append(pieces.withColumn("agent_version", partition), STAGED.name)
        return {
            name: self.read(STAGED.name, ticket + position)
            .mapInArrow(unpack, spark_arrow.spark_schema(schema))
            .selectExpr(*map(_plainly_typed, schema))
            for position, (name, schema) in enumerate(schemas.items(), 1)
        }

    def collect(self, frame: Frame) -> pd.DataFrame:
        return self.fetch(frame).to_pandas()

    def fetch(self, frame: Frame) -> pa.Table:
        with worded("finish a query"):
            return spark_arrow.to_arrow(frame)

    def fits_in(self, frame: Frame, most_bytes: int) -> bool:
        """Whether it would be so small in memory. Of a large frame, only the start is read."""
        schema = self.schema(frame)
        texts = [field.name for field in schema if field.type == pa.string()]
        lengths = [f"coalesce(octet_length({_quoted(name)}), 0)" for name in texts]
        sizes = frame.selectExpr(f"{' + '.join([f'{8 * len(schema)}L', *lengths])} AS size")
        first = sizes.limit(most_bytes // (8 * len(schema)) + 1)
        total = self.fetch(first.selectExpr("coalesce(sum(size), 0)"))[0][0].as_py()
        return bool(total <= most_bytes)

    @property
    def may_use_driver(self) -> bool:
        """Not where Spark itself is told to bring no table to the driver."""
        with suppress(PySparkException):  # serverless does not tell
            return self._spark.conf.get("spark.sql.autoBroadcastJoinThreshold") != "-1"
        return True

    def stream(self, frame: Frame) -> Iterator[pd.DataFrame]:
        return (piece.to_pandas() for piece in spark_arrow.pieces(frame))

    def map_groups(
        self,
        frame: Frame,
        function: GroupFunction,
        schema: pa.Schema,
        groups: int,
        on_group: Callable[[pd.DataFrame], None] | None = None,
        is_light: bool = False,
    ) -> Frame:
        def apply(rows: pd.DataFrame) -> pd.DataFrame:
            result = run_group(function, rows.drop(columns="_slot"))
            return result.to_pandas(integer_object_nulls=True)

        self._free_earlier_frames()
        batches = self._one_task_per_batch(frame, max(groups, 1)).groupBy("_slot", "batch")
        mapped = batches.applyInPandas(apply, spark_arrow.spark_schema(schema))
        # Through Connect this text has a named collation, which delta-rs cannot read in a table.
        return mapped.selectExpr(*map(_plainly_typed, schema))

    def _one_task_per_batch(self, frame: DataFrame, tasks: int) -> DataFrame:
        """Give each batch a `_slot` that hashes to a partition of its own.

        Left alone, Spark merges small partitions into one task, blind to the work in them, and
        hashing `batch` itself would leave a third of the tasks idle.
        """
        slots = self._spark.sql(
            f"SELECT pmod(hash(id), {tasks}) AS batch, min(id) AS _slot "
            f"FROM range(0, {tasks * 32}, 1, 1) GROUP BY 1"
        )
        slotted = frame.join(broadcast(slots), "batch", "left")
        return slotted.repartition(tasks, "_slot").select(*map(_quoted, frame.columns), "_slot")

    def exists(self, table: str) -> bool:
        with worded(f"read {self._location(table)}"):
            if table in self._seen or (table not in self._missing and self._is_there(table)):
                return True
        self._missing.add(table)
        return False

    def stored_schema(self, table: str) -> pa.Schema:
        with worded(f"read {self._location(table)}"):
            return self.schema(self._open(self._spark.read, table))

    def read(self, table: str, version: int | None = None) -> Frame:
        if table not in self._seen:
            self.delta_version(table)
        # Pinned, or Spark would show each later commit to a frame that was read before it.
        reader = self._spark.read.option("versionAsOf", self._seen[table])
        frame = self._open(reader, table)
        return frame if version is None else frame.where(f"agent_version = {version}")

    def write_all(self, frames: Mapping[str, Frame], version: int | None = None) -> None:
        options = {"overwriteSchema": "true"}
        if version is not None:
            options = {"mergeSchema": "true", "replaceWhere": f"agent_version = {version}"}
        side_by_side([self._prepared(frames[name], name, "overwrite", options) for name in frames])

    def append(self, frame: Frame, table: str) -> None:
        self._prepared(frame, table, "append", {"mergeSchema": "true"})()

    def _prepared(
        self, frame: Frame, table: str, mode: str, options: dict[str, str]
    ) -> Callable[[], None]:
        # Databricks may default to deletion vectors, which Synapse and Power BI cannot read.
        options = {"delta.enableDeletionVectors": "false", **options}
        return self._allowed(table, partial(self._save, frame, table, mode, options))

    def _allowed(self, table: str, change: Callable[[], object]) -> Callable[[], None]:
        """This thread asks `before_commit`, and any thread may then make the change."""
        if self.before_commit:
            self.before_commit(table)
        return partial(self._commit, table, change)

    def _commit(self, table: str, change: Callable[[], object]) -> None:
        self._missing.discard(table)
        with worded(f"write {self._location(table)}"):
            change()
        self._seen.pop(table, None)

    def keep_only(self, table: str, versions: Sequence[int]) -> None:
        others = f"agent_version NOT IN ({', '.join(map(str, versions))})"
        delete = f"DELETE FROM {self._in_sql(table)} WHERE {others}"
        self._allowed(table, partial(self._spark.sql, delete))()

    def vacuum(self, table: str) -> None:
        with worded(f"vacuum {self._location(table)}"):
            self._spark.sql(f"VACUUM {self._in_sql(table)}")

    def delta_version(self, table: str) -> int:
        self._missing.clear()  # the claim asks, since another job may just have ended
        with worded(f"read {self._location(table)}"):
            self._seen[table] = self._newest_commit(self._in_sql(table))
        return self._seen[table]

    def close(self) -> None:
        self._drop_views(0)

    def _drop_views(self, kept: int) -> None:
        while len(self._views) > kept:
            self._spark.catalog.dropTempView(self._views.pop())

    def _free_earlier_frames(self) -> None:
        """Java keeps a frame's rows and broadcasts until Python's collector has found the frame."""
        gc.collect()
        self._uncollected = 0

    def _pulses(self) -> Pulses:
        return PulseFiles(expanded(self._root))

    def _location(self, table: str) -> str:
        return f"{self._root}/{table}"

    def _is_there(self, table: str) -> bool:
        try:
            return bool(self._open(self._spark.read, table).columns)
        except AnalysisException as error:
            if is_missing_table(error):
                return False
            raise

    def _in_sql(self, table: str) -> str:
        return f"delta.{_quoted(self._location(table))}"

    def _open(self, reader: DataFrameReader, table: str) -> Frame:
        return reader.load(self._location(table), "delta")

    def _save(self, frame: DataFrame, table: str, mode: str, options: dict[str, str]) -> None:
        frame.write.save(self._location(table), "delta", mode, "agent_version", **options)


class CatalogRuntime(SparkRuntime):
    """Tables in a catalog. Unity Catalog lets only Spark write them, by name."""

    def _pulses(self) -> Pulses:
        return _PulseViews(self._spark, self._location("_pulse"))

    def _is_there(self, table: str) -> bool:
        return self._spark.catalog.tableExists(self._in_sql(table))

    def _location(self, table: str) -> str:
        return f"{self._root}__{table}"

    def _in_sql(self, table: str) -> str:
        return _quoted_name(self._location(table))

    def _open(self, reader: DataFrameReader, table: str) -> Frame:
        return reader.table(self._in_sql(table))

    def _save(self, frame: DataFrame, table: str, mode: str, options: dict[str, str]) -> None:
        """On a table that exists, `saveAsTable` would replace its entry in the catalog."""
        name = self._in_sql(table)
        if not self._is_there(table):
            frame.write.saveAsTable(name, "delta", "append", "agent_version", **options)
        elif mode == "append":
            frame.writeTo(name).options(**options).append()
        else:
            # Overwriting the schema would drop the partitioning, so old columns stay.
            rows = expr(options.get("replaceWhere", "true"))
            frame.writeTo(name).option("mergeSchema", "true").overwrite(rows)


@dataclass(frozen=True)
class _PulseViews:
    """A catalog has no files, but the driver makes a view by itself."""

    spark: SparkSession
    prefix: str

    def write(self, ticket: int, until: float) -> None:
        self._run(
            f"CREATE OR REPLACE VIEW {self._view(ticket)} AS SELECT {until!r}D AS alive_until"
        )

    def read(self, ticket: int) -> float | None:
        with worded("look for another job"):
            if not self.spark.catalog.tableExists(view := self._view(ticket)):
                return None
            return float(self.spark.table(view).collect()[0][0])

    def remove(self, ticket: int) -> None:
        self._run(f"DROP VIEW IF EXISTS {self._view(ticket)}")

    def _view(self, ticket: int) -> str:
        return _quoted_name(f"{self.prefix}_{ticket}")

    def _run(self, command: str) -> None:
        with worded("write a view"):
            self.spark.sql(command)


def _plainly_typed(field: pa.Field) -> str:
    name = _quoted(field.name)
    return f"CAST({name} AS STRING) AS {name}" if field.type == pa.string() else name


def _quoted_name(name: str) -> str:
    return ".".join(map(_quoted, name.split(".")))


def _quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"
