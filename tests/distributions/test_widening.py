import numpy as np
import pytest
from scipy.special import ndtri

from combocast.pipeline.track_record.widening import next_widening


def factors_over(sizes, combos):
    """Each update's factor, where errors are so many times as large as the backtests suggest."""
    rng, factors = np.random.default_rng(0), [1.0]
    for size in sizes:
        misses = np.sum(np.abs(size * rng.normal(size=combos)) > factors[-1] * ndtri(0.9))
        factors.append(next_widening(factors[-1], misses, 2 * combos))
    return np.array(factors[1:])


@pytest.mark.parametrize("size", [0.7, 1, 1.6])
@pytest.mark.parametrize(("combos", "updates"), [(200, 12), (1, 120)])
def test_a_habit_is_corrected(size, combos, updates):
    found = factors_over([size] * 2 * updates, combos)[updates:]
    assert found.mean() == pytest.approx(size, rel=0.05 if combos > 1 else 0.2)


def test_one_shock_moves_the_width_by_a_tenth_and_is_soon_forgotten():
    factors = factors_over([50, *[1] * 6], 200)
    assert factors.max() == pytest.approx(1.1, abs=0.01)
    assert factors[-1] == pytest.approx(1, abs=0.04)
