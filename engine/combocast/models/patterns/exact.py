"""A constant, a line, or a line plus a pattern that repeats, with no noise at all."""

from collections.abc import Sequence

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.core.rows import stacks
from combocast.models.protocols import Prediction, parameters


def continued(values: Floats, season: int, steps: int, unit: float = 1.0) -> Prediction | None:
    """Such a history simply goes on. It may have a few gaps, but none in its last cycle."""
    silence = int(np.isnan(values[::-1]).argmin())
    values, ahead = values[: len(values) - silence], np.arange(silence, silence + steps)
    for lag in _lags(len(values), season):
        if not _is_even(values, lag) or np.isnan(values[-lag:]).any():
            continue
        pairs = values[lag:] - values[:-lag]
        changes = pairs[~np.isnan(pairs)]
        if len(changes) >= max(3 if changes.any() else 0, 0.8 * len(pairs)):
            change = float(changes.mean()) if len(changes) else 0.0
            facts = parameters("ExactPattern", period=lag, change=change * unit)
            return Prediction(
                values[-lag:][ahead % lag] + change * (ahead // lag + 1), summary=facts
            )
    return None


def continued_all(histories: Sequence[Floats], season: int, steps: int) -> list[Prediction | None]:
    """As `continued`, which is asked only about the few that may be exact."""
    found: list[Prediction | None] = [None] * len(histories)
    for positions, values in stacks(histories):
        for row in may_be_exact(values, season):
            found[positions[row]] = continued(values[row], season, steps)
    return found


def may_be_exact(values: Floats, season: int) -> list[int]:
    """The rows that are worth asking `continued` about."""
    is_even = [_is_even(values, lag) for lag in _lags(values.shape[-1], season)]
    return np.flatnonzero(np.any(is_even, axis=0)).tolist()


def _lags(length: int, season: int) -> tuple[int, ...]:
    return (1, season) if 1 < season <= length / 2 else (1,)


def _is_even(values: Floats, lag: int) -> Flags:
    """Whether all the known changes over `lag` periods are the same."""
    changes = values[..., lag:] - values[..., :-lag]
    spread = np.fmax.reduce(changes, -1, initial=-np.inf) - np.fmin.reduce(
        changes, -1, initial=np.inf
    )
    return np.asarray(spread <= 1e-11 * np.fmax.reduce(np.abs(values), -1, initial=0))
