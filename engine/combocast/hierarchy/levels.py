"""The levels of a hierarchy, detected from the keys or declared, and what each node adds up."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.sparse import csr_array

from combocast.core.errors import UserError
from combocast.core.series import Keys

Level = tuple[int, ...]  # the positions of the labels that it keeps; the rest are summed over


MOST_LEVELS = 64


@dataclass(frozen=True)
class Overlap:
    """How the labels of one key fall under those of another."""

    labels: int
    under_one: int  # labels that occur with a single label of the other key
    parents_with_own: int  # the other key's labels that have one of those


def detect_levels(overlaps: Mapping[tuple[int, int], Overlap], count: int) -> list[Level]:
    """Every set of keys that holds each member's parents. `overlaps` is by child and parent."""
    labels = {child: overlap.labels for (child, _), overlap in overlaps.items()}
    if max(labels.values(), default=1) == 1:
        return []
    parents: dict[int, set[int]] = {key: set() for key in range(count)}
    for (child, parent), overlap in overlaps.items():
        if _is_nested(overlap, labels[parent]):
            parents[child].add(parent)
    levels: set[Level] = {()}
    for key in range(count):
        if labels[key] > 1:  # a key with one value would only repeat the total
            lineage = _lineage(key, parents)
            levels |= {tuple(sorted({*level, *lineage})) for level in levels}
            _refuse_too_many(len(levels))
    return _ordered(levels)


def _is_nested(child: Overlap, parent_labels: int) -> bool:
    """A few labels, such as `Other`, may recur under several parents.

    Most parents must have a label of their own. One catch-all, such as `all`, may hold most labels
    of a key that it only crosses.
    """
    are_own = child.under_one > child.labels / 2 and child.parents_with_own >= parent_labels / 2
    mostly = child.labels > parent_labels and are_own
    return mostly or child.under_one == child.labels


def _lineage(key: int, parents: Mapping[int, set[int]]) -> set[int]:
    lineage = {key}
    for _ in parents:
        lineage = lineage.union(*(parents[member] for member in lineage))
    return lineage


def declared_levels(chains: Sequence[Sequence[int]], count: int) -> list[Level]:
    """Cross every depth of each chain. Keys in no chain only tell leaves apart."""
    levels: set[Level] = {()}
    for chain in chains:
        crossed = product(levels, range(len(chain) + 1))
        levels = {tuple(sorted({*level, *chain[:depth]})) for level, depth in crossed}
        _refuse_too_many(len(levels))
    return _ordered({*levels, tuple(range(count))})


def _refuse_too_many(levels: int) -> None:
    if levels > MOST_LEVELS:
        raise UserError(
            f"The keys cross into more than {MOST_LEVELS} levels. Name only the keys or attributes "
            "that need totals in the setting `hierarchy`, such as [Region > Country, Product]."
        )


def _ordered(levels: Collection[Level]) -> list[Level]:
    return sorted(levels, key=lambda level: (len(level), level))


def is_grouped(levels: Sequence[Level]) -> bool:
    """Whether keys cross, so that no single chain runs from the total to the leaves."""
    return any(not set(upper) < set(lower) for upper, lower in combinations(_ordered(levels), 2))


def level_of(keys: Keys) -> Level:
    return tuple(position for position, label in enumerate(keys) if label is not None)


def keys_at(keys: Keys, level: Level) -> Keys:
    """Those of the total that they are in, at that level."""
    return tuple(label if at in level else None for at, label in enumerate(keys))


def level_name(level: Level, names: Sequence[str]) -> str:
    return " / ".join(names[position] for position in level) or "Total"


def grouped(nodes: Sequence[Keys], level: Level) -> dict[Keys, list[Keys]]:
    """By the node of `level` that each falls under."""
    parts = defaultdict(list)
    for keys in nodes:
        parts[keys_at(keys, level)].append(keys)
    return parts


def summing_matrix(nodes: Sequence[Keys], leaves: Sequence[Keys]) -> csr_array:
    """A row per node and a column per leaf, with a one where the node includes the leaf."""
    cells = array("q")  # a row and a column in turn; a list would take ten times the memory
    rows_of = defaultdict(list)
    for row, keys in enumerate(nodes):
        rows_of[keys].append(row)
    for level in {level_of(keys) for keys in nodes}:
        for column, leaf in enumerate(leaves):
            keys = keys_at(leaf, level)
            for row in rows_of.get(keys, ()):
                cells.extend((row, column))
    rows, columns = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(nodes), len(leaves)))
