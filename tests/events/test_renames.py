"""Whose history each series gets, and which renames are suggested."""

import numpy as np
import pytest

from combocast.inputs import read_input
from combocast.runtime import open_runtime
from combocast.summaries.likely_renames import likely_successions
from support.events import steady, told
from support.hierarchies import keyed_table
from support.inputs import settings_with
from support.projects import long_table

X = np.nan
HEAD = "id,kind,start,percent,from\n"


@pytest.mark.parametrize(
    ("series", "rows", "expected"),
    [
        ({"a": [1, 2, X, X], "b": [3, 4]}, "b,renamed,2024-11,,a", {"b": [1, 2, 3, 4]}),
        ({"a": [1, 2, 1, X], "b": [3, 4]}, "b,renamed,2024-11,,a", {"b": [1, 2, 4, 4]}),
        ({"a": [1, 2, 3, 4]}, "b,renamed,2025-03,,a", {"b": [1, 2, 3, 4]}),
        ({"a": [1, 2, X, X], "b": [5, 5, 8, 9]}, "b,renamed,2024-11,,a", {"b": [6, 7, 8, 9]}),
        (
            {"a": [10, 20, X, X], "b": [6, 6], "c": [4, 4]},
            "b,renamed,2024-11,60,a\nc,renamed,2024-11,40,a",
            {"b": [6, 12, 6, 6], "c": [4, 8, 4, 4]},
        ),
        (
            {"a": [10, 20, 7, 7], "b": [3, 3]},
            "b,renamed,2024-11,30,a",
            {"a": [7, 14, 7, 7], "b": [3, 6, 3, 3]},
        ),
        (
            {"a": [1, X, X, X], "b": [2, 3, X], "c": [4]},
            "c,renamed,2024-12,,b\nb,renamed,2024-10,,a",
            {"c": [1, 2, 3, 4]},
        ),
        (
            {"a": [1, 1, 9, 9], "b": [9, 9, 1, 1]},
            "b,renamed,2024-11,,a\na,renamed,2024-11,,b",
            {"a": [9, 9, 9, 9], "b": [1, 1, 1, 1]},
        ),
    ],
    ids=["plain", "late rows", "ahead", "merge", "split", "part", "chain", "swap"],
)
def test_history_follows(series, rows, expected):
    _, combos, _ = told(long_table(series).dropna(), HEAD + rows, forecast_horizon=1)
    assert {name: one.series.values.round(9).tolist() for name, one in combos.items()} == expected


def test_one_row_renames_a_label_in_all_of_its_series_and_their_events_follow():
    data = keyed_table({(one, city): steady(9) for one in ("N", "S") for city in ("Ash", "Elm")})
    events = "Region,City,kind,start,from\n,Oak,renamed,2030-01,Ash\nN,Ash,closed,2023-01,"
    _, combos, _ = told(data, events, combo_variables=["Region", "City"])
    counts = {name: len(one.series.events) for name, one in combos.items()}
    assert counts == {"N--Elm": 0, "N--Oak": 1, "S--Elm": 0, "S--Oak": 0}


def ended(level, months=3):
    return np.append(steady(level, 40), [X] * months)


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ({"a": ended(100), "b": steady(105, 3)}, {("a", "b", None)}),
        ({"a": np.nan_to_num(ended(100)), "b": steady(105, 3)}, {("a", "b", None)}),
        ({"a": ended(100), "b": [75] * 3, "c": [25] * 3}, {("a", "b", 75), ("a", "c", 25)}),
        ({"a": ended(70), "b": ended(30), "c": [100] * 3}, {("a", "c", None), ("b", "c", None)}),
        (
            {"a": ended(100), "b": ended(10), "c": [10] * 3, "d": [100] * 3},
            {("a", "d", None), ("b", "c", None)},
        ),
        ({"a": ended(100), "b": steady(10, 3)}, set()),
        ({"a": ended(100, 10), "b": steady(100, 3)}, set()),
        ({"a": np.resize([0, 0, 100, 0], 43 + 2), "b": [30]}, set()),
    ],
    ids=["plain", "zeros", "split", "merge", "two", "smaller", "later", "sparse"],
)
def test_a_rename_is_suggested_where_the_volume_carries_on(series, expected):
    settings = settings_with(combo_variables=["id"], target_variable="value")
    with open_runtime(settings) as runtime:
        data = read_input(long_table({"other": steady(500), **series}), settings, runtime)
        found = likely_successions(runtime, data.layout, data.frame)
    assert {(one.old, one.new, one.percent) for one in found} == expected
