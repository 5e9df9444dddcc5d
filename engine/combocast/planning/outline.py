"""Combos and their subtotals, in the order in which they go down a page."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, grouped, keys_at, level_of


@dataclass(frozen=True)
class Line:
    keys: Keys  # those that name it
    label: str
    depth: int
    series: Keys | None  # the one that it stands for, though `keys` may be those of a total

    @property
    def is_subtotal(self) -> bool:
        return self.series is None


def one_path(levels: Sequence[Level]) -> list[Level]:
    """From the top to the leaves. Where keys cross, the earlier key goes outside."""
    path = [levels[0]]
    for level in levels:
        if set(path[-1]) < set(level):
            path.append(level)
    return path


def by_each_key(count: int, outermost: int | None = None) -> list[Level]:
    """For a project with no hierarchy. `outermost` is a key that must never be summed over."""
    fixed = [] if outermost is None else [outermost]
    order = [*fixed, *(at for at in range(count) if at != outermost)]
    return [tuple(sorted(order[:kept])) for kept in range(len(fixed), count + 1)]


def outline(
    leaves: Sequence[Keys],
    path: Sequence[Level],
    named_by: Callable[[Keys], Keys] = tuple,
    above: Level = (),
    depth: int = 0,
) -> Iterator[Line]:
    """Each subtotal stands above its parts. One with a single part shares that part's line."""
    for keys, members in sorted(grouped(leaves, path[0]).items(), key=_alphabetical):
        undivided = [one for one in path if len(grouped(members, one)) == 1]
        naming = {
            at for level in undivided for at in level_of(named_by(keys_at(members[0], level)))
        }
        named = [str(members[0][at]) for at in undivided[-1] if at in naming and at not in above]
        deeper = path[len(undivided) :]
        series = None if deeper else named_by(members[0])
        yield Line(named_by(keys), " / ".join(named) or "Total", depth, series)
        if deeper:
            yield from outline(members, deeper, named_by, undivided[-1], depth + 1)


def _alphabetical(group: tuple[Keys, object]) -> list[str]:
    """Store 9 comes before Store 10."""
    labels = (str(label) for label in group[0])
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), one.casefold()) for one in labels]
