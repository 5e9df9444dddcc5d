"""Arrow tables into and out of Spark, with exact types, on Spark 3.5 as on 4."""

from collections.abc import Iterable, Iterator
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from combocast.runtime.pieces import PIECE_ROWS, packed, unpack

_SPEAKS_ARROW = hasattr(DataFrame, "toArrow")  # since Spark 4
_PIECES = "piece binary"
_SPARK_PACKS_ABOVE = 50 * 2**20  # bytes; just over its default localRelationThreshold
_IN_UTC: dict[str, Any] = (
    {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
)


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def arrow_schema(frame: DataFrame) -> pa.Schema:
    fields = to_arrow_schema(frame.schema, **_IN_UTC)
    return pa.schema(field.with_nullable(True) for field in fields)


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Many rows travel packed. As a plan's own rows, they would fill the driver's heap."""
    schema, is_few = spark_schema(table.schema), table.num_rows < PIECE_ROWS
    if _SPEAKS_ARROW and table.num_rows and (is_few or table.nbytes > _SPARK_PACKS_ABOVE):
        return spark.createDataFrame(table, schema)
    if is_few:
        return spark.createDataFrame(table.to_pylist(), schema)
    plain = table.rename_columns(_positions(table.schema))
    plain = plain.cast(to_arrow_schema(spark_schema(plain.schema), **_IN_UTC))  # such as to µs
    rows = [(packed(batch),) for batch in plain.to_batches(PIECE_ROWS)]
    unpacked = spark.createDataFrame(rows, _PIECES).mapInArrow(unpack, spark_schema(plain.schema))
    return unpacked.toDF(*table.column_names)


def to_arrow(frame: DataFrame) -> pa.Table:
    if _SPEAKS_ARROW:
        return frame.toArrow()
    return pa.concat_tables([arrow_schema(frame).empty_table(), *pieces(frame)])


def pieces(frame: DataFrame) -> Iterator[pa.Table]:
    """Spark streams only rows, so each Arrow batch travels as one row of bytes."""
    schema = arrow_schema(frame)
    for row in frame.toDF(*_positions(schema)).mapInArrow(_pack, _PIECES).toLocalIterator():
        yield pa.ipc.open_stream(row.piece).read_all().rename_columns(schema.names).cast(schema)


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch([[packed(batch)]], ["piece"])


def _positions(schema: pa.Schema) -> list[str]:
    """Spark 3.5 would parse the real names."""
    return [f"c{position}" for position in range(len(schema))]
