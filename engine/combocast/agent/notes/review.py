"""One combo's review: its notes beside its values and its forecast, once the search is over."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from combocast.agent.notes import evidence
from combocast.agent.notes.chat import MOST_EVENTS, Arguments, Conclusion, Context, NotesChat
from combocast.agent.notes.claims import (
    Claim,
    Stretch,
    amount_per_period,
    proposals_from,
    require_evidence,
    rounded,
)
from combocast.agent.search import ToolError
from combocast.agent.tools import ToolResult
from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.calendar import periods_of
from combocast.core.notes import Note, Proposal
from combocast.core.outcome import Outcome
from combocast.core.series import Combo, Series
from combocast.effects.suggestions import LIKELY_EVENTS

MOST_NOTES, MOST_CHARACTERS = 200, 100_000  # any more wait for the next job

_MOST_ROWS = 42  # of history, and again of forecast
_YEARS_BESIDE = 2
_MOST_COMPONENTS = 8
_EARLIER_NOTES, _EARLIER_CHARACTERS = 5, 600


class ShowValues(Arguments):
    """The history of another stretch. A long one comes as means over several periods."""

    start: str
    end: str


class OwnClaim(Claim):
    becomes: float | None = Field(None, description="In place of a size: the new level, with per")


class Conclude(Conclusion):
    """End the chat with everything that you found."""

    events: list[OwnClaim] = Field([], max_length=MOST_EVENTS)


class Review(NotesChat):
    prompt, most_turns = "review", 5

    def __init__(
        self,
        context: Context,
        combo: Combo,
        outcome: Outcome,
        notes: Sequence[Note],
        earlier: Sequence[Note],
        known: Sequence[Proposal],
    ) -> None:
        """`earlier` are notes that it has read before, which a new one may refer to."""
        # An event of several series is not for one of them to withdraw.
        own = [one if one.keys == combo.keys else replace(one, id="") for one in known]
        super().__init__(context, combo.name, notes, own[-MOST_EVENTS:])
        self._keys, self._series, self._outcome = combo.keys, combo.series, outcome
        self._name, self._earlier = combo.name, earlier[-_EARLIER_NOTES:]

    @classmethod
    def tools(cls, sends_values: bool) -> Mapping[str, type[Arguments]]:
        return {**({"show_values": ShowValues} if sends_values else {}), "conclude": Conclude}

    def briefing(self) -> ToolResult:
        context = self.context
        earlier = (replace(one, text=one.text[:_EARLIER_CHARACTERS]) for one in self._earlier)
        facts = {
            "series": self._name,
            "keys": dict(zip(context.key_names, self._keys, strict=True)),
            "history_starts": context.label(self._series.start),
            **(self._values() if context.sends_values else {}),
            "known_events": list(map(context.describe, self.known)),
            "notes_read_before": list(map(self.describe, earlier)),
        }
        given = {name: fact for name, fact in facts.items() if fact}
        return {**context.about, **given, "notes": self.numbered_notes()}

    def _values(self) -> ToolResult:
        series, outcome = self._series, self._outcome
        recent = series.values[-min(series.frequency.year_lag + 3, _MOST_ROWS) :]
        forecast = np.array([]) if outcome.forecast is None else outcome.forecast
        parts = sorted(outcome.components.items(), key=lambda part: -np.abs(part[1]).sum())
        return {
            "columns": f"period, value, and the same period 1 to {_YEARS_BESIDE} years before",
            "recent": self._beside_earlier_years(series.end + 1 - len(recent), recent),
            "forecast": self._beside_earlier_years(series.end + 1, forecast[:_MOST_ROWS]),
            "forecast_includes": {
                name: _figure(amounts.sum()) for name, amounts in parts[:_MOST_COMPONENTS]
            },
            "seen_as_unusual": [one.text for one in outcome.eda if one.section == LIKELY_EVENTS],
        }

    def _beside_earlier_years(self, first: int, values: Floats) -> list[str]:
        series = self._series
        lags = (years * series.frequency.year_lag for years in range(1, _YEARS_BESIDE + 1))
        columns = [values, *(series.after(first - 1 - lag, len(values)) for lag in lags)]
        return [
            " ".join([self.context.label(period), *map(_figure, row)])
            for period, row in enumerate(np.transpose(columns), first)
        ]

    def look_up(self, request: ShowValues) -> ToolResult:
        series = self._series
        asked = Claim(kind="one_off", start=request.start, end=request.end, reason="look")
        stretch = Stretch.of(asked, self.context.calendar)
        first, last = max(stretch.first, series.start), min(stretch.last, series.end)
        step = max(-(-(last + 1 - first) // (2 * _MOST_ROWS)), 1)
        means = {
            self.context.label(at): _figure(_mean(series.after(at - 1, min(step, last + 1 - at))))
            for at in range(first, last + 1, step)
        }
        return {"periods_per_mean": step, "values": means}

    def proposals_of(self, claim: OwnClaim, note: Note | None) -> list[Proposal]:
        calendar, end = self.context.calendar, self.context.end
        require_evidence(claim, note, calendar, end)
        is_resumed = claim.kind == "closed" or any(_is_a_pause(x, end) for x in self._standing)
        if self._outcome.forecast is None and not is_resumed:
            raise ToolError(
                "This series has been silent too long to have a forecast. If it starts again, "
                "also state that it was closed from its last value until then."
            )
        if claim.becomes is not None:
            if note is None or not evidence.has_amount(claim.quote, claim.becomes):
                raise ToolError("`becomes` must be a figure in the quote.")
            claim = self._as_a_change(claim, claim.becomes)
        return proposals_from(claim, note, self._keys, calendar, end)

    def _as_a_change(self, claim: OwnClaim, becomes: float) -> OwnClaim:
        if claim.is_sized or claim.kind not in ("level_change", "one_off"):
            raise ToolError("`becomes` is for a level_change or one_off with no other size.")
        calendar = self.context.calendar
        stretch, level = Stretch.of(claim, calendar), amount_per_period(becomes, claim, calendar)
        was = self._level_without(stretch.first, stretch.last if claim.kind == "one_off" else None)
        if 0 < level < tuning.LARGEST_STATED_MULTIPLE * was:
            return claim.model_copy(update={"percent": rounded(100 * (level / was - 1), 4)})
        return claim.model_copy(update={"amount": level - was, "per": calendar.date_type})

    def _level_without(self, first: int, last: int | None) -> float:
        """What these periods would hold but for a new event, with the lasting ones before it."""
        series, forecast = self._series, self._outcome.forecast
        earlier = [
            one for one in self._standing if one.kind == "level_change" and one.first < first
        ]
        pause = [one.first for one in self._standing if _is_a_pause(one, series.end)]
        if forecast is None or pause or first <= series.end:
            since, span = min(first, series.end + 1, *pause), series.frequency.spans.level
            before = series.until(since - 1).observed[-span:]
            level = float(before.mean()) if len(before) else 0.0
            pending = [one for one in earlier if one.first >= since]
        else:
            lasting = {one.first for one in earlier}
            shown = [x for x in series.events if x.kind == "level_change" and x.first in lasting]
            others = {one.name for one in series.events if one not in shown}
            parts = self._outcome.components
            ahead = forecast - sum(parts[name] for name in others & parts.keys())
            covered = ahead[first - series.end - 1 : None if last is None else last - series.end]
            level = float(np.mean(covered if len(covered) else ahead))
            pending = [one for one in earlier if one.first not in {x.first for x in shown}]
        for one in sorted(pending, key=lambda one: one.first):
            level = level * (1 + (one.percent or 0) / 100) + (one.amount or 0)
        return level

    @property
    def _standing(self) -> list[Proposal]:
        return [one for one in self.known if one.id not in self.withdrawn] + self.accepted


def _is_a_pause(event: Proposal, end: int) -> bool:
    """A closure that the history ends in, and after which the series goes on."""
    return event.kind == "closed" and event.last is not None and event.first <= end <= event.last


def surprise_in(series: Series, outcome: Outcome, since: int) -> float:
    """By how much the periods after `since` were missed, if that is far more than is usual."""
    told = any(one.reach[0] <= series.end and one.reach[1] > since for one in series.events)
    misses = {
        period: miss
        for origin, forecast in sorted(outcome.backtest.items())
        for period, miss in enumerate(series.after(origin, len(forecast)) - forecast, origin + 1)
        if not np.isnan(miss)
    }
    new = [miss for period, miss in misses.items() if period > since]
    usual = [abs(miss) for period, miss in misses.items() if period <= since]
    if told or not new or not usual:
        return 0.0
    ends = [str(one.text).split("/")[1] for one in outcome.eda if one.section == LIKELY_EVENTS]
    is_flagged = outcome.doubt or (periods_of(ends, series.calendar.frequency) > since).any()
    is_far = abs(np.mean(new)) > tuning.SURPRISE * np.mean(usual)
    return float(np.abs(new).mean()) if is_flagged or is_far else 0.0


def _mean(values: Floats) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def _figure(value: float) -> str:
    if np.isnan(value):
        return "-"
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")
