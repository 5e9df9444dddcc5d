"""One combo's review: its values, its forecast, and all that has been stated or noted of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from combocast.agent.notes import evidence
from combocast.agent.notes.chat import (
    MOST_EVENTS,
    Arguments,
    Closing,
    Conclusion,
    Context,
    NotesChat,
)
from combocast.agent.notes.claims import (
    Claim,
    Stretch,
    amount_per_period,
    proposals_from,
    require_evidence,
    rounded,
)
from combocast.agent.notes.surprise import means_of
from combocast.agent.notes.view import View, figure
from combocast.agent.search import ToolError
from combocast.agent.tools import ToolResult
from combocast.core import tuning
from combocast.core.notes import Confidence, Note, Proposal, Reading, Revision, digest_of
from combocast.core.outcome import Outcome
from combocast.core.series import Combo, Keys

MOST_NOTES, MOST_CHARACTERS = 200, 100_000  # any more wait for the next job

_MOST_VALUES = 84  # that `show_values` gives
_EARLIER_NOTES, _EARLIER_CHARACTERS = 5, 600


class ShowValues(Arguments):
    """The history of another stretch. A long one comes as means over several periods."""

    start: str
    end: str


class OwnClaim(Claim):
    becomes: float | None = Field(None, description="In place of a size: the new level, with per")


class Revising(Closing):
    forecast: list[float] | None = Field(None, description="In place of all its figures")


class Conclude(Revising):
    """End the review."""

    confidence: Confidence = "low"


class ConcludeOnNotes(Conclusion, Revising):
    """End the review with everything that you found."""

    events: list[OwnClaim] = Field([], max_length=MOST_EVENTS)
    # No blind review has notes to vouch for more, and Databricks allows no further key.
    confidence: ClassVar[Confidence] = "low"


@dataclass(frozen=True)
class Overridden:
    """A planner's override, in periods."""

    keys: Keys
    name: str
    first: int
    last: int
    kind: str  # value, percent or amount
    size: float
    is_total: bool  # of those periods, or else for each
    reason: str


@dataclass(frozen=True)
class Papers:
    """What people have said of one series."""

    known: Sequence[Proposal] = ()
    overrides: Sequence[Overridden] = ()
    notes: Sequence[Note] = ()
    earlier: Sequence[Note] = ()  # that it has read before, which a new one may refer to


class Review(NotesChat):
    """It is blind if the context ends before the series does.

    How to state events is most of the tokens, so only a chat with notes is told.
    """

    most_turns = 5

    def __init__(self, context: Context, combo: Combo, outcome: Outcome, papers: Papers) -> None:
        # An event of several series is not for one of them to withdraw.
        own = [x if x.keys == combo.keys else replace(x, id="") for x in papers.known]
        super().__init__(context, combo.name, papers.notes, own[-MOST_EVENTS:])
        self.prompts = ("review", "events", "review_notes") if papers.notes else ("review",)
        self._view = View.at(context.end, combo.series, outcome, not context.sends_values)
        self._keys, self._series, self._outcome = combo.keys, self._view.series, outcome
        self._papers, self._is_blind = papers, context.end < combo.series.end
        # Like an event, a revision may repeat an override, and it cannot wait for a person.
        is_free = not papers.notes or (context.trusts_notes and not papers.overrides)
        self._may_revise = context.revises and is_free and bool(outcome.members)

    @classmethod
    def tools(cls, sends_values: bool) -> Mapping[str, type[Arguments]]:
        looking = {"show_values": ShowValues} if sends_values else {}
        return {**looking, "conclude": ConcludeOnNotes}

    @property
    def offered(self) -> Mapping[str, type[Arguments]]:
        return super().offered if self.notes else {"conclude": Conclude}

    def briefing(self) -> ToolResult:
        context, earlier = (
            self.context,
            self._papers.earlier[-_EARLIER_NOTES:] if self.notes else (),
        )
        facts = {
            **context.about,
            "series": self._combo,
            "keys": "--".join(context.key_names),
            "history_starts": context.label(self._series.start),
            **self._view.shown(context.label),
            "known_events": list(map(context.describe, self.known)),
            "overrides": list(map(self._describe_override, self._papers.overrides[:MOST_EVENTS])),
            "notes_read_before": [
                self.describe(replace(x, text=x.text[:_EARLIER_CHARACTERS])) for x in earlier
            ],
            "notes": self.numbered_notes(),
        }
        if self._is_blind:
            del facts["description"]  # it may tell of what happened later
        given = {name: fact for name, fact in facts.items() if fact}
        return given if self._may_revise else given | {"may_revise": False}

    def _describe_override(self, override: Overridden) -> ToolResult:
        context = self.context
        return {
            "for": override.name,
            "start": context.label(override.first),
            "end": context.label(override.last),
            override.kind: rounded(override.size, 4) if context.sends_values else "withheld",
            "per": "total" if override.is_total else context.calendar.date_type,
            "reason": override.reason,
        }

    def judge(self, conclusion: Conclude | ConcludeOnNotes) -> Reading:
        reading = Reading(self._combo, remark=conclusion.remark)
        if self.notes:
            reading = super().judge(conclusion)
        revision = Revision(
            model=self.context.endpoint.llm.model,
            origin=self.context.end,
            digest=digest_of(self._view.forecast),
            is_blind=self._is_blind,
            version=self.context.version,
        )
        if conclusion.forecast:
            with self.checking("forecast"):
                revision = self._revised(revision, conclusion.forecast, conclusion)
        return replace(reading, revision=revision if self._may_revise else None)

    def _revised(
        self, kept: Revision, figures: Sequence[float], conclusion: Conclude | ConcludeOnNotes
    ) -> Revision:
        if not self._may_revise or self.accepted or self.withdrawn:
            raise ToolError("Only events can change this forecast. Leave `forecast` out.")
        if not conclusion.remark:
            raise ToolError("Give your reason in `remark`.")
        change = self._view.change_to(figures, self._series.side(self.context.negative_forecast))
        # Whatever it is told, it may repeat an override that is added to the forecast.
        for override in (x for x in self._papers.overrides if x.kind != "value"):
            change[override.first - kept.origin - 1 : override.last - kept.origin] = 0
        if not change.any():
            return kept
        was, added = tuple(self._view.forecast.tolist()), tuple(change.tolist())
        return replace(kept, forecast=was, change=added, confidence=conclusion.confidence)

    def look_up(self, request: ShowValues) -> ToolResult:
        series = self._series
        asked = Claim(kind="one_off", start=request.start, end=request.end, reason="look")
        stretch = Stretch.of(asked, self.context.calendar)
        first, last = max(stretch.first, series.start), min(stretch.last, series.end)
        step = max(-(-(last + 1 - first) // _MOST_VALUES), 1)
        means = means_of(step, series.after(first - 1, max(last + 1 - first, 0)))
        values = {self.context.label(first + at * step): figure(x, 4) for at, x in enumerate(means)}
        return {"periods_per_mean": step, "values": values}

    def proposals_of(self, claim: OwnClaim, note: Note) -> list[Proposal]:
        calendar, end = self.context.calendar, self.context.end
        require_evidence(claim, note, calendar, end)
        is_resumed = claim.kind == "closed" or any(_is_a_pause(x, end) for x in self._standing)
        if self._outcome.forecast is None and not is_resumed:
            raise ToolError(
                "This series has been silent too long to have a forecast. If it starts again, "
                "also state that it was closed from its last value until then."
            )
        if claim.becomes is not None:
            if not evidence.has_amount(claim.quote, claim.becomes):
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
        pause = [event.first for event in self._standing if _is_a_pause(event, series.end)]
        if forecast is None or pause or first <= series.end:
            since, span = min(first, series.end + 1, *pause), series.frequency.spans.level
            before = series.until(since - 1).observed[-span:]
            level = float(before.mean()) if len(before) else 0.0
            pending = [one for one in earlier if one.first >= since]
        else:
            lasting = {one.first for one in earlier}
            shown = [x for x in series.events if x.kind == "level_change" and x.first in lasting]
            others = {event.name for event in series.events if event not in shown}
            parts = self._outcome.components
            ahead = forecast - sum(parts[name] for name in others & parts.keys())
            covered = ahead[first - series.end - 1 : None if last is None else last - series.end]
            level = float(np.mean(covered if len(covered) else ahead))
            pending = [one for one in earlier if one.first not in {event.first for event in shown}]
        for event in sorted(pending, key=lambda one: one.first):
            level = level * (1 + (event.percent or 0) / 100) + (event.amount or 0)
        return level

    @property
    def _standing(self) -> list[Proposal]:
        return [one for one in self.known if one.id not in self.withdrawn] + self.accepted


def _is_a_pause(event: Proposal, end: int) -> bool:
    """A closure that the history ends in, and after which the series goes on."""
    return event.kind == "closed" and event.last is not None and event.first <= end <= event.last
