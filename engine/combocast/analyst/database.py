"""A DuckDB that can see the tables that it is given, and nothing else."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache

import duckdb
import pyarrow as pa

from combocast.analyst.sources import ALL_VERSIONS, Source
from combocast.core.errors import UserError

Database = duckdb.DuckDBPyConnection

_SEAL = """
    SET python_enable_replacements = false;
    SET autoinstall_known_extensions = false;
    SET autoload_known_extensions = false;
    SET allow_persistent_secrets = false;
    SET http_proxy = '';
    SET temp_directory = '';
    SET enable_external_access = false;
    SET lock_configuration = true;
"""
_QUERIES = ("SELECT", "EXPLAIN", "MULTI")  # a PIVOT is a MULTI
_BATCH_ROWS = 10_000


class QueryError(UserError):
    """The query is wrong, or asks for something that is not allowed."""


@contextmanager
def sealed_database(sources: Iterable[Source], memory_mb: int | None = None) -> Iterator[Database]:
    config = {"memory_limit": f"{memory_mb}MB"} if memory_mb else {}
    with closing(duckdb.connect(config={**config})) as database:
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        database.execute(f"CREATE SCHEMA {ALL_VERSIONS}")
        for source in sources:
            _attach(database, source)
        database.execute(_SEAL)
        try:
            yield database
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise QueryError(str(error)) from None


def _attach(database: Database, source: Source) -> None:
    schema, _, table = source.name.rpartition(".")
    database.execute(f"USE memory.{schema or 'main'}")
    database.from_arrow(source.rows).create_view(table)
    database.execute("USE memory.main")


def select(database: Database, query: str) -> pa.RecordBatchReader:
    statements = database.extract_statements(query)
    is_query = len(statements) == 1 and statements[0].type.name in _QUERIES
    result = database.sql(query) if is_query else None
    if result is None:
        raise QueryError("The tables are read-only: give exactly one query, such as a SELECT.")
    # A join may repeat a name, which JSON and Parquet cannot. Selecting again numbers the repeats.
    has_repeats = len(set(result.columns)) < len(result.columns)
    return (result.project("*") if has_repeats else result).to_arrow_reader(_BATCH_ROWS)


def first_rows(reader: pa.RecordBatchReader, count: int) -> pa.Table:
    batches, rows = [], 0
    for batch in reader:
        batches.append(batch)
        if (rows := rows + len(batch)) >= count:
            break
    return pa.Table.from_batches(batches, reader.schema).slice(0, count)


def identifier(name: str) -> str:
    """The name as SQL must spell it."""
    is_plain = name.isascii() and name.isidentifier() and name.lower() not in _keywords()
    return name if is_plain else '"' + name.replace('"', '""') + '"'


@cache
def _keywords() -> frozenset[str]:
    query = """SELECT keyword_name FROM duckdb_keywords()
               WHERE keyword_category IN ('reserved', 'type_function')"""
    with closing(duckdb.connect()) as database:
        return frozenset(word for (word,) in database.execute(query).fetchall())
