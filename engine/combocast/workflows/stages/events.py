"""Bring the events to the input: continue renamed series, add launches, and store them all."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import Calendar, periods_of
from combocast.core.series import Keys
from combocast.inputs import Input, combo_name
from combocast.inputs.combos import LIKE
from combocast.inputs.events import NO_ROW, EventRow, events_fingerprint
from combocast.inputs.placed_events import Placed, discontinued, exclusions
from combocast.inputs.placing import (
    Leaf,
    Placement,
    Placer,
    place_renames,
    refuse_across_measures,
    warn_of_old_names,
)
from combocast.inputs.renames import Rename, flows_of, follow
from combocast.inputs.wording import some
from combocast.project.version import column_list, literal
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.events import EVENTS
from combocast.tables.layout import Layout
from combocast.tables.results import FORECASTS
from combocast.tables.table import TEXT, date_column
from combocast.workflows.job import Job
from combocast.workflows.stages.hierarchy import distinct_dates


@dataclass(frozen=True)
class Events:
    """A job's, on the driver. The workers get `placed`."""

    placements: Sequence[Placement] = ()
    placed: Sequence[Placed] = ()

    @property
    def renames(self) -> list[Rename]:
        return [one.rename for one in self.placements if one.event.kind == "renamed"]

    @property
    def launches(self) -> list[Placement]:
        return [one for one in self.placements if one.event.kind == "launch"]

    def heirs_of(self, keys: Keys) -> list[Keys]:
        """The series that carry on its history: itself, unless it was wholly renamed."""
        heirs = [keys]
        renames = (one for one in self.placements if one.event.kind == "renamed")
        for one in sorted(renames, key=lambda one: one.event.first):
            if one.sources[0] in heirs:
                gone = one.sources if one.rename.share == 1 else ()
                heirs = [*(heir for heir in heirs if heir not in gone), one.keys]
        return heirs

    def without_llm(self) -> "Events":
        """But for its renames, which the stored input has already."""
        kept = [x for x in self.placements if not x.row.proposal or x.event.kind == "renamed"]
        facts = {(one.keys, one.event) for one in kept}
        return Events(kept, [one for one in self.placed if (one.keys, one.event) in facts])


class Ground:
    """The input as it was read. Events can be placed on it time and again, with few queries."""

    def __init__(self, runtime: Runtime, settings: Settings, data: Input) -> None:
        self.runtime, self.settings, self.data = runtime, settings, data
        self._by_renames: dict[frozenset[EventRow], tuple[Frame, Placer]] = {}

    def place(self, rows: Sequence[EventRow]) -> tuple[Input, Events]:
        """The input under its new names, with a row for each launch."""
        data, layout, settings = self.data, self.data.layout, self.settings
        if not rows:
            return data, Events()
        frame, placer = self._after_renames(rows)
        leaves, renames, others = placer.leaves, placer.renames, placer.place(rows)
        refuse_across_measures(others, layout.measures)
        closures = discontinued(settings, layout.end)
        for one in (*closures, *exclusions(settings)):
            warn_of_old_names(f"What the settings have as {one.event.name}", one.keys, renames)
        closures += [Placed(one.keys, one.event) for one in others if one.event.kind == "closed"]
        peoples = [one for one in others if one.row.row != NO_ROW]
        placed = [
            replace(one.placed(leaves, closures), but=_overruled(one, peoples))
            for one in others
            if one.leaves
        ]
        events = Events([*renames, *others], placed)
        if new := [one.keys for one in events.launches if one.keys not in leaves]:
            frame = _with_blank_rows(self.runtime, layout, frame, new)
        fingerprint = joined(data.fingerprint, events_fingerprint(rows))
        profile = replace(data.profile, combos=len(leaves) + len(new))
        return replace(data, frame=frame, fingerprint=fingerprint, profile=profile), events

    def leaves_after(self, events: Events) -> Mapping[Keys, Leaf]:
        _, placer = self._after_renames([one.row for one in events.placements])
        return {one.keys: Leaf() for one in events.launches} | dict(placer.leaves)

    def _after_renames(self, rows: Sequence[EventRow]) -> tuple[Frame, Placer]:
        renaming = frozenset(row for row in rows if row.event.kind == "renamed")
        if renaming not in self._by_renames:
            runtime, layout, frame = self.runtime, self.data.layout, self.data.frame
            leaves, earlier = self._leaves_now_and_earlier
            former = dict.fromkeys(earlier, Leaf()) | leaves
            if renames := place_renames(rows, leaves, earlier, layout.end):
                frame = _renamed(runtime, layout, frame, renames)
                leaves = leaves_of(runtime, layout, frame)
            self._by_renames[renaming] = frame, Placer(leaves, former, renames, layout.end)
        return self._by_renames[renaming]

    @cached_property
    def _leaves_now_and_earlier(self) -> tuple[dict[Keys, Leaf], set[Keys]]:
        runtime, layout = self.runtime, self.data.layout
        return leaves_of(runtime, layout, self.data.frame), _earlier_leaves(runtime, layout)


def _overruled(placement: Placement, peoples: Sequence[Placement]) -> tuple[Keys, ...]:
    rivals = peoples if placement.row.row == NO_ROW else ()
    return tuple(one.keys for one in rivals if one.event.is_like(placement.event))


def joined(*fingerprints: str) -> str:
    return hashlib.sha256("".join(fingerprints).encode()).hexdigest()


def with_periods(runtime: Runtime, layout: Layout, rows: Frame) -> Frame:
    """Adds `_period`, for rows that have a `date`."""
    dates = distinct_dates(runtime, layout, rows)
    periods = pa.table({"_day": dates, "_period": periods_of(dates, layout.frequency)})
    query = "SELECT given.*, _period FROM {given} AS given JOIN {periods} ON `date` = _day"
    return runtime.sql(query, given=rows, periods=runtime.frame(periods))


def leaves_of(runtime: Runtime, layout: Layout, rows: Frame) -> dict[Keys, Leaf]:
    keys = column_list(layout.stored_keys)
    since = Calendar.of_starts(layout.frequency).dates(layout.end + 1 - layout.frequency.year_lag)
    query = f"""
        SELECT {keys}, sum(CASE WHEN `date` >= {literal(since)} THEN abs(target) END) AS _volume,
            min(CASE WHEN target <> 0 THEN `date` END) AS _first,
            max(CASE WHEN target <> 0 THEN `date` END) AS _last
        FROM {{given}} GROUP BY {keys}
    """
    found = runtime.collect(runtime.sql(query, given=rows)).fillna({"_volume": 0})
    leaves = {}
    for *labels, volume, first, last in found.itertuples(index=False):
        start, end = (0, -1) if pd.isna(first) else periods_of([first, last], layout.frequency)
        leaves[tuple(labels)] = Leaf(volume, range(start, end + 1))
    return leaves


def _earlier_leaves(runtime: Runtime, layout: Layout) -> set[Keys]:
    if not runtime.exists(FORECASTS.name):
        return set()
    issued = runtime.read(FORECASTS.name)
    if not set(layout.stored_keys) <= set(runtime.schema(issued).names):
        return set()
    query = f"SELECT DISTINCT {column_list(layout.stored_keys)} FROM {{issued}}"
    found = runtime.collect(runtime.sql(query, issued=issued)).dropna()
    return set(found.itertuples(index=False, name=None))


def _renamed(runtime: Runtime, layout: Layout, rows: Frame, renames: list[Placement]) -> Frame:
    flows = flows_of([one.rename for one in renames])
    keys_of = {combo_name(keys): keys for one in renames for keys in (one.keys, *one.sources)}
    others = {"date": "max(`date`)"}
    for at, key in enumerate(layout.stored_keys):
        labels = [keys_of[name][at] for name in flows["_new"].to_pylist()]
        flows = flows.append_column(f"_key{at}", pa.array(labels, TEXT))
        others[key] = f"max(_key{at})"
    for name in (one.stored for one in layout.regressors):  # its own, where it has them
        others[name] = f"coalesce(max(CASE WHEN _old = _new THEN `{name}` END), max(`{name}`))"
    dated = with_periods(runtime, layout, rows)
    moved = follow(runtime, dated, flows, ["_period"], ["target"], others)
    return runtime.sql(f"SELECT {input_columns(layout)} FROM {{moved}}", moved=moved)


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


def input_columns(layout: Layout) -> str:
    regressors = (one.stored for one in layout.regressors)
    return column_list(["combo", *layout.stored_keys, "date", "target", *regressors])


def with_siblings(job: Job, rows: Frame, events: Events) -> Frame:
    """Each launch gets a copy of the rows of those that it is like."""
    pairs = [
        {"_launch": combo_name(one.keys), LIKE: combo_name(keys)}
        for one in events.launches
        for keys in one.sources
    ]
    if not pairs:
        return rows
    rest = input_columns(job.layout).partition(",")[2]
    query = f"""
        SELECT combo, {rest}, CAST(NULL AS STRING) AS {LIKE} FROM {{given}} UNION ALL
        SELECT _launch, {rest}, {LIKE} FROM {{given}} JOIN {{pairs}} ON combo = {LIKE}
    """
    return job.sql(query, given=rows, pairs=pa.Table.from_pylist(pairs))


def store_events(job: Job, events: Events) -> None:
    records = [_record(one, job.layout.calendar) for one in events.placements]
    if records or job.count(EVENTS):
        job.write(EVENTS, pa.Table.from_pylist(records, EVENTS.schema(job.layout)))


def _record(placement: Placement, calendar: Calendar) -> dict[str, object]:
    row, event = placement.row, placement.event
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
    }


def describe_events(events: Events, layout: Layout) -> Iterator[str]:
    """For `check`: each event, and what it touches."""
    dates = layout.calendar.dates
    for one in sorted(events.placements, key=lambda one: one.row.row):
        event = one.event
        size = f" {event.percent:g}%" if event.percent is not None else ""
        size += f" {event.amount:,.10g}" if event.amount is not None else ""
        last = "for good" if event.last is None else f"to {dates(event.last)}"
        when = f"{dates(event.first)}" + f" {last}" * (event.last != event.first)
        when += "" if event.to is None else f", landing on {dates(event.to)}"
        touched = f"{len(one.leaves):,} series ({some(list(map(combo_name, one.leaves)))})"
        link = "continuing" if event.kind == "renamed" else "like"
        touched += f", {link} {some(list(map(combo_name, one.sources)))}" * bool(one.sources)
        source = "the LLM's" if one.row.row == NO_ROW else f"row {one.row.row}"
        yield f"{source}, {event.name}:{size}{',' * bool(size)} {when}; {touched}"
