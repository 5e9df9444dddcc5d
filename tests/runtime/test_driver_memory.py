"""What the copies of small tables cost Spark's driver. The commits play no part in that."""

from contextlib import closing
from unittest.mock import Mock

import psutil
import pyarrow as pa
import pytest

WAVES, ROWS, LENGTH = 40, 50, 10_000


@pytest.mark.parametrize("added", [{}, {"tokens": [7] * ROWS}])
def test_a_table_that_grows_by_waves_is_not_held_once_for_each(added):
    pytest.importorskip("pyspark")
    from combocast.runtime.small_tables import SmallTablesOnDriver

    wave = {"agent_version": [1] * ROWS, "outcome": ["x" * LENGTH] * ROWS}
    with closing(SmallTablesOnDriver(Mock(exists=lambda _: False))) as runtime:

        def counts_after(columns):
            runtime.append(runtime.frame(pa.table(columns)), "t")
            query = "SELECT count(COLUMNS(*)) FROM {done}"
            return runtime.collect(runtime.sql(query, done=runtime.read("t", 1))).iloc[0].tolist()

        counts_after(wave | added)
        before = psutil.Process().memory_info().rss
        for _ in range(WAVES - 1):
            counts = counts_after(wave)
        assert psutil.Process().memory_info().rss - before < 20 * WAVES * ROWS * LENGTH
        assert counts == [WAVES * ROWS] * 2 + [ROWS] * len(added)
        assert counts_after(wave | {"new": [1] * ROWS})[-1] == ROWS
