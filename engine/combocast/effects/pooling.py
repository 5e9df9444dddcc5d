"""What the series of a panel have in common, from sums that add up exactly in any order."""

from collections.abc import Iterable, Sequence

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.prior import Belief, Prior
from combocast.core.task import Task

SUMS = ("weight", "size", "square", "noise", "overlap")
Sums = dict[str, tuple[int, ...]]  # by key, as whole multiples of the grain

_GRAIN = 2.0**-28
_LARGEST = 20.0  # so that millions of series cannot overflow a sum
_NO_PRIOR = Prior()


def sums_of(keys: Sequence[str], sizes: Floats, noises: Floats, spreads: Floats) -> Sums:
    """`sizes` are by series and key, NaN where one has no say. `noises` are their variances."""
    weights = spreads**2 / (spreads**2 + 9 * noises)
    sizes, has_say = np.clip(sizes, -_LARGEST, _LARGEST), ~np.isnan(sizes)
    says = weights * np.array([np.ones(sizes.shape), sizes, sizes**2, noises, weights])
    sums = np.rint(np.where(has_say, says, 0) / _GRAIN).astype(np.int64).sum(axis=1)
    told = np.flatnonzero(has_say.any(axis=0)).tolist()
    return {keys[at]: tuple(sums[:, at].tolist()) for at in told}


def added(many: Iterable[Sums]) -> Sums:
    total: Sums = {}
    for key, sums in (item for one in many for item in one.items()):
        total[key] = tuple(map(sum, zip(total[key], sums, strict=True))) if key in total else sums
    return total


def prior_at(origin: int, task: Task) -> Prior:
    """The latest of the task's priors that owes nothing to later periods."""
    known = [earlier for earlier in task.priors if earlier <= origin]
    return task.priors[max(known)] if known else _NO_PRIOR


def prior_of(sums: Sums) -> Prior:
    beliefs = {key: _belief(*(_GRAIN * one for one in sums[key])) for key in sums}
    return Prior({key: belief for key, belief in beliefs.items() if belief.siblings})


def _belief(weight: float, size: float, square: float, noise: float, overlap: float) -> Belief:
    """A random-effects estimate, whose mean is kept only as far as it stands out."""
    if not overlap or (series := weight**2 / overlap) < 1.01:
        return Belief()
    mean, noise = size / weight, noise / weight
    scatter = max(square / weight - mean**2, 0) * series / (series - 1)
    doubt = max(scatter, noise) / series + tuning.SHARED_NOISE * noise
    kept = mean * max(1 - doubt / mean**2, 0) if mean else 0.0
    between = max(scatter - noise, 0)
    return Belief(kept, between + min(doubt, mean**2), series - 1, mean)
