import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import combocast
from combocast.comparing.prices import with_prices
from combocast.pipeline.totals.hierarchy import Structure
from combocast.planning.measures import Measure, Measures
from combocast.runtime import open_runtime
from combocast.tables.comparing import PARTS, PRICE_PARTS
from combocast.tables.layout import Column, Layout
from support.events import sheet
from support.projects import IN_PROCESS, agent_for, run_project, table_of
from support.reports import report_of
from support.workbooks import sheet_of

MONTHS = pd.date_range("2022-01-01", "2024-06-01", freq="MS")
SETTINGS = {
    "combo_variables": ["Product", "What"],
    "measure_variable": "What",
    "measures": {"Revenue": "Price * Volume", "Price": {"weight": "Volume"}},
    "models_to_run": ["naive"],
    "effort": "fast",
    "forecast_horizon": 7,
    "gate": {"action": "warn"},
    **IN_PROCESS,
}
BUDGET = """
    Product,What,FY2024
    Tea,Price,10
    Tea,Volume,1500
    Pot,Price,50
    Pot,Volume,100
"""


def measures_with(formula):
    listed = [Measure("Revenue", formula=formula), Measure("Price", "rate", "Volume")]
    return Measures(tuple(listed), 1)


@pytest.mark.parametrize(
    ("formula", "is_priced"),
    [
        ("Price * Volume / 1000", True),
        ("Volume * (Price - 2)", True),
        ("Price * Volume + 5", False),
        ("Price * Volume - Cost", False),
        ("2 * Volume", False),
    ],
)
def test_only_a_rate_times_a_flow_has_a_price(formula, is_priced):
    assert measures_with(formula).volumes == ({"Revenue": "Volume"} if is_priced else {})


@pytest.fixture
def local_runtime(tmp_path):
    with open_runtime(agent_for(tmp_path, None).settings) as runtime:
        yield runtime


def test_the_three_parts_add_up_to_the_change(local_runtime):
    """Each year is a case. Products come and go, and sometimes none is sold."""
    random, years, names = np.random.default_rng(0), np.arange(2000, 2200), ["a", "b", "c"]
    volumes = random.gamma(2, 50, (2, 3, 200)) * (random.random((2, 3, 200)) > 0.35)
    prices = random.gamma(4, 5, volumes.shape)
    totals = pd.concat(
        pd.DataFrame(
            {"combo": f"{name}--{what}", "fiscal_year": years, "fiscal_quarter": 0}
            | {"total_before": was, "total_after": now}
        )
        for what, amounts in {"Volume": volumes, "Revenue": prices * volumes}.items()
        for name, (was, now) in zip(
            [*names, "(all)"], [*amounts.swapaxes(0, 1), amounts.sum(axis=1)], strict=True
        )
    )
    keys = (Column("Product", "Product"), Column("What", "What"))
    layout = Layout("month", MONTHS[0].date(), keys, measures=measures_with("Price * Volume"))
    leaves = [
        {"combo": f"{name}--{what}", "Product": name, "What": what}
        for name in names
        for what in ("Volume", "Revenue")
    ]
    frames = map(local_runtime.frame, (pa.Table.from_pylist(leaves), pa.table(totals)))
    rows = local_runtime.collect(
        with_prices(Structure(local_runtime, layout, [(1,), (0, 1)]), *frames)
    )
    rows = rows.sort_values("fiscal_year").set_index("combo")

    revenue = rows.filter(like="Revenue", axis="index")
    change = revenue["total_after"] - revenue["total_before"]
    np.testing.assert_allclose(
        revenue[list(PRICE_PARTS)].sum(axis=1, skipna=False), change, atol=1e-8
    )
    assert rows.filter(like="Volume", axis="index")["price"].isna().all()
    assert (revenue.drop("(all)--Revenue")["mix"] == 0).all()

    (was, now), was_sold = volumes, volumes[0].sum(axis=0) > 0
    mean = (prices[0] * was).sum(axis=0) / np.where(was_sold, was.sum(axis=0), 1)
    old = np.where(was > 0, prices[0], prices[1])  # a new product has only its new price
    expected = {
        "price": (now * (prices[1] - old)).sum(axis=0),
        "volume": np.where(was_sold, (now - was).sum(axis=0) * mean, (now * old).sum(axis=0)),
        "mix": ((now - was) * (old - mean)).sum(axis=0) * was_sold,
    }
    for part, amounts in expected.items():
        np.testing.assert_allclose(rows[part]["(all)--Revenue"], amounts, atol=1e-8)


def books():
    """In 2024, tea costs 12 in place of 10, and twice as many pots are sold."""
    is_new = MONTHS.year == 2024
    series = {
        ("Tea", "Price"): np.where(is_new, 12, 10),
        ("Tea", "Volume"): 100,
        ("Pot", "Price"): 50,
        ("Pot", "Volume"): np.where(is_new, 20, 10),
    }
    return pd.concat(
        pd.DataFrame({"Product": product, "What": what, "Date": MONTHS, "value": values})
        for (product, what), values in series.items()
    )


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("prices"), books()
    run_project(folder, data[data["Date"] < "2024"], **SETTINGS | {"forecast_horizon": 12})
    agent = agent_for(folder, data, **SETTINGS, budget=sheet(BUDGET))
    combocast.update_forecast(agent)
    return agent


# Of 2024's 26,400 from 1,440 units.
SINCE_2023 = [2400, 120 * 18_000 / 1320, 6000 - 120 * 18_000 / 1320]
CHANGES = {
    "last forecast": ({}, SINCE_2023),
    "last year": ({"last_year": True}, SINCE_2023),
    "budget": ({"budget": True}, [2400, -160 * 12.5, 6000]),
}


@pytest.mark.parametrize("name", CHANGES)
def test_each_bridge_has_them_for_the_total_without_a_hierarchy(agent, name):
    options, expected = CHANGES[name]
    account = combocast.compare_forecast(agent, **options)
    [year] = account.table.query("period == 'year' and fiscal_year == 2024").iloc
    assert year["combo"] == "(all)--Revenue"
    assert year[list(PRICE_PARTS)].tolist() == pytest.approx(expected, rel=1e-3)
    assert "from price" in str(account)
    rows = table_of(agent, "bridge")
    change = rows["total_after"] - rows["total_before"]
    np.testing.assert_allclose(rows[list(PARTS)].sum(axis=1), change, atol=1e-7)
    if name == "last year":
        assert year["actuals"] == pytest.approx(6 * (2200 - 1500))


def test_the_workbook_and_the_report_have_them(agent, tmp_path):
    combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    cells = sheet_of(tmp_path / "plan.xlsx", "Price and volume").loc["Revenue"].to_numpy(float)
    expected = [CHANGES[name][1] for name in ("budget", "last year", "last forecast")]
    np.testing.assert_allclose(cells.reshape(-1, 3, 4)[0, :, 1:], expected, rtol=1e-3)
    drawn = report_of(agent).nodes["(all)--Revenue"]
    [gap], years = drawn["gaps"], [year for year in drawn["bridges"] if year["name"] == "2024"]
    found = [[size for _, size in gap["split"]], *(year["prices"] for year in years[::-1])]
    np.testing.assert_allclose(found, expected, rtol=1e-3)
