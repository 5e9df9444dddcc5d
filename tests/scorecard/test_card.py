"""The scorecard of a replay's rows, against the same sums in pandas."""

import numpy as np
import pandas as pd
import pytest

from combocast.scorecard.findings import findings
from support.scorecards import MONTHS, card_of, replay_rows, scores_by, wmape

NOISES = {"combocast": 5, "planners": {"Tea": 1, "Oats": 15, "Rye": 15}, "seasonal_naive": 20}
POINT = ["combo", "origin", "horizon"]


def of(rows, source):
    return rows[rows["source"] == source]


def summed(rows, *keys):
    return rows.groupby([*keys, "origin", "horizon"], as_index=False)[["forecast", "actual"]].sum()


def text_of(card, label):
    return " ".join(findings(card).get(label, []))


def test_sources_are_compared_on_shared_points_by_lag_and_key(tmp_path):
    rows = replay_rows(NOISES).sample(frac=0.9, random_state=0)
    rows.loc[rows["date"] == MONTHS[14], "actual"] = None
    card, rows = card_of(tmp_path, rows), rows.dropna(subset="actual")
    planners, naive = card.comparisons
    ours, theirs = of(rows, "combocast"), of(rows, "planners")
    shared = ours.merge(theirs[POINT]), theirs.merge(ours[POINT])
    assert (planners.source, naive.source) == ("planners", "seasonal_naive")
    assert card.own.ours == pytest.approx(wmape(ours))
    assert [planners.overall.ours, planners.overall.theirs] == pytest.approx([*map(wmape, shared)])
    assert planners.only_ours == len(ours) - len(shared[0]) > 0
    assert planners.only_theirs == len(theirs) - len(shared[0]) > 0
    for name, column in {"lag": "horizon", "Region": "Region", "Product": "Product"}.items():
        expected = {str(label): wmape(own) for label, own in shared[1].groupby(column)}
        found = {label: score.theirs for label, score in scores_by(planners, name).items()}
        assert found == pytest.approx(expected)
    assert "Ours was better, by" in text_of(card, "Who was better")
    our_tea, their_tea = (wmape(side.query("Product == 'Tea'")) for side in shared)
    lost = f"Product Tea: ours {our_tea:.1%}, planners {their_tea:.1%}."
    assert (text_of(card, "Where we lost"), text_of(card, "Where we won")) == (lost, "")


def test_a_loss_is_told_even_if_it_may_be_chance_and_a_win_only_if_sure(tmp_path):
    noises = {"combocast": 5, "planners": {"Tea": 1, "Oats": 1, "Rye": 10}}
    few, many = (findings(card_of(tmp_path, replay_rows(noises, origins=n))) for n in (3, 36))
    assert any(text.startswith(("Product Tea", "Product Oats")) for text in few["Where we lost"])
    assert all(text.endswith("may be chance.") for text in few["Where we lost"])
    assert "Where we won" not in few and "Product Rye" in str(many["Where we won"])


def test_a_total_is_as_stated_or_else_the_sum_of_the_shared_series(tmp_path):
    rows = replay_rows(NOISES, origins=4, horizon=1)
    is_lost = (rows["source"] == "planners") & (rows["combo"] == "North--Tea")
    rows = rows[~(is_lost & (rows["origin"] <= MONTHS[1]))]
    stated = summed(of(rows, "combocast").query("Region == 'North'"), "Region")[:1]
    stated = stated.assign(
        source="planners", forecast=1.0, level="Region", is_leaf=False, agent_version=0
    )
    planners, _ = card_of(tmp_path, pd.concat([rows, stated])).comparisons
    levels, theirs = scores_by(planners, "level"), of(rows, "planners")
    ours = of(rows, "combocast")
    shared = ours.merge(theirs[POINT])
    assert [(name, score.points) for name, score in levels.items()] == [("Total", 4), ("Region", 8)]
    assert levels["Total"].theirs == pytest.approx(wmape(summed(theirs)))
    assert levels["Total"].ours == pytest.approx(wmape(summed(shared)))
    for found, first, rest in (
        (levels["Region"].theirs, stated, theirs),
        (levels["Region"].ours, summed(ours, "Region")[:1], shared),
    ):
        assert found == pytest.approx(wmape(pd.concat([first, summed(rest, "Region")[1:]])))


def test_a_stated_total_meets_all_that_we_forecast_even_where_no_actual_came(tmp_path):
    ours = replay_rows({"combocast": 5}, origins=2, horizon=1)
    ours.loc[ours["combo"] == "North--Tea", "actual"] = None
    total = summed(ours)
    stated = total.assign(source="planners", forecast=500.0, level="Total", is_leaf=False)
    (planners,) = card_of(tmp_path, pd.concat([ours, stated.assign(agent_version=0)])).comparisons
    score = scores_by(planners, "level")["Total"]
    assert [score.ours, score.theirs] == pytest.approx([wmape(total), wmape(stated)])


@pytest.mark.parametrize("kind", ["flow", "rate"])
def test_measures_are_never_summed_and_nor_are_rates(tmp_path, kind):
    rows = replay_rows(NOISES, origins=4)
    card = card_of(tmp_path, rows, measure_variable="Product", measures={"Oats": kind})
    theirs, planners = of(rows, "planners"), card.comparisons[0]
    oats = theirs[theirs["Product"] == "Oats"]
    assert planners.overall.theirs == pytest.approx(wmape(oats))
    assert scores_by(planners, "Region")["North"].points == len(oats) / 2
    tea = scores_by(planners, "Product")["Tea"]
    assert tea.theirs == pytest.approx(wmape(theirs[theirs["Product"] == "Tea"]))
    totals = [cut.scores[0].theirs for cut in planners.cuts if cut.name == "level"]
    assert totals == pytest.approx([wmape(summed(oats))] * (kind == "flow"))


def test_steps_bias_and_coverage(tmp_path):
    rows = replay_rows({"combocast": 5, "seasonal_naive": 20})
    ours = of(rows, "combocast").assign(event_amount=2.0, override_amount=10.0)
    ours = ours.assign(forecast=ours["forecast"] + 10)
    ours = ours.assign(lo_80=ours["forecast"] - 10, hi_80=ours["forecast"] + 10)
    card = card_of(tmp_path, pd.concat([ours, of(rows, "seasonal_naive")]))
    steps = [wmape(ours.assign(forecast=ours["forecast"] - less)) for less in (12, 10, 0)]
    assert [x.name for x in card.steps] == ["seasonal naive", "the model", "events", "overrides"]
    assert [step.error for step in card.steps[1:]] == pytest.approx(steps)
    assert "high, a lasting bias" in text_of(card, "Bias")
    held = ours["actual"].between(ours["lo_80"], ours["hi_80"]).mean()
    assert text_of(card, "Coverage") == (
        f"The 80% interval held {held:.0%} of the actuals, so it was too narrow."
    )


def test_a_blend_is_weighted_only_by_the_actuals_known_at_each_origin(tmp_path):
    rows = replay_rows({"combocast": 5, "planners": 6}, origins=24)
    card = card_of(tmp_path, rows)
    both = of(rows, "combocast").assign(theirs=of(rows, "planners")["forecast"].to_numpy())

    def blended(rows, weight):
        return rows.assign(forecast=(1 - weight) * rows["forecast"] + weight * rows["theirs"])

    def best(rows):
        return min(np.arange(11) / 10, key=lambda weight: wmape(blended(rows, weight)))

    later = [
        blended(both[both["origin"] == origin], best(both[both["date"] <= origin]))
        for origin in MONTHS[2:24]
    ]
    (planners,) = card.comparisons
    assert planners.knows_more
    assert (planners.blend.weight, planners.blend.origins) == (best(both), 22)
    assert planners.blend.error == pytest.approx(wmape(pd.concat(later)))
    assert f"to {best(both):.0%} of that of planners" in text_of(card, "Blend")


def test_a_noisy_copy_of_ours_knows_nothing_more(tmp_path):
    ours = replay_rows({"combocast": 5}, origins=24)
    noise = np.random.default_rng(1).normal(0, 3, len(ours))
    copy = ours.assign(source="planners", forecast=ours["forecast"] + noise)
    assert text_of(card_of(tmp_path, pd.concat([ours, copy])), "Blend") == ""


def test_few_origins_and_zeros_give_no_verdict(tmp_path):
    card = card_of(tmp_path, replay_rows(NOISES, origins=3))
    assert text_of(card, "Who was better").count("too few origins to tell") == 2
    assert "was better" not in text_of(card, "Who was better")
    zeros = card_of(tmp_path, replay_rows(NOISES, origins=5).assign(actual=0.0))
    assert [*findings(zeros)] == ["Scored"] and "Every actual was zero" in text_of(zeros, "Scored")


def test_a_long_record_of_many_series_is_cut_into_few_rows(tmp_path):
    series = [("North", f"P{n}") for n in range(33)]
    rows = replay_rows({"combocast": 5, "planners": 9}, origins=12, horizon=27, series=series)
    (planners,) = card_of(tmp_path, rows).comparisons
    assert [*scores_by(planners, "lag")][-2:] == ["22 to 24", "25 to 27"]
    assert [(len(x.scores), x.left_off) for x in planners.cuts if x.is_label] == [(30, 3)]
    assert len(planners.overall.sample.dates) == 19
    assert planners.overall.theirs == pytest.approx(wmape(of(rows, "planners")))
