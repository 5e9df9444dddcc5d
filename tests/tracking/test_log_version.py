import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient

import combocast
from combocast.runtime import open_runtime
from combocast.settings import validate_settings
from combocast.tracking import Tracker
from combocast.tracking.record import record_of
from combocast.tracking.store import Store
from support.projects import long_table, run_project, seasonal, table_of

pytestmark = pytest.mark.slow

SIZES = {"small": 10, "large 'x' 東京": 1000, "medium": 100}
TRACKING = {"max_child_runs": 2, "max_table_rows": 5}
PASSWORD = "hunter2-planted"


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    history = long_table({name: seasonal(level=size, noise=1) for name, size in SIZES.items()})
    folder = tmp_path_factory.mktemp("tracked") / "Año #1"
    return run_project(folder, history, effort="fast", models_to_run=["snaive"], mlflow=TRACKING)


@pytest.fixture(scope="module")
def client(agent):
    return MlflowClient(f"sqlite:///{agent.settings.path}/mlflow.db")


@pytest.fixture(scope="module")
def run(agent, client):
    return client.get_run(table_of(agent, "runs").mlflow_run_id[0])


def log_again(agent, pages=(), **changes):
    settings = validate_settings({**dict(agent.settings), **changes})
    with open_runtime(agent.settings) as runtime:
        given = {"metrics": {}, "tables": ["best_runs"], "pages": lambda: dict(pages)}
        return Tracker().log_version(runtime, settings, 1, kind="iterate", **given)


def attached(client, run, name, folder):
    file = client.download_artifacts(run.info.run_id, name, str(folder))
    return Path(file).read_text(encoding="utf-8")


def test_a_version_has_its_report(client, run, tmp_path):
    assert "forecast for the next 6 months" in attached(client, run, "report.html", tmp_path)


def test_a_version_has_one_finished_run_with_its_settings_and_accuracy(agent, run):
    assert (run.info.run_name, run.info.status) == ("iterate v1", "FINISHED")
    assert run.data.params["forecast_horizon"] == "6"
    assert run.data.metrics["weighted_mape"] == table_of(agent, "runs").weighted_mape[0]


def test_tables_are_attached_up_to_the_cap_with_their_delta_versions(client, run, tmp_path):
    backtests = json.loads(attached(client, run, "tables/backtests.json", tmp_path))
    is_best = backtests["columns"].index("is_best")
    assert [row[is_best] for row in backtests["data"]] == [True] * 5
    assert len(json.loads(attached(client, run, "tables/best_runs.json", tmp_path))["data"]) == 3
    assert run.data.tags["delta_version.backtests"] == "0"


def test_the_largest_combos_get_child_runs(agent, client, run):
    of_parent = f"tags.mlflow.parentRunId = '{run.info.run_id}'"
    children = client.search_runs([run.info.experiment_id], of_parent)
    logged = {child.info.run_name: child.data.metrics["weighted_mape"] for child in children}
    best = combocast.get_best_agent_run(agent).set_index("combo").weighted_mape
    assert logged == best.drop("small").to_dict()


def test_a_resumed_publish_finishes_the_same_run_and_prints_nothing(
    agent, client, run, tmp_path, capfd
):
    client.set_terminated(run.info.run_id, "RUNNING")
    environment = dict(os.environ)
    assert log_again(agent, {"report.html": "<p>東京"}, engine="spark") == run.info.run_id
    assert (capfd.readouterr(), dict(os.environ)) == (("", ""), environment)
    statuses = [one.info.status for one in client.search_runs([run.info.experiment_id])]
    assert statuses == ["FINISHED"] * 3
    assert attached(client, run, "report.html", tmp_path) == "<p>東京"


def test_the_callers_process_never_loads_mlflow():
    check = "import sys, combocast.workflows.iterate; sys.exit('mlflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_when_off_nothing_is_stored(agent, tmp_path):
    assert log_again(agent, path=str(tmp_path), mlflow={"enabled": False}) is None
    assert not list(tmp_path.iterdir())


def test_a_job_that_ends_unpublished_leaves_no_store_and_no_writer(agent, tmp_path):
    before = set(psutil.Process().children())
    with Tracker() as tracker:
        tracker.warm_up(validate_settings({**dict(agent.settings), "path": str(tmp_path)}))
        (writer,) = set(psutil.Process().children()) - before
    assert not writer.is_running()
    assert not list(tmp_path.iterdir())


def test_a_warmed_writer_logs_the_version(agent, run):
    with open_runtime(agent.settings) as runtime, Tracker() as tracker:
        tracker.warm_up(agent.settings)
        given = {"kind": "iterate", "metrics": {}, "tables": []}
        assert tracker.log_version(runtime, agent.settings, 1, **given) == run.info.run_id


def test_a_store_that_another_project_makes_meanwhile_is_kept(agent, run, tmp_path):
    settings = validate_settings({**dict(agent.settings), "path": str(tmp_path)})
    with open_runtime(agent.settings) as runtime, Store.of(settings).connect() as connection:
        while not (connection.scratch / "mlflow.db").exists():  # it has found none
            assert connection.writer.poll() is None
            time.sleep(0.01)
        shutil.copy(f"{agent.settings.path}/mlflow.db", tmp_path)
        connection.send(record_of(runtime, settings, 1, "iterate", {}, []))
        assert connection.finish({}) == run.info.run_id
    assert [file.name for file in tmp_path.iterdir() if file.is_file()] == ["mlflow.db"]


def test_a_uri_and_an_experiment_name_override_the_defaults(agent, tmp_path):
    shutil.copy(f"{agent.settings.path}/mlflow.db", tmp_path / "ours.db")
    uri = f"sqlite:///{tmp_path}/ours.db"
    run_id = log_again(agent, mlflow={"uri": uri, "experiment": "Finance"})
    ours = MlflowClient(uri)
    assert ours.get_experiment(ours.get_run(run_id).info.experiment_id).name == "Finance"


@pytest.mark.parametrize("is_embedded", [True, False])
def test_a_copied_project_keeps_its_files_in_its_own_folder(agent, tmp_path, is_embedded):
    original, copy = Path(agent.settings.path), tmp_path / "Copy é"
    shutil.copytree(original, copy)
    database = shutil.copy(copy / "mlflow.db", tmp_path) if not is_embedded else copy / "mlflow.db"
    tracking = {"max_child_runs": 0} | ({} if is_embedded else {"uri": f"sqlite:///{database}"})
    before = set(original.rglob("*"))
    changes = {"path": copy, "seed": 1, "mlflow": tracking, "num_cores": 1}
    combocast.iterate_forecast(
        copied := replace(agent, settings=agent.settings_for(**changes), overwrite=True)
    )

    assert set(original.rglob("*")) == before
    runs = table_of(copied, "runs").sort_values("agent_version").mlflow_run_id
    client = MlflowClient(f"sqlite:///{database}")
    is_here = [client.get_run(run).info.artifact_uri.startswith(copy.as_uri()) for run in runs]
    assert is_here == [is_embedded, True]
    assert (copy / f"mlartifacts/test/{runs.iloc[1]}/artifacts/report.html").exists()


def test_a_refusing_server_warns_without_the_password(agent, caplog):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403, explain=f"{PASSWORD} is wrong")

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        uri = f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}"
        assert log_again(agent, mlflow={"uri": uri}) is None
        server.shutdown()
    assert "not logged to MLflow" in caplog.text and "403" in caplog.text
    assert PASSWORD not in caplog.text


def test_a_server_that_never_answers_is_given_up_on(agent, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert log_again(agent, mlflow={"uri": uri, "timeout_seconds": 1}) is None
    assert "mlflow.timeout_seconds" in caplog.text


def test_a_store_that_cannot_be_opened_loses_no_forecast(tmp_path, caplog):
    (tmp_path / "mlflow.db").mkdir()
    history = long_table({"a": seasonal()})
    agent = run_project(tmp_path, history, effort="fast", models_to_run=["snaive"], mlflow={})
    assert len(combocast.get_agent_forecast(agent)) == 6
    assert table_of(agent, "runs").mlflow_run_id.isna().all()
    assert "not logged to MLflow" in caplog.text


def test_no_key_is_among_the_parameters(agent):
    llm = {"model": "m", "api_key": PASSWORD, "base_url": f"http://me:{PASSWORD}@127.0.0.1/v1"}
    secretive = {"llm": llm, "input_data": f"az://c/history.csv?sig={PASSWORD}"}
    settings = validate_settings({**dict(agent.settings), **secretive})
    with open_runtime(settings) as runtime:
        record = record_of(runtime, settings, 1, "iterate", {}, ["best_runs"])
    assert json.loads(record["params"]["llm"]) == {"model": "m"}
    assert PASSWORD not in json.dumps(record)


PLUGIN = """
import pyspark  # as a platform's store does, to sign in

def store(store_uri, artifact_uri):
    raise ValueError("the plugin was reached")
"""


def test_a_platforms_own_store_may_import_spark(agent, tmp_path, monkeypatch, caplog):
    pytest.importorskip("pyspark")
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (about := tmp_path / "plugin-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[mlflow.tracking_store]\nplatform = plugin:store\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert log_again(agent, mlflow={"uri": "platform://workspace"}) is None
    assert "the plugin was reached" in caplog.text
