"""The columns that a Parquet folder holds in its subfolders' names."""

import re
from collections.abc import Sequence
from urllib.parse import unquote


def partition_names(location: str, files: Sequence[str]) -> list[str]:
    """They must be read as text: left to guess, both engines take `Store=007` for 7."""
    names = (name for file in files[:1] for name in re.findall("([^/=]+)=[^/]*/", file))
    return [name for name in map(unquote, names) if f"/{name}=" not in location]
