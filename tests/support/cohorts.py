"""Histories of every awkward kind, many of which are equally long."""

import numpy as np

from combocast.core.calendar import Calendar
from combocast.core.series import Regressor, Series


def mixed_histories(seed, date_type, count=60):
    random = np.random.default_rng(seed)
    return [_history(random, date_type) for _ in range(count)]


def _history(random, date_type):
    length = random.choice([0, 3, 4, 5, 30, 61], p=[0.03, 0.07, 0.1, 0.1, 0.3, 0.4])
    time, noise = np.arange(length), random.normal(size=length)
    wave = 100 + time + 20 * np.sin(2 * np.pi * time / random.choice([4, 5, 7, 12])) + 3 * noise
    shapes = [
        *(wave, -wave, noise, 1.0 * random.poisson(0.4, length)),
        wave * (time > 9),  # a launch
        wave * np.where(time == 20, 1e3, 1),  # a freak
        wave + 80 * (time > 18),
        np.where(random.random(length) < 0.15, np.nan, wave),
        np.where(time < length - 2, wave, np.nan),
        *(2.0 * time, np.zeros(length), np.full(length, np.nan)),
    ]
    price = Regressor(random.normal(size=length + 12), known=True)
    return Series(
        Calendar(date_type),
        int(random.integers(100, 110)),
        shapes[random.integers(len(shapes))] * random.choice([0.01, 1, 1e6]),
        {"price": price} if random.random() < 0.7 else {},
    )
