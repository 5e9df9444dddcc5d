"""Events through whole jobs, on both engines. One project meets every situation."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from combocast.cli.main import main
from support.events import QUICK, forecasts_of, sheet, steady
from support.jobs import assert_same_tables
from support.notes import claim, concluding, notes_of
from support.projects import agent_for, long_table, table_of
from support.scripted_llm import ScriptedLlm
from support.updates import before, copy_of, rows_of

X = np.nan
SERIES = {
    "rise": np.append(np.full(45, 100.0), [105] * 3),
    "old": np.append(steady(400, 45), [X] * 3),
    "new": steady(400, 3),
    "whole": np.append(steady(200, 45, 1), [X] * 3),
    "part 1": steady(150, 3),
    "part 2": steady(50, 3),
    "stock": np.append(np.full(45, 20.0), [0] * 3),
    "plain": steady(300, seed=2),
    "novel": np.append(np.full(46, X), [70, 70]),
    "blank": np.full(48, X),
}
DATA = long_table(SERIES).query("value.notna() or id == 'blank'")
EARLY = """id,kind,start,end,percent,from,reason
    rise,level_change,2024-10,,5,,Rates
    novel,launch,2024-11,,25,plain,
    plain,one_off,2024-11,,30,,Wishful"""
LATER = f"""{EARLY}
    stock,constrained,2024-10,2024-12,,,
    new,renamed,2024-10,,,old,
    part 1,renamed,2024-10,,75,whole,
    part 2,renamed,2024-10,,25,whole,"""
OVERRIDES = """id,date,end_date,value,percent,reason
    blank,2025-01,2025-02,15,,First orders
    stock,2025-04,2025-06,,50,Fair
    stock,2025-06,,,10,Price
    rise,FY2025 Q2,,330,,Target"""
SETTINGS = {**QUICK, "hierarchy": ["id"]}


def job(run, folder, data, events, **settings):
    agent = agent_for(folder, data, **SETTINGS | settings, events=sheet(events))
    return agent, str(run(agent))


def updated_in(folder, **settings):
    sheet(OVERRIDES).to_csv(folder / "overrides.csv", index=False)
    overrides = folder / "overrides.csv"
    return job(combocast.update_forecast, folder, DATA, LATER, overrides=overrides, **settings)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    return job(combocast.iterate_forecast, folder, before(DATA, 3), EARLY)[0]


@pytest.fixture(scope="module")
def updated(searched, tmp_path_factory):
    return updated_in(copy_of(searched, tmp_path_factory.mktemp("updated")))


def assert_right(agent):
    found = forecasts_of(agent)
    assert set(found.index) == set(SERIES) - {"old", "whole"}
    assert found.loc["rise"].tolist() == pytest.approx([105] * 3 + [110] * 3, rel=0.002)
    assert found.loc["stock"].tolist() == pytest.approx([20, 20, 20, 30, 30, 33])
    assert found.loc["blank"].tolist() == [15, 15, 0, 0, 0, 0]
    levels = found.loc[["new", "part 1", "part 2", "novel"]].mean(axis=1)
    assert levels.tolist() == pytest.approx([400, 150, 50, 70], rel=0.03)


def test_every_series_gets_its_right_forecast(updated):
    assert_right(updated[0])


@pytest.mark.slow
@pytest.mark.spark
def test_spark_gives_the_same_from_the_command_line_and_reads_a_note(searched, spark, tmp_path):
    text = "An order for 60 ships in February."
    order = claim("one_off", "2025-02", text, amount=60, per="total")
    files = {"input_data": DATA, "events": sheet(LATER), "overrides": sheet(OVERRIDES)}
    files["lead_time"] = sheet("id,lead_time\nplain,2\nnovel,1.5")
    for name, rows in (files | {"notes": notes_of((None, text))}).items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    route = {"routes": [{"note": 1, "series": ["plain"]}]}
    with ScriptedLlm(concluding(reader=route, plain={"events": [order]})) as server:
        settings = searched.settings.model_dump(mode="json", exclude_defaults=True)
        settings |= {name: f"{name}.csv" for name in (*files, "notes")}
        settings |= {"llm": server.settings(), "llm_events": "apply", "quantiles": [0.9]}
        for engine in ("local", "spark"):
            place = {"path": str(copy_of(searched, tmp_path / engine)), "engine": engine}
            (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings | place))
            assert main(["update", str(tmp_path / "settings.yaml")]) == 0
    agent = agent_for(tmp_path / "spark", DATA, **SETTINGS)
    assert_right(agent)
    assert forecasts_of(agent).loc["plain", 2] == pytest.approx(360, rel=0.02)
    same = assert_same_tables(tmp_path / "spark/test", tmp_path / "local/test")
    assert {"events", "forecast_accuracy", "proposed_events", "llm_forecasts"} <= same
    assert {"forecast_quantiles", "lead_time_demand"} <= same


def test_a_total_neither_takes_an_event_back_nor_spreads_it(searched):
    found = forecasts_of(searched)
    assert found.loc["plain", [1, 2, 3]].tolist() == pytest.approx([300, 390, 300], rel=0.02)
    assert found.loc["novel", [1, 2, 3]].tolist() == pytest.approx([0, 75, 75], rel=0.02)
    assert found.loc["old"].tolist() == pytest.approx([400] * 6, rel=0.01)


def test_an_interval_widens_for_a_size_that_was_guessed(searched):
    rows = rows_of(searched, "reconciled_forecasts", 1)
    widths = (rows["hi_80"] - rows["forecast"]).groupby("combo").apply(list)
    assert widths["plain"][1] > 4 * widths["plain"][2] > 0
    assert widths["(all)"][1] > widths["plain"][1]
    assert widths["novel"][0] == 0 < 30 < widths["novel"][1]


def test_the_components_name_each_event_and_add_up(searched, updated):
    parts = rows_of(searched, "forecast_components", 1).query("component == 'level_change: Rates'")
    assert parts["amount"].tolist() == pytest.approx([5] * 6)
    added = rows_of(updated[0], "forecast_components", 2).groupby(["combo", "date"])["amount"].sum()
    assert added.tolist() == pytest.approx(rows_of(updated[0], "forecasts", 2)["forecast"].tolist())


def test_choices_issued_forecasts_and_fiscal_totals_follow_a_rename(updated):
    agent, _ = updated
    actions = rows_of(agent, "update_checks", 2)["action"]
    assert set(actions[["new", "part 1", "part 2"]]) == {"refitted"}
    assert "vanished" not in set(actions)
    scored = rows_of(agent, "forecast_accuracy", 1)
    assert scored.loc[["new", "part 2"], "forecast"].tolist() == pytest.approx(
        [400] * 3 + [50] * 3, rel=0.02
    )
    totals = rows_of(agent, "forecast_totals", 2).query("period == 'year'")
    assert totals.loc["new", "last_year"] == pytest.approx(6 * 400, rel=0.02)


def test_the_track_record_shows_which_events_helped(updated):
    agent, summary = updated
    scored = rows_of(agent, "forecast_accuracy", 1).dropna(subset="events")
    gains = scored.groupby("events")["event_value_added"].sum().to_dict()
    assert gains == pytest.approx({"level_change: Rates": 15, "one_off: Wishful": -90}, rel=0.15)
    by_reason = rows_of(agent, "statement_accuracy", 1).groupby("reason")["value_added"].sum()
    assert by_reason.tolist() == pytest.approx(list(gains.values()))
    assert re.search(r"Helped: +level_change 'Rates' .* cut the error by 15", summary)
    assert re.search(r"Hurt: +one_off 'Wishful' .* raised the error", summary)


def test_each_version_stores_its_events_and_a_report_opens(updated, tmp_path):
    from support.reports import report_of

    folder = copy_of(updated[0], tmp_path)
    agent = agent_for(folder, DATA, **SETTINGS, quantiles=[0.3])
    combocast.reconcile_forecast(agent)
    assert table_of(agent, "events").groupby("agent_version").size().tolist() == [3, 7, 7]
    assert "novel" in report_of(agent, 2).html


def test_the_gate_stops_a_double_count_and_prints_the_rows_that_end_it(searched, tmp_path):
    folder = copy_of(searched, tmp_path)
    with pytest.raises(combocast.HeldError, match="max_double_count") as held:
        job(combocast.update_forecast, folder, DATA, EARLY)
    pasted = re.search(
        r"\n(id,kind,start,percent,from\n.*?)\n(- |If the)", str(held.value), re.DOTALL
    )
    events = pd.concat([sheet(EARLY), sheet(pasted[1])]).to_csv(index=False)
    agent, summary = job(combocast.update_forecast, folder, DATA, events)
    assert forecasts_of(agent).loc[["new", "part 1", "part 2"], 1].sum() == pytest.approx(
        600, rel=0.03
    )
    assert "Likely renames" not in summary
    assert "\nstock,constrained,2024-10-01,2024-12-01," in summary


@pytest.mark.slow
def test_a_shock_that_is_stated_passes_the_gate_and_events_are_not_dropped_in_silence(
    tmp_path, caplog
):
    data = long_table({"a": np.append(steady(100, 47), 30)})
    combocast.iterate_forecast(agent_for(tmp_path, before(data, 1), **QUICK))
    with pytest.raises(combocast.HeldError, match="say so in `events`"):
        combocast.update_forecast(agent_for(tmp_path, data, **QUICK))
    small = sheet("kind,start,percent\nlevel_change,2024-12,2")
    with pytest.raises(combocast.HeldError, match="max_surprise"):
        combocast.update_forecast(agent_for(tmp_path, data, **QUICK, events=small))
    agent = agent_for(tmp_path, data, **QUICK, events=sheet("kind,start\nlevel_change,2024-12"))
    combocast.update_forecast(agent)
    assert forecasts_of(agent).loc["a"].tolist() == pytest.approx([30] * 6, rel=0.05)
    assert "nothing was run" in str(combocast.update_forecast(agent))
    combocast.update_forecast(agent_for(tmp_path, data, **QUICK, gate="off"))
    assert "Dropped 1 event of version 4" in caplog.text
