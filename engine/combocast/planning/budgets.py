"""What a budget comes to for each combo and total, over a fiscal quarter or year."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import fsum

from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, level_of

# One node's figures, by their first period and then their last.
Figures = Mapping[int, Mapping[int, float]]


def over(figures: Figures, periods: range, zeros: Collection[int] = ()) -> float | None:
    """None unless figures cover just these periods. One for a year goes before its months'.

    Among `zeros`, a period that has no figure counts as nothing.
    """
    parts, at = [], periods.start
    while at < periods.stop:
        if ends := [last for last in figures.get(at, ()) if last < periods.stop]:
            parts.append(figures[at][max(ends)])
            at = max(ends) + 1
        elif at in zeros and not _is_within_a_figure(at, figures):
            at += 1
        else:
            return None
    return fsum(parts)


def _is_within_a_figure(period: int, figures: Figures) -> bool:
    return any(first <= period <= max(lasts) for first, lasts in figures.items())


@dataclass(frozen=True)
class Tree:
    """Every node, and how the totals divide."""

    nodes: Sequence[Keys]
    levels: Sequence[Level]

    def rolled_up(self, own: Mapping[Keys, float], excused: Collection[Keys]) -> dict[Keys, float]:
        """A total with no budget of its own has its parts', if each has one or is `excused`."""
        found, at_level = dict(own), defaultdict(list)
        for keys in self.nodes:
            at_level[level_of(keys)].append(keys)
        for level in reversed(self.levels):
            for finer in (one for one in self.levels if set(level) < set(one)):
                for total, parts in _grouped(at_level[finer], level).items():
                    planned = [found[one] for one in parts if one in found]
                    if planned and all(one in found or one in excused for one in parts):
                        found.setdefault(total, fsum(planned))
        return found


def _grouped(nodes: Sequence[Keys], level: Level) -> dict[Keys, list[Keys]]:
    parts = defaultdict(list)
    for keys in nodes:
        parts[tuple(label if at in level else None for at, label in enumerate(keys))].append(keys)
    return parts
