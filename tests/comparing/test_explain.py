import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.comparing import breakdown
from support.closes import agent_of
from support.events import QUICK
from support.projects import long_table, run_project, table_of
from support.updates import NAIVE


def test_a_series_is_its_stored_components_in_figures_and_words(agent):
    account = combocast.explain_forecast(agent, "north--bikes")
    stored = table_of(agent, "forecast_components").query("agent_version == 3")
    stored = stored.query("combo == 'North--Bikes'").pivot(
        index="date", columns="component", values="amount"
    )
    assert list(account.table) == ["date", "baseline", "price", "forecast"]
    np.testing.assert_allclose(account.table[["baseline", "price"]], stored.fillna(0), atol=1e-9)
    for said in ("The driver 'price'", "Nov 2024", "It comes from theta"):
        assert said in str(account)


@pytest.mark.parametrize(
    ("name", "where"), [(None, "horizon > 0"), ("Bikes", "Component == 'Bikes'")]
)
def test_a_total_adds_up_even_outside_the_hierarchy(agent, name, where):
    account = combocast.explain_forecast(agent, name)
    expected = combocast.get_agent_forecast(agent).query(where).groupby("date")["forecast"].sum()
    table = account.table.set_index("date")
    pd.testing.assert_series_equal(table.pop("forecast"), expected)
    np.testing.assert_allclose(table.sum(axis="columns"), expected)
    assert "The event 'one_off: Fleet order' adds 50" in str(account)
    assert ("'Trade fair'" in str(account)) == (name is None)


def test_small_effects_are_shown_together(agent, monkeypatch):
    monkeypatch.setattr(breakdown, "_MOST_COLUMNS", 1)
    table = combocast.explain_forecast(agent, "South").table.set_index("date")
    assert table.sum().iloc[1:-1].to_dict() == pytest.approx(
        {"one_off: Fleet order": 50, "other effects": 20}
    )


def test_a_project_of_the_first_release_is_explained(released, capsys):
    assert main(["explain", str(released), "North--Bikes"]) == 0
    printed = capsys.readouterr().out
    assert "The 80% interval for Dec 2024" in printed
    table = combocast.explain_forecast(agent_of(released), "North--Bikes").table
    assert list(table) == ["date", "baseline", "overrides", "forecast"]
    assert table.set_index("date").at["2025-01-01", "forecast"] == pytest.approx(250)
    assert main(["explain", str(released), "Norht--Bikes"]) == 2
    assert "did you mean 'North--Bikes'" in capsys.readouterr().err


def test_skew_is_explained_by_name_and_bridged_as_baseline(tmp_path):
    history = long_table({"a": np.random.default_rng(0).lognormal(3, 1, 60)})
    run_project(tmp_path, history, **NAIVE, **QUICK)
    agent = run_project(tmp_path, history, point_forecast="mean", overwrite=True, **NAIVE, **QUICK)
    account = combocast.explain_forecast(agent, "a")
    assert "Skew" in str(account)
    year = combocast.compare_forecast(agent).table.query("period == 'year'")
    expected = [account.table["skew"].sum(), 0]
    assert year[["baseline", "calendar"]].sum().tolist() == pytest.approx(expected)


def test_hours_a_skipped_series_and_text_that_would_steer_a_terminal(tmp_path):
    hours = pd.date_range(end="2024-12-31 20:00", periods=96, freq="h")
    name = "a'{b}\x1b[2J"
    history = pd.concat(
        pd.DataFrame({"id": one, "Date": hours, "value": level})
        for one, level in {name: 5.0, "blank": np.nan}.items()
    )
    agent = run_project(tmp_path, history, date_type="hour", **NAIVE, **QUICK)
    assert "It was skipped" in str(combocast.explain_forecast(agent, "blank"))
    assert "no forecast: blank." in str(combocast.explain_forecast(agent))
    account = combocast.explain_forecast(agent, name)
    assert "\x1b" not in str(account)
    assert account.table["date"].iloc[0] == pd.Timestamp("2024-12-31 21:00")

    override = pd.DataFrame({"id": [name], "date": "2025-01-01 01:00", "value": 8})
    combocast.reconcile_forecast(agent, overrides=override)
    years = combocast.compare_forecast(agent).table.query("period == 'year'")
    assert years[["total_before", "overrides"]].to_numpy().tolist() == [[5 * 99, 0], [5 * 3, 3]]
