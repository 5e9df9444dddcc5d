"""Which tables Spark's driver keeps a copy of, and that a copy is the same as its table."""

import os
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from combocast.runtime import open_runtime
from combocast.runtime.duck import DuckQueries
from combocast.settings import validate_settings
from combocast.storage.delta import read_table

pytestmark = [pytest.mark.spark, pytest.mark.slow]
LIMIT = 64_000


@pytest.fixture
def opened(spark, tmp_path):
    from combocast.runtime.small_tables import SmallTablesOnDriver
    from combocast.runtime.spark import SparkRuntime

    return lambda: closing(SmallTablesOnDriver(SparkRuntime(spark, str(tmp_path), 2), LIMIT))


def texts(version, count, length=10, name="text"):
    return pa.table({"agent_version": [version] * count, name: ["x" * length] * count})


def test_a_small_version_is_copied_and_a_large_one_stays_on_spark(opened):
    with opened() as earlier:
        parts = [texts(1, 3), texts(2, 3, LIMIT), texts(3, 100, 100)]
        earlier.write(earlier.frame(pa.concat_tables(parts)), "t")
    with opened() as runtime:
        small, medium = runtime.read("t", 1), runtime.read("t", 3)
        large = runtime.read("t", 2)
        assert [DuckQueries.holds(one) for one in (small, medium, large)] == [True, True, False]
        assert not DuckQueries.holds(runtime.read("t", 3)), "a large job keeps only tiny copies"
        query = "SELECT count(*) FROM {small} CROSS JOIN {large}"
        assert runtime.collect(runtime.sql(query, small=small, large=large)).iat[0, 0] == 9


def test_copies_follow_each_commit_until_the_table_outgrows_them(opened, tmp_path):
    def assert_as_stored(version):
        stored = read_table(str(tmp_path / "t")).to_pandas().query(f"agent_version == {version}")
        copy = runtime.collect(runtime.read("t", version))
        pd.testing.assert_frame_equal(copy, stored.reset_index(drop=True))

    with opened() as earlier:
        earlier.write(earlier.frame(texts(1, 2, name="old")), "t", 1)
    with opened() as runtime:
        runtime.read("t", 1)
        runtime.write(runtime.frame(texts(2, 1)), "t", 2)
        runtime.append(runtime.frame(texts(2, 2)), "t")
        assert DuckQueries.holds(runtime.read("t", 2))
        assert_as_stored(1)
        assert_as_stored(2)
        runtime.append(runtime.frame(texts(2, 1, LIMIT)), "t")
        assert not DuckQueries.holds(runtime.read("t", 2))
        assert len(runtime.collect(runtime.read("t", 2))) == 4


def test_under_a_claim_only_the_claims_are_fetched_again(opened):
    with opened() as runtime, opened() as other:
        for table in ("t", "_claims"):
            runtime.write(runtime.frame(texts(1, 1)), table)
            other.append(other.frame(texts(2, 1)), table)

        def rows_seen(table):
            assert runtime.delta_version(table) == 1
            return len(runtime.collect(runtime.read(table)))

        runtime.before_commit = print
        assert (rows_seen("t"), rows_seen("_claims")) == (1, 2)
        runtime.before_commit = None
        assert rows_seen("t") == 2


def test_a_users_table_is_copied_unless_it_is_large_or_needs_the_sessions_zone(opened, tmp_path):
    instants = pa.table({"at": pa.array([0], pa.timestamp("us", "UTC"))})
    with opened() as runtime:
        for name, rows in {
            "small": texts(1, 3),
            "large": texts(1, 9000),
            "zoned": instants,
        }.items():
            pyarrow.parquet.write_table(rows, file := tmp_path / f"{name}.parquet")
            assert DuckQueries.holds(runtime.load(str(file), "parquet")) == (name == "small")


@pytest.mark.parametrize("is_light", [True, False])
def test_only_light_work_is_done_by_the_driver(opened, is_light):
    def process(_):
        return pa.table({"id": [os.getpid()]})

    with opened() as runtime:
        rows, schema = runtime.frame(pa.table({"batch": [0]})), pa.schema({"id": pa.int64()})
        mapped = runtime.map_groups(rows, process, schema, 1, is_light=is_light)
        assert (runtime.collect(mapped).id[0] == os.getpid()) == is_light


@pytest.mark.parametrize("speaks_arrow", [True, False])
def test_many_rows_reach_spark_packed(spark, monkeypatch, speaks_arrow):
    from combocast.runtime import spark_arrow

    monkeypatch.setattr(spark_arrow, "_SPEAKS_ARROW", speaks_arrow)
    table = pa.table({"a.b": range(25_000), "text": ["é", None] * 12_500})
    seconds = pa.array(range(25_000), pa.timestamp("s"))
    frame = spark_arrow.from_arrow(spark, table.append_column("hour", seconds))
    table = table.append_column("hour", seconds.cast(pa.timestamp("us")))
    assert "MapInArrow" in frame._jdf.queryExecution().analyzed().toString()
    assert spark_arrow.to_arrow(frame).sort_by([(0, "ascending")]) == table


@pytest.mark.parametrize(
    ("session", "kind"), [("spark", "SparkRuntime"), ("usual_spark", "SmallTablesOnDriver")]
)
def test_nothing_is_copied_where_spark_may_not_broadcast(request, tmp_path, session, kind):
    request.getfixturevalue(session)
    usual = {"combo_variables": ["id"], "target_variable": "y", "date_type": "month"}
    place = {"project_name": "p", "path": str(tmp_path), "engine": "spark"}
    with open_runtime(validate_settings({"forecast_horizon": 1, **usual, **place})) as runtime:
        assert type(runtime).__name__ == kind
