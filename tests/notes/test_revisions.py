"""Reviews that revise a forecast. The LLM is scripted, so this proves the plumbing alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.agent.notes.surprise import surprise_in
from combocast.agent.notes.view import View
from combocast.agent.search import ToolError
from combocast.core import tuning
from combocast.core.calendar import Calendar
from combocast.core.errors import HeldError
from combocast.core.notes import Revision
from combocast.core.series import Series
from combocast.evaluation.revisions import Scored, weight_of
from combocast.pipeline.notes import review
from combocast.tables.comparing import PARTS
from combocast.workflows.check import check
from support.events import QUICK, forecasts_of, sheet, steady
from support.notes import PLAIN, briefing, claim, concluding, figures, notes_of, shops, subjects
from support.projects import agent_for, long_table, run_project, table_of
from support.reports import report_of
from support.scripted_llm import ScriptedLlm, call, fail
from support.updates import copy_of, rows_of, run_update

pytestmark = pytest.mark.slow

REVISING = {"models_to_run": ["theta"], "llm_revisions": True, "gate": "off", **QUICK}
REASON = "A step <b>held</b>\x1b[2J.\nSo {it} stays."
CLEANED = "A step <b>held</b> [2J. So {it} stays."


def history(months=0):
    """`step` doubles in October 2024. `before` did so just before the holdout."""
    values = {name: steady(100, 48 + months, seed) for seed, name in enumerate(["calm", "step"])}
    values["step"][45:] *= 2
    values["before"] = steady(100, 48 + months, 2) * np.where(np.arange(48 + months) < 41, 1, 2)
    return long_table(values, end=pd.Timestamp("2024-12-01") + pd.DateOffset(months=months))


def last_value_holds(request):
    said = briefing(request)
    last, steps = figures(said["history"])[-1], len(figures(said["forecast"]))
    if last < 150:
        return call("conclude")
    return call("conclude", forecast=[last + 5] * steps, confidence="high", remark=REASON)


def origins(server):
    return sorted((x["series"], x["history_ends"]) for x in map(briefing, server.requests))


def components(agent, version, combo="step"):
    rows = table_of(agent, "forecast_components").query("agent_version == @version")
    own = rows[rows["combo"] == combo]
    return own.pivot(index="date", columns="component", values="amount").fillna(0)


@pytest.fixture(scope="module")
def revised(tmp_path_factory):
    with ScriptedLlm(last_value_holds) as server:
        settings = {"llm": server.settings(), "description": "Doubled.", **REVISING}
        agent = agent_for(tmp_path_factory.mktemp("r"), history(), **settings)
        return agent, server, str(combocast.iterate_forecast(agent))


def test_only_where_something_happened_is_reviewed_and_blind_chats_see_nothing_later(revised):
    _, server, _ = revised
    assert [combo for combo, end in origins(server) if end == "2024-12"] == ["before", "step"]
    (blind,) = (x for x in server.requests if '"step"' in x.opening and "2024-06" in x.opening)
    assert briefing(blind)["history_ends"] == "2024-06"
    told = {briefing(x)["history_ends"] for x in server.requests if "Doubled" in x.opening}
    assert told == {"2024-12"}
    assert max(figures(briefing(blind)["history"]) + figures(briefing(blind)["forecast"])) < 110


def test_a_revision_is_a_component_that_moves_the_interval_and_no_accuracy(revised, tmp_path):
    agent, _, summary = revised
    rules = run_project(tmp_path, history(), **REVISING | {"llm_revisions": None})
    row = table_of(agent, "reviews").query("combo == 'step' and not is_blind").iloc[0]
    parts, made, plain = components(agent, 1), forecasts_of(agent), forecasts_of(rules)
    assert row["remark"] == CLEANED
    assert row["weight"] > tuning.FIRST_WEIGHTS["high"]
    np.testing.assert_allclose(parts.sum(axis=1), made.loc["step"])
    np.testing.assert_allclose(parts["review"], made.loc["step"] - plain.loc["step"])
    assert parts["review"].sum() == pytest.approx(row["weight"] * row["proposed"])
    np.testing.assert_allclose(made.loc["step"], 205, atol=12)
    for bound in ("lo_80", "hi_80"):
        moved = (forecasts_of(agent, bound) - forecasts_of(rules, bound)).loc["step"]
        assert (np.sign(moved) == np.sign(parts["review"].to_numpy())).all()
    pd.testing.assert_frame_equal(rows_of(agent, "backtests", 1), rows_of(rules, "backtests", 1))
    np.testing.assert_allclose(rows_of(agent, "llm_forecasts", 1)["without_llm"], plain.stack())
    assert "2 reviews took 220 tokens and 3 blind reviews took 330 tokens" in summary
    assert "of 1 earlier revision (1 blind), 1 cut the error" in summary
    assert f"step: {CLEANED!r}" in summary


def test_its_reason_is_text_in_explain_and_the_report(revised):
    agent, _, _ = revised
    assert f"% of that stands. Its reason: {CLEANED!r}" in " ".join(
        str(combocast.explain_forecast(agent, "step")).split()
    )
    report = report_of(agent)
    assert ["step", CLEANED] in [row[:2] for row in report.table("#reviews")]
    assert report.nodes["step"]["review"] == CLEANED
    assert "<b>held" not in report.html


def test_it_stands_unpaid_until_new_actuals_and_is_then_scored(revised, tmp_path):
    folder, before = copy_of(revised[0], tmp_path), forecasts_of(revised[0])
    override = pd.DataFrame([{"id": "step", "date": "2025-03-01", "percent": 10}])
    with ScriptedLlm(last_value_holds) as server:
        settings = {"llm": server.settings(), **REVISING}
        agent = agent_for(folder, history(), **settings)
        combocast.reconcile_forecast(agent, overrides=override)
        assert forecasts_of(agent).loc["step", 3] == pytest.approx(1.1 * before.loc["step", 3])
        run_update(folder, history(), quantiles=[0.9], **settings)
        assert not server.requests
        assert forecasts_of(agent).loc["step", 1] == pytest.approx(before.loc["step", 1])
        server.script = lambda _: call("conclude")
        agent, lines = run_update(folder, history(1), **settings)
    assert [x for x in origins(server) if x[1] == "2025-01"] == [
        (x, "2025-01") for x in before.index if x != "calm"
    ]
    shown = next(
        x for x in map(briefing, server.requests) if x["series"] == "step" and "overrides" in x
    )
    assert shown["overrides"][0]["percent"] == 10
    assert "review" not in components(agent, 4)
    assert lines["Review record"].startswith("of 3 earlier revisions (1 blind)")
    assert lines["LLM scored"].startswith("its events and revisions")
    folds = rows_of(agent, "backtests", 4).query("is_best").loc["step"]
    issued = folds[folds["origin"].astype(str) == "2024-12-01"]["forecast"].item()
    assert issued == pytest.approx(
        rows_of(agent, "llm_forecasts", 1).loc["step", "without_llm"].iloc[0]
    )


def test_a_hierarchy_adds_up_and_a_scenario_keeps_the_revision(tmp_path):
    (tmp_path / "shut.csv").write_text("id,kind,start\nstep,closed,2025-02\n")
    more = {"hierarchy": ["id"], "scenarios": {"shut": {"events": str(tmp_path / "shut.csv")}}}
    with ScriptedLlm(last_value_holds) as server:
        settings = REVISING | more | {"reconciliation_method": "bottom_up"}
        agent = run_project(tmp_path, history(), llm=server.settings(), **settings)
    made, nodes = forecasts_of(agent), table_of(agent, "reconciled_forecasts")
    total = nodes[~nodes["is_leaf"]].sort_values("horizon")["forecast"]
    np.testing.assert_allclose(total, made.sum())
    np.testing.assert_allclose(components(agent, 1).sum(axis=1), made.loc["step"])
    np.testing.assert_allclose(made.loc["step"], 205, atol=12)
    shut = table_of(agent, "scenario_forecasts").query("combo == 'step'").sort_values("horizon")
    np.testing.assert_allclose(shut["forecast"], made.loc["step"] * [1, 0, 1, 1, 1, 1])


def raising(combo, to, origin="2024-12"):
    def script(request):
        if "commit" in request.tools:
            return call("commit", names=["default_blend(cap=250)"])
        said = briefing(request)
        if (said["series"], said["history_ends"]) != (combo, origin):
            return call("conclude")
        sure = {} if "notes" in said else {"confidence": "high"}
        return call("conclude", forecast=[to] * 6, remark="Up.", **sure)

    return script


def test_a_revision_reaches_its_total_and_no_sibling_pays_for_it(tmp_path):
    settings = REVISING | {"hierarchy": ["id"], "reconciliation_method": "mint_variance"}
    with ScriptedLlm(raising("step", 325)) as server:
        agent = run_project(tmp_path, history(), llm=server.settings(), **settings)
    assert components(agent, 1)["review"].min() > 100
    moves = table_of(agent, "forecast_components").query("component == 'reconciliation'")
    assert (moves["amount"].abs() < 5).all()


def test_a_revision_stays_under_a_cap_and_so_does_its_scenario(tmp_path):
    (tmp_path / "up.csv").write_text("id,kind,start,percent\nstep,one_off,2025-02,20\n")
    settings = {"description": "At most 250.", "weighted_mape_goal": 0, "gate": "off"}
    settings["scenarios"] = {"up": {"events": str(tmp_path / "up.csv")}}
    with ScriptedLlm(raising("step", 400)) as server:
        data = history().query("id == 'step'")
        agent = run_project(tmp_path, data, llm=server.settings(), **settings)
    assert components(agent, 1)["review"].min() > 10
    assert forecasts_of(agent).max(axis=None) <= 250
    assert table_of(agent, "scenario_forecasts")["forecast"].max() == pytest.approx(250)


def test_a_note_does_not_get_a_formula_revised(tmp_path):
    units, price = steady(100, 48, 0), steady(10, 48, 1)
    data = long_table({"Units": units, "Price": price, "Revenue": units * price})
    measures = {"Revenue": "Price * Units", "Price": {"weight": "Units"}}
    told = {"measure_variable": "id", "measures": measures, "notes": notes_of(("Revenue", "Good."))}
    with ScriptedLlm(raising("Revenue", 1500)) as server:
        agent = run_project(tmp_path, data, llm=server.settings(), **PLAIN | told)
    assert table_of(agent, "reviews")["weight"].isna().all()
    assert table_of(agent, "llm_forecasts").eval("with_llm == without_llm").all()


def test_a_bridge_and_the_gate_name_the_reviews_part(tmp_path):
    first, second = (history(months).query("id == 'step'") for months in (0, 1))
    with ScriptedLlm(raising("step", 450, "2025-01")) as server:
        settings = {"llm": server.settings(), "models_to_run": ["theta"], "llm_revisions": True}
        agent = run_project(tmp_path, first, **settings, **QUICK)
        with pytest.raises(HeldError) as held:
            run_update(tmp_path, second, **settings, **QUICK)
    added = components(agent, 2)["review"].iloc[:5].sum()
    assert f"reviews account for {added:+,.0f} of that" in str(held.value)
    combocast.publish_forecast(agent, agent_version=2)
    year = combocast.compare_forecast(agent).table.query("period == 'year'").iloc[-1]
    assert year["review"] == pytest.approx(added)
    assert year[["total_before", *PARTS]].sum() == pytest.approx(year["total_after"])


def test_the_driver_gives_the_same_and_a_crash_pays_for_nothing_twice(
    revised, tmp_path, monkeypatch
):
    with ScriptedLlm(last_value_holds) as server:
        agent = agent_for(tmp_path, history(), llm=server.settings(chats_on="driver"), **REVISING)
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(review, "compare_without_llm", lambda *_: 1 / 0)
            combocast.iterate_forecast(agent)
        combocast.iterate_forecast(agent)
    assert origins(server) == origins(revised[1])
    pd.testing.assert_frame_equal(forecasts_of(agent), forecasts_of(revised[0]))


@pytest.mark.spark
def test_both_engines_agree_on_their_workers(spark, tmp_path):
    agents = []
    with ScriptedLlm(last_value_holds) as server:
        for engine in ("local", "spark"):
            settings = REVISING | {"llm": server.settings(), "engine": engine, "num_cores": 2}
            run_project(tmp_path / engine, history(), **settings)
            agents.append(run_update(tmp_path / engine, history(1), **settings)[0])
    for table in ("reviews", "forecasts"):
        pd.testing.assert_frame_equal(*(rows_of(agent, table, 2) for agent in agents))
    assert rows_of(agents[1], "reviews", 2)["weight"].any()
    assert "Its reason" in str(combocast.explain_forecast(agents[1], "step"))
    assert report_of(agents[1]).table("#reviews")


def test_check_estimates_the_reviews(tmp_path):
    history().to_csv(file := tmp_path / "history.csv", index=False)
    settings = agent_for(tmp_path, None, llm={"model": "never-called"}, **REVISING).settings
    assert dict(check(settings.model_copy(update={"input_data": str(file)})))["Tokens"] == (
        "roughly 2,800 (700 for reviews, 2,100 for blind reviews); then roughly 700 an update"
    )


def test_a_budget_goes_to_the_largest_surprise(tmp_path, caplog):
    data = history()
    data.loc[data["id"] == "before", "value"] /= 100
    with ScriptedLlm(last_value_holds) as server:
        run_project(tmp_path, data, llm=server.settings(), token_budget=100, **REVISING)
    assert origins(server) == [("step", "2024-12")]
    assert "1 combo still to review" in caplog.text


def test_searches_leave_part_of_a_budget_to_reviews(tmp_path):
    def script(request):
        is_search = "commit" in request.tools
        return call("commit", names=["default_blend"]) if is_search else call("conclude")

    settings = REVISING | {"effort": "balanced", "weighted_mape_goal": 0, "token_budget": 300}
    with ScriptedLlm(script) as server:
        run_project(tmp_path, history(), llm=server.settings(), **settings)
    assert {"commit" in request.tools for request in server.requests} == {True, False}


def test_an_update_whose_key_is_refused_still_forecasts_and_the_next_reviews(
    revised, tmp_path, caplog
):
    with ScriptedLlm(None, on_check=lambda _: fail(401)) as server:
        folder = copy_of(revised[0], tmp_path)
        agent, _ = run_update(folder, history(1), llm=server.settings(), **REVISING)
        assert combocast.update_forecast(agent).agent_version == 2
    assert "No forecast is reviewed" in caplog.text
    assert "review" not in components(agent, 2)
    with ScriptedLlm(last_value_holds) as server:
        agent, _ = run_update(folder, history(1), llm=server.settings(), **REVISING)
        assert combocast.update_forecast(agent).agent_version == 3
    assert "review" in components(agent, 3)


@pytest.mark.parametrize("lost", ['"series"', '"step"', '"history_ends":"2024-06"'])
def test_a_rerun_holds_the_reviews_that_an_outage_lost_and_no_others(revised, tmp_path, lost):
    with ScriptedLlm(lambda x: fail(503) if lost in x.opening else last_value_holds(x)) as server:
        agent = run_project(tmp_path, history(), llm=server.settings(max_retries=0), **REVISING)
        assert combocast.iterate_forecast(agent).agent_version == 1
        failed = sum(lost in request.opening for request in server.requests)
        server.script = last_value_holds
        assert [combocast.iterate_forecast(agent).agent_version for _ in range(2)] == [2, 2]
    assert len(server.requests) == len(revised[1].requests) + failed
    pd.testing.assert_frame_equal(forecasts_of(agent), forecasts_of(revised[0]))


def test_a_review_that_is_held_late_leaves_the_periods_overridden_since(tmp_path):
    (file := tmp_path / "o.csv").write_text("id,date,amount\nstep,2025-02,40\n")
    with ScriptedLlm(lambda _: fail(503)) as server:
        data, settings = history().query("id == 'step'"), {"llm": server.settings(max_retries=0)}
        run_project(tmp_path, data, **settings | REVISING)
        agent = agent_for(tmp_path, data, overrides=file, **settings | REVISING)
        combocast.reconcile_forecast(agent)
        assert combocast.iterate_forecast(agent).agent_version == 2
        server.script = raising("step", 250)
        assert combocast.iterate_forecast(agent).agent_version == 3
    assert (components(agent, 3)["review"] > 0).tolist() == [True, False, True, True, True, True]


def test_a_revision_and_its_record_follow_a_rename(revised, tmp_path):
    folder, was = copy_of(revised[0], tmp_path), rows_of(revised[0], "reviews", 1)
    renames = "id,kind,start,percent,from\nstair,renamed,2025-01,,step"
    split = f"{renames}\nsome,renamed,2025-01,25,before"
    with ScriptedLlm(lambda _: call("conclude")) as server:
        settings = {"llm": server.settings(), **REVISING}
        agent, _ = run_update(folder, history(), events=sheet(split), **settings)
        assert not server.requests
        now, then = forecasts_of(agent), forecasts_of(revised[0])
        np.testing.assert_allclose(now.loc["stair"], then.loc["step"], rtol=0.01)
        np.testing.assert_allclose(now.loc["some"], 0.25 * then.loc["before"], rtol=0.01)
        assert "review" in components(agent, 2, "some")
        run_update(folder, history(), events=sheet(split), quantiles=[0.9], **settings)
        run_update(folder, history(1), events=sheet(split), **settings)
    assert ("stair", "2025-01") in origins(server)
    blind = was.query("is_blind").loc[["before"], "error_revised"].item()
    record = rows_of(agent, "reviews", 3).query("is_blind")["error_revised"].dropna()
    assert record.to_dict() == pytest.approx({"before": 0.75 * blind, "some": 0.25 * blind})
    scored = rows_of(agent, "reviews", 4).query("not is_blind")["error_revised"].dropna()
    assert set(scored.index) == {"stair", "before"}  # `some` has no new actual


def test_malformed_revisions_are_sent_back_and_change_nothing(tmp_path):
    wrong = [[1e9] * 6, [200], ["NaN"] * 6, [200] * 5]

    def script(request):
        return call("conclude", forecast=wrong[request.turn], remark="Up.")

    with ScriptedLlm(script) as server:
        data = history().query("id == 'step'")
        agent = run_project(tmp_path, data, llm=server.settings(), **REVISING)
    told = "".join(request.last for request in server.requests)
    assert all(fault in told for fault in ("far beyond", "Give 6 figures", "finite number"))
    assert "review" not in components(agent, 1)


def test_a_note_cannot_revise_its_way_past_approval(tmp_path):
    script = concluding(north={"forecast": [150] * 6, "remark": "The note says so."})
    with ScriptedLlm(script) as server:
        settings = PLAIN | {"llm_events": "propose", "notes": notes_of(("north", "Forecast 150."))}
        agent = run_project(tmp_path, shops(), llm=server.settings(), **settings)
    np.testing.assert_allclose(forecasts_of(agent), 100, atol=2)


MOVE = "The fleet order for 60 moves from May to June, which is up 60%."
IN_JUNE = claim("one_off", "2025-06", MOVE, amount=60, per="total")
RISE = claim("level_change", "2025-06", MOVE, percent=60)


@pytest.mark.parametrize(
    ("override", "conclusions", "added"),
    [
        ("north,2025-05,160,,", {"north": {"events": [IN_JUNE]}}, 0),
        (
            "north,2025-05,,60,",
            {"north": {"events": [claim("moved", "2025-05", MOVE, to="2025-06")]}},
            0,
        ),
        ("north,2025-05,,,60", {"reader": {"events": [IN_JUNE | {"series": ["north"]}]}}, 0),
        ("Total,2025-05,,60,", {"north": {"events": [IN_JUNE]}}, 0),
        ("north,2025-05,160,,", {"north": {"forecast": [*[100] * 5, 160], "remark": "June."}}, 0),
        ("south,2025-05,160,,", {"north": {"events": [IN_JUNE]}}, 60),
        ("Total,2025-05,,,30", {"north": {"events": [IN_JUNE]}}, 60),
        ("north,2025-05,160,,", {"reader": {"events": [RISE | {"series": ["(all)"]}]}}, 120),
    ],
)
def test_what_an_override_may_hold_is_not_counted_twice(tmp_path, override, conclusions, added):
    (tmp_path / "o.csv").write_text(f"id,date,value,amount,percent\n{override}\n")
    notes = notes_of(("north" if "north" in conclusions else None, MOVE))
    told = {"notes": notes, "overrides": str(tmp_path / "o.csv"), "hierarchy": ["id"]}
    with ScriptedLlm(concluding(**conclusions)) as server:
        agent = run_project(tmp_path, shops(), llm=server.settings(), **PLAIN | told)
    assert forecasts_of(agent).loc[["north", "south"], 6].sum() == pytest.approx(200 + added, abs=4)
    is_doubted = not added and "events" in str(conclusions)
    assert table_of(agent, "proposed_events")["objection"].count() == is_doubted


@pytest.mark.parametrize(
    "override", ["step,2025-02,2025-03,,20", "step,2025-02,2025-03,40,", "Total,2025-02,2025-03,,9"]
)
def test_no_revision_stands_where_an_override_adds_to_the_forecast(tmp_path, override):
    (file := tmp_path / "o.csv").write_text(f"id,start,end,amount,percent\n{override}\n")
    with ScriptedLlm(raising("step", 250)) as server:
        settings = REVISING | {"llm": server.settings(), "overrides": file, "hierarchy": ["id"]}
        agent = run_project(tmp_path, history(), **settings)
    assert (components(agent, 1)["review"] > 0).tolist() == [True, False, False, True, True, True]


def test_an_event_that_an_override_may_hold_waits_until_it_is_accepted_by_its_id(tmp_path):
    remark, file = "Move the override to June.", tmp_path / "o.csv"
    file.write_text("id,date,value,reason\nnorth,2025-05-01,160,Fleet order\n")
    (tmp_path / "e.csv").write_text("id,kind,start\n")
    told = {
        "notes": notes_of(("north", MOVE)),
        "overrides": file,
        "events": str(tmp_path / "e.csv"),
    }
    with ScriptedLlm(concluding(north={"events": [IN_JUNE], "remark": remark})) as server:
        agent = agent_for(tmp_path, shops(), llm=server.settings(), **PLAIN | told)
        summary = str(combocast.iterate_forecast(agent))
        (shown,) = briefing(server.requests[0])["overrides"]
        assert (shown["start"], shown["value"], shown["reason"]) == ("2025-05", 160, "Fleet order")
        assert f"LLM remarks:    north: {remark!r}" in summary
        assert "LLM doubted:    1 event ('News'), which an override may hold" in summary
        assert remark in report_of(agent).text("#reviews")
        assert combocast.get_proposed_events(agent).empty
        assert "may hold it already" in combocast.accept_proposed_events(agent)
        file.write_text("id,date,value\nsouth,2025-05-01,100\n")
        combocast.update_forecast(agent)
        np.testing.assert_allclose(forecasts_of(agent), 100, atol=2)
        combocast.accept_proposed_events(agent, table_of(agent, "proposed_events")["proposal"][0])
        combocast.update_forecast(agent)
    assert forecasts_of(agent).loc["north", [5, 6]].tolist() == pytest.approx([100, 160], abs=2)


def test_a_planners_refit_whose_dates_changed_is_amended(tmp_path):
    text = "The refit slips, so we are shut for all of May and June."

    def script(request):
        (refit,) = briefing(request)["known_events"]
        later = claim("closed", "2025-05", text, end="2025-06")
        return call("conclude", withdraw=[refit["id"]], events=[later])

    events = sheet("id,kind,start,end,reason\nnorth,closed,2025-04,2025-05,Refit")
    with ScriptedLlm(script) as server:
        told = {"notes": notes_of(("north", text)), "events": events}
        agent = run_project(tmp_path, shops(), llm=server.settings(), **PLAIN | told)
    assert subjects(server) == ["north"]
    assert table_of(agent, "proposed_events")[["status", "action"]].to_numpy().tolist() == [
        ["proposed", "amend"]
    ]


@pytest.mark.parametrize(
    ("period", "steps", "shown"), [("hour", 168, 7), ("week", 52, 26), ("day", 30, 5)]
)
def test_a_long_horizon_is_revised_by_its_means_and_keeps_its_shape_signs_and_closures(
    period, steps, shown
):
    forecast, factors = 100 + 50 * np.sin(np.arange(steps)), np.ones(steps)
    forecast[1] = factors[1] = 0
    view = View(Series(Calendar(period), 0, np.full(400, 100.0)), forecast, factors, {})
    was = figures(view.shown(str)["forecast"])
    assert len(was) == shown
    change = view.change_to([2 * was[0], *was[1:-1], -50], side=1)
    np.testing.assert_allclose(change[: view.width], forecast[: view.width], rtol=0.01)
    assert not change[view.width : (shown - 1) * view.width].any()
    assert forecast[-1] + change[-1] == 0
    index = replace(view, series=replace(view.series, values=view.series.values * 7), is_index=True)
    assert set(figures(index.shown(str)["history"])) == {100}
    assert (forecast + index.change_to([100] * shown, 1))[-1:].mean() > 600
    with pytest.raises(ToolError):
        view.change_to(was[1:], 1)


@pytest.mark.parametrize("unit", [1e-6, -1, 1e9])
def test_a_surprise_is_a_step_or_a_forecast_that_strays_whatever_the_units(unit):
    values = 100 + 30 * np.sin(np.arange(60) * np.pi / 6) + steady(100, 60, noise=0.03) - 100

    def times(past=values[:48], ahead=values[48:]):
        return surprise_in(Series(Calendar("month"), 0, unit * past), unit * ahead).times

    assert times() < 1
    assert times(ahead=1.4 * values[48:]) > 1
    assert times(past=values[:48] + 40 * (np.arange(48) > 45)) > 1
    assert times(past=0 * values[:48], ahead=np.zeros(12)) == 0


@pytest.mark.parametrize("size", [1, 3, 30])
def test_chance_loses_its_say_and_skill_earns_it(size):
    def weight(seed, skill):
        random, record = np.random.default_rng(seed), []
        for _ in range(24):
            bias = random.normal(0, 10)
            series = Series(Calendar("month"), 0, 500 + bias + random.normal(0, 5, 12))
            change = (bias if skill else size * random.normal(0, 10),) * 6
            made = Revision(model="", origin=5, digest="", forecast=(500,) * 6, change=change)
            record.append(Scored.of(replace(made, confidence="high"), series))
        return weight_of("high", record)

    assert np.mean([weight(seed, False) for seed in range(20)]) * size < 0.5
    assert np.mean([weight(seed, True) for seed in range(20)]) > 0.9
