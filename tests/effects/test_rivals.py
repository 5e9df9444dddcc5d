"""What a driver takes from a series' rivals, and sizes that go with a label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.effects.explaining import explain
from combocast.effects.rivals import others_of, taken
from support.causes import dates_until, history_of, pooled
from support.jobs import assert_same_tables
from support.projects import IN_PROCESS, run_project, table_of
from support.updates import copy_of, rows_of, run_update

WEEKS = dates_until("2025-06-02", 90, "W-MON")
SETTINGS = {
    "combo_variables": ["shop", "juice"],
    "date_type": "week",
    "forecast_horizon": 4,
    "external_regressors": ["offer"],
    "hierarchy": ["shop > juice"],
    "effort": "fast",
    **IN_PROCESS,
}
OFFER = pd.DataFrame([{"shop": "s0", "juice": "j0", "date": WEEKS[-3], "offer": 1}])


def juices(end=WEEKS[-6]):
    """An offer doubles sales, and takes 20% from the shop's other juices. One juice came late."""
    rng, frames = np.random.default_rng(0), []
    for shop in range(3):
        offers = (rng.random((4, 90)) < 0.12) & (WEEKS[-5] >= WEEKS)
        offers[3, :30] = False
        offers[1, -2] = shop == 1
        values = (
            100 * 2.0**offers * 0.8 ** (offers.sum(axis=0) - offers) * rng.normal(1, 0.03, (4, 90))
        )
        for juice in range(4):
            value = np.where(end < WEEKS, np.nan, values[juice])
            columns = {"Date": WEEKS, "value": value, "offer": 1 * offers[juice]}
            rows = pd.DataFrame({"shop": f"s{shop}", "juice": f"j{juice}", **columns})
            frames.append(rows[30 * (shop == 2 and juice == 3) :])
    return pd.concat(frames, ignore_index=True)


def with_scenario(folder, data, **options):
    agent = run_project(folder, data, **SETTINGS | options)
    combocast.run_scenarios(agent, {"offer": {"regressors": OFFER}})
    return agent


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return with_scenario(tmp_path_factory.mktemp("juices"), juices())


def on(rows, week):
    return rows[rows["date"] == week.date()].reset_index().set_index("combo")


def test_a_planned_offer_lowers_its_rivals_in_a_job_and_its_update(searched, tmp_path):
    agent, _ = run_update(copy_of(searched, tmp_path), juices(WEEKS[-5]), **SETTINGS)
    for version in (1, 2):
        found = on(rows_of(agent, "forecasts", version), WEEKS[-2])["forecast"]
        np.testing.assert_allclose(
            found[[f"s1--j{at}" for at in range(4)]], [80, 200, 80, 80], 0.07
        )
        np.testing.assert_allclose(found[["s0--j0", "s2--j3"]], 100, 0.07)
        parts = on(rows_of(agent, "forecast_components", version), WEEKS[-2])
        lost = parts[parts["component"] == "others' offer"]["amount"]
        assert lost["s1--j0"] == pytest.approx(-20, abs=5)


def test_a_scenario_lowers_the_rivals_alone_and_the_total_gains_the_rest(searched):
    was, now = (
        on(table_of(searched, name), WEEKS[-3])["forecast"]
        for name in ("forecasts", "scenario_forecasts")
    )
    shop = [f"s0--j{at}" for at in range(4)]
    np.testing.assert_allclose((now / was)[shop], [2, 0.8, 0.8, 0.8], 0.06)
    np.testing.assert_allclose((now / was).filter(regex="s[12]--j"), 1, 1e-9)
    assert (now - was).sum() == pytest.approx(100 - 3 * 20, abs=12)
    parts = on(table_of(searched, "scenario_components"), WEEKS[-3])
    np.testing.assert_allclose(parts.groupby("combo")["amount"].sum()[shop], now[shop])
    assert parts[parts["component"] == "others' offer"]["amount"]["s0--j1"] < -15


def test_an_attribute_may_name_the_rivals_and_select_a_scenarios_series(tmp_path):
    data = juices().assign(id=lambda rows: rows["shop"] + rows["juice"])
    options = {
        "combo_variables": ["id"],
        "attributes": ["shop", "juice"],
        "hierarchy": ["shop > id"],
    }
    agent = with_scenario(tmp_path, data, **options)
    was, now = (
        on(table_of(agent, name), WEEKS[-3])["forecast"]
        for name in ("forecasts", "scenario_forecasts")
    )
    np.testing.assert_allclose((now / was).sort_index(), [2, *[0.8] * 3, *[1] * 8], 0.06)


def test_a_fold_finds_no_rivals_in_its_future(searched, tmp_path):
    before = rows_of(searched, "backtests", 1)
    origin, data = before["origin"].min(), juices()
    later = data["Date"].dt.date > origin
    data.loc[later, "value"] /= 1 + 20 * data.groupby(["juice", "Date"])["offer"].transform("sum")
    after = rows_of(run_project(tmp_path, data, **SETTINGS), "backtests", 1)
    fits = (rows[~rows["is_best"] & (rows["candidate"] != "blend")] for rows in (before, after))
    was, now = (rows[rows["origin"] == origin]["forecast"].tolist() for rows in fits)
    assert was
    assert now == was


def assert_same_with(folder, **options):
    """One juice is also young enough to borrow a season."""
    data = juices().query("shop + juice != 's0j2' or Date > @WEEKS[55]")
    with_scenario(folder / "usual", data)
    with_scenario(folder / "other", data.sample(frac=1, random_state=0), **options)
    assert "scenario_forecasts" in assert_same_tables(folder / "other/test", folder / "usual/test")


@pytest.mark.slow
def test_the_order_of_rows_and_the_workers_change_nothing(tmp_path):
    assert_same_with(tmp_path, num_cores=2)


@pytest.mark.slow
@pytest.mark.spark
def test_spark_finds_the_same(tmp_path, spark):
    assert_same_with(tmp_path, engine="spark")


def group(seed, share, kind):
    """Five series that meet the same weather, and lose `share` to each offer of another."""
    rng = np.random.default_rng(seed)
    offers, weather = rng.random((5, 90)) < 0.15, rng.normal(1, 0.08, 90)
    truths = 100 * weather * 1.8**offers * (1 - share) ** (offers.sum(axis=0) - offers)
    forms = {
        "flag": offers,
        "price": 3 - offers,
        "spend": 5e6 * offers,
        "label": np.where(offers, 0, np.nan),
    }
    labels = ("two for one",) if kind == "label" else ()
    return [
        replace(
            history_of(WEEKS, truth, 4, 5 * seed + at),
            regressors={"x": Regressor(1.0 * forms[kind][at], True, labels)},
        )
        for at, truth in enumerate(truths)
    ]


@pytest.mark.parametrize("kind", ["flag", "price", "spend", "label"])
def test_only_a_driver_that_takes_is_found(kind):
    for seed in range(15):
        for share, expected in ((0.12, {"x"}), (0, set()), (-0.12, set())):
            members = group(seed, share, kind)
            assert taken([members], members[0].end).keys() == expected


@pytest.mark.parametrize(("usual", "gone", "labels"), [(3, 0, ()), (0, np.nan, ("shelf",))])
def test_a_rival_that_is_not_on_sale_has_no_offer(usual, gone, labels):
    members = [
        replace(history_of(WEEKS, np.ones(90), 4), regressors={"x": Regressor(x, True, labels)})
        for x in (np.full(90, 1.0 * usual), np.where(np.arange(90) < 70, usual, 1.0 * gone))
    ]
    assert not others_of(members, ["x"], 4)[0]["x"].any()


@pytest.mark.parametrize("lifts", [(2, 1.1), (1.5, 1.5)])
def test_a_first_offer_has_the_size_of_those_that_share_a_label(lifts):
    rng, panel = np.random.default_rng(0), []
    for number in range(12):
        offers = np.where(WEEKS[-5] < WEEKS, True, (rng.random(90) < 0.1) & (number > 1))
        history = history_of(WEEKS, 100 * lifts[number % 2] ** offers, 4, number, offer=offers)
        panel.append(replace(history, labels=(f"{number}", f"{number % 3}", f"{number % 2}")))
    task = pooled(panel, Task(4))
    found = [explain(history, task).factors(4)[-1] for history in panel[:2]]
    np.testing.assert_allclose(found, lifts, 0.03)
    (prior,) = task.priors.values()
    assert bool(prior.groupings) == (lifts[0] != lifts[1])
