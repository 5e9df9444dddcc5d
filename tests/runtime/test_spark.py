"""What only the Spark runtime has to get right."""

from functools import partial

import pyarrow as pa
import pytest

from combocast.runtime import open_runtime
from combocast.runtime.local import LocalRuntime
from support.projects import agent_for

pytestmark = pytest.mark.spark


@pytest.fixture
def settings(spark, tmp_path):
    return agent_for(tmp_path, None, engine="spark", num_cores=None).settings


def test_an_active_session_is_borrowed_and_left_as_it_was(spark, settings):
    def views():
        return {row.viewName for row in spark.sql("SHOW VIEWS").collect()}

    before = views()  # other tests share the session
    with open_runtime(settings) as runtime:
        assert runtime.workers == 2
        assert len(runtime.collect(runtime.sql("SELECT * FROM {t}", t=spark.range(3)))) == 3
        assert len(views() - before) == 1
    assert views() == before


def test_each_batch_gets_a_task_of_its_own(spark, settings, request):
    adaptive = "spark.sql.adaptive.enabled"  # which merges small partitions
    request.addfinalizer(partial(spark.conf.set, adaptive, spark.conf.get(adaptive)))
    spark.conf.set(adaptive, "true")

    def task(_):
        from pyspark import TaskContext

        return pa.table({"task": [TaskContext.get().partitionId()]})

    with open_runtime(settings) as runtime:
        batches = runtime.frame(pa.table({"batch": [*range(16)] * 2}))
        mapped = runtime.map_groups(batches, task, pa.schema({"task": pa.int64()}), 16)
        assert sorted(runtime.collect(mapped).task) == list(range(16))


@pytest.mark.slow
def test_deleted_rows_of_a_databricks_style_table_stay_deleted_locally(spark, tmp_path):
    location = str(tmp_path / "history")
    writer = spark.range(0, 3, 1, 1).write.option("delta.enableDeletionVectors", True)
    writer.save(location, "delta")
    spark.sql(f"DELETE FROM delta.`{location}` WHERE id = 1")
    local = LocalRuntime(str(tmp_path))
    assert sorted(local.collect(local.load(location, "delta")).id) == [0, 2]
