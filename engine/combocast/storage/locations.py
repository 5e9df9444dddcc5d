"""What a location is: a folder, a URL or a catalog's name. And how to show it safely."""

import os.path
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from combocast.core.errors import UserError
from combocast.core.redaction import bare_url

DELIMITED = (".csv", ".tsv", ".txt", ".tab", ".gz", ".bz2")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")

_DOTTED = re.compile(r"\w[\w-]*(\.\w[\w-]*){1,2}")
_ONE_SLASH = re.compile(r"([a-z][a-z0-9+]+):/(?!/)", re.I)  # a lone letter is a drive
_MOUNTABLE = re.compile(r"(file|dbfs):(?://|//localhost)?(/(?!/).*)", re.I | re.S)
_MOUNTS = Path("/")  # where Databricks puts `Volumes` and `dbfs`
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
    is_path = bool(re.search(r"^[.~]*[/\\]|^\w+:[/\\]|[/\\]$", name))
    return is_file or is_path or is_url(name) or (is_catalog_name(name) and name.count(".") == 2)


def is_on_disk(location: str) -> bool:
    return not is_url(expanded(location)) and not is_catalog_name(location)


def expanded(location: str) -> str:
    """As this process reaches it: `~`, `file:` and a mounted `dbfs:` become plain paths."""
    if url := mountable_url(location):
        if path := _mounted(url):
            return path
        if not is_url(location):
            raise UserError(
                f"{location} is not mounted on this machine. On Databricks, check the volume's "
                "name and your access to it. Elsewhere, give a folder or a storage URL."
            )
    if is_url(location):
        return location
    if scheme := _ONE_SLASH.match(location):
        raise UserError(
            f"{location.partition('?')[0]} is neither a folder nor a URL. Write a URL as text "
            f"that starts with {scheme[1]}://, or put ./ before a folder of that name."
        )
    return os.path.expanduser(location)  # noqa: PTH111 - Path's fails on a name such as ~plan


def mountable_url(location: str) -> str | None:
    """A `file:` or `dbfs:` location with three slashes. Spark and its users write one."""
    parts = _MOUNTABLE.fullmatch(location)
    return f"{parts[1].lower()}://{parts[2]}" if parts else None


def _mounted(url: str) -> str | None:
    scheme, _, path = url.partition(":///")
    if scheme == "file":
        from urllib.request import url2pathname  # slow to load, and seldom needed

        return url2pathname(f"/{path}")
    if volume := re.match("Volumes(/[^/]+){,3}", path):
        return str(_MOUNTS / path) if (_MOUNTS / volume[0]).is_dir() else None
    return str(_MOUNTS / "dbfs" / path) if (_MOUNTS / "dbfs").is_dir() else None


def local_path(location: str | Path) -> Path:
    """For an argument that takes no URL."""
    if is_url(place := expanded(str(location))):
        raise UserError(f"{shown(place)} is a URL. Give a path on this machine.")
    return Path(place)


def for_spark(location: str) -> str:
    """Spark's name for the same place. It would seek a bare path in the cluster's own store."""
    if location.startswith("/dbfs/"):
        return location.replace("/dbfs", "dbfs:", 1)
    is_local = location.startswith("/") and not location.startswith("/Volumes/")
    return f"file:{location}" if is_local else location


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
