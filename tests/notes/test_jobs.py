"""Notes through whole jobs. The LLM is scripted, so this proves the plumbing alone."""

import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from combocast.cli.main import main
from combocast.pipeline.notes import review
from support.events import forecasts_of, sheet, steady
from support.notes import PLAIN, briefing, claim, concluding, figures, notes_of, shops, subjects
from support.projects import agent_for, long_table, run_project, table_of
from support.scripted_llm import ScriptedLlm, call, fail
from support.updates import copy_of, rows_of, run_update

pytestmark = pytest.mark.slow

RISE = "All list prices go up by 10% on 1 March 2025."
ORDER = "A fleet order for 60 will ship in February."
FIRE = "The southern shop is shut for April, after the fire."
NOTES = notes_of((None, RISE), ("North ", ORDER), (None, FIRE))


def reads_all(request):
    said = briefing(request)
    if "notes" not in said:
        return call("conclude")
    number = {one["text"]: one["note"] for one in said["notes"]}
    rise = claim("level_change", "2025-03-01", RISE, percent=10, note=number.get(RISE))
    return concluding(
        reader={
            "events": [rise | {"series": ["(all)"], "reason": "Prices"}],
            "routes": [{"note": number.get(FIRE), "series": ["South"]}],
        },
        north={"events": [claim("one_off", "2025-02", ORDER, amount=60, per="total")]},
        south={"events": [claim("closed", "2025-04", FIRE, end="2025-04")], "remark": "A fire."},
    )(request)


EXPECTED = [[100, 160, 110, 110, 110, 110], [100, 100, 110, 0, 110, 110]]


def with_months(count):
    dates = pd.date_range("2025-01-01", periods=count, freq="MS")
    new = [
        pd.DataFrame({"id": name, "Date": dates, "value": values[:count]})
        for name, values in zip(("north", "south"), EXPECTED, strict=True)
    ]
    return pd.concat([shops(), *new])


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    with ScriptedLlm(reads_all) as server:
        folder = tmp_path_factory.mktemp("notes")
        agent = agent_for(folder, shops(), llm=server.settings(), notes=NOTES, **PLAIN)
        return agent, server, str(combocast.iterate_forecast(agent))


def test_notes_are_read_once_routed_and_applied(applied):
    agent, server, summary = applied
    np.testing.assert_allclose(forecasts_of(agent), EXPECTED, atol=2)
    assert subjects(server) == ["north", "reader", "south"]
    assert "3 of 3 read; the reader took 110 tokens" in summary
    assert "2 reviews took 220 tokens" in summary
    assert "LLM remarks:    south: 'A fire.'" in summary
    assert "LLM applied:    3 events" in summary
    notes = table_of(agent, "notes").set_index("text")
    assert notes.loc[FIRE, ["routed_to", "remark"]].tolist() == ["south", "A fire."]
    assert set(table_of(agent, "events")["quote"]) == {RISE, ORDER, FIRE}
    assert table_of(agent, "runs")["tokens"].tolist() == [330]
    chats = table_of(agent, "transcripts").dropna(subset="chat").fillna({"combo": ""})
    assert set(zip(chats["combo"], chats["chat"], strict=True)) == {
        ("", "notes 1"),
        ("north", "review"),
        ("south", "review"),
    }


def test_a_review_sees_values_up_to_today_and_the_forecast_with_its_parts(applied):
    _, server, _ = applied
    reviews = [one for one in server.requests if "series" in briefing(one)]
    said = briefing(reviews[0])
    assert said["history"][-1].startswith("2024-01: ")
    assert len(figures(said["history"])) == 48
    assert figures(said["forecast"])[2] == pytest.approx(110, abs=2)
    assert list(said["forecast_includes"]) == ["level_change: Prices"]
    assert len({(one.system, str(one.body["tools"])) for one in reviews}) == 1


def test_the_llm_changes_no_backtest_and_the_forecast_without_it_is_the_rules(applied, tmp_path):
    agent, _, _ = applied
    rules = run_project(tmp_path, shops(), **PLAIN | {"llm_events": None})
    pd.testing.assert_frame_equal(rows_of(agent, "backtests", 1), rows_of(rules, "backtests", 1))
    both = rows_of(agent, "llm_forecasts", 1)
    np.testing.assert_allclose(both["without_llm"], forecasts_of(rules).stack())
    np.testing.assert_allclose(both["with_llm"], forecasts_of(agent).stack())
    assert both["tokens"].sum() == pytest.approx(330)


def test_events_outlast_their_notes_unpaid_and_their_worth_is_scored(applied, tmp_path):
    folder = copy_of(applied[0], tmp_path)
    with ScriptedLlm(concluding()) as server:
        settings = {"llm": server.settings(), **PLAIN}
        same = agent_for(folder, shops(), notes=NOTES[::-1], **settings)
        assert "Nothing has changed" in str(combocast.iterate_forecast(same))
        override = pd.DataFrame([{"id": "north", "date": "2025-06-01", "value": 1}])
        combocast.reconcile_forecast(same, overrides=override)
        agent, lines = run_update(folder, with_months(3), notes=NOTES[:1], **settings)
    assert not server.requests
    np.testing.assert_allclose(
        forecasts_of(agent), [[110, 110, 1, *[110] * 3], [0, *[110] * 5]], atol=2.5
    )
    scored = rows_of(agent, "forecast_accuracy", 2)
    np.testing.assert_allclose(scored["llm_value_added"], [0, 60, 10, 0, 0, 10], atol=2)
    np.testing.assert_allclose(scored["forecast_without_llm"], 100, atol=2)
    assert lines["LLM scored"].startswith("its events and revisions cut the error by 9")
    assert lines["LLM scored"].endswith("for 165 tokens")


def test_a_later_note_withdraws_an_event(applied, tmp_path):
    def calls_it_off(request):
        said = briefing(request)
        assert [one["text"] for one in said["notes_read_before"]] == [ORDER]
        (order,) = (one["id"] for one in said["known_events"] if "id" in one)
        return call("conclude", withdraw=[order])

    notes = pd.concat([NOTES, notes_of(("north", "That order is off."))])
    with ScriptedLlm(calls_it_off) as server:
        folder = copy_of(applied[0], tmp_path)
        agent, _ = run_update(folder, shops(), llm=server.settings(), notes=notes, **PLAIN)
    assert forecasts_of(agent).loc["north", 2] == pytest.approx(100, abs=2)
    assert rows_of(agent, "proposed_events", 2).loc["north", "status"] == "withdrawn"
    assert "north" not in rows_of(agent, "events", 2).index


def test_a_persons_event_wins_and_one_that_no_longer_fits_stops_no_job(applied, tmp_path):
    events = sheet("""
        id,kind,start,percent
        north,level_change,2025-03,20
        north,closed,2025-02,
        south,closed,2025-04,
    """)
    with ScriptedLlm(concluding()) as server:
        settings = {"llm": server.settings(), "notes": NOTES, "events": events, **PLAIN}
        agent, lines = run_update(copy_of(applied[0], tmp_path), shops(), **settings)
    np.testing.assert_allclose(forecasts_of(agent).loc[:, 2:3], [[0, 120], [100, 110]], atol=2)
    proposed = rows_of(agent, "proposed_events", 2)
    assert proposed["status"].tolist() == ["applied", "refused", "stated"]
    assert "periods that are closed" in proposed.loc["north", "objection"]
    assert lines["LLM refused"].startswith("1 event")


def test_an_event_follows_a_rename_and_is_not_applied_beside_a_persons(applied, tmp_path):
    events = sheet(
        "id,kind,start,amount,from\nnord,renamed,2025-01,,north\nnord,one_off,2025-02,50,"
    )
    with ScriptedLlm(concluding()) as server:
        settings = {"llm": server.settings(), "notes": NOTES[:1], "events": events, **PLAIN}
        agent, _ = run_update(copy_of(applied[0], tmp_path), shops(), **settings)
    assert forecasts_of(agent).loc["nord", 2] == pytest.approx(150, abs=2)
    assert rows_of(agent, "proposed_events", 2).loc["north", "status"] == "stated"


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_proposals_wait_for_a_person_who_keeps_them_as_an_events_file(tmp_path, capsys, ending):
    shops().to_csv(tmp_path / "history.csv", index=False)
    NOTES.to_csv(tmp_path / "notes.csv", index=False)
    file, kept = str(tmp_path / "settings.yaml"), str(tmp_path / f"kept.{ending}")
    with ScriptedLlm(reads_all) as server:
        agent = agent_for(tmp_path, None, llm=server.settings(), **PLAIN)
        settings = agent.settings.model_dump(mode="json", exclude_defaults=True)
        settings |= {"input_data": "history.csv", "notes": "notes.csv", "llm_events": None}
        (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings))
        assert [main([job, file]) for job in ("check", "iterate")] == [0, 0]
        np.testing.assert_allclose(forecasts_of(agent), 100, atol=2)
        assert len(combocast.get_proposed_events(agent)) == 3
        assert main(["export", file, kept, "--proposed-events"]) == 0
        assert main(["update", file, "--set", f"events={kept}", "--set", "llm_events=apply"]) == 0
    printed = capsys.readouterr().out
    assert "3, of which 3 are new" in printed
    assert "LLM proposes:   3 events" in printed
    assert len(server.requests) == 3
    np.testing.assert_allclose(forecasts_of(agent), EXPECTED, atol=2)
    np.testing.assert_allclose(rows_of(agent, "llm_forecasts", 2)["without_llm"], 100, atol=2)
    assert combocast.get_proposed_events(agent).empty


def test_a_note_renames_and_launches_in_a_hierarchy_with_a_panel_model(tmp_path):
    data = shops(["a", "b", "c", "d", "old"])
    data.loc[(data["id"] == "old") & (data["Date"] >= "2024-11"), "id"] = "new"
    text = "Old trades as New from November 2024. Pop-up opens in March, at half the size of A."
    events = [
        claim("renamed", "2024-11", text, series=["new"], **{"from": "old"}),
        claim("launch", "2025-03", text, series=["pop-up"], percent=50, **{"from": "a"}),
    ]
    order = claim("one_off", "2025-02", ORDER, amount=60, per="total")
    with ScriptedLlm(concluding(reader={"events": events}, b={"events": [order]})) as server:
        settings = PLAIN | {"models_to_run": ["theta", "global_lightgbm"], "hierarchy": ["id"]}
        notes = notes_of(("new", text), ("b", ORDER))
        agent = run_project(tmp_path, data, llm=server.settings(), notes=notes, **settings)
    made = forecasts_of(agent)
    assert "old" not in made.index
    expected = [[100, 100, 100], [0, 0, 50], [100, 160, 100]]
    np.testing.assert_allclose(made.loc[["new", "pop-up", "b"], :3], expected, atol=3)
    assert set(table_of(agent, "best_runs")["status"]) == {"ok"}
    unaided = rows_of(agent, "llm_forecasts", 1)["without_llm"]
    assert (unaided["pop-up"] == 0).all()
    np.testing.assert_allclose(unaided["b"], 100, atol=3)


def test_a_review_of_data_that_was_held_leaves_no_trace(applied, tmp_path):
    data, folder = with_months(1), copy_of(applied[0], tmp_path)
    data.loc[(data["id"] == "south") & (data["Date"] == "2025-01-01"), "value"] = 100_000
    guess = {"forecast": [150] * 6, "remark": "A spike"}
    with ScriptedLlm(concluding(south=guess)) as server:
        settings = {"llm": server.settings(), "notes": NOTES, **PLAIN}
        with pytest.raises(combocast.HeldError):
            run_update(folder, data, **settings)
        agent, _ = run_update(folder, with_months(1), **settings)
    reviews = table_of(agent, "reviews")
    assert set(reviews[reviews["remark"] == "A spike"]["agent_version"]) == {2}
    assert forecasts_of(agent).loc["south", 2] == pytest.approx(110, abs=2)


def test_the_budget_goes_to_the_largest_and_the_rest_wait_for_the_next_job(tmp_path, caplog):
    data = long_table({"large": steady(9000), "small": steady(9), "quiet": steady(90_000)})
    notes = notes_of(("small", ORDER), ("large", ORDER))
    with ScriptedLlm(concluding()) as server:
        settings = {"llm": server.settings(), "notes": notes, "token_budget": 100, **PLAIN}
        agent = run_project(tmp_path, data, **settings)
        assert subjects(server) == ["large"]
        assert "The next job will read what this one could not: row 0" in caplog.text
        combocast.iterate_forecast(agent)
        assert "Nothing has changed" in str(combocast.iterate_forecast(agent))
    assert subjects(server) == ["large", "small"]


def test_an_outage_costs_no_forecast_and_loses_no_note(tmp_path, caplog):
    with ScriptedLlm(lambda _: fail(503)) as server:
        llm = server.settings(max_retries=0)
        agent = run_project(tmp_path, shops(), llm=llm, notes=NOTES, **PLAIN)
        assert "The LLM did not read" in caplog.text
        assert not table_of(agent, "notes")["is_read"].any()
        server.script = reads_all
        combocast.update_forecast(agent)
    np.testing.assert_allclose(forecasts_of(agent), EXPECTED, atol=2)


@pytest.mark.parametrize("step", ["refit_with", "compare_without_llm"])
def test_an_update_that_crashes_pays_for_nothing_twice(tmp_path, monkeypatch, step):
    run_project(tmp_path, shops(), **PLAIN | {"llm_events": None})
    with ScriptedLlm(reads_all) as server:
        agent = agent_for(tmp_path, shops(), llm=server.settings(), notes=NOTES, **PLAIN)
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(review, step, lambda *_: 1 / 0)
            combocast.update_forecast(agent)
        assert combocast.update_forecast(agent).agent_version == 2
    assert len(server.requests) == 3
    np.testing.assert_allclose(forecasts_of(agent), EXPECTED, atol=2)


def test_with_values_withheld_no_figure_of_the_history_is_sent(tmp_path):
    data = long_table({"north": steady(7770, noise=0.0001), "south": steady(7770, noise=0.0001)})
    data.loc[data.index[-1], "value"] = 77_700
    events = sheet("id,kind,start,amount\nnorth,one_off,2025-05,777")
    with ScriptedLlm(reads_all) as server:
        llm = server.settings(send_values=False)
        run_project(tmp_path, data, llm=llm, notes=NOTES, events=events, **PLAIN)
    assert set(subjects(server)) == {"north", "reader", "south"}
    for request in server.requests:
        shown = [{**one, "id": ""} for one in briefing(request).get("known_events", [])]
        assert "777" not in str([shown, {**briefing(request), "known_events": ""}])
        assert "show_values" not in request.tools


def test_notes_need_an_llm(tmp_path):
    with pytest.raises(combocast.UserError, match="Only an LLM can read notes"):
        run_project(tmp_path, shops(), notes=NOTES)
