"""Other forecasts through `forecast` and its replay."""

import combocast
from support.projects import long_table, seasonal

QUICK = {"effort": "fast", "models_to_run": ["naive"], "num_cores": 1}


def test_a_search_reads_them_and_a_trial_names_no_folder():
    data = long_table({"a": seasonal(30)})
    theirs = data.tail(1).assign(origin=data["Date"].iloc[-2])
    result = combocast.forecast(data, 1, other_forecasts={"planners": theirs}, **QUICK)
    assert "planners: 1 forecast from 1 origin" in str(result)
    assert "None is scored yet" in str(result)
    said = str(result.replay(origins=1))
    assert "Against planners" in said and result.agent.settings.path not in said
