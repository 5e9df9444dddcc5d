"""What a search's first request shows of its series, and what it costs."""

import json
from dataclasses import replace

import numpy as np
import pytest

from combocast.core.event import Event
from combocast.llm.chat import connect
from support.combos import END, outcome_of, series_of
from support.projects import seasonal
from support.scripted_llm import ScriptedLlm, call, calls

LOOK_AND_COMMIT = calls(("summarize_data", {}), ("commit", {"names": ["default_blend"]}))


def opened(series, **task):
    """The request, its data, and the statistics that a planner may ask for."""
    with ScriptedLlm(lambda _: LOOK_AND_COMMIT) as server:
        outcome = outcome_of(series, endpoint=connect(server.llm()), weighted_mape_goal=0, **task)
    (request,) = server.requests
    summary = next(step.content for step in outcome.decision.transcript if step.role == "tool")
    return request, json.loads(request.opening)["data"], json.loads(summary)


def test_it_has_the_values_up_to_the_holdout_and_the_errors_by_fold():
    values = seasonal(48, level=50_000, noise=2000)
    values[5], values[9], values[10] = np.nan, 0, 4
    _, data, _ = opened(series_of(values))
    row = data["values"]["2021-01-01/2024-06-01"].split()
    assert (row[5], row[9], row[10]) == ("_", "0", "0.04")
    shown = np.array([float(figure.replace("_", "nan")) for figure in row])
    assert shown * data["values"]["times"] == pytest.approx(values[:42], abs=50, nan_ok=True)
    assert [*data["default_wmape_and_bias_by_fold"]] == ["2023-10-01", "2024-01-01", "2024-04-01"]


@pytest.mark.parametrize("send_values", [True, False])
def test_nothing_of_the_holdout_is_in_it(send_values):
    values = seasonal(120)
    other = np.append(values[:-6], [900, np.nan, 0, -5, 900, 900])
    true, false = (opened(series_of(one), send_values=send_values) for one in (values, other))
    assert (true[0].body, true[2]) == (false[0].body, false[2])


@pytest.mark.parametrize("sign", [1, -1])
def test_what_was_taken_out_is_told_and_the_statistics_are_of_the_true_values(sign):
    values = seasonal(72, noise=2)
    values[40] /= 2
    values[20:23] = 0
    shut = Event("closed", "refit", END - 51, END - 49)
    _, data, summary = opened(replace(series_of(sign * values), events=(shut,)))
    assert data["taken_out"]["refit"] == "2020-09-01/2020-11-01 set aside"
    date, size = data["taken_out"]["shock"].split()
    assert (date, float(size)) == ("2022-05-01", pytest.approx(-sign * values[40], rel=0.25))
    assert summary["missing"]["count"] == 0
    assert summary["profile"]["mean"] == pytest.approx(sign * values[:66].mean(), rel=0.01)
    sizes = {outlier["date"]: outlier["size"] for outlier in summary["outliers"]["largest"]}
    assert sizes["2022-05-01"] == pytest.approx(-sign * 0.55, abs=0.2)


@pytest.mark.parametrize(
    ("date_type", "length", "period"),
    [("month", 300, 12), ("week", 400, 52), ("day", 3000, 7), ("hour", 9000, 24)],
)
def test_a_long_history_is_all_there_in_under_900_tokens(date_type, length, period):
    values = seasonal(length, period=period, noise=10)
    request, data, _ = opened(series_of(values, date_type))
    assert len(json.dumps(request.body, separators=(",", ":"))) / 4 < 900
    (heading, means), (_, latest) = (one for one in data["values"].items() if one[0] != "times")
    width, times = int(heading.split()[-1]), data["values"].get("times", 1)
    assert float(means.split()[0]) * times == pytest.approx(values[:width].mean(), abs=times)
    assert len(means.split()) == np.ceil((length - 6 - len(latest.split())) / width)


def test_committing_to_the_default_gives_exactly_the_forecast_of_the_rules():
    series = series_of(seasonal(60, noise=8))
    with ScriptedLlm(lambda _: call("commit", names=["default_blend"])) as server:
        asked = outcome_of(series, endpoint=connect(server.llm()))
    assert len(server.requests) == 1
    assert asked.forecast.tolist() == outcome_of(series).forecast.tolist()
