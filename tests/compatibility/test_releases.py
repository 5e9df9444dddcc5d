"""The two promises: programs written against a release keep working, and its projects open.

Each folder is named for a released commit, and its history is invented. `surface.txt` is what
`support/surface.py` printed there. `project.tar.xz` is what it stored, less `_claims`, and
`forecast.csv` is the export of `settings.yaml`. Both ran `iterate` to 2024-10 and `update` to
2024-11. Then ddb05a5 ran `reconcile` with `overrides.csv`. 10be41b ran `label Board`, `scenarios`
and `compare`, and `iterate` to 2024-11 with `plans.yaml`.
"""

import json
from importlib.metadata import entry_points

import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.settings import load_settings
from support.jobs import assert_same_rows, stored
from support.notes import briefing, figures
from support.releases import RELEASES, unpacked
from support.scripted_llm import ScriptedLlm, call
from support.surface import surface
from support.workbooks import sheet_of

COMMITS = ["ddb05a5", "10be41b"]
# Broken on purpose. CHANGELOG.md gives the step that upgrades a program.
CHANGED = {
    "argument set_project_info(overwrite = False) keyword_only",
    "setting gate.action = None",
    "setting negative_forecast = False",
}
ON_SPARK = [pytest.mark.spark, pytest.mark.slow]
ENGINES = ["local", *(pytest.param(one, marks=ON_SPARK) for one in ("spark", "usual_spark"))]


@pytest.fixture
def project(tmp_path):
    return unpacked("ddb05a5", tmp_path)


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "local":
        return "engine=local"
    request.getfixturevalue(request.param)
    return "engine=spark"


def run(project, command, *arguments):
    return main([command, str(project / "settings.yaml"), *map(str, arguments)])


@pytest.mark.parametrize("release", COMMITS)
def test_every_released_name_argument_flag_setting_and_column_is_still_there(release):
    released = (RELEASES / release / "surface.txt").read_text().splitlines()
    assert sorted(set(released) - set(surface()) - CHANGED) == []


def test_the_schedulers_entry_points_still_load():
    from combocast.cli import launch

    points = entry_points(group="combocast")
    assert points.names >= {"iterate", "update", "reconcile"}
    assert all(map(callable, [launch, *(point.load() for point in points)]))


@pytest.mark.parametrize("release", COMMITS)
def test_a_released_project_is_read_without_being_written(tmp_path, release, capsys):
    project = unpacked(release, tmp_path)
    files = sorted((project / "out").rglob("*"))
    assert run(project, "export", project / "now.csv") == 0
    found, expected = (pd.read_csv(project / name) for name in ("now.csv", "forecast.csv"))
    pd.testing.assert_frame_equal(found[expected.columns], expected)
    assert run(project, "report", project / "report.html") == 0
    assert "North" in (project / "report.html").read_text()
    assert run(project, "workbook", project / "plan.xlsx") == 0
    assert any("North" in str(name) for name in sheet_of(project / "plan.xlsx", "Bridge").index)
    assert run(project, "explain", expected["combo"][0]) == 0
    query = "SELECT sum(amount), (SELECT max(findings) FROM runs) FROM forecast_components"
    assert run(project, "sql", query, "--format=csv") == 0
    total, findings = capsys.readouterr().out.splitlines()[-1].split(",")
    assert (float(total), findings) == (pytest.approx(expected["forecast"].sum()), "")
    agent = combocast.set_agent_info(
        combocast.set_project_info(**dict(load_settings(project / "settings.yaml")))
    )
    assert len(combocast.get_agent_forecast(agent, agent_version=1)) == len(expected)
    assert sorted((project / "out").rglob("*")) == files


def test_the_request_that_made_a_released_version_gives_its_forecast_again(project, capsys):
    """Statements have other fingerprints, so only a version with none is known to be the same."""
    was = stored(project / "out/sales/current_forecast").set_index(["combo", "date"])["forecast"]
    for is_known in (False, True):
        assert run(project, "reconcile", "--set", "overrides=overrides.csv") == 0
        assert ("nothing was run" in capsys.readouterr().out) == is_known
    now = stored(project / "out/sales/current_forecast").set_index(["combo", "date"])["forecast"]
    assert now.to_dict() == pytest.approx(was.to_dict())
    assert run(project, "publish", "--agent-version", 2) == 0
    assert run(project, "update", "--set", "hist_end_date=2024-11-01") == 0
    assert "nothing was run" in capsys.readouterr().out


def test_a_released_project_is_updated_reconciled_exported_and_reported(project, engine):
    root, on = project / "out/sales", ("--set", engine)
    was = {name: stored(root / name) for name in ("forecasts", "update_checks", "overrides")}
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
    assert (checks[2], checks[4]) == ({None}, {"reuse", "refit"})  # its trees had no network
    assert set(stored(root / "forecast_accuracy")["agent_version"]) == {1, 2, 3}
    for name, rows in was.items():
        now = stored(root / name).query("agent_version <= 3")
        assert_same_rows(now[rows.columns].infer_objects(), rows, name)


def test_a_released_project_is_reviewed_in_its_first_update(tmp_path):
    def script(request):
        lowered = [0.95 * figure for figure in figures(briefing(request)["forecast"])]
        return call("conclude", forecast=lowered, remark="Lower.")

    project = unpacked("10be41b", tmp_path)
    (project / "notes.csv").write_text("Region,Measure,text\nSouth,Volume,Nothing is new here.\n")
    overrides = pd.read_csv(file := project / "overrides.csv")
    overrides.query("Region == 'North'").to_csv(file, index=False)  # one would rule out a revision
    with ScriptedLlm(script) as server:
        told = f"llm={json.dumps(server.settings())}", "notes=notes.csv", "llm_events=apply"
        assert run(project, "update", *(f"--set={setting}" for setting in told)) == 0
    assert run(project, "compare", "--against", "Board") == 0
    bridge = stored(project / "out/sales/bridge").query("combo == 'South--Volume'")
    assert bridge["review"].notna().all()
    assert bridge["review"].min() < 0


@pytest.mark.slow
def test_a_released_project_takes_attributes(tmp_path):
    project = unpacked("10be41b", tmp_path)
    (project / "zones.csv").write_text("Region,Zone\nNorth,Cold\n")
    zones = ("--set", "attributes=zones.csv")
    assert run(project, "update", *zones) == run(project, "compare", *zones) == 0
    assert run(project, "report", project / "report.html", *zones) == 0
    now = stored(project / "out/sales/current_forecast")
    assert set(now.query("Region == 'North'")["Zone"]) == {"Cold"}
    assert set(stored(project / "out/sales/forecast_accuracy")["agent_version"]) == {1, 2}


def test_a_released_plan_goes_on_with_its_events_budget_overrides_and_label(tmp_path, engine):
    project = unpacked("10be41b", tmp_path)
    root = project / "out/sales"
    assert run(project, "update", "--set", engine, "--set", "mirror_to=copies") == 0
    assert set(stored(root / "update_checks").query("agent_version == 3")["action"]) == {"refitted"}
    forecast = stored(root / "current_forecast").astype({"date": str}).set_index(["combo", "date"])
    assert forecast.loc[("North--Volume", "2025-01-01"), "forecast"] == pytest.approx(520)
    lowered = (forecast["forecast"] / forecast["model_forecast"])["South--Volume"].sort_index()
    assert lowered.tolist() == pytest.approx([0.9, 0.9, 1])
    for name in ("events", "budget"):
        assert stored(root / name).groupby("agent_version").size().nunique() == 1
    assert set(stored(root / "forecast_accuracy")["agent_version"]) == {1, 2}
    copied = pd.read_parquet(project / "copies/sales/version_3/runs.parquet")
    assert copied[["status", "format_version"]].to_numpy().tolist() == [["complete", 2]]
    assert run(project, "compare", "--against", "Board") == 0
    assert run(project, "scenarios") == 0


@pytest.mark.slow
def test_a_released_plan_is_mirrored_and_its_request_makes_one_more_version(tmp_path, capsys):
    project = unpacked("10be41b", tmp_path)
    more = ("--set", "hist_end_date=2024-11-01", "--set", "mirror_to=copies")
    assert run(project, "publish", "--agent-version", 2, *more) == 0
    assert run(project, "update", *more) == 0
    assert "Version 3 of sales is complete" in capsys.readouterr().out
    for command in ("update", "reconcile"):
        assert run(project, command, *more) == 0
        assert "The forecast is up to date" in capsys.readouterr().out
    copied = pd.read_csv(project / "copies/sales/version_2/forecast.csv")
    pd.testing.assert_frame_equal(copied, pd.read_csv(project / "forecast.csv"))
    assert main(["reconcile", str(project / "plans.yaml"), *more]) == 0
    copied = pd.read_parquet(project / "copies/plans/version_1/model_summaries.parquet")
    assert set(copied["model"]) == {"airline", "ensemble"}


@pytest.mark.parametrize(
    ("release", "combo", "figure"),
    [("ddb05a5", "North--Bikes", 250), ("10be41b", "North--Volume", 520)],
)
def test_released_overrides_stay_in_force_with_no_file(tmp_path, release, combo, figure):
    project = unpacked(release, tmp_path)
    assert run(project, "update", "--set", "overrides=null") == 0
    forecast = stored(project / "out/sales/current_forecast").query("horizon == 1")
    assert forecast.set_index("combo")["forecast"][combo] == pytest.approx(figure)
    ids = [
        stored(project / "out/sales" / table).query(where).groupby("agent_version")[name].agg(set)
        for table, where, name in (
            ("statements", "kind == 'override'", "statement"),
            ("overrides", "status == 'applied'", "override"),
        )
    ]
    assert ids[0].to_dict() == ids[1].to_dict() == dict.fromkeys(ids[0].index, ids[0].iloc[-1])


def test_a_released_project_holds_bad_data(project):
    history = pd.read_csv(project / "history.csv")
    history.assign(Amount=history["Amount"] * 1000).to_csv(project / "history.csv", index=False)
    assert run(project, "update") == 3
    assert set(stored(project / "out/sales/current_forecast")["agent_version"]) == {3}
