"""A history as a baseline, and the effects that explain why each period differs from it."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.prior import Sizes
from combocast.core.series import Series
from combocast.core.signs import on_side

Source = Literal["calendar", "holiday", "driver", "closure", "shock", "event", "length"]


@dataclass(frozen=True, eq=False)
class Effect:
    """Turns a value into `value * factor + amount`, in each period of the history and horizon."""

    name: str
    source: Source
    factor: Floats | float = 1.0
    amount: Floats | float = 0.0
    doubt: float = 0.0  # the standard deviation of a size that was guessed, as a share of it

    def put_back(self, values: Floats, periods: slice) -> Floats:
        return values * _part(self.factor, periods) + _part(self.amount, periods)

    def carried(self, change: Floats, periods: slice) -> Floats:
        """What it makes of a small change to the values."""
        return change * _part(self.factor, periods)

    def mirrored(self) -> Self:
        return replace(self, amount=-self.amount)

    def after(self, periods: int) -> Self:
        """Without so many of its first periods."""
        rest = slice(periods, None)
        return replace(
            self, factor=copy(_part(self.factor, rest)), amount=copy(_part(self.amount, rest))
        )

    def take_out(self, values: Floats) -> Floats:
        """A period that was shut says nothing about the baseline, so it comes out unobserved."""
        past = slice(len(values))
        factor = _part(self.factor, past)
        if np.count_nonzero(factor == 0):
            factor = np.where(factor == 0, np.nan, factor)
        return (values - _part(self.amount, past)) / factor


@dataclass(frozen=True, eq=False)
class Move(Effect):
    """What its factor takes from some periods is added to the one at the position `to`."""

    to: int = 0
    most: float | None = None  # a stated amount, which it takes if there is so much
    side: int = 0  # the sign that the forecast keeps, beyond which there is nothing to move

    def after(self, periods: int) -> Self:
        return replace(super().after(periods), to=self.to - periods)

    def mirrored(self) -> Self:
        return replace(super().mirrored(), most=self.most and -self.most, side=-self.side)

    def put_back(self, values: Floats, periods: slice) -> Floats:
        lands = (periods.start or 0) + np.arange(len(values)) == self.to
        shares = 1 - _part(self.factor, periods)
        values = np.where(lands | (shares != 0), on_side(values, self.side), values)
        taken = values * shares
        if (most := self.most) is not None:
            there = np.abs(taken).sum()
            # A credit needs as much to be set against.
            room = np.abs(values[lands]).sum() if most * self.side < 0 and lands.any() else there
            taken = np.abs(taken) * np.sign(most) * min(abs(most), there, room) / (there or 1)
        return np.asarray(values - taken + taken.sum() * lands + _part(self.amount, periods))

    def carried(self, change: Floats, periods: slice) -> Floats:
        is_share = self.most is None
        return replace(self, amount=0.0, side=0).put_back(change, periods) if is_share else change


def _part(sizes: Floats | float, periods: slice) -> Floats | float:
    return sizes[periods] if isinstance(sizes, np.ndarray) else sizes


def take_out(effects: Sequence[Effect], values: Floats) -> Floats:
    for effect in reversed(effects):
        values = effect.take_out(values)
    return values


def without(effects: Sequence[Effect], history: Series) -> Series:
    return replace(history, values=take_out(effects, history.values)) if effects else history


def put_back(effects: Sequence[Effect], values: Floats, periods: slice) -> Floats:
    for effect in effects:
        values = effect.put_back(values, periods)
    return values


@dataclass(frozen=True, eq=False)
class Explanation:
    """What was known of a series at one origin. The effects act on the baseline in turn."""

    history: Series  # for a launch, with the past that it borrows
    effects: tuple[Effect, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)  # drivers, with the reason
    doubt: float = 0.0  # about the level, after a jump at the very end: a standard deviation
    launch_doubt: float = 0.0  # about the level of a new series, as a share of it
    sizes: Sizes | None = None
    # `baseline` and `as_stated`, where the effects are kept for the horizon alone.
    past: "tuple[Series, Explanation] | None" = None

    @cached_property
    def baseline(self) -> Series:
        """It may start later than the history, if that began idle. A model needs some value."""
        if self.past:
            return self.past[0]
        baseline = without(self.effects, self.history).since_first_value()
        return baseline if len(baseline.values) else self.history

    @cached_property
    def as_stated(self) -> "Explanation":
        """With nothing that was estimated: only the events, and the lengths of fiscal periods."""
        if self.past:
            return self.past[1]
        effects = tuple(effect for effect in self.effects if effect.source in ("event", "length"))
        return Explanation(self.history, effects, launch_doubt=self.launch_doubt)

    def shortened(self) -> "Explanation":
        """With no more than forecasts need: the past of a daily series' effects is large."""
        if not self.effects:
            return self
        effects = tuple(effect.after(len(self.history.values)) for effect in self.effects)
        return replace(self, effects=effects, past=(self.baseline, self.as_stated))

    def mirrored(self) -> "Explanation":
        """Of the same history with its signs reversed."""
        effects = tuple(effect.mirrored() for effect in self.effects)
        return replace(self, history=self.history.times(-1), effects=effects)

    def put_back(self, forecast: Floats) -> Floats:
        """From a forecast of the baseline to one of the series."""
        return put_back(self.effects, forecast, self._ahead(forecast))

    def carried(self, change: Floats) -> Floats:
        """From a change to the baseline to one of the forecast."""
        for effect in self.effects:
            change = effect.carried(change, self._ahead(change))
        return change

    def factors(self, steps: int) -> Floats:
        """By how much the effects multiply an error in the baseline."""
        return self.carried(np.ones(steps))

    def components(self, forecast: Floats) -> dict[str, Floats]:
        """What each effect adds to a forecast of the baseline, and to the effects before it."""
        added: dict[str, Floats] = {}
        for effect in self.effects:
            before, forecast = forecast, effect.put_back(forecast, self._ahead(forecast))
            added[effect.name] = added.get(effect.name, 0) + forecast - before
        return {name: amounts for name, amounts in added.items() if amounts.any()}

    def guessed(self, forecast: Floats) -> Floats:
        """The standard deviation of what rests on somebody's word."""
        variance = (self.launch_doubt * self.put_back(forecast)) ** 2
        for effect in self.effects:
            before, forecast = forecast, effect.put_back(forecast, self._ahead(forecast))
            if not effect.doubt:  # a closure leaves nothing in doubt
                variance *= _part(effect.factor, self._ahead(forecast)) != 0
            variance += (effect.doubt * (forecast - before)) ** 2
        return np.sqrt(variance)

    def _ahead(self, forecast: Floats) -> slice:
        first = 0 if self.past else len(self.history.values)
        return slice(first, first + len(forecast))
