"""Other forecasts in a frame, by the hour, before and after the first actuals."""

import pandas as pd

import combocast
from support.events import QUICK
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.updates import NAIVE


def test_they_wait_for_their_actuals(tmp_path):
    data = long_table({"a": seasonal(60, period=24)}, freq="h").rename(columns={"id": "Source"})
    origin, due = data["Date"].iloc[-2:]
    theirs = pd.DataFrame({"Source": ["a"], "origin": origin, "date": due, "forecast": 5})
    settings = QUICK | NAIVE | {"date_type": "hour", "combo_variables": ["Source"]}
    settings["other_forecasts"] = {"planners": theirs}
    waiting = str(combocast.update_forecast(run_project(tmp_path, data[:-1], **settings)))
    assert "planners: 1 forecast from 1 origin; 1 from origins" in waiting
    agent = agent_for(tmp_path, data, **settings)
    assert "Against planners" in str(combocast.update_forecast(agent))
    (row,) = table_of(agent, "other_accuracy").itertuples()
    assert (row.key_Source, row.date, row.error) == ("a", due, 5 - data["value"].iloc[-1])
