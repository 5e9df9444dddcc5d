"""Spark's failures in a line or two, in place of a page of Java."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import PythonException

from combocast.core.errors import CombocastError, UserError

_NO_TABLE = re.compile(
    r"\[(PATH_NOT_FOUND|DELTA_(PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE|TABLE_NOT_FOUND))\]"
)
_OURS = re.compile(r"^combocast\.core\.errors\.(\w+): (.*?)(?:\n\n|\n\tat |\Z)", re.M | re.S)
_CAUSES = re.compile(r"^(?:: |Caused by: )(.*)", re.M)


def is_missing_table(error: Exception) -> bool:
    return bool(_NO_TABLE.search(str(error)))


@contextmanager
def worded(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # By name, since a Connect-only client has no py4j to import.
        if not type(error).__module__.startswith(("pyspark.", "py4j.")):
            raise
        text = str(error)
        if ours := _OURS.search(text):  # raised on a worker, and sent back as text
            kind = UserError if ours[1] == UserError.__name__ else CombocastError
            raise kind(ours[2].strip()) from None
        if isinstance(error, PythonException):  # a bug of ours, whose traceback is wanted
            raise
        if "DATA_SOURCE_NOT_FOUND" in text:
            raise UserError(
                "The active Spark session has no Delta. Start it with Delta's jars, extension and "
                "catalog, or stop it, and combocast starts its own."
            ) from None
        deepest = [text.partition("\n")[0], *_CAUSES.findall(text)][-1]
        raise CombocastError(f"Spark could not {doing}: {deepest}") from error
