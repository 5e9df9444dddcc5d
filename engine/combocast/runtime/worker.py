"""What surrounds a function on a worker, on either engine."""

import warnings

import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from combocast.runtime.protocol import GroupFunction

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def run_group(function: GroupFunction, schema: pa.Schema, rows: pd.DataFrame) -> pa.Table:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = function(rows)
    if result.empty:
        return schema.empty_table()
    return pa.Table.from_pandas(result, schema, preserve_index=False).replace_schema_metadata()
