"""Statements from one job to the next."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.workflows import iterate
from support.events import QUICK, forecasts_of, sheet, told
from support.hierarchies import keyed_table
from support.jobs import settings_file
from support.projects import agent_for, long_table, run_project, table_of
from support.updates import before, rows_of, run_update

pytestmark = pytest.mark.slow

FLAT = {"models_to_run": ["naive"], **QUICK}
MARCH = long_table({"a": np.full(27, 100.0), "b": np.full(27, 50.0)}, "2025-03-01")
DECEMBER = before(MARCH, 3)


def file_of(folder, name, text):
    (file := folder / f"{name}.csv").write_text(text)
    return {name: str(file)}


def statuses(agent, version):
    rows = table_of(agent, "statements").query("agent_version == @version")
    return dict(zip(rows["reason"], rows["status"], strict=True))


def test_an_amount_for_a_quarter_is_not_heaped_on_its_last_months(tmp_path):
    settings = FLAT | file_of(tmp_path, "overrides", "id,date,amount\na,FY2025 Q1,300")
    agent = run_project(tmp_path, DECEMBER, **settings)
    for months in (3, 2, 1):
        agent, _ = run_update(tmp_path, before(MARCH, months), **settings)
        assert forecasts_of(agent).loc["a"].tolist() == pytest.approx(
            [200] * months + [100] * (6 - months)
        )


def test_overrides_stay_in_force_until_they_expire_or_are_withdrawn(tmp_path):
    agent = run_project(tmp_path, DECEMBER, **FLAT)
    given = """
        id,date,end_date,percent,value,reason,statement
        a,2025-01,,0.5%,,soon,
        a,2025-04,never,10,,lasting,rise
        b,FY2025 Q3,,,300,far,
    """
    combocast.reconcile_forecast(agent, overrides=sheet(given))
    assert statuses(agent, 2) == {"soon": "applied", "lasting": "applied", "far": "beyond_horizon"}
    assert "Nothing has changed" in str(combocast.reconcile_forecast(agent))
    assert "Nothing has changed" in str(combocast.update_forecast(agent))

    agent, summary = run_update(tmp_path, MARCH, **FLAT)
    assert "Dropped" not in summary
    assert statuses(agent, 3) == {"soon": "expired", "lasting": "applied", "far": "applied"}
    assert forecasts_of(agent).to_numpy() == pytest.approx(
        np.array([[110] * 6, [50] * 3 + [100] * 3])
    )
    assert "Nothing has changed" in str(combocast.update_forecast(agent))

    with pytest.raises(combocast.UserError, match="No override in force has the id 'fall'"):
        combocast.reconcile_forecast(agent, withdraw="fall")
    combocast.reconcile_forecast(agent, withdraw="rise")
    assert statuses(agent, 4) == {"lasting": "withdrawn", "far": "applied"}
    assert forecasts_of(agent).loc["a"].tolist() == pytest.approx([100] * 6)
    combocast.reconcile_forecast(agent, overrides=sheet(given)[:0])
    assert forecasts_of(agent).loc["b"].tolist() == pytest.approx([50] * 6)


def test_a_new_size_keeps_the_id(tmp_path):
    agent = run_project(tmp_path, DECEMBER, **FLAT)
    for rows in ("a,2025-02,24\nb,2025-02,5", "B,2025-02-01,5\na,Feb 2025,42"):
        combocast.reconcile_forecast(agent, overrides=sheet(f"id,date,value\n{rows}"))
    first, amended = (rows_of(agent, "statements", version) for version in (2, 3))
    assert first["statement"].nunique() == 2
    assert amended.set_index("statement")["value"][first["statement"]].tolist() == [42, 5]


def test_reconcile_says_that_edited_events_need_an_update(tmp_path, capsys):
    events = file_of(tmp_path, "events", "kind,start,percent,reason\none_off,2025-02,10,Fair")
    quiet = {"num_cores": 1, "mlflow": {"enabled": False}}
    file = str(settings_file(tmp_path, DECEMBER, **FLAT, **events, **quiet))
    overrides = file_of(tmp_path, "overrides", "id,date,value,reason\nb,2025-01,7,Deal")[
        "overrides"
    ]
    assert (
        main(["iterate", file]) == main(["reconcile", file, "--set", f"overrides={overrides}"]) == 0
    )
    agent = agent_for(tmp_path / "out", DECEMBER)
    assert statuses(agent, 2) == {"Fair": "applied", "Deal": "applied"}

    file_of(tmp_path, "events", "kind,start,percent,reason\none_off,2025-02,20,Fair")
    assert main(["reconcile", file]) == 2
    assert "run `combocast update`" in capsys.readouterr().err
    assert main(["update", file]) == 0
    assert forecasts_of(agent).loc["b", [1, 2]].tolist() == pytest.approx([7, 60])
    deal = rows_of(agent, "statements", 3).query("reason == 'Deal'")["statement"].item()
    assert main(["reconcile", file, "--withdraw", deal]) == 0
    assert forecasts_of(agent).loc["b", 1] == pytest.approx(50)


def test_a_file_that_changes_during_a_job_is_read_once(tmp_path, monkeypatch):
    def files(figure):
        overrides = file_of(tmp_path, "overrides", f"id,date,value\na,2025-01,{figure}")
        return overrides | file_of(tmp_path, "lead_time", f"id,lead_time\n,{figure}")

    monkeypatch.setattr(iterate, "review_stage", lambda *_: files(3))
    agent = run_project(tmp_path, DECEMBER, **FLAT, **files(2))
    assert forecasts_of(agent).loc["a", 1] == 2
    assert set(table_of(agent, "lead_time_demand")["lead_time"]) == {2}
    combocast.reconcile_forecast(agent)
    assert forecasts_of(agent).loc["a", 1] == 3


def test_what_was_not_known_at_hist_end_date_is_not_used(tmp_path):
    rows = "one_off,2025-02,10,2024-12-20,known\none_off,2025-03,10,2025-01-15,later"
    events = file_of(tmp_path, "events", f"kind,start,percent,known_on,reason\n{rows}")
    agent = run_project(tmp_path, MARCH, **FLAT, **events, hist_end_date="2024-12-01")
    assert forecasts_of(agent).loc["a", [2, 3]].tolist() == pytest.approx([110, 100])
    assert statuses(agent, 1) == {"known": "applied", "later": "not_yet_known"}
    agent, _ = run_update(tmp_path, MARCH, **FLAT, **events)
    assert set(table_of(agent, "forecast_accuracy")["events"].dropna()) == {"one_off: known"}


@pytest.mark.parametrize(
    ("renames", "expected"),
    [
        (",Oak,renamed,2024-12,,Ash", {"North--Oak": 1}),
        ("Nord,,renamed,2024-12,,North", {"Nord--Ash": 1}),
        (
            ",Oak,renamed,2024-12,60,Ash\n,Yew,renamed,2024-12,40,Ash",
            {"North--Oak": 0.6, "North--Yew": 0.4},
        ),
    ],
    ids=["a series", "a total", "a split"],
)
def test_every_file_follows_a_rename(tmp_path, renames, expected):
    places = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
    data = keyed_table({place: np.full(24, 100.0) for place in places})
    if "Nord" in renames:
        data = data[data["City"] != "Elm"]
    settings = {
        **FLAT,
        "combo_variables": ["Region", "City"],
        "hierarchy": ["Region > City"],
        **file_of(
            tmp_path, "overrides", "node,date,value,percent\nAsh,2025-01,200,\nNorth,2025-02,,10"
        ),
        **file_of(tmp_path, "budget", "node,FY2025 Q1\nNorth--Ash,500"),
        **file_of(tmp_path, "lead_time", "Region,City,lead_time\nNorth,Ash,3\n,,1"),
    }
    run_project(tmp_path, before(data, 1), **settings)
    events = file_of(tmp_path, "events", f"Region,City,kind,start,percent,from\n{renames}")
    agent, summary = run_update(tmp_path, data, **settings, **events)
    assert "Dropped" not in summary
    assert "Nothing has changed" in str(combocast.reconcile_forecast(agent))
    combocast.reconcile_forecast(agent_for(tmp_path, data, **settings, **events, service_level=0.8))

    shares = pd.Series(expected)
    for version in (2, 3):
        found = (
            rows_of(agent, "forecasts", version)
            .set_index("horizon", append=True)["forecast"]
            .unstack()
        )
        assert found.loc[shares.index, [1, 2, 3]].to_numpy() == pytest.approx(
            np.outer(shares, [200, 110, 100])
        )
        assert rows_of(agent, "budget", version)["value"].to_dict() == pytest.approx(
            dict(500 * shares)
        )
        lead_times = rows_of(agent, "lead_time_demand", version)["lead_time"]
        assert set(lead_times.index[lead_times == 3]) == set(expected)


def test_merged_series_add_their_budgets_and_refuse_a_figure_for_one_part(tmp_path):
    events = file_of(tmp_path, "events", "id,kind,start,from\nb,renamed,2025-01,a")
    budget = file_of(tmp_path, "budget", "id,FY2025 Q1\na,300\nb,150")
    agent = run_project(tmp_path, DECEMBER, **FLAT, **events, **budget)
    assert rows_of(agent, "budget", 1)["value"].to_dict() == {"b": 450}
    with pytest.raises(combocast.UserError, match="merged with others"):
        combocast.reconcile_forecast(agent, overrides=sheet("id,date,value\na,2025-01,5"))
    combocast.reconcile_forecast(agent, overrides=sheet("id,date,amount\na,2025-01,5"))
    assert forecasts_of(agent).loc["b", 1] == pytest.approx(155)


def test_remarks_are_accepted_and_a_key_under_another_heading_is_not(tmp_path, caplog):
    events = file_of(tmp_path, "events", "kind,start,percent,Remarks\none_off,2025-01,10,Ask sales")
    assert forecasts_of(run_project(tmp_path, DECEMBER, **FLAT, **events))[
        1
    ].tolist() == pytest.approx([110, 55])
    assert "not used: 'Remarks'" in caplog.text
    file_of(tmp_path, "events", "kind,start,percent,Shop\none_off,2025-01,10,a")
    with pytest.raises(combocast.UserError, match=r"'Shop'.*Did you mean id"):
        run_update(tmp_path, MARCH, **FLAT, **events)


def test_an_edited_scenario_is_run_though_the_forecast_is_up_to_date(tmp_path):
    def settings(percent):
        given = file_of(tmp_path, "overrides", f"id,date,percent\na,2025-01,{percent}")
        return FLAT | {"scenarios": {"more": given}}

    run_project(tmp_path, DECEMBER, **settings(10))
    jobs = combocast.update_forecast, combocast.iterate_forecast, combocast.reconcile_forecast
    for percent, job in zip((20, 30, 40), jobs, strict=True):
        agent = agent_for(tmp_path, DECEMBER, **settings(percent))
        assert "only the scenarios were run" in str(job(agent))
        rows = combocast.get_scenario_forecasts(agent).query("combo == 'a' and horizon == 1")
        assert rows["forecast"].tolist() == pytest.approx([100 + percent])
    assert len(table_of(agent, "runs")) == 1


def test_a_selector_is_refused_unless_its_series_has_left_or_was_renamed(tmp_path, caplog):
    with pytest.raises(combocast.UserError, match=r"No combo has the keys {'id': 'A'}"):
        run_project(tmp_path, DECEMBER, discontinued=[{"id": "A"}], **FLAT)
    renames = "id,kind,start,from\nc,renamed,2025-02,b\nd,renamed,2025-03,c"
    settings = FLAT | file_of(tmp_path, "events", renames) | {"gate": {"action": "off"}}
    agent = run_project(tmp_path, DECEMBER, discontinued=[{"id": "c"}], **settings)
    assert forecasts_of(agent).loc["d"].tolist() == [0] * 6
    assert "has left the input" not in caplog.text

    run_update(tmp_path, DECEMBER.query("id == 'b'"), discontinued=[{"id": "a"}], **settings)
    assert "{'id': 'a'} has left the input" in caplog.text


def test_a_one_off_has_no_say_in_how_an_amount_is_shared(tmp_path):
    wild = long_table({"a": np.r_[[100.0] * 22, 1e5, 100], "b": np.full(24, 50.0)}, "2024-12-01")
    stated = "id,kind,start,amount\na,one_off,2024-11,\n,one_off,2025-01,90"
    supposed = file_of(tmp_path, "supposed", "id,kind,start,amount\n,one_off,2025-02,30")
    agent = run_project(tmp_path, wild, **FLAT, **file_of(tmp_path, "events", stated))
    assert forecasts_of(agent).to_numpy()[:, 0] == pytest.approx([160, 80])
    combocast.run_scenarios(agent, {"more": {"events": supposed["supposed"]}})
    rows = combocast.get_scenario_forecasts(agent).query("horizon == 2")
    assert rows["forecast"].tolist() == pytest.approx([120, 60])


def test_a_move_is_refused_if_one_of_its_series_is_closed_only_where_it_lands():
    move = "id,kind,start,end,to\n,moved,2025-02,,2025-04\n"
    with pytest.raises(combocast.UserError, match="periods that are closed for 'b'"):
        told(DECEMBER, f"{move}b,closed,2025-04,2025-04,")
    _, combos, _ = told(DECEMBER, f"{move}b,closed,2025-02,2025-04,")
    assert [event.kind for event in combos["a"].series.events] == ["moved"]
