"""Scenarios beside one stored version, whose true effects are known."""

import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from combocast.cli.main import main
from combocast.core import tuning
from support.events import QUICK, sheet
from support.projects import agent_for, run_project, table_of
from support.updates import copy_of, rows_of

MONTHS = pd.date_range("2020-01-01", "2025-06-01", freq="MS")
SETTINGS = {
    "external_regressors": ["price", "channel", "idle", "spend"],
    "hierarchy": ["id"],
    "models_to_run": ["theta"],
    **QUICK,
}


def shops():
    """Sales are 100 at a price of 2, with an elasticity of -2. TV adds half, and spend a fifth."""
    rng, frames, is_past = np.random.default_rng(0), [], MONTHS.year < 2025
    for name in ("north", "south"):
        price = np.where(is_past, 2 * np.exp(rng.normal(0, 0.1, 66)), 2)
        on_tv, spend = is_past & (rng.random(66) < 0.2), 1 * (rng.random(66) < 0.3)
        spend[53:] = 0
        value = 100 * (price / 2) ** -2 * 1.5**on_tv * 1.2**spend * rng.normal(1, 0.005, 66)
        drivers = {"price": price, "channel": np.where(on_tv, "tv", "none"), "idle": 7}
        past = {
            "value": np.where(is_past, value, np.nan),
            "spend": np.where(is_past, spend, np.nan),
        }
        frames.append(pd.DataFrame({"id": name, "Date": MONTHS, **past, **drivers}))
    return pd.concat(frames)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    agent = run_project(tmp_path_factory.mktemp("base"), shops(), **SETTINGS)
    combocast.reconcile_forecast(
        agent, overrides=sheet("id,date,value,statement\nsouth,2025-06-01,500,pin")
    )
    return agent


@pytest.fixture
def agent(base, tmp_path):
    return agent_for(copy_of(base, tmp_path), None, **SETTINGS)


def ratios(agent, column="forecast"):
    """To the base, by scenario and combo, with a column per step."""
    rows = combocast.get_scenario_forecasts(agent).set_index(["scenario", "combo", "horizon"])
    base = combocast.get_agent_forecast(agent).set_index(["combo", "horizon"])[column]
    return rows[column].div(base.reindex(rows.index.droplevel(0)).to_numpy()).unstack()


def test_scenarios_sit_side_by_side_and_change_nothing_else(agent, caplog):
    before = table_of(agent, "current_forecast")
    plan = sheet("id,date,end_date,channel,spend\nNorth,2025-02,2025-03,tv,\n,2025-05,,,1")
    events = sheet(
        "id,kind,start,percent,amount\n,level_change,2025-03,10,\nnorth,closed,2025-05,,"
    )
    scenarios = {
        "cheaper": {"regressors": {"Price": "-10%"}},
        "dearer": {"regressors": "price +5%"},
        "ads": {"regressors": plan},
        "refit": {"events": events},
        "target": {"overrides": sheet("id,date,percent\n,2025-01,20"), "withdraw": ["pin"]},
    }
    summary = str(combocast.run_scenarios(agent, scenarios))
    found = ratios(agent)
    expected = {
        ("cheaper", "north"): [1.235] * 6,
        ("cheaper", "south"): [*[1.235] * 5, 1],  # the version's override is the last word
        ("dearer", "north"): [0.907] * 6,
        ("refit", "north"): [1, 1, 1.1, 1.1, 0, 1.1],
        ("target", "south"): [1.2, 1, 1, 1, 1, 0.2],
    }
    np.testing.assert_allclose(found.loc[list(expected)], list(expected.values()), rtol=0.03)
    np.testing.assert_allclose(found.loc[("ads", "north")], [1, 1.5, 1.5, 1, 1.2, 1], rtol=0.05)
    np.testing.assert_allclose(ratios(agent, "hi_80").loc["cheaper"], found.loc["cheaper"], 0.01)
    parts = rows_of(agent, "scenario_components", 2).groupby(["scenario", "combo", "date"])
    np.testing.assert_allclose(
        parts["amount"].sum(), combocast.get_scenario_forecasts(agent)["forecast"], atol=1e-9
    )
    assert "dearer: -" in summary
    assert "In the scenario" not in caplog.text
    pd.testing.assert_frame_equal(table_of(agent, "current_forecast"), before)
    assert len(table_of(agent, "runs")) == 2


def test_a_large_order_is_as_doubtful_as_in_a_job_and_a_pinned_quarter_can_be_freed(agent):
    combocast.reconcile_forecast(
        agent, overrides=sheet("id,date,value,statement\nsouth,FY2025 Q2,900,q2")
    )
    parts = {
        "events": sheet("id,kind,start,amount\nnorth,one_off,2025-01,9000"),
        "withdraw": ["q2"],
    }
    combocast.run_scenarios(agent, {"order": parts})
    rows = combocast.get_scenario_forecasts(agent).set_index(["combo", "horizon"])
    low, figure, high = rows.loc[("north", 1), ["lo_95", "forecast", "hi_95"]]
    assert figure == pytest.approx(9100, abs=5)
    assert 1 < (high - low) / 2 / (tuning.GUESS * 9000) < 2.5
    assert rows.loc[("south", 5), "forecast"] == pytest.approx(100, abs=5)


def test_the_command_reads_files_beside_the_settings_and_warns_of_doubts(agent, tmp_path, capsys):
    (tmp_path / "order.csv").write_text("id;kind;start;amount\nnorth;one_off;01.02.2025;-500")
    settings = agent.settings.model_dump(mode="json", exclude_defaults=True)
    settings["scenarios"] = {
        "wild": {"regressors": {"price": 9, "idle": "+5%"}},
        2026: {"events": "order.csv"},
    }
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    assert main(["scenarios", str(tmp_path / "settings.yaml")]) == 0
    warnings = capsys.readouterr().err
    assert "wild, price goes far outside the history of 2 series" in warnings
    assert "wild, idle has no effect in the model of 2 series" in warnings
    assert ratios(agent).loc[("2026", "north")].tolist() == pytest.approx([1, 0, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("rows", "is_warned"),
    [
        ("north,1\nsouth,1.2\nTotal,2.2", True),
        ("Total,2.2\nnorth,1.9", False),
        ("north,1.9\n,+5%", False),
    ],
)
def test_a_row_that_undoes_all_before_it_is_named(agent, caplog, rows, is_warned):
    combocast.run_scenarios(agent, {"plan": {"regressors": sheet(f"id,price\n{rows}")}})
    assert ("sets price for every series and period" in caplog.text) == is_warned


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [
        ({}, "needs regressors, events or overrides"),
        ({"prices": "x"}, "is not a setting"),
        ({"regressors": {"cost": "+5%"}}, "'cost' is not among.*price"),
        ({"regressors": {"price": "5%"}}, "set or changed"),
        ({"regressors": {"price": "cheap"}}, "text for a number"),
        ({"regressors": sheet("id,price\nwest,2")}, "name no single series"),
        ({"regressors": sheet("date,price\n2026-01-01,2")}, "within the horizon"),
        ({"regressors": sheet("date,price\n2024-01-01,2")}, "regressors has expired"),
        ({"events": sheet("kind,start\none_off,2024-03")}, "events has expired"),
        ({"events": sheet("kind,start\nconstrained,2025-03")}, "takes a new fit"),
        ({"withdraw": ["nip"]}, "no override in force has the id 'nip'"),
        ({"overrides": sheet("id,date,value\n,2025-06-01,10")}, "version's own.*`withdraw`"),
        ({"overrides": sheet("id,date,amount\nnorth,2025-06,-999")}, "cannot all hold"),
    ],
)
def test_a_faulty_scenario_is_named_and_nothing_is_stored(agent, scenario, fault):
    with pytest.raises(combocast.UserError, match=f"(?s)odd.*{fault}"):
        combocast.run_scenarios(agent, {"fine": {"regressors": "price +1%"}, "odd": scenario})
    assert combocast.get_scenario_forecasts(agent).empty


def test_a_key_named_scenario_is_like_any_other(tmp_path):
    settings = SETTINGS | {"combo_variables": ["Scenario"], "hierarchy": ["Scenario"]}
    agent = run_project(tmp_path, shops().rename(columns={"id": "Scenario"}), **settings)
    assert combocast.get_scenario_forecasts(agent).empty
    combocast.run_scenarios(agent, {"dearer": {"regressors": "price +5%"}})
    rows = combocast.get_scenario_forecasts(agent)
    assert (set(rows["scenario"]), set(rows["Scenario"])) == ({"dearer"}, set(shops()["id"]))
    file = tmp_path / "settings.yaml"
    file.write_text(yaml.safe_dump(agent.settings.model_dump(mode="json", exclude_defaults=True)))
    for command, name in (("workbook", "plan.xlsx"), ("report", "report.html")):
        assert main([command, str(file), str(tmp_path / name)]) == 0
