"""Which of a budget's figures make up that of each combo and total, for a fiscal span."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, grouped, level_of
from combocast.planning.fiscal import Slots, edges_of
from combocast.planning.measures import Kind


class Part(NamedTuple):
    """A node's figure for a range of periods, or of slots."""

    keys: Keys
    first: int
    last: int
    value: float


def in_slots(
    parts: Sequence[Part], kind: Kind, slots: Slots, zeros: Collection[int] = ()
) -> Iterator[Part]:
    """One node's. A week's figure is shared between its months. A longer one is for their own days.

    The weeks dated in a month may leave a few of its days, which go at the nearest week's rate.
    """
    given = {part.first for part in parts if part.first == part.last}

    def lacks(week: int) -> bool:
        return slots.per_period > 1 and week not in given and (kind != "flow" or week not in zeros)

    for keys, at, last, value in parts:
        start, *between, stop = edges_of(at, last, slots)
        length = stop - start
        if at == last and lacks(at - 1):
            start = min(start, edges_of(at, at + 1, slots)[0])
        if at == last and lacks(at + 1):
            stop = max(stop, edges_of(at - 1, at, slots)[-1])
        for first, after in pairwise([start, *between, stop]):
            share = (after - first) / length if kind == "flow" else 1
            yield Part(keys, first, after - 1, share * value)


def covering(
    parts: Sequence[Part], kind: Kind, periods: range, zeros: Collection[int] = ()
) -> list[Part]:
    """Those of one node that cover just these periods, or none. A year goes before its months.

    A balance needs only its closing figure. Among `zeros`, a flow with no figure is nothing.
    """
    within = sorted(part for part in parts if part.last in periods)
    if kind == "balance":
        return [part for part in within if part.last == periods[-1]][:1]
    longest = {part.first: part for part in within}
    found, at = [], periods.start
    while at < periods.stop:
        if at in longest:
            found.append(longest[at])
        elif kind == "flow" and at in zeros and not any(x.first <= at <= x.last for x in parts):
            found.append(Part(parts[0].keys, at, at, 0.0))
        else:
            return []
        at = found[-1].last + 1
    return found


def rolled_up(
    own: Mapping[Keys, list[Part]],
    nodes: Sequence[Keys],
    levels: Sequence[Level],
    excused: Collection[Keys],
) -> dict[Keys, list[Part]]:
    """A total with no budget of its own has its members', if each has one or is `excused`."""
    found, at_level = {keys: own[keys] for keys in own if own[keys]}, defaultdict(list)
    for keys in nodes:
        at_level[level_of(keys)].append(keys)
    for level in reversed(levels):
        for finer in (other for other in levels if set(level) < set(other)):
            for total, members in grouped(at_level[finer], level).items():
                parts = [part for member in members for part in found.get(member, ())]
                if parts and all(member in found or member in excused for member in members):
                    found.setdefault(total, parts)
    return found
