"""Simulated business series: all that combonet knows.

To teach it a new shape, add a function to `trends`, `seasons` or `records`, and train it again.
Its decorator gives the `chance` that a series has it, any other `if_tidy` or `if_new`, and its
own numbers: usual sizes in logs, and spans in `years` or `periods`.
"""

import numpy as np

from combocast.core.frequency import Frequency
from training.simulator import records, seasons, trends
from training.simulator.behaviours import by
from training.simulator.draws import Draws, Paths, Values

_NOISE = by(0.13, 0.145, 0.11, 0.06, 0.03, 0.022)  # of a typical series, in logs
_TIDY = by(0.12, 0.12, 0.15, 0.17, 0.13, 0.07)  # the share whose shape is plain at a glance
_YOUNG = by(0.1, 0.15, 0.2, 0.22, 0.15, 0.08)  # the share with under three seasons of history
_YOUNG_AND_TIDY = 0.45  # since a short history has had little time to wander
_ADDITIVE = 0.25  # the share of series whose swings do not grow in step with their level


def simulate(rng: np.random.Generator, paths: Paths, frequency: Frequency, count: int) -> Values:
    """A row for each series: the network's context, with NaN where unobserved, then its reach."""
    draw = _series(rng, paths, frequency, count)
    logs = (trends.growth.run(draw) / np.float32(draw.year)).cumsum(axis=1)
    logs = trends.level.run(draw, logs)
    level = np.exp(np.clip(logs - logs[:, draw.now - 1 : draw.now], -9, 9))
    values = _with_swings(
        draw, level, seasons.season.run(draw), draw.noise * records.noise.run(draw)
    )
    values = records.amounts.run(draw, values)
    last = values[:, draw.now - 1].copy()  # a window always ends on a value
    values = records.gaps.run(draw, values)
    values[draw.time < draw.start] = np.nan
    values[:, draw.now - 1] = last
    return values


def _series(rng: np.random.Generator, paths: Paths, frequency: Frequency, count: int) -> Draws:
    context, blank = frequency.network.context, np.zeros((count, 1), np.float32)
    draw = Draws(rng, paths, frequency, blank, blank, blank, blank > 0)
    length = np.where(
        draw.chance(0.55),
        draw.uniform(context / 6, 1.3 * context),
        draw.between(context / 12, context),
    )
    is_young = draw.chance(_YOUNG[frequency.name])
    length = np.where(is_young, draw.uniform(1, max(2.6 * frequency.season, 12)), length)
    is_tidy = draw.chance(np.where(is_young, _YOUNG_AND_TIDY, _TIDY[frequency.name]))
    wildness = draw.about(1, 1.0)
    noise = np.minimum(draw.about(_NOISE[frequency.name] * wildness**0.95, 0.55), 1)
    start = context - np.minimum(length.round(), context)
    return Draws(rng, paths, frequency, start, wildness, noise, is_tidy)


def _with_swings(draw: Draws, level: Values, season: Values, noise: Values) -> Values:
    factors = np.exp(np.clip(season - season.mean(axis=1, keepdims=True), -6, 5))
    # Some noise is skewed upwards, and in some it does not follow the season in full.
    misses = np.where(draw.chance(0.5), np.expm1(np.clip(noise, -4, 3)), noise)
    swings = factors - 1 + misses * factors ** np.minimum(draw.uniform(0.4, 1.6), 1)
    size = level ** (1 - draw.chance(_ADDITIVE) * draw.uniform(0.3, 1))
    return np.maximum(level + np.minimum(size, 3 * level) * swings, 0)
