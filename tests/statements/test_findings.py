"""The smallest cases of what the properties have found."""

import numpy as np
import pytest

from combocast.effects.effect import put_back
from combocast.effects.events import Stated
from support.events import sheet
from support.hierarchies import keyed_table
from support.inputs import settings_with
from support.projects import long_table
from support.statements import plan_for, resolve


def test_a_row_of_many_figures_that_is_not_yet_known_has_one_status():
    settings = settings_with(
        combo_variables=["id"], target_variable="value", hist_end_date="2024-12-01"
    )
    budget = sheet("id,known_on,2025-01,2025-02\na,2025-01-15,10,20")
    plan = plan_for(long_table({"a": np.ones(12)}), settings, budget=budget)
    assert plan.records([])["status"].to_pylist() == ["not_yet_known"]


SHOPS = {shop: np.full(12, 100.0) for shop in [("North", "Ash"), ("South", "Elm")]}
BY_SHOP = {"combo_variables": ["Region", "City"], "target_variable": "value", "forecast_horizon": 3}


def resolved(events, data=None, overrides=None, **settings):
    frames = {"events": sheet(events), "overrides": overrides and sheet(overrides)}
    data = keyed_table(SHOPS) if data is None else data
    plan, _, combos = resolve(data, settings_with(**BY_SHOP | settings), **frames)
    return plan, {combo.name: combo.series for combo in combos}


def with_events(series):
    """A baseline of 100 for the three months to come."""
    stated, length = Stated(series, 3), len(series.values)
    return put_back(stated.lasting + stated.passing, np.full(3, 100.0), slice(length, length + 3))


@pytest.mark.parametrize(
    ("rows", "north", "south"),
    [
        (",one_off,2025-01,2025-03,60\nNorth,closed,2025-01,,", [0, 130, 130], [160, 130, 130]),
        (",one_off,2025-01,2025-03,60\nNorth,closed,2025-02,,", [130, 0, 130], [130, 160, 130]),
        (",level_change,2025-01,,60\nNorth,closed,2025-01,,", [0, 130, 130], [130, 130, 130]),
        (",level_change,2025-01,,60\nNorth,closed,2025-01,never,", [0, 0, 0], [160, 160, 160]),
        (",one_off,2025 Q1,,120\n,closed,2025-02,,", [130, 0, 130], [130, 0, 130]),
        ("North,one_off,2025 Q1,,120\nNorth,closed,2025-01,,", [0, 160, 160], [100, 100, 100]),
    ],
)
def test_an_amount_is_shared_by_what_is_open(rows, north, south):
    _, series = resolved(f"Region,kind,start,end,amount\n{rows}")
    assert with_events(series["North--Ash"]) == pytest.approx(north)
    assert with_events(series["South--Elm"]) == pytest.approx(south)


@pytest.mark.parametrize("region", ["South", "Midi"])
@pytest.mark.parametrize("has_rows", [False, True])
def test_a_launch_and_its_total_follow_a_rename(region, has_rows):
    rows = keyed_table(SHOPS | ({("South", "Yew"): np.full(2, 100.0)} if has_rows else {}))
    rows.loc[(rows["Region"] == "South") & (rows["Date"] == "2024-12-01"), "Region"] = "Midi"
    events = f"""
        Region,City,kind,start,percent,from
        {region},Yew,launch,{"2024-11" if has_rows else "2025-01"},,
        Midi,,renamed,2024-12,,South
        South,,one_off,2025-02,10,
    """
    plan, series = resolved(events, rows, "Region,date,value\nSouth,2025-03,500")
    assert list(series) == ["Midi--Elm", "Midi--Yew", "North--Ash"]
    assert {event.kind for event in series["Midi--Yew"].events} == {"launch", "one_off"}
    assert [(override.keys, override.value) for override in plan.overrides] == [
        (("Midi", None), 500)
    ]


def test_a_launch_with_no_measure_has_those_of_its_siblings():
    keys = ["Region", "City", "Measure"]
    leaves = [("North", "Ash", "Volume"), ("North", "Ash", "Stock"), ("South", "Elm", "Tax")]
    _, series = resolved(
        "Region,City,kind,start\nNorth,Yew,launch,2025-01",
        keyed_table(dict.fromkeys(leaves, np.full(12, 100.0)), keys),
        combo_variables=keys,
        measure_variable="Measure",
        measures={"Stock": "balance"},
    )
    assert [name for name in series if "Yew" in name] == ["North--Yew--Stock", "North--Yew--Volume"]


BY_MEASURE = {"combo_variables": ["Region", "Measure"], "measure_variable": "Measure"}


def by_measure(histories):
    return keyed_table(histories, BY_MEASURE["combo_variables"])


def test_a_closure_that_spares_a_balance_leaves_it_its_share():
    leaves = [(region, measure) for region in ("North", "South") for measure in ("Sales", "Stock")]
    events = """
        Region,Measure,kind,start,amount
        North,,closed,2025-01,
        ,Stock,one_off,2025-01,60
        North,Stock,one_off,2025-01,5
    """
    data = by_measure(dict.fromkeys(leaves, np.full(12, 100.0)))
    _, series = resolved(events, data, **BY_MEASURE, measures={"Stock": "balance"})
    assert [with_events(series[f"{x}--Stock"])[0] for x in ("North", "South")] == [135, 130]


def test_a_rename_is_not_refused_for_a_formula_that_divides_by_zero():
    data = by_measure({("North", "Sales"): [9.0] * 11 + [0], ("North", "Stock"): [18.0] * 12})
    data.loc[data["Date"] == "2024-12-01", "Region"] = "Nord"
    measures = {"Stock": "balance", "Cover": "Stock / Sales"}
    events = "Region,kind,start,from\nNord,renamed,2024-12,North"
    _, series = resolved(events, data, **BY_MEASURE, measures=measures)
    assert list(series) == ["Nord--Cover", "Nord--Sales", "Nord--Stock"]


def test_a_launch_is_like_the_same_series_after_that_is_renamed():
    data = keyed_table({(region, "Ash"): np.full(12, 100.0) for region in ("North", "South")})
    data.loc[data["Date"] == "2024-12-01", "City"] = "Oak"
    rows = "Region,City,kind,start,from\nSouth,Yew,launch,2025-01,Ash\n,Oak,renamed,2024-12,Ash"
    _, events, _ = resolve(data, settings_with(**BY_SHOP), events=sheet(rows))
    assert [launch.sources for launch in events.launches] == [[("South", "Oak")]]
