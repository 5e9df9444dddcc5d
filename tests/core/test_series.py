import numpy as np
import pytest

from support.combos import series_of

NONE = np.nan


@pytest.mark.parametrize(
    ("first", "steps", "expected"),
    [
        (-4, 2, [NONE, NONE]),
        (-2, 2, [NONE, NONE]),
        (-1, 3, [NONE, 1, 2]),
        (-1, 5, [NONE, 1, 2, 3, NONE]),
        (1, 2, [2, 3]),
        (2, 2, [3, NONE]),
        (4, 2, [NONE, NONE]),
    ],
)
def test_the_window_after_an_origin_may_reach_past_either_end(first, steps, expected):
    series = series_of([1.0, 2.0, 3.0])
    np.testing.assert_array_equal(series.after(series.start + first - 1, steps), expected)
