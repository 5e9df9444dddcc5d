"""Events for the workers: each with the series that share its amount, and those that it spares."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from math import inf

import numpy as np

from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.inputs.placed_events import Placed, discontinued, share_a_leaf
from combocast.planning.measures import Measure
from combocast.statements.names import Names
from combocast.statements.placing.placement import (
    Placement,
    closures_by_measure,
    covers,
    measures_by_row,
)
from combocast.statements.selectors import settings_followed
from combocast.statements.statement import NO_ROW

_Part = tuple[Event, tuple[Keys, ...]]  # with the series that are open in it


def placed_on(placements: Sequence[Placement], names: Names) -> list[Placed]:
    layout, placed = names.layout, list(settings_followed(names))
    ended = discontinued(names.settings, layout) + [x for x in placed if x.event.last is None]
    peoples = [placement for placement in placements if placement.statement.row != NO_ROW]
    covered = measures_by_row(placements, layout.measures)
    usual, closures_of = _usual_volumes(placements, names), closures_by_measure(placements, layout)
    volumes = {keys: leaf.volume for keys, leaf in names.leaves.items()} | usual

    @cache
    def closures(measure: Measure) -> list[Placed]:
        return ended + [Placed(closure.keys, event) for closure, event in closures_of(measure)]

    for placement in (x for x in placements if x.leaves):
        row, event = placement.statement, placement.event
        rivals = peoples if row.row == NO_ROW else ()
        shut = closures(layout.measures.of(placement.leaves[0])) if event.amount is not None else ()
        placed += [
            Placed(
                placement.keys,
                part,
                max(len(sharing), 1),
                sum(volumes.get(leaf, 0) for leaf in sharing),
                usual,
                but=tuple(rival.keys for rival in rivals if rival.event.is_like(event)),
                spans_measures=len(covered[row]) > 1,
                is_proposed=bool(row.proposal),
            )
            for part, sharing in _shared(event, list(_parts(placement, shut, names)))
        ]
    return placed


def _parts(placement: Placement, closures: Sequence[Placed], names: Names) -> Iterator[_Part]:
    """One for each set that is open. One that opens again has its share of a lasting change."""
    event, leaves, labels_of = placement.event, placement.leaves, names.labels_of
    closures = [closure for closure in closures if share_a_leaf(closure.keys, placement.keys)]
    parts = [event]
    if event.kind in ("one_off", "recurring") and event.last is not None:
        ends = (closure.event.last + 1 for closure in closures if closure.event.last is not None)
        cuts = {*(closure.event.first for closure in closures), *ends}
        edges = sorted({event.first, event.last + 1, *(cut for cut in cuts if covers(event, cut))})
        parts = [replace(event, first=first, last=stop - 1) for first, stop in pairwise(edges)]
    for part in parts:
        last = inf if part.kind == "level_change" or part.last is None else part.last
        shut = [closure.keys for closure in closures if covers(closure.event, part.first, last)]
        yield part, tuple(x for x in leaves if not any(share_a_leaf(labels_of(x), y) for y in shut))


def _shared(event: Event, parts: list[_Part]) -> list[_Part]:
    """What is shut takes no share of an amount. Parts that come to the same are one again."""
    is_open = [part for part, sharing in parts if sharing]
    if event.is_spread and 0 < len(is_open) < len(parts):
        amount = (event.amount or 0) * _length(event) / sum(map(_length, is_open))
        parts = [(replace(part, amount=amount), sharing) for part, sharing in parts]
    if len(alike := {(part.amount, sharing) for part, sharing in parts if sharing}) == 1:
        return [(replace(event, amount=amount), sharing) for amount, sharing in alike]
    return parts


def _length(event: Event) -> int:
    assert event.last is not None
    return event.last - event.first + 1


def _usual_volumes(placements: Sequence[Placement], names: Names) -> dict[Keys, float]:
    """Of the series with a one-off in their last year, whose other periods stand in for it."""
    sharing = {
        leaf for x in placements if x.event.amount and len(x.leaves) > 1 for leaf in x.leaves
    }
    year = names.layout.end - np.arange(names.layout.frequency.year_lag)
    unusual = defaultdict[Keys, set[int]](set)
    for one_off in (placement for placement in placements if placement.event.kind == "one_off"):
        if periods := year[one_off.event.covers(year)].tolist():
            for keys in sharing.intersection(one_off.leaves):
                unusual[keys].update(periods)
    usual = {}
    for keys, rest in (names.history.volumes_without(unusual) if unusual else {}).items():
        lived = {*year[year >= names.leaves[keys].span.start].tolist()}
        if others := lived - unusual[keys]:
            usual[keys] = rest * len(lived) / len(others)
    return usual
