"""A balance or a rate that is missing leaves no total that looks whole."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.codec import decode
from combocast.core.series import Combo
from support.events import QUICK
from support.projects import long_table, run_project, table_of
from support.reports import report_of
from support.workbooks import sheet_of

X = np.nan
LEVELS = {"a": 20.0, "b": 40.0, "c": 30.0}


def project(folder, kind, missing, **settings):
    """Up to September 2024."""
    data = long_table({name: np.full(24, level) for name, level in LEVELS.items()}, "2024-09-01")
    data = data[~((data["id"] == "c") & data["Date"].isin(pd.to_datetime(missing)))]
    usual = {"measures": {"value": kind}, "models_to_run": ["naive"], "gate": "warn", **QUICK}
    return run_project(folder, data, **usual | settings)


def history_of_the_total(agent):
    (text,) = table_of(agent, "_series").query("not is_leaf")["series"]
    return decode(Combo, text).series.values


def quarters_of_the_total(agent):
    rows = table_of(agent, "forecast_totals").query("combo == '(all)' and fiscal_year == 2024")
    return rows.dropna(subset="fiscal_quarter").sort_values("fiscal_quarter")


@pytest.mark.parametrize(
    ("kind", "whole", "hierarchy"),
    [("balance", 90, ["id"]), ("balance", 90, []), ("rate", 30, ["id"])],
)
def test_no_total_is_made_of_the_others(tmp_path, kind, whole, hierarchy):
    missing = ["2023-12", "2024-06", "2024-09"]
    agent = project(tmp_path, kind, missing, **({"hierarchy": hierarchy} if hierarchy else {}))
    if hierarchy:
        np.testing.assert_array_equal(history_of_the_total(agent)[-5:], [whole, X, whole, whole, X])
        quarters = quarters_of_the_total(agent)
        np.testing.assert_allclose(quarters["total"], [whole, X, X, whole])
        assert np.isnan(quarters["last_year"].iloc[-1])

    report = report_of(agent)
    total = report.nodes["(all)"]
    fiscal = [span and span.get("total") for span in total["fiscal"][:4]]
    assert fiscal == [whole, None, None, whole]
    assert total["fiscal"][3].get("lastYear") is None
    assert set(total["lines"]["actual"][1]) == {whole, None}

    combocast.write_workbook(agent, tmp_path / "plan.xlsx")
    row = sheet_of(tmp_path / "plan.xlsx", "2024").loc["Total"]
    shown = row[["May 2024\nActual", "Jun 2024\nActual", "Q1 2024", "Q2 2024"]].astype(float)
    np.testing.assert_allclose(shown, [whole, X, whole, X])


def test_a_series_that_has_ended_or_has_yet_to_begin_is_not_missing(tmp_path):
    months = pd.date_range("2022-10", "2024-09", freq="MS")
    absent = [*months[:16], *months[-5:]]
    agent = project(tmp_path, "balance", absent, hierarchy=["id"], discontinued=[{"id": "c"}])
    assert quarters_of_the_total(agent)["total"].tolist() == pytest.approx([90, 60, 60, 60])
    assert history_of_the_total(agent)[15:17].tolist() == [60, 90]


def test_a_mean_that_lacks_little_stands(tmp_path):
    agent = project(tmp_path, "rate", ["2024-06"], hierarchy=["id"])
    years = table_of(agent, "forecast_totals").query("combo == '(all)' and period == 'year'")
    year = years.set_index("fiscal_year").loc[2024]
    assert (year["total"], year["missing_actuals"]) == (pytest.approx(30), 1)
