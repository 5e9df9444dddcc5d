"""What people wrote down, and what the LLM has made of that and of the forecasts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Literal, Self

from combocast.core.arrays import Floats
from combocast.core.event import Event, Kind
from combocast.core.series import Keys

Confidence = Literal["low", "medium", "high"]

_ORIGINS_ON_RECORD = 12


def identifier(*content: object) -> str:
    """It starts with letters, so that no spreadsheet takes it for a number."""
    return "id" + hashlib.sha256(repr(content).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Note:
    text: str
    written: date | None
    keys: Keys  # None for a key that it leaves blank
    row: int | None = None
    file: str = ""  # whose name may be all that says what it is about

    @property
    def source(self) -> str:
        return self.file or f"row {self.row}"

    @cached_property
    def id(self) -> str:
        """The same in any row, and however its lines are broken."""
        return identifier(self.text.split(), str(self.written), self.keys, self.file)


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A row of an events file, in periods. The rows of one fact share their `id`."""

    id: str
    keys: Keys
    kind: Kind
    first: int
    last: int | None  # None for a closure that never ends
    percent: float | None = None
    amount: float | None = None
    to: int | None = None
    like: str = ""  # the series that a rename continues, or that a launch is like
    reason: str
    quote: str = ""
    note: str = ""  # the id of the note that is quoted
    known_from: int  # where the history ended, so that no fold has the benefit of hindsight
    replaces: tuple[str, ...] = ()  # the ids of those that it corrects, and that they corrected
    objection: str = ""  # why it waits for a person, whatever `llm_events` says

    @property
    def event(self) -> Event:
        return Event(self.kind, self.reason, self.first, self.last, self.percent, self.amount)


@dataclass(frozen=True)
class Route:
    """Sends a note to the reviews of some series."""

    note: str
    keys: Keys


@dataclass(frozen=True, kw_only=True)
class Revision:
    """What a review made of a forecast. One that kept it has no `change`."""

    model: str  # the LLM, whose record it joins
    origin: int
    digest: str  # of the forecast
    is_blind: bool = False  # made at an earlier origin, only to be scored
    forecast: tuple[float, ...] = ()
    change: tuple[float, ...] = ()
    confidence: Confidence = "low"
    version: int = 0  # that paid for it

    def times(self, scale: float) -> Self:
        forecast, change = (tuple(scale * x for x in row) for row in (self.forecast, self.change))
        digest = digest_of(forecast) if forecast else self.digest
        return replace(self, digest=digest, forecast=forecast, change=change)


def digest_of(forecast: Floats | Sequence[float]) -> str:
    """Whatever its last digits."""
    return identifier([f"{value + 0.0:.5g}" for value in forecast])


@dataclass(frozen=True)
class Reading:
    """What one chat concluded: a combo's review or, with no combo, a batch of notes."""

    combo: str | None
    notes: tuple[str, ...] = ()
    routes: tuple[Route, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    withdrawn: tuple[str, ...] = ()
    remark: str = ""
    refused: tuple[str, ...] = ()  # what the engine did not accept, and why
    revision: Revision | None = None
    is_lost: bool = False  # a review that the provider failed, which the next job holds

    @property
    def is_worth_keeping(self) -> bool:
        return bool(self.notes or self.proposals or self.revision or self.is_lost)


def revisions_by(model: str, readings: Sequence[Reading]) -> dict[tuple[str, int], Revision]:
    """By combo and origin, the last that this LLM made."""
    made = [(x.combo, x.revision) for x in readings if x.combo and x.revision]
    made.sort(key=lambda pair: pair[1].version)
    return {(combo, x.origin): x for combo, x in made if x.model == model}


def carried_on(readings: Sequence[Reading]) -> list[Reading]:
    """All that came of notes, and the revisions of the last origins."""
    origins = sorted({x.revision.origin for x in readings if x.revision})[-_ORIGINS_ON_RECORD:]
    kept = (
        replace(x, revision=None) if x.revision and x.revision.origin not in origins else x
        for x in readings
    )
    return [reading for reading in kept if reading.is_worth_keeping and not reading.is_lost]


def called_off(readings: Sequence[Reading]) -> dict[str, Reading]:
    """By id, those that a note took back with nothing in their place."""
    replaced = {made.id: made.replaces for reading in readings for made in reading.proposals}
    return {
        name: reading
        for reading in readings
        for taken_back in reading.withdrawn
        if not any(taken_back in made.replaces for made in reading.proposals)
        for name in (taken_back, *replaced.get(taken_back, ()))
    }


def standing(readings: Sequence[Reading]) -> list[Proposal]:
    """Those that no later note has taken back, in an order that the chats' timing cannot sway."""
    withdrawn = {name for reading in readings for name in reading.withdrawn}
    made = dict.fromkeys(proposal for reading in readings for proposal in reading.proposals)
    kept = (proposal for proposal in made if proposal.id not in withdrawn)
    return sorted(kept, key=lambda one: (one.known_from, one.first, one.id))
