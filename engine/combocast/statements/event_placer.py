"""Bring the events to the input: continue renamed series, add launches, and place the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.core.event import Event
from combocast.core.notes import Proposal
from combocast.core.series import Keys
from combocast.inputs import Input, combo_name
from combocast.inputs.attributes import Attribute, checked_fingerprint, with_attributes
from combocast.inputs.fingerprint import joined
from combocast.inputs.placed_events import (
    Placed,
    discontinued,
)
from combocast.inputs.wording import quoted, some, warn
from combocast.project.version import column_list
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.events import StatedEvent, events_of
from combocast.statements.following import Follower
from combocast.statements.history import History, input_columns
from combocast.statements.names import Names
from combocast.statements.placing import Placement, place_events
from combocast.statements.placing.checks import warn_of_old_names
from combocast.statements.placing.renamed import place_renames
from combocast.statements.placing.sharing import placed_on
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
        return [placement for placement in self.placements if placement.event.kind == "launch"]

    def without_llm(self) -> "Events":
        """But for its renames, which the stored input has already."""
        kept = [x for x in self.placements if not x.statement.proposal or x.event.kind == "renamed"]
        placed = [placement for placement in self.placed if not placement.is_proposed]
        return Events(self.names, kept, placed)


class EventPlacer:
    """The input as it was read. Events can be placed on it time and again, with few queries."""

    def __init__(self, runtime: Runtime, settings: Settings, data: Input) -> None:
        history = History(runtime, settings, data.layout, data.frame)
        self.data, self.names = data, Names(history, attributes=data.attributes)
        self._after_renames = cache(self._renamed)

    def place(self, statements: Sequence[Statement]) -> tuple[Input, Events]:
        """The input under its new names, with a row for each launch."""
        data = self.data
        if not statements:
            return data, Events(self.names)
        stated = events_of(statements, self.names)
        renaming = tuple(x for x in stated if x.event.kind in ("renamed", "launch"))
        names, renames = self._after_renames(renaming)
        others = place_events(stated, names)
        for closure in discontinued(names.settings, data.layout):
            if names.renames and names.present.members_of(closure.keys):
                warn_of_old_names("The setting discontinued", closure.keys, names.renames)
        new = [x.keys for x in others if x.event.kind == "launch" and x.keys not in names.leaves]
        events = Events(names.including(new), [*renames, *others], placed_on(others, names))
        frame = _with_blank_rows(names, new) if new else names.history.rows
        fingerprint = joined(data.fingerprint, fingerprint_of(statements))
        if names.attributes:  # new names bring more of their values into use
            used = checked_fingerprint(names.attributes, events.names.leaves, names.settings)
            data, fingerprint = replace(data, layout=names.layout), joined(fingerprint, used)
        profile = replace(data.profile, combos=len(names.leaves) + len(new))
        return replace(data, frame=frame, fingerprint=fingerprint, profile=profile), events

    def _renamed(self, stated: Sequence[StatedEvent]) -> tuple[Names, list[Placement]]:
        before, has_renames = self.names.history, any(x.event.kind == "renamed" for x in stated)
        as_keys, count = self.names.present.as_keys, len(before.layout.keys)
        refuse(
            "events have `from`, and an attribute that does not follow from their keys",
            (row for row, _ in stated if row.source and len(as_keys(row.who)) > count),
        )
        placements = place_renames(stated, self.names) if has_renames else []
        attributes = list(_described(self.names, stated, placements))
        if not has_renames and attributes == list(self.names.attributes):
            return self.names, []
        layout = replace(before.layout, given_by=tuple(x.given_by for x in attributes))
        runtime, rows = before.runtime, before.rows
        if renames := [placement.rename for placement in placements]:
            is_zero = before.settings.absent_rows == "zero"
            rows = Follower(runtime, layout, renames, is_zero).input(rows)
        rows = with_attributes(runtime, layout, rows, attributes)
        after = replace(before, layout=layout, rows=rows)
        return Names(after, renames, attributes=attributes), placements


def _described(
    names: Names, stated: Sequence[StatedEvent], renames: Sequence[Placement]
) -> Iterator[Attribute]:
    """A new name with no value takes the one in its launch or rename, or else the old name's."""
    given = {
        row: names.layout.widened(names.present.spelled(row.who))
        for row, _ in stated
        if names.attributes and isinstance(row.who, tuple)
    }
    for at, inferred in enumerate(names.attributes, len(names.layout.keys)):
        told = {row: x for row, x in given.items() if x[at] and all(inferred.place_of(x))}
        ways = (_as_told(way, told, at) for way in (inferred, *inferred.rivals))
        attribute, unmet = min(ways, key=lambda way: len(way[1]))
        for row in unmet:
            value = quoted(attribute.of(told[row]))
            warn(f"In row {row.row} of the events, {attribute.name} stays {value}.")
        for rename in sorted(renames, key=lambda x: (x.event.first, x.sources[0])):
            attribute = attribute.including([(rename.keys, attribute.of(rename.sources[0]))])
        yield attribute


def _as_told(
    attribute: Attribute, told: Mapping[Statement, Keys], at: int
) -> tuple[Attribute, list[Statement]]:
    """With the rows whose value, in position `at`, it cannot take."""
    attribute = attribute.including((x, x[at]) for x in told.values() if all(attribute.place_of(x)))
    return attribute, [row for row, labels in told.items() if attribute.of(labels) != labels[at]]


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
