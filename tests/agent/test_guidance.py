"""An expert's options, from a planner's words to what is issued."""

import json
from dataclasses import replace

import numpy as np
import pytest

import combocast
from combocast.agent.cohort import network_fits
from combocast.agent.combo import Agent, Case
from combocast.agent.proposal import Proposal
from combocast.core.event import Event
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.llm.chat import connect
from support.combos import END, member_names, outcome_of, series_of
from support.projects import long_table, run_project, seasonal
from support.scripted_llm import ScriptedLlm, call
from support.updates import before, run_update

TASK = Task(12)
RISING = 100 + 5 * np.arange(60) + np.random.default_rng(0).normal(0, 2, 60)


def fitted(name, series, origin=END):
    backtester = Backtester(series, TASK, network_fits(series, TASK, [origin]))
    return backtester.backtest(Proposal.model_validate(name).candidate, [origin])[origin]


def committed(name, series, **task):
    task = {"description": "As the planner says.", "weighted_mape_goal": 0, **task}
    with ScriptedLlm(lambda _: call("commit", names=[name])) as server:
        outcome = outcome_of(series, endpoint=connect(server.llm()), **task)
    assert len(server.requests) == 1
    return outcome


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("model", ["combonet", "theta", "drift"])
def test_a_start_gives_the_forecast_of_the_later_history_alone(model, sign):
    values = sign * np.append(seasonal(36, level=40), seasonal(24))
    guided = fitted(f"{model}(start=2023)", series_of(values))
    assert guided == pytest.approx(fitted(model, series_of(values[-24:])))
    assert guided != pytest.approx(fitted(model, series_of(values)))


def test_a_fold_from_before_the_start_has_its_whole_history():
    series = series_of(seasonal(60))
    for model in ("combonet", "theta"):
        early = fitted(f"{model}(start=2024-03)", series, END - 12)
        assert early.tolist() == fitted(model, series, END - 12).tolist()


def test_periods_that_are_left_out_do_not_count():
    values = np.full(60, 100.0)
    values[-6:-2] = 10
    assert fitted("mean(leave_out=[2024-07/2024-09, 2024-10-01])", series_of(values))[0] == 100
    assert fitted("mean(leave_out=[2024-07/2024-09])", series_of(values))[0] < 95


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("model", ["combonet", "theta"])
def test_damping_flattens_the_trend_and_keeps_the_season(model, sign):
    wave = 60 * np.sin(2 * np.pi * np.arange(72) / 12)
    series = series_of(sign * (RISING + wave[:60]))
    plain, flat, between = (
        sign * fitted(f"{model}(damping={damping})", series) - wave[60:] for damping in (1, 0, 0.8)
    )
    assert flat[0] == pytest.approx(plain[0])
    assert flat[-1] < between[-1] < plain[-1]
    assert abs(flat[-1] - flat[0]) < 0.4 * (plain[-1] - plain[0])
    assert np.ptp(flat + wave[60:]) > 100


@pytest.mark.parametrize("option", ["start=2021", "leave_out=[2022]", "damping=0.5", "cap=350"])
def test_values_after_the_origin_leave_a_fold_unchanged(option):
    true, false = series_of(RISING), series_of(np.append(RISING[:48], np.zeros(12)))
    guided = fitted(f"theta({option})", true, END - 12).tolist()
    assert guided == fitted(f"theta({option})", false, END - 12).tolist()
    assert guided != fitted("theta", true, END - 12).tolist()


def test_bounds_are_on_what_is_issued_but_reopen_nothing():
    sale = Event("one_off", "sale", END + 2, END + 2, percent=100)
    shut = Event("closed", "refit", END + 4, END + 4)
    series = replace(series_of(RISING), events=(sale, shut))
    forecast = committed("default_blend(floor=50, cap=500)", series).forecast
    assert (forecast[1], forecast[3]) == (500, 0)
    assert forecast[0] == pytest.approx(400, abs=10)


@pytest.mark.parametrize(("sign", "bound"), [(1, "cap=-5"), (-1, "floor=5")])
def test_a_bound_takes_no_series_across_zero(sign, bound):
    assert not fitted(f"theta({bound})", series_of(sign * RISING)).any()


def test_options_are_weighed_like_any_choice_if_refuted_or_if_nobody_asked():
    series = series_of(RISING)
    assert committed("default_blend(cap=405)", series).forecast.max() == 405
    assert committed("default_blend(cap=405)", series, description="").forecast.max() > 415
    refuted = committed("default_blend(cap=200)", series)
    assert sum(m.weight for m in refuted.members if m.candidate.guidance) == pytest.approx(0.1)


def test_with_values_withheld_a_cap_is_on_the_index_and_is_stored_in_units():
    outcomes = [
        committed("default_blend(cap=174)", series_of(RISING * unit), send_values=False)
        for unit in (1, 1024)
    ]
    cap = 1.74 * RISING[:54].mean()
    assert [one.forecast.max() for one in outcomes] == pytest.approx([cap, 1024 * cap])
    assert outcomes[0].decision.transcript == outcomes[1].decision.transcript


def test_a_new_search_is_offered_the_earlier_options_on_its_own_index():
    series = series_of(RISING)
    earlier = committed("default_blend(cap=400)", series)
    with ScriptedLlm(lambda _: call("commit", names=["default_blend"])) as server:
        task = Task(6, weighted_mape_goal=0, send_values=False)
        Agent(task, ["id"], connect(server.llm()))(
            Case(Combo("a", ("a",), series), previous=earlier)
        )
    scores = json.loads(server.requests[0].opening)["scores"]
    assert f"default_blend(cap={40_000 / RISING[:54].mean():.12g})" in scores
    assert "cap=400" not in server.requests[0].opening


def test_hours_are_left_out_by_the_day_or_by_the_clock():
    values = np.full(660, 100.0)  # they end at 11:00 on 28 January 1970
    values[-36:-12], values[-3] = 0, 0
    series = series_of(values, "hour")
    assert fitted("mean(leave_out=[1970-01-27, 1970-01-28T09:00])", series)[0] == 100
    assert fitted("mean(leave_out=[1970-01-27])", series)[0] < 100


def test_zeros_that_the_description_dismisses_no_longer_pull_the_forecast_down():
    patchy = seasonal(36) * (np.random.default_rng(1).random(36) < 0.3)
    series = series_of(np.append(patchy, seasonal(8, noise=10)))
    guided = committed("default_blend(start=2024-05)", series)
    assert member_names(guided) == ["combonet(start=2024-05)", "imapa(start=2024-05)"]
    assert guided.forecast.mean() > 1.1 * outcome_of(series).forecast.mean()


@pytest.mark.parametrize("chats_on", ["workers", "driver"])
def test_an_update_keeps_the_options_by_their_dates(tmp_path, chats_on):
    names = {"s0": "default_blend(start=2022)", "s1": "default_blend(cap=125)"}
    data = long_table({f"s{seed}": seasonal(60, seed) for seed in range(8)})

    def script(request):
        combo = json.loads(request.opening)["data"].get("series", {}).get("id")
        return call("commit", names=[names.get(combo, "default_blend")])

    with ScriptedLlm(script) as server:
        llm = server.settings(chats_on=chats_on)
        settings = {"llm": llm, "description": "As stated.", "weighted_mape_goal": 0}
        run_project(tmp_path, before(data, 3), **settings)
        agent, _ = run_update(tmp_path, data, **settings)
    best = combocast.get_best_agent_run(agent).set_index("combo")
    assert set(best["status"]) == {"ok"}
    assert "global_lightgbm(cap=125)" in best["members"]["s1"]
    forecasts = combocast.get_agent_forecast(agent).groupby("combo")["forecast"]
    assert forecasts.max()["s1"] == 125
    series = series_of(seasonal(60))
    members = json.loads(best["members"]["s0"])
    assert {one["candidate"] for one in members} == {"combonet(start=2022)", "theta(start=2022)"}
    expected = sum(one["weight"] * fitted(one["candidate"], series)[:6] for one in members)
    assert forecasts.get_group("s0").to_numpy() == pytest.approx(expected, rel=1e-3)
