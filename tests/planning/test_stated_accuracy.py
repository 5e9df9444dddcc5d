"""The accuracy that is stated is that of what is issued."""

import numpy as np
import pytest

import combocast
from support.hierarchies import keyed_table
from support.projects import IN_PROCESS, agent_for, long_table, run_project, seasonal, table_of
from support.updates import before, copy_of, rows_of, run_update

KEYS = ["Shop", "What"]
QUICK = {"effort": "fast", "models_to_run": ["theta"], **IN_PROCESS}
BOOKS = QUICK | {
    "combo_variables": KEYS,
    "measure_variable": "What",
    "measures": {"Revenue": "Price * Volume", "Price": {"weight": "Volume"}},
    "lead_time": 2,
}
SHOPS = QUICK | {"hierarchy": ["id"], "reconciliation_method": "mint_structural"}


def books():
    series = {}
    for seed, shop in enumerate(["North", "South"]):
        series[shop, "Volume"] = seasonal(seed=seed, noise=15)
        series[shop, "Price"] = seasonal(seed=seed + 2, level=20, noise=3, period=5)
    return keyed_table(series, KEYS)


def issued_on_holdout(agent, version):
    return rows_of(agent, "backtests", version).query("is_best and is_holdout")


def wmape(actual, forecast):
    return np.abs(actual - forecast).sum() / np.abs(actual).sum()


@pytest.fixture(scope="module")
def formulas(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("formulas"), before(books(), 1), **BOOKS)


def test_a_formulas_accuracy_is_that_of_the_formula(formulas):
    tested, best = issued_on_holdout(formulas, 1), rows_of(formulas, "best_runs", 1)
    pooled = []
    for shop in ("North", "South"):
        price, volume, revenue = (
            tested.loc[f"{shop}--{what}", ["actual", "forecast"]].to_numpy().T
            for what in ("Price", "Volume", "Revenue")
        )
        np.testing.assert_allclose(revenue, price * volume)
        assert best.holdout_wmape[f"{shop}--Revenue"] == pytest.approx(wmape(*price * volume))
        pooled.append(price * volume)
    (stated,) = table_of(formulas, "runs").holdout_wmape
    assert stated == pytest.approx(wmape(*np.hstack(pooled)))
    assert tested.candidate.str.contains("issued").equals(
        tested.index.to_series().str.contains("Revenue")
    )


def test_an_update_compares_each_series_own_blend_with_its_earlier_one(formulas, tmp_path):
    agent, _ = run_update(copy_of(formulas, tmp_path), books(), **BOOKS)
    own = rows_of(agent, "backtests", 1).query("candidate == 'blend'").loc["North--Revenue"]
    baseline = rows_of(agent, "update_checks", 2).baseline_wmape["North--Revenue"]
    assert baseline == pytest.approx(wmape(own.actual, own.forecast))
    tested = issued_on_holdout(agent, 2).forecast
    product = tested["North--Price"].to_numpy() * tested["North--Volume"].to_numpy()
    np.testing.assert_allclose(tested["North--Revenue"], product)


def test_a_hierarchys_accuracy_is_the_reconciled_one_and_follows_the_method(tmp_path):
    data = long_table({name: seasonal(seed=seed, noise=15) for seed, name in enumerate("abc")})
    agent = run_project(tmp_path, data, **SHOPS)
    bottom_up = agent_for(tmp_path, None, **SHOPS | {"reconciliation_method": "bottom_up"})
    combocast.reconcile_forecast(bottom_up)
    runs = table_of(agent, "runs").set_index("agent_version").holdout_wmape
    for version in (1, 2):
        levels = table_of(agent, "reconciliation_accuracy").query(f"agent_version == {version}")
        total, leaves = levels.sort_values("nodes").holdout_wmape
        assert runs[version] == pytest.approx(leaves)
        assert rows_of(agent, "node_runs", version).holdout_wmape.item() == pytest.approx(total)
    assert runs[1] != pytest.approx(runs[2])


def test_only_flows_have_a_demand_over_a_lead_time(formulas, tmp_path):
    combos = table_of(formulas, "lead_time_demand").combo
    assert {combo.split("--")[1] for combo in combos} == {"Revenue", "Volume"}
    with pytest.raises(combocast.UserError, match="balance does not add up over time"):
        run_project(
            tmp_path, long_table({"a": seasonal()}), measures={"value": "balance"}, lead_time=2
        )
