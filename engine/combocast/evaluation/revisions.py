"""How much of a review's revision stands, by how the same LLM's earlier ones turned out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.notes import Confidence, Revision
from combocast.core.series import Series

WEIGHTS = np.linspace(0, 1, 21)


@dataclass(frozen=True, eq=False)
class Scored:
    """A revision, against the actuals that have come since its origin."""

    confidence: Confidence
    errors: Floats  # at each of the `WEIGHTS`
    seen: float  # the share of its horizon that has actuals
    size: float  # of the change, as errors are measured

    @classmethod
    def of(cls, revision: Revision, series: Series) -> Self | None:
        """Absolute error would reward a sparse series' forecast of zero, so there it is squared."""
        misses = series.after(revision.origin, len(revision.change)) - revision.forecast
        is_seen, order = ~np.isnan(misses), 2 if series.is_sparse else 1
        change = np.array(revision.change)[is_seen]
        if not change.any():
            return None
        errors = np.linalg.norm(misses[is_seen] - WEIGHTS[:, None] * change, order, axis=1)
        size = float(np.linalg.norm(change, order))
        return cls(revision.confidence, errors, float(is_seen.mean()), size)

    @property
    def losses(self) -> Floats:
        """Between -1 and 1, so that no series decides. Chance cannot expect to be below zero."""
        return np.asarray((self.errors - self.errors[0]) / (self.errors[0] + self.size))


def weight_of(confidence: Confidence, record: Sequence[Scored]) -> float:
    """The one that would have done best, drawn towards a first guess while the record is short."""
    losses = tuning.REVISION_PRIOR * (WEIGHTS - tuning.FIRST_WEIGHTS[confidence]) ** 2
    for scored in record:
        likeness = 1 if scored.confidence == confidence else tuning.OTHER_CONFIDENCE
        loss = scored.losses + tuning.REVISION_TOLL * WEIGHTS
        losses = losses + likeness * scored.seen**0.5 * loss
    return round(float(WEIGHTS[losses.round(9).argmin()]), 2)
