"""Frames of Polars, and of any other library that speaks Arrow, which need not be installed."""

from typing import Any

import pandas as pd
import pyarrow as pa


def is_spark(source: object) -> bool:
    return type(source).__module__.startswith("pyspark.sql")


def as_pandas(source: Any) -> Any:
    """Such a frame as one of pandas, so that the same rules read it. Anything else is kept."""
    if isinstance(source, pd.DataFrame | pd.Series) or is_spark(source):
        return source
    frame = source.collect() if hasattr(type(source), "collect") else source  # a lazy one
    if not (hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns")):
        return source
    # Through the stream, Polars hands over its text in a form that old pyarrows lack.
    table = pa.table(frame.to_arrow() if hasattr(type(frame), "to_arrow") else frame)
    # Nor do they convert its categories.
    plain = [x.cast(x.type.value_type) if pa.types.is_dictionary(x.type) else x for x in table]
    return pa.table(plain, table.column_names).to_pandas(integer_object_nulls=True)
