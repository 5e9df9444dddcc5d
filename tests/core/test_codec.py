import numpy as np
from numpy.testing import assert_array_equal

from combocast.core.codec import decode, encode
from combocast.core.outcome import Outcome


def test_an_array_comes_back_bit_for_bit_and_may_be_changed():
    values = np.array([0.1, 9, -0.0, 9, np.nan, 9, 5e-324])[::2]
    forecast = decode(Outcome, encode(Outcome("ok", forecast=values))).forecast
    assert forecast.tobytes() == values.tobytes()
    assert forecast.flags.writeable


def test_whole_numbers_come_back_as_floats():
    forecast = decode(Outcome, encode(Outcome("ok", forecast=np.arange(3)))).forecast
    assert forecast.tolist() == [0.0, 1.0, 2.0]


def test_a_list_of_numbers_is_read_too():
    forecast = decode(Outcome, '{"status": "ok", "forecast": [1.5, null]}').forecast
    assert_array_equal(forecast, [1.5, np.nan])
