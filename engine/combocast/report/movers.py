"""Where a change in the total comes from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from combocast.report.nodes import Comparison, Node

_SHOWN = 6


@dataclass(frozen=True)
class Mover:
    node: Node | None  # None stands for all the others together
    sums: Comparison
    start: float  # of its bar, as a share of the space for all of them
    length: float


def movers_of(
    total: Node, parts: Sequence[Node], sums_of: Callable[[Node], Comparison | None]
) -> list[Mover]:
    """The parts that moved most, and then the rest, so that the rows add up to the total's."""
    whole = sums_of(total)
    compared = [(node, sums) for node in parts if (sums := sums_of(node))]
    moved = sorted(compared, key=lambda pair: -abs(pair[1].difference))
    largest = [(node, sums) for node, sums in moved[:_SHOWN] if sums.difference]
    if whole is None or len(compared) < 2 or not largest:
        return []
    rows: list[tuple[Node | None, Comparison]] = [*largest]
    if len(compared) > len(largest):
        now, before = (sum(getattr(sums, one) for _, sums in largest) for one in ("now", "before"))
        rows.append((None, Comparison(whole.now - now, whole.before - before)))
    ends = [0, *(sums.difference for _, sums in rows)]
    low, space = min(ends), max(ends) - min(ends)
    return [
        Mover(node, sums, (min(sums.difference, 0) - low) / space, abs(sums.difference) / space)
        for node, sums in rows
    ]
