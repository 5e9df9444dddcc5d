"""A constant, a line, or a line plus a pattern that repeats, with no noise at all."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.models.protocols import Prediction, parameters


def continued(values: Floats, season: int, steps: int, unit: float = 1.0) -> Prediction | None:
    """Such a history simply goes on. It may have a few gaps, but none in its last cycle."""
    silence = int(np.isnan(values[::-1]).argmin())
    values, ahead = values[: len(values) - silence], np.arange(silence, silence + steps)
    for lag in dict.fromkeys((1, season if len(values) >= 2 * season else 1)):
        pairs = values[lag:] - values[:-lag]
        changes = pairs[~np.isnan(pairs)]
        needed = max(3 if changes.any() else 0, 0.8 * len(pairs))
        strays = np.abs(changes - changes[:1]).max(initial=0)
        is_exact = len(changes) >= needed and strays <= 1e-11 * np.nanmax(np.abs(values))
        if is_exact and not np.isnan(values[-lag:]).any():
            change = float(changes.mean()) if len(changes) else 0.0
            facts = parameters("ExactPattern", period=lag, change=change * unit)
            return Prediction(
                values[-lag:][ahead % lag] + change * (ahead // lag + 1), summary=facts
            )
    return None
