"""Jobs as clients of a Spark Connect server.

The bundle's three tasks run with their declared parameters. They read a table by name, and write
to a schema of Spark's own catalog.
"""

import os
import subprocess
import sys

import pytest

from combocast.cli import main
from support.bundle import jobs_of
from support.hierarchies import keyed_table
from support.jobs import assert_same_tables, settings_file, stored
from support.projects import seasonal
from support.scripted_llm import ScriptedLlm
from support.servers import HOST, free_port, serving
from support.spark import activated, require_spark
from support.varied_chats import ODD_CYCLE, VARIED_LLM, VARIED_SETTINGS, varied

pytestmark = [pytest.mark.spark, pytest.mark.slow]

# As Databricks does: the name is looked up among the wheel's entry points, and called.
WHEEL_TASK = """
import sys
from importlib.metadata import entry_points
entry_point = entry_points(group=sys.argv.pop(1))[sys.argv.pop(1)]
try:
    entry_point.load()()
except SystemExit as exit:
    sys.exit(f"It raised SystemExit({exit.code})")
"""
CITIES = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
HISTORY = keyed_table(
    {city: seasonal(43, seed) for seed, city in enumerate(CITIES)}, end="2025-03-01"
)
HISTORY["promotion"] = 1 * (HISTORY.index % 7 == 0)
HISTORY["value"] *= 1 + 0.9 * HISTORY["promotion"]
HISTORY.loc[HISTORY.Date > "2024-12", "value"] = None


@pytest.fixture
def remote(tmp_path):
    require_spark()
    from combocast.runtime import spark_session

    port = free_port()
    options = {
        "connect.grpc.binding.address": HOST,
        "connect.grpc.binding.port": port,
        "driver.host": HOST,
        "ui.enabled": "false",
        "jars.packages": spark_session._package(),
        "sql.extensions": spark_session._EXTENSION,
        "sql.catalog.spark_catalog": spark_session._CATALOG,
        "sql.shuffle.partitions": 1,
        "databricks.delta.snapshotPartitions": 1,
    }
    command = [
        *("spark-submit", "--master", "local[1]"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(part for name, value in options.items() for part in ("--conf", f"spark.{name}={value}")),
    ]
    with serving(command, port, tmp_path / "server.log", env=activated()):
        yield f"sc://{HOST}:{port}"


def run_python(remote, code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env={**os.environ, "SPARK_REMOTE": remote},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_they_return_normally_with_the_local_engines_tables(remote, tmp_path):
    settings = {
        "combo_variables": ["Region", "City"],
        "hierarchy": ["Region > City"],
        "external_regressors": ["promotion"],
        "forecast_horizon": 3,
        "effort": "fast",
        "run_global_models": False,
        "num_cores": 1,
        "mlflow": {"enabled": False},
    }
    HISTORY.assign(Date=HISTORY.Date.dt.date).to_parquet(tmp_path / "history.parquet")
    run_python(
        remote,
        f"""
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE SCHEMA plans LOCATION '{tmp_path}/schema'")
spark.read.parquet("{tmp_path}/history.parquet").write.saveAsTable("plans.history")
""",
    )
    (tmp_path / "overrides.csv").write_text("Region,City,date,percent\nNorth,,2025-02-01,10\n")
    stages = {
        "iterate": {"hist_end_date": "2024-11-01"},
        "update": {},
        "reconcile": {"overrides": "overrides.csv"},
    }
    for job, more in stages.items():
        file = settings_file(tmp_path, HISTORY, **settings, **more)
        assert main([job, str(file)]) == 0
        settings_file(tmp_path, HISTORY, **settings, **more, input_data="plans.history")
        (task,) = jobs_of("dev", catalog="spark_catalog", schema="plans", settings=file)[job][
            "tasks"
        ]
        wheel = task["python_wheel_task"]
        arguments = wheel["package_name"], wheel["entry_point"], *wheel["parameters"]
        assert "test__current_forecast" in run_python(remote, WHEEL_TASK, *arguments)

    (tmp_path / "by_name").mkdir()
    for table in tmp_path.glob("schema/test__*"):
        table.rename(tmp_path / "by_name" / table.name.removeprefix("test__"))
    compared = assert_same_tables(tmp_path / "by_name", tmp_path / "out/test")
    assert {"reconciled_forecasts", "forecast_accuracy", "overrides"} <= compared
    assert "promotion" in set(stored(tmp_path / "by_name/forecast_components").component)


def test_the_driver_holds_the_chats_and_gets_the_local_engines_tables(
    remote, tmp_path, monkeypatch
):
    settings = {
        **VARIED_SETTINGS,
        "token_budget": 10**6,
        "num_cores": 1,
        "mlflow": {"enabled": False},
    }
    with ScriptedLlm(varied, like="openai") as server:
        file = settings_file(tmp_path, ODD_CYCLE, **settings, llm=server.settings(**VARIED_LLM))
        assert main(["iterate", str(file)]) == 0
        by_workers, server.requests = server.requests, []
        # The SDK sends this as a header. The Spark server started without it.
        monkeypatch.setenv("OPENAI_ORG_ID", "the-driver")
        changes = ["--set=engine=spark", "--set=path=connect", "--set=llm.chats_on=driver"]
        changes += ["--set=llm.api_key_env=OPENAI_API_KEY"]
        command = "import sys; from combocast.cli import main; sys.exit(main(sys.argv[1:]))"
        run_python(remote, command, "iterate", file, *changes)
    assert {one.headers.get("openai-organization") for one in server.requests} == {"the-driver"}
    assert sorted(one.text for one in server.requests) == sorted(one.text for one in by_workers)
    assert "transcripts" in assert_same_tables(tmp_path / "connect/test", tmp_path / "out/test")
