"""The interval of a difference in errors, on simulated forecasters who are equally good."""

import numpy as np
import pytest

from combocast.scorecard.uncertainty import Sample

SERIES = 8


def errors(rng, kind, origins, horizon):
    """By origin, lag and series. Series share half of every shock."""

    def shocks(count):
        return rng.normal(size=(count, 1)) + rng.normal(size=(count, SERIES))

    due = origins[:, None] + np.arange(horizon)
    world = shocks(due.max() + 1)[due]
    if kind == "walk":
        world = world.cumsum(1)
    if kind == "origin":
        return [world + 2 * shocks(len(origins))[:, None] for _ in "ab"]
    own = (shocks(due.max() + 1)[due] for _ in "ab")
    return [world + (noise.cumsum(1) if kind == "walk" else noise) for noise in own]


def coverage(kind, count, horizon, spacing=1, trials=300, only_lag=None):
    rng, origins, held = np.random.default_rng(0), spacing * np.arange(count), 0
    due = origins[:, None] + np.arange(horizon)
    is_scored = due < origins[-1] + spacing
    if only_lag:
        is_scored &= np.arange(horizon) == only_lag - 1
    dates, places, points = np.unique(due[is_scored], return_inverse=True, return_counts=True)
    sample = Sample(dates, points, only_lag or horizon, int(is_scored.any(1).sum()))
    for _ in range(trials):
        ours, theirs = errors(rng, kind, origins, horizon)
        gaps = np.bincount(places, (abs(ours) - abs(theirs)).sum(2)[is_scored])
        held += not sample.ratio(gaps, 100.0 * points).side()
    return held / trials


@pytest.mark.parametrize("kind", ["noise", "walk", "origin"])
@pytest.mark.parametrize(("count", "horizon", "spacing"), [(12, 1, 1), (12, 12, 1), (6, 6, 3)])
def test_the_interval_holds_though_series_and_origins_share_their_luck(
    kind, count, horizon, spacing
):
    assert coverage(kind, count, horizon, spacing) >= 0.9


def test_a_steady_gap_is_found_but_not_from_three_origins():
    gaps, volumes = np.array([5.0, 6, 4, 5, 6, 4, 5, 5]), np.full(8, 100.0)
    found, unknown = (Sample(np.arange(8), np.ones(8), 3, n).ratio(gaps, volumes) for n in (6, 3))
    assert (found.value, found.side()) == (0.05, 1)
    assert (unknown.value, unknown.side(), unknown.is_bounded) == (0.05, 0, False)
