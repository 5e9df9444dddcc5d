"""A driver's size leans on the series that share a label, where such groups clearly differ."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.prior import Belief, Grouping, Prior
from combocast.core.rows import records
from combocast.core.siblings import Labels

GROUP_MARK = "["  # with which the key of a group's sums starts


def group_keys(keys: Sequence[str], place: int, label: str) -> list[str]:
    group = json.dumps([place, label])
    return [f"{group}\n{key}" for key in keys]


def groupings(sums: Mapping[str, Iterable[float]]) -> dict[str, Grouping]:
    """For each term, by the label whose groups differ the most clearly, if any do."""
    tables: dict[tuple[str, int], dict[str, Iterable[float]]] = defaultdict(dict)
    for name, values in sums.items():
        group, _, key = name.partition("\n")
        place, label = json.loads(group)
        tables[key, place][label] = values
    found = [(*_beliefs(table), *where) for where, table in sorted(tables.items())]
    found.sort(key=lambda entry: entry[0])
    return {key: Grouping(place, beliefs) for _, beliefs, key, place in found if beliefs}


def leaning(beliefs: Floats, prior: Prior, keys: Sequence[str], labels: Sequence[Labels]) -> Floats:
    """The panel's beliefs for each series, but its group's where that has its own."""
    beliefs = beliefs[:, None].repeat(len(labels), axis=1)
    for term, key in enumerate(keys):
        if grouping := prior.groupings.get(key):
            for row, own in enumerate(labels):
                if own and (belief := grouping.beliefs.get(own[grouping.place] or "")):
                    beliefs[:, row, term] = belief.mean, belief.variance, belief.siblings
    return beliefs


def _beliefs(sums: Mapping[str, Iterable[float]]) -> tuple[float, dict[str, Belief]]:
    """An analysis of variance: its evidence, and each group's size pulled towards the others'."""
    rows = sorted(([*values], label) for label, values in sums.items())
    weight, size, square, noise, overlap = np.array([values for values, _ in rows]).T
    series, means, noise = np.maximum(weight**2 / overlap, 1), size / weight, noise / weight
    spare, rivals = float((series - 1).sum()), len(rows) - 1
    if spare < 2 or not rivals:
        return 0.0, {}
    scatter = float((square / weight - means**2) @ series) / spare
    doubts = np.maximum(scatter, noise) / series + tuning.SHARED_NOISE * noise + 1e-6
    middle = np.average(means, weights=1 / doubts)
    evidence = (float(((means - middle) ** 2 / doubts).sum()) - rivals) / np.sqrt(2 * rivals)
    if evidence < tuning.GROUP_EVIDENCE:
        return 0.0, {}
    between = max(means.var(ddof=1) - doubts.mean(), float(doubts.min()))
    kept = between / (between + doubts)
    middle = np.average(means, weights=kept)
    within = max(scatter - np.average(noise, weights=series), 0)
    found = records(middle + kept * (means - middle), within + kept * doubts)
    beliefs = (Belief(mean, variance, spare) for mean, variance in found)
    return evidence, dict(zip((label for _, label in rows), beliefs, strict=True))
