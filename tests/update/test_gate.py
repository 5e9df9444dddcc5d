"""Bad upstream data is held, and there is a way back from a version that was published."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from support.jobs import assert_same_rows, settings_file
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.updates import before, copy_of, current_version, rows_of, run_update

pytestmark = pytest.mark.slow

QUICK = {"models_to_run": ["theta"], "max_combo_seconds": 0}
LATER = long_table({name: seasonal(50, seed) for seed, name in enumerate("abcdef")}, "2025-02-01")
GOOD = before(LATER, 1).reset_index(drop=True)  # 294 rows: one month more than was searched
LAST = GOOD["Date"] == "2025-01-01"


def scaled(rows, factor):
    return GOOD.assign(value=GOOD["value"].mask(rows, GOOD["value"] * factor))


STRAY = pd.DataFrame({"id": ["c"], "Date": [pd.Timestamp("2026-01-01")], "value": [110.0]})
DAMAGE = {
    "a new cell": (
        scaled(LAST & (GOOD["id"] == "b"), 1000),
        {},
        r"'b' on 2025-01-01 is .*surprise",
    ),
    "an old cell": (scaled(GOOD.index == 60, 1000), {}, r"'b' on 2021-12-01 was .*restatement"),
    "all values": (scaled(GOOD.index >= 0, 1000), {}, r"Past values changed.*forecast_change"),
    "case": (GOOD.assign(id=GOOD["id"].str.upper()), {}, r"100% of the volume.*case or spaces"),
    "a third of each value": (scaled(LAST, 1 / 3), {}, r"actuals for 2025-01-01.*hist_end_date"),
    "a third of the rows": (
        GOOD[~LAST | (GOOD["id"] < "c")],
        {},
        r"no value for 2025-01-01: '[c-f]",
    ),
    "cut off": (GOOD[:60], {}, r"Series with 8\d% of the volume have no forecast"),
    "spaces": (
        GOOD.assign(id=GOOD["id"].mask(LAST, GOOD["id"] + " ")),
        {"similar_keys": "keep"},
        r"'. '.*or spaces",
    ),
    "a stray row": (pd.concat([GOOD, STRAY]), {}, r"2025-02-01 to 2025-12-01.*stray row in 'c'"),
    "a late end": (GOOD, {"hist_end_date": "2025-04-01"}, r"2025-02-01 to 2025-04-01.*past the"),
    "recent rows": (GOOD[GOOD["Date"] >= "2023-08"], {}, r"108 values, where version 1 had 288"),
}
AT_FAULT = {  # where it is not all of them
    "a new cell": "b",
    "an old cell": "b",
    "case": "abcdefABCDEF",
    "a third of the rows": "cdef",
    "cut off": "bcdef",
    "spaces": [*"abcdef", *(f"{name} " for name in "abcdef")],
    "a stray row": "c",
}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("searched"), before(GOOD, 1), **QUICK)


@pytest.fixture(scope="module")
def undamaged(searched, tmp_path_factory):
    """Two ordinary months."""
    folder = copy_of(searched, tmp_path_factory.mktemp("undamaged"))
    run_update(folder, GOOD, **QUICK)
    return run_update(folder, LATER, **QUICK)[0]


def statuses(agent):
    return table_of(agent, "runs").sort_values("agent_version")["status"].tolist()


def assert_same_version(agent, version, expected, expected_version):
    for table in ("forecasts", "best_runs", "update_checks"):
        found = rows_of(agent, table, version).reset_index().infer_objects()
        assert_same_rows(found, rows_of(expected, table, expected_version).reset_index(), table)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_held_with_its_cause_and_publish_goes_there_and_back(searched, tmp_path, damage):
    data, settings, cause = DAMAGE[damage]
    agent = agent_for(copy_of(searched, tmp_path), data, **QUICK, **settings)
    good = table_of(agent, "current_forecast")
    with pytest.raises(combocast.HeldError, match=f"(?s)Version 2 is held.*{cause}") as held:
        combocast.update_forecast(agent)
    assert held.value.agent_version == 2
    assert statuses(agent) == ["complete", "held"]
    assert current_version(agent) == 1
    assert not (tmp_path / "test/forecast_accuracy").exists()
    named = rows_of(agent, "attention", 2)
    assert named.index.tolist() == named["id"].tolist() == sorted(AT_FAULT.get(damage, "abcdef"))

    combocast.publish_forecast(agent)
    assert current_version(agent) == 2
    combocast.publish_forecast(agent, agent_version=1)
    assert statuses(agent) == ["complete", "withdrawn"]
    assert_same_rows(table_of(agent, "current_forecast"), good, "current_forecast")
    assert table_of(agent, "forecast_accuracy").empty


def test_late_postings_and_noisy_series_are_not_blamed_beside_a_fault(tmp_path):
    series = {f"s{at}": seasonal(49, at, noise=5 + at) for at in range(30)}
    run_project(tmp_path, before(long_table(series), 1), **QUICK)
    for values in series.values():
        values[-2] *= 1.02
    series["s3"][-1] *= 1000
    series["s9"][-1] *= 100
    series["s20"][10] *= 100
    agent = agent_for(tmp_path, long_table(series), **QUICK)
    with pytest.raises(combocast.HeldError):
        combocast.update_forecast(agent)
    assert set(rows_of(agent, "attention", 2).index) == {"s3", "s9", "s20"}


def test_a_past_month_is_restated_even_if_its_total_and_its_values_stay(tmp_path):
    small, large = seasonal(49, 0), 10 * seasonal(49, 1)
    run_project(tmp_path, before(long_table({"small": small, "large": large}), 1), **QUICK)
    small[10], large[10] = large[10], small[10]
    agent = agent_for(tmp_path, long_table({"small": small, "large": large}), **QUICK)
    with pytest.raises(combocast.HeldError, match="Past values changed"):
        combocast.update_forecast(agent)
    assert set(rows_of(agent, "attention", 2).index) == {"small", "large"}


def test_ordinary_months_pass(undamaged):
    assert statuses(undamaged) == ["complete"] * 3
    assert table_of(undamaged, "runs")["findings"].isna().all()


def test_a_search_is_held_too_unless_it_is_of_another_measure(searched, tmp_path):
    data = scaled(GOOD.index >= 0, 1000)
    folder = copy_of(searched, tmp_path)
    with pytest.raises(combocast.HeldError, match="Past values changed"):
        run_project(folder, data, **QUICK, overwrite=True)
    with pytest.raises(combocast.HeldError, match="ends on 2024-11-01, where version 1's"):
        run_project(folder, before(GOOD, 2), **QUICK, overwrite=True)
    assert rows_of(agent_for(folder, data), "attention", 3).index.tolist() == [*"abcdef"]
    grams = data.rename(columns={"value": "grams"})
    agent = run_project(folder, grams, **QUICK, overwrite=True, target_variable="grams")
    assert statuses(agent) == ["complete", "held", "held", "complete"]


def test_the_command_exits_with_3_each_time_until_a_limit_is_raised(searched, tmp_path, capsys):
    copy_of(searched, tmp_path / "out")
    data = GOOD[GOOD["id"] != "f"]
    file = str(settings_file(tmp_path, data, **QUICK, num_cores=1, mlflow={"enabled": False}))
    for _ in ("the job", "the scheduler's retry"):
        assert main(["update", file]) == 3
        assert "'f'" in (said := capsys.readouterr().err)
        assert "combocast publish SETTINGS --agent-version 2" in said
    assert main(["export", file, str(tmp_path / "held.csv"), "--agent-version", "2"]) == 0
    assert main(["update", file, "--set", "gate.max_lost_volume=0.1"]) == 3
    assert main(["update", file, "--set", "gate.max_lost_volume=off"]) == 0
    assert main(["publish", file, "--agent-version", "1"]) == 0
    assert main(["update", file, "--set", "gate=off"]) == 3
    assert "It was withdrawn" in capsys.readouterr().err
    assert main(["publish", file, "--agent-version", "9"]) == 2
    assert main(["publish", file, "--agent-version", "2"]) == 0
    agent = agent_for(tmp_path / "out", data)
    assert (statuses(agent), current_version(agent)) == (["complete", "complete"], 2)


def test_a_period_that_is_excluded_is_no_surprise(searched, tmp_path):
    closed = {"exclude_periods": [{"start": "2025-01-01"}]}
    agent, _ = run_update(copy_of(searched, tmp_path), scaled(LAST, 0.1), **QUICK, **closed)
    assert current_version(agent) == 2


@pytest.mark.parametrize(
    ("damage", "fate"),
    [
        ("cut off", "held"),
        ("a new cell", "gone back on"),
        ("a new cell", "corrected"),
        ("cut off", "corrected a month later"),
    ],
)
def test_a_bad_version_leaves_no_trace(searched, undamaged, tmp_path, damage, fate):
    folder = copy_of(searched, tmp_path)
    if fate == "held":
        with pytest.raises(combocast.HeldError):
            run_update(folder, DAMAGE[damage][0], **QUICK)
    else:
        agent, _ = run_update(folder, DAMAGE[damage][0], **QUICK, gate="warn")
    if fate == "gone back on":
        combocast.publish_forecast(agent, 1)
    if fate == "corrected a month later":
        expected = run_update(copy_of(searched, tmp_path / "direct"), LATER, **QUICK)[0]
        agent, _ = run_update(folder, LATER, **QUICK)
        assert_same_version(agent, 3, expected, 2)
    else:
        run_update(folder, GOOD, **QUICK)
        agent, _ = run_update(folder, LATER, **QUICK)
        assert_same_version(agent, 4, undamaged, 3)
        scored = (table_of(one, "forecast_accuracy")["error"] for one in (agent, undamaged))
        np.testing.assert_allclose(*map(sorted, scored))
    assert statuses(agent)[1] == ("held" if fate == "held" else "withdrawn")


def test_a_slip_too_small_for_the_gate_leaves_the_baseline_once_corrected(searched, tmp_path):
    folder = copy_of(searched, tmp_path)
    run_update(folder, scaled(LAST & (GOOD["id"] == "b"), 1.7), **QUICK)
    agent, _ = run_update(folder, LATER, **QUICK)
    tested = rows_of(agent, "backtests", 1).query("is_best").loc["b"]
    first = (tested["forecast"] - tested["actual"]).abs().sum() / tested["actual"].sum()
    assert rows_of(agent, "update_checks", 3).loc["b", "baseline_wmape"] == pytest.approx(first)


@pytest.mark.parametrize("settings", [{}, {"hist_end_date": "2024-12-01"}], ids=["file", "advice"])
def test_after_a_warning_the_old_history_brings_the_old_forecast_back(
    searched, tmp_path, caplog, settings
):
    folder, partial = copy_of(searched, tmp_path), scaled(LAST, 1 / 3)
    run_update(folder, partial, **QUICK, gate="warn")
    assert "set `gate: hold`" in caplog.text
    agent, summary = run_update(
        folder, partial if settings else before(GOOD, 1), **QUICK, **settings
    )
    assert summary["Withdrawn"].startswith("version 2")
    np.testing.assert_allclose(
        combocast.get_agent_forecast(agent)["forecast"],
        combocast.get_agent_forecast(searched)["forecast"],
        rtol=1e-3,
    )


def test_an_accepted_shock_stays_and_an_old_file_does_not_undo_it(searched, tmp_path):
    folder = copy_of(searched, tmp_path)
    with pytest.raises(combocast.HeldError):
        run_update(folder, scaled(LAST, 0.5), **QUICK)
    combocast.publish_forecast(agent_for(folder, GOOD, **QUICK))
    with pytest.raises(combocast.UserError, match="publish SETTINGS --agent-version 1"):
        run_update(folder, before(GOOD, 1), **QUICK)
    next_month = pd.concat([scaled(LAST, 0.5), LATER[LATER["Date"] == "2025-02-01"]])
    agent, _ = run_update(folder, next_month, **QUICK, gate={"max_surprise": None})
    assert statuses(agent) == ["complete"] * 3
    assert len(rows_of(agent, "forecast_accuracy", 2)) == 6


def test_going_back_and_forth_loses_nothing_even_after_tidying(undamaged, tmp_path, monkeypatch):
    monkeypatch.setattr("combocast.project.tidying._TIDY_EVERY", 1)
    agent = agent_for(copy_of(undamaged, tmp_path), LATER, **QUICK)
    override = pd.DataFrame([{"id": "a", "date": "2025-04-01", "percent": 10}])
    combocast.reconcile_forecast(agent, overrides=override)
    combocast.publish_forecast(agent, 1)
    assert statuses(agent) == ["complete", "withdrawn", "withdrawn", "withdrawn"]
    combocast.publish_forecast(agent, 3)
    assert statuses(agent) == ["complete", "complete", "complete", "withdrawn"]
    for table in ("current_forecast", "forecast_accuracy"):
        assert_same_rows(table_of(agent, table), table_of(undamaged, table), table)
    combocast.publish_forecast(agent, 2)
    run_update(tmp_path, LATER, **QUICK, seed=1)
    assert_same_version(agent, 5, undamaged, 3)
    run_update(tmp_path, LATER, **QUICK, seed=1, keep_versions=1)
    assert statuses(agent) == ["dropped", "dropped", "discarded", "discarded", "complete"]
    assert set(table_of(agent, "forecasts")["agent_version"]) == {1, 2, 5}


@pytest.mark.spark
def test_spark_finds_what_the_local_engine_finds_and_goes_back(searched, spark, tmp_path):
    respelt = DAMAGE["spaces"][0]
    worst = pd.concat([respelt[respelt["id"] > "b"], STRAY]).eval("value = value * 1000")
    said, named = set(), []
    for engine in ("local", "spark"):
        folder = copy_of(searched, tmp_path / engine)
        settings = {**QUICK, **DAMAGE["spaces"][1], "engine": engine}
        agent = agent_for(folder, worst[worst["Date"] > "2022-12"], **settings)
        with pytest.raises(combocast.HeldError) as held:
            combocast.update_forecast(agent)
        said.add(str(held.value))
        named.append(rows_of(agent, "attention", 2).reset_index())
    assert len(said) == 1
    assert_same_rows(*named, "attention")
    combocast.publish_forecast(agent)
    combocast.publish_forecast(agent, 1)
    assert (statuses(agent), current_version(agent)) == (["complete", "withdrawn"], 1)
