"""A master and two workers on loopback, with combocast installed from its wheel."""

import json
import threading
from contextlib import ExitStack

import psutil
import pytest

from combocast.cli import main
from support.installing import built_wheel, install
from support.jobs import assert_same_tables, settings_file
from support.projects import long_table, seasonal
from support.scripted_llm import ScriptedLlm, call
from support.servers import HOST, free_port, serving
from support.spark import activated, require_spark, spark_submit

pytestmark = [pytest.mark.spark, pytest.mark.slow]

COMMIT = call("commit", names=["default_blend"])


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The environment, the master's address and the workers' processes."""
    require_spark()
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("SPARK_LOCAL_IP", HOST)
    programs = install(f"{built_wheel(tmp_path)}[spark]", tmp_path)
    environment = activated(programs) | {"SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1"}

    def start(kind, name, port, *more):
        command = ["spark-class", f"org.apache.spark.deploy.{kind}", "--host", HOST, "--port", port]
        command += ["--webui-port", 0, "--properties-file", tmp_path / "daemon.conf", *more]
        return stack.enter_context(
            serving(command, port, tmp_path / f"{name}.log", env=environment)
        )

    (tmp_path / "daemon.conf").write_text("spark.master.rest.enabled false\n")
    with ExitStack() as stack:
        start("master.Master", "master", port := free_port())
        master = f"spark://{HOST}:{port}"
        workers = [
            start("worker.Worker", name, free_port(), "-c", 1, "-d", tmp_path / name, master)
            for name in ("one", "two")
        ]
        yield programs, master, workers


def executors_of(worker):
    """Its JVMs alone, since `spark-class` can leave it a finished shell as a child too."""
    return [one for one in psutil.Process(worker.pid).children() if one.name() == "java"]


def test_it_gives_the_local_pools_tables_though_executors_are_killed(cluster, tmp_path):
    programs, master, workers = cluster
    first_chat, killed = threading.Lock(), []

    def kill_the_executors_once(request):
        if "series" in json.loads(request.opening)["data"] and first_chat.acquire(blocking=False):
            killed.extend(one for worker in workers for one in executors_of(worker))
            for executor in killed:
                executor.kill()
        return COMMIT

    history = long_table({f"s{seed}": seasonal(seed=seed) for seed in range(6)})
    with ScriptedLlm(lambda _: COMMIT) as server:
        usual = {
            "llm": server.settings(),
            "llm_revisions": False,
            "weighted_mape_goal": 0,
            "mlflow": {"enabled": False},
        }
        file = settings_file(tmp_path, history, **usual)
        assert main(["iterate", str(file), "--set", "path=local"]) == 0
        server.script = kill_the_executors_once
        options = {
            "master": master,
            "driver.host": HOST,
            "ui.enabled": "false",
            "log.level": "ERROR",
            "executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "sql.shuffle.partitions": 2,
            "databricks.delta.snapshotPartitions": 1,
        }
        submitted = spark_submit("iterate", file, environment=programs, options=options)

    assert submitted.returncode == 0, submitted.stdout
    assert len(killed) == 2
    assert "forecasts" in assert_same_tables(tmp_path / "out/test", tmp_path / "local/test")
