"""A country's calendar has its subdivisions' days, and the weekend of each year."""

import holidays
import numpy as np
import pandas as pd
import pytest

from combocast.core.task import Task
from combocast.effects.days import almanac_for, country_code
from combocast.effects.explaining import explain
from support.causes import dates_until, feast, history_of, miss, outcome_among
from support.projects import IN_PROCESS, agent_for, run_project, table_of

REGIONAL_DAYS = [
    ("GB", "GB-ENG", "Easter Monday", "2025-04-30"),
    ("GB", "GB-ENG", "Late Summer", "2025-08-31"),
    ("GB", "GB-SCT", "Summer", "2025-08-31"),
    ("CH", "CH-ZH", "Easter Monday", "2025-04-30"),
    ("CA", "CA-BC", "British Columbia Day", "2025-08-15"),
    ("DE", "DE-BY", "Corpus Christi", "2025-06-30"),
    ("AU", "AU-WA", "Labor Day", "2025-03-20"),  # other states keep it in other months
]


def alone(days, truth, horizon, country):
    return outcome_among([history_of(days, truth, horizon)], horizon, holiday_country=country)


@pytest.mark.parametrize(("country", "region", "name", "end"), REGIONAL_DAYS)
def test_a_series_finds_the_days_of_its_own_region(country, region, name, end):
    days = dates_until(end, 1200, "D")
    truth = 100 * (1 - 0.6 * feast(days, region))
    forecast = alone(days, truth, 28, country).forecast
    assert miss(forecast, truth, feast(days, region, name)[-28:]) < 0.1
    assert np.abs(forecast / truth[-28:] - 1).max() < 0.12  # and no other region's


@pytest.mark.parametrize(("country", "region", "name", "end"), REGIONAL_DAYS)
def test_a_shop_is_shut_on_the_days_of_its_own_region_alone(country, region, name, end):
    days = dates_until(end, 1200, "D")
    truth = 100.0 * ~feast(days, region)
    forecast = alone(days, truth, 28, country).forecast
    assert (forecast == 0).tolist() == (truth[-28:] == 0).tolist()


def test_one_year_is_enough_for_the_days_that_most_regions_keep():
    days = dates_until("2025-04-30", 450, "D")
    truth = 100.0 * ~feast(days, "GB-ENG")
    assert (alone(days, truth, 28, "GB").forecast == 0).tolist() == (truth[-28:] == 0).tolist()


@pytest.mark.parametrize("country", ["US", "IN", "IT"])
def test_of_hundreds_of_regional_days_a_clean_series_seldom_takes_one(country):
    days, task = dates_until("2025-06-30", 1200, "D"), Task(28, holiday_country=country)
    clean = [history_of(days, np.full(len(days), 100), 28, seed, noise=0.1) for seed in range(20)]
    terms = [term for history in clean for term in explain(history, task).sizes.by_term]
    assert sum("as in" in term for term in terms) <= 2


@pytest.mark.parametrize("country", ["AE", "SA", "CN", "HK", "NP", "SE", "US"])
def test_the_working_days_are_the_librarys(country):
    span = np.array(["2012-01-01", "2025-12-31"], dtype="datetime64[D]")
    almanac, library = almanac_for(country, span, span), holidays.country_holidays(country)
    assert almanac.working.tolist() == [*map(library.is_working_day, almanac.days.tolist())]


def test_a_payment_moves_round_the_weekend_of_its_own_year():
    days = dates_until("2021-08-05", 1200, "D")
    week = pd.offsets.CustomBusinessDay(
        weekmask="Sun Mon Tue Wed Thu", holidays=list(days[feast(days, "AE")])
    )
    peaks = days.isin(days[days.is_month_end].map(week.rollback))
    truth = 100.0 * (1 + 3 * peaks)
    assert miss(alone(days, truth, 28, "AE").forecast, truth, peaks[-28:]) < 0.1  # 29 July


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Guinea-Bissau", "GW"),
        ("timor-leste", "TL"),
        ("Guinea", "GN"),
        ("DE-Augsburg", "DE-Augsburg"),
        (" germany - AUGSBURG", "DE-Augsburg"),
        ("NZ-South Canterbury", "NZ-South Canterbury"),
        ("Guinea-Atlantis", None),
        ("DE-XX", None),
        ("DE-U", None),
        ("-", None),
    ],
)
def test_a_name_may_have_hyphens_spaces_and_small_letters(text, code):
    assert country_code(text) == code


def test_every_subdivision_can_be_named():
    regions = holidays.list_supported_countries(include_aliases=False)
    codes = [f"{country}-{region}" for country in regions for region in regions[country]]
    assert [country_code(code.lower()) for code in codes] == codes


def test_such_names_serve_as_a_setting_and_as_a_keys_value(tmp_path):
    codes = {"Guinea-Bissau": "GW", "DE-Augsburg": "DE-Augsburg"}
    for name, code in codes.items():
        assert agent_for(tmp_path, None, holiday_country=name).settings.holiday_country == code
    days = dates_until("2025-09-30", 700, "D")
    data = pd.concat(
        pd.DataFrame({"id": name, "Date": days, "value": 50.0 * ~feast(days, code)})[:-56]
        for name, code in codes.items()
    )
    daily = {"date_type": "day", "forecast_horizon": 56, "holiday_country": "id", **IN_PROCESS}
    rows = table_of(run_project(tmp_path, data, **daily, effort="fast"), "forecasts")
    closed = rows.query("forecast == 0")
    closed = set(zip(closed["id"], map(str, closed["date"]), strict=True))
    assert {("DE-Augsburg", "2025-08-08"), ("Guinea-Bissau", "2025-09-24")} <= closed
