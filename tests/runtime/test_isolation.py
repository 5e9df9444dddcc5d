"""Work in a child process. Its functions are local, so that the child need not import this file."""

import ctypes
import os
import time

import pytest

from combocast.core.errors import CombocastError
from combocast.runtime.isolation import map_isolated

OVERRAN = "It ran for over 1 seconds (max_combo_seconds)"


def outcomes(work, items, at_once, seconds=600):
    """By item: what `work` returned, or else why it was rescued."""
    results = map_isolated(
        lambda item: (item, work(item)),
        items,
        lambda item, why: (item, why),
        at_once=at_once,
        seconds=seconds,
    )
    pairs = list(results)
    assert len(pairs) == len(items)
    return dict(pairs)


def test_the_replies_of_other_items_do_not_extend_a_deadline():
    def work(item):
        time.sleep(2 if item == "slow" else 0.05)
        return "done"

    quick = range(50)  # together they outlast the slow one
    found = outcomes(work, ["slow", *quick], at_once=2, seconds=1)
    assert found == {"slow": OVERRAN, **dict.fromkeys(quick, "done")}


def test_a_child_that_dies_while_it_starts_is_replaced(tmp_path):
    def die_twice():
        if len(deaths := list(tmp_path.iterdir())) < 2:  # an idle child, and a new one
            (tmp_path / str(len(deaths))).touch()
            os._exit(1)
        return "done"

    class Fatal:
        def __reduce__(self):
            return die_twice, ()

    loaded = Fatal()
    assert outcomes(lambda _: loaded, ["a"], at_once=1) == {"a": "done"}


@pytest.mark.slow
def test_a_deadline_holds_while_the_child_is_too_stuck_to_read():
    def work(item):
        if item == "stuck":
            ctypes.PyDLL(None).sleep(20)  # keeps the GIL
        return "done"

    large = [letter * 1_000_000 for letter in "ab"]  # more than a pipe holds
    found = outcomes(work, ["stuck", *large], at_once=3, seconds=1)
    assert [found[item] for item in ["stuck", *large]] == [OVERRAN, "done", "done"]


@pytest.mark.slow
def test_a_crash_costs_only_its_own_item():
    found = outcomes(lambda item: item or os._exit(7), [1, 0, 2, 3], at_once=3)
    assert found == {0: "It crashed its process (exit status 7)", 1: 1, 2: 2, 3: 3}


def test_what_is_printed_does_not_pass_for_a_reply():
    assert outcomes(lambda item: os.write(1, item), [b"noise"], at_once=1) == {b"noise": 5}


@pytest.mark.parametrize(
    ("work", "message"),
    [(lambda item: 1 / item, "ZeroDivisionError"), (lambda item: (n for n in ()), "cannot pickle")],
)
def test_a_fault_of_our_own_stops_the_job(work, message):
    with pytest.raises(CombocastError, match=message):
        outcomes(work, [0], at_once=1, seconds=5)
