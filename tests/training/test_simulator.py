import numpy as np
import pytest

from combocast.core.frequency import FREQUENCIES
from combocast.models.panel.combonet.model import weights
from combocast.models.panel.combonet.network import LEVELS, forward
from training.examples import lot
from training.simulator import records, seasons, simulate, trends
from training.simulator.draws import Paths

TRACKS = (trends.growth, trends.level, seasons.season, records.noise, records.amounts, records.gaps)
BEHAVIOURS = {one.change.__name__: one for track in TRACKS for one in track.behaviours}


@pytest.fixture(scope="module")
def paths():
    return Paths(np.random.default_rng(0))


@pytest.mark.parametrize("date_type", FREQUENCIES)
def test_series_are_seeded_and_finite_and_their_history_ends_on_a_value(paths, date_type):
    frequency = FREQUENCIES[date_type]
    values, again = (simulate(np.random.default_rng(1), paths, frequency, 300) for _ in range(2))
    assert np.array_equal(values, again, equal_nan=True)
    assert not np.isinf(values).any()
    assert np.isfinite(values[:, frequency.network.context - 1]).all()


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_each_behaviour_says_where_it_is_met_and_changes_some_series(paths, name, monkeypatch):
    behaviour, changed = BEHAVIOURS[name], []
    change = behaviour.change

    def watched(draw, values, **numbers):
        after = change(draw, values.copy(), **numbers)
        changed.append(not np.array_equal(after, values, equal_nan=True))
        return after

    monkeypatch.setitem(vars(behaviour), "change", watched)
    for date_type in ("month", "day", "hour"):
        if not any(changed):
            simulate(np.random.default_rng(0), paths, FREQUENCIES[date_type], 400)
    assert change.__doc__ and any(changed)


def test_the_shipped_weights_give_quantiles_that_hold_on_fresh_series(paths):
    """It fails when the features or the simulator have moved on, and a retraining is due."""
    *inputs, actual = (one[::4] for one in lot(np.random.default_rng(5), paths))
    quantiles, _ = forward(np, weights(), inputs)
    is_clear = np.isfinite(actual) & (quantiles[..., 0] > inputs[-1])  # of ties at zero
    below = (actual[..., None] <= quantiles)[is_clear].mean(axis=0)
    assert below == pytest.approx(LEVELS, abs=0.03)
