"""A project whose tables are in a catalog. Unity Catalog lets only Spark write them, by name."""

from pyspark.sql import DataFrameReader, DataFrameWriter

from combocast.runtime.protocol import Frame
from combocast.runtime.spark import SparkRuntime, quoted_name
from combocast.runtime.spark_errors import worded


class CatalogRuntime(SparkRuntime):
    def exists(self, table: str) -> bool:
        with worded(f"read {self._location(table)}"):
            return self._spark.catalog.tableExists(self._in_sql(table))

    def _location(self, table: str) -> str:
        return f"{self._root}__{table}"

    def _in_sql(self, table: str) -> str:
        return quoted_name(self._location(table))

    def _open(self, reader: DataFrameReader, table: str) -> Frame:
        return reader.table(self._in_sql(table))

    def _save(self, writer: DataFrameWriter, table: str) -> None:
        writer.saveAsTable(self._in_sql(table))
