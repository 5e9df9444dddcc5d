"""Which column is which, and how far apart the dates are."""

import numpy as np
import pandas as pd
import pytest

from combocast import UserError
from combocast.inputs.inference import infer

MONTHS = pd.date_range("2021-01-01", periods=30, freq="MS")


def panel(dates=MONTHS, **keys):
    index = pd.MultiIndex.from_product([*keys.values(), dates], names=[*keys, "When"])
    amounts = np.random.default_rng(0).integers(100, 900, len(index))
    return pd.DataFrame({"Sold": amounts}, index).reset_index()


@pytest.fixture
def inferred(tmp_path):
    needed = {"project_name": "p", "path": tmp_path / "out", "forecast_horizon": 1}
    return lambda source, **given: infer(source, needed | given)


def reading(keys, date="When", target="Sold", date_type="month"):
    names = ("combo_variables", "date_variable", "target_variable", "date_type")
    return dict(zip(names, (keys, date, target, date_type), strict=True))


@pytest.mark.parametrize(
    "names", [("unique_id", "ds", "y"), ("item_id", "timestamp", "target"), (None, "ds", "y")]
)
def test_other_libraries_names_are_known_and_a_spare_column_is_named(inferred, names):
    key, date, target = names
    frame = (panel(id=[1, 2]) if key else panel()).assign(price=1.5, paid=MONTHS[0])
    found = inferred(frame.rename(columns={"id": key, "When": date, "Sold": target}))
    assert found.settings == reading([key or "(series)"], date, target)
    assert found.remarks[0].startswith("Not used: 'price', 'paid'.")


@pytest.mark.parametrize("seed", range(3))
def test_keys_are_found_in_any_order_of_rows_and_columns(inferred, seed):
    frame = panel(Shop=[11, 12, 13], Line=["Bikes", "Hats"]).sample(frac=0.9, random_state=seed)
    frame["Town"] = frame["Shop"].map({11: "Ely", 12: "Ely", 13: "Rye"})
    frame["Promoted"] = frame["Sold"] > 500
    found = inferred(frame := frame.sample(frac=1, axis="columns", random_state=seed))
    assert found.settings == reading([name for name in frame if name in ("Shop", "Line", "Town")])
    assert "'Promoted'" in found.remarks[0]


def test_what_is_given_is_kept_and_settles_the_rest(inferred):
    frame = panel(Shop=["a", "b"]).assign(Price=2.5)
    assert inferred(frame, external_regressors=["price"]).settings == reading(["Shop"])
    assert inferred(frame, **reading(["Shop"], target="Price")).settings == {}


@pytest.mark.parametrize(
    ("dates", "date_type"),
    [
        (pd.date_range("2021-01-31", periods=30, freq="ME").delete([3, 4, 9]), "month"),
        (pd.date_range("2021-01-29", periods=30, freq="BME"), "month"),
        (pd.date_range("2018-01-01", periods=12, freq="BQE"), "quarter"),
        (pd.bdate_range("2021-01-01", periods=40), "day"),
        (pd.date_range("2021-01-06", periods=30, freq="W-WED"), "week"),
        (pd.to_datetime(["2021-03-19", "2021-03-26", "2021-04-01", "2021-04-09"]), "week"),
        (pd.date_range("2021-01-08", periods=30, freq="14D"), "week"),
        (pd.date_range("2021-10-29", periods=99, freq="h", tz="Europe/Berlin"), "hour"),
        (pd.date_range("2021-03-20 09:00", periods=30, freq="D", tz="Europe/Berlin"), "day"),
        (pd.period_range("2019Q1", periods=12, freq="Q"), "quarter"),
        (range(2001, 2020), "year"),
        (MONTHS.strftime("%Y%m").astype(int), "month"),
        (MONTHS.strftime("%b %Y"), "month"),
        (MONTHS.strftime("%d/%m/%Y"), "month"),
        (pd.date_range("2021-01-01", periods=99, freq="h").strftime("%m/%d/%Y %H:%M"), "hour"),
    ],
)
def test_the_step_between_dates_is_found(inferred, dates, date_type):
    assert inferred(panel(dates, Shop=["a", "b"])).settings == reading(
        ["Shop"], date_type=date_type
    )


def test_weekly_series_may_each_have_their_own_weekday(inferred):
    weeks = [pd.date_range(f"2021-01-0{day}", periods=20, freq="7D") for day in range(1, 8)]
    frame = pd.concat(panel(dates, Shop=[f"shop {dates[0].day}"]) for dates in weeks)
    assert inferred(frame, combo_variables=["Shop"]).settings["date_type"] == "week"


def test_a_files_text_is_read_as_the_jobs_read_it(inferred, tmp_path):
    frame = panel(Shop=["007", "7"])
    frame = frame.assign(When=frame.When.dt.strftime("%d.%m.%Y"), Sold="1.200,50 €")
    frame.to_csv(file := tmp_path / "sales.csv", sep=";")
    found = inferred(file)
    assert found.settings == reading(["Shop"])
    assert found.remarks == ["Dates such as '01.12.2022' are day first."]


def test_a_column_of_dates_is_preferred_to_a_year_and_a_month(inferred):
    frame = panel(Shop=["a", "b"])
    frame = frame.assign(Year=frame.When.dt.year, Month=frame.When.dt.month)
    assert inferred(frame, target_variable="Sold").settings["date_variable"] == "When"
    assert inferred(frame.drop(columns="When")).settings == reading(["Shop"], date="Date")


@pytest.mark.parametrize("period", [{"Month": "Dec"}, {"Month": 12}, {"Quarter": "Q4"}])
def test_a_table_of_year_ends_is_by_year(inferred, period):
    frame = pd.DataFrame({"Year": range(2010, 2024), **period, "Sold": range(100, 114)})
    found = inferred(frame, target_variable="Sold").settings
    assert (found["date_variable"], found["date_type"]) == ("Year", "year")


@pytest.mark.parametrize("years", [["FY22", "FY23"], ["2021/22", "2022/23"]])
def test_a_fiscal_year_is_joined_to_its_months(inferred, years):
    months = pd.date_range("2021-07-01", periods=24, freq="MS").strftime("%b")
    frame = pd.DataFrame({"Year": np.repeat(years, 12), "Month": months, "Sold": range(24)})
    assert inferred(frame).settings == reading(["(series)"], date="Date")


def test_a_wide_table_needs_only_its_layout(inferred):
    wide = panel(Shop=["a", "b"]).pivot(index="When", columns="Shop", values="Sold")
    found = inferred(wide, input_layout="column_per_series").settings
    assert found == reading(["series"], target="value")
    found = inferred(wide.T, input_layout="column_per_period").settings
    assert found == {"combo_variables": ["Shop"], "target_variable": "value", "date_type": "month"}


SHOPS = panel(Shop=["a", "b"])


@pytest.mark.parametrize(
    ("frame", "question"),
    [
        (SHOPS.assign(Price=2.5), "'Sold', 'Price'. Set `target_variable`"),
        (SHOPS.assign(Paid=SHOPS.When), "'When', 'Paid'. Set `date_variable`"),
        (SHOPS.drop(columns="When"), "`date_variable` to one of 'Shop', 'Sold'"),
        (SHOPS.drop(columns="Sold"), "`target_variable` to one of 'Shop', 'When'"),
        (SHOPS.assign(Owner=["Al", "Bo", "Cy"] * 20), "'Owner'.*`combo_variables` to ..Shop"),
        (panel(Shop=["a", "b"], Line=[1, 2]).assign(Line=range(120)), "'Line'.*`combo_variables`"),
        (panel(range(2001, 2020), Month=["Jan", "Feb"]), "'Month'.*`combo_variables`"),
        (panel(pd.date_range("2021", periods=30, freq="15min")), "Set `date_type`"),
        (panel(MONTHS[:12].strftime("%d/%m/%Y")), "by day or by month.*`date_type`"),
        (SHOPS[:0], "No column seems to hold dates"),
    ],
)
def test_where_there_are_two_readings_or_none_it_asks(inferred, frame, question):
    with pytest.raises(UserError, match=question):
        inferred(frame)


def test_a_mistyped_column_gets_a_suggestion(inferred):
    with pytest.raises(UserError, match=r"no column 'Sould'. Did you mean 'Sold'"):
        inferred(SHOPS, target_variable="Sould")
