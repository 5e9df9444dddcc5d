from contextlib import closing
from dataclasses import replace
from datetime import date
from itertools import product

import pandas as pd
import pyarrow as pa
import pytest

from combocast.core.errors import UserError
from combocast.inputs import combo_name
from combocast.pipeline.totals.hierarchy import describe_hierarchy, find_structure, with_nodes
from combocast.runtime.local import LocalRuntime
from combocast.settings import validate_settings
from combocast.tables.layout import Column, Layout

JANUARY, FEBRUARY = date(2024, 1, 1), date(2024, 2, 1)


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    with closing(LocalRuntime(str(tmp_path_factory.mktemp("unused")), 1)) as runtime:
        yield runtime


def settings_for(keys, **given):
    usual = {
        "project_name": "test",
        "path": "unused",
        "target_variable": "value",
        "date_type": "month",
        "forecast_horizon": 1,
    }
    return validate_settings({**usual, "combo_variables": list(keys), **given})


def arguments(runtime, rows, keys, regressors=(), **given):
    settings = settings_for(
        keys,
        **{"allow_hierarchical_forecast": True, **given},
        external_regressors=[one.name for one in regressors],
    )
    layout = Layout(settings.date_type, JANUARY, tuple(Column(k, k) for k in keys), regressors)
    layout = replace(layout, measures=settings.read_measures())
    rows = rows.assign(combo=[combo_name(one) for one in rows[list(keys)].to_numpy()])
    return runtime, settings, layout, runtime.frame(pa.Table.from_pandas(rows))


def described(runtime, leaves, keys="ABC", **given):
    keys = keys[: len(leaves[0])]
    rows = pd.DataFrame(map(tuple, leaves), columns=list(keys))
    runtime, settings, layout, frame = arguments(runtime, rows, keys, **given)
    structure = find_structure(runtime, settings, layout, frame)
    return describe_hierarchy(structure, settings, structure.nodes_by_level(frame))


def nodes(runtime, rows, keys="AB", regressors=(), **given):
    frame = with_nodes(*arguments(runtime, pd.DataFrame(rows), keys, regressors, **given))
    return runtime.collect(frame).set_index(["combo", "date"]).sort_index()


@pytest.mark.parametrize(
    ("leaves", "expected"),
    [
        (
            ["nax", "nay", "nbz", "scu"],
            "standard, 10 nodes: Total (1), A (2), A / B (3), A / B / C",
        ),
        (
            ["xan", "yan", "zbn", "ucs"],
            "standard, 10 nodes: Total (1), C (2), B / C (3), A / B / C",
        ),
        (["nx", "ny", "sx", "sy"], "grouped, 9 nodes: Total (1), A (2), B (2), A / B (4)"),
        (
            [place + purpose for place in ("na", "nb", "sc") for purpose in "xy"],
            "grouped, 18 nodes: Total (1), A (2), C (2), A / B (3), A / C (4), A / B / C (6)",
        ),
        (["cna", "cnb", "csd"], "standard, 6 nodes: Total (1), A / B (2), A / B / C (3)"),
        (["na", "nb", "no", "sc", "so"], "standard, 8 nodes: Total (1), A (2), A / B (5)"),
        (["a", "b"], "none found"),
        (["na"], "none found"),
    ],
    ids=["nested", "reversed", "crossed", "both", "one_value", "recurring", "one_key", "one_leaf"],
)
def test_the_kind_of_hierarchy_is_detected_from_the_keys(runtime, leaves, expected):
    assert described(runtime, leaves).startswith(expected)


def test_a_catch_all_label_does_not_make_its_key_a_parent(runtime):
    accounts = ["tax", "tbx", "ncx", "ndx", "tey", "tez"]  # only e is split, and the rest are x
    assert "A / B (5), A / C (4)" in described(runtime, accounts)


def test_tourism_has_425_nodes(runtime, shared_data):
    keys = ["State", "Region", "Purpose"]
    leaves = pd.read_csv(shared_data / "tourism_aus.csv")[keys].to_numpy()
    assert described(runtime, leaves, keys).startswith("grouped, 425 nodes")


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("A > B", "standard, 7 nodes: Total (1), A (2), A / B (4)"),
        (["B"], "standard, 7 nodes: Total (1), B (2), A / B (4)"),
        (["A", "B"], "grouped, 9 nodes"),
    ],
)
def test_a_declared_hierarchy_replaces_detection(runtime, declared, expected):
    assert described(runtime, ["nx", "ny", "sx", "sy"], hierarchy=declared).startswith(expected)


def test_declaring_a_hierarchy_turns_it_on():
    assert settings_for("AB", hierarchy=["A > B"]).allow_hierarchical_forecast


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"hierarchy": ["A > Z"]}, "'Z', which is not among the combo_variables"),
        ({"hierarchy": ["A"], "allow_hierarchical_forecast": False}, "turn it on"),
        ({"regressor_aggregation": {"Price": "sum"}}, "add it to external_regressors"),
    ],
)
def test_settings_that_name_the_wrong_thing_are_refused(given, message):
    with pytest.raises(UserError, match=message):
        settings_for("AB", **given)


def test_64_levels_are_allowed_and_more_are_refused(runtime):
    assert described(runtime, list(product("xy", repeat=6)), "ABCDEF").startswith("grouped, 729")
    with pytest.raises(UserError, match="more than 64 levels"):
        described(runtime, list(product("xy", repeat=7)), "ABCDEFG")


def test_a_total_sums_what_was_observed_and_is_blank_where_nothing_was(runtime):
    rows = {"A": ["n", "n", "s"], "B": ["a", "b", "c"], "date": JANUARY, "target": [1, 2, None]}
    totals = nodes(runtime, rows)["target"].droplevel("date")
    assert totals[["(all)--(all)", "n--(all)"]].tolist() == [3, 3]
    assert pd.isna(totals["s--(all)"])


def test_a_total_of_totals_counts_each_leaf_once(runtime):
    leaves = ["naxp", "naxq", "nayr", "nbxp", "scxp", "scyr", "sdyr"]
    rows = pd.DataFrame(map(tuple, leaves), columns=list("ABCD")).assign(date=JANUARY)
    rows["target"] = rows["Price"] = [2.0**power for power in range(len(leaves))]
    price = (Column("Price", "Price", "number"),)
    found = nodes(runtime, rows, "ABCD", price, hierarchy=["A > B", "C > D"])
    assert len(found) == 34
    for _, node in found.iterrows():
        keys = node[list("ABCD")].dropna()
        under = rows.loc[(rows[keys.index] == keys).all(axis="columns"), "target"]
        assert (node["target"], node["Price"]) == (under.sum(), under.mean())


def test_a_total_does_not_depend_on_the_order_of_rows(runtime):
    rows = pd.DataFrame({"A": "n", "B": list(map(str, range(200))), "date": JANUARY})
    rows["target"] = [0.1 * 1.07**power for power in range(200)]
    shuffled = [rows.sample(frac=1, random_state=seed) for seed in range(5)]
    totals = {nodes(runtime, one).loc["(all)--(all)", "target"].item() for one in shuffled}
    assert list(totals) == [pytest.approx(rows["target"].sum(), rel=1e-13)]


def test_a_small_total_keeps_its_digits_beside_a_large_one(runtime):
    rows = {"A": ["n", "n", "s", "s"], "B": list("abcd"), "date": JANUARY}
    totals = nodes(runtime, rows | {"target": [1e12, 3e11, 0.001, 0.0003]})["target"]
    assert totals["s--(all)"].item() == pytest.approx(0.0013, rel=1e-14, abs=0)


@pytest.mark.parametrize("kind", ["flow", "balance"])
def test_a_missing_weight_leaves_out_only_its_own_rate(runtime, kind):
    now = {"Pay": [10.0, 20.0, 50.0, 90.0], "Staff": [1.0, 3.0, 4.0, None]}
    rows = [
        {"A": region, "B": shop, "M": measure, "date": day, "target": value}
        for measure, values in now.items()
        for day, amounts in ((date(2023, 12, 1), [1.0] * 4), (JANUARY, values))
        for region, shop, value in zip("nnss", "abcd", amounts, strict=True)
    ]
    measures = {"Pay": {"weight": "Staff"}, "Staff": kind}
    totals = nodes(runtime, rows, "ABM", measure_variable="M", measures=measures)["target"]
    names = ["n--(all)--Pay", "s--(all)--Pay", "(all)--(all)--Pay"]
    assert [totals[name, JANUARY] for name in names] == [17.5, 50, 33.75]


def test_leaves_dated_on_different_weekdays_share_a_week(runtime):
    days = [date(2023, 12, 27), date(2023, 12, 29)]
    rows = {"A": ["n", "n"], "B": ["a", "b"], "date": days, "target": [1.0, 2.0]}
    assert nodes(runtime, rows, date_type="week").loc["(all)--(all)", "target"].tolist() == [3]


@pytest.mark.parametrize(("how", "expected"), [(None, 3), ("sum", 6), ("min", 2), ("max", 4)])
def test_a_regressor_is_averaged_unless_the_user_says_otherwise(runtime, how, expected):
    rows = {"A": "n", "B": ["a", "b"], "date": JANUARY, "target": 1.0, "Price": [2.0, 4.0]}
    chosen = {"Price": how} if how else {}
    price = (Column("Price", "Price", "number"),)
    totals = nodes(runtime, rows, regressors=price, regressor_aggregation=chosen)
    assert totals.loc["(all)--(all)", "Price"].tolist() == [expected]


def test_a_total_has_a_category_only_where_its_leaves_agree(runtime):
    rows = {"A": list("nnss"), "B": list("abcd"), "date": JANUARY, "target": 1.0}
    totals = nodes(runtime, {**rows, "Deal": list("xxxy")}, regressors=(Column("Deal", "Deal"),))
    assert totals.loc[["n--(all)", "s--(all)"], "Deal"].tolist() == ["x", "(mixed)"]


def test_a_total_has_no_future_regressor_if_only_some_leaves_do(runtime):
    rows = pd.DataFrame({"A": list("nnss"), "B": list("abcd"), "target": 1.0, "Spend": 5.0})
    both = pd.concat([rows.assign(date=JANUARY), rows[:3].assign(date=FEBRUARY, target=None)])
    totals = nodes(runtime, both, regressors=(Column("Spend", "Spend", "number"),))["Spend"]
    assert totals["n--(all)", FEBRUARY] == 5
    assert pd.isna(totals["s--(all)", FEBRUARY])
