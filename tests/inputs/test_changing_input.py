"""A table that another program writes to, after a job has checked it and before it is stored."""

import pytest

from combocast.core.errors import CombocastError
from combocast.inputs import read_input
from combocast.runtime import open_runtime
from combocast.workflows import iterate
from support.inputs import assert_same, read, sales, settings_with

pytestmark = [pytest.mark.spark, pytest.mark.slow]


def write(spark, folder, times=1):
    table = sales().assign(Date=lambda table: table.Date.dt.date, Amount=sales().Amount * times)
    spark.createDataFrame(table).write.save(str(folder), "delta", "overwrite")


@pytest.mark.parametrize("by_name", [False, True], ids=["folder", "catalog"])
def test_a_delta_table_is_read_at_one_commit(spark, tmp_path, by_name):
    write(spark, folder := tmp_path / "sales")
    if by_name:
        spark.sql(f"CREATE TABLE default.changing USING delta LOCATION '{folder}'")
    with open_runtime(settings := settings_with(engine="spark")) as runtime:
        found = read_input("default.changing" if by_name else folder, settings, runtime)
        write(spark, folder, times=2)
        assert runtime.collect(found.frame).target.sum() == sales().Amount.sum()
        found.require_unchanged()
    spark.sql("DROP TABLE IF EXISTS default.changing")


def test_a_view_has_no_commits_and_is_read_all_the_same(spark, tmp_path):
    write(spark, tmp_path)
    spark.sql(f"CREATE OR REPLACE VIEW default.seen AS SELECT * FROM delta.`{tmp_path}`")
    assert_same(read("default.seen", engine="spark"))
    spark.sql("DROP VIEW default.seen")


def test_a_job_stops_if_a_frame_changes_before_it_is_stored(spark, tmp_path, monkeypatch):
    write(spark, folder := tmp_path / "sales")
    snapshot = iterate.snapshot

    def after_a_rival(*arguments):
        write(spark, folder, times=2)
        snapshot(*arguments)
        pytest.fail("It stored rows that the fingerprint does not describe.")

    monkeypatch.setattr(iterate, "snapshot", after_a_rival)
    settings = settings_with(engine="spark", path=tmp_path / "out")
    with pytest.raises(CombocastError, match="changed while it was being read"):
        iterate.iterate(settings, spark.read.load(str(folder), "delta"))
