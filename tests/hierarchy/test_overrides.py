from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from combocast.hierarchy.levels import summing_matrix
from combocast.hierarchy.overrides import Leaves, Override, apply_overrides
from support.hierarchies import nodes_over

KEYS = [("n", "x"), ("n", "y"), ("s", "x"), ("s", "y")]
TOTAL, NORTH, SOUTH, X = (None, None), ("n", None), ("s", None), (None, "x")


def fix(keys, value=None, percent=None, step=0, **more):
    return Override(keys, date(2025, 1, 1), step, value, percent, **more)


def leaves_of(model=(10, 30, 20, 40), discontinued=(), closed=(), negative=False):
    shut = np.array([[2 * (keys in discontinued) + (keys in closed)] * 2 for keys in KEYS])
    forecasts = np.array([model, model], float).T
    return Leaves(KEYS, forecasts, shut, np.where(forecasts[:, 0] < 0, -1.0, 1.0) * (not negative))


def applied(*overrides, **about):
    forecasts = (leaves := leaves_of(**about)).forecasts
    adjusted, verdicts = apply_overrides(overrides, leaves)
    np.testing.assert_array_equal(adjusted[:, 1], forecasts[:, 1])
    return adjusted[:, 0].tolist(), [verdict.status for verdict in verdicts]


@given(st.floats(1e-3, 1e9))
def test_a_cut_of_all_leaves_exactly_nothing(figure):
    assert applied(fix(KEYS[0], percent=-100), model=(figure, 3, 2, 4)) == (
        [0, 3, 2, 4],
        ["applied"],
    )


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([fix(KEYS[0], 15)], [15, 30, 20, 40]),
        ([fix(NORTH, 80)], [20, 60, 20, 40]),
        ([fix(TOTAL, percent=-10)], [9, 27, 18, 36]),
        ([fix(TOTAL, 100), fix(NORTH, 70)], [17.5, 52.5, 10, 20]),
        ([fix(TOTAL, 100), fix(NORTH, 0)], [0, 0, 100 / 3, 200 / 3]),
        ([fix(TOTAL, 200), fix(NORTH, 80), fix(SOUTH, 120)], [20, 60, 40, 80]),
        ([fix(NORTH, percent=10), fix(KEYS[0], percent=-50)], [5.5, 33, 20, 40]),
        ([fix(NORTH, amount=40), fix(KEYS[0], amount=-8)], [12, 60, 20, 40]),
        ([fix(NORTH, percent=10), fix(KEYS[0], 1)], [1, 33, 20, 40]),
        ([fix(NORTH, 100), fix(KEYS[0], percent=100)], [40, 60, 20, 40]),
        ([fix(NORTH, amount=-30), fix(KEYS[0], amount=-8)], [0.125, 1.875, 20, 40]),
    ],
    ids=[
        "leaf",
        "total",
        "percent",
        "nested",
        "zero",
        "redundant",
        "sibling",
        "amounts",
        "part",
        "mix",
        "cuts",
    ],
)
def test_an_override_holds_and_spreads_pro_rata(overrides, expected):
    leaves, statuses = applied(*overrides)
    assert leaves == pytest.approx(expected, rel=1e-12, abs=0)
    assert set(statuses) == {"applied"}


def test_overrides_on_crossed_totals_both_hold():
    leaves, _ = applied(fix(NORTH, 50), fix(X, 25))
    assert [leaves[0] + leaves[1], leaves[0] + leaves[2], leaves[3]] == pytest.approx([50, 25, 40])


def test_a_total_of_zeros_is_shared_evenly_but_not_with_a_discontinued_leaf():
    zeros = (0, 0, 20, 40)
    assert applied(fix(NORTH, 8), model=zeros)[0] == pytest.approx([4, 4, 20, 40])
    assert applied(fix(NORTH, 8), model=zeros, discontinued=KEYS[:1])[0][0] == 0
    assert applied(fix(KEYS[0], 8), model=zeros, discontinued=KEYS[:1])[0] == [8, 0, 20, 40]


@pytest.mark.parametrize("override", [fix(NORTH, amount=8), fix(NORTH, 8)])
def test_a_closed_period_is_not_reopened_while_another_is_open(override):
    assert applied(override, model=(0, 0, 20, 40), closed=KEYS[:1])[0][:2] == pytest.approx([0, 8])
    assert applied(override, model=(0, 0, 20, 40), closed=KEYS[:2])[0][:2] == pytest.approx([4, 4])


def test_a_refund_that_reaches_zero_leaves_the_rest_of_an_amount_to_the_others():
    leaves, _ = applied(fix(NORTH, amount=60), model=(10, -30, 20, 40))
    assert leaves == pytest.approx([40, 0, 20, 40])


def test_each_one_is_told_what_it_added_or_why_it_added_nothing():
    told = {
        fix(NORTH, amount=50): ("applied", 50),
        fix(NORTH, percent=-20, row=1): ("applied", -8),
        fix(NORTH, percent=-20, row=2): ("repeated", None),
        fix(KEYS[2], percent=5): ("overruled", None),
        fix(KEYS[2], 50): ("applied", 30),
        fix(SOUTH, 60): ("applied", -30),
    }
    _, verdicts = apply_overrides(list(told), leaves_of())
    assert [verdict.status for verdict in verdicts] == [status for status, _ in told.values()]
    assert [verdict.change for verdict in verdicts] == pytest.approx([x for _, x in told.values()])


SIZES = st.one_of(
    st.fixed_dictionaries({"percent": st.sampled_from([-150, -100, -50, 10])}),
    st.fixed_dictionaries({"amount": st.sampled_from([-35, -8, 8, 60])}),
    st.fixed_dictionaries({"value": st.sampled_from([0, 15, 90])}),
)


@given(
    st.lists(st.tuples(st.sampled_from([*KEYS, TOTAL, NORTH, SOUTH, X]), SIZES), max_size=6),
    st.lists(st.sampled_from([-30, 0, 10, 25]), min_size=4, max_size=4),
)
def test_what_they_added_is_the_whole_change_in_any_order(rows, model):
    overrides, leaves = [fix(keys, **size) for keys, size in rows], leaves_of(model)
    adjusted, verdicts = apply_overrides(overrides, leaves)
    added = {x.override: x.change for x in verdicts if x.status == "applied"}
    assert sum(added.values()) == pytest.approx((adjusted - leaves.forecasts).sum(), abs=1e-4)
    assert (adjusted * leaves.sides[:, None] >= 0).all()
    again, verdicts = apply_overrides(overrides[::-1], leaves)
    assert again == pytest.approx(adjusted)
    assert {x.override: x.change for x in verdicts if x.status == "applied"} == pytest.approx(added)


def test_a_leaf_forecast_as_zero_takes_what_its_fixed_sibling_leaves():
    leaves, _ = applied(fix(NORTH, 50), fix(KEYS[0], 10), model=(10, 0, 20, 40))
    assert leaves == pytest.approx([10, 40, 20, 40])


@pytest.mark.parametrize(
    "conflicting",
    [
        [fix(NORTH, 50), fix(KEYS[0], 51)],
        [fix(NORTH, 50), fix(KEYS[0], 20), fix(KEYS[1], 20)],
        [fix(NORTH, 50), fix(NORTH, 44)],
        [fix(NORTH, percent=-101)],
        [fix(NORTH, amount=-41)],
    ],
    ids=["part_over_whole", "parts_short", "two_for_one", "percent", "amount"],
)
def test_conflicting_overrides_are_named_and_the_others_hold(conflicting):
    leaves, statuses = applied(*conflicting, fix(SOUTH, 30))
    assert statuses == [*["conflict"] * len(conflicting), "applied"]
    assert leaves == pytest.approx([10, 30, 10, 20])


def test_a_part_may_equal_its_whole_and_exceed_it_only_if_negatives_are_allowed():
    assert applied(fix(NORTH, 50), fix(KEYS[0], 50))[0][:2] == [50, 0]
    leaves, _ = applied(fix(NORTH, 50), fix(KEYS[0], 51), negative=True)
    assert leaves[:2] == pytest.approx([51, -1])


def test_overrides_outside_the_horizon_or_on_a_skipped_leaf_change_nothing():
    overrides = fix(NORTH, 1, step=-1), fix(NORTH, 1, step=2), fix(KEYS[3], percent=1)
    leaves, statuses = applied(*overrides, model=(10, 30, 20, np.nan))
    assert statuses == ["expired", "beyond_horizon", "no_forecast"]
    assert leaves[:3] == [10, 30, 20]


@pytest.mark.parametrize("seed", range(60))
def test_a_conflict_is_found_exactly_when_a_linear_program_finds_no_solution(seed):
    random = np.random.default_rng(seed)
    keys = [(f"r{row}", f"c{column}") for row in range(3) for column in range(4)]
    nodes = nodes_over(keys, [[0], [1]])
    chosen = [nodes[at] for at in random.choice(len(nodes), 7, replace=False)]
    sums = summing_matrix(chosen, keys)
    model = random.gamma(1, 10, (12, 1)) * (random.random((12, 1)) > 0.25)
    targets = (sums.sum(axis=1) * random.uniform(0, 20, 7)).round()
    overrides = list(map(fix, chosen, targets))
    adjusted, verdicts = apply_overrides(
        overrides, Leaves(keys, model, np.zeros((12, 1)), np.ones(12))
    )
    held = np.array([verdict.status == "applied" for verdict in verdicts])
    assert held.all() == linprog(np.zeros(12), A_eq=sums, b_eq=targets).success
    np.testing.assert_allclose((sums @ adjusted[:, 0])[held], targets[held], rtol=1e-9, atol=1e-9)
    assert adjusted.min() >= 0
