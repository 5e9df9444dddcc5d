"""Awkward series through the whole job."""

import numpy as np
import pandas as pd
import pytest

import combocast
from support.inputs import ODD_KEYS
from support.projects import long_table, run_project, seasonal, table_of

BOUNDS = ["lo_95", "lo_80", "forecast", "hi_80", "hi_95"]
HEALTHY = {f"healthy {seed}": seasonal(seed=seed) for seed in range(4)}
AWKWARD = {
    "one point": [7.0],
    "two points": [7.0, 9.0],
    "zeros": np.zeros(48),
    "constant": np.full(48, 42.0),
    "line": 10 + 2.0 * np.arange(48),
    "late start": np.r_[np.zeros(40), seasonal(8)],
    "tiny": seasonal() * 1e-11,
    "huge": seasonal() * 1e13,
    "spike": np.where(np.arange(48) == 30, 1e9, seasonal()),
    "runaway": 3.0 ** np.arange(30),
    "blank": np.full(48, np.nan),
    "long silent": np.r_[seasonal(24), np.full(24, np.nan)],
}


def forecasts_of(agent):
    return table_of(agent, "current_forecast").sort_values(["combo", "date"]).set_index("id")


def assert_sound(forecasts):
    bounds = forecasts[BOUNDS].to_numpy()
    assert np.isfinite(bounds).all()
    assert (np.diff(bounds) >= 0).all()


@pytest.fixture(scope="module", params=["fast", pytest.param("balanced", marks=pytest.mark.slow)])
def awkward(request, tmp_path_factory):
    history = long_table(HEALTHY | AWKWARD, end="2103-12-01")
    future = long_table({"no history": np.full(6, np.nan)}, end="2104-06-01")
    return run_project(
        tmp_path_factory.mktemp("awkward"),
        pd.concat([history, future]).assign(Price=1.0, Group=lambda rows: rows.id.str.len() % 2),
        combo_variables=["Group", "id"],
        external_regressors=["Price"],
        effort=request.param,
        run_global_models=True,
        allow_hierarchical_forecast=request.param == "balanced",
    )


def test_only_series_with_no_recent_value_are_skipped_and_each_says_why(awkward):
    best = table_of(awkward, "best_runs").set_index("id")
    skipped = best[best.status == "skipped"]
    assert set(best.index) == {*HEALTHY, *AWKWARD, "no history"}
    assert set(skipped.index) == {"blank", "long silent", "no history"}
    assert (skipped.reason.str.len() > 0).all()
    assert set(forecasts_of(awkward).index) == set(best.index) - set(skipped.index)


def test_intervals_are_ordered_and_dates_reach_2104(awkward):
    assert_sound(forecasts_of(awkward))
    assert str(forecasts_of(awkward).date.max()) == "2104-06-01"


@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("zeros", 0, 0),
        ("constant", 42, 1e-6),
        ("line", 106 + 2 * np.arange(6), 1e-6),
        ("one point", 7, 0.05),  # it borrows a little of its siblings' season
        ("two points", 9, 0.6),
        ("late start", 100, 0.6),
        ("tiny", seasonal(54, noise=0)[48:] * 1e-11, 0.15),
        ("huge", seasonal(54, noise=0)[48:] * 1e13, 0.15),
        ("spike", seasonal(54, noise=0)[48:], 0.5),
        *((name, seasonal(54, noise=0)[48:], 0.15) for name in HEALTHY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_series_gets_a_sane_forecast(awkward, name, expected, tolerance):
    np.testing.assert_allclose(forecasts_of(awkward).forecast[name], expected, rtol=tolerance)


def random_panel(random):
    series = {}
    for seed in range(6):
        values = seasonal(random.integers(3, 50), seed, level=10 ** random.uniform(0, 6))
        values[random.random(len(values)) < random.choice([0, 0.6])] = 0
        values[:-1][random.random(len(values) - 1) < 0.1] = np.nan
        series[f"series {seed}"] = values
    return series


@pytest.mark.parametrize(
    ("seed", "effort"), [(0, "fast"), pytest.param(1, "balanced", marks=pytest.mark.slow)]
)
def test_row_order_and_key_text_change_no_forecast(tmp_path, seed, effort):
    random = np.random.default_rng(seed)
    table = long_table(series := random_panel(random))
    names = dict(zip(series, random.permutation(ODD_KEYS).tolist(), strict=False))
    disguised = table.assign(id=table.id.map(names)).sample(frac=1, random_state=seed)
    settings = {"effort": effort, "run_global_models": False}
    first = forecasts_of(run_project(tmp_path / "first", table, **settings))
    second = run_project(tmp_path / "second", disguised, **settings)
    assert sorted(table_of(second, "best_runs").id) == sorted(names.values())
    assert_sound(first)
    np.testing.assert_array_equal(
        first.loc[list(names), BOUNDS], forecasts_of(second).loc[list(names.values()), BOUNDS]
    )


SHARED = {
    "m4_daily": (["id"], "value", "day", {"max_silent_periods": 20_000}),
    "m4_weekly": (["id"], "value", "week", {"max_silent_periods": 5000}),
    "m4_monthly": (["id"], "value", "month", {}),
    "m4_quarterly": (["id"], "value", "quarter", {"max_silent_periods": 400}),
    "m4_yearly": (["id"], "value", "year", {"max_silent_periods": 200}),
    "walmart_sales_weekly": (
        ["id"],
        "Weekly_Sales",
        "week",
        {"external_regressors": ["IsHoliday", "Type", "Size", "MarkDown1"]},
    ),
    "bike_sharing_daily": (["id"], "cnt", "day", {"external_regressors": ["temp", "holiday"]}),
    "tourism_aus": (["State", "Region", "Purpose"], "Trips", "quarter", {}),
    "carparts": (["Part"], "Sales", "month", {}),
    "phl_city_revenue": (["Category", "Account", "Kind"], "Amount", "month", {}),
    "supplygraph_long": (["Group", "Sub_Group", "SKU"], "Sales_Order", "day", {}),
}


def assert_every_combo_is_answered(agent, combos):
    best, forecasts = table_of(agent, "best_runs"), table_of(agent, "current_forecast")
    assert len(best) == combos
    assert set(forecasts.combo) == set(best.combo[best.status != "skipped"])
    assert not best.reason.fillna("").str.contains("failed").any()
    assert_sound(forecasts)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHARED)
def test_every_shared_file_is_forecast(shared_data, tmp_path, name):
    keys, target, date_type, settings = SHARED[name]
    table = pd.read_csv(shared_data / f"{name}.csv", dtype=str, keep_default_na=False)
    combos = table[keys].drop_duplicates()
    combos = combos.sample(min(len(combos), 50), random_state=0)
    table.merge(combos).to_csv(file := tmp_path / "input.csv", index=False)
    columns = {"combo_variables": keys, "target_variable": target, "date_type": date_type}
    agent = run_project(tmp_path, file, effort="fast", **columns, **settings)
    assert_every_combo_is_answered(agent, len(combos))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["Sales Order", "Production ", "Factory Issue", "Delivery To distributor"]
)
def test_every_shared_wide_file_is_forecast(shared_data, tmp_path, name):
    file = shared_data / f"supplygraph/Temporal Data/Unit/{name}.csv"
    settings = {"input_layout": "column_per_series", "date_type": "day", "effort": "fast"}
    settings["models_to_run"] = ["theta"]
    # The files were cut during 8 August, and end on a row of zeros.
    if name in ("Production ", "Delivery To distributor"):
        with pytest.raises(combocast.HeldError, match=r"2023-08-09 total 0.*hist_end_date"):
            run_project(tmp_path / "as published", file, **settings)
        settings["hist_end_date"] = "2023-08-07"
    assert_every_combo_is_answered(run_project(tmp_path, file, **settings), 41)
