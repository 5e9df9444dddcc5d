"""Delta tables through delta-rs, with the credentials that their location needs."""

import os
import re

import duckdb
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from pyarrow.dataset import Dataset, InMemoryDataset

from combocast.core.errors import UserError
from combocast.storage.azure import Account, is_azure
from combocast.storage.locations import cause_of, is_url, shown
from combocast.storage.mounts import lacks_hard_links

# delta-rs cannot build a dataset for pyarrow 14 or 15, and 19.0.0 cannot read its Parquet files.
_PYARROW_READS_DELTA = tuple(map(int, re.findall(r"\d+", pa.__version__))) >= (19, 0, 1)

# DuckDB asks these of each column that it filters. pyarrow 14 and 15 lack them, and the types too.
for _layout in ("string_view", "binary_view", "list_view", "large_list_view"):
    vars(pa.types).setdefault(f"is_{_layout}", lambda _: False)


def storage_options(location: str) -> dict[str, str] | None:
    """For other stores, delta-rs reads their usual variables."""
    return Account.of(location).delta_options() if is_azure(location) else None


def require_hard_links(root: str) -> None:
    """In a folder, delta-rs commits by making one, unless it is told to risk a plain rename."""
    if (
        not is_url(root)
        and "MOUNT_ALLOW_UNSAFE_RENAME" not in os.environ
        and lacks_hard_links(root)
    ):
        raise UserError(
            f"The local engine cannot keep tables in {root}. It commits with hard links, which "
            "this storage lacks, as volumes and other mounted buckets do. Set `engine: spark`, "
            "or make `path` a storage URL or a local folder. `mirror_to` can leave copies here."
        )


def is_table(location: str) -> bool:
    return DeltaTable.is_deltatable(location, storage_options(location))


def open_table(location: str) -> DeltaTable:
    return DeltaTable(location, storage_options=storage_options(location))


def read_table(location: str, predicate: str | None = None) -> pa.Table:
    """Anyone's table, in memory. Unlike a dataset, it honours deleted rows and renamed columns."""
    try:
        rows = open_table(location).scan(predicate=predicate)
    except DeltaError as error:
        if not re.search("Unsupported.*feature", str(error), re.IGNORECASE):
            raise
        raise UserError(
            f"{shown(location)} uses a Delta feature that the local engine cannot read "
            f"({cause_of(error)}). Set `engine: spark`, or give a copy as Parquet."
        ) from None
    # Through DuckDB, which turns text into a type that every pyarrow has.
    with duckdb.connect() as database:
        return database.execute("SET TimeZone = 'UTC'").from_arrow(rows).to_arrow_table()


def open_dataset(location: str, predicate: str | None = None) -> Dataset:
    """One of our own tables, or the partitions that meet `predicate`. Lazy where pyarrow allows."""
    if _PYARROW_READS_DELTA:
        return open_table(location).to_pyarrow_dataset(file_pruning_predicate=predicate)
    return _PicklableDataset(read_table(location, predicate))


def plain_files(table: DeltaTable, predicate: str | None = None) -> list[str]:
    """The Parquet files on this disk, or none if they do not tell all by themselves."""
    protocol, files = table.protocol(), table.file_uris(file_pruning_predicate=predicate)
    is_plain = protocol.min_reader_version == 1 or protocol.reader_features == ["timestampNtz"]
    # With random prefixes, as Databricks can write, only the log has a file's partition.
    folders = [f"{column}=" for column in table.metadata().partition_columns]
    are_named = all(folder in file for folder in folders for file in files)
    return files if is_plain and are_named and all(map(os.path.isfile, files)) else []


class _PicklableDataset(InMemoryDataset):  # type: ignore[misc]
    def __reduce__(self) -> tuple[type, tuple[pa.Table]]:
        return type(self), (self.to_table(),)
