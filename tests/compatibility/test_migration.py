"""Older stored forms are read as today's, and the first commit stores them so."""

import json
import re
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

import combocast
from combocast.cli import main
from combocast.project.claim import claimed
from combocast.project.runs import all_runs, earlier_runs
from combocast.runtime import open_runtime
from combocast.runtime.local import LocalRuntime
from combocast.settings import load_settings
from combocast.storage.delta import open_table, read_table
from combocast.tables.catalogue import TABLES
from combocast.tables.comparing import PARTS
from combocast.tables.results import FORMAT_VERSION
from support.events import QUICK
from support.jobs import assert_same_rows, settings_file, stored
from support.projects import long_table, seasonal
from support.releases import unpacked

PROJECTS = [("ddb05a5", "settings"), ("10be41b", "settings"), ("10be41b", "plans")]
_ARIMA = re.compile(r'(^|")arima(?=$|["(])')
_OF_THE_FORMAT = ["format_version", "settings", "layout"]


def settings_of(folder, release, name="settings", *overrides):
    return load_settings(unpacked(release, folder) / f"{name}.yaml", list(overrides))


def root_of(folder, settings):
    return folder / "out" / settings.project_name


def stored_tables(root):
    return {name: stored(root / name) for name in TABLES if (root / name).exists()}


def shown_tables(settings):
    with open_runtime(settings) as runtime:
        names = filter(runtime.exists, TABLES)
        return {name: runtime.collect(runtime.read(name)) for name in names}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        assert_same_rows(found[name], expected[name], name)


def commit(runtime):
    """One that changes nothing."""
    runtime.keep_only("runs", range(9))


def migrate(settings):
    with open_runtime(settings) as runtime, claimed(runtime, settings.claim, "test"):
        commit(runtime)


@contextmanager
def editing(table):
    schema, rows = read_table(str(table)).schema, stored(table)
    yield rows
    write_deltalake(table, pa.Table.from_pandas(rows, schema), mode="overwrite")


def _renamed(cell):
    return _ARIMA.sub(r"\1airline", cell) if isinstance(cell, str) else cell


@pytest.mark.parametrize(("release", "name"), PROJECTS)
def test_every_stored_value_is_shown_and_then_stored_as_shown(tmp_path, release, name):
    settings = settings_of(tmp_path, release, name)
    root = root_of(tmp_path, settings)
    before, shown = stored_tables(root), shown_tables(settings)
    for table, rows in before.items():
        rows = rows.rename(columns={"Scenario": "key_Scenario"})
        rows = rows.drop(columns=_OF_THE_FORMAT if table == "runs" else [])
        assert set(shown[table]) >= set(TABLES[table].columns)
        assert_same_rows(shown[table][rows.columns].map(_renamed), rows.map(_renamed), table)
        assert not shown[table].map(lambda cell: bool(_ARIMA.search(str(cell)))).any(axis=None)
    for old, new in zip(
        *(one["runs"].sort_values("agent_version")["settings"] for one in (before, shown)),
        strict=True,
    ):
        assert json.loads(new).items() >= json.loads(_renamed(old)).items()

    migrate(settings)
    assert_same(stored_tables(root), shown)
    assert set(stored(root / "runs")["format_version"]) == {FORMAT_VERSION}
    assert all(open_table(str(root / table)).protocol()[:2] == (1, 2) for table in shown)
    with open_runtime(settings) as runtime:
        assert type(runtime) is LocalRuntime


@pytest.mark.parametrize(
    ("release", "name"), [pytest.param(*PROJECTS[0], marks=pytest.mark.slow), PROJECTS[2]]
)
def test_a_kill_at_each_commit_changes_nothing_that_is_read_or_stored(tmp_path, release, name):
    settings = settings_of(tmp_path, release, name)
    expected, made, allowed, last = shown_tables(settings), [], 1, None

    def die(table):
        if len(made) == allowed:
            raise KeyboardInterrupt
        made.append(table)

    kills = 0
    while made[-1:] != ["runs"]:
        # These are made each time.
        allowed += made == last and set(made) <= {"statements", "forecast_components"}
        last, made = made, []
        with open_runtime(settings) as runtime, pytest.raises(KeyboardInterrupt):
            runtime.before_commit = die
            commit(runtime)
        with open_runtime(settings) as runtime:
            rows = runtime.collect(runtime.read(made[-1]))
        assert_same_rows(rows, expected[made[-1]], made[-1])
        kills += 1
        assert kills < 100, "the migration makes no progress"
    assert kills > 8
    assert_same(stored_tables(root_of(tmp_path, settings)), expected)


def test_a_job_that_waited_for_the_claim_leaves_what_the_other_job_stored(tmp_path):
    settings = settings_of(tmp_path, "10be41b", "plans")
    root = root_of(tmp_path, settings)
    with open_runtime(settings) as waiting:
        waiting.collect(waiting.read("best_runs"))
        only = ("--set", "models_to_run=[arima]", "--set", "max_iter=0", "--set", "effort=fast")
        assert main(["iterate", str(tmp_path / "plans.yaml"), *only]) == 0
        expected = stored_tables(root)
        with claimed(waiting, settings.claim, "test"):
            commit(waiting)
    assert_same(stored_tables(root), expected)
    models = expected["model_summaries"].groupby("agent_version")["model"].agg(set)
    assert (models[1], "arima" in models[2]) == ({"airline", "ensemble"}, True)


def test_a_project_that_another_job_holds_is_read_and_not_migrated(tmp_path, capsys):
    settings, file = settings_of(tmp_path, "10be41b", "plans"), str(tmp_path / "plans.yaml")
    with open_runtime(settings) as other, claimed(other, settings.claim, "iterate"):
        assert main(["sql", file, "SELECT DISTINCT model FROM all_versions.model_summaries"]) == 0
        assert "airline" in capsys.readouterr().out
        assert main(["update", file, "--set", "claim.wait_minutes=0"]) == 1
    assert set(stored(root_of(tmp_path, settings) / "runs")["format_version"]) == {1}


def test_the_first_releases_versions_get_what_they_did_not_store(tmp_path):
    settings = settings_of(tmp_path, "ddb05a5")
    root = root_of(tmp_path, settings)
    with editing(root / "runs") as runs:
        runs["settings"] = runs["settings"].str.replace('year_start": 1', 'year_start": 7')
    with editing(root / "forecasts") as rows:
        rows.loc[rows["combo"] == "North--Parts", "lo_95"] = 1e-14
        rows.loc[rows["combo"] == "South--Parts", "lo_95"] = 1e-3
    migrate(settings)

    with open_runtime(settings) as runtime:
        runs = all_runs(runtime)
        assert earlier_runs(runtime, runs[2]) == runs[:2]
    assert (
        runs[0].read_layout().fiscal == settings.model_copy(update={"fiscal_year_start": 7}).fiscal
    )
    assert runs[0].read_settings().keys() == settings.decisive(with_defaults=True).keys()
    forecasts = stored(root / "forecasts")
    lows = forecasts.groupby("combo")["lo_95"].max()
    assert (lows["North--Parts"], lows["South--Parts"]) == (0, 1e-3)
    cell, parts = ["agent_version", "combo", "date"], stored(root / "forecast_components")
    pd.testing.assert_series_equal(
        parts.groupby(cell)["amount"].sum(),
        forecasts.groupby(cell)["forecast"].sum(),
        check_names=False,
    )
    overridden = parts.query("component == 'overrides'")
    assert overridden[["agent_version", "combo"]].to_numpy().tolist() == [[3, "North--Bikes"]]


def test_totals_that_were_not_known_are_blanked_and_an_old_bridge_still_adds_up(tmp_path):
    settings = settings_of(tmp_path, "10be41b")
    root = root_of(tmp_path, settings)
    # Fiscal 2025 starts in April 2024, so this cuts last year and its first quarter short.
    open_table(str(root / "input_data")).delete("agent_version = 1 AND date < '2023-05-01'")
    with editing(root / "forecast_totals") as rows:  # as if it had been skipped
        rows.loc[rows["combo"] == "South--Volume", "leaves_left_out"] = None
    migrate(settings)
    totals = stored(root / "forecast_totals").fillna({"fiscal_quarter": 0})
    blank = totals[totals["last_year"].isna()]
    assert set(zip(blank["agent_version"], blank["fiscal_quarter"], strict=True)) == {
        (1, 0),
        (1, 1),
    }
    assert blank["change"].isna().all()
    blank = totals[totals["total"].isna()]
    assert set(blank["combo"]) == {"South--Volume"}
    assert sorted(blank["fiscal_quarter"]) == [0, 0, 3, 3, 4, 4]
    assert blank["actual"].isna().tolist() == (blank["fiscal_quarter"] == 4).tolist()
    bridge = stored(root / "bridge")
    after = bridge[["total_before", *PARTS]].sum(axis=1, skipna=False)
    assert after.tolist() == pytest.approx(bridge["total_after"].tolist())


@pytest.mark.parametrize(
    ("written", "start", "end"),
    [
        ("2025-01-15 to 2026-06-30", "2025-01-01", "2026-06-01"),
        ("2025-01-01 to 9999-12-31", "2025-01-01", "never"),
        ("FY2025 Q4", "FY2025 Q4", None),
        ("FY2025 Q4 to FY2026 Q1", "FY2025 Q4", "FY2026 Q1"),
    ],
)
def test_an_override_keeps_its_dates_beyond_the_horizon(tmp_path, written, start, end):
    settings = settings_of(tmp_path, "10be41b")
    with editing(root_of(tmp_path, settings) / "_reconciled") as rows:
        rows["findings"] = rows["findings"].str.replace("2025-01-01 to 2025-02-01", written)
    with open_runtime(settings) as runtime:
        rows = runtime.collect(runtime.read("statements", 2)).set_index("reason")
    columns = ["combo", "start_period", "end_period", "percent"]
    assert rows.loc["Road works", columns].tolist() == ["South--Volume", start, end, -10]


def test_a_stored_choice_keeps_its_model_and_a_key_named_scenario_gets_scenarios(tmp_path):
    settings = settings_of(tmp_path, "10be41b", "plans")
    assert main(["update", str(tmp_path / "plans.yaml")]) == 0
    root = root_of(tmp_path, settings)
    assert set(stored(root / "update_checks")["action"]) == {"refitted"}
    models = stored(root / "model_summaries").groupby("agent_version")["model"].agg(set)
    assert models.tolist() == [{"airline", "ensemble"}] * 2

    agent = combocast.set_agent_info(combocast.set_project_info(**dict(settings)))
    assert set(combocast.get_agent_forecast(agent, agent_version=1)["Scenario"]) == {
        "Base",
        "Stretch",
    }
    target = pd.DataFrame({"Scenario": ["Base"], "date": ["2025-01-01"], "value": [7]})
    combocast.run_scenarios(agent, {"low": {"overrides": target}})
    low = combocast.get_scenario_forecasts(agent).query("forecast == 7")
    assert low[["scenario", "Scenario"]].to_numpy().tolist() == [["low", "Base"]]


@pytest.mark.parametrize("command", ["update", "reconcile"])
def test_a_version_whose_choices_are_gone_is_read_and_is_not_started_from(
    tmp_path, command, capsys
):
    """The first release tidied away those of all versions but the current one."""
    settings, file = settings_of(tmp_path, "ddb05a5"), str(tmp_path / "settings.yaml")
    for name in ("_series", "_outcomes"):
        open_table(str(root_of(tmp_path, settings) / name)).delete("agent_version < 3")
    assert main(["publish", file, "--agent-version", "2"]) == 0
    assert main(["export", file, str(tmp_path / "now.csv")]) == 0
    assert main([command, file, "--set", "overrides=overrides.csv"]) == 2
    assert "Version 2 has no rows in _outcomes" in capsys.readouterr().err


@pytest.mark.spark
@pytest.mark.slow
@pytest.mark.parametrize(("release", "name"), PROJECTS)
def test_tables_in_a_catalog_are_migrated_as_folders_are(tmp_path, spark, release, name):
    local, schema = settings_of(tmp_path, release, name), f"{name}_{release}"
    expected, prefix = shown_tables(local), f"{local.project_name}__"
    spark.sql(f"CREATE SCHEMA {schema} LOCATION '{tmp_path}/schema'")
    for table in root_of(tmp_path, local).iterdir():
        spark.sql(f"CREATE TABLE {schema}.{prefix}{table.name} USING delta LOCATION '{table}'")
    in_catalog = ["engine=spark", f"path=spark_catalog.{schema}"]
    migrate(load_settings(tmp_path / f"{name}.yaml", in_catalog))
    found = stored_tables(root_of(tmp_path, local))
    for made in (tmp_path / "schema").glob(f"{prefix}[!_]*"):
        found[made.name.removeprefix(prefix)] = stored(made)
    # A catalog's table keeps every column that it has had.
    assert_same(
        {table: rows.drop(columns="Scenario", errors="ignore") for table, rows in found.items()},
        expected,
    )


@pytest.mark.parametrize(("release", "version"), [("ddb05a5", 2), ("10be41b", 3)])
def test_an_update_that_an_earlier_release_left_unfinished_is_finished(tmp_path, release, version):
    """One with statements begins again, since they have other fingerprints."""
    root = root_of(tmp_path, settings_of(tmp_path, release))
    open_table(str(root / "runs")).delete("agent_version > 2")
    with editing(root / "runs") as runs:
        runs.loc[runs["agent_version"] == 2, "status"] = "running"
    file = str(tmp_path / "settings.yaml")
    assert main(["update", file, "--set", "hist_end_date=2024-11-01"]) == 0
    assert set(stored(root / "runs").query("status == 'complete'")["agent_version"]) == {1, version}
    assert set(stored(root / "current_forecast")["agent_version"]) == {version}


def test_the_scratch_tables_of_an_older_release_are_tidied(tmp_path):
    project = unpacked("10be41b", tmp_path)
    old = [project / "out/sales" / name for name in ("_panel_fits", "_carried", "_refits")]
    assert all(len(read_table(str(table))) for table in old)
    assert main(["update", str(project / "settings.yaml"), "--set", "keep_versions=1"]) == 0
    assert not any(len(read_table(str(table))) for table in old)


@pytest.mark.parametrize(("release", "name"), PROJECTS[:2])
def test_old_scores_gain_their_keys(tmp_path, release, name):
    settings = settings_of(tmp_path, release, name)
    keys, table = list(settings.combo_variables), root_of(tmp_path, settings) / "forecast_accuracy"
    before = stored(table)
    assert not set(keys) & set(before)
    migrate(settings)
    after = stored(table)
    assert len(after) == len(before) > 0
    assert after[keys].agg("--".join, axis="columns").tolist() == after["combo"].tolist()


@pytest.mark.parametrize(
    ("key", "in_scores", "elsewhere"),
    [
        ("Source", "Source", "Source"),
        ("Events", "key_Events", "Events"),
        ("Fiscal_Month", "key_Fiscal_Month", "key_Fiscal_Month"),
    ],
)
@pytest.mark.slow
def test_an_old_key_keeps_its_name_where_it_can(tmp_path, key, in_scores, elsewhere):
    root = root_of(tmp_path, settings_of(tmp_path, "10be41b"))
    for table in root.iterdir():
        rows = read_table(str(table))
        rows = rows.rename_columns([key if x == "Region" else x for x in rows.schema.names])
        write_deltalake(table, rows, mode="overwrite", schema_mode="overwrite")
    with editing(root / "runs") as runs:
        for name in ("layout", "settings"):
            runs[name] = runs[name].str.replace("Region", key)
    for file in [*tmp_path.glob("*.csv"), tmp_path / "settings.yaml"]:
        file.write_text(file.read_text().replace("Region", key))
    settings = load_settings(tmp_path / "settings.yaml")
    shown = shown_tables(settings)
    assert main(["update", str(tmp_path / "settings.yaml")]) == 0
    for tables in (shown, stored_tables(root)):
        assert set(tables["forecast_accuracy"][in_scores]) == {"North", "South"}
        for name in ("input_data", "forecasts", "forecast_totals"):
            assert set(tables[name][elsewhere].dropna()) == {"North", "South"}


def test_a_year_of_whole_weeks_keeps_its_figure_for_last_year(tmp_path):
    """History starts on Monday 2 January 2023, so it lacks a day of that year but no week."""
    data = long_table({"a": seasonal(102)}, "2024-12-09", "W-MON")
    file = settings_file(tmp_path, data, date_type="week", models_to_run=["theta"], **QUICK)
    assert main(["iterate", str(file)]) == 0
    with editing(tmp_path / "out/test/runs") as runs:
        runs["format_version"] = 1
    with editing(tmp_path / "out/test/forecast_totals") as totals:
        totals["last_year"] = 7.0
    migrate(load_settings(file))
    assert set(stored(tmp_path / "out/test/forecast_totals")["last_year"]) == {7}
