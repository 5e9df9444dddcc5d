"""Tell a folder, a URL and a catalog's name apart."""

import re
from pathlib import Path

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


def is_on_disk(location: str) -> bool:
    return not is_url(location) and not is_catalog_name(location)


def expanded(location: str) -> str:
    return location if is_url(location) else str(Path(location).expanduser())


def shown(location: str) -> str:
    return bare_url(location) if "?" in location and is_url(location) else location


def cause_of(error: Exception | str) -> str:
    """On one line, and without the signature of any SAS that the store's error quotes."""
    plain = re.sub(r"\x1b\[\d+m", "", str(error))
    return _SIGNATURE.sub("***", " ".join(plain.split()))
