"""What the series of a panel have in common, from sums that add up exactly in any order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from operator import add
from typing import Any

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.codec import decode
from combocast.core.prior import Belief, Prior
from combocast.core.rows import groups, records
from combocast.core.siblings import Labels, Season
from combocast.core.task import Task
from combocast.effects.groups import GROUP_MARK, group_keys, groupings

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
    return dict(compress(zip(keys, records(*sums), strict=True), has_say.any(axis=0).flat))


def sums_by_group(
    labels: Sequence[Labels], keys: Sequence[str], sizes: Floats, noises: Floats, spreads: Floats
) -> Sums:
    """As `sums_of`, for the series that have each label. A lone key only names them."""
    sums: Sums = {}
    for place in range(len(labels[0]) if len(labels[0]) > 1 and keys else 0):
        for label, rows in groups(own[place] for own in labels).items():
            if label:
                sums |= sums_of(group_keys(keys, place, label), sizes[rows], noises[rows], spreads)
    return sums


def added(many: Iterable[Sums]) -> Sums:
    total: Sums = {}
    for key, sums in (item for own in many for item in own.items()):
        total[key] = tuple(map(add, total[key], sums)) if key in total else sums
    return total


def prior_at(origin: int, task: Task) -> Prior:
    """The latest of the task's priors that owes nothing to later periods."""
    known = [earlier for earlier in task.priors if earlier <= origin]
    return task.priors[max(known)] if known else _NO_PRIOR


def priors_from(rows: Iterable[Mapping[Any, Any]]) -> dict[int, Prior]:
    """By origin, from the stored rows."""
    sums: dict[int, Sums] = defaultdict(dict)
    seasons = defaultdict(list)
    for row in rows:
        if isinstance(row["season"], str):
            seasons[row["origin"]].append(decode(Season, row["season"]))
        else:
            sums[row["origin"]][row["term"]] = tuple(row[name] for name in SUMS)
    return {origin: prior_of(sums[origin], seasons[origin]) for origin in {*sums, *seasons}}


def prior_of(sums: Sums, seasons: Iterable[Season] = ()) -> Prior:
    plain = {key: [_GRAIN * part for part in parts] for key, parts in sums.items() if parts[-1]}
    of_groups = {key: plain.pop(key) for key in [*plain] if key.startswith(GROUP_MARK)}
    beliefs = {key: _belief(*parts) for key, parts in plain.items()}
    return Prior(
        {key: belief for key, belief in beliefs.items() if belief.siblings},
        tuple(seasons),
        groupings(of_groups),
    )


def _belief(weight: float, size: float, square: float, noise: float, overlap: float) -> Belief:
    """A random-effects estimate, whose mean is kept only as far as it stands out."""
    if (series := weight**2 / overlap) < 1.01:
        return Belief()
    mean, noise = size / weight, noise / weight
    scatter = max(square / weight - mean**2, 0) * series / (series - 1)
    doubt = max(scatter, noise) / series + tuning.SHARED_NOISE * noise
    kept = mean * max(1 - doubt / mean**2, 0) if mean else 0.0
    between = max(scatter - noise, 0)
    return Belief(kept, between + min(doubt, mean**2), series - 1, mean)
