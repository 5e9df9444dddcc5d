"""A value that an event disowns reaches no forecast, and a wild one is held."""

import pandas as pd
import pytest

import combocast
from support.events import QUICK, sheet
from support.projects import long_table, run_project, seasonal, table_of
from support.updates import before, run_update

pytestmark = pytest.mark.slow

SETTINGS = {**QUICK, "models_to_run": ["theta", "naive"], "hierarchy": ["id"]}
FIGURES = ["forecast", "lo_95", "hi_95", "expected_value"]


def history(times, age=1):
    values = seasonal(48, 0)
    values[-age] *= times
    return long_table({"a": values, "b": seasonal(48, 1), "c": seasonal(48, 2)})


def issued(agent):
    rows = table_of(agent, "reconciled_forecasts")
    rows = rows[rows["agent_version"] == rows["agent_version"].max()]
    return rows.set_index(["combo", "horizon"]).sort_index()[FIGURES]


@pytest.mark.parametrize(
    ("row", "age"),
    [("a,one_off,2024-12", 1), (",one_off,2024-05", 8), ("a,closed,2024-01", 12)],
)
def test_no_forecast_or_interval_depends_on_the_value(tmp_path, row, age):
    events = sheet(f"id,kind,start\n{row}")
    mild, wild = (
        run_project(tmp_path / str(times), history(times, age), **SETTINGS, events=events)
        for times in (5, 1000)
    )
    pd.testing.assert_frame_equal(issued(mild), issued(wild), rtol=1e-3)
    scored = table_of(wild, "backtests").query("combo == 'a' and is_best")
    assert scored["actual"].max() == history(1000, age)["value"].max()


def test_an_update_is_held_unless_the_size_is_plausible_or_given(tmp_path):
    unsized = sheet("id,kind,start\na,one_off,2024-12")
    found = {}
    for times in (5, 1000):
        run_project(folder := tmp_path / str(times), before(history(times), 1), **SETTINGS)
        if times == 1000:
            with pytest.raises(combocast.HeldError, match="max_surprise"):
                run_update(folder, history(times), **SETTINGS, events=unsized)
        events = unsized if times == 5 else unsized.assign(percent="99900")
        found[times] = issued(run_update(folder, history(times), **SETTINGS, events=events)[0])
    pd.testing.assert_frame_equal(found[5], found[1000], rtol=0.05)
