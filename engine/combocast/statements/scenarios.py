"""A scenario's statements, added to those of a version. What has passed of them expires."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from combocast.core.errors import UserError
from combocast.core.event import Event
from combocast.core.series import Combo, Keys
from combocast.hierarchy.levels import Level, keys_at, level_of
from combocast.hierarchy.overrides import Override
from combocast.inputs.columns import folded
from combocast.inputs.placed_events import EventIndex
from combocast.inputs.wording import quoted, some
from combocast.planning.scenarios import DriverChange
from combocast.settings.scenarios import Scenario
from combocast.statements.event_placer import Events
from combocast.statements.events import EVENTS, StatedEvent, events_of
from combocast.statements.names import Names
from combocast.statements.overrides import OVERRIDES, overrides_of
from combocast.statements.placing import place_events
from combocast.statements.placing.sharing import placed_on
from combocast.statements.reading import read_statements
from combocast.statements.regressors import driver_changes_of, read_regressors
from combocast.statements.statement import NO_ROW, VERSIONS_ROW, Statement, refuse
from combocast.statements.timing import known_statements, periods_in


@dataclass(frozen=True)
class Supposed:
    """A scenario as it was read."""

    name: str
    parts: Mapping[str, Sequence[Statement]]  # its regressors, events and overrides
    withdrawn: Sequence[str]


@dataclass(frozen=True)
class Future:
    """A scenario on a version's series, as the workers get it."""

    name: str
    drivers: Sequence[DriverChange]
    events: tuple[EventIndex, EventIndex] | None  # the version's, and with its own added
    volumes: Mapping[Keys, float]  # as in the input, constrained periods and all
    overrides: Sequence[Override]
    withdrawn: Sequence[str]
    remarks: Sequence[str]  # on what has expired
    is_over: bool  # whether all of it has
    statements: Sequence[Statement]  # those that have not

    def overrides_with(self, versions: Sequence[Override]) -> list[Override]:
        return [*_kept(versions, self.withdrawn), *self.overrides]

    def drivers_of(self, keys: Keys) -> list[DriverChange]:
        selectors = (keys_at(keys, level) for level in self._levels)
        rows = sorted(row for selector in selectors for row in self._rows.get(selector, ()))
        return [self.drivers[row] for row in rows]

    def with_events(self, combo: Combo) -> Combo:
        """The same object, if they are no different. A closure changes others' shares."""
        if self.events is None:
            return combo
        series, volume = combo.series, self.volumes.get(combo.keys, 0.0)
        before, after = (
            {_fact(x): x for x in y.of(combo.stored_labels, volume)} for y in self.events
        )
        shares = {fact: event.share for fact, event in after.items()}
        if shares == {fact: event.share for fact, event in before.items()}:
            return combo
        events = [event for fact, event in after.items() if fact not in before] + [
            replace(event, share=shares.get(fact, event.share))
            for event in series.events
            if (fact := _fact(event)) in after or fact not in before
        ]
        events.sort(key=lambda event: (event.first, repr(event)))
        ends = any(event.last is None and event.first <= series.end + 1 for event in events)
        told = replace(series, events=tuple(events))
        return replace(combo, series=told, discontinued=combo.discontinued or ends)

    @cached_property
    def _rows(self) -> dict[Keys, list[int]]:
        rows = defaultdict(list)
        for row, change in enumerate(self.drivers):
            rows[change.keys].append(row)
        return rows

    @cached_property
    def _levels(self) -> set[Level]:
        return {level_of(keys) for keys in self._rows}


def read_scenarios(scenarios: Mapping[str, Scenario], names: Names) -> list[Supposed]:
    found, settings, runtime = [], names.settings, names.history.runtime
    for name, scenario in scenarios.items():
        with _within(name):
            parts = {"regressors": read_regressors(scenario.regressors, names)}
            for form, source in ((EVENTS, scenario.events), (OVERRIDES, scenario.overrides)):
                parts[form.setting] = read_statements(form, source, settings, runtime, names)
        known = {part: known_statements(parts[part], names.layout, settings) for part in parts}
        found.append(Supposed(name, known, scenario.withdraw))
    return found


@dataclass(frozen=True)
class Base:
    """The version that scenarios are set beside. It need not have been fitted yet."""

    levels: Sequence[Level]
    events: Events
    overrides: Sequence[Override]

    def future_of(self, scenario: Supposed) -> Future:
        names, parts = self.events.names, scenario.parts
        live = [x for x in parts["regressors"] if not self._has_passed(x, wholly=True)]
        kept = _kept(self.overrides, scenario.withdrawn)
        with _within(scenario.name):
            drivers = driver_changes_of(live, names)
            events = self._events_ahead(parts["events"])
            indexes = (self._own_index, self._index_with(events)) if events else None
            overrides, _ = overrides_of(parts["overrides"], names, self.levels, kept)
        passed = {part: {x.row for x in parts[part] if self._has_passed(x)} for part in parts}
        remarks = [
            f"what has passed of its {part} has expired (row {some(sorted(rows))})"
            for part, rows in passed.items()
            if rows
        ]
        if gone := sorted({*scenario.withdrawn} - {override.id for override in self.overrides}):
            remarks.append(f"no override in force has the id {some([*map(quoted, gone)])}")
        is_live = drivers or events or any(override.step >= 0 for override in overrides)
        is_over = bool(remarks) and not is_live and len(kept) == len(self.overrides)
        name, withdrawn = scenario.name, scenario.withdrawn
        volumes = self._volumes if events else {}
        ahead = {override.row for override in overrides if override.step >= 0}
        live += [x.statement for x in events] + [x for x in parts["overrides"] if x.row in ahead]
        return Future(name, drivers, indexes, volumes, overrides, withdrawn, remarks, is_over, live)

    def _has_passed(self, statement: Statement, wholly: bool = False) -> bool:
        dates = [statement.end or statement.start] if wholly else [statement.start, statement.to]
        layout = self.events.names.layout
        periods = (periods_in(when, layout.calendar) for when in dates if when)
        return any(span[-1 if wholly else 0] <= layout.end for span in periods)

    def _events_ahead(self, statements: Sequence[Statement]) -> list[StatedEvent]:
        refuse(
            "events change the history or the series, which takes a new fit. A scenario's are "
            "added to the version's own, so put these in `events`",
            (x for x in statements if x.kind in ("launch", "renamed", "constrained")),
        )
        spelling = {folded(x.event.name): x.event.name for x in self.events.placements}
        return [
            StatedEvent(row, replace(rest, name=spelling.get(folded(rest.name), rest.name)))
            for row, event in events_of(statements, self.events.names)
            if (rest := _rest_of(event, self.events.names.layout.end))
        ]

    @cached_property
    def _volumes(self) -> dict[Keys, float]:
        return {keys: leaf.volume for keys, leaf in self.events.names.leaves.items()}

    @cached_property
    def _own_index(self) -> EventIndex:
        return self._index_with([])

    def _index_with(self, events: Sequence[StatedEvent]) -> EventIndex:
        names = self.events.names
        versions = [
            replace(placement, statement=replace(placement.statement, row=row))
            for placement in self.events.placements
            if placement.event.kind not in ("launch", "renamed")
            for row in [NO_ROW if placement.statement.row == NO_ROW else VERSIONS_ROW]
        ]
        placements = [*versions, *place_events(events, names, versions)]
        return EventIndex(placed_on(placements, names), names.settings, names.layout)


def _rest_of(event: Event, end: int) -> Event | None:
    """What is still to come of it. The actuals have the rest, if it happened."""
    if event.reach[0] > end:
        return event
    if event.reach[1] <= end or event.kind == "moved":
        return None
    rest = replace(event, first=end + 1)
    if event.kind != "level_change":
        return rest
    (done,) = event.shape(np.array([end])).tolist()
    percent = event.percent and 100 * ((100 + event.percent) / (100 + event.percent * done) - 1)
    return replace(rest, percent=percent, amount=event.amount and event.amount * (1 - done))


def _kept(overrides: Sequence[Override], withdrawn: Sequence[str]) -> list[Override]:
    return [replace(x, row=VERSIONS_ROW) for x in overrides if x.id not in withdrawn]


def _fact(event: Event) -> Event:
    return replace(event, known_from=0)


@contextmanager
def _within(name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"In the scenario {name}: {error}") from None
