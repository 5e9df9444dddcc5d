"""Arrow tables into and out of Spark, with exact types, on Spark 3.5 as on 4."""

from collections.abc import Iterable, Iterator
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

_SPEAKS_ARROW = hasattr(DataFrame, "toArrow")  # since Spark 4
_IN_UTC: dict[str, Any] = (
    {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
)


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def arrow_schema(frame: DataFrame) -> pa.Schema:
    fields = to_arrow_schema(frame.schema, **_IN_UTC)
    return pa.schema(field.with_nullable(True) for field in fields)


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    rows = table if _SPEAKS_ARROW and table.num_rows else table.to_pylist()
    return spark.createDataFrame(rows, spark_schema(table.schema))


def to_arrow(frame: DataFrame) -> pa.Table:
    if _SPEAKS_ARROW:
        return frame.toArrow()
    return pa.concat_tables([arrow_schema(frame).empty_table(), *pieces(frame)])


def pieces(frame: DataFrame) -> Iterator[pa.Table]:
    """Spark streams only rows, so each Arrow batch travels as one row of bytes."""
    schema = arrow_schema(frame)
    plain = frame.toDF(*(f"c{position}" for position in range(len(schema))))  # 3.5 parses names
    for row in plain.mapInArrow(_pack, "piece binary").toLocalIterator():
        yield pa.ipc.open_stream(row.piece).read_all().rename_columns(schema.names).cast(schema)


def _pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        packed = pa.BufferOutputStream()
        with pa.ipc.new_stream(packed, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch([[packed.getvalue().to_pybytes()]], ["piece"])
