"""One input of a regression."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from combocast.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    group: str  # features that stand or fall together, such as a regressor's categories
    values: Floats  # over the history, then the steps


def varying(features: Iterable[Feature], length: int) -> list[Feature]:
    """Those that change within the first `length` periods: nothing is learned from the rest."""
    return [feature for feature in features if varies(feature.values[:length])]


def varies(values: Floats) -> bool:
    return bool(len(values) and np.ptp(values) > 1e-12 * np.abs(values).max())
