"""What every runtime promises. Spark takes seconds a commit, so its tests are slow."""

from contextlib import closing
from datetime import UTC, date, datetime
from threading import Barrier
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake

from combocast.core.errors import CombocastError, UserError
from combocast.runtime.local import LocalRuntime
from combocast.runtime.pieces import packed
from combocast.runtime.protocol import side_by_side
from combocast.storage.delta import read_table
from combocast.tables.work import STAGED

pytestmark = pytest.mark.filterwarnings("error:The pyarrow engine")  # deprecated in deltalake

ON_SPARK = [
    pytest.param(name, marks=[pytest.mark.spark, pytest.mark.slow])
    for name in ("spark", "small_tables_on_driver")
]
EVERY_TYPE = pa.table(
    {
        "agent_version": [1, 1],
        "Región": ["007 Zürich 東京", None],
        "whole": [2**40, None],
        "number": [0.1, None],
        "flag": [True, None],
        "date": [date(2104, 2, 29), None],
        "time": pa.array(
            [datetime(2026, 3, 29, 1, 30, 0, 1, UTC), None], pa.timestamp("us", "UTC")
        ),
        "no_text": pa.nulls(2, pa.string()),
        "no_number": pa.nulls(2, pa.float64()),
        "no_date": pa.nulls(2, pa.date32()),
    }
)


@pytest.fixture(params=["local", *ON_SPARK])
def runtime_at(request):
    if request.param == "local":
        return lambda root: LocalRuntime(str(root), 1)
    spark = request.getfixturevalue("spark")
    from combocast.runtime.small_tables import SmallTablesOnDriver
    from combocast.runtime.spark import SparkRuntime

    if request.param == "spark":
        return lambda root: SparkRuntime(spark, str(root))
    return lambda root: SmallTablesOnDriver(SparkRuntime(spark, str(root), 2))


@pytest.fixture
def root(tmp_path):
    return tmp_path / "Año 2026 #1 & 5% 東京"


@pytest.fixture
def runtime(runtime_at, root):
    with closing(runtime_at(root)) as opened:
        yield opened


def version(runtime, number, /, **columns):
    length = len(next(iter(columns.values())))
    return runtime.frame(pa.table({"agent_version": [number] * length, **columns}))


def rows(runtime, frame):
    found = runtime.collect(frame).sort_index(axis="columns").astype(object)
    return sorted(map(tuple, found.where(found.notna(), None).to_numpy()), key=str)


def assert_has_every_type(found):
    found = found.sort_values("whole", ignore_index=True)
    pd.testing.assert_frame_equal(found, EVERY_TYPE.to_pandas())


def test_every_type_survives_a_commit_and_delta_rs_reads_it(runtime, root):
    assert not runtime.exists("t")
    runtime.write(runtime.frame(EVERY_TYPE), "t", 1)

    assert runtime.exists("t")
    assert runtime.schema(runtime.read("t")) == EVERY_TYPE.schema
    assert_has_every_type(runtime.collect(runtime.read("t", 1)))
    stored = DeltaTable(root / "t")
    assert_has_every_type(read_table(str(root / "t")).to_pandas())
    assert stored.protocol()[:2] == (1, 2)


def test_the_local_runtime_and_this_one_take_turns_on_a_table(runtime, root):
    local = LocalRuntime(str(root), 1)
    local.write(local.frame(EVERY_TYPE), "t", 1)
    assert_has_every_type(runtime.collect(runtime.read("t")))
    runtime.write(version(runtime, 2, number=[2.0]), "t", 2)
    local.append(version(local, 2, number=[3.0]), "t")

    for reader in (runtime, local):
        assert reader.delta_version("t") == 2
        assert sorted(reader.collect(reader.read("t", 2)).number) == [2.0, 3.0]


def test_writing_a_version_replaces_only_its_rows_and_merges_columns(runtime):
    runtime.write(version(runtime, 1, x=[1]), "t", 1)
    runtime.append(version(runtime, 2, x=[2, 3]), "t")
    runtime.write(version(runtime, 2, y=["new"]), "t", 2)
    assert rows(runtime, runtime.read("t")) == [(1, 1, None), (2, None, "new")]


def test_writing_a_whole_table_replaces_its_rows_and_columns(runtime):
    runtime.write(version(runtime, 1, x=[1]), "t")
    runtime.write(version(runtime, 2, y=["a"]), "t")
    assert rows(runtime, runtime.read("t")) == [(2, "a")]


def test_an_empty_frame_creates_a_table_and_clears_a_version(runtime):
    nothing = runtime.frame(EVERY_TYPE.slice(0, 0))
    runtime.write(nothing, "t", 1)
    assert list(runtime.collect(runtime.read("t", 1))) == EVERY_TYPE.column_names
    runtime.append(runtime.frame(EVERY_TYPE), "t")
    runtime.write(nothing, "t", 1)
    assert rows(runtime, runtime.read("t")) == []


def test_a_frame_shows_its_table_as_it_was_when_read(runtime):
    runtime.write(version(runtime, 1, x=[1]), "t", 1)
    before = runtime.read("t", 1)
    runtime.write(runtime.sql("SELECT agent_version, x + 1 AS x FROM {t}", t=before), "t", 1)
    assert rows(runtime, before) == [(1, 1)]
    assert rows(runtime, runtime.read("t")) == [(1, 2)]


def test_another_jobs_commit_shows_once_the_version_is_asked_for(runtime, root):
    runtime.write(version(runtime, 1, x=[1]), "t", 1)
    assert rows(runtime, runtime.read("t")) == [(1, 1)]
    other = LocalRuntime(str(root), 1)
    other.append(version(other, 2, x=[2]), "t")
    assert rows(runtime, runtime.read("t")) == [(1, 1)]
    assert runtime.delta_version("t") == 1
    assert rows(runtime, runtime.read("t")) == [(1, 1), (2, 2)]


@pytest.mark.parametrize("folder", ["a b ü", "a*", "n=7"])
def test_a_folders_name_changes_nothing_that_is_read(tmp_path, folder):
    with closing(LocalRuntime(str(tmp_path / folder))) as runtime:
        runtime.write(version(runtime, 1, n=[1]), "t", 1)
        runtime.write(version(runtime, 2, n=[2], later=["x"]), "t", 2)
        assert rows(runtime, runtime.read("t", 1)) == [(1, None, 1)]
        assert rows(runtime, runtime.read("t")) == [(1, None, 1), (2, "x", 2)]


def test_a_file_outside_its_partitions_folder_keeps_its_version(tmp_path):
    with closing(LocalRuntime(str(tmp_path))) as runtime:
        runtime.write(version(runtime, 1, n=[7]), "t", 1)
    (tmp_path / "t/agent_version=1").rename(tmp_path / "t/x7")
    for log in (tmp_path / "t/_delta_log").glob("*.json"):
        log.write_text(log.read_text().replace("agent_version=1/", "x7/"))
    with closing(LocalRuntime(str(tmp_path))) as runtime:
        assert rows(runtime, runtime.read("t")) == [(1, 7)]


def test_a_path_that_is_a_file_is_reported_in_words(runtime, root):
    root.write_text("a file")
    with pytest.raises(CombocastError, match=r"not write .*東京/t: ") as raised:
        runtime.write(version(runtime, 1, x=[1]), "t", 1)
    assert len(str(raised.value).splitlines()) <= 2
    assert root.read_text() == "a file"


def test_a_query_names_frames_in_braces_and_columns_in_backticks(runtime):
    left = runtime.frame(pa.table({'a "b" `c`.d': [1, 2], "order": ["x", "y"]}))
    first = runtime.sql('SELECT `a "b" ``c``.d` AS n, `order` FROM {t}', t=left)
    other = runtime.frame(pa.table({"n": [2]}))
    joined = runtime.sql("SELECT `order` FROM {u} AS u JOIN {t} AS t USING (n)", t=other, u=first)
    assert rows(runtime, joined) == [("y",)]


def test_nulls_sort_first(runtime):
    frame = runtime.frame(pa.table({"x": ["b", None, "a"]}))
    ordered = runtime.collect(runtime.sql("SELECT x FROM {t} ORDER BY x", t=frame))
    assert list(ordered.x) == [None, "a", "b"]


def test_a_stream_keeps_order_and_types_across_pieces(runtime):
    numbers = runtime.frame(pa.table({"n": range(120_000)}))
    pieces = list(runtime.stream(runtime.sql("SELECT n FROM {t} ORDER BY n DESC", t=numbers)))
    assert len(pieces) > 1
    assert list(pd.concat(pieces).n) == list(reversed(range(120_000)))
    assert_has_every_type(pd.concat(runtime.stream(runtime.frame(EVERY_TYPE))))


def test_a_users_parquet_and_delta_tables_are_read_where_they_lie(runtime, root):
    root.mkdir()
    pyarrow.parquet.write_table(EVERY_TYPE, root / "history [1].parquet")
    write_deltalake(root / "history", EVERY_TYPE)
    assert_has_every_type(
        runtime.collect(runtime.load(str(root / "history [1].parquet"), "parquet"))
    )
    assert_has_every_type(runtime.collect(runtime.load(str(root / "history"), "delta")))


def test_each_batch_is_mapped_whole_and_once_on_its_way_to_a_table(runtime, tmp_path):
    def total(batch):
        (tmp_path / f"call-{uuid4()}").touch()
        assert list(batch) == ["x", "batch"]
        return pa.table({"agent_version": [1], "total": [batch.x.sum()]})

    given = runtime.frame(pa.table({"x": [1, 10, 2, 20, 300], "batch": [0, 1, 0, 1, 3]}))
    schema = pa.schema({"agent_version": pa.int64(), "total": pa.int64()})
    runtime.write(runtime.map_groups(given, total, schema, 4), "t", 1)

    assert sorted(runtime.collect(runtime.read("t")).total) == [3, 30, 300]
    assert len(list(tmp_path.glob("call-*"))) == 3


def test_every_type_passes_through_a_worker_and_a_group_may_return_nothing(runtime):
    def first_only(batch):
        rows = pa.Table.from_pandas(batch, EVERY_TYPE.schema, preserve_index=False)
        return rows if batch.batch[0] == 0 else EVERY_TYPE.schema.empty_table()

    twice = pa.concat_tables([EVERY_TYPE] * 2).append_column("batch", [[0, 0, 1, 1]])
    mapped = runtime.map_groups(runtime.frame(twice), first_only, EVERY_TYPE.schema, 2)
    assert_has_every_type(runtime.collect(mapped))


def test_one_map_gives_several_frames_however_often_they_are_used(runtime, tmp_path):
    schema, numbers = STAGED.schema().remove(0), pa.table({"x": [1, 2]})

    def pack(_):
        (tmp_path / f"call-{uuid4()}").touch()
        pieces = [packed(*table.to_batches()) for table in (EVERY_TYPE, numbers, numbers)]
        return pa.table([["types", "numbers", "numbers"], pieces], schema=schema)

    mapped = runtime.map_groups(runtime.frame(pa.table({"batch": [0]})), pack, schema, 1)
    schemas = {"types": EVERY_TYPE.schema, "numbers": numbers.schema, "none": numbers.schema}
    frames = runtime.unpacked(mapped, schemas)
    runtime.write(frames["types"], "t", 1)

    assert_has_every_type(runtime.collect(runtime.read("t")))
    assert rows(runtime, frames["numbers"]) == [(1,), (1,), (2,), (2,)]
    assert runtime.collect(frames["none"]).shape == (0, 1)
    assert len(list(tmp_path.glob("call-*"))) == 1


def test_several_tables_are_written_together_unless_one_is_forbidden(runtime):
    def forbid(table):
        if table == "b":
            raise CombocastError("not b")

    runtime.write_all({name: version(runtime, 1, x=[name]) for name in "abc"}, 1)
    runtime.write_all({name: version(runtime, 2, x=[2 * name]) for name in "abc"}, 2)
    runtime.before_commit = forbid
    with pytest.raises(CombocastError, match="not b"):
        runtime.write_all({name: version(runtime, 2, x=["lost"]) for name in "abc"}, 2)
    for name in "abc":
        assert rows(runtime, runtime.read(name)) == [(1, name), (2, 2 * name)]


def test_commits_overlap_and_a_failure_waits_for_the_others():
    all_begun, made = Barrier(3, timeout=60), []

    def commit():
        all_begun.wait()
        made.append(1)

    def fail():
        all_begun.wait()
        raise CombocastError("full")

    with pytest.raises(CombocastError, match="full"):
        side_by_side([fail, commit, commit])
    assert made == [1, 1]


def test_mapping_no_rows_gives_no_rows(runtime):
    nothing = runtime.frame(pa.schema({"batch": pa.int32()}).empty_table())
    mapped = runtime.map_groups(nothing, lambda batch: batch, EVERY_TYPE.schema, 0)
    assert runtime.collect(mapped).shape == (0, EVERY_TYPE.num_columns)


def test_a_users_mistake_found_on_a_worker_reaches_the_driver_as_worded(runtime):
    def refuse(batch):
        raise UserError("The cause.\nThe remedy.")

    given = runtime.frame(pa.table({"batch": [0]}))
    with pytest.raises(UserError, match=r"^The cause\.\nThe remedy\.$"):
        runtime.write(runtime.map_groups(given, refuse, EVERY_TYPE.schema, 1), "t", 1)


def test_other_versions_are_deleted_and_a_commit_can_be_forbidden(runtime):
    runtime.write(runtime.frame(pa.table({"agent_version": [1, 2, 3], "x": [1, 2, 3]})), "t")
    runtime.keep_only("t", [1, 3])
    runtime.vacuum("t")

    def forbid(table):
        raise CombocastError(f"not {table}")

    runtime.before_commit = forbid
    with pytest.raises(CombocastError, match="not t"):
        runtime.append(version(runtime, 4, x=[4]), "t")
    assert rows(runtime, runtime.read("t")) == [(1, 1), (3, 3)]


@pytest.mark.spark
@pytest.mark.slow
def test_tables_in_a_catalog_take_every_kind_of_commit(spark, tmp_path):
    from combocast.runtime.spark import CatalogRuntime

    spark.sql(f"CREATE SCHEMA contract LOCATION '{tmp_path}/schema'")
    runtime = CatalogRuntime(spark, "spark_catalog.contract.project")
    assert not runtime.exists("t")
    runtime.write(version(runtime, 1, x=[1]), "t", 1)
    runtime.append(version(runtime, 2, x=[2]), "t")
    runtime.write(version(runtime, 2, y=["new"]), "t", 2)
    assert rows(runtime, runtime.read("t")) == [(1, 1, None), (2, None, "new")]
    for number in (3, 4):
        runtime.write(version(runtime, number, z=[0.5]), "t")
    runtime.keep_only("t", [4])
    assert rows(runtime, spark.table("contract.project__t")) == [(4, None, None, 0.5)]
    stored = DeltaTable(tmp_path / "schema/project__t")
    assert stored.protocol()[:2] == (1, 2)
    assert stored.metadata().partition_columns == ["agent_version"]
