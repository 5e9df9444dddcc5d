"""Replays through whole jobs."""

import json
import logging

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.api.jobs import replay_forecast
from combocast.cli import main
from combocast.project import tidying
from combocast.tables.intervals import BOUNDS
from combocast.workflows import replay as workflow
from support.events import QUICK, sheet, steady
from support.jobs import assert_same_rows, settings_file, stored
from support.notes import PLAIN, claim, concluding, shops
from support.projects import agent_for, files_of, long_table, seasonal, table_of
from support.scripted_llm import ScriptedLlm

THETA = {"models_to_run": ["theta"], "forecast_horizon": 3, **QUICK}
SHOPS = {
    "combo_variables": ["Region", "Product"],
    "allow_hierarchical_forecast": True,
    "external_regressors": ["price", "weather"],
    "forecast_horizon": 3,
    **QUICK,
}
ORIGIN = pd.Timestamp("2024-09-01")
KNOWN = """
    Region,Product,kind,start,end,percent,amount,from,known_on,reason
    North,,level_change,2024-11,,20,,,2024-08-15,Prices
    South,Bikes,one_off,2024-03,,,,,,Fair
    South,Skates,launch,2024-10,,50,,South--Bikes,2024-09-01,
"""
HINDSIGHT = """
    North,Bikes,one_off,2024-10,,,500,,,Fleet
    South,Bells,closed,2024-09,2024-10,,,,,Flood
    South,,one_off,2024-12,,30,,,2024-10-01,Sale
"""
OVERRIDES = """
    Region,Product,date,amount,known_on
    South,,2024-12,40,2024-09-30
    North,Bells,2024-11,70,2024-10-01
    North,Bikes,2024-10,90,
"""


def panel(seed=0):
    """Until December 2024, with prices that are planned and weather that is not."""
    rng, parts = np.random.default_rng(seed), []
    for region in ("North", "South"):
        for product in ("Bikes", "Bells", "Locks"):
            price = rng.uniform(8, 12, 43)
            sales = np.append(seasonal(40, rng.integers(999)), [np.nan] * 3) * 10 / price
            rows = long_table({0: sales}, "2025-03-01").drop(columns="id")
            weather = rng.normal(size=43) + 0 * sales
            parts.append(rows.assign(Region=region, Product=product, price=price, weather=weather))
    return pd.concat(parts, ignore_index=True)


def replayed(folder, data, events, origins=1, every=3, **settings):
    sheet(OVERRIDES).to_csv(overrides := folder / "overrides.csv", index=False)
    agent = agent_for(folder, data, events=sheet(events), overrides=overrides, **SHOPS | settings)
    return replay_forecast(agent, origins, every=every)


@pytest.fixture(scope="module")
def september(tmp_path_factory):
    return replayed(tmp_path_factory.mktemp("replay"), panel(), KNOWN + HINDSIGHT.lstrip())


def ours(result):
    return result.table.query("source == 'combocast'")


def test_an_origin_equals_a_search_on_the_history_cut_there(september, tmp_path):
    cut = panel().query("Date <= '2024-12-01'")
    cut.loc[cut["Date"] > ORIGIN, ["value", "weather"]] = np.nan
    sheet(OVERRIDES).head(1).to_csv(file := tmp_path / "overrides.csv", index=False)
    agent = agent_for(tmp_path, cut, events=sheet(KNOWN), overrides=file, **SHOPS)
    combocast.iterate_forecast(agent)

    issued = table_of(agent, "reconciled_forecasts").astype({"date": "datetime64[ns]"})
    columns = ["combo", "Region", "Product", "level", "is_leaf", "date", "forecast", *BOUNDS]
    found, expected = (
        rows.sort_values(["combo", "date"], ignore_index=True) for rows in (ours(september), issued)
    )
    pd.testing.assert_frame_equal(found[columns], expected[columns], check_exact=True)
    assert "South--Skates" in set(found["combo"]) and set(found["origin"]) == {ORIGIN}

    parts = table_of(agent, "forecast_components").groupby("component")["amount"].sum()
    for _, level in found.groupby("level"):
        assert level["event_amount"].sum() == pytest.approx(parts["level_change: Prices"])
        assert level["override_amount"].sum() == pytest.approx(40)
        assert not level["review_amount"].any()
    assert "1 override, for want of a date" in str(september)


@pytest.mark.parametrize("seed", range(2))
def test_changing_later_data_changes_no_earlier_origin(september, tmp_path, seed):
    rng, data = np.random.default_rng(seed), panel()
    is_later = data["Date"] > ORIGIN
    data.loc[is_later, ["value", "weather"]] *= rng.uniform(-1, 30, (is_later.sum(), 2))
    data.loc[data["Date"] > "2024-12-01", "price"] *= 3
    data.loc[is_later & (data["Product"] == rng.choice(["Locks", "Bells"])), "value"] = np.nan
    newcomer = panel(9).tail(rng.integers(4, 7)).assign(Region="East", Product="Pumps")
    events = KNOWN + "East,Pumps,recurring,2024-12,,10,,,,Opening"
    changed = replayed(tmp_path, pd.concat([data, newcomer]), events)
    found, expected = (result.table.drop(columns="actual") for result in (changed, september))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert not changed.table["actual"].equals(september.table["actual"])


def test_actuals_naive_and_the_summary_agree_with_the_file(september):
    table = september.table.query("Product != 'Skates' and combo != 'South--Bells'")
    history = panel().set_index(["Region", "Product", "Date"])["value"]
    naive = table.query("is_leaf and source == 'seasonal_naive'")
    for row in naive.itertuples():
        assert row.actual == history[row.Region, row.Product, row.date]
        assert row.forecast == history[row.Region, row.Product, row.date - pd.DateOffset(years=1)]
    total = ours(september).query("Region.isna() and Product.isna()").set_index("date")["actual"]
    assert total.tolist() == pytest.approx(history.groupby("Date").sum()[total.index].tolist())
    scored = ours(september).query("is_leaf").dropna(subset="actual")
    wmape = (scored["forecast"] - scored["actual"]).abs().sum() / scored["actual"].sum()
    assert f"Our error per combo was {wmape:.1%}" in str(september) and len(naive) == 15


def test_renamed_and_ended_series_are_scored_under_todays_names(tmp_path, caplog):
    old, gone = (long_table({name: steady(100, 34)}, "2024-10-01") for name in ("old", "gone"))
    data = pd.concat([old, gone, long_table({"new": steady(100, 2), "b": steady(50, 36)})])
    events = """
        id,kind,start,from,known_on
        new,renamed,2024-11,old,
        b,one_off,2024-11,,2024-01-01
    """
    ended = [{"id": "gone"}]
    agent = agent_for(tmp_path, data, events=sheet(events), discontinued=ended, **THETA)
    with caplog.at_level(logging.WARNING):
        rows = ours(replay_forecast(agent, 1, every=3)).groupby("combo")
    assert rows["forecast"].mean().to_dict() == pytest.approx(
        {"b": 50, "gone": 100, "new": 100}, rel=0.05
    )
    assert rows["actual"].count().to_dict() == {"b": 3, "gone": 1, "new": 3}
    assert "2024-09-01 is without one_off in row" in caplog.text


def test_amounts_of_a_ratio_are_what_they_do_to_it(tmp_path):
    levels = {("a", "sales"): 100, ("a", "cost"): 50, ("b", "sales"): 300, ("b", "cost"): 150}
    data = pd.concat(
        long_table({shop: np.full(36, level)}).assign(line=line)
        for (shop, line), level in levels.items()
    )
    events = sheet("id,line,kind,start,amount,known_on\na,cost,one_off,2024-12,40,2024-01-01")
    measures = {"measure_variable": "line", "measures": {"share": {"formula": "cost / sales"}}}
    keys = {"combo_variables": ["id", "line"], "hierarchy": ["id"]}
    agent = agent_for(tmp_path, data, events=events, **THETA | measures | keys)
    added = ours(replay_forecast(agent, 1)).query("horizon == 1").set_index("combo")["event_amount"]
    expected = {"a--cost": 40, "a--share": 0.4, "(all)--cost": 40, "(all)--share": 0.1}
    assert added[added != 0].to_dict() == pytest.approx(expected)


def test_it_resumes_repeats_nothing_and_never_mixes_inputs(tmp_path, monkeypatch):
    searched, search = [], workflow.search

    def dying(job, *rest):
        searched.append(job.layout.hist_end_date.month)
        if searched == [9, 10]:
            raise KeyboardInterrupt
        search(job, *rest)

    monkeypatch.setattr(workflow, "search", dying)
    agent = agent_for(tmp_path, shops(), **THETA)
    with pytest.raises(KeyboardInterrupt):
        replay_forecast(agent, 3)
    first = replay_forecast(agent, 3)
    files = files_of(tmp_path)
    assert str(replay_forecast(agent, 3)) == str(first) and files_of(tmp_path) == files
    fewer = replay_forecast(agent, 2).table
    assert searched == [9, 10, 10, 11]
    assert_same_rows(fewer, first.table.query("origin > '2024-09-01'"), "fewer")

    doubled = shops().eval("value = 2 * value").rename(columns={"id": "source"})
    second = replay_forecast(agent_for(tmp_path, doubled, combo_variables=["source"], **THETA), 2)
    assert second.table["forecast"].tolist() == pytest.approx((2 * fewer["forecast"]).tolist())


def test_it_makes_no_version_and_outlasts_those_that_come(tmp_path, capsys, monkeypatch):
    quiet = {"mlflow": {"enabled": False}, "num_cores": 1, "mirror_to": "copy", "keep_versions": 1}
    file = str(settings_file(tmp_path, shops(), **THETA | quiet))
    project = tmp_path / "out/test"

    def count():
        capsys.readouterr()
        assert main(["sql", file, "SELECT count(*) n FROM replay_forecasts", "--format=json"]) == 0
        return json.loads(capsys.readouterr().out)[0]["n"]

    assert main(["replay", file, "--origins", "2"]) == 0
    assert "1 of 2" in capsys.readouterr().err and not (project / "runs").exists()
    for command in (["update"], ["export", "f.csv"], ["sql", "SELECT * FROM forecasts"]):
        assert main([command[0], file, *command[1:]]) == 2
        assert "no finished forecast" in capsys.readouterr().err
    assert count() == len(pd.read_parquet(tmp_path / "copy/test/replay_forecasts.parquet")) == 24

    monkeypatch.setattr(tidying, "_TIDY_EVERY", 1)
    assert main(["iterate", file]) == 0 and count() == 24
    before = {
        path: at
        for path, at in files_of(project).items()
        if "replay" not in str(path.relative_to(project))
    }
    assert main(["replay", file, "--origins", "1"]) == 0 and count() == 12
    assert before.items() <= files_of(project).items()
    assert stored(project / "runs")["agent_version"].tolist() == [1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"origins": 0}, "`origins` must be a whole number"),
        ({"origins": -2}, "`origins` must be a whole number"),
        ({"origins": 1.5}, "`origins` must be a whole number"),
        ({"origins": 1, "every": 0}, "`every` must be a whole number"),
        ({"origins": 46}, "Ask for 45 at most"),
        ({"origins": 5, "every": 10}, "Ask for 4 at most, or lower `every`"),
        ({"origins": 1, "use_llm": True}, "`llm` is not set"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, options, cause):
    with pytest.raises(combocast.UserError, match=cause):
        replay_forecast(agent_for(tmp_path, shops(), **THETA), **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("period", "freq", "apart"), [("day", "D", "7D"), ("hour", "h", "1D")])
def test_days_are_replayed_weekly_and_hours_daily(tmp_path, period, freq, apart):
    data = long_table({"a": seasonal(400, period=7)}, freq=freq)
    agent = agent_for(tmp_path, data, **THETA | {"date_type": period, "forecast_horizon": 30})
    table = replay_forecast(agent, 2).table
    assert set(table["origin"]) == {data["Date"].max() - n * pd.Timedelta(apart) for n in (1, 2)}
    known = table.merge(data, left_on="date", right_on="Date")
    assert known["actual"].equals(known["value"]) and len(known) == table["actual"].count()


def test_the_llm_is_called_only_when_asked_and_reads_no_later_note(tmp_path):
    order = "A fleet order for 60 will ship in December."
    notes = pd.DataFrame(
        {"id": "north", "date": ["2024-11-10", "2024-12-05", None], "text": [order, "SPOIL", "ER"]}
    )
    told = concluding(
        north={"events": [claim("one_off", "2024-12", order, amount=60, per="total")]}
    )
    with ScriptedLlm(told) as server:
        agent = agent_for(tmp_path, shops(), llm=server.settings(), notes=notes, **PLAIN)
        assert "not used" in str(replay_forecast(agent, 2)) and not server.requests
        rows = ours(replay_forecast(agent, 2, use_llm=True)).query("event_amount != 0")
    assert rows[["combo", "horizon"]].to_numpy().tolist() == [["north", 1]]
    assert rows["event_amount"].item() == pytest.approx(60)
    assert not any("SPOIL" in request.opening for request in server.requests)


@pytest.mark.spark
@pytest.mark.slow
def test_both_engines_replay_alike(september, tmp_path, spark):
    found = replayed(tmp_path, panel(), KNOWN + HINDSIGHT.lstrip(), engine="spark")
    assert_same_rows(found.table, september.table, "replay_forecasts")
    assert stored(tmp_path / "test/_scratch_series").empty
