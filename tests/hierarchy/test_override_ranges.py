"""Overrides over many periods, as amounts, and on top of each other. History ends in February."""

import numpy as np
import pytest

from combocast import UserError
from combocast.hierarchy.overrides import Leaves, apply_overrides
from support.events import sheet
from support.inputs import settings_with
from support.projects import long_table
from support.statements import plan_for

DATA = long_table({"a": np.full(14, 10.0), "b": np.full(14, 5.0), "c": [np.nan]}, end="2025-02-01")
MODEL = np.array([[10, 10, 20, 30], [5, 5, 5, 5], [np.nan] * 4])
HEAD = "id,date,end_date,value,percent,amount,reason\n"


def adjusted(text, **changes):
    usual = {"combo_variables": ["id"], "target_variable": "value", "forecast_horizon": 4}
    settings = settings_with(**usual | changes)
    data = DATA.rename(columns={"value": settings.target_variable})
    overrides = plan_for(data, settings, overrides=sheet(text)).overrides
    return apply_overrides(
        overrides, Leaves([("a",), ("b",), ("c",)], MODEL, np.zeros((3, 4)), np.ones(3))
    )


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a,2025-04,2025-05,,10", [10, 11, 22, 30]),
        ("a,2020-01,9999-12-31,7", [7, 7, 7, 7]),
        ("a,2025-03,2025 Q2,,,-4", [6, 6, 16, 26]),
        ("a,2025-03,,,10,,Price\na,2025-03,,,10,,Fair\na,2025-03,,,,1,Order", [13.1, 10, 20, 30]),
        ("a,2025-03,,,10,,Price\na,2025-03,,,10,,Price", [11, 10, 20, 30]),
        ("a,FY2025 Q2,,120", [10, 20, 40, 60]),
        ("a,Q2 FY25,,,,6", [10, 11, 22, 33]),
        ("a,FY2025 Q1,,50", [30, 10, 20, 30]),
        ("a,FY2025,,,10", [11, 11, 22, 33]),
        ("a,FY2025 Q2,,120\na,2025-06,,30", [10, 30, 60, 30]),
        ("Total,FY2025 Q2,,150", [10, 20, 40, 60]),
        ("a,FY2025 Q1,FY2025 Q2,160", [20, 20, 40, 60]),
        ("a,FY2025 Q2,,,10\na,FY2025 Q2,,,,6", [10, 12, 24, 36]),
        ("a,2025 Q2,,120", [10, 20, 40, 60]),
        ("a,FY2025 Q1,,,,30", [20, 10, 20, 30]),
        ("a,FY2025,,,,42", [12, 12, 24, 36]),
        ("a,FY2024,,5", [10, 10, 20, 30]),
    ],
)
def test_the_figure_is_what_a_planner_means(rows, expected):
    assert adjusted(HEAD + rows)[0][0] == pytest.approx(expected)


def test_a_fiscal_year_may_have_columns_of_its_own_and_counts_its_actuals():
    leaves, (verdict,) = adjusted("id,fiscal_year,value\na,2025,220", fiscal_year_start=7)
    assert leaves[0] == pytest.approx([20, 20, 40, 60])
    assert (verdict.model_forecast, verdict.forecast) == pytest.approx((150, 220))


@pytest.mark.parametrize(
    ("change", "status"), [("FY2025 Q2,,,10", "overruled"), ("2025-04,,,10", "applied")]
)
def test_a_value_for_a_quarter_overrules_only_a_change_to_all_of_it(change, status):
    leaves, verdicts = adjusted(f"{HEAD}a,FY2025 Q2,,120\na,{change}")
    assert leaves[0, 1:].sum() == pytest.approx(120)
    assert {verdict.status for verdict in verdicts[1:]} == {status}


def test_a_total_below_the_actuals_so_far_is_refused():
    with pytest.raises(UserError, match="on FY2025 Q1 = 15, of which 20 is actual"):
        adjusted(HEAD + "a,FY2025 Q1,,15")


def test_a_series_with_no_forecast_takes_a_figure_but_no_percentage():
    assert adjusted(HEAD + "c,2025-04,2025-05,,,8")[0][2].tolist() == [0, 8, 8, 0]
    assert adjusted(HEAD + "c,2025-04,,,8")[1][0].status == "no_forecast"


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("a,2025-01,2025-06,,5", "counted twice: make it a level_change"),
        ("a,2025-02,,,5\na,2025-03,,,5", "counted twice: make it a level_change"),
        ("a,FY2025,,500", "does not reach the end of the period"),
    ],
)
def test_one_that_may_not_do_what_was_meant_gets_a_warning(rows, warning, caplog):
    adjusted(HEAD + rows)
    assert warning in caplog.text


def test_a_column_with_the_targets_name_is_still_the_figure(caplog):
    assert adjusted("id,date,amount\na,2025-03,3", target_variable="Amount")[0][0, 0] == 3
    assert "name the column adjustment" in caplog.text
    assert adjusted("id,date,adjustment\na,2025-03,3", target_variable="Amount")[0][0, 0] == 13
