"""Where to cut a hierarchy that is too large for one worker into parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

from combocast.hierarchy.levels import Level


@dataclass(frozen=True)
class Extent:
    """Of one level."""

    nodes: int
    largest: int  # the most leaves that one of them has


@dataclass(frozen=True)
class Cut:
    """A part has some nodes of `level`, with all that is under them."""

    level: Level
    spanning: tuple[Level, ...]  # the levels whose totals may reach into several parts
    leaves: int  # to a part, on average, and never twice as many
    parts: int
    joins: int  # batches in which the spanning totals are added up


def cut_of(extents: Mapping[Level, Extent], most_nodes: int) -> Cut | None:
    """The one that keeps the most totals whole. None if a worker can hold every node."""
    if sum(extent.nodes for extent in extents.values()) <= most_nodes:
        return None
    bottom, room = max(extents, key=len), max(most_nodes // 2, len(extents))
    leaves = extents[bottom].nodes

    def spanning(level: Level) -> tuple[Level, ...]:
        return tuple(other for other in extents if not set(level) <= set(other))

    def whole(level: Level) -> int:
        return sum(extents[other].nodes for other in extents.keys() - spanning(level))

    def nodes_per_leaf(level: Level) -> float:
        largest = extents[level].largest
        pieces = sum(min(extents[other].nodes, largest) for other in spanning(level))
        return whole(level) / leaves + pieces / largest

    sizes = {level: int(room / nodes_per_leaf(level)) for level in extents}
    fitting = [level for level in extents if level and extents[level].largest <= sizes[level]]
    level = max(fitting, key=whole)
    parts = ceil(leaves / sizes[level])
    pieces = sum(min(extents[other].nodes * parts, leaves) for other in spanning(level))
    return Cut(level, spanning(level), sizes[level], parts, ceil(pieces / room))
