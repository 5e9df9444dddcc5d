"""What a launch, a closure or a rename means for each kind of measure."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from support.events import QUICK, forecasts_of, sheet, told
from support.jobs import assert_same_tables, settings_file
from support.projects import agent_for, long_table, run_project, table_of
from support.reports import report_of
from support.updates import before, copy_of, rows_of, run_update

pytestmark = pytest.mark.slow

X = np.nan
BOOKS = {
    "combo_variables": ["Shop", "What"],
    "measure_variable": "What",
    "models_to_run": ["naive"],
    "measures": {
        "Revenue": "Price * Volume",
        "Price": {"weight": "Volume"},
        "Staff": "balance",
        "Productivity": "Volume / Staff",
    },
}
SHOPS = {"a": (20.0, 300.0, 6.0), "b": (10.0, 100.0, 4.0)}
HEAD = "Shop,What,kind,start,end,percent,amount,to,from\n"
SPLIT = "c,,renamed,2025-01,,50,,,a\nd,,renamed,2025-01,,50,,,a"
MERGE = "c,,renamed,2025-01,,,,,a\nc,,renamed,2025-01,,,,,b"


def books(shops=SHOPS, months=24, end="2024-12-01"):
    series = {
        f"{shop} {what}": np.full(months, level)
        for shop, levels in shops.items()
        for what, level in zip(["Price", "Volume", "Staff"], levels, strict=True)
    }
    rows = long_table(series, end)
    rows[["Shop", "What"]] = rows.pop("id").str.split(expand=True)
    return rows


def lacking_staff(data, day):
    return data[(data["Shop"] != "b") | (data["What"] != "Staff") | (data["Date"] != day)]


def figures(price, volume, staff):
    formulas = {"Revenue": price * volume, "Productivity": volume / staff}
    return pytest.approx({"Price": price, "Volume": volume, "Staff": staff, **formulas})


def of_shop(values, shop):
    return {name.split("--")[1]: x for name, x in values.items() if name.startswith(f"{shop}--")}


def first_actuals(rows, data=None):
    _, combos, _ = told(books() if data is None else data, HEAD + rows, **BOOKS)
    return {name: combo.series.values[0] for name, combo in combos.items()}


def test_a_launch_scales_volume_and_staff_but_not_the_price(tmp_path):
    events = sheet(HEAD + "new,,launch,2025-02,2025-03,50,,,b")
    found = forecasts_of(run_project(tmp_path, books(), **BOOKS, **QUICK, events=events))
    assert of_shop(found[2], "new") == figures(10, 25, 1)
    assert of_shop(found[3], "new") == figures(10, 50, 2)
    assert found.loc["new--Revenue", 1] == 0


def test_a_launch_that_names_a_rate_scales_it_and_borrows_only_from_that_measure():
    data = pd.concat([books(), books({"new": (1, 500, 1)}).query("What == 'Volume'")])
    _, combos, events = told(data, HEAD + "new,Price,launch,2025-01,,120", **BOOKS)
    assert set(events.launches[0].sources) == {("a", "Price"), ("b", "Price")}
    assert combos["new--Price"].series.launch.percent == 120


def test_a_launch_has_the_sign_of_its_amount_or_of_most_siblings(tmp_path):
    levels = {"refunds": -100.0, "rebates": -100.0, "sales": 100.0}
    data = long_table({name: np.full(24, level) for name, level in levels.items()})
    rows = """id,kind,start,percent,amount,from
        a,launch,2025-01,50,,refunds
        b,launch,2025-01,,-30,refunds
        c,launch,2025-01,,30,refunds
        d,launch,2025-01,,-30,sales
        e,launch,2025-01,,,"""
    agent = run_project(tmp_path, data, **QUICK, models_to_run=["naive"], events=sheet(rows))
    assert forecasts_of(agent).loc[list("abcde"), 1].tolist() == pytest.approx(
        [-50, -30, 30, -30, -100]
    )


def test_a_shop_that_is_shut_for_a_while_keeps_its_staff_and_its_price(tmp_path):
    events = sheet(HEAD + "a,,closed,2025-02,2025-02\nb,,closed,2025-03,never")
    found = forecasts_of(run_project(tmp_path, books(), **BOOKS, **QUICK, events=events))
    assert of_shop(found[2], "a") == figures(20, 0, 6)
    assert found.loc[["b--Volume", "b--Staff", "b--Revenue"], 3].tolist() == [0, 0, 0]


def test_the_rate_of_what_has_ended_does_not_pull_a_mean_down(tmp_path):
    data = long_table({"a": np.full(25, 0.8), "b": np.full(25, 0.6), "c": np.full(25, 0.1)})
    settings = {"measures": {"value": "rate"}, "hierarchy": ["id"], "models_to_run": ["naive"]}
    run_project(tmp_path, before(data, 1), **settings, **QUICK)
    agent, _ = run_update(tmp_path, data, **settings, **QUICK, discontinued=[{"id": "b"}])
    total = rows_of(agent, "reconciled_forecasts", 2).loc["(all)", "forecast"]
    assert total.tolist() == pytest.approx([0.45] * 6)
    assert report_of(agent).nodes["(all)"]["forecast"] == pytest.approx(0.45)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (SPLIT, {"b": (10, 100, 4), "c": (20, 150, 3), "d": (20, 150, 3)}),
        (MERGE, {"c": (17.5, 400, 10)}),
        ("b,,renamed,2025-01,,50,,,a", {"a": (20, 150, 3), "b": (16, 250, 7)}),
        (
            "\n".join(f"c,{x},renamed,2025-01,,,,,a--{x}" for x in ("Price", "Volume", "Staff")),
            {"b": (10, 100, 4), "c": (20, 300, 6)},
        ),
        (
            "b,Staff,renamed,2025-01,,50,,,a--Staff",
            {"a": (20, 300, 3), "b": (10, 100, 7)},
        ),
    ],
    ids=["a split", "a merge", "a part moves", "measure by measure", "one measure"],
)
def test_a_history_follows_by_its_kind_and_formulas_hold(rows, expected):
    found = first_actuals(rows)
    assert len(found) == 5 * len(expected)
    for shop, levels in expected.items():
        assert of_shop(found, shop) == figures(*levels)


def test_a_formula_gets_the_history_of_a_measure_under_its_old_name():
    data = books()
    data.loc[(data["What"] == "Volume") & (data["Date"] < "2024-07"), "What"] = "Units"
    found = first_actuals(",Volume,renamed,2024-07,,,,,Units", data)
    assert of_shop(found, "a") == figures(*SHOPS["a"])
    _, combos, _ = told(data, HEAD + ",Volume,renamed,2024-07,,,,,Units", **BOOKS)
    assert len(combos["a--Revenue"].series.observed) == 24


def test_a_merged_balance_has_no_value_where_a_part_has_none():
    data = lacking_staff(books(), "2024-06-01")
    _, combos, _ = told(data, HEAD + MERGE, **BOOKS)
    np.testing.assert_array_equal(combos["c--Staff"].series.values[16:19], [10, X, 10])


def renamed_in_an_update(folder, rows, shops, **settings):
    data = pd.concat([books(), books(shops, 1, "2025-01-01")])
    return run_update(folder, data, **BOOKS, **QUICK, events=sheet(HEAD + rows), **settings)[0]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("rates"), books(), **BOOKS, **QUICK)


@pytest.mark.parametrize(
    ("rows", "shops"),
    [
        (SPLIT, {"b": SHOPS["b"], "c": (20, 150, 3), "d": (20, 150, 3)}),
        (MERGE, {"c": (17.5, 400, 10)}),
    ],
    ids=["a split", "a merge"],
)
def test_the_gate_the_scores_and_a_bridge_see_no_change(searched, tmp_path, rows, shops):
    agent = renamed_in_an_update(copy_of(searched, tmp_path), rows, shops)
    assert of_shop(forecasts_of(agent)[1], "c") == figures(*shops["c"])
    assert of_shop(rows_of(agent, "forecast_accuracy", 1)["forecast"], "c") == figures(*shops["c"])
    combocast.compare_forecast(agent)
    bridge = table_of(agent, "bridge")
    assert bridge["total_before"].tolist() == pytest.approx(bridge["total_after"].tolist())


@pytest.mark.spark
def test_spark_merges_measures_and_leaves_gaps_as_the_local_engine_does(searched, spark, tmp_path):
    data = pd.concat([books(), books({"c": (17.5, 400, 10)}, 1, "2025-01-01")])
    data = lacking_staff(data, "2024-03-01")
    settings = {**BOOKS, **QUICK, "events": sheet(HEAD + MERGE), "hierarchy": ["Shop"]}
    for engine in ("local", "spark"):
        folder = copy_of(searched, tmp_path / engine)
        agent = agent_for(folder, data, engine=engine, gate="warn", **settings)
        combocast.update_forecast(agent)
    combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    same = assert_same_tables(tmp_path / "spark/test", tmp_path / "local/test")
    assert same >= {"input_data", "forecast_totals", "forecast_accuracy"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,Price,moved,2025-01,,50,,2025-02,", "cannot be moved"),
        ("a,Staff,moved,2025-01,,50,,2025-02,", "cannot be moved"),
        ("new,,launch,2025-01,,,500,,a", "name its measure"),
        ("c,Price,renamed,2025-01,,,,,a--Price", "only some of a formula's measures"),
        (",Units,renamed,2025-01,,,,,Volume", "still has under its old name"),
    ],
)
def test_what_has_no_meaning_for_a_measure_is_refused(row, message):
    with pytest.raises(combocast.UserError, match=message):
        first_actuals(row)


def test_the_settings_that_are_short_for_events_follow_a_rename():
    data = long_table({"a": np.full(12, 10.0), "z": np.full(12, 5.0)})
    events = "id,kind,start,percent,from\nb,renamed,2025-01,60,a\nc,renamed,2025-01,40,a"
    excluded = [{"start": "2024-03-01", "where": {"id": "a"}}]
    _, combos, _ = told(data, events, exclude_periods=excluded, discontinued=[{"id": "a"}])
    found = {name: (x.discontinued, len(x.series.observed)) for name, x in combos.items()}
    assert found == {"b": (True, 11), "c": (True, 11), "z": (False, 12)}


@pytest.mark.parametrize("heir", [[X] * 10 + [9, 9], [5] * 12], ids=["selling", "merged"])
def test_a_series_that_goes_on_under_another_name_is_not_discontinued_in_silence(heir):
    data = long_table({"a": [10] * 10 + [X, X], "b": heir}).dropna()
    with pytest.raises(combocast.UserError, match="'a', which goes on as 'b'"):
        told(data, "id,kind,start,from\nb,renamed,2024-11,a", discontinued=[{"id": "a"}])


def test_only_flows_are_said_to_lack_a_lead_time(tmp_path, caplog):
    (lead_times := tmp_path / "lead_times.csv").write_text("Shop,lead_time\na,2")
    file = settings_file(tmp_path, books(), **BOOKS, lead_time=str(lead_times))
    assert main(["check", str(file)]) == 0
    assert "no lead time for 2 combos (b--Revenue, b--Volume)" in caplog.text
