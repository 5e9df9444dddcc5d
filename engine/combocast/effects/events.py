"""The effects of stated events, at the sizes that the actuals so far bear out."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.event import Event
from combocast.core.series import Regressor, Series
from combocast.effects.counterfactual import Counterfactual, weighed
from combocast.effects.effect import Effect, put_back, take_out
from combocast.effects.moves import moves_of


@dataclass(frozen=True)
class _Size:
    value: float = 0.0
    is_amount: bool = False
    doubt: float = tuning.GUESS


class Stated:
    """One series' events. Each list is in the order in which its effects are put back."""

    def __init__(self, history: Series, steps: int, side: int = 0) -> None:
        self._history, self._length, self._side = history, len(history.values), side
        self._periods = history.start + np.arange(self._length + steps)
        self._is_past = np.arange(len(self._periods)) < self._length
        self._learned = {event.name for event in self._of("recurring") if not event.is_sized}
        unsized = [event for event in self._of("one_off") if not event.is_sized]
        silent = [*self._of("closed", "constrained"), *unsized]
        # Periods that say nothing about the baseline, whatever their values.
        self.hidden = self._covered(silent)[: self._length]
        self.lasting: list[Effect] = []
        self.passing: list[Effect] = []
        if history.events:
            self._size_all()

    @property
    def campaigns(self) -> dict[str, Regressor]:
        """Recurring events whose size is to be learned, as any promotion's is."""
        flags = {}
        for name in sorted(self._learned):
            events = [event for event in self._of("recurring") if event.name == name]
            unsized = self._covered([event for event in events if not event.is_sized])
            marks = unsized | (self._covered(events) & self._is_past)
            flags[name] = Regressor(marks.astype(float), known=True)
        return flags

    def _of(self, *kinds: str) -> list[Event]:
        return [event for event in self._history.events if event.kind in kinds]

    def _covered(self, events: list[Event]) -> Flags:
        none = np.zeros(len(self._periods), bool)
        return reduce(np.logical_or, (event.covers(self._periods) for event in events), none)

    def _size_all(self) -> None:
        """Each is measured with the others taken out, at first as they were stated."""
        actual, past = self._history.values, slice(self._length)
        campaigns = [event for event in self._of("recurring") if event.name in self._learned]
        values = np.where(self.hidden | self._covered(campaigns)[past], np.nan, actual)
        events = self._of("level_change") + self._of("one_off", "recurring")
        sizes = [_as_stated(event) for event in events]
        effects = list(map(self._effect, events, sizes))
        closed = [
            Effect(closure.name, "event", factor=1 - closure.shape(self._periods))
            for closure in self._of("closed")
        ]
        moves = moves_of(replace(self._history, values=values), self._periods, effects, self._side)
        values = take_out(effects + moves, values)
        for at, event in sorted(enumerate(events), key=lambda pair: pair[1].first):
            if event.name in self._learned:
                continue
            own = effects[at].put_back(values, past)
            if event.kind == "one_off" and not event.is_sized:
                own = np.where(event.covers(self._periods[past]), actual, own)
            sizes[at] = self._measured(event, self._as_taught(event, events, sizes), own)
            effects[at] = self._effect(event, sizes[at])
            values = effects[at].take_out(own)
        count = len(self._of("level_change"))
        self.lasting, self.passing = effects[:count], [*effects[count:], *moves, *closed]

    def _effect(self, event: Event, size: _Size) -> Effect:
        shape = event.shape(self._periods)
        is_hidden = event.kind == "one_off" and not event.is_sized
        kept = 1 - shape * self._is_past * is_hidden
        if is_hidden or event.name in self._learned:
            shape = shape * ~self._is_past
        if size.is_amount:
            return Effect(event.name, "event", kept, size.value * shape, size.doubt)
        return Effect(event.name, "event", kept * (1 + size.value * shape), doubt=size.doubt)

    def _as_taught(self, event: Event, events: list[Event], sizes: list[_Size]) -> _Size:
        """A campaign that has missed its stated size before is likely to again."""
        ratios = [
            size.value / said
            for one, size in zip(events, sizes, strict=True)
            if (one.kind, one.name) == ("recurring", event.name)
            and one.first <= self._history.end < event.first
            and (said := _as_stated(one).value)
        ]
        ratio = float(np.clip(np.mean(ratios), 0, tuning.MOST_UNDERSTATED)) if ratios else 1.0
        return replace(stated := _as_stated(event), value=stated.value * ratio)

    def _measured(self, event: Event, stated: _Size, values: Floats) -> _Size:
        shape, frequency = event.shape(self._periods[: self._length]), self._history.frequency
        window = np.flatnonzero((shape > 0) & ~np.isnan(values) & self._is_telling(event))
        if event.reach[1] < self._history.start:  # the whole history has it
            return replace(stated, doubt=0.0)
        if not len(window):
            return stated
        start = event.first - self._history.start
        expected, noise = Counterfactual(values, start, frequency).at(window)
        if not expected.any():
            return stated
        is_amount = stated.is_amount or (not event.is_sized and bool(np.nanmin(values) < 0))
        unit = float(shape[window] @ (np.ones(len(window)) if is_amount else expected))
        if not unit:
            return stated
        measured = float((values[window] - expected).sum()) / unit
        noise *= float(np.abs(expected).sum()) / abs(unit)
        value, weight = weighed(stated.value, measured, noise) if event.is_sized else (measured, 0)
        if not is_amount:
            value = max(value, min(stated.value, tuning.FACTOR_RANGE[0] - 1))
        # Once a new level is in the history, the baseline makes up for an error in its size.
        is_settled = event.kind == "level_change" and shape[-1] == 1
        return _Size(value, is_amount, tuning.GUESS * (weight if is_settled else 1))

    def _is_telling(self, event: Event) -> Flags:
        """A level change is measured soon after it, and before the next."""
        periods = self._periods[: self._length]
        if event.kind != "level_change" or event.last is None:
            return np.ones(self._length, bool)
        later = [change.first for change in self._of("level_change") if change.first > event.first]
        return periods < min([event.last + self._history.frequency.spans.spike, *later])


def as_it_is_now(history: Series) -> Floats:
    """Its values without what was passing, and as if each lasting change had always been there."""
    stated, last = Stated(history, 0), slice(len(history.values) - 1, len(history.values))
    values = take_out(stated.lasting + stated.passing, history.values)
    return put_back(stated.lasting, values, last)


def _as_stated(event: Event) -> _Size:
    if event.amount is not None:
        return _Size(event.amount * event.share, is_amount=True)
    return _Size((event.percent or 0) / 100)
