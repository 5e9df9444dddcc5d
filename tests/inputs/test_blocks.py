"""Subtotals that no key groups, and that only their place beside their parts gives away."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.inputs import BY_PRODUCT, read, refusal

DATES = pd.date_range("2023", periods=24, freq="MS", name="Date")


def blocks(sizes, totals_first=False, has_grand_total=False):
    """Whole numbers, rounded each by itself. A name tells nothing but to the test."""
    random, columns = np.random.default_rng(len(sizes)), []
    for size in sizes:
        parts = [(True, random.uniform(50, 150, 24) * random.integers(1, 9)) for _ in range(size)]
        columns += [*parts, (False, sum(values for _, values in parts))]
    if has_grand_total:
        columns.append((False, sum(values for is_leaf, values in columns if is_leaf)))
    named = dict(zip(map("Z{}".format, random.permutation(99)), columns, strict=False))
    table = pd.DataFrame({name: values for name, (_, values) in named.items()}, DATES).round()
    leaves = {name for name, (is_leaf, _) in named.items() if is_leaf}
    return table.iloc[:, :: -1 if totals_first else 1], leaves


def in_layout(table, layout):
    if layout == "long":
        return table.melt(var_name="Region", value_name="Amount", ignore_index=False)
    return table if layout == "column_per_series" else table.rename_axis(columns="Region").T


@settings(max_examples=10)
@given(
    st.lists(st.integers(2, 5), min_size=2, max_size=4),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["long", "column_per_series", "column_per_period"]),
)
def test_only_the_parts_of_blocks_are_left(sizes, totals_first, has_grand_total, layout):
    table, leaves = blocks(sizes, totals_first, has_grand_total)
    found = read(in_layout(table, layout), input_layout=layout, total_rows="drop")
    assert set(found.combos) == leaves


def test_they_stop_a_job_by_default_even_with_a_suppressed_cell():
    table, _ = blocks([3, 3])
    table.iloc[5, 0] = np.nan
    message = refusal(table, input_layout="column_per_series")
    assert f"as {', '.join(sorted(table.columns[[3, 7]]))} equals the sum" in message


@pytest.mark.parametrize("order", ["Region", "Product"])
def test_blocks_are_found_within_each_value_of_another_key(order):
    table, leaves = blocks([2, 3])
    long = in_layout(table, "long").rename(columns={"Region": "Product"})
    long["Place"] = long.Product.factorize()[0]
    both = pd.concat([long.assign(Region="N"), long.assign(Region="S", Amount=long.Amount * 7)])
    both = both.sort_values("Place" if order == "Product" else order, kind="stable")
    found = read(both, total_rows="drop", **BY_PRODUCT)
    assert set(found.rows.Product) == leaves


@pytest.mark.parametrize("decimals", [0, 9])
def test_fixed_shares_of_one_amount_are_no_block(decimals):
    amounts = np.outer(np.random.default_rng(0).uniform(900, 2000, 24), [0.1, 0.2, 0.3, 0.4])
    table = pd.DataFrame(amounts.round(decimals), DATES, list("abcd"))
    assert len(read(table, input_layout="column_per_series").combos) == 4


def test_revenue_is_no_total_of_the_cost_and_profit_beside_it():
    table, _ = blocks([2])
    table = table.set_axis(["Profit", "Cost", "Revenue"], axis="columns").assign(Volume=500.0)
    measures = {"measure_variable": "Region", "measures": {"Profit": "Revenue - Cost"}}
    assert len(read(table, input_layout="column_per_series", **measures).combos) == 4
