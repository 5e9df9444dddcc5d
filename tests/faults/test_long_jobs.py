"""A job that works for long without a commit, seen from another machine."""

import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from combocast import CombocastError
from combocast.project.claim import claimed
from combocast.runtime.local import LocalRuntime
from combocast.settings.platform import Claiming
from combocast.storage.pulses import PulseFiles
from combocast.tables.work import CLAIMS
from support.jobs import stored

BRIEF = Claiming(lapse_minutes=1 / 60)


def assert_turned_away(rival):
    with pytest.raises(CombocastError, match="Another job"), claimed(rival, BRIEF, "reconcile"):
        pass


def leave_a_claim(runtime, **row):
    row = {"agent_version": 7, "kind": "update", "host": "elsewhere", "process": 1, **row}
    runtime.write(runtime.frame(pa.Table.from_pylist([row], CLAIMS.schema())), CLAIMS.name, 7)


@pytest.fixture
def runtimes(tmp_path):
    with closing(LocalRuntime(str(tmp_path), 1)) as a, closing(LocalRuntime(str(tmp_path), 1)) as b:
        yield a, b


def test_a_live_job_keeps_the_project_however_long_it_goes_without_a_commit(
    runtimes, tmp_path, monkeypatch
):
    working, rival = runtimes
    with claimed(working, BRIEF, "iterate"):
        time.sleep(2.5)
        monkeypatch.setattr(socket, "gethostname", lambda: "the schedule's cluster")
        assert_turned_away(rival)
        working.write(working.frame(pa.table({"agent_version": [1], "x": [1]})), "results")
    assert stored(tmp_path / "_claims").empty
    assert not list(tmp_path.rglob("_pulse*"))


def test_a_dead_jobs_claim_ends_with_its_last_pulse(runtimes, tmp_path):
    dead, rival = runtimes
    leave_a_claim(dead, lapses_at=datetime.now(UTC) - timedelta(hours=5))
    dead.pulses.write(7, time.time() + 600)
    assert_turned_away(rival)
    dead.pulses.write(7, time.time() - 1)
    with claimed(rival, BRIEF, "reconcile"):
        assert stored(tmp_path / "_claims").kind.tolist() == ["reconcile"]
    assert not list(tmp_path.rglob("_pulse*"))


@pytest.mark.skipif(sys.platform != "linux", reason="containers are told apart on Linux")
def test_a_container_with_our_host_name_is_not_judged_by_our_processes(runtimes):
    contained, rival = runtimes
    here = {"host": socket.gethostname(), "process": os.getpid(), "process_started": 1.0}
    leave_a_claim(contained, **here, lapses_at=datetime.now(UTC) + timedelta(minutes=5))
    assert_turned_away(rival)


@pytest.mark.parametrize("blind", [0, 1], ids=["holder", "rival"])
def test_where_only_the_engine_reaches_the_storage_a_job_still_counts_as_alive(
    runtimes, tmp_path, blind
):
    working, rival = runtimes
    runtimes[blind].pulses = PulseFiles(str(tmp_path / "the driver's own disk"))
    with claimed(working, BRIEF, "iterate"):
        time.sleep(1.2)
        assert_turned_away(rival)
    leave_a_claim(working, lapses_at=datetime.now(UTC) - timedelta(days=1))
    with claimed(rival, BRIEF, "reconcile"):
        assert not (tmp_path / "the driver's own disk").exists()


@pytest.mark.spark
@pytest.mark.parametrize("place", ["folder", "catalog"])
def test_the_pulse_goes_on_while_every_core_of_the_cluster_is_busy(spark, tmp_path, place):
    from combocast.runtime.spark import CatalogRuntime, SparkRuntime

    if place == "folder":
        (tmp_path / "_claims/_delta_log").mkdir(parents=True)
        pulses = SparkRuntime(spark, f"file:{tmp_path}").pulses
    else:
        pulses = CatalogRuntime(spark, "spark_catalog.default.busy").pulses
    cores, done = spark.sparkContext.defaultParallelism, tmp_path / "done"

    def occupy(core):
        (tmp_path / f"core {core}").touch()
        while not done.exists():
            time.sleep(0.05)

    with ThreadPoolExecutor() as threads:
        wave = threads.submit(spark.sparkContext.parallelize(range(cores), cores).foreach, occupy)
        try:
            while len(list(tmp_path.glob("core *"))) < cores and not wave.done():
                time.sleep(0.05)
            for until in (1.5, 1798000000.25):
                threads.submit(pulses.write, 7, until).result(timeout=60)
        finally:
            done.touch()
        wave.result()
    assert (pulses.read(7), pulses.read(8)) == (1798000000.25, None)
    pulses.remove(7)
    assert pulses.read(7) is None


@pytest.mark.spark
@pytest.mark.slow
def test_a_live_job_keeps_a_project_in_a_catalog(spark, tmp_path, request):
    from combocast.runtime.spark import CatalogRuntime

    spark.sql(f"CREATE SCHEMA long_job LOCATION '{tmp_path}'")
    request.addfinalizer(lambda: spark.sql("DROP SCHEMA long_job CASCADE"))
    working, rival = (CatalogRuntime(spark, "spark_catalog.long_job.sales") for _ in range(2))
    with claimed(working, Claiming(lapse_minutes=3 / 60), "iterate"):
        time.sleep(3)
        assert_turned_away(rival)
    stored_names = [row.tableName for row in spark.sql("SHOW TABLES IN long_job").collect()]
    assert [name for name in stored_names if name.startswith("sales")] == ["sales___claims"]
