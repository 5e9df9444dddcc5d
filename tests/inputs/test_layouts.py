import numpy as np
import pandas as pd
import pytest
import yaml

from support.inputs import assert_same, read, refusal, sales, saved


def by_series():
    return sales().pivot(index="Date", columns="Region", values="Amount").reset_index()


def by_period(form="%b %Y"):
    wide = sales().pivot(index="Region", columns="Date", values="Amount")
    return wide.rename(columns=lambda day: day.strftime(form)).reset_index()


@pytest.mark.parametrize(
    ("layout", "table"), [("column_per_series", by_series()), ("column_per_period", by_period())]
)
def test_a_wide_table_reads_as_the_long_one_once_the_setting_says_so(tmp_path, layout, table):
    file = saved(tmp_path, "Sales\n\n" + table.to_csv())
    table.to_parquet(tmp_path / "sales.parquet")
    assert "`input_layout`" in refusal(file)
    for source in (file, table, tmp_path / "sales.parquet"):
        assert_same(read(source, input_layout=layout))


def test_period_headings_are_ordered_as_a_whole():
    assert_same(read(by_period("%d/%m/%Y"), input_layout="column_per_period"))


def test_columns_that_are_not_periods_are_left_out_with_a_warning(caplog):
    table = by_period().assign(Owner="Sales", Total=1.0)
    assert_same(read(table, input_layout="column_per_period"))
    assert "'Owner', 'Total'" in caplog.text


def test_a_mistyped_period_heading_is_refused():
    table = by_period("%Y-%m").rename(columns={"2023-12": "2023-13"})
    assert "2023-13" in refusal(table, input_layout="column_per_period")


def test_a_regressor_beside_the_series_is_shared_by_them():
    settings = {"external_regressors": ["Price"]}
    found = read(by_series().assign(Price=2.5), input_layout="column_per_series", **settings)
    assert_same(found, read(sales().assign(Price=2.5), **settings))


def test_an_empty_series_column_is_still_a_combo():
    found = read(by_series().assign(New=None), input_layout="column_per_series")
    assert len(found.combos["New"].series.values) == 0


def test_a_series_with_two_columns_or_a_total_column_is_refused(tmp_path):
    twice = saved(tmp_path, pd.concat([by_series(), by_series().North + 1], axis="columns"))
    assert "`repeated_rows: sum`" in refusal(twice, input_layout="column_per_series")
    assert "`total_rows" in refusal(by_series().assign(Total=9), input_layout="column_per_series")


def test_supplygraphs_published_table_matches_its_long_form(shared_data):
    settings = {"combo_variables": ["SKU"], "target_variable": "Sales_Order", "date_type": "day"}
    file = shared_data / "supplygraph/Temporal Data/Unit/Sales Order.csv"
    wide = read(file, input_layout="column_per_series", **settings).combos
    long = read(shared_data / "supplygraph_long.csv", **settings).combos
    assert len(wide) == len(long) == 41
    for name in wide.keys() & long.keys():
        assert wide[name].series.values == pytest.approx(long[name].series.values, abs=1e-3)


def test_quarters_and_years_among_months_are_totals_and_never_summed_in(caplog):
    table = by_period().assign(**{"Q1 2023": 5.0, "2023": 9.0})
    settings = {"input_layout": "column_per_period", "repeated_rows": "sum"}
    assert_same(read(table, **settings))
    assert "left out: 2023, Q1 2023" in caplog.text


def test_an_empty_cell_is_an_absent_row_and_so_may_be_zero():
    table = by_series().head(4).assign(North=[None, "1", None, "n/a"], New=None)
    found = read(table, input_layout="column_per_series", absent_rows="zero").combos
    np.testing.assert_array_equal(found["North"].series.values, [1, 0, np.nan])
    assert len(found["New"].series.values) == 0


def test_number_columns_keep_their_values_beside_text_with_decimal_commas():
    table = by_series().assign(North=1.125, South="2,5")
    found = read(table, input_layout="column_per_series", decimal_mark="comma").combos
    assert [found[name].series.values[0] for name in ("North", "South")] == [1.125, 2.5]


def test_a_column_with_no_heading_is_refused_if_it_has_amounts(tmp_path, caplog):
    layout = {"input_layout": "column_per_series"}
    assert_same(read(saved(tmp_path, by_series().assign(**{"": "see p. 2"}).to_csv()), **layout))
    assert "no heading, and are left out: E." in caplog.text
    file = saved(tmp_path, by_series().assign(**{"": 5}).to_csv())
    for source in (file, pd.read_csv(file)):
        assert "Column E has amounts but no heading" in refusal(source, **layout)


@pytest.mark.parametrize(
    ("heading", "written"),
    [("Mar 2023", "Mra 2023"), ("Feb 2024", "Feb 2024 (p)"), ("Jan 2023", "Est. Jan-23")],
)
def test_a_period_whose_heading_is_no_date_is_not_left_out(heading, written):
    table = by_period().rename(columns={heading: written})
    assert f"as dates: '{written}'" in refusal(table, input_layout="column_per_period")


@pytest.mark.parametrize("heading", ["YTD Feb 2024", "Var vs Feb 2023"])
def test_another_figure_for_a_period_that_is_there_is_left_out(heading, caplog):
    assert_same(read(by_period().assign(**{heading: 5}), input_layout="column_per_period"))
    assert heading in caplog.text


def test_sums_and_remarks_between_periods_are_not_taken_for_periods():
    table = by_period().assign(**{"Total to Feb 2024": 9.0, "Budget 2024": 1.0})
    table.insert(13, "FY23", 5.0)
    assert_same(read(table, input_layout="column_per_period"))


@pytest.mark.parametrize("years", [1, 2, 3, 6])
@pytest.mark.parametrize("form", ["%Y", "%Y-%m-%d"])
def test_a_grid_of_years_by_months_is_never_twelve_series(years, form):
    days = pd.date_range("2019", periods=12 * max(years, 2 * (form != "%Y")), freq="MS")
    long = pd.DataFrame({"Region": days.strftime("%b"), "Amount": np.arange(len(days)) + 100.0})
    long["Date"] = days.to_period("Y").start_time.strftime(form)
    for layout, table in {
        "long": long,
        "column_per_series": long.pivot(index="Date", columns="Region", values="Amount"),
        "column_per_period": long.pivot(index="Region", columns="Date", values="Amount"),
    }.items():
        assert "`input_layout: row_per_year`" in refusal(table, input_layout=layout)


@pytest.mark.parametrize(
    ("folder", "changes", "case"),
    [
        ("year_by_month", {"input_layout": "row_per_year"}, "one monthly series"),
        ("two_header_rows", {}, "this sheet"),
        ("two_header_rows", {"sheet": None}, "all sheets"),
    ],
)
def test_a_published_layout_gives_its_totals(shared_data, folder, changes, case):
    file, settings = published(folder := shared_data / "files" / folder)
    right = yaml.safe_load((folder / "right.yaml").read_text())[case]
    rows = read(file, **settings | changes).rows.dropna()
    found = (
        rows.assign(month=rows.date.astype(str).str[:7])
        .groupby("combo")
        .agg(
            total=("target", "sum"),
            values=("month", "size"),
            first=("month", "min"),
            last=("month", "max"),
        )
    )
    assert found.to_dict("index") == ({"value": right} if "total" in right else right)


def test_the_totals_of_a_published_table_are_dropped_block_by_block(shared_data):
    file, settings = published(folder := shared_data / "files/total_in_a_block")
    right = yaml.safe_load((folder / "right.yaml").read_text())
    del right["totals, to be dropped"]
    sums = read(file, **settings).rows.groupby("combo").target.sum()
    assert sums.to_dict() == pytest.approx(right)


def published(folder):
    settings = yaml.safe_load((folder / "settings.yaml").read_text())
    return folder / settings.pop("input_data"), settings
