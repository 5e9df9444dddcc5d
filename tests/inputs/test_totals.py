"""Series that are the sums of others, whatever their names."""

import numpy as np
import pandas as pd
import pytest

from support.inputs import BY_PRODUCT, assert_same, leaves, read, refusal, store, with_totals
from support.projects import long_table

BOTH = ["Region", "Product"]
NOISE = np.random.default_rng(1).uniform(20, 80, (3, 24))


def dropping(table):
    return read(table, total_rows="drop", **BY_PRODUCT)


@pytest.fixture(scope="module")
def clean():
    return read(leaves(), **BY_PRODUCT)


@pytest.mark.parametrize(
    ("summed_over", "label"),
    [
        ([["Product"]], "All Products"),
        ([["Region"]], "Worldwide"),
        ([BOTH], "0000"),
        ([["Product"], BOTH], ""),
        ([["Product"], ["Region"], BOTH], "All"),
    ],
)
def test_totals_under_any_name_are_refused_or_dropped(clean, summed_over, label):
    table = with_totals(leaves(), *summed_over, label=label)
    assert "`total_rows: drop`" in refusal(table, **BY_PRODUCT)
    assert_same(dropping(table), clean)


def test_totals_can_be_kept_and_are_never_dropped_in_silence(caplog):
    table = with_totals(leaves(), BOTH)
    assert "All--All" in read(table, total_rows="keep", **BY_PRODUCT).combos
    assert not caplog.text
    dropping(table)
    assert "are left out: All--All" in caplog.text


def test_subtotals_that_each_have_their_own_name_are_found(clean):
    table = with_totals(leaves(), ["Product"])
    table["Product"] = table.Product.mask(table.Product == "All", "All of " + table.Region)
    assert_same(dropping(table), clean)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.round({"Amount": 0}),
        lambda table: table.assign(Amount=table.Amount.mask(table.index == 3)),
        lambda table: table[table.Date < "2023-09"].drop(index=0),
        lambda table: table.iloc[:-1],
        lambda table: table.assign(Amount=-table.Amount),
    ],
    ids=["rounded", "a_part_is_blank", "short_with_a_gap", "the_total_ends_early", "negative"],
)
def test_a_total_that_is_not_quite_exact_is_found(spoil):
    table = spoil(with_totals(leaves().query("Region == 'North'"), ["Product"]))
    assert set(dropping(table).combos) == {"North--Bikes", "North--Cars", "North--Vans"}


@pytest.mark.parametrize(
    "series",
    [
        [NOISE[0], NOISE[0]],
        [NOISE[0], NOISE[0], np.zeros(24), np.full(24, np.nan)],
        [NOISE[0], NOISE[0], NOISE[1] / 1000],
        [np.zeros(24)] * 3,
        [np.full(24, 100), np.full(24, 200), np.full(24, 300)],
        [1e5 + NOISE[0], 2e5 + NOISE[1], 3e5 + NOISE[2]],
        [[1, 2, 1], [2, 2, 4], [3, 4, 5]],
        [NOISE[0] * (np.arange(24) < 12), NOISE[0] * (np.arange(24) >= 12), NOISE[0]],
        [NOISE[0], NOISE[1], (NOISE[0] + NOISE[1])[::-1]],
    ],
    ids=[
        *["twins", "twins_and_empty", "twins_and_tiny", "zeros", "flat", "steady", "short"],
        *["one_part_at_a_time", "equal_only_overall"],
    ],
)
def test_series_that_add_up_by_chance_are_kept(series):
    table = long_table({f"s{number}": values for number, values in enumerate(series)})
    assert len(read(table, combo_variables=["id"], target_variable="value").combos) == len(series)


def test_sparse_counts_in_many_small_groups_raise_no_alarm():
    dates = pd.date_range("2023", periods=12, freq="MS")
    index = pd.MultiIndex.from_product([range(1000), list("abc"), dates], names=[*BOTH, "Date"])
    counts = np.random.default_rng(0).poisson(0.3, len(index))
    table = pd.DataFrame({"Amount": counts}, index)
    assert read(table, **BY_PRODUCT).input.profile.combos == 3000


def test_a_project_that_has_stored_a_total_must_say_that_it_keeps_it(tmp_path):
    table = with_totals(leaves(), BOTH)
    layout = store(tmp_path, table, total_rows="keep", **BY_PRODUCT)
    assert "All--All" in refusal(table, previous=layout, path=tmp_path, **BY_PRODUCT)


def test_a_named_total_with_a_small_part_that_is_not_listed_is_still_a_total(clean):
    table = with_totals(leaves(), BOTH, label="Total sales")
    table.loc[table.Region == "Total sales", "Amount"] *= 1.04
    assert_same(dropping(table), clean)
