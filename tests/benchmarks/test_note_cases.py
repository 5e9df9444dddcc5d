from collections import Counter

import pandas as pd
import pytest

from benchmarks.notes import cases
from benchmarks.notes.__main__ import by_group

PERIOD = {"day": {"days": 1}, "week": {"days": 7}, "month": {"months": 1}, "quarter": {"months": 3}}


def test_the_halves_have_the_same_kinds():
    tuning, untouched = (cases.load(half).values() for half in cases.HALVES)
    assert Counter(one.kind for one in tuning) == Counter(one.kind for one in untouched)
    groups = Counter(one.group for one in cases.load().values())
    assert groups == {"relevant": 28, "irrelevant": 14, "none": 6}


def test_nothing_given_is_dated_after_the_origin(shared_data):
    for name, case in cases.load().items():
        source, origin = cases.SOURCES[case.source], pd.Timestamp(case.origin)
        history, actuals = case.split(shared_data)
        step = pd.DateOffset(**PERIOD[source.date_type])
        assert history["Date"].max() == origin, name
        assert history.groupby(source.keys).ngroups == len(case.all_series), name
        dates = pd.date_range(origin + step, periods=case.horizon, freq=step)
        assert actuals.dropna().index.tolist() == dates.tolist(), name
        assert (case.notes_table()["date"] < origin + step).all(), name
        assert bool(case.notes) == (case.group != "none"), name
        for note in case.notes:
            assert all(value in set(history[key]) for key, value in note.keys.items()), name


def test_a_planted_move_keeps_the_total_and_touches_nothing_else(shared_data):
    case = cases.load("tuning")["orders_ahead_of_surcharge"]
    history, actuals = case.split(shared_data)
    real_history, real = case.model_copy(update={"planted": []}).split(shared_data)
    gained = history["Turnover"] - real_history["Turnover"]
    assert gained[gained != 0].tolist() == pytest.approx([0.3 * real.iloc[0]])
    assert (actuals / real).tolist() == pytest.approx([0.7, 1, 1, 1, 1, 1])


def test_a_group_is_summed_up_over_its_own_cases():
    columns = ["half", "group", "rules", "llm", "series", "tokens/series"]
    rows = [
        ("tuning", "relevant", 0.8, 0.2, 1, 400),
        ("untouched", "relevant", 0.2, 0.2, 3, 800),
        ("tuning", "none", 0.1, 0.2, 2, 0),
    ]
    figures = by_group(pd.DataFrame(rows, columns=columns).eval("ratio = llm / rules"))
    expected = [0.5, 0.2, 0.4, 0.5, 1, 1, 0, 700]
    assert figures.loc["both", "relevant"].tolist() == pytest.approx(expected)
    assert figures.loc[("tuning", "none"), "worse"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("parking_rate", 0.3, 0.6), ("pharmacies_roll_out", 0, 0.3), ("orders_in_a_comment", 1, 1)],
)
def test_the_recorded_replies_still_have_their_effect(shared_data, name, low, high):
    rules, llm = cases.replay(name, shared_data)
    assert low <= llm.wmape / rules.wmape <= high
    assert llm.tokens > 0
