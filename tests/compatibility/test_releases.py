"""The two promises: programs written against a release keep working, and its projects open.

`format_1/` comes from commit ddb05a5. `surface.txt` is what `support/surface.py` printed there.
`project.tar.xz` is what it stored, less `_claims`, for `iterate` to 2024-10, `update` to 2024-11
and `reconcile` with `overrides.csv`; `forecast.csv` is its export. The history is synthetic.
"""

import shutil
import tarfile
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import combocast
from combocast.cli import main
from combocast.project.runs import stored_run
from combocast.project.version import Version
from combocast.runtime import open_runtime
from combocast.settings import load_settings
from combocast.storage.delta import open_table
from combocast.tables.catalogue import PUBLIC
from combocast.workflows.job import Job
from support.jobs import assert_same_rows, stored
from support.surface import surface
from support.workbooks import sheet_of

RELEASE = Path(__file__).parent / "format_1"
ON_SPARK = [pytest.mark.spark, pytest.mark.slow]
ENGINES = ["local", *(pytest.param(one, marks=ON_SPARK) for one in ("spark", "usual_spark"))]


@pytest.fixture
def project(tmp_path):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    with tarfile.open(RELEASE / "project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "local":
        return "engine=local"
    request.getfixturevalue(request.param)
    return "engine=spark"


def run(project, command, *arguments):
    return main([command, str(project / "settings.yaml"), *map(str, arguments)])


def test_every_released_name_argument_flag_setting_and_column_is_still_there():
    released = (RELEASE / "surface.txt").read_text().splitlines()
    assert sorted(set(released) - set(surface())) == []


def test_the_schedulers_entry_points_still_load():
    from combocast.cli import launch

    points = entry_points(group="combocast")
    assert points.names >= {"iterate", "update", "reconcile"}
    assert all(map(callable, [launch, *(point.load() for point in points)]))


def test_a_released_project_reads_whole_without_being_written(project, capsys):
    assert run(project, "export", project / "now.csv") == 0
    found, expected = (pd.read_csv(project / name) for name in ("now.csv", "forecast.csv"))
    pd.testing.assert_frame_equal(found[expected.columns], expected)
    assert run(project, "report", project / "report.html") == 0
    assert "North" in (project / "report.html").read_text()
    assert run(project, "workbook", project / "plan.xlsx") == 0
    assert "North" in sheet_of(project / "plan.xlsx", "Bridge").index
    assert run(project, "sql", "SELECT count(*) AS n, max(findings) FROM runs", "--format=csv") == 0
    assert capsys.readouterr().out.splitlines()[-1] == "3,"

    root = project / "out/sales"
    with open_runtime(load_settings(project / "settings.yaml")) as runtime:
        version = Version(runtime, stored_run(runtime, 2))
        for table in PUBLIC:
            rows = runtime.collect(version.read_all(table))
            assert set(rows) >= set(table.columns)
            if (root / table.name).exists():
                was = stored(root / table.name)
                assert_same_rows(rows[was.columns], was, table.name)
    assert open_table(str(root / "runs")).version() == 5
    assert not (root / "_claims").exists()


def test_the_request_that_made_a_released_version_is_still_nothing_to_do(project, capsys):
    assert run(project, "reconcile", "--set", "overrides=overrides.csv") == 0
    assert "nothing was run" in capsys.readouterr().out
    assert run(project, "publish", "--agent-version", 2) == 0
    assert run(project, "update", "--set", "hist_end_date=2024-11-01") == 0
    assert "nothing was run" in capsys.readouterr().out


def test_a_released_project_is_updated_reconciled_exported_and_reported(project, engine):
    root, on = project / "out/sales", ("--set", engine)
    was = {name: stored(root / name) for name in ("forecasts", "update_checks", "best_runs")}
    assert run(project, "update", *on) == 0
    # The local engine goes on from whatever the other has written.
    assert run(project, "reconcile", "--set", "overrides=overrides.csv") == 0
    assert run(project, "export", project / "now.csv", *on) == 0
    assert run(project, "report", project / "report.html") == 0

    forecast = pd.read_csv(project / "now.csv").set_index(["combo", "date"])
    assert (len(forecast), set(forecast["agent_version"])) == (18, {5})
    assert forecast.loc[("North--Bikes", "2025-01-01"), "forecast"] == pytest.approx(250)
    earlier = pd.read_csv(project / "forecast.csv").set_index(["combo", "date"])
    moves = (forecast["model_forecast"] / earlier["model_forecast"]).dropna()
    assert len(moves) == 12
    assert moves.between(0.85, 1.15).all()
    checks = stored(root / "update_checks").groupby("agent_version")["plan"].agg(set)
    assert (checks[2], checks[4]) == ({None}, {"reuse"})
    assert set(stored(root / "forecast_accuracy")["agent_version"]) == {1, 2, 3}
    for name, rows in was.items():
        now = stored(root / name).query("agent_version <= 3")
        assert_same_rows(now[rows.columns].infer_objects(), rows, name)


def test_a_released_project_warns_of_bad_data_and_holds_it_only_if_asked(project, capsys):
    history = pd.read_csv(project / "history.csv")
    history.assign(Amount=history["Amount"] * 1000).to_csv(project / "history.csv", index=False)
    assert run(project, "update", "--set", "gate=hold") == 3
    assert run(project, "update") == 0
    assert "set `gate: hold`" in capsys.readouterr().err
    assert run(project, "publish", "--agent-version", 3) == 0
    current = stored(project / "out/sales/current_forecast")
    assert set(current["agent_version"]) == {3}


def test_a_column_and_a_table_can_be_added(project, engine, monkeypatch):
    from combocast.tables.results import BEST_RUNS, Table

    monkeypatch.setitem(BEST_RUNS.columns, "added", pa.float64())
    added = Table("added", "", {"combo": pa.string(), "size": pa.int64()}, keyed=True)
    settings = load_settings(project / "settings.yaml", [engine])
    with open_runtime(settings) as runtime:
        job = Job(runtime, stored_run(runtime), settings)
        assert job.to_pandas(BEST_RUNS)["added"].isna().tolist() == [True] * 6
        assert list(runtime.collect(job.read(added))) == added.schema(job.layout).names
        kept = ", ".join(BEST_RUNS.schema(job.layout).names[:-1])
        job.write(
            BEST_RUNS, job.sql(f"SELECT {kept}, CAST(1 AS DOUBLE) AS added FROM {{best_runs}}")
        )
    by_version = stored(project / "out/sales/best_runs").groupby("agent_version")["added"].count()
    assert by_version.tolist() == [0, 0, 6]
    agent = combocast.set_agent_info(combocast.set_project_info(**dict(settings)))
    assert combocast.get_best_agent_run(agent)["added"].eq(1).all()
