"""A project whose tables are in a catalog. Unity Catalog lets only Spark write them, by name."""

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql.functions import expr

from combocast.runtime.protocol import Frame
from combocast.runtime.spark import SparkRuntime, quoted_name


class CatalogRuntime(SparkRuntime):
    def _is_there(self, table: str) -> bool:
        return self._spark.catalog.tableExists(self._in_sql(table))

    def _location(self, table: str) -> str:
        return f"{self._root}__{table}"

    def _in_sql(self, table: str) -> str:
        return quoted_name(self._location(table))

    def _open(self, reader: DataFrameReader, table: str) -> Frame:
        return reader.table(self._in_sql(table))

    def _save(self, frame: DataFrame, table: str, mode: str, options: dict[str, str]) -> None:
        """On a table that exists, `saveAsTable` would replace its entry in the catalog."""
        name = self._in_sql(table)
        if not self.exists(table):
            frame.write.saveAsTable(name, "delta", "append", "agent_version", **options)
        elif mode == "append":
            frame.writeTo(name).options(**options).append()
        else:
            # Overwriting the schema would drop the partitioning, so old columns stay.
            rows = expr(options.get("replaceWhere", "true"))
            frame.writeTo(name).option("mergeSchema", "true").overwrite(rows)
