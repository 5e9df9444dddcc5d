"""Read what people say happened or will happen: a row each, with keys, a kind, dates and a size."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import pandas as pd

from combocast.core.calendar import Calendar
from combocast.core.errors import UserError
from combocast.core.event import ALWAYS, KINDS, Event, Kind
from combocast.core.series import Keys
from combocast.inputs.columns import folded
from combocast.inputs.dates import FIRST_YEAR, LAST_YEAR
from combocast.inputs.profile import MAX_PERIODS
from combocast.inputs.sheet import Sheet, When, or_none
from combocast.inputs.small_table import SmallTable, read_small_table
from combocast.inputs.wording import quoted, some
from combocast.runtime import Runtime
from combocast.settings import Settings

NO_ROW = -1  # of an event that the LLM has applied

_COLUMNS = ("kind", "start", "end", "percent", "amount", "to", "from", "reason", "known_on")
_KINDS = {folded(kind): kind for kind in KINDS}
_NEVER = "never"


@dataclass(frozen=True)
class EventRow:
    node: Keys | str  # key values, or a name
    event: Event
    source: str  # the series that a launch is like, or that a rename continues
    reason: str
    known_on: When | None
    has_end: bool
    row: int
    # Where it was the LLM's. Neither changes a forecast, so the fingerprint leaves them out.
    quote: str = field(default="", repr=False)
    proposal: str = field(default="", repr=False)


def events_fingerprint(rows: Sequence[EventRow]) -> str:
    """Of the content, whatever its format or order."""
    lines = sorted(repr(replace(row, row=0)) for row in rows)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def read_events(
    runtime: Runtime, settings: Settings, frame: object = None, calendar: Calendar | None = None
) -> list[EventRow]:
    """Those in `frame`, or else in the file or table that the `events` setting names.

    `calendar` is the history's: it says which weeks a fiscal period holds.
    """
    if (source := settings.events if frame is None else frame) is None:
        return []
    sought = [*settings.combo_variables, *_COLUMNS]
    return events_in(read_small_table(source, "events", sought, settings, runtime), calendar)


def events_in(table: SmallTable, calendar: Calendar | None = None) -> list[EventRow]:
    return _Events(Sheet(table, "events"), calendar).rows()


class _Events:
    def __init__(self, sheet: Sheet, calendar: Calendar | None) -> None:
        self._calendar = calendar
        self._sheet, keys = sheet, sheet.settings.combo_variables

        def ours(*names: str) -> str | None:
            """A key may be named Kind too. Then another name, or letter case, tells them apart."""
            return sheet.claim(*sorted(names, key=lambda name: folded(name) in map(folded, keys)))

        self._kind, self._start = ours("kind", "event", "type"), ours("start", "start_date", "date")
        self._keys = [sheet.claim(key) for key in keys]
        self._node = sheet.claim("combo", "node")
        self._end = sheet.claim("end", "end_date")
        self._percent, self._amount = sheet.claim("percent", "%"), sheet.claim("amount")
        self._to, self._from = sheet.claim("to", "moved_to"), sheet.claim("from", "from_combo")
        self._reason, self._name = sheet.claim("reason"), sheet.claim("name")
        self._known_on = sheet.claim("known_on")
        self._provenance = {name: sheet.claim(name) for name in ("quote", "proposal")}
        if not (self._kind and self._start):
            found = some([quoted(heading) for heading in sheet.table.cells], shown=12)
            raise UserError(f"The events need the columns kind and start. They have {found}.")
        sheet.refuse_misspelt_keys(self._keys)
        if sheet.unused:
            near = get_close_matches(sheet.unused[0].casefold(), _COLUMNS, 1)
            raise UserError(
                f"The events have a column {quoted(sheet.unused[0])}, which means nothing here. "
                + (f"Did you mean {near[0]}? " if near else "")
                + f"Their columns are {', '.join([*keys, *_COLUMNS])}."
            )

    def rows(self) -> list[EventRow]:
        sheet = self._sheet
        if sheet.table.cells.empty:
            return []
        cells = pd.DataFrame({"kind": self._kinds()})
        cells = cells.assign(**self._dates(cells["kind"]), **self._sizes(cells["kind"]))
        cells["source"] = sheet.texts(self._from).where(sheet.is_filled(self._from), "")
        cells["reason"] = sheet.texts(self._reason).str.strip()
        title = sheet.texts(self._name).str.strip().where(sheet.is_filled(self._name), cells.reason)
        cells["title"] = title.groupby(title.map(folded)).transform("min")
        for name, heading in self._provenance.items():
            cells[name] = sheet.texts(heading).str.strip()
        self._refuse_misplaced(cells)
        nodes = sheet.nodes(self._keys, self._node)
        rows = [
            EventRow(
                node,
                self._event(row),
                row.source,
                row.reason,
                row.known_on,
                row.has_end,
                row.Index,
                row.quote,
                row.proposal,
            )
            for node, row in zip(nodes, cells.itertuples(), strict=True)
        ]
        self._refuse_impossible(pd.Series([row.event for row in rows], cells.index))
        return rows

    def _kinds(self) -> pd.Series:
        texts = self._sheet.texts(self._kind)
        kinds = texts.map(lambda text: _KINDS.get(folded(text.replace("-", ""))))
        fault = f"have an unknown kind; the kinds are {', '.join(KINDS)}"
        self._sheet.refuse(kinds.isna(), fault, self._kind)
        return kinds

    def _dates(self, kinds: pd.Series) -> dict[str, pd.Series]:
        sheet = self._sheet
        headings = {"start": self._start, "end": self._end, "to": self._to}
        headings["known_on"] = self._known_on
        dates = dict(zip(headings, sheet.whens(*map(sheet.texts, headings.values())), strict=True))
        # Systems write a far date, such as 9999-12-31, for an end that never comes.
        never = dates["end"].map(lambda when: bool(when and when.first.year > LAST_YEAR))
        never |= sheet.texts(self._end).map(folded) == _NEVER
        dates["end"] = dates["end"].where(~never, None)
        for name, heading in headings.items():
            is_wanted = sheet.is_filled(heading) & ~(never & (name == "end")) | (name == "start")
            is_read = dates[name].map(
                lambda one: bool(one) and FIRST_YEAR <= one.first.year <= LAST_YEAR
            )
            fault = f"have no date that can be read under {name}; try 2025-01-31"
            sheet.refuse(is_wanted & ~is_read, fault, heading)
        lasting = kinds.isin(["closed", "level_change", "launch", "renamed"])
        sheet.refuse(never & ~lasting, "never end; a lasting change is a level_change", self._end)
        return dates | {"has_end": sheet.is_filled(self._end), "never": never & (kinds == "closed")}

    def _sizes(self, kinds: pd.Series) -> dict[str, pd.Series]:
        sheet = self._sheet
        percents, amounts = sheet.percents(self._percent), sheet.amounts(self._amount, "amount")
        if self._amount:
            sheet.table.written(self._amount).warn_of_currencies()
        sheet.refuse(percents.notna() & amounts.notna(), "have a percent and an amount; keep one")
        sheet.refuse(
            kinds.isin(["closed", "constrained"]) & (percents.notna() | amounts.notna()),
            "have a size, which closed and constrained do not take; a part lost is a one_off",
        )
        sheet.refuse((kinds == "renamed") & amounts.notna(), "split by an amount; give a percent")
        sheet.refuse(
            kinds.isin(["moved", "renamed"]) & ((percents <= 0) | (percents > 100)),
            "need a share above 0 and up to 100 as their percent",
            self._percent,
        )
        sheet.refuse(
            (kinds == "launch") & (percents <= 0),
            "need a scale above 0 as their percent, such as 60 for 60% of the others' size",
            self._percent,
        )
        return {"percent": or_none(percents), "amount": or_none(amounts)}

    def _refuse_misplaced(self, cells: pd.DataFrame) -> None:
        refuse, kinds, has_source = self._sheet.refuse, cells["kind"], cells["source"] != ""
        refuse((kinds == "moved") & cells["to"].isna(), "are moved, and need a date under `to`")
        refuse((kinds != "moved") & cells["to"].notna(), "have `to`, which only moved takes")
        refuse(
            (kinds == "renamed") & ~has_source, "are renamed, and need the old combo under `from`"
        )
        is_long = cells["to"].map(lambda when: bool(when) and len({*self._periods(when)}) > 1)
        refuse(is_long, f"land in more than one {self._sheet.settings.date_type}", self._to)
        takes_source = kinds.isin(["renamed", "launch"])
        refuse(has_source & ~takes_source, "have `from`, which only renamed and launch take")
        refuse((kinds == "renamed") & cells["end"].notna(), "are renamed, which has no end")
        refuse(
            (kinds == "recurring") & (cells["title"] == ""), "recur, and need a name under reason"
        )

    def _refuse_impossible(self, events: pd.Series) -> None:
        refuse = self._sheet.refuse
        lengths = events.map(lambda one: 1 if one.last is None else one.last - one.first + 1)
        ends_all = events.map(lambda one: (one.kind, one.percent) == ("level_change", -100))
        refuse(ends_all & (lengths == 1), "end a series; say closed, with never under end")
        refuse(lengths < 1, "end before they start", self._end)
        is_long = (lengths > MAX_PERIODS) & events.map(lambda one: one.kind == "moved")
        refuse(is_long, f"move more than {MAX_PERIODS:,} periods", self._end)
        refuse(
            events.map(lambda one: one.to is not None and one.first <= one.to <= one.last),
            f"move an amount within its own {self._sheet.settings.date_type}, to no effect",
            self._to,
        )

    def _periods(self, when: When) -> tuple[int, int]:
        if when.fiscal and self._calendar and self._sheet.settings.fiscal_calendar:
            return self._calendar.dated_within(when.first, when.last)
        return when.periods(self._sheet.settings.frequency)

    def _event(self, row: pd.Series) -> Event:
        kind, periods = row.kind, self._periods
        first, last = periods(row.start)
        if row.end:
            last = periods(row.end)[1]
        elif kind in ("level_change", "launch", "renamed"):
            last = first
        to = periods(row.to)[0] if row.to else None
        known_from = periods(row.known_on)[0] if row.known_on else _usually_known(kind, first, to)
        name = f"{kind}: {row.title}" if row.title else f"{kind} on {row.start.first}"
        sizes = row.percent, row.amount
        return Event(kind, name, first, None if row.never else last, *sizes, to, known_from)


def _usually_known(kind: Kind, first: int, to: int | None) -> int:
    """A campaign is in the calendar, like a holiday. Anything else is known once it begins."""
    return ALWAYS if kind == "recurring" else min(first, first if to is None else to)
