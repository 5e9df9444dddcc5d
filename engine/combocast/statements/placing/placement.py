"""An event on some series, and what its closures mean for each measure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.inputs.combos import combo_name
from combocast.planning.measures import Measure, Measures
from combocast.statements.renames import Rename
from combocast.statements.statement import Statement
from combocast.tables.layout import Layout


@dataclass(frozen=True)
class Placement:
    """A row that names many renames or launches has one for each."""

    statement: Statement
    event: Event
    keys: Keys
    leaves: Sequence[Keys]
    sources: Sequence[Keys] = ()  # what a rename continues, or a launch is like
    is_merged: bool = False  # whether a rename leads to a series that has another history too
    has_own_past: bool = False  # whether some of that is under its own name

    @property
    def rename(self) -> Rename:
        old, new = combo_name(self.sources[0]), combo_name(self.keys)
        share = (self.event.percent or 100) / 100
        return Rename(old, new, self.event.first, share, self.is_merged, self.has_own_past)


def covers(event: Event, *periods: float) -> bool:
    return event.first <= min(periods) and (event.last is None or max(periods) <= event.last)


def measures_by_row(
    placements: Iterable[Placement], measures: Measures
) -> dict[Statement, set[Measure]]:
    covered = defaultdict[Statement, set[Measure]](set)
    for placement in placements if measures else ():
        covered[placement.statement].update(map(measures.of, placement.leaves))
    return covered


def closures_by_measure(
    placements: Sequence[Placement], layout: Layout
) -> Callable[[Measure], list[tuple[Placement, Event]]]:
    """Each with what it means for a measure, where it was said of several at once."""
    closures = [placement for placement in placements if placement.event.kind == "closed"]
    covered = measures_by_row(closures, layout.measures)

    @cache
    def closures_of(measure: Measure) -> list[tuple[Placement, Event]]:
        meant = (
            (x, measure.part_in(x.event, layout.end) if len(covered[x.statement]) > 1 else x.event)
            for x in closures
        )
        return [(closure, event) for closure, event in meant if event]

    return closures_of
