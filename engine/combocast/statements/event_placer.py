"""Bring the events to the input: continue renamed series, add launches, and place the rest."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.inputs import Input, combo_name
from combocast.inputs.combos import keys_named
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
from combocast.statements.history import input_columns, names_in
from combocast.statements.names import Leaf, Names
from combocast.statements.placing import (
    Placement,
    Placer,
    measures_by_row,
    place_renames,
    refuse_across_measures,
    warn_of_old_names,
)
from combocast.statements.statement import NO_ROW, Statement, fingerprint_of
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
        self.runtime, self.settings, self.data = runtime, settings, data
        self.names = names_in(runtime, data.layout, data.frame)
        self._by_renames: dict[frozenset[StatedEvent], tuple[Frame, Names, list[Placement]]] = {}

    def place(self, statements: Sequence[Statement]) -> tuple[Input, Events]:
        """The input under its new names, with a row for each launch."""
        data, layout, settings = self.data, self.data.layout, self.settings
        if not statements:
            return data, Events(self.names)
        stated = events_of(statements, layout, self.names)
        frame, names, renames = self._after_renames(stated)
        others = Placer(names, layout.end).place(stated)
        for one in discontinued(settings, layout.end):
            if names.renames and names.present.members([one.keys])[one.keys]:
                warn_of_old_names("The setting discontinued", one.keys, names.renames)
        placed = placed_on(others, names, layout, settings)
        launches = [one for one in others if one.event.kind == "launch"]
        if new := [launch.keys for launch in launches if launch.keys not in names.leaves]:
            frame = _with_blank_rows(self.runtime, layout, frame, new)
        events = Events(names.including(new), [*renames, *others], placed)
        fingerprint = joined(data.fingerprint, fingerprint_of(statements))
        profile = replace(data.profile, combos=len(names.leaves) + len(new))
        return replace(data, frame=frame, fingerprint=fingerprint, profile=profile), events

    def _after_renames(self, stated: Sequence[StatedEvent]) -> tuple[Frame, Names, list[Placement]]:
        renaming = frozenset(one for one in stated if one.event.kind in ("renamed", "launch"))
        if all(one.event.kind == "launch" for one in renaming):
            return self.data.frame, self.names, []
        if renaming not in self._by_renames:
            runtime, layout, before = self.runtime, self.data.layout, self.names
            placements = place_renames(stated, before, layout.end)
            renames = [placement.rename for placement in placements]
            follower = Follower(runtime, layout, renames, self.settings.absent_rows == "zero")
            frame = follower.input(self.data.frame)
            names = replace(
                names_in(runtime, layout, frame, renames), find_former=lambda: before.former
            )
            self._by_renames[renaming] = frame, names, placements
        return self._by_renames[renaming]


def placed_on(
    placements: Sequence[Placement], names: Names, layout: Layout, settings: Settings
) -> list[Placed]:
    """For the workers: each with the series that share its amount, and those that it spares."""
    refuse_across_measures(placements, layout.measures)
    followed = list(_settings_followed(names, settings, layout.end))
    ended = [*discontinued(settings, layout.end), *(x for x in followed if x.event.last is None)]
    peoples = [one for one in placements if one.statement.row != NO_ROW]
    covered = measures_by_row(placements, layout.measures)
    usual = _usual_volumes(placements, names, layout)

    @cache
    def closures(measure: Measure) -> list[Placed]:
        return ended + [
            Placed(one.keys, own)
            for one in placements
            if one.event.kind == "closed"
            if (
                own := measure.part_in(one.event, layout.end)
                if len(covered[one.row]) > 1
                else one.event
            )
        ]

    return followed + [
        replace(
            part,
            but=_overruled(one, peoples),
            spans_measures=len(covered[one.row]) > 1,
            is_proposed=bool(one.statement.proposal),
        )
        for one in placements
        if one.leaves
        for part in one.placed(names.leaves, usual, closures(layout.measures.of(one.leaves[0])))
    ]


def _usual_volumes(
    placements: Sequence[Placement], names: Names, layout: Layout
) -> dict[Keys, float]:
    """Of the series with a one-off in their last year, whose other periods stand in for it."""
    sharing = {
        leaf for x in placements if x.event.amount and len(x.leaves) > 1 for leaf in x.leaves
    }
    year = np.arange(layout.end + 1 - layout.frequency.year_lag, layout.end + 1)
    unusual = defaultdict[Keys, set[int]](set)
    for one_off in (x for x in placements if x.event.kind == "one_off"):
        if periods := year[one_off.event.covers(year)].tolist():
            for keys in sharing.intersection(one_off.leaves):
                unusual[keys].update(periods)
    usual = {}
    for keys, rest in (names.find_volumes_without(unusual) if unusual else {}).items():
        lived = {*year[year >= names.leaves[keys].span.start].tolist()}
        if others := lived - unusual[keys]:
            usual[keys] = rest * len(lived) / len(others)
    return usual


def refuse_idle_selectors(names: Names, settings: Settings) -> None:
    """Mistyped keys would leave a series running. Those of one that has left the input do not."""
    if not settings.selectors:
        return
    idle = {keys_picked(selector, settings): selector for selector in settings.selectors}
    members = names.present.members(list(idle))
    if not (idle := {keys: selector for keys, selector in idle.items() if not members[keys]}):
        return
    olds, where = names.ever.members(list(idle)), "`discontinued` or `exclude_periods`"
    if unknown := [idle[keys] for keys in idle if not olds[keys]]:
        raise UserError(
            f"No combo has the keys {some(unknown)}. Correct them in {where}, or take them out."
        )
    targets = names.targets(idle)
    if gone := [idle[keys] for keys in idle if not targets[keys]]:
        warn(f"{some(gone)} has left the input: take it out of {where}.")


def _settings_followed(names: Names, settings: Settings, end: int) -> Iterator[Placed]:
    """`exclude_periods` and `discontinued`, on the heirs of the series that they name."""
    for short in (*exclusions(settings), *discontinued(settings, end)):
        renames = [x for x in names.renames if share_a_leaf(keys_named(x.old), short.keys)]
        heirs = {heir: x for x in renames for heir in names.heirs_of(keys_named(x.old))}
        if heirs and short.event.kind == "closed":
            if names.present.members([short.keys])[short.keys]:
                continue
            for heir, rename in heirs.items():
                if rename.is_merged or names.leaves.get(heir, Leaf()).span.stop > rename.start:
                    raise UserError(
                        f"`discontinued` names {quoted(rename.old)}, which goes on as "
                        f"{quoted(combo_name(heir))}. Take it out, or give the new keys if that "
                        "has ended too."
                    )
        yield from (replace(short, keys=x) for x in heirs if not share_a_leaf(x, short.keys))


def _overruled(placement: Placement, peoples: Sequence[Placement]) -> tuple[Keys, ...]:
    rivals = peoples if placement.statement.row == NO_ROW else ()
    return tuple(one.keys for one in rivals if one.event.is_like(placement.event))


def joined(*fingerprints: str) -> str:
    return hashlib.sha256("".join(fingerprints).encode()).hexdigest()


def _with_blank_rows(runtime: Runtime, layout: Layout, rows: Frame, new: list[Keys]) -> Frame:
    keys = dict(zip(layout.stored_keys, map(list, zip(*new, strict=True)), strict=True))
    dates = pa.array([layout.hist_end_date] * len(new), date_column(layout))
    added = pa.table({"combo": list(map(combo_name, new)), **keys, "date": dates})
    blanks = ", NULL" * (1 + len(layout.regressors))
    query = f"""
        SELECT {input_columns(layout)} FROM {{given}}
        UNION ALL SELECT {column_list(added.column_names)}{blanks} FROM {{added}}
    """
    return runtime.sql(query, given=rows, added=runtime.frame(added))


def event_record(placement: Placement, calendar: Calendar) -> dict[str, object]:
    row, event = placement.statement, placement.event
    known = event.known_from if row.known_on else None
    periods = {"start_date": event.first, "end_date": event.last, "moved_to": event.to}
    return {
        "combo": combo_name(placement.keys),
        "kind": event.kind,
        "name": event.name,
        **{
            name: None if period is None else calendar.dates(period).item()
            for name, period in (periods | {"known_on": known}).items()
        },
        "percent": event.percent,
        "amount": event.amount,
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
