"""Bring the events to the input: continue renamed series, add launches, and place the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.core.errors import UserError
from combocast.core.event import Event
from combocast.core.notes import Proposal
from combocast.core.series import Keys
from combocast.inputs import Input, combo_name
from combocast.inputs.attributes import Attribute, with_attributes
from combocast.inputs.combos import keys_named
from combocast.inputs.fingerprint import joined
from combocast.inputs.placed_events import (
    Placed,
    discontinued,
    exclusions,
    keys_picked,
    share_a_leaf,
)
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.measures import Measure
from combocast.project.version import column_list
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.events import StatedEvent, events_of
from combocast.statements.following import Follower
from combocast.statements.history import History, Leaf, input_columns
from combocast.statements.names import Names
from combocast.statements.placing import (
    Placement,
    Placer,
    closures_by_measure,
    measures_by_row,
    place_renames,
    refuse_across_measures,
    warn_of_old_names,
)
from combocast.statements.statement import NO_ROW, Statement, fingerprint_of, refuse
from combocast.tables.layout import Layout
from combocast.tables.table import date_column


@dataclass(frozen=True)
class Events:
    """A job's, on the driver. The workers get `placed`."""

    names: Names  # of the series, once they are renamed and launched
    placements: Sequence[Placement] = ()
    placed: Sequence[Placed] = ()

    @property
    def launches(self) -> list[Placement]:
        return [one for one in self.placements if one.event.kind == "launch"]

    def without_llm(self) -> "Events":
        """But for its renames, which the stored input has already."""
        kept = [x for x in self.placements if not x.statement.proposal or x.event.kind == "renamed"]
        placed = [one for one in self.placed if not one.is_proposed]
        return Events(self.names, kept, placed)


class EventPlacer:
    """The input as it was read. Events can be placed on it time and again, with few queries."""

    def __init__(self, runtime: Runtime, settings: Settings, data: Input) -> None:
        history = History(runtime, settings, data.layout, data.frame)
        self.data, self.names = data, Names(history, attributes=data.attributes)
        self._by_renames: dict[frozenset[StatedEvent], tuple[Names, list[Placement]]] = {}

    def place(self, statements: Sequence[Statement]) -> tuple[Input, Events]:
        """The input under its new names, with a row for each launch."""
        data = self.data
        if not statements:
            return data, Events(self.names)
        stated = events_of(statements, self.names)
        names, renames = self._after_renames(stated)
        others = Placer(names).place(stated)
        for closure in discontinued(names.settings, data.layout):
            if names.renames and names.present.members_of(closure.keys):
                warn_of_old_names("The setting discontinued", closure.keys, names.renames)
        new = [x.keys for x in others if x.event.kind == "launch" and x.keys not in names.leaves]
        events = Events(names.including(new), [*renames, *others], placed_on(others, names))
        frame = _with_blank_rows(names, new) if new else names.history.rows
        fingerprint = joined(data.fingerprint, fingerprint_of(statements))
        profile = replace(data.profile, combos=len(names.leaves) + len(new))
        return replace(data, frame=frame, fingerprint=fingerprint, profile=profile), events

    def _after_renames(self, stated: Sequence[StatedEvent]) -> tuple[Names, list[Placement]]:
        renaming = frozenset(one for one in stated if one.event.kind in ("renamed", "launch"))
        if renaming not in self._by_renames:
            self._by_renames[renaming] = self._renamed([x for x in stated if x in renaming])
        return self._by_renames[renaming]

    def _renamed(self, stated: Sequence[StatedEvent]) -> tuple[Names, list[Placement]]:
        before, has_renames = self.names.history, any(x.event.kind == "renamed" for x in stated)
        continuing = (x.statement for x in stated if x.statement.source)
        refuse(
            "events have `from`, and an attribute that does not follow from their keys",
            (
                x
                for x in continuing
                if len(self.names.present.as_keys(x.who)) > len(before.layout.keys)
            ),
        )
        placements = place_renames(stated, self.names) if has_renames else []
        attributes = list(_described(self.names, stated, placements))
        if not has_renames and attributes == list(self.names.attributes):
            return self.names, []
        runtime, layout, rows = before.runtime, before.layout, before.rows
        if renames := [placement.rename for placement in placements]:
            is_zero = before.settings.absent_rows == "zero"
            rows = Follower(runtime, layout, renames, is_zero).input(rows)
        rows = with_attributes(runtime, layout, rows, attributes)
        return Names(replace(before, rows=rows), renames, attributes=attributes), placements


def _described(
    names: Names, stated: Sequence[StatedEvent], renames: Sequence[Placement]
) -> Iterator[Attribute]:
    """A new name with no value takes the one in its launch or rename, or else the old name's."""
    given = {
        row: names.layout.widened(names.present.spelled(row.who))
        for row in (event.statement for event in stated)
        if names.attributes and isinstance(row.who, tuple)
    }
    for at, attribute in enumerate(names.attributes, len(names.layout.keys)):
        told = {row: x for row, x in given.items() if x[at] and all(attribute.place_of(x))}
        attribute = attribute.including((labels, labels[at]) for labels in told.values())
        for row, labels in told.items():
            if (value := attribute.of(labels)) != labels[at]:
                warn(f"In row {row.row} of the events, {attribute.name} stays {quoted(value)}.")
        for rename in sorted(renames, key=lambda x: (x.event.first, x.sources[0])):
            attribute = attribute.including([(rename.keys, attribute.of(rename.sources[0]))])
        yield attribute


def placed_on(placements: Sequence[Placement], names: Names) -> list[Placed]:
    """For the workers: each with the series that share its amount, and those that it spares."""
    layout = names.layout
    refuse_across_measures(placements, layout.measures)
    followed = list(_settings_followed(names))
    ended = discontinued(names.settings, layout) + [x for x in followed if x.event.last is None]
    peoples = [one for one in placements if one.statement.row != NO_ROW]
    covered = measures_by_row(placements, layout.measures)
    usual, closures_of = _usual_volumes(placements, names), closures_by_measure(placements, layout)

    @cache
    def closures(measure: Measure) -> list[Placed]:
        return ended + [Placed(closure.keys, event) for closure, event in closures_of(measure)]

    return followed + [
        replace(
            part,
            but=_overruled(one, peoples),
            spans_measures=len(covered[one.row]) > 1,
            is_proposed=bool(one.statement.proposal),
        )
        for one in placements
        if one.leaves
        for part in one.placed(names, usual, closures(layout.measures.of(one.leaves[0])))
    ]


def _usual_volumes(placements: Sequence[Placement], names: Names) -> dict[Keys, float]:
    """Of the series with a one-off in their last year, whose other periods stand in for it."""
    sharing = {
        leaf for x in placements if x.event.amount and len(x.leaves) > 1 for leaf in x.leaves
    }
    year = names.layout.end - np.arange(names.layout.frequency.year_lag)
    unusual = defaultdict[Keys, set[int]](set)
    for one_off in (x for x in placements if x.event.kind == "one_off"):
        if periods := year[one_off.event.covers(year)].tolist():
            for keys in sharing.intersection(one_off.leaves):
                unusual[keys].update(periods)
    usual = {}
    for keys, rest in (names.history.volumes_without(unusual) if unusual else {}).items():
        lived = {*year[year >= names.leaves[keys].span.start].tolist()}
        if others := lived - unusual[keys]:
            usual[keys] = rest * len(lived) / len(others)
    return usual


def refuse_idle_selectors(names: Names, settings: Settings) -> None:
    """Mistyped keys would leave a series running. Those of one that has left the input do not."""
    if not settings.selectors:
        return
    idle = {keys_picked(selector, names.layout): selector for selector in settings.selectors}
    members = names.present.members(list(idle))
    if not (idle := {keys: selector for keys, selector in idle.items() if not members[keys]}):
        return
    olds, where = names.ever.members(list(idle)), "`discontinued` or `exclude_periods`"
    if unknown := [idle[keys] for keys in idle if not olds[keys]]:
        raise UserError(
            f"No combo has the keys {some(unknown)}. Correct them in {where}, or take them out."
        )
    targets, count = names.targets(idle), len(names.layout.keys)  # only a rename is followed
    if gone := [idle[keys] for keys in idle if not targets[keys] or len(keys) > count]:
        warn(f"{some(gone)} has left the input: take it out of {where}.")


def _settings_followed(names: Names) -> Iterator[Placed]:
    """`exclude_periods` and `discontinued`, on the heirs of the series that they name."""
    settings, layout, labels_of = names.settings, names.layout, names.labels_of
    for short in (*exclusions(settings, layout), *discontinued(settings, layout)):
        renames = [
            x for x in names.renames if share_a_leaf(labels_of(keys_named(x.old)), short.keys)
        ]
        heirs = {heir: x for x in renames for heir in names.heirs_of(keys_named(x.old))}
        if heirs and short.event.kind == "closed":
            if names.present.members_of(short.keys):
                continue
            for heir, rename in heirs.items():
                if rename.is_merged or names.leaves.get(heir, Leaf()).span.stop > rename.start:
                    raise UserError(
                        f"`discontinued` names {quoted(rename.old)}, which goes on as "
                        f"{quoted(combo_name(heir))}. Take it out, or give the new keys if that "
                        "has ended too."
                    )
        yield from (
            replace(short, keys=x) for x in heirs if not share_a_leaf(labels_of(x), short.keys)
        )


def _overruled(placement: Placement, peoples: Sequence[Placement]) -> tuple[Keys, ...]:
    rivals = peoples if placement.statement.row == NO_ROW else ()
    return tuple(one.keys for one in rivals if one.event.is_like(placement.event))


def _with_blank_rows(names: Names, new: list[Keys]) -> Frame:
    history, runtime, layout = names.history, names.history.runtime, names.layout
    labels = zip(*map(names.labels_of, new), strict=True)
    keys = dict(zip(layout.stored_labels, map(list, labels), strict=True))
    dates = pa.array([layout.hist_end_date] * len(new), date_column(layout))
    added = pa.table({"combo": list(map(combo_name, new)), **keys, "date": dates})
    blanks = ", NULL" * (1 + len(layout.regressors))
    query = f"""
        SELECT {input_columns(layout)} FROM {{given}}
        UNION ALL SELECT {column_list(added.column_names)}{blanks} FROM {{added}}
    """
    return runtime.sql(query, given=history.rows, added=runtime.frame(added))


def event_columns(
    keys: Keys, event: Event | Proposal, is_dated: bool, calendar: Calendar
) -> dict[str, object]:
    """Those that `events` and `proposed_events` share. `is_dated` if it has a `known_on`."""
    periods = {"start_date": event.first, "end_date": event.last, "moved_to": event.to}
    periods["known_on"] = event.known_from if is_dated else None
    days = {name: None if at is None else calendar.dates(at).item() for name, at in periods.items()}
    sizes = {"percent": event.percent, "amount": event.amount}
    return {"combo": combo_name(keys), "kind": event.kind, **days, **sizes}


def event_record(placement: Placement, calendar: Calendar) -> dict[str, object]:
    row, event = placement.statement, placement.event
    return {
        **event_columns(placement.keys, event, bool(row.known_on), calendar),
        "name": event.name,
        "from_combo": combo_name(placement.sources[0]) if len(placement.sources) == 1 else None,
        "reason": row.reason or None,
        "combos": len(placement.leaves),
        "proposal": row.proposal or None,
        "quote": row.quote or None,
        "statement": row.id,
        "is_merged": placement.is_merged,
        "is_spread": event.is_spread,
    }


def describe_events(events: Events, layout: Layout) -> Iterator[str]:
    """For `check`: each event, and what it touches."""
    dates = layout.calendar.dates
    for one in sorted(events.placements, key=lambda one: one.statement.row):
        event = one.event
        size = f" {event.percent:g}%" if event.percent is not None else ""
        size += f" {event.amount:,.10g}" if event.amount is not None else ""
        last = "for good" if event.last is None else f"to {dates(event.last)}"
        when = f"{dates(event.first)}" + f" {last}" * (event.last != event.first)
        when += "" if event.to is None else f", landing on {dates(event.to)}"
        touched = f"{len(one.leaves):,} series ({some(list(map(combo_name, one.leaves)))})"
        link = "continuing" if event.kind == "renamed" else "like"
        touched += f", {link} {some(list(map(combo_name, one.sources)))}" * bool(one.sources)
        source = "the LLM's" if one.statement.row == NO_ROW else f"row {one.statement.row}"
        yield f"{source}, {event.name}:{size}{',' * bool(size)} {when}; {touched}"
