"""A first version that ends on a dip which the year before had too."""

import numpy as np
import pandas as pd
import pytest

import combocast
from support.projects import IN_PROCESS, long_table, run_project


@pytest.mark.parametrize(
    ("date_type", "freq", "length"), [("week", "W-MON", 104), ("day", "D", 500)]
)
def test_christmas_is_no_partial_load_unless_it_is_far_lower(tmp_path, date_type, freq, length):
    dates = pd.date_range(end="2023-12-25", periods=length, freq=freq)
    values = np.random.default_rng(0).normal(100, 2, length)
    values[dates.isin(pd.to_datetime(["2022-12-25", "2022-12-26", "2023-12-25"]))] *= 0.4
    settings = {"date_type": date_type, "effort": "fast", "gate": "hold", **IN_PROCESS}
    agent = run_project(tmp_path / "whole", long_table({"a": values}, dates[-1], freq), **settings)
    assert combocast.get_agent_forecast(agent)["agent_version"].eq(1).all()
    values[-1] /= 2
    with pytest.raises(combocast.HeldError):
        run_project(tmp_path / "cut", long_table({"a": values}, dates[-1], freq), **settings)
