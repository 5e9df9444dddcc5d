"""One combo's history."""

from dataclasses import dataclass, field, replace
from math import isnan
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Dates, Floats
from combocast.core.calendar import Calendar
from combocast.core.event import Event
from combocast.core.frequency import Frequency
from combocast.core.siblings import Labels, Rivals
from combocast.core.signs import swings, usual_sign

Keys = tuple[str | None, ...]  # None where a total sums over that key
BLANK = "(blank)"  # the label of a key or an attribute that has no value


@dataclass(frozen=True, eq=False)
class Regressor:
    """Values from the series' first period on. One known in advance runs past the history."""

    values: Floats
    known: bool
    labels: tuple[str, ...] = ()  # if categorical, `values` holds positions in these


@dataclass(frozen=True, eq=False)
class Series:
    """A value per period, from the first observed one to the end of the panel's history.

    NaN means unobserved. A series that was never observed has no values.
    """

    calendar: Calendar
    start: int
    values: Floats
    regressors: dict[str, Regressor] = field(default_factory=dict)
    country: str | None = None  # whose holidays it keeps, if not the whole panel's
    events: tuple[Event, ...] = ()
    like: Floats | None = None  # for a launch: a typical sibling's values, up to the same end
    is_flow: bool = True  # or else it is a balance or a rate, which does not add up over time
    labels: Labels = ()  # its combo's, by which it finds those that it resembles
    rivals: Rivals | None = None

    @property
    def frequency(self) -> Frequency:
        return self.calendar.frequency

    @property
    def end(self) -> int:
        return self.start + len(self.values) - 1

    @property
    def observed(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def silence(self) -> int:
        """Periods since the last observed value."""
        seen = (at for at, value in enumerate(self.values[::-1]) if not isnan(value))
        return next(seen, len(self.values))

    @property
    def volume(self) -> float:
        """Over the last year."""
        return float(np.nansum(np.abs(self.values[-self.frequency.year_lag :])))

    @property
    def is_sparse(self) -> bool:
        """Zero so often that absolute error would reward a forecast of zero."""
        observed = self.observed
        return bool(np.count_nonzero(observed == 0) / max(len(observed), 1) >= tuning.SPARSE_SHARE)

    @property
    def launch(self) -> Event | None:
        return next((event for event in self.events if event.kind == "launch"), None)

    @property
    def sign(self) -> int:
        """-1 for one that is usually below zero, as refunds are."""
        return usual_sign(self._signed)

    @property
    def swings(self) -> bool:
        return swings(self._signed, self.frequency.year_lag)

    @property
    def _signed(self) -> Floats:
        """A launch has its siblings' signs until it has a value of its own."""
        is_new = self.like is not None and not self.observed.any()
        return np.asarray(self.like) if is_new else self.values

    def side(self, negative_forecast: bool | None) -> int:
        """The sign that its forecasts keep, or 0 if they may have either."""
        if negative_forecast is not None:
            return 0 if negative_forecast else 1
        return 0 if self.swings else self.sign

    def times(self, sign: int) -> Self:
        """For -1, its mirror image. Models and effects are made for amounts above zero."""
        if sign > 0:
            return self
        events = tuple(
            replace(event, amount=event.amount and -event.amount) for event in self.events
        )
        like = None if self.like is None else 0.0 - self.like
        return replace(self, values=0.0 - self.values, events=events, like=like)

    @property
    def upright(self) -> Self:
        return self.times(self.sign)

    @property
    def undisturbed(self) -> Self:
        """For weighing models and sizing intervals. Accuracy is stated on all the values."""
        if not self.events:
            return self
        periods = self.start + np.arange(len(self.values))
        is_odd = np.any([event.disturbs(periods) for event in self.events], axis=0)
        rest = replace(self, values=np.where(is_odd, np.nan, self.values))
        return rest if len(rest.observed) else self

    def dates_ahead(self, steps: int) -> Dates:
        return self.calendar.dates(self.end + np.arange(1, steps + 1))

    def until(self, origin: int) -> Self:
        """What could be known at `origin`."""
        if origin == self.end:
            return self
        length = max(origin - self.start + 1, 0)
        regressors = {
            name: one if one.known else replace(one, values=one.values[:length])
            for name, one in self.regressors.items()
        }
        known = replace(self, values=self.values[:length], regressors=regressors)
        if origin >= self.end or not self.events:
            return known
        events = tuple(event for event in self.events if event.known_from <= origin)
        has_like = self.like is not None and origin == known.end
        like = np.asarray(self.like)[: origin - self.end] if has_like else None
        return replace(known, events=events, like=like)

    def since_first_value(self) -> Self:
        if not np.isnan(self.values[:1]).any():
            return self
        cut = int(np.isnan(self.values).cumprod().sum())
        regressors = {
            name: replace(one, values=one.values[cut:]) for name, one in self.regressors.items()
        }
        return replace(
            self, start=self.start + cut, values=self.values[cut:], regressors=regressors
        )

    def after(self, origin: int, steps: int) -> Floats:
        """The values of the `steps` periods after `origin`, NaN where there is none."""
        first, window = origin + 1 - self.start, np.full(steps, np.nan)
        known, lead = self.values[max(first, 0) : max(first + steps, 0)], max(-first, 0)
        window[lead : lead + len(known)] = known
        return window


@dataclass(frozen=True, eq=False)
class Combo:
    """A series with the key values that name it."""

    name: str
    keys: Keys
    series: Series
    discontinued: bool = False
    notes: tuple[str, ...] = ()
    is_averaged: bool = False  # a rate with no weight, so a zero would pull its totals down
    attributes: Keys = ()  # in the setting's order: "" where unknown, and None where summed over

    @property
    def labels(self) -> Keys:
        """All that it can be grouped by. Only the keys are part of its name."""
        return (*self.keys, *self.attributes)

    @property
    def stored_labels(self) -> Keys:
        """As tables, totals and statements have them, where the unknown are a group too."""
        return (*self.keys, *(BLANK if label == "" else label for label in self.attributes))

    @property
    def is_leaf(self) -> bool:
        return None not in self.keys
