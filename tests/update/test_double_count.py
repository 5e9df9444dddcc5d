"""A rename is held, and series that end and begin by chance are not."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.inputs import read_input
from combocast.runtime import open_runtime
from combocast.summaries.likely_renames import likely_successions
from support.events import steady
from support.inputs import settings_with
from support.projects import long_table, run_project
from support.updates import before, current_version, run_update

QUICK = {"models_to_run": ["theta"], "effort": "fast", "run_global_models": False}
MONTHS = 36


def living(values, first, last=MONTHS):
    months = np.arange(MONTHS)
    return np.where((months >= first) & (months < last), values, 0)


def slow_parts():
    """Each sells by chance at one rate, and some have their first sale late."""
    chance = np.random.default_rng(0)
    starts = chance.integers(-MONTHS, MONTHS, 60)
    sales = chance.poisson(chance.uniform(0.2, 1.3, (60, 1)), (60, MONTHS))
    return {f"part {at}": living(sales[at], start) for at, start in enumerate(starts)}


def turning_range():
    """Every month one product is launched and another is retired."""
    return {
        f"product {start}": living(steady(100, MONTHS, seed=start + 10), start, start + 10)
        for start in range(-9, MONTHS)
    }


def renamed(level, month=MONTHS - 1):
    values = steady(level, MONTHS)
    return {"old": living(values, 0, month), "new": living(values, month)}


def pairs_in(table):
    settings = settings_with(combo_variables=["id"], target_variable="value")
    with open_runtime(settings) as runtime:
        data = read_input(table, settings, runtime)
        found = likely_successions(runtime, data.layout, data.frame)
    return {(pair.old, pair.new) for pair in found}


@pytest.mark.parametrize("panel", [slow_parts, turning_range])
def test_series_that_come_and_go_are_no_renames(panel):
    table = long_table(panel())
    assert [pairs_in(before(table, months)) for months in range(6)] == [set()] * 6


@pytest.mark.parametrize("panel", [slow_parts, turning_range])
def test_a_rename_among_them_is_found(panel):
    assert ("old", "new") in pairs_in(long_table(panel() | renamed(500, MONTHS - 2)))


def test_a_recast_of_every_key_is_found_though_series_come_and_go():
    table = long_table(turning_range())
    is_recast = table["Date"] == table["Date"].max()
    table = table.assign(id=table["id"].mask(is_recast, "new " + table["id"]))
    established = {f"product {start}" for start in range(MONTHS - 10, MONTHS - 4)}
    assert established <= {old for old, _ in pairs_in(table)}


@pytest.mark.parametrize(("shares", "expected"), [((0.4, 0.6), {("old", "new")}), ((1, 1), set())])
def test_series_that_meet_in_a_period_must_divide_it(shares, expected):
    series = renamed(100, MONTHS - 3)
    series["old"][-3], series["new"][-3] = 100 * np.array(shares)
    assert pairs_in(long_table(series)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("panel", [slow_parts, turning_range])
def test_such_a_panel_is_published_and_so_is_its_update(panel, tmp_path):
    table = long_table(panel())
    run_project(tmp_path, before(table, 1), **QUICK)
    agent, _ = run_update(tmp_path, table, **QUICK)
    assert current_version(agent) == 2


@pytest.mark.slow
def test_a_rename_in_mid_period_is_held_once_it_shows_and_only_once(tmp_path):
    series = renamed(100, MONTHS - 3) | {"other": steady(2000, MONTHS)}
    series["old"][-3], series["new"][-3] = 40, 60
    table = long_table(series).query("value > 0")
    agent = run_project(tmp_path, before(table, 2), **QUICK)
    with pytest.raises(combocast.HeldError, match="'old' ended as 'new' began"):
        run_update(tmp_path, before(table, 1), **QUICK)
    combocast.publish_forecast(agent)
    agent, _ = run_update(tmp_path, table, **QUICK)
    assert current_version(agent) == 3


def test_no_window_of_the_car_parts_has_a_rename(shared_data):
    table = pd.read_csv(shared_data / "carparts.csv", dtype={"Part": str}, parse_dates=["Date"])
    table = table.rename(columns={"Part": "id", "Sales": "value"})
    assert [pairs_in(before(table, months)) for months in (12, 24)] == [set(), set()]
