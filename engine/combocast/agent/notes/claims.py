"""What the LLM says happened, in a note's own days and units, and the same in whole periods."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from combocast.agent.notes import evidence
from combocast.agent.search import ToolError
from combocast.core.calendar import Calendar, periods_of
from combocast.core.frequency import FREQUENCIES, DateType
from combocast.core.notes import Note, Proposal, identifier
from combocast.core.series import Keys

_MOMENT = re.compile(r"(19|2[01])\d\d(-\d\d(-\d\d([ T]\d\d:\d\d)?)?)?")
_LASTING = ("level_change", "launch", "renamed")
_NEARLY_WHOLE = 0.75  # of a period: a lasting change that covers this much starts with it


class Claim(BaseModel):
    """One fact about the world."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["one_off", "level_change", "moved", "closed", "constrained", "recurring"]
    start: str = Field(description="First day as YYYY-MM-DD, or a whole month as YYYY-MM")
    end: str | None = Field(None, description="Last day or month, inclusive; or never")
    percent: float | None = Field(None, description="-20 is 20% lower")
    amount: float | None = Field(None, description="Added, in the series' units; may be negative")
    per: Literal["total", "hour", "day", "week", "month", "quarter", "year"] | None = Field(
        None, description="What the amount is for"
    )
    to: str | None = Field(None, description="For moved: the day or month in which it lands")
    reason: str = Field(min_length=1, max_length=120, description="A few words, as its name")
    note: int | None = Field(None, description="The number of the note that it rests on")
    quote: str = Field("", max_length=1000, description="That note's exact words")

    @property
    def is_sized(self) -> bool:
        return self.percent is not None or self.amount is not None


def require_evidence(claim: Claim, note: Note, calendar: Calendar, end: int) -> None:
    """`end` is the history's last period."""
    stretch = Stretch.of(claim, calendar)
    if not evidence.is_quoted(claim.quote, note.text):
        raise ToolError("The quote is not in that note. Copy a phrase or more, untranslated.")
    # A note about a reopening need not say when the closure began.
    has_ended = claim.kind == "closed" and stretch.first <= end and claim.end not in (None, "never")
    stated = (None if has_ended else claim.start, claim.end, claim.to)
    texts = (one for one in stated if one and one != "never")
    hours = (hour for text in texts for hour in (_hours(text)[0], _hours(text)[1] - 1))
    days = [hour.astype("datetime64[D]").item() for hour in hours]
    written = note.written or pd.Timestamp(str(calendar.dates(end))).date()
    if doubt := evidence.doubt_about_dates(days, claim.quote, note.text, written):
        raise ToolError(doubt)
    is_all = claim.percent == 100 and claim.kind in ("moved", "renamed", "launch")
    has_percent = not claim.percent or is_all or evidence.has_percent(claim.quote, claim.percent)
    if not (has_percent and (not claim.amount or evidence.has_amount(claim.quote, claim.amount))):
        raise ToolError(
            "The size does not follow from the figures in the quote. Give the note's own figure, "
            "and quote it. Scale a change to the part of the series that it applies to. If it has "
            "no figure, give no size."
        )


def proposals_from(
    claim: Claim, note: Note, keys: Keys, calendar: Calendar, end: int, like: str = ""
) -> list[Proposal]:
    """Several where it covers a part of its first or last period."""
    stretch, date_type = Stretch.of(claim, calendar), calendar.date_type
    whole = Proposal(
        id=identifier(claim.model_dump_json(), keys, note.id, end),
        keys=keys,
        kind=claim.kind,
        first=stretch.first,
        last=stretch.last,
        percent=claim.percent,
        amount=None if claim.amount is None else _per_period(claim, stretch, date_type),
        to=_landing(claim, calendar),
        like=like,
        reason=" ".join(claim.reason.split()),
        quote=" ".join(claim.quote.split()),
        note=note.id,
        known_from=end,
    )
    if claim.end == "never" and claim.kind not in ("closed", *_LASTING):
        raise ToolError("Only closed can have no end. A lasting change is a level_change.")
    if claim.kind == "closed":
        if not claim.end:
            raise ToolError("A closure needs an end: its last day, or never.")
        return list(_closure(whole, stretch, claim.end == "never", end))
    parts = [(whole.first, stretch.last, 1.0)]
    if claim.kind in ("level_change", "launch") and stretch.first == stretch.last:
        parts = [(*stretch.step(), 1.0)]
    elif claim.kind in ("one_off", "recurring") and claim.is_sized:
        parts = stretch.parts()
        if not claim.end and claim.per != "total" and (stretch.head, stretch.tail) != (1, 1):
            raise ToolError("Give its end too: the same day, if it lasts only for that.")
    elif claim.kind == "moved" and claim.amount is None and _is_some_days(claim, stretch):
        whole, parts = replace(whole, percent=claim.percent or 100), stretch.parts()
    return [_part(whole, *part) for part in parts]


def _is_some_days(claim: Claim, stretch: "Stretch") -> bool:
    """A single day is a due date, on which all of its period's amount falls."""
    is_one_day = claim.end in (None, claim.start) and len(claim.start) > len("2025-01")
    return not is_one_day and (stretch.head, stretch.tail) != (1, 1)


def _landing(claim: Claim, calendar: Calendar) -> int | None:
    if not claim.to:
        return None
    lands = Stretch.of(claim.model_copy(update={"start": claim.to, "end": None}), calendar)
    if lands.last > lands.first:
        raise ToolError(f"`to` must be within one {calendar.date_type}. Give a day.")
    return lands.first


@dataclass(frozen=True)
class Stretch:
    """Periods, with the share of the first and of the last that is covered."""

    first: int
    last: int
    head: float
    tail: float

    @classmethod
    def of(cls, claim: Claim, calendar: Calendar) -> "Stretch":
        is_open, frequency = not claim.end or claim.end == "never", calendar.frequency
        start, stop = _hours(claim.start)[0], _hours(claim.start if is_open else str(claim.end))[1]
        start, stop = (edge + np.timedelta64(calendar.days_early, "D") for edge in (start, stop))
        if stop <= start:
            raise ToolError("It ends before it starts.")
        is_lasting = is_open and (claim.kind in _LASTING or bool(claim.end))
        if is_lasting:
            stop = start + 1
        first, last = periods_of([start, stop - 1], frequency).tolist()
        starts = Calendar.of_starts(frequency)
        edges = starts.dates([first, first + 1, last, last + 1]).astype(start.dtype)
        head = float((edges[1] - start) / (edges[1] - edges[0]))
        tail = 1.0 if is_lasting else float((stop - edges[2]) / (edges[3] - edges[2]))
        return cls(first, last, head, tail)

    def parts(self) -> list[tuple[int, int, float]]:
        """Runs of periods, each with its share."""
        if self.first == self.last:
            return [(self.first, self.last, self.head + self.tail - 1)]
        first, last = self.first + (self.head < 1), self.last - (self.tail < 1)
        return [
            *[(self.first, self.first, self.head)] * (self.head < 1),
            *[(first, last, 1.0)] * (first <= last),
            *[(self.last, self.last, self.tail)] * (self.tail < 1),
        ]

    def step(self) -> tuple[int, int]:
        """The ramp of a lasting change. One that starts mid-period has half its size there."""
        is_late, is_early = self.head <= 1 - _NEARLY_WHOLE, self.head >= _NEARLY_WHOLE
        return self.first + is_late, self.first + (not is_early)

    @property
    def length(self) -> float:
        return self.last - self.first - 1 + self.head + self.tail


def _hours(text: str) -> tuple[np.datetime64, np.datetime64]:
    """The first hour of a year, month, day or hour, and the first after it."""
    try:
        moment = np.datetime64(text[:13].replace(" ", "T") if _MOMENT.fullmatch(text) else "?")
    except ValueError:
        raise ToolError(f"{text[:30]!r} is no date. Write 2025-01-31 or 2025-01.") from None
    return moment.astype("datetime64[h]"), (moment + 1).astype("datetime64[h]")


def amount_per_period(amount: float, claim: Claim, calendar: Calendar) -> float:
    stated = claim.model_copy(update={"amount": amount})
    return _per_period(stated, Stretch.of(claim, calendar), calendar.date_type)


def _per_period(claim: Claim, stretch: Stretch, date_type: DateType) -> float:
    assert claim.amount is not None
    if claim.per is None or (claim.per == "total" and claim.kind in _LASTING):
        raise ToolError("Say under `per` what the amount is for. A lasting one has no total.")
    if claim.per != "total":
        periods = FREQUENCIES[date_type].per_year / FREQUENCIES[claim.per].per_year
    else:
        periods = stretch.last - stretch.first + 1 if claim.kind == "moved" else stretch.length
    return claim.amount / periods


def _closure(whole: Proposal, stretch: Stretch, is_for_good: bool, end: int) -> Iterator[Proposal]:
    """A period that is closed in part is low, by as much as the history shows if it can."""
    if is_for_good:
        stretch = replace(stretch, last=stretch.first + 1)
    for first, last, share in stretch.parts():
        if share == 1:
            yield replace(whole, first=first, last=None if is_for_good else last)
        else:
            percent = None if first <= end else rounded(-100 * share)
            yield replace(whole, kind="one_off", first=first, last=last, percent=percent)


def _part(whole: Proposal, first: int, last: int, share: float) -> Proposal:
    percent, amount = (size and rounded(size * share) for size in (whole.percent, whole.amount))
    return replace(whole, first=first, last=last, percent=percent, amount=amount)


def rounded(size: float, digits: int = 7) -> float:
    return float(f"{size:.{digits}g}")
