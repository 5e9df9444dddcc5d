"""What a location is: a folder, a URL or a catalog's name. And how to show it safely."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from combocast.core.redaction import bare_url

DELIMITED = (".csv", ".tsv", ".txt", ".tab", ".gz", ".bz2")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")

_DOTTED = re.compile(r"\w[\w-]*(\.\w[\w-]*){1,2}")
_SIGNATURE = re.compile(r"(?<=sig=)[^&\s]+")


def is_url(location: str) -> bool:
    return "://" in location


def is_catalog_name(location: str) -> bool:
    """Such as `main.finance` or `main.finance.revenue`, but not `revenue.csv`."""
    is_file = location.lower().endswith(DELIMITED + WORKBOOKS + PARQUET)
    return bool(_DOTTED.fullmatch(location)) and not is_file


def names_a_table(name: str) -> bool:
    """Where a column's name could stand too. `Lead.Time` is one, so a catalog's has three parts."""
    is_file = name.lower().endswith(DELIMITED + WORKBOOKS + PARQUET)
    is_path = bool(re.search(r"^[.~]*[/\\]|^\w:[/\\]|[/\\]$", name))
    return is_file or is_path or is_url(name) or (is_catalog_name(name) and name.count(".") == 2)


def is_on_disk(location: str) -> bool:
    return not is_url(location) and not is_catalog_name(location)


def expanded(location: str) -> str:
    return location if is_url(location) else str(Path(location).expanduser())


def partition_names(location: str, files: Sequence[str]) -> list[str]:
    """The columns that a Parquet folder holds in its subfolders' names.

    They must be read as text: left to guess, both engines take `Store=007` for 7.
    """
    names = (name for file in files[:1] for name in re.findall("([^/=]+)=[^/]*/", file))
    return [name for name in map(unquote, names) if f"/{name}=" not in location]


def shown(location: str) -> str:
    return bare_url(location) if "?" in location and is_url(location) else location


def cause_of(error: Exception | str) -> str:
    """On one line, and without the signature of any SAS that the store's error quotes."""
    plain = re.sub(r"\x1b\[\d+m", "", str(error))
    return _SIGNATURE.sub("***", " ".join(plain.split()))
